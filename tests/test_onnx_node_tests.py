"""ONNX's own node tests, through `goldref test`."""

import json
import warnings

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests

from support import command


def message_of(value, info):
    if info.type.HasField("sequence_type"):
        return numpy_helper.from_list(value, info.name)
    if info.type.HasField("optional_type"):
        return numpy_helper.from_optional(value, info.name)
    return value if isinstance(value, onnx.TensorProto) else numpy_helper.from_array(np.asarray(value), info.name)


def save_case(case, folder):
    for index, data in enumerate(case.data_sets):
        data_set = folder / f"test_data_set_{index}"
        data_set.mkdir(parents=True)
        for role, values in zip(("input", "output"), data, strict=True):
            for i, (value, info) in enumerate(zip(values, getattr(case.model.graph, role), strict=False)):
                (data_set / f"{role}_{i}.pb").write_bytes(message_of(value, info).SerializeToString())
    onnx.save(case.model, folder / "model.onnx")
    (folder / "data.json").write_text(json.dumps({"rtol": case.rtol, "atol": case.atol}))


def operators_in(graph):
    for node in graph.node:
        yield node.domain or "ai.onnx", node.op_type
        for attribute in node.attribute:
            yield from operators_in(attribute.g)


def test_implemented_operators_pass_and_the_others_are_unsupported(tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = load_model_tests(kind="node")
    listed = json.loads(command("ops", "--json").stdout)["operators"]
    supported = {(op["domain"], op["name"]) for op in listed if op["supported"]}
    expected = {}
    for case in cases:
        save_case(case, tmp_path / case.name)
        expected[case.name] = "passed" if set(operators_in(case.model.graph)) <= supported else "unsupported"

    report = command("test", ".", cwd=tmp_path).stdout
    lines = [line.split() for line in report.splitlines()[:-1] if not line.startswith(" ")]
    assert {path.removeprefix("./"): verdict for verdict, path in lines} == expected
    assert list(expected.values()).count("passed") > 800

"""ONNX's own node tests, through `goldref test`."""

import json

import numpy as np
import onnx
from onnx import numpy_helper

from generated import results_of
from onnx_cases import WRONG, node_tests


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


def test_all_pass_but_the_wrong_ones(tmp_path):
    for case in node_tests():
        save_case(case, tmp_path / case.name)
    report = results_of(".", cwd=tmp_path)
    outcomes = {result["name"]: result["outcome"] for result in report["results"]}
    assert outcomes == {case.name: "wrong result" if case.name in WRONG else "pass" for case in node_tests()}

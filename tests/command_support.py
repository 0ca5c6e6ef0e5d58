"""Ways to run the command in the current folder, and to read what it wrote."""

import json
from pathlib import Path

import jsonschema
import numpy as np
import onnx
import referencing
from onnx import helper, numpy_helper

from support import ROOT, command, parse


def checked_json(text, name):
    schemas = {path.name: json.loads(path.read_text()) for path in (ROOT / "schemas").glob("*.json")}
    registry = referencing.Registry().with_contents(schemas.items())
    jsonschema.Draft202012Validator(schemas[f"{name}.schema.json"], registry=registry).validate(json.loads(text))
    return json.loads(text)


def run_to_manifest(*arguments, status=0):
    result = command("run", *arguments, "-o", "out")
    assert result.returncode == status, result.stderr
    return checked_json(Path("out/manifest.json").read_text(), "manifest")


def assert_fails(status, rule, words, *arguments, **options):
    result = command(*arguments, **options)
    assert (result.returncode, f"[{rule}]" in result.stderr, words in result.stderr) == (status, True, True), (
        result.stderr
    )
    assert not Path("out").exists()


def save(graph, **arrays):
    onnx.save(parse(graph), "model.onnx")
    for name, array in arrays.items():
        np.save(name, array)


def save_passing_on(**arrays):
    """A model whose outputs are its inputs, and the folder 'set' with these arrays for them."""
    infos = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in arrays.items()
    ]
    onnx.save(helper.make_model(helper.make_graph([], "g", infos, infos)), "model.onnx")
    Path("set").mkdir(exist_ok=True)
    for position, (name, x) in enumerate(arrays.items()):
        onnx.save_tensor(numpy_helper.from_array(x, name), f"set/input_{position}.pb")


def write_run(folder, *arguments):
    result = command("run", "model.onnx", *arguments, "-o", folder)
    assert (result.returncode, result.stderr) == (0, "")
    return checked_json(Path(folder, "manifest.json").read_text(), "manifest")


def hashes_of(entries):
    return {entry["name"]: entry["sha256"] for entry in entries}

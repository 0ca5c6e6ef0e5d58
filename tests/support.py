"""Ways to build and run small models."""

import os
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper

import goldref
from goldref import _native

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
SHARED = Path(os.environ.get("GOLDREF_SHARED", ROOT.parent / "shared"))
FLOATS = [np.dtype(t) for t in (np.float32, np.float16, ml_dtypes.bfloat16, np.float64)]
OPSET = 24

each_float = pytest.mark.parametrize("dtype", FLOATS, ids=str)


def needs_shared(folder):
    return pytest.mark.skipif(not (SHARED / folder).is_dir(), reason=f"no {folder} in $GOLDREF_SHARED or ../shared")


def node_model(op, inputs, *, opset=OPSET, outputs=1, domain="", **attributes):
    """A model of one node named 'culprit', and its feeds. An input that is None is left out."""
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    feeds = {name: np.asarray(x) for name, x in zip(names, inputs, strict=True) if name}
    results = [f"y{i}" for i in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(op, names, results, "culprit", domain=domain, **attributes)],
        op,
        [helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape) for n, x in feeds.items()],
        [helper.make_empty_tensor_value_info(name) for name in results],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid(domain, opset)], ir_version=10), feeds


def run(op, *inputs, outputs=1, numerics=None, **arguments):
    model, feeds = node_model(op, inputs, outputs=outputs, **arguments)
    results = goldref.Session(model, numerics=numerics).run(None, feeds)
    return results[0] if outputs == 1 else results


def assert_refused(rule, op, *inputs, **arguments):
    """The node breaks the named rule, and the message says which node that is."""
    with pytest.raises(goldref.Error) as caught:
        run(op, *inputs, **arguments)
    assert (caught.value.rule, caught.value.node) == (rule, "culprit"), str(caught.value)


def run_unpredictable(rule, op, *inputs, **arguments):
    with pytest.warns(goldref.UnpredictableWarning, match=rf"'culprit'.*element.*\[{rule}\]"):
        return run(op, *inputs, **arguments)


def check_bits(expected, op, *inputs, **arguments):
    """The node gives `expected`, an array or a list of them, on every SIMD target."""
    for _ in on_every_target():
        actual = run(op, *inputs, **arguments)
        for got, wanted in zip(actual, expected, strict=True) if isinstance(expected, list) else [(actual, expected)]:
            assert_same_bits(got, wanted)


def on_every_target():
    """Iterates with each of this CPU's SIMD targets in use."""
    targets = _native.simd_targets()
    try:
        for target in targets:
            _native.use_simd_target(target)
            yield target
    finally:
        _native.use_simd_target(targets[0])


def parse(graph, opset=OPSET, imports=""):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}{imports}]> {graph}')


def command(*arguments, **options):
    return subprocess.run([BUILD / "goldref", *map(str, arguments)], capture_output=True, text=True, **options)


def ints(*values):
    return np.array(values, np.int64)


def bits_of(array):
    return np.ascontiguousarray(array).view(f"u{array.dtype.itemsize}")


def assert_same_bits(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    wrong = np.flatnonzero(bits_of(actual) != bits_of(expected))
    samples = [(int(i), actual.flat[i].item(), expected.flat[i].item()) for i in wrong[:5]]
    assert not samples, f"{wrong.size} of {actual.size} differ; (index, actual, expected): {samples}"

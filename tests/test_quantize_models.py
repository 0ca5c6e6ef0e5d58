"""Networks that onnxruntime has quantized agree with it."""

import numpy as np
import onnx
import pytest
from onnx import helper
from onnxruntime.quantization import QuantFormat

import goldref
import networks
from quantized import assert_nearly_same_codes, in_onnxruntime_session, within_onnxruntime_range
from support import assert_same_bits, on_every_target


def assert_agrees_node_by_node(model, feeds):
    """Each node gets onnxruntime's inputs, since one code that is off by one would spread to every later tensor."""
    graph = model.graph
    names = [name for node in graph.node for name in node.output]
    del graph.output[:]
    graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    theirs = dict(zip(names, in_onnxruntime_session(model).run(None, feeds), strict=True))

    del graph.value_info[:]
    given = {f"given {name}": value for name, value in theirs.items()}
    for name, value in given.items():
        graph.input.append(
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
        )
    for node in graph.node:
        node.input[:] = [f"given {name}" if name in theirs else name for name in node.input]
    ours = dict(zip(names, goldref.Session(model).run(None, feeds | given), strict=True))
    for node in graph.node:
        for actual, expected in [(ours[name], theirs[name]) for name in node.output]:
            if node.op_type.startswith(("QLinear", "QGemm")):
                assert_nearly_same_codes(actual, expected, 0.001)
            elif "Quantize" in node.op_type or actual.dtype.kind != "f":
                assert_same_bits(actual, expected)
            else:
                np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5 * np.abs(expected).max(), strict=True)


@pytest.mark.parametrize("form", [QuantFormat.QOperator, QuantFormat.QDQ], ids=str)
def test_mobilenet(form):
    feeds = networks.image_feeds(2, 64)
    model = networks.quantized(networks.mobilenet_v2(), feeds, quant_format=form)
    assert any(node.op_type == "QLinearConv" for node in model.graph.node) == (form == QuantFormat.QOperator)
    (first,), session = goldref.Session(model, 1).run(None, feeds), goldref.Session(model, 3)
    for _ in on_every_target():
        assert_same_bits(session.run(None, feeds)[0], first)
    assert_agrees_node_by_node(within_onnxruntime_range(model), feeds)


def test_minilm():
    try:
        model = onnx.load(networks.minilm("model_quantized.onnx"))
    except OSError as error:
        pytest.skip(f"the model hub cannot be reached: {error}")
    feeds = networks.token_feeds(2, 40)
    ours, theirs = (s.run(None, feeds)[0] for s in (goldref.Session(model), in_onnxruntime_session(model)))
    cosines = (ours * theirs).sum(-1) / np.linalg.norm(ours, axis=-1) / np.linalg.norm(theirs, axis=-1)
    assert cosines.mean() > 0.99
    assert_agrees_node_by_node(within_onnxruntime_range(model), feeds)

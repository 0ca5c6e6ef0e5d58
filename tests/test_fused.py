"""Each fused operator has the bits of its steps as plain nodes, and is close to onnxruntime's."""

import itertools

import numpy as np
import pytest
from onnx import helper

import goldref
from quantized import MICROSOFT, codes, each_byte, in_onnxruntime, onnxruntime_saturates
from stepwise import ones
from support import FLOATS, assert_refused, assert_same_bits, command, each_float, node_model, run

each_half_or_single = pytest.mark.parametrize("dtype", FLOATS[:2], ids=str)
each_datapath = pytest.mark.parametrize("numerics", [None, "float16-sequential"])

CONV_ACTIVATIONS = {"Relu": {}, "Tanh": {}, "Sigmoid": {}, "HardSwish": {}, "LeakyRelu": {"alpha": 0.3}}
CONV_ACTIVATIONS |= {"HardSigmoid": {"alpha": 0.3, "beta": 0.4}, "Clip": {"min": -0.5, "max": 1.25}}
GEMM_ACTIVATIONS = {name: CONV_ACTIVATIONS[name] for name in ("Relu", "Tanh", "Sigmoid", "LeakyRelu", "HardSigmoid")}
GEMM_ACTIVATIONS |= {name: {"alpha": 0.7} for name in ("Celu", "Elu", "ThresholdedRelu")}
GEMM_ACTIVATIONS |= {"Softplus": {}, "Softsign": {}, "Selu": {"alpha": 0.7, "gamma": 1.3}}


@pytest.fixture
def x(random, dtype):
    return lambda *shape: random.standard_normal(shape).astype(dtype)


def int32s(values):
    return np.array(values, np.int32)


def check(expected, op, *inputs, numerics=None, tolerance=2e-5, **attributes):
    """An expected output that is None is left out. onnxruntime has every operator in float32."""
    expected = expected if isinstance(expected, list) else [expected]
    model, feeds = node_model(op, inputs, outputs=len(expected), **MICROSOFT, **attributes)
    for i in reversed([i for i, output in enumerate(expected) if output is None]):
        model.graph.node[0].output[i] = ""
        del model.graph.output[i]
    ours = goldref.Session(model, numerics=numerics, strict=True).run(None, feeds)
    for actual, wanted in zip(ours, [output for output in expected if output is not None], strict=True):
        assert_same_bits(actual, wanted)
    if numerics is None and ours[0].dtype == np.float32:
        theirs = in_onnxruntime(op, *inputs, outputs=len(expected), **MICROSOFT, **attributes)
        for wanted, other in zip(expected, theirs, strict=True):
            if wanted is not None:
                np.testing.assert_allclose(wanted, other, tolerance, tolerance, strict=True)


def activated(y, name, parameters):
    if name == "Clip":
        return run("Clip", y, *(np.array(bound, y.dtype) for bound in parameters.values()))
    return run(name, y, opset=28, **parameters) if name else y


def plus(first, *others):
    for other in others:
        first = first if other is None else run("Add", first, other)
    return first


@each_half_or_single
@each_datapath
@pytest.mark.parametrize("activation", [None, *CONV_ACTIVATIONS])
def test_conv(x, activation, numerics):
    image, weights, window = x(2, 4, 7, 5), x(6, 2, 3, 2), {"group": 2, "pads": [1, 0, 1, 1], "strides": [2, 1]}
    parameters = CONV_ACTIVATIONS.get(activation, {})
    fused = {"activation": activation, "activation_params": list(parameters.values()) or None}
    for bias, z in itertools.product([None, x(6)], [None, x(2, 6, 4, 5)]):
        y = activated(plus(run("Conv", image, weights, bias, numerics=numerics, **window), z), activation, parameters)
        check(y, "FusedConv", image, weights, bias, z, numerics=numerics, **window, **fused)


@each_half_or_single
@each_datapath
@pytest.mark.parametrize("activation", GEMM_ACTIVATIONS)
def test_gemm(x, activation, numerics):
    parameters = GEMM_ACTIVATIONS[activation]
    fused = {f"activation_{name}": value for name, value in parameters.items()}
    scaled = {"alpha": 0.3, "beta": 1.7, "transA": 1, "transB": 1}
    for inputs, plain in [([x(3, 9), x(9, 4)], {}), ([x(9, 3), x(4, 9), x(4)], scaled)]:
        y = activated(run("Gemm", *inputs, numerics=numerics, **plain), activation, parameters)
        check(y, "FusedGemm", *inputs, numerics=numerics, activation=activation, **plain, **fused)


@each_float
@each_datapath
def test_matmul(x, numerics):
    def stored(operand, of_batch, of_matrix):
        operand = operand.swapaxes(-1, -2) if of_matrix else operand
        return np.ascontiguousarray(np.moveaxis(operand, -2, 0) if of_batch else operand)

    a, b = x(2, 3, 4, 7), x(2, 3, 7, 5)
    y = np.array([run("Gemm", a[i], b[i], alpha=0.3, numerics=numerics) for i in np.ndindex(2, 3)]).reshape(2, 3, 4, 5)
    for flags in itertools.product([0, 1], repeat=4):
        attributes = dict(zip(["transBatchA", "transA", "transBatchB", "transB"], flags, strict=True))
        inputs = stored(a, *flags[:2]), stored(b, *flags[2:])
        check(y, "FusedMatMul", *inputs, alpha=0.3, numerics=numerics, **attributes)
    for left, right in [(a, x(7, 5)), (a[:, :1], b), (x(7), b), (a, x(7))]:
        vectors = {"transA": int(left.ndim == 1), "transB": int(right.ndim == 1)}
        check(run("MatMul", left, right, numerics=numerics), "FusedMatMul", left, right, numerics=numerics, **vectors)


@each_float
def test_gelus(x):
    data, bias = x(2, 3, 8), x(8)
    check(run("Gelu", data), "Gelu", data)
    check(run("Gelu", plus(data, bias)), "BiasGelu", data, bias)
    for optional in (None, bias):
        check(run("Gelu", plus(data, optional), approximate="tanh"), "FastGelu", data, optional)
    check(run("Swish", data, alpha=1.702), "QuickGelu", data)
    check(run("Swish", data, alpha=0.6), "QuickGelu", data, alpha=0.6)


@pytest.mark.parametrize("dtype", FLOATS[:3], ids=str)
@pytest.mark.parametrize("shapes", [[(2, 3, 8)] * 2, [(2, 3, 8), (1, 3, 8)], [(2, 3, 8), (3, 8)], [(3, 8)] * 2])
def test_skip_norms(x, shapes):
    data, skip, gamma = x(*shapes[0]), x(*shapes[1]), x(8)
    for beta, bias, epsilon in itertools.product([None, x(8)], [None, x(8)], [None, 0.1]):
        total, plain = plus(data, skip, bias), {"epsilon": epsilon or 1e-12}
        y = run("LayerNormalization", total, gamma, beta, **plain)
        check([y, None, None, total], "SkipLayerNormalization", data, skip, gamma, beta, bias, epsilon=epsilon)
        y = run("RMSNormalization", total, gamma, **plain)
        check([y, None, None, total], "SkipSimplifiedLayerNormalization", data, skip, gamma, bias, epsilon=epsilon)


@each_half_or_single
def test_embed_norm(x, random):
    def ids(limit, batch=2):
        return int32s(random.integers(0, limit, (batch, 5)))

    words, positions, segments, gamma, beta, tokens = x(11, 8), x(7, 8), x(2, 8), x(8), x(8), ids(11)
    for kinds, mask, places in itertools.product([None, ids(2)], [None, ids(3)], [None, ids(7), ids(7, batch=1)]):
        placed = positions[:5] if places is None else positions[places]
        total = plus(words[tokens], placed, None if kinds is None else segments[kinds])
        counts = int32s([0, 0] if mask is None else (mask == 1).sum(1))
        y = run("LayerNormalization", total, gamma, beta, epsilon=0.01)
        inputs = tokens, kinds, words, positions, None if kinds is None else segments, gamma, beta, mask, places
        check([y, counts, total], "EmbedLayerNormalization", *inputs, epsilon=0.01)


CUBE = np.arange(32).reshape(2, 4, 4) % 3
MASKS = {  # each with the keys that it shows
    "none": (None, [1]),
    "ends": ([3, 9], [[[1, 1, 1, 0]], [[1, 1, 1, 1]]]),
    "ends and starts": ([3, 4, 1, 2], [[[0, 1, 1, 0]], [[0, 0, 1, 1]]]),
    "keys": ([[1, 0, 2, -1], [0, 1, 1, 1]], [[[1, 0, 1, 0]], [[0, 1, 1, 1]]]),
    "queries and keys": (CUBE, CUBE),
    "placeholder": ([[0], [0]], [1]),
}


@each_half_or_single
@each_datapath
@pytest.mark.parametrize("kind", MASKS)
def test_attention(x, dtype, kind, numerics):
    mask, shown = MASKS[kind]
    data, weights, bias = x(2, 4, 5), x(5, 18), x(18)
    wide = [operand.astype(np.float32) for operand in (data.reshape(8, 5), weights, bias)]
    projections = run("Gemm", *wide, numerics=numerics).reshape(2, 4, 18)
    unusual = {"qkv_hidden_sizes": [4, 4, 10], "scale": 0.3, "mask_filter_value": -2.0}
    for causal, (own, added) in itertools.product([0, 1], [({}, None), (unusual, x(1, 2, 4, 4))]):
        terms = np.where(np.broadcast_to(shown, (2, 4, 4)), 0, own.get("mask_filter_value", -10000))
        terms = plus(terms[:, None].astype(np.float32), None if added is None else added.astype(np.float32))
        q, k, v = (part.copy() for part in np.split(projections, [4, 8] if own else 3, axis=2))
        plain = {"q_num_heads": 2, "kv_num_heads": 2, "is_causal": causal, "scale": own.get("scale")}
        y = run("Attention", q, k, v, terms, numerics=numerics, **plain).astype(dtype)
        inputs = data, weights, bias, None if mask is None else int32s(mask), None, added
        # Where all that a query sees is hidden, its scores are rounded to the last place of 10000.
        check(y, "Attention", *inputs, numerics=numerics, tolerance=5e-3, num_heads=2, unidirectional=causal, **own)


@each_byte
@pytest.mark.parametrize("per_column", [False, True])
def test_quantized_lstm(random, dtype, per_column):
    def normal(*shape):
        return random.standard_normal(shape, np.float32)

    def quantized(depth):
        shape = (2, 12) if per_column else (2,)
        zero_points = np.full(shape, 0 if dtype == np.int8 else 128, dtype)
        weights = codes(random, dtype, (2, depth, 12)) // (2 if onnxruntime_saturates(np.uint8, dtype) else 1)
        return weights, random.uniform(0.005, 0.01, shape).astype(np.float32), zero_points

    def product(rows, weights, direction, bias):
        return run("DynamicQuantizeMatMul", rows, *(part[direction] for part in weights), bias, **MICROSOFT)

    data, w, r, biases = normal(4, 2, 5), quantized(5), quantized(3), normal(2, 24)
    first_h, first_c = normal(2, 2, 3), normal(2, 2, 3)
    y, h, c = np.zeros((4, 2, 2, 3), np.float32), first_h.copy(), first_c.copy()
    for d, times in enumerate([range(4), reversed(range(4))]):
        from_input = product(data, w, d, biases[d, :12])
        for t in times:
            i, o, f, g = np.split(from_input[t] + product(h[d], r, d, biases[d, 12:]), 4, axis=1)
            c[d] = run("Sigmoid", f) * c[d] + run("Sigmoid", i) * run("Tanh", g)
            y[t, d] = h[d] = run("Sigmoid", o) * run("Tanh", c[d])
    inputs = data, w[0], r[0], biases, None, first_h, first_c, None, *w[1:], *r[1:]
    check([y, h, c], "DynamicQuantizeLSTM", *inputs, tolerance=0.01, hidden_size=3, direction="bidirectional")


@pytest.mark.parametrize(
    ("op", "opset", "plain"),
    [("LayerNormalization", 16, "LayerNormalization"), ("SimplifiedLayerNormalization", 20, "RMSNormalization")],
)
def test_an_operator_that_onnx_lacks_is_tolerated(op, opset, plain, random, tmp_path):
    inputs = random.standard_normal((2, 3, 4), np.float32), random.standard_normal((3, 4), np.float32)
    model, feeds = node_model(op, inputs, opset=opset, axis=1)
    assert [(d.rule, d.node, d.tolerated) for d in goldref.validate(model)] == [
        ("graph.vendor-operator", "culprit", True)
    ]
    for numerics in (None, "onnx-function-bodies"):
        with pytest.warns(goldref.ModelWarning):
            (y,) = goldref.Session(model, numerics=numerics).run(None, feeds)
        assert_same_bits(y, run(plain, *inputs, axis=1))
    np.testing.assert_allclose(y, in_onnxruntime(op, *inputs, opset=opset, axis=1)[0], 1e-5, 1e-5)
    with pytest.raises(goldref.InvalidError):
        goldref.Session(model, strict=True)
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    assert command("validate", tmp_path / "model.onnx").returncode == 3


def embedding(**changes):
    usual = {"ids": int32s([[0, 1]]), "kinds": None, "words": ones(2, 4), "positions": ones(2, 4), "segments": None}
    return list((usual | {"gamma": ones(4), "beta": ones(4), "mask": None, "places": None} | changes).values())


def lstm(w=(1, 5, 8), scale=(1,)):
    weights = np.ones(w, np.int8), np.ones((1, 2, 8), np.int8)
    return [ones(3, 1, 5), *weights, *[None] * 5, *[ones(*scale), np.zeros(1, np.int8)] * 2]


CONV, GEMM, SKIP = [ones(1, 1, 3), ones(1, 1, 1)], [ones(2, 2)] * 2, [ones(2, 4), ones(2, 4), ones(4)]
ATTENTION, HEADS = [ones(2, 3, 4), ones(4, 12), None], {"num_heads": 2}


@pytest.mark.parametrize(
    ("rule", "op", "inputs", "arguments"),
    [
        ("conv.channels", "FusedConv", [ones(1, 2, 3), ones(1, 1, 1)], {}),
        ("fused.shape", "FusedConv", [*CONV, None, ones(1, 1, 1)], {}),
        ("fused.activation", "FusedConv", CONV, {"activation": "Clip", "activation_params": [0.0]}),
        ("fused.activation", "FusedConv", CONV, {"activation": "LeakyRelu", "activation_params": [0.0, 1.0]}),
        ("fused.activation", "FusedGemm", GEMM, {"activation": "Elu"}),
        ("gemm.rank", "FusedGemm", [ones(2), ones(2, 2)], {}),
        ("support.dtype", "FusedGemm", [int32s([[1]])] * 2, {"activation": "Tanh"}),
        ("matmul.inner", "FusedMatMul", [ones(2, 3), ones(3, 2)], {"transB": 1}),
        ("matmul.rank", "FusedMatMul", GEMM, {"transBatchA": 1}),
        ("fused.shape", "BiasGelu", [ones(2, 3), ones(1)], {}),
        ("fused.shape", "FastGelu", [ones(), ones(1)], {}),
        ("fused.shape", "SkipLayerNormalization", [ones(4)] * 3, {}),
        ("fused.shape", "SkipLayerNormalization", [ones(2, 4), ones(1, 4), ones(4)], {}),
        ("fused.shape", "SkipLayerNormalization", [*SKIP, ones(3)], {}),
        ("fused.shape", "SkipSimplifiedLayerNormalization", [*SKIP, ones(3)], {}),
        ("broadcast.one-way", "SkipLayerNormalization", [ones(1, 2, 4), ones(3, 2, 4), ones(4)], {}),
        ("fused.index", "EmbedLayerNormalization", embedding(ids=int32s([[0, 2]])), {}),
        ("fused.index", "EmbedLayerNormalization", embedding(places=int32s([[0, -1]])), {}),
        ("fused.index", "EmbedLayerNormalization", embedding(positions=ones(1, 4)), {}),
        ("fused.shape", "EmbedLayerNormalization", embedding(words=ones(2, 3)), {}),
        ("fused.shape", "EmbedLayerNormalization", embedding(mask=int32s([[1]])), {}),
        ("node.inputs", "EmbedLayerNormalization", embedding(segments=ones(2, 4)), {}),
        ("attention.shape", "Attention", [ones(2, 3, 4), ones(4, 8)], HEADS),
        ("attention.shape", "Attention", ATTENTION, HEADS | {"qkv_hidden_sizes": [2, 4, 6]}),
        ("attention.shape", "Attention", ATTENTION, HEADS | {"qkv_hidden_sizes": [6, 6]}),
        ("attention.shape", "Attention", [*ATTENTION, int32s([1, 1, 1])], HEADS),
        ("attention.shape", "Attention", [*ATTENTION, None, None, ones(1, 1, 1, 3)], HEADS),
        ("attention.heads", "Attention", ATTENTION, {"num_heads": 3}),
        ("attention.heads", "Attention", ATTENTION, {"num_heads": 0}),
        ("attention.length", "Attention", [*ATTENTION, int32s([1, -1])], HEADS),
        ("rnn.shape", "DynamicQuantizeLSTM", lstm(w=(1, 8, 5)), {}),
        ("rnn.shape", "DynamicQuantizeLSTM", lstm(scale=(1, 8)), {}),
    ],
)
def test_rule(rule, op, inputs, arguments):
    assert_refused(rule, op, *inputs, **MICROSOFT | arguments)


@pytest.mark.parametrize(
    ("name", "op", "inputs", "arguments"),
    [
        ("ScaledTanh", "FusedGemm", GEMM, {"activation": "ScaledTanh"}),
        ("mean", "SkipLayerNormalization", SKIP, {"outputs": 2}),
        ("inv_std_var", "SimplifiedLayerNormalization", SKIP[1:], {"outputs": 2, "domain": "", "opset": 20}),
        ("past", "Attention", [*ATTENTION, None, ones(2, 2, 2, 1, 2)], HEADS),
        ("present", "Attention", ATTENTION, HEADS | {"outputs": 2}),
        ("do_rotary", "Attention", ATTENTION, HEADS | {"do_rotary": 1}),
        ("mask_index", "Attention", [*ATTENTION, int32s([1] * 8)], HEADS),
        ("mask_index", "Attention", [*ATTENTION, np.ones((2, 1, 3, 3), np.int32)], HEADS),
        ("ORT_ENABLE_EXTENDED", "Conv", CONV, {"domain": "com.microsoft.nchwc"}),
    ],
)
def test_what_is_unsupported_is_named(name, op, inputs, arguments):
    with pytest.raises(goldref.UnsupportedError, match=name) as caught:
        run(op, *inputs, **MICROSOFT | arguments)
    assert caught.value.rule == ("support.layout" if op == "Conv" else "support.feature")


@pytest.mark.parametrize(
    ("op", "inputs", "arguments", "shapes"),
    [
        ("Attention", [ones(2, 0, 4), ones(4, 12), None, int32s([0, 0])], HEADS, [(2, 0, 4)]),
        ("Attention", [ones(2, 3, 0), ones(0, 12)], HEADS, [(2, 3, 4)]),
        ("EmbedLayerNormalization", embedding(ids=int32s([[]]), mask=int32s([[]])), {}, [(1, 0, 4), (1,)]),
        ("FusedMatMul", [ones(0, 2), ones(0, 3)], {"transA": 1}, [(2, 3)]),
    ],
)
def test_empty_operands_of_undeclared_shapes(op, inputs, arguments, shapes):
    model, feeds = node_model(op, inputs, outputs=len(shapes), **MICROSOFT | arguments)
    for info in model.graph.input:
        info.type.CopyFrom(helper.make_tensor_type_proto(info.type.tensor_type.elem_type, None))
    assert [(y.shape, y.any()) for y in goldref.Session(model).run(None, feeds)] == [(s, False) for s in shapes]

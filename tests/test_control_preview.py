"""FlexAttention and Gradient."""

import numpy as np
import pytest
from onnx import helper
from onnx.reference import ReferenceEvaluator

import goldref
import oracle
from control_support import assert_same, faults_of, floats, outputs_of
from support import assert_refused, each_float, parse, run

FLEX = {"domain": "ai.onnx.preview", "opset": 1}
IMPORTS = ', "ai.onnx.preview": 1, "ai.onnx.preview.training": 1'


def flex_model(attributes, dtype=np.float32):
    model = parse(f"g () => (y) {{ y = ai.onnx.preview.FlexAttention<{attributes}>(q, k, v) }}", imports=IMPORTS)
    code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    model.graph.input.extend(helper.make_tensor_value_info(name, code, None) for name in ("q", "k", "v", "bias"))
    return model


def batched_product(a, b):
    products = [
        oracle.gemm(x, y) for x, y in zip(a.reshape(-1, *a.shape[2:]), b.reshape(-1, *b.shape[2:]), strict=True)
    ]
    return np.reshape(products, (*a.shape[:3], -1))


@each_float
@pytest.mark.parametrize("precision", [None, np.float16, np.float64])
def test_flex_attention_follows_its_steps(dtype, precision, random):
    q, k, v = (random.normal(size=shape).astype(dtype) for shape in [(2, 4, 2, 3), (2, 2, 5, 3), (2, 2, 5, 2)])
    soft = np.dtype(precision or (np.float64 if dtype == np.float64 else np.float32))
    working = np.float64 if np.float64 in (dtype, soft) else np.float32
    bias = np.triu(np.full((2, 5), -np.inf), 3).astype(dtype)
    keys, values = (np.repeat(x, 2, axis=1).astype(working) for x in (k, v))
    scale = working(np.float32(0.3) if precision else 1 / np.sqrt(3))
    scores = (batched_product(q.astype(working), keys.swapaxes(2, 3)) * scale).astype(soft) + bias.astype(soft)
    probabilities = oracle.by_rows(oracle.softmax, scores)
    y = batched_product((probabilities * probabilities).astype(working), values)

    attributes = (
        "score_mod = m (s) => (t) { b = CastLike(bias, s) t = Add(s, b) }, prob_mod = m (p) => (t) { t = Mul(p, p) }"
    )
    if precision:
        attributes += f", scale = 0.3, softmax_precision = {helper.np_dtype_to_tensor_dtype(soft)}"
    actual = outputs_of(flex_model(attributes, dtype), q=q, k=k, v=v, bias=bias)
    assert_same(actual, [oracle.rounded(y.ravel().tolist(), dtype, y.shape)])


@pytest.mark.parametrize("draw", range(10))
def test_flex_attention_agrees_with_the_reference_on_drawn_shapes(draw, random):
    batch, heads, group, queries, keys, size, width = random.integers(1, 4, 7)
    shapes = {"q": (heads * group, queries, size), "k": (heads, keys, size), "v": (heads, keys, width), "bias": ()}
    feeds = {name: random.random((batch, *shape), np.float32) for name, shape in shapes.items()}
    model = flex_model("score_mod = m (s) => (t) { t = Tanh(s) }")
    np.testing.assert_allclose(outputs_of(model, **feeds), ReferenceEvaluator(model).run(None, feeds), rtol=1e-5)


def test_flex_attention_of_nothing():
    def ones(*shape):
        return np.ones(shape, np.float32)

    assert_same(
        run("FlexAttention", ones(1, 2, 3, 4), ones(1, 1, 0, 4), ones(1, 1, 0, 5), **FLEX), 0 * ones(1, 2, 3, 5)
    )
    assert_same(run("FlexAttention", ones(1, 0, 3, 4), ones(1, 0, 2, 4), ones(1, 0, 2, 5), **FLEX), ones(1, 0, 3, 5))


def test_rules_of_flex_attention():
    for shapes in [
        [(1, 1, 1), (1, 1, 1, 1), (1, 1, 1, 1)],
        [(1, 1, 1, 2), (1, 1, 1, 3), (1, 1, 1, 1)],
        [(1, 1, 1, 1), (1, 1, 2, 1), (1, 1, 3, 1)],
        [(1, 3, 1, 1), (1, 2, 1, 1), (1, 2, 1, 1)],
        [(1, 3, 1, 1), (1, 0, 1, 1), (1, 0, 1, 1)],
    ]:
        assert_refused("flex.shapes", "FlexAttention", *map(np.ones, shapes), **FLEX)
    assert faults_of(flex_model("softmax_precision = 7")) == ["attribute.value"]
    assert faults_of(flex_model("score_mod = m (s) => (t) { t = Flatten(s) }")) == ["flex.modifier"]
    assert faults_of(flex_model("prob_mod = m (s) => (t) { t = Cast<to = 11>(s) }")) == ["flex.modifier"]
    assert faults_of(flex_model("prob_mod = m (s, r) => (s) {}")) == ["subgraph.inputs"]


def gradient(outputs, xs, y, inputs=None, zs=""):
    lists = "".join(f", {name} = {list(names)}".replace("'", '"') for name, names in [("xs", xs), ("zs", zs)] if names)
    return f'{outputs} = ai.onnx.preview.training.Gradient<y = "{y}"{lists}>({inputs or ", ".join(xs + zs)})'


def model_with(nodes, outputs, inputs, element="double", opset=29):
    declared = ", ".join(f"{element}[] {name}" for name in inputs)
    return parse(f"g ({declared}) => ({outputs}) {{ {nodes} }}", opset, IMPORTS)


def k(name, *values):
    return f"{name} = Constant<value_ints: ints = {list(values)}>()"


UNARY = [
    "Abs",
    "Erf",
    "Exp",
    "Gelu",
    "Neg",
    "Reciprocal",
    "Relu",
    "Sigmoid",
    "Tanh",
    "Softmax",
    "LogSoftmax",
    "Flatten",
]
UNARY += ["Sin", "Cos", "Softplus", "LeakyRelu", "Trilu", "Expm1"]
UNARY += ["Identity", "Transpose", "ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "GlobalAveragePool"]
FUNCTIONS = [
    *((f"y = {op}(a)", [(2, 3, 2)]) for op in UNARY),
    *((f"p = Abs(a) y = {op}(p)", [(3,)]) for op in ("Log", "Log1p", "Sqrt")),
    *((f"y = {op}(a, b)", [(2, 1, 3), (2, 1)]) for op in ("Add", "Sub", "Mul", "Div", "Max", "Min", "Sum")),
    *(
        ("y = MatMul(a, b)", shapes)
        for shapes in [[(2, 1, 2, 3), (2, 3, 2)], [(3,), (2, 3, 2)], [(2, 2, 3), (3,)], [(3,), (3,)]]
    ),
    *(
        (f"y = Gemm<transA = {i}, transB = {j}, alpha = 0.5, beta = 3.0>(a, b, c)", [a, (2, 2), (2,)])
        for a in [(2,), (2, 2), (3, 2, 2)]
        for i in (0, 1)
        for j in (0, 1)
    ),
    ("p = Abs(a) y = Pow(p, b)", [(2, 3), (3,)]),
    ("p = Less(a, b) y = Where(p, a, b)", [(2, 3), (3,)]),
    ("p = Abs(b) q = Neg(p) y = Clip(a, q, p)", [(12,), ()]),
    ("n = Size(a) m = CastLike(n, a) y = Div(a, m)", [(4,)]),
    (f"{k('n', 0, -1)} y = ReduceMean<keepdims = 0>(a, n)", [(2, 3, 2)]),
    (f"{k('n', 1)} y = ReduceMax<keepdims = 0>(a, n)", [(2, 3, 2)]),
    (f"{k('n', 2, 1, 3)} y = Expand(a, n)", [(2, 1)]),
    (f"{k('n', 2, 0, 2, -1)} y = Gather<axis = 1>(a, n)", [(2, 4)]),
    (f"{k('s', -1)} {k('e', 0)} {k('n', 1)} {k('t', -2)} y = Slice(a, s, e, n, t)", [(2, 5)]),
    (f"{k('n', 1, 2, 0, -1)} y = Pad(a, n, b)", [(2, 3), ()]),
    (f'{k("n", 2, 1)} y = Pad<mode = "reflect">(a, n)', [(3,)]),
    (f"{k('n', 2, 3)} y = Tile(a, n)", [(2, 2)]),
    (f"{k('n', 2, 0, 2)} y = GatherElements(a, n)", [(4,)]),
    (f"{k('n', 1)} y = GatherND(a, n)", [(2, 3)]),
    ("y = DepthToSpace<blocksize = 2>(a)", [(1, 4, 2, 1)]),
    (f'{k("n", 2, 0, 1)} y = NegativeLogLikelihoodLoss<reduction = "none">(a, n)', [(3, 4)]),
    (
        f"{k('n', 2, 0, 1)} p = Constant<value = double[3] {{1, 2, 4}}>() "
        "l, q = SoftmaxCrossEntropyLoss<ignore_index = 0>(a, n, p) y = Add(l, q)",
        [(3, 3)],
    ),
    ("y = Concat<axis = 1>(a, b, a)", [(2, 1), (2, 2)]),
    ("p, q, r = Split<num_outputs = 3>(a) y = Mul(q, r)", [(6,)]),
    (
        "y = Conv<group = 2, strides = [2, 1], dilations = [1, 2], pads = [1, 0, 0, 2]>(a, b, c)",
        [(2, 4, 4, 3), (2, 2, 2, 2), (2,)],
    ),
    ('y = Conv<auto_pad = "SAME_UPPER">(a, b)', [(1, 2, 4), (3, 2, 2)]),
    ("y = MaxPool<kernel_shape = [2, 2], pads = [1, 0, 0, 0]>(a)", [(2, 2, 3, 3)]),
    ("y = AveragePool<kernel_shape = [3], pads = [1, 1]>(a)", [(1, 2, 4)]),
    ("y = AveragePool<kernel_shape = [3], pads = [1, 1], strides = [2], count_include_pad = 1>(a)", [(1, 2, 5)]),
]


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize(("nodes", "shapes"), FUNCTIONS, ids=[nodes for nodes, _ in FUNCTIONS])
def test_derivatives_match_central_differences(nodes, shapes, order):
    """Every element of y has a weight of its own. The second order is that of the first's squares."""
    random, names = np.random.default_rng(0), "abc"[: len(shapes)]
    point = {name: random.normal(size=shape) for name, shape in zip(names, shapes, strict=True)}
    point["w"] = random.normal(size=outputs_of(model_with(nodes, "y", names), **point)[0].shape)
    nodes += " yw = Mul(y, w) z = Mul(yw, y) "
    if order == 2:
        nodes += gradient("d", names, "z", zs="w") + " z2 = Mul(d, d) "
    target, outputs = "z" if order == 1 else "z2", ", ".join(f"d{name}" for name in names)
    derivatives = outputs_of(
        model_with(nodes + gradient(outputs, names, target, zs="w"), outputs, names + "w"), **point
    )

    function = goldref.Session(model_with(nodes, target, names + "w"))
    for name, derivative in zip(names, derivatives, strict=True):
        step = 1e-6 * random.normal(size=point[name].shape)
        above, below = (function.run(None, point | {name: point[name] + s})[0].sum() for s in (step, -step))
        assert derivative.shape == step.shape
        assert np.sum(derivative * step) == pytest.approx((above - below) / 2, rel=1e-5, abs=1e-13)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_each_step_of_a_derivative_is_rounded(dtype):
    element = {np.float16: "float16", np.float32: "float", np.float64: "double"}[dtype]
    a, b = np.random.default_rng(0).normal(size=(2, 500)).astype(dtype)
    model = model_with("p = Div(a, b) y = Mul(p, a) " + gradient("da, db", "ab", "y"), "da, db", "ab", element)
    assert_same(outputs_of(model, a=a, b=b), [a / b + a / b, -(a * (a / b / b))])


def test_terms_that_meet_in_one_element_are_summed_exactly():
    nodes = f"{k('n', 0, 0, 0)} p = Gather(a, n) y = Mul(p, w) " + gradient("d", "a", "y", zs="w")
    assert_same(
        outputs_of(model_with(nodes, "d", "aw", "float"), a=floats(1, 1), w=floats(2**60, 3, -(2**60))), [floats(3, 0)]
    )


def test_the_point_may_differ_from_the_variables_which_may_be_intermediate():
    nodes = "h = Exp(a) y = Mul(h, b) " + gradient('"", db, du', "hbu", "y", "u, a, u")
    results = outputs_of(model_with(nodes, "db, du", "abu", "float"), a=floats(2), b=floats(3), u=floats(5))
    assert_same(results, [floats(5), floats(0)])


@pytest.mark.parametrize(
    ("rule", "nodes"),
    [
        ("gradient.variables", "y = Mul(a, b) " + gradient("d", "a", "y")),
        ("gradient.variables", "y = Abs(a) " + gradient("d", "aa", "y")),
        ("graph.undefined", gradient("d", "a", "y")),
        ("graph.cycle", "y = Abs(d) " + gradient("d", "a", "y")),
        ("node.inputs", "y = Abs(a) " + gradient("d", "a", "y", "a, b")),
        ("node.outputs", "y = Abs(a) " + gradient("d, e", "a", "y", zs="b")),
        (
            "support.derivative",
            "s = SequenceConstruct(a) y = ConcatFromSequence<axis = 0>(s) " + gradient("d", "a", "y"),
        ),
        ("support.derivative", "y = ConvTranspose(a, b) " + gradient("d", "ab", "y")),
        ("support.derivative", "n = Shape(a) p = CastLike(a, n) y = CastLike(p, a) " + gradient("d", "a", "y")),
    ],
)
def test_rules_of_gradient(rule, nodes):
    assert faults_of(model_with(nodes, "d", "ab")) == [rule]


@pytest.mark.parametrize(
    "nodes", ["y = Conv(a, b)", "y = MatMul(a, b)", "y = AveragePool<kernel_shape = [1]>(a)", "y = Softmax(a)"]
)
def test_a_fault_in_the_function_is_reported_at_its_node(nodes):
    with pytest.raises(goldref.InvalidError) as caught:
        outputs_of(model_with(f"[culprit] {nodes} " + gradient("d, e", "ab", "y"), "d, e", "ab"), a=1.0, b=1.0)
    assert caught.value.node == "culprit"


def test_gradient_descent_in_a_loop():
    step = "y = Mul(s, s) " + gradient("d", "s", "y") + " u = Mul(d, b) t = Sub(s, u)"
    nodes = f'n = Constant<value_int = 3>() last = Loop<body = m (i, c, s) => (c, t) {{ {step} }}>(n, "", a)'
    assert_same(outputs_of(model_with(nodes, "last", "ab", "float"), a=floats(8, -16), b=0.25), [floats(1, -2)])


def test_derivatives_by_empty_tensors():
    nodes = "p = Conv(a, b) q = MatMul(p, p) y = ReduceMean(q) " + gradient("d, e", "ab", "y")
    a, b = np.ones((0, 1, 2, 2)), np.ones((1, 1, 1, 1))
    assert_same(outputs_of(model_with(nodes, "d, e", "ab"), a=a, b=b), [a, 0 * b])

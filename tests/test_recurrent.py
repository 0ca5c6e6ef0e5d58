"""RNN, GRU and LSTM."""

import gmpy2
import numpy as np
import pytest

import oracle
from samples import draw
from stepwise import at_least_float32, cast, check_peers, check_steps, inferred_shape, maybe, ones, pick, quietly, sizes
from support import assert_refused, assert_same_bits, check_bits, each_float, run, run_unpredictable

pytestmark = quietly
FLOAT32 = np.dtype(np.float32)
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
DEFAULTS = {"RNN": ["Tanh"], "GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}
each_op = pytest.mark.parametrize("op", GATES)


def once(function):
    return lambda x, *parameters: oracle.elementwise(lambda v: function(v, *map(float, parameters)), x)


def hard_sigmoid(x, alpha, beta):
    return min(max(oracle.total([oracle.times(alpha, x), beta]), 0.0), 1.0)


def elu(x, alpha):
    return x if x >= 0 else oracle.times(alpha, oracle.apply(gmpy2.expm1, x))


# Each function, and how many of alpha and beta it takes.
ACTIVATIONS = {
    "Relu": (lambda x: np.maximum(x, 0) + 0, 0),
    "Tanh": (once(oracle.tanh), 0),
    "Sigmoid": (once(oracle.sigmoid), 0),
    "Affine": (lambda x, alpha, beta: alpha * x + beta, 2),
    "LeakyRelu": (lambda x, alpha: np.where(x >= 0, x, alpha * x), 1),
    "ThresholdedRelu": (lambda x, alpha: np.where(x >= alpha, x, 0), 1),
    "ScaledTanh": (lambda x, alpha, beta: alpha * oracle.elementwise(oracle.tanh, beta * x), 2),
    "HardSigmoid": (once(hard_sigmoid), 2),
    "Elu": (once(elu), 1),
    "Softsign": (once(lambda x: oracle.over(x, oracle.total([1, abs(x)]))), 0),
    "Softplus": (once(lambda x: oracle.apply(gmpy2.log1p, oracle.exp(x))), 0),
}


def functions_of(op, directions, attributes):
    lists = [iter(np.float32(attributes.get(name) or [])) for name in ("activation_alpha", "activation_beta")]
    clip = np.float32(attributes.get("clip") or np.inf)

    def bound(function, count):
        parameters = [next(values) for values in lists[:count]]
        return lambda x: function(np.clip(x, -clip, clip), *parameters)

    functions = [bound(*ACTIVATIONS[name]) for name in attributes.get("activations") or DEFAULTS[op] * directions]
    return np.reshape(functions, (directions, -1))


def step(op, x, h, c, w, r, b, p, functions, attributes):
    """For one member of the batch."""
    ws, rs, (wb, rb) = np.split(w, GATES[op]), np.split(r, GATES[op]), b.reshape(2, GATES[op], -1)

    def gate(i, hidden=h, reset=1):
        return oracle.gemm(x[None], ws[i].T, wb[i])[0] + reset * oracle.gemm(hidden[None], rs[i].T, rb[i])[0]

    def peeping(i, cell):
        return gate(i) if p is None else gate(i) + np.split(p, 3)[i] * cell

    if op == "RNN":
        return functions[0](gate(0)), c
    f, g = functions[:2]
    if op == "GRU":
        z, reset = f(gate(0)), f(gate(1))
        candidate = g(gate(2, reset=reset) if attributes.get("linear_before_reset") else gate(2, reset * h))
        return (1 - z) * candidate + z * h, c
    i = f(peeping(0, c))
    c = (1 - i if attributes.get("input_forget") else f(peeping(2, c))) * c + i * g(gate(3))
    return f(peeping(1, c)) * functions[2](c), c


def unrolled(op, inputs, attributes):
    x, w, r, b, lengths, h, c, p = [*map(at_least_float32, inputs), None, None][:8]
    order = (1, 0, 2) if attributes.get("layout") else (0, 1, 2)
    x = x.transpose(order)
    y = np.zeros((len(x), len(w), x.shape[1], r.shape[2]), x.dtype)
    h, c = (np.zeros(y.shape[1:], x.dtype) if s is None else s.transpose(order).copy() for s in (h, c))
    b = np.zeros((len(w), 2 * w.shape[1]), x.dtype) if b is None else b
    functions = functions_of(op, len(w), attributes)
    for d, m in np.ndindex(y.shape[1:3]):
        times = range(len(x) if lengths is None else int(lengths[m]))
        for t in reversed(times) if d == 1 or attributes.get("direction") == "reverse" else times:
            parameters = (w[d], r[d], b[d], None if p is None else p[d], functions[d], attributes)
            h[d, m], c[d, m] = step(op, x[t, m], h[d, m], c[d, m], *parameters)
            y[t, d, m] = h[d, m]
    outputs = [y.transpose(2, 0, 1, 3) if attributes.get("layout") else y, h.transpose(order), c.transpose(order)]
    return [cast(output, inputs[0].dtype) for output in outputs[: 2 + (op == "LSTM")]]


def draw_case(random, op, dtype, *, layout=0, names=None, kind="normal"):
    length, batch, width, hidden = sizes(random, 4)
    direction = pick(random, "forward", "reverse", "bidirectional")
    directions, rows = 1 + (direction == "bidirectional"), GATES[op] * hidden

    def tensor(*shape, swaps=False):
        x = draw(random, kind, dtype, shape) / dtype.type(4)
        return np.ascontiguousarray(x.swapaxes(0, 1)) if swaps and layout else x

    inputs = [
        tensor(length, batch, width, swaps=True),
        tensor(directions, rows, width),
        tensor(directions, rows, hidden),
    ]
    optional = [tensor(directions, 2 * rows), np.int32(sizes(random, batch, length))]
    optional += [tensor(directions, batch, hidden, swaps=True) for _ in range(1 + (op == "LSTM"))]
    optional += [tensor(directions, 3 * hidden)] if op == "LSTM" else []
    attributes = {"direction": direction, "hidden_size": hidden, "layout": layout, "clip": maybe(random, 0.7)}
    if op != "RNN":
        attributes["input_forget" if op == "LSTM" else "linear_before_reset"] = pick(random, 0, 1)
    if names:
        attributes["activations"] = [pick(random, *names) for _ in DEFAULTS[op] * directions]
        for taken, name in enumerate(("activation_alpha", "activation_beta")):
            values = [random.uniform(0.1, 1) for a in attributes["activations"] if ACTIVATIONS[a][1] > taken]
            attributes[name] = values or None
    return inputs + [maybe(random, x) for x in optional], attributes


@each_op
@each_float
def test_the_steps(random, op, dtype):
    for _ in range(12):
        inputs, attributes = draw_case(random, op, dtype, layout=pick(random, 0, 1), names=maybe(random, ACTIVATIONS))
        check_steps(unrolled(op, inputs, attributes), op, inputs, **attributes)


@each_op
@pytest.mark.parametrize("kind", ["special", "huge", "sparse", "subnormal", "ties"])
def test_the_steps_on_hard_values(random, op, kind):
    for _ in range(3):
        inputs, attributes = draw_case(random, op, FLOAT32, kind=kind)
        check_steps(unrolled(op, inputs, attributes), op, inputs, **attributes)


@each_op
def test_onnxruntime_agrees(random, op):
    for _ in range(30):
        inputs, attributes = draw_case(random, op, FLOAT32, names=maybe(random, ACTIVATIONS))
        if op == "LSTM":
            attributes["clip"] = None  # onnxruntime does not clip the input of h
        check_peers(op, inputs, outputs=2 + (op == "LSTM"), peers=["onnxruntime"], tolerance=1e-4, **attributes)


@each_op
def test_the_reference_agrees(random, op):
    for _ in range(10):
        inputs, attributes = draw_case(random, op, FLOAT32, layout=pick(random, 0, 1))
        inputs[4] = None
        attributes |= {"clip": None, "input_forget": None}
        check_peers(op, inputs, outputs=2, peers=["reference"], **attributes)


@each_op
@pytest.mark.parametrize("opset", [1, 3, 7, 14])
def test_every_opset_computes_the_same(random, op, opset):
    inputs, attributes = draw_case(random, op, FLOAT32)
    attributes |= {"layout": None, "linear_before_reset": None, "hidden_size": None}
    if attributes["direction"] == "forward":
        del attributes["direction"]
    check_steps(unrolled(op, inputs, attributes), op, inputs, opset=opset, **attributes)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("Affine", [-2, 1]), ("LeakyRelu", [-0.02, 1]), ("ThresholdedRelu", [0, 1]), ("HardSigmoid", [0.1, 0.7])],
)
def test_default_parameters(name, expected):
    y = run("RNN", np.float32([[[-2], [1]]]), ones(1, 1, 1), ones(1, 1, 1), activations=[name])
    np.testing.assert_allclose(y.ravel(), expected, rtol=1e-6)


def test_clip_bounds_the_input_of_every_activation():
    inputs = [ones(1, 1, 1), ones(1, 4, 1), ones(1, 4, 1), None, None, None, 9 * ones(1, 1, 1)]
    expected = [2 * ones(1, 1, 1, 1), 2 * ones(1, 1, 1), 10 * ones(1, 1, 1)]
    check_bits(expected, "LSTM", *inputs, outputs=3, clip=2.0, activations=["Relu"] * 3)


def test_padding_is_never_read():
    y, last = run("GRU", np.float32([1, np.nan]).reshape(2, 1, 1), *[ones(1, 3, 1)] * 2, None, np.int32([1]), outputs=2)
    assert last.item() > 0
    assert_same_bits(y.ravel(), np.float32([last.item(), 0]))


@pytest.mark.parametrize(("length", "lengths"), [(0, None), (2, np.int32([0]))])
def test_a_sequence_without_steps(length, lengths):
    inputs = [ones(length, 1, 1), ones(1, 1, 1), ones(1, 1, 1), None, lengths]
    check_bits([0 * ones(length, 1, 1, 1), 0 * ones(1, 1, 1)], "RNN", *inputs, outputs=2)
    assert run_unpredictable("rnn.no-steps", "RNN", *inputs, 5 * ones(1, 1, 1), outputs=2)[1].item() == 5


@each_op
@pytest.mark.parametrize(("batch", "width"), [(0, 2), (2, 0)])
def test_empty_inputs(op, batch, width):
    inputs = [
        ones(3, batch, width),
        ones(1, GATES[op], width),
        ones(1, GATES[op], 1),
        ones(1, 2 * GATES[op]),
        None,
        None,
    ]
    check_steps(unrolled(op, inputs, {}), op, inputs)


def test_shapes_follow_from_partial_facts():
    assert inferred_shape("GRU", [ones(4, 2, 3), ones(1, 15, 3), ones(1, 15, 5)], [(0, 0), (1, 1)], [None, 1, 2, 5])


@pytest.mark.parametrize(
    ("rule", "changed", "attributes"),
    [
        ("attribute.value", {}, {"clip": -1.0}),
        ("attribute.value", {}, {"direction": "sideways"}),
        ("attribute.value", {}, {"hidden_size": 0}),
        ("attribute.value", {}, {"layout": 2}),
        ("limit.size", {}, {"hidden_size": 2**63 - 1}),
        ("rnn.activations", {}, {"activations": ["Tanh"]}),
        ("rnn.activations", {}, {"activations": ["Tanh", "Tanh", "Gelu"]}),
        ("rnn.activations", {}, {"activations": ["Tanh", "Tanh", "ScaledTanh"]}),
        ("rnn.length", {4: np.int32([3])}, {}),
        ("rnn.length", {4: np.int32([-1])}, {}),
        ("rnn.shape", {}, {"direction": "bidirectional"}),
        *[("rnn.shape", {i: ones(1, 5, 5)}, {}) for i in (0, 1, 2, 3, 5, 6, 7)],
        ("rnn.shape", {4: np.int32([1, 1])}, {}),
    ],
)
def test_rule(rule, changed, attributes):
    inputs = {0: ones(2, 1, 3), 1: ones(1, 8, 3), 2: ones(1, 8, 2)} | changed
    assert_refused(rule, "LSTM", *map(inputs.get, range(8)), **attributes)

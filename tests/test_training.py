"""The optimisers, against their pseudocode in NumPy's float64."""

import numpy as np
import pytest

import oracle
from drawn_cases import Case, run_reference
from samples import draw, each_kind
from support import assert_refused, check_bits

TRAINING = {"domain": "ai.onnx.preview.training", "opset": 1}
RATE = np.float32(0.1)


def adagrad(r, t, x, g, h, *, norm_coefficient, decay_factor, epsilon):
    g = norm_coefficient * x + g
    h = h + g * g
    return x - r / (1 + t * decay_factor) * g / (np.sqrt(h) + epsilon), h


def adam(r, t, x, g, v, h, *, norm_coefficient, norm_coefficient_post, alpha, beta, epsilon):
    g = norm_coefficient * x + g
    v = alpha * v + (1 - alpha) * g
    h = beta * h + (1 - beta) * g * g
    if t > 0:
        alpha_power, beta_power = (oracle.nearest(oracle.power(base, t), np.float64) for base in (alpha, beta))
        r = r * np.sqrt(1 - beta_power) / (1 - alpha_power)
    return (1 - norm_coefficient_post) * (x - r * v / (np.sqrt(h) + epsilon)), v, h


def momentum(r, t, x, g, v, *, norm_coefficient, alpha, beta, mode):
    g = norm_coefficient * x + g
    v = alpha * v + (beta if t > 0 else 1) * g
    return x - r * (g + alpha * v if mode == "nesterov" else v), v


each_optimizer = pytest.mark.parametrize(
    ("step", "states", "names", "fixed"),
    [
        (adagrad, 1, "decay_factor epsilon", {}),
        (adam, 2, "norm_coefficient_post alpha beta epsilon", {}),
        (momentum, 1, "alpha beta", {"mode": "standard"}),
        (momentum, 1, "alpha beta", {"mode": "nesterov"}),
    ],
)


def case_of(step, t, tensors, attributes):
    """Each entry of `tensors` lists an optimised tensor, its gradient and its states."""
    results = []
    for x, g, *states in tensors:
        with np.errstate(all="ignore"):
            new = step(float(RATE), t, *map(oracle.floats, (x, g, *states)), **attributes)
            results.append(
                [np.where(np.isnan(y), np.nan, y).astype(old.dtype) for y, old in zip(new, (x, *states), strict=True)]
            )
    inputs, outputs = ([item for kind in zip(*lists, strict=True) for item in kind] for lists in (tensors, results))
    return Case(step.__name__.title(), [RATE, np.int64(t), *inputs], outputs, attributes | TRAINING)


def coefficients(random, names):
    return {name: float(random.random(dtype=np.float32)) for name in ["norm_coefficient", *names.split()]}


@each_optimizer
@each_kind
@pytest.mark.parametrize("dtype", [np.dtype(np.float32), np.dtype(np.float64)], ids=str)
def test_steps(step, states, names, fixed, kind, dtype, random):
    for t in (0, 1, 37, 2**63 - 1):
        tensors = [list(draw(random, kind, dtype, (2 + states, size))) for size in (300, 2)]
        case = case_of(step, t, tensors, coefficients(random, names) | fixed)
        check_bits(case.expected, case.op, *case.inputs, outputs=len(case.expected), **case.arguments)


@each_optimizer
def test_shapes_broadcast_and_types_mix(step, states, names, fixed, random):
    def tensor():
        shape = [(), (3,), (2, 1), (0, 1, 1)][random.integers(4)]
        return np.asarray(random.random(shape)).astype(random.choice([np.float32, np.float64]))

    for _ in range(20):
        case = case_of(
            step, 3, [[tensor() for _ in range(2 + states)] for _ in range(2)], coefficients(random, names) | fixed
        )
        case.check()
        case.check_partial_facts(random)


@each_optimizer
def test_the_reference_agrees(step, states, names, fixed, random):
    case = case_of(step, 3, [list(random.random((2 + states, 20)))], coefficients(random, names) | fixed)
    for theirs, ours in zip(run_reference(*case.model()), case.expected, strict=True):
        np.testing.assert_allclose(theirs, ours, atol=1e-6)


def test_rules():
    x, t = np.ones(2, np.float32), np.int64(0)
    assert_refused("node.inputs", "Adam", RATE, t, x, x, x, outputs=3, **TRAINING)
    assert_refused("node.outputs", "Adagrad", RATE, t, x, x, x, outputs=3, **TRAINING)
    assert_refused("scalar.shape", "Adagrad", x, t, x, x, x, outputs=2, **TRAINING)
    assert_refused("broadcast.shapes", "Adagrad", RATE, t, x, x, np.ones(3, np.float32), outputs=2, **TRAINING)

"""Every operator that rounds once equals the oracle, bit for bit, on every SIMD target."""

import functools
import math

import ml_dtypes
import numpy as np
import pytest

import oracle
from samples import draw, each_kind, edge_values
from support import FLOATS, assert_same_bits, check_bits, each_float, ints, run

UNARY = {
    "Erf": oracle.erf,
    "Exp": oracle.exp,
    "Gelu": oracle.gelu,
    "Gelu tanh": functools.partial(oracle.gelu, form="tanh"),
    "Log": oracle.log,
    "Reciprocal": functools.partial(oracle.over, 1),
    "Sigmoid": oracle.sigmoid,
    "Sqrt": oracle.root,
    "Tanh": oracle.tanh,
}
BINARY = {
    "Add": lambda a, b: oracle.total([a, b]),
    "Sub": lambda a, b: oracle.total([a, -b]),
    "Mul": oracle.times,
    "Div": oracle.over,
    "Pow": oracle.power,
}
EPSILON = float(np.float32(1e-5))


def check_unary(name, x):
    op, *form = name.split()
    check_bits(oracle.elementwise(UNARY[name], x), op, x, **({"approximate": form[0]} if form else {}))


@each_float
@pytest.mark.parametrize("name", UNARY)
def test_function(name, dtype, random):
    wide = (random.standard_normal(200) * 2.0 ** random.integers(-12, 8, 200)).astype(dtype)
    drawn = [draw(random, kind, dtype, 100) for kind in ("normal", "any_bits", "subnormal")]
    check_unary(name, np.concatenate([edge_values(dtype), wide, *drawn]))


@pytest.mark.sweep
@pytest.mark.parametrize("dtype", FLOATS[1:3], ids=str)
@pytest.mark.parametrize("name", UNARY)
def test_function_of_every_16_bit_value(name, dtype):
    check_unary(name, np.arange(2**16, dtype=np.uint16).view(dtype))


@pytest.mark.parametrize("dtype", FLOATS[1:3], ids=str)
def test_a_large_16_bit_tensor_goes_through_a_table_to_the_same_bits(dtype, random):
    x = draw(random, "any_bits", dtype, 300)
    assert_same_bits(run("Gelu", np.tile(x, 300)), np.tile(oracle.elementwise(oracle.gelu, x), 300))


@each_float
@each_kind
@pytest.mark.parametrize("op", BINARY)
def test_arithmetic(op, kind, dtype, random):
    a, b = draw(random, kind, dtype, (3, 1, 21)), draw(random, kind, dtype, (2, 21))
    check_bits(oracle.elementwise(BINARY[op], a, b), op, a, b)


@each_float
@pytest.mark.parametrize("op", BINARY)
def test_arithmetic_on_every_pair_of_edges(op, dtype):
    edges = edge_values(dtype)
    check_bits(oracle.elementwise(BINARY[op], edges[:, None], edges), op, edges[:, None], edges)


@each_float
@pytest.mark.parametrize("exponent", [2, 3, -1, -2, 7, 64, 0.5, 1.5, 0, 100])
def test_power_with_one_exponent(exponent, dtype, random):
    squares = (np.arange(1, 40) ** 2).astype(dtype)
    x = np.concatenate([edge_values(dtype), squares, *(draw(random, kind, dtype, 40) for kind in ("normal", "ties"))])
    y = np.array(exponent, np.float32)
    check_bits(oracle.elementwise(oracle.power, x, y), "Pow", x, y)


@each_float
@each_kind
def test_sum_of_many_inputs(kind, dtype, random):
    terms = [draw(random, kind, dtype, shape) for shape in [(5, 19), (19,), (5, 1), (5, 19)]]
    check_bits(oracle.elementwise(lambda *row: oracle.total(row), *terms), "Sum", *terms)


@each_float
@each_kind
@pytest.mark.parametrize("shape", [(9, 7, 27), (1, 300, 5), (3, 600, 2), (2, 1, 250), (4, 0, 3)], ids=str)
def test_matmul(shape, kind, dtype, random):
    a, b = draw(random, kind, dtype, shape[:2]), draw(random, kind, dtype, shape[1:])
    check_bits(oracle.gemm(a, b), "MatMul", a, b)


@each_float
@each_kind
def test_gemm(kind, dtype, random):
    for bias_shape in [(11,), (6, 1), (6, 11), ()]:
        a, b, c = (draw(random, kind, dtype, shape) for shape in [(6, 13), (13, 11), bias_shape])
        alpha, beta = random.choice([1, 1, -1, 0.5, 0.3, 0], 2).tolist()
        flips = {"transA": int(random.integers(2)), "transB": int(random.integers(2))}
        stored = a.T if flips["transA"] else a, b.T if flips["transB"] else b
        check_bits(oracle.gemm(a, b, c, alpha, beta), "Gemm", *stored, c, alpha=alpha, beta=beta, **flips)


def random_window(random, rank):
    def each(low, high, count=rank):
        return random.integers(low, high + 1, count).tolist()

    kernel = each(1, 3)
    pads = [int(random.integers(size)) for size in kernel * 2]
    size = each(5, {1: 40, 2: 9, 3: 5}[rank])
    return size, kernel, {"strides": each(1, 3), "dilations": each(1, 2), "pads": pads}


@each_float
@each_kind
@pytest.mark.parametrize(
    ("rank", "group", "channels", "maps"), [(2, 1, 3, 5), (2, 4, 1, 1), (1, 2, 2, 3), (3, 1, 2, 2)]
)
def test_conv(rank, group, channels, maps, kind, dtype, random):
    size, kernel, window = random_window(random, rank)
    x = draw(random, kind, dtype, (int(random.integers(1, 3)), group * channels, *size))
    w = draw(random, kind, dtype, (group * maps, channels, *kernel))
    bias = draw(random, kind, dtype, group * maps) if random.integers(3) else None
    check_bits(oracle.conv(x, w, bias, group=group, **window), "Conv", x, w, bias, group=group, **window)


@each_float
@each_kind
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_average_pool(rank, kind, dtype, random):
    size, kernel, window = random_window(random, rank)
    window |= {
        "kernel_shape": kernel,
        "ceil_mode": int(random.integers(2)),
        "count_include_pad": int(random.integers(2)),
    }
    x = draw(random, kind, dtype, (2, 2, *size))
    check_bits(oracle.average_pool(x, **window), "AveragePool", x, **window)


@each_float
@each_kind
@pytest.mark.parametrize(("op", "formula"), [("ReduceSum", oracle.total), ("ReduceMean", oracle.mean)])
@pytest.mark.parametrize(("shape", "axes"), [((3, 530), [1]), ((6, 270), [0]), ((5, 3, 6), [0, 2]), ((4, 3), [0, 1])])
def test_reduction(shape, axes, op, formula, kind, dtype, random):
    x = draw(random, kind, dtype, shape)
    groups = np.moveaxis(oracle.floats(x), axes, range(-len(axes), 0))
    rows = groups.reshape(-1, math.prod(groups.shape[-len(axes) :])).tolist()
    check_bits(oracle.rounded(map(formula, rows), dtype, groups.shape[: -len(axes)]), op, x, ints(*axes), keepdims=0)


@each_float
@each_kind
def test_global_average_pool(kind, dtype, random):
    x = draw(random, kind, dtype, (2, 3, 7, 7))
    rows = oracle.floats(x).reshape(6, -1).tolist()
    check_bits(oracle.rounded(map(oracle.mean, rows), dtype, (2, 3, 1, 1)), "GlobalAveragePool", x)


@each_float
@each_kind
@pytest.mark.parametrize(("op", "formula"), [("Softmax", oracle.softmax), ("LogSoftmax", oracle.log_softmax)])
def test_softmax(op, formula, kind, dtype, random):
    for shape in [(12, 2), (6, 9), (1, 270), (3, 1)]:
        x = draw(random, kind, dtype, shape)
        expected = oracle.by_rows(formula, x)
        check_bits(expected, op, x)
        check_bits(expected.T, op, x.T, axis=0)


@each_float
@each_kind
@pytest.mark.parametrize("epsilon", [EPSILON, 0.0])
def test_layer_and_rms_norm(epsilon, kind, dtype, random):
    for shape in [(12, 2), (4, 12), (1, 270)]:
        x, scale, bias = (draw(random, kind, dtype, s) for s in [shape, shape[1], shape[1]])
        rows = oracle.floats(x).tolist()
        spreads = [oracle.root(oracle.total([oracle.variance(row), epsilon])) for row in rows]
        expected = [
            oracle.by_rows(functools.partial(oracle.standardize, epsilon=epsilon), x, scale, bias),
            oracle.rounded(map(oracle.mean, rows), np.float32, (-1, 1)),
            oracle.rounded((oracle.over(1, spread) for spread in spreads), np.float32, (-1, 1)),
        ]
        check_bits(expected, "LayerNormalization", x, scale, bias, epsilon=epsilon, outputs=3)
        expected = oracle.by_rows(functools.partial(oracle.rms_norm, epsilon=epsilon), x, scale)
        check_bits(expected, "RMSNormalization", x, scale, epsilon=epsilon)


@each_float
@each_kind
@pytest.mark.parametrize("groups", [2, 6])
def test_group_and_instance_norm(groups, kind, dtype, random):
    x, scale, bias = (draw(random, kind, dtype, shape) for shape in [(2, 6, 5), 6, 6])
    grouped = [np.broadcast_to(p, x.shape).reshape(2, groups, -1) for p in (x, scale[:, None], bias[:, None])]
    expected = oracle.by_rows(functools.partial(oracle.standardize, epsilon=EPSILON), *grouped).reshape(x.shape)
    check_bits(expected, "GroupNormalization", x, scale, bias, num_groups=groups)
    if groups == 6:
        check_bits(expected, "InstanceNormalization", x, scale, bias)


@each_float
@each_kind
@pytest.mark.parametrize("shape", [(2, 3, 19), (1, 1, 270), (2, 270)], ids=str)
@pytest.mark.parametrize("epsilon", [EPSILON, 0.0])
def test_batch_norm(epsilon, shape, kind, dtype, random):
    x = draw(random, kind, dtype, shape)
    scale, bias, mean, variance = (draw(random, kind, dtype, shape[1]) for _ in range(4))
    parameters = scale, bias, mean, variance if kind == "special" else np.abs(variance)
    aligned = (p.reshape(-1, *[1] * (x.ndim - 2)) for p in parameters)
    expected = oracle.elementwise(functools.partial(oracle.batch_norm, epsilon=epsilon), x, *aligned)
    check_bits(expected, "BatchNormalization", x, *parameters, epsilon=epsilon)


@each_float
@each_kind
def test_batch_norm_in_training(kind, dtype, random):
    x = draw(random, kind, dtype, (2, 3, 5))
    scale, bias, mean, variance = (draw(random, kind, dtype, 3) for _ in range(4))
    rows, momentum = x.swapaxes(0, 1).reshape(3, -1), float(np.float32(0.9))
    y = oracle.by_rows(functools.partial(oracle.standardize, epsilon=EPSILON), rows, scale[:, None], bias[:, None])

    def running(old, statistic):
        pairs = zip(oracle.floats(old).tolist(), map(statistic, oracle.floats(rows).tolist()), strict=True)
        return oracle.rounded(
            (oracle.total([oracle.times(a, momentum), oracle.times(b, 1 - momentum)]) for a, b in pairs), dtype
        )

    expected = [y.reshape(3, 2, 5).swapaxes(0, 1), running(mean, oracle.mean), running(variance, oracle.variance)]
    check_bits(expected, "BatchNormalization", x, scale, bias, mean, variance, training_mode=1, outputs=3)


@pytest.mark.parametrize(
    ("source", "target"),
    [(a, b) for a in [*FLOATS, *map(np.dtype, ["int64", "uint64", "int32"])] for b in FLOATS if a != b],
    ids=str,
)
def test_cast(source, target, random):
    if source in FLOATS:
        step = 2.0 ** -(ml_dtypes.finfo(target).nmant + 1)
        near_ties = [1 + k * step + nudge for k in (1, 3) for nudge in (0, 2.0**-52, -(2.0**-52), 2.0**-23)]
        x = np.concatenate(
            [edge_values(source), np.array(near_ties).astype(source), draw(random, "any_bits", source, 200)]
        )
        values = oracle.floats(x).tolist()
    else:
        info = np.iinfo(source)
        near_ties = [
            2**top + 2 ** (top - p) + k for top in (30, 60) for p in (8, 11, 24, 53) if p <= top for k in (-1, 0, 1)
        ]
        x = np.array([v for v in near_ties if v <= info.max] + [info.min, info.max, 65519, 65520], source)
        values = x.tolist()
    check_bits(oracle.rounded(values, target), "CastLike", x, np.zeros(1, target))

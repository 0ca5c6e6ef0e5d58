"""Operators that round nothing, against NumPy and plain loops, with seeded shapes and attributes."""

import itertools
import math
import operator

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

import oracle
from samples import draw, edge_values
from support import assert_same_bits, bits_of, check_bits, each_float, ints, run, run_unpredictable

INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
BYTE_FLOATS = [
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
    "float4_e2m1fn",
    "float6_e2m3fn",
    "float6_e3m2fn",
]
each_integer = pytest.mark.parametrize("dtype", INTEGERS, ids=str)
each_width = pytest.mark.parametrize("dtype", [np.bool_, np.float16, np.float32, np.int64, np.complex128, object])
INT64 = np.iinfo(np.int64)


def wrapped(values, dtype):
    return np.array([int(v) % 2**64 for v in np.ravel(values)], np.uint64).astype(dtype).reshape(np.shape(values))


def integer_edges(dtype):
    info = np.iinfo(dtype)
    return np.array(
        sorted({v for v in (info.min, info.min + 1, -7, -1, 1, 2, 7, info.max) if v >= info.min} - {0}), dtype
    )


def numbered(shape, dtype):
    numbers = np.arange(math.prod(shape)).reshape(shape)
    if dtype is object:
        return numbers.astype(str).astype(object)
    return (numbers % 3 == 0) if dtype is np.bool_ else numbers.astype(dtype)


def some_shapes(random, lowest_rank=1, smallest=0):
    return [tuple(random.integers(smallest, 5, random.integers(lowest_rank, 5)).tolist()) for _ in range(15)]


def assert_equal(actual, expected):
    np.testing.assert_array_equal(actual, np.asarray(expected, getattr(expected, "dtype", object)), strict=True)


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


@each_integer
@pytest.mark.parametrize(
    ("op", "function"),
    [
        ("Add", operator.add),
        ("Sub", operator.sub),
        ("Mul", operator.mul),
        ("Div", truncated),
        ("Min", min),
        ("Max", max),
    ],
)
def test_integer_arithmetic_wraps(op, function, dtype):
    x = integer_edges(dtype)
    expected = np.frompyfunc(function, 2, 1)(x.astype(object)[:, None], x.astype(object))
    assert_same_bits(run(op, x[:, None], x), wrapped(expected, dtype))


@pytest.mark.parametrize("dtype", INTEGERS[:4], ids=str)
def test_integer_functions(dtype):
    x = integer_edges(dtype)
    for op, function in [("Neg", operator.neg), ("Abs", abs), ("Relu", lambda v: max(v, 0))]:
        assert_same_bits(run(op, x), wrapped(np.array(list(map(function, x.tolist())), object), dtype))
    assert_same_bits(run("Clip", x), x)
    assert_same_bits(run("Erf", x, opset=9), np.zeros_like(x))


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint32, np.uint64])
def test_integer_products_and_sums(dtype, random):
    a, b, c = (random.choice(integer_edges(dtype), shape) for shape in [(3, 20), (20, 4), 4])
    product = a.astype(object) @ b.astype(object)
    assert_same_bits(run("MatMul", a, b), wrapped(product, dtype))
    assert_same_bits(run("Gemm", a, b, c, alpha=2.0, beta=-3.0), wrapped(2 * product - 3 * c.astype(object), dtype))
    assert_same_bits(run("Gemm", a % 8, b % 8, alpha=0.5), (a % 8) @ (b % 8) // 2)
    for axis in (0, 1):
        sums = a.astype(object).sum(axis)
        assert_same_bits(run("ReduceSum", a, ints(axis), keepdims=0), wrapped(sums, dtype))
        assert run("ReduceMean", a, ints(axis), keepdims=0).tolist() == [truncated(s, a.shape[axis]) for s in sums]


def test_integer_powers():
    assert run("Pow", ints(3, -2, 2, -1, -1, 1, 0), ints(39, 63, -1, -3, -4, -5, 0)).tolist() == [
        3**39,
        -(2**63),
        0,
        -1,
        1,
        1,
        1,
    ]
    assert run("Pow", ints(3, 10, 49), np.array([39, 0.5, 0.5])).tolist() == [3**39, 3, 7]
    assert run("Pow", np.array([-1.0, -1.0]), ints(2**62, 2**62 + 1)).tolist() == [1, -1]


def test_what_the_specification_leaves_open_is_named_and_fixed():
    assert run_unpredictable("div.zero", "Div", ints(4, 5), ints(2, 0)).tolist() == [2, 0]
    assert run_unpredictable("pow.range", "Pow", ints(0), ints(-1)).tolist() == [0]
    assert run_unpredictable("pow.range", "Pow", ints(10), np.array([30.0])).tolist() == [INT64.max]
    assert run_unpredictable("mean.empty", "ReduceMean", ints()).tolist() == [0]
    x = np.array([-128.9, 127.9, 128, -np.inf, np.nan], np.float32)
    assert run_unpredictable("cast.range", "Cast", x, to=TensorProto.INT8).tolist() == [-128, 127, 127, -128, 0]
    assert run_unpredictable("cast.range", "Cast", np.array(["x"], object), to=TensorProto.FLOAT).tolist() == [0]


def largest(values):
    return math.nan if any(map(math.isnan, values)) else max(values, key=lambda v: (v, math.copysign(1, v)))


def smallest(values):
    return -largest([-v for v in values])


@each_float
def test_extremes_propagate_nan_and_order_zeros(dtype):
    x = edge_values(dtype)
    top = float(ml_dtypes.finfo(dtype).max)
    check_bits(oracle.elementwise(lambda *v: largest(v), x[:, None], x), "Max", x[:, None], x)
    check_bits(oracle.elementwise(lambda *v: smallest(v), x[:, None], x, x[::-1]), "Min", x[:, None], x, x[::-1])
    check_bits(oracle.elementwise(lambda v: largest([v, 0.0]), x), "Relu", x)
    check_bits(oracle.elementwise(lambda v: smallest([largest([v, -top]), top]), x), "Clip", x)
    check_bits(
        oracle.elementwise(lambda v: smallest([largest([v, 3.0]), 2.0]), x), "Clip", x, dtype.type(3), dtype.type(2)
    )
    check_bits(oracle.elementwise(operator.neg, x), "Neg", x)
    check_bits(oracle.elementwise(abs, x), "Abs", x)


@each_float
@pytest.mark.parametrize("kind", ["special", "sparse"])
def test_reduced_extremes(kind, dtype, random):
    x = draw(random, kind, dtype, (5, 300))
    for (op, function), axis in itertools.product([("ReduceMax", largest), ("ReduceMin", smallest)], (0, 1)):
        rows = np.moveaxis(oracle.floats(x), axis, 1).tolist()
        check_bits(oracle.rounded(map(function, rows), dtype), op, x, ints(axis), keepdims=0)


@pytest.mark.parametrize("dtype", [np.dtype(t) for t in (np.float32, ml_dtypes.bfloat16, np.int8)], ids=str)
@pytest.mark.parametrize(("ceil_mode", "storage_order"), [(0, 0), (1, 1)])
def test_max_pool(ceil_mode, storage_order, dtype, random):
    x = (
        draw(random, "special", dtype, (2, 2, 7, 6))
        if dtype != np.int8
        else random.integers(-128, -125, (2, 2, 7, 6), dtype)
    )
    window = {"strides": [2, 3], "dilations": [2, 1], "pads": [1, 1, 2, 0]}
    shape, taps = oracle.windows((7, 6), (3, 2), ceil_mode=ceil_mode, **window)
    maxima, indices = [], []
    for (number, plane), places in itertools.product(enumerate(oracle.floats(x).reshape(4, 7, 6)), taps):
        places = [p for _, p in places if oracle.inside(p, (7, 6))]
        maxima.append(largest([plane[p] for p in places]))
        first = next(p for p in places if repr(float(plane[p])) == repr(float(maxima[-1])))
        indices.append(42 * number + np.ravel_multi_index(first, (7, 6), order="CF"[storage_order]))
    expected = [
        np.array(values).astype(t).reshape(2, 2, *shape) for values, t in [(maxima, dtype), (indices, np.int64)]
    ]
    check_bits(
        expected,
        "MaxPool",
        x,
        kernel_shape=[3, 2],
        ceil_mode=ceil_mode,
        storage_order=storage_order,
        outputs=2,
        **window,
    )


@pytest.mark.parametrize("dtype", [*INTEGERS[3::4], np.dtype(np.float16), np.dtype(np.float64)], ids=str)
def test_comparisons(dtype):
    x = integer_edges(dtype) if dtype.kind != "f" else edge_values(dtype)
    relations = {"Equal": np.equal, "Less": np.less, "LessOrEqual": np.less_equal, "Greater": np.greater}
    for op, relation in (relations | {"GreaterOrEqual": np.greater_equal}).items():
        assert_equal(run(op, x[:, None], x), relation(x[:, None], x))


@pytest.mark.parametrize("name", BYTE_FLOATS)
def test_casts_of_byte_floats(name):
    dtype = np.dtype(name)
    codes = np.arange(2 ** ml_dtypes.finfo(dtype).bits, dtype=np.uint8).view(dtype)
    assert_equal(run("Cast", codes, to=TensorProto.DOUBLE, opset=28), codes.astype(np.float64))

    # Just below, at and just above each midpoint, by less than a float32 can tell.
    finite = codes[: codes.size // 2][np.isfinite(codes[: codes.size // 2].astype(np.float64))]
    values = finite.astype(np.float64)
    middles = (values[:-1] + values[1:]) / 2
    evens = np.where(bits_of(finite[:-1]) % 2 == 0, values[:-1], values[1:])
    x = np.concatenate([np.nextafter(middles, 0), middles, np.nextafter(middles, np.inf), [1e300]])
    expected = np.concatenate([values[:-1], evens, values[1:], values[-1:]])
    for sign in (1, -1):
        assert_same_bits(
            run("Cast", sign * x, to=onnx.helper.np_dtype_to_tensor_dtype(dtype), opset=28),
            (sign * expected).astype(dtype),
        )


def test_saturating_infinity_into_fnuz_follows_the_opset():
    x, to = np.array([np.inf], np.float32), TensorProto.FLOAT8E4M3FNUZ
    assert np.isnan(run("Cast", x, to=to, opset=23)[0])
    assert run("Cast", x, to=to, opset=24)[0] == 240


def test_casts_to_narrow_integers_round_to_even_and_wrap():
    assert run("Cast", np.array([0.5, 1.5, 2.5, -8, 9]), to=TensorProto.INT4).tolist() == [0, 2, 2, -8, -7]
    assert run("Cast", ints(200, -1), to=TensorProto.INT8).tolist() == [-56, -1]


def test_casts_of_strings():
    def texts(x):
        return run("Cast", x, to=TensorProto.STRING).tolist()

    assert texts(np.array([0.1, 1e-7, -0.0, 314.15926, np.nan, -np.inf], np.float32)) == [
        "0.1",
        "0.0000001",
        "-0",
        "314.15927",
        "NaN",
        "-INF",
    ]
    assert texts(np.array([0.1, 65504], np.float16)) == ["0.1", "65500"]
    assert texts(ints(INT64.min)) == [str(INT64.min)]
    above_tie = "1.00000005960464477539062500000000000000000001"
    x = np.array([above_tie, above_tie[:-1], "1E8", "+INF", "nan", "-1e-999"], object)
    assert_same_bits(
        run("Cast", x, to=TensorProto.FLOAT), np.array([1 + 2.0**-23, 1, 1e8, np.inf, np.nan, -0.0], np.float32)
    )
    assert run("Cast", np.array([str(INT64.max), "1e3"], object), to=TensorProto.INT64).tolist() == [INT64.max, 1000]


@each_width
def test_transpose_expand_and_where(dtype, random):
    for shape in some_shapes(random, lowest_rank=0):
        x = numbered(shape, dtype)
        order = random.permutation(x.ndim).tolist()
        assert_equal(run("Transpose", x, **({"perm": order} if order else {})), x.transpose(order))
        narrow = numbered([size if random.integers(2) else 1 for size in shape], dtype)
        assert_equal(run("Expand", narrow, ints(2, *shape)), np.broadcast_to(narrow, (2, *shape)))
        condition = np.array(random.random(shape[1:]) < 0.5)
        assert_equal(run("Where", condition, x, narrow), np.where(condition, x, narrow))


@each_width
def test_concat_split_and_gather(dtype, random):
    for shape in some_shapes(random, smallest=1):
        x, axis = numbered(shape, dtype), int(random.integers(-len(shape), len(shape)))
        parts = np.split(x, np.sort(random.integers(0, shape[axis] + 1, 2)), axis)
        assert_equal(run("Concat", *parts, axis=axis), x)
        sizes = ints(*(part.shape[axis] for part in parts))
        for actual, part in zip(run("Split", x, sizes, axis=axis, outputs=3), parts, strict=True):
            assert_equal(actual, part)
        indices = random.integers(-shape[axis], shape[axis], (2, 3))
        assert_equal(run("Gather", x, indices, axis=axis), np.take(x, indices, axis))


def test_slice():
    x = np.arange(5)
    bounds = [INT64.min, -6, -5, -2, 0, 3, 5, INT64.max]
    for start, end, step in itertools.product(bounds, bounds, [INT64.min, -2, -1, 1, 3, INT64.max]):
        # Going backwards, ONNX clamps the start to the first element, where Python would pass it.
        expected = x[max(start, -5) : end : step]
        assert_equal(run("Slice", x, ints(start), ints(end), None, ints(step)), expected)


@each_width
@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
def test_pad_crops_first_and_may_be_longer_than_the_axis(mode, dtype, random):
    for shape in some_shapes(random, smallest=3):
        x, pads = numbered(shape, dtype), random.integers(-1, 6, (2, len(shape)))
        cropped = x[tuple(slice(int(a < 0), size - int(b < 0)) for size, a, b in zip(shape, *pads, strict=True))]
        filler = {"constant_values": "" if dtype is object else 0} if mode == "constant" else {}
        assert_equal(run("Pad", x, pads.ravel(), mode=mode), np.pad(cropped, np.maximum(pads.T, 0), mode, **filler))


def test_moving_a_nan_keeps_its_payload_and_computing_one_does_not():
    x = np.array([[0xFFC12345, 0x7F800001]], np.uint32).view(np.float32)
    assert_same_bits(run("Transpose", np.tile(x, (2, 1))), np.tile(x, (2, 1)).T)
    for op, inputs in [("Add", [x, x]), ("Relu", [x]), ("Exp", [x]), ("MatMul", [x, x.T]), ("ReduceMax", [x])]:
        assert set(bits_of(run(op, *inputs)).ravel()) == {0x7FC00000}


X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
V = np.array([1, 2, 4], np.float32)


@pytest.mark.parametrize(
    ("opset", "op", "inputs", "attributes", "expected"),
    [
        (1, "Add", [X, V], {"broadcast": 1, "axis": 1, "consumed_inputs": [0, 0]}, X + V[:, None]),
        (6, "Mul", [X, X[0]], {"broadcast": 1}, X * X[0]),
        (1, "Cast", [X], {"to": "INT32"}, X.astype(np.int32)),
        (6, "Clip", [X], {"min": 3.0}, np.maximum(X, 3)),
        (1, "Concat", [X, X], {}, np.concatenate([X, X], 1)),
        (1, "Reshape", [X], {"shape": [0, -1]}, X.reshape(2, 12)),
        (1, "Pad", [V], {"paddings": [1, 0], "value": 7.0}, np.array([7, 1, 2, 4], np.float32)),
        (1, "Slice", [X], {"starts": [1], "ends": [9], "axes": [2]}, X[..., 1:]),
        (11, "Squeeze", [X[:1]], {"axes": [-3]}, X[0]),
        (13, "Squeeze", [X[:1, :, :1]], {}, X[0, :, 0]),
        (11, "Unsqueeze", [V], {"axes": [2, 0]}, V[None, :, None]),
        (11, "ReduceSum", [X], {"axes": [-1]}, X.sum(-1, keepdims=True)),
        (18, "ReduceSum", [X, ints()], {"noop_with_empty_axes": 1}, X),
        (11, "Softmax", [X * 0], {"axis": 1}, np.full_like(X, 1 / 12)),
        (6, "Gemm", [X[0], X[0].T, V], {"broadcast": 1}, X[0] @ X[0].T + V),
        (6, "BatchNormalization", [X, V, V, V, V * V], {"is_test": 1, "epsilon": 0.0}, X),
        (7, "BatchNormalization", [X, X[1], X[0], X[0], X[1] ** 2], {"spatial": 0, "epsilon": 0.0}, X),
        (18, "GroupNormalization", [X * 0, V[:1], V[1:2]], {"num_groups": 1}, X * 0 + 2),
        (12, "Constant", [], {"value_floats": [1.0, 2.0, 4.0]}, V),
        (9, "ConstantOfShape", [ints()], {"value": numpy_helper.from_array(V[2:])}, np.array(4, np.float32)),
        (15, "Shape", [X], {"start": -2, "end": 99}, ints(3, 4)),
        (14, "Reshape", [X[:0], ints(3, 0)], {"allowzero": 1}, np.zeros((3, 0), np.float32)),
        (13, "MatMul", [V, X], {}, V @ X),
        (13, "MatMul", [X.reshape(2, 1, 4, 3), X], {}, X.reshape(2, 1, 4, 3) @ X),
        (13, "MatMul", [X, X[0, 0]], {}, X @ X[0, 0]),
    ],
)
def test_older_opsets_and_corners(opset, op, inputs, attributes, expected):
    assert_same_bits(run(op, *inputs, opset=opset, **attributes), expected)


def test_a_sparse_constant():
    sparse = onnx.helper.make_sparse_tensor(numpy_helper.from_array(V), numpy_helper.from_array(ints(0, 3, 5)), [2, 3])
    assert run("Constant", sparse_value=sparse).tolist() == [[1, 0, 0], [2, 0, 4]]

"""Operators that move, find or make elements by position, against NumPy and plain loops."""

import math
from fractions import Fraction

import numpy as np
import onnx
import pytest
from onnx import TensorProto

import oracle
from drawn_cases import assert_identical, run_onnxruntime, run_reference
from indexing_cases import MAKERS, Source
from samples import draw, each_kind, edge_values
from support import assert_refused, assert_same_bits, check_bits, each_float, ints, run, run_unpredictable

INT64 = np.iinfo(np.int64)


def f(*shape):
    return np.ones(shape, np.float32)


def f32(*values):
    return np.array(values, np.float32)


@pytest.fixture
def source(random):
    return Source(random)


each_op = pytest.mark.parametrize("op", MAKERS)


def case_of(op, source, opset):
    source.opset = opset
    case = MAKERS[op](source)
    case.arguments["opset"] = opset
    return case


def usual_opset(op):
    return 10 if op == "Scatter" else 24


@each_op
def test_every_version_and_dtype(op, source):
    for schema in onnx.defs.get_all_schemas_with_history():
        if schema.name != op or (op, schema.since_version) == ("Tile", 1):
            continue
        for name in schema.inputs[2 if op == "OneHot" else 0].types:
            source.dtype = onnx.helper.tensor_dtype_to_np_dtype(TensorProto.DataType.Value(name[7:-1].upper()))
            for _ in range(2):
                case_of(op, source, schema.since_version).check()


@each_op
def test_drawn_shapes_and_partial_facts(op, source, random):
    for _ in range(40):
        case = case_of(op, source, usual_opset(op))
        case.check()
        case.check_partial_facts(random)


def peers_for(case):
    """Leaves out a peer that cannot run the case."""
    if case.op == "CenterCropPad" and case.inputs[1].dtype == np.int32:
        return [run_reference]
    is_beyond_the_reference = (
        case.op == "Scatter"
        or (case.op == "GatherElements" and case.inputs[0].shape != case.inputs[1].shape)
        or (case.op == "Unique" and not case.arguments["sorted"] and case.inputs[0].ndim > 1)
    )
    return [run_onnxruntime] if is_beyond_the_reference else [run_onnxruntime, run_reference]


@each_op
def test_peers_expect_the_same(op, source):
    source.shortest = 1
    for _ in range(12):
        case = case_of(op, source, usual_opset(op))
        case.check()
        for peer in peers_for(case):
            case.check_peer(peer)


def test_tensors_that_span_many_batches_and_threads(random):
    x = random.standard_normal((3, 150, 700), np.float32)
    indices = random.integers(-150, 150, x.shape)
    assert_identical(run("GatherElements", x, indices, axis=1), np.take_along_axis(x, indices, 1))
    tuples = random.integers(0, 150, (3, 40000, 2))
    expected = x[np.arange(3)[:, None], tuples[..., 0], tuples[..., 1]]
    assert_identical(run("GatherND", x, tuples, batch_dims=1), expected)
    assert_identical(run("NonZero", np.round(x)), np.array(np.nonzero(np.round(x))))
    sums, targets = f(50), random.integers(0, 50, x.size)
    np.add.at(sums, targets, x.ravel())
    assert_identical(run("ScatterElements", f(50), targets, x.ravel(), reduction="add"), sums)


@pytest.mark.parametrize("k", [1, 7, 300, 2000])
def test_top_k_of_long_rows(k, random):
    x = np.stack([np.arange(2000), -np.arange(2000), np.zeros(2000), random.integers(0, 30, 2000)]).astype(np.float32)
    assert_identical(run("TopK", x, ints(k), outputs=2)[1], np.argsort(-x, kind="stable")[:, :k])


@each_float
def test_nan_ranks_highest_and_zeros_are_equal(dtype):
    x = np.array([0.0, -np.nan, -np.inf, -0.0, np.inf, np.nan, 0.0], dtype)
    for largest, order in [(1, ints(1, 5, 4, 0, 3, 6, 2)), (0, ints(2, 0, 3, 6, 4, 1, 5))]:
        check_bits([x[order], order], "TopK", x, ints(7), outputs=2, largest=largest)
    firsts = ints(2, 0, 4, 1)
    check_bits([x[firsts], firsts, ints(1, 3, 0, 1, 2, 3, 1), ints(1, 3, 1, 2)], "Unique", x, outputs=4, opset=28)
    check_bits(ints(1, 2, 4, 5)[None], "NonZero", x)


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.uint64])
def test_integers_are_ordered_exactly(dtype):
    info = np.iinfo(dtype)
    x = np.array([info.max - 1, info.min, info.max, info.min + 1], dtype)
    assert run("TopK", x, ints(4), outputs=2)[1].tolist() == [2, 0, 3, 1]
    assert_identical(run("Unique", x), np.sort(x))


def test_scalars():
    assert run("NonZero", np.float32(3)).shape == (0, 1)
    assert run("NonZero", np.float32(0)).shape == (0, 0)
    assert run("Unique", np.float32(3)).tolist() == [3]
    assert run("ScatterND", f32(1, 2), np.zeros((2, 0), np.int64), f(2, 2), reduction="add").tolist() == [3, 4]


def test_extreme_positions():
    for k, upper in [(INT64.max, 0), (INT64.min, 1)]:
        assert run("Trilu", f(2, 3), np.int64(k), upper=upper).all()
        assert not run("Trilu", f(2, 3), np.int64(k), upper=1 - upper).any()
        assert not run("EyeLike", f(2, 3), k=k).any()
        cache = run("TensorScatter", f(1, 3), f32([5, 6]), ints(k), axis=1, mode="circular")
        assert cache.tolist() == [np.roll([5, 6, 1], k % 3).tolist()]
    assert not run("OneHot", ints(INT64.min, INT64.max), np.int64(3), f32(0, 1)).any()
    assert not run("OneHot", np.array([2**64 - 1], np.uint64), np.int64(3), f32(0, 1)).any()
    for numbers in [(INT64.min, INT64.max, INT64.max), (INT64.max, INT64.min, INT64.min), (INT64.max, INT64.min, 1)]:
        assert run("Range", *map(np.int64, numbers)).tolist() == list(range(*numbers))


def test_defaults_and_old_forms():
    x = f32([1, 2], [3, 4])
    assert run("Trilu", x).tolist() == [[1, 2], [0, 4]]
    assert run("Tile", x, np.float32(2), np.float32(1), opset=1).tolist() == [[1, 2, 1, 2], [3, 4, 3, 4]]
    assert run("TensorScatter", x[None], f(1, 1, 2)).tolist() == [[[1, 1], [3, 4]]]
    assert run("CenterCropPad", x, ints(1, 3)).tolist() == [[1, 2, 0]]
    assert run("Compress", x, np.array([False, True, False]), axis=0).tolist() == [[3, 4]]
    assert run("OneHot", f32(1.9, -1.9), np.float16(3.5), f32(0, 1)).tolist() == [[0, 1, 0], [0, 0, 1]]


@each_float
@each_kind
def test_range_rounds_each_element_once(dtype, kind, random):
    starts, deltas = oracle.floats(draw(random, kind, dtype, (2, 6))).tolist()
    for start, delta in zip(starts, deltas, strict=True):
        limit = oracle.nearest(start + 40 * delta, dtype)
        if delta == 0 or not all(map(math.isfinite, (start, limit, delta, limit - start))):
            continue
        count = max(math.ceil((limit - start) / delta), 0)
        expected = oracle.rounded((oracle.total([start, oracle.times(float(i), delta)]) for i in range(count)), dtype)
        check_bits(expected, "Range", *[np.array(n, dtype) for n in (start, limit, delta)], opset=27)


def test_range_counts_in_float64():
    assert Fraction(0.9) / Fraction(0.3) > 3
    assert run("Range", 0.0, 0.9, 0.3).size == 3
    assert run("Range", *f32(0, 0.3, 0.1)).size == 4
    assert run("Range", -1e308, 1e308, 1e308).tolist() == [-1e308, 0]
    assert run("Range", 0.0, 1e-300, 1e300).tolist() == [0]
    assert run("Range", 0.0, -np.inf, 1.0).size == run("Range", 0.0, 1.0, np.inf).size == 0


def reduced(reduction, a, b, dtype):
    if reduction in ("add", "mul"):
        return oracle.nearest(oracle.total([a, b]) if reduction == "add" else oracle.times(a, b), dtype)
    if math.isnan(a) or math.isnan(b):
        return math.nan
    return {"min": min, "max": max}[reduction](a, b, key=lambda v: (v, math.copysign(1, v)))


@each_float
@pytest.mark.parametrize("reduction", ["add", "mul", "min", "max"])
@pytest.mark.parametrize("width", [1, 3])
def test_a_reduction_rounds_after_each_update(dtype, reduction, width, random):
    pool = np.concatenate(
        [edge_values(dtype), *[draw(random, kind, dtype, 30) for kind in ("normal", "ties", "sparse")]]
    )
    x, updates = random.choice(pool, (150, width)), random.choice(pool, (450, width))
    targets = random.permutation(450) % 150
    y = oracle.floats(x).tolist()
    for target, update in zip(targets, oracle.floats(updates).tolist(), strict=True):
        y[target] = [reduced(reduction, a, b, dtype) for a, b in zip(y[target], update, strict=True)]
    check_bits(np.array(y).astype(dtype), "ScatterND", x, targets[:, None], updates, reduction=reduction)


def test_a_complex_product_rounds_each_step(random):
    a, b, c, d = random.standard_normal((4, 100), np.float32)
    y = run("ScatterElements", a + 1j * b, np.arange(100), c + 1j * d, reduction="mul")
    assert_same_bits(y.real, a * c - b * d)
    assert_same_bits(y.imag, a * d + b * c)


def test_open_results():
    y = run_unpredictable("scatter.repeated", "ScatterElements", f(2), ints(1, -1), f32(5, 6))
    assert y.tolist() == [1, 6]
    y = run_unpredictable("scatter.repeated", "ScatterND", f(1, 2), ints([0], [0]), f32([5, 0.0], [5, -0.0]))
    assert_same_bits(y, f32([5, -0.0]))
    assert run_unpredictable("topk.order", "TopK", f32(1, 3, 2), ints(2), outputs=2, sorted=0)[0].tolist() == [3, 2]
    assert run_unpredictable("onehot.index", "OneHot", f32(np.nan), np.int64(2), f32(0, 1)).tolist() == [[1, 0]]


@pytest.mark.parametrize(
    ("rule", "op", "inputs", "arguments"),
    [
        ("attribute.value", "DepthToSpace", [f(1, 4, 1, 1)], {"blocksize": 0}),
        ("attribute.value", "GatherND", [f(2), ints(0)], {"batch_dims": -1}),
        ("attribute.value", "ReverseSequence", [f(2, 2), ints(1, 1)], {"batch_axis": 0}),
        ("attribute.value", "ScatterND", [f(2), ints([0]), f(1)], {"reduction": "max", "opset": 16}),
        ("attribute.value", "TensorScatter", [f(1, 2), f(1, 2)], {}),
        ("attribute.value", "Unique", [f(2)], {"sorted": 2}),
        ("axis.range", "GatherElements", [f(), np.int64(0)], {}),
        ("axis.range", "OneHot", [ints(0), np.int64(2), f(2)], {"axis": 2}),
        ("axis.repeated", "CenterCropPad", [f(2), ints(1, 1)], {"axes": [0, -1]}),
        ("blocks.size", "DepthToSpace", [f(1, 6, 1, 1)], {"blocksize": 2}),
        ("blocks.size", "SpaceToDepth", [f(1, 1, 2, 3)], {"blocksize": 2}),
        ("compress.condition", "Compress", [f(1), np.array([False, True])], {}),
        ("crop.length", "CenterCropPad", [f(2, 2), ints(1)], {}),
        ("data.rank", "EyeLike", [f(2)], {}),
        ("data.rank", "Trilu", [f(2)], {}),
        ("gather.batch", "GatherND", [f(2, 2), ints([0])], {"batch_dims": 1}),
        ("gather.batch", "GatherND", [f(2, 2), ints([0])], {"batch_dims": INT64.max}),
        ("gather.index", "GatherElements", [f(2), ints(INT64.min)], {}),
        ("gather.index", "GatherND", [f(3, 2), ints(2, 2)], {}),
        ("indices.shape", "GatherElements", [f(2, 1), ints([0, 0])], {}),
        ("indices.shape", "GatherElements", [f(2, 1), ints(0)], {}),
        ("indices.shape", "GatherND", [f(2), ints(0, 0)], {}),
        ("indices.shape", "TensorScatter", [f(1, 2, 1), f(1, 1, 1), ints(0, 0)], {}),
        ("limit.size", "DepthToSpace", [f(1, 0, 1, 1)], {"blocksize": 2**32}),
        ("limit.size", "Range", [*ints(INT64.min, INT64.max, 1)], {}),
        ("limit.size", "Range", [*f32(0, 1e30, 1)], {}),
        ("limit.size", "Tile", [f(2), ints(INT64.max)], {}),
        ("onehot.depth", "OneHot", [ints(0), np.int64(-1), f(2)], {}),
        ("onehot.values", "OneHot", [ints(0), np.int64(1), f(3)], {}),
        ("range.count", "Range", [*ints(0, 1, 0)], {}),
        ("range.count", "Range", [*f32(0, np.inf, 1)], {}),
        ("range.count", "Range", [*f32(np.nan, 0, 1)], {}),
        ("reverse.lengths", "ReverseSequence", [f(2, 1), ints(3)], {}),
        ("reverse.lengths", "ReverseSequence", [f(2, 1), ints(1, 1)], {}),
        ("scalar.shape", "Range", [f(0), f(), f()], {}),
        ("scatter.index", "ScatterElements", [f(2), ints(2), f(1)], {}),
        ("scatter.index", "TensorScatter", [f(1, 2, 1), f(1, 2, 1), ints(1)], {}),
        (
            "scatter.reduction",
            "ScatterND",
            [np.array(["a"], object), ints([0]), np.array(["b"], object)],
            {"reduction": "add"},
        ),
        ("scatter.updates", "ScatterND", [f(2, 2), ints([0]), f(1, 3)], {}),
        ("scatter.updates", "TensorScatter", [f(1, 2, 1), f(1, 3, 1)], {"mode": "circular"}),
        ("shape.negative", "CenterCropPad", [f(2), ints(-1)], {}),
        ("tile.repeats", "Tile", [f(2), f32(1.5), f32(0)], {"opset": 1}),
        ("tile.repeats", "Tile", [f(2), ints(-1)], {}),
        ("tile.repeats", "Tile", [f(2), ints(1, 1)], {}),
        ("topk.count", "TopK", [f(2), ints(3)], {"outputs": 2}),
        ("type.constraint", "EyeLike", [f(1, 1)], {"dtype": TensorProto.STRING}),
    ],
)
def test_rule(rule, op, inputs, arguments):
    assert_refused(rule, op, *inputs, **arguments)

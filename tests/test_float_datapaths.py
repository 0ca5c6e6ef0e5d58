"""Every float setting of a numerics profile gives the bits of a plain model of it."""

import itertools

import numpy as np
import pytest

import goldref
import oracle
from datapaths import FloatSums, patches
from samples import draw, each_kind
from support import FLOATS, assert_same_bits, check_bits, each_float, ints, node_model, run

FLOAT32 = FLOATS[0]
PRESETS = {
    "float32-sequential": {},
    "float32-fma": {"products": "fused"},
    "float16-sequential": {"accumulator": "float16"},
}
ORDERS = [
    {"order": "sequential"},
    {"order": "pairwise"},
    {"order": "lanes", "lanes": 4},
    {"order": "lanes", "lanes": 5, "combine": "pairwise"},
    {"order": "lanes", "lanes": 16, "combine": "pairwise"},
    {"order": "exact-blocks", "block": 4},
]
ACCUMULATORS = ["float32", "float16", "bfloat16", "float64"]
ACCUMULATORS += [{"exponent_bits": e, "mantissa_bits": m} for e, m in [(8, 13), (2, 1), (10, 50)]]
COARSE = {"accumulator": "bfloat16", "rounding": "toward-zero"}


def profile(settings):
    return {"model": {"float_sums": settings}}


def pick(random, choices):
    return choices[random.integers(len(choices))]


def normal(random, *shape):
    return draw(random, "normal", FLOAT32, shape)


@each_float
@each_kind
def test_every_setting(dtype, kind, random):
    for accumulator, rounding in itertools.product(ACCUMULATORS, ["nearest-even", "nearest-away", "toward-zero"]):
        settings = pick(random, ORDERS) | {"accumulator": accumulator, "rounding": rounding}
        settings |= {"products": pick(random, ["rounded", "fused"]), "bias": pick(random, ["first", "last"])}
        settings |= {key: pick(random, [False, False, True]) for key in ("flush_inputs", "flush_results")}
        depth = pick(random, [0, 1, 2, 7, 13])
        a, b, c = (draw(random, kind, dtype, shape) for shape in [(2, depth), (depth, 9), (9,)])
        factors = {"beta": pick(random, [1.0, 1.0, -0.375])}
        if settings["bias"] == "last":
            factors["alpha"] = pick(random, [1.0, 1.0, float(np.float32(-0.3))])
        expected = FloatSums(dtype, **settings).gemm(a, b, c, **factors)
        check_bits(expected, "Gemm", a, b, c, numerics=profile(settings), **factors)


@each_float
@each_kind
@pytest.mark.parametrize("preset", PRESETS)
def test_presets(dtype, kind, preset, random):
    a, b, c = (draw(random, kind, dtype, shape) for shape in [(9, 6), (6, 19), (9, 1)])
    check_bits(FloatSums(dtype, **PRESETS[preset]).gemm(a, b), "MatMul", a, b, numerics=preset)
    for bias in ("first", "last"):
        settings = PRESETS[preset] | {"bias": bias}
        check_bits(FloatSums(dtype, **settings).gemm(a, b, c), "Gemm", a, b, c, numerics=profile(settings))


@pytest.mark.parametrize("shape", [(21, 700, 301), (530, 3, 50), (1, 520, 97), (40, 257, 1)])
@pytest.mark.parametrize("size", [1, 1e-3, 40])
def test_presets_on_large_matrices(shape, size, random):
    a, b = size * normal(random, *shape[:2]), size * normal(random, *shape[1:])
    single, half = (np.zeros(shape[::2], dtype) for dtype in (np.float32, np.float16))
    with np.errstate(all="ignore"):
        for k in range(shape[1]):
            single += a[:, k, None] * b[k]
            half += (a[:, k, None].astype(np.float64) * b[k]).astype(np.float16)
    check_bits(single, "MatMul", a, b, numerics="float32-sequential")
    check_bits(np.where(np.isnan(half), np.nan, half).astype(np.float32), "MatMul", a, b, numerics="float16-sequential")
    # Blocks of one term take the general path.
    general = run("MatMul", a, b, numerics=profile({"order": "exact-blocks", "block": 1, "products": "fused"}))
    check_bits(general, "MatMul", a, b, numerics="float32-fma")


def test_float16_sums_of_all_sizes(random):
    x = np.arange(2**16, dtype=np.uint16).view(np.float16)
    x = x[np.abs(x) < 16000]
    b = np.stack([np.tile(x, 8), np.concatenate([random.permutation(x) for _ in range(8)])])
    check_bits((b[:1] + np.float16(0)) + b[1:], "MatMul", np.ones((1, 2), np.float16), b, numerics="float16-sequential")


@pytest.mark.parametrize("settings", [*PRESETS.values(), *ORDERS[1:]], ids=str)
def test_convolution_follows_its_weights(settings, random):
    x, w, bias = normal(random, 1, 4, 4, 5), normal(random, 6, 2, 3, 2), normal(random, 6)
    sums = FloatSums(FLOAT32, **settings)
    groups = [
        sums.gemm(
            w[3 * g : 3 * g + 3].reshape(3, -1),
            patches(x[0, 2 * g : 2 * g + 2], (3, 2), 1),
            bias[3 * g : 3 * g + 3, None],
        )
        for g in range(2)
    ]
    expected = np.concatenate(groups).reshape(1, 6, 4, 6)
    check_bits(expected, "Conv", x, w, bias, group=2, pads=[1] * 4, numerics=profile(settings))
    offsets = np.zeros((1, 12, 4, 6), FLOAT32)
    check_bits(expected, "DeformConv", x, w, offsets, bias, group=2, pads=[1] * 4, numerics=profile(settings))


def test_transposed_convolution_follows_its_input(random):
    x, w, bias = normal(random, 1, 3, 4), normal(random, 3, 1, 5), normal(random, 1)
    x64, w64, sums = oracle.floats(x), oracle.floats(w), FloatSums(FLOAT32, **COARSE)
    expected = []
    for position in range(12):
        pairs = [(c, i) for c in range(3) for i in range(4) if 0 <= position - 2 * i < 5]
        weights = [float(w64[c, 0, position - 2 * i]) for c, i in pairs]
        expected.append(sums.dot([float(x64[0, c, i]) for c, i in pairs], weights, float(bias[0])))
    check_bits(
        np.float32([[expected]]), "ConvTranspose", x, w, bias, strides=[2], output_padding=[1], numerics=profile(COARSE)
    )


@each_float
@pytest.mark.parametrize("settings", [*PRESETS.values(), COARSE, ORDERS[1]], ids=str)
def test_sums_and_means(dtype, settings, random):
    x, sums = draw(random, "normal", dtype, (2, 11, 3, 5)), FloatSums(dtype, **settings)

    def expected(axes, is_mean):
        rows = np.moveaxis(oracle.floats(x), axes, (-2, -1))
        count = rows.shape[-2] * rows.shape[-1]
        totals = [
            sums.dot(row, [1.0] * count, divisor=count if is_mean else 1) for row in rows.reshape(-1, count).tolist()
        ]
        return np.expand_dims(np.array(totals).astype(dtype).reshape(rows.shape[:2]), axes)

    check_bits(expected((1, 3), False), "ReduceSum", x, ints(3, 1), numerics=profile(settings))
    check_bits(expected((0, 2), True), "ReduceMean", x, ints(0, 2), numerics=profile(settings))
    check_bits(expected((2, 3), True), "GlobalAveragePool", x, numerics=profile(settings))


def test_einsum_sums_its_labels_in_their_order(random):
    a, b, sums = normal(random, 3, 2, 4), normal(random, 4, 3, 5), FloatSums(FLOAT32, **COARSE)
    expected = sums.gemm(a.transpose(1, 0, 2).reshape(2, 12), b.transpose(1, 0, 2).reshape(12, 5))
    check_bits(expected, "Einsum", a, b, equation="kil,lkj->ij", numerics=profile(COARSE))
    expected = sums.gemm(a.transpose(1, 0, 2).reshape(2, 12), np.ones((12, 1), FLOAT32))[:, 0]
    check_bits(expected, "Einsum", a, equation="kil->i", numerics=profile(COARSE))


def test_compound_operators_sum_their_matrix_products_so(random):
    sums, x, w = FloatSums(FLOAT32, **COARSE), normal(random, 1, 2, 9), normal(random, 1, 3, 9)
    expected = run("Tanh", sums.gemm(x[0], w[0].T))[None, None]
    check_bits(expected, "RNN", x, w, normal(random, 1, 3, 3), hidden_size=3, numerics=profile(COARSE))

    q, k, v = normal(random, 1, 1, 3, 8), normal(random, 1, 1, 5, 8), normal(random, 1, 1, 5, 4)
    expected = sums.gemm(run("Softmax", sums.gemm(q[0, 0], k[0, 0].T)), v[0, 0])[None, None]
    check_bits(expected, "Attention", q, k, v, scale=1.0, numerics=profile(COARSE))


@pytest.mark.parametrize("settings", [*PRESETS.values(), ORDERS[3]], ids=str)
def test_no_bit_depends_on_threads(settings, random):
    model, feeds = node_model("Conv", [normal(random, 2, 8, 30, 30), normal(random, 20, 8, 3, 3)])
    one, seven = (goldref.Session(model, threads, profile(settings)).run(None, feeds)[0] for threads in (1, 7))
    assert_same_bits(seven, one)

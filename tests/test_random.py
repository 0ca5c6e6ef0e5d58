"""The random operators give the draws that their page documents, and those have the right distributions."""

import itertools
import math

import ml_dtypes
import numpy as np
import pytest
from gmpy2 import mpq
from onnx import TensorProto, helper

import goldref
import oracle
from drawn_cases import Case, assert_identical, run_onnxruntime, run_reference
from samples import draw, each_kind
from support import assert_refused, check_bits, each_float, node_model, parse, run, run_unpredictable

TRAINING = np.array(True)


def f(*shape):
    return np.ones(shape, np.float32)


def split_mix(state, index):
    z = (state + (index + 1) * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def words(seed, count):
    key = int(np.float32(seed).view(np.uint32)) if isinstance(seed, float) else seed
    return [split_mix(split_mix(key, 0), i) for i in range(count)]


def fractions(seed, count, bits=53):
    return [(word >> 64 - bits) / 2**bits for word in words(seed, count)]


def code_of(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


@each_float
@pytest.mark.parametrize(
    ("low", "high"), [(0.0, 1.0), (-1.0, 1.0), (2.0**-40, 3.0), (5.0, 5.0), (-(2.0**127), 2.0**127)]
)
def test_uniform(dtype, low, high):
    values = [mpq(low) + (mpq(high) - mpq(low)) * mpq(u) for u in fractions(1.5, 300, ml_dtypes.finfo(dtype).nmant + 1)]
    expected = oracle.rounded(values, dtype, (3, 100))
    check_bits(expected, "RandomUniform", shape=[3, 100], dtype=code_of(dtype), low=low, high=high, seed=1.5)
    check_bits(expected, "RandomUniformLike", expected, low=low, high=high, seed=1.5)


def standard_normal(word):
    x, y = (mpq(half % 2**32 >> 5 | 1, 2**26) - 1 for half in (word >> 32, word))
    s = x * x + y * y
    return x * oracle.root(-2 * oracle.log(s) / s) if s < 1 else standard_normal(split_mix(word, 0))


@each_float
@pytest.mark.parametrize(
    ("mean", "scale"), [(0.0, 1.0), (-3.0, 2.0**-20), (1 + 2.0**-11, 0.0), (0.0, 0.0), (1.0, 2.0**127)]
)
def test_normal(dtype, mean, scale):
    expected = oracle.rounded([mpq(mean) + mpq(scale) * standard_normal(word) for word in words(-7.0, 270)], dtype)
    attributes = {"dtype": code_of(dtype), "mean": mean, "scale": scale, "seed": -7.0}
    check_bits(expected, "RandomNormal", shape=[270], **attributes)
    check_bits(expected, "RandomNormalLike", np.full(270, "", object), **attributes)


@each_float
@pytest.mark.parametrize("result", [None, np.bool_, np.int8, np.uint64, ml_dtypes.bfloat16])
def test_bernoulli(dtype, result, random):
    p = random.uniform(-0.2, 1.2, 300).clip(0, 1).astype(dtype)
    expected = (np.array(fractions(2.0, 300)) < oracle.floats(p)).astype(result or dtype)
    assert_identical(run("Bernoulli", p, seed=2.0, dtype=result and code_of(result)), expected)


@each_float
def test_multinomial(dtype, random):
    logits = np.where(random.random((4, 9)) < 0.3, -np.inf, 1000 + 3 * random.standard_normal((4, 9)))
    logits[:, 4] = 1000
    draws, expected = iter(fractions(3.0, 200)), []
    for row in oracle.floats(logits.astype(dtype)).tolist():
        sums = list(itertools.accumulate(oracle.nearest(oracle.exp(d), np.float32) for d in oracle.shifted(row)))
        expected.append([sum(s <= u * sums[-1] for s in sums) for u in itertools.islice(draws, 50)])
    check_bits(np.array(expected, np.int32), "Multinomial", logits.astype(dtype), sample_size=50, seed=3.0)
    check_bits(
        np.array(expected), "Multinomial", logits.astype(dtype), sample_size=50, seed=3.0, dtype=TensorProto.INT64
    )


def dropped(x, ratio, seed):
    mask = np.array(fractions(seed, x.size)) >= ratio
    pairs = zip(oracle.floats(x).tolist(), mask.tolist(), strict=True)
    return [oracle.over(oracle.times(value, float(kept)), 1 - mpq(ratio)) for value, kept in pairs], mask


@each_float
@each_kind
def test_dropout(dtype, kind, random):
    x = draw(random, kind, dtype, 270)
    for ratio in (np.float32(0.1), np.float16(0.25), np.float64(1e-300)):
        values, mask = dropped(x, float(ratio), -5)
        check_bits([oracle.rounded(values, dtype), mask], "Dropout", x, ratio, TRAINING, outputs=2, seed=-5)


@pytest.mark.parametrize("name", ["e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz"])
def test_dropout_rounds_float8_once(name):
    dtype = np.dtype(f"float8_{name}")
    x = np.arange(256, dtype=np.uint8).view(dtype)
    to_a_tie = 1 - 1 / (1 + float(ml_dtypes.finfo(dtype).eps) / 2)
    for ratio in (0.25, *[to_a_tie + steps * math.ulp(to_a_tie) for steps in range(-12, 13, 4)]):
        expected = oracle.floats(oracle.rounded(dropped(x, ratio, 1)[0], dtype))
        np.testing.assert_array_equal(oracle.floats(run("Dropout", x, ratio, TRAINING, seed=1)), expected)


def test_dropout_in_inference_is_a_copy(random):
    x, ones = np.array([1, 0x7FC12345], np.uint32).view(np.float32), np.ones(2, bool)
    for inputs in ([x], [x, np.float32(7)], [x, None, np.array(False)], [x, np.float32(0), TRAINING]):
        Case("Dropout", inputs, [x, ones]).check()
        Case("Dropout", inputs, [x, ones]).check_partial_facts(random)
    for peer in (run_onnxruntime, run_reference):
        Case("Dropout", [x], [x, ones], {"opset": 13}).check_peer(peer)
    Case("Dropout", [x], [x, ones], {"opset": 10, "ratio": 0.3}).check()
    Case("Dropout", [x], [x, f(2)], {"opset": 7}).check()
    Case("Dropout", [x], [x, f(2)], {"opset": 1, "is_test": 1}).check()


def test_without_a_seed_the_output_name_is_the_key():
    key = split_mix(split_mix(0, ord("y")), ord("0"))
    mask = (np.array(fractions(key, 50)) >= 0.5).astype(np.float32)
    check_bits([2 * mask, mask], "Dropout", f(50), outputs=2, opset=6)
    check_bits(np.array(fractions(key, 1, 24), np.float32).reshape(()), "RandomUniformLike", f())
    model = parse(
        "g () => (float[9] a, float[9] b) { a = RandomNormal<shape = [9]>()  b = RandomNormal<shape = [9]>() }"
    )
    assert not np.equal(*goldref.Session(model).run(None, {})).any()


def largest_gap(samples, distribution):
    """Kolmogorov's statistic, which exceeds 2 once in 1,500 times."""
    shares = np.array([distribution(x) for x in np.sort(samples).tolist()])
    return np.abs(shares - np.arange(samples.size) / samples.size).max() * math.sqrt(samples.size)


def test_each_iteration_of_a_loop_draws_anew():
    model = parse("""g (int64 n) => (double[3, 2] all) {
        all = Loop(n, "") <body = b (int64 i, bool c) => (bool d, double[2] r) {
            d = Identity(c)  r = RandomUniform<shape = [2], dtype = 11, seed = 0.0>() }> }""")
    expected = [[(split_mix(split_mix(0, split_mix(0, n)), i) >> 11) / 2**53 for i in range(2)] for n in range(3)]
    assert goldref.Session(model).run(None, {"n": 3})[0].tolist() == expected


def test_distributions():
    count = 200_000
    assert largest_gap(run("RandomUniform", shape=[count], seed=0.0), lambda x: x) < 2
    assert run("RandomUniform", shape=[count], dtype=TensorProto.BFLOAT16).max() < 1
    normal = run("RandomNormal", shape=[count], seed=0.0)
    assert largest_gap(normal, lambda x: math.erfc(-x / math.sqrt(2)) / 2) < 2
    assert abs(np.corrcoef(normal[1:], normal[:-1])[0, 1]) < 0.01
    shares = [0.1, 0.2, 0.7]
    classes = run("Multinomial", np.log([shares]), sample_size=count)
    np.testing.assert_allclose(np.bincount(classes[0]) / count, shares, atol=0.005)


@each_float
def test_zeros_and_ties_need_no_mpfr(dtype, tiers, random):
    for ratio in (0.1, 0.2, 0.5):
        run("Dropout", draw(random, "sparse", dtype, 5000), np.float32(ratio), TRAINING)
    run("RandomUniform", shape=[5000], dtype=code_of(dtype), low=-1.0, high=2.0)
    run("RandomNormal", shape=[5000], dtype=code_of(dtype), scale=0.0)
    run("Multinomial", np.tile(np.array([0, -np.inf, -1e4, 1], dtype), (1, 1000)))
    assert tiers()["mpfr"] < 5


def test_threads_change_no_draw():
    model, feeds = node_model("RandomNormalLike", [f(300_001)])
    assert_identical(*[goldref.Session(model, threads=threads).run(None, feeds)[0] for threads in (1, 3)])


@pytest.mark.parametrize("row", [[0, np.nan], [0, np.inf], [-np.inf, -np.inf]])
def test_logits_that_are_no_distribution(row):
    assert run_unpredictable("multinomial.logits", "Multinomial", np.array([[-np.inf, 0], row])).tolist() == [[1], [0]]


@pytest.mark.parametrize(
    ("rule", "op", "inputs", "arguments"),
    [
        ("attribute.value", "Multinomial", [f(1, 2)], {"sample_size": -1}),
        ("bernoulli.probability", "Bernoulli", [np.array([0, 1.5])], {}),
        ("bernoulli.probability", "Bernoulli", [np.array(np.nan)], {}),
        ("data.rank", "Multinomial", [f(2)], {}),
        ("dropout.ratio", "Dropout", [f(2), f(), TRAINING], {}),
        ("dropout.ratio", "Dropout", [f(2)], {"ratio": -0.5, "opset": 6}),
        ("random.distribution", "Multinomial", [f(1, 0)], {}),
        ("random.distribution", "RandomNormal", [], {"shape": [1], "scale": -1.0}),
        ("random.distribution", "RandomUniform", [], {"shape": [1], "low": 2.0}),
        ("scalar.shape", "Dropout", [f(2), f(2)], {}),
        ("shape.negative", "RandomUniform", [], {"shape": [-1]}),
        ("type.constraint", "RandomNormalLike", [np.arange(2)], {}),
    ],
)
def test_rule(rule, op, inputs, arguments):
    assert_refused(rule, op, *inputs, **arguments)

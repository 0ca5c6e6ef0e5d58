"""Results that more precision alone does not decide, and proof that each tier is reached and ends."""

import itertools
import math

import numpy as np
import pytest

import oracle
from support import assert_same_bits, check_bits, each_float, ints, run


def f32(*values):
    return np.array(values, np.float32)


def test_normal_data_hardly_leaves_the_first_tier(tiers, random):
    a, b = random.standard_normal((2, 200, 200), np.float32)
    run("Softmax", run("Gelu", run("MatMul", a, b)))
    assert tiers()["second_look"] < 40
    assert tiers()["mpfr"] == 0


@pytest.mark.parametrize(
    "coarsen",
    [np.round, lambda x: x.astype(np.float16), lambda x: x * (np.abs(x) > 2.17)],
    ids=["integers", "float16", "sparse"],
)
def test_exact_sums_are_recognised_without_a_second_look(coarsen, tiers, random):
    a, b = coarsen(random.standard_normal((2, 200, 200))).astype(np.float32)
    run("MatMul", a, b)
    assert tiers()["second_look"] < 100


def test_an_overflowing_power_needs_no_mpfr(tiers):
    assert_same_bits(run("Exp", f32(89, 128, 1000, 1e30, np.inf)), f32(*[np.inf] * 5))
    assert tiers()["mpfr"] == 0


def test_a_bias_beside_tiny_products(tiers):
    a, b = f32([2.0**-12, 2.0**-30]), f32([2.0**-12], [2.0**-30])
    assert_same_bits(run("Gemm", a, b, f32(1)), f32([1 + 2.0**-23]))
    assert (tiers()["second_look"], tiers()["double_double"], tiers()["mpfr"]) == (1, 1, 0)
    check_bits(f32([[1 + 2.0**-23]]), "Conv", a[None], b.T[None], f32(1))


def test_three_scales_need_mpfr(tiers):
    terms = f32(2.0**120, 2.0**60, 1, 2.0**-24, 2.0**-100, -(2.0**120), -(2.0**60))
    assert_same_bits(run("ReduceSum", terms), f32(1 + 2.0**-23))
    assert (tiers()["mpfr"], tiers()["long_mpfr"]) == (1, 0)


def test_the_whole_range_of_float64_needs_long_mpfr(tiers):
    a = np.array([2.0**1000, 1, 2.0**-53, 2.0**-1000, -(2.0**1000)])
    b = np.array([2.0**1000, 1, 1, 2.0**-1000, 2.0**1000])
    assert_same_bits(run("MatMul", a, b), np.array(1 + 2.0**-52))
    assert tiers()["long_mpfr"] > 0


def test_log_softmax_at_a_midpoint_less_a_vanishing_tail(tiers):
    assert np.float32(-1e9 - 32) == np.float32(-1e9), "the tie alone would round to even"
    check_bits(f32(-1e9 - 64, -0.0), "LogSoftmax", f32(-1e9, 32))
    assert tiers()["mpfr"] > 0


@each_float
@pytest.mark.parametrize("form", ["none", "tanh"])
def test_gelu_of_a_huge_negative_number_is_negative_zero(form, dtype):
    x = np.array([-6e4 if dtype == np.float16 else -1e30, -np.inf], dtype)
    check_bits(np.array([-0.0, -0.0], dtype), "Gelu", x, approximate=form)


@each_float
def test_a_constant_row_normalises_to_the_bias(dtype):
    x, scale, bias = np.full((2, 7), 0.1, dtype), np.full(7, 3, dtype), np.arange(7).astype(dtype)
    check_bits(np.tile(bias, (2, 1)), "LayerNormalization", x, scale, bias)
    check_bits(np.full((2, 7), np.nan, dtype), "LayerNormalization", x, scale, bias, epsilon=0.0)


@each_float
def test_a_normalisation_that_lands_on_zero_or_a_tie_through_a_third(dtype):
    x, one = np.array([[-3, 3]], dtype), np.ones(2, dtype)
    check_bits(np.array([[0, 2]], dtype), "LayerNormalization", x, one, one, epsilon=0.0)
    step = np.nextafter(one, 2 * one) - one
    check_bits(
        np.array([[1, 1 + 2 * step[0]]], dtype), "LayerNormalization", x, step / dtype.type(2), one + step, epsilon=0.0
    )


@each_float
def test_softmax_of_masks_and_infinities(dtype):
    x = np.array([[0, -np.inf, 0], [-np.inf] * 3, [np.inf, 0, 0], [0, -6e4, -6e4]], dtype)
    check_bits(np.array([[0.5, 0, 0.5], [np.nan] * 3, [np.nan] * 3, [1, 0, 0]], dtype), "Softmax", x)


@each_float
def test_padding_is_no_term_even_against_an_infinite_weight(dtype):
    x, w = (
        np.array([[[1, 2]]], dtype),
        np.array(
            [
                [
                    [np.inf, 1],
                ],
                [[1, 1]],
            ],
            dtype,
        ),
    )
    check_bits(np.array([[[1, np.inf], [1, 3]]], dtype), "Conv", x, w, pads=[1, 0])


@each_float
def test_signs_of_zero(dtype):
    zeros = np.array([-0.0, -0.0], dtype)
    check_bits(np.array(0.0, dtype), "MatMul", zeros, np.ones(2, dtype))
    check_bits(zeros[:1], "ReduceSum", zeros)
    check_bits(np.zeros(1, dtype), "ReduceSum", zeros[:0])
    check_bits(np.array([np.nan], dtype), "ReduceMean", zeros[:0], ints(0))


def test_a_flood_of_nan_stays_in_the_first_tier(tiers):
    x, one = np.full((2, 4, 50), np.nan, np.float32), np.ones(4, np.float32)
    results = [run("BatchNormalization", x, one, one, one, one), run("Conv", x, x[:, :, :3]), run("Softmax", x)]
    results += [run(op, x) for op in ("Gelu", "Tanh", "Sigmoid", "Log")]
    assert all(np.isnan(y).all() for y in results)
    assert not any(tiers().values())


def test_the_oracle_rounds_as_the_hardware_does(random):
    values = random.standard_normal(3000) * 2.0 ** random.integers(-160, 140, 3000)
    values = np.append(values, [1 + 2.0**-24, 1 + 3 * 2.0**-24, 2.0**-150, 2.0**128 - 2.0**103, math.inf])
    with np.errstate(over="ignore"):
        assert_same_bits(oracle.rounded(values.tolist(), np.float32), values.astype(np.float32))


@pytest.mark.parametrize("tiny", [2.0**-140, -(2.0**-140)])
def test_a_zero_scale_keeps_the_sign_of_a_deviation_that_rounding_would_lose(tiny):
    """The mean is a quarter of `tiny`, so the input 0 deviates the other way."""
    for x in map(np.float32, itertools.permutations([1, tiny, -1, 0])):
        expected = np.copysign(f32(0), np.where(x == 0, -tiny, x)).astype(np.float32)
        check_bits(expected, "LayerNormalization", x, f32(0, 0, 0, 0), f32(*[-0.0] * 4))

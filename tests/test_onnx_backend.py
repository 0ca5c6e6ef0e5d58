"""ONNX's own runner on `goldref.backend`: the node and simple tests, and the PyTorch ones that it once shipped."""

import functools
import unittest
import warnings

import ml_dtypes
import numpy as np
import onnx.backend.test
import pytest
from onnx.backend.test.loader import load_model_tests

import goldref
import goldref.backend
from drawn_cases import run_onnxruntime
from onnx_cases import (
    BEYOND_THE_BODY,
    DRAWN_BY_NUMPY,
    OVERHANG_COUNTED,
    ROUNDING_NOISE,
    SCALAR_IN_A_SEQUENCE,
    SOFTMAX_IN_STEPS,
    WRONG,
    ZEROED_BY_ML_DTYPES,
    node_tests,
    plain,
)
from support import BUILD, node_model

FORMER_TESTS = BUILD / "onnx-1.23/onnx/backend/test/data"  # the Makefile unpacks that release
FORMER_KINDS = {"PyTorchConverted": "pytorch-converted", "PyTorchOperator": "pytorch-operator"}


@functools.cache
def runner():
    node_tests()
    tests = onnx.backend.test.BackendTest(goldref.backend)
    for kind, folder in FORMER_KINDS.items():
        for case in load_model_tests(str(FORMER_TESTS), folder):
            tests._add_model_test(case, kind)
    return tests


@pytest.mark.parametrize(
    ("kind", "least"),
    [
        ("Node", 2228),
        ("Simple", 23),
        ("PyTorchConverted", 82),
        ("PyTorchOperator", 35),
    ],
)
def test_the_runner_passes_all_but_the_wrong_cases(kind, least):
    case = runner().test_cases[f"OnnxBackend{kind}ModelTest"]
    result = unittest.TestResult()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", goldref.ModelWarning)
        unittest.TestSuite(case(name) for name in dir(case) if name.endswith("_cpu")).run(result)

    def names(outcomes):
        return {test.id().rpartition(".")[2].removesuffix("_cpu"): text for test, text in outcomes}

    failures = names(result.failures + result.errors)
    listed = [*WRONG, SCALAR_IN_A_SEQUENCE] if kind == "Node" else []
    assert {name: text for name, text in failures.items() if name not in listed} == {}
    assert sorted(failures) == sorted(listed)
    assert (names(result.skipped), result.testsRun >= least) == ({}, True)


def outputs_of(name, **options):
    (case,) = (case for case in node_tests() if case.name == name)
    inputs, expected = (list(map(plain, values)) for values in case.data_sets[0])
    return inputs, goldref.backend.prepare(case.model, **options).run(inputs), expected


@pytest.mark.parametrize("name", DRAWN_BY_NUMPY)
def test_a_random_case_gives_a_possible_draw(name):
    inputs, actual, expected = outputs_of(name)
    assert [(y.dtype, y.shape) for y in actual] == [(y.dtype, y.shape) for y in expected]
    if "bernoulli" in name:
        assert set(actual[0].tolist()) == {0, 1}
        return
    x, ratio, _ = inputs
    is_kept = actual[1] if len(actual) > 1 else actual[0] != 0
    assert 0 < is_kept.mean() < 1
    np.testing.assert_array_equal(actual[0], np.where(is_kept, x / (1 - ratio), 0))


@pytest.mark.parametrize("name", ROUNDING_NOISE)
def test_an_inverse_transform_of_real_numbers_is_real_at_its_middle(name):
    inputs, (actual,), (expected,) = outputs_of(name)
    assert not inputs[0][..., 1].any()
    assert (actual[0, 5, :, 1].any(), expected[0, 5, :, 1].any()) == (False, True)
    expected = expected.copy()
    expected[0, 5, :, 1] = 0
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-7)


def test_the_runner_refuses_its_own_expected_scalar_in_a_sequence():
    _, (actual,), (expected,) = outputs_of(SCALAR_IN_A_SEQUENCE)
    with pytest.raises(TypeError, match="Unable to compare"):
        runner().assert_similar_outputs([expected], [expected], rtol=0, atol=0)
    assert expected[0].shape == ()
    for y, right in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(y, right, strict=True)


def test_the_float16_attention_expects_the_roundings_of_a_function_body():
    _, (stepped,), (expected,) = outputs_of(SOFTMAX_IN_STEPS, numerics="onnx-function-bodies")
    assert stepped.tobytes() == expected.tobytes()

    inputs, (actual,), _ = outputs_of(SOFTMAX_IN_STEPS)
    q, k, v = (x.astype(np.float64) for x in inputs)
    powers = np.exp(q @ k.swapaxes(2, 3) / 8**0.5) * np.tri(4, 6)
    exact = powers / powers.sum(-1, keepdims=True) @ v
    assert np.abs(actual - exact).mean() < np.abs(expected - exact).mean()
    np.testing.assert_allclose(actual, exact, rtol=2**-9)


@pytest.mark.parametrize("name", ZEROED_BY_ML_DTYPES)
def test_a_float_outside_a_narrow_integer_wraps(name):
    (x, *_), (actual,), (expected,) = outputs_of(name)
    limits, whole = ml_dtypes.iinfo(expected.dtype), x.astype(np.int64)
    wrapped = (whole - limits.min) % 2**limits.bits + limits.min
    np.testing.assert_array_equal(actual.astype(np.int64), wrapped)
    np.testing.assert_array_equal(expected.astype(np.int64), np.where(wrapped == whole, whole, 0))


@pytest.mark.parametrize("name", BEYOND_THE_BODY)
def test_the_body_of_log_softmax_rounds_a_small_tail_away(name):
    (x,), (actual,), (expected,) = outputs_of(name)
    assert x.dtype.type(1 + 2 * np.exp(float(x.min()))) == 1
    np.testing.assert_array_equal(actual, x)
    _, (whole,), _ = outputs_of(name.partition("_expanded")[0])
    np.testing.assert_allclose(whole, expected, rtol=np.finfo(x.dtype).eps)


def test_an_average_does_not_count_what_overhangs_the_padding():
    """Along each axis, the last window has 4 of its 5 taps in the input, which has no padding."""
    (x,), (actual,), (expected,) = outputs_of(OVERHANG_COUNTED)
    inside = np.r_[[5] * 8, 4] / 5
    np.testing.assert_allclose(actual * np.einsum("i,j,k", inside, inside, inside), expected, atol=1e-6)
    window = {"kernel_shape": [5] * 3, "strides": [3] * 3, "dilations": [2] * 3, "ceil_mode": 1, "count_include_pad": 1}
    np.testing.assert_allclose(actual, run_onnxruntime(*node_model("AveragePool", [x], **window))[0], atol=1e-6)

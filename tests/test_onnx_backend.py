"""ONNX's own runner on `goldref.backend`: the node, simple and PyTorch tests."""

import functools
import unittest
import warnings

import numpy as np
import onnx.backend.test
import pytest

import goldref
import goldref.backend
from onnx_cases import DRAWN_BY_NUMPY, ROUNDING_NOISE, SCALAR_IN_A_SEQUENCE, SOFTMAX_IN_STEPS, WRONG, node_tests


@functools.cache
def runner():
    node_tests()
    return onnx.backend.test.BackendTest(goldref.backend)


@pytest.mark.parametrize(
    ("kind", "least"), [("Node", 1884), ("Simple", 23), ("PyTorchConverted", 82), ("PyTorchOperator", 35)]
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
    inputs, expected = case.data_sets[0]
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

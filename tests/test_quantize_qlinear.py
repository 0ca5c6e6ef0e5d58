"""The elementwise operators, pools and Softmax of com.microsoft."""

import numpy as np
import pytest
from gmpy2 import mpq
from onnx import helper

import goldref
import oracle
from quantized import (
    MICROSOFT,
    assert_nearly_same_codes,
    codes,
    each_byte,
    each_scale_kind,
    exact,
    in_onnxruntime,
    in_onnxruntime_session,
    real,
    requantized,
    scales,
)
from support import assert_refused, check_bits, node_model, run, run_unpredictable

ONE, ZERO = np.float32(1), np.uint8(0)
UNIT = ONE, ZERO


def u(*shape):
    return np.ones(shape, np.uint8)


def parameters(random, kind, dtype, size=1.0):
    return scales(random, kind, size=size), codes(random, dtype)


def check(expected, kind, op, *inputs, **attributes):
    check_bits(expected, op, *inputs, **attributes, **MICROSOFT)
    if kind == "usual":
        assert_nearly_same_codes(in_onnxruntime(op, *inputs, **attributes, **MICROSOFT)[0], expected)


@each_byte
@each_scale_kind
@pytest.mark.parametrize(("op", "function", "size"), [("QLinearAdd", np.add, 2), ("QLinearMul", np.multiply, 64)])
def test_arithmetic_rounds_once(random, dtype, kind, op, function, size):
    for shapes in [((), ()), ((2, 300), (2, 300)), ((3, 1, 5), (4, 1)), ((), (270,)), ((2, 21), (21,)), ((0, 2), (1,))]:
        a, b = ((codes(random, dtype, shape), *parameters(random, kind, dtype)) for shape in shapes)
        y = parameters(random, kind, dtype, size)
        check(requantized(np.asarray(function(real(*a), real(*b))), *y), kind, op, *a, *b, *y)


@each_byte
def test_every_pair_of_codes_under_scales_that_cancel(random, dtype):
    a, b = np.arange(256).astype(dtype)[:, None], np.arange(256).astype(dtype)
    zero, (first, second) = np.zeros((), dtype), (2**22 + random.integers(0, 2**14, 2)).tolist()
    divisor = 2 ** int(random.integers(13, 22))
    quotients = np.rint((a.astype(int) * first - b.astype(int) * second) / divisor)  # exact in float64
    expected = quotients.clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
    of_a, of_b, of_y = ((np.float32(scale * 3), zero) for scale in (first, -second, divisor))
    check_bits(expected, "QLinearAdd", a, *of_a, b, *of_b, *of_y, **MICROSOFT)


@each_byte
@each_scale_kind
def test_functions_round_once(random, dtype, kind):
    x = np.arange(256).astype(dtype), *parameters(random, kind, dtype, 1 / 16)
    y, alpha = parameters(random, kind, dtype, 1 / 32), float(scales(random, kind, size=0.25))
    values = real(*x)
    check(
        requantized(np.where(values < 0, values * mpq(alpha), values), *y),
        kind,
        "QLinearLeakyRelu",
        *x,
        *y,
        alpha=alpha,
    )
    y = parameters(random, kind, dtype, 1 / 128)
    powers = [oracle.exp(min(max(-value, -2000), 2000)) for value in values]
    check(requantized(np.array([1 / (1 + mpq(power)) for power in powers]), *y), kind, "QLinearSigmoid", *x, *y)


@pytest.mark.parametrize("exponents", [(-1, -1), (-8, 6), (6, -8), (-9, 7), (-20, -1), (0, -3)])
def test_every_pair_of_codes_under_powers_of_two(exponents):
    a, b, zero = np.arange(256, dtype=np.uint8)[:, None], np.arange(256, dtype=np.uint8), np.uint8(127)
    of_a, of_b, of_y = ((np.float32(0.3 * 2.0**exponent), zero) for exponent in (*exponents, 0))
    left, right = (a - 127.0) * 2.0 ** exponents[0], (b - 127.0) * 2.0 ** exponents[1]
    check_bits(
        np.uint8((np.rint(left + right) + 127).clip(0, 255)), "QLinearAdd", a, *of_a, b, *of_b, *of_y, **MICROSOFT
    )
    expected = np.uint8((np.rint(left * (b - 127.0)) + 127).clip(0, 255))
    check_bits(expected, "QLinearMul", a, *of_a, b, ONE, zero, *of_y, **MICROSOFT)


def test_zero_points_and_alpha_have_defaults():
    x = np.int8([-100, 100])
    assert run("QLinearLeakyRelu", x, ONE, None, ONE, **MICROSOFT).tolist() == [-1, 100]
    assert run("QLinearAdd", x, ONE, None, x, ONE, None, ONE, **MICROSOFT).tolist() == [-128, 127]


def test_ties_and_vanishing_tails_are_decided():
    huge = np.float32(1e30), ZERO
    assert run("QLinearSigmoid", np.uint8([0, 9]), *huge, np.float32(-2), np.uint8(5), **MICROSOFT).tolist() == [5, 5]
    assert run("QLinearSigmoid", np.uint8([0, 9]), *huge, *UNIT, **MICROSOFT).tolist() == [0, 1]
    assert softmax(np.uint8([7, 0]), *huge, np.float32(2), ZERO).tolist() == [0, 0]
    assert softmax(np.uint8([7, 7, 0]), *huge, *UNIT).tolist() == [0, 0, 0]
    assert softmax(np.uint8([7, 7]), *huge, *UNIT).tolist() == [0, 0]


@each_byte
@each_scale_kind
def test_moved_codes_are_requantized(random, dtype, kind):
    a, b = ((codes(random, dtype, shape), *parameters(random, kind, dtype)) for shape in [(3, 1, 20), (3, 4, 20)])
    condition = random.random((4, 20)) < 0.5
    for y in (parameters(random, kind, dtype), a[1:]):
        check(requantized(np.where(condition, real(*a), real(*b)), *y), kind, "QLinearWhere", condition, *a, *b, *y)
        check(requantized(np.concatenate([real(*a), real(*b)], 1), *y), kind, "QLinearConcat", *y, *a, *b, axis=-2)


def softmax(*inputs, version=13, engine=goldref.Session, **attributes):
    model, feeds = node_model("QLinearSoftmax", inputs, **attributes, **MICROSOFT)
    model.graph.node[0].attribute.append(helper.make_attribute("opset", version))
    return engine(model).run(None, feeds)[0]


@each_byte
@each_scale_kind
@pytest.mark.parametrize("version", [12, 13])
def test_softmax_rounds_once(random, dtype, kind, version):
    x = codes(random, dtype, (2, 5, 3)), *parameters(random, kind, dtype, 1 / 32)
    y = np.array(1 / 256, np.float32), np.array(np.iinfo(dtype).min, dtype)
    values = real(*x).reshape(2, -1, 1 if version < 13 else 3)
    powers = np.vectorize(lambda v: mpq(oracle.exp(max(v, -2000))), [object])(values - values.max(1, keepdims=True))
    expected = requantized(powers / powers.sum(1, keepdims=True), *y).reshape(2, 5, 3)
    np.testing.assert_array_equal(softmax(*x, *y, axis=1, version=version), expected, strict=True)
    if kind == "usual":
        assert_nearly_same_codes(softmax(*x, *y, axis=1, version=version, engine=in_onnxruntime_session), expected, 0.5)


@each_byte
@each_scale_kind
@pytest.mark.parametrize("channels_last", [0, 1])
def test_pools_round_once(random, dtype, kind, channels_last):
    def laid_out(x):
        return np.moveaxis(x, 1, -1).copy() if channels_last else x

    for rank in (1, 2, 3):
        x = codes(random, dtype, (2, 3, *random.integers(3, 6, rank)))
        of_x, y = parameters(random, kind, dtype), parameters(random, kind, dtype)
        values, spatial = real(x, *of_x), tuple(range(2, x.ndim))
        expected = laid_out(requantized(values.sum(spatial, keepdims=True) / x[0, 0].size, *y))
        check(expected, kind, "QLinearGlobalAveragePool", laid_out(x), *of_x, *y, channels_last=channels_last)

        kernel, strides, pads = (
            random.integers(*bounds).tolist() for bounds in [(2, 4, rank), (1, 3, rank), (0, 2, 2 * rank)]
        )
        counts_padding = int(random.integers(2))

        def sums(terms, padding, kernel=kernel, strides=strides, pads=pads, rank=rank, spatial=spatial):
            padded = np.pad(
                terms, [(0, 0), (0, 0), *zip(pads[:rank], pads[rank:], strict=True)], constant_values=padding
            )
            windows = np.lib.stride_tricks.sliding_window_view(padded, kernel, spatial)
            return windows[tuple(slice(None, None, step) for step in [1, 1, *strides])].sum(tuple(range(-rank, 0)))

        means = exact(sums(x.astype(int) - of_x[1], 0)) * exact(of_x[0]) / exact(sums(np.ones(x.shape), counts_padding))
        attributes = {"kernel_shape": kernel, "strides": strides, "pads": pads, "count_include_pad": counts_padding}
        expected = laid_out(requantized(means, *y))
        check(expected, kind, "QLinearAveragePool", laid_out(x), *of_x, *y, channels_last=channels_last, **attributes)


def test_the_overhang_of_ceil_mode_is_not_counted():
    attributes = {"kernel_shape": [2], "strides": [2], "ceil_mode": 1, "count_include_pad": 1, **MICROSOFT}
    assert run("QLinearAveragePool", np.uint8([[[2, 4, 8]]]), *UNIT, *UNIT, **attributes).tolist() == [[[3, 8]]]


def test_only_a_nan_that_reaches_the_output_is_unpredictable():
    x, nan, y = np.uint8([1, 2]), (np.float32(np.nan), ZERO), (ONE, np.uint8(9))
    assert run("QLinearWhere", np.array(True), x, *UNIT, x, *nan, *y, **MICROSOFT).tolist() == [10, 11]
    with pytest.warns(goldref.UnpredictableWarning, match="element 2 "):
        assert run("QLinearConcat", *y, x, *UNIT, x, *nan, axis=0, **MICROSOFT).tolist() == [10, 11, 9, 9]
    assert run_unpredictable("quantize.nan", "QLinearMul", x, *UNIT, x, *nan, *y, **MICROSOFT).tolist() == [9, 9]
    assert run_unpredictable("quantize.nan", "QLinearGlobalAveragePool", u(1, 1, 0), *UNIT, *y, **MICROSOFT) == 9


@pytest.mark.parametrize(
    ("rule", "op", "inputs", "arguments"),
    [
        ("attribute.missing", "QLinearSoftmax", [u(2), *UNIT, *UNIT], {}),
        ("broadcast.shapes", "QLinearAdd", [u(2), *UNIT, u(3), *UNIT, *UNIT], {}),
        ("concat.shapes", "QLinearConcat", [*UNIT, u(1, 2), *UNIT, u(1, 3), *UNIT], {"axis": 0}),
        ("node.inputs", "QLinearConcat", [*UNIT, u(2), ONE], {"axis": 0}),
        ("pool.rank", "QLinearGlobalAveragePool", [u(2), *UNIT, *UNIT], {}),
        ("scalar.shape", "QLinearSigmoid", [u(2), ONE, u(2), *UNIT], {}),
        ("type.mismatch", "QLinearConcat", [*UNIT, u(2), ZERO, ONE], {"axis": 0}),
        ("window.size", "QLinearAveragePool", [u(1, 1, 2), *UNIT, *UNIT], {"kernel_shape": [3]}),
    ],
)
def test_rules(rule, op, inputs, arguments):
    assert_refused(rule, op, *inputs, **arguments, **MICROSOFT)

"""DFT, STFT, the windows and MelWeightMatrix."""

import functools
import math
from fractions import Fraction

import gmpy2
import numpy as np
import pytest
from onnx import TensorProto, helper

import oracle
from samples import draw, each_kind
from stepwise import cast, check_peers, check_steps, inferred_shape, maybe, ones, pick, quietly, results_of, sizes
from support import FLOATS, assert_refused, assert_same_bits, check_bits, each_float, ints, run, run_unpredictable

pytestmark = quietly
FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
NUMBERS = [*FLOATS, *(np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64))]
each_number = pytest.mark.parametrize("dtype", NUMBERS, ids=str)
# Each window as a polynomial in Hann's, and as its sum of cosines.
WINDOWS = {
    "HannWindow": ((0, 1, 0, 1), (Fraction(1, 2), Fraction(1, 2), 0)),
    "HammingWindow": ((2, 21, 0, 23), (Fraction(25, 46), Fraction(21, 46), 0)),
    "BlackmanWindow": ((0, 9, 16, 25), (Fraction(42, 100), Fraction(1, 2), Fraction(8, 100))),
}


@functools.cache
def cosine(turn):
    turn = min(turn % 1, -turn % 1)
    if turn > Fraction(1, 4):
        return -cosine(Fraction(1, 2) - turn)
    function, rest = (gmpy2.cos, turn) if turn <= Fraction(1, 8) else (gmpy2.sin, Fraction(1, 4) - turn)
    return 0.5 if turn == Fraction(1, 6) else float(function(2 * math.pi * float(rest)))


@functools.cache
def root(k, n):
    return cosine(Fraction(k, n)), -cosine(Fraction(k, n) - Fraction(1, 4))


def roots(powers, n):
    """Complex numbers are arrays whose last axis holds the two parts."""
    return np.array([root(int(k), n) for k in powers % n])


def times(a, b):
    return np.stack([a[..., 0] * b[..., 0] - a[..., 1] * b[..., 1], a[..., 0] * b[..., 1] + a[..., 1] * b[..., 0]], -1)


def conjugate(x):
    return x * [1, -1]


def fourier(x):
    """Along the last axis but one."""
    n = x.shape[-2]
    k, p = np.arange(n), next((p for p in range(2, 32) if n % p == 0), None)
    if n == 1:
        return x
    if p is None:
        m, chirp = 2 ** (2 * n - 2).bit_length(), roots(k * k, 2 * n)
        a, b = np.zeros((*x.shape[:-2], m, 2)), np.zeros((m, 2))
        a[..., :n, :], b[k], b[-k] = times(x, chirp), conjugate(chirp), conjugate(chirp)
        return times(conjugate(fourier(conjugate(times(fourier(a), fourier(b)))))[..., :n, :] / m, chirp)
    parts = fourier(np.stack([x[..., r::p, :] for r in range(p)]))[..., k % (n // p), :]
    return sum((times(roots(r * k, n), parts[r]) for r in range(1, p)), parts[0])


def mirrored(x):
    n = x.shape[-2]
    x[..., [0, n // 2 * (n % 2 == 0)], 1] = 0
    x[..., n // 2 + 1 :, :] = conjugate(x[..., (n + 1) // 2 - 1 : 0 : -1, :])
    return x


def dft(x, length, inverse=0, onesided=0):
    signal = np.zeros((*x.shape[:-2], length, 2))
    signal[..., : x.shape[-2], : x.shape[-1]] = x[..., :length, :]
    signal = mirrored(signal) if inverse and onesided else signal
    y = conjugate(fourier(conjugate(signal))) / length if inverse else fourier(signal)
    y = mirrored(y) if x.shape[-1] == 1 else y
    return y if not onesided else y[..., :1] if inverse else y[..., : length // 2 + 1, :]


def draw_dft(random, dtype, kind="normal"):
    inverse, onesided = pick(random, 0, 1), pick(random, 0, 1)
    shape = sizes(random, random.integers(1, 4), 3)
    axis = int(random.integers(len(shape)))
    shape[axis] = pick(random, 2, 3, 4, 5, 6, 8, 12, 15, 31, 37, 74)
    x = draw(random, kind, dtype, (*shape, 1 + inverse if onesided else pick(random, 1, 2)))
    length = maybe(random, pick(random, np.int32, np.int64)(pick(random, 1, 2, 7, 9, 16, 41)))
    return [x, length, np.int64(pick(random, axis, axis - x.ndim))], {"inverse": inverse, "onesided": onesided}


@each_float
@each_kind
def test_dft_follows_its_steps(random, kind, dtype):
    for _ in range(8):
        (x, length, axis), attributes = draw_dft(random, dtype, kind)
        n = int(length or (2 * x.shape[axis] - 2 if all(attributes.values()) else x.shape[axis]))
        expected = cast(np.moveaxis(dft(np.moveaxis(oracle.floats(x), axis, -2), n, **attributes), -2, axis) + 0, dtype)
        check_steps([expected], "DFT", [x, length, axis], **attributes)
        check_steps([expected], "DFT", [x, length], opset=17, axis=int(axis), **attributes)


def test_dft_agrees_with_the_peers(random):
    for _ in range(40):
        inputs, attributes = draw_dft(random, FLOAT32)
        x, length, axis = inputs
        is_resized = all(attributes.values()) and length is not None and length // 2 + 1 != x.shape[axis]
        peers = ["reference"] if is_resized else ["reference", "onnxruntime"]
        check_peers("DFT", inputs, tolerance=1e-3, peers=peers, **attributes)


@pytest.mark.parametrize("n", [400, 1024, 29 * 31, 37 * 41, 6 * 1009, 65537, 2**17])
def test_dft_is_accurate_at_any_length(random, n):
    x = draw(random, "normal", FLOAT64, (3, n, 2))
    (y,), exact = results_of("DFT", [x], threads=3), np.fft.fft(x.view(complex)[..., 0].astype(np.clongdouble))
    assert np.linalg.norm(y.view(complex)[..., 0] - exact) < 1e-15 * np.linalg.norm(exact)


def test_the_default_axis_differs_between_opsets():
    x = ones(1, 2, 3, 1)
    assert (run("DFT", x, opset=17)[0, 0, 0, 0], run("DFT", x, opset=20)[0, 0, 0, 0]) == (2, 3)


def test_transforms_of_empty_tensors():
    check_bits(ones(1, 0, 2), "DFT", ones(1, 0, 1))
    check_bits(0 * ones(1, 1, 2), "DFT", ones(1, 0, 1), onesided=1)
    check_bits(ones(1, 0, 3, 2), "STFT", ones(1, 4, 1), np.int64(1), ones(5))
    check_bits(0 * ones(1, 3, 1, 2), "STFT", ones(1, 4, 1), np.int64(2), ones(0))
    check_bits(0 * ones(1, 3, 2), "DFT", ones(1, 0, 1), np.int64(3))
    check_bits(ones(0, 3, 2), "DFT", ones(0, 3, 1))


def draw_stft(random, dtype, kind="normal"):
    (batch, step), onesided = sizes(random, 2), pick(random, 0, 1)
    n, length = pick(random, 1, 4, 6, 9), pick(random, 9, 16)
    x = draw(random, kind, dtype, (batch, length, 1 if onesided else pick(random, 1, 2)))
    return [x, np.int64(step), maybe(random, draw(random, kind, dtype, (n,))), maybe(random, np.int64(n))], onesided


@each_float
@each_kind
def test_stft_follows_its_steps(random, kind, dtype):
    for _ in range(4):
        inputs, onesided = draw_stft(random, dtype, kind)
        x, step, window, length = inputs
        window = np.ones(length or x.shape[1]) if window is None else oracle.floats(window)
        frames = np.lib.stride_tricks.sliding_window_view(oracle.floats(x), len(window), 1)[:, ::step] * window
        expected = dft(frames.swapaxes(2, 3), len(window), onesided=onesided) + 0
        check_steps([cast(expected, dtype)], "STFT", inputs, onesided=onesided)


def test_stft_agrees_with_the_peers(random):
    for _ in range(20):
        inputs, onesided = draw_stft(random, FLOAT32)
        has_length = inputs[2] is not None or inputs[3] is not None
        peers = ["reference", "onnxruntime"][: 1 + has_length]
        check_peers("STFT", inputs, onesided=onesided, peers=peers, tolerance=1e-3)


def test_the_longest_step_gives_one_frame():
    check_bits(np.float32([[[[2, 0], [0, 0]]]] * 2), "STFT", ones(2, 5, 1), np.int64(2**63 - 1), ones(2))


def hann_window(size, periodic):
    turns = [Fraction(min(i, size - 1 + periodic - i), size - 1 + periodic) for i in range(size)]
    sines = np.array([cosine(Fraction(1, 4) - turn / 2) for turn in turns])
    return np.where([6 * turn < 1 for turn in turns], sines * sines, [(1 - cosine(turn)) / 2 for turn in turns])


def converted(values, dtype):
    return cast(values, dtype) if dtype in FLOATS else np.array(values).astype(dtype)


@each_number
@pytest.mark.parametrize("op", WINDOWS)
def test_windows_follow_their_steps(op, dtype):
    constant, linear, quadratic, divisor = WINDOWS[op][0]
    for size, periodic in [(0, 0), (0, 1), (1, 1), (2, 0), (7, 0), (12, 1), (25, 1), (64, 0)]:
        hann = hann_window(size, periodic)
        expected = converted((constant + hann * (linear + hann * quadratic)) / divisor, dtype)
        code = helper.np_dtype_to_tensor_dtype(dtype)
        assert_same_bits(run(op, np.int32(size), periodic=periodic, output_datatype=code), expected)


@pytest.mark.parametrize("op", WINDOWS)
def test_windows_are_their_sums_of_cosines(op):
    a, b, c = map(gmpy2.mpq, WINDOWS[op][1])
    with gmpy2.context(precision=200):
        angles = [2 * gmpy2.const_pi() * i / 500 for i in range(1, 500)]
        exact = [float(a - b * gmpy2.cos(x) + c * gmpy2.cos(2 * x)) for x in angles]
    np.testing.assert_allclose(run(op, np.int64(500), output_datatype=TensorProto.DOUBLE)[1:], exact, rtol=1e-15)
    for periodic in (0, 1):
        check_peers(op, [np.int64(33)], periodic=periodic)


@each_number
@pytest.mark.parametrize("given", [{}, {"alpha": 60.25, "beta": -41.1}], ids=str)
def test_a_hamming_window_takes_its_coefficients(given, dtype):
    alpha, beta = (float(np.float32(c)) for c in ({"alpha": 0.54, "beta": 0.46} | given).values())
    code = helper.np_dtype_to_tensor_dtype(dtype)
    for size, periodic in [(1, 1), (7, 0), (12, 1), (25, 1)]:
        expected = converted((alpha - beta) + hann_window(size, periodic) * (2 * beta), dtype)
        check_bits(
            expected, "HammingWindow", np.int64(size), periodic=periodic, output_datatype=code, opset=29, **given
        )


def test_the_limits_of_a_hamming_window_with_coefficients():
    assert_refused("signal.count", "HammingWindow", np.int64(0), opset=29)
    arguments = {"alpha": 100.0, "beta": 50.0, "output_datatype": TensorProto.INT8, "opset": 29}
    assert run_unpredictable("signal.window", "HammingWindow", np.int64(2), **arguments).tolist() == [50, 127]


def test_a_symmetric_window_of_one_point_is_nan():
    check_bits(np.float32([np.nan]), "HannWindow", np.int64(1), periodic=0)
    y = run_unpredictable("signal.window", "HannWindow", np.int64(1), periodic=0, output_datatype=TensorProto.INT8)
    assert y.tolist() == [0]


def mel_weights(bands, length, rate, low, high):
    low, high = float(low), float(high)
    growth = oracle.elementwise(oracle.power, np.array((high + 700) / (low + 700)), np.arange(bands + 2) / (bands + 2))
    corners = np.floor((length + 1) * (low + (low + 700) * (growth - 1)) / rate)
    start, peak, end, bins = corners[:-2], corners[1:-1], corners[2:], np.arange(length // 2 + 1)[:, None]
    slopes = np.where(bins < peak, (bins - start) / (peak - start), (end - bins) / (end - peak))
    return np.where(bins == peak, 1, np.maximum(slopes, 0))


@each_number
def test_mel_weights_follow_their_steps(random, dtype):
    for _ in range(6):
        counts = pick(random, np.int32, np.int64)([pick(random, 0, 1, 8, 20), pick(random, 0, 15, 64), 8000])
        edges = np.array([pick(random, 0, 125), pick(random, 125, 4000, 6000)]).astype(pick(random, *FLOATS))
        code = helper.np_dtype_to_tensor_dtype(dtype)
        expected = converted(mel_weights(*counts, *edges), dtype)
        assert_same_bits(run("MelWeightMatrix", *counts, *edges, output_datatype=code), expected)


@pytest.mark.parametrize(
    "numbers", [(80, 400, 16000, 0, 8000), (40, 512, 22050, 20, 7600), (128, 2048, 44100, 30, 16000)]
)
def test_mel_weights_agree_with_the_peers(numbers):
    check_peers("MelWeightMatrix", [*ints(*numbers[:3]), *np.float32(numbers[3:])])


def test_bands_far_above_the_spectrum_are_empty():
    check_bits(0 * ones(3, 2), "MelWeightMatrix", *ints(2, 4, 1), np.float64(1e308), np.float64(1.7e308))


def test_shapes_follow_from_partial_facts():
    assert inferred_shape("DFT", [ones(2, 8, 1)], [(0, 0), (0, 2)], [None, 5, 2], onesided=1)
    assert inferred_shape("DFT", [ones(2, 8, 1), None, np.int64(0)], [], [None, None, 2])
    assert inferred_shape("STFT", [ones(2, 16, 1), np.int64(2), ones(8)], [], [2, None, 5, 2])


@pytest.mark.parametrize(
    ("rule", "op", "inputs", "attributes"),
    [
        ("attribute.value", "DFT", [ones(2, 1)], {"onesided": 2}),
        ("axis.range", "DFT", [ones(2, 1), None, np.int64(-1)], {}),
        ("axis.range", "DFT", [ones(2, 1), None, np.int64(-(2**63))], {}),
        ("limit.size", "DFT", [ones(2, 1), np.int64(2**63 - 1)], {}),
        ("scalar.shape", "HannWindow", [ints(2, 2)], {}),
        ("signal.count", "DFT", [ones(2, 1), np.int64(-1)], {}),
        ("signal.count", "DFT", [ones(0, 2)], {"inverse": 1, "onesided": 1}),
        ("signal.count", "HannWindow", [np.int64(-1)], {}),
        ("signal.count", "MelWeightMatrix", [*ints(2, 4, 0), *np.float32([0, 1])], {}),
        ("signal.count", "STFT", [ones(1, 4, 1), np.int64(0)], {}),
        ("signal.count", "STFT", [ones(1, 4, 1), np.int64(1), None, np.int64(-1)], {}),
        ("signal.edges", "MelWeightMatrix", [*ints(2, 4, 8), *np.float32([2, 1])], {}),
        ("signal.edges", "MelWeightMatrix", [*ints(2, 4, 8), *np.float32([np.nan, 1])], {}),
        ("signal.frame", "STFT", [ones(1, 4, 1), np.int64(1), ones(6)], {}),
        ("signal.onesided", "DFT", [ones(2, 2)], {"onesided": 1}),
        ("signal.onesided", "DFT", [ones(2, 1)], {"onesided": 1, "inverse": 1}),
        ("signal.onesided", "STFT", [ones(1, 4, 2), np.int64(1)], {}),
        ("signal.shape", "DFT", [ones(2)], {}),
        ("signal.shape", "DFT", [ones(2, 3)], {}),
        ("signal.shape", "STFT", [ones(1, 4), np.int64(1)], {}),
        ("signal.shape", "STFT", [ones(1, 4, 1), np.int64(1), ones(2), np.int64(3)], {}),
        ("type.constraint", "HannWindow", [np.int64(2)], {"output_datatype": TensorProto.BOOL}),
    ],
)
def test_rule(rule, op, inputs, attributes):
    assert_refused(rule, op, *inputs, **attributes)

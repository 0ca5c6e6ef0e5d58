"""Quantized convolutions and matrix products."""

import itertools

import numpy as np
import pytest

import oracle
import samples
from quantized import (
    BYTES,
    FLOAT8S,
    MICROSOFT,
    assert_nearly_same_codes,
    codes,
    each_byte_pair,
    each_scale_kind,
    exact,
    in_onnxruntime,
    in_reference,
    onnxruntime_saturates,
    real,
    requantized,
    scales,
)
from support import FLOATS, assert_refused, assert_same_bits, check_bits, run, run_unpredictable

U8, I8 = BYTES
ONE, ZERO = np.float32(1), np.uint8(0)


def f(*shape):
    return np.ones(shape, np.float32)


def u(*shape):
    return np.ones(shape, U8)


def convolve(x, w, *, group, strides, dilations, pads):
    """Of int64 tensors without zero points."""
    rank = x.ndim - 2
    x = np.pad(x, [(0, 0), (0, 0), *zip(pads[:rank], pads[rank:], strict=True)])
    spans = [(k - 1) * d + 1 for k, d in zip(w.shape[2:], dilations, strict=True)]
    patches = np.lib.stride_tricks.sliding_window_view(x, spans, range(2, x.ndim))
    patches = patches[(..., *(slice(None, None, step) for step in [*strides, *dilations]))]
    terms = [1, *range(x.ndim, patches.ndim)], range(1, w.ndim)
    pairs = zip(np.split(patches, group, 1), np.split(w, group), strict=True)
    return np.moveaxis(np.concatenate([np.tensordot(*pair, terms) for pair in pairs], -1), -1, 1)


def draw_conv(random, left, right, longest):
    rank, group = int(random.integers(1, 4)), int(random.choice([1, 1, 3]))
    channels, maps = int(random.choice([1, 1, 2, 5, 18])), int(random.choice([1, 1, 2, 7, 13]))
    kernel, dilations = random.integers(1, 6 if rank < 3 else 3, rank), random.choice([1, 1, 1, 2], rank)
    size = (kernel - 1) * dilations + random.integers(1, round(longest ** (1 / rank)) + 1, rank)
    x = codes(random, left, (random.integers(1, 3), group * channels, *size))
    w = codes(random, right, (group * maps, channels, *kernel))
    lists = {
        "strides": random.choice([1, 1, 2, 3, 5], rank),
        "pads": random.integers(0, 3, 2 * rank),
        "dilations": dilations,
    }
    return x, w, {"group": group} | {name: values.tolist() for name, values in lists.items()}


def conv_sums(x, w, x_zero, w_zero, attributes):
    return convolve(x.astype(int) - x_zero, w.astype(int) - w_zero.reshape(-1, *[1] * (w.ndim - 1)), **attributes)


@each_byte_pair
def test_conv_integer_is_exact(random, left, right):
    for _ in range(30):
        x, w, attributes = draw_conv(random, left, right, 900)
        x_zero, w_zero = codes(random, left), codes(random, right, w.shape[: random.integers(2)])
        expected = conv_sums(x, w, x_zero, w_zero, attributes).astype(np.int32)
        check_bits(expected, "ConvInteger", x, w, x_zero, w_zero, **attributes)
        if left == right == U8 and w_zero.ndim == 0:
            assert_same_bits(in_onnxruntime("ConvInteger", x, w, x_zero, w_zero, opset=21, **attributes)[0], expected)


@each_byte_pair
def test_depthwise_convolutions_of_every_width(random, left, right):
    for width, (size, stride) in itertools.product([1, 4, 7, 14, 17, 33, 70, 300], [(3, 1), (3, 2), (5, 1), (2, 4)]):
        attributes = {"group": 5, "strides": [stride] * 2, "dilations": [1, 1], "pads": [size // 2] * 4}
        x, w = codes(random, left, (1, 5, 9, width)), codes(random, right, (5, 1, size, size))
        x_zero, w_zero = codes(random, left), codes(random, right, (5,)) * right.type(random.integers(2))
        expected = conv_sums(x, w, x_zero, w_zero, attributes).astype(np.int32)
        check_bits(expected, "ConvInteger", x, w, x_zero, w_zero, **attributes)


@each_byte_pair
@each_scale_kind
def test_qlinear_conv_rounds_once(random, left, right, kind):
    for _ in range(4):
        x, w, attributes = draw_conv(random, left, right, 60)
        per_map, along_maps = w.shape[: random.integers(2)], (-1, *[1] * (w.ndim - 2))
        of_x = scales(random, kind), codes(random, left)
        of_w = scales(random, kind, per_map), codes(random, right, per_map)
        of_y = scales(random, kind, size=100 * w[0].size ** 0.5), codes(random, BYTES[random.integers(2)])
        bias = np.int32(random.integers(-5000, 5000, len(w)))
        sums = conv_sums(x, w, of_x[1], of_w[1], attributes) + bias.reshape(along_maps)
        expected = requantized(exact(sums) * exact(of_x[0]) * exact(of_w[0].reshape(along_maps)), *of_y)
        inputs = x, *of_x, w, *of_w, *of_y, bias
        check_bits(expected, "QLinearConv", *inputs, **attributes)
        if kind == "usual" and left == of_y[1].dtype == U8 and not per_map:
            assert_nearly_same_codes(in_onnxruntime("QLinearConv", *inputs, opset=21, **attributes)[0], expected)


def test_automatic_padding_agrees_with_onnxruntime(random):
    x, w = codes(random, U8, (1, 2, 7, 6)), codes(random, U8, (3, 2, 2, 3))
    for padding in ("SAME_UPPER", "SAME_LOWER", "VALID"):
        arguments = {"auto_pad": padding, "strides": [2, 2], "opset": 21}
        expected = in_onnxruntime("ConvInteger", x, w, np.uint8(9), **arguments)[0]
        check_bits(expected, "ConvInteger", x, w, np.uint8(9), **arguments)


def draw_matmul(random, left, right, sizes):
    """Each operand, the shape of its parameters, and the shape in which those broadcast to it."""
    m, k, n = random.choice(sizes, 3).tolist()
    a = codes(random, left, [(k,), (m, k), (m, k), (2, m, k), (3, 1, m, k)][random.integers(5)])
    b = codes(random, right, [(k,), (k, n), (k, n), (2, k, n), (1, k, n)][random.integers(5)])
    of_a = [((), ()), ((m,), (m, 1)), ((*a.shape[:-1], 1),) * 2][random.integers(3) if a.ndim > 1 else 0]
    of_b = [((), ()), ((n,), (n,)), ((*b.shape[:-2], 1, n),) * 2][random.integers(3) if b.ndim > 1 else 0]
    return (a, *of_a), (b, *of_b)


@each_byte_pair
def test_matmul_integer_is_exact(random, left, right):
    for _ in range(30):
        (a, of_a, a_lines), (b, of_b, b_lines) = draw_matmul(random, left, right, [0, 1, 1, 2, 5, 13, 16, 49, 67, 270])
        zeros = codes(random, left, of_a), codes(random, right, of_b)
        sums = (oracle.floats(a) - zeros[0].reshape(a_lines)) @ (oracle.floats(b) - zeros[1].reshape(b_lines))
        expected = np.asarray(sums, np.int32)
        check_bits(expected, "MatMulInteger", a, b, *zeros)
        if a.size and b.size and of_a == of_b == ():
            assert_same_bits(np.asarray(in_reference("MatMulInteger", a, b, *zeros)[0]), expected)
            if not onnxruntime_saturates(left, right):
                assert_same_bits(in_onnxruntime("MatMulInteger", a, b, *zeros, opset=21)[0], expected)


@each_byte_pair
def test_sums_wrap_and_never_saturate(left, right):
    depth = 140_001
    for a, b in itertools.product(*[(np.iinfo(dtype).min, np.iinfo(dtype).max) for dtype in (left, right)]):
        expected = np.full((2, 17), a * b * depth).astype(np.int32)
        check_bits(expected, "MatMulInteger", np.full((2, depth), a, left), np.full((depth, 17), b, right))


def check_qlinear_matmul(random, dtypes, kind, sizes, scale_type, size):
    (a, of_a, a_lines), (b, of_b, b_lines) = draw_matmul(random, *dtypes[:2], sizes)
    of_a = scales(random, kind, of_a).astype(scale_type), codes(random, dtypes[0], of_a)
    of_b = scales(random, kind, of_b).astype(scale_type), codes(random, dtypes[1], of_b)
    of_y = scales(random, kind, size=size).astype(scale_type), codes(random, dtypes[2])
    values = real(a, *(p.reshape(a_lines) for p in of_a)) @ real(b, *(p.reshape(b_lines) for p in of_b))
    expected = requantized(np.asarray(values), *of_y)
    check_bits(expected, "QLinearMatMul", a, *of_a, b, *of_b, *of_y)
    return expected, (a, *of_a, b, *of_b, *of_y)


@each_byte_pair
@each_scale_kind
def test_qlinear_matmul_rounds_once(random, left, right, kind):
    for i in range(6):
        scale_type = FLOATS[0 if kind == "extreme" else i % 3]
        expected, inputs = check_qlinear_matmul(random, (left, right, left), kind, [1, 2, 7, 19], scale_type, 256)
        if kind == "usual" and i % 3 == 0 and left == U8 and inputs[1].ndim == 0 and inputs[3].ndim == 2:
            assert_nearly_same_codes(in_onnxruntime("QLinearMatMul", *inputs, opset=21)[0], expected)


def test_qlinear_matmul_of_float8(random):
    for dtypes in itertools.product([I8, *FLOAT8S], repeat=3):
        size = 4 ** int(random.integers(3, 12))
        check_qlinear_matmul(random, dtypes, random.choice(["usual", "ties"]), [1, 2, 3], FLOATS[0], size)


def test_a_hair_decides_a_tie():
    # The scales multiply to 1 - 2^-46, which float32 rounds to 1.
    a, b, of_y = np.uint8([[1], [3], [5]]), np.ones((1, 300), U8), (np.float32(2), np.uint8(1))
    for scale, expected in [(2.0**-23, [1, 2, 3]), (0, [1, 3, 3])]:
        inputs = a, np.float32(1 + scale), ZERO, b, np.float32(1 - scale), ZERO, *of_y
        check_bits(np.uint8(expected)[:, None] * b, "QLinearMatMul", *inputs)
    # 1.0625 lies midway between two float8.
    a, b, zero = (np.array(x, FLOAT8S[2]) for x in ([1, 0.0625, 2**-16], [1, 1, 2**-16], 0))
    for depth, expected in [(2, 1), (3, 1.125)]:
        assert (
            run("QLinearMatMul", a[:depth], ONE, zero, b[:depth], ONE, zero, ONE, zero.astype(FLOAT8S[0])) == expected
        )


def test_an_output_scale_of_zero():
    a = np.int8([[1], [-1], [0]])
    y = run_unpredictable("quantize.nan", "QLinearMatMul", a, ONE, np.int8(0), u(1, 1), ONE, ZERO, ONE * 0, np.uint8(7))
    assert y.ravel().tolist() == [255, 0, 7]


def test_a_convolution_without_terms_gives_its_bias():
    y = run("QLinearConv", u(1, 0, 2), ONE, ZERO, u(2, 0, 1), ONE, ZERO, ONE, ZERO, np.int32([3, 4]))
    assert y.tolist() == [[[3, 3], [4, 4]]]
    assert run("ConvInteger", u(0, 1, 2), u(2, 1, 1)).shape == (0, 2, 2)


@each_byte_pair
@each_scale_kind
def test_qgemm_rounds_once(random, left, right, kind):
    for trans_a, trans_b, is_quantized in itertools.product([0, 1], repeat=3):
        m, k, n = random.choice([1, 3, 8, 21], 3).tolist()
        a, b, per_column = codes(random, left, (m, k)), codes(random, right, (k, n)), (n,)[: random.integers(2)]
        of_a = scales(random, kind), codes(random, left)
        of_b = scales(random, kind, per_column), codes(random, right, per_column)
        c = np.asarray(random.integers(-5000, 5000, [(), (n,), (m, 1), (m, n)][random.integers(4)]), np.int32)
        alpha, of_y = scales(random, kind), (scales(random, kind, size=512), codes(random, left))[: 2 * is_quantized]
        values = exact((a.astype(int) - of_a[1]) @ (b.astype(int) - of_b[1]) + c)
        values = values * exact(alpha) * exact(of_a[0]) * exact(of_b[0])
        expected = requantized(values, *of_y) if of_y else oracle.rounded(values.flat, FLOATS[0], (m, n))
        inputs = a.T.copy() if trans_a else a, *of_a, b.T.copy() if trans_b else b, *of_b, c, *of_y
        arguments = {"transA": trans_a, "transB": trans_b, "alpha": float(alpha), **MICROSOFT}
        check_bits(expected, "QGemm", *inputs, **arguments)
        if kind == "usual" and left == U8 and not onnxruntime_saturates(left, right):
            (theirs,) = in_onnxruntime("QGemm", *inputs, **arguments)
            assert_nearly_same_codes(theirs, expected) if of_y else np.testing.assert_allclose(theirs, expected, 1e-6)


@each_byte_pair
@pytest.mark.parametrize("dtype", FLOATS[:2], ids=str)
def test_integer_products_to_floats_round_once(random, left, right, dtype):
    a, b = codes(random, left, (2, 3, 9)), codes(random, right, (9, 20))
    zeros, bias = (codes(random, left), codes(random, right, (20,))), samples.draw(random, "normal", dtype, (20,))
    factors = [scales(random, "usual", shape, 0.01).astype(dtype) for shape in [(), (20,)]]
    values = real(a, factors[0], zeros[0]) @ real(b, factors[1], zeros[1]) + exact(bias)
    expected, inputs = oracle.rounded(values.flat, dtype, values.shape), (a, b, *factors, *zeros, bias)
    check_bits(expected, "MatMulIntegerToFloat", *inputs, **MICROSOFT)
    if dtype == np.float32 and left == U8 and not onnxruntime_saturates(left, right):
        np.testing.assert_allclose(in_onnxruntime("MatMulIntegerToFloat", *inputs, **MICROSOFT)[0], expected, atol=1e-5)


@pytest.mark.parametrize("dtype", BYTES, ids=str)
def test_dynamic_quantize_matmul_follows_its_steps(random, dtype):
    a, b, bias = samples.draw(random, "normal", FLOATS[0], (2, 3, 40)), codes(random, dtype, (40, 5)), f(5)
    b = b // 2 if onnxruntime_saturates(U8, dtype) else b
    of_b = scales(random, "usual", (5,), 0.01), codes(random, dtype, (5,))
    values = real(*in_reference("DynamicQuantizeLinear", a, outputs=3)) @ real(b, *of_b) + 1
    expected = oracle.rounded(values.flat, FLOATS[0], values.shape)
    check_bits(expected, "DynamicQuantizeMatMul", a, b, *of_b, bias, **MICROSOFT)
    np.testing.assert_allclose(
        in_onnxruntime("DynamicQuantizeMatMul", a, b, *of_b, bias, **MICROSOFT)[0], expected, atol=1e-4
    )
    a[0, 0, 0] = np.inf
    check_bits(f(2, 3, 5) * np.float32("nan"), "DynamicQuantizeMatMul", a, b, *of_b, bias, **MICROSOFT)
    check_bits(f(2, 3, 5), "DynamicQuantizeMatMul", np.zeros_like(a), b, *of_b, bias, **MICROSOFT)


def packed(numbers, bits):
    planes = np.unpackbits(numbers[..., None], axis=-1, count=bits, bitorder="little")
    return np.packbits(planes.reshape(*numbers.shape[:-1], -1), axis=-1, bitorder="little")


@pytest.mark.parametrize("dtype", FLOATS[:3], ids=str)
@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("zeros", ["absent", "packed", "float"])
def test_matmul_nbits_follows_its_steps(random, dtype, bits, zeros):
    n, k, size = [(27, 37, 16), (3, 300, 32), (2, 530, 512)][random.integers(3)]
    blocks = -(-k // size)
    weights, zero_points = (random.integers(0, 2**bits, shape, U8) for shape in [(n, blocks, size), (n, blocks)])
    a, scale, bias, fractions = (
        samples.draw(random, "normal", dtype, s) for s in [(2, k), (n, blocks), (n,), (n, blocks)]
    )
    given, zero_points = {
        "absent": (None, np.full((n, blocks), 2 ** (bits - 1))),
        "packed": (packed(zero_points, bits), zero_points),
        "float": (fractions, fractions),
    }[zeros]
    listed = np.int32(random.permutation(k) // size) if random.random() < 0.3 else None
    block = np.arange(k) // size if listed is None else listed
    b = oracle.rounded(real(weights.reshape(n, -1)[:, :k], scale[:, block], zero_points[:, block]).flat, dtype, (n, k))
    expected = oracle.rounded((exact(a) @ exact(b).T + exact(bias)).flat, dtype, (2, n))
    inputs = a, packed(weights, bits), scale, given, listed, bias
    arguments = {"K": k, "N": n, "bits": bits, "block_size": size, **MICROSOFT}
    check_bits(expected, "MatMulNBits", *inputs, **arguments)
    if dtype == np.float32 and size < 512 and listed is None and (zeros != "float" or bits == 4):
        np.testing.assert_allclose(
            in_onnxruntime("MatMulNBits", *inputs, **arguments)[0], expected, atol=1e-4 * 2**bits
        )


NBITS = {"K": 16, "N": 2, "block_size": 16, **MICROSOFT}


def test_matmul_nbits_with_empty_or_flat_operands():
    check_bits(f(3, 2), "MatMulNBits", f(3, 16) * np.nan, u(0, 1, 8), f(0), None, None, f(2), **NBITS)
    check_bits(f(2) * 8, "MatMulNBits", f(16), u(2, 1, 8), f(2), u(2) * ZERO, accuracy_level=4, **NBITS)


@pytest.mark.parametrize(
    ("rule", "op", "inputs", "arguments"),
    [
        ("attribute.value", "MatMulNBits", [f(16), u(2, 1, 8), f(2)], NBITS | {"bits": 0}),
        ("broadcast.one-way", "MatMulInteger", [u(2, 3), u(3, 4), u(2, 3)], {}),
        ("conv.bias", "QLinearConv", [u(1, 1, 2), ONE, ZERO, u(2, 1, 1), ONE, ZERO, ONE, ZERO, np.int32([1])], {}),
        ("conv.channels", "ConvInteger", [u(1, 2, 2), u(2, 1, 1)], {}),
        ("matmul.bias", "DynamicQuantizeMatMul", [f(2, 3), u(3, 4), ONE, None, f(3)], MICROSOFT),
        ("matmul.inner", "MatMulInteger", [u(2, 3), u(2, 3)], {}),
        ("matmul.inner", "MatMulNBits", [f(15), u(2, 1, 8), f(2)], NBITS),
        ("nbits.block", "MatMulNBits", [f(16), u(2, 1, 8), f(2)], NBITS | {"block_size": 24}),
        ("nbits.block", "MatMulNBits", [f(16), u(2, 1, 8), f(2), None, np.ones(16, np.int32)], NBITS),
        ("nbits.shape", "MatMulNBits", [f(16), u(2, 1, 16), f(2)], NBITS),
        ("nbits.shape", "MatMulNBits", [f(16), u(2, 1, 8), f(2), u(1)], NBITS),
        ("quantize.scale", "ConvInteger", [u(1, 1, 2), u(2, 1, 1), ZERO, u(3)], {}),
        ("quantize.scale", "MatMulInteger", [u(2, 3), u(3, 4), ZERO, u(3)], {}),
        ("quantize.zero-point", "QGemm", [u(1, 1), ONE, ZERO, u(1, 1), ONE, ZERO, None, ONE], MICROSOFT),
        ("quantize.zero-point", "QLinearMatMul", [u(2, 3), f(2), ZERO, u(3, 4), ONE, ZERO, ONE, ZERO], {}),
        ("scalar.shape", "ConvInteger", [u(1, 2, 2), u(2, 2, 1), u(2)], {}),
        ("support.feature", "MatMulIntegerToFloat", [u(2, 2), u(2, 2), f(2), ONE], MICROSOFT),
        ("support.feature", "MatMulNBits", [f(16), u(2, 1, 8), f(2)], NBITS | {"weight_prepacked": 1}),
        ("type.mismatch", "MatMulNBits", [f(16), u(2, 1, 8), f(2), np.float16([1, 1])], NBITS),
    ],
)
def test_rules(rule, op, inputs, arguments):
    assert_refused(rule, op, *inputs, **arguments)

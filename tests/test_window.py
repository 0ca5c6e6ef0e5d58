"""ConvTranspose, LpPool, MaxUnpool and Col2Im."""

import collections
import itertools
import math

import gmpy2
import numpy as np
import pytest
from gmpy2 import mpq

import oracle
from image_peers import check_near, in_onnxruntime, in_reference
from samples import draw, each_kind
from support import assert_refused, assert_same_bits, check_bits, each_float, ints, run, run_unpredictable


def ones(*shape):
    return np.ones(shape, np.float32)


def normal(random, *shape):
    return random.standard_normal(shape).astype(np.float32)


def conv_transpose(x, w, bias, *, group, strides, dilations, pads, output_padding):
    """Scatters each product to its output."""
    rank, channels, maps = x.ndim - 2, x.shape[1] // group, w.shape[1]
    spans = (np.array(x.shape[2:]) - 1) * strides + (np.array(w.shape[2:]) - 1) * dilations + 1
    shape = (len(x), maps * group, *(spans + output_padding - pads[:rank] - pads[rank:]).tolist())
    terms, xs, ws = collections.defaultdict(list), oracle.floats(x), oracle.floats(w)
    for (n, c, *i), (m, *k) in itertools.product(np.ndindex(*x.shape), np.ndindex(*w.shape[1:])):
        place = (i[a] * strides[a] + k[a] * dilations[a] - pads[a] for a in range(rank))
        terms[(n, c // channels * maps + m, *place)].append(oracle.times(xs[(n, c, *i)].item(), ws[(c, m, *k)].item()))
    sums = (oracle.total([0.0, *terms[at], 0.0 if bias is None else float(bias[at[1]])]) for at in np.ndindex(*shape))
    return oracle.rounded(sums, x.dtype, shape)


def some_conv_transpose(random, rank, values, most):
    size, kernel, strides, dilations = random.integers(1, most + 1, (4, rank))
    group, channels, maps = random.integers(1, 3, 3).tolist()
    extra = random.integers(0, strides)
    room = (size - 1) * strides + (kernel - 1) * dilations + extra
    begins = random.integers(0, room // 2 + 1)
    attributes = {"group": group, "strides": strides.tolist(), "dilations": dilations.tolist()}
    attributes |= {
        "pads": [*begins.tolist(), *random.integers(0, room // 2 + 1).tolist()],
        "output_padding": extra.tolist(),
    }
    bias = values((group * maps,)) if random.integers(2) else None
    return (values((2, group * channels, *size)), values((group * channels, maps, *kernel)), bias), attributes


@each_float
@each_kind
def test_conv_transpose_rounds_once(random, dtype, kind):
    for rank, most in [(1, 6), (1, 6), (2, 3), (3, 2)]:
        inputs, attributes = some_conv_transpose(random, rank, lambda shape: draw(random, kind, dtype, shape), most)
        check_bits(conv_transpose(*inputs, **attributes), "ConvTranspose", *inputs, **attributes)


def test_conv_transpose_agrees_with_peers(random):
    for rank, most in [(1, 12), (2, 6), (3, 4)] * 30:
        inputs, attributes = some_conv_transpose(random, rank, lambda shape: normal(random, *shape), most)
        # onnx.reference fails on some groups, and is slow.
        peers = [in_onnxruntime] + [in_reference] * (attributes["group"] == 1 and rank == 1)
        check_near(peers, "ConvTranspose", *inputs, **attributes)
    x, w = normal(random, 1, 40, 700), normal(random, 40, 20, 16)
    check_near([in_onnxruntime], "ConvTranspose", x, w, normal(random, 20), strides=[8], pads=[4, 4])


@pytest.mark.parametrize("auto_pad", ["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])
def test_conv_transpose_finds_its_pads(random, auto_pad):
    x, w = normal(random, 1, 2, 4, 5), normal(random, 2, 3, 3, 5)
    for extra in ({}, {"output_shape": [8, 11]}, {"output_padding": [1, 0]}):
        check_near([in_onnxruntime], "ConvTranspose", x, w, strides=[2, 2], auto_pad=auto_pad, **extra)


def test_conv_transpose_readings():
    x, w = np.array([[[1, 2]]], np.float32), np.array([[[1, 10]]], np.float32)

    def row(*inputs, **attributes):
        return run("ConvTranspose", *inputs, **attributes).ravel().tolist()

    assert row(x, w, strides=[4], auto_pad="SAME_LOWER") == [1, 10, 0, 0, 2, 20, 0, 0]
    assert row(x, w, output_shape=[2], pads=[5, 5]) == [12, 20]
    assert row(x, w, output_shape=[2], opset=1) == [1, 12]
    assert row(x, w, output_padding=[1], opset=1) == [1, 12, 20, 0]
    assert row(x, w * np.inf, strides=[3]) == [np.inf, np.inf, 0, np.inf, np.inf]
    assert row(x, w, strides=[2**62], pads=[2**62 - 1, 0]) == [0, 2, 20]
    assert row(ones(1, 0, 2), ones(0, 1, 2), ones(1)) == [1, 1, 1]
    assert row(ones(1, 1, 0), ones(1, 1, 3)) == [0, 0]


def some_window(random, rank):
    kernel, strides, dilations = random.integers(1, 4, (3, rank))
    pads = random.integers(0, np.tile(kernel, 2))
    size = (kernel - 1) * dilations + random.integers(1, 4, rank)
    return (
        size.tolist(),
        kernel.tolist(),
        {"strides": strides.tolist(), "dilations": dilations.tolist(), "pads": pads.tolist()},
    )


def norm(terms, p):
    if any(map(oracle.is_special, terms)):
        return sum(abs(term) for term in terms if oracle.is_special(term))
    total = sum((abs(mpq(term)) ** p for term in terms), mpq(0))
    # A root to 1200 binary places, with one more that says whether it is exact.
    root, is_exact = gmpy2.iroot(gmpy2.mpz(total * 2 ** (1200 * p)), p)
    return mpq(2 * root + (not is_exact), 2**1201)


@each_float
@each_kind
def test_lp_pool_rounds_once(random, dtype, kind):
    for rank, p in [(1, 1), (2, 2), (2, 3), (1, 5)]:
        size, kernel, attributes = some_window(random, rank)
        x, ceil_mode = draw(random, kind, dtype, (1, 2, *size)), int(random.integers(2))
        shape, windows = oracle.windows(size, kernel, *attributes.values(), ceil_mode)
        cells = itertools.product(oracle.floats(x)[0], windows)
        norms = (norm([plane[at].item() for _, at in window if oracle.inside(at, size)], p) for plane, window in cells)
        attributes |= {"kernel_shape": kernel, "p": p, "ceil_mode": ceil_mode}
        check_bits(oracle.rounded(norms, dtype, (1, 2, *shape)), "LpPool", x, **attributes)


def test_lp_pool_agrees_with_onnxruntime(random):
    for rank in (1, 2, 3) * 5:
        size, kernel, attributes = some_window(random, rank)
        attributes |= {"kernel_shape": kernel, "p": int(random.integers(1, 4))}
        check_near([in_onnxruntime], "LpPool", normal(random, 2, 2, *size), opset=18, **attributes)


def test_lp_pool_of_fractional_and_vast_orders():
    x = np.array([[[1, -4, 9]]], np.float32)
    assert run("LpPool", x, kernel_shape=[2], p=0.5, opset=1).tolist() == [[[9, 25]]]
    assert run("LpPool", x, kernel_shape=[2], p=2**63 - 1).tolist() == [[[4, 9]]]


@each_float
def test_max_unpool_puts_the_maxima_back(random, dtype):
    for rank in (1, 2, 3) * 4:
        size, kernel, attributes = some_window(random, rank)
        attributes = {"kernel_shape": kernel, "strides": attributes["strides"], "pads": attributes["pads"]}
        x = draw(random, "normal", dtype, (2, 2, *size))
        maxima, indices = run("MaxPool", x, outputs=2, **attributes)
        expected = np.zeros_like(x)
        expected.flat[indices.ravel()] = maxima.ravel()
        assert_same_bits(run("MaxUnpool", maxima, indices, ints(*x.shape), **attributes), expected)


def test_max_unpool_shapes_and_repeats(random):
    x, indices = normal(random, 1, 2, 2, 2), random.permutation(24)[:8].reshape(1, 2, 2, 2)
    check_near(
        [in_onnxruntime, in_reference], "MaxUnpool", x, indices, kernel_shape=[2, 2], strides=[2, 2], pads=[1, 0, 0, 0]
    )
    x, window = np.array([[[1], [2]]], np.float32), {"kernel_shape": [2], "strides": [2]}
    y = run("MaxUnpool", x, ints(0, 2).reshape(1, 2, 1), ints(1, 2, 3), **window)
    assert y.tolist() == [[[1, 0, 2], [0, 0, 0]]]
    y = run_unpredictable("unpool.repeated", "MaxUnpool", x, ints(1, 1).reshape(1, 2, 1), **window)
    assert y.ravel().tolist() == [0, 2, 0, 0]


def some_col2im(random, rank, values):
    """The inputs, the attributes, and the terms of each element of the image."""
    size, kernel, attributes = some_window(random, rank)
    windows = oracle.windows(size, kernel, *attributes.values())[1]
    x = values((2, 2, math.prod(kernel), len(windows)))
    terms = {at: [] for at in np.ndindex(2, 2, *size)}
    for n, c, tap, block in np.ndindex(*x.shape):
        terms.get((n, c, *windows[block][tap][1]), []).append(x[n, c, tap, block])
    return (x.reshape(2, -1, len(windows)), ints(*size), ints(*kernel)), attributes, list(terms.values())


@each_float
@each_kind
def test_col2im_rounds_once(random, dtype, kind):
    for rank in (2, 2, 3):
        inputs, attributes, terms = some_col2im(random, rank, lambda shape: draw(random, kind, dtype, shape))
        sums = (oracle.total([0.0, *map(float, own)]) for own in terms)
        check_bits(oracle.rounded(sums, dtype, (2, 2, *inputs[1])), "Col2Im", *inputs, **attributes)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint16, np.int64, np.complex64, np.complex128])
def test_col2im_on_other_types(random, dtype):
    def values(shape):
        real, imaginary = random.integers(0, 2, shape) * random.integers(-128, 128, (2, *shape))
        return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)

    for _ in range(5):
        inputs, attributes, terms = some_col2im(random, 2, values)
        expected = [np.add.reduce(np.array(own, dtype), dtype=dtype) for own in terms]
        assert run("Col2Im", *inputs, **attributes).ravel().tolist() == expected


def test_col2im_agrees_with_peers_and_moves_strings(random):
    for rank in (2, 2, 2, 3):
        inputs, attributes, _ = some_col2im(random, rank, lambda shape: normal(random, *shape))
        # In three dimensions, onnxruntime differs at times from both the oracle and onnx.reference.
        check_near([in_reference] + [in_onnxruntime] * (rank == 2), "Col2Im", *inputs, **attributes)
    check_near([in_onnxruntime], "Col2Im", normal(random, 1, 18, 38 * 48), ints(40, 50), ints(3, 3))
    words = np.array([[["a", "b"]]], object)
    assert run("Col2Im", words, ints(1, 3), ints(1, 1), strides=[1, 2]).ravel().tolist() == ["a", "", "b"]


LINE, INDEX = ones(1, 1, 1), ints(0).reshape(1, 1, 1)


@pytest.mark.parametrize(
    ("rule", "op", "inputs", "attributes"),
    [
        ("attribute.value", "LpPool", [LINE], {"kernel_shape": [1], "p": 0}),
        ("col2im.blocks", "Col2Im", [ones(1, 1, 3), ints(2, 2), ints(1, 1)], {}),
        ("col2im.blocks", "Col2Im", [ones(1, 3, 1), ints(2, 2), ints(2, 2)], {}),
        ("col2im.shape", "Col2Im", [LINE, ints(1, 1), ints(1, 1, 1)], {}),
        ("col2im.shape", "Col2Im", [ones(1, 1), ints(1, 1), ints(1, 1)], {}),
        ("conv.bias", "ConvTranspose", [LINE, ones(1, 2, 1), ones(1)], {}),
        ("conv.channels", "ConvTranspose", [LINE, ones(2, 1, 1)], {}),
        ("conv.group", "ConvTranspose", [LINE, LINE], {"group": 2}),
        ("conv.output-padding", "ConvTranspose", [LINE, LINE], {"strides": [2], "output_padding": [2]}),
        ("limit.size", "ConvTranspose", [ones(1, 1, 3), LINE], {"strides": [2**62]}),
        ("type.arithmetic", "Col2Im", [np.full((1, 2, 2), "a", object), ints(1, 3), ints(1, 2)], {}),
        ("unpool.index", "MaxUnpool", [LINE, INDEX + 2], {"kernel_shape": [2]}),
        ("unpool.index", "MaxUnpool", [LINE, INDEX - 1], {"kernel_shape": [2]}),
        ("unpool.shape", "MaxUnpool", [ones(1, 1, 2), INDEX], {"kernel_shape": [2]}),
        ("unpool.shape", "MaxUnpool", [LINE, INDEX, ints(1, 2, 2)], {"kernel_shape": [2]}),
        ("window.length", "ConvTranspose", [LINE, LINE], {"output_shape": [1, 1, 1]}),
        ("window.range", "Col2Im", [LINE, ints(1, 1), ints(1, -1)], {}),
        ("window.size", "ConvTranspose", [LINE, LINE], {"pads": [1, 1]}),
    ],
)
def test_rules(rule, op, inputs, attributes):
    assert_refused(rule, op, *inputs, **attributes)

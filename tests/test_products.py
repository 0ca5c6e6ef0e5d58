"""Gemm of any rank, and GroupedMatMul."""

import itertools

import numpy as np
import pytest

import oracle
from samples import draw, each_kind
from stepwise import inferred_shape, ones
from support import assert_refused, check_bits, each_float, ints, run


@each_float
@each_kind
def test_gemm_of_any_rank(kind, dtype, random):
    for leading, flip_a, flip_b in itertools.product([(), (2, 3), (2, 1, 7)], (0, 1), (0, 1)):
        shape = (*leading, 3)
        a, b = draw(random, kind, dtype, (*leading, 5)), draw(random, kind, dtype, (5, 3))
        c = draw(random, kind, dtype, [random.choice([1, size]) for size in shape[random.integers(2) :]] or [1])
        expected = oracle.gemm(a.reshape(-1, 5), b, np.broadcast_to(c, shape).reshape(-1, 3), 0.3, -2).reshape(shape)
        a, b = a.swapaxes(-1, -2) if flip_a and leading else a, b.T if flip_b else b
        check_bits(expected, "Gemm", a, b, c, alpha=0.3, beta=-2.0, transA=flip_a, transB=flip_b, opset=29)


@pytest.mark.parametrize("numerics", [None, "float32-sequential"])
@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_a_large_transposed_stack(dtype, numerics, random):
    a, b, c = (random.integers(-9, 9, shape).astype(dtype) for shape in [(3, 300, 70), (300, 40), (70, 1)])
    y = run("Gemm", a, b, c, transA=1, opset=29, numerics=numerics)
    np.testing.assert_array_equal(y, a.swapaxes(1, 2) @ b + c, strict=True)


def test_c_times_zero_is_no_term_from_opset_29():
    inputs = ones(1, 2), ones(2, 2), np.float32([np.inf, np.nan])
    check_bits(np.float32([[2, 2]]), "Gemm", *inputs, beta=0.0, opset=29)
    check_bits(np.float32([[np.nan, np.nan]]), "Gemm", *inputs, beta=0.0, opset=28)


@each_float
@each_kind
@pytest.mark.parametrize("depth", [0, 9])
def test_grouped_matmul(depth, kind, dtype, random):
    x, weights, bias = (draw(random, kind, dtype, shape) for shape in [(5, depth), (4, depth, 3), (4, 3)])
    for flip, given, index_type in [(0, bias, np.int64), (1, None, np.int32)]:
        groups = random.choice([0, 2, 3], (5, 2)).astype(index_type)
        rows = [[oracle.gemm(x[[m]], weights[g], given if flip else bias[g])[0] for g in groups[m]] for m in range(5)]
        stack = weights.swapaxes(1, 2) if flip else weights
        check_bits(np.array(rows), "GroupedMatMul", x, stack, groups, given, transB=flip, opset=29)


def test_grouped_matmul_follows_the_datapath():
    inputs = np.float32([[2**24, 1, 1]]), ones(1, 3, 1), ints([0])
    assert run("GroupedMatMul", *inputs, opset=29) == 2**24 + 2
    assert run("GroupedMatMul", *inputs, opset=29, numerics="float32-sequential") == 2**24


def test_shapes_follow_from_partial_facts():
    assert inferred_shape("Gemm", [ones(2, 3, 4), ones(3, 5)], [(0, 0), (1, 0)], [None, 4, 5], transA=1, opset=29)
    inputs = [ones(1, 2), ones(3, 2, 4), ints([0, 1]), ones(3, 4)]
    assert inferred_shape("GroupedMatMul", inputs, [(0, 0), (1, 2), (2, 1)], [1, None, 4], opset=29)
    assert run("GroupedMatMul", ones(2, 2), ones(0, 2, 4), ints([], []), opset=29).shape == (2, 0, 4)


@pytest.mark.parametrize(
    ("rule", "op", "inputs", "attributes"),
    [
        ("broadcast.one-way", "Gemm", [ones(2), ones(2, 3), ones(1, 3)], {"beta": 0.0}),
        ("gemm.rank", "Gemm", [ones(), ones(1, 1)], {}),
        ("gemm.rank", "Gemm", [ones(1, 1), ones(1, 1, 1)], {}),
        ("gemm.rank", "Gemm", [ones(1, 1, 1), ones(1, 1)], {"opset": 28}),
        ("matmul.inner", "Gemm", [ones(2, 3, 2), ones(2, 2)], {"transA": 1}),
        ("grouped.index", "GroupedMatMul", [ones(1, 2), ones(3, 2, 4), ints([3])], {}),
        ("grouped.index", "GroupedMatMul", [ones(1, 2), ones(3, 2, 4), ints([-1])], {}),
        ("grouped.shape", "GroupedMatMul", [ones(2), ones(3, 2, 4), ints([0])], {}),
        ("grouped.shape", "GroupedMatMul", [ones(1, 2), ones(3, 2, 4), ints([0])], {"transB": 1}),
        ("grouped.shape", "GroupedMatMul", [ones(1, 2), ones(3, 2, 4), ints([0], [0])], {}),
        ("grouped.shape", "GroupedMatMul", [ones(1, 2), ones(3, 2, 4), ints([0]), ones(4)], {}),
    ],
)
def test_rule(rule, op, inputs, attributes):
    assert_refused(rule, op, *inputs, **{"opset": 29} | attributes)

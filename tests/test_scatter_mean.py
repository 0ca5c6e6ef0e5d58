"""Scattering with the reduction 'mean', and tuples of int32 indices."""

import numpy as np
import pytest

import oracle
from samples import draw, each_kind
from support import assert_refused, assert_same_bits, check_bits, each_float, ints, run

MEAN = {"reduction": "mean", "opset": 29}


def check_means(mean, values, random):
    """Rows 0 to 2 get a few updates, or more than a chunk, and row 3 none."""
    for count, width in [(7, 5), (800, 1)]:
        x, updates, rows = values((4, width)), values((count, width)), random.integers(0, 3, count)
        expected = x.copy()
        for row in set(rows):
            expected[row] = mean(np.concatenate([x[[row]], updates[rows == row]]).T)
        indices = (rows - 4 * random.integers(0, 2, count))[:, None]
        check_bits(expected, "ScatterND", x, indices.astype(np.int32), updates, **MEAN)
        check_bits(expected, "ScatterElements", x, np.repeat(indices, width, 1), updates, **MEAN)


@each_float
@each_kind
def test_a_mean_of_floats_is_rounded_once(kind, dtype, random):
    def mean(groups):
        return oracle.rounded(map(oracle.mean, oracle.floats(groups).tolist()), dtype)

    check_means(mean, lambda shape: draw(random, kind, dtype, shape), random)


@pytest.mark.parametrize("dtype", [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)])
def test_a_mean_of_integers_is_floored_and_never_overflows(dtype, random):
    def mean(groups):
        return np.array([sum(group) // len(group) for group in groups.tolist()], dtype)

    limits = np.iinfo(dtype)
    check_means(mean, lambda shape: random.integers(limits.min, limits.max, shape, dtype, endpoint=True), random)


def test_tuples_of_length_0_address_the_whole_tensor():
    check_bits(np.float32([3, 4]), "ScatterND", np.float32([1, 2]), ints([], []), np.float32([[3, 4], [5, 6]]), **MEAN)


def test_gather_by_int32_tuples():
    x, indices = np.arange(24).reshape(2, 3, 4), np.int32([[[2, -1], [0, 1]], [[-3, 0], [1, 2]]])
    assert_same_bits(run("GatherND", x, indices, batch_dims=1, opset=29), ints([11, 1], [12, 18]))
    assert_refused("gather.index", "GatherND", x, np.int32([[2]]), opset=29)
    assert_refused("type.constraint", "GatherND", x, np.int32([[0]]), opset=28)


@pytest.mark.parametrize(("op", "indices"), [("ScatterElements", ints(0)), ("ScatterND", ints([0]))])
def test_where_there_is_no_mean(op, indices):
    for x in (np.array([True]), np.complex64([1]), np.array(["a"], object)):
        assert_refused("scatter.reduction", op, x, indices, x, **MEAN)
    assert_refused("attribute.value", op, np.ones(1), indices, np.ones(1), **MEAN | {"opset": 28})

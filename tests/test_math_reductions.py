"""Reductions, scans, normalisations and losses equal their formulas."""

import functools
import itertools
import math
import operator

import numpy as np
import pytest

import goldref
import math_oracle as formulas
import oracle
from samples import draw, each_kind
from support import (
    FLOATS,
    assert_refused,
    assert_same_bits,
    bits_of,
    check_bits,
    each_float,
    ints,
    parse,
    run,
    run_unpredictable,
)

each_wide_integer = pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint32, np.uint64])

REDUCTIONS = {
    "ReduceL1": formulas.l1,
    "ReduceL2": formulas.l2,
    "ReduceLogSum": formulas.log_sum,
    "ReduceLogSumExp": formulas.log_sum_exp,
    "ReduceProd": lambda row: math.prod(row, start=1.0),
    "ReduceSumSquare": formulas.sum_square,
}


def f(*shape):
    return np.ones(shape, np.float32)


def wrap(values, dtype, shape):
    return np.array([value % 2**64 for value in values], np.uint64).astype(dtype).reshape(shape)


@each_float
@each_kind
def test_reductions(kind, dtype, random):
    for shape, axes in [((1, 270), [1]), ((3, 20), [0]), ((3, 3, 2), [0, 2]), ((5,), []), ((2, 0), [1]), ((), [])]:
        x = draw(random, kind, dtype, shape)
        rows, kept = formulas.groups_of(x, axes)
        for op, formula in REDUCTIONS.items():
            expected = oracle.rounded(map(formula, rows), dtype, kept)
            check_bits(expected, op, x, ints(*axes), keepdims=0, noop_with_empty_axes=1)


@each_float
def test_log_sum_exp_keeps_a_tail_of_any_size(dtype):
    x = np.array([[0, -9], [0, -80], [0, -700], [0, -60000], [-60000, -60000], [-np.inf, -np.inf], [np.inf, 1]], dtype)
    expected = oracle.rounded(map(formulas.log_sum_exp, oracle.floats(x).tolist()), dtype)
    check_bits(expected, "ReduceLogSumExp", x, ints(1), keepdims=0)


def test_norms_that_are_exactly_ties_round_to_even():
    check_bits(np.float16([2056]), "ReduceL2", np.float16([3, 4]) * 411)
    check_bits(np.float16([[[2080]]]), "GlobalLpPool", np.float16([[[1, 6, 8]]]) * 231, p=3)
    check_bits(np.float16([[[2060]]]), "GlobalLpPool", np.float16([[[1, 6, 8]]]) * 229, p=3)


@each_wide_integer
def test_integer_reductions(dtype, random):
    info = np.iinfo(dtype)
    for shape, axes in [((4, 40), [1]), ((3, 20), [0]), ((6,), [])]:

        def check(op, x, formula, axes=axes):
            rows, kept = formulas.groups_of(x, axes)
            expected = wrap((int(formula(row)) for row in rows), dtype, kept)
            check_bits(expected, op, x, ints(*axes), keepdims=0, noop_with_empty_axes=1)

        x = random.integers(info.min, info.max, shape, dtype, endpoint=True)
        x.flat[0] = info.min
        check("ReduceL1", x, formulas.l1)
        check("ReduceSumSquare", x, formulas.sum_square)
        check("ReduceProd", x | 1, math.prod)
        check("ReduceL2", x // 8, formulas.l2)
        check("ReduceLogSum", np.maximum(x, 1), formulas.log_sum)
        check("ReduceLogSumExp", x // 2, formulas.log_sum_exp)
        check("ReduceLogSumExp", random.integers(max(info.min, -9), 3, shape, dtype), formulas.log_sum_exp)


@pytest.mark.parametrize(
    ("op", "x", "written"),
    [
        ("ReduceL2", np.int32([-(2**31)]), 2**31 - 1),
        ("ReduceL2", np.uint64([2**64 - 1] * 3), 2**64 - 1),
        ("ReduceLogSum", np.int64([3, -4]), -(2**63)),
        ("ReduceLogSum", np.uint32([]), 0),
        ("ReduceLogSumExp", np.int32([]), -(2**31)),
        ("ReduceLogSumExp", np.int64([2**63 - 1] * 3), 2**63 - 1),
    ],
)
def test_an_integer_result_out_of_range_saturates(op, x, written):
    assert run_unpredictable("reduce.range", op, x).tolist() == [written]


@each_float
@each_kind
def test_global_lp_pool(kind, dtype, random):
    for p, shape in [(1, (1, 2, 5)), (2, (2, 1, 4, 5)), (3, (1, 6, 3)), (4, (1, 2, 0)), (70, (1, 1, 2))]:
        x = draw(random, kind, dtype, shape)
        rows, kept = formulas.groups_of(x, range(2, x.ndim))
        expected = oracle.rounded((formulas.lp(row, p) for row in rows), dtype, kept + (1,) * (x.ndim - 2))
        check_bits(expected, "GlobalLpPool", x, p=p)


@pytest.mark.parametrize("dtype", [FLOATS[0], FLOATS[1], FLOATS[3]], ids=str)
@pytest.mark.parametrize("p", [0.5, 2.5, 1e6])
def test_global_lp_pool_of_a_fractional_or_huge_order_is_stepped(p, dtype, random):
    def steps(row):
        top = max(map(abs, row))
        if top == 0:
            return 0.0
        powers = [oracle.nearest(oracle.power(abs(x) / top, p), np.float64) for x in row]
        return oracle.times(top, oracle.power(oracle.nearest(oracle.total(powers), np.float64), 1 / p))

    x = np.concatenate([draw(random, kind, dtype, (1, 6, 3)) for kind in ("normal", "ties", "sparse", "huge")])
    expected = oracle.rounded(map(steps, formulas.groups_of(x, [2])[0]), dtype, (4, 6, 1))
    check_bits(expected, "GlobalLpPool", x, p=p, opset=1)
    special = np.array([[[np.nan, np.inf, 1], [1, -np.inf, 0]]], dtype)
    check_bits(np.array([[[np.nan], [np.inf]]], dtype), "GlobalLpPool", special, p=p, opset=1)


def scanned(x, axis, step, identity, exclusive, reverse):
    """The running results along the axis, in the row-major order of x."""
    rows, kept = formulas.groups_of(x, [axis])
    order = slice(None, None, -1 if reverse else 1)
    results = np.empty((len(rows), x.shape[axis]), object)
    for result, row in zip(results, rows, strict=True):
        running = list(itertools.accumulate(row[order], step))
        result[order] = [identity, *running[:-1]] if exclusive else running
    return np.moveaxis(results.reshape(*kept, -1), -1, axis).ravel().tolist()


SCANS = [((2, 270), -1), ((3, 5, 4), 1), ((90, 3), 1), ((1, 3), 0), ((2, 6, 17), 1), ((2, 257), 0)]


@each_float
@each_kind
def test_running_sums_and_products(kind, dtype, random):
    for shape, axis in SCANS:
        x, (exclusive, reverse) = draw(random, kind, dtype, shape), random.integers(2, size=2).tolist()
        for op, step, identity in [("CumSum", lambda *ab: oracle.total(ab), 0.0), ("CumProd", operator.mul, 1.0)]:
            expected = oracle.rounded(scanned(x, axis, step, identity, exclusive, reverse), dtype, shape)
            check_bits(expected, op, x, np.int32(axis), exclusive=exclusive, reverse=reverse, opset=26)


@each_wide_integer
def test_integer_scans_wrap(dtype, random):
    for (shape, axis), exclusive, reverse in itertools.product(SCANS[1:], (0, 1), (0, 1)):
        x = random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
        for op, step, identity in [("CumSum", operator.add, 0), ("CumProd", operator.mul, 1)]:
            expected = wrap(scanned(x, axis, step, identity, exclusive, reverse), dtype, shape)
            check_bits(expected, op, x, np.int64(axis), exclusive=exclusive, reverse=reverse, opset=26)


def test_a_running_sum_that_is_never_decided_quickly_stays_linear():
    x = np.tile([1e300, 1e150, 1, -1e300, -1e150, -1], 20000)
    check = np.tile([1e300, 1e300, 1e300, 1e150, 1, 0], 20000)
    np.testing.assert_array_equal(run("CumSum", x, np.int64(0)), check)


@pytest.mark.parametrize("dtype", [*FLOATS, *map(np.dtype, ["int8", "uint16", "int32", "int64", "uint64"])], ids=str)
@pytest.mark.parametrize(("shape", "axis"), [((5, 300), 1), ((6, 300), 0), ((4, 7, 3), -2), ((3, 1), 1)], ids=str)
def test_arg_extremes_and_hardmax(shape, axis, dtype, random):
    if dtype in FLOATS:
        values = np.array([-np.inf, -1, -0.0, 0.0] * 20 + [1, np.inf, np.nan], dtype)
    else:
        info = np.iinfo(dtype)
        values = np.array([info.min, info.min + 1, 0, 1, info.max - 1, info.max], dtype)
    x = random.choice(values, shape)
    plain = oracle.floats(x) if dtype in FLOATS else x
    for op, find in {"ArgMax": np.argmax, "ArgMin": np.argmin}.items():
        check_bits(find(plain, axis, keepdims=True), op, x, axis=axis)
        last = shape[axis] - 1 - find(np.flip(plain, axis), axis)
        check_bits(last, op, x, axis=axis, keepdims=0, select_last_index=1)
    if dtype in FLOATS:
        expected = np.zeros(shape, dtype)
        np.put_along_axis(expected, np.argmax(plain, axis, keepdims=True), 1, axis)
        check_bits(expected, "Hardmax", x, axis=axis)


def test_hardmax_before_opset_13_spans_the_later_axes():
    assert run("Hardmax", np.float32([[[1, 2], [4, 3]]]), opset=11).tolist() == [[[0, 0], [1, 0]]]


@each_float
@each_kind
def test_lp_and_mean_variance_normalization(kind, dtype, random):
    for shape in [(12, 2), (3, 9), (1, 260)]:
        x = draw(random, kind, dtype, shape)
        for p in (1, 2):
            expected = oracle.by_rows(functools.partial(formulas.lp_normalize, p=p), x)
            check_bits(expected.T, "LpNormalization", x.T, p=p, axis=0)
        check_bits(oracle.by_rows(formulas.mean_variance_normalize, x), "MeanVarianceNormalization", x, axes=[-1])
    x = draw(random, kind, dtype, (2, 3, 2, 2))
    expected = oracle.by_rows(formulas.mean_variance_normalize, x.swapaxes(0, 1).reshape(3, 8))
    check_bits(expected.reshape(3, 2, 2, 2).swapaxes(0, 1), "MeanVarianceNormalization", x)


@each_float
@each_kind
@pytest.mark.parametrize(
    ("epsilon", "arguments"),
    [(0, {"opset": 9}), (formulas.single(1e-9), {}), (0, {"epsilon": 0.0}), (-0.5, {"epsilon": -0.5})],
    ids=str,
)
def test_the_epsilon_of_mean_variance_normalization(epsilon, arguments, kind, dtype, random):
    x = np.concatenate([draw(random, kind, dtype, (6, 4)), np.array([[3] * 4, [0, 1] * 2], dtype)])
    x = x.astype(np.float32) if dtype.name == "bfloat16" and "opset" in arguments else x
    expected = oracle.by_rows(functools.partial(formulas.mean_variance_normalize, epsilon=epsilon), x)
    check_bits(expected, "MeanVarianceNormalization", x, axes=[1], **{"opset": 29} | arguments)


def log_cum_sum_exp(row):
    return [formulas.log_sum_exp(row[: i + 1]) for i in range(len(row))]


@each_float
@each_kind
def test_log_cum_sum_exp(kind, dtype, random):
    for shape, axis in [((30,), 0), ((2, 5, 3), -2), ((3, 4), 1), ((2, 260), 0)]:
        x = draw(random, kind, dtype, shape)
        expected = np.moveaxis(oracle.by_rows(log_cum_sum_exp, np.moveaxis(x, axis, -1)), -1, axis)
        check_bits(expected, "LogCumSumExp", x, axis=axis, opset=29)


@each_float
def test_log_cum_sum_exp_of_special_values_and_vanishing_tails(dtype):
    x = np.array(list(itertools.product([-np.inf, -3000, -0.0, 1, np.inf, np.nan], repeat=3)), dtype)
    expected = oracle.by_rows(log_cum_sum_exp, x)
    check_bits(np.where(expected == 0, dtype.type(0), expected), "LogCumSumExp", x, axis=1, opset=29)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_log_cum_sum_exp_of_a_long_row_takes_linear_time(dtype, tiers):
    """Quadratic time would take hours. Only MPFR decides the sign of the second row's results."""
    count = 50_000
    y = run("LogCumSumExp", np.zeros(count, dtype), opset=29)
    assert_same_bits(y[::499], oracle.rounded(map(formulas.log_of, range(1, count + 1, 499)), y.dtype))
    assert tiers()["mpfr"] <= 1
    assert not bits_of(run("LogCumSumExp", np.r_[0, np.full(count, -2000)].astype(dtype), opset=29)).any()


@each_float
@each_kind
def test_local_response_normalization(kind, dtype, random):
    for size, *numbers in [(5, 1e-4, 0.75, 1), (2, 0.5, 0.3, 2), (3, 1, 1, 0), (9, 2, -0.5, 1), (2**40, -1, 2, 0.5)]:
        alpha, beta, bias = map(formulas.single, numbers)
        attributes = {"size": size, "alpha": alpha, "beta": beta, "bias": bias}
        x = draw(random, kind, dtype, (2, 3, 6))
        expected = oracle.by_rows(functools.partial(formulas.local_response, **attributes), x)
        check_bits(expected.swapaxes(1, 2), "LRN", x.swapaxes(1, 2), **attributes)


@pytest.mark.parametrize(("size", "alpha", "beta"), [(3, 2.0**48, 1.0), (45, 10 * 2.0**48, 0.5)])
def test_local_response_that_is_a_tie_though_its_divisor_is_two_thirds(size, alpha, beta):
    x = np.array([[2.0**-24, 2.0**-24]], np.float16)
    check_bits(x * 2, "LRN", x, size=size, alpha=alpha, beta=beta, bias=0.0)


@each_float
@each_kind
@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
def test_losses(reduction, kind, dtype, random):
    for shape, weighting, ignored in [((5, 3), None, None), ((2, 4, 3), np.abs, 1), ((6, 2), np.asarray, -7)]:
        scores, classes = draw(random, kind, dtype, shape), shape[1]
        labels = random.choice([*range(classes), ignored or 0], (shape[0], *shape[2:]))
        weights = weighting(draw(random, kind, dtype, classes)) if weighting else None
        factors = oracle.floats(weights).tolist() if weighting else [1.0] * classes
        attributes = {"reduction": reduction} | ({"ignore_index": ignored} if ignored else {})
        rows, flat = formulas.groups_of(scores, [1])[0], labels.ravel().tolist()
        kept = labels.shape if reduction == "none" else ()

        expected = oracle.rounded(formulas.losses(rows, flat, factors, **attributes), dtype, kept)
        check_bits(expected, "NegativeLogLikelihoodLoss", scores, labels, weights, **attributes)

        logs = [oracle.log_softmax(row) for row in rows]
        log_output = oracle.rounded(itertools.chain(*logs), dtype, (*labels.shape, classes))
        used = [factors[c] for c in flat if c != ignored]
        if reduction != "none" and any(w < 0 for w in used) and any(w > 0 for w in used):
            logs = [[oracle.nearest(y, np.float64) for y in row] for row in logs]
        loss = oracle.rounded(formulas.losses(logs, flat, factors, **attributes), dtype, kept)
        expected = [loss, np.moveaxis(log_output, -1, 1)]
        check_bits(
            expected, "SoftmaxCrossEntropyLoss", scores, labels.astype(np.int32), weights, outputs=2, **attributes
        )


def test_cross_entropies_that_cancel():
    check_bits(
        np.array(0, np.float32), "SoftmaxCrossEntropyLoss", f(2, 2), ints(0, 1), np.float32([1, -1]), reduction="sum"
    )


@pytest.mark.parametrize("op", ["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"])
@pytest.mark.parametrize(("scores", "labels"), [(f(0, 3), ints()), (f(2, 3), ints(5, 5)), (f(2, 0), ints(5, 5))])
def test_loss_of_no_samples(op, scores, labels):
    check_bits(np.zeros(labels.shape, np.float32), op, scores, labels, ignore_index=5, reduction="none")
    check_bits(np.array(0, np.float32), op, scores, labels, ignore_index=5, reduction="sum")
    check_bits(np.array(np.nan, np.float32), op, scores, labels, ignore_index=5)


@pytest.mark.parametrize(
    ("rule", "op", "inputs", "attributes"),
    [
        ("argmax.empty", "ArgMax", [f(0, 2)], {}),
        ("attribute.value", "GlobalLpPool", [f(1, 1, 1)], {"p": 0}),
        ("attribute.value", "LRN", [f(1, 1, 1)], {"size": 0}),
        ("attribute.value", "LpNormalization", [f(1)], {"p": 3}),
        ("attribute.value", "SoftmaxCrossEntropyLoss", [f(1, 1), ints(0)], {"reduction": "max"}),
        ("axis.range", "ArgMin", [f()], {}),
        ("axis.range", "CumSum", [f(2), np.int64(-(2**63))], {}),
        ("axis.range", "Hardmax", [f(2)], {"axis": 1}),
        ("axis.range", "LogCumSumExp", [f()], {"opset": 29}),
        ("axis.range", "LpNormalization", [f(2)], {"axis": -2}),
        ("axis.range", "MeanVarianceNormalization", [f(2, 2)], {}),
        ("loss.label", "NegativeLogLikelihoodLoss", [f(2, 3), ints(0, 3)], {}),
        ("loss.label", "SoftmaxCrossEntropyLoss", [f(2, 3), ints(-1, -2)], {"ignore_index": -1}),
        ("loss.shapes", "NegativeLogLikelihoodLoss", [f(2), ints(0, 0)], {}),
        ("loss.shapes", "NegativeLogLikelihoodLoss", [f(2, 3, 1), ints(0, 0)], {}),
        ("loss.shapes", "SoftmaxCrossEntropyLoss", [f(2, 3), ints(0, 0), f(2)], {}),
        ("norm.rank", "LRN", [f(3)], {"size": 1}),
        ("scalar.shape", "CumSum", [f(2), ints(0, 0)], {}),
    ],
)
def test_rule(rule, op, inputs, attributes):
    assert_refused(rule, op, *inputs, **attributes)


def test_shapes_follow_from_partial_facts():
    model = parse("""g (float[n, 3, 4] x, int64[2, w] labels, float[5] v) => (float[] a, int64[] b) {
        loss = SoftmaxCrossEntropyLoss<reduction = "none">(x, labels)  a = Add(loss, v)
        best = ArgMax<axis = 1, keepdims = 0>(x)  last = Constant<value_ints = [-1]>()  b = Squeeze(best, last) }""")
    assert [d.rule for d in goldref.validate(model)] == ["broadcast.shapes", "squeeze.size"]

"""More formulas in the arithmetic of oracle.py, written as the specification has them."""

import math

import gmpy2
import numpy as np
from gmpy2 import mpfr, mpq

from oracle import (
    NAN,
    apply,
    deviations,
    exp,
    floats,
    ieee,
    is_special,
    over,
    root,
    sigmoid,
    stand_in,
    times,
    total,
    variance,
)

NANO = mpq(1, 10**9)


def single(value):
    """A float attribute, as the model stores it."""
    return float(np.float32(value))


def circular(name):
    def function(x):
        x = max(min(x, 2000), -2000) if name in ("sinh", "cosh") and math.isfinite(x) else x
        rough = getattr(gmpy2, name)(mpfr(x))
        return apply(getattr(gmpy2, name), x) if gmpy2.is_regular(rough) and math.isfinite(x) else limit(x)

    def limit(x):
        with gmpy2.context(precision=300):
            value = getattr(gmpy2, name)(mpfr(x))
            return mpq(value) if gmpy2.is_regular(value) else float(value)

    return function


def is_nan(x):
    return isinstance(x, float) and math.isnan(x)


def expm1(x):
    return total([exp(x), -1])


def log1p(x):
    return ieee(np.log1p, x) if is_special(x) or x == 0 or x <= -1 else apply(gmpy2.log1p, x)


def elu(x, alpha=1.0):
    return times(alpha, expm1(x)) if x < 0 else x


def selu(x, alpha=1.67326319217681884765625, gamma=1.05070102214813232421875):
    return times(gamma, x if x > 0 else total([times(alpha, exp(x)), -alpha]))


def celu(x, alpha=1.0):
    inner = times(alpha, expm1(over(x, alpha)))
    return NAN if is_nan(x) else total([max(0.0, x), min(0.0, inner)])


def hard_sigmoid(x, alpha=0.20000000298023224, beta=0.5):
    line = total([times(alpha, x), beta])
    return NAN if is_nan(line) else max(0.0, min(1.0, line))


def hard_swish(x):
    return -0.0 if x == -math.inf else times(x, hard_sigmoid(x, mpq(1, 6)))


def leaky_relu(x, alpha=0.009999999776482582):
    return times(alpha, x) if x < 0 else x


def thresholded_relu(x, alpha=1.0):
    return x if x > alpha else 0.0


def shrink(x, lambd=0.5, bias=0.0):
    return total([x, bias]) if x < -lambd else total([x, -bias]) if x > lambd else 0.0


def softplus(x):
    return x if x > 2000 or is_nan(x) else 0.0 if x == -math.inf else apply(gmpy2.log1p, exp(x))


def softsign(x):
    return math.copysign(1, x) if math.isinf(x) else over(x, total([1, abs(x)]))


def mish(x):
    if is_special(x) or x < -2000:
        return -0.0 if x < 0 else x
    return times(x, apply(gmpy2.tanh, softplus(x)))


def swish(x, alpha=1.0):
    u = times(alpha, x)
    if u == -math.inf:
        return math.copysign(0, x)
    return times(x, mpq(1, 2**6000) if u < -2000 else sigmoid(u))


def remainder(a, b, fmod):
    if not math.isfinite(a) or is_nan(b) or b == 0:
        return NAN
    sign = a if fmod else b
    if math.isinf(b):
        return math.copysign(0, sign) if a == 0 else a if (a < 0) == (sign < 0) else b
    quotient = mpq(a) / mpq(b)
    return mpq(a) - (int(quotient) if fmod else math.floor(quotient)) * mpq(b) or math.copysign(0, sign)


def real_power(x, y):
    """Exact wherever it is rational."""
    if is_special(x) or x == 0 or y == 0 or (x < 0 and y != int(y)):
        with gmpy2.context(precision=53):
            return float(mpfr(x if is_special(x) or x == 0 else -1) ** mpfr(y))
    x, y = mpq(x), mpq(y)
    if y.denominator <= 200:
        (top, top_is_exact), (bottom, bottom_is_exact) = (
            gmpy2.iroot(abs(part), int(y.denominator)) for part in (x.numerator, x.denominator)
        )
        if top_is_exact and bottom_is_exact:
            return (gmpy2.sign(x) * mpq(top, bottom)) ** int(y.numerator)
    with gmpy2.context(precision=600):
        return mpq(mpfr(x) ** mpfr(y))


def l1(row):
    return total(map(abs, row))


def sum_square(row):
    return total(times(x, x) for x in row)


def l2(row):
    return root(sum_square(row))


def lp(row, p):
    return real_power(total(real_power(abs(x), p) for x in row), mpq(1, p))


def log_of(x):
    if is_special(x) or x <= 0:
        return ieee(np.log, stand_in(x))
    return apply(gmpy2.log1p, x - 1) if x > 0.5 else apply(gmpy2.log, x)


def log_sum(row):
    return log_of(total(row))


def log_sum_exp(row):
    top = NAN if any(map(is_nan, row)) else max(row, default=-math.inf)
    return top if is_special(top) else total([top, log_of(total(exp(total([x, -top])) for x in row))])


def lp_normalize(row, p):
    norm = l1(row) if p == 1 else l2(row)
    return [over(x, norm) if norm != 0 else 0.0 for x in row]


def mean_variance_normalize(row, epsilon=NANO):
    spread = total([root(variance(row)), epsilon])
    return [over(d, spread) for d in deviations(row)]


def local_response(row, size, alpha, beta, bias):
    results = []
    for c, x in enumerate(row):
        window = row[max(0, c - math.floor((size - 1) / 2)) : c + math.ceil((size - 1) / 2) + 1]
        results.append(over(x, real_power(total([bias, times(over(alpha, size), sum_square(window))]), beta)))
    return results


def losses(log_probabilities, labels, weights, reduction, ignore_index=None):
    """From one row of log-probabilities for each label."""
    kept = [(row[c], weights[c]) for row, c in zip(log_probabilities, labels, strict=True) if c != ignore_index]
    each = [times(times(-1, y), w) for y, w in kept]
    if reduction == "none":
        remaining = iter(each)
        return [0.0 if c == ignore_index else next(remaining) for c in labels]
    whole = total([0.0, *each])
    return [whole if reduction == "sum" else over(whole, total(w for _, w in kept))]


def groups_of(x, axes):
    """The terms of each output of a reduction, and the outputs' shape."""
    moved = np.moveaxis(x if x.dtype.kind in "iu" else floats(x), axes, range(-len(axes), 0))
    shape = moved.shape[: x.ndim - len(axes)]
    return moved.reshape(math.prod(shape), math.prod(moved.shape[len(shape) :])).tolist(), shape

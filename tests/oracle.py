"""The operators' formulas in rational and MPFR arithmetic, which shares nothing with goldref's.

A finite value is an exact rational. Infinities, NaN and signed zeros are Python floats.
"""

import itertools
import math

import gmpy2
import ml_dtypes
import numpy as np
from gmpy2 import mpfr, mpq

NAN = math.nan


def nearest(value, dtype):
    """The float that `value` rounds to, ties to even."""
    if isinstance(value, float) and (value == 0 or not math.isfinite(value)):
        return NAN if math.isnan(value) else value
    value, info = mpq(value), ml_dtypes.finfo(dtype)
    if value == 0:
        return 0.0
    size = abs(value)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < mpq(2) ** exponent
    step = mpq(2) ** (max(exponent, info.minexp) - info.nmant)
    count, rest = divmod(size, step)
    count += 2 * rest > step or (2 * rest == step and count % 2 == 1)
    result = math.inf if count * step >= mpq(2) ** info.maxexp else float(count * step)
    return -result if value < 0 else result


def rounded(values, dtype, shape=None):
    array = np.array([nearest(value, dtype) for value in values], np.float64).astype(dtype)
    return array if shape is None else array.reshape(shape)


def floats(array):
    with np.errstate(invalid="ignore"):
        return np.asarray(array).astype(np.float64)


def elementwise(function, *arrays, dtype=None):
    inputs = np.broadcast_arrays(*map(floats, arrays))
    values = map(function, *(x.ravel().tolist() for x in inputs))
    return rounded(values, dtype or arrays[0].dtype, inputs[0].shape)


def ieee(function, *values):
    with np.errstate(all="ignore"):
        return float(function(*map(np.float64, values)))


def is_special(value):
    return isinstance(value, float) and not math.isfinite(value)


def stand_in(value):
    """A float that behaves as `value` does beside an infinity or a zero."""
    return value if isinstance(value, float) and not 0 < abs(value) < math.inf else float(gmpy2.sign(value))


def total(terms):
    terms = list(terms)
    if any(map(is_special, terms)) or (terms and not any(terms)):
        return sum(map(stand_in, terms), -0.0)
    return sum(map(mpq, terms), mpq(0))


def times(a, b):
    return stand_in(a) * stand_in(b) if is_special(a) or is_special(b) or not a or not b else mpq(a) * mpq(b)


def over(a, b):
    if is_special(a) or is_special(b) or not a or not b:
        return ieee(np.divide, stand_in(a), stand_in(b))
    return mpq(a) / mpq(b)


def apply(function, x, bits=320):
    """An MPFR function of a rational, with enough bits to tell the result from both 1 and x."""
    smallness = max(0, mpq(x).denominator.bit_length() - mpq(x).numerator.bit_length())
    with gmpy2.context(precision=bits + 3 * min(smallness, 5000)):
        return mpq(function(mpfr(mpq(x))))


def root(x):
    if is_special(x) or x <= 0:
        return ieee(np.sqrt, stand_in(x))
    x = mpq(x)
    if gmpy2.is_square(x.numerator) and gmpy2.is_square(x.denominator):
        return mpq(gmpy2.isqrt(x.numerator), gmpy2.isqrt(x.denominator))
    return apply(gmpy2.sqrt, x, bits=5000)


def exp(x):
    """Beyond 2000 the size no longer matters, only that the value is neither zero nor infinite."""
    return ieee(np.exp, x) if is_special(x) else apply(gmpy2.exp, max(min(x, 2000), -2000))


def log(x):
    return ieee(np.log, x) if is_special(x) or x <= 0 else apply(gmpy2.log, x)


def erf(x):
    return math.erf(x) if is_special(x) or x == 0 else apply(gmpy2.erf, x)


def tanh(x):
    return math.tanh(x) if is_special(x) or x == 0 else apply(gmpy2.tanh, x)


def sigmoid(x):
    return over(1, total([1, exp(-x)]))


def gelu(x, form="none"):
    if is_special(x) or x == 0:
        return -0.0 if x == -math.inf else x

    def lower_tail(a):
        if form == "none":
            return gmpy2.erfc(a / gmpy2.sqrt(mpfr(2))) / 2
        return 1 / (1 + gmpy2.exp(2 * gmpy2.sqrt(2 / gmpy2.const_pi()) * (a + mpq(44715, 10**6) * a**3)))

    tail = apply(lower_tail, min(abs(x), 60))
    return mpq(x) * (1 - tail) if x > 0 else mpq(max(x, -60)) * tail


def power(x, y):
    if x == 0 or y == 0 or is_special(x) or is_special(y) or (x < 0 and y != int(y)):
        with gmpy2.context(precision=53):
            return float(mpfr(x) ** mpfr(y))
    sign = -1 if x < 0 and int(y) % 2 == 1 else 1
    if abs(y * math.log2(abs(x))) > 3000:
        return sign * mpq(2) ** (3000 if y * math.log2(abs(x)) > 0 else -3000)
    with gmpy2.context(precision=3500 if y == int(y) else 400):
        return sign * mpq(mpfr(abs(x)) ** mpfr(y))


def dot(a, b):
    """A sum of products that is exactly zero is +0."""
    return total([0.0, *map(times, a, b)])


def gemm(a, b, c=None, alpha=1.0, beta=1.0):
    rows, columns = floats(a).tolist(), floats(b).T.tolist()
    shape = (a.shape[0], b.shape[1])
    biases = np.broadcast_to(floats(0 if c is None else c), shape).ravel().tolist()
    alpha, beta = float(np.float32(alpha)), float(np.float32(beta))
    pairs = zip(itertools.product(rows, columns), biases, strict=True)
    return rounded((total([times(alpha, dot(*pair)), times(beta, z), 0.0]) for pair, z in pairs), a.dtype, shape)


def windows(size, kernel, strides, dilations, pads, ceil_mode=False):
    """The output's shape, and for each of its positions every (tap, input position), inside the input or not."""
    rank, shape = len(size), []
    for i in range(rank):
        room = size[i] + pads[i] + pads[rank + i] - (kernel[i] - 1) * dilations[i] - 1
        count = (-(-room // strides[i]) if ceil_mode else room // strides[i]) + 1
        shape.append(count - (ceil_mode and (count - 1) * strides[i] >= size[i] + pads[i]))
    return shape, [
        [
            (t, tuple(p[i] * strides[i] + t[i] * dilations[i] - pads[i] for i in range(rank)))
            for t in np.ndindex(*kernel)
        ]
        for p in np.ndindex(*shape)
    ]


def inside(position, size):
    return all(0 <= p < s for p, s in zip(position, size, strict=True))


def conv(x, w, bias, *, group, strides, dilations, pads):
    shape, taps = windows(x.shape[2:], w.shape[2:], strides, dilations, pads)
    xs, ws, maps, channels = floats(x), floats(w), w.shape[0], w.shape[1]
    values = []
    for n, m, window in itertools.product(range(x.shape[0]), range(maps), taps):
        first = m // (maps // group) * channels
        terms = [(c, t, p) for c in range(channels) for t, p in window if inside(p, x.shape[2:])]
        product = dot([xs[n, first + c][p].item() for c, _, p in terms], [ws[m, c][t].item() for c, t, _ in terms])
        values.append(total([product, 0.0 if bias is None else float(bias[m])]))
    return rounded(values, x.dtype, (x.shape[0], maps, *shape))


def average_pool(x, *, kernel_shape, strides, dilations, pads, ceil_mode, count_include_pad):
    size, rank = x.shape[2:], x.ndim - 2
    shape, taps = windows(size, kernel_shape, strides, dilations, pads, ceil_mode)
    padded_end = [s + p for s, p in zip(size, pads[rank:], strict=True)]
    values = []
    for plane, window in itertools.product(floats(x).reshape(-1, *size), taps):
        terms = [plane[p].item() for _, p in window if inside(p, size)]
        with_padding = sum(all(i < end for i, end in zip(p, padded_end, strict=True)) for _, p in window)
        values.append(over(total(terms), with_padding if count_include_pad else len(terms)))
    return rounded(values, x.dtype, (*x.shape[:2], *shape))


def by_rows(function, x, *parameters, dtype=None):
    """Applies a function of rows along the last axis."""
    arrays = [np.broadcast_to(floats(p), x.shape).reshape(-1, x.shape[-1]).tolist() for p in (x, *parameters)]
    return rounded(itertools.chain.from_iterable(map(function, *arrays)), dtype or x.dtype, x.shape)


def mean(row):
    return over(total(row), len(row))


def shifted(row):
    top = NAN if any(map(math.isnan, row)) else max(row)
    return [total([x, -top, 0.0]) for x in row]


def softmax(row):
    powers = [exp(d) for d in shifted(row)]
    whole = total(powers)
    return [over(p, whole) for p in powers]


def log_softmax(row):
    rest = total([*map(exp, shifted(row)), -1])
    log_sum = rest if is_special(rest) else apply(gmpy2.log1p, rest)
    return [total([d, -log_sum]) for d in shifted(row)]


def deviations(row):
    centre = mean(row)
    return [total([x, times(-1, centre)]) for x in row]


def variance(row):
    return mean([times(d, d) for d in deviations(row)])


def standardize(row, scale, bias, epsilon):
    spread = root(total([variance(row), epsilon]))
    return [total([over(times(d, s), spread), b]) for d, s, b in zip(deviations(row), scale, bias, strict=True)]


def rms_norm(row, scale, epsilon):
    spread = root(total([mean([times(x, x) for x in row]), epsilon]))
    return [over(times(x, s), spread) for x, s in zip(row, scale, strict=True)]


def batch_norm(x, scale, bias, centre, var, epsilon):
    return total([over(times(total([x, -centre]), scale), root(total([var, epsilon]))), bias])

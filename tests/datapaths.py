"""docs/datapaths.md in plain loops and rational arithmetic."""

import math
from functools import reduce

import ml_dtypes
import numpy as np
from gmpy2 import mpq

import oracle


def format_of(accumulator):
    if isinstance(accumulator, dict):
        return accumulator["exponent_bits"], accumulator["mantissa_bits"]
    info = ml_dtypes.finfo(accumulator)
    return info.nexp, info.nmant


def rounded(value, accumulator, mode, flushes):
    if oracle.is_special(value) or value == 0:
        return float(value)
    exponent_bits, mantissa_bits = format_of(accumulator)
    top, size = 2 ** (exponent_bits - 1), abs(mpq(value))
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < mpq(2) ** exponent
    step = mpq(2) ** (max(exponent, 2 - top) - mantissa_bits)
    count, rest = divmod(size, step)
    if mode != "toward-zero":
        count += 2 * rest > step or (2 * rest == step and (mode == "nearest-away" or count % 2 == 1))
    size, largest = count * step, (2 - mpq(2) ** -mantissa_bits) * mpq(2) ** (top - 1)
    if size > largest:
        size = largest if mode == "toward-zero" else math.inf
    if flushes and size < mpq(2) ** (2 - top):
        size = 0
    return -float(size) if value < 0 else float(size)


def in_pairs(values, add):
    while len(values) > 1:
        values = [reduce(add, values[i : i + 2]) for i in range(0, len(values), 2)]
    return values[0]


class FloatSums:
    def __init__(self, dtype, **settings):
        self.dtype, self.get = dtype, settings.get

    def round(self, value, accumulator=None):
        accumulator = self.get("accumulator", "float32") if accumulator is None else accumulator
        return rounded(value, accumulator, self.get("rounding", "nearest-even"), self.get("flush_results"))

    def add(self, *terms):
        return self.round(oracle.total(terms))

    def read(self, x):
        is_flushed = self.get("flush_inputs") and abs(x) < float(ml_dtypes.finfo(self.dtype).tiny)
        return math.copysign(0, x) if is_flushed else x

    def accumulate(self, start, terms):
        order = self.get("order", "sequential")
        if order == "pairwise":
            pairs = [self.add(*terms[i : i + 2]) for i in range(0, len(terms), 2)]
            return self.add(start, in_pairs(pairs, self.add)) if terms else start
        if order == "lanes":
            count = self.get("lanes")
            lanes = [reduce(self.add, terms[i::count], 0.0 if i else start) for i in range(count)]
            return in_pairs(lanes, self.add) if self.get("combine") == "pairwise" else reduce(self.add, lanes)
        size = self.get("block", 1)
        for i in range(0, len(terms), size):
            start = self.add(start, *terms[i : i + size])
        return start

    def dot(self, a, b, c=None, alpha=1.0, beta=1.0, divisor=1):
        terms = [oracle.times(self.read(x), self.read(y)) for x, y in zip(a, b, strict=True)]
        if self.get("products") != "fused":
            terms = list(map(self.round, terms))
        bias = None if c is None else self.round(oracle.times(beta, self.read(c)))
        is_first = bias is not None and self.get("bias") == "first"
        total = self.round(oracle.times(alpha, self.accumulate(bias if is_first else 0.0, terms)))
        if bias is not None and not is_first:
            total = self.add(total, bias)
        result = self.round(self.round(oracle.over(total, float(divisor))), self.dtype)
        return math.nan if math.isnan(result) else result

    def gemm(self, a, b, c=None, **factors):
        a, b = oracle.floats(a), oracle.floats(b)
        shape = a.shape[0], b.shape[1]
        c = np.broadcast_to(None if c is None else oracle.floats(c), shape).tolist()
        sums = [self.dot(a[i].tolist(), b[:, j].tolist(), c[i][j], **factors) for i, j in np.ndindex(shape)]
        return np.array(sums).astype(self.dtype).reshape(shape)


def patches(x, kernel, pad, fill=0):
    """A column for each position of a 2-D window over [channel, height, width], in the order of the weights."""
    padded = np.pad(x, [(0, 0), (pad, pad), (pad, pad)], constant_values=fill)
    windows = np.lib.stride_tricks.sliding_window_view(padded, kernel, axis=(1, 2))
    return windows.transpose(0, 3, 4, 1, 2).reshape(-1, windows.shape[1] * windows.shape[2])


def integer_sum(terms, bits=32, overflow="wrap"):
    """The final accumulator, and every partial sum of one that cannot overflow."""
    held, partial, limit = 0, [0], 2 ** (bits - 1)
    for term in terms:
        partial.append(partial[-1] + term)
        held = (
            (held + term + limit) % (2 * limit) - limit
            if overflow == "wrap"
            else min(max(held + term, -limit), limit - 1)
        )
    return held, partial


def fixed_point(real, bits):
    fraction, exponent = math.frexp(real)
    factor = int(abs(mpq(fraction)) * 2 ** (bits - 1) + mpq(1, 2)) * (-1 if real < 0 else 1)
    return (factor // 2, bits - 2 - exponent) if abs(factor) == 2 ** (bits - 1) else (factor, bits - 1 - exponent)


def requantize(total, a, b, y, multiplier="exact", bits=32, rounding="single"):
    """The code before its zero point is added. The scales are float32."""
    if multiplier == "exact":
        return round(total * mpq(float(a)) * mpq(float(b)) / mpq(float(y)))
    if multiplier == "float32":
        return round(float(np.float32(total) * (a * b / y)))
    factor, shift = fixed_point(float(a) * float(b) / float(y), bits)
    if rounding == "single" or shift < bits:
        return math.floor(total * factor / mpq(2) ** shift + mpq(1, 2))
    high = math.floor(total * factor / mpq(2) ** (bits - 1) + mpq(1, 2))
    return math.floor(abs(high) / mpq(2) ** (shift - bits + 1) + mpq(1, 2)) * (-1 if high < 0 else 1)

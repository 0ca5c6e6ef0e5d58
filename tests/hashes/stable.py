"""Data that is the same on every machine and with every NumPy: SHAKE-128 and basic IEEE 754 operations make it."""

import hashlib
import itertools

import ml_dtypes
import numpy as np

from recipes.draw import NEWEST_OPSETS, OPERATORS, Draw, is_float


class StableRandom:
    """The methods of NumPy's Generator that recipes and networks call."""

    def __init__(self, seed):
        self.seed, self.calls = seed, itertools.count()

    def bytes(self, length):
        return hashlib.shake_128(f"{self.seed}/{next(self.calls)}".encode()).digest(length)

    def any_bits(self, dtype, shape):
        dtype = np.dtype(dtype)
        return np.frombuffer(self.bytes(int(np.prod(shape)) * dtype.itemsize), dtype).reshape(shape)

    def integers(self, low, high, shape=()):
        offsets = self.any_bits("<u8", shape) % np.uint64(int(high) - int(low))
        return offsets.astype(np.int64) + int(low)

    def random(self, shape=()):
        return self.integers(0, 2**53, shape) / 2**53

    def uniform(self, low, high, shape):
        return low + (high - low) * self.random(shape)

    def standard_normal(self, shape, dtype=np.float64):
        """Roughly: the sum of three uniform numbers."""
        return sum(self.uniform(-1, 1, shape) for _ in range(3)).astype(dtype)

    def permutation(self, count):
        return self.random(count).argsort(kind="stable")

    def choice(self, items, shape, replace=True):
        items = np.arange(items) if np.ndim(items) == 0 else np.asarray(items)
        if replace:
            return items[self.integers(0, len(items), shape)]
        return items[self.permutation(len(items))[: int(np.prod(shape))]].reshape(shape)

    def floats(self, dtype, shape):
        """In (-2, 2), with all the bits of the type, which holds them without rounding."""
        steps = 2 ** (ml_dtypes.finfo(dtype).nmant + 1)
        return (self.integers(1 - steps, steps, shape) / (steps << self.integers(0, 4, shape)) * 2).astype(dtype)


class FineDraw(Draw):
    """Sums of eighths seldom round, so this gives most floats all their bits. The newest versions share an opset."""

    def __init__(self, schema, *arguments):
        super().__init__(schema, *arguments)
        if schema is OPERATORS[self.op][-1]:
            self.opset = NEWEST_OPSETS[schema.domain]

    def array(self, dtype, data):
        values = super().array(dtype, data)
        if not is_float(dtype) or dtype.itemsize == 1:
            return values
        bits = values.view(f"u{dtype.itemsize}")
        noise = self.random.integers(0, 2 ** (ml_dtypes.finfo(dtype).nmant - 3), values.shape).astype(bits.dtype)
        with np.errstate(all="ignore"):
            finer = np.asarray(bits - noise).view(dtype)
            fits = np.isfinite(values) & (values != 0) & (finer > data.low) & (finer < data.high)
        return np.where(fits & (self.random.random(values.shape) < 0.8), finer, values)

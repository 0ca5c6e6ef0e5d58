"""Data that is the same on every machine and with every NumPy: SHAKE-128 and basic IEEE 754 operations make it."""

import hashlib
import itertools

import ml_dtypes
import numpy as np


class StableRandom:
    """The methods of NumPy's Generator that networks call."""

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

    def floats(self, dtype, shape):
        """In (-2, 2), with all the bits of the type, which holds them without rounding."""
        steps = 2 ** (ml_dtypes.finfo(dtype).nmant + 1)
        return (self.integers(1 - steps, steps, shape) / (steps << self.integers(0, 4, shape)) * 2).astype(dtype)

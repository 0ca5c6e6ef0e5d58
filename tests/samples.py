"""Seeded data of the kinds that make rounding hard."""

import ml_dtypes
import numpy as np
import pytest

KINDS = ["normal", "any_bits", "cancelling", "ties", "subnormal", "huge", "special", "sparse"]
each_kind = pytest.mark.parametrize("kind", KINDS)


def draw(random, kind, dtype, shape):
    info = ml_dtypes.finfo(dtype)
    normal = random.standard_normal(shape)
    small = random.integers(-3, 4, shape).astype(np.float64)

    def mixed(share, rare, usual):
        return np.where(random.random(shape) < share, rare, usual)

    if kind == "any_bits":
        values = np.frombuffer(random.bytes(normal.size * dtype.itemsize), dtype).reshape(shape)
        with np.errstate(invalid="ignore"):
            return np.where(np.isfinite(values), values, np.ones(shape, dtype))
    edges = [np.inf, -np.inf, np.nan, 0.0, -0.0, 1, -1, float(info.max), float(info.smallest_subnormal)]
    with np.errstate(over="ignore"):
        return {
            "normal": 2 * normal,
            "cancelling": mixed(0.4, np.sign(normal) * 2.0 ** (info.maxexp // 2 - 2), normal / 64),
            "ties": mixed(0.25, small * 2.0 ** -(info.nmant + 1), small),
            "subnormal": mixed(0.7, np.round(normal * 9) * float(info.smallest_subnormal), small / 2),
            "huge": mixed(0.5, random.uniform(-1, 1, shape) * float(info.max), normal),
            "special": mixed(0.08, random.choice(edges, shape), normal),
            "sparse": mixed(0.1, normal, np.copysign(0, normal)),
        }[kind].astype(dtype)


def edge_values(dtype):
    info = ml_dtypes.finfo(dtype)
    tiny = float(info.smallest_subnormal)
    sizes = [0, tiny, 2 * tiny, 3 * tiny, float(info.tiny), float(info.eps), 0.5, 1, 1 + float(info.eps), 2, 3, 9]
    sizes += [11, 17, 38.5, 64, 88.7, 104, 600, 709.7, 745, 1e30, float(info.max), np.inf, np.nan]
    with np.errstate(over="ignore"):
        return np.array(sizes + [-size for size in sizes], np.float64).astype(dtype)

"""Drawn cases of the indexing operators, with results from NumPy and plain loops."""

import numpy as np
import onnx
from onnx import TensorProto

from drawn_cases import Case
from support import OPSET, ints


def zeros(shape, dtype):
    return (
        np.full(shape, "", object) if dtype == np.dtype(object) else np.zeros(shape, f"V{dtype.itemsize}").view(dtype)
    )


class Source:
    """Draws the parts of a case."""

    def __init__(self, random):
        self.random, self.dtype, self.opset, self.shortest = random, np.dtype(np.float32), OPSET, 0

    def number(self, low, high):
        return int(self.random.integers(low, high + 1))

    def length(self):
        return self.shortest if self.random.random() < 0.1 else self.number(1, 4)

    def shape(self, lowest=1, highest=4):
        return [self.length() for _ in range(self.number(lowest, highest))]

    def axis(self, rank):
        return self.number(-rank, rank - 1)

    def data(self, shape, distinct=100):
        numbers = np.asarray(self.random.integers(0, distinct, shape))
        if self.dtype == object:
            return np.array([str(n or "") for n in numbers.flat], object).reshape(shape)
        if self.dtype.kind == "c":
            return np.asarray(numbers // 2 + numbers % 2 * 1j, self.dtype)
        is_signed = self.dtype.kind in "if"
        return np.asarray(numbers % 2 if self.dtype == bool else numbers - is_signed * (distinct // 2)).astype(
            self.dtype
        )

    def indices(self, length, shape):
        return self.random.integers(-np.asarray(length), length, shape)

    def index_type(self):
        return self.random.choice([np.int32, np.int64])


def tile(s):
    x = s.data(s.shape(0))
    repeats = ints(*[s.length() for _ in x.shape])
    return Case("Tile", [x, repeats], [np.tile(x, repeats) if x.ndim else x])


def trilu(s):
    x, k, upper = s.data(s.shape(2)), s.number(-5, 5), s.number(0, 1)
    rows, columns = np.indices(x.shape[-2:])
    kept = columns - rows >= k if upper else columns - rows <= k
    return Case("Trilu", [x, np.int64(k)], [np.where(kept, x, zeros(x.shape, x.dtype))], {"upper": upper})


def blocks(s, mode):
    (n, c, h, w), size = s.shape(4, 4), s.number(1, 3)
    wide = s.data([n, c, h * size, w * size])
    deep = zeros([n, c * size * size, h, w], wide.dtype)
    for channel, row, column in np.ndindex(c, size, size):
        place = row * size + column
        deep[:, channel * size * size + place if mode == "CRD" else place * c + channel] = wide[
            :, channel, row::size, column::size
        ]
    return deep, wide, {"blocksize": size} | ({"mode": mode} if mode == "CRD" else {})


def depth_to_space(s):
    deep, wide, attributes = blocks(s, s.random.choice(["DCR", "CRD"] if s.opset >= 11 else ["DCR"]))
    return Case("DepthToSpace", [deep], [wide], attributes)


def space_to_depth(s):
    deep, wide, attributes = blocks(s, s.random.choice(["DCR", "CRD"] if s.opset >= 28 else ["DCR"]))
    return Case("SpaceToDepth", [wide], [deep], attributes)


def center_crop_pad(s):
    x = y = s.data(s.shape())
    axes = [int(axis) - x.ndim * s.number(0, 1) for axis in s.random.permutation(x.ndim)[: s.number(1, x.ndim)]]
    sizes = [s.number(s.shortest, 7) for _ in axes]
    for axis, size in zip(axes, sizes, strict=True):
        y = np.moveaxis(y, axis, 0)
        resized, start = zeros((size, *y.shape[1:]), x.dtype), abs(size - len(y)) // 2
        if size < len(y):
            resized[:] = y[start : start + size]
        else:
            resized[start : start + len(y)] = y
        y = np.moveaxis(resized, 0, axis)
    return Case("CenterCropPad", [x, np.array(sizes, s.index_type())], [y], {"axes": axes})


def reverse_sequence(s):
    x, batch = s.data(s.shape(2)), s.number(0, 1)
    lengths, y = s.random.integers(s.shortest, x.shape[1 - batch] + 1, x.shape[batch]), x.copy()
    for sequence, length in zip(np.moveaxis(y, batch, 0), lengths, strict=True):
        sequence[:length] = sequence[:length][::-1].copy()
    return Case("ReverseSequence", [x, lengths], [y], {"batch_axis": batch, "time_axis": 1 - batch})


def replaced(position, axis, index):
    position = list(position)
    position[axis] = index
    return tuple(position)


def gather_elements(s):
    x = s.data(s.shape())
    axis = s.axis(x.ndim)
    shape = replaced([s.number(s.shortest, n) for n in x.shape], axis, s.length() if x.shape[axis] else 0)
    indices, y = s.indices(max(x.shape[axis], 1), shape).astype(s.index_type()), zeros(shape, x.dtype)
    for position in np.ndindex(shape):
        y[position] = x[replaced(position, axis, indices[position])]
    return Case("GatherElements", [x, indices], [y], {"axis": axis})


def gather_nd(s):
    batch, indexed = s.shape(0, 2 if s.opset >= 12 else 0), [s.number(1, 4) for _ in range(s.number(1, 2))]
    rest, counts = s.shape(0, 2), s.shape(0, 2)
    x, y = s.data(batch + indexed + rest), zeros(batch + counts + rest, s.dtype)
    indices = s.indices(indexed, [*batch, *counts, len(indexed)])
    for position in np.ndindex(*batch, *counts):
        y[position] = x[(*position[: len(batch)], *indices[position])]
    return Case("GatherND", [x, indices], [y], {"batch_dims": len(batch)} if batch else {})


def reduction_for(s):
    if s.opset < 16 or s.dtype == object:
        return None
    return s.random.choice([None, "add", "mul", *["min", "max"] * (s.opset >= 18 and s.dtype.kind != "c")])


def scattered(x, targets, updates, reduction):
    """Without a reduction, updates of one target are made equal."""
    y, function = x.copy(), {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}.get(reduction)
    for position, target in targets:
        with np.errstate(over="ignore", invalid="ignore"):
            y[target] = function(y[target], updates[position]) if function else updates[position]
    for position, target in targets if function is None else []:
        updates[position] = y[target]
    return y


def scatter_elements(s, op="ScatterElements"):
    gather, reduction = gather_elements(s), reduction_for(s)
    (x, indices), axis = gather.inputs, gather.arguments["axis"]
    updates = s.data(indices.shape, 7)
    y = scattered(x, [(p, replaced(p, axis, indices[p])) for p in np.ndindex(indices.shape)], updates, reduction)
    return Case(op, [x, indices, updates], [y], {"axis": axis, "reduction": reduction})


def scatter(s):
    return scatter_elements(s, "Scatter")


def scatter_nd(s):
    indexed, rest, counts = [s.number(1, 4) for _ in range(s.number(1, 2))], s.shape(0, 2), s.shape(0, 2)
    x, updates, reduction = s.data(indexed + rest), s.data(counts + rest, 7), reduction_for(s)
    indices = s.indices(indexed, [*counts, len(indexed)])
    y = scattered(x, [(p, tuple(indices[p])) for p in np.ndindex(*counts)], updates, reduction)
    return Case("ScatterND", [x, indices, updates], [y], {"reduction": reduction})


def tensor_scatter(s):
    x, mode = s.data(s.shape(2)), s.random.choice(["linear", "circular"])
    axis = s.number(1, x.ndim - 1)
    count = s.number(s.shortest, x.shape[axis])
    update, y = s.data(replaced(x.shape, axis, count)), x.copy()
    starts = s.random.integers(0, 20 if mode == "circular" else x.shape[axis] - count + 1, len(x))
    for position in np.ndindex(update.shape):
        y[replaced(position, axis, (starts[position[0]] + position[axis]) % x.shape[axis])] = update[position]
    return Case("TensorScatter", [x, update, starts], [y], {"axis": axis - x.ndim * s.number(0, 1), "mode": mode})


def compress(s):
    x = s.data(s.shape())
    axis = s.random.choice([None, s.axis(x.ndim)])
    condition = s.random.random(s.number(s.shortest, x.size if axis is None else x.shape[axis])) < 0.6
    return Case("Compress", [x, condition], [np.compress(condition, x, axis)], {"axis": axis})


def non_zero(s):
    x = s.data(s.shape(), 3)
    return Case("NonZero", [x], [np.array(np.nonzero(x != zeros(x.shape, x.dtype)), np.int64)])


def one_hot(s):
    shape, depth, values = s.shape(s.shortest, 3), s.length(), s.data([2])
    axis, indices = s.axis(len(shape) + 1), np.asarray(s.random.integers(-5, 6, shape))
    classes = indices + depth * (indices < 0) * (s.opset >= 11)
    y = np.moveaxis(values[(classes[..., None] == np.arange(depth)).astype(int)], -1, axis)
    return Case("OneHot", [indices, np.int64(depth), values], [y], {"axis": axis})


def top_k(s):
    x, largest = s.data(s.shape(), 5), s.number(0, 1) if s.opset >= 11 else 1
    axis = s.axis(x.ndim)
    k = s.number(s.shortest, x.shape[axis])
    order = np.argsort(x.astype(float) * (-1 if largest else 1), axis, kind="stable").take(np.arange(k), axis)
    attributes = {"axis": axis, "largest": None if largest else 0, "k": k if s.opset < 10 else None}
    return Case("TopK", [x] if s.opset < 10 else [x, ints(k)], [np.take_along_axis(x, order, axis), order], attributes)


def unique(s):
    x, is_sorted = s.data(s.shape(1, 3), 3), s.number(0, 1)
    axis = s.random.choice([None, s.axis(x.ndim)])
    slices = x.reshape(-1, 1) if axis is None else np.moveaxis(x, axis, 0)
    keys = [
        tuple((v.real, v.imag) if isinstance(v, complex) else v for v in part.ravel().tolist())
        for part in slices[:, None]
    ]
    groups = sorted(set(keys)) if is_sorted else list(dict.fromkeys(keys))
    firsts = ints(*map(keys.index, groups))
    expected = [x.take(firsts, axis), firsts, ints(*map(groups.index, keys)), ints(*map(keys.count, groups))]
    return Case("Unique", [x], expected, {"axis": axis, "sorted": is_sorted})


def eye_like(s):
    x, k, code = s.data(s.shape(2, 2)), s.number(-5, 5), s.random.choice([None, TensorProto.INT64, TensorProto.DOUBLE])
    dtype = onnx.helper.tensor_dtype_to_np_dtype(code) if code else x.dtype
    return Case("EyeLike", [x], [np.eye(*x.shape, k).astype(dtype)], {"k": k, "dtype": code})


def arange(s):
    numbers = [s.number(-20, 20), s.number(-20, 20), s.number(1, 4) * s.random.choice([-1, 1])]
    return Case("Range", [np.array(n, s.dtype) for n in numbers], [np.arange(*numbers).astype(s.dtype)])


MAKERS = {
    "CenterCropPad": center_crop_pad,
    "Compress": compress,
    "DepthToSpace": depth_to_space,
    "EyeLike": eye_like,
    "GatherElements": gather_elements,
    "GatherND": gather_nd,
    "NonZero": non_zero,
    "OneHot": one_hot,
    "Range": arange,
    "ReverseSequence": reverse_sequence,
    "Scatter": scatter,
    "ScatterElements": scatter_elements,
    "ScatterND": scatter_nd,
    "SpaceToDepth": space_to_depth,
    "TensorScatter": tensor_scatter,
    "Tile": tile,
    "TopK": top_k,
    "Trilu": trilu,
    "Unique": unique,
}

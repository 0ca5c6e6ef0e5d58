"""Operators that make, move or select elements."""

import math

import numpy as np
from onnx import helper, numpy_helper

from recipes.draw import INT64_MAX, INT64_MIN, WORDS, Data, is_float, recipe


def moved(shape):
    return Data(shape, special=True)


@recipe("Constant")
def constant(d):
    dtype = d.dtype("T")
    forms = {"value": d.array(dtype, moved(d.shape()))}
    if d.has("sparse_value") and dtype.kind in "iuf":
        positions = np.array(sorted(d.some(range(6), 3)), np.int64)
        parts = (numpy_helper.from_array(part, "sparse") for part in (d.array(dtype, Data([3])), positions))
        forms["sparse_value"] = helper.make_sparse_tensor(*parts, [2, 3])
    if d.has("value_int") and (kind := {"float32": "float", "int64": "int", "object": "string"}.get(dtype.name)):
        forms[f"value_{kind}"] = d.array(dtype, Data()).item()
        forms[f"value_{kind}s"] = d.array(dtype, Data([3])).tolist()
    return d.node(**dict.fromkeys(d.schema.attributes) | dict([d.pick(*forms.items())]))


@recipe("ConstantOfShape")
def constant_of_shape(d):
    is_default = d.dtype("T2") == np.float32 and d.chance()
    return d.node(d.shape(), value=None if is_default else d.array(d.dtype("T2"), moved([1])))


@recipe("EyeLike")
def eye_like(d):
    dtype = None if d.types["T1"] == d.types["T2"] else d.code("T2")
    return d.node(
        Data(d.shape(2, 2)), dtype=dtype, k=d.pick(None, d.integer(-5, 5), d.integer(-1, 1), INT64_MIN, INT64_MAX)
    )


@recipe("NonZero Shape Size")
def describe(d):
    start, end = (d.pick(None, d.integer(-5, 5), d.integer(-5, 5), d.pick(INT64_MIN, INT64_MAX)) for _ in range(2))
    return d.node(Data(d.shape(), -1, 1, special=True), start=start, end=end)


@recipe("Reshape")
def reshape(d):
    shape = d.shape()
    cut = d.integer(0, len(shape))
    target = d.some([math.prod(shape[:cut]), *shape[cut:], *[1] * d.integer(0, 1)], 6)
    if 0 in target:
        d.require(d.has("allowzero"))
        return d.node(moved(shape), shape=target, allowzero=1)
    if d.chance():
        target[d.integer(0, len(target) - 1)] = -1
    if d.chance():
        return d.node(moved(shape), shape=target, allowzero=d.flag())
    copying = [0 if shape[i : i + 1] == [size] else size for i, size in enumerate(target)]
    return d.node(moved(shape), shape=copying, allowzero=d.maybe(0))


@recipe("Flatten")
def flatten(d):
    shape = d.shape()
    return d.node(moved(shape), axis=d.axis(len(shape)) if shape and d.chance(0.8) else len(shape))


@recipe("Squeeze")
def squeeze(d):
    shape = d.shape(1)
    axes = d.axes(len(shape))
    for axis in axes:
        shape[axis] = 1
    return d.node(moved(shape), axes=d.pick(axes, axes, None))


@recipe("Unsqueeze")
def unsqueeze(d):
    rank = d.integer(1, 5)
    axes = d.axes(rank)
    return d.node(moved(d.shape(rank - len(axes), rank - len(axes))), axes=axes)


@recipe("Transpose")
def transpose(d):
    shape = d.shape()
    return d.node(moved(shape), perm=d.maybe(d.some(range(len(shape)), len(shape)) or None))


@recipe("Expand")
def expand(d):
    shape = d.shape()
    return d.node(moved(d.broadcastable(shape)), d.broadcastable(shape))


@recipe("Tile")
def tile(d):
    if d.version == 1:
        shape = d.shape(1)
        return d.node(moved(shape), d.size(3), d.axis(len(shape)))
    shape = d.shape(0, 3)
    return d.node(moved(shape), [d.size(3) for _ in shape])


def resized(shape, axis, size):
    result = list(shape)
    result[axis] = size
    return result


@recipe("Concat")
def concat(d):
    shape = d.shape(1)
    axis = d.axis(len(shape))
    return d.node(*(moved(resized(shape, axis, d.size())) for _ in range(d.integer(1, 3))), axis=axis)


@recipe("Split")
def split(d):
    shape = d.shape(1)
    axis, count = d.axis(len(shape)), d.integer(1, 3)
    is_listed = d.chance()
    sizes = [d.size() for _ in range(count)] if is_listed else [d.size()] * count
    if d.has("num_outputs") and not is_listed and count > 1 and sizes[-1] > 1:
        sizes[-1] -= d.integer(0, 1)
    return d.node(
        moved(resized(shape, axis, sum(sizes))),
        *([None] if d.version == 1 and d.chance() else []),
        outputs=count,
        axis=axis,
        split=sizes if is_listed else None,
        num_outputs=None if is_listed else count,
    )


@recipe("Slice")
def slice_(d):
    shape = d.shape(1)
    axes = d.maybe(d.axes(len(shape)))
    limits = np.iinfo(d.dtype("Tind") if "Tind" in d.types else np.int64)

    def numbers(*usual):
        return [d.pick(limits.min, limits.max) if d.chance(0.15) else d.pick(*usual) for _ in axes or shape]

    if not d.allows_empty:
        return d.node(moved(shape), starts=[0] * len(axes or shape), ends=[2] * len(axes or shape), axes=axes)
    steps = d.maybe(numbers(1, 1, 2, 3, -1, -2))
    starts, ends = numbers(-5, -2, -1, 0, 0, 1, 4), numbers(-6, -1, 0, 2, 3, 4, 5)
    return d.node(moved(shape), starts=starts, ends=ends, axes=axes, steps=steps)


@recipe("Pad")
def pad(d):
    mode = d.pick(None, "constant", "reflect", "edge", *["wrap"] * (d.version >= 19))
    is_constant = mode in (None, "constant")
    shape = d.shape(1, 3) if is_constant else d.full_shape(1, 3)
    axes = d.maybe(d.axes(len(shape))) if d.has("axes") else None
    sizes = [shape[axis] for axis in axes] if axes else shape
    least = -1 if d.version > 1 and d.chance(0.3) else 0
    pads = [d.integer(least if size > 2 else 0, 3) for size in sizes * 2]
    return d.node(
        moved(shape),
        pads=pads,
        paddings=pads,
        mode=mode,
        value=d.maybe(d.real()),
        constant_value=d.maybe(Data()),
        axes=axes,
    )


@recipe("CenterCropPad")
def center_crop_pad(d):
    shape = d.shape(1)
    axes = d.maybe(d.axes(len(shape)))
    return d.node(moved(shape), [d.size(6) for _ in axes or shape], axes=axes)


@recipe("DepthToSpace SpaceToDepth")
def blocks(d):
    (n, c, h, w), block = d.shape(4, 4), d.integer(1, 3)
    shape = [n, c * block**2, h, w] if d.op == "DepthToSpace" else [n, c, h * block, w * block]
    return d.node(moved(shape), blocksize=block, mode=d.pick(None, "DCR", "CRD"))


@recipe("Trilu")
def trilu(d):
    k = d.pick(None, d.integer(-5, 5), d.integer(-1, 1), d.pick(INT64_MIN, INT64_MAX))
    return d.node(moved(d.shape(2)), k=k, upper=d.flag())


@recipe("ReverseSequence")
def reverse_sequence(d):
    shape = d.full_shape(2)
    time = d.integer(0, 1)
    return d.node(moved(shape), d.integers(shape[1 - time], 0, shape[time]), time_axis=time, batch_axis=1 - time)


@recipe("Gather")
def gather(d):
    shape = d.shape(1)
    axis = d.axis(len(shape))
    return d.node(moved(shape), d.indices(shape[axis], d.shape(0, 2)), axis=axis)


@recipe("GatherElements")
def gather_elements(d):
    shape = d.full_shape(1)
    axis = d.axis(len(shape))
    picked = resized([d.size(size) for size in shape], axis, d.size())
    return d.node(moved(shape), d.indices(shape[axis], picked), axis=axis)


@recipe("GatherND")
def gather_nd(d):
    shape = d.full_shape(1)
    batch = d.integer(0, len(shape) - 1) if d.has("batch_dims") else 0
    outer = shape[:batch] + d.shape(0, 2)
    indexed = shape[batch : d.integer(batch + 1, len(shape))]
    return d.node(moved(shape), np.stack([d.indices(size, outer) for size in indexed], -1), batch_dims=batch)


def scatter_reduction(d):
    kind = d.dtype("T").kind
    if d.version < 16 or kind == "O":
        return None
    later = ["max", "min"] * (d.version >= 18 and kind != "c") + ["mean"] * (d.version >= 29 and kind not in "bc")
    return d.pick(None, "none", "add", "mul", *later)


@recipe("Scatter ScatterElements")
def scatter_elements(d):
    shape, reduction = d.full_shape(1), scatter_reduction(d)
    axis, picked = d.axis(len(shape)), [d.size(size) for size in shape]
    if reduction in (None, "none"):
        orders = d.random.random(resized(picked, axis, shape[axis])).argsort(axis)
        indices = orders.take(range(picked[axis]), axis) - shape[axis] * (d.version >= 11 and d.chance())
    else:
        indices = d.indices(shape[axis], picked)
    return d.node(Data(shape), indices, Data(picked), axis=axis, reduction=reduction)


@recipe("ScatterND")
def scatter_nd(d):
    shape, reduction, outer = d.full_shape(1), scatter_reduction(d), d.shape(0, 2)
    depth = d.integer(1, len(shape))
    places, count = math.prod(shape[:depth]), math.prod(outer)
    repeats = reduction not in (None, "none")
    d.require(repeats or count <= places)
    indices = np.stack(np.unravel_index(d.random.choice(places, count, repeats), shape[:depth]), -1)
    indices -= np.array(shape[:depth]) * d.chance(0.3)
    return d.node(Data(shape), indices.reshape(*outer, depth), Data(outer + shape[depth:]), reduction=reduction)


@recipe("TensorScatter")
def tensor_scatter(d):
    shape = d.full_shape(2)
    axis = d.signed(d.integer(1, len(shape) - 1), len(shape))
    length, mode = d.size(shape[axis]), d.pick(None, "linear", "circular")
    starts = d.integers(shape[0], 0, 9 if mode == "circular" else shape[axis] - length)
    return d.node(moved(shape), moved(resized(shape, axis, length)), d.maybe(starts), axis=axis, mode=mode)


@recipe("Compress")
def compress(d):
    shape = d.shape(1)
    axis = d.maybe(d.axis(len(shape)))
    length = math.prod(shape) if axis is None else shape[axis]
    return d.node(moved(shape), Data([d.pick(length, d.integer(0, length))]), axis=axis)


@recipe("OneHot")
def one_hot(d):
    shape, depth = d.shape(1, 3), d.integer(1, 4)
    indices = Data(shape, -5 if d.version >= 11 else 0, 5)
    if is_float(d.dtype("T1")) and d.chance(0.8):
        indices = d.random.integers(indices.low, indices.high, shape)
    return d.node(indices, d.pick(depth, [depth]), Data([2]), axis=d.maybe(d.axis(len(shape) + 1)))


@recipe("TopK")
def top_k(d):
    shape = d.shape(1)
    axis = d.axis(len(shape))
    d.require(shape[axis] > 0)
    k = d.size(shape[axis]) if d.version > 1 else d.integer(1, shape[axis])
    return d.node(Data(shape, -1, 1, special=True), outputs=2, K=[k], k=k, axis=axis, largest=d.flag(), sorted=d.flag())


@recipe("Unique")
def unique(d):
    shape = d.shape(1, 3)
    wanted = [True, d.chance(0.8), d.chance(0.8), d.chance(0.8)]
    return d.node(Data(shape, 0, 1), outputs=wanted, axis=d.maybe(d.axis(len(shape))), sorted=d.flag())


@recipe("RegexFullMatch")
def regex_full_match(d):
    return d.node(Data(d.shape()), pattern=d.pick("a", "[ab]+", ".", r"\d*", "(?i)ab|c d", r"\s.*", ""))


@recipe("StringNormalizer")
def string_normalizer(d):
    return d.node(
        Data(d.pick([], [1]) + d.full_shape(1, 1)),
        case_change_action=d.pick(None, "NONE", "LOWER", "UPPER"),
        is_case_sensitive=d.flag(),
        locale=d.maybe("C.UTF-8"),
        stopwords=d.maybe(d.some(WORDS[1:], 2)),
    )


@recipe("StringSplit")
def string_split(d):
    return d.node(
        Data(d.shape(0, 2)), outputs=2, delimiter=d.pick(None, "", " ", "a", "ab"), maxsplit=d.maybe(d.integer(1, 2))
    )


@recipe("TfIdfVectorizer")
def tf_idf(d):
    is_text = d.dtype("T").kind == "O"
    items = ["a", "b", "ab"] if is_text else [1, 2, 3]
    singles, pairs = d.some(items, 2), d.some([(a, b) for a in items for b in items], 3)
    pool = singles + [item for pair in pairs for item in pair]
    least = d.integer(1, 2)
    return d.node(
        d.random.choice(items, [*d.full_shape(0, 1), d.size(7)]),
        mode=d.pick("TF", "IDF", "TFIDF"),
        min_gram_length=least,
        max_gram_length=d.integer(least, 2),
        max_skip_count=d.integer(0, 2),
        ngram_counts=[0, 2],
        ngram_indexes=d.pick([*range(5)], d.some(range(5), 5)),
        pool_strings=pool if is_text else None,
        pool_int64s=None if is_text else pool,
        weights=d.maybe(d.reals(5, 0.125)),
    )

"""The steps of docs/operators/image.md, in exact ratios and Python's floats, which are float64."""

import itertools
import math
from fractions import Fraction

import numpy as np

import oracle

HALF = Fraction(1, 2)


def stored(values, dtype, shape, to_integer=round):
    if dtype == np.bool_:
        return np.array([value != 0 for value in values]).reshape(shape)
    if np.issubdtype(dtype, np.integer):
        info = np.iinfo(dtype)
        return np.array([min(max(to_integer(v), info.min), info.max) for v in values], dtype).reshape(shape)
    return oracle.rounded(values, dtype, shape)


def merged(taps):
    weights = {}
    for index, weight in taps:
        if weight != 0:
            weights[index] = weights.get(index, 0.0) + weight
    return list(weights.items())


def keys(d, a):
    return ((a + 2) * d - (a + 3)) * d * d + 1 if d < 1 else a * (d - 1) * (d - 2) * (d - 2) if d < 2 else 0


def neighbours(whole, t, mode, a=-0.75):
    if mode == "cubic":
        return [(whole + j, keys(abs(j - t), a)) for j in (-1, 0, 1, 2)]
    return [(whole, 1 - t), (whole + 1, t)]


def in_order(terms):
    """Python's own sum is compensated."""
    total = 0.0
    for term in terms:
        total = total + term
    return total


def products(plane, sides):
    for taps in itertools.product(*sides):
        yield math.prod(weight for _, weight in taps) * plane[tuple(index for index, _ in taps)].item()


def resize_coordinate(mode, i, length, output, scale, start, end):
    if mode == "tf_crop_and_resize":
        return (start + (end - start) * (Fraction(i, output - 1) if output > 1 else HALF)) * (length - 1)
    if mode in ("align_corners", "pytorch_half_pixel") and output == 1:
        return Fraction(0)
    if mode == "align_corners":
        return Fraction(i * (length - 1)) / (output - 1)
    if mode == "asymmetric":
        return i / scale
    if mode == "tf_half_pixel_for_nn":
        return (i + HALF) / scale
    offset = length * HALF * (1 - output / (length * scale)) if mode == "half_pixel_symmetric" else 0
    return offset + (i + HALF) / scale - HALF


def resize_taps(x, length, scale, mode, nearest_mode, antialias, exclude_outside, a):
    if mode == "nearest":
        choices = {"floor": math.floor(x), "ceil": math.ceil(x)}
        choices |= {"round_prefer_floor": math.ceil(x - HALF), "round_prefer_ceil": math.floor(x + HALF)}
        return [(min(max(choices[nearest_mode], 0), length - 1), 1.0)]
    whole, t = math.floor(x), float(x % 1)
    taps, is_wide = neighbours(whole, t, mode, a), antialias and scale < 1
    if is_wide:
        reach = math.ceil(2 / scale) + 5
        distances = {whole + j: abs(j - t) * float(scale) for j in range(-reach, reach)}
        taps = [(j, keys(d, a) if mode == "cubic" else max(0, 1 - d)) for j, d in distances.items()]
    taps = merged((min(max(j, 0), length - 1), w) for j, w in taps if 0 <= j < length or not exclude_outside)
    total = in_order(w for _, w in taps)
    return [(j, w / total) for j, w in taps] if is_wide or exclude_outside else taps


def resize(
    x,
    roi=None,
    scales=None,
    sizes=None,
    *,
    mode="nearest",
    coordinate_transformation_mode="half_pixel",
    nearest_mode="round_prefer_floor",
    keep_aspect_ratio_policy="stretch",
    axes=None,
    antialias=0,
    exclude_outside=0,
    cubic_coeff_a=-0.75,
    extrapolation_value=0.0,
):
    axes = [axis % x.ndim for axis in axes or range(x.ndim)]
    crops = coordinate_transformation_mode == "tf_crop_and_resize"
    bounds = [Fraction(float(b)) for b in roi] if crops else [0] * len(axes) + [1] * len(axes)
    if scales is None:
        ratios = [Fraction(int(size), x.shape[axis]) for size, axis in zip(sizes, axes, strict=True)]
        if keep_aspect_ratio_policy != "stretch":
            ratios = [(min if keep_aspect_ratio_policy == "not_larger" else max)(ratios)] * len(axes)
    else:
        ratios = [Fraction(float(scale)) for scale in scales]
    y, changed, outside = x if mode == "nearest" else oracle.floats(x), False, {}
    for axis, scale, start, end in sorted(zip(axes, ratios, bounds, bounds[len(axes) :], strict=False), reverse=True):
        length = x.shape[axis]
        output = math.floor(length * scale + HALF if scales is None else length * (end - start) * scale)
        scale = Fraction(output, length) if crops else scale
        if (scale, start, end) == (1, 0, 1):
            continue
        changed, slabs, source = True, [], np.moveaxis(y, axis, 0)
        for i in range(output):
            at = resize_coordinate(coordinate_transformation_mode, i, length, output, scale, start, end)
            if crops and not 0 <= at <= length - 1:
                outside.setdefault(axis, []).append(i)
                at = Fraction(0)
            taps = resize_taps(at, length, scale, mode, nearest_mode, antialias, exclude_outside, cubic_coeff_a)
            with np.errstate(all="ignore"):
                slabs.append(source[taps[0][0]] if mode == "nearest" else in_order(w * source[j] for j, w in taps))
        y = np.moveaxis(np.array(slabs, y.dtype).reshape(output, *source.shape[1:]), 0, axis)
    if not changed:
        return x
    y = y if mode == "nearest" else stored(y.ravel().tolist(), x.dtype, y.shape)
    for axis, indices in outside.items():
        np.moveaxis(y, axis, 0)[indices] = stored([extrapolation_value], x.dtype, ())
    return y


def grid_taps(g, length, mode, padding, aligned):
    g = math.fmod(g, 4) if padding == "reflection" else min(max(g, -16), 16)
    x = (g + 1) * (length - 1) / 2 if aligned else ((g + 1) * length - 1) / 2

    def padded(j):
        while padding == "reflection" and length > 1 and not 0 <= j < length:
            j = -j - (not aligned) if j < 0 else 2 * (length - 1) - j + (not aligned)
        return min(max(j, 0), length - 1)

    taps = [(round(x), 1.0)] if mode == "nearest" else neighbours(math.floor(x), x - math.floor(x), mode)
    return merged((padded(j), w) for j, w in taps if 0 <= j < length or padding != "zeros")


def snapped(value):
    return round(value) if abs(value - round(value)) <= abs(round(value)) * 2.0**-44 else math.trunc(value)


def grid_sample(x, grid, *, mode, padding_mode, align_corners):
    shape, planes = (*x.shape[:2], *grid.shape[1:-1]), oracle.floats(x)
    picked, values = np.zeros(shape, x.dtype), []
    for n, c, *point in np.ndindex(*shape):
        places = zip(oracle.floats(grid[n][tuple(point)]).tolist()[::-1], x.shape[2:], strict=True)
        sides = [grid_taps(g, length, mode, padding_mode, align_corners) for g, length in places]
        if mode == "nearest" and all(sides):
            picked[(n, c, *point)] = x[(n, c, *(side[0][0] for side in sides))]
        values.append(in_order(products(planes[n, c], sides)))
    return picked if mode == "nearest" else stored(values, x.dtype, shape, snapped)


def affine_grid(theta, size, align_corners):
    def place(i, length):
        return Fraction(2 * i + 1 - length, max(length - align_corners, 1))

    values = []
    for rows, point in itertools.product(oracle.floats(theta).tolist(), np.ndindex(*size[2:])):
        position = [*map(place, point[::-1], size[:1:-1]), 1]
        values += [oracle.dot(row, position) for row in rows]
    return oracle.rounded(values, theta.dtype, (size[0], *size[2:], len(size) - 2))


def maximum(values):
    return (
        math.nan if any(map(math.isnan, values)) else max(values, key=lambda v: (v, math.copysign(1, v)), default=0.0)
    )


def roi_samples(first, last, bins, length, scale, ratio, shift):
    """The two taps of each sample of each bin."""
    start = first * scale - shift
    extent = last * scale - shift - start
    size = (extent if shift else max(extent, 1)) / bins
    count = ratio or math.ceil(size)

    def taps(place):
        x = min(max(place, 0), length - 1)
        return neighbours(math.floor(x), x % 1, "linear") if -1 <= place <= length else [(0, 0), (0, 0)]

    return [[taps(start + i * size + (k + 0.5) * size / count) for k in range(count)] for i in range(bins)]


def roi_align(x, rois, images, *, mode, output_height, output_width, sampling_ratio, spatial_scale, **rest):
    common = (spatial_scale, sampling_ratio, 0.5 * (rest["coordinate_transformation_mode"] == "half_pixel"))
    values = []
    for (x1, y1, x2, y2), image in zip(oracle.floats(rois).tolist(), images, strict=True):
        rows = roi_samples(y1, y2, output_height, x.shape[2], *common)
        columns = roi_samples(x1, x2, output_width, x.shape[3], *common)
        for plane, *samples in itertools.product(oracle.floats(x[image]), rows, columns):
            sides = [list(itertools.chain(*side)) for side in samples]
            if mode == "max":
                pairs = itertools.product(*sides)
                values.append(maximum([v * w * plane[i, j].item() if v and w else 0.0 for (i, v), (j, w) in pairs]))
            else:
                values.append(in_order(products(plane, map(merged, sides))) / max(1, math.prod(map(len, samples))))
    return stored(values, x.dtype, (len(rois), x.shape[1], output_height, output_width))


def max_roi_pool(x, rois, *, pooled_shape, spatial_scale):
    def pixel(corner):
        return int(math.copysign(math.floor(abs(Fraction(corner) * Fraction(spatial_scale)) + HALF), corner))

    def bins(first, last, count):
        size = Fraction(max(pixel(last) - pixel(first) + 1, 1), count)
        ends = [(pixel(first) + math.floor(i * size), pixel(first) + math.ceil((i + 1) * size)) for i in range(count)]
        return [slice(max(a, 0), max(b, 0)) for a, b in ends]

    values = []
    for image, x1, y1, x2, y2 in oracle.floats(rois).tolist():
        cells = itertools.product(
            oracle.floats(x[int(image)]), bins(y1, y2, pooled_shape[0]), bins(x1, x2, pooled_shape[1])
        )
        values += [maximum(plane[rows, columns].ravel().tolist()) for plane, rows, columns in cells]
    return stored(values, x.dtype, (len(rois), x.shape[1], *pooled_shape))


def deform_conv(x, w, offset, bias, mask, *, group, offset_group, strides, dilations, pads):
    size, (maps, channels, *kernel) = x.shape[2:], w.shape
    shape, windows = oracle.windows(size, kernel, strides, dilations, pads)
    offsets = oracle.floats(offset).reshape(len(x), offset_group, math.prod(kernel), len(size), -1)
    masks = (
        np.ones_like(offsets[:, :, :, 0]) if mask is None else oracle.floats(mask).reshape(offsets[:, :, :, 0].shape)
    )
    samples, planes = np.empty((*x.shape[:2], math.prod(kernel), len(windows))), oracle.floats(x)
    for n, c, t, p in np.ndindex(*samples.shape):
        g = c // (x.shape[1] // offset_group)
        places = (offsets[n, g, t, :, p] + windows[p][t][1]).tolist()
        sides = [neighbours(math.floor(at), at - math.floor(at), "linear") for at in places]
        sides = [merged((j, v) for j, v in side if 0 <= j < length) for side, length in zip(sides, size, strict=True)]
        sample = in_order(products(planes[n, c], sides)) * masks[n, g, t, p].item()
        samples[n, c, t, p] = oracle.nearest(sample, np.float64 if x.dtype == np.float64 else np.float32)
    values = []
    for n, m, p in np.ndindex(len(x), maps, len(windows)):
        first = m // (maps // group) * channels
        dot = oracle.dot(
            samples[n, first : first + channels, :, p].ravel().tolist(), oracle.floats(w[m]).ravel().tolist()
        )
        values.append(oracle.total([dot, 0.0 if bias is None else float(bias[m])]))
    return oracle.rounded(values, x.dtype, (len(x), maps, *shape))


def non_max_suppression(boxes, scores, most, overlap, least, *, center_point_box):
    """NumPy keeps every step in float32."""
    a, b = boxes[..., :2], boxes[..., 2:]
    low, high = (a - b / 2, a + b / 2) if center_point_box else (np.minimum(a, b), np.maximum(a, b))
    areas, rows = (high - low).prod(-1), []

    def overlaps(n, i, j):
        sides = np.minimum(high[n, i], high[n, j]) - np.maximum(low[n, i], low[n, j])
        return sides.min() > 0 and sides.prod() / (areas[n, i] + areas[n, j] - sides.prod()) > overlap

    for n, c in np.ndindex(*scores.shape[:2]):
        kept = []
        for i in np.argsort(-scores[n, c], kind="stable"):
            if len(kept) < most and scores[n, c, i] >= least and not any(overlaps(n, i, j) for j in kept):
                kept.append(i)
        rows += [(n, c, i) for i in kept]
    return np.array(rows, np.int64).reshape(-1, 3)

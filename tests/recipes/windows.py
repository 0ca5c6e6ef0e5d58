"""Convolutions, pools and the resampling of images."""

import math

import numpy as np

from recipes.draw import Data, is_float, recipe


def window(d, rank=None):
    """The spatial sizes of an input, and the attributes of a window that fits it."""
    rank = rank or d.pick(1, 2, 2, 3)
    kernel = d.integers(rank, 1, 3)
    dilations = d.maybe(d.integers(rank, 1, 2)) if d.has("dilations") else None
    spans = [(size - 1) * step + 1 for size, step in zip(kernel, dilations or [1] * rank, strict=True)]
    auto_pad = d.pick(None, None, "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER") if d.has("auto_pad") else None
    pads = d.maybe([d.integer(0, size - 1) for size in kernel * 2]) if auto_pad in (None, "NOTSET") else None
    strides = d.maybe(d.integers(rank, 1, 3))
    sizes = [span + d.integer(0, 3) for span in spans]
    return sizes, {
        "kernel_shape": kernel,
        "dilations": dilations,
        "strides": strides,
        "auto_pad": auto_pad,
        "pads": pads,
    }


def positions(sizes, attributes):
    """How many windows there are along each axis, for listed pads."""
    rank = len(sizes)
    pads = np.reshape(attributes["pads"] or [0, 0] * rank, (2, rank)).sum(0)
    spans = (np.array(attributes["kernel_shape"]) - 1) * (attributes["dilations"] or 1) + 1
    return ((sizes + pads - spans) // (attributes["strides"] or 1) + 1).tolist()


def convolution(d, rank=None):
    """The shapes of an input and of weights, and the attributes."""
    sizes, attributes = window(d, rank)
    group, channels, maps = d.integers(3, 1, 2)
    return (
        [d.size(2), group * channels, *sizes],
        [group * maps, channels, *attributes["kernel_shape"]],
        attributes | {"group": group},
    )


@recipe("Conv")
def conv(d):
    x, w, attributes = convolution(d)
    return d.node(Data(x), Data(w), d.maybe(Data(w[:1])), **attributes | {"kernel_shape": d.maybe(w[2:])})


@recipe("ConvTranspose")
def conv_transpose(d):
    x, w, attributes = convolution(d)
    x[1], maps = w[0], w[1] * attributes["group"]
    strides = attributes["strides"] or [1] * len(w[2:])
    extra = d.maybe([d.integer(0, stride - 1) for stride in strides])
    whole = (np.array(x[2:]) - 1) * strides + (np.array(w[2:]) - 1) * (attributes["dilations"] or 1) + 1
    is_sized = attributes["pads"] is None and attributes["auto_pad"] != "VALID" and d.chance(0.3)
    sized = [max(1, size - d.integer(0, 2)) for size in whole.tolist()] if is_sized else None
    return d.node(Data(x), Data(w), d.maybe(Data([maps])), output_padding=extra, output_shape=sized, **attributes)


@recipe("DeformConv")
def deform_conv(d):
    x, w, attributes = convolution(d, d.pick(1, 2, 2, 2, 3))
    groups = d.pick(1, x[1])
    taps, places = groups * math.prod(w[2:]), positions(x[2:], attributes)
    offset, mask = Data([x[0], taps * len(places), *places], -2, 2), Data([x[0], taps, *places], 0, 1)
    return d.node(Data(x), Data(w), offset, d.maybe(Data(w[:1])), d.maybe(mask), offset_group=groups, **attributes)


@recipe("CausalConvWithState")
def causal_conv(d):
    batch, channels, length, taps = d.size(2), *d.integers(3, 1, 4)
    dilation = d.maybe(d.integer(1, 3)) if d.has("dilation") else None
    return d.node(
        Data([batch, channels, length]),
        Data([channels, 1, taps]),
        d.maybe(Data([channels])),
        d.maybe(Data([batch, channels, (taps - 1) * (dilation or 1)])),
        outputs=2,
        dilation=dilation,
        activation=d.pick(None, "none", "silu", "swish"),
    )


def norm_order(d):
    return d.maybe(float(d.integer(1, 3)) if d.version == 1 else d.integer(1, 3))


@recipe("AveragePool LpPool MaxPool")
def pool(d):
    sizes, attributes = window(d)
    return d.node(
        Data([d.size(2), d.integer(1, 2), *sizes]),
        outputs=d.integer(1, len(d.schema.outputs)),
        ceil_mode=d.flag(),
        count_include_pad=d.flag(),
        storage_order=d.flag(),
        p=norm_order(d),
        **attributes,
    )


@recipe("GlobalAveragePool GlobalLpPool GlobalMaxPool")
def global_pool(d):
    return d.node(Data([d.size(2), *d.full_shape(2)], special=True), p=norm_order(d))


@recipe("MaxUnpool")
def max_unpool(d):
    sizes, attributes = window(d)
    pooled = [*d.integers(2, 1, 2), *positions(sizes, attributes)]
    pads = np.reshape(attributes["pads"] or [0, 0] * len(sizes), (2, -1)).sum(0)
    restored = (
        pooled[:2]
        + ((np.array(pooled[2:]) - 1) * (attributes["strides"] or 1) + attributes["kernel_shape"] - pads).tolist()
    )
    d.require(min(restored) > 0 and math.prod(pooled) <= math.prod(restored))
    indices = d.random.choice(math.prod(restored), pooled, replace=False)
    return d.node(Data(pooled), indices, d.maybe(restored), **attributes)


@recipe("Col2Im")
def col2im(d):
    sizes, attributes = window(d, d.integer(2, 3))
    block = attributes["kernel_shape"]
    if d.dtype("T").kind == "O":  # strings have no sum
        attributes |= {"strides": block, "dilations": None}
    x = Data([d.size(2), d.integer(1, 2) * math.prod(block), math.prod(positions(sizes, attributes))])
    return d.node(x, sizes, block, **attributes)


@recipe("LRN")
def lrn(d):
    parameters = {name: d.maybe(d.real(0.125)) for name in ("alpha", "beta", "bias")}
    return d.node(Data(d.shape(d.pick(3, 4))), size=d.integer(1, 5), **parameters)


def boxes(d, count, side):
    corners = np.sort(np.reshape(d.reals(4 * count, 0, side), (count, 2, 2)), 1)
    return corners.reshape(count, 4)


@recipe("MaxRoiPool")
def max_roi_pool(d):
    count = d.size()
    rois = np.column_stack([d.integers(count, 0, 1), boxes(d, count, 7)])
    return d.node(Data([2, 2, 6, 7]), rois, pooled_shape=d.integers(2, 1, 3), spatial_scale=d.pick(None, 0.5, 1.0))


@recipe("RoiAlign")
def roi_align(d):
    count = d.size()
    return d.node(
        Data([2, 2, 6, 7]),
        boxes(d, count, 8) - d.integer(0, 1),
        d.integers(count, 0, 1),
        mode=d.pick(None, "avg", "max"),
        output_height=d.maybe(d.integer(1, 3)),
        output_width=d.maybe(d.integer(1, 3)),
        sampling_ratio=d.maybe(d.integer(0, 2)),
        spatial_scale=d.pick(None, 0.5, 1.0),
        coordinate_transformation_mode=d.pick(None, "half_pixel", "output_half_pixel"),
    )


@recipe("NonMaxSuppression")
def non_max_suppression(d):
    batch, classes, count = d.size(2), d.size(2), d.size(8)
    return d.node(
        Data([batch, count, 4], 0, 4),
        Data([batch, classes, count], 0, 1),
        d.pick(None, [2], [3], [2**63 - 1]),
        d.maybe([d.pick(0.0, 0.13, 0.41, 1.0)]),
        d.maybe([d.pick(0.2, 0.5)]),
        center_point_box=d.flag(),
    )


def interpolation(d, constraint, *modes):
    """Strings and truth values have no weighted sums."""
    return d.pick("nearest", *modes) if d.dtype(constraint).kind not in "Ob" else "nearest"


@recipe("Upsample")
def upsample(d):
    scales = [1.0, 1.0, *(d.pick(1.0, 1.5, 2.0, 3.0) for _ in range(2))]
    mode = interpolation(d, "T", "bilinear" if d.version == 1 else "linear")
    return d.node(Data(d.full_shape(4, 4)), scales=scales, height_scale=scales[2], width_scale=scales[3], mode=mode)


@recipe("Resize")
def resize(d):
    shape = d.pick(d.integers(2, 1, 6), [1, 2, *d.integers(2, 1, 6)], d.full_shape(1, 3))
    axes = d.maybe(d.axes(len(shape))) if d.has("axes") else None
    changes = [len(shape) < 4 or axis % 4 >= 2 for axis in axes or range(len(shape))]
    scales = [d.pick(0.5, 0.75, 1.0, 1.5, 2.0, 2.25) if is_changed else 1.0 for is_changed in changes]
    lengths = [shape[axis] for axis in axes] if axes else shape
    d.require(min(np.multiply(lengths, scales)) >= 1)
    if d.version == 10:
        return d.node(Data(shape), scales, mode=interpolation(d, "T", "linear"))

    mode = interpolation(d, "T1", "linear", "cubic")
    coordinates = d.pick(
        *(None, "half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"),
        *["tf_crop_and_resize"] * (d.dtype("T1").kind not in "Ob"),
        *["tf_half_pixel_for_nn"] * (d.version == 11),
        *["half_pixel_symmetric"] * (d.version >= 19),
    )
    roi = [d.real(-0.25, 0.5) if c else 0 for c in changes] + [d.real(0.625, 1.25) if c else 1 for c in changes]
    is_cropped, absent = coordinates == "tf_crop_and_resize", [] if d.version == 11 else None
    sizes = [d.integer(1, 8) if c else size for c, size in zip(changes, lengths, strict=True)]
    by_sizes = is_cropped or d.chance()
    return d.node(
        Data(shape),
        roi if is_cropped else absent,
        absent if by_sizes else scales,
        sizes if by_sizes else None,
        mode=mode,
        axes=axes,
        coordinate_transformation_mode=coordinates,
        nearest_mode=d.pick(None, "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
        keep_aspect_ratio_policy=d.pick(None, "stretch", "not_larger", "not_smaller") if by_sizes else None,
        antialias=d.flag() if mode != "nearest" else None,
        cubic_coeff_a=d.maybe(-0.5),
        exclude_outside=d.flag() if mode == "cubic" else None,
        extrapolation_value=d.maybe(d.real() if is_float(d.dtype("T1")) else 1.0),
    )


@recipe("GridSample")
def grid_sample(d):
    rank = 2 if d.version < 20 else d.pick(1, 2, 2, 3)
    batch, prefix = d.size(2), "bi" if d.version < 20 else ""
    return d.node(
        Data([batch, d.integer(1, 2), *d.integers(rank, 1, 5)]),
        Data([batch, *d.shape(rank, rank), rank], -2, 2),
        mode=interpolation(d, "T1", f"{prefix}linear", f"{prefix}cubic"),
        padding_mode=d.pick(None, "zeros", "border", "reflection"),
        align_corners=d.flag(),
    )


@recipe("AffineGrid")
def affine_grid(d):
    batch, rank = d.size(2), d.integer(2, 3)
    return d.node(Data([batch, rank, rank + 1]), [batch, 1, *d.integers(rank, 1, 4)], align_corners=d.flag())


@recipe("ImageDecoder")
def image_decoder(d):
    height, width = d.integers(2, 1, 4)
    stream = f"P6 {width} {height} 255\n".encode() + d.random.bytes(3 * height * width)
    return d.node(np.frombuffer(stream, np.uint8), pixel_format=d.pick(None, "RGB", "BGR", "Grayscale"))

"""GridSample, AffineGrid, the pools over regions, DeformConv and NonMaxSuppression."""

import itertools
import math

import numpy as np
import pytest

import image_oracle
import oracle
from image_peers import check_near, in_onnxruntime, in_reference
from samples import draw, each_kind
from support import FLOATS, assert_refused, assert_same_bits, check_bits, each_float, ints, run, run_unpredictable

GRID_MODES = [
    {"mode": mode, "padding_mode": padding, "align_corners": aligned}
    for mode, padding, aligned in itertools.product(
        ["nearest", "linear", "cubic"], ["zeros", "border", "reflection"], [0, 1]
    )
]


def f(*values):
    return np.array(values, np.float32)


def ones(*shape):
    return np.ones(shape, np.float32)


def normal(random, *shape):
    return random.standard_normal(shape).astype(np.float32)


def some_places(random, low, high, shape):
    """Some are multiples of 1/4, which fall on elements and halfway between them."""
    places = random.uniform(low, high, shape)
    return np.where(random.random(shape) < 0.4, np.round(places * 4) / 4, places)


@each_float
@each_kind
def test_grid_sample_follows_the_steps(random, dtype, kind):
    for rank, attributes in zip((1, 2, 2, 3), random.choice(GRID_MODES, 4), strict=True):
        x = draw(random, kind, dtype, (2, random.choice([1, 5]), *random.integers(1, 5, rank)))
        grid = some_places(random, -1.3, 1.3, (2, 4, *[1] * (rank - 1), rank)) * random.choice([1, 1, 5])
        grid = grid.astype(FLOATS[random.integers(4)])
        check_bits(image_oracle.grid_sample(x, grid, **attributes), "GridSample", x, grid, **attributes)


@pytest.mark.parametrize("attributes", GRID_MODES, ids=str)
def test_grid_sample_on_other_types_and_far_points(random, attributes):
    grid = some_places(random, -2, 2, (1, 3, 4, 2))
    grid[0, 0, 0] = [1e308, -1e19]
    for dtype in (bool, np.uint8, np.int16, np.int32, np.uint64):
        x = random.integers(0, 2 if dtype is bool else 256, (1, 2, 3, 4)).astype(dtype)
        assert_same_bits(run("GridSample", x, grid, **attributes), image_oracle.grid_sample(x, grid, **attributes))
    x = normal(random, 1, 3, 3, 8).view(np.complex64)
    y = run("GridSample", x, grid, **attributes)
    assert_same_bits(y.real, image_oracle.grid_sample(x.real, grid, **attributes))
    assert_same_bits(y.imag, image_oracle.grid_sample(x.imag, grid, **attributes))


@pytest.mark.parametrize("attributes", GRID_MODES, ids=str)
def test_grid_sample_agrees_with_peers(random, attributes):
    x, grid = normal(random, 2, 2, 4, 5), random.uniform(-2.5, 2.5, (2, 3, 4, 2)).astype(np.float32)
    clamps_early = (attributes["mode"], attributes["padding_mode"]) == ("cubic", "border")
    check_near([in_onnxruntime] + [in_reference] * (not clamps_early), "GridSample", x, grid, **attributes)
    grid = random.uniform(-1, 1, (2, 30, 20, 2)).astype(np.float32)
    old = attributes | {"mode": "nearest" if attributes["mode"] == "nearest" else "bi" + attributes["mode"]}
    check_near([in_onnxruntime], "GridSample", x, grid, opset=16, **old)


def test_grid_sample_special_cases(random):
    flat, grid = np.full((1, 1, 5, 5), 200, np.uint8), normal(random, 1, 9, 9, 2)
    assert np.all(run("GridSample", flat, grid, mode="cubic", padding_mode="border") == 200)
    words = np.array([[["a", "b"]]], object)
    assert run("GridSample", words, f(0.5, 3).reshape(1, 2, 1), mode="nearest").tolist() == [[["b", ""]]]
    x, far = f(1, 2).reshape(1, 1, 2), f(-np.inf, np.inf).reshape(1, 2, 1)
    assert run("GridSample", x, far).tolist() == [[[0, 0]]]
    assert run("GridSample", x, far, padding_mode="border").tolist() == [[[1, 2]]]
    assert not run_unpredictable("sample.coordinate", "GridSample", x, far, padding_mode="reflection").any()
    assert not run_unpredictable("sample.coordinate", "GridSample", x, far * np.nan, padding_mode="border").any()
    assert run("GridSample", ones(1, 1, 0), far).tolist() == [[[0, 0]]]


@each_float
@each_kind
def test_affine_grid_rounds_once(random, dtype, kind):
    for rank, aligned in itertools.product((2, 3), (0, 1)):
        theta, size = draw(random, kind, dtype, (2, rank, rank + 1)), [2, 1, *random.integers(1, 5, rank).tolist()]
        check_bits(
            image_oracle.affine_grid(theta, size, aligned), "AffineGrid", theta, ints(*size), align_corners=aligned
        )


@pytest.mark.parametrize("size", [(3, 1, 70, 90), (2, 3, 5, 17, 9)])
@pytest.mark.parametrize("aligned", [0, 1])
def test_affine_grid_agrees_with_peers(random, size, aligned):
    theta = normal(random, size[0], len(size) - 2, len(size) - 1)
    check_near([in_onnxruntime, in_reference], "AffineGrid", theta, ints(*size), align_corners=aligned)


def some_roi_align(random):
    return {
        "mode": str(random.choice(["avg", "max"])),
        "coordinate_transformation_mode": str(random.choice(["half_pixel", "output_half_pixel"])),
        "output_height": int(random.integers(1, 4)),
        "output_width": int(random.integers(1, 4)),
        "sampling_ratio": int(random.integers(4)),
        "spatial_scale": float(random.choice(f(0.5, 1, 0.7))),
    }


@each_float
@each_kind
def test_region_pools_follow_the_steps(random, dtype, kind):
    for _ in range(3):
        x, attributes = draw(random, kind, dtype, (2, random.choice([1, 5]), 5, 6)), some_roi_align(random)
        rois, images = some_places(random, -3, 10, (3, 4)).astype(dtype), random.integers(0, 2, 3)
        check_bits(image_oracle.roi_align(x, rois, images, **attributes), "RoiAlign", x, rois, images, **attributes)
        rois = np.column_stack([images.astype(dtype), rois])
        attributes = {"pooled_shape": random.integers(1, 4, 2).tolist(), "spatial_scale": attributes["spatial_scale"]}
        check_bits(image_oracle.max_roi_pool(x, rois, **attributes), "MaxRoiPool", x, rois, **attributes)


def test_region_pools_agree_with_peers(random):
    for _ in range(20):
        x, images, attributes = normal(random, 2, 2, 7, 8), random.integers(0, 2, 3), some_roi_align(random)
        rois = np.sort(random.uniform(-3, 12, (3, 2, 2)), axis=1).reshape(3, 4).astype(np.float32)
        check_near([in_onnxruntime, in_reference], "RoiAlign", x, rois, images, opset=16, **attributes)
        del attributes["coordinate_transformation_mode"]
        check_near([in_onnxruntime], "RoiAlign", x, rois, images, opset=10, **attributes)
        rois = np.column_stack([images.astype(np.float32), rois])
        check_near([in_onnxruntime], "MaxRoiPool", x, rois, opset=21, pooled_shape=[2, 4], spatial_scale=0.7)


def test_regions_that_are_vast_or_nowhere():
    x = ones(1, 1, 2, 2)
    assert run("RoiAlign", x, f(-(2**33), 0, 2**33, 1)[None], ints(0)).item() == 4 / 2**34
    assert run("MaxRoiPool", x, f(0, -1e11, -1e11, 1e11, 1e11)[None], pooled_shape=[1, 1]).item() == 1
    assert run_unpredictable("sample.coordinate", "RoiAlign", x, f(0, 0, np.nan, 1)[None], ints(0)).item() == 0
    assert run("RoiAlign", ones(1, 1, 0, 2), f(0, 0, 1, 1)[None], ints(0), mode="max").item() == 0
    assert run("RoiAlign", x, ones(0, 4), ints()).shape == (0, 1, 1, 1)
    # The float64 product of this corner and 3 is 1/2, and the exact one is less.
    corners = np.array([[0, 1 / 6, 0, 1 / 6, 0]])
    assert run("MaxRoiPool", np.array([[[[4.0, 5]]]]), corners, pooled_shape=[1, 1], spatial_scale=3.0).item() == 4


def some_deform_conv(random, rank, values, size=4):
    group, offset_group = random.integers(1, 3, 2).tolist()
    kernel, strides, dilations = random.integers(1, 3, (3, rank)).tolist()
    pads = random.integers(0, 2, 2 * rank).tolist()
    shape, taps = oracle.windows([size] * rank, kernel, strides, dilations, pads)[0], offset_group * math.prod(kernel)
    x, w = values((2, 2, *[size] * rank)), values((2, 2 // group, *kernel))
    offset = some_places(random, -2, 2, (2, taps * rank, *shape)).astype(x.dtype)
    bias, mask = (values(dims) if random.integers(2) else None for dims in [(2,), (2, taps, *shape)])
    attributes = {
        "group": group,
        "offset_group": offset_group,
        "strides": strides,
        "dilations": dilations,
        "pads": pads,
    }
    return (x, w, offset, bias, mask), attributes


@each_float
@each_kind
def test_deform_conv_follows_the_steps(random, dtype, kind):
    for rank, size in [(1, 6), (2, 4)] + [(3, 3), (1, 260)] * (kind == "normal"):
        inputs, attributes = some_deform_conv(random, rank, lambda shape: draw(random, kind, dtype, shape), size)
        check_bits(image_oracle.deform_conv(*inputs, **attributes), "DeformConv", *inputs, **attributes)


def test_deform_conv_agrees_with_peers_and_with_conv(random):
    for size in (4, 5, 13, 30):
        inputs, attributes = some_deform_conv(random, 2, lambda shape: normal(random, *shape), size)
        check_near([in_onnxruntime] + [in_reference] * (size == 4), "DeformConv", *inputs, **attributes)
        x, w, offset, bias, _ = inputs
        still = run("DeformConv", x, w, 0 * offset, bias, **attributes)
        del attributes["offset_group"]
        assert_same_bits(still, run("Conv", x, w, bias, **attributes))
    x, w = ones(1, 1, 2), ones(1, 1, 1)
    assert run_unpredictable("sample.coordinate", "DeformConv", x, w, f(np.nan, np.inf)[None, None]).tolist() == [
        [[0, 0]]
    ]
    assert run("DeformConv", ones(1, 0, 2), ones(1, 0, 1), x, f(3)).tolist() == [[[3, 3]]]


@pytest.mark.parametrize("centred", [0, 1])
def test_non_max_suppression(random, centred):
    for _ in range(15):
        boxes = some_places(random, 0, 3, (2, 20, 4)).astype(np.float32)
        scores = random.integers(0, 8, (2, 3, 20)).astype(np.float32)
        inputs = (boxes, scores, ints(random.integers(12)), f(random.choice([0, 0.1, 0.25, 0.5, 1])), f(2.5))
        expected = image_oracle.non_max_suppression(*inputs, center_point_box=centred)
        assert_same_bits(run("NonMaxSuppression", *inputs, center_point_box=centred), expected)
        check_near([in_onnxruntime, in_reference], "NonMaxSuppression", *inputs, center_point_box=centred)


def test_non_max_suppression_readings():
    boxes, scores = f(0, 0, 1, 10, 0, 0, 1, 7).reshape(1, 2, 4), f(1, 1).reshape(1, 1, 2)
    assert run("NonMaxSuppression", boxes, scores, ints(2**63 - 1), f(0.7), f(1))[:, 2].tolist() == [0, 1]
    assert run("NonMaxSuppression", boxes, -np.inf * scores, np.int64(5))[:, 2].tolist() == [0]
    assert run("NonMaxSuppression", boxes * np.nan, scores, ints(5))[:, 2].tolist() == [0, 1]
    for inputs in [(boxes, scores), (boxes, scores, ints(-1)), (ones(1, 0, 4), ones(1, 2, 0), ints(1))]:
        assert run("NonMaxSuppression", *inputs, opset=10).shape == (0, 3)
    assert run_unpredictable("nms.score", "NonMaxSuppression", boxes, scores * f(np.nan, 1), ints(5)).tolist() == [
        [0, 0, 1]
    ]


IMAGE = ones(1, 2, 2, 2)


@pytest.mark.parametrize(
    ("rule", "op", "inputs", "attributes"),
    [
        ("attribute.value", "GridSample", [IMAGE, IMAGE], {"mode": "bilinear"}),
        ("attribute.value", "MaxRoiPool", [IMAGE, ones(1, 5)], {"pooled_shape": [1]}),
        ("attribute.value", "NonMaxSuppression", [ones(1, 1, 4), ones(1, 1, 1)], {"center_point_box": 2}),
        ("attribute.value", "RoiAlign", [IMAGE, ones(1, 4), ints(0)], {"output_width": 0}),
        ("attribute.value", "RoiAlign", [IMAGE, ones(1, 4), ints(0)], {"sampling_ratio": -1}),
        ("conv.group", "DeformConv", [IMAGE, IMAGE, ones(1, 24, 1, 1)], {"offset_group": 3}),
        ("conv.offsets", "DeformConv", [IMAGE, IMAGE, ones(1, 4, 1, 1)], {}),
        ("conv.offsets", "DeformConv", [IMAGE, IMAGE, ones(1, 8, 1, 1), None, ones(1, 8, 1, 1)], {}),
        ("grid.rank", "GridSample", [IMAGE, ones(1, 2, 2)], {}),
        ("grid.rank", "GridSample", [ones(1, 1, 1), ones(1, 1, 1)], {"opset": 16}),
        ("grid.shape", "GridSample", [IMAGE, ones(1, 2, 2, 3)], {}),
        ("grid.shape", "GridSample", [IMAGE, ones(2, 2, 2, 2)], {}),
        ("grid.theta", "AffineGrid", [ones(1, 2, 3), ints(1, 1, 2, 2, 2)], {}),
        ("grid.theta", "AffineGrid", [ones(1, 2, 3), ints(2, 1, 2, 2)], {}),
        ("limit.size", "RoiAlign", [IMAGE, 1e30 * ones(1, 4), ints(0)], {}),
        ("limit.size", "RoiAlign", [IMAGE, ones(1, 4), ints(0)], {"sampling_ratio": 2**62}),
        ("nms.shapes", "NonMaxSuppression", [ones(1, 2, 4), ones(1, 1, 3)], {}),
        ("nms.threshold", "NonMaxSuppression", [ones(1, 1, 4), ones(1, 1, 1), ints(1), f(1.5)], {}),
        ("roi.batch", "MaxRoiPool", [IMAGE, ones(1, 5) / 2], {"pooled_shape": [1, 1]}),
        ("roi.batch", "RoiAlign", [IMAGE, ones(1, 4), ints(1)], {}),
        ("roi.shape", "RoiAlign", [IMAGE, ones(1, 4), ints(0, 0)], {}),
        ("roi.shape", "RoiAlign", [IMAGE, ones(1, 5), ints(0)], {}),
        ("sample.empty", "GridSample", [ones(1, 1, 0), ones(1, 1, 1)], {"padding_mode": "border"}),
        ("shape.negative", "AffineGrid", [ones(1, 2, 3), ints(1, 1, -2, 2)], {}),
    ],
)
def test_rules(rule, op, inputs, attributes):
    assert_refused(rule, op, *inputs, **attributes)

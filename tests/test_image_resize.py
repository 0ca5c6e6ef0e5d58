"""Resize and Upsample."""

import itertools

import numpy as np
import pytest

import goldref
import image_oracle
from image_peers import check_near, in_onnxruntime, in_reference
from samples import draw, each_kind
from support import assert_refused, assert_same_bits, check_bits, each_float, ints, parse, run

TRANSFORMS = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]
CROP = {"coordinate_transformation_mode": "tf_crop_and_resize"}


def f(*values):
    return np.array(values, np.float32)


def some_resize(random, rank):
    """The inputs after the first, and the attributes."""
    axes = [int(axis - rank * random.integers(2)) for axis in random.permutation(rank)[: random.integers(1, rank + 1)]]
    attributes = {
        "axes": axes,
        "mode": str(random.choice(["nearest", "linear", "cubic"])),
        "coordinate_transformation_mode": str(random.choice([*TRANSFORMS, "tf_crop_and_resize"])),
        "nearest_mode": str(random.choice(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])),
        "keep_aspect_ratio_policy": str(random.choice(["stretch", "stretch", "not_larger"])),
        "antialias": int(random.integers(2)),
        "exclude_outside": int(random.integers(2)),
        "cubic_coeff_a": float(random.choice([-0.75, -0.5])),
        "extrapolation_value": 2.5,
    }
    roi = np.concatenate([random.uniform(-0.3, 0.4, len(axes)), random.uniform(0.6, 1.3, len(axes))])
    roi = roi.astype(random.choice([np.float16, np.float32, np.float64]))
    if random.integers(2):
        return (roi, f(*random.choice([0.4, 0.5, 0.7, 1, 1.3, 2, 2.5], len(axes)))), attributes
    return (roi, None, random.integers(1, 9, len(axes))), attributes


@each_float
@each_kind
def test_floats_follow_the_steps(random, dtype, kind):
    for rank in (1, 2, 2, 3, 3, 4):
        x = draw(random, kind, dtype, random.integers(1, 7, rank))
        inputs, attributes = some_resize(random, rank)
        check_bits(image_oracle.resize(x, *inputs, **attributes), "Resize", x, *inputs, **attributes)


@pytest.mark.parametrize("dtype", [bool, *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))])
def test_integers_round_to_even_and_saturate(random, dtype):
    for _ in range(12):
        x = np.frombuffer(random.bytes(30 * np.dtype(dtype).itemsize), np.uint8 if dtype is bool else dtype)
        x = (x > 127 if dtype is bool else x).reshape(5, 6)
        inputs, attributes = some_resize(random, 2)
        assert_same_bits(run("Resize", x, *inputs, **attributes), image_oracle.resize(x, *inputs, **attributes))


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize(
    ("shape", "sizes"),
    [
        ((2, 9, 7, 3), (2, 20, 5, 3)),
        ((9, 7, 20), (4, 15, 20)),
        ((5, 3, 7), (9, 3, 4)),
        ((700, 2), (3, 3)),
        ((2, 30, 40), (2, 70, 130)),
    ],
)
def test_any_axes_may_change(random, mode, shape, sizes):
    x, attributes = random.standard_normal(shape), {"mode": mode, "antialias": 1}
    inputs = (None, None, ints(*sizes))
    assert_same_bits(run("Resize", x, *inputs, **attributes), image_oracle.resize(x, *inputs, **attributes))


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_parts_are_resized_apart(random, dtype):
    x = (random.standard_normal((3, 4)) + 1j * random.standard_normal((3, 4))).astype(dtype)
    for _ in range(10):
        inputs, attributes = some_resize(random, 2)
        y = run("Resize", x, *inputs, **attributes)
        assert_same_bits(y.real, image_oracle.resize(x.real, *inputs, **attributes))
        assert_same_bits(y.imag, image_oracle.resize(x.imag, *inputs, **attributes | {"extrapolation_value": 0.0}))


def test_strings_are_picked():
    x = np.array(["a", "bb"], object)
    assert run("Resize", x, None, f(2)).tolist() == ["a", "a", "bb", "bb"]
    assert run("Resize", x, f(0, 2), None, ints(3), **CROP).tolist() == ["a", "bb", ""]


def test_peers_agree_on_images(random):
    for transform, mode, _ in itertools.product([*TRANSFORMS, "tf_crop_and_resize"], ["linear", "cubic"], range(4)):
        x = random.standard_normal((1, 2, *random.integers(4, 10, 2))).astype(np.float32)
        sizes = ints(1, 2, *(x.shape[2:] + random.choice([-2, -1, 1, 2, 5, 8], 2)))
        attributes = {"mode": mode, "coordinate_transformation_mode": transform}
        attributes["exclude_outside"] = int(mode == "cubic" and random.integers(2))  # onnxruntime refuses it otherwise
        if transform == "tf_crop_and_resize":
            roi = f(0, 0, *random.uniform(-0.2, 0.4, 2), 1, 1, *random.uniform(0.6, 1.2, 2))
            check_near([in_onnxruntime, in_reference], "Resize", x, roi, None, sizes, **attributes)
            continue
        check_near([in_onnxruntime], "Resize", x, None, None, sizes, **attributes)
        # onnx.reference can be a whole element off where a coordinate is within rounding of a whole number, so it gets
        # scales that are short in binary.
        scales = f(1, 1, *random.choice([0.5, 0.75, 1.25, 2.5], 2))
        peer = in_onnxruntime if transform == "half_pixel_symmetric" else in_reference
        check_near([peer], "Resize", x, None, scales, antialias=int(random.integers(2)), **attributes)


def test_where_peers_are_wrong(random):
    # onnxruntime ignores the region on an axis that keeps its length.
    assert run("Resize", f(0, 2, 4), f(0, 0.5), None, ints(3), mode="linear", **CROP).tolist() == [0, 1, 2]
    # The middle of a symmetric output is the middle of the input.
    x = random.standard_normal(7).astype(np.float32)
    for scale in random.uniform(1, 8 / 7, 20):
        assert (
            run("Resize", x, None, f(scale), mode="linear", coordinate_transformation_mode="half_pixel_symmetric")[3]
            == x[3]
        )


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_old_versions_agree_with_onnxruntime(random, mode):
    x = random.standard_normal((1, 2, 5, 7)).astype(np.float32)
    check_near([in_onnxruntime], "Resize", x, f(1, 1, 0.61, 1.73), opset=10, mode=mode)
    check_near([in_onnxruntime], "Upsample", x, f(1, 1, 2, 1.73), opset=9, mode=mode)
    check_near([in_onnxruntime], "Upsample", x, opset=7, mode=mode, scales=[1.0, 1.0, 2.0, 1.73])
    first = run("Upsample", x, opset=1, mode=mode.replace("linear", "bilinear"), height_scale=2.0, width_scale=1.73)
    assert_same_bits(first, run("Upsample", x, f(1, 1, 2, 1.73), opset=9, mode=mode))
    unshifted = {"coordinate_transformation_mode": "tf_half_pixel_for_nn", "nearest_mode": "floor"}
    check_near([in_onnxruntime], "Resize", x, f(), f(), ints(1, 2, 3, 12), opset=11, **unshifted)


def test_readings():
    x = np.arange(10, dtype=np.float32)
    assert run("Resize", x, None, f(0.7)).shape == (6,)  # the float32 0.7 is just below 7/10
    assert run("Resize", x, f(0, 0.5), f(2), **CROP).shape == (10,)
    assert run("Resize", x, None, None, ints(1), mode="cubic", coordinate_transformation_mode="pytorch_half_pixel") == 0
    aligned = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
    assert run("Resize", f(1, np.inf), None, None, ints(3), **aligned).tolist() == [1, np.inf, np.inf]
    kept = run("Resize", x.reshape(2, 5), None, None, ints(1, 9), keep_aspect_ratio_policy="not_larger", **aligned)
    assert kept.tolist() == [[0, 2, 4]]
    grown = run("Resize", x.reshape(2, 5), None, None, ints(3, 1), keep_aspect_ratio_policy="not_smaller")
    assert grown.shape == (3, 8)


def test_extreme_regions_and_empty_tensors():
    x, linear = f(1, 2, 3), {"mode": "linear", "extrapolation_value": 9.0, **CROP}
    assert run("Resize", x, np.array([-1e308, 1e308]), None, ints(3), **linear).tolist() == [9, 1, 9]
    assert run("Resize", x, np.array([-5e-324, 1]), None, ints(3), **linear).tolist() == [9, 2, 3]
    assert run("Resize", x, f(1.5, 0), None, ints(4), **linear).tolist() == [9, 3, 2, 1]
    assert run("Resize", x, None, f(1e-45), antialias=1, mode="cubic").shape == (0,)
    assert run("Resize", np.zeros((0, 2), np.float32), None, f(2, 2)).shape == (0, 4)
    assert run("Resize", np.float32(4), None, f()) == 4


def test_shapes_follow_from_partial_facts():
    graph = (
        """g (float[n, 3, h, 8] x) => (float[n, 3, h, {}] y) <float[4] s = {{1, 1, 2, 2}}> {{ y = Resize(x, "", s) }}"""
    )
    assert goldref.validate(parse(graph.format(16))) == []
    assert [d.rule for d in goldref.validate(parse(graph.format(15)))] == ["declared.shape"]


@pytest.mark.parametrize(
    ("rule", "op", "inputs", "attributes"),
    [
        (
            "attribute.value",
            "Resize",
            [f(1), None, f(2)],
            {"opset": 18, "coordinate_transformation_mode": "half_pixel_symmetric"},
        ),
        ("attribute.value", "Resize", [f(1), None, f(2)], {"coordinate_transformation_mode": "tf_half_pixel_for_nn"}),
        ("attribute.value", "Resize", [f(1), f(2)], {"opset": 10, "mode": "cubic"}),
        ("axis.repeated", "Resize", [f(1), None, f(2, 2)], {"axes": [0, -1]}),
        ("limit.size", "Resize", [f(1), None, f(1e30)], {}),
        ("resize.length", "Resize", [f(1), None, f(2, 2)], {}),
        ("resize.length", "Resize", [f(1), None, f(2)], CROP),
        ("resize.length", "Upsample", [f(1)], {"opset": 7, "scales": [1.0, 2.0]}),
        ("resize.region", "Resize", [f(1), f(0, np.nan), f(2)], CROP),
        ("resize.region", "Resize", [f(1), f(1, 0), f(2)], CROP),
        ("resize.scale", "Resize", [f(1), None, f(0)], {}),
        ("resize.scale", "Resize", [f(1), None, f(np.inf)], {}),
        ("resize.scale", "Upsample", [f(1, 2), f(0.5)], {"opset": 9}),
        ("resize.target", "Resize", [f(1), None, f(2), ints(2)], {}),
        ("resize.target", "Resize", [f(1)], {}),
        ("sample.empty", "Resize", [f(), None, None, ints(2)], {}),
        ("shape.negative", "Resize", [f(1), None, None, ints(-(2**63))], {}),
        ("type.arithmetic", "Resize", [np.array(["a"], object), None, f(2)], {"mode": "linear"}),
    ],
)
def test_rules(rule, op, inputs, attributes):
    assert_refused(rule, op, *inputs, **attributes)

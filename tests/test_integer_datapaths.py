"""Integer accumulators and requantizers give the codes of a plain model of them."""

import warnings

import numpy as np
import pytest

import goldref
from datapaths import fixed_point, integer_sum, patches, requantize
from quantized import MICROSOFT, codes, each_byte_pair, in_onnxruntime_session, scales
from support import assert_same_bits, check_bits, node_model, on_every_target, run

REQUANTIZERS = [
    {"multiplier": "float32"},
    {"multiplier": "fixed-point"},
    {"multiplier": "fixed-point", "rounding": "double"},
    {"multiplier": "fixed-point", "bits": 8},
    {"multiplier": "fixed-point", "bits": 16, "rounding": "double"},
]
each_requantizer = pytest.mark.parametrize("requantizer", [{}, *REQUANTIZERS], ids=str)


class Convolution:
    """A QLinearConv with a scale and a zero point for each output channel."""

    def __init__(self, random, left, right, kind="usual", output_scale=8.0):
        self.x, self.w = codes(random, left, (1, 3, 4, 5)), codes(random, right, (4, 3, 3, 3))
        self.x_zero, self.w_zero, self.y_zero = codes(random, left), codes(random, right, (4,)), codes(random, left)
        self.x_scale, self.w_scale = scales(random, kind, size=0.1), scales(random, kind, (4,), 0.1)
        self.y_scale = scales(random, kind, size=output_scale)
        self.bias = random.integers(-30000, 30000, 4, np.int32)
        self.inputs = (
            self.x,
            self.x_scale,
            self.x_zero,
            self.w,
            self.w_scale,
            self.w_zero,
            self.y_scale,
            self.y_zero,
            self.bias,
        )

    def sums(self, bias="last", **accumulator):
        columns = patches(self.x[0].astype(int) - int(self.x_zero), (3, 3), 1).T
        for row, offset in zip(
            self.w.reshape(4, -1).astype(int) - self.w_zero[:, None], self.bias.tolist(), strict=True
        ):
            for terms in (columns * row).tolist():
                yield integer_sum([offset, *terms] if bias == "first" else [*terms, offset], **accumulator)

    def codes(self, totals, requantizer):
        info, steps = np.iinfo(self.x.dtype), np.repeat(self.w_scale, 20)
        values = [
            requantize(t, self.x_scale, s, self.y_scale, **requantizer) for t, s in zip(totals, steps, strict=True)
        ]
        values = [min(max(int(value) + int(self.y_zero), info.min), info.max) for value in values]
        return np.array(values, self.x.dtype).reshape(1, 4, 4, 5)

    def run(self, settings):
        model, feeds = node_model("QLinearConv", self.inputs, pads=[1] * 4)
        return goldref.Session(model, numerics={"model": settings}, accumulators=True).run(
            None, feeds, intermediate=True
        )


@each_byte_pair
@each_requantizer
@pytest.mark.parametrize("kind", ["usual", "ties", "near ties"])
def test_requantizers(left, right, requantizer, kind, random):
    for output_scale in (8.0, 1e-3, 1e12):
        conv = Convolution(random, left, right, kind, output_scale)
        expected = conv.codes([total for total, _ in conv.sums()], requantizer)
        settings = {"requantizer": requantizer or "exact"}
        check_bits(expected, "QLinearConv", *conv.inputs, pads=[1] * 4, numerics={"model": settings})
        assert_same_bits(conv.run(settings)["y0"], expected)


@each_requantizer
@pytest.mark.parametrize("scale", [0.5, 0.25, 0.1, 1 - 2**-24, 1.5, 2**-9])
def test_requantizers_on_ties_of_both_signs(requantizer, scale):
    a, b = np.arange(-128, 128, dtype=np.int8)[:, None], np.int8([[1, 3, -7, 64]])
    one, zero, scale = np.float32(1), np.int8(0), np.float32(scale)
    values = [int(requantize(total, scale, one, one, **requantizer)) for total in (a.astype(int) @ b).ravel().tolist()]
    expected = np.clip(values, -128, 127).astype(np.int8).reshape(256, 4)
    numerics = {"model": {"requantizer": requantizer or "exact"}}
    check_bits(expected, "QLinearMatMul", a, scale, zero, b, one, zero, one, zero, numerics=numerics)
    check_bits(
        expected,
        "QGemm",
        a,
        one,
        zero,
        b,
        one,
        zero,
        None,
        one,
        zero,
        alpha=float(scale),
        numerics=numerics,
        **MICROSOFT,
    )


@each_requantizer
def test_scales_for_each_row_and_column(requantizer, random):
    a, b = codes(random, np.int8, (5, 9)), codes(random, np.int8, (9, 250))
    of_a, of_b, of_y = scales(random, "usual", (5,)), scales(random, "usual", (250,)), np.float32(400)
    totals = (a.astype(int) @ b).tolist()
    values = [int(requantize(totals[i][j], of_a[i], of_b[j], of_y, **requantizer)) for i, j in np.ndindex(5, 250)]
    inputs = a, of_a, np.zeros(5, np.int8), b, of_b, np.zeros(250, np.int8), of_y, np.int8(0)
    numerics = {"model": {"requantizer": requantizer or "exact", "integer_sums": {}}}
    check_bits(np.clip(values, -128, 127).astype(np.int8).reshape(5, 250), "QLinearMatMul", *inputs, numerics=numerics)


@each_byte_pair
@pytest.mark.parametrize("bits", [2, 16, 17, 32, 48, 64])
@pytest.mark.parametrize("overflow", ["wrap", "saturate"])
@pytest.mark.parametrize("bias", ["first", "last"])
def test_accumulators(left, right, bits, overflow, bias, random):
    conv, accumulator = Convolution(random, left, right), {"bits": bits, "overflow": overflow, "bias": bias}
    totals, partials = zip(*conv.sums(**accumulator), strict=True)
    lowest, highest = min(map(min, partials)), max(map(max, partials))
    needed = next(n for n in range(1, 65) if -(2 ** (n - 1)) <= lowest and highest < 2 ** (n - 1))
    overflows = [i for i, p in enumerate(partials) if min(p) < -(2 ** (bits - 1)) or max(p) >= 2 ** (bits - 1)]
    for _ in on_every_target():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            values = conv.run({"integer_sums": accumulator})
        assert_same_bits(values["y0"], conv.codes(totals, {}))
        assert_same_bits(
            values["y0:accumulator"], np.array(totals, np.int32 if bits <= 32 else np.int64).reshape(1, 4, 4, 5)
        )
        assert values["y0:range"].tolist() == [lowest, highest, needed]
        assert [warning.category for warning in caught] == [goldref.OverflowWarning] * bool(overflows)
        for warning in caught:
            assert f"{len(overflows)} of 80 sums overflow {bits} bits, first that of element {overflows[0]};" in str(
                warning.message
            )
            assert "accumulator.overflow" in str(warning.message)


def test_a_wide_accumulator_holds_what_32_bits_cannot():
    a, scale, zero = np.full((1, 40000), 255, np.uint8), np.float32(2**-12), np.uint8(0)
    inputs = a, scale, zero, a.T, scale, zero, np.float32(1), zero
    assert run("QLinearMatMul", *inputs).item() == 0
    assert run("QLinearMatMul", *inputs, numerics={"model": {"integer_sums": {"bits": 33}}}).item() == 155


@pytest.mark.filterwarnings("ignore::goldref.OverflowWarning")
def test_sums_that_leave_as_integers_or_floats():
    a, b, numerics = (
        np.int8([[100, 100, -100]]),
        np.ones((3, 1), np.int8),
        {"model": {"integer_sums": {"bits": 8, "overflow": "saturate"}}},
    )
    check_bits(np.int32([[27]]), "MatMulInteger", a, b, numerics=numerics)
    floats = np.float32([0.5]), np.float32([3]), None, None, np.float32([1])
    check_bits(np.float32([[41.5]]), "MatMulIntegerToFloat", a, b, *floats, numerics=numerics, **MICROSOFT)


def test_the_multipliers_are_shown(random):
    conv = Convolution(random, np.int8, np.int8)
    reals = conv.x_scale.astype(np.float64) * conv.w_scale / conv.y_scale.astype(np.float64)
    assert_same_bits(conv.run("exact")["y0:multiplier"], reals)
    assert_same_bits(conv.run("onnxruntime-int8")["y0:multiplier"], conv.x_scale * conv.w_scale / conv.y_scale)
    values = conv.run({"requantizer": {"multiplier": "fixed-point", "bits": 16}})
    assert_same_bits(
        np.stack([values["y0:multiplier"], values["y0:shift"]], 1), np.int32([fixed_point(m, 16) for m in reals])
    )


@pytest.mark.parametrize(("left", "right"), [((2, 3), (3, 0)), ((2, 3), (2, 3, 0)), ((0, 3), (3, 2)), ((2, 0), (0, 2))])
def test_the_accumulators_of_empty_products(left, right):
    a, b, one, zero = np.ones(left, np.int8), np.ones(right, np.int8), np.float32(1), np.int8(0)
    columns = right[-1]
    inputs = a, one, zero, b, np.ones(columns, np.float32), np.zeros(columns, np.int8), one, zero
    model, feeds = node_model("QLinearMatMul", inputs)
    session = goldref.Session(
        model, numerics={"model": {"requantizer": {"multiplier": "fixed-point"}}}, accumulators=True
    )
    sums, shifts = session.run(["y0:accumulator", "y0:shift"], feeds)
    assert_same_bits(sums, (a @ b).astype(np.int32))
    assert shifts.tolist() == [30] * columns


def test_the_preset_matches_onnxruntime_on_ten_million_outputs(random):
    outputs = unlike_exact = 0
    for group, kernel, is_per_channel in [(1, 3, True), (1, 1, False), (32, 3, True), (2, 3, False)]:
        # Seven-bit weights cannot saturate the pairwise sums of CPUs without VNNI.
        w = random.integers(-63, 64, (32, 32 // group, kernel, kernel), np.int8)
        channels = (32,) if is_per_channel else ()
        inputs = codes(random, np.uint8, (1, 32, 280, 280)), scales(random, "usual", size=0.02), np.uint8(131), w
        inputs += (
            scales(random, "usual", channels, 0.01),
            np.zeros(channels, np.int8),
            np.float32(0.01 * w[0].size ** 0.5),
        )
        inputs += np.uint8(120), random.integers(-5000, 5000, 32, np.int32)
        model, feeds = node_model("QLinearConv", inputs, group=group, pads=[kernel // 2] * 4, opset=21)
        (expected,) = in_onnxruntime_session(model).run(None, feeds)
        assert_same_bits(goldref.Session(model, numerics="onnxruntime-int8").run(None, feeds)[0], expected)
        outputs += expected.size
        unlike_exact += np.count_nonzero(goldref.Session(model).run(None, feeds)[0] != expected)
    assert outputs > 10**7
    assert unlike_exact > 0

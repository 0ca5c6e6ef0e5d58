"""QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear."""

import math

import ml_dtypes
import numpy as np
import pytest
from gmpy2 import mpq
from onnx import TensorProto, helper

import goldref
import oracle
import samples
from quantized import FLOAT8S, MICROSOFT, codes, in_onnxruntime, in_reference, is_integer, nearest_code
from support import FLOATS, assert_refused, assert_same_bits, check_bits, parse, run, run_unpredictable

NEWEST = 28
F32, F16, BF16, F64 = FLOATS
I32, E8M0 = np.dtype(np.int32), np.dtype(ml_dtypes.float8_e8m0fnu)
INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (2, 4, 8, 16)]
CODES = [*INTEGERS, *FLOAT8S, *map(np.dtype, ["float4_e2m1fn", "float6_e2m3fn", "float6_e3m2fn"])]
code_of = helper.np_dtype_to_tensor_dtype


def f(*shape):
    return np.ones(shape, np.float32)


def draw_granularity(random, shape):
    """The parameters' shape, the attributes, and a function that gives each element its parameter."""
    kind = random.integers(3) if shape else 0
    if kind == 0:
        return (), {}, lambda parameter: parameter
    axis = int(random.integers(-len(shape), len(shape)))
    if kind == 1:
        return (shape[axis],), {"axis": axis}, lambda p: p.reshape(-1, *[1] * (len(shape) - axis % len(shape) - 1))
    size, blocks = int(random.choice([1, 2, 3, 16, 300, 2**63 - 1])), list(shape)
    blocks[axis] = -(-shape[axis] // size)
    return tuple(blocks), {"axis": axis, "block_size": size}, lambda p: p.take(np.arange(shape[axis]) // size, axis)


def draw_scales(random, dtype, shape):
    if dtype == I32:
        return np.asarray(random.choice([-6, 1, 2, 3, 2**24 + 1], shape), dtype)
    sizes = 2.0 ** random.integers(-3, 3, shape)
    factors = 1 if dtype == E8M0 else random.choice([1, 1, 0.3, 1.7, -1], shape)
    return np.asarray(sizes * factors).astype(dtype)


def quantize(x, scale, zero_point, dtype, precision):
    def one(value, divisor, offset):
        if precision in FLOATS:
            value, divisor = oracle.nearest(value, precision), oracle.nearest(divisor, precision)
        quotient = oracle.nearest(oracle.over(value, divisor), precision if precision in FLOATS else F64)
        if not is_integer(dtype):
            return nearest_code(quotient + offset, dtype)
        if precision not in FLOATS:
            quotient = oracle.over(value, divisor)
        info = ml_dtypes.iinfo(dtype)
        return min(max(round(min(max(quotient, -(2**20)), 2**20)) + offset, info.min), info.max)

    inputs = map(oracle.floats, (x, scale, -0.0 if zero_point is None else zero_point))
    return np.vectorize(lambda *values: one(*map(float, values)), otypes=[float])(*inputs).astype(dtype)


@pytest.mark.parametrize("dtype", CODES, ids=str)
def test_quantize_follows_its_steps(random, dtype):
    for x_type in (F32, F16, BF16, I32):
        for scale_type in (F32, F16, BF16, I32, E8M0):
            shape = tuple(random.integers(1, 4, random.integers(4)).tolist())
            parameters, attributes, spread = draw_granularity(random, shape)
            x = np.asarray(np.round(random.standard_normal(shape) * 4 ** random.integers(1, 8)) / 4).astype(x_type)
            scale, precision = draw_scales(random, scale_type, parameters), scale_type
            zero_point = codes(random, dtype, parameters) if random.random() < 0.7 else None
            if scale_type != I32 and random.random() < 0.3:
                precision = FLOATS[random.integers(4)]
                attributes["precision"] = code_of(precision)
            expected = quantize(x, spread(scale), None if zero_point is None else spread(zero_point), dtype, precision)
            attributes["output_dtype"] = code_of(dtype)
            check_bits(expected, "QuantizeLinear", x, scale, zero_point, opset=NEWEST, **attributes)


@pytest.mark.parametrize("dtype", [*CODES, I32], ids=str)
def test_dequantize_rounds_once(random, dtype):
    def dequantize(code, scale, zero_point):
        return oracle.times(code - zero_point, scale)  # the difference is exact in float64

    for scale_type in (F32, F16, BF16, E8M0):
        for output in (F32, F16, BF16):
            shape = tuple(random.integers(1, 6, random.integers(4)).tolist())
            parameters, attributes, spread = draw_granularity(random, shape)
            x, scale = codes(random, dtype, shape), draw_scales(random, scale_type, parameters)
            if scale_type != E8M0:
                scale = samples.draw(random, random.choice(samples.KINDS), scale_type, (scale.size,)).reshape(
                    parameters
                )
            zero_point = codes(random, dtype, parameters) if dtype != I32 and random.random() < 0.7 else None
            offsets = 0 if zero_point is None else spread(zero_point)
            expected = oracle.elementwise(dequantize, x, spread(scale), offsets, dtype=output)
            attributes |= {} if output == scale_type else {"output_dtype": code_of(output)}
            check_bits(expected, "DequantizeLinear", x, scale, zero_point, opset=NEWEST, **attributes)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int16])
def test_long_tensors_agree_with_the_peers(random, dtype):
    for _ in range(12):
        shape = tuple(random.permutation([2, 3, int(random.choice([17, 300, 700]))]).tolist())
        parameters, attributes, _ = draw_granularity(random, shape)
        attributes |= {"block_size": min(shape[attributes["axis"]], attributes["block_size"])} if parameters[1:] else {}
        x = np.float32(np.round(random.standard_normal(shape) * 200) / 4)
        given = np.abs(draw_scales(random, F32, parameters)), codes(random, dtype, parameters)
        for op, data in [("QuantizeLinear", x), ("DequantizeLinear", codes(random, dtype, shape))]:
            actual = run(op, data, *given, opset=21, **attributes)
            for peer in (in_onnxruntime, in_reference):
                assert_same_bits(actual, peer(op, data, *given, opset=21, **attributes)[0])
            if "block_size" not in attributes:
                assert_same_bits(run(op, data, *given, **MICROSOFT, **attributes), actual)


@pytest.mark.parametrize("opset", [10, 13, 19, 21, 23, 24, 25, NEWEST])
def test_every_version_has_its_defaults(opset):
    x = np.float32([-1, 0.25, 0.75, 1e30, np.inf, -np.inf])
    y = np.uint8([0, 0, 2, 255, 255, 0])
    check_bits(y, "QuantizeLinear", x, np.float32(0.5), opset=opset)
    check_bits(y * np.float32(0.5), "DequantizeLinear", y, np.float32([0.5]), opset=opset)


def test_the_quotient_is_rounded_to_its_precision_first():
    x, scale = np.float32(2.5 + 2**-12), np.float32(1)
    assert run("QuantizeLinear", x, scale) == 3
    assert run("QuantizeLinear", x, scale, precision=TensorProto.FLOAT16) == 2
    x, scale = np.int32(2**30 + 2**28 + 1), np.int32(2**29)
    assert run("QuantizeLinear", x, scale) == 3
    assert run("QuantizeLinear", x, np.float32(scale)) == 2


@pytest.mark.parametrize("dtype", FLOAT8S, ids=str)
def test_float8_overflows_as_cast_does(dtype):
    x = np.float32([1e9, -1e9, np.inf, -np.inf, np.nan, -0.0])
    for opset in (21, 24):
        for saturate in (0, 1):
            expected = run("Cast", x, to=code_of(dtype), saturate=saturate, opset=opset)
            check_bits(expected, "QuantizeLinear", x, f(), output_dtype=code_of(dtype), saturate=saturate, opset=opset)
    assert run("QuantizeLinear", x[:2], f(), np.zeros((), dtype)).tolist() == [
        ml_dtypes.finfo(dtype).max * s for s in (1, -1)
    ]


def test_nan_has_no_code():
    x = f(700)
    x[[300, 600]] = np.nan
    with pytest.warns(goldref.UnpredictableWarning, match="element 300 "):
        assert run("QuantizeLinear", x, f(), np.int8(5))[299:302].tolist() == [6, 5, 6]
    y = run_unpredictable("quantize.nan", "QuantizeLinear", f(1) * 0, f() * 0, output_dtype=TensorProto.FLOAT4E2M1)
    assert y.view(np.uint8) == 0


def test_empty_tensors():
    assert run("QuantizeLinear", f(2, 0), f(0)).shape == (2, 0)
    assert run("DequantizeLinear", np.ones((0, 4), np.int8), f(0, 2), block_size=2).shape == (0, 4)


@pytest.mark.parametrize("kind", ["normal", "ties", "cancelling", "sparse"])
@pytest.mark.parametrize("sign", [None, 1, -1])
def test_dynamic_quantize_follows_its_steps(random, kind, sign):
    x = samples.draw(random, kind, F32, (3, 211))
    x = x if sign is None else sign * np.abs(x)
    least, greatest = min(0.0, float(x.min())), max(0.0, float(x.max()))
    scale = oracle.nearest(mpq(oracle.nearest(mpq(greatest) - mpq(least), F32)) / 255, F32)
    zero_point = np.array(min(round(-oracle.nearest(oracle.over(least, scale), F32)), 255), np.uint8)
    expected = [quantize(x, scale, zero_point, np.uint8, F32), np.array(scale, F32), zero_point]
    check_bits(expected, "DynamicQuantizeLinear", x, outputs=3)
    for peer in (in_onnxruntime, in_reference):
        for theirs, ours in zip(peer("DynamicQuantizeLinear", x, outputs=3, opset=21), expected, strict=True):
            assert_same_bits(theirs, ours)


@pytest.mark.parametrize(("value", "scale"), [(math.nan, math.nan), (-math.inf, math.inf)])
def test_dynamic_quantize_without_a_range(value, scale):
    results = run_unpredictable("quantize.nan", "DynamicQuantizeLinear", np.float32([0, value]), outputs=3)
    for actual, expected in zip(results, [np.uint8([0, 0]), np.array(scale, F32), np.array(0, np.uint8)], strict=True):
        assert_same_bits(actual, expected)


@pytest.mark.parametrize("x", [[0, -0.0], []])
def test_dynamic_quantize_of_zeros_has_the_scale_1(x):
    expected = [np.zeros(len(x), np.uint8), np.array(1, F32), np.array(0, np.uint8)]
    check_bits(expected, "DynamicQuantizeLinear", np.float32(x), outputs=3)


def test_dynamic_quantize_whose_scale_underflows():
    y, scale, zero_point = run_unpredictable("quantize.nan", "DynamicQuantizeLinear", np.float32([1e-45]), outputs=3)
    assert (y, scale, zero_point) == (255, 0, 0)


@pytest.mark.parametrize(
    ("rule", "op", "inputs", "arguments"),
    [
        ("axis.range", "QuantizeLinear", [f(2), f(2)], {}),
        ("quantize.block", "QuantizeLinear", [f(2, 4), f(2, 2)], {"block_size": 4}),
        ("quantize.block", "QuantizeLinear", [f(2, 4), f(2)], {"block_size": 2}),
        ("quantize.block", "QuantizeLinear", [f(2), f()], {"block_size": -1}),
        ("quantize.scale", "QuantizeLinear", [f(2, 4), f(2, 4)], {}),
        ("quantize.scale", "DequantizeLinear", [np.int8([[1, 2]]), f(3)], {}),
        ("quantize.type", "QuantizeLinear", [f(2), f(), np.int8(0)], {"output_dtype": TensorProto.UINT8}),
        ("quantize.zero-point", "QuantizeLinear", [f(2, 4), f(4), np.int8(0)], {}),
        ("quantize.zero-point", "DequantizeLinear", [np.int32([1]), f(), np.int32(1)], {}),
        ("scalar.shape", "QuantizeLinear", [f(2, 4), f(4)], {"opset": 10}),
        ("scalar.shape", "QuantizeLinear", [f(2, 4), f(4)], MICROSOFT),
        ("support.custom", "BiasSoftmax", [f(2)], MICROSOFT),
        ("support.feature", "QuantizeLinear", [f(2), f()], {"precision": TensorProto.BOOL}),
        ("type.constraint", "QuantizeLinear", [f(2), f()], {"output_dtype": TensorProto.INT64}),
        ("type.constraint", "DequantizeLinear", [np.int8([1]), f().astype(E8M0)], {}),
    ],
)
def test_rules(rule, op, inputs, arguments):
    assert_refused(rule, op, *inputs, **arguments)


def test_rules_work_on_partial_shapes():
    graph = "g (float[n, 8] x, float[m, %d] s) => (uint8[n, 8] y) { y = QuantizeLinear<block_size = 4>(x, s) }"
    assert goldref.validate(parse(graph % 2)) == []
    assert [fault.rule for fault in goldref.validate(parse(graph % 3))] == ["quantize.block"]


@pytest.mark.parametrize("op", ["QuantizeLinear(t, s)", "DynamicQuantizeLinear(t)"])
def test_a_quantizer_adds_no_fault_to_that_of_its_input(op):
    outputs = "y" if op.startswith("Q") else "y, scale, zero"
    model = parse(f"g (float[2] x, float s) => (uint8[2] y) {{ t = Softmax<axis = 3>(x)  {outputs} = {op} }}")
    assert [fault.rule for fault in goldref.validate(model)] == ["axis.range"]

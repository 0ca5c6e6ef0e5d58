"""Trigonometry, activations, remainders and bits equal their formulas."""

import functools
import math
import operator

import gmpy2
import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper

import math_oracle as formulas
import oracle
from samples import draw, edge_values
from support import FLOATS, assert_refused, assert_same_bits, check_bits, each_float, run, run_unpredictable

INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
each_integer = pytest.mark.parametrize("dtype", INTEGERS, ids=str)

CIRCULAR = ["Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cos", "Cosh", "Sin", "Sinh", "Tan"]
FUNCTIONS = {op: formulas.circular(op.lower()) for op in CIRCULAR} | {
    "Celu": formulas.celu,
    "Elu": formulas.elu,
    "Expm1": lambda x: formulas.expm1(x) if x else x,
    "HardSigmoid": formulas.hard_sigmoid,
    "HardSwish": formulas.hard_swish,
    "LeakyRelu": formulas.leaky_relu,
    "Log1p": formulas.log1p,
    "Mish": formulas.mish,
    "Selu": formulas.selu,
    "Softplus": formulas.softplus,
    "Softsign": formulas.softsign,
    "Swish": formulas.swish,
    "ThresholdedRelu": formulas.thresholded_relu,
    "Ceil": functools.partial(oracle.ieee, np.ceil),
    "Floor": functools.partial(oracle.ieee, np.floor),
    "Round": functools.partial(oracle.ieee, np.rint),
    "Sign": lambda x: x if math.isnan(x) else (x > 0) - (x < 0),
}


def arguments(random, dtype, count):
    wide = random.standard_normal(2 * count) * 2.0 ** random.integers(-12, 8, 2 * count)
    near_one = 1 + random.integers(-9, 9, count // 4) * float(ml_dtypes.finfo(dtype).eps)
    drawn = [draw(random, kind, dtype, count) for kind in ("normal", "any_bits", "subnormal", "ties")]
    return np.concatenate([edge_values(dtype), np.r_[wide, near_one, -near_one, -2.5, 1.5].astype(dtype), *drawn])


def extremes(dtype):
    info = np.iinfo(dtype)
    near_widths = [7, 8, 15, 16, 31, 32, 63, 64, 65]
    values = [info.min, info.min + 1, -7, -2, -1, 0, 1, 2, 3, *near_widths, info.max // 3, info.max - 1, info.max]
    return np.array([value for value in values if value >= info.min], dtype)


def wrapped(function, *arrays):
    inputs = np.broadcast_arrays(*arrays)
    values = [value % 2**64 for value in map(function, *(x.ravel().tolist() for x in inputs))]
    return np.array(values, np.uint64).astype(arrays[0].dtype).reshape(inputs[0].shape)


@each_float
@pytest.mark.parametrize("op", FUNCTIONS)
def test_function(op, dtype, random):
    x = arguments(random, dtype, 40)
    check_bits(oracle.elementwise(FUNCTIONS[op], x), op, x, opset=29)


@pytest.mark.sweep
@pytest.mark.parametrize("dtype", FLOATS[1:3], ids=str)
@pytest.mark.parametrize("op", FUNCTIONS)
def test_function_of_every_16_bit_value(op, dtype):
    x = np.arange(2**16, dtype=np.uint16).view(dtype)
    check_bits(oracle.elementwise(FUNCTIONS[op], x), op, x, opset=29)


@pytest.mark.parametrize("dtype", [FLOATS[0], FLOATS[3]], ids=str)
@pytest.mark.parametrize("op", ["Sin", "Cos", "Tan"])
def test_angles_next_to_multiples_of_a_right_angle(op, dtype, random):
    with gmpy2.context(precision=200):
        angles = [float(gmpy2.const_pi() / 2 * int(2**bits)) for bits in random.uniform(0, 34, 100)]
    x = np.array([*angles, 2**30 - 64, 2**30, 355, 103993, 245850922], dtype)
    check_bits(oracle.elementwise(FUNCTIONS[op], x), op, x)


@each_float
@pytest.mark.parametrize("op", ["Sin", "Cos", "Tan"])
def test_angles_of_every_exponent_stay_out_of_mpfr(op, dtype, tiers, random):
    exponents = np.arange(1, ml_dtypes.finfo(dtype).maxexp)
    x = np.ldexp(random.uniform(1, 1.9, exponents.size) * random.choice([-1, 1], exponents.size), exponents)
    check_bits(oracle.elementwise(FUNCTIONS[op], x.astype(dtype)), op, x.astype(dtype))
    assert tiers()["mpfr"] == 0


@each_float
@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        *[(op, {"alpha": alpha}) for op in ("Celu", "Elu", "LeakyRelu", "Swish") for alpha in (0.3, -1.5, 1 + 2**-11)],
        ("HardSigmoid", {"alpha": -0.25, "beta": 1 + 2**-11}),
        ("HardSigmoid", {"alpha": 0.7, "beta": 0.0}),
        ("Selu", {"alpha": 1.5, "gamma": -1 - 2**-10}),
        ("Selu", {"alpha": -0.1, "gamma": 3.0}),
        ("ThresholdedRelu", {"alpha": -0.1}),
    ],
    ids=str,
)
def test_activation_with_coefficients(op, attributes, dtype, random):
    x = arguments(random, dtype, 12)
    function = functools.partial(FUNCTIONS[op], **{name: formulas.single(v) for name, v in attributes.items()})
    check_bits(oracle.elementwise(function, x), op, x, opset=29, **attributes)


@pytest.mark.parametrize("dtype", [FLOATS[0], FLOATS[1], FLOATS[3]], ids=str)
@pytest.mark.parametrize(("lambd", "bias"), [(0.5, 0.0), (1.0, 2.0**-11), (0.0, -0.1), (-2.0, 3.0)])
def test_shrink(lambd, bias, dtype, random):
    x = arguments(random, dtype, 12)
    expected = oracle.elementwise(lambda x: formulas.shrink(x, lambd, formulas.single(bias)), x)
    check_bits(expected, "Shrink", x, lambd=lambd, bias=bias)


@each_integer
def test_integer_shrink_truncates_and_sign_is_exact(dtype):
    x = extremes(dtype)
    expected = wrapped(lambda x: int(formulas.shrink(x, 2.5, 1.5)), x)
    check_bits(expected, "Shrink", x, lambd=2.5, bias=1.5)
    check_bits(np.sign(x), "Sign", x)
    assert run_unpredictable("shrink.range", "Shrink", x, bias=-1.0)[-1] == np.iinfo(dtype).max


@each_float
def test_two_input_activations(dtype, random):
    a = arguments(random, dtype, 30)
    b = random.permutation(a)
    check_bits(oracle.elementwise(formulas.leaky_relu, a, b), "PRelu", a, b)
    expected = oracle.elementwise(lambda a, b: oracle.times(formulas.swish(a, 1.5), b), a, b)
    check_bits(expected, "SwiGLU", a, b, alpha=1.5, opset=28)


@each_float
@pytest.mark.parametrize("form", ["none", "tanh"])
def test_geglu(form, dtype, random):
    drawn, edges = arguments(random, dtype, 30), edge_values(dtype)
    a = np.concatenate([drawn, np.repeat(edges, 2)])
    b = np.concatenate([random.permutation(drawn), np.tile(np.array([np.inf, -0.0], dtype), edges.size)])
    expected = oracle.elementwise(lambda a, b: oracle.times(oracle.gelu(a, form), b), a, b)
    check_bits(expected, "GeGLU", a, b, approximate=form, opset=29)


def test_a_gated_value_just_below_a_tie_rounds_down():
    gate, value = np.float16([3072]), np.float16([1 + 2**-10])
    check_bits(np.float16([3074]), "SwiGLU", gate, value, opset=28)
    for form in ("none", "tanh"):
        check_bits(np.float16([3074]), "GeGLU", gate, value, approximate=form, opset=29)
    check_bits(np.float16([3076]), "Mul", gate, value)


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint32, np.uint64])
def test_integer_prelu_wraps(dtype):
    x, slope = np.meshgrid(extremes(dtype), extremes(dtype))
    check_bits(wrapped(lambda x, slope: x * slope if x < 0 else x, x, slope), "PRelu", x, slope)


def test_prelu_before_opset_7_has_a_slope_for_each_channel():
    x, slope = -np.ones((1, 2, 2), np.float32), np.float32([2, 3])
    assert run("PRelu", x, slope, opset=6).tolist() == [[[-2, -2], [-3, -3]]]
    assert run("PRelu", x, slope, opset=7).tolist() == [[[-2, -3], [-2, -3]]]


@each_float
def test_mean(dtype, random):
    for kind in ("ties", "cancelling", "huge", "special", "subnormal", "sparse"):
        for count in (1, 2, 3):
            terms = [draw(random, kind, dtype, shape) for shape in [(3, 11), (11,), (3, 1)][:count]]
            check_bits(oracle.elementwise(lambda *row: oracle.mean(row), *terms), "Mean", *terms)


@pytest.mark.parametrize("count", [2, 3])
def test_ties_of_a_float64_mean_stay_out_of_mpfr(count, tiers, random):
    terms = random.standard_normal((count, 300))
    check_bits(oracle.elementwise(lambda *row: oracle.mean(row), *terms), "Mean", *terms)
    assert tiers()["mpfr"] == 0


@each_float
@pytest.mark.parametrize("fmod", [0, 1])
def test_float_mod(fmod, dtype, random):
    a = np.concatenate([edge_values(dtype), draw(random, "any_bits", dtype, 9)])[:, None]
    expected = oracle.elementwise(functools.partial(formulas.remainder, fmod=fmod), a, a.T)
    check_bits(expected, "Mod", a, a.T, fmod=fmod, opset=28)


@each_integer
def test_integer_mod(dtype):
    a = extremes(dtype)[:, None]
    b = a[a != 0]
    check_bits(wrapped(operator.mod, a, b), "Mod", a, b)
    check_bits(wrapped(lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1), a, b), "Mod", a, b, fmod=1)
    assert not run_unpredictable("div.zero", "Mod", a, np.zeros(1, dtype)).any()


@each_integer
def test_bits(dtype):
    a, width = extremes(dtype)[:, None], 8 * dtype.itemsize
    for op, function in {"BitwiseAnd": operator.and_, "BitwiseOr": operator.or_, "BitwiseXor": operator.xor}.items():
        check_bits(wrapped(function, a, a.T), op, a, a.T)
    check_bits(wrapped(operator.invert, a), "BitwiseNot", a)
    for direction, shift in {"LEFT": operator.lshift, "RIGHT": operator.rshift}.items():
        expected = wrapped(lambda x, n, shift=shift: shift(x, n if 0 <= n < width else width), a, a.T)
        check_bits(expected, "BitShift", a, a.T, direction=direction, opset=28)


@pytest.mark.parametrize(
    "names",
    [
        ["INT2", "UINT2"],
        ["INT4", "UINT4", "FLOAT4E2M1"],
        ["INT8", "UINT8", "FLOAT8E4M3FN", "FLOAT8E4M3FNUZ", "FLOAT8E5M2", "FLOAT8E5M2FNUZ", "FLOAT8E8M0"],
        ["INT16", "UINT16", "FLOAT16", "BFLOAT16"],
        ["INT32", "UINT32", "FLOAT"],
        ["INT64", "UINT64", "DOUBLE", "COMPLEX64"],
    ],
    ids=lambda names: names[0],
)
def test_bit_cast_keeps_every_bit(names, random):
    width = int(names[0].removeprefix("INT"))
    bits = random.integers(0, 2**width - 1, 40, f"u{max(width // 8, 1)}", endpoint=True)
    views = {code: bits.view(helper.tensor_dtype_to_np_dtype(code)) for code in map(TensorProto.DataType.Value, names)}
    for x in views.values():
        for code, expected in views.items():
            assert_same_bits(run("BitCast", x, to=code, opset=26), expected)


def test_bit_cast_to_bool():
    assert run("BitCast", np.uint8([0, 1]), to=TensorProto.BOOL, opset=26).tolist() == [False, True]
    y = run_unpredictable("bitcast.bool", "BitCast", np.uint8([0, 6]), to=TensorProto.BOOL, opset=26)
    assert y.view(np.uint8).tolist() == [0, 1]


@pytest.mark.parametrize(
    "name", ["float16", "bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"]
)
def test_is_nan_and_is_inf_of_every_value(name):
    size = np.dtype(name).itemsize
    x = np.arange(256**size, dtype=f"u{size}").view(name)
    values = oracle.floats(x)
    check_bits(np.isnan(values), "IsNaN", x)
    check_bits(np.isinf(values), "IsInf", x)
    check_bits(values == np.inf, "IsInf", x, detect_negative=0)
    check_bits(values == -np.inf, "IsInf", x, detect_positive=0)


@each_float
def test_is_nan_and_is_inf_at_the_edges(dtype):
    x = edge_values(dtype)
    check_bits(np.isnan(oracle.floats(x)), "IsNaN", x)
    check_bits(oracle.floats(x) == -np.inf, "IsInf", x, detect_positive=0)


def test_whole_numbers_where_float64_runs_out_of_fractions():
    x = np.array([2.0**51 + 0.5, 2.0**52 - 0.5, 2.0**52 + 1, 2.0**53 - 1, 0.5 - 2.0**-54])
    for op in ("Ceil", "Floor", "Round"):
        check_bits(oracle.elementwise(FUNCTIONS[op], np.r_[x, -x]), op, np.r_[x, -x])


@pytest.mark.parametrize("op", FUNCTIONS)
def test_ordinary_data_and_zeros_stay_out_of_mpfr(op, tiers, random):
    x = np.concatenate([draw(random, kind, FLOATS[0], 5000) for kind in ("normal", "sparse", "ties")])
    run(op, x, opset=29)
    assert tiers()["mpfr"] <= 2


def f(*shape):
    return np.ones(shape, np.float32)


@pytest.mark.parametrize(
    ("rule", "op", "inputs", "attributes"),
    [
        ("attribute.value", "BitShift", [np.uint8([1])] * 2, {"direction": "UP"}),
        ("attribute.value", "GeGLU", [f(1), f(1)], {"approximate": "fast", "opset": 29}),
        ("attribute.value", "Mod", [f(1), f(1)], {"fmod": 2}),
        ("bitcast.width", "BitCast", [f(1)], {"to": TensorProto.INT64, "opset": 26}),
        ("broadcast.equal", "GeGLU", [f(2, 3), f(3)], {"opset": 29}),
        ("broadcast.equal", "Mean", [f(2, 3), f(3)], {"opset": 6}),
        ("broadcast.equal", "SwiGLU", [f(2, 3), f(1, 3)], {"opset": 28}),
        ("broadcast.one-way", "PRelu", [f(1, 3), f(2, 3)], {}),
        ("mod.float", "Mod", [f(1), f(1)], {"opset": 13}),
    ],
)
def test_rule(rule, op, inputs, attributes):
    assert_refused(rule, op, *inputs, **attributes)

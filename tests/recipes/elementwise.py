"""Functions of elements, conversions and reductions."""

import numpy as np

from recipes.draw import Data, is_float, recipe


@recipe("""Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Cos Cosh Erf Exp Expm1 Floor HardSwish Identity IsNaN
        Log Log1p Mish Neg Not Reciprocal Relu Round Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Tan Tanh""")
def unary(d):
    bound = d.pick(1, 4)
    return d.node(Data(d.shape(), -bound, bound, special=True))


@recipe("Celu Elu Gelu HardSigmoid IsInf LeakyRelu Selu Shrink Swish ThresholdedRelu")
def unary_with_parameters(d):
    return d.node(
        Data(d.shape(), special=True),
        **{name: d.maybe(d.real(0.125)) for name in ("alpha", "beta", "gamma", "lambd", "bias")},
        approximate=d.pick(None, "none", "tanh"),
        detect_negative=d.flag(),
        detect_positive=d.flag(),
    )


def operand_shapes(d):
    """Two shapes, and the attributes with which the first opsets broadcast them."""
    shape = d.shape()
    if not d.has("broadcast"):
        return d.some([d.pick(shape, d.broadcastable(shape)), d.broadcastable(shape)], 2), {}
    if d.chance():
        return (shape, shape), {"broadcast": d.maybe(0), "axis": None}
    axis = d.maybe(d.integer(0, len(shape) - 1)) if shape else None
    part = shape[d.integer(0, len(shape)) :] if axis is None else shape[axis : d.integer(axis + 1, len(shape))]
    return (shape, part), {"broadcast": 1, "axis": axis}


@recipe("""Add And BitwiseAnd BitwiseOr BitwiseXor Equal Greater GreaterOrEqual Less LessOrEqual Mul Or StringConcat Sub
        Xor""")
def binary(d):
    shapes, attributes = operand_shapes(d)
    return d.node(*(Data(shape, special=True) for shape in shapes), **attributes)


@recipe("Div Mod")
def quotient(d):
    (a, b), attributes = operand_shapes(d)
    floats = is_float(d.dtype("T"))
    fmod = 1 if floats and d.version < 28 else d.flag()
    return d.node(Data(a, -9, 9, special=floats), Data(b, special=floats, nonzero=not floats), fmod=fmod, **attributes)


@recipe("Pow")
def power(d):
    (a, b), attributes = operand_shapes(d)
    floats = is_float(d.dtype("T"))
    return d.node(Data(a, -4 if floats else 0, special=floats), Data(b, -3 if floats else 0, 3), **attributes)


@recipe("BitShift")
def bit_shift(d):
    (a, b), _ = operand_shapes(d)
    amounts = Data(b, -2, 70) if d.version >= 28 and d.chance() else Data(b, 0, 7)
    return d.node(Data(a, -99, 99, special=True), amounts, direction=d.pick("LEFT", "RIGHT"))


@recipe("Max Mean Min Sum")
def variadic(d):
    shape = d.shape()
    shapes = [d.broadcastable(shape) if d.version >= 8 else shape for _ in range(d.integer(1, 3))]
    return d.node(*(Data(own, special=True) for own in shapes))


@recipe("PRelu")
def prelu(d):
    shape = d.shape(1)
    return d.node(Data(shape, special=is_float(d.dtype("T"))), Data(d.broadcastable(shape) if d.version >= 7 else [1]))


@recipe("GeGLU SwiGLU")
def gated(d):
    shape, approximate = d.shape(), d.pick(None, "none", "tanh") if d.has("approximate") else None
    return d.node(Data(shape), Data(shape), alpha=d.maybe(d.real()), approximate=approximate)


@recipe("Where")
def where(d):
    shape = d.shape()
    return d.node(*(Data(d.broadcastable(shape), special=True) for _ in range(3)))


@recipe("Clip")
def clip(d):
    low, high = (d.maybe(Data() if d.version >= 11 else d.real()) for _ in range(2))
    return d.node(Data(d.shape(), special=True), min=low, max=high)


@recipe("Cast CastLike")
def cast(d):
    source, target = d.dtype("T1"), d.dtype("T2")
    shape = d.shape()
    is_signed = not target.name.startswith("uint") and "e8m0" not in target.name
    x = Data(shape, -4 if is_signed else 0, special=is_float(target) and target.itemsize > 1)
    if source.kind == "O":
        x = d.random.integers(0 if target.kind == "b" else 1, 2, shape).astype(str)
    return d.node(
        x,
        target_type=Data(d.shape(0, 1)),
        to=d.types["T2"][7:-1].upper() if d.version == 1 else d.code("T2"),
        saturate=d.flag(),
        round_mode=d.pick(None, "up", "down", "nearest"),
    )


@recipe("BitCast")
def bit_cast(d):
    def width(dtype):
        return next(
            (bits for bits in (2, 4) if dtype.name.endswith(f"int{bits}") or f"t{bits}_" in dtype.name),
            8 * dtype.itemsize,
        )

    d.require(width(d.dtype("T1")) == width(d.dtype("T2")))
    is_bool = d.dtype("T2").kind == "b"
    d.require(not is_bool or d.dtype("T1").kind in "biu" or d.chance(0.1))
    return d.node(Data(d.shape(), 0, 1) if is_bool else Data(d.shape(), special=True), to=d.code("T2"))


@recipe("""ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
        ReduceSumSquare""")
def reduce(d):
    shape = d.shape(0, 3)
    floats = is_float(d.dtype("T"))
    x = Data(shape, 1 if d.op == "ReduceLogSum" else -2, 2, special=floats or d.op in ("ReduceMax", "ReduceMin"))
    axes = d.axes(len(shape), least=0)
    return d.node(
        x,
        axes=d.maybe(axes) if axes or "axes" not in d.schema.attributes else None,
        keepdims=d.flag(),
        noop_with_empty_axes=d.flag(),
    )


@recipe("ArgMax ArgMin")
def arg_extreme(d):
    shape = d.shape(1)
    axis = d.axis(len(shape))
    d.require(shape[axis] > 0)
    return d.node(Data(shape, -1, 1, special=True), axis=axis, keepdims=d.flag(), select_last_index=d.flag())


@recipe("CumProd CumSum")
def cumulative(d):
    shape = d.shape(1)
    return d.node(Data(shape, special=is_float(d.dtype("T"))), d.axis(len(shape)), exclusive=d.flag(), reverse=d.flag())


@recipe("LogCumSumExp")
def log_cum_sum_exp(d):
    shape = d.shape(1)
    return d.node(Data(shape, special=True), axis=d.maybe(d.axis(len(shape))))


@recipe("Range")
def number_range(d):
    scale = 0.25 if is_float(d.dtype("T")) else 1
    start, limit, delta = np.array([d.integer(-9, 9), d.integer(-9, 9), d.pick(-3, -1, 1, 2, 5)]) * scale
    d.require(d.allows_empty or (limit - start) * delta > 0)
    return d.node(start, limit, delta, stash_type=d.pick(None, 1))

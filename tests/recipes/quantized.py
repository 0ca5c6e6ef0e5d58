"""Quantization, and products of quantized tensors."""

from recipes.draw import Data, is_float, recipe
from recipes.networks import product_shapes
from recipes.windows import convolution

# With a long significand in every float type, few results lie on a tie, which peers break by their rounding errors.
OUTPUT_SCALE = 7.8417


def codes(shape):
    return Data(shape, -20, 20)


def scales(shape=()):
    return Data(shape, 0.25, 3, nonzero=True)


def zero_points(dtype, shape=()):
    return Data(shape, 0, 0) if is_float(dtype) or dtype.name == "int32" else Data(shape, -9, 9)


def granularity(d, shape):
    """The shape of the scales, and the attributes that spread them over `shape`."""
    if not shape or not d.has("axis") or d.chance(0.3):
        return [], {"axis": None, "block_size": None}
    axis = d.axis(len(shape))
    if not d.has("block_size") or d.chance():
        return [shape[axis]], {"axis": axis, "block_size": None}
    block, blocked = d.integer(1, 3), list(shape)
    blocked[axis] = -(-shape[axis] // block)
    return blocked, {"axis": axis, "block_size": block}


@recipe("QuantizeLinear")
def quantize(d):
    shape, target = d.shape(), d.schema.outputs[0].type_str
    spread, attributes = granularity(d, shape)
    is_named = d.has("output_dtype") and d.chance()
    needs_zero = not is_named and d.dtype(target).name != "uint8"
    zero = zero_points(d.dtype(target), spread) if needs_zero or d.chance() else None
    precision = 1 if d.dtype("T2").name in ("int32", "float8_e8m0fnu") else d.pick(None, None, 1)
    output_dtype = d.code(target) if is_named else None
    return d.node(
        codes(shape),
        scales(spread),
        zero,
        output_dtype=output_dtype,
        saturate=d.flag(),
        precision=precision,
        **attributes,
    )


@recipe("DequantizeLinear")
def dequantize(d):
    shape = d.shape()
    spread, attributes = granularity(d, shape)
    zero = d.maybe(zero_points(d.dtype(d.schema.inputs[0].type_str), spread))
    is_named = d.has("output_dtype") and (d.types["T3"] != d.types["T2"] or d.chance())
    return d.node(codes(shape), scales(spread), zero, output_dtype=d.code("T3") if is_named else None, **attributes)


@recipe("DynamicQuantizeLinear")
def dynamic_quantize(d):
    return d.node(Data(d.full_shape(), nonzero=True), outputs=3)


@recipe("MatMulInteger")
def matmul_integer(d):
    a, b = product_shapes(d)
    per_column = b[1:] if len(b) == 2 and d.chance() else []
    return d.node(codes(a), codes(b), d.maybe(codes([])), d.maybe(codes(per_column)))


def quantized_operand(d, constraint, shape, spread=()):
    return Data(shape, -9, 9), scales(spread), zero_points(d.dtype(constraint), spread)


@recipe("QLinearMatMul")
def qlinear_matmul(d):
    a, b = product_shapes(d)
    operands = (
        *quantized_operand(d, "T1", a),
        *quantized_operand(d, "T2", b, b[1:] if len(b) == 2 and d.chance() else []),
    )
    return d.node(*operands, OUTPUT_SCALE, zero_points(d.dtype("T3")))


@recipe("ConvInteger")
def conv_integer(d):
    x, w, attributes = convolution(d)
    return d.node(codes(x), codes(w), d.maybe(codes([])), d.maybe(codes(d.pick([], w[:1]))), **attributes)


@recipe("QLinearConv")
def qlinear_conv(d):
    x, w, attributes = convolution(d)
    operands = (*quantized_operand(d, "T1", x), *quantized_operand(d, "T2", w, d.pick([], w[:1])))
    return d.node(*operands, OUTPUT_SCALE, zero_points(d.dtype("T3")), d.maybe(codes(w[:1])), **attributes)

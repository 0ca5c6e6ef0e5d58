"""What the table's rows are made of."""

import hashlib
import io
import itertools
import json
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

import networks
from backend_worker import proto_of
from generated import NEWEST_OPSETS, OPERATORS, dtype_of, is_float, suite
from generated import Case as GeneratedCase
from hashes.stable import StableRandom
from support import FLOATS, ROOT, node_model
from unary_functions import UNARY_FUNCTIONS, types_allowed

OPSET = NEWEST_OPSETS[""]
FLOAT_SUMS = """Attention CausalConvWithState Conv ConvTranspose DeformConv Einsum FlexAttention GRU Gemm
    GlobalAveragePool GroupedMatMul LSTM LinearAttention MatMul MatMulNBits RNN ReduceMean ReduceSum
    FusedConv FusedGemm FusedMatMul com.microsoft.Attention""".split()  # noqa: SIM905
INTEGER_SUMS = """ConvInteger DynamicQuantizeMatMul MatMulInteger MatMulIntegerToFloat QGemm QLinearConv
    QLinearMatMul""".split()  # noqa: SIM905
FUNCTIONS = [op for op, [*_, new] in OPERATORS.items() if new.has_function or new.has_context_dependent_function]


def profile(**stages):
    return json.dumps({"format_version": 1, "model": stages})


# Each setting of --numerics, with the rows that run under it.
DATAPATHS = {
    "float32-sequential": ("float32-sequential", [*FLOAT_SUMS, "digits", "encoder", "resnet50"]),
    "float32-fma": ("float32-fma", [*FLOAT_SUMS, "digits", "encoder", "resnet50"]),
    "float16-sequential": ("float16-sequential", [*FLOAT_SUMS, "digits", "encoder", "resnet50"]),
    "onnxruntime-int8": ("onnxruntime-int8", INTEGER_SUMS),
    "onnx-function-bodies": ("onnx-function-bodies", [*FUNCTIONS, "encoder"]),
    "blocks": (
        profile(
            float_sums={"order": "exact-blocks", "block": 8, "products": "fused", "rounding": "toward-zero"},
            integer_sums={"bits": 16, "overflow": "saturate"},
            requantizer={"multiplier": "fixed-point", "rounding": "double"},
        ),
        [*FLOAT_SUMS, *INTEGER_SUMS, "digits"],
    ),
    "lanes": (
        profile(
            float_sums={"accumulator": "bfloat16", "order": "lanes", "lanes": 4, "rounding": "nearest-away"},
            integer_sums={"bits": 18, "overflow": "wrap", "bias": "first"},
            requantizer={"multiplier": "fixed-point", "bits": 16},
        ),
        [*FLOAT_SUMS, *INTEGER_SUMS, "digits"],
    ),
    "pairwise": (
        profile(
            float_sums={"accumulator": "float16", "order": "pairwise", "flush_inputs": True, "flush_results": True}
        ),
        [*FLOAT_SUMS, "digits"],
    ),
}


@dataclass
class Case:
    row: str
    model: onnx.ModelProto
    feeds: dict
    origin: bytes = b""  # stands for a model and feeds whose own bytes may vary

    def digest(self):
        parts = [self.model, *map(self.proto_of, self.feeds)]
        return hashlib.sha256(self.origin or b"".join(part.SerializeToString() for part in parts)).hexdigest()

    def proto_of(self, name):
        declared = next(info.type for info in self.model.graph.input if info.name == name)
        return proto_of(self.feeds[name], declared)


def node(op, *inputs, **attributes):
    return Case(op, *node_model(op, inputs, **{"opset": OPSET} | attributes))


def drawn_cases():
    """Every version of every operator of ONNX on every type that it allows, and the newest with other attributes."""
    for arguments in (["--size", "standard"], ["--opset", OPSET, "--size", "standard", "--seed", 1]):
        with suite("--disputed", *arguments) as folder:
            for case in map(GeneratedCase, sorted(folder.glob("valid/*/*"))):
                yield Case(case.op, case.model, case.feeds)


def cases_of_any_bits():
    """Where CPUs differ most: NaN, subnormals, overflow and conversions."""
    random = StableRandom("any bits")

    def values(dtype):
        return np.concatenate([random.any_bits(dtype, 200), random.floats(dtype, 99), np.array([0, np.inf], dtype)])

    for op in UNARY_FUNCTIONS:
        yield from (node(op, values(dtype)) for dtype in FLOATS if dtype in types_allowed(op))
    for op, dtype in itertools.product(["Add", "Div", "Max", "Min", "Mod", "Mul", "Pow", "Sub"], FLOATS):
        yield node(op, values(dtype), values(dtype))
    for target in OPERATORS["Cast"][-1].type_constraints[1].allowed_type_strs:
        to = helper.np_dtype_to_tensor_dtype(dtype_of(target))
        sources = [*map(values, FLOATS), random.any_bits("<i8", 99), random.any_bits("<u8", 99)]
        yield from (node("Cast", x, to=to) for x in sources if to != TensorProto.STRING or is_float(x.dtype))


def larger_cases():
    """Sizes that fill the kernels' blocks and leave a rest."""
    random = StableRandom("larger")
    for dtype in FLOATS:

        def x(*shape, dtype=dtype):
            return random.floats(dtype, shape)

        yield node("MatMul", x(11, 300), x(300, 37))
        yield node("Gemm", x(1, 600), x(19, 600), x(19), transB=1)
        yield node("Conv", x(1, 5, 9, 11), x(9, 5, 3, 3), x(9), pads=[1] * 4)
        yield node("Conv", x(1, 3, 19, 21), x(3, 1, 3, 3), group=3, strides=[2, 2])
        yield node("LayerNormalization", x(3, 300), x(300), x(300))
        yield from (node(op, x(3, 600)) for op in ("Softmax", "LogSoftmax", "ReduceMean", "ReduceSum"))
    for left, right in itertools.product(["u1", "i1"], repeat=2):
        a, b = quantized(random, left, 11, 300), quantized(random, right, 300, 37)
        y = np.float32(0.9), a[2]
        yield node("MatMulInteger", a[0], b[0], a[2], b[2])
        yield node("QLinearMatMul", *a, *b, *y)
        image, weights = quantized(random, left, 1, 8, 9, 11), quantized(random, right, 18, 8, 3, 3)
        yield node("QLinearConv", *image, *weights, *y, random.integers(-999, 999, 18).astype(np.int32), pads=[1] * 4)
        yield node("QuantizeLinear", random.floats(np.float32, 600), *a[1:])


def quantized(random, dtype, *shape):
    return random.any_bits(dtype, shape), np.float32(random.uniform(0.01, 0.02, ())), random.any_bits(dtype, ())


def microsoft_cases():
    random = StableRandom("microsoft")

    def microsoft(op, *inputs, **attributes):
        return node(op, *inputs, domain="com.microsoft", **attributes | {"opset": 1})

    for dtype in ("u1", "i1"):
        x, other = (quantized(random, dtype, 2, 3, 7, 9) for _ in range(2))
        a, b, y = quantized(random, dtype, 5, 70), quantized(random, dtype, 70, 19), quantized(random, dtype)[1:]
        reals = random.floats(np.float32, (5, 70))
        yield microsoft("DequantizeLinear", *x)
        yield microsoft("QuantizeLinear", reals, *y)
        yield microsoft("DynamicQuantizeMatMul", reals, *b)
        yield microsoft("MatMulIntegerToFloat", a[0], b[0], a[1], b[1], a[2], b[2])
        yield microsoft("QGemm", *a, *b, None, np.float32(0.3), y[1])
        yield from (microsoft(op, *x, *other, *y) for op in ("QLinearAdd", "QLinearMul"))
        yield from (microsoft(op, *x, *y) for op in ("QLinearGlobalAveragePool", "QLinearLeakyRelu", "QLinearSigmoid"))
        yield microsoft("QLinearAveragePool", *x, *y, kernel_shape=[2, 3])
        yield microsoft("QLinearConcat", *y, *x, *other, axis=1)
        yield microsoft("QLinearWhere", random.random(9) < 0.5, *x, *other, *y)
        softmax = microsoft("QLinearSoftmax", *x, np.float32(1 / 256), y[1])
        softmax.model.graph.node[0].attribute.append(helper.make_attribute("opset", 13))
        yield softmax
    for dtype in FLOATS[:3]:
        inputs = random.floats(dtype, (3, 64)), random.any_bits("u1", (19, 2, 16)), random.floats(dtype, (19, 2))
        yield microsoft("MatMulNBits", *inputs, K=64, N=19, bits=4, block_size=32)


def fused_cases():
    random = StableRandom("fused")

    def fused(op, *inputs, **attributes):
        case = node(op, *inputs, domain="com.microsoft", opset=1, **attributes)
        return Case(f"com.microsoft.{op}" if op in OPERATORS else op, case.model, case.feeds)

    def ids(limit, *shape):
        return random.integers(0, limit, shape).astype(np.int32)

    for dtype in FLOATS[:2]:

        def x(*shape, dtype=dtype):
            return random.floats(dtype, shape)

        leaky = {"activation": "LeakyRelu", "activation_params": [0.1]}
        yield fused("FusedConv", x(1, 3, 7, 9), x(5, 3, 3, 3), x(5), x(1, 5, 5, 7), **leaky)
        yield fused("FusedGemm", x(5, 30), x(9, 30), x(9), transB=1, activation="Tanh")
        yield fused("FusedMatMul", x(5, 2, 30), x(2, 9, 30), alpha=0.3, transBatchA=1, transB=1)
        yield from (fused(op, x(3, 40)) for op in ("Gelu", "QuickGelu"))
        yield from (fused(op, x(3, 40), x(40)) for op in ("BiasGelu", "FastGelu"))
        yield fused("SkipLayerNormalization", x(2, 3, 40), x(3, 40), x(40), x(40), x(40))
        yield fused("SkipSimplifiedLayerNormalization", x(2, 3, 40), x(2, 3, 40), x(40), x(40))
        tables = x(9, 20), x(6, 20), x(2, 20)
        yield fused(
            "EmbedLayerNormalization", ids(9, 2, 5), ids(2, 2, 5), *tables, x(20), x(20), ids(2, 2, 5), outputs=3
        )
        for causal, mask in enumerate([ids(2, 2, 5), ids(6, 2)]):
            yield fused("Attention", x(2, 5, 7), x(7, 18), x(18), mask, num_heads=2, unidirectional=causal)
    for dtype in ("u1", "i1"):
        w, r = ([part[None] for part in quantized(random, dtype, depth, 12)] for depth in (5, 3))
        inputs = random.floats(np.float32, (4, 2, 5)), w[0], r[0], random.floats(np.float32, (1, 24))
        yield fused("DynamicQuantizeLSTM", *inputs, *[None] * 4, *w[1:], *r[1:], hidden_size=3, outputs=3)


def lossless_images():
    """How Pillow encodes them may change, but not what they decode to."""
    pixels = StableRandom("images").any_bits("u1", (9, 11, 3))
    for name, options in {"BMP": {}, "JPEG2000": {}, "PNG": {}, "TIFF": {}, "WEBP": {"lossless": True}}.items():
        Image.fromarray(pixels).save(file := io.BytesIO(), name, **options)
        case = node("ImageDecoder", np.frombuffer(file.getvalue(), np.uint8))
        yield Case(case.row, case.model, case.feeds, name.encode() + pixels.tobytes())


def whole_models():
    random = StableRandom("models")
    image = {"image": random.standard_normal((1, 3, 48, 40), np.float32)}
    tokens = {
        "input_ids": random.integers(0, 30000, (2, 11)),
        "attention_mask": random.integers(0, 9, (2, 11)).clip(0, 1),
    }
    digits = onnx.load(ROOT / "examples/digits/model.onnx")
    yield Case("digits", digits, {"image": random.random((3, 1, 12, 12)).astype(np.float32)})
    yield Case("resnet50", networks.resnet50(base=4, random=random), image)
    yield Case("mobilenet-v2", networks.mobilenet_v2(narrowing=4, random=random), image)
    for row, spelled_out in {"encoder": False, "encoder-spelled-out": True}.items():
        yield Case(row, networks.encoder(spelled_out=spelled_out, width=24, random=random), tokens)


def has_a_valid_body(case):
    """ONNX's bodies of these operators are invalid for some of the inputs that their schemas allow."""
    graph = case.model.graph
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer} | case.feeds
    match case.row, [values.get(name) for name in graph.node[0].input]:
        case "AffineGrid", [theta, _]:
            return theta.shape != (1, 2, 3)
        case "Attention", [query, _, value, *_]:
            return query.dtype == value.dtype
        case "Gemm", [a, *_]:
            return is_float(a.dtype)
        case "LayerNormalization", [x, *parameters]:
            axis = next((attribute.i for attribute in graph.node[0].attribute if attribute.name == "axis"), -1)
            return all(parameter.size in (1, np.prod(x.shape[axis:])) for parameter in parameters)
        case "RMSNormalization", [x, scale]:
            return x.dtype == scale.dtype
        case "Shrink", [x]:
            return x.dtype.kind != "u"
        case "SoftmaxCrossEntropyLoss", [scores, *_]:
            return scores.dtype.name != "bfloat16"
    return True


def cases_by_datapath():
    """For each name of a datapath, its --numerics and its cases. Only the exact one runs the older versions."""
    nodes = [*drawn_cases(), *cases_of_any_bits(), *larger_cases(), *microsoft_cases(), *lossless_images()]
    nodes += fused_cases()
    models = list(whole_models())
    newest = [
        case
        for case in nodes
        if case.model.opset_import[-1].version == NEWEST_OPSETS.get(case.model.opset_import[-1].domain, 1)
    ]
    result = {"exact": ("exact", nodes + models)}
    for name, (numerics, rows) in DATAPATHS.items():
        cases = [case for case in newest + models if case.row in rows]
        result[name] = numerics, [case for case in cases if name != "onnx-function-bodies" or has_a_valid_body(case)]
    return result

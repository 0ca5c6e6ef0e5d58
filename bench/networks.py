"""Well-known architectures as ONNX graphs, with seeded weights."""

import math
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Feeds = dict[str, NDArray[Any]]


class Builder:
    """Collects nodes and weights, and names each value."""

    def __init__(self, random: Any = None) -> None:
        self.random = random or np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def constant(self, value: Any, dtype: Any = np.float32) -> str:
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def normal(self, *shape: int, deviation: float = 0.1, mean: float = 0) -> str:
        return self.constant(self.random.standard_normal(shape, np.float32) * deviation + mean)

    def op(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        name = f"{op_type}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, inputs, [name], name, **attributes))
        return name

    def conv_norm(self, x: str, inputs: int, outputs: int, size: int, stride: int = 1, group: int = 1) -> str:
        fan_in = inputs // group * size * size
        weights = self.normal(outputs, inputs // group, size, size, deviation=1 / math.sqrt(fan_in))
        x = self.op(
            "Conv", x, weights, kernel_shape=[size] * 2, strides=[stride] * 2, pads=[size // 2] * 4, group=group
        )
        variance = self.constant(self.random.uniform(0.5, 1.5, outputs))
        scale = self.normal(outputs, mean=1)
        return self.op("BatchNormalization", x, scale, self.normal(outputs), self.normal(outputs), variance)

    def classify(self, x: str, features: int) -> str:
        x = self.op("Flatten", self.op("GlobalAveragePool", x))
        weights = self.normal(1000, features, deviation=1 / math.sqrt(features))
        return self.op("Gemm", x, weights, self.normal(1000), transB=1)

    def model(self, inputs: list[onnx.ValueInfoProto], output: str, opset: int = 20) -> onnx.ModelProto:
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "network", inputs, [result], self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def _image() -> list[onnx.ValueInfoProto]:
    return [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 3, "height", "width"])]


def image_feeds(batch: int = 1, side: int = 224) -> Feeds:
    return {"image": np.random.default_rng(1).standard_normal((batch, 3, side, side), np.float32)}


def resnet50(*, base: int = 64, random: Any = None) -> onnx.ModelProto:
    b = Builder(random)
    x = b.op("Relu", b.conv_norm("image", 3, base, 7, stride=2))
    x = b.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    channels = base
    for width, blocks in [(base, 3), (2 * base, 4), (4 * base, 6), (8 * base, 3)]:
        for block in range(blocks):
            stride = 2 if block == 0 and width > base else 1
            y = b.op("Relu", b.conv_norm(x, channels, width, 1))
            y = b.op("Relu", b.conv_norm(y, width, width, 3, stride))
            y = b.conv_norm(y, width, 4 * width, 1)
            shortcut = b.conv_norm(x, channels, 4 * width, 1, stride) if block == 0 else x
            x, channels = b.op("Relu", b.op("Add", y, shortcut)), 4 * width
    return b.model(_image(), b.classify(x, channels))


def mobilenet_v2(*, narrowing: int = 1, random: Any = None) -> onnx.ModelProto:
    b = Builder(random)
    bounds = b.constant(0), b.constant(6)
    channels, features = 32 // narrowing, 1280 // narrowing
    x = b.op("Clip", b.conv_norm("image", 3, channels, 3, stride=2), *bounds)
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]
    for expansion, width, blocks, stride in stages:
        outputs = width // narrowing
        for block in range(blocks):
            hidden = channels * expansion
            y = x if expansion == 1 else b.op("Clip", b.conv_norm(x, channels, hidden, 1), *bounds)
            y = b.op("Clip", b.conv_norm(y, hidden, hidden, 3, stride if block == 0 else 1, group=hidden), *bounds)
            y = b.conv_norm(y, hidden, outputs, 1)
            x, channels = y if block == 0 else b.op("Add", x, y), outputs
    return b.model(_image(), b.classify(b.op("Clip", b.conv_norm(x, channels, features, 1), *bounds), features))


def optimised(model: onnx.ModelProto, level: str = "basic") -> onnx.ModelProto:
    """What onnxruntime saves at the level "basic", which folds BatchNormalization, or "extended", which also fuses."""
    import onnxruntime

    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, f"ORT_ENABLE_{level.upper()}")
        options.optimized_model_filepath = path = f"{folder}/model.onnx"
        onnxruntime.InferenceSession(model.SerializeToString(), options)
        return onnx.load(path)


def quantized(model: onnx.ModelProto, feeds: Feeds, *, fold: bool = True, **options: Any) -> onnx.ModelProto:
    """Fold BatchNormalization, then quantize to uint8 activations and int8 weights in onnxruntime's QOperator form."""
    from onnxruntime import quantization

    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/model.onnx"
        onnx.save(optimised(model) if fold else model, path)
        reader = SimpleNamespace(get_next=iter([feeds, None]).__next__)
        usual = {"quant_format": quantization.QuantFormat.QOperator, "activation_type": quantization.QuantType.QUInt8}
        quantization.quantize_static(path, path, reader, **usual | {"per_channel": True} | options)
        return onnx.load(path)


def encoder(
    *,
    spelled_out: bool,
    layers: int = 2,
    width: int = 128,
    heads: int = 4,
    vocabulary: int = 30522,
    masked_score: float = float(np.finfo(np.float32).min),
    random: Any = None,
) -> onnx.ModelProto:
    """A BERT encoder, with LayerNormalization and Gelu as operators or as their formulas."""
    b = Builder(random)

    def dense(x: str, inputs: int, outputs: int) -> str:
        weights = b.normal(inputs, outputs, deviation=1 / math.sqrt(inputs))
        return b.op("Add", b.op("MatMul", x, weights), b.normal(outputs))

    def norm(x: str) -> str:
        scale, bias = b.normal(width, mean=1), b.normal(width)
        if not spelled_out:
            return b.op("LayerNormalization", x, scale, bias)
        last = b.constant([-1], np.int64)
        centred = b.op("Sub", x, b.op("ReduceMean", x, last))
        variance = b.op("ReduceMean", b.op("Pow", centred, b.constant(2)), last)
        standard = b.op("Div", centred, b.op("Sqrt", b.op("Add", variance, b.constant(1e-5))))
        return b.op("Add", b.op("Mul", standard, scale), bias)

    def gelu(x: str) -> str:
        if not spelled_out:
            return b.op("Gelu", x)
        share = b.op("Add", b.op("Erf", b.op("Div", x, b.constant(math.sqrt(2)))), b.constant(1))
        return b.op("Mul", b.op("Mul", x, share), b.constant(0.5))

    def split_heads(x: str, order: list[int]) -> str:
        shape = b.constant([0, 0, heads, -1], np.int64)
        return b.op("Transpose", b.op("Reshape", dense(x, width, width), shape), perm=order)

    x = norm(b.op("Gather", b.normal(vocabulary, width), "input_ids"))
    hidden = b.op("Sub", b.constant(1), b.op("Cast", "attention_mask", to=TensorProto.FLOAT))
    mask = b.op("Unsqueeze", b.op("Mul", hidden, b.constant(masked_score)), b.constant([1, 2], np.int64))
    for _ in range(layers):
        scores = b.op("MatMul", split_heads(x, [0, 2, 1, 3]), split_heads(x, [0, 2, 3, 1]))
        scores = b.op("Add", b.op("Div", scores, b.constant(math.sqrt(width / heads))), mask)
        y = b.op("Transpose", b.op("MatMul", b.op("Softmax", scores), split_heads(x, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
        x = norm(b.op("Add", x, dense(b.op("Reshape", y, b.constant([0, 0, -1], np.int64)), width, width)))
        x = norm(b.op("Add", x, dense(gelu(dense(x, width, 4 * width)), 4 * width, width)))
    names = ["input_ids", "attention_mask"]
    return b.model([helper.make_tensor_value_info(n, TensorProto.INT64, ["batch", "tokens"]) for n in names], x)


def token_feeds(batch: int = 1, tokens: int = 128, *, with_types: bool = True) -> Feeds:
    """Random tokens, of which the last eighth are masked."""
    ids = np.random.default_rng(1).integers(1000, 30000, (batch, tokens))
    feeds = {"input_ids": ids, "attention_mask": np.tile(np.arange(tokens) < tokens - tokens // 8, (batch, 1)) * 1}
    return feeds | {"token_type_ids": np.zeros_like(ids)} if with_types else feeds


def download(repository: str, file: str) -> Path:
    from huggingface_hub import constants, hf_hub_download

    # A mirror may advise a timeout of years, which overflows that of a socket.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 24 * 3600)
    return Path(hf_hub_download(repository, file))


def minilm(file: str = "model.onnx") -> Path:
    """Download Xenova's export of all-MiniLM-L6-v2 (Apache-2.0), unless it is cached."""
    return download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}")


def piper() -> Path:
    """Download Piper's LJSpeech voice (MIT), unless it is cached."""
    return download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")


def phoneme_feeds(count: int = 30) -> Feeds:
    """Random phonemes, with both noise scales at zero."""
    phonemes = np.random.default_rng(1).integers(14, 60, (1, count))
    return {"input": phonemes, "input_lengths": np.array([count]), "scales": np.array([0, 1, 0], np.float32)}

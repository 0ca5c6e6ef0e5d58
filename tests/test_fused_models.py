"""What onnxruntime saves after optimizing a network loads, and agrees with onnxruntime."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.fusion_options import FusionOptions
from onnxruntime.transformers.optimizer import optimize_model

import goldref
import networks
from model_loaders import LOADERS
from quantized import in_onnxruntime_session, onnxruntime_saturates
from support import parse

pytestmark = pytest.mark.filterwarnings("ignore::goldref.ModelWarning")

Level = onnxruntime.GraphOptimizationLevel
IMAGE, TOKENS = networks.image_feeds(2, 64), networks.token_feeds(2, 16, with_types=False)
SMALL_NETWORKS = {
    "resnet50": lambda: (networks.resnet50(base=8), IMAGE),
    "mobilenet": lambda: (networks.mobilenet_v2(narrowing=4), IMAGE),
    "encoder": lambda: (networks.encoder(spelled_out=False), TOKENS),
    "encoder spelled out": lambda: (networks.encoder(spelled_out=True), TOKENS),
}


def optimized(model, folder, level=Level.ORT_ENABLE_EXTENDED):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level, options.intra_op_num_threads = level, 1
    options.optimized_model_filepath = path = str(folder / "optimized.onnx")
    onnxruntime.InferenceSession(model.SerializeToString() if isinstance(model, onnx.ModelProto) else model, options)
    graph = (saved := onnx.load(path)).graph
    # Before IR version 4, a weight that onnxruntime removes stays behind as an input, which it then demands itself.
    read = {name for node in graph.node for name in node.input}
    for info in [info for info in graph.input if info.name not in read and saved.ir_version < 4]:
        graph.input.remove(info)
    return saved


def operators_of(graph):
    inner = [attribute.g for node in graph.node for attribute in node.attribute if attribute.HasField("g")]
    return {node.op_type for node in graph.node}.union(*map(operators_of, inner))


def assert_agrees(model, feeds, tolerance=1e-4):
    """The tolerance is a share of each output's norm."""
    ours, theirs = (session.run(None, feeds) for session in (goldref.Session(model), in_onnxruntime_session(model)))
    for actual, wanted in zip(ours, theirs, strict=True):
        assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape)
        assert np.linalg.norm(actual - wanted) <= tolerance * np.linalg.norm(wanted)


def perceptron():
    graph = """g (float[3, 4] x, float[4, 4] w) => (float[3, 4] y) <float quick = {1.702}> {
        a = Gemm(x, w)  b = Elu(a)  c = Mul(b, quick)  d = Sigmoid(c)  y = Mul(b, d) }"""
    random = np.random.default_rng(0)
    feeds = {"x": random.standard_normal((3, 4), np.float32), "w": random.standard_normal((4, 4), np.float32)}
    return parse(graph, opset=17), feeds


NETWORKS = LOADERS | SMALL_NETWORKS | {"perceptron": perceptron}
FUSED = {
    **dict.fromkeys(["mnist", "super_resolution", "basic_pitch", "silero", "resnet50", "mobilenet"], "FusedConv"),
    **dict.fromkeys(["encoder", "encoder spelled out"], "BiasGelu FusedMatMul SkipLayerNormalization"),
    "perceptron": "FusedGemm QuickGelu",
    "minilm": "BiasGelu FusedMatMul LayerNormalization",
    "piper": "FusedConv FusedMatMul Gelu",
}


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_as_it_is(name, tmp_path):
    model, feeds = NETWORKS[name]()
    assert_agrees(optimized(model, tmp_path, Level.ORT_ENABLE_BASIC), feeds)
    model = optimized(model, tmp_path)
    assert set(FUSED.get(name, "").split()) <= operators_of(model.graph)
    assert_agrees(model, feeds)


def test_minilm_after_the_optimizer_for_transformers(tmp_path):
    path, feeds = LOADERS["minilm"]()
    options = FusionOptions("bert")
    options.enable_shape_inference = False  # it needs SymPy
    optimize_model(str(path), opt_level=0, optimization_options=options).save_model_to_file(str(tmp_path / "bert.onnx"))
    model = optimized(tmp_path / "bert.onnx", tmp_path)
    assert {"Attention", "EmbedLayerNormalization", "SkipLayerNormalization"} <= operators_of(model.graph)
    assert_agrees(model, feeds)


def dynamic(model, folder):
    quantization.quantize_dynamic(model, folder / "dynamic.onnx", reduce_range=onnxruntime_saturates())
    return folder / "dynamic.onnx"


@pytest.mark.parametrize("name", SMALL_NETWORKS)
@pytest.mark.parametrize("form", ["dynamic", "QDQ", "float16"])
def test_a_network_in_fewer_bits(name, form, tmp_path):
    model, feeds = SMALL_NETWORKS[name]()
    if form == "dynamic":
        model = dynamic(model, tmp_path)
    elif form == "QDQ":
        model = networks.quantized(
            model, feeds, quant_format=quantization.QuantFormat.QDQ, reduce_range=onnxruntime_saturates()
        )
    else:
        model = convert_float_to_float16(model, keep_io_types=True)
    # One code that is off by one spreads, and onnxruntime skips most roundings into float16.
    assert_agrees(optimized(model, tmp_path), feeds, 0.03)


def test_a_quantized_lstm(tmp_path):
    b = networks.Builder()
    y = b.op("LSTM", "x", b.normal(2, 64, 8), b.normal(2, 64, 16), hidden_size=16, direction="bidirectional")
    model = b.model([onnx.helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["steps", 1, 8])], y)
    model = optimized(dynamic(model, tmp_path), tmp_path)
    assert operators_of(model.graph) == {"DynamicQuantizeLSTM"}
    assert_agrees(model, {"x": b.random.standard_normal((9, 1, 8), np.float32)}, 1e-3)

"""Whole networks by name. A loader gives a path or a serialized model, and feeds; it skips if the model is absent."""

import numpy as np
import onnx
import onnxruntime
import pytest

import networks
from support import ROOT, SHARED


def _shared_model(name):
    if not (SHARED / "models").is_dir():
        pytest.skip("no models in $GOLDREF_SHARED or ../shared")
    (path,) = (SHARED / "models/onnx" / name).glob("*.onnx")
    return path


def _shared(name, *shapes):
    def load():
        path = _shared_model(name)
        random, inputs = np.random.default_rng(0), onnxruntime.InferenceSession(path).get_inputs()
        return path, {info.name: random.random(shape, np.float32) for info, shape in zip(inputs, shapes, strict=True)}

    return {name: load}


def _silero():
    random = np.random.default_rng(0)
    feeds = {"input": random.random((2, 576), np.float32) - 0.5, "state": random.random((2, 2, 128), np.float32)}
    return _shared_model("silero_vad"), feeds | {"sr": np.array(16000)}


def _from_hub(download, feeds):
    try:
        return download(), feeds
    except OSError as error:
        pytest.skip(f"the model hub cannot be reached: {error}")


def _digits():
    image = onnx.load_tensor(ROOT / "examples/digits/test_data_set_0/input_0.pb")
    return ROOT / "examples/digits/model.onnx", {"image": onnx.numpy_helper.to_array(image)}


LOADERS = {
    **_shared("mnist", (1, 1, 28, 28)),
    **_shared("super_resolution", (1, 1, 224, 224)),
    **_shared("basic_pitch", (1, 43844, 1)),
    **_shared("mnist_quantized", (1, 1, 28, 28)),
    **_shared("tract_lgbm_classifier_tensor", (50, 13)),
    **_shared("tract_linear_classifier", (50, 12)),
    **_shared("tract_qtdnn_10x5_101_i32_biases", (50, 10)),
    **_shared("tract_xgboost_regressor_tree", (50, 13)),
    "silero": _silero,
    "minilm": lambda: _from_hub(networks.minilm, networks.token_feeds(2, 40)),
    "piper": lambda: _from_hub(networks.piper, networks.phoneme_feeds()),
    "digits": _digits,
    "resnet50": lambda: (networks.resnet50().SerializeToString(), networks.image_feeds()),
    "mobilenet": lambda: (networks.mobilenet_v2().SerializeToString(), networks.image_feeds(2, 160)),
}

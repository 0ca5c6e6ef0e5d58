"""Trains model.onnx, a small CNN that reads noisy digits of a 5 x 7 font, and writes its test data."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from onnx import numpy_helper

Array = NDArray[np.float64]

# Each digit's seven rows, five bits each.
FONT = [
    "0e11131519110e", "040c040404040e", "0e11010204081f", "1e01010e01011e", "02060a121f0202",
    "1f101e0101110e", "0608101e11110e", "1f010204080808", "0e11110e11110e", "0e11110f01020c",
]  # fmt: skip
GRAPH = """
<ir_version: 10, opset_import: ["": 20]>
digits (float[batch, 1, 12, 12] image) => (float[batch, 10] probabilities) {
  ["conv"] features = Conv(image, filters, offsets)
  ["relu"] active = Relu(features)
  ["pool"] pooled = MaxPool<kernel_shape = [8, 8]>(active)
  ["flatten"] row = Flatten(pooled)
  ["dense"] scores = Gemm(row, weights, bias)
  ["softmax"] probabilities = Softmax(scores)
}"""


def render(digits: NDArray[np.int64], random: np.random.Generator) -> Array:
    images = random.normal(0, 0.12, (len(digits), 12, 12))
    for image, digit in zip(images, digits, strict=True):
        glyph = np.unpackbits(np.frombuffer(bytes.fromhex(FONT[digit]), np.uint8)[:, None], axis=1)[:, 3:]
        top, left = random.integers(1, 5), random.integers(1, 7)
        image[top : top + 7, left : left + 5] += glyph * random.uniform(0.7, 1)
    return images


def train(random: np.random.Generator, maps: int = 24, batch: int = 64) -> dict[str, Array]:
    filters, offsets = random.normal(0, 0.2, (25, maps)), np.zeros(maps)
    weights, bias = random.normal(0, 0.2, (maps, 10)), np.zeros(10)
    for _ in range(3000):
        digits = random.integers(0, 10, batch)
        patches = sliding_window_view(render(digits, random), (5, 5), axis=(1, 2)).reshape(batch, -1, 25)
        features = patches @ filters + offsets
        pooled = np.maximum(features.max(axis=1), 0)
        powers = np.exp(pooled @ weights + bias)
        step = 0.1 / batch * (powers / powers.sum(axis=1, keepdims=True) - np.eye(10)[digits])
        pooled_step = step @ weights.T * (pooled > 0)
        filters -= np.einsum("nmk,nm->km", patches[np.arange(batch)[:, None], features.argmax(axis=1)], pooled_step)
        offsets -= pooled_step.sum(axis=0)
        weights -= pooled.T @ step
        bias -= step.sum(axis=0)
    return {"filters": filters.T.reshape(maps, 1, 5, 5), "offsets": offsets, "weights": weights, "bias": bias}


def main() -> None:
    folder = Path(__file__).parent
    random = np.random.default_rng(0)
    model = onnx.parser.parse_model(GRAPH)
    for name, value in train(random).items():
        model.graph.initializer.append(numpy_helper.from_array(value.astype(np.float32), name))
    onnx.save(model, folder / "model.onnx")

    image = render(np.array([3, 1, 4, 1, 5, 9]), random)[:, None].astype(np.float32)
    (expected,) = onnxruntime.InferenceSession(folder / "model.onnx").run(None, {"image": image})
    (folder / "test_data_set_0").mkdir(exist_ok=True)
    onnx.save_tensor(numpy_helper.from_array(image, "image"), folder / "test_data_set_0/input_0.pb")
    onnx.save_tensor(numpy_helper.from_array(expected, "probabilities"), folder / "test_data_set_0/output_0.pb")


if __name__ == "__main__":
    main()

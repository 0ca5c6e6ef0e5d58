"""Converts model.onnx to int8 in QDQ form, with one mistake for `goldref diff` to find unless --faithful is given."""

import argparse
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

Array = NDArray[np.float32]
FOLDER = Path(__file__).parent
CHANNEL_AXES = {"Conv": 0, "Gemm": 1}  # of their weights


def convert(model: onnx.ModelProto, samples: dict[str, Array]) -> onnx.ModelProto:
    """Activations are quantized over their range on the samples, and weights symmetrically for each output channel."""
    values = ReferenceEvaluator(model).run(None, samples, intermediate=True)
    assert isinstance(values, dict)
    nodes: list[onnx.NodeProto] = []
    constants: list[onnx.TensorProto] = []

    def constant(name: str, value: NDArray[np.generic]) -> str:
        constants.append(numpy_helper.from_array(value, name))
        return name

    def activation(name: str) -> str:
        low, high = min(values[name].min(), 0), max(values[name].max(), 0)
        step = np.array((high - low) / 255, np.float32)
        zero = np.array(np.round(-128 - low / step), np.int8)
        grid = [constant(f"{name}_scale", step), constant(f"{name}_zero", zero)]
        nodes.append(helper.make_node("QuantizeLinear", [name, *grid], [f"{name}_q"], f"quantize_{name}"))
        nodes.append(helper.make_node("DequantizeLinear", [f"{name}_q", *grid], [f"{name}_dq"], f"dequantize_{name}"))
        return f"{name}_dq"

    def weights(name: str, axis: int) -> None:
        others = tuple(i for i in range(values[name].ndim) if i != axis)
        steps = np.abs(values[name]).max(axis=others, keepdims=True) / 127
        levels = np.round(values[name] / steps).astype(np.int8)
        stored = [constant(f"{name}_q", levels), constant(f"{name}_scale", steps.ravel())]
        nodes.append(helper.make_node("DequantizeLinear", stored, [name], f"dequantize_{name}", axis=axis))

    for node in model.graph.node:
        node.input[0] = activation(node.input[0])
        if node.op_type in CHANNEL_AXES:
            weights(node.input[1], CHANNEL_AXES[node.op_type])
            constant(node.input[2], values[node.input[2]])
        nodes.append(node)
    graph = helper.make_graph(nodes, model.graph.name, model.graph.input, model.graph.output, constants)
    return helper.make_model(graph, ir_version=model.ir_version, opset_imports=model.opset_import)


def plant_fault(model: onnx.ModelProto) -> None:
    """Transposes one of the 24 filters. The model still reads every test image right."""
    (stored,) = (tensor for tensor in model.graph.initializer if tensor.name == "filters_q")
    filters = numpy_helper.to_array(stored).copy()
    filters[7, 0] = filters[7, 0].T.copy()
    stored.CopyFrom(numpy_helper.from_array(filters, stored.name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--faithful", action="store_true")
    arguments = parser.parse_args()
    images = numpy_helper.to_array(onnx.load_tensor(FOLDER / "test_data_set_0/input_0.pb"))
    model = convert(onnx.load(FOLDER / "model.onnx"), {"image": images})
    if not arguments.faithful:
        plant_fault(model)
    onnx.save(model, arguments.output)


if __name__ == "__main__":
    main()

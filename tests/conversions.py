"""Faithful conversions of a model, nearly all by onnxruntime's own tools. None changes its argument."""

import copy
import functools
import itertools
import tempfile
from fnmatch import fnmatch

import numpy as np
import onnx
from onnx import helper, numpy_helper, version_converter
from onnxruntime.quantization import QuantFormat, QuantType, quantize_dynamic
from onnxruntime.transformers.float16 import convert_float_to_float16

import networks
from model_loaders import LOADERS

TO_NHWC, TO_NCHW = [0, 2, 3, 1], [0, 3, 1, 2]
ELEMENTWISE = {"Add", "Sub", "Mul", "Div", "Neg", "Relu", "LeakyRelu", "Clip", "Sigmoid", "Tanh"}


def optimised(model, feeds=None, *, level="basic"):
    return networks.optimised(model, level)


def float16(model, feeds=None, *, keep_io_types=False, sort=True):
    """The tool appends its Casts to the graph, which ONNX forbids, so by default the nodes are sorted afterwards."""
    converted = convert_float_to_float16(copy.deepcopy(model), keep_io_types=keep_io_types)
    if sort:
        _sort_nodes(converted.graph)
    return converted


def _static(form, model, feeds, *, per_channel=True, activations="uint8", fold=True):
    codes = {"uint8": QuantType.QUInt8, "int8": QuantType.QInt8}[activations]
    options = {"quant_format": form, "activation_type": codes, "per_channel": per_channel}
    return networks.quantized(_upgraded(model), feeds, fold=fold, **options)


qdq = functools.partial(_static, QuantFormat.QDQ)
qoperator = functools.partial(_static, QuantFormat.QOperator)


def dynamic(model, feeds=None, *, per_channel=False, fold=False):
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/model.onnx"
        onnx.save(optimised(_upgraded(model)) if fold else _upgraded(model), path)
        quantize_dynamic(path, path, per_channel=per_channel, extra_options={"EnableSubgraph": True})
        return onnx.load(path)


def renamed(model, feeds=None, *, interface=False, seed=0):
    """The model with numbers for names, and the new names by the old: {"nodes": {...}, "tensors": {...}}.

    The graph's inputs and outputs keep their names unless `interface` is set.
    """
    model = copy.deepcopy(model)
    graphs = list(_graphs(model.graph))
    nodes = [node for graph in graphs for node in graph.node]
    declared = [item for g in graphs for item in (*g.input, *g.output, *g.initializer, *g.value_info)]
    names = dict.fromkeys([item.name for item in declared] + [name for node in nodes for name in node.output])
    kept = {""} if interface else {"", *(info.name for info in (*_fed_inputs(model.graph), *model.graph.output))}
    shuffled = map(str, np.random.default_rng(seed).permutation(len(names) + len(nodes) + len(kept)))
    numbers = (number for number in shuffled if number not in kept)
    tensors = {name: name if name in kept else next(numbers) for name in names if name}
    for item in declared:
        item.name = tensors[item.name]
    node_names = {}
    for node in nodes:
        node_names[node.name] = node.name = next(numbers)
        for operands in (node.input, node.output):
            operands[:] = [name and tensors[name] for name in operands]
        for attribute in node.attribute:
            if attribute.HasField("t"):
                attribute.t.ClearField("name")
    node_names.pop("", None)
    return model, {"nodes": node_names, "tensors": tensors}


def channels_last(model, feeds=None):
    """Every computed or fed tensor of rank 4 is NHWC under its old name, outputs too.

    Elementwise nodes and Concat work on NHWC. Any other node gets Transposes around it.
    """
    model = onnx.shape_inference.infer_shapes(_upgraded(model))
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    declared = (*graph.input, *graph.value_info, *graph.output)
    images = {info.name for info in declared if len(info.type.tensor_type.shape.dim) == 4} - constants.keys()
    nodes = []
    for index, node in enumerate(copy.deepcopy(graph).node):
        operands, after = set(filter(None, node.input)), []
        if node.op_type == "Concat" and operands <= images:
            node.attribute[0].i = TO_NCHW[node.attribute[0].i]
        elif node.op_type in ELEMENTWISE and operands & images and operands <= images | constants.keys():
            for slot, name in enumerate(node.input):
                if name in constants and constants[name].dims:
                    node.input[slot] = f"{name}/nhwc{index}"
                    value = np.array(numpy_helper.to_array(constants[name]), ndmin=4).transpose(TO_NHWC)
                    graph.initializer.append(numpy_helper.from_array(value, node.input[slot]))
        else:
            for slot, name in enumerate(node.input):
                if name in images:
                    node.input[slot] = nchw = f"{name}/nchw{index}.{slot}"
                    nodes.append(helper.make_node("Transpose", [name], [nchw], nchw, perm=TO_NCHW))
            for slot, name in enumerate(node.output):
                if name in images:
                    node.output[slot] = nchw = f"{name}/nchw"
                    after.append(helper.make_node("Transpose", [nchw], [name], f"{name}/nhwc", perm=TO_NHWC))
        nodes += [node, *after]
    for info in declared:
        if info.name in images:
            dims = info.type.tensor_type.shape.dim
            _replace(dims, [dims[axis] for axis in TO_NHWC])
    _replace(graph.node, nodes)
    read = {name for node in nodes for name in _reads(node)}
    _replace(graph.initializer, [tensor for tensor in graph.initializer if tensor.name in read])
    return model


def feeds_for(converted, feeds):
    """The original's feeds in the types of a converted model's inputs, and as NHWC where only that fits."""

    def adapted(declared, value):
        dims = declared.shape.dim
        if len(dims) == 4 and any(0 < dim.dim_value != size for dim, size in zip(dims, value.shape, strict=True)):
            value = value.transpose(TO_NHWC)
        return value.astype(helper.tensor_dtype_to_np_dtype(declared.elem_type), order="C")

    return {info.name: adapted(info.type.tensor_type, feeds[info.name]) for info in _fed_inputs(converted.graph)}


def _upgraded(model, opset=13):
    """The model in an opset that has per-channel quantization, with weights that are constants and not inputs."""
    (current,) = (entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    if current >= opset:
        return model
    model = version_converter.convert_version(model, opset)
    model.ir_version = max(model.ir_version, 7)
    _replace(model.graph.input, _fed_inputs(model.graph))
    return model


def _fed_inputs(graph):
    constants = {tensor.name for tensor in graph.initializer}
    return [info for info in graph.input if info.name not in constants]


def _replace(field, items):
    items = copy.deepcopy(items)
    del field[:]
    field.extend(items)


def _bodies(node):
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def _graphs(graph):
    yield graph
    for node in graph.node:
        for body in _bodies(node):
            yield from _graphs(body)


def _reads(node):
    return [*node.input, *(name for body in _bodies(node) for inner in body.node for name in _reads(inner))]


def _sort_nodes(graph):
    """Moves each node that comes too late to just before its first reader."""
    producers = {name: index for index, node in enumerate(graph.node) for name in node.output if name}
    placed = {}

    def place(index):
        if index is not None and index not in placed:
            node = graph.node[index]
            for name in _reads(node):
                place(producers.get(name))
            for body in _bodies(node):
                _sort_nodes(body)
            placed[index] = node

    for index in range(len(graph.node)):
        place(index)
    _replace(graph.node, list(placed.values()))


CONVERSIONS = {
    "optimised-basic": optimised,
    "optimised-extended": functools.partial(optimised, level="extended"),
    "float16": float16,
    "float16-keep_io": functools.partial(float16, keep_io_types=True),
    **{
        f"{form}-{scales}-{activations}-{folding}": functools.partial(
            convert, per_channel=scales == "channel", activations=activations, fold=folding == "folded"
        )
        for (form, convert), scales, activations, folding in itertools.product(
            {"qdq": qdq, "qoperator": qoperator}.items(),
            ["tensor", "channel"],
            ["uint8", "int8"],
            ["folded", "unfolded"],
        )
    },
    "dynamic": dynamic,
    "dynamic-folded": functools.partial(dynamic, fold=True),
    "renamed": lambda model, feeds=None: renamed(model)[0],
    "channels_last": channels_last,
}

# (model, pattern of conversions): why onnxruntime 1.32 cannot make or run them.
_IMPOSSIBLE = {
    ("mnist", "q*-channel-*-folded"): "onnxruntime's quantizer raises ValueError",
    ("basic_pitch", "qdq-*"): "onnxruntime's quantizer writes a model that onnxruntime cannot load",
    ("silero", "dynamic"): "onnxruntime's quantizer does not find the weights inside If",
}


def why_impossible(model_name, conversion):
    """Why onnxruntime cannot make or run this conversion of a real model, or None if it can."""
    reasons = (why for (name, glob), why in _IMPOSSIBLE.items() if name == model_name and fnmatch(conversion, glob))
    return next(reasons, None)


def real_models():
    """Loaders of (ModelProto, feeds) by name. One whose model is absent skips the test that calls it."""

    def load(name):
        source, feeds = LOADERS[name]()
        return onnx.load_from_string(source) if isinstance(source, bytes) else onnx.load(source), feeds

    names = ["digits", "mnist", "super_resolution", "basic_pitch", "silero", "minilm", "mobilenet", "resnet50"]
    return {name: functools.partial(load, name) for name in names}

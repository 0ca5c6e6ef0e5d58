"""Seeded single faults, planted in conversions of a small CNN and a small transformer.

Seeds 0 to 299 are for tuning. Those from HELD_OUT on draw other weights and sizes, and two more variants of fault.
"""

import contextlib
import copy
import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, RuntimeException

import networks
from conversions import CONVERSIONS, feeds_for, renamed
from quantized import in_onnxruntime_session

HELD_OUT = 1000


@dataclass(frozen=True)
class Case:
    """A planted fault. `original`, `clean` and `feeds` are shared between cases: do not change them."""

    original: onnx.ModelProto
    faulty: onnx.ModelProto
    clean: onnx.ModelProto  # the conversion before the fault and any renaming
    feeds: dict  # for the original; conversions.feeds_for adapts them
    network: str
    format: str
    conversion: str
    kind: str
    variant: str
    description: str
    names_lost: bool
    culprits: frozenset  # the names of the nodes in `faulty` that it is right to blame
    changes_tensor: bool
    changes_output: bool


# The networks


def cnn(random, channels=8, side=16, pad_mode="constant"):
    """Its channel shuffle and its square weights let a wrong axis or a transposed kernel still run."""
    b, wide, half = networks.Builder(random), 2 * channels, side // 2

    def conv(x, inputs, outputs, size, **attributes):
        weights = b.normal(outputs, inputs, size, size, deviation=1.5 / math.sqrt(inputs * size * size))
        return b.op("Conv", x, weights, b.normal(outputs), kernel_shape=[size] * 2, **attributes)

    x = b.op("Relu", b.conv_norm("image", 3, channels, 3, stride=2))
    y = b.op("LeakyRelu", conv(x, channels, channels, 3, dilations=[2, 2], pads=[2] * 4), alpha=0.1)
    x = b.op("Add", x, b.conv_norm(y, channels, channels, 3, group=channels))
    y = b.op("AveragePool", x, kernel_shape=[3, 3], pads=[1] * 4)
    x = b.op("Concat", conv(x, channels, channels, 1), y, axis=1)
    x = b.op("Reshape", x, b.constant([-1, 2, channels, half, half], np.int64))
    x = b.op("Reshape", b.op("Transpose", x, perm=[0, 2, 1, 3, 4]), b.constant([-1, wide, half, half], np.int64))
    x = b.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    x = b.op("Pad", x, b.constant([0, 0, 1, 1] * 2, np.int64), mode=pad_mode)
    x = b.op("Clip", conv(x, channels, wide, 3, group=2), b.constant(0), b.constant(6))
    x = b.op("Flatten", b.op("GlobalAveragePool", x))
    x = b.op("Gemm", x, b.normal(wide, wide, deviation=0.5 / math.sqrt(wide)), b.normal(wide), transB=1)
    shape = (2, 3, side, side)
    model = b.model([helper.make_tensor_value_info("image", TensorProto.FLOAT, shape)], b.op("Softmax", x, axis=1))
    return onnx.shape_inference.infer_shapes(model), {"image": random.standard_normal(shape, np.float32)}


def transformer(random, width=32, heads=4, spelled_out=False):
    """A head has as many features as there are tokens, so that a wrong permutation still runs."""
    vocabulary, tokens = 24, width // heads
    # The usual score of a masked token, -3e38, would leave 8 bits no code for any other score.
    sizes = {"width": width, "heads": heads, "vocabulary": vocabulary, "masked_score": -12}
    model = networks.encoder(spelled_out=spelled_out, random=random, **sizes)
    output = model.graph.output[0]
    output.CopyFrom(helper.make_tensor_value_info(output.name, TensorProto.FLOAT, ["batch", "tokens", width]))
    feeds = networks.token_feeds(2, tokens, with_types=False)
    return model, feeds | {"input_ids": random.integers(vocabulary, size=(2, tokens))}


NETWORKS = {"cnn": cnn, "transformer": transformer}
# The arguments of each network: two draws for tuning, then those that are held out.
DRAWS = {
    "cnn": [(8, 16, "constant"), (8, 16, "reflect"), (6, 20, "constant"), (12, 12, "edge"), (10, 24, "reflect")],
    "transformer": [(32, 4, False), (32, 4, True), (48, 4, False), (40, 5, True), (64, 4, False), (36, 3, True)],
}
TUNING_DRAWS = 2
FORMATS = {
    "float32": ["copy", "optimised-basic"],
    **{form: [name for name in CONVERSIONS if name.startswith(form)] for form in ("float16", "qdq", "qoperator")},
    "dynamic": ["dynamic", "dynamic-folded"],
}


@functools.cache
def original(network, draw):
    return NETWORKS[network](np.random.default_rng(draw), *DRAWS[network][draw])


@functools.cache
def _clean(network, draw, conversion):
    model, feeds = original(network, draw)
    converted = copy.deepcopy(model) if conversion == "copy" else CONVERSIONS[conversion](model, feeds)
    del converted.graph.value_info[:]  # a fault may change a shape
    for node in converted.graph.node:
        node.name = node.name or node.output[0]  # the dynamic quantizer leaves some without a name
    return converted, _every_tensor(converted, feeds)


def _every_tensor(model, feeds):
    exposed, outputs = copy.deepcopy(model), {info.name for info in model.graph.output}
    names = [name for node in model.graph.node for name in node.output]
    exposed.graph.output.extend(helper.make_empty_tensor_value_info(name) for name in names if name not in outputs)
    quiet = onnxruntime.RunOptions()
    quiet.log_severity_level = 4  # some edits are expected not to run
    return dict(zip(names, in_onnxruntime_session(exposed).run(names, feeds_for(model, feeds), quiet), strict=True))


# The faults. A variant looks at one node, and yields the edits that it could make there. An edit maps the names of
# attributes, and the positions of constant inputs, to their new values.


class Site:
    """A node of a converted model, with its operator as it was before quantization."""

    def __init__(self, node, constants):
        self.node = node
        self.op = node.op_type.replace("QGemm", "Gemm").removeprefix("QLinear").removesuffix("Integer")
        self.attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        self.constants = {slot: constants[name] for slot, name in enumerate(node.input) if name in constants}
        self.scales, self.zero_points = (
            {slot: value for slot, value in self.constants.items() if node.input[slot].endswith(suffix)}
            for suffix in ("_scale", "_zero_point")
        )
        self.weights = {
            slot: value
            for slot, value in self.constants.items()
            if value.size > 1 and value.dtype != np.int64 and slot not in self.scales | self.zero_points
        }


def _factor(random):
    return math.exp(random.choice([-1, 1]) * random.uniform(math.log(1.03), math.log(2)))


def alpha(site, random):
    if site.op in ("LeakyRelu", "Gemm"):
        yield {"alpha": site.attributes.get("alpha", 1.0) * _factor(random)}


def epsilon(site, random):
    if site.op in ("BatchNormalization", "LayerNormalization"):
        yield {"epsilon": float(random.choice([1e-3, 1e-2, 1e-1]))}


def flag(site, random):
    if name := {"AveragePool": "count_include_pad", "Gemm": "transB"}.get(site.op):
        yield {name: 1 - site.attributes.get(name, 0)}
    if site.op == "Gelu":
        yield {"approximate": "tanh"}


def dilations(site, random):
    if site.op == "Conv" and site.attributes["kernel_shape"] == [3, 3]:
        old = site.attributes.get("dilations", [1, 1])[0]
        new = 3 - old
        yield {"dilations": [new] * 2, "pads": [pad + new - old for pad in site.attributes.get("pads", [0] * 4)]}


def scalar(site, random):
    """A constant that serves as an attribute: a bound of Clip, or the divisor of attention scores or in Gelu."""
    slot = {"Clip": 2, "Div": 1}.get(site.op)
    if slot in site.constants:
        yield {slot: site.constants[slot] * (random.uniform(0.2, 0.6) if site.op == "Clip" else _factor(random))}


def pool_window(site, random):
    if site.op in ("MaxPool", "AveragePool"):
        yield {"kernel_shape": [3, 5], "pads": [1, 2, 1, 2]}


def _moved(value, where, random, gross):
    """`value` with the elements at `where` moved by at least four steps of its type."""
    largest = float(np.abs(value.astype(float)).max())
    if value.itemsize == 1:
        distance = random.integers(40, 100) if gross else random.integers(4, 11)
    else:
        subtle = (1e-4, 1e-2) if value.dtype == np.float32 else (5e-3, 3e-2)
        distance = largest * math.exp(random.uniform(*np.log((0.3, 1) if gross else subtle)))
        distance = max(round(distance), 4) if value.dtype == np.int32 else distance
    result = value.astype(float)
    # Codes move towards the middle, so none saturates. Floats move up, so a variance stays positive.
    middle = {"int8": 0, "uint8": 128}.get(value.dtype.name, math.inf)
    result[where] += np.where(result[where] > middle, -distance, distance)
    return result


def _channel(value, random):
    """An output channel of a kernel, or a column of a matrix."""
    return random.integers(len(value)) if value.ndim == 4 else (..., random.integers(value.shape[-1]))


def _weight_variant(name, gross):
    def variant(site, random):
        for slot, value in site.weights.items():
            element = tuple(random.integers(value.shape))
            if name == "bias" and value.ndim == 1:  # or another vector, such as a normalization's scale
                yield {slot: _moved(value, element if random.random() < 0.5 else ..., random, gross)}
            elif name != "bias" and value.ndim > 1:
                yield {slot: _moved(value, element if name == "element" else _channel(value, random), random, gross)}

    variant.__name__ = f"{'gross' if gross else 'subtle'}_{name}"
    return variant


def swapped_channels(site, random):
    for slot, value in site.weights.items():
        order, first = np.arange(len(value)), random.integers(len(value) - 1)
        order[[first, first + 1]] = first + 1, first
        yield {slot: value[order]}


def height_and_width(site, random):
    yield from ({slot: w.swapaxes(2, 3)} for slot, w in site.weights.items() if w.ndim == 4 and w.shape[2] > 1)


def inputs_and_outputs(site, random):
    yield from ({slot: w.swapaxes(0, 1)} for slot, w in site.weights.items() if w.shape[:1] == w.shape[1:2])


def scale(site, random):
    yield from ({slot: value * _factor(random)} for slot, value in site.scales.items())


def zero_point(site, random):
    for slot, value in site.zero_points.items():
        if value.itemsize == 1:  # an int32 bias may have none but 0
            step, limits = int(random.choice([-1, 1]) * random.integers(1, 11)), np.iinfo(value.dtype)
            fits = limits.min <= int(value.min()) + step and int(value.max()) + step <= limits.max
            yield {slot: value.astype(int) + (step if fits else -step)}


def axis(site, random):
    if site.op == "Softmax":
        yield from ({"axis": new} for new in ([0] if site.attributes.get("axis") == 1 else [1, 2]))
    if site.op == "Concat":
        yield from ({"axis": new} for new in (0, 2, 3))
    if site.op == "LayerNormalization":
        yield {"axis": 1}
    if site.op == "ReduceMean":
        yield {1: np.array([1])}


def permutation(site, random):
    if site.op == "Transpose":
        for first, second in itertools.combinations(range(1, len(site.attributes["perm"])), 2):
            perm = list(site.attributes["perm"])
            perm[first], perm[second] = perm[second], perm[first]
            yield {"perm": perm}


def quantization_axis(site, random):
    if site.op == "DequantizeLinear" and 0 in site.weights and site.scales[1].size > 1:
        shape = site.weights[0].shape
        if shape[:1] == shape[1:2]:
            yield {"axis": 1 - site.attributes.get("axis", 1) % len(shape)}


def shifted_pads(site, random):
    rows, columns = [(1, 0), (0, 1), (1, 1), (-1, -1)][random.integers(4)]
    if site.op == "Pad":
        yield {1: site.constants[1] + [0, 0, rows, columns, 0, 0, -rows, -columns]}
    elif any(site.attributes.get("pads", [])):
        yield {"pads": np.add(site.attributes["pads"], [rows, columns, -rows, -columns]).tolist()}


def pad_mode(site, random):
    if site.op == "Pad":
        yield from ({"mode": m} for m in (b"constant", b"reflect", b"edge") if m != site.attributes["mode"])


def pad_value(site, random):
    if site.op == "Pad" and site.attributes["mode"] == b"constant":
        old = site.constants.get(2, np.float32(0))
        yield {2: old + random.uniform(0.1, 1) if old.dtype.kind == "f" else _moved(old, ..., random, gross=False)}


# A variant that few conversions offer is listed several times, so that it is drawn where it can be.
KINDS = {
    "attribute": [alpha, epsilon, flag, dilations, scalar, pool_window],
    "weight": [
        *itertools.starmap(_weight_variant, itertools.product(["element", "channel", "bias"], [True, False])),
        swapped_channels,
    ],
    "transposed kernel": [height_and_width, inputs_and_outputs],
    "scale or zero point": [scale, zero_point],
    "axis": [axis, permutation, *[quantization_axis] * 4],
    "padding": [shifted_pads, pad_mode, *[pad_value] * 4],
}
HELD_OUT_VARIANTS = {pool_window, swapped_channels}
CELLS = [
    (network, form, kind)
    for network, form, kind in itertools.product(NETWORKS, FORMATS, KINDS)
    if (network, kind) != ("transformer", "padding") and not (kind == "scale or zero point" and "float" in form)
]


# Planting


def _edited(model, index, edit, tensors):
    """A copy of the model in which one node has been edited, and what was done in words."""
    model, changes = copy.deepcopy(model), []
    node, constants = model.graph.node[index], {tensor.name: tensor for tensor in model.graph.initializer}
    for key, new in edit.items():
        if isinstance(key, str):
            attribute = next((a for a in node.attribute if a.name == key), None) or node.attribute.add()
            changes.append(f"{key} {helper.get_attribute_value(attribute) if attribute.name else 'unset'} -> {new}")
            attribute.CopyFrom(helper.make_attribute(key, new))
            continue
        if key == len(node.input):  # Pad's value
            node.input.append(f"{node.name}_value")
        name = node.input[key]
        old = (
            numpy_helper.to_array(constants[name]) if name in constants else np.zeros((), tensors[node.input[0]].dtype)
        )
        new = np.asarray(new).astype(old.dtype)
        wrong = np.flatnonzero(new != old)
        sample = f", first {old.flat[wrong[0]]} -> {new.flat[wrong[0]]}" if wrong.size else ""
        changes.append(f"input {key} ({name}): {wrong.size} of {old.size} elements{sample}")
        if sum(list(other.input).count(name) for other in model.graph.node) > 1:
            node.input[key] = name = f"{name}_1"
        (constants.get(name) or model.graph.initializer.add()).CopyFrom(numpy_helper.from_array(new, name))
    return model, f"{node.op_type} {node.name}: {'; '.join(changes)}"


def _culprits(graph, node):
    producers = {name: other for other in graph.node for name in other.output}

    def readers(source, op_type=None):
        return [other for other in graph.node if source.output[0] in other.input and op_type in (None, other.op_type)]

    source, others = producers.get(node.input[0]), []
    if node.op_type == "QuantizeLinear":
        others = readers(node, "DequantizeLinear")
    elif node.op_type == "DequantizeLinear" and source and source.op_type == "QuantizeLinear":
        others = [source]
    elif node.op_type in ("DequantizeLinear", "Cast") and not source and len(readers(node)) == 1:
        others = readers(node)
    elif node.op_type == "Mul" and source and source.op_type == "DynamicQuantizeLinear":
        (rescale,) = readers(node)  # Mul(Cast(the integer product), the product of the scales)
        others = [producers[producers[rescale.input[0]].input[0]]]
    return {other.name for other in (node, *others)}


def _candidates(model, variants, random):
    """Each variant's edits as (variant, index of the node, edit), all in random order."""
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    sites = [Site(node, constants) for node in model.graph.node]
    for variant in random.permutation(variants):
        edits = [(variant, index, edit) for index, site in enumerate(sites) for edit in variant(site, random)]
        yield from (edits[choice] for choice in random.permutation(len(edits)))


def planted(seed):
    """The case of a seed. Consecutive seeds go through CELLS, so any len(CELLS) of them cover each cell once."""
    random, held_out = np.random.default_rng(seed), seed >= HELD_OUT
    lap, cell = divmod(seed, len(CELLS))
    network, form, kind = CELLS[cell]
    draw = int(random.integers(TUNING_DRAWS, len(DRAWS[network])) if held_out else random.integers(TUNING_DRAWS))
    conversion = str(random.choice(FORMATS[form]))
    (model, feeds), (clean, before) = original(network, draw), _clean(network, draw, conversion)
    variants = [variant for variant in KINDS[kind] if held_out or variant not in HELD_OUT_VARIANTS]
    for variant, index, edit in _candidates(clean, variants, random):
        faulty, description = _edited(clean, index, edit, before)
        if (after := _tensors_if_valid(faulty, feeds, before)) is None:
            continue
        changed = {name for name in before if not np.array_equal(before[name], after[name], equal_nan=True)}
        culprits, names_lost = _culprits(clean.graph, clean.graph.node[index]), (lap + cell) % 6 == 0
        if names_lost:
            faulty, names = renamed(faulty, seed=seed)
            culprits = {names["nodes"][name] for name in culprits}
        labels = network, form, conversion, kind, variant.__name__, description, names_lost
        effects = bool(changed), clean.graph.output[0].name in changed
        return Case(model, faulty, clean, feeds, *labels, frozenset(culprits), *effects)
    raise LookupError(f"no fault of the kind '{kind}' fits the {conversion} {network} of seed {seed}")


def _tensors_if_valid(model, feeds, before):
    """Every tensor, or None where an edit has made shapes that do not fit or has changed the output's."""
    output = model.graph.output[0].name
    with contextlib.suppress(Fail, InvalidArgument, RuntimeException, onnx.shape_inference.InferenceError):
        onnx.checker.check_model(model, full_check=True)
        after = _every_tensor(model, feeds)
        if after[output].shape == before[output].shape:
            return after
    return None

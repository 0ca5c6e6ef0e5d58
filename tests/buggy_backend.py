"""Backends with planted kernel bugs. `buggy_backend:round3` has the fourth bug of each operator that has so many.

A bug is a function of a `Call`, and gives the outputs. What it does not spoil, goldref computes.
"""

import functools

import numpy as np
from onnx import helper, numpy_helper

import goldref
from generated import plain


class Call:
    def __init__(self, model, inputs):
        self.model, self.node = model, model.graph.node[-1]
        values = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        values |= dict(zip((info.name for info in model.graph.input), inputs, strict=True))
        self.inputs = [values.get(name) for name in self.node.input]
        self.attributes = {attribute.name: plain(attribute) for attribute in self.node.attribute}
        self.x = self.inputs[0]

    def get(self, name, default=None):
        return self.attributes.get(name, default)

    def run(self, inputs=None, op=None, numerics=None, **changes):
        """`inputs` replaces some, by position. An attribute or input of None is left out."""
        given = [(inputs or {}).get(i, x) for i, x in enumerate(self.inputs)]
        names = ["" if x is None else f"x{i}" for i, x in enumerate(given)]
        feeds = {name: np.asarray(x) for name, x in zip(names, given, strict=True) if name}
        node = helper.make_node(op or self.node.op_type, names, self.node.output, **self.attributes | changes)
        graph = helper.make_graph(
            [node],
            "buggy",
            [
                helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(x.dtype), None)
                for n, x in feeds.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        model = helper.make_model(graph, opset_imports=self.model.opset_import)
        return goldref.Session(model, threads=1, numerics=numerics).run(None, feeds)


def sets(**changes):
    return lambda c: c.run(**changes)


def ignores(name):
    return sets(**{name: None})


def changes(name, change):
    return lambda c: c.run(**{name: change(c.get(name))} if name in c.attributes else {})


def replaces(name, old, new):
    return changes(name, lambda value: new if value == old else value)


def spoils(position, change):
    return lambda c: c.run({position: change(c.inputs[position])} if position < len(c.inputs) else {})


def after(change):
    def bug(c):
        y, *rest = c.run()
        return [np.asarray(change(c, y.copy())).astype(y.dtype), *rest]

    return bug


def on(dtype, bug):
    return lambda c: bug(c) if c.x.dtype == dtype else c.run()


def shifted_pads(pads):
    """One element of the first axis's padding is at the wrong end."""
    half = len(pads) // 2
    return [pads[0] - 1, *pads[1:half], pads[half] + 1, *pads[half + 1 :]] if pads[0] else pads


def loses_tail(width):
    def change(_, y):
        if y.size > width and y.size % width:
            y.reshape(-1)[-1] = 0
        return y

    return after(change)


def through(dtype):
    return after(lambda _, y: y.astype(dtype))


def naive_softmax(c, y):
    return np.where(np.exp(c.x.astype(np.float32)) == np.inf, np.nan, y)


def half_away(x):
    return np.trunc(x + np.copysign(0.5, x))


def quantizes_half_away(c):
    return c.run({0: (c.x.astype(np.float64) * (1 + 2**-20)).astype(c.x.dtype)})


def unbiased(c, y):
    count = np.prod(c.x.shape[2:])
    bias = c.inputs[2].reshape(-1, *[1] * (y.ndim - 2))
    return (y - bias) * np.sqrt((count - 1) / count) + bias


def swaps_gates(weights):
    i, o, f, c = np.split(weights, 4, 1)
    return np.concatenate([i, f, o, c], 1)


BUGS = {
    "Abs": {"clamps large integers": on("int64", through(np.int32))},
    "Add": {
        "adds int64 as float64": on("int64", through(np.float64)),
        "loses the last element after a vector of 16": loses_tail(16),
        "adds float64 as float32": on("float64", through(np.float32)),
    },
    "ArgMax": {"ignores select_last_index": ignores("select_last_index"), "ignores keepdims": ignores("keepdims")},
    "ArgMin": {"takes the last of equals": lambda c: c.run(select_last_index=1)},
    "Attention": {
        "ignores is_causal": ignores("is_causal"),
        "ignores softcap": ignores("softcap"),
        "has a window one too wide": changes("left_window_size", lambda size: size + 1),
    },
    "AveragePool": {
        "always counts padding": sets(count_include_pad=1),
        "ignores ceil_mode": ignores("ceil_mode"),
        "pads the wrong end under SAME_LOWER": replaces("auto_pad", "SAME_LOWER", "SAME_UPPER"),
    },
    "BatchNormalization": {"ignores epsilon": ignores("epsilon"), "ignores momentum": ignores("momentum")},
    "BitShift": {"takes amounts modulo 8": spoils(1, lambda amounts: amounts % 8)},
    "Cast": {
        "rounds floats to integers": on("float32", after(lambda c, y: np.rint(c.x) if y.dtype.kind == "i" else y)),
        "ignores saturate": ignores("saturate"),
        "rounds float64 twice": on(
            "float64", lambda c: c.run({0: c.x.astype(np.float32)}) if c.get("to") == 10 else c.run()
        ),
    },
    "Clip": {"lets min win": after(lambda c, y: np.maximum(y, c.inputs[1]) if len(c.inputs) > 2 else y)},
    "Concat": {
        "swaps the last two operands": lambda c: c.run({1: c.inputs[2], 2: c.inputs[1]} if c.inputs[2:] else {})
    },
    "Conv": {
        "pads off by one": changes("pads", shifted_pads),
        "accumulates in float16": on("float16", sets(numerics="float16-sequential")),
        "flips the kernel": spoils(1, lambda w: w[..., ::-1]),
        "drops the bias of groups": lambda c: c.run({2: None} if c.get("group", 1) > 1 else {}),
        "has products of 10 bits": on("float32", spoils(1, lambda w: w.astype(np.float16).astype(w.dtype))),
    },
    "ConvTranspose": {"ignores output_padding": ignores("output_padding")},
    "CumSum": {"ignores reverse if exclusive": lambda c: c.run(**{"reverse": None} if c.get("exclusive") else {})},
    "DepthToSpace": {"ignores mode": ignores("mode")},
    "DequantizeLinear": {"ignores the zero point": spoils(2, lambda _: None)},
    "Div": {"floors integers": on("int32", after(lambda c, _: c.x // c.inputs[1]))},
    "Elu": {"ignores alpha": ignores("alpha")},
    "Equal": {"finds NaN equal to NaN": on("float32", after(lambda c, y: y | np.isnan(c.x) & np.isnan(c.inputs[1])))},
    "Erf": {"is good to 4 digits": after(lambda _, y: np.round(y.astype(np.float64), 4))},
    "Exp": {"clamps its input at 16": spoils(0, lambda x: np.minimum(x, x.dtype.type(16)))},
    "Floor": {"goes through int32": on("float64", through(np.int32))},
    "Gather": {"clamps negative indices": spoils(1, lambda indices: np.maximum(indices, 0))},
    "Gelu": {"always approximates": sets(approximate="tanh")},
    "Gemm": {
        "ignores beta": ignores("beta"),
        "scales C by alpha": lambda c: c.run(beta=c.get("alpha", 1.0) * c.get("beta", 1.0)),
    },
    "GreaterOrEqual": {"is strict": sets(op="Greater")},
    "GridSample": {
        "ignores align_corners": ignores("align_corners"),
        "clamps for reflection": replaces("padding_mode", "reflection", "border"),
    },
    "GRU": {"ignores linear_before_reset": ignores("linear_before_reset")},
    "InstanceNormalization": {"divides the variance by n - 1": after(unbiased)},
    "IsInf": {"ignores detect_negative": ignores("detect_negative")},
    "LayerNormalization": {"has an epsilon of 1e-3 by default": lambda c: c.run(epsilon=c.get("epsilon", 1e-3))},
    "LeakyRelu": {"has an alpha of 0.1 by default": lambda c: c.run(alpha=c.get("alpha", 0.1))},
    "LogSoftmax": {"takes the logarithm of a Softmax": on("float32", lambda c: [np.log(c.run(op="Softmax")[0])])},
    "LRN": {"has a window one too wide": changes("size", lambda size: size + 1)},
    "LSTM": {"swaps two gates": spoils(1, swaps_gates), "ignores peepholes": spoils(7, lambda _: None)},
    "MatMul": {
        "accumulates in float16": on("float16", sets(numerics="float16-sequential")),
        "drops the last of an odd number of terms above 8": spoils(
            0, lambda a: a * (np.arange(a.shape[-1]) < max(8, a.shape[-1] // 2 * 2))
        ),
        "leaves a sum of nothing unwritten": after(lambda c, y: y + (c.x.shape[-1] == 0)),
    },
    "MatMulInteger": {"saturates at 16 bits": after(lambda _, y: y.clip(-32768, 32767))},
    "MaxPool": {
        "starts from 0": after(lambda _, y: np.maximum(y, 0)),
        "ignores storage_order": ignores("storage_order"),
        "pads off by one": changes("pads", shifted_pads),
    },
    "Mod": {"ignores fmod on integers": on("int32", sets(fmod=1))},
    "NonMaxSuppression": {"ignores center_point_box": ignores("center_point_box")},
    "OneHot": {
        "drops negative indices": spoils(0, lambda indices: np.where(indices < 0, 99, indices).astype(indices.dtype))
    },
    "Pad": {
        "repeats the edge for reflect": replaces("mode", "reflect", "edge"),
        "ignores the value": spoils(2, lambda _: None),
    },
    "Pow": {"gives NaN for a negative base": on("float32", after(lambda c, y: np.where(c.x < 0, np.nan, y)))},
    "QLinearConv": {"takes the first channel's scale": spoils(4, lambda scales: np.full_like(scales, scales.flat[0]))},
    "QuantizeLinear": {
        "rounds ties away from zero": on("float32", quantizes_half_away),
        "saturates at -127": after(lambda _, y: np.maximum(y, -127) if y.dtype == np.int8 else y),
    },
    "Range": {"rounds its length down": after(lambda c, y: y[: int((c.inputs[1] - c.x) / c.inputs[2])])},
    "Reciprocal": {"is an estimate of 12 bits": on("float32", through(np.float16))},
    "ReduceMax": {"starts from 0": after(lambda c, y: np.maximum(y, 0) if c.x.size else y)},
    "ReduceSum": {
        "ignores noop_with_empty_axes": ignores("noop_with_empty_axes"),
        "accumulates in float16": on("float16", sets(numerics="float16-sequential")),
    },
    "Relu": {"is Relu6": after(lambda _, y: np.minimum(y, 6))},
    "Reshape": {"ignores allowzero": ignores("allowzero")},
    "Resize": {
        "breaks ties upward": lambda c: c.run(nearest_mode=c.get("nearest_mode", "round_prefer_ceil")),
        "has a cubic coefficient of -0.5": sets(cubic_coeff_a=-0.5),
        "ignores exclude_outside": ignores("exclude_outside"),
        "ignores antialias": ignores("antialias"),
    },
    "RoiAlign": {"does not shift by half a pixel": sets(coordinate_transformation_mode="output_half_pixel")},
    "Round": {"rounds ties away from zero": after(lambda c, y: np.where(abs(c.x % 1) == 0.5, half_away(c.x), y))},
    "ScatterND": {"overwrites for add": replaces("reduction", "add", "none")},
    "Sigmoid": {"overflows to NaN": after(lambda c, y: np.where(c.x > 89, np.nan, y))},
    "Slice": {"includes a negative end": spoils(2, lambda ends: ends + ((ends < -1) & (ends > -99)))},
    "Softmax": {
        "does not subtract the maximum": after(naive_softmax),
        "never flattens": lambda c: c.run(axis=c.get("axis", -1)),
    },
    "Sqrt": {"flushes subnormals": on("float16", after(lambda c, y: np.where(abs(c.x) < 2**-14, 0, y)))},
    "TopK": {"ignores largest": ignores("largest")},
    "Transpose": {"applies the inverse permutation": changes("perm", lambda perm: np.argsort(perm).tolist())},
    "Trilu": {"negates k": spoils(1, lambda k: -k)},
    "Where": {
        "blends by multiplying": after(
            lambda c, y: c.x * c.inputs[1] + ~c.x * c.inputs[2] if y.dtype == np.float32 else y
        )
    },
}


class Backend:
    def __init__(self, number):
        self.bugs = {op: [*bugs.values()][number] for op, bugs in BUGS.items() if 0 <= number < len(bugs)}

    def prepare(self, model, _device):
        bug = self.bugs.get(model.graph.node[-1].op_type, Call.run)
        return type("Prepared", (), {"run": staticmethod(lambda inputs: bug(Call(model, inputs)))})


@functools.cache
def __getattr__(name):
    if not name.startswith("round"):
        raise AttributeError(name)
    return Backend(int(name.removeprefix("round")))

"""Where a peer answers otherwise than goldref, and why goldref stands.

Each row has the peers, the operators, the generated cases that it covers, and the reason.
"""

import re

import numpy as np

from generated import is_float

ORT, REFERENCE, CHECKER = "onnxruntime", "onnx.reference", "onnx.checker"
BOTH = f"{ORT} {REFERENCE}"


def wide(x):
    return x.astype(np.float64) if is_float(x.dtype) else np.zeros(0)


def is_whole(c):
    return c.inputs[0].dtype.kind in "iu"


def is_empty(c):
    return c.inputs[0].size == 0


def above_one(c, name):
    return max(c[name] or [1]) > 1


def is_same(c):
    return (c["auto_pad"] or "").startswith("SAME")


def is_transformed(c):
    return c["post_transform"] not in ("NONE", 0)


def has_clipped_window(c):
    """Under `ceil_mode`, the last window of some axis overhangs the padded input."""
    rank = len(c["kernel_shape"])
    spans = (np.array(c["kernel_shape"]) - 1) * (c["dilations"] or 1) + 1
    room = c.inputs[0].shape[2:] + np.reshape(c["pads"] or [0, 0] * rank, (2, rank)).sum(0) - spans
    return c["ceil_mode"] and (room % (c["strides"] or 1)).any()


def strides_past_kernel(c):
    return (np.array(c["strides"] or 1) > (c["kernel_shape"] or c.inputs[1].shape[2:])).any()


def has_short_sequence(c):
    return c.input(4) is not None and c.inputs[4].min() < c.inputs[0].shape[c["layout"] or 0]


def has_own_activations(c):
    return c["activations"] is not None and set(c["activations"]) != {b"Tanh"}


def has_unknown_size(c):
    return any(not dim.HasField("dim_value") for x in c.model.graph.input for dim in x.type.tensor_type.shape.dim)


def is_of(c, kinds):
    return c.inputs[0].dtype.kind in kinds


POOLS = "AveragePool LpPool MaxPool"
RECURRENT = "GRU LSTM RNN"
TREES = "TreeEnsemble TreeEnsembleClassifier TreeEnsembleRegressor"

# fmt: off
PRECISION = [
    (ORT, "Cast CastLike", lambda c: c.inputs[0].dtype == np.float64 and re.search("float(8|16)", c.output_types[0]),
     "A float64 is rounded once, and not by way of float32"),
    (BOTH, "DeformConv DFT Erf Gelu GridSample", lambda c: c.inputs[0].dtype == np.float64,
     "float64 is not computed with steps or constants in float32"),
    (REFERENCE, "AveragePool ConvTranspose GlobalAveragePool ReduceMean", lambda c: c.inputs[0].dtype.itemsize == 2,
     "Sums are accumulated in float32 at least"),
    (ORT, "ConvInteger MatMulInteger QLinearConv QLinearMatMul", lambda c: c.types["T1"] != c.types["T2"],
     "Pairs of products do not saturate at 16 bits, as they do there on a CPU without VNNI"),
]

TYPES = [
    (REFERENCE, "Adam Momentum ReduceSumSquare", lambda c: c.inputs[0].ndim == 0 or is_whole(c),
     "An output has the type of its input"),
    (REFERENCE, "Dropout", lambda c: c.version < 10, "Before opset 10 the mask has the type of the data"),
    (REFERENCE, "FeatureVectorizer LinearClassifier LinearRegressor Normalizer Scaler SVMClassifier SVMRegressor",
     lambda c: c.inputs[0].dtype != np.float32, "The output is float, whatever the input is"),
    (REFERENCE, "LinearClassifier TreeEnsembleClassifier", is_empty, "Labels keep their type when there are none"),
]

ELEMENTS = [
    (ORT, "Bernoulli", lambda _: True, "The output is 1 with the probability p, not 1 - p"),
    (REFERENCE, "Selu", lambda c: c.version == 1, "Opset 1 has defaults of its own"),
    (ORT, "Einsum FeatureVectorizer Scan", lambda c: any(x is not None and x.size == 0 for x in c.inputs),
     "An empty input is valid, and no reason to crash"),
    (REFERENCE, "Add And Div Equal Greater Less Mul Or Pow Sub Xor", lambda c: c["axis"] is not None,
     "Before opset 7, `axis` says where B lines up"),
]

REDUCTIONS = [
    (REFERENCE, "Hardmax LogSoftmax Softmax", lambda c: c.version < 13 and c["axis"] not in (-1, c.inputs[0].ndim - 1),
     "Before opset 13 the input is flattened from `axis` on"),
    (REFERENCE, "BatchNormalization", lambda c: c.version == 9 and len(c.output_types) == 1,
     "With one output the node is in test mode, which uses the given statistics"),
]

INDEXING = [
    (CHECKER, "Pad", lambda c: c.types.get("Tind") == "tensor(int32)", "`axes` may be int32"),
    (ORT, "Gather", lambda c: c.inputs[0].dtype.kind == "O" and np.prod(c.inputs[0].shape[c["axis"] :][1:]) > 1,
     "Whole slices of strings are gathered, not just their first elements"),
    (REFERENCE, "CenterCropPad GridSample Pad Trilu", lambda c: is_of(c, "O"),
     "A string tensor is filled with empty strings, not with 0"),
    (f"{REFERENCE} {CHECKER}", "Squeeze Unsqueeze",
     lambda c: c.version == 1 and c["axes"] and c["axes"] != sorted(c["axes"]), "The order of `axes` does not matter"),
    (REFERENCE, "Unsqueeze", lambda c: c.version == 11 and len(c["axes"]) > 1,
     "`axes` count in the output, all at once"),
    (CHECKER, "StringNormalizer", has_unknown_size, "An unknown size may be 1"),
    (ORT, "NonZero", lambda c: c.inputs[0].ndim == 0, "The text gives a scalar the shape (0, N)"),
    (REFERENCE, "OneHot", lambda c: (wide(c.inputs[0]) % 1).any(), "Indices are cast to int64 before use"),
    (REFERENCE, "StringNormalizer", lambda c: not all(word.isascii() and word.isalnum() for word in c.inputs[0].flat),
     "Only case changes, and only whole elements that are stop words are removed"),
    (REFERENCE, "StringNormalizer", lambda c: c["stopwords"] and not c["is_case_sensitive"],
     "Stop words match in any case, unless `is_case_sensitive`"),
]

WINDOWS = [
    (CHECKER, "Resize", lambda c: "sizes" in c.feeds,
     "`sizes` that are not constant are not empty"),
    (REFERENCE, "AveragePool LpPool", lambda c: c["auto_pad"] != "NOTSET" and above_one(c, "dilations"),
     "The formulas of `auto_pad` use the dilated kernel"),
    (ORT, "AveragePool LpPool MaxPool", lambda c: is_same(c) and above_one(c, "dilations"),
     "SAME gives ceil(input / stride) outputs, whatever the dilation"),
    (REFERENCE, "MaxPool",
     lambda c: not above_one(c, "strides") and not above_one(c, "dilations")
     and (any(c["pads"] or []) or len(c.output_types) == 2),
     "At stride 1 too, `pads` lists the beginnings and then the ends, and indices count through the whole tensor"),
    (REFERENCE, "MaxPool", lambda c: c["auto_pad"] == "SAME_LOWER", "SAME_LOWER gives ceil(input / stride) outputs"),
    (REFERENCE, "AveragePool", lambda c: c.version == 1 and (any(c["pads"] or []) or is_same(c)),
     "Opset 1 leaves padding out of the divisor"),
    (REFERENCE, "AveragePool", has_clipped_window, "`ceil_mode` adds a window at the end, and moves none"),
    (REFERENCE, "MaxPool", lambda c: is_same(c) and (strides_past_kernel(c) or above_one(c, "dilations")),
     "SAME pads for the dilated kernel, and never by less than nothing"),
    (REFERENCE, "LpPool", lambda c: has_clipped_window(c) or any(c["pads"] or []) or is_same(c),
     "What lies outside the input adds nothing to a norm"),
    (CHECKER, "ConvTranspose", lambda c: c["output_shape"] is not None, "The output has the rank of the input"),
    (CHECKER, "ConvTranspose", lambda c: is_same(c) and any(c["output_padding"] or []),
     "SAME gives input * stride outputs"),
    (f"{BOTH} {CHECKER}", "ConvTranspose", lambda c: is_same(c) and strides_past_kernel(c),
     "SAME gives input * stride outputs. Reading: what that adds lies at the end"),
    (REFERENCE, "ConvTranspose", lambda c: c["group"] > 1 and c.input(2) is not None,
     "Each output channel has its own bias"),
    (ORT, f"Conv ConvInteger QLinearConv {POOLS}", lambda c: is_same(c) and strides_past_kernel(c),
     "SAME pads the input, and never crops it"),
    (REFERENCE, "ConvInteger QLinearConv",
     lambda c: c.inputs[0].ndim != 4 and np.ndim(c.input(3 if c.op == "ConvInteger" else 4)) == 1,
     "A vector of parameters has one for each output channel, at any rank"),
    (ORT, "Col2Im", lambda c: len(c.inputs[1]) == 3 and above_one(c, "dilations"),
     "Blocks are dilated alike in any number of dimensions, as in onnx.reference"),
    (REFERENCE, "GridSample Resize", lambda c: is_of(c, "c"), "Complex elements keep their imaginary parts"),
    (ORT, "Resize", lambda c: min(c["axes"] or [0]) < 0, "Negative `axes` count from the end"),
    (REFERENCE, "RoiAlign", lambda c: c.version == 10, "Opset 10 has no half-pixel shift"),
]

NETWORKS = [
    (ORT, "Attention", lambda c: c["qk_matmul_output_mode"] == 2, "A hidden key scores -inf, not the lowest number"),
    (CHECKER, "MeanVarianceNormalization",
     lambda c: c.inputs[0].dtype != np.float32 or not c.model.graph.node[0].attribute,
     "Every float type and the default axes are valid, though the function body fails on them"),
    (REFERENCE, RECURRENT, lambda c: c["clip"] or c["input_forget"] or has_own_activations(c) or has_short_sequence(c),
     "`activations`, `clip`, `input_forget` and `sequence_lens` all have an effect"),
    (ORT, "Attention",
     lambda c: c.input(3) is not None and c.inputs[3].dtype.kind != "b" and c.inputs[3].dtype != c.inputs[0].dtype,
     "A mask that is not boolean is added to the scores"),
    (REFERENCE, "Attention",
     lambda c: c["softcap"] and c["qk_matmul_output_mode"] == 0 and len(c.model.graph.node[0].output) == 4,
     "Mode 0 gives the product before `softcap`"),
    (REFERENCE, "QLinearConv QLinearMatMul", lambda c: c.inputs[7].astype(np.int64) % 2,
     "Ties go to even before the zero point is added"),
    (ORT, "MatMulInteger QLinearMatMul", is_empty, "A sum of no products is 0"),
    (REFERENCE, "QLinearMatMul", lambda c: any("float8" in name for name in c.types.values()),
     "float8 operands are not first cast to integers"),
]

CONTROL = [
    (REFERENCE, "Loop", lambda c: len(c.output_types) == 3, "Scan outputs are stacked along a new axis"),
    (REFERENCE, "Loop", lambda c: c.input(1) is None, "Without a condition, the loop runs for its trip count"),
    (ORT, "Loop Scan", lambda c: c.types["V"] == "tensor(string)", "A string that is scanned out is still carried on"),
    (REFERENCE, "Scan", lambda c: c.version == 8, "Opset 8 has a batch axis"),
    (ORT, "SplitToSequence", lambda c: c.input(1) is not None and c["keepdims"] == 0,
     "With `split`, `keepdims` is ignored"),
    (REFERENCE, "SequenceInsert", lambda c: c.input(2) == len(c.inputs[0]), "Position n inserts at the end"),
]

ML = [
    (ORT, "CastMap", lambda _: True, "The output is a 1-D tensor"),
    (REFERENCE, "LinearRegressor Scaler SVMClassifier SVMRegressor TreeEnsembleRegressor", is_whole,
     "The output is float, whatever the input is"),
    (REFERENCE, "DictVectorizer", lambda c: isinstance(c.inputs[0], dict), "The output's shape is [1, C]"),
    (REFERENCE, "LinearRegressor", lambda c: c["intercepts"] is None, "Intercepts are optional"),
    (ORT, "TreeEnsemble", lambda c: c["post_transform"] in (1, 2), "1 is SOFTMAX and 2 is LOGISTIC, not the reverse"),
    (REFERENCE, "TreeEnsemble",
     lambda c: 6 in c["nodes_modes"] and (0 in c["membership_values"] or np.isnan(c["membership_values"]).sum() > 1),
     "Sets come in the order of `nodes_modes`, and only a NaN ends one"),
    (REFERENCE, "OneHotEncoder", lambda c: (wide(c.inputs[0]) % 1).any(), "Floats are cast to integers first"),
    (REFERENCE, "TreeEnsemble", is_transformed, "`post_transform` applies"),
    (REFERENCE, "TreeEnsemble TreeEnsembleRegressor",
     lambda c: c["aggregate_function"] in ("MIN", "MAX", 2, 3) and c["n_targets"] > 1,
     "Reading: a target without votes is 0, as in onnxruntime"),
]
# fmt: on

SETTLED = [*PRECISION, *TYPES, *ELEMENTS, *REDUCTIONS, *INDEXING, *WINDOWS, *NETWORKS, *CONTROL, *ML]


def is_settled(peer, case):
    return any(peer in peers.split() and case.op in ops.split() and covers(case) for peers, ops, covers, _ in SETTLED)

"""Where a peer answers otherwise than goldref, and why goldref stands.

Each row has the peers, the operators, the cases that it covers, and the reason. A covered case is not put to those
peers. "Reading" refers to the tables under docs/, where the text leaves room.
"""

import numpy as np

from generated import is_float

ORT, REFERENCE, CHECKER = "onnxruntime", "onnx.reference", "onnx.checker"
BOTH = f"{ORT} {REFERENCE}"


def wide(x):
    return x.astype(np.float64) if is_float(x.dtype) else np.zeros(0)


def has_nan(c):
    return any(np.isnan(wide(x)).any() for x in c.inputs if x is not None)


def has_infinity(c):
    return any(np.isinf(wide(x)).any() for x in c.inputs if x is not None)


def is_special(c):
    return has_nan(c) or has_infinity(c)


def is_whole(c):
    return c.inputs[0].dtype.kind in "iu"


def is_empty(c):
    return c.inputs[0].size == 0


def is_vector(c):
    return c.inputs[0].ndim == 1


def above_one(c, name):
    return max(c[name] or [1]) > 1


def is_same(c):
    return (c["auto_pad"] or "").startswith("SAME")


def is_transformed(c):
    return c["post_transform"] not in ("NONE", 0)


def class_count(c):
    return len(c["classlabels_strings"] or c["classlabels_ints"] or c["classlabels_int64s"])


def meets_nan_at_not_equal(c):
    return has_nan(c) and any(mode in ("BRANCH_NEQ", 5) for mode in list(c["nodes_modes"]))


def slices_back_from_before_start(c):
    x, starts, _, axes, steps = map(c.input, range(5))
    sizes = np.take(x.shape, range(x.ndim) if axes is None else axes)
    return steps is not None and ((steps < 0) & (starts < -sizes)).any()


def slices_back_to_largest_end(c):
    ends, steps = c.input(2), c.input(4)
    return steps is not None and ((steps < 0) & (ends >= 2**31 - 1)).any()


def has_clipped_window(c):
    """Under `ceil_mode`, the last window of some axis overhangs the padded input."""
    rank = len(c["kernel_shape"])
    spans = (np.array(c["kernel_shape"]) - 1) * (c["dilations"] or 1) + 1
    room = c.inputs[0].shape[2:] + np.reshape(c["pads"] or [0, 0] * rank, (2, rank)).sum(0) - spans
    return c["ceil_mode"] and (room % (c["strides"] or 1)).any()


def strides_past_kernel(c):
    return (np.array(c["strides"] or 1) > (c["kernel_shape"] or c.inputs[1].shape[2:])).any()


def may_miss_a_target(c):
    return len(c["target_ids"]) < c["nodes_modes"].count("LEAF") * c["n_targets"]


def has_negative_vote(c):
    return min(c["class_weights"] or c["class_weights_as_tensor"]) < 0


def has_short_sequence(c):
    return c.input(4) is not None and c.inputs[4].min() < c.inputs[0].shape[c["layout"] or 0]


def has_own_activations(c):
    return c["activations"] is not None and set(c["activations"]) != {b"Tanh"}


def has_empty_string(c):
    return (c.inputs[0] == "").any()


def has_unknown_size(c):
    return any(not dim.HasField("dim_value") for x in c.model.graph.input for dim in x.type.tensor_type.shape.dim)


def is_of(c, kinds):
    return c.inputs[0].dtype.kind in kinds


POOLS = "AveragePool LpPool MaxPool"
RECURRENT = "GRU LSTM RNN"
TREES = "TreeEnsemble TreeEnsembleClassifier TreeEnsembleRegressor"

# fmt: off
ELEMENTS = [
    (REFERENCE, "Add And Div Equal Greater Less Mul Or Pow Sub Xor", lambda c: c["axis"] is not None,
     "Before opset 7, `axis` says where B lines up"),
    (REFERENCE, "Cast CastLike", lambda c: is_float(c.inputs[0].dtype) and c.output_types == ["tensor(string)"],
     "Reading: the shortest plain decimal, so 3 and not 3.0"),
    (REFERENCE, "Cast CastLike",
     lambda c: is_float(c.inputs[0].dtype) and c.output_types[0].endswith(("int2)", "int4)")),
     "The note on 4-bit integers has floats rounded to even, not truncated"),
    (REFERENCE, "Cast CastLike", lambda c: {*c.types.values()} == {"tensor(bool)", "tensor(string)"},
     "A bool is the number 0 or 1, as in onnxruntime"),
    (REFERENCE, "Cast CastLike",
     lambda c: c.output_types == ["tensor(float8e8m0)"] and c["saturate"] == 0 and (c.inputs[0] == 0).any(),
     "The table for float8e8m0 makes 0 a NaN without saturation"),
    (ORT, "Sign", lambda c: has_nan(c) and c.inputs[0].dtype.itemsize == 2,
     "Reading: NaN stays NaN, as it does there in float32"),
    (REFERENCE, "Clip", has_infinity, "A bound that is left out is the type's lowest or largest number"),
    (REFERENCE, "Erf", is_whole, "Reading: the exact value, below 1, is truncated"),
    (BOTH, "Gelu HardSwish Mish Softsign Swish", has_infinity, "Reading: a function of one variable takes its limit"),
    (BOTH, "Shrink", lambda c: is_whole(c) and np.abs(c.inputs[0].astype(float)).max(initial=0) > 2**24,
     "The formula is exact on integers that no float holds"),
    (ORT, "Dropout", lambda c: c.version < 12 and len(c.output_types) == 2, "Outside training the mask is all ones"),
]

REDUCTIONS = [
    (ORT, "ArgMax ArgMin GlobalMaxPool ReduceMax ReduceMin TopK", has_nan, "Reading: a NaN beats every number"),
    (ORT, "GlobalMaxPool", has_infinity, "The maximum of -inf alone is -inf"),
    (BOTH, "ReduceLogSumExp", is_special, "The formula gives +inf with a term of +inf, and NaN with a NaN"),
    (ORT, "ReduceLogSumExp", is_whole, "The exact value is truncated, not each step"),
    (REFERENCE, "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss",
     lambda c: c["ignore_index"] == -1 and c["reduction"] == "mean",
     "Ignored samples do not count in the mean, for an `ignore_index` of -1 too"),
    (REFERENCE, "GlobalMaxPool TopK", has_nan, "Reading: a NaN beats every number"),
    (ORT, "ReduceMean", is_empty, "Reading: the mean of nothing is 0 / 0"),
    (REFERENCE, "Hardmax LogSoftmax Softmax", lambda c: c.version < 13 and c["axis"] not in (-1, c.inputs[0].ndim - 1),
     "Before opset 13 the input is flattened from `axis` on"),
    (ORT, "LogSoftmax", is_special, "The formula gives NaN in the whole row"),
    (REFERENCE, "BatchNormalization", lambda c: c.version == 9 and len(c.output_types) == 1,
     "With one output the node is in test mode, which uses the given statistics"),
    (ORT, "BatchNormalization", lambda c: len(c.output_types) == 5, "`saved_var` is a variance, not its inverse root"),
]

INDEXING = [
    (CHECKER, "Pad", lambda c: c.types.get("Tind") == "tensor(int32)", "`axes` may be int32"),
    (ORT, "Gather", lambda c: c.inputs[0].dtype.kind == "O" and np.prod(c.inputs[0].shape[c["axis"] :][1:]) > 1,
     "Whole slices of strings are gathered, not just their first elements"),
    (REFERENCE, "Slice", slices_back_from_before_start, "The text clamps such a start to the first element"),
    (REFERENCE, "CenterCropPad GridSample Pad Trilu", lambda c: is_of(c, "O"),
     "A string tensor is filled with empty strings, not with 0"),
    (REFERENCE, "Pad", lambda c: c.types["T"] == "tensor(float8e8m0)" and c.input(2) is None,
     "Reading: a type without a zero is padded with zero bits"),
    (REFERENCE, "Expand", lambda c: is_of(c, "c") and not np.isfinite(c.inputs[0]).all(),
     "Elements are copied, not multiplied by 1"),
    (ORT, "Slice", slices_back_to_largest_end, "For a negative step, the text clamps the end to the last element"),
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
    (REFERENCE, "StringSplit", lambda c: c["maxsplit"] and not c["delimiter"],
     "Reading: the last piece loses its trailing white space, as in onnxruntime"),
    (ORT, "StringSplit", lambda c: c["delimiter"] and has_empty_string(c),
     "Reading: with a delimiter, an empty string is one piece"),
    (REFERENCE, "TfIdfVectorizer", lambda c: c["weights"] and c["ngram_indexes"] != sorted(c["ngram_indexes"]),
     "`weights` are in the order of the pool"),
]

WINDOWS = [
    (CHECKER, "Resize", lambda c: c.input(3) is not None and "x3" in c.feeds,
     "`sizes` that are not constant are not empty"),
    (REFERENCE, "AveragePool LpPool", lambda c: c["auto_pad"] != "NOTSET" and above_one(c, "dilations"),
     "The formulas of `auto_pad` use the dilated kernel"),
    (ORT, "AveragePool LpPool MaxPool", lambda c: is_same(c) and above_one(c, "dilations"),
     "SAME gives ceil(input / stride) outputs, whatever the dilation"),
    (f"{ORT} {CHECKER}", "AveragePool LpPool MaxPool", lambda c: c["auto_pad"] == "VALID" and c["ceil_mode"],
     "The text's formula for VALID gives the same length with and without `ceil_mode`"),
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
    (CHECKER, POOLS, lambda c: c.version < 22 and has_clipped_window(c),
     "Reading: a window that starts in the end padding is dropped"),
    (CHECKER, "ConvTranspose", lambda c: c["output_shape"] is not None, "The output has the rank of the input"),
    (CHECKER, "ConvTranspose", lambda c: is_same(c) and any(c["output_padding"] or []),
     "SAME gives input * stride outputs"),
    (f"{BOTH} {CHECKER}", "ConvTranspose", lambda c: is_same(c) and strides_past_kernel(c),
     "SAME gives input * stride outputs. Reading: what that adds lies at the end"),
    (REFERENCE, "ConvTranspose", lambda c: c["group"] > 1 and c.input(2) is not None,
     "Each output channel has its own bias"),
    (REFERENCE, "ConvTranspose", lambda c: c["output_shape"] is not None and not is_same(c),
     "`output_shape` decides the pads, by the text's equations"),
    (ORT, "ConvTranspose", lambda c: c["output_shape"] is not None and c.version == 1,
     "The equations of opset 1 cut an odd element from the other end"),
    (ORT, f"Conv ConvInteger QLinearConv {POOLS}", lambda c: is_same(c) and strides_past_kernel(c),
     "SAME pads the input, and never crops it"),
    (REFERENCE, "ConvInteger QLinearConv",
     lambda c: c.inputs[0].ndim != 4 and np.ndim(c.input(3 if c.op == "ConvInteger" else 4)) == 1,
     "A vector of parameters has one for each output channel, at any rank"),
    (ORT, "Col2Im", lambda c: len(c.inputs[1]) == 3 and above_one(c, "dilations"),
     "Blocks are dilated alike in any number of dimensions, as in onnx.reference"),
    (REFERENCE, "GridSample", lambda c: "cubic" in c["mode"] and c["padding_mode"] == "border",
     "Reading: each tap is clamped, as in onnxruntime"),
    (BOTH, "AffineGrid", lambda c: c["align_corners"] and 1 in c.inputs[1][2:],
     "Reading: an axis of length 1 has the position 0"),
    (REFERENCE, "GridSample Resize", lambda c: is_of(c, "c"), "Complex elements keep their imaginary parts"),
    (BOTH, "GridSample Resize Upsample", lambda c: is_whole(c) and c["mode"] != "nearest",
     "Reading: integer results are rounded to nearest"),
    (REFERENCE, "Resize",
     lambda c: c["keep_aspect_ratio_policy"] in ("not_larger", "not_smaller")
     and c["coordinate_transformation_mode"] in ("align_corners", "tf_crop_and_resize"),
     "With `sizes`, `length_resized` is the output's whole length"),
    (ORT, "Resize", lambda c: min(c["axes"] or [0]) < 0, "Negative `axes` count from the end"),
    (REFERENCE, "RoiAlign", lambda c: c.version == 10, "Opset 10 has no half-pixel shift"),
    (BOTH, "NonMaxSuppression", lambda c: c.input(4) is not None and (c.inputs[1] == c.inputs[4]).any(),
     "Boxes with a score less than the threshold are removed, so an equal one stays"),
]

NETWORKS = [
    (CHECKER, "MeanVarianceNormalization",
     lambda c: c.inputs[0].dtype != np.float32 or not c.model.graph.node[0].attribute,
     "Every float type and the default axes are valid, though the function body fails on them"),
    (CHECKER, "RMSNormalization", lambda c: c.types["T"] != c.types["V"], "The output has the type V"),
    (REFERENCE, RECURRENT, lambda c: c["clip"] or c["input_forget"] or has_own_activations(c) or has_short_sequence(c),
     "`activations`, `clip`, `input_forget` and `sequence_lens` all have an effect"),
    (ORT, "LSTM", lambda c: c["clip"], "`clip` bounds the input of every activation, the last one too"),
    (CHECKER, "Attention", has_unknown_size, "An unknown size is not 0"),
    (ORT, "Attention",
     lambda c: c.input(3) is not None and c.inputs[3].dtype.kind != "b" and c.inputs[3].dtype != c.inputs[0].dtype,
     "A mask that is not boolean is added to the scores"),
    (REFERENCE, "Attention",
     lambda c: c["softcap"] and c["qk_matmul_output_mode"] == 0 and len(c.model.graph.node[0].output) == 4,
     "Mode 0 gives the product before `softcap`"),
    (ORT, "Attention", lambda c: c["is_causal"] and c.inputs[0].shape[-2] == 1 and c.input(4) is not None,
     "A single query is masked causally too"),
    (REFERENCE, "Gemm", lambda c: c["broadcast"] == 0 and c["beta"] != 1,
     "`beta` scales C, with or without `broadcast`"),
    (REFERENCE, "QLinearConv QLinearMatMul", lambda c: c.inputs[7].astype(np.int64) % 2,
     "Ties go to even before the zero point is added"),
    (ORT, "MatMulInteger QLinearMatMul", is_empty, "A sum of no products is 0"),
    (REFERENCE, "QLinearMatMul", lambda c: any("float8" in name for name in c.types.values()),
     "float8 operands are not first cast to integers"),
    (ORT, "DFT", lambda c: c["inverse"] and c["onesided"] and c.input(1) is not None,
     "Reading: the bins are cut or padded to fit `dft_length`"),
    (REFERENCE, "MelWeightMatrix", lambda c: c.inputs[3].dtype.itemsize == 2,
     "The edges' narrow type does not narrow the arithmetic"),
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
    (REFERENCE, "FeatureVectorizer LinearRegressor SVMClassifier SVMRegressor", is_vector, "An input [C] is one row"),
    (REFERENCE, "LinearRegressor Scaler SVMClassifier SVMRegressor TreeEnsembleRegressor", is_whole,
     "The output is float, whatever the input is"),
    (REFERENCE, "LinearClassifier TreeEnsembleClassifier", lambda c: c["post_transform"] in ("PROBIT", "SOFTMAX_ZERO"),
     "Reading: the label is chosen before the transform, as in onnxruntime"),
    (BOTH, f"LinearClassifier LinearRegressor SVMClassifier {TREES}", lambda c: c["post_transform"] in ("PROBIT", 4),
     "The peers approximate the probit to about three digits"),
    (ORT, "LinearClassifier", lambda c: len(c["intercepts"]) == 1,
     "Reading: the first class has the opposite score, and both are transformed, as in onnx.reference"),
    (ORT, "SVMClassifier", lambda c: class_count(c) == 2 and is_transformed(c),
     "The transform applies to two classes too"),
    (ORT, "SVMClassifier", lambda c: not c["vectors_per_class"],
     "The label is one of `classlabels`, that of the best score"),
    (REFERENCE, "SVMClassifier", lambda c: not c["vectors_per_class"] or class_count(c) == 2,
     "The label is that of the best score, or of the decision's winner"),
    (REFERENCE, "SVMClassifier", lambda c: c["prob_a"], "Reading: probabilities are LIBSVM's, as in onnxruntime"),
    (ORT, f"LinearRegressor SVMRegressor {TREES}",
     lambda c: is_transformed(c) and c.op != "TreeEnsembleClassifier" and (c["targets"] or c["n_targets"] or 1) == 1,
     "The transform applies to a single score too"),
    (ORT, "CastMap", lambda c: c["cast_to"] == "TO_STRING" and "float" in c.types["T1"],
     "Reading: floats are written as Cast writes them"),
    (REFERENCE, "DictVectorizer", lambda c: isinstance(c.inputs[0], dict), "The output's shape is [1, C]"),
    (REFERENCE, "LinearRegressor", lambda c: c["intercepts"] is None, "Intercepts are optional"),
    (ORT, "TreeEnsemble", lambda c: c["post_transform"] in (1, 2), "1 is SOFTMAX and 2 is LOGISTIC, not the reverse"),
    (REFERENCE, "TreeEnsemble",
     lambda c: 6 in c["nodes_modes"] and (0 in c["membership_values"] or np.isnan(c["membership_values"]).sum() > 1),
     "Sets come in the order of `nodes_modes`, and only a NaN ends one"),
    (ORT, "TreeEnsembleRegressor",
     lambda c: may_miss_a_target(c) and (c["base_values"] or c["base_values_as_tensor"] is not None),
     "Base values are added to every target, with votes or without"),
    (REFERENCE, "TreeEnsembleClassifier",
     lambda c: not any(c["class_ids"]) and c["post_transform"] == "NONE" and has_negative_vote(c),
     "Reading: a score that can be negative is no probability, as in onnxruntime"),
    (REFERENCE, "Normalizer", lambda c: c["norm"] == "MAX" and (c.inputs[0] < 0).any(),
     "The divisor is max(X), with its sign"),
    (REFERENCE, "OneHotEncoder", lambda c: (wide(c.inputs[0]) % 1).any(), "Floats are cast to integers first"),
    (REFERENCE, "TreeEnsemble", is_transformed, "`post_transform` applies"),
    (BOTH, TREES, meets_nan_at_not_equal, "A NaN goes where `nodes_missing_value_tracks_true` says, in every mode"),
    (REFERENCE, "TreeEnsemble TreeEnsembleRegressor",
     lambda c: c["aggregate_function"] in ("MIN", "MAX", 2, 3) and c["n_targets"] > 1,
     "Reading: a target without votes is 0, as in onnxruntime"),
    (ORT, "TreeEnsembleClassifier", lambda c: class_count(c) == 2 and any(c["class_ids"]),
     "The label is one of `classlabels`, that of the best score"),
    (ORT, "TreeEnsembleClassifier", lambda c: class_count(c) == 2 and is_transformed(c),
     "The transform applies to two classes too"),
]
# fmt: on

SETTLED = [*ELEMENTS, *REDUCTIONS, *INDEXING, *WINDOWS, *NETWORKS, *CONTROL, *ML]


def is_settled(peer, case):
    return any(peer in peers.split() and case.op in ops.split() and covers(case) for peers, ops, covers, _ in SETTLED)

"""Drawn shapes, attributes, types and opsets give what onnxruntime and onnx.reference do."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi import onnxruntime_pybind11_state as refusals

import goldref
from support import ints, node_model

UNARY = """Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Celu Cos Cosh Elu Floor HardSigmoid HardSwish IsInf IsNaN
    LeakyRelu Mish Round Selu Shrink Sign Sin Sinh Softplus Softsign Swish Tan ThresholdedRelu""".split()  # noqa: SIM905
BINARY = ["BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Mean", "Mod", "PRelu", "SwiGLU"]
REDUCTIONS = [f"Reduce{name}" for name in ("L1", "L2", "LogSum", "LogSumExp", "Prod", "SumSquare")]
ALONG_AXIS = ["ArgMax", "ArgMin", "CumProd", "CumSum", "Hardmax", "LpNormalization"]
IMAGES = ["GlobalLpPool", "LRN", "MeanVarianceNormalization"]
LOSSES = ["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"]
FLAGS = ["keepdims", "select_last_index", "exclusive", "reverse", "detect_negative", "detect_positive"]
TYPES = {"tensor(float)": "float32", "tensor(double)": "float64"} | {
    f"tensor({name})": name for name in ("int32", "int64", "uint8", "uint32")
}
SCHEMAS = [schema for schema in onnx.defs.get_all_schemas_with_history() if schema.domain == ""]


def drawn_node(random, schema):
    op = schema.name
    dtype = np.dtype(random.choice([TYPES[t] for t in schema.type_constraints[0].allowed_type_strs if t in TYPES]))
    if op.startswith("ReduceLog"):
        dtype = np.dtype("float32")
    shape = random.integers(2, 5, 4 if op in IMAGES else random.integers(2, 5)).tolist()

    def data(shape):
        values = random.standard_normal(shape) * (1.5 if dtype.kind == "f" else 2)
        return (np.abs(values) if dtype.kind == "u" or op == "ReduceLogSum" else values).astype(dtype)

    inputs, axis = [data(shape)], int(random.integers(-len(shape) if schema.since_version >= 11 else 0, len(shape)))
    axes = random.permutation(len(shape))[: random.integers(1, len(shape))].tolist()
    choices = {name: int(random.integers(2)) for name in FLAGS} | {
        name: int(random.integers(1, 4)) / (2 if dtype.kind == "f" else 1)
        for name in ("alpha", "beta", "gamma", "bias", "lambd")
    }
    choices |= {"axis": axis, "axes": axes, "size": int(random.choice([1, 3, 5])), "p": int(random.integers(1, 3))}
    choices |= {"direction": random.choice(["LEFT", "RIGHT"]), "reduction": random.choice(["none", "sum", "mean"])}
    choices |= {"fmod": int(dtype.kind == "f" or random.integers(2)), "ignore_index": 1}
    if op in BINARY:
        second = data(shape if op == "SwiGLU" else [*shape[1:-1], 1])
        inputs.append(np.abs(second) + 1 if op == "BitShift" else np.where(second == 0, 1, second))
    elif op in LOSSES:
        inputs += [random.integers(0, shape[1], [shape[0], *shape[2:]]), np.abs(data(shape[1]))][
            : random.integers(1, 3)
        ]
    elif len(schema.inputs) == 2:
        inputs.append(ints(*axes) if op in REDUCTIONS else np.int64(axis))
    if op == "Shrink":
        choices["bias"] = min(choices["bias"], choices["lambd"])
    return inputs, {name: choices[name] for name in schema.attributes if name in choices}


def by_onnxruntime(model, feeds):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    except (refusals.NotImplemented, refusals.Fail):
        return None
    return session.run(None, feeds)[0]


def reference_is_wrong(op, opset, dtype):
    # Its LRN sums only as many channels as there are images, its LpNormalization drops the absolute value, and its
    # Hardmax never flattens. The body of MeanVarianceNormalization holds float32 constants.
    if op == "MeanVarianceNormalization":
        return dtype != np.float32
    return op in ("LRN", "LpNormalization") or (op == "Hardmax" and opset < 13)


def by_reference(model, feeds):
    if reference_is_wrong(model.graph.node[0].op_type, model.opset_import[0].version, feeds["x0"].dtype):
        return None
    try:
        evaluator = ReferenceEvaluator(model)
    except NotImplementedError:
        return None
    with np.errstate(all="ignore"):
        return evaluator.run(None, feeds)[0]


@pytest.mark.parametrize("op", UNARY + BINARY + REDUCTIONS + ALONG_AXIS + IMAGES + LOSSES)
def test_agrees_with_peers(op, random):
    oldest = 8 if op in BINARY else 2 if op == "GlobalLpPool" else 1
    schemas = [schema for schema in SCHEMAS if schema.name == op and schema.since_version >= oldest]
    compared = 0
    for schema in schemas * (2 if op in UNARY else 5):
        inputs, attributes = drawn_node(random, schema)
        model, feeds = node_model(op, inputs, opset=max(schema.since_version, 7), **attributes)
        if onnx.defs.get_schema(op, model.opset_import[0].version).since_version != schema.since_version:
            model.opset_import[0].version = schema.since_version
        ours = goldref.Session(model).run(None, feeds)[0]
        for peer in (by_onnxruntime, by_reference):
            if (theirs := peer(model, feeds)) is not None:
                message = f"{peer.__name__}, version {schema.since_version}, {inputs[0].dtype}, {attributes}"
                assert ours.shape == theirs.shape, message
                np.testing.assert_allclose(ours, theirs, rtol=2e-3, atol=1e-4, err_msg=message)
                compared += 1
    assert compared > 0

"""Correctly rounded steps on arrays, and the peers, for the tests of stepped operators.

NumPy's + - * / and sqrt round correctly in every float type, so they are steps as they stand.
"""

import numpy as np
import onnxruntime
import pytest
from onnx.reference import ReferenceEvaluator

import goldref
import oracle
from support import assert_same_bits, node_model

quietly = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def cast(x, dtype):
    return oracle.elementwise(lambda value: value, np.asarray(x), dtype=np.dtype(dtype))


def at_least_float32(x):
    return None if x is None else x if x.dtype == np.float64 else x.astype(np.float32)


def matmul(a, b):
    """Of equal batches of matrices."""
    y = np.zeros((*a.shape[:-1], b.shape[-1]), a.dtype)
    for member in np.ndindex(*a.shape[:-2]):
        y[member] = oracle.gemm(a[member], b[member])
    return y


def results_of(op, inputs, threads=None, **arguments):
    model, feeds = node_model(op, inputs, **arguments)
    return goldref.Session(model, threads=threads).run(None, feeds)


def check_steps(expected, op, inputs, **arguments):
    """NumPy's NaNs have either sign, so each stands for the positive one."""
    for got, wanted in zip(results_of(op, inputs, outputs=len(expected), **arguments), expected, strict=True):
        assert_same_bits(got, np.where(np.isnan(wanted), np.array(np.nan, wanted.dtype), wanted))


def check_peers(op, inputs, *, peers=("onnxruntime", "reference"), tolerance=2e-5, **arguments):
    model, feeds = node_model(op, inputs, **arguments)
    own = goldref.Session(model).run(None, feeds)
    for peer in peers:
        if peer == "reference":
            theirs = ReferenceEvaluator(model).run(None, feeds)
        else:
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads, options.log_severity_level = 1, 3
            theirs = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)
        for got, wanted in zip(own, theirs, strict=True):
            message = f"{peer}, {[np.shape(x) for x in inputs]}, {arguments}"
            np.testing.assert_allclose(got, np.asarray(wanted), tolerance, tolerance, err_msg=message, strict=True)


def inferred_shape(op, inputs, unknown, expected, **arguments):
    """Whether the first output is found to have `expected` when the (input, axis) pairs in `unknown` are not declared.

    A known dimension shows itself by contradicting a wrong declaration.
    """

    def contradicts(axis):
        model, _ = node_model(op, inputs, **arguments)
        for i, hidden in unknown:
            model.graph.input[i].type.tensor_type.shape.dim[hidden].Clear()
        declared = model.graph.output[0].type.tensor_type
        declared.elem_type = model.graph.input[0].type.tensor_type.elem_type
        for i, size in enumerate(expected):
            dim = declared.shape.dim.add()
            if size is not None or i == axis:
                dim.dim_value = 999 if i == axis else size
        return [d.rule for d in goldref.validate(model)] == ["declared.shape"]

    return not contradicts(None) and all(contradicts(i) == (size is not None) for i, size in enumerate(expected))


def maybe(random, value):
    return value if random.random() < 0.5 else None


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def sizes(random, count, most=4, least=1):
    return random.integers(least, most + 1, count).tolist()


def ones(*shape):
    return np.ones(shape, np.float32)

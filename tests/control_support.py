"""Ways to run graphs that are written as text, and to compare values that may be sequences, optionals or maps."""

import re

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import goldref
from support import OPSET, parse


def floats(*values):
    return np.array(values, np.float32)


def model_of(graph, opset):
    return parse(graph, opset) if isinstance(graph, str) else graph


def outputs_of(graph, opset=OPSET, /, **feeds):
    return goldref.Session(model_of(graph, opset)).run(None, feeds)


def faults_of(graph, opset=OPSET):
    return [diagnostic.rule for diagnostic in goldref.validate(model_of(graph, opset))]


def refusal_of(graph, opset=OPSET, /, **feeds):
    """The rule, path and node of the one fault of a run of a valid model."""
    session = goldref.Session(model_of(graph, opset))
    with pytest.raises(goldref.InvalidError) as caught:
        session.run(None, feeds)
    (fault,) = caught.value.diagnostics
    return fault.rule, fault.path, fault.node


def assert_same(actual, expected):
    assert type(actual) is type(expected)
    if isinstance(expected, list):
        for got, wanted in zip(actual, expected, strict=True):
            assert_same(got, wanted)
    elif isinstance(expected, np.ndarray):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        assert (
            actual.tolist() == expected.tolist() if expected.dtype == object else actual.tobytes() == expected.tobytes()
        )
    else:
        assert actual == expected


def schema_dtypes(op, variable):
    """Each version of an operator, with each element type that a type variable allows in it."""
    for schema in onnx.defs.get_all_schemas_with_history():
        for constraint in schema.type_constraints if schema.name == op else []:
            names = {re.search(r"tensor\((\w+)", text)[1].upper() for text in constraint.allowed_type_strs}
            for name in sorted(names) if constraint.type_param_str == variable else []:
                yield schema.since_version, helper.tensor_dtype_to_np_dtype(TensorProto.DataType.Value(name))


def values_of(dtype, count):
    numbers = np.arange(count) % 2
    return numbers.astype(str).astype(object) if dtype.kind == "O" else numbers.astype(np.float32).astype(dtype)

"""Each rule refuses what it should, and names the node."""

import re

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import goldref
from generated_docs import rules_in_sources
from support import ROOT, assert_refused, ints, node_model, parse


def f(*shape):
    return np.ones(shape, np.float32)


@pytest.mark.parametrize(
    ("rule", "op", "inputs", "arguments"),
    [
        ("attribute.missing", "Concat", [f(1)], {}),
        ("attribute.type", "Softmax", [f(1)], {"axis": [0]}),
        ("attribute.unknown", "Relu", [f(1)], {"alpha": 1.0}),
        ("attribute.value", "Gelu", [f(1)], {"approximate": "fast"}),
        ("attribute.value", "Pad", [f(1), ints(1, 1)], {"mode": "wrap", "opset": 18}),
        ("axis.range", "Softmax", [f(2, 2)], {"axis": 2}),
        ("axis.repeated", "ReduceSum", [f(2, 2), ints(1, -1)], {}),
        ("batchnorm.outputs", "BatchNormalization", [f(1, 2), *[f(2)] * 4], {"outputs": 3}),
        ("broadcast.equal", "Add", [f(2, 3), f(3)], {"opset": 6}),
        ("broadcast.one-way", "Gemm", [f(1, 2), f(2, 3), f(2, 3)], {}),
        ("broadcast.shapes", "Add", [f(0), f(2)], {}),
        ("concat.shapes", "Concat", [f(2, 3), f(2, 4)], {"axis": 0}),
        ("constant.value", "Constant", [], {}),
        ("conv.bias", "Conv", [f(1, 1, 3), f(2, 1, 1), f(3)], {}),
        ("conv.channels", "Conv", [f(1, 3, 3), f(2, 2, 1)], {}),
        ("conv.group", "Conv", [f(1, 2, 3), f(3, 1, 1)], {"group": 2}),
        ("conv.kernel", "Conv", [f(1, 1, 3), f(1, 1, 1)], {"kernel_shape": [2]}),
        ("conv.rank", "Conv", [f(1, 1, 3), f(1, 1, 1, 1)], {}),
        ("gather.index", "Gather", [f(3), ints(-4)], {}),
        ("gemm.rank", "Gemm", [f(2), f(2, 2)], {}),
        ("graph.operator", "Gelu", [f(1)], {"opset": 19}),
        ("graph.operator", "Rectify", [f(1)], {}),
        ("limit.rank", "Reshape", [f(1), ints(*[1] * 65)], {}),
        ("limit.size", "Expand", [f(1), ints(2**40, 2**40)], {}),
        ("list.rank", "Reshape", [f(1), ints([1])], {}),
        ("matmul.inner", "MatMul", [f(2, 3), f(2, 3)], {}),
        ("matmul.rank", "MatMul", [f(), f(1)], {}),
        ("node.inputs", "Add", [f(1), None], {}),
        ("node.inputs", "Sum", [f(1), None], {}),
        ("node.outputs", "Relu", [f(1)], {"outputs": 2}),
        ("norm.groups", "GroupNormalization", [f(1, 3), f(3), f(3)], {"num_groups": 2}),
        ("norm.parameter", "InstanceNormalization", [f(1, 3, 2), f(2), f(3)], {}),
        ("norm.rank", "InstanceNormalization", [f(3), f(3), f(3)], {}),
        ("pad.length", "Pad", [f(1, 1), ints(1, 1)], {}),
        ("pad.size", "Pad", [f(2), ints(-2, -1)], {}),
        ("pad.size", "Pad", [f(0), ints(1, 1)], {"mode": "edge"}),
        ("pool.rank", "GlobalAveragePool", [f(3)], {}),
        ("reshape.inferred", "Reshape", [f(4), ints(-1, -1)], {}),
        ("reshape.size", "Reshape", [f(4), ints(3, -1)], {}),
        ("reshape.zero", "Reshape", [f(4), ints(4, 0)], {}),
        ("scalar.shape", "Clip", [f(2), f(2)], {}),
        ("shape.negative", "ConstantOfShape", [ints(-1)], {}),
        ("slice.length", "Slice", [f(2, 2), ints(0, 0), ints(1)], {}),
        ("slice.step", "Slice", [f(2), ints(0), ints(1), None, ints(0)], {}),
        ("split.count", "Split", [f(4)], {"outputs": 2}),
        ("split.sum", "Split", [f(5)], {"outputs": 2, "opset": 13}),
        ("squeeze.size", "Squeeze", [f(2), ints(0)], {}),
        ("support.operator", "ImageScaler", [f(1)], {"opset": 8}),
        ("support.opset", "Relu", [f(1)], {"opset": 99}),
        ("tensor.dtype", "Cast", [f(1)], {"to": 99}),
        ("transpose.perm", "Transpose", [f(1, 1)], {"perm": [0, 0]}),
        ("type.constraint", "Sqrt", [ints(1)], {}),
        ("type.constraint", "Cast", [f(1)], {"to": TensorProto.COMPLEX64}),
        ("type.mismatch", "Add", [f(1), np.ones(1)], {}),
        ("window.auto-pad", "MaxPool", [f(1, 1, 3)], {"kernel_shape": [2], "pads": [1, 1], "auto_pad": "VALID"}),
        ("window.length", "MaxPool", [f(1, 1, 3)], {"kernel_shape": [1], "pads": [1]}),
        ("window.range", "MaxPool", [f(1, 1, 3)], {"kernel_shape": [1], "strides": [0]}),
        ("window.rank", "MaxPool", [f(1, 1, 3)], {"kernel_shape": [1, 1]}),
        ("window.size", "Conv", [f(1, 1, 2), f(1, 1, 3)], {}),
    ],
)
def test_node_rule(rule, op, inputs, arguments):
    assert_refused(rule, op, *inputs, **arguments)


def rules_of(model, **arguments):
    return [diagnostic.rule for diagnostic in goldref.validate(model, **arguments)]


@pytest.mark.parametrize(
    ("rule", "graph"),
    [
        ("declared.type", "g (float[2] x) => (int32[2] y) { y = Relu(x) }"),
        ("graph.cycle", "g (float x) => (float y) { a = Add(x, y) y = Relu(a) }"),
        ("graph.default", "g (float[3] x) => (float[3] x) <float[2] x = {1, 2}> {}"),
        ("graph.import", "g (float x) => (float y) { y = other.Op(x) }"),
        ("graph.redefined", "g (float x) => (float y) { y = Relu(x) y = Abs(x) }"),
        ("graph.undefined", "g (float x) => (float y) { y = Relu(z) }"),
        ("graph.undefined", "g (float x) => (float y) {}"),
        ("tensor.size", "g () => (float[3] x) <float[3] x = {1, 2}> {}"),
    ],
)
def test_graph_rule(rule, graph):
    assert rules_of(parse(graph)) == [rule]
    with pytest.raises(goldref.InvalidError):
        goldref.Session(parse(graph))


def with_weight(**fields):
    model = parse("g () => (float[2] w) {}")
    model.graph.initializer.append(TensorProto(**{"name": "w", "data_type": TensorProto.FLOAT, "dims": [2]} | fields))
    return model


def test_rules_that_only_a_damaged_proto_breaks():
    assert rules_of(with_weight(int64_data=[1, 2])) == ["tensor.field"]
    assert rules_of(with_weight(dims=[-2])) == ["tensor.shape"]
    assert rules_of(with_weight(segment=TensorProto.Segment(begin=0, end=1))) == ["support.feature"]
    assert "graph.name" in rules_of(with_weight(name="", float_data=[1, 2]))

    model, _ = node_model("Softmax", [f(2)], axis=0)
    model.graph.node[0].attribute.append(helper.make_attribute("axis", 0))
    model.graph.input[0].type.tensor_type.elem_type = 0
    assert rules_of(model) == ["graph.input-type", "attribute.repeated"]

    values, indices = map(onnx.numpy_helper.from_array, (f(2), ints(1, 1)))
    assert_refused("tensor.sparse", "Constant", sparse_value=helper.make_sparse_tensor(values, indices, [3]))


@pytest.mark.parametrize(
    ("rule", "graph"),
    [
        ("declared.negative", "g (float[-1] x) => (float[n] y) { y = Relu(x) }"),
        ("declared.shape", "g (float[2] x) => (float[3] y) { y = Relu(x) }"),
        ("declared.type", "g (float[2] x) => (float[2] y) <int32[2] a> { a = Abs(x) y = Relu(a) }"),
        ("graph.order", "g (float[2] x) => (float[2] y) { y = Relu(a) a = Abs(x) }"),
    ],
)
def test_a_tolerated_violation_warns_unless_strict(rule, graph):
    assert [(d.rule, d.tolerated) for d in goldref.validate(parse(graph))] == [(rule, True)]
    with pytest.warns(goldref.ModelWarning, match=rule):
        assert goldref.Session(parse(graph)).run(None, {"x": f(2)})[0].tolist() == [1, 1]
    with pytest.raises(goldref.InvalidError):
        goldref.Session(parse(graph), strict=True)


def test_every_independent_fault_is_reported_and_none_that_follows():
    model = parse("""g (float[2, 3] x, int32[n] i) => (float[] a, float[] c, float[] d) {
        a = MatMul(x, x)  b = Sqrt(i)  c = MatMul(a, b)  d = Softmax<axis = 5>(x) }""")
    assert [(d.node, d.rule) for d in goldref.validate(model)] == [
        ("#0", "matmul.inner"),
        ("#1", "type.constraint"),
        ("#3", "axis.range"),
    ]


def test_a_rule_waits_for_the_facts_that_it_needs():
    model = parse("""g (float[n, 4] x, float[6] y) => (float[6] z) <int64[1] one = {1}, int64[1] last = {-1}> {
        shape = Shape(x)  width = Gather(shape, one)  target = Mul(width, last)  negative = Div(target, width)
        flat = Reshape(x, negative)  z = Add(flat, y) }""")
    assert rules_of(model) == []
    assert rules_of(model, shapes={"x": [2, 4]}) == ["broadcast.shapes"]


def test_every_rule_has_a_test():
    # No input is known to reach these: they guard against faults of goldref's own, or of the system's.
    guards = {"limit.precision"}
    tests = "".join(path.read_text() for path in (ROOT / "tests").rglob("*") if path.suffix in (".py", ".cc"))
    assert set(rules_in_sources()) - set(re.findall(r'"([a-z0-9.-]+)"', tests)) - guards == set()

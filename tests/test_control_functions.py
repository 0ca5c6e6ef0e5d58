"""The functions that a model defines."""

import numpy as np
import onnxruntime
import pytest

import goldref
from control_support import assert_same, faults_of, floats, outputs_of, refusal_of
from support import parse


def with_functions(nodes, *functions, outputs="float[] y", opset=21):
    header = f'<domain: "my", opset_import: ["": {opset}, "my": 1]'
    texts = (header + (text if text.startswith(",") else "> " + text) for text in functions)
    return parse(f"g (float[n] x) => ({outputs}) {{ {nodes} }} {' '.join(texts)}", 21, ', "my": 1')


SCALE = "Scale <k: float = 2.0> (a) => (b) { c = Constant<value_float: float = @k>() b = Mul(a, c) }"


def test_attributes_pass_through_calls_and_subgraphs_or_take_their_defaults():
    outer = """Outer <m> (a) => (b) { c = Constant<value = bool {1}>() b = If<
        then_branch = t () => (float[] p) { p = my.Scale<k: float = @m>(a) },
        else_branch = e () => (float[] q) { q = Neg(a) }>(c) }"""
    model = with_functions("a = my.Outer<m = 5.0>(x) b = my.Outer(a) y = my.Scale<k = 7.0>(b)", SCALE, outer)
    assert_same(outputs_of(model, x=floats(1, 2)), [floats(70, 140)])
    assert_same(
        onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": floats(1, 2)}), [floats(70, 140)]
    )


def test_overloads():
    model = with_functions(
        "a = my.Scale:other(x) y = my.Scale(a)", SCALE, ', overload: "other"> Scale (a) => (b) { b = Neg(a) }'
    )
    assert_same(outputs_of(model, x=floats(3)), [floats(-6)])


def test_a_call_may_leave_out_inputs_and_outputs():
    limit = "Limit (a, low, high) => (b, c, a) { b = Clip(a, low, high) c = Neg(b) }"
    nodes = 'one = Constant<value_float = 1.0>() y = my.Limit(x, one) "", z, w = my.Limit(x, "", one)'
    model = with_functions(nodes, limit, outputs="y, z, w")
    assert_same(outputs_of(model, x=floats(-2, 2)), [floats(1, 2), floats(2, -1), floats(-2, 2)])


def test_a_graph_that_is_passed_to_a_function_keeps_the_names_of_its_caller():
    choose = """Choose <then> (x) => (b) { c = Constant<value = bool {1}>()
        b = If<then_branch: graph = @then, else_branch = e () => (float[] x) {}>(c) }"""
    model = with_functions("z = Neg(x) y = my.Choose<then = t () => (float[] p) { p = Add(x, x) }>(z)", choose)
    assert_same(outputs_of(model, x=floats(1)), [floats(2)])


def test_one_function_serves_several_types_and_its_values_have_names():
    twice = "Twice (a) => (b) { c = Neg(a) b = Sub(a, c) }"
    model = with_functions("[first] y = my.Twice(x) n = Shape(x) z = my.Twice(n)", twice, outputs="y, z")
    results = goldref.Session(model).run(["y", "z", "first/c"], {"x": floats(3)})
    assert_same(results, [floats(6), np.array([2]), floats(-3)])


@pytest.mark.parametrize(
    ("rule", "nodes", "functions"),
    [
        ("function.recursion", "y = my.F(x)", ["F (a) => (b) { b = my.F(a) }"]),
        ("function.recursion", "y = Abs(x)", ["F (a) => (b) { b = my.G(a) }", "G (a) => (b) { b = my.F(a) }"]),
        ("function.redefined", "y = my.Scale(x)", [SCALE, SCALE]),
        ("function.attribute", "y = my.F(x)", ["F (a) => (b) { b = Softmax<axis: int = @k>(a) }"]),
        ("function.attribute", "y = my.F(x)", ["F <k, k> (a) => (b) { b = Abs(a) }"]),
        ("function.attribute", "y = Softmax<axis: int = @k>(x)", []),
        ("attribute.unknown", "y = my.Scale<j = 1.0>(x)", [SCALE]),
        ("attribute.type", "y = my.Scale<k = 1>(x)", [SCALE]),
        ("attribute.missing", "y = my.F(x)", ["F <k> (a) => (b) { b = Concat<axis: int = @k>(a) }"]),
        ("node.inputs", "y = my.Scale(x, x)", [SCALE]),
        ("node.inputs", "y = my.Scale()", [SCALE]),
        ("node.outputs", "y, z = my.Scale(x)", [SCALE]),
        ("graph.undefined", "y = my.F(x)", ["F (a) => (b) { b = Add(a, x) }"]),
        ("graph.undefined", "y = my.F(x)", ["F (a) => (b) { c = Abs(a) }"]),
        ("graph.redefined", "y = my.F(x)", ["F (a) => (a) { a = Abs(a) }"]),
        ("support.custom", "y = my.Scale:other(x)", [SCALE]),
    ],
)
def test_rules(rule, nodes, functions):
    assert set(faults_of(with_functions(nodes, *functions))) == {rule}


def test_a_fault_names_the_calls_around_it():
    inner, outer = (
        "F (a) => (b) { [culprit] b, c = Split<num_outputs = 2, axis = 0>(a) d = Add(a, c) }",
        "G (a) => (b) { b = my.F(a) }",
    )
    assert refusal_of(with_functions("[call] y = my.G(x)", inner, outer), x=floats(1, 2, 3, 4)) == (
        "broadcast.shapes",
        "call/#0",
        "#1",
    )


def test_a_function_should_mean_by_an_operator_what_the_model_does():
    model = with_functions("y = my.F(x)", "F (a) => (b) { b = Unsqueeze<axes = [0]>(a) }", opset=11)
    assert faults_of(model) == ["function.opset"]
    with pytest.warns(goldref.ModelWarning):
        assert_same(outputs_of(model, x=floats(1)), [floats([1])])
    assert faults_of(with_functions("y = my.F(x)", "F (a) => (b) { b = Abs(a) }", opset=13)) == []


def test_limits():
    def chain(length, body):
        functions = [f"F{i} (a) => (b) {{ {body.format(f'my.F{i + 1}')} }}" for i in range(length)]
        return with_functions("y = my.F0(x)", *functions, f"F{length} (a) => (b) {{ b = Neg(a) }}")

    assert_same(outputs_of(chain(63, "b = {0}(a)"), x=floats(1)), [floats(-1)])
    assert faults_of(chain(5000, "b = {0}(a)")) == ["limit.nesting"]
    assert faults_of(chain(40, "c = {0}(a) b = {0}(c)")) == ["limit.nodes"]

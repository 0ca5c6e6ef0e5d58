"""With `onnx-function-bodies`, an operator gives the bits of its body's nodes."""

import numpy as np
import pytest

import goldref
import goldref.backend
import oracle
from onnx_cases import node_tests, plain
from samples import draw
from support import assert_same_bits, each_float, ints, run

BODIES = "onnx-function-bodies"


@each_float
def test_softmax_rounds_each_step(dtype, random):
    x = draw(random, "normal", dtype, (5, 9))
    powers = oracle.elementwise(oracle.exp, x - x.max(-1, keepdims=True))
    totals = oracle.rounded(map(oracle.total, oracle.floats(powers).tolist()), dtype, (5, 1))
    assert_same_bits(run("Softmax", x, numerics=BODIES), oracle.elementwise(oracle.over, powers, totals))


def test_stash_type_is_taken_literally():
    # In float32, the mean of the squares and the square of the mean are equal.
    x, scale = np.float64([[1e4, 1e4 + 2**-12]]), np.ones(2)
    assert run("LayerNormalization", x, scale, epsilon=2.0**-60)[0, 1] > 0.999
    assert run("LayerNormalization", x, scale, epsilon=2.0**-60, numerics=BODIES).tolist() == [[0, 0]]


def test_the_sums_inside_follow_the_datapath():
    numerics = {"nodes": {"culprit": {"function_bodies": True, "float_sums": {"accumulator": "float16"}}}}
    assert run("ReduceL1", np.float32([2048, -1]), ints(0), numerics=numerics) == 2048


def test_the_operator_keeps_its_rules():
    with pytest.raises(goldref.InvalidError, match=r"axis\.range"):
        run("Softmax", np.ones(2), axis=1, numerics=BODIES)


def test_an_operator_without_a_body_cannot_be_asked_for_one():
    assert run("Exp", np.zeros(1), numerics=BODIES) == 1
    with pytest.raises(goldref.InputError) as caught:
        run("Exp", np.zeros(1), numerics={"operators": {"Exp": BODIES}})
    assert caught.value.rule == "numerics.body"


def test_every_node_test_equals_its_expanded_twin():
    cases, compared = {case.name: case for case in node_tests()}, 0
    for name, case in cases.items():
        if f"{name}_expanded" not in cases or "bernoulli" in name or "sequence_map" in name:
            continue
        if "flexattention" in name and any(attribute.HasField("g") for attribute in case.model.graph.node[0].attribute):
            continue
        inputs, _ = case.data_sets[0]
        actual, expected = (
            goldref.backend.prepare(model, numerics=BODIES).run(list(map(plain, inputs)))
            for model in (case.model, cases[f"{name}_expanded"].model)
        )
        for got, wanted in zip(actual, expected, strict=True):
            assert (name, got.tobytes()) == (name, wanted.tobytes())
        compared += 1
    assert compared > 300

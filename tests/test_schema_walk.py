"""Every version of every operator runs on every type that its schema allows."""

import re

import numpy as np
import onnx
import pytest

import goldref
from disagreements import is_settled
from recipes import OPERATORS, RECIPES, cases_of_every_type, draw_case, type_of

pytestmark = pytest.mark.filterwarnings("ignore::goldref.UnpredictableWarning")

each_operator = pytest.mark.parametrize("op", OPERATORS)


def has_type(value, type_name):
    kind, inner = re.fullmatch(r"(\w+)\((.*)\)", type_name).groups()
    if kind == "optional":
        return value is None or has_type(value, inner)
    if kind == "seq":
        return isinstance(value, list) and all(has_type(item, inner) for item in value)
    if kind == "map":
        key_type = str if inner.startswith("string") else int
        return isinstance(value, dict) and all(isinstance(key, key_type) for key in value)
    return isinstance(value, np.ndarray) and type_of(value) == type_name


def fault_of(case):
    try:
        outputs = goldref.Session(case.model, threads=1, strict=True).run(None, case.feeds)
    except goldref.Error as error:
        return str(error)
    return None if all(map(has_type, outputs, case.output_types)) else f"{outputs} are not {case.output_types}"


@each_operator
def test_every_version_runs_on_every_type(op, random):
    assert op in RECIPES, "write a recipe in tests/recipes"
    cases = [case for schema in OPERATORS[op] for case in cases_of_every_type(schema, random)]
    faults = [f"{op}-{case.version} {case.types}: {fault}" for case in cases if (fault := fault_of(case))]
    assert not faults, f"{len(faults)} of {len(cases)} cases fail:\n" + "\n".join(faults[:10])


@each_operator
def test_onnx_accepts_what_the_recipe_draws(op, random):
    for schema in OPERATORS[op]:
        for _ in range(4):
            case = draw_case(schema, random)
            model = case.model
            if not is_settled("inference", case):
                onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
            if schema.deprecated:
                continue
            # The checker wants the outputs' shapes, which a case leaves open.
            del model.graph.output[:]
            model.ir_version = onnx.IR_VERSION  # which has every type
            onnx.checker.check_model(model)

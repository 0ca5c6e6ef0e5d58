"""ONNX's elementwise functions from one float to one float."""

from recipes import OPERATORS, RECIPES, elementwise
from recipes.draw import dtype_of

UNARY_FUNCTIONS = [
    op
    for op, recipe in RECIPES.items()
    if recipe in (elementwise.unary, elementwise.unary_with_parameters)
    and op not in ("BitwiseNot", "Identity", "IsInf", "IsNaN", "Not")
]


def types_allowed(op):
    return [dtype_of(name) for name in OPERATORS[op][-1].type_constraints[0].allowed_type_strs]

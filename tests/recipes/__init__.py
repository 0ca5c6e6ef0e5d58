"""Draws a small valid model of one node, with its feeds, for any version of any operator of ONNX."""

from recipes import control, elementwise, indexing, ml, networks, packed, quantized, signals, windows  # noqa: F401
from recipes.draw import OPERATORS, RECIPES, Case, cases_of_every_type, draw_case, type_of

__all__ = ["OPERATORS", "RECIPES", "Case", "cases_of_every_type", "draw_case", "type_of"]

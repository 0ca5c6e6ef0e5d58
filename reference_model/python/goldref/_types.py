"""Descriptions of values and of custom operators."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray


@dataclass(frozen=True)
class ValueInfo:
    """A graph input or output. A dimension is a size, a symbol or None; so is the shape, if the rank is open."""

    name: str
    dtype: np.dtype[Any] | None
    shape: list[int | str | None] | None
    type: str
    """As ONNX writes it, such as "tensor(float)"."""


class TensorType(NamedTuple):
    """An input as a shape function sees it. `value` is None unless its data is already known."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    value: NDArray[Any] | None = None


OutputType = TensorType | tuple[DTypeLike, Sequence[int]]


@dataclass(frozen=True)
class CustomOp:
    """An operator written in Python. Both functions take the inputs (None if left out) and the attributes.

    `shape` returns a dtype and shape for each output, or None to be called again with every input's value.
    `compute` returns an array for each output. An exception from either becomes the node's diagnostic.
    """

    domain: str
    op_type: str
    shape: Callable[[list[Any], dict[str, Any]], Sequence[OutputType] | None]
    compute: Callable[[list[Any], dict[str, Any]], Sequence[NDArray[Any]]]

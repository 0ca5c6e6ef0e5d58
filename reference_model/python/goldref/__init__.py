"""A reference interpreter for neural-network graphs, with correctly rounded results."""

from pathlib import Path

from goldref._errors import (
    Diagnostic,
    Error,
    InputError,
    InvalidError,
    ModelWarning,
    OverflowWarning,
    UnpredictableWarning,
    UnsupportedError,
)
from goldref._native import Session, __version__, validate
from goldref._types import CustomOp, TensorType, ValueInfo

__all__ = [
    "CustomOp",
    "Diagnostic",
    "Error",
    "InputError",
    "InvalidError",
    "ModelWarning",
    "OverflowWarning",
    "Session",
    "TensorType",
    "UnpredictableWarning",
    "UnsupportedError",
    "ValueInfo",
    "__version__",
    "get_include",
    "validate",
]


def get_include() -> str:
    """Return the folder to compile a plugin against."""
    return str(Path(__file__).parent / "include")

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
from goldref._judges import Report, check, diff
from goldref._native import Session, __version__, validate
from goldref._suites import SuiteReport, run_suite
from goldref._types import CustomOp, TensorType, ValueInfo

__all__ = [
    "CustomOp",
    "Diagnostic",
    "Error",
    "InputError",
    "InvalidError",
    "ModelWarning",
    "OverflowWarning",
    "Report",
    "Session",
    "SuiteReport",
    "TensorType",
    "UnpredictableWarning",
    "UnsupportedError",
    "ValueInfo",
    "__version__",
    "check",
    "diff",
    "get_include",
    "run_suite",
    "validate",
]


def get_include() -> str:
    """Return the folder to compile a plugin against."""
    return str(Path(__file__).parent / "include")

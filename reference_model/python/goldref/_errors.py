"""Diagnostics, and the exceptions and warnings that carry them."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Diagnostic:
    """One fault. The node and its operator are None if no single node is at fault."""

    status: Literal["error", "invalid", "unsupported", "unpredictable"]
    rule: str
    message: str
    node: str | None
    op: str | None
    domain: str | None
    opset: int | None
    tolerated: bool
    text: str = field(repr=False)
    path: str | None = None  # the subgraphs and function calls around the node, such as "loop/body"

    def __str__(self) -> str:
        return self.text


class Error(Exception):
    """Carries every fault that was found. `node` and `rule` are those of the first that gave it its class."""

    _status = ""

    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = diagnostics
        first = min(diagnostics, key=lambda diagnostic: diagnostic.status != self._status)
        self.node = first.node
        self.rule = first.rule

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class InputError(Error):
    """Bad usage, or a file that cannot be read."""

    _status = "error"


class InvalidError(Error):
    """The model, or a value fed to it, breaks the specification."""

    _status = "invalid"


class UnsupportedError(Error):
    """The model is legal, but uses something that goldref lacks or is past one of its limits."""

    _status = "unsupported"


class ModelWarning(UserWarning):
    """The model breaks a rule in a way whose meaning is not in doubt."""


class UnpredictableWarning(UserWarning):
    """The specification leaves a result open, so it has goldref's fixed value."""


class OverflowWarning(UserWarning):
    """An integer accumulator that `numerics` describes has wrapped or saturated."""

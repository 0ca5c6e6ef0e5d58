from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias, overload

from goldref._errors import Diagnostic
from goldref._types import CustomOp, ValueInfo

class _Proto(Protocol):
    def SerializeToString(self) -> bytes: ...  # noqa: N802

_Model: TypeAlias = str | PathLike[str] | bytes | _Proto
_Plugins: TypeAlias = Iterable[str | PathLike[str] | CustomOp]

__version__: str

class Session:
    def __init__(
        self,
        model: _Model,
        threads: int | None = None,
        numerics: str | PathLike[str] | dict[str, Any] | None = None,
        *,
        strict: bool = False,
        plugins: _Plugins = (),
        accumulators: bool = False,
    ) -> None: ...
    @overload
    def run(
        self,
        output_names: Iterable[str] | None,
        input_feed: Mapping[str, Any] | None = None,
        run_options: object = None,
        intermediate: Literal[False] = False,
        *,
        feed_inputs: Mapping[str, Any] | None = None,
    ) -> list[Any]: ...
    @overload
    def run(
        self,
        output_names: Iterable[str] | None,
        input_feed: Mapping[str, Any] | None = None,
        run_options: object = None,
        *,
        intermediate: Literal[True],
        feed_inputs: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]: ...
    def get_inputs(self) -> list[ValueInfo]: ...
    def get_overridable_initializers(self) -> list[ValueInfo]: ...
    def get_outputs(self) -> list[ValueInfo]: ...
    @property
    def input_names(self) -> list[str]: ...
    @property
    def output_names(self) -> list[str]: ...

def validate(
    model: _Model, shapes: Mapping[str, Sequence[int]] | None = None, *, plugins: _Plugins = ()
) -> list[Diagnostic]: ...

# These give a report as JSON, and take one.
def check(
    model: _Model,
    samples: Iterable[tuple[Mapping[str, Any], dict[str, Any] | str | PathLike[str]]],
    subjects: list[str],
    allow: list[str],
    threads: int | None,
    numerics: str | PathLike[str] | dict[str, Any] | None,
    plugins: _Plugins,
    /,
) -> str: ...
def diff(
    first: _Model,
    second: _Model,
    samples: Iterable[Mapping[str, Any]],
    subjects: list[str],
    allow: list[str],
    threads: int | None,
    plugins: _Plugins,
    /,
) -> str: ...
def table_of(report: str, /) -> str: ...
def page_of(report: str, /) -> str: ...

# A result is a line of JSON.
def find_cases(roots: list[str], /) -> list[Path]: ...

class Runner:
    def __init__(self, command: str, backend: str, python: str, timeout: float, jobs: int, /) -> None: ...
    def run(self, cases: list[Path], /) -> list[str]: ...

class Summary:
    def __init__(self, subject: str, results: list[str], known_failures: str | PathLike[str] | None, /) -> None: ...
    def text(self) -> str: ...
    def json(self) -> str: ...
    def junit(self) -> str: ...
    def page(self) -> str: ...

# For goldref's own tests.
def simd_targets() -> list[str]: ...
def use_simd_target(name: str, /) -> None: ...
def tier_counts() -> dict[str, int]: ...

"""Running test cases on a backend, here or on any executor."""

import json
import multiprocessing.util
import os
import sys
import threading
import uuid
from collections.abc import Iterable
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from goldref import _native

_Path = str | os.PathLike[str]
_Settings = tuple[str, str, float]

_CASES_IN_A_TASK = 100
_of_this_thread = threading.local()
_abandoned_runs: set[uuid.UUID] = set()


class SuiteReport(dict[str, Any]):
    """What `goldref test --json` prints. Its str is the text that it prints."""

    def __init__(self, summary: _native.Summary) -> None:
        super().__init__(json.loads(summary.json()))
        self._summary = summary

    @property
    def passed(self) -> bool:
        """Whether the command's exit status would be 0."""
        return bool(self["status"] == "ok")

    def write_html(self, path: _Path) -> None:
        Path(path).write_text(self._summary.page(), encoding="utf-8")

    def write_junit(self, path: _Path) -> None:
        Path(path).write_text(self._summary.junit(), encoding="utf-8")

    def __str__(self) -> str:
        return self._summary.text()


def run_suite(
    paths: _Path | Iterable[_Path],
    *,
    backend: str = "",
    command: str = "",
    executor: Executor | None = None,
    jobs: int | None = None,
    timeout: float = 60,
    known_failures: _Path | None = None,
) -> SuiteReport:
    """Run the cases at or below `paths` as `goldref test` does: on a backend, on a command, or else on goldref.

    With an `executor`, each of its workers runs one case at a time, and must see the cases under the same paths.
    """
    if backend and command:
        raise ValueError("give a backend or a command, not both")
    if not timeout > 0:
        raise ValueError(f"the timeout must be positive, not {timeout}")
    subject = command or backend or "goldref"
    _native.Summary(subject, [], known_failures)  # fails now if the file cannot be read
    roots = [paths] if isinstance(paths, str | os.PathLike) else paths
    cases = _native.find_cases([str(Path(root).absolute()) for root in roots])
    if not cases:
        raise ValueError("no path is given")
    if executor is None:
        results = _native.Runner(command, backend, sys.executable, timeout, jobs or 0).run(cases)
    else:
        parts = (cases[first : first + _CASES_IN_A_TASK] for first in range(0, len(cases), _CASES_IN_A_TASK))
        run = uuid.uuid4()
        tasks = [executor.submit(_run_part, run, (command, backend, timeout), part) for part in parts]
        try:
            results = [result for task in tasks for result in task.result()]
        except BaseException:
            _abandoned_runs.add(run)  # for the tasks that threads of this process have begun
            for task in tasks:
                task.cancel()
            raise
    return SuiteReport(_native.Summary(subject, results, known_failures))


def _run_part(run: uuid.UUID, settings: _Settings, cases: list[Path]) -> list[str]:
    """A worker keeps its backend's process from task to task."""
    if getattr(_of_this_thread, "settings", None) != settings:
        command, backend, timeout = settings
        _of_this_thread.runner = _native.Runner(command, backend, sys.executable, timeout, 1)
        _of_this_thread.settings = settings
        # The worker of a process pool exits without freeing anything.
        if multiprocessing.parent_process() is not None:
            multiprocessing.util.Finalize(None, vars(_of_this_thread).clear, exitpriority=0)
    runner: _native.Runner = _of_this_thread.runner
    return [result for case in cases if run not in _abandoned_runs for result in runner.run([case])]

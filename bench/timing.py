"""Timing of several contenders side by side."""

import statistics
import time
from collections.abc import Callable, Mapping


def race(
    contenders: Mapping[str, Callable[[], object]],
    *,
    rounds: int = 7,
    seconds: float = 0.15,
    before: Callable[[], object] = lambda: None,
) -> dict[str, float]:
    """Return each contender's seconds per call: the median of its fastest burst, since other load only ever adds time.

    The contenders take turns, so that a change in the machine's speed touches them alike. Each waits for the last
    one's threads to stop spinning, and warms the caches with a call that is not timed. Nor is `before`, which
    precedes every call.
    """
    bursts: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, call in contenders.items():
            time.sleep(0.1)
            before()
            call()
            times: list[float] = []
            end = time.perf_counter() + seconds
            while time.perf_counter() < end or not times:
                before()
                start = time.perf_counter()
                call()
                times.append(time.perf_counter() - start)
            bursts[name].append(statistics.median(times))
    return {name: min(times) for name, times in bursts.items()}


def table(title: str, header: list[str], rows: list[list[str]]) -> None:
    """Print a Markdown table."""
    print(f"\n### {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(row), "|", flush=True)

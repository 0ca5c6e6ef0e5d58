"""The suite catches kernel bugs."""

import os

from buggy_backend import BUGS
from generated import results_of, suite
from support import ROOT

ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join(str(ROOT / folder) for folder in ("tests", "verif/suite"))}


def test_planted_bugs_give_wrong_results(seed):
    missed = []
    with suite("--op", *BUGS, "--seed", seed) as folder:

        def wrong_operators(number, ops):
            paths = (folder / "valid" / op for op in ops)
            report = results_of(*paths, "--backend", f"buggy_backend:round{number}", "--jobs", 1, env=ENVIRONMENT)
            return {result["op"] for result in report["results"] if result["outcome"] == "wrong result"}

        assert wrong_operators(-1, BUGS) == set(), "without a bug, nothing is wrong"
        for number in range(max(map(len, BUGS.values()))):
            planted = {op: [*bugs][number] for op, bugs in BUGS.items() if number < len(bugs)}
            missed += [f"{op} {planted[op]}" for op in planted.keys() - wrong_operators(number, planted)]
    count = sum(map(len, BUGS.values()))
    print(f"{count - len(missed)} of {count} bugs are caught; missed: {sorted(missed)}")
    assert count >= 60
    assert len(missed) <= 0.05 * count, missed

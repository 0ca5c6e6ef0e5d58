"""The generated suite on onnxruntime and onnx.reference.

A peer that refuses a case says nothing about it. Where one answers otherwise than goldref, either goldref or the case
is wrong, or it belongs in tests/disagreements.py.
"""

import re

import pytest

from disagreements import ORT, REFERENCE, is_settled
from generated import OPERATORS, Case, results_of, suite
from support import ROOT

PARTS = 8


def unsettled(peer, report):
    failures = [result for result in report["results"] if result["outcome"] not in ("pass", "unsupported")]
    return [f"{r['name']}: {r['message']}" for r in failures if not is_settled(peer, Case(r["path"]))]


@pytest.mark.parametrize("shard", ["1/5", pytest.param("1/1", marks=pytest.mark.sweep)])
@pytest.mark.parametrize("part", range(PARTS))
def test_peers_agree(part, shard):
    with suite("--op", *list(OPERATORS)[part::PARTS]) as folder:
        for peer in (ORT, REFERENCE):
            report = results_of(folder / "valid", "--backend", peer, "--shard", shard, "--jobs", 1)
            assert unsettled(peer, report) == []
            assert report["counts"]["pass"] > len(report["results"]) / 2


def test_the_documented_faults_show():
    rows = re.findall(r"`suite/(\S+) --backend (\S+)`", (ROOT / "docs/conformance.md").read_text())
    assert len(rows) >= 15
    with suite("--op", *{path.split("/")[1] for path, _ in rows}) as folder:
        for peer in (ORT, REFERENCE):
            report = results_of(*(folder / path for path, own in rows if own == peer), "--backend", peer)
            assert [r["name"] for r in report["results"] if r["outcome"] in ("pass", "unsupported")] == []

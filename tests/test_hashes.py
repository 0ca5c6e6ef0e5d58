"""This build reproduces the table of output hashes."""

import json

import pytest

from hashes.table import Suite, committed_table, differences, simd_targets
from support import BUILD, command

COMMAND = [BUILD / "goldref"]


def test_every_simd_target_reproduces_the_table(tmp_path):
    suite = Suite(tmp_path)
    for i, target in enumerate(simd_targets(COMMAND)):
        faults = differences(suite.table(COMMAND, "--simd", target, "--threads", str(i + 1)), committed_table())
        assert not faults, f"on {target}; if that is meant, run make hashes:\n" + "\n".join(faults)


def test_the_table_has_every_operator():
    operators = json.loads(command("ops", "--json").stdout)["operators"]
    assert {("exact", operator["name"]) for operator in operators} <= committed_table().keys()


@pytest.mark.parametrize(
    ("row", "fault"), [(("a", "c"), "the outputs differ"), (("c", "b"), "the cases are not those of the table")]
)
def test_a_difference_is_told_from_a_change_of_the_cases(row, fault):
    assert differences({("exact", "Add"): row}, {("exact", "Add"): ("a", "b")}) == [f"exact Add: {fault}"]

"""The SystemVerilog example agrees with goldref, and each of its checks notices when it does not."""

import re
import shutil
import subprocess

import pytest

from support import BUILD, ROOT

EXAMPLE = ROOT / "examples/rtl"

# The text to replace, its replacement, and whether that changes the sums as well as the codes.
FAULTS = {
    "truncates": ("scaled + half", "scaled + (half & 0)", False),
    "rounds ties away from zero": ("scaled + half", "scaled + half - (scaled < 0 ? 1 : 0)", False),
    "wraps its sums in 16 bits": ("(first ? bias : sum)", "24'(16'(first ? bias : sum))", True),
}


@pytest.fixture(scope="module")
def simulate(tmp_path_factory):
    """A function that runs both checks on a block's source, and gives their statuses and counts of wrong values."""
    folder = shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("example") / "rtl")
    # ccache spares every build but the first from compiling Verilator's own library.
    make = [
        "make",
        f"ROOT={ROOT}",
        f"BUILD={BUILD}",
        f"OUT={folder}/out",
        "OBJCACHE=ccache",
        f"CCACHE_DIR={folder}/cache",
    ]

    def check(target):
        result = subprocess.run([*make, target], cwd=folder, capture_output=True, text=True)
        counts = re.search(r"^\d{4} outputs: (\d+) wrong sums, (\d+) wrong codes$", result.stdout, re.M)
        assert counts, result.stdout + result.stderr
        return result.returncode, *map(int, counts.groups())

    def check_both(source):
        (folder / "mac_requantize.sv").write_text(source)
        return [check("files"), check("calls")]

    return check_both


def test_the_block_passes(simulate):
    assert simulate((EXAMPLE / "mac_requantize.sv").read_text()) == [(0, 0, 0)] * 2


@pytest.mark.parametrize("fault", FAULTS)
def test_both_checks_fail_on_a_block_that(fault, simulate):
    right, wrong, changes_sums = FAULTS[fault]
    source = (EXAMPLE / "mac_requantize.sv").read_text()
    assert source.count(right) == 1
    for status, wrong_sums, wrong_codes in simulate(source.replace(right, wrong)):
        assert (status != 0, wrong_sums > 0, wrong_codes > 0) == (True, changes_sums, True)

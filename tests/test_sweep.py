"""Every function of one variable is right on every 16-bit input, and the program that says so can fail."""

import subprocess

import numpy as np
import pytest

from generated import is_float
from goldref import _native
from support import BUILD, FLOATS
from unary_functions import UNARY_FUNCTIONS, types_allowed


def sweep(*arguments):
    return subprocess.run([BUILD / "tests/sweep_inputs", *map(str, arguments)], capture_output=True, text=True)


@pytest.mark.parametrize("target", _native.simd_targets())
@pytest.mark.parametrize("dtype", FLOATS[1:3], ids=str)
def test_every_function_of_every_16_bit_value(dtype, target, tmp_path):
    functions = [*(op for op in UNARY_FUNCTIONS if dtype in types_allowed(op)), "Gelu-tanh"]
    run = sweep(tmp_path, *functions, "--type", dtype, "--simd", target)
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.count(": 65536 of 65536 results are right") == len(functions)


def test_no_function_takes_a_narrower_float():
    """IsNaN and IsInf do, and test_math_elementwise.py gives them every value."""
    assert not [op for op in UNARY_FUNCTIONS for dtype in types_allowed(op) if is_float(dtype) and dtype.itemsize == 1]


@pytest.mark.parametrize(
    ("function", "x"),
    [("Exp", 1.0), ("Exp", -np.inf), ("Log", -1.0), ("Sin", -(2.0**100)), ("Log", 9.472636222839355)],
    ids=["usual", "zero", "NaN", "mirrored", "near a tie"],
)
def test_a_planted_wrong_bit_is_caught(function, x, tmp_path):
    code = int(np.float32(x).view(np.uint32))
    start = f"{code & 0x7FFF8000} 0\n"
    progress = tmp_path / f"{function}.float32"
    progress.write_text(start)
    planted = sweep(tmp_path, function, "--blocks", 1, "--plant", code)
    assert (planted.returncode, planted.stdout.count(" gives ")) == (1, 1)
    assert f"{code:#x} " in planted.stdout
    assert progress.read_text() == start
    assert sweep(tmp_path, function, "--blocks", 1).returncode == 0


def test_a_sweep_goes_on_where_it_stopped(tmp_path):
    assert "196608 of 4294967296" in sweep(tmp_path, "Exp", "--blocks", 3).stdout
    assert "327680 of 4294967296" in sweep(tmp_path, "Exp", "--blocks", 2, "--plant", 0).stdout

"""Drawn cases of every operator, against onnxruntime, onnx.reference and ONNX's shape inference.

A peer that refuses a case says nothing about it. Where one answers otherwise than goldref, either goldref is wrong or
the case belongs in tests/disagreements.py.
"""

import warnings

import numpy as np
import pytest

import goldref
from disagreements import UNCOMPARED, is_settled
from peers import PEERS, Peers
from recipes import OPERATORS, draw_case

CASES = 24  # for each operator, of which half are of its newest version
TOLERANCES = {"float16": 2e-2, "bfloat16": 1e-1}
RANDOM = {"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}


@pytest.fixture(scope="module")
def peers():
    with Peers() as running:
        yield running


def is_random(case):
    return case.op in RANDOM or (case.op == "Dropout" and (case["is_test"] == 0 or bool(case.input(2))))


def tolerance_of(case):
    """Peers round each step, perhaps to the narrowest type in sight. The recipes' numbers are near 1."""
    return max([2e-4, *(size for name, size in TOLERANCES.items() if f"tensor({name})" in case.types.values())])


def assert_alike(ours, theirs, tolerance):
    """Without a tolerance, only shapes count."""
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = np.array([*ours.values()]), [theirs[key] for key in ours]
    if ours is None or theirs is None:
        assert ours is theirs
    elif isinstance(ours, list):
        assert len(ours) == len(theirs), "the lengths differ"
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair, tolerance)
    else:
        theirs = np.asarray(theirs)
        assert ours.shape == theirs.shape, f"shape {ours.shape} is not {theirs.shape}"
        if tolerance is None:
            return
        if ours.dtype.kind in "Obiu":
            np.testing.assert_array_equal(ours, theirs)
        else:
            wide = np.complex128 if ours.dtype.kind == "c" else np.float64
            np.testing.assert_allclose(ours.astype(wide), theirs.astype(wide), tolerance, tolerance)


def assert_fits(ours, shapes):
    for value, shape in zip(ours, shapes, strict=True):
        if shape is not None and isinstance(value, np.ndarray):
            fits = len(shape) == value.ndim and all(a in (None, b) for a, b in zip(shape, value.shape, strict=True))
            assert fits, f"shape {value.shape} is not {shape}"


def run_if_predictable(case):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", goldref.UnpredictableWarning)
        outputs = goldref.Session(case.model, threads=1).run(None, case.feeds)
    return None if caught else outputs


def compare(case, peers):
    """The peers that computed the case, and what is wrong."""
    try:
        ours = run_if_predictable(case)
    except goldref.Error as error:
        return set(), [f"goldref refuses {case}\n{error}"]
    names = [peer for peer in PEERS if ours is not None and not is_settled(peer, case)]
    answers, faults = peers.ask(names, case), []
    for peer, theirs in answers.items():
        try:
            if peer == "inference":
                assert_fits(ours, theirs)
            else:
                assert_alike(ours, theirs, None if is_random(case) else tolerance_of(case))
        except AssertionError as error:
            faults.append(f"{peer} disagrees on {case}\n{error}")
    return answers.keys() - {"inference"}, faults


@pytest.mark.parametrize("op", OPERATORS)
def test_peers_agree(op, random, peers):
    schemas, compared, faults = OPERATORS[op], 0, []
    for i in range(8 * CASES):
        answered, found = compare(draw_case(schemas[-1 if i % 2 else i // 2 % len(schemas)], random), peers)
        compared += bool(answered)
        faults += found
        if i + 1 >= CASES and (compared >= CASES // 4 or op in UNCOMPARED or faults):
            break
    assert not faults, f"{len(faults)} faults:\n" + "\n\n".join(faults[:3])
    assert compared or op in UNCOMPARED, "no peer computes any case"

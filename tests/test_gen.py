"""The generated suite covers what it should, is valid ONNX, and is the same each time."""

import collections
import hashlib
import itertools
import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.backend.test.loader import load_model_tests

from backend_worker import read_values
from command_support import assert_fails, checked_json
from disagreements import CHECKER, is_settled
from generated import OPERATORS, Case, cases_in, drawn_cases, results_of, suite
from generated_docs import rules_in_sources
from goldref import _native
from support import command

pytestmark = pytest.mark.usefixtures("empty_folder")

PARTS = 8

# These rules are about a request, a file or a limit, and not about a model.
OTHER_FAMILIES = (
    "check compare diff extract file gen input limit manifest numerics output plugin run support test usage"
)
OTHER_RULES = {"accumulator.overflow", "tensor.reshape"}
UNPREDICTABLE = """bitcast.bool cast.range div.zero mean.empty multinomial.logits nms.score onehot.index pow.range
    quantize.nan reduce.range rnn.no-steps sample.coordinate scan.padding scatter.repeated shrink.range signal.window
    topk.order unpool.repeated"""


def required_types(op):
    return {
        (op, schema.since_version, constraint.type_param_str, name)
        for schema in OPERATORS[op]
        if not schema.deprecated
        for constraint in schema.type_constraints
        if constraint.type_param_str in {port.type_str for port in [*schema.inputs, *schema.outputs]}
        for name in constraint.allowed_type_strs
    }


def is_refused(case):
    try:
        onnx.checker.check_model(case.model, full_check=True)
    except onnx.shape_inference.InferenceError:
        return True
    return False


def lets_zeros_pass(case):
    """Though its first output is not zero."""
    tolerances = np.array(case.note["tolerances"][0], float)
    if not tolerances.any():
        return False
    (y,) = read_values(case.folder / "test_data_set_0", "output", case.model.graph.output[:1]).values()
    sizes = np.abs((y.ravel().view(y.real.dtype) if y.dtype.kind == "c" else y.ravel()).astype(float))
    return (sizes > 0.5).any() and np.isfinite(sizes).all() and not (sizes > tolerances).any()


@pytest.mark.parametrize("part", range(PARTS))
def test_the_full_suite(part, seed):
    ops = list(OPERATORS)[part::PARTS]
    with suite("--op", *ops, "--seed", seed) as folder:
        cases = cases_in(folder)
        covered = {(case.op, case.version, *port) for case in cases for port in case.typed_ports}
        assert set().union(*map(required_types, ops)) - covered == set()
        assert [case.folder.name for case in cases if "disputed" in case.note] == []
        assert [case.folder.name for case in cases if is_refused(case) and not is_settled(CHECKER, case)] == []
        assert [case.folder.name for case in cases if lets_zeros_pass(case)] == []

        used = {(case.op, attribute.name) for case in cases for attribute in case.node.attribute}
        known = {(op, name) for op in ops for name in OPERATORS[op][-1].attributes if not OPERATORS[op][-1].deprecated}
        # Any value of these rests on a reading.
        assert known - used <= {("LSTM", "clip"), ("SVMClassifier", "prob_a"), ("SVMClassifier", "prob_b")}

        report = results_of(folder, "--jobs", 1)
        assert (report["groups"], report["counts"]["pass"] > len(cases)) == ([], True)
        assert not list(folder.glob("invalid/*/*/*/output_*"))


def test_every_rule_has_an_invalid_case():
    with suite("--size", "standard") as folder:
        notes = [checked_json(path.read_text(), "case") for path in folder.glob("invalid/Graph/*/case.json")]
        assert {note["expect"] for note in notes} == {"invalid"}
        broken = {json.loads(path.read_text())["rule"] for path in folder.glob("invalid/*/*/case.json")}
        coverage = checked_json((folder / "suite.json").read_text(), "suite")["coverage"]
        assert results_of(folder / "invalid")["groups"] == []
    rules = {rule for rule in rules_in_sources() if rule.split(".")[0] not in OTHER_FAMILIES.split()}
    assert rules - OTHER_RULES - set(UNPREDICTABLE.split()) == broken == set(coverage["rules"])
    assert coverage["covered_types"] == coverage["types"] == sum(len(required_types(op)) for op in OPERATORS)


def test_deprecated_versions_come_with_the_disputed_cases():
    ops = [op for op, schemas in OPERATORS.items() if any(schema.deprecated for schema in schemas)]
    cases = [case for case in drawn_cases("--op", *ops, "--size", "standard", "--disputed") if case.schema.deprecated]
    assert ({case.op for case in cases}, all("disputed" in case.note for case in cases)) == (set(ops), True)


@pytest.mark.parametrize(
    ("op", "values"),
    [
        ("Gemm", {"transA": [0, 1], "transB": [0, 1]}),
        ("GridSample", {"mode": ["nearest", "linear"], "padding_mode": ["zeros", "border", "reflection"]}),
        (
            "GRU",
            {"direction": ["forward", "reverse", "bidirectional"], "layout": [0, 1], "linear_before_reset": [0, 1]},
        ),
        ("Resize", {"coordinate_transformation_mode": ["align_corners", "asymmetric"], "mode": ["linear", "cubic"]}),
    ],
)
def test_attributes_meet_in_pairs(op, values):
    cases = drawn_cases("--op", op, "--opset", 22)
    for a, b in itertools.combinations(values, 2):
        assert set(itertools.product(values[a], values[b])) <= {(case[a], case[b]) for case in cases}


def test_the_data_has_special_values_and_sizes():
    tensors = collections.defaultdict(list)
    for case in drawn_cases("--op", "Round", "Equal", "--opset", 22):
        tensors[case.inputs[0].dtype.name].append(case.inputs[0])
    floats = np.concatenate([x.ravel() for x in tensors["float32"]])
    assert {2.5, -0.5, np.inf, -np.inf, 2.0**-149} <= set(floats.tolist())
    assert np.isnan(floats).any()
    assert 2**63 - 1 in np.concatenate([x.ravel() for x in tensors["int64"]]).tolist()
    assert {x.ndim for x in tensors["float32"]} == {0, 1, 2, 3, 4}
    assert any(x.size == 0 for x in tensors["float32"])
    assert max(size for x in tensors["float32"] for size in x.shape) > 30


def digests(*arguments):
    with suite(*arguments) as folder:
        files = (path for path in folder.glob("*/**/*") if path.is_file())
        return {path.relative_to(folder): hashlib.sha256(path.read_bytes()).digest() for path in files}


def test_a_seed_fixes_the_bytes_and_filters_only_leave_cases_out():
    ops = "--op", "Conv", "Softmax", "LSTM"
    whole = digests(*ops, "--seed", 7)
    assert digests(*ops, "--seed", 7, "--simd", _native.simd_targets()[-1]) == whole != digests(*ops, "--seed", 8)
    for part in (
        ["--op", "Conv"],
        [*ops, "--dtype", "float16"],
        [*ops, "--size", "standard"],
        [*ops, "--size", "smoke"],
    ):
        assert (files := digests(*part, "--seed", 7)) != {}
        assert files.items() < whole.items()


def test_an_opset_takes_the_versions_in_force():
    cases = drawn_cases("--op", "Pad", "--opset", "14-18", "--size", "standard")
    assert {(case.op, case.version, case.model.opset_import[0].version) for case in cases} == {
        ("Pad", 13, 14),
        ("Pad", 18, 18),
    }


def test_faults_of_structure_come_in_any_opset():
    with suite("--opset", 13, "--size", "smoke") as folder:
        assert onnx.load(folder / "invalid/Graph/Graph-graph.cycle/model.onnx").opset_import[0].version == 13


def test_onnx_finds_the_cases_and_their_notes_fit_the_schema():
    with suite("--op", "Softmax", "--size", "standard") as folder:
        found = load_model_tests(str(folder / "valid"), "Softmax")
        assert len(found) == len(cases_in(folder)) > 0
        for test in found:
            assert checked_json(Path(test.model_dir, "case.json").read_text(), "case")["name"] == test.name
            assert Case(test.model_dir).op == "Softmax"


def test_a_suite_replaces_an_earlier_one_and_nothing_else():
    for op in ("Relu", "Abs"):
        assert command("gen", "-o", "suite", "--op", op, "--size", "smoke").returncode == 0
    assert [path.name for path in Path("suite/valid").iterdir()] == ["Abs"]
    Path("mine/valid").mkdir(parents=True)
    assert_fails(2, "gen.folder", "'valid'", "gen", "-o", "mine")
    assert_fails(2, "usage.filter", "'Relux'", "gen", "-o", "out", "--op", "Relux")
    assert_fails(2, "usage.filter", "'half'", "gen", "-o", "out", "--dtype", "half")
    assert_fails(2, "usage.filter", "no case of Gelu", "gen", "-o", "out", "--op", "Abs", "Gelu", "--opset", "11")

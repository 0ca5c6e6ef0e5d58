"""`goldref test` on commands and backends: its outcomes, its reports, and runs that are split or killed."""

import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import distributed
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import goldref
from command_support import assert_fails, checked_json
from generated import results_of
from support import BUILD, ROOT, command

MOODY = "--backend", "moody_backend", "--timeout", "1"
OWN_COMMAND = f"{BUILD}/goldref run --strict {{model}} -i {{inputs}} -o {{outputs}}"


@pytest.fixture(autouse=True)
def _surroundings(empty_folder, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))
    monkeypatch.setenv("STARTS", str(tmp_path / "starts"))


def generate(*ops, size="smoke", folder="suite"):
    assert command("gen", "-o", folder, "--size", size, "--op", *ops).returncode == 0
    return sorted(Path(folder).glob("valid/*/*"))


def outcomes(report):
    return {result["name"]: result["outcome"] for result in report["results"]}


def starts():
    return Path("starts").read_text().split()


def all_have_ended():
    states = [subprocess.run(["cat", f"/proc/{process}/stat"], capture_output=True).stdout for process in starts()]
    return all(not state or state.split()[2] in b"ZX" for state in states)


def test_each_outcome_costs_one_case_and_shows_in_each_report():
    generate("Abs", "Cos", "Floor", "Relu", "Sin", "Tan")
    generate("Elu", size="standard", folder="other")
    paths = "suite/valid", "other/invalid/Elu/Elu-22-node.inputs"
    result = command("test", *paths, *MOODY, "-j", "1", "--json", "--junit", "junit.xml", "--html", "page.html")
    report = checked_json(result.stdout, "results")
    assert {result["op"]: result["outcome"] for result in report["results"]} == {
        "Abs": "pass",
        "Cos": "timeout",
        "Elu": "pass",
        "Floor": "wrong result",
        "Relu": "pass",
        "Sin": "crash",
        "Tan": "unsupported",
    }
    assert (result.returncode, len(starts())) == (1, 3)
    elements = {case.get("classname"): [*case] for case in ElementTree.parse("junit.xml").iter("testcase")}
    assert {op: inner[0].tag for op, inner in elements.items() if inner} == {
        "Cos": "error",
        "Floor": "failure",
        "Sin": "error",
        "Tan": "skipped",
    }
    assert elements["Sin"][0].get("message") == "signal 9: <last> & ? words"
    page = Path("page.html").read_text()
    assert ("<last>" in page, "&#60;last&#62;" in page, page.count('<td class="faulty"')) == (False, True, 3)


def test_failures_are_grouped_by_their_cause():
    generate("Elu", size="full")
    (group,) = results_of("suite/valid", *MOODY)["groups"]
    assert group["cause"] == "Elu: wrong values with alpha=set"
    sizes = {r["path"]: r["size"] for r in results_of("suite/valid")["results"] if r["name"] in group["cases"]}
    assert sizes[group["smallest"]] == min(sizes.values())
    assert group["smallest"] in command("test", "suite/valid", *MOODY).stdout


@pytest.mark.parametrize(
    ("script", "valid", "invalid"),
    [
        (OWN_COMMAND, "pass", "pass"),
        ("cp {inputs}/output_* '{outputs}'; true", "pass", "invalid model accepted"),
        ("sh -c 'echo junk > \"$2\"/output_0.pb'", "wrong result", "invalid model accepted"),
        ("true", "wrong result", "invalid model accepted"),
        ("exit 3 #", "wrong result", "pass"),
        ("exit 4 #", "unsupported", "unsupported"),
        (f"sh -c '{OWN_COMMAND}'", "pass", "pass"),
        ("rm -r {outputs}", "wrong result", "invalid model accepted"),
        ("exit 127 #", "crash", "crash"),
        ("false", "crash", "pass"),
        ("sh -c 'kill -9 $$'; exit $? #", "crash", "crash"),
        ("sleep 100 & echo $! >> starts; wait #", "timeout", "timeout"),
    ],
)
def test_a_command_answers_by_its_files_and_its_status(script, valid, invalid):
    folder = "it's $(touch pwned) {model}"
    generate("Relu", size="standard", folder=folder)
    cases = f"{folder}/valid/Relu/Relu-14-float32-0", f"{folder}/invalid/Relu/Relu-14-type.constraint"
    report = results_of(*cases, "--command", script, "--timeout", 0.5 if "sleep" in script else 60)
    assert outcomes(report) == {"Relu-14-float32-0": valid, "Relu-14-type.constraint": invalid}
    assert not Path("pwned").exists()
    assert "sleep" not in script or all_have_ended()


def test_the_own_command_passes_sequences_and_maps():
    generate("SplitToSequence", "ZipMap", "Optional", "TopK", "StringSplit")
    assert results_of("suite", "--command", OWN_COMMAND)["groups"] == []


def test_a_tolerance_holds_for_others_and_bits_for_goldref():
    (case,) = generate("Tanh")
    file = case / "test_data_set_0/output_0.pb"
    right = numpy_helper.to_array(onnx.load_tensor(file))
    for units, theirs in [(2, "pass"), (2**12, "wrong result")]:
        onnx.save_tensor(
            numpy_helper.from_array((right.view(np.int32) + units).astype(np.int32).view(np.float32)), file
        )
        assert [*outcomes(results_of(case, "--command", OWN_COMMAND)).values()] == [theirs]
        assert [*outcomes(results_of(case)).values()] == ["wrong result"]


def test_known_failures_do_not_count():
    generate("Abs", "Floor", "Tan")
    assert command("test", "suite", *MOODY, "--save-failures", "known").returncode == 1
    assert command("test", "suite", *MOODY, "--known-failures", "known").returncode == 0
    Path("known").write_bytes(b"\xef\xbb\xbfFloor-*  # rounds up\r\n\r\n# a comment\r\n Abs-13-float32-0\r\n")
    report = results_of("suite", *MOODY, "--known-failures", "known")
    assert (report["status"], report["mended"]) == ("unsupported", ["Abs-13-float32-0"])


def test_what_cannot_start_or_be_read_is_told():
    (case,) = generate("Abs")
    assert_fails(2, "test.start", "No module named 'absent'", "test", "suite", "--backend", "absent")
    assert_fails(2, "test.start", "no-such-python", "test", "suite", "--backend", "x", "--python", "no-such-python")
    assert_fails(2, "test.start", "not found", "test", "suite", "--command", "no-such-program")
    assert_fails(2, "usage.shard", "'3/2'", "test", "suite", "--shard", "3/2")
    Path("notes.txt").write_text("mine")
    assert_fails(2, "file.format", "not a file of test results", "test", "suite", "--results", "notes.txt")
    shutil.copytree(case, "suite/valid/Abs/copy")
    (case / "case.json").write_text("{")
    report = results_of("suite")
    assert (report["counts"]["unreadable case"], report["counts"]["pass"]) == (1, 1)


def essence(report):
    return [(r["name"], r["outcome"], r.get("message")) for r in report["results"]], [
        (group["cause"], group["cases"]) for group in report["groups"]
    ]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def test_shards_merge_into_the_local_result_though_one_is_killed():
    generate("Elu", "Floor", "Gather", "Tan", size="full")
    backend = "--backend", "moody_backend"
    local = results_of("suite", *backend)

    def shard(number):
        return "test", "suite", *backend, "--shard", f"{number}/3", "--results", f"{number}.jsonl", "--resume"

    killed = subprocess.Popen([BUILD / "goldref", *shard(0), "-j", "1"], env=os.environ | {"TMPDIR": str(Path.cwd())})
    wait_until(lambda: Path("0.jsonl").exists() and Path("0.jsonl").read_text().count("\n") > 5)
    killed.kill()
    killed.wait()
    kept = Path("0.jsonl").read_text().splitlines()[:4]
    Path("0.jsonl").write_text("\n".join(kept) + '\n{"name": "cut sh')
    for number in (1, 2):
        command(*shard(number))
    files = "0.jsonl", "1.jsonl", "2.jsonl"
    assert_fails(2, "test.results", "holds 3 of its", "test", "--merge", *files)
    assert_fails(2, "test.results", "shard 3/3 is missing", "test", "--merge", *files[1:])
    assert_fails(2, "test.results", "cannot resume", "test", "suite", "--results", "0.jsonl", "--resume")
    command(*shard(0))
    assert Path("0.jsonl").read_text().splitlines()[:4] == kept
    assert essence(results_of("--merge", *files)) == essence(local)

    before = starts()
    command(*shard(0))
    assert starts() == before, "nothing is left to run"


def test_a_case_that_has_changed_is_not_resumed():
    (case,) = generate("Abs")
    command("test", "suite", "--results", "results")
    assert_fails(
        2,
        "test.results",
        "numerics exact",
        "test",
        "suite",
        "--results",
        "results",
        "--resume",
        "--numerics",
        "float32-fma",
    )
    onnx.save_tensor(numpy_helper.from_array(np.float32(-1)), case / "test_data_set_0/output_0.pb")
    assert results_of("suite", "--results", "results", "--resume")["counts"]["wrong result"] == 1


def test_shards_of_different_suites_do_not_merge():
    for seed in (1, 2):
        command("gen", "-o", "suite", "--op", "Abs", "Neg", "--size", "smoke", "--seed", seed)
        command("test", "suite", "--shard", f"{seed}/2", "--results", seed)
    assert_fails(2, "test.results", "not of one run", "test", "--merge", "1", "2")


@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGKILL])
def test_a_hanging_backend_ends_with_goldref(end):
    generate("Abs", "Cos")
    line = [BUILD / "goldref", "test", "suite", "--backend", "moody_backend", "--results", "results", "-j", "2"]
    run = subprocess.Popen(line, env=os.environ | {"TMPDIR": str(Path.cwd())})
    wait_until(lambda: Path("results").exists() and "Abs" in Path("results").read_text())
    run.send_signal(end)
    assert run.wait(30) == -end
    wait_until(all_have_ended)


def test_an_executor_starts_a_backend_once_for_each_worker():
    assert len(generate("Gather", "Floor", size="full")) > 250
    with ThreadPoolExecutor(1) as executor:
        report = goldref.run_suite("suite", backend="moody_backend", executor=executor)
    assert (len(starts()), report.passed) == (1, False)
    assert essence(report) == essence(goldref.run_suite(["suite"], backend="moody_backend", jobs=2))
    report.write_junit("junit.xml")
    report.write_html("page.html")
    assert len([*ElementTree.parse("junit.xml").iter("testcase")]) == len(report["results"])
    assert "Floor: wrong values" in str(report)
    assert "Floor: wrong values" in Path("page.html").read_text()


def test_dask_gives_the_local_result_though_a_worker_is_killed(monkeypatch):
    monkeypatch.setenv("TMPDIR", str(Path.cwd()))
    generate("Elu", "Floor", "Gather", "Pad", "Tan", size="full")
    local = results_of("suite", "--backend", "moody_backend")
    Path("starts").write_text("")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(**options) as cluster,
        distributed.Client(cluster) as client,
        ThreadPoolExecutor(1) as side,
    ):
        workers = list(client.run(os.getpid).values())
        run = side.submit(goldref.run_suite, "suite", backend="moody_backend", executor=client.get_executor())
        wait_until(lambda: len(starts()) == 2)
        os.kill(workers[0], signal.SIGKILL)
        assert not run.done()
        assert essence(run.result()) == essence(local)
    assert len(starts()) <= 3

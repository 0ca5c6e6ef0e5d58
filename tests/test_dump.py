"""`goldref run --dump`: what is written, under which names, and what a failed run leaves."""

import hashlib
import json
import re
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
import pytest

import goldref
from command_support import assert_fails, hashes_of, run_to_manifest, save, save_passing_on, write_run
from support import BUILD, ROOT, command, parse

MODEL = ROOT / "examples/digits/model.onnx"

pytestmark = pytest.mark.usefixtures("empty_folder")


def dumped(*arguments):
    entries = write_run("out", *arguments)["tensors"]
    values = {entry["name"]: np.load(f"out/{entry['file']}").tolist() for entry in entries if "file" in entry}
    assert len({entry["name"] for entry in entries}) == len(entries)
    return values


def rename(names):
    model = onnx.load("model.onnx")
    for node in model.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
    onnx.save(model, "model.onnx")


def test_all_means_inputs_weights_and_results_and_changes_no_bit():
    plain = run_to_manifest(MODEL, "--random-inputs", 1)
    manifest = run_to_manifest(MODEL, "--random-inputs", 1, "--dump", "all")
    assert (manifest["outputs"], manifest["inputs"]) == (plain["outputs"], plain["inputs"])

    graph = onnx.load(MODEL).graph
    names = ["image", *(w.name for w in graph.initializer), *(name for node in graph.node for name in node.output)]
    assert [entry["name"] for entry in manifest["tensors"]] == names
    assert len(list(Path("out").iterdir())) == len(names) + 1
    expected = goldref.Session(MODEL).run(names, {"image": np.load("out/image.npy")})
    for entry, value in zip(manifest["tensors"], expected, strict=True):
        assert np.load(f"out/{entry['file']}").tobytes() == value.tobytes()
        assert entry["sha256"] == hashlib.sha256(value.tobytes()).hexdigest()


@pytest.mark.parametrize(
    ("patterns", "names"),
    [
        (["a*"], ["a[0]", "a0", "a/b*"]),
        (["a?", "*0", "x"], ["x", "a0"]),
        (["a[0]"], ["a[0]"]),
        (["a[0-9]"], ["a0"]),
        (["\\[("], ["\\[("]),
        (["y"], ["y"]),
    ],
)
def test_patterns(patterns, names):
    save("g (float x) => (float y) { p = Neg(x) q = Neg(p) r = Neg(q) s = Neg(r) y = Neg(s) }")
    rename({"p": "a[0]", "q": "a0", "r": "a/b*", "s": "\\[("})
    assert list(dumped("--random-inputs", 1, *(word for p in patterns for word in ("--dump", p)))) == names


def test_a_pattern_that_matches_nothing_is_an_error():
    line = ["run", MODEL, "--random-inputs", 1, "--dump", "image", "--dump", "imago*", "-o", "out/deeper"]
    assert_fails(2, "usage.dump", "'imago*'", *line)


NESTED = """g (float x) => (float y) <int64 n = {3}, float w = {10}, int64 one = {1}> {
  [loop] y = Loop(n, , x) <body = b (int64 i, bool go, float s) => (bool again, float t) {
    again = Identity(go)
    is = Equal(i, one)
    [if] t = If(is) <
      then_branch = yes () => (float u) { [call] u = local.twice(s) },
      else_branch = no () => (float u) { u = Add(s, w) }>
  }>
}
<domain: "local", opset_import: ["": 24]>
twice (a) => (b) { minus = Neg(a) b = Sub(a, minus) }"""


def test_values_in_loops_branches_and_functions():
    onnx.save(parse(NESTED, imports=', "local": 1'), "model.onnx")
    np.save("x.npy", np.float32(1))
    values = dumped("-i", "x.npy", "--dump", "all")
    assert {name: value for name, value in values.items() if name.startswith("loop/body/1/")} == {
        "loop/body/1/i": 1,
        "loop/body/1/go": True,
        "loop/body/1/s": 11,
        "loop/body/1/again": True,
        "loop/body/1/is": True,
        "loop/body/1/if/then_branch/call/minus": -11,
        "loop/body/1/if/then_branch/call/b": 22,
        "loop/body/1/if/then_branch/u": 22,
        "loop/body/1/t": 22,
    }
    assert dumped("-i", "x.npy", "--dump", "loop/*/u", "--dump", "*w", "--dump", "y") == {
        "w": 10,
        "loop/body/0/if/else_branch/u": 11,
        "loop/body/1/if/then_branch/u": 22,
        "loop/body/2/if/else_branch/u": 32,
        "y": 32,
    }


def test_values_in_scans_and_sequence_maps():
    save(
        """g (float[2] x) => (float[2] y, seq(float) z) {
          y = Scan(x) <num_scan_inputs = 1, scan_input_directions = [1], body = b (float e) => (float f) { f = Neg(e) }>
          s = SplitToSequence<keepdims = 0>(x)
          z = SequenceMap(s) <body = b (float e) => (float f) { f = Add(e, e) }>
        }""",
        x=np.array([1, 2], np.float32),
    )
    expected = {"#0/body/0/f": -2, "#0/body/1/f": -1, "#2/body/0/f": 2, "#2/body/1/f": 4}
    assert dumped("-i", "x.npy", "--dump", "*/f") == expected


def test_a_loop_in_a_function_in_a_loop():
    text = """g (float x) => (float y) <int64 n = {2}> {
      [outer] y = Loop(n, , x) <body = b (int64 i, bool go, float s) => (bool go, float t) { [f] t = local.f(n, s) }>
    }
    <domain: "local", opset_import: ["": 24]>
    f (n, a) => (b) {
      [inner] b = Loop(n, , a) <body = b (int64 j, bool on, float p) => (bool on, float q) { q = Add(p, p) }>
    }"""
    onnx.save(parse(text, imports=', "local": 1'), "model.onnx")
    np.save("x.npy", np.float32(1))
    expected = {f"outer/body/{i}/f/inner/body/{j}/q": 2 * 4**i * 2**j for i in range(2) for j in range(2)}
    assert dumped("-i", "x.npy", "--dump", "*q") == expected


def test_names_stay_distinct_whatever_the_model_calls_things():
    branch = (
        "If(c) <then_branch = t () => (float u) {{ u = {0}({1}) }}, else_branch = e () => (float u) {{ u = Abs(x) }}>"
    )
    text = f"""g (float x) => (float y) <bool c = {{1}}> {{
      [if] p = {branch.format("Neg", "x")}
      [if] q = {branch.format("Add", "p, p")}
      [f] r = local.f(q)
      [f] s = local.f(r)
      y = Add(s, s)
    }}
    <domain: "local", opset_import: ["": 24]>
    f (a) => (b) {{ b = Add(a, a) }}"""
    onnx.save(parse(text, imports=', "local": 1'), "model.onnx")
    np.save("x.npy", np.float32(1))
    rename({"r": "if/then_branch/u", "s": "f/b"})
    assert dumped("-i", "x.npy", "--dump", "*/*") == {
        "if/then_branch~/u": -1,
        "if~2/then_branch/u": -2,
        "f/b~2": -4,
        "if/then_branch/u": -4,
        "f/b~3": -8,
        "f/b": -8,
    }


def test_any_name_gives_a_safe_and_unique_file():
    names = ["CON", "con.txt", "Nul", "aux.1.2", "COM1", "lpt9", "manifest", "MANIFEST.json", ".", "..", ".interim"]
    names += ["a", "A", "a~1", "a~12", "%61", "a ", "a.", "a:b", "a\\b", "a\0b", "/", "x" * 999, "x" * 998]
    save_passing_on(**{name: np.array([i]) for i, name in enumerate(names)})
    entries = write_run("out", "-i", "set", "--dump", "all")["tensors"]
    assert [(entry["name"], *np.load(f"out/{entry['file']}")) for entry in entries] == [
        (n, i) for i, n in enumerate(names)
    ]
    files = [entry["file"].lower() for entry in entries]
    assert len(set(files)) == len(names)
    for file in files:
        assert re.fullmatch(r"[a-z0-9_%][a-z0-9_%.~-]{0,220}", file)
        assert not re.match(r"(con|prn|aux|nul|com\d|lpt\d|manifest)\.", file)
    assert hashes_of(write_run("again", "-i", "out")["outputs"]) == hashes_of(entries)


def test_names_that_are_not_utf8_stay_apart():
    save_passing_on(QQ1=np.array([1]), QQ2=np.array([2]))
    model = Path("model.onnx")
    model.write_bytes(model.read_bytes().replace(b"QQ1", b"QQ\xfe").replace(b"QQ2", b"QQ\xff"))
    first = write_run("out", "-i", "set", "--dump", "all")
    assert write_run("again", "-i", "out")["outputs"] == first["outputs"]
    assert command("compare", "out", "again").stdout == "2 equal\n"


def save_loop(elements):
    """A model that adds its input to itself n times."""
    save(
        f"""g (float[{elements}] x, int64 n) => (float[{elements}] y) {{
          y = Loop(n, , x) <body = b (int64 i, bool go, float[{elements}] s) => (bool go, float[{elements}] t) {{
            t = Add(s, x)
          }}>
        }}""",
        few=np.int64(2),
        many=np.int64(100),
        endless=np.int64(2**62),
    )


def test_memory_does_not_grow_with_what_is_dumped():
    save_loop(2**18)

    def peak_kib(trips):
        line = ["time", "-f", "%M", BUILD / "goldref", "run", "model.onnx", "--random-inputs", "1", "-i", f"n={trips}"]
        return int(subprocess.run([*line, "--dump", "*/t", "-o", "out"], check=True, capture_output=True).stderr)

    few, many = peak_kib("few.npy"), peak_kib("many.npy")
    assert sum(file.stat().st_size for file in Path("out").iterdir()) > 100 * 2**20
    shutil.rmtree("out")
    assert many - few < 8 * 2**10


def snapshot(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in Path(folder).iterdir()}


def start_endless_run():
    before = set(Path("out").glob(".*/*"))
    line = [BUILD / "goldref", "run", "model.onnx", "--random-inputs", "2", "-i", "n=endless.npy", "-o", "out"]
    process = subprocess.Popen(
        [*line, "--dump", "x", "--dump", "*/1/t"], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    while process.poll() is None and len(set(Path("out").glob(".*/*")) - before) < 2:
        time.sleep(0.005)
    return process


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda sent: sent.name)
def test_an_interrupted_run_leaves_nothing(sent):
    save_loop(4)

    def interrupt():
        with start_endless_run() as process:
            process.send_signal(sent)
        assert process.returncode == -sent

    interrupt()
    assert not Path("out").exists()
    write_run("out", "--random-inputs", 1, "-i", "n=few.npy", "--dump", "all")
    before = snapshot("out")
    interrupt()
    assert snapshot("out") == before


def test_what_killed_runs_leave_does_not_pile_up():
    save_loop(4)
    line = ["--random-inputs", 1, "-i", "n=few.npy", "--dump", "all"]
    write_run("out", *line)
    before = snapshot("out")
    for _ in range(3):
        with start_endless_run() as process:
            process.kill()
        (leftover,) = Path("out").glob(".*")
        assert snapshot("out") == before | {leftover.name: False}
    write_run("out", *line)
    assert snapshot("out") == before


def test_runs_into_one_folder_take_turns():
    save_loop(4)
    line = [BUILD / "goldref", "run", "model.onnx", "--random-inputs", "1", "-i", "n=few.npy", "-o", "out"]
    with start_endless_run() as first, subprocess.Popen(line) as second:
        time.sleep(0.3)
        meanwhile = (second.poll(), len(list(Path("out").glob(".*/*"))))
        first.terminate()
    assert (meanwhile, second.returncode) == ((None, 2), 0)
    assert sorted(snapshot("out")) == ["manifest.json", "n.npy", "x.npy", "y.npy"]


# Kills the process at one of its changes to a folder.
KILLER = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
static int calls;
#define COUNTED(name, ...) \\
  if (++calls == atoi(getenv("KILL_AT"))) raise(SIGKILL); \\
  return ((__typeof__(&name))dlsym(RTLD_NEXT, #name))(__VA_ARGS__);
int rename(const char* from, const char* to) { COUNTED(rename, from, to) }
int link(const char* from, const char* to) { COUNTED(link, from, to) }
int remove(const char* path) { COUNTED(remove, path) }
"""


def test_a_kill_at_any_step_of_replacing_a_result_leaves_a_whole_one():
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", "killer.so"], input=KILLER, text=True, check=True)
    save("g (float[4] x) => (float[4] y) { t = Neg(x) y = Abs(t) }")
    line = ["--dump", "all", "--format", "raw", "--random-inputs"]
    old, new = (hashes_of(write_run(f"run{seed}", *line, seed)["tensors"]) for seed in (1, 2))
    left = []
    for step in range(1, 99):
        write_run("out", *line, 1)
        assert snapshot("out") == snapshot("run1")
        killer = {"LD_PRELOAD": str(Path("killer.so").resolve()), "KILL_AT": str(step)}
        if command("run", "model.onnx", *line, 2, "-o", "out", env=killer).returncode == 0:
            break
        assert command("run", "model.onnx", *line, 3, "--dump", "absent", "-o", "out").returncode == 2
        entries = json.loads(Path("out/manifest.json").read_text())["tensors"]
        left.append({e["name"]: hashlib.sha256(Path("out", e["file"]).read_bytes()).hexdigest() for e in entries})
        assert left[-1] == hashes_of(entries)
    assert len(left) >= 8
    assert left == [old] + [new] * (len(left) - 1)
    assert snapshot("out") == snapshot("run2")


@pytest.mark.parametrize("form", ["npy", "pb", "raw", "hex"])
@pytest.mark.parametrize(("elements", "words"), [(2000, "/x."), (2, "manifest.json")])
def test_a_limit_on_file_sizes(form, elements, words):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    save_loop(elements)
    options = ["-i", "n=few.npy", "--dump", "all", "--format", form, "--random-inputs"]
    line = ["run", "model.onnx", *options, 2, "-o", "out"]
    assert_fails(2, "file.write", words, *line, preexec_fn=limit_files)
    write_run("out", *options, 1)
    before = snapshot("out")
    assert command(*line, preexec_fn=limit_files).returncode == 2
    assert snapshot("out") == before


def test_a_full_disk():
    save_loop(2**12)
    Path("disk").mkdir()
    # The mount lasts as long as the shell.
    inside = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    mount = "mount -t tmpfs -o size=512k none disk"
    if shutil.which("unshare") is None or subprocess.run([*inside, mount], capture_output=True).returncode != 0:
        pytest.skip("cannot mount a tmpfs")
    run = '"$0" run model.onnx --dump all -o disk/out --random-inputs'
    script = f"{mount}; {run} 1 -i n=few.npy; cp -r disk/out before; {run} 2 -i n=many.npy || cp -r disk/out after"
    result = subprocess.run([*inside, script, BUILD / "goldref"], capture_output=True, text=True, check=True)
    assert "No space left on device [file.write]" in result.stderr
    assert snapshot("after") == snapshot("before")

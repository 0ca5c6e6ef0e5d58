"""The command, as a user meets it."""

import hashlib
import io
import os
import pty
import resource
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import goldref
from command_support import assert_fails, checked_json, run_to_manifest, save
from goldref import _native
from support import BUILD, ROOT, command, node_model

DIGITS = ROOT / "examples/digits"
MODEL = DIGITS / "model.onnx"
ADD = "g (float[n, 2] a, float[n, 2] b) => (float[n, 2] y) { y = Sub(a, b) }"
X = np.array([[1, 2], [3, 4], [5, 6]], np.float32)

pytestmark = pytest.mark.usefixtures("empty_folder")


def output_of(*arguments):
    return np.load(f"out/{run_to_manifest(*arguments)['outputs'][0]['file']}")


def test_the_manifest_describes_the_run():
    manifest = run_to_manifest(MODEL, "-i", DIGITS / "test_data_set_0")
    probabilities = np.load("out/probabilities.npy")
    assert probabilities.argmax(axis=1).tolist() == [3, 1, 4, 1, 5, 9]
    assert manifest["model"]["sha256"] == hashlib.sha256(MODEL.read_bytes()).hexdigest()
    digest = hashlib.sha256(probabilities.tobytes()).hexdigest()
    assert manifest["outputs"] == [
        {"name": "probabilities", "dtype": "float32", "shape": [6, 10], "file": "probabilities.npy", "sha256": digest}
    ]
    assert sorted(path.name for path in Path("out").iterdir()) == ["manifest.json", "probabilities.npy"]


def test_the_manifest_depends_on_neither_threads_nor_simd():
    ways = [["--threads", n] for n in (1, 2, 7)] + [["--simd", target] for target in _native.simd_targets()]
    first, *others = (run_to_manifest(MODEL, "--random-inputs", 3, "--shape", "image=50x1x12x12", *way) for way in ways)
    assert others == [first] * len(others)


def test_inputs_bind_by_name_or_in_order():
    save(ADD, x=X, zero=0 * X)
    assert output_of("model.onnx", "-i", "x.npy", "zero.npy").tolist() == X.tolist()
    assert output_of("model.onnx", "-i", "zero.npy", "-i", "a=x.npy").tolist() == X.tolist()
    Path("set").mkdir()
    onnx.save_tensor(numpy_helper.from_array(X, "b"), "set/input_0.pb")
    onnx.save_tensor(numpy_helper.from_array(0 * X, "a"), "set/input_1.pb")
    assert output_of("model.onnx", "-i", "set").tolist() == (-X).tolist()


@pytest.mark.parametrize("stored", [np.asfortranarray(X), X.astype(">f4"), np.asfortranarray(X.astype(">f4"))])
@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy_files_in_any_order_and_endianness(stored, version):
    save(ADD, zero=0 * X)
    with Path("x.npy").open("wb") as file:
        np.lib.format.write_array(file, stored, version)
    assert output_of("model.onnx", "-i", "x.npy", "zero.npy").tolist() == X.tolist()


@pytest.mark.parametrize("code", sorted(set(onnx.TensorProto.DataType.values()) - {0}))
def test_every_dtype_survives_both_formats_under_one_hash(code):
    dtype = onnx.helper.tensor_dtype_to_np_dtype(code)
    x = (
        np.array(["", "é\n", "字字", "a", "b"], object)
        if dtype.kind == "O"
        else np.array([1, 0.5, 1, 1, 1]).astype(dtype)
    )
    model, _ = node_model("Identity", [x])
    model.graph.ClearField("node")
    model.graph.output[0].name = "x0"
    onnx.save(model, "model.onnx")
    onnx.save_tensor(numpy_helper.from_array(x), "x.pb")
    np.save("x.npy", x.astype(str) if dtype.kind == "O" else x)
    content = b"".join(struct.pack("<Q", len(s.encode())) + s.encode() for s in x) if dtype.kind == "O" else x.tobytes()

    for source, target in [("x.pb", "npy"), ("x.npy", "pb")]:
        (output,) = run_to_manifest("model.onnx", "-i", source, "--format", target)["outputs"]
        assert output["sha256"] == hashlib.sha256(content).hexdigest()
    assert numpy_helper.to_array(onnx.load_tensor("out/x0.pb")).tolist() == x.tolist()
    assert (np.load("out/x0.npy") if dtype.kind == "O" else np.load("out/x0.npy").view(dtype)).tolist() == x.tolist()


def split_mix(state, index):
    z = (state + (index + 1) * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def test_random_inputs_are_as_documented():
    save("g (bfloat16[n] a, int64[n, m] b, int8[n] c) => (int8[n] y) { y = Identity(c) }")
    run_to_manifest("model.onnx", "--random-inputs", 7, "--shape", "a=9")
    words = [[split_mix(split_mix(7, position), i) for i in range(9)] for position in range(3)]
    floats = np.array([(word >> 11) * 2.0**-52 - 1 for word in words[0]]).astype(ml_dtypes.bfloat16)
    assert np.load("out/a.npy").tobytes() == floats.tobytes()
    assert np.load("out/b.npy").tolist() == [[word >> 63] for word in words[1]]
    assert np.load("out/c.npy").tolist() == [(word >> 56) - 128 for word in words[2]]


def test_names_stay_text():
    names = ["../up", "a/b", "A/B", "-rf", "manifest", "é" * 300, "é" * 301, "$(x)\x1b[2J"]
    model, _ = node_model("Split", [np.ones(len(names), np.float32)], outputs=len(names), num_outputs=len(names))
    model.graph.node[0].output[:] = names
    for output, name in zip(model.graph.output, names, strict=True):
        output.name = name
    onnx.save(model, "model.onnx")
    outputs = run_to_manifest("model.onnx", "--random-inputs", 0)["outputs"]
    assert [output["name"] for output in outputs] == names
    assert len({output["file"].lower() for output in outputs}) == len(names)
    assert {output["file"] for output in outputs} <= {path.name for path in Path("out").iterdir()}

    model.graph.node[0].input[0] = "\x1b[2J"
    onnx.save(model, "model.onnx")
    assert "'\\x1b[2J'" in command("validate", "model.onnx").stderr


def test_a_sequence_lists_its_tensors():
    save("g (seq(float[2]) x) => (seq(float[2]) y) { y = Identity(x) }")
    Path("x.pb").write_bytes(numpy_helper.from_list(list(X)).SerializeToString())
    (output,) = run_to_manifest("model.onnx", "-i", "x.pb")["outputs"]
    assert [np.load(f"out/{item['file']}").tolist() for item in output["tensors"]] == X.tolist()


def test_an_unpredictable_run_writes_its_outputs_and_says_so():
    save("g (int32[2] x) => (int32[2] y) { y = Div(x, x) }", x=np.array([3, 0], np.int32))
    (finding,) = run_to_manifest("model.onnx", "-i", "x.npy", status=5)["unpredictable"]
    assert (finding["op"], "element 1" in finding["message"], np.load("out/y.npy").tolist()) == ("Div", True, [1, 0])


def npy_bytes(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (MODEL.read_bytes()[:2000], "truncated"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n", "git lfs pull"),
        (b"\x1c\0\0\0TFL3" + bytes(40), "TFLite"),
        (b"<!DOCTYPE html>", "web page"),
        (npy_bytes(X), "NumPy"),
        (b"some words", "not an ONNX model"),
        (numpy_helper.from_array(X, "x").SerializeToString(), "a tensor"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_model(content, words):
    Path("model.onnx").write_bytes(content)
    assert_fails(2, "file.format", words, "validate", "model.onnx")
    assert_fails(2, "file.format", words, "run", "model.onnx", "--random-inputs", 1, "-o", "out")


@pytest.mark.parametrize(
    ("status", "rule", "words", "arguments"),
    [
        (2, "file.read", "No such file", "-i absent.npy"),
        (2, "file.format", "truncated", "-i short.npy"),
        (2, "file.format", "objects", "-i objects.npy"),
        (2, "file.format", "TensorProto", "-i model.onnx"),
        (2, "input.name", "'a', 'b'", "-i c=x.npy"),
        (2, "input.missing", "'b' (float32[n, 2])", "-i x.npy"),
        (2, "input.repeated", "'a'", "-i a=x.npy a=x.npy"),
        (2, "input.count", "one file too many", "-i x.npy x.npy x.npy"),
        (2, "usage.shape", "NAME=", "--random-inputs 1 --shape a=1,2"),
        (2, "usage.threads", "-1", "--random-inputs 1 --threads -1"),
        (2, "usage.simd", "MMX", "--random-inputs 1 --simd MMX"),
        (3, "input.type", "must be float32[n, 2], but is given as float64[3, 2]", "-i x.npy double.npy"),
        (3, "input.rank", "float32[6]", "-i x.npy flat.npy"),
        (3, "input.shape", "float32[2, 3]", "-i x.npy turned.npy"),
        (3, "input.symbol", "'n' is 1 in input 'b', but 3", "-i x.npy row.npy"),
    ],
)
def test_bad_inputs(status, rule, words, arguments):
    save(ADD, x=X, double=X.astype(float), flat=X.ravel(), turned=X.T, row=X[:1], objects=X.astype(object))
    Path("short.npy").write_bytes(npy_bytes(X)[:-1])
    assert_fails(status, rule, words, "run", "model.onnx", *arguments.split(), "-o", "out")


@pytest.mark.parametrize(
    "arguments", [[], ["frobnicate"], ["run", MODEL], ["run", MODEL, "-o", "out", "--random-inputs", "-1"]]
)
def test_bad_usage(arguments):
    result = command(*arguments)
    assert (result.returncode, result.stdout, bool(result.stderr)) == (2, "", True)


def test_a_full_disk_damages_no_earlier_result():
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    line = ["run", MODEL, "--random-inputs", 2, "--shape", "image=9x1x12x12", "-o", "out"]
    assert_fails(2, "file.write", "image.npy", *line, preexec_fn=limit_files)
    run_to_manifest(MODEL, "--random-inputs", 1)
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    assert command(*line, preexec_fn=limit_files).returncode == 2
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def save_with_external_data(location=None, **entries):
    Path("folder").mkdir(exist_ok=True)
    Path("folder/weights.bin").unlink(missing_ok=True)
    onnx.save(
        onnx.load(MODEL), "folder/model.onnx", save_as_external_data=True, location="weights.bin", size_threshold=0
    )
    model = onnx.load("folder/model.onnx", load_external_data=False)
    for entry in model.graph.initializer[0].external_data:
        entry.value = ({"location": location} | entries).get(entry.key) or entry.value
    Path("folder/model.onnx").write_bytes(model.SerializeToString())


def test_external_data_is_read_from_the_models_folder_alone():
    expected = run_to_manifest(MODEL, "--random-inputs", 1)["outputs"]
    save_with_external_data()
    manifest = run_to_manifest("folder/model.onnx", "--random-inputs", 1)
    assert (manifest["outputs"], manifest["model"]["external_data"][0]["file"]) == (expected, "weights.bin")
    shutil.rmtree("out")

    shutil.copy("folder/weights.bin", "outside.bin")
    Path("folder/link.bin").symlink_to("../outside.bin")
    for location in ["../outside.bin", str(Path("outside.bin").resolve()), "link.bin"]:
        save_with_external_data(location)
        assert_fails(3, "external.location", "outside the model's folder", "validate", "folder/model.onnx")
    save_with_external_data(offset="99999")
    assert_fails(3, "external.range", "'filters'", "validate", "folder/model.onnx")
    save_with_external_data("absent.bin")
    assert_fails(2, "file.read", "absent.bin", "validate", "folder/model.onnx")


def test_external_data_may_exceed_what_32_bits_count():
    size, marks = 2**31 + 8, np.uint8([[1, 2, 3], [4, 5, 6]])
    model = onnx.parser.parse_model("""<ir_version: 11, opset_import: ["": 21]> g () => (uint8[3] y0, uint8[3] y1) {
        at = Constant<value_ints = [0, 2147483648, -1]>()  y0 = Gather(w0, at)  y1 = Gather(w1, at) }""")
    with Path("weights.bin").open("wb") as sparse_file:
        for i, row in enumerate(marks):
            weights = model.graph.initializer.add(name=f"w{i}", data_type=onnx.TensorProto.UINT8, dims=[size])
            weights.data_location = onnx.TensorProto.EXTERNAL
            for key, value in {"location": "weights.bin", "offset": i * size, "length": size}.items():
                weights.external_data.add(key=key, value=str(value))
            for index, mark in zip([0, 2**31, size - 1], row, strict=True):
                os.pwrite(sparse_file.fileno(), mark.tobytes(), i * size + index)
    Path("model.onnx").write_bytes(model.SerializeToString())
    np.testing.assert_array_equal(goldref.Session("model.onnx").run(None, {}), marks)


def test_a_download_cache_may_link_a_model_and_its_data():
    save_with_external_data()
    Path("snapshot").mkdir()
    for name in ("model.onnx", "weights.bin"):
        Path("snapshot", name).symlink_to(f"../folder/{name}")
    assert command("validate", "snapshot/model.onnx").stdout == "valid\n"


def test_validate_and_ops_as_json():
    save(ADD)
    assert checked_json(command("validate", "model.onnx", "--json").stdout, "validate") == {
        "status": "valid",
        "diagnostics": [],
    }
    result = command("validate", "model.onnx", "--shape", "a=1x3", "--json")
    assert (result.returncode, checked_json(result.stdout, "validate")["status"]) == (3, "invalid")
    assert checked_json(command("validate", "absent.onnx", "--json").stdout, "validate")["status"] == "error"
    (conv,) = (op for op in checked_json(command("ops", "--json").stdout, "ops")["operators"] if op["name"] == "Conv")
    assert (conv["numerics"], conv["dtypes"]) == ("rounded once", ["float16", "bfloat16", "float32", "float64"])


def test_the_test_command_tells_a_wrong_expectation():
    shutil.copytree(DIGITS, "cases/right")
    shutil.copytree(DIGITS, "cases/wrong")
    expected = numpy_helper.to_array(onnx.load_tensor(DIGITS / "test_data_set_0/output_0.pb")).copy()
    expected[0, 3] *= 1.01
    onnx.save_tensor(numpy_helper.from_array(expected), "cases/wrong/test_data_set_0/output_0.pb")
    result = command("test", "cases")
    assert (result.returncode, result.stdout.splitlines()[-1]) == (1, "1 passed, 1 failed, 0 unsupported")
    assert all(words in result.stdout for words in ("element 3", "test.output"))
    Path("cases/wrong/data.json").write_text('{"rtol": 0.02}')
    assert command("test", "cases").returncode == 0
    assert_fails(2, "test.data", "no test case", "test", "cases/right/test_data_set_0")


def test_a_long_run_shows_progress_on_a_terminal_only():
    save(
        """g (double[1200, 1200] x) => (double y) {
            a = MatMul(x, x)  b = MatMul(a, x)  c = MatMul(b, x)  y = ReduceSum<keepdims = 0>(c) }"""
    )
    line = [BUILD / "goldref", "run", "model.onnx", "--random-inputs", "1", "-o", "out", "--threads", "1"]
    assert subprocess.run(line, capture_output=True, check=True).stderr == b""
    screen, terminal = pty.openpty()
    subprocess.run(line, stderr=terminal, check=True)
    os.write(terminal, b".")
    shown = os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    assert b" of 5 (" in shown

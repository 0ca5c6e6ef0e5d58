"""`goldref compare`."""

import json
import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from command_support import assert_fails, checked_json, save, save_passing_on, write_run
from support import ROOT, command

SMALL_TYPES = [
    dtype
    for dtype in map(onnx.helper.tensor_dtype_to_np_dtype, sorted(onnx.TensorProto.DataType.values())[1:])
    if dtype.itemsize <= 2 and dtype.kind != "b"
]

pytestmark = pytest.mark.usefixtures("empty_folder")


def compare(*arguments):
    result = command("compare", *arguments, "--json")
    report = checked_json(result.stdout, "compare")
    assert result.returncode == ["ok", "differs", "error"].index(report["status"])
    return report


def verdicts(*arguments):
    report = compare(*arguments)
    return report["status"], [(tensor["name"], tensor["verdict"]) for tensor in report["tensors"]]


def compare_arrays(a, b, *options):
    onnx.save_tensor(numpy_helper.from_array(np.asarray(a)), "a.pb")
    onnx.save_tensor(numpy_helper.from_array(np.asarray(b)), "b.pb")
    return compare("a.pb", "b.pb", *options)["tensors"][0]


def test_the_first_mismatch_and_the_counts():
    a = np.ones((2, 3, 4), np.float32)
    b = a.copy()
    b.view(np.uint32)[1, 0, 2] += 2
    b.view(np.uint32)[1, 2, 3] -= 7
    assert compare_arrays(a, b)["first"] == {
        "index": [1, 0, 2],
        "offset": 14,
        "a": {"hex": "0x3f800000", "decimal": "1"},
        "b": {"hex": "0x3f800002", "decimal": "1.0000002"},
        "distance": 2,
    }
    assert command("compare", "a.pb", "b.pb").stdout.splitlines() == [
        'different  "a" float32[2, 3, 4]: 2 of 24 elements differ, by at most 7 ULP',
        "    first at [1, 0, 2] (element 14): A 0x3f800000 (1), B 0x3f800002 (1.0000002), distance 2 ULP",
        "0 equal, 1 different",
    ]
    lenient = compare_arrays(a, b, "--ulp", 6)
    assert (lenient["mismatches"], lenient["allowed"], lenient["first"]["index"]) == (1, 1, [1, 2, 3])
    assert verdicts("a.pb", "b.pb", "--ulp", 7) == ("ok", [("a", "close")])


@pytest.mark.parametrize("dtype", SMALL_TYPES, ids=str)
def test_a_distance_counts_the_numbers_in_between(dtype, random):
    is_float = "float" in dtype.name
    bits = (ml_dtypes.finfo if is_float else ml_dtypes.iinfo)(dtype).bits
    every = np.arange(2**bits).astype(f"u{dtype.itemsize}").view(dtype)
    with np.errstate(invalid="ignore"):
        every = every[~np.isnan(every.astype(float))]
    ladder = np.unique(every.astype(float))
    pairs = random.choice(every, (2, 30, 1))
    for side, arrays in zip("ab", pairs, strict=True):
        np.savez(side, *arrays)
    tensors = compare("a.npz", "b.npz", "--dtype", dtype.name)["tensors"]
    steps = np.searchsorted(ladder, pairs.astype(float)[..., 0])
    assert [tensor["largest_distance"] or 0 for tensor in tensors] == abs(steps[0] - steps[1]).tolist()
    assert {tensor["unit"] for tensor in tensors} == {"ULP" if is_float else "LSB"}
    for tensor, value in zip(tensors, pairs[0].astype(float), strict=True):
        assert tensor["verdict"] == "equal" or float(tensor["first"]["a"]["decimal"]) == value[0]


OTHER_NAN = np.uint64(0xFFF8000000000001).view(np.float64)
LARGEST = np.finfo(np.float64).max


@pytest.mark.parametrize(
    ("a", "b", "options", "verdict", "distance"),
    [
        (np.nan, np.nan, "", "equal", None),
        (np.nan, OTHER_NAN, "", "differs", None),
        (np.nan, OTHER_NAN, "--ulp 0", "close", None),
        (np.nan, 1.0, "--atol inf", "differs", None),
        (0.0, -0.0, "", "differs", 0),
        (0.0, -0.0, "--rtol 0", "close", 0),
        (5e-324, -5e-324, "--ulp 1", "differs", 2),
        (np.inf, LARGEST, "--ulp 5 --rtol 1", "differs", 1),
        (np.inf, -np.inf, "", "differs", 2 * 0x7FF0000000000000),
        (1.0, 2.0, "--rtol 0.5", "close", 2**52),
        (2.0, 1.0, "--rtol 0.5", "differs", 2**52),
        (2.0, 1.0, "--rtol 0.5 --atol 0.5 --ulp 1", "close", 2**52),
        (-(2**63), 2**63 - 1, "", "differs", 2**64 - 1),
        (2**62, 2**62 + 1, "--atol 0.5", "differs", 1),
        (2**62, 2**62 + 1, "--atol 1", "close", 1),
        (np.uint64(0), np.uint64(2**64 - 1), f"--ulp {2**64 - 1}", "close", 2**64 - 1),
        (True, False, "--ulp 1", "differs", 1),
        (1 + 1j, 1 + 2j, "", "differs", 2**52),
        (np.complex64(1 + 1j), np.complex64(2 + 4j), f"--ulp {2**23}", "differs", 2**24),
        (np.array("é", object), np.array("", object), "--ulp 9", "differs", None),
    ],
)
def test_special_values_and_allowances(a, b, options, verdict, distance):
    tensor = compare_arrays(a, b, *options.split())
    assert (tensor["verdict"], tensor["largest_distance"]) == (verdict, distance)


def test_types_and_shapes_must_be_the_same():
    assert compare_arrays(np.zeros(2, "i4"), np.zeros(2, "f4"))["reason"] == "A is int32[2], B is float32[2]"
    assert compare_arrays(np.zeros((1, 2)), np.zeros(2))["reason"] == "A is float64[1, 2], B is float64[2]"


@pytest.fixture
def gold(empty_folder):
    save("g (int8[3] x) => (int8[3] y) { t = Neg(x) y = Abs(t) }", x=np.array([1, -2, 3], np.int8))
    write_run("gold", "-i", "x.npy", "--dump", "all")


@pytest.mark.usefixtures("gold")
def test_a_folder_of_files_in_any_formats():
    Path("theirs").mkdir()
    Path("theirs/y.hex").write_text("01 02 04")
    Path("theirs/t.raw").write_bytes(b"\xff\x02\xfd")
    Path("theirs/notes.txt").write_text("no tensor")
    np.save("theirs/extra.npy", 1)
    expected = [("x", "only_in_b"), ("t", "equal"), ("y", "differs"), ("extra", "only_in_a")]
    assert verdicts("theirs", "gold") == ("differs", expected)
    assert verdicts("theirs", "gold/manifest.json", "--ulp", 1)[0] == "differs"
    assert verdicts("theirs", "gold", "--ulp", 1, "--allow-missing")[0] == "ok"
    assert verdicts("gold", "theirs/t.raw") == ("ok", [("t", "equal")])

    Path("theirs/t.raw").write_bytes(b"\xff")
    assert verdicts("theirs", "gold")[1][1:3] == [("t", "unreadable"), ("y", "differs")]
    assert_fails(2, "file.format", "holds 1", "compare", "theirs/t.raw", "gold/t.npy")
    shutil.copy("gold/t.npy", "theirs")
    assert_fails(2, "file.ambiguous", "t.raw", "compare", "theirs", "gold")


@pytest.mark.usefixtures("gold")
def test_inputs_that_were_not_saved_are_compared_by_their_hashes():
    np.save("minus.npy", -np.load("x.npy"))
    write_run("same", "-i", "x.npy", "--format", "pb")
    write_run("other", "-i", "minus.npy")
    assert verdicts("same", "gold") == ("differs", [("x", "equal"), ("y", "equal"), ("t", "only_in_b")])
    assert verdicts("same", "other") == ("differs", [("x", "differs"), ("y", "equal")])
    np.savez_compressed("theirs.npz", y=np.array([1, 2, 3], np.int8))
    assert verdicts("same", "theirs.npz") == ("ok", [("y", "equal")])


@pytest.mark.usefixtures("gold")
def test_a_file_that_its_manifest_does_not_describe_is_noticed():
    shutil.copytree("gold", "copy")
    np.save("copy/y.npy", np.array([1, 2, 9], np.int8))
    report = compare("gold", "copy")
    assert (report["status"], report["tensors"][2]["first"]["distance"]) == ("differs", 6)
    assert [fault["rule"] for fault in report["diagnostics"]] == ["manifest.hash"]
    assert_fails(2, "manifest.hash", "copy/y.npy", "compare", "copy", "copy")
    assert_fails(2, "manifest.hash", "copy/y.npy", "compare", "gold/y.npy", "copy/y.npy", "--ulp", 6)
    np.save("copy/y.npy", np.array([[1, 2, 3]], np.uint8))
    assert_fails(2, "manifest.hash", "uint8[1, 3]", "compare", "copy", "copy")
    Path("copy/y.npy").unlink()
    assert_fails(2, "file.read", "y.npy", "compare", "gold", "copy")
    Path("copy/manifest.json").write_text(json.dumps({"of": "another program"}))
    assert verdicts("gold", "copy")[1][2] == ("y", "only_in_a")
    Path("copy/manifest.json").write_text("{")
    assert_fails(2, "file.format", "manifest.json", "compare", "gold", "copy")


def test_files_answer_to_the_names_of_tensors():
    names = {"/conv/out": "conv/out", "a/b": "a%2Fb", "c:0": "c:0", "5%20": "5%20", "con": "%63on"}
    save_passing_on(**{name: np.array([i]) for i, name in enumerate(names)})
    write_run("gold", "-i", "set")
    Path("theirs/conv").mkdir(parents=True)
    for i, stem in enumerate(names.values()):
        np.save(f"theirs/{stem}.npy", [i])
    assert verdicts("theirs", "gold") == ("ok", [(name, "equal") for name in names])


def test_a_run_against_a_test_data_set():
    data = ROOT / "examples/digits/test_data_set_0"
    shutil.copy(data.parent / "model.onnx", ".")
    write_run("run", "-i", data)
    status, tensors = verdicts("run", data, "--atol", 1e-5)
    assert (status, [name for name, _ in tensors]) == ("ok", ["image", "probabilities"])


def test_two_files_that_nothing_describes():
    Path("a.hex").write_text("3c00 bc00")
    Path("b.hex").write_text("3c00 bc01")
    Path("b.raw").write_bytes(bytes.fromhex("003c01bc"))
    for other in ("b.hex", "b.raw"):
        (tensor,) = compare("a.hex", other)["tensors"]
        assert (tensor["dtype"], tensor["first"]["index"], tensor["first"]["b"]["hex"]) == ("uint16", [1], "0xbc01")
        (tensor,) = compare("a.hex", other, "--dtype", "float16", "--shape", "1x2")["tensors"]
        assert (tensor["first"]["index"], tensor["first"]["a"]["decimal"]) == ([0, 1], "-1")
    Path("b.hex").write_text("3c00")
    assert compare("a.hex", "b.hex")["tensors"][0]["reason"] == "A is uint16[2], B is uint16[1]"


def test_comparing_nothing_is_no_success():
    Path("empty").mkdir()
    assert_fails(2, "compare.empty", "no tensor", "compare", "empty", "empty")
    assert_fails(2, "file.read", "absent", "compare", "absent", "empty")
    assert compare("absent.npy", "absent.npy")["status"] == "error"


@pytest.mark.parametrize("options", ["--ulp -1", "--rtol -1", "--atol nan", "--dtype int9", "--word-bits 12", "a.npy"])
def test_bad_options(options):
    np.save("a.npy", 1)
    result = command("compare", "a.npy", "a.npy", *options.split())
    assert (result.returncode, result.stdout) == (2, "")

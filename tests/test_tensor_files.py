"""Raw, hex and .npz files, written and read back."""

import hashlib
import json
import re
import shutil
import struct
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from command_support import assert_fails, hashes_of, save, save_passing_on, write_run
from support import command

DTYPES = [onnx.helper.tensor_dtype_to_np_dtype(code) for code in sorted(onnx.TensorProto.DataType.values())[1:]]
SUBTRACT = "g (int8[n, 2] a, int8[n, 2] b) => (int8[n, 2] y) { y = Sub(a, b) }"
A = np.array([[1, -2], [3, -128]], np.int8)
B = np.array([[0, 1], [-1, -1]], np.int8)

pytestmark = pytest.mark.usefixtures("empty_folder")


def bits_in(dtype):
    narrow = re.match(r"(?:u?int|float)([246])(?:_|$)", dtype.name)
    return int(narrow[1]) if narrow else 8 * dtype.itemsize


def any_bits(random, dtype, shape):
    size = int(np.prod(shape))
    if dtype.kind == "O":
        return np.array(["é\n"[: i % 3] * i for i in range(size)], object).reshape(shape)
    end = 2 if dtype.kind == "b" else 2 ** min(bits_in(dtype), 8)
    return random.integers(end, size=size * dtype.itemsize, dtype=np.uint8).view(dtype).reshape(shape)


def image_of(x, options):
    """The file's content, made from one long integer whose lowest bits are the first element."""
    x = x.transpose(0, 2, 3, 1) if "nhwc" in options and x.ndim == 4 else x
    if x.dtype.kind == "O":
        x = np.frombuffer(b"".join(struct.pack("<Q", len(s.encode())) + s.encode() for s in x.flat), np.uint8)
    stride = bits_in(x.dtype) if "--pack" in options else 8 * x.itemsize
    data = x.tobytes()
    codes = [int.from_bytes(data[i : i + x.itemsize], "little") for i in range(0, len(data), x.itemsize)]
    whole = sum(code << i * stride for i, code in enumerate(codes))
    if "raw" in options:
        return whole.to_bytes(-(-stride * x.size // 8), "little")
    if "--word-bits" in options or stride < 8:
        word = int(options[-1]) if "--word-bits" in options else 8
        codes = [whole >> bit & (2**word - 1) for bit in range(0, stride * x.size, word)]
    else:
        word = 1 if x.dtype.kind == "b" else bits_in(x.dtype)
    return "".join(f"{code:0{-(-word // 4)}x}\n" for code in codes).encode()


@pytest.mark.parametrize(
    "options",
    [
        "raw",
        "raw --pack --layout nhwc",
        "hex",
        "hex --pack",
        "hex --layout nhwc --word-bits 8",
        "hex --word-bits 24",
        "hex --pack --layout nhwc --word-bits 256",
    ],
)
def test_every_type_is_written_as_documented_and_read_back(options, random):
    options = ["--format", *options.split()]
    shapes = [(1, 3, 5, 7), (), (2, 0), (2, 3, 2)]
    arrays = {f"{dtype.name}_{len(shape)}": any_bits(random, dtype, shape) for dtype in DTYPES for shape in shapes}
    save_passing_on(**arrays)
    expected = hashes_of(write_run("pb", "-i", "set", "--format", "pb")["outputs"])
    outputs = write_run("out", "-i", "set", *options)["outputs"]
    for entry in outputs:
        assert Path("out", entry["file"]).read_bytes() == image_of(arrays[entry["name"]], options), entry["name"]
    assert hashes_of(outputs) == expected

    shutil.copytree("out", "bare", ignore=shutil.ignore_patterns("manifest.json"))
    files = [f"out/{entry['file']}" for entry in outputs]
    for inputs in (["out"], files, ["bare", *options[2:]]):
        assert hashes_of(write_run("again", "-i", *inputs)["outputs"]) == expected
    for other in (["pb"], ["again"], ["bare"]):
        assert command("compare", "out", *other).stdout == f"{len(arrays)} equal\n"
    assert command("compare", "bare", "pb", *options[2:]).returncode == 0


def test_a_long_hex_file_has_no_seams(random):
    x = random.integers(256, size=200_003, dtype=np.uint8)
    save_passing_on(x=x)
    write_run("out", "-i", "set", "--format", "hex", "--word-bits", 24)
    assert b"".join(bytes.fromhex(word)[::-1] for word in Path("out/x.hex").read_text().split()) == x.tobytes() + b"\0"


def test_the_manifest_records_the_encoding():
    save_passing_on(x=np.zeros((1, 2, 3, 4), ml_dtypes.int4), y=np.zeros(2, np.float16))
    manifest = write_run("out", "-i", "set", "--format", "hex", "--layout", "nhwc")
    assert (manifest["format"], manifest["outputs"][0]["shape"]) == ("hex", [1, 2, 3, 4])
    assert [entry["encoding"] for entry in manifest["outputs"]] == [
        {"word_bits": 4, "packed": False, "layout": "nhwc"},
        {"word_bits": 16, "packed": False},
    ]
    for entry in write_run("out", "-i", "set", "--format", "raw")["outputs"]:
        assert hashlib.sha256(Path("out", entry["file"]).read_bytes()).hexdigest() == entry["sha256"]


def difference_of(*arguments):
    write_run("out", *arguments)
    return np.load("out/y.npy").tolist()


@pytest.mark.parametrize(
    "text",
    [
        "01\r\nFE\r\n03\r\n80",
        "\ufeff1 f_e\t3\f80\n\n",
        "// 0x00000000\n01// one\nfe /* a\n// b */ 03/**/80 // end",
        "@2 03 80\n@0000_0000 01 fe",
        "@10\n01\nfe\n00\n80\n@12 03",
        "00000001\nfffffffe\n00000003\nffffff80\n",
    ],
)
def test_hex_as_people_and_simulators_write_it(text):
    save(SUBTRACT)
    Path("a.mem").write_bytes(text.encode())
    B.tofile("b.bin")
    assert difference_of("-i", "a.mem", "b.bin", "--shape", "a=2x2", "--shape", "b=2x2") == (A - B).tolist()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("01\n02\n03\n", "takes 4 words of 8 bits, but the file holds 3"),
        ("1 2 3 4 5", "holds 5"),
        ("", "holds 0"),
        ("01\nxx\n03\n04", "'xx' in line 2 has unknown"),
        ("0x01 2 3 4", "hexadecimal digits"),
        ("1, 2, 3, 4", "hexadecimal digits"),
        ("1 2 3 _", "hexadecimal digits"),
        ("1 2 3 4 /", "hexadecimal digits"),
        ("1 2 3\n\n104", "'104' in line 3 does not fit 8 bits"),
        ("1 2 3 ff7f", "does not fit"),
        ("1 2 @3 3 4", "address @2"),
        ("1 1 1 @0 1 @3fffffffffffff 4", "address @3"),
        ("1 2 3 @7fffffffffffffff 4", "no address"),
        ("1 2 3 4 @", "no address"),
        ("1 2 3 4 /* ", "never ends"),
    ],
)
def test_bad_hex(text, words):
    save_passing_on(a=A)
    Path("a.hex").write_text(text)
    assert_fails(2, "file.format", words, "run", "model.onnx", "-i", "a.hex", "-o", "out")


@pytest.mark.skipif(shutil.which("iverilog") is None, reason="needs Icarus Verilog")
def test_a_simulator_reads_our_hex_and_we_read_its():
    save("g (int8[1, 4, 5, 3] x) => (int8[1, 4, 5, 3] y) { y = Neg(x) }")
    write_run("gold", "--random-inputs", 1, "--format", "hex", "--word-bits", 32, "--layout", "nhwc")
    Path("bench.v").write_text(
        """module bench;
          reg [31:0] x[0:14], y[0:14];
          integer i;
          initial begin
            $readmemh("gold/x.hex", x);
            for (i = 0; i < 60; i = i + 1) y[i / 4][i % 4 * 8 +: 8] = -x[i / 4][i % 4 * 8 +: 8];
            $writememh("y.hex", y);
          end
        endmodule"""
    )
    subprocess.run(["iverilog", "bench.v"], check=True)
    assert subprocess.run(["vvp", "a.out"], check=True, capture_output=True).stdout == b""
    assert command("compare", "y.hex", "gold").stdout == "1 equal\n"


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_npz_files(write):
    save(SUBTRACT, a=A, b=B)
    write("named.npz", b=B, unrelated=np.zeros(99999), a=A)
    write("ordered.npz", A, B)
    write("single.npz", anything=B)
    ways = ["named.npz", "ordered.npz", "b=named.npz a.npy", "a.npy single.npz", "b=single.npz a.npy"]
    for inputs in ways:
        assert difference_of("-i", *inputs.split()) == (A - B).tolist()


def test_bad_npz_files():
    save(SUBTRACT)
    np.savez("other.npz", p=A, q=B)
    np.savez("whole.npz", a=A, b=B)
    content = Path("whole.npz").read_bytes()
    Path("short.npz").write_bytes(content[:-30])
    Path("flipped.npz").write_bytes(content.replace(A.tobytes(), B.tobytes()))
    for inputs, rule, words in [
        ("other.npz", "input.name", "'p'"),
        ("a=other.npz", "input.missing", "holds no 'a'"),
        ("short.npz", "file.format", "truncated"),
        ("flipped.npz", "file.format", "flipped.npz/a.npy': the array is damaged"),
        ("absent.npz", "file.read", "No such file"),
    ]:
        assert_fails(2, rule, words, "run", "model.onnx", "-i", inputs, "-o", "out")


def test_an_earlier_run_as_the_input():
    save(SUBTRACT, a=A, b=B)
    write_run("first", "-i", "a.npy", "b.npy", "--dump", "a", "--format", "hex")
    assert_fails(2, "input.missing", "did not save its input 'b'", "run", "model.onnx", "-i", "first", "-o", "out")
    assert difference_of("-i", "first", "b=b.npy") == (A - B).tolist()

    shutil.rmtree("out")
    Path("first/a.hex").write_text("0 0 0 0")
    assert_fails(2, "manifest.hash", "a.hex", "run", "model.onnx", "-i", "first", "b=b.npy", "-o", "out")
    edited = ["run", "model.onnx", "-i", "first/a.hex", "b.npy", "-o", "edited"]
    result = command(*edited)
    assert (result.returncode, result.stderr[:8], np.load("edited/y.npy").tolist()) == (0, "warning:", (-B).tolist())
    assert command(*edited, "--strict").returncode == 2


def test_sequences_and_empty_optionals_come_back():
    save("g (seq(int8[2]) x, optional(float) o) => (seq(int8[2]) y) { y = Identity(x) }")
    Path("x.pb").write_bytes(numpy_helper.from_list(list(A)).SerializeToString())
    first = write_run("first", "-i", "x.pb", "--dump", "all", "--format", "hex")
    assert write_run("again", "-i", "first", "--dump", "all", "--format", "hex")["tensors"] == first["tensors"]
    assert command("compare", "first", "again").stdout == "5 equal\n"


@pytest.mark.parametrize(
    ("rule", "words", "arguments"),
    [
        ("usage.shape", "give --shape", "-i a.raw b.npy"),
        ("usage.shape", "its file has [2, 2]", "-i a.npy b.npy --shape a=1x2"),
        ("input.name", "'c'", "-i a.npy b.npy --shape c=1x2"),
        ("file.format", "takes 2 bytes, but the file holds 4", "-i a.raw b.npy --shape a=1x2"),
        ("usage.format", "--layout", "-i a.npy b.npy --layout nhwc"),
        ("usage.format", "--word-bits", "-i a.npy b.npy --format raw --word-bits 32"),
    ],
)
def test_bad_usage(rule, words, arguments):
    save(SUBTRACT, a=A, b=B)
    A.tofile("a.raw")
    assert_fails(2, rule, words, "run", "model.onnx", *arguments.split(), "-o", "out")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"dtype": "int9"}, "known dtype"),
        ({"shape": [-1]}, "not negative"),
        ({"shape": [2**40, 2**40]}, "a.hex"),
        ({"shape": "wide"}, "manifest.json"),
        ({"file": "../a.npy"}, "inside the folder"),
        ({"encoding": {"word_bits": 12}}, "whole bytes"),
        ({"encoding": {"layout": "chwn"}}, "nchw or nhwc"),
        ({"dtype": "map", "tensors": []}, "keys"),
    ],
)
def test_bad_manifests(change, words):
    save_passing_on(a=A)
    manifest = write_run("first", "-i", "set", "--format", "hex")
    manifest["outputs"][0] |= change
    Path("first/manifest.json").write_text(json.dumps(manifest))
    assert_fails(2, "file.format", words, "run", "model.onnx", "-i", "first", "-o", "out")
    Path("first/manifest.json").write_text(json.dumps(manifest | {"format_version": 2}))
    assert_fails(2, "file.format", "format_version is 2", "compare", "first", "first")

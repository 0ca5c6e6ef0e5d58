"""What `make demo` and the README say of the int8 copy of examples/digits is true."""

import subprocess
import sys

import onnx
import onnxruntime

from support import BUILD, ROOT, command

DIGITS = ROOT / "examples/digits"


def test_the_demo_finds_a_fault_that_the_predictions_hide():
    (BUILD / "demo/report.html").unlink(missing_ok=True)
    result = subprocess.run(["make", "--old-file=build", "demo"], cwd=ROOT, capture_output=True, text=True)
    assert (result.returncode, "fault at conv (Conv)" in result.stdout) == (0, True), result.stdout + result.stderr
    assert '"verdict":"faulty"' in (BUILD / "demo/report.html").read_text()
    images = onnx.numpy_helper.to_array(onnx.load_tensor(DIGITS / "test_data_set_0/input_0.pb"))
    (probabilities,) = onnxruntime.InferenceSession(BUILD / "demo/int8.onnx").run(None, {"image": images})
    assert probabilities.argmax(axis=1).tolist() == [3, 1, 4, 1, 5, 9]


def test_the_conversion_is_otherwise_faithful(tmp_path):
    subprocess.run([sys.executable, DIGITS / "convert.py", tmp_path / "int8.onnx", "--faithful"], check=True)
    onnx.checker.check_model(tmp_path / "int8.onnx", full_check=True)
    result = command("diff", DIGITS / "model.onnx", tmp_path / "int8.onnx", "-i", DIGITS / "test_data_set_0")
    assert result.returncode == 0, result.stdout

"""Whole networks agree with onnxruntime, and give the same bits however they are run."""

import functools
import json
import subprocess
import warnings

import numpy as np
import onnx
import onnxruntime
import pytest

import goldref
import networks
from support import BUILD, SHARED, assert_same_bits, command, needs_shared, on_every_target


def shared(name, *shapes):
    def load():
        (path,) = (SHARED / "models/onnx" / name).glob("*.onnx")
        random, inputs = np.random.default_rng(0), onnxruntime.InferenceSession(path).get_inputs()
        return path, {info.name: random.random(shape, np.float32) for info, shape in zip(inputs, shapes, strict=True)}

    return pytest.param(load, id=name, marks=needs_shared("models"))


def minilm():
    try:
        return networks.minilm(), networks.token_feeds(2, 40)
    except OSError as error:
        pytest.skip(f"the model hub cannot be reached: {error}")


def encoder(spelled_out):
    return networks.encoder(spelled_out=spelled_out).SerializeToString(), networks.token_feeds(2, 50, with_types=False)


each_network = pytest.mark.parametrize(
    "load",
    [
        shared("mnist", (1, 1, 28, 28)),
        shared("super_resolution", (1, 1, 224, 224)),
        shared("basic_pitch", (1, 43844, 1)),
        pytest.param(minilm, id="minilm"),
        pytest.param(lambda: (networks.resnet50().SerializeToString(), networks.image_feeds()), id="resnet50"),
        pytest.param(
            lambda: (networks.mobilenet_v2().SerializeToString(), networks.image_feeds(2, 160)), id="mobilenet"
        ),
        pytest.param(functools.partial(encoder, False), id="encoder"),
        pytest.param(functools.partial(encoder, True), id="encoder spelled out"),
    ],
)


@each_network
def test_agrees_with_onnxruntime(load):
    model, feeds = load()
    expected = onnxruntime.InferenceSession(model).run(None, feeds)
    for actual, wanted in zip(goldref.Session(model).run(None, feeds), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=0, atol=1e-4 * np.abs(wanted).max(), strict=True)


@each_network
def test_no_bit_depends_on_threads_or_simd(load):
    model, feeds = load()
    sessions = [goldref.Session(model, threads) for threads in (1, 2, 7)]
    runs = [session.run(None, feeds) for session in sessions]
    runs += [sessions[1].run(None, feeds) for _ in on_every_target()]
    for outputs in runs[1:]:
        for actual, first in zip(outputs, runs[0], strict=True):
            assert_same_bits(actual, first)


def test_no_bit_depends_on_the_batch():
    session, feeds = goldref.Session(networks.mobilenet_v2()), networks.image_feeds(3, 64)
    assert_same_bits(session.run(None, {"image": feeds["image"][1:2]})[0], session.run(None, feeds)[0][1:2])


def test_peak_memory_is_bounded_by_the_weights_the_live_tensors_and_the_cache(tmp_path):
    onnx.save(networks.resnet50(), tmp_path / "model.onnx")
    line = ["run", "model.onnx", "--random-inputs", "1", "--shape", "image=1x3x224x224", "-o", "out", "--threads", "2"]
    result = subprocess.run(
        ["time", "-f", "%M", BUILD / "goldref", *line], cwd=tmp_path, capture_output=True, check=True
    )
    live = 3 * 256 * 56 * 56 * 4
    assert int(result.stderr) * 2**10 < (tmp_path / "model.onnx").stat().st_size + live + 64 * 2**20


def values_in(folder, role):
    return [onnx.numpy_helper.to_array(onnx.load_tensor(path)) for path in sorted(folder.glob(f"{role}_*.pb"))]


@needs_shared("cases")
@pytest.mark.parametrize(
    "file", sorted(SHARED.glob("cases/*/*/case.json")), ids=lambda path: "/".join(path.parts[-3:-1])
)
def test_shared_case(file, tmp_path):
    case, model, data = json.loads(file.read_text()), file.with_name("model.onnx"), file.with_name("test_data_set_0")
    validated = command("validate", model)
    if "[support." in validated.stderr and (validated.returncode == 4):
        pytest.skip(validated.stderr.splitlines()[0])
    result = command("run", model, *(["-i", data] if data.is_dir() else []), "-o", tmp_path, "--format", "pb")
    if case["expect"] == "invalid":
        refusal = validated if case.get("static") else result
        assert (refusal.returncode, case.get("mentions", "") in refusal.stderr) == (3, True), refusal.stderr
        return
    assert result.returncode == 0, result.stderr
    if case["expect"] == "runs":
        assert validated.returncode == 0, validated.stderr
        return
    outputs = json.loads((tmp_path / "manifest.json").read_text())["outputs"]
    for output, expected in zip(outputs, values_in(data, "output"), strict=True):
        actual = onnx.numpy_helper.to_array(onnx.load_tensor(tmp_path / output["file"]))
        if case["expect"] == "close":
            np.testing.assert_allclose(actual, expected, rtol=1e-5, strict=True)
        else:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                assert (actual.dtype, repr(actual.tolist())) == (expected.dtype, repr(expected.tolist()))

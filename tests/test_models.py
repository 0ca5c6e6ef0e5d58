"""Whole networks agree with onnxruntime, and give the same bits however they are run."""

import functools
import subprocess

import numpy as np
import onnx
import pytest

import goldref
import networks
from model_loaders import LOADERS
from quantized import in_onnxruntime_session
from support import BUILD, assert_same_bits, on_every_target

pytestmark = pytest.mark.filterwarnings("ignore::goldref.ModelWarning")


def exported(name):
    def load():
        return BUILD / f"exports/{name}.onnx", dict(np.load(BUILD / f"exports/{name}.npz"))

    return pytest.param(load, id=name, marks=pytest.mark.exports)


def encoder(spelled_out):
    return networks.encoder(spelled_out=spelled_out).SerializeToString(), networks.token_feeds(2, 50, with_types=False)


each_network = pytest.mark.parametrize(
    "load",
    [
        *(pytest.param(load, id=name) for name, load in LOADERS.items()),
        exported("gpt2"),
        exported("whisper-tiny"),
        pytest.param(functools.partial(encoder, False), id="encoder"),
        pytest.param(functools.partial(encoder, True), id="encoder spelled out"),
    ],
)


@each_network
def test_agrees_with_onnxruntime(load):
    model, feeds = load()
    peer = in_onnxruntime_session(model)
    # A vocoder amplifies rounding errors, so its nodes are also judged one by one.
    is_vocoder = load is LOADERS["piper"]
    assert not is_vocoder or goldref.check(model, feeds, peer).faults == []
    for actual, wanted in zip(goldref.Session(model).run(None, feeds), peer.run(None, feeds), strict=True):
        tolerance = (1e-3 if is_vocoder else 1e-4) * np.abs(wanted).max()
        np.testing.assert_allclose(actual, wanted, rtol=0, atol=tolerance, strict=True)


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

import gc
import itertools
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.reference import ReferenceEvaluator

import goldref
import goldref.backend
from support import BUILD, ROOT, assert_same_bits, node_model, parse

DIGITS = ROOT / "examples/digits/model.onnx"
CHAIN = parse("g (float[n, 3] x) => (float[n, 3] y) { hidden = Neg(x) y = Relu(hidden) }", opset=20)
X = np.arange(-6, 6, dtype=np.float32).reshape(4, 3)


@pytest.mark.parametrize("source", [DIGITS, str(DIGITS), DIGITS.read_bytes(), onnx.load(DIGITS)], ids=type)
def test_describes_itself_as_onnxruntime_does(source):
    ours, theirs = goldref.Session(source), onnxruntime.InferenceSession(DIGITS)
    described = [[(v.name, v.shape, v.type) for v in s.get_inputs() + s.get_outputs()] for s in (ours, theirs)]
    assert described[0] == described[1]


def test_run_takes_the_arguments_of_both_peers():
    session, reference = goldref.Session(CHAIN), ReferenceEvaluator(CHAIN)
    assert (session.input_names, session.output_names) == (reference.input_names, reference.output_names)
    y, hidden = session.run(["y", "hidden"], {"x": X})
    assert (y.tolist(), hidden.tolist()) == (np.maximum(-X, 0).tolist(), (-X).tolist())
    assert_same_bits(session.run(output_names=[], input_feed={"x": X}, run_options=None)[0], y)
    assert_same_bits(session.run(None, feed_inputs={"x": X})[0], y)
    assert session.run(None, {"x": X}, intermediate=True).keys() == {"x", "hidden", "y"}


def misaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


@pytest.mark.parametrize(
    "x",
    [np.asfortranarray(X), X[::-2], X.astype(">f4"), np.broadcast_to(X[0], (2, 3)), misaligned(X), X[:0], X.tolist()],
    ids=["fortran", "strided", "big-endian", "broadcast", "misaligned", "empty", "list"],
)
def test_any_layout_is_read_correctly(x):
    assert goldref.Session(CHAIN).run(["hidden"], {"x": x})[0].tolist() == (-np.asarray(x)).tolist()


def test_contiguous_arrays_are_not_copied():
    code = """if True:
        import sys, numpy, goldref
        session, x = goldref.Session(sys.stdin.buffer.read()), numpy.ones((2**24, 3), "f")
        def peak(): return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
        before = peak()
        (y,) = session.run(None, {"x0": x})
        print((peak() - before) / x.nbytes)"""
    model, _ = node_model("Neg", [X])
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "n"
    result = subprocess.run(
        [sys.executable, "-c", code], input=model.SerializeToString(), capture_output=True, check=True
    )
    assert 0.9 < float(result.stdout) < 1.3


def test_outputs_are_the_callers_own():
    session = goldref.Session(
        parse("g (float[4, 3] x) => (float[4, 3] y, float w) <float w = {2}> { y = Identity(x) }")
    )
    y, w = session.run(None, {"x": X})
    assert not np.shares_memory(y, X)
    w[...] = 5
    assert session.run(["w"], {"x": X}) == [2]
    del session
    gc.collect()
    assert (y.tolist(), w) == (X.tolist(), 5)


def test_strings_sequences_and_optionals():
    model = parse("""g (string[2] s, seq(int32[n]) q, optional(float) o)
        => (string[2] a, seq(int32[n]) b, optional(float) c) {
        a = Identity(s)  b = Identity(q)  c = Identity(o) }""")
    a, b, c = goldref.Session(model).run(
        None, {"s": np.array(["é", ""]), "q": [np.array([1], np.int32), [2, 3]], "o": None}
    )
    assert (a.tolist(), [item.tolist() for item in b], c) == (["é", ""], [[1], [2, 3]], None)


@pytest.mark.parametrize(
    ("error", "rule", "names", "feeds"),
    [
        (goldref.InputError, "input.name", None, {"z": X}),
        (goldref.InputError, "input.missing", None, {}),
        (goldref.InputError, "output.name", ["z"], {"x": X}),
        (goldref.InvalidError, "input.type", None, {"x": X.astype(np.float64)}),
        (goldref.InvalidError, "input.type", None, {"x": X.astype("datetime64[s]")}),
        (goldref.InvalidError, "input.type", None, {"x": None}),
    ],
)
def test_bad_feeds(error, rule, names, feeds):
    with pytest.raises(error) as caught:
        goldref.Session(CHAIN).run(names, feeds)
    assert caught.value.rule == rule


def test_exceptions_carry_node_and_rule_across_processes():
    with pytest.raises(goldref.InvalidError) as caught:
        goldref.Session(node_model("MatMul", [X, X])[0])
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.node, error.rule, error.diagnostics[0].op) == ("culprit", "matmul.inner", "MatMul")
    with pytest.raises(goldref.InputError) as caught:
        goldref.Session(CHAIN, numerics="fast")
    assert caught.value.rule == "usage.numerics"


def test_eight_threads_get_the_bits_of_one():
    session, feeds = goldref.Session(DIGITS), {"image": np.random.default_rng(0).random((99, 1, 12, 12), np.float32)}
    (expected,) = goldref.Session(DIGITS, threads=1).run(None, feeds)
    with ThreadPoolExecutor(8) as pool:
        for (actual,) in pool.map(lambda _: session.run(None, feeds), range(64)):
            assert_same_bits(actual, expected)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_run_releases_the_gil_and_answers_ctrl_c_within_one_node(threads):
    """Only a thread that has the GIL can send the signal, and the one product would take minutes."""
    model = parse("""g (int64[2] shape) => (double[n, n] y) {
        x = ConstantOfShape<value = double[1] {0.1}>(shape)  y = MatMul(x, x) }""")
    session = goldref.Session(model, threads)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(1, signal.raise_signal, [signal.SIGINT]).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        session.run(None, {"shape": [10000, 10000]})
    signal.signal(signal.SIGINT, previous)
    assert time.monotonic() - start < 30


@pytest.mark.parametrize("order", list(itertools.permutations(["goldref", "onnx", "onnxruntime"])), ids="-".join)
def test_shares_a_process_with_onnx_and_onnxruntime(order):
    code = f"""if True:
        import {", ".join(order)}, numpy
        model, feeds = onnx.load({str(DIGITS)!r}), {{"image": numpy.ones((1, 1, 12, 12), "f")}}
        ours = goldref.Session(model).run(None, feeds)
        onnx.checker.check_model(model, full_check=True)
        theirs = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)
        print(numpy.allclose(ours, theirs, atol=1e-5))"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "True\n"), result.stderr


@pytest.mark.parametrize(
    ("pattern", "ours"), [("libgoldref.so", "goldref"), ("python/goldref/_native*.so", "PyInit__native")]
)
def test_only_our_symbols_are_exported(pattern, ours):
    (library,) = BUILD.glob(pattern)
    listed = subprocess.run(
        ["nm", "-DCj", "--defined-only", library], capture_output=True, text=True, check=True
    ).stdout
    names = [name.split(" for ")[-1] for name in listed.splitlines()]
    assert names
    assert [name for name in names if not name.startswith(ours)] == []


def test_backend():
    backend = goldref.backend
    assert backend.prepare(CHAIN, threads=1).run([X])["y"].tolist() == np.maximum(-X, 0).tolist()
    assert backend.run_model(CHAIN, {"x": X})[0].shape == X.shape
    assert backend.run_node(onnx.helper.make_node("Clip", ["x", "", "top"], ["y"]), [X, X[0, 0]])[0].max() == -6
    assert (backend.is_compatible(CHAIN), backend.supports_device("CUDA")) == (True, False)
    assert not backend.is_compatible(node_model("Op", [X], domain="com.example")[0])

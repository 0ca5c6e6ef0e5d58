"""Times goldref beside onnxruntime and onnx.reference, and prints the tables of docs/performance.md."""

import argparse
import ctypes
import hashlib
import json
import shutil
import subprocess
import tempfile
import time
import urllib.parse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx.reference import ReferenceEvaluator
from onnxruntime.transformers.float16 import convert_float_to_float16

import goldref
import networks
from networks import Builder, Feeds
from timing import race, table

BUILD = Path(__file__).resolve().parents[1] / "build"
Case = tuple[Path, Feeds]


def peer(model: Path | bytes, threads: int, *, optimised: bool = False) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options)


def one_node(op: str, feeds: Feeds) -> bytes:
    builder = Builder()
    inputs = [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, x.shape) for name, x in feeds.items()]
    return bytes(builder.model(inputs, builder.op(op, *feeds)).SerializeToString())


def peak_memory(line: list[str]) -> float:
    """In MiB."""
    return int(subprocess.run(["time", "-f", "%M", *line], check=True, capture_output=True).stderr) / 2**10


def whole_networks(cases: dict[str, Case]) -> None:
    rows = []
    for name, (path, feeds) in cases.items():
        reference = None
        if not any(node.domain for node in onnx.load(path).graph.node):  # it lacks com.microsoft
            reference = race({"": partial(ReferenceEvaluator(str(path)).run, None, feeds)}, rounds=1)[""]
        for threads in (1, 2):
            sessions = goldref.Session(path, threads), peer(path, threads), peer(path, threads, optimised=True)
            ours, plain, optimised = race(
                {str(i): partial(s.run, None, feeds) for i, s in enumerate(sessions)}
            ).values()
            others = [f"{t * 1e3:.1f} ({ours / t:.2f})" if t else "" for t in (plain, optimised, reference)]
            rows.append([name, str(threads), f"{ours * 1e3:.1f}", *others])
    header = ["Model", "Threads", "goldref", "onnxruntime, optimisation off", "on", "onnx.reference"]
    table("Networks: ms (goldref's time over theirs)", header, rows)


def hard_data(_: dict[str, Case]) -> None:
    random = np.random.default_rng(0)
    rows = []
    for m, k, n in [(512, 512, 512), (1000, 64, 300), (64, 4096, 96)]:
        a, b = random.standard_normal((m, k)), random.standard_normal((k, n))
        kinds: dict[str, Callable[[Any], Any]] = {
            "normal": lambda x: x,
            "3% dense": lambda x: x * (random.random(x.shape) < 0.03),
            "small integers": lambda x: np.round(2 * x),
            "float16-valued": lambda x: x.astype(np.float16),
        }
        data = {kind: {"a": f(a).astype(np.float32), "b": f(b).astype(np.float32)} for kind, f in kinds.items()}
        session = goldref.Session(one_node("MatMul", data["normal"]), threads=1)
        normal, *others = race(
            {kind: partial(session.run, None, feeds) for kind, feeds in data.items()}, rounds=3
        ).values()
        rows.append([f"{m} x {k} x {n}", f"{normal * 1e3:.2f} ms", *(f"{seconds / normal:.2f}" for seconds in others)])
    table("MatMul on hard data: time over that on normal data", ["Shape", *kinds], rows)


def interfaces(cases: dict[str, Case]) -> None:
    feeds: Feeds = {"a": np.ones((1, 8), np.float32), "b": np.ones((1, 8), np.float32)}
    model = one_node("Add", feeds)
    sessions = goldref.Session(model, threads=1), peer(model, 1)
    ours, theirs = race({str(i): partial(s.run, None, feeds) for i, s in enumerate(sessions)}).values()
    row = [f"{ours * 1e6:.2f}", f"{theirs * 1e6:.2f}", f"{ours / theirs:.2f}"]
    table("One small Add from Python: µs", ["goldref", "onnxruntime", "Ratio"], [row])

    # The native callers are functions in this process, so that all three can take turns.
    path, feeds = cases["ResNet-50"]
    callers = ctypes.CDLL(str(BUILD / "bench" / "libcallers.so"))
    image = feeds["image"]
    if callers.prepare(bytes(path), image.ctypes.data_as(ctypes.c_void_p), image.ctypes.shape_as(ctypes.c_int64)) != 0:
        raise RuntimeError(f"the native callers cannot run {path}")
    from_python = partial(goldref.Session(path, threads=1).run, None, feeds)
    times = race({"C++": callers.runFromCpp, "C": callers.runFromC, "Python": from_python}, rounds=11, seconds=0.3)
    table(
        "ResNet-50 by interface: ms (over C++)",
        list(times),
        [[f"{t * 1e3:.1f} ({t / times['C++']:.3f})" for t in times.values()]],
    )


def command(cases: dict[str, Case]) -> None:
    digits = BUILD.parent / "examples" / "digits"
    first = onnx.numpy_helper.to_array(onnx.load_tensor(digits / "test_data_set_0" / "input_0.pb"))
    rows = []
    for name, (path, feeds) in {"Digits": (digits / "model.onnx", {"image": first}), **cases}.items():
        with tempfile.TemporaryDirectory() as folder:
            for input_name, x in feeds.items():
                np.save(f"{folder}/{input_name}.npy", x)
            line = [str(BUILD / "goldref"), "run", str(path), "-o", f"{folder}/out", "-i"]
            line += [f"{input_name}={folder}/{input_name}.npy" for input_name in feeds]
            seconds = race({"": partial(subprocess.run, line, check=True)}, rounds=3)[""]
            sizes = path.stat().st_size / 2**20, peak_memory(line)
        rows.append([name, f"{seconds * 1e3:.0f}", *(f"{size:.1f}" for size in sizes)])
    table("goldref run, from start to exit", ["Model", "ms", "Model file, MiB", "Peak memory, MiB"], rows)


def datapaths(cases: dict[str, Case]) -> None:
    settings: dict[str, Any] = {name: name for name in ("float32-fma", "float32-sequential", "float16-sequential")}
    settings["exact blocks of 8"] = {
        "model": {"float_sums": {"order": "exact-blocks", "block": 8, "products": "fused"}}
    }
    rows = []
    for name in ("ResNet-50", "MobileNetV2", "MiniLM"):
        path, feeds = cases[name]
        sessions = {
            label: goldref.Session(path, 1, numerics) for label, numerics in {"exact": None, **settings}.items()
        }
        exact, *others = race({label: partial(s.run, None, feeds) for label, s in sessions.items()}, rounds=3).values()
        rows.append([name, f"{exact * 1e3:.1f} ms", *(f"{seconds / exact:.2f}" for seconds in others)])
    table("Datapaths on one thread: time over that of exact", ["Model", "exact", *settings], rows)


def dumping(cases: dict[str, Case]) -> None:
    path, feeds = cases["ResNet-50"]
    rows = []
    with tempfile.TemporaryDirectory() as temporary:
        image, out = Path(temporary, "image.npy"), Path(temporary, "out")
        np.save(image, feeds["image"])
        plain = [str(BUILD / "goldref"), "run", str(path), "-i", str(image), "-o", str(out)]

        def hash_and_write(tensors: list[bytes], files: list[bytes]) -> None:
            out.mkdir()
            for number, (elements, content) in enumerate(zip(tensors, files, strict=True)):
                hashlib.sha256(elements).digest()
                (out / str(number)).write_bytes(content)

        def clear() -> None:
            shutil.rmtree(out, ignore_errors=True)

        def contents(line: list[str]) -> list[bytes]:
            clear()
            subprocess.run(line, check=True)
            dumps = json.loads((out / "manifest.json").read_text())["tensors"]
            return [(out / entry["file"]).read_bytes() for entry in dumps]

        elements = contents([*plain, "--dump", "all", "--format", "raw"])
        for name in ("npy", "pb", "raw", "hex"):
            line = [*plain, "--dump", "all", "--format", name]
            files = contents(line)
            contenders: dict[str, Callable[[], object]] = {
                "plain": partial(subprocess.run, plain, check=True),
                "dumping": partial(subprocess.run, line, check=True),
                "floor": partial(hash_and_write, elements, files),
            }
            without, dumped, floor = race(contenders, before=clear).values()
            times = [f"{seconds * 1e3:.0f}" for seconds in (without, dumped, floor)]
            sizes = sum(map(len, files)) / 2**20, peak_memory(line) - peak_memory(plain)
            rows.append([name, f"{sizes[0]:.0f}", *times, f"{(dumped - without) / floor:.2f}", f"{sizes[1]:.1f}"])
    header = ["Format", "MiB", "Run", "With --dump all", "Hashing and writing", "Added over that", "Added memory, MiB"]
    table(f"Dumping the {len(files)} tensors of ResNet-50: ms", header, rows)


def judging(cases: dict[str, Case]) -> None:
    def call(*arguments: object) -> Callable[[], object]:
        line = [str(BUILD / "goldref"), *map(str, arguments), "--threads", "1"]
        return partial(subprocess.run, line, check=True, capture_output=True)

    rows = []
    for name in ("ResNet-50", "MobileNetV2", "MiniLM"):
        path, feeds = cases[name]
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            inputs = ["-i", folder / "inputs.npz"]
            np.savez(folder / "inputs.npz", allow_pickle=False, **feeds)
            model = onnx.load(path)
            conversions = {"float16": convert_float_to_float16(onnx.load(path), keep_io_types=True)}
            if name == "MiniLM":
                conversions["int8"] = onnx.load(networks.minilm("model_quantized.onnx"))
            else:
                conversions["int8"] = onnx.load(cases[f"{name} int8"][0])
            conversions["optimised"] = networks.optimised(model)
            run = partial(call, "run", *inputs, "-o", folder / "out")  # the model comes last
            row = [name]
            for label, converted in conversions.items():
                onnx.save(converted, other := folder / f"{label}.onnx")
                contenders = {"a": run(path), "b": run(other), "diff": call("diff", path, other, *inputs)}
                first, second, both = race(contenders, rounds=3).values()
                row.append(f"{both * 1e3:.0f} ({both / (first + second):.2f})")
            for dump, names in [("all", [y for node in model.graph.node for y in node.output]), ("outputs", [])]:
                exposed = onnx.load(path)
                del exposed.graph.output[: len(names)]
                exposed.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
                session = peer(exposed.SerializeToString(), 1)
                (folder / dump).mkdir()
                for info, tensor in zip(session.get_outputs(), session.run(None, feeds), strict=True):
                    np.save(folder / dump / f"{urllib.parse.quote(info.name, safe='')}.npy", tensor)
                contenders = {"run": run(path), "check": call("check", path, *inputs, "--against", folder / dump)}
                alone, checked = race(contenders, rounds=3).values()
                row.append(f"{checked * 1e3:.0f} ({checked / alone:.2f})")
        rows.append(row)
    header = ["Model", *(f"diff, {label}" for label in conversions), "check, every tensor", "check, outputs only"]
    table("diff and check on one thread: ms (over one goldref run of each model)", header, rows)


def suites(_: dict[str, Case]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        suite, copy = Path(folder, "suite"), Path(folder, "copy")

        def seconds(*line: object) -> float:
            start = time.perf_counter()
            status = subprocess.run([*map(str, line)], check=False, capture_output=True).returncode
            if status not in (0, 1):  # a peer fails some cases
                raise RuntimeError(f"{line} ends with {status}")
            return time.perf_counter() - start

        times = {"gen": seconds(BUILD / "goldref", "gen", "-o", suite), "cp -r": seconds("cp", "-r", suite, copy)}
        times["test"] = seconds(BUILD / "goldref", "test", suite)
        times["test on onnxruntime"] = seconds(BUILD / "goldref", "test", suite, "--backend", "onnxruntime")
        cases = sum(json.loads((suite / "suite.json").read_text())["cases"].values())
    table("The full suite on two cores: cases a second", list(times), [[f"{cases / t:.0f}" for t in times.values()]])


def main() -> None:
    listed: list[Callable[[dict[str, Case]], None]] = [
        whole_networks,
        hard_data,
        interfaces,
        command,
        datapaths,
        dumping,
        judging,
        suites,
    ]
    parts = {part.__name__: part for part in listed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    chosen = parser.parse_args().only
    with tempfile.TemporaryDirectory() as folder:
        cases: dict[str, Case] = {}
        feeds = networks.image_feeds()
        for name, model in {"ResNet-50": networks.resnet50(), "MobileNetV2": networks.mobilenet_v2()}.items():
            for row, variant in {name: model, f"{name} int8": networks.quantized(model, feeds)}.items():
                cases[row] = Path(folder, f"{row}.onnx"), feeds
                onnx.save(variant, cases[row][0])
        cases["MiniLM"] = networks.minilm(), networks.token_feeds()
        for part in chosen:
            parts[part](cases)


if __name__ == "__main__":
    main()

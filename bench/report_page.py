"""Times how long the HTML report of a large model takes to open."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

from browser import chromium, show
from timing import table

GOLDREF = Path(__file__).resolve().parents[1] / "build" / "goldref"
NODES = 5000


def chain(faults: int) -> onnx.ModelProto:
    """LeakyRelu and Neg in turns. So many of the first have another alpha."""
    wrong = set(range(0, NODES, NODES // faults)) if faults else set()
    nodes = []
    for i in range(NODES):
        op = "Neg" if i % 2 else "LeakyRelu"
        node = helper.make_node(op, [f"t{i}"], [f"t{i + 1}"], f"/encoder/layers.{i // 2}/{op}")
        if op == "LeakyRelu":
            node.attribute.append(helper.make_attribute("alpha", 0.99 if i in wrong else 0.999))
        nodes.append(node)
    first, last = ([helper.make_tensor_value_info(f"t{i}", onnx.TensorProto.FLOAT, [64, 64])] for i in (0, NODES))
    return helper.make_model(helper.make_graph(nodes, "chain", first, last))


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as temporary, chromium() as browser:
        folder = Path(temporary)
        onnx.save(chain(0), folder / "a.onnx")
        np.save(folder / "x.npy", np.random.default_rng(0).standard_normal((64, 64), np.float32))
        for faults in (1, 500):
            onnx.save(chain(faults), folder / "b.onnx")
            line = [str(GOLDREF), "diff", "a.onnx", "b.onnx", "-i", "x.npy", "--html", "report.html"]
            subprocess.run(line, cwd=folder, stdout=subprocess.DEVNULL, check=False)
            times = []
            for _ in range(5):
                with browser.new_page() as page:
                    start = time.perf_counter()
                    show(page, folder / "report.html")
                    times.append(time.perf_counter() - start)
                    summary = page.inner_text(".summary").split(" on ")[0]
            size = (folder / "report.html").stat().st_size / 2**20
            rows.append([summary, f"{size:.1f}", f"{statistics.median(times):.2f}", f"{max(times):.2f}"])
    table("The HTML report, from opening to drawn: s", ["Report", "MiB", "Median of 5", "Slowest"], rows)


if __name__ == "__main__":
    main()

"""Runs the cases through a goldref command, and compares the hashes of their outputs with the committed ones."""

import copy
import hashlib
import json
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import onnx
from onnx import helper

from hashes.cases import cases_by_datapath

TABLE = Path(__file__).with_name("table.txt")
HEADER = (
    "# The datapath, the operator or model, a hash of its cases, and a hash of their outputs. See docs/evidence.md.\n"
)
GENERATED = ["--size", "smoke"]
UNPREDICTABLE = 5  # the exit status of a run that wrote goldref's fixed values


@dataclass
class Batch:
    """The cases of one datapath and opset as one model, since a command is slow to start under an emulator."""

    folder: Path
    numerics: str
    rows: list  # of each output


def add_prefix(graph, prefix):
    """That of onnx.compose misses what subgraphs capture, and the names in Gradient's attributes."""
    for value in [*graph.input, *graph.output, *graph.initializer]:
        value.name = prefix + value.name
    for node in graph.node:
        node.ClearField("name")
        for names in (node.input, node.output):
            names[:] = [name and prefix + name for name in names]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                add_prefix(attribute.g, prefix)
            elif node.op_type == "Gradient" and attribute.name == "y":
                attribute.s = prefix.encode() + attribute.s
            elif node.op_type == "Gradient":
                attribute.strings[:] = [prefix.encode() + name for name in attribute.strings]


def write_batch(folder, cases):
    (folder / "inputs").mkdir(parents=True)
    graph = helper.make_graph([], "batch", [], [])
    for i, case in enumerate(cases):
        part = copy.deepcopy(case.model.graph)
        add_prefix(part, f"{i}/")
        for info in part.input:
            feed = case.proto_of(info.name.removeprefix(f"{i}/"))
            feed.name = info.name
            if isinstance(feed, onnx.TensorProto):
                graph.initializer.append(feed)
            else:
                (folder / f"inputs/input_{len(graph.input)}.pb").write_bytes(feed.SerializeToString())
                graph.input.append(info)
        graph.initializer.extend(part.initializer)
        graph.node.extend(part.node)
        graph.output.extend(part.output)
    model = helper.make_model(graph, opset_imports=cases[0].model.opset_import, ir_version=11)
    onnx.save(model, folder / "model.onnx")


def content_of(entry):
    return [entry["dtype"], entry.get("shape"), entry.get("sha256"), [*map(content_of, entry.get("tensors", []))]]


def digest(parts):
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


class Suite:
    def __init__(self, folder):
        self.batches, self.case_digests = [], defaultdict(list)
        for datapath, (numerics, cases) in cases_by_datapath().items():
            by_opsets = defaultdict(list)
            for case in cases:
                by_opsets[str(case.model.opset_import)].append(case)
                self.case_digests[datapath, case.row].append(case.digest())
            for group in by_opsets.values():
                rows = [(datapath, case.row) for case in group for _ in case.model.graph.output]
                self.batches.append(Batch(folder / str(len(self.batches)), numerics, rows))
                write_batch(self.batches[-1].folder, group)

    def table(self, command, *options):
        outputs = defaultdict(list)
        for batch in self.batches:
            inputs = ["-i", "inputs"] if any((batch.folder / "inputs").iterdir()) else []
            arguments = [*command, "run", "model.onnx", *inputs, "-o", "out", "--numerics", batch.numerics, *options]
            run = subprocess.run(arguments, cwd=batch.folder, capture_output=True, text=True)
            if run.returncode not in (0, UNPREDICTABLE):
                raise RuntimeError(f"{arguments} ends with {run.returncode} in {batch.folder}:\n{run.stderr[-4000:]}")
            manifest = json.loads((batch.folder / "out/manifest.json").read_text())
            for row, entry in zip(batch.rows, manifest["outputs"], strict=True):
                outputs[row].append(content_of(entry))
        table = {row: (digest(self.case_digests[row]), digest(outputs[row])) for row in outputs}
        return table | {("gen", "suite"): (digest(GENERATED), self.generated(command, *options))}

    def generated(self, command, *options):
        """The bytes of a suite: its draws, its outputs and its tolerances."""
        folder = self.batches[0].folder / "suite"
        subprocess.run([*command, "gen", "-o", folder, *GENERATED, *options], check=True, capture_output=True)
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        return digest([(path.name, hashlib.sha256(path.read_bytes()).hexdigest()) for path in files])


def simd_targets(command):
    """The command lists them when it refuses one."""
    refusal = subprocess.run([*command, "ops", "--simd", "?"], capture_output=True, text=True).stderr
    return refusal.split("SIMD targets ")[1].split(", not ")[0].split(", ")


def committed_table():
    rows = map(str.split, TABLE.read_text().splitlines()[1:])
    return {(datapath, name): (cases, outputs) for datapath, name, cases, outputs in rows}


def commit_table(table):
    TABLE.write_text(HEADER + "".join(" ".join([*row, *table[row]]) + "\n" for row in sorted(table)))


def differences(table, expected):
    def fault(row):
        if row not in table or row not in expected or table[row][0] != expected[row][0]:
            return "the cases are not those of the table"
        return "the outputs differ"

    return [
        f"{' '.join(row)}: {fault(row)}" for row in sorted({*table, *expected}) if table.get(row) != expected.get(row)
    ]

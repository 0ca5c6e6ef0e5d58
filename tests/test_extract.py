"""`goldref extract` writes cases that ONNX's own tools and onnxruntime accept."""

import resource
import shutil
import signal
import unittest
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import onnxruntime.backend
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.test_case import TestCase as OnnxCase
from onnx.backend.test.runner import Runner

from command_support import assert_fails, save
from support import ROOT, command, ints, parse

pytestmark = pytest.mark.usefixtures("empty_folder")

X = np.array([1, -2, 3], np.float32)
CHAIN = """g (float[n] x) => (float[n] y) <float[3] w = {10, 20, 30}> {
    ["negate"] a = Neg(x)  ["double"] b = Add(a, a)  ["scale"] c = Mul(b, w)  y = Sub(c, a) }"""
BRANCHES = """g (float[3] x) => (float[3] y) <float[3] w = {10, 20, 30}, bool yes = {1}, int64 two = {2}> {
    a = Neg(x)  b = Abs(x)  unrelated = Relu(x)
    ["repeat"] y = Loop(two, "", x) <body = body (int64 i, bool go, float[3] sum) => (bool on, float[3] next) {
        on = Identity(go)
        ["choose"] step = If(yes) <
            then_branch = t () => (float[3] p) <float[3] k = {2, 2, 2}> { q = Mul(a, w)  ["inner"] p = Mul(q, k) },
            else_branch = e () => (float[3] r) { r = Identity(b) }>
        next = Add(sum, step) }> }"""
FUNCTIONS = """g (float[3] x) => (float[3] y) { a = Neg(x)  ["call"] b = local.Outer<by = 3.0>(a)  y = other.Spare(b) }
    <domain: "local", opset_import: ["": 24]> Inner <by> (p) => (q) { k = Constant<value_float: float = @by>()
        ["product"] q = Mul(p, k) }
    <domain: "local", opset_import: ["": 24, "local": 1]> Outer <by> (p) => (q) {
        r = local.Inner<by: float = @by>(p)  q = Add(r, p) }
    <domain: "other", opset_import: ["": 24]> Spare (p) => (q) { q = Abs(p) }"""


def values_in(role, infos):
    values = []
    for path, info in zip(sorted(Path("out/test_data_set_0").glob(f"{role}_*.pb")), infos, strict=True):
        Runner._load_proto(Runner.__new__(Runner), str(path), values, info.type)
    return {info.name: value for info, value in zip(infos, values, strict=True)}


def extract(node, *arguments, status=0):
    """The model, inputs and outputs of a case that ONNX's checker and `goldref test` accept."""
    result = command("extract", "model.onnx", "--node", node, *(arguments or ("-i", "x.npy")), "-o", "out")
    assert result.returncode == status, result.stderr
    onnx.checker.check_model("out/model.onnx", full_check=True)
    assert command("test", "out").stdout.endswith("1 passed, 0 failed, 0 unsupported\n")
    model = onnx.load("out/model.onnx")
    fed = [info for info in model.graph.input if info.name not in weights_of(model)]
    return model, values_in("input", fed), values_in("output", model.graph.output)


def weights_of(model):
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}


def assert_case(node, inputs, weights, outputs, *arguments):
    model, *found = extract(node, *arguments)
    np.testing.assert_equal([*found, weights_of(model)], [inputs, outputs, weights])
    assert [list(values) for values in found] == [list(inputs), list(outputs)]
    np.testing.assert_equal(onnxruntime.InferenceSession("out/model.onnx").run(None, found[0]), list(outputs.values()))
    return model


def assert_refused(rule, words, node, *arguments):
    assert_fails(2, rule, words, "extract", "model.onnx", "--node", node, "-i", "x.npy", *arguments, "-o", "out")


def files_below(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.mark.parametrize("node", ["conv", "relu", "pool", "flatten", "dense", "softmax"])
def test_onnxs_runner_passes_each_node_of_a_model_on_onnxruntime(node, monkeypatch):
    shutil.copy(ROOT / "examples/digits/model.onnx", ".")
    model, _, _ = extract(node, "-i", ROOT / "examples/digits/test_data_set_0")
    assert list(model.graph.node) == [n for n in onnx.load("model.onnx").graph.node if n.name == node]
    case = OnnxCase("test_it", "it", None, "out", None, None, "node", 1e-3, 1e-7)
    monkeypatch.setattr("onnx.backend.test.runner.load_model_tests", lambda kind: [case] if kind == "node" else [])
    result = unittest.TestResult()
    Runner(onnxruntime.backend).tests("test_it_cpu").run(result)
    assert (result.testsRun, result.errors, result.failures, result.skipped) == (1, [], [], [])


def test_weights_stay_initializers_and_a_repeated_input_is_one():
    save(CHAIN, x=X)
    assert_case("scale", {"b": [-2, 4, -6]}, {"w": [10, 20, 30]}, {"c": [-20, 80, -180]})
    assert_case("#3", {"c": [-20, 80, -180], "a": -X}, {}, {"y": [-19, 78, -177]})
    assert_case("double", {"a": -X}, {}, {"b": -2 * X})


def test_random_inputs_are_those_of_a_run():
    save(CHAIN)
    arguments = ("--random-inputs", 5, "--shape", "x=3")
    assert command("run", "model.onnx", *arguments, "-o", "run").returncode == 0
    x = np.load("run/x.npy")
    assert_case("negate", {"x": x}, {}, {"a": -x}, *arguments)


def test_left_out_ports_stay_left_out_and_a_constant_is_a_weight():
    save("""g (float[3] x) => (float[3] y, int64[n] c) { top = Constant<value = float {2}>()
        y = Clip(x, "", top)  u, "", "", c = Unique(y)  rest = Constant<value_ints = [4]>() }""", x=X)  # fmt: skip
    assert assert_case("#1", {"x": X}, {"top": 2}, {"y": [1, -2, 2]}).graph.node[0].input == ["x", "", "top"]
    assert_case("#2", {"y": [1, -2, 2]}, {}, {"u": [-2, 1, 2], "c": [1, 1, 1]})
    assert_case("#3", {}, {}, {"rest": [4]})


@pytest.mark.parametrize("ir_version", [3, 10])
def test_an_input_with_a_default_is_a_weight_unless_it_is_fed(ir_version):
    model = parse("g (float[3] w, float[3] x) => (float[3] y) { y = Sub(w, x) }", opset=8)
    model.ir_version = ir_version
    model.graph.initializer.append(numpy_helper.from_array(10 * X, "w"))
    onnx.save(model, "model.onnx")
    np.save("x", X)
    assert_case("#0", {"x": X}, {"w": 10 * X}, {"y": 9 * X})
    assert_case("#0", {"w": X, "x": X}, {}, {"y": 0 * X}, "-i", "x=x.npy", "w=x.npy")


def test_what_subgraphs_capture_comes_along():
    save(BRANCHES, x=X)
    weights = {"two": 2, "w": [10, 20, 30], "yes": True}
    assert_case("repeat", {"x": X, "a": -X, "b": abs(X)}, weights, {"y": [-39, 158, -357]})


def test_a_branch_for_other_sizes_does_not_spoil_the_case():
    graph = """g (float[n] x) => (float[m] y) <float[2] w = {1, 1}, int64 two = {2}> { n = Size(x)  pair = Equal(n, two)
        y = If(pair) <then_branch = t () => (float[m] p) { p = Add(x, w) },
                      else_branch = e () => (float[m] q) { q = Neg(x) }> }"""
    save(graph, x=X)
    assert_case("#2", {"pair": False, "x": X}, {"w": [1, 1]}, {"y": -X})


def test_only_the_functions_and_opsets_that_are_needed_come_along():
    onnx.save(parse(FUNCTIONS, imports=', "local": 1, "other": 1'), "model.onnx")
    np.save("x", X)
    model = assert_case("call", {"a": -X}, {}, {"b": -4 * X})
    assert [function.name for function in model.functions] == ["Inner", "Outer"]
    assert [(opset.domain, opset.version) for opset in model.opset_import] == [("", 24), ("local", 1)]


def test_external_data_moves_into_the_case():
    model = parse(BRANCHES)
    branch = model.graph.node[3].attribute[0].g.node[1].attribute[0].g
    for tensor in [*model.graph.initializer, *branch.initializer]:
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor), tensor.name))
    onnx.save(model, "model.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    assert branch.initializer[0].data_location == TensorProto.EXTERNAL
    np.save("x", X)
    np.testing.assert_equal(extract("repeat")[2], {"y": [-39, 158, -357]})
    assert sorted(path.name for path in Path("out").iterdir()) == ["model.onnx", "test_data_set_0"]


def test_a_huge_weight_gets_a_file_of_its_own():
    size = 2**26 + 1
    model = parse("g (int64[1] x) => (float[1] y) { i = Neg(x)  y = Gather(table, i) }")
    table = model.graph.initializer.add(
        name="table", dims=[size], data_type=TensorProto.FLOAT, data_location="EXTERNAL"
    )
    table.external_data.add(key="location", value="table")
    Path("model.onnx").write_bytes(model.SerializeToString())
    np.memmap("table", np.float32, "w+", shape=size)[-1] = 7
    np.save("x", ints(1))
    assert command("extract", "model.onnx", "--node", "#1", "-i", "x.npy", "-o", "out").returncode == 0
    assert Path("out/model.onnx").stat().st_size < 1000
    onnx.checker.check_model("out/model.onnx")
    assert onnxruntime.InferenceSession("out/model.onnx").run(None, {"i": ints(-1)}) == [7]
    extract("#0")
    assert sorted(path.name for path in Path("out").iterdir()) == ["model.onnx", "test_data_set_0"]


def test_sequences_optionals_and_maps():
    graph = """g (float[3] x) => (float[3] y) {
        none = SequenceEmpty<dtype = 1>()  one = SequenceInsert(none, x)  maybe = Optional(one)
        again = OptionalGetElement(maybe)  y = ConcatFromSequence<axis = 0>(again)
        nothing = Optional<type = float[3]>()  has = OptionalHasElement(nothing)
        row = Flatten<axis = 0>(x)  maps = ai.onnx.ml.ZipMap<classlabels_int64s = [7, 8, 9]>(row) }"""
    onnx.save(parse(graph, imports=', "ai.onnx.ml": 3'), "model.onnx")
    np.save("x", X)
    assert_case("#1", {"none": [], "x": X}, {}, {"one": [X]})
    assert_case("#2", {"one": [X]}, {}, {"maybe": [X]})
    assert_case("#3", {"maybe": [X]}, {}, {"again": [X]})
    assert_case("#6", {"nothing": None}, {}, {"has": False})
    assert_case("#8", {"row": X[None]}, {}, {"maps": [{7: 1, 8: -2, 9: 3}]})


def test_a_map_as_an_input():
    graph = """g (map(string, float) x) => (float[1, 2] y) {
        y = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a", "b"]>(x) }"""
    onnx.save(parse(graph, imports=', "ai.onnx.ml": 3'), "model.onnx")
    given = helper.make_map("x", TensorProto.STRING, [b"b"], numpy_helper.from_list([np.array(5, np.float32)]))
    Path("x.pb").write_bytes(given.SerializeToString())
    assert command("extract", "model.onnx", "--node", "#0", "-i", "x.pb", "-o", "out").returncode == 0
    assert numpy_helper.to_dict(onnx.MapProto.FromString(Path("out/test_data_set_0/input_0.pb").read_bytes())) == {
        b"b": 5
    }
    assert numpy_helper.to_array(onnx.load_tensor("out/test_data_set_0/output_0.pb")).tolist() == [[0, 5]]
    assert command("test", "out").returncode == 0


def test_inputs_are_the_dumped_ones_or_follow_from_them():
    save(CHAIN, x=X)
    Path("dump").mkdir()
    for name, values in {"a": [1, 1, 1], "y": [0, 0, 0], "w": [0, 0, 0], "x": [0, 0, 0]}.items():
        np.save(f"dump/{name}", np.array(values, np.float32))
    arguments = ("-i", "x.npy", "--against", "dump")
    assert_case("#3", {"c": [20, 40, 60], "a": [1, 1, 1]}, {}, {"y": [19, 39, 59]}, *arguments)
    assert_case("negate", {"x": X}, {}, {"a": -X}, *arguments)
    assert_case("negate", {"x": 0 * X}, {}, {"a": 0 * X}, "--against", "dump")
    listing = command("extract", "model.onnx", "--node", "#3", *arguments, "-o", "out").stdout
    assert [line.split()[1] for line in listing.splitlines() if line.endswith("dumped")] == ["a"]


@pytest.mark.parametrize(
    ("name", "array", "words"),
    [
        ("a", X.astype(np.float64), "the dumped 'a' is float64[3], not float32[3]"),
        ("a", X[:1], "the dumped 'a' is float32[1], not float32[3]"),
        ("other", X, "none of the 1 given tensors"),
    ],
)
def test_a_dump_that_does_not_fit_is_refused(name, array, words):
    save(CHAIN, x=X)
    np.savez("dump", **{name: array})
    assert_refused("extract.dump", words, "double", "--against", "dump.npz")


def test_only_the_nodes_own_trouble_counts():
    save("""g (int64[2] x) => (int64[2] y) { q = Div(x, x)  n = Neg(q)  y = Gather(x, x) }""", x=ints(0, 9))
    assert_fails(3, "gather.index", "#2", "extract", "model.onnx", "--node", "#2", "-i", "x.npy", "-o", "out")
    assert extract("#0", status=5)[2]["q"][1] == 1
    assert extract("#1")[2]["n"][1] == -1


@pytest.mark.parametrize(
    ("graph", "node", "rule", "words"),
    [
        (CHAIN, "sclae", "extract.node", "no node 'sclae'; the closest are 'scale' (Mul), "),
        (CHAIN, "add", "extract.node", "the closest are 'double' (Add), "),
        (CHAIN, "#4", "extract.node", "the closest are '#3' (Sub), "),
        (CHAIN, "", "extract.node", "no node ''"),
        (CHAIN, "b", "extract.node", "'b' is a tensor; the node that makes it is 'double' (Add)"),
        (CHAIN.replace("double", "scale"), "scale", "extract.node", "give a position instead: '#1', '#2'"),
        (BRANCHES, "inner", "extract.nested", "extract 'repeat' (Loop), which holds it"),
        (BRANCHES, "repeat/body/#2", "extract.nested", "extract 'repeat' (Loop)"),
        (FUNCTIONS, "product", "extract.nested", "extract 'call' (Outer)"),
        (FUNCTIONS, "call/#0/product", "extract.nested", "extract 'call' (Outer)"),
        (
            """g (float[3] x) => (float[3] d) { y = ReduceSum<keepdims = 0>(x)
               d = ai.onnx.preview.training.Gradient<xs = ["x"], y = "y">(x) }""",
            "#1",
            "extract.alone",
            "is a Gradient",
        ),
    ],
    ids=lambda text: text[:20],
)
def test_a_node_that_cannot_be_extracted_gets_an_answer(graph, node, rule, words):
    onnx.save(parse(graph, imports=', "local": 1, "other": 1, "ai.onnx.preview.training": 1'), "model.onnx")
    np.save("x", X)
    assert_refused(rule, words, node)


def test_a_failed_write_leaves_nothing_and_spares_the_earlier_case():
    def with_small_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))  # the tensors fit, but not the model

    save(CHAIN, x=X)
    line = ("extract", "model.onnx", "--node", "scale", "-i", "x.npy", "-o", "out")
    assert_fails(2, "file.write", "model.onnx", *line, preexec_fn=with_small_files)
    extract("#3")
    Path("out/notes.txt").write_text("mine")
    before = files_below("out")
    assert command(*line, preexec_fn=with_small_files).returncode == 2
    assert files_below("out") == before
    extract("scale")
    assert Path("out/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("folder", [".", "data", "out"])
def test_what_extract_did_not_write_is_not_replaced(folder):
    save(CHAIN, x=X)
    extract("scale")
    Path("out/test_data_set_1").mkdir()
    Path("data/test_data_set_0").mkdir(parents=True)
    before = files_below(".")
    result = command("extract", "model.onnx", "--node", "double", "-i", "x.npy", "-o", folder)
    assert (result.returncode, "extract.folder" in result.stderr, files_below(".")) == (2, True, before)

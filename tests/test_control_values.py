"""Sequences, optionals and maps: their operators, and their way into and out of a model."""

import json

import jsonschema
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import goldref
from control_support import assert_same, faults_of, floats, outputs_of, refusal_of, schema_dtypes, values_of
from support import ROOT, assert_refused, command, ints, parse, run


def peer(graph, **feeds):
    return onnxruntime.InferenceSession(parse(graph, 21).SerializeToString()).run(None, feeds)


EDITS = """g (seq(float[]) s, float[] x, int32 p, int64 q) => (seq(float[]) a, seq(float[]) b, float[] c, int64 n,
    seq(float[]) d, seq(float[]) e, seq(float[]) f) {
    [insert] a = SequenceInsert(s, x, p) [erase] b = SequenceErase(s, q)
    c = SequenceAt(s, q) n = SequenceLength(a) d = SequenceInsert(s, x) e = SequenceErase(s) f = Identity(s) }"""


@pytest.mark.parametrize(("p", "q"), [(-3, -3), (-1, -1), (0, 0), (2, 1), (3, 2)])
def test_edits_leave_their_input_as_it_was(p, q):
    s, x = [floats(), floats(1), floats([2, 3])], floats(4)
    expected = [[*s[:p], x, *s[p:]], s[: q % 3] + s[q % 3 + 1 :], s[q], np.array(4), [*s, x], s[:-1], s]
    feeds = {"s": s, "x": x, "p": np.array(p, np.int32), "q": np.array(q)}
    assert_same(outputs_of(EDITS, **feeds), expected)
    assert_same(peer(EDITS, **feeds), expected)


@pytest.mark.parametrize(
    ("length", "p", "q", "rule", "node"),
    [
        (2, 3, 0, "sequence.position", "insert"),
        (2, -3, 0, "sequence.position", "insert"),
        (2, 0, 2, "sequence.position", "erase"),
        (2, 0, -(2**63), "sequence.position", "erase"),
        (0, 0, 0, "sequence.empty", "erase"),
    ],
)
def test_positions_out_of_range(length, p, q, rule, node):
    assert refusal_of(EDITS, s=[floats(1)] * length, x=floats(), p=p, q=q) == (rule, "", node)


@pytest.mark.parametrize("draw", range(45))
def test_split_and_concat_on_drawn_shapes(draw, random):
    x = random.random(random.integers(0 if draw % 5 == 0 else 1, 6, random.integers(1, 4)), np.float32)
    axis, keeps = random.integers(-x.ndim, x.ndim), random.integers(2)
    length, size = x.shape[axis], random.integers(1, 4)
    cuts = [range(1, length), range(size, length, size), np.sort(random.integers(length + 1, size=2))][draw % 3]
    parts = np.split(x, list(cuts), axis) if length or draw % 3 == 2 else []
    split = np.array([part.shape[axis] for part in parts] if draw % 3 == 2 else size, np.int64)
    stacks = draw % 3 == 0 and not keeps
    parts = [part.squeeze(axis) for part in parts] if stacks else parts
    graph = f"""g (float[] x, int64[] n) => (seq(float[]) s, float[] y) {{
        s = SplitToSequence<axis = {axis}, keepdims = {keeps}>(x{", n" if draw % 3 else ""})
        [culprit] y = ConcatFromSequence<axis = {axis}, new_axis = {int(stacks)}>(s) }}"""
    if not parts:
        assert refusal_of(graph, x=x, n=split) == ("sequence.empty", "", "culprit")
        return
    assert_same(outputs_of(graph, x=x, n=split), [parts, x])
    if x.size and (keeps or draw % 3 == 0):  # onnxruntime heeds keepdims beside a scalar split, against the text
        assert_same(peer(graph, x=x, n=split), [parts, x])


def test_rules_of_split_and_concat():
    for split in (np.array(0), ints(1, 1), ints(4, -1), ints(2**62, 2**62, 2**62)):
        assert_refused("split.sum", "SplitToSequence", floats(1, 2, 3), split)
    assert_refused("list.rank", "SplitToSequence", floats(1), ints([1]))
    assert_refused("axis.range", "SplitToSequence", np.float32(1))
    assert_refused("limit.size", "SplitToSequence", np.zeros((2**40, 0), np.float32))
    graph = "g (seq(float[]) s) => (float[] y) {{ y = ConcatFromSequence<axis = {}, new_axis = {}>(s) }}".format
    assert refusal_of(graph(0, 0), s=[floats([1]), floats([1, 2])])[0] == "concat.shapes"
    assert refusal_of(graph(0, 1), s=[floats(1), floats(1, 2)])[0] == "concat.shapes"
    assert refusal_of(graph(1, 0), s=[floats(1)])[0] == "axis.range"
    assert faults_of(graph(0, 2)) == ["attribute.value"]


@pytest.mark.parametrize(
    ("rule", "nodes"),
    [
        ("type.mismatch", "s = SequenceEmpty<dtype = 7>() y = SequenceInsert(s, x)"),
        ("type.mismatch", "i = Shape(x) y = SequenceConstruct(x, i)"),
        ("type.constraint", "s = SequenceConstruct(x) y = Abs(s)"),
        ("type.constraint", "y = SequenceLength(x)"),
        ("type.constraint", "o = Optional(x) y = Optional(o)"),
        ("scalar.shape", "s = SequenceConstruct(x) i = Shape(x) y = SequenceAt(s, i)"),
        ("optional.type", "y = Optional()"),
        ("optional.type", "y = Optional<type: type_proto = int32[]>(x)"),
    ],
)
def test_rules_of_types(rule, nodes):
    assert faults_of(f"g (float[1, 1] x) => (y) {{ {nodes} }}") == [rule]


def test_every_dtype():
    for op, variable in [("SplitToSequence", "T"), ("Optional", "V")]:
        for version, dtype in schema_dtypes(op, variable):
            x = values_of(dtype, 2)
            assert_same(run(op, x, opset=version), x if op == "Optional" else [x[:1], x[1:]])
    for _, dtype in schema_dtypes("SequenceAt", "T"):
        code, x = helper.np_dtype_to_tensor_dtype(dtype), values_of(dtype, 2)
        nodes = f"""e = SequenceEmpty<dtype = {code}>() a = SequenceInsert(e, x) n = SequenceLength(a)
            b = SequenceConstruct(x, x, x) c = SequenceErase(b) d = SequenceMap<body = m (p) => (p) {{}}>(c)
            y = ConcatFromSequence<axis = 0>(d) z = SequenceAt(b, n)"""
        model = parse(f"g () => (y, z) {{ {nodes} }}")
        model.graph.input.append(helper.make_tensor_value_info("x", code, [2]))
        assert_same(outputs_of(model, x=x), [np.tile(x, 2), x])


def test_optionals():
    graph = """g (optional(seq(float[])) o) => (bool has, optional(seq(float[])) same, bool none, optional(int64[]) e) {
        has = OptionalHasElement(o) same = Identity(o) none = OptionalHasElement()
        e = Optional<type: type_proto = int64[]>() }"""
    for value in (None, [], [floats(1)]):
        assert_same(outputs_of(graph, o=value), [np.array(value is not None), value, np.array(False), None])
    graph = "g (optional(float[n]) o) => (float[] y) { [culprit] x = OptionalGetElement(o) y = Neg(x) }"
    session = goldref.Session(parse(graph))
    for x in (floats(1), floats(1, 2)):
        assert_same(session.run(None, {"o": x}), [-x])
    assert refusal_of(graph) == ("optional.empty", "", "culprit")


def test_a_loop_may_fill_an_optional():
    graph = """g (int64 n, optional(float[]) o, float[1] x) => (float[] y) { [culprit] y = Loop<body =
        b (int64 i, bool c, optional(float[]) s) => (bool c, float[] t) { has = OptionalHasElement(s) t = If<
            then_branch = t () => (float[] a) { v = OptionalGetElement(s) a = Add(v, x) },
            else_branch = e () => (float[] x) {}>(has) }>(n, "", o) }"""
    assert_same(outputs_of(graph, n=3, x=floats(2)), [floats(6)])
    assert_same(outputs_of(graph, n=0, o=floats(5), x=floats(2)), [floats(5)])
    assert refusal_of(graph, n=0, x=floats(2)) == ("optional.empty", "", "culprit")


PASSING = "g ({0}) => ({0}) {{}}".format("map(string, float) m, seq(map(int64, double)) s, optional(int64[]) o")


def test_maps_in_python():
    session = goldref.Session(parse(PASSING))
    feeds = {"m": {"b": 0.5, "é": 2}, "s": [{2**62: 0.1, -1: 2.0}, {}], "o": None}
    assert session.run(None, feeds) == list(feeds.values())
    assert [info.type for info in session.get_inputs()][:2] == [
        "map(string,tensor(float))",
        "seq(map(int64,tensor(double)))",
    ]
    for wrong, rule in [
        ({1: 0.5}, "input.type"),
        ({"a": "b"}, "input.type"),
        (floats(1), "input.type"),
        ({"a": [1.0, 2.0]}, "input.map"),
        ({"a": 1.0, b"a": 2.0}, "input.map"),
    ]:
        assert refusal_of(PASSING, **feeds | {"m": wrong})[0] == rule
    assert faults_of("g (map(float, float) m) => () {}") == ["graph.input-type"]
    assert faults_of("g (map(int64, seq(float)) m) => () {}") == ["support.feature"]


def map_message(entries, key_type, dtype):
    values = numpy_helper.from_list([np.array(value, dtype) for value in entries.values()])
    return helper.make_map("", key_type, list(entries), values)


def test_containers_in_files(tmp_path):
    (data := tmp_path / "test_data_set_0").mkdir()
    onnx.save(parse(PASSING), tmp_path / "model.onnx")

    def write(role, entries):
        numbered = [map_message({7: 0.25}, onnx.TensorProto.INT64, np.float64)]
        messages = [
            map_message(entries, onnx.TensorProto.STRING, np.float32),
            helper.make_sequence("", onnx.SequenceProto.MAP, numbered),
            numpy_helper.from_optional(ints(1, 2)),
        ]
        for i, message in enumerate(messages):
            (data / f"{role}_{i}.pb").write_bytes(message.SerializeToString())

    write("input", {b"a": 1, b"b": 2})
    for expected, status in [({b"b": 2, b"a": 1}, 0), ({b"b": 1, b"a": 2}, 1), ({b"a": 1, b"c": 2}, 1), ({b"a": 1}, 1)]:
        write("output", expected)
        assert command("test", tmp_path).returncode == status

    assert command("run", tmp_path / "model.onnx", "-i", data, "-o", tmp_path / "out").returncode == 0
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    schema = json.loads((ROOT / "schemas/manifest.schema.json").read_text())
    jsonschema.validate(manifest["outputs"], {"$ref": "#/$defs/values", "$defs": schema["$defs"]})
    (entries,) = manifest["outputs"][1]["tensors"]
    assert [np.load(tmp_path / "out" / part["file"]).tolist() for part in entries["tensors"]] == [[7], [0.25]]

    (data / "input_1.pb").write_bytes(numpy_helper.from_array(floats(1)).SerializeToString())
    assert "SequenceProto" in command("run", tmp_path / "model.onnx", "-i", data, "-o", tmp_path / "out").stderr
    assert "is a map" in command("run", tmp_path / "model.onnx", "--random-inputs", 1, "-o", tmp_path / "out").stderr


@pytest.mark.parametrize("indices", [ints(1, 5), ints([0, 1], [1, 2])])
def test_sparse_tensors_in_a_branch(indices):
    sparse = helper.make_sparse_tensor(
        numpy_helper.from_array(floats(7, 8), "w"), numpy_helper.from_array(indices), [2, 3]
    )
    model = parse("""g (bool c) => (float[] y) {
        y = If<then_branch = t () => (float[] w) {}, else_branch = e () => (float[] k) { k = Constant() }>(c) }""")
    then, otherwise = (attribute.g for attribute in model.graph.node[0].attribute)
    then.sparse_initializer.append(sparse)
    otherwise.node[0].attribute.append(helper.make_attribute("sparse_value", sparse))
    for c in (True, False):
        assert_same(outputs_of(model, c=c), [floats([0, 7, 0], [0, 0, 8])])

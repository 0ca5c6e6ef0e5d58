"""If, Loop, Scan and SequenceMap, and the rules of subgraphs."""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper

import goldref
from control_support import assert_same, faults_of, floats, outputs_of, refusal_of, schema_dtypes, values_of
from support import SHARED, command, ints, needs_shared, parse, run_unpredictable

YES, NO = np.array(True), np.array(False)


def branches(then, otherwise, result="float[]"):
    return f"then_branch = t () => ({result} a) {{ {then} }}, else_branch = e () => ({result} b) {{ {otherwise} }}"


def counted(body, results="float[] y", inputs="int64 n, float[k] x", arguments='n, "", x', outputs="y", scans=""):
    """A graph of one Loop, whose body turns `s` into `t`."""
    return f"""g ({inputs}) => ({results}) {{ [culprit] {outputs} = Loop <body =
        b (int64 i, bool c, float[] s) => (bool c, float[] t {scans}) {{ {body} }}> ({arguments}) }}"""


def test_if_gives_the_taken_branch_whatever_the_shape_of_the_other():
    choice = branches("a = Neg(x)", "b = Concat<axis = 0>(x, x)")
    graph = f"g (bool[1, 1] c, float[2] x) => (float[] y) {{ z = If<{choice}>(c) y = Abs(z) }}"
    assert_same(outputs_of(graph, c=[[True]], x=floats(1, -2)), [floats(1, 2)])
    assert_same(outputs_of(graph, c=[[False]], x=floats(1, -2)), [floats(1, 2, 1, 2)])


def test_a_shape_fault_counts_only_on_a_path_that_runs():
    choice = branches("[culprit] a = MatMul(x, x)", "b = Identity(x)")
    graph = f"g (bool c, float[2, 3] x) => (float[] y) {{ [choice] y = If<{choice}>(c) }}"
    x = np.ones((2, 3), np.float32)
    assert faults_of(graph) == []
    assert_same(outputs_of(graph, c=NO, x=x), [x])
    assert refusal_of(graph, c=YES, x=x) == ("matmul.inner", "choice/then_branch", "culprit")
    for known, faults in [(0, []), (1, ["matmul.inner"])]:
        assert faults_of(f"g (float[2, 3] x) => (float[] y) <bool c = {{{known}}}> {{ y = If<{choice}>(c) }}") == faults


def test_faults_of_structure_and_type_count_in_every_branch():
    choice = branches("a = Not(x)", "u = Sqrt(i) b = Add(x, nowhere)")
    graph = f"g (float x, int32 i) => (float y) <bool c = {{1}}> {{ y = If<{choice}>(c) }}"
    assert [(d.rule, d.path, d.node) for d in goldref.validate(parse(graph))] == [
        ("graph.undefined", "#0/else_branch", "#1"),
        ("type.constraint", "#0/then_branch", "#0"),
        ("type.constraint", "#0/else_branch", "#0"),
    ]


def test_the_command_gives_the_path_of_a_node(tmp_path):
    inner = f"[choice] t = If<{branches('[bad] a = Not(s)', 'b = Abs(s)')}>(c)"
    onnx.save(parse(counted(inner)), tmp_path / "model.onnx")
    assert "node 'bad' in 'culprit/body/choice/then_branch' (Not" in command("validate", tmp_path / "model.onnx").stderr
    (fault,) = json.loads(command("validate", tmp_path / "model.onnx", "--json").stdout)["diagnostics"]
    assert (fault["path"], fault["node"]) == ("culprit/body/choice/then_branch", "bad")


SUM = "b (float[] s, float[] e) => (float[] t, float[] o) { t = Add(s, e) o = Identity(t) }"


def scan(
    attributes="num_scan_inputs = 1", inputs="float[2] a, float[3, 2] x", arguments="a, x", body=SUM, outputs="y, z"
):
    return f"g ({inputs}) => (float[] y) {{ [culprit] {outputs} = Scan<body = {body}, {attributes}>({arguments}) }}"


@pytest.mark.parametrize(
    ("rule", "graph"),
    [
        (
            "if.condition",
            f"g (bool[2] c, float x) => (float y) {{ y = If<{branches('a = Abs(x)', 'b = Abs(x)')}>(c) }}",
        ),
        ("if.types", f"g (bool c, float x) => (float y) {{ y = If<{branches('a = Abs(x)', 'b = Not(c)', '')}>(c) }}"),
        ("declared.type", f"g (bool c, float x) => (float y) {{ y = If<{branches('a = Abs(x)', 'b = Not(c)')}>(c) }}"),
        (
            "subgraph.outputs",
            f"g (bool c, float x) => (float y) {{ y, z = If<{branches('a = Abs(x)', 'b = Abs(x)')}>(c) }}",
        ),
        ("graph.cycle", f"g (bool c, float x) => (float y) {{ y = If<{branches('a = Abs(y)', 'b = Abs(x)')}>(c) }}"),
        (
            "graph.undefined",
            f"g (bool c, float x) => (float a) {{ y = If<{branches('a = Abs(x)', 'b = Abs(x)')}>(c) }}",
        ),
        (
            "graph.undefined",
            f"g (bool c, float x) => (float y) {{ y = If<{branches('a = Abs(x)', 'b = Abs(a)')}>(c) }}",
        ),
        ("graph.undefined", counted("")),
        ("graph.redefined", counted("t = Abs(s) t = Neg(s)")),
        ("subgraph.inputs", counted("t = Abs(s)", arguments='n, ""')),
        ("node.outputs", counted("t = Abs(s)", arguments='n, "", x, x')),
        ("subgraph.type", counted("t = Abs(s)", inputs="int64 n, int32 x")),
        ("subgraph.type", counted("t = Not(c)").replace("float[] t", "t")),
        ("subgraph.type", counted("t = Abs(s)").replace("(bool c, float[] t", "(float[] s, float[] t")),
        ("subgraph.type", counted("t = Abs(s) q = SequenceConstruct(s)", outputs="y, z", scans=", q")),
        ("scalar.shape", counted("t = Abs(s)", inputs="int64[2] n, float x")),
        ("scan.count", scan("num_scan_inputs = 3")),
        ("scan.count", scan("num_scan_inputs = 0")),
        ("scan.count", scan("num_scan_inputs = 1, scan_output_axes = [0, 0]")),
        ("attribute.value", scan("num_scan_inputs = 1, scan_input_directions = [2]")),
        ("axis.range", scan("num_scan_inputs = 1, scan_input_axes = [2]")),
        ("axis.range", scan("num_scan_inputs = 1, scan_output_axes = [-3]")),
        ("scan.rank", scan(inputs="float[2] a, float x")),
        ("scan.length", scan("num_scan_inputs = 2")),
        ("scan.state", scan(inputs="float[1] a, float[3, 2] x")),
        ("broadcast.shapes", scan(inputs="float[4] a, float[3, 2] x")),
    ],
)
def test_rule_before_any_input(rule, graph):
    assert set(faults_of(graph)) == {rule}


def test_rules_that_wait_for_the_run():
    growing = "t = Concat<axis = 0>(s, s)"
    graph = counted(growing, outputs="y, z", scans=", float[] s")
    assert_same(outputs_of(graph, n=1, x=floats(1)), [floats(1, 1)])
    assert refusal_of(graph, n=2, x=floats(1)) == ("scan.output", "", "culprit")

    body = "b (float[] s, float[] e) => (float[] t) { n = Cast<to = 7>(e) t = Expand(s, n) }"
    graph = scan(inputs="float[1] a, float[2, 1] x", body=body, outputs="y")
    assert refusal_of(graph, a=floats(1), x=floats([1], [2])) == ("scan.state", "", "culprit")


def test_branches_of_the_first_opset_should_agree_in_shape():
    graph = (
        f"g (bool c, float[1] x) => (float[] y) {{ y = If<{branches('a = Abs(x)', 'b = Concat<axis = 0>(x, x)')}>(c) }}"
    )
    assert [(d.rule, d.tolerated) for d in goldref.validate(parse(graph, 10))] == [("if.shapes", True)]
    assert faults_of(graph, 11) == []


def test_a_name_that_shadows_an_outer_one_is_tolerated():
    model = parse(counted("x = Add(x, s) t = Add(x, x)"))
    assert [(d.rule, d.tolerated) for d in goldref.validate(model)] == [("graph.shadowed", True)]
    with pytest.warns(goldref.ModelWarning, match="graph.shadowed"):
        assert_same(goldref.Session(model).run(None, {"n": 2, "x": floats(1)}), [floats(10)])
    with pytest.raises(goldref.InvalidError):
        goldref.Session(model, strict=True)
    assert faults_of(counted("y = Abs(s) t = Abs(y)")) == []  # the outer y does not exist yet


@pytest.mark.parametrize(
    ("arguments", "n", "go", "iterations"),
    [
        ("n, go", 9, YES, 3),
        ("n, go", 2, YES, 2),
        ("n, go", 9, NO, 0),
        ("n, go", -(2**63), YES, 0),
        ('"", go', 1, YES, 3),
        ('n, ""', 9, NO, 9),  # onnxruntime stops after 3, but the text says that the body's condition is ignored
    ],
)
def test_loop_ends_as_its_table_says(arguments, n, go, iterations):
    graph = f"""g (int64 n, bool go) => (int64[] y) <int64 two = {{2}}> {{
        y = Loop<body = b (int64 i, bool c) => (bool d, int64 i) {{ d = Less(i, two) }}>({arguments}) }}"""
    assert_same(outputs_of(graph, n=n, go=go), [np.arange(iterations)])


@pytest.mark.parametrize(
    ("body", "declared", "shape"),
    [
        ("o = Abs(s)", "float[]", (0, 2)),
        ("m = Cast<to = 7>(s) o = Expand(s, m)", "float[5, u]", (0, 5, 2)),
        ("q = SequenceConstruct(s) o = SequenceAt(q, i)", "float[5, u]", (0, 5, 0)),
        ("q = SequenceConstruct(s) o = SequenceAt(q, i)", "float[]", (0,)),
        ("o = Gemm(s, s)", "float[4]", (0, 4)),
    ],
)
def test_a_loop_without_iterations(body, declared, shape):
    graph = counted(f"t = Neg(s) {body}", "float[] y, float[] z", outputs="y, z", scans=f", {declared} o")
    assert_same(outputs_of(graph, n=0, x=floats(1, 2)), [floats(1, 2), np.zeros(shape, np.float32)])


def test_states_may_change_shape_and_swap_places():
    graph = """g (int64 n, float[1] p, float[2] q) => (float[] y, float[] z) { u, v = Loop<body =
        b (int64 i, bool c, float[] r, float[] s) => (bool c, float[] s, float[] t) { t = Concat<axis = 0>(r, s) }
        >(n, "", p, q) y = Neg(u) z = Neg(v) }"""
    session, a, b = goldref.Session(parse(graph)), floats(1), floats(2, 3)
    for n in range(20):
        assert_same(session.run(None, {"n": n, "p": floats(1), "q": floats(2, 3)}), [-a, -b])
        a, b = b, np.concatenate([a, b])


def test_a_node_in_a_loop_is_unpredictable_once():
    graph = """g (int64 n) => (int64[] y) { [loop] y = Loop<body = b (int64 i, bool c) => (bool c, int64 o) {
        zero = Sub(i, i) [culprit] o = Div(n, zero) }>(n, "") }"""
    with pytest.warns(goldref.UnpredictableWarning, match="'culprit' in 'loop/body'") as caught:
        assert_same(outputs_of(graph, n=3), [ints(0, 0, 0)])
    assert len(caught) == 1


@pytest.mark.parametrize("draw", range(40))
def test_scan_on_drawn_axes_and_directions(draw, random):
    element, length = random.integers(0 if draw % 4 == 0 else 1, 4, random.integers(3)), random.integers(5)
    axes = random.integers(-len(element) - 1, len(element) + 1, 4).tolist()
    directions = random.integers(2, size=4).tolist()
    first, xs = random.integers(9, size=element), random.integers(9, size=(2, length, *element))
    state, outs = first, np.zeros_like(xs)
    for t in range(length):
        p, q = (x[-1 - t if back else t] for x, back in zip(xs, directions, strict=False))
        outs[0, -1 - t if directions[2] else t] = state = state * 2 + p
        outs[1, -1 - t if directions[3] else t] = p - q + first
    expected = [np.asarray(state), *(np.moveaxis(out, 0, axis) for out, axis in zip(outs, axes[2:], strict=True))]

    graph = f"""g (int64[] a, int64[] x, int64[] w) => (int64[] last, int64[] y, int64[] z) {{ last, y, z = Scan<
        body = b (int64[] s, int64[] p, int64[] q) => (int64[] t, int64[] u, int64[] v) {{
            d = Add(s, s) t = Add(d, p) u = Identity(t) e = Sub(p, q) v = Add(e, a) }},
        num_scan_inputs = 2, scan_input_axes = {axes[:2]}, scan_output_axes = {axes[2:]},
        scan_input_directions = {directions[:2]}, scan_output_directions = {directions[2:]}>(a, x, w) }}"""
    feeds = {"a": np.asarray(first), "x": np.moveaxis(xs[0], 0, axes[0]), "w": np.moveaxis(xs[1], 0, axes[1])}
    assert_same(outputs_of(graph, **feeds), expected)
    if xs.size:
        model = parse(graph, 21)
        for info in model.graph.input:  # onnxruntime needs the ranks
            info.CopyFrom(helper.make_tensor_value_info(info.name, onnx.TensorProto.INT64, feeds[info.name].shape))
        assert_same(onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds), expected)


def test_batched_scan():
    body = onnx.parser.parse_graph(SUM)
    first, x = floats([1], [2], [3]), np.arange(9, dtype=np.float32).reshape(3, 3, 1)
    arguments = {"opset": 8, "outputs": 2, "body": body, "num_scan_inputs": 1, "directions": [1]}
    last, sums = run_unpredictable("scan.padding", "Scan", ints(0, 3, 2), first, x, **arguments)
    assert_same([last, sums[..., 0]], [floats([1], [14], [16]), floats([0, 0, 0], [7, 11, 14], [10, 16, 0])])

    graph = scan(inputs="int64[l] n, float[m, 1] a, float[b, 3, 1] x", arguments="n, a, x")
    assert_same(outputs_of(graph, 8, n=ints(), a=first[:0], x=x[:0]), [first[:0]])
    for n, a in [(ints(4, 0, 0), first), (ints(-1, 0, 0), first), (ints(1, 1), first), (ints(1, 1, 1), first[:2])]:
        assert refusal_of(graph, 8, n=n, a=a, x=x) == ("scan.length", "", "culprit")


def test_sequence_map():
    graph = """g (seq(float[]) p, seq(float[]) q, float w, float k) => (seq(float[]) y, seq(int64[]) z) {
        [culprit] y, z = SequenceMap<body = b (float[] r, float[] s, float u) => (float[] t, int64[] n) {
            t = Sum(r, s, u, k) n = Shape(r) }>(p, q, w) }"""
    p = [np.ones(n, np.float32) for n in range(40)]
    assert_same(outputs_of(graph, p=p, q=p, w=1.0, k=2.0), [[5 * x for x in p], [ints(n) for n in range(40)]])
    assert outputs_of(graph, p=[], q=[], w=1.0, k=2.0) == [[], []]
    assert refusal_of(graph, p=p, q=p[1:], w=1.0, k=2.0) == ("sequence.length", "", "culprit")


@pytest.mark.parametrize("op", ["If", "Loop", "Scan"])
def test_every_version_moves_every_dtype(op):
    nodes = {
        "If": "y = If<then_branch = t () => (x) {}, else_branch = e () => (x) {}>(c)",
        "Loop": "l, y = Loop<body = b (i, d, s) => (d, s, s) {}>(n, c, r)",
        "Scan": "y = Scan<body = b (e) => (e) {}, num_scan_inputs = 1>(x)",
    }
    for version, dtype in schema_dtypes(op, "V"):
        node = nodes[op].replace("1>(x)", '1>("", x)' if version == 8 else "1>(x)")
        model = parse(f"g (int64 n, bool c) => (y) {{ {node} }}", version)
        code = helper.np_dtype_to_tensor_dtype(dtype)
        model.graph.input.extend(helper.make_tensor_value_info(name, code, None) for name in "xr")
        row = values_of(dtype, 2)
        feeds = {"n": 3, "c": YES, "r": row, "x": np.stack([row] * 3)}
        assert_same(goldref.Session(model).run(None, feeds), [feeds["x"]])


def nested_loops(depth):
    body = "t0 = Add(s0, x)"
    for d in range(depth):
        signature = f"b (int64 i{d}, bool c{d}, float s{d}) => (bool c{d}, float t{d})"
        body = f't{d + 1} = Loop<body = {signature} {{ {body} }}>(n, "", s{d + 1})'
    signature = f"g (int64 n, float x, float s{depth}) => (float t{depth})"
    return f'<ir_version: 10, opset_import: ["": 21]> {signature} {{ {body} }}'


def test_the_nesting_limit(tmp_path):
    path = tmp_path / "model.onnxtxt"
    path.write_text(nested_loops(64))
    assert_same(goldref.Session(path).run(None, {"n": 1, "x": 2.0, "s64": 3.0}), [np.array(5, np.float32)])
    for depth in (65, 5000):
        path.write_text(nested_loops(depth))
        with pytest.raises(goldref.UnsupportedError) as caught:
            goldref.Session(path)
        assert caught.value.rule == "limit.nesting"


APPENDS = """g (int64 n, float[1] x) => (float[] y) { e = SequenceEmpty()
    l = Loop<body = b (int64 i, bool c, seq(float[]) s) => (bool c, seq(float[]) t) { %s }>(n, "", e)
    y = ConcatFromSequence<axis = 0>(l) }"""


@pytest.mark.parametrize(
    "graph",
    [
        counted("t = Add(s, x)", outputs="z, y", scans=", float[] s"),
        APPENDS % "t = SequenceInsert(s, x)",
        APPENDS % "u = SequenceInsert(s, x) t = Identity(u) v = SequenceAt(u, i)",
        APPENDS % f"t = If<{branches('a = SequenceInsert(s, x)', 'b = Identity(s)', 'seq(float[])')}>(c)",
    ],
    ids=["scan output", "append", "append and read", "append in a branch"],
)
def test_time_is_linear_in_the_trip_count(graph):
    session = goldref.Session(parse(graph))

    def seconds(n):
        start = time.process_time()
        assert len(session.run(None, {"n": n, "x": floats(1)})[0]) == n
        return time.process_time() - start

    assert seconds(40_000) < 40 * seconds(4_000)


def test_a_signal_ends_a_long_loop():
    def interrupt(*_):
        raise TimeoutError

    session = goldref.Session(parse(counted("t = Identity(s)")))
    previous = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
    with pytest.raises(TimeoutError):
        session.run(None, {"n": 2**62, "x": floats(1)})
    signal.signal(signal.SIGVTALRM, previous)
    assert_same(session.run(None, {"n": 2, "x": floats(1)}), [floats(1)])


def test_threads_share_a_loop():
    session = goldref.Session(parse(counted("t = Concat<axis = 0>(s, x)")))
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda n: session.run(None, {"n": n, "x": floats(n)})[0], range(60))
    assert_same(list(results), [np.full(n + 1, n, np.float32) for n in range(60)])


@needs_shared("models")
@pytest.mark.parametrize(("rate", "samples"), [(16000, 576), (8000, 288)])
def test_silero_agrees_with_onnxruntime(rate, samples):
    (path,) = (SHARED / "models/onnx/silero_vad").glob("*.onnx")
    sound = np.random.default_rng(0).normal(0, 0.1, (2, samples)).astype(np.float32)
    feeds = {"input": sound, "state": np.zeros((2, 2, 128), np.float32), "sr": np.array(rate)}
    expected = onnxruntime.InferenceSession(path).run(None, feeds)
    for actual, wanted in zip(goldref.Session(path).run(None, feeds), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-4, strict=True)

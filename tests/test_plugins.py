import json
import subprocess

import numpy as np
import pytest
from onnx import numpy_helper

import goldref
from support import BUILD, ROOT, command, node_model, parse

SCALE = BUILD / "examples/libscale.so"
SCALED = ROOT / "examples/plugins/scale.onnxtxt"
X = np.arange(4, dtype=np.float32)


def run_custom(plugin, op, inputs, domain="com.example", **arguments):
    model, feeds = node_model(op, inputs, domain=domain, opset=1, **arguments)
    return goldref.Session(model, plugins=[plugin]).run(None, feeds)


def like_input(inputs, attributes):
    return inputs[:1]


def test_the_c_plugin_from_the_command(tmp_path):
    np.save(tmp_path / "x.npy", X)
    assert command("validate", SCALED).returncode == 4
    assert command("run", SCALED, "--plugin", SCALE, "-i", tmp_path / "x.npy", "-o", tmp_path).returncode == 0
    assert np.load(tmp_path / "y.npy").tolist() == (2.5 * X).tolist()
    assert json.loads((tmp_path / "manifest.json").read_text())["plugins"][0]["file"] == SCALE.name


def test_a_shape_function_refuses_a_node_during_validation():
    model, _ = node_model("Scale", [X], domain="com.example", opset=1)
    (fault,) = goldref.validate(model, plugins=[SCALE])
    assert (fault.rule, fault.node, "'factor'" in fault.message) == ("plugin.shape", "culprit", True)


def test_bev_pool_v2(random):
    depth, features = random.random((2, 5, 4, 6), np.float32), random.standard_normal((2, 4, 6, 8), np.float32)
    depth_ranks, feature_ranks = random.integers(0, depth.size, 150), random.integers(0, 48, 150)
    cells = np.sort(random.integers(0, 7 * 9, 150))
    _, starts, lengths = np.unique(cells, return_index=True, return_counts=True)
    expected = np.zeros((7 * 9, 8))
    np.add.at(expected, cells, depth.ravel()[depth_ranks, None].astype(float) * features.reshape(-1, 8)[feature_ranks])

    def pool():
        inputs = [depth, features, *(a.astype(np.int32) for a in (depth_ranks, feature_ranks, cells, starts, lengths))]
        return run_custom(
            BUILD / "examples/libbev_pool_v2.so", "bev_pool_v2", inputs, "mmdeploy", out_height=7, out_width=9
        )

    np.testing.assert_array_equal(pool()[0], expected.astype(np.float32).reshape(1, 7, 9, 8), strict=True)
    feature_ranks[3] = 48
    with pytest.raises(goldref.InvalidError, match="outside its tensor"):
        pool()


def test_a_python_operator_gets_every_kind_of_input_and_attribute():
    seen = {}

    def compute(inputs, attributes):
        seen.update(attributes, inputs=inputs)
        return [inputs[0] + 1, np.array(len(inputs))]

    op = goldref.CustomOp("com.example", "Op", lambda inputs, _: [inputs[0], (np.int64, [])], compute)
    plain = {"i": 2**40, "f": 0.5, "s": "é", "ints": [1], "floats": [0.25, 2.0], "strings": ["a", ""]}
    tensor = numpy_helper.from_array(X)
    y, count = run_custom(
        op, "Op", [X, None, np.array(["word"], object)], outputs=2, t=tensor, ts=[tensor] * 2, **plain
    )
    assert (y.tolist(), count, {name: seen[name] for name in plain}) == ((X + 1).tolist(), 3, plain)
    assert [t.tolist() for t in [seen["t"], *seen["ts"]]] == [X.tolist()] * 3
    assert (seen["inputs"][1], seen["inputs"][2].tolist()) == (None, ["word"])


def test_a_shape_may_depend_on_data_and_later_nodes_are_checked_against_it():
    def shape(inputs, attributes):
        return None if inputs[0].value is None else [(np.float32, [np.count_nonzero(inputs[0].value)])]

    op = goldref.CustomOp("com.example", "Pack", shape, lambda inputs, _: [inputs[0][inputs[0] != 0]])
    model = parse(
        "g (float[4] x, float[3] b) => (float[3] y) { a = com.example.Pack(x) y = Add(a, b) }",
        imports=', "com.example": 1',
    )
    session = goldref.Session(model, plugins=[op])
    assert session.run(None, {"x": X, "b": X[1:]})[0].tolist() == [2, 4, 6]
    with pytest.raises(goldref.InvalidError, match="do not broadcast"):
        session.run(None, {"x": X + 1, "b": X[1:]})


@pytest.mark.parametrize(
    ("rule", "words", "shape", "compute"),
    [
        ("plugin.output", "impossible shape [-1]", lambda *_: [(np.float32, [-1])], None),
        ("plugin.output", "impossible rank 70", lambda *_: [(np.float32, [1] * 70)], None),
        ("plugin.output", "unknown dtype", lambda *_: [("datetime64[s]", [1])], None),
        ("limit.size", "64 bits", lambda *_: [(np.float32, [2**40] * 2)], None),
        ("plugin.shape", "more outputs", lambda *_: [], None),
        ("plugin.shape", "KeyError: 'size'", lambda _, attributes: attributes["size"], None),
        ("plugin.compute", "promised float32[4]", like_input, lambda inputs, _: [inputs[0][:2]]),
        ("plugin.compute", "a list", like_input, lambda inputs, _: inputs[0]),
    ],
)
def test_a_faulty_operator_gets_a_clear_error(rule, words, shape, compute):
    with pytest.raises(goldref.Error) as caught:
        run_custom(goldref.CustomOp("com.example", "Op", shape, compute), "Op", [X])
    assert (caught.value.rule, caught.value.node, words in str(caught.value)) == (rule, "culprit", True), caught.value


def test_ctrl_c_in_a_python_operator_stays_ctrl_c():
    def interrupted(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_custom(goldref.CustomOp("com.example", "Op", like_input, interrupted), "Op", [X])


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        ("plugin.symbol", "int other;"),
        (
            "plugin.abi",
            "const goldref_plugin* goldref_plugin_table(void) { static goldref_plugin t = {2}; return &t; }",
        ),
        (
            "plugin.table",
            "const goldref_plugin* goldref_plugin_table(void) { static goldref_plugin t = {1, 1}; return &t; }",
        ),
        ("plugin.load", "void absent(void); void call(void) { absent(); }"),
    ],
)
def test_a_faulty_library_gets_a_clear_error(rule, code, tmp_path):
    line = ["cc", "-shared", "-fPIC", f"-I{goldref.get_include()}", "-xc", "-", "-o", "faulty.so"]
    subprocess.run(line, input=f"#include <goldref/custom_op.h>\n{code}", text=True, cwd=tmp_path, check=True)
    result = command("validate", SCALED, "--plugin", "faulty.so", cwd=tmp_path)
    assert (result.returncode, f"[{rule}]" in result.stderr, "'faulty.so'" in result.stderr) == (2, True, True)


def test_all_unknown_operators_are_reported_and_the_rest_is_still_validated():
    graph = "g (float[2, 3] x) => (float[] c) { a = vendor.First(x)  b = other.Second(a)  c = MatMul(x, x) }"
    first, second, third = goldref.validate(parse(graph, imports=', "vendor": 1, "other": 3'))
    assert [(d.rule, d.domain) for d in (first, second)] == [("support.custom", "vendor"), ("support.custom", "other")]
    assert ("--plugin" in first.message, third.rule) == (True, "matmul.inner")

"""How a numerics profile is read, and which nodes it reaches."""

import json
import re

import jsonschema
import numpy as np
import onnx
import pytest

import goldref
from support import ROOT, command, node_model, parse, run

SCHEMA = json.loads((ROOT / "schemas/profile.schema.json").read_text())
HALF = "float16-sequential"

# Each product is 2049 if it is summed exactly, and 2048 in float16.
PRODUCTS = parse("""g (float[1, 2] a, float[2, 1] b, bool yes)
    => (float[1, 1] p, float[1, 1] q, float[1, 1] r, float[1, 1] s) {
    [first] p = MatMul(a, b)
    q = MatMul(a, b)
    [third] r = Gemm(a, b)
    [choice] s = If(yes) <then_branch = t () => (float[1, 1] u) { [first] u = MatMul(a, b) },
                          else_branch = e () => (float[1, 1] v) { [rectify] v = Relu(p) }> }""")
FEEDS = {"a": np.float32([[2048, 1]]), "b": np.float32([[1], [1]]), "yes": np.array(True)}


@pytest.mark.parametrize(
    ("profile", "rounded"),
    [
        ({}, ""),
        ({"format_version": 1, "description": "all", "model": HALF}, "pqrs"),
        ({"operators": {"MatMul": HALF, "Conv": HALF}}, "pqs"),
        ({"model": HALF, "operators": {"MatMul": "exact"}}, "r"),
        ({"model": HALF, "operators": {"MatMul": {"requantizer": "exact"}}}, "pqrs"),
        ({"model": HALF, "operators": {"MatMul": {"float_sums": {"accumulator": "float32"}}}}, "r"),
        ({"nodes": {"first": HALF}}, "ps"),
        ({"nodes": {"#1": HALF}}, "q"),
        ({"nodes": {"first": HALF, "choice/then_branch/first": "exact"}}, "p"),
        ({"operators": {"MatMul": HALF}, "nodes": {"first": {"float_sums": "exact"}, "third": HALF}}, "qr"),
        ({"model": "onnxruntime-int8", "nodes": {"rectify": "exact"}}, ""),
    ],
    ids=str,
)
def test_the_narrowest_level_decides(profile, rounded):
    jsonschema.validate(profile, SCHEMA)
    results = goldref.Session(PRODUCTS, numerics=profile).run(None, FEEDS)
    assert [result.item() for result in results] == [2048 if name in rounded else 2049 for name in "pqrs"]


UNNAMED = parse(
    """g (float[1, 2] a, float[2, 1] b, bool yes) => (float[1, 1] p, float[1, 1] q, float[1, 1] r) {
    p = MatMul(a, b)
    [call] q = local.Product(a, b)
    [choice] r = If(yes) <then_branch = t () => (float[1, 1] u) { u = MatMul(a, b) },
                          else_branch = e () => (float[1, 1] v) { v = Relu(p) }> }
    <domain: "local", opset_import: ["": 24]> Product (a, b) => (c) { c = MatMul(a, b) }""",
    imports=', "local": 1',
)


@pytest.mark.parametrize(("node", "rounded"), [("#0", "p"), ("call/#0", "q"), ("choice/then_branch/#0", "r")])
def test_a_position_names_one_node(node, rounded):
    results = goldref.Session(UNNAMED, numerics={"nodes": {node: HALF}}).run(None, FEEDS)
    assert [result.item() for result in results] == [2048 if name == rounded else 2049 for name in "pqr"]


@pytest.mark.parametrize("node", ["call", "choice"])
@pytest.mark.parametrize("model", [HALF, "onnxruntime-int8", "onnx-function-bodies", {"integer_sums": {}}], ids=str)
def test_a_node_cannot_exempt_those_inside_it(node, model):
    with pytest.raises(goldref.InputError, match="nodes inside") as caught:
        goldref.Session(UNNAMED, numerics={"model": model, "nodes": {node: "exact"}})
    assert (caught.value.rule, caught.value.node) == ("numerics.stage", node)


def test_a_profile_as_text_may_start_with_blanks():
    assert run("MatMul", FEEDS["a"], FEEDS["b"], numerics=f'\n  {{"model": "{HALF}"}}') == 2048


def test_constants_are_folded_with_their_datapath():
    model = parse("g () => (float y) <float[2] a = {2048, 1}, float[2] b = {1, 1}> { y = MatMul(a, b) }")
    assert goldref.Session(model, numerics=HALF).run(None, {})[0] == 2048


def test_integers_are_not_summed_as_floats():
    assert run("MatMul", np.int32([2048, 1]), np.int32([1, 1]), numerics=HALF) == 2049


def sums(**settings):
    return {"model": {"float_sums": settings}}


@pytest.mark.parametrize(
    ("profile", "rule", "named"),
    [
        ({"modle": HALF}, "numerics.key", "modle"),
        ({"model": {"float_sum": {}}}, "numerics.key", "model.float_sum"),
        (sums(acumulator="float16"), "numerics.key", "model.float_sums.acumulator"),
        (sums(lanes=4), "numerics.key", "lanes"),
        (sums(order="lanes"), "numerics.key", "lanes is missing"),
        (sums(order="lanes", lanes=4, block=4), "numerics.key", "block"),
        (sums(order="exact-blocks", block=0), "numerics.value", "from 1 to 4096"),
        (sums(order="exact-blocks", block=2**64 - 1), "numerics.value", "from 1 to 4096"),
        (sums(accumulator="int8"), "numerics.value", "int8"),
        (sums(accumulator={"exponent_bits": 11, "mantissa_bits": 3}), "numerics.value", "exponent_bits"),
        (sums(flush_inputs="yes"), "numerics.value", "flush_inputs"),
        ({"model": {"float_sums": "fast"}}, "numerics.value", "fast"),
        ({"model": {"integer_sums": {"bits": 24.5}}}, "numerics.value", "24.5"),
        ({"model": {"requantizer": {"multiplier": "float32", "rounding": "double"}}}, "numerics.key", "rounding"),
        ({"model": "float33-fma"}, "numerics.value", "float32-fma"),
        ({"nodes": ["first"]}, "numerics.value", "nodes is an array"),
        ({"format_version": 2, "new": 1}, "numerics.value", "format_version is 2"),
    ],
    ids=str,
)
def test_a_malformed_profile_is_refused_as_its_schema_says(profile, rule, named):
    assert not jsonschema.Draft202012Validator(SCHEMA).is_valid(profile)
    with pytest.raises(goldref.InputError, match=re.escape(named)) as caught:
        goldref.Session(PRODUCTS, numerics=profile)
    assert caught.value.rule == rule


@pytest.mark.parametrize(
    ("numerics", "rule", "named"),
    [
        ("float32", "usage.numerics", "float32-sequential"),
        ('{"model": ', "numerics.syntax", "line 1"),
        ('{"model": ' + "[" * 10**6, "numerics.syntax", "nested"),
        ('{"model": "exact", "model": "exact"}', "numerics.key", '"model" twice'),
        ({"nodes": {"frist": HALF}}, "numerics.node", "frist"),
        ({"operators": {"Matmul": HALF}}, "numerics.operator", "Matmul"),
        ({"operators": {"Relu": HALF}}, "numerics.stage", "'rectify'"),
        ({"nodes": {"choice": HALF}}, "numerics.stage", "'choice'"),
        ({"nodes": {"third": "onnxruntime-int8"}}, "numerics.stage", "requantizer"),
        ({"nodes": {"third": {"integer_sums": {}}}}, "numerics.stage", "integer_sums"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_no_setting_is_ignored(numerics, rule, named):
    with pytest.raises(goldref.InputError, match=re.escape(named)) as caught:
        goldref.Session(PRODUCTS, numerics=numerics)
    assert caught.value.rule == rule


ONE, BYTE = np.ones((1, 1), np.float32), np.ones((1, 1), np.int8)


@pytest.mark.parametrize(
    ("rule", "op", "inputs", "attributes", "numerics"),
    [
        ("numerics.bias", "Gemm", [ONE] * 3, {"alpha": 2.0}, sums(bias="first")),
        ("numerics.stage", "MatMul", [ONE.astype(np.int32)] * 2, {}, {"operators": {"MatMul": HALF}}),
        ("numerics.stage", "MatMulInteger", [BYTE] * 2, {}, {"nodes": {"culprit": "onnxruntime-int8"}}),
        (
            "numerics.multiplier",
            "QLinearMatMul",
            [BYTE, np.float32(1), np.int8(0)] * 2 + [np.float32(0), np.int8(0)],
            {},
            {"model": {"requantizer": {"multiplier": "fixed-point"}}},
        ),
    ],
)
def test_a_setting_that_a_node_cannot_honour(rule, op, inputs, attributes, numerics):
    with pytest.raises(goldref.InputError) as caught:
        run(op, *inputs, numerics=numerics, **attributes)
    assert (caught.value.rule, caught.value.node) == (rule, "culprit")


def test_the_command_takes_a_file_and_records_it(tmp_path):
    profile = {"format_version": 1, "model": {"integer_sums": {"bits": 8}}}
    (tmp_path / "npu.json").write_bytes(b"\xef\xbb\xbf" + json.dumps(profile, indent=2).replace("\n", "\r\n").encode())
    model, feeds = node_model("MatMulInteger", [np.int8([[100, 100]]), np.int8([[1], [1]])])
    onnx.save(model, tmp_path / "model.onnx")
    for name, value in feeds.items():
        np.save(tmp_path / f"{name}.npy", value)
    line = ["run", "model.onnx", "-i", "x0.npy", "x1.npy", "-o", "out", "--numerics", "npu.json", "--accumulators"]
    result = command(*line, cwd=tmp_path)
    assert (result.returncode, "1 of 1 sums overflow 8 bits" in result.stderr) == (0, True), result.stderr
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    assert manifest["numerics"] == profile
    assert [overflow["node"] for overflow in manifest["overflows"]] == ["culprit"]
    assert manifest["accumulators"] == [{"name": "y0", "lowest": 0, "highest": 200, "bits": 9}]
    assert [
        np.load(tmp_path / "out" / entry["file"]).item() for entry in manifest["outputs"] + manifest["tensors"]
    ] == [-56, -56]
    assert command("validate", "model.onnx", "--numerics", "fast", cwd=tmp_path).returncode == 2


def test_the_manual_lists_the_operators_of_each_stage():
    operators, manual = (
        json.loads(command("ops", "--json").stdout)["operators"],
        (ROOT / "docs/datapaths.md").read_text(),
    )
    for stage in ("float_sums", "integer_sums", "requantizer"):
        (listed,) = re.findall(rf"^\| `{stage}` \| (.*) \|$", manual, re.M)
        assert listed.split(", ") == sorted({op["name"] for op in operators if stage in op.get("stages", [])})


def test_the_profiles_in_the_manual_are_valid():
    profiles = re.findall(r"^```json\n(.*?)^```", (ROOT / "docs/datapaths.md").read_text(), re.S | re.M)
    assert profiles
    for text in profiles:
        jsonschema.validate(json.loads(text), SCHEMA)
        goldref.Session(parse("g (float[1] x) => (float y) { [classifier] y = MatMul(x, x) }"), numerics=text)

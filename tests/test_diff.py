"""`diff` tells a fault from the loss of precision, and says what it could not pair."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import faults
import goldref
from command_support import assert_fails, checked_json
from conversions import CONVERSIONS, renamed
from support import command, parse

pytestmark = pytest.mark.filterwarnings("ignore::goldref.ModelWarning")

F = np.float32


def model_of(graph, **weights):
    model = parse(graph)
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(w), name) for name, w in weights.items())
    return model


def diff(first, second, feeds, **options):
    report = goldref.diff(first, second, feeds, **options)
    checked_json(json.dumps(report), "report")
    return report


def blamed(report):
    return [(fault["node"], fault["kind"]) for fault in report.faults]


@pytest.mark.parametrize(
    "seeds", [range(300), range(faults.HELD_OUT, faults.HELD_OUT + 306)], ids=["tuning", "held out"]
)
def test_the_first_node_blamed_is_the_right_one(seeds):
    cases = [(seed, case) for seed in seeds if (case := faults.planted(seed)).changes_tensor]
    first = {seed: goldref.diff(case.original, case.faulty, case.feeds, threads=1).faults[:1] for seed, case in cases}
    missed = [seed for seed, case in cases if not any(fault["node"] in case.culprits for fault in first[seed])]
    print(f"{len(cases) - len(missed)} of {len(cases)} are right; missed: {missed}")
    assert len(cases) >= 300
    assert len(missed) <= 0.02 * len(cases)


@pytest.mark.parametrize("conversion", CONVERSIONS)
@pytest.mark.parametrize(("network", "draw"), [("cnn", 4), ("transformer", 2), ("transformer", 3)])
def test_a_clean_conversion_passes_with_or_without_its_names(network, draw, conversion):
    model, feeds = faults.original(network, draw)
    converted = CONVERSIONS[conversion](model, feeds)
    for second in (converted, renamed(converted, interface=True)[0]):
        report = goldref.diff(model, second, feeds, threads=1)
        assert report["verdict"] == "passed", str(report)


@pytest.mark.parametrize(
    "conversion", ["float16", "qdq-channel-int8-folded", "qoperator-tensor-uint8-folded", "dynamic"]
)
def test_the_first_model_may_be_a_conversion_too(conversion):
    case = next(c for seed in range(300) if (c := faults.planted(seed)).conversion == conversion and not c.names_lost)
    feeds = {
        name: x.astype(np.float16) if conversion == "float16" and x.dtype == F else x for name, x in case.feeds.items()
    }
    assert diff(case.clean, case.clean, feeds)["verdict"] == "passed"
    assert diff(case.clean, case.faulty, feeds).faults[0]["node"] in case.culprits


def test_a_changed_attribute_is_found_in_int8_and_named():
    model, feeds = faults.original("cnn", 0)
    converted = CONVERSIONS["qoperator-channel-uint8-folded"](model, feeds)
    (node,) = (node for node in converted.graph.node if "LeakyRelu" in node.op_type)
    node.attribute[0].f *= 2
    (fault,) = diff(model, converted, feeds).faults
    assert [(d["node"], d["name"], d["a"], d["b"]) for d in fault["differences"]] == [
        (node.name, "alpha", "0.1", "0.2")
    ]


DENSE = "g (float[4, 8] x) => (float[4, 8] y) { [first] h = MatMul(x, v)  [second] y = MatMul(h, w) }"


@pytest.fixture
def dense(random):
    return [random.standard_normal(shape, F) for shape in [(4, 8), (8, 8), (8, 8)]]


def test_a_changed_weight_is_a_fault_even_where_no_input_shows_it(dense):
    x, v, w = dense
    x[:, 3] = 0
    changed = v.copy()
    changed[3, 5] *= F(1.001)
    (fault,) = diff(model_of(DENSE, v=v, w=w), model_of(DENSE, v=changed, w=w), {"x": x}).faults
    assert (fault["node"], fault["kind"], fault["picture"]["worst"]["index"]) == ("first", "weights", [3, 5])


def test_two_faults_are_both_found(dense):
    x, v, w = dense
    report = diff(model_of(DENSE, v=v, w=w), model_of(DENSE, v=v + 1, w=w.T), {"x": x})
    assert [fault["node"] for fault in report.faults] == ["first", "second"]


def test_a_factor_may_move_from_one_node_to_another(dense):
    x, v, w = dense
    graph = "g (float[4, 8] x) => (float[4, 8] y) {{ {} }}"
    first = model_of(graph.format("h = MatMul(x, v)  s = Mul(h, c)  y = Tanh(s)"), v=v, c=F(0.3))
    second = model_of(graph.format("h = MatMul(x, v)  y = Tanh(h)"), v=v * F(0.3))
    assert diff(first, second, {"x": x})["verdict"] == "passed"
    factors = F(1 + np.arange(8))
    balanced = model_of(DENSE, v=v * factors, w=w / factors[:, None])
    assert diff(model_of(DENSE, v=v, w=w), balanced, {"x": x})["verdict"] == "passed"


QUANTIZED = """g (float[64] x) => (float[64] y) {
    [relu] r = Relu(x)  [write] q = QuantizeLinear(r, written, zero)  [read] y = DequantizeLinear(q, read, zero) }"""
PLAIN = model_of("g (float[64] x) => (float[64] y) { y = Relu(x) }")
RAMP = {"x": np.linspace(-1, 2.55, 64, dtype=F)}


@pytest.mark.parametrize(("written", "read", "culprit"), [(0.01, 0.012, "read"), (0.012, 0.01, "write")])
def test_of_two_scales_the_one_that_does_not_fit_is_blamed(written, read, culprit):
    second = model_of(QUANTIZED, written=F(written), read=F(read), zero=np.uint8(0))
    assert blamed(diff(PLAIN, second, RAMP)) == [(culprit, "quantization")]


def test_saturation_is_a_loss_of_precision():
    report = diff(PLAIN, model_of(QUANTIZED, written=F(0.005), read=F(0.005), zero=np.uint8(0)), RAMP)
    (layer,) = (report["layers"][i] for i in report["precision_loss"])
    y = np.maximum(RAMP["x"], 0).astype(np.float64)
    codes = np.minimum(np.round(y / 0.005), 255) * 0.005
    assert (report["verdict"], layer["node"]) == ("passed", "relu")
    assert layer["saturation"] == pytest.approx((y > 1.28).mean(), abs=1e-3)
    assert (
        layer["sqnr"]
        == layer["own_sqnr"]
        == pytest.approx(10 * np.log10((y**2).sum() / ((y - codes) ** 2).sum()), abs=0.01)
    )
    assert layer["cosine"] == pytest.approx(y @ codes / np.linalg.norm(y) / np.linalg.norm(codes), abs=1e-5)


def test_a_dropped_relu_passes_only_if_the_quantization_does_its_work():
    graph = QUANTIZED.replace("[relu] r = Relu(x)", "[tanh] r = Tanh(x)")
    first = model_of("g (float[64] x) => (float[64] y) { t = Tanh(x)  y = Relu(t) }")
    for zero, verdict in [(0, "passed"), (9, "faulty")]:
        second = model_of(graph, written=F(0.01), read=F(0.01), zero=np.uint8(zero))
        assert diff(first, second, RAMP)["verdict"] == verdict


def in_both_floats(graph):
    return [model_of(graph.replace("T", name)) for name in ("float", "float16")]


def test_an_overflow_of_float16_is_a_loss_of_precision():
    first, second = in_both_floats("g (T[3] x) => (T[3] y) { [square] s = Mul(x, x)  y = Sqrt(s) }")
    report = diff(first, second, {"x": F([1, 2, 300])})
    worst = report["layers"][report["precision_loss"][0]]
    assert (report["verdict"], worst["node"], worst["overflows"]) == ("passed", "square", 1)


def test_sums_that_an_accumulator_could_not_hold_are_named():
    first, second = in_both_floats("""g (T[1, 4] x, T[4, 1] w, T[4] s) => (T[1, 1] p, T[1, 4] n, T[1, 1] m) {
        [dot] p = MatMul(x, w)  [norm] n = LayerNormalization(x, s)  [mean] m = ReduceMean(x) }""")
    feeds = {"x": F([[200, -200, 100, -100]]), "w": np.full((4, 1), 128, F), "s": np.ones(4, F)}
    report = diff(first, second, feeds)
    assert report["verdict"] == "passed"
    assert [(risk["node"], risk["sum"]) for risk in report["overflow_risks"]] == [("dot", 76800), ("norm", 100000)]
    assert diff(first, first, feeds)["overflow_risks"] == []
    assert [risk["node"] for risk in diff(first, first, feeds | {"x": feeds["x"] * F(1e18)})["overflow_risks"]] == [
        "norm"
    ]


def test_an_output_without_a_partner_is_never_equivalent():
    both = model_of("g (float[64] x) => (float[64] y, float[64] z) { y = Relu(x)  [more] z = Neg(x) }")
    report = diff(both, PLAIN, RAMP)
    assert (report["verdict"], report.passed, report["unpaired"]["first"]) == ("incomplete", False, ["z"])
    report = diff(PLAIN, both, RAMP)
    assert (report["verdict"], report["unpaired"]["second"], report["unjudged_nodes"][0]["node"]) == (
        "incomplete",
        ["z"],
        "more",
    )


@pytest.mark.parametrize(
    "body",
    ["y = Abs(x)", "y = Identity(x)", "r = Relu(x)  y = Neg(r)", "s = Shape(x)  y = ConstantOfShape(s)"],
)
def test_another_function_is_a_fault(body):
    assert diff(PLAIN, model_of(f"g (float[64] x) => (float[64] y) {{ {body} }}"), RAMP)["verdict"] == "faulty"


def test_swapped_operands_are_a_fault(dense):
    graph = "g (float[4, 8] x) => (float[4, 8] y) {{ a = Tanh(x)  b = Exp(x)  [sub] y = Sub({}) }}"
    first, second = (model_of(graph.format(operands)) for operands in ("a, b", "b, a"))
    assert blamed(diff(first, second, {"x": dense[0]})) == [("sub", "values")]


def test_an_approximation_can_be_allowed():
    first, second = (
        model_of(f"g (float[64] x) => (float[64] y) {{ y = Gelu{form}(x) }}") for form in ("", '<approximate = "tanh">')
    )
    assert not diff(first, second, RAMP).passed
    assert diff(first, second, RAMP, allow="Gelu=1e-3abs").passed


def test_inputs_are_paired_by_name_or_position_and_quantized_if_need_be():
    second = model_of("g (uint8[64] codes) => (float[64] z) { z = DequantizeLinear(codes, s) }", s=F(0.01))
    assert diff(PLAIN, second, RAMP)["verdict"] == "passed"
    needy = model_of("g (float[64] x, float[64] other) => (float[64] y) { y = Max(x, other) }")
    with pytest.raises(goldref.InputError, match="'other'") as caught:
        diff(PLAIN, needy, RAMP)
    assert caught.value.rule == "diff.input"
    assert diff(PLAIN, model_of("g (float[64] x, float[2] unread) => (float[64] y) { y = Relu(x) }"), RAMP).passed


def test_sequences_and_labels_are_compared_too(dense):
    graph = """g (float[4, 8] x) => (seq(float[?, ?]) s, int64[4, 1] i) {{
        s = SplitToSequence<axis = {0}>(x)  i = ArgMax<axis = 1, select_last_index = {0}>(x) }}"""
    first, second = (model_of(graph.format(axis)) for axis in (0, 1))
    assert diff(first, first, {"x": dense[0]}).passed
    assert [fault["tensor"] for fault in diff(first, second, {"x": np.zeros((4, 8), F)}).faults] == ["s", "i"]


@pytest.mark.usefixtures("empty_folder")
def test_the_command_takes_many_samples():
    onnx.save(PLAIN, "a.onnx")
    onnx.save(model_of("g (float[64] x) => (float[64] y) { [abs] y = Abs(x) }"), "b.onnx")
    for i, x in enumerate([abs(RAMP["x"]), RAMP["x"]]):
        np.save(f"{i}.npy", x)
        Path(f"sets/test_data_set_{i}").mkdir(parents=True)
        onnx.save_tensor(numpy_helper.from_array(x), f"sets/test_data_set_{i}/input_0.pb")
    assert command("diff", "a.onnx", "b.onnx", "-i", "0.npy").returncode == 0
    for inputs in (["0.npy", "1.npy"], ["sets"]):
        result = command("diff", "a.onnx", "b.onnx", "-i", *inputs, "--json", "--html", "report.html")
        report = checked_json(result.stdout, "report")
        assert (result.returncode, report["samples"], report["faults"][0]["sample"]) == (1, 2, 1)
    assert "abs" in Path("report.html").read_text()
    assert "on 3 samples" in command("diff", "a.onnx", "a.onnx", "--random-inputs", 1, "--samples", 3).stdout


@pytest.mark.usefixtures("empty_folder")
def test_both_models_are_validated():
    for name in "ab":
        onnx.save(model_of("g (float[64] x) => (float[64] y) { y = Flatten<axis = 3>(x) }"), f"{name}.onnx")
    for name in "ab":
        assert_fails(
            3, "axis.range", f"in '{name}.onnx'", "diff", "a.onnx", "b.onnx", "--random-inputs", 1, "--html", "out"
        )
    report = checked_json(command("diff", "a.onnx", "b.onnx", "--random-inputs", 1, "--json").stdout, "report")
    assert (report["verdict"], len(report["diagnostics"])) == ("error", 2)

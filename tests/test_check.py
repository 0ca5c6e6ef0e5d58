"""`check` passes honest implementations, and names the node of a dishonest one."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import onnxruntime.backend
import pytest
from onnx.reference import ReferenceEvaluator

import goldref
from command_support import assert_fails, checked_json
from support import command, node_model, parse

F = np.float32


def verdict(op, inputs, actual, *, allow=(), numerics=None, **attributes):
    """The kind of fault that one node's output has, or None."""
    model, feeds = node_model(op, inputs, **attributes)
    report = goldref.check(model, feeds, {"y0": np.asarray(actual)}, allow=allow, numerics=numerics)
    checked_json(json.dumps(report), "report")
    return report.faults[0]["kind"] if report.faults else None


def stepped(x, steps):
    return (x.view(f"i{x.itemsize}") + steps).astype(f"i{x.itemsize}").view(x.dtype)


def summed(products, dtype=F):
    """Along axis 1, from left to right."""
    return np.cumsum(products.astype(dtype), axis=1, dtype=dtype)[:, -1]


def products_of(a, b):
    return a.astype(np.float64)[:, :, None] * b.astype(np.float64)


def pairwise(products):
    while products.shape[1] > 1:
        products = products[:, ::2].astype(F) + products[:, 1::2].astype(F)
    return products[:, 0]


ORDERS = {
    "sequential": summed,
    "backward": lambda p: summed(p[:, ::-1]),
    "pairwise": pairwise,
    "8 lanes": lambda p: summed(np.stack([summed(p[:, lane::8]) for lane in range(8)], 1)),
    "ascending": lambda p: summed(np.sort(p, 1)),
    "largest first": lambda p: summed(np.take_along_axis(p, np.argsort(-abs(p), 1), 1)),
}
DATA = {
    "normal": lambda random, shape: random.standard_normal(shape),
    "positive": lambda random, shape: random.random(shape),
    "wide": lambda random, shape: random.standard_normal(shape) * 10.0 ** random.integers(-6, 6, shape),
    "constant": lambda _, shape: np.full(shape, 0.1),
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("depth", [8, 4096])
def test_any_order_of_a_sum_passes(order, data, depth, random):
    a, b = (DATA[data](random, shape).astype(F) for shape in [(12, depth), (depth, 20)])
    assert verdict("MatMul", [a, b], ORDERS[order](products_of(a, b))) is None


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_a_narrow_type_is_summed_in_float32_unless_the_numerics_say_otherwise(dtype, random):
    a, b = (random.standard_normal(shape).astype(dtype) for shape in [(12, 512), (512, 20)])
    assert verdict("MatMul", [a, b], summed(products_of(a, b)).astype(dtype)) is None
    narrow = summed(products_of(a, b), dtype)
    assert verdict("MatMul", [a, b], narrow) == "values"
    profile = {"model": {"float_sums": {"accumulator": np.dtype(dtype).name}}}
    assert verdict("MatMul", [a, b], narrow, numerics=profile) is None


def test_a_datapath_can_be_asked_for_bit_for_bit(random):
    a, b = (random.standard_normal(shape, F) for shape in [(12, 64), (64, 20)])
    options = {"numerics": "float32-sequential", "allow": "bits"}
    assert verdict("MatMul", [a, b], summed(products_of(a, b)), **options) is None
    assert verdict("MatMul", [a, b], pairwise(products_of(a, b)), **options) == "values"


def test_statistics_catch_what_the_worst_case_lets_through(random):
    a, b = (random.random(shape, F) for shape in [(64, 4096), (4096, 64)])
    exact = a.astype(np.float64) @ b
    worst = 4096 * 2.0**-24 * exact
    assert verdict("MatMul", [a, b], (exact + worst / 100).astype(F)) == "statistics"
    assert (
        verdict("MatMul", [a, b], (exact + worst / 30 * random.choice([-1, 1], exact.shape)).astype(F)) == "statistics"
    )
    assert verdict("MatMul", [a, b], (exact + 1.1 * worst).astype(F)) == "values"


def test_a_dropped_term_is_a_fault(random):
    a, b = (random.standard_normal(shape, F) for shape in [(12, 1024), (1024, 20)])
    assert verdict("MatMul", [a, b], a[:, 1:] @ b[1:]) == "values"


@pytest.mark.parametrize(("right", "wrong"), [(100000, 100099), (2**62, 2**62 + 1)])
def test_integers_are_exact(right, wrong):
    inputs = [np.array([right]), np.array([0])]
    assert verdict("Add", inputs, [right]) is None
    assert verdict("Add", inputs, [wrong]) == "values"


def test_data_movement_and_single_operations_are_exact():
    x = np.array([1.5, np.nan, -np.inf, 0], F)
    assert verdict("Identity", [x], np.array([1.5, -np.nan, -np.inf, -0.0], F)) is None
    assert verdict("Identity", [x], np.array([1.5, np.nan, -np.inf, -0.0], F), allow="bits") == "values"
    assert verdict("Identity", [x[:1]], stepped(x[:1], 1)) == "values"
    assert verdict("Add", [x[:1], x[:1]], stepped(2 * x[:1], 1)) == "values"
    assert verdict("Identity", [np.array(["a", "b"], object)], np.array(["a", "c"], object)) == "values"


@pytest.mark.parametrize(
    ("op", "x", "honest", "wrong"),
    [
        ("Exp", 1, np.e * (1 + 4e-7), np.e * (1 + 1e-5)),
        ("Exp", 100, np.inf, 3e38),
        ("Exp", -90, 0, 1e-36),
        ("Expm1", 1e-8, 1.0000001e-8, 0),
        ("Log1p", 1e-8, 1.0000001e-8, 0),
        ("Sigmoid", -20, 0, 1e-5),
        ("Gelu", -6, 0, -1e-4),
        ("Log", -1, np.nan, 0),
        ("Sqrt", 1e-20, 1e-10, 0),
    ],
)
def test_functions_have_a_few_ulp_and_a_floor(op, x, honest, wrong):
    assert verdict(op, [F([x])], F([honest]), opset=29) is None
    assert verdict(op, [F([x])], F([wrong]), opset=29) == "values"


@pytest.mark.parametrize(
    ("op", "shapes", "others", "attributes"),
    [
        ("GeGLU", [(50,), (50,)], [], {}),
        ("Gemm", [(3, 40, 2), (40, 5), (5,)], [], {"transA": 1}),
        ("GroupedMatMul", [(2, 40), (3, 40, 5)], [np.int64([[2, 0], [2, 1]])], {}),
        ("LogCumSumExp", [(200, 2)], [], {}),
        ("DequantizePacked", [], [np.arange(18, dtype=np.uint8) + 50], {"format": "gguf:q4_0", "shape": [32]}),
    ],
)
def test_a_bound_passes_the_reference_and_little_more(op, shapes, others, attributes, random):
    inputs = [*(random.standard_normal(shape, F) for shape in shapes), *others]
    model, feeds = node_model(op, inputs, opset=29, **attributes)
    (y,) = ReferenceEvaluator(model).run(None, feeds)
    assert verdict(op, inputs, y, opset=29, **attributes) is None
    assert verdict(op, inputs, y * F(1.0005), opset=29, **attributes) == "values"


def test_a_requantizer_may_differ_only_near_a_tie():
    a, b, one, zero = np.int8([[50], [60], [75]]), np.int8([[1]]), F(1), np.int8(0)
    inputs = [a, one, zero, b, one, zero, F(20), zero]  # 2.5, 3 and 3.75
    for codes, kind in [([2, 3, 4], None), ([3, 3, 4], None), ([4, 3, 4], "values"), ([2, 4, 4], "values")]:
        assert verdict("QLinearMatMul", inputs, np.int8(codes)[:, None]) == kind
    assert verdict("QLinearMatMul", inputs, np.int8([[2], [3], [3]])) == "values"
    assert verdict("QuantizeLinear", [F([2.5, 2.49]), one, zero], np.int8([3, 2])) is None
    assert verdict("QuantizeLinear", [F([2.5, 2.49]), one, zero], np.int8([2, 3])) == "values"


@pytest.mark.parametrize("rounding", ["single", "double"])
def test_fixed_point_requantizers_pass(rounding, random):
    a, b = (random.integers(-128, 128, shape, np.int8) for shape in [(200, 16), (16, 50)])
    inputs = [a, F(0.02), np.int8(3), b, F(0.03), np.int8(0), F(0.11), np.int8(-5)]
    model, feeds = node_model("QLinearMatMul", inputs)
    numerics = {"model": {"requantizer": {"multiplier": "fixed-point", "rounding": rounding}}}
    assert verdict("QLinearMatMul", inputs, goldref.Session(model, numerics=numerics).run(None, feeds)[0]) is None


@pytest.mark.parametrize(
    ("allow", "kind"),
    [
        ((), None),
        ("bits", "values"),
        ("Exp=3ulp", None),
        ("Exp=2ulp", "values"),
        ("1e-6rel", None),
        ("1ulp+1e-6abs", None),
    ],
)
def test_users_can_override_a_bound(allow, kind):
    assert verdict("Exp", [F([1])], stepped(F([np.e]), 3), allow=allow) == kind


@pytest.mark.parametrize("allow", ["Exp=", "3", "-1ulp", "1ulp+", "Epx=1ulp", "nanrel"])
def test_a_wrong_override_is_refused(allow):
    with pytest.raises(goldref.InputError) as caught:
        verdict("Exp", [F([1])], F([1]), allow=allow)
    assert caught.value.rule == "usage.allow"


def test_a_wrong_type_or_shape_is_a_fault():
    assert verdict("Relu", [F([1, 2])], np.float64([1, 2])) == "type"
    assert verdict("Relu", [F([1, 2])], F([[1, 2]])) == "shape"


def test_what_the_specification_leaves_open_is_not_judged():
    for op, inputs, actual in [("RandomUniformLike", [F([0, 0])], F([0.1, 0.2])), ("Div", [np.int32([1])] * 2, [1])]:
        model, feeds = node_model(op, inputs)
        feeds["x1" if op == "Div" else "x0"] = inputs[0] * 0
        report = goldref.check(model, feeds, {"y0": np.asarray(actual, inputs[0].dtype)})
        assert (report["verdict"], report["layers"][0]["verdict"], report.passed) == ("incomplete", "unjudged", True)


CHAIN = parse("""g (float[16, 32] x, float[32, 32] w) => (float[16, 32] e) {
    [first] a = MatMul(x, w)  [second] b = LeakyRelu<alpha = 0.1>(a)  [third] c = MatMul(b, w)
    [fourth] d = Tanh(c)  [fifth] e = Softmax(d) }""")


def chain(random, alpha=0.1):
    x, w = random.standard_normal((16, 32), F), random.standard_normal((32, 32), F) / 6
    a = x @ w
    b = np.where(a < 0, F(alpha) * a, a)
    d = np.tanh(c := b @ w)
    return {"x": x, "w": w}, {"a": a, "b": b, "c": c, "d": d, "e": np.exp(d) / np.exp(d).sum(1, keepdims=True)}


def test_an_early_fault_does_not_condemn_later_nodes(random):
    (fault,) = goldref.check(CHAIN, *chain(random, 0.2)).faults
    assert (fault["node"], fault["tensor"], fault["picture"]["shape"]) == ("second", "b", [16, 32])


@pytest.mark.parametrize(
    ("dumped", "region"), [("ace", ["second", "third"]), ("e", ["first", "second", "third", "fourth", "fifth"])]
)
def test_the_nodes_between_dumps_are_judged_together(dumped, region, random):
    for alpha in (0.1, 0.1001):
        feeds, tensors = chain(random, alpha)
        report = goldref.check(CHAIN, feeds, {name: tensors[name] for name in dumped})
        assert [[node["node"] for node in fault["region"]] for fault in report.faults] == [region] * (alpha != 0.1)
        assert f"{len(region)} nodes up to {region[-1]}" in str(report)


def test_nodes_after_the_last_dump_are_named(random):
    feeds, tensors = chain(random)
    report = goldref.check(CHAIN, feeds, {"c": tensors["c"], "stray": F(0)})
    assert (report["verdict"], report["unpaired"]["second"]) == ("incomplete", ["stray"])
    assert [node["node"] for node in report["unjudged_nodes"]] == ["fourth", "fifth"]


def test_a_mask_does_not_excuse_the_other_elements(random):
    model = parse("g (float[8, 8] x, float[8] m) => (float[64] z) <int64[1] s = {64}> "
                  "{ p = MatMul(x, x)  y = Add(p, m)  z = Reshape(y, s) }")  # fmt: skip
    x, mask = random.standard_normal((8, 8), F), F([0] * 4 + [-1e30] * 4)
    assert goldref.check(model, {"x": x, "m": mask}, {"z": (x @ x + mask).ravel()}).passed
    assert not goldref.check(model, {"x": x, "m": mask}, {"z": (x @ x * F(1.001) + mask).ravel()}).passed


def test_a_wrong_index_leaves_its_reader_unjudged():
    model = parse("g (float[3] x, int64[1] i) => (float[1] y) { [abs] j = Abs(i)  y = Gather(x, j) }")
    report = goldref.check(model, {"x": F([1, 2, 3]), "i": np.array([-1])}, {"j": np.array([9]), "y": F([0])})
    assert [layer["verdict"] for layer in report["layers"]] == ["faulty", "unjudged"]


def test_the_picture_shows_where(random):
    x = random.random((1, 3, 130, 4), F)
    wrong = x.copy()
    wrong[0, 1, :2] += 1
    picture = goldref.check(*node_model("Relu", [x]), {"y0": wrong}).faults[0]["picture"]
    assert (picture["wrong"], picture["histogram"]["wrong"][-1], picture["histogram"]["counts"][20]) == (
        8,
        8,
        x.size - 8,
    )
    assert (picture["plane"]["axes"], picture["plane"]["cells"]) == ([2, 3], [64, 4])
    assert picture["plane"]["shares"] == [0.222] * 4 + [0] * 252  # 2 of the cell's 3 rows, in 1 of 3 channels
    assert picture["profiles"][0]["shares"] == [0, 0.0154, 0]


class DoublesAlpha:
    """An onnx.backend with a fault."""

    @staticmethod
    def prepare(model):
        model.graph.node[1].attribute[0].f *= 2
        return onnxruntime.backend.prepare(model)


def test_one_call_checks_a_session_or_a_backend(random):
    samples = [chain(random)[0] for _ in range(2)]
    session = onnxruntime.InferenceSession(CHAIN.SerializeToString())
    for implementation in (session, onnxruntime.backend, ReferenceEvaluator(CHAIN)):
        report = goldref.check(CHAIN, samples, implementation)
        assert (report["verdict"], report["samples"], len(report["layers"])) == ("passed", 2, 5)
    assert len(goldref.check(CHAIN, samples, session, expose=False)["layers"]) == 1
    assert [fault["node"] for fault in goldref.check(CHAIN, samples, DoublesAlpha).faults] == ["second"]
    with pytest.raises(TypeError, match="cannot get tensors"):
        goldref.check(CHAIN, samples, 3)


@pytest.mark.usefixtures("empty_folder")
class TestCommand:
    @pytest.fixture(autouse=True)
    def files(self, random, empty_folder):
        onnx.save(CHAIN, "model.onnx")
        for name, alpha in [("good", 0.1), ("bad", 0.2)]:
            feeds, tensors = chain(random, alpha)
            np.savez(f"{name}.npz", **feeds)
            Path(name).mkdir()
            for tensor, array in tensors.items():
                np.save(f"{name}/{tensor}.npy", array)

    def test_a_folder_of_tensors(self):
        assert command("check", "model.onnx", "-i", "good.npz", "--against", "good").returncode == 0
        result = command("check", "model.onnx", "-i", "bad.npz", "--against", "bad")
        assert (result.returncode, "fault at second (LeakyRelu)" in result.stdout) == (1, True)

    def test_several_samples(self):
        result = command("check", "model.onnx", "-i", "good.npz", "bad.npz", "--against", "good", "bad", "--json")
        report = checked_json(result.stdout, "report")
        assert [(fault["node"], fault["sample"]) for fault in report["faults"]] == [("second", 1)]
        assert_fails(
            2, "usage.samples", "2 samples", "check", "model.onnx", "-i", "good.npz", "bad.npz", "--against", "good"
        )

    @pytest.mark.parametrize("form", ["npy", "hex"])
    def test_a_run_has_its_own_inputs(self, form):
        command("run", "model.onnx", "-i", "good.npz", "--dump", "all", "--format", form, "-o", "run", check=True)
        assert command("check", "model.onnx", "--against", "run", "--allow", "bits").returncode == 0

    def test_raw_files_take_their_types_from_the_model(self):
        Path("raw").mkdir()
        np.load("bad/b.npy").tofile("raw/b.raw")
        result = command("check", "model.onnx", "-i", "bad.npz", "--against", "raw", "--json")
        assert json.loads(result.stdout)["faults"][0]["picture"]["shape"] == [16, 32]

    def test_nothing_to_judge_is_an_error(self):
        assert_fails(2, "check.empty", "first is", "check", "model.onnx", "-i", "good.npz", "--against", "good.npz")

    def test_a_page_that_cannot_be_written(self):
        line = ["check", "model.onnx", "-i", "good.npz", "--against", "good", "--html"]
        assert_fails(2, "file.write", "absent/report.html", *line, "absent/report.html")


def test_a_name_cannot_move_the_cursor():
    model, feeds = node_model("Relu", [F([1])])
    model.graph.node[0].name = "a\x1b[2J\nb"
    assert "\x1b" not in str(goldref.check(model, feeds, {"y0": F([2])}))

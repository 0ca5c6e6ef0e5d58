"""The operators of ai.onnx.ml, against an exact rendering of docs/operators/ml.md."""

import itertools
import math

import numpy as np
import pytest
from onnx import helper, numpy_helper

import goldref
import oracle
from generated import code_of, drawn_cases
from oracle_ml import F32, INF, NAN, PREDICTORS, TRANSFORMS, labels_of, probit
from support import assert_refused, assert_same_bits, check_bits, ints, node_model, on_every_target, run

ML = {"domain": "ai.onnx.ml", "opset": 4}
each_feature_type = pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64])


def f32(*values):
    return np.array(values, np.float32)


def words(*values):
    return np.array(values, object)


def as_attribute(value):
    return numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value


def ml(op, *inputs, **arguments):
    return run(op, *inputs, **ML | arguments)


def features(random, shape, dtype):
    """Of many magnitudes, with ties, zeros and the ends of the type."""
    if np.issubdtype(dtype, np.integer):
        limits = np.iinfo(dtype)
        x = random.integers(limits.min, limits.max, shape, dtype) >> random.integers(0, limits.bits, shape, dtype)
        specials = [0, limits.min, limits.max]
    else:
        x = (random.standard_normal(shape) * 2.0 ** random.choice([0, 0, 0, 20, -20, 120, -140], shape)).astype(dtype)
        specials = [0.0, -0.0, 1.0, 2.0**-24, INF, NAN]
    rare = random.random(shape) < 0.15 / shape[-1] * min(shape[-1], 3)
    x[rare] = random.choice(np.array(specials, dtype), rare.sum())
    return x


def test_lookups():
    names = {"cats_strings": ["a", "b", "a"], "cats_int64s": [7, -(2**63), 9]}
    assert ml("CategoryMapper", words("a", "b", ""), **names).tolist() == [9, -(2**63), -1]
    assert ml("CategoryMapper", ints(7, 8), default_string="?", **names).tolist() == ["a", "?"]
    assert ml("LabelEncoder", ints(1, -1, 2), classes_strings=["a", "b"], opset=1).tolist() == [
        "b",
        "_Unused",
        "_Unused",
    ]
    assert ml(
        "LabelEncoder", words("b", "c"), classes_strings=["a", "b"], default_int64=2**63 - 1, opset=1
    ).tolist() == [1, 2**63 - 1]
    assert_same_bits(ml("LabelEncoder", ints(5), keys_int64s=[1], values_floats=[1.0]), f32(-0.0))


@pytest.mark.parametrize(("opset", "expected"), [(2, [1, -1, 2, -1]), (4, [1, 1, 2, 2])])
def test_float_keys_match_by_bits_and_later_by_value(opset, expected):
    x = f32(NAN, -NAN, 0.0, -0.0)
    assert ml("LabelEncoder", x, keys_floats=[NAN, 0.0], values_int64s=[1, 2], opset=opset).tolist() == expected


def test_one_hot_truncates_and_finds_no_category_for_what_no_integer_holds():
    y = ml("OneHotEncoder", f32(-0.9, 1.9, NAN, INF, 5), cats_int64s=[1, 0, 2**63 - 1])
    assert y.tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0], [0, 0, 0], [0, 0, 0]]


def test_selecting_and_joining_features():
    assert ml("ArrayFeatureExtractor", words("a", "b"), ints([1], [1], [0])).tolist() == [["b", "b", "a"]]
    joined = ml("FeatureVectorizer", ints(1, 2, 3), ints([2**60 + 2**36 + 1]), inputdimensions=[2, 2])
    assert joined.tolist() == [[1, 2, 2**60 + 2**37, 0]]
    assert ml("FeatureVectorizer", f32(1, 2), f32(3)).tolist() == [[1, 2, 3]]


def run_on_map(op, type_name, entries, **attributes):
    model, _ = node_model(op, [f32(0)], **ML | attributes)
    key, value = map(code_of, type_name.split(","))
    model.graph.input[0].type.CopyFrom(helper.make_map_type_proto(key, helper.make_tensor_type_proto(value, [])))
    return goldref.Session(model).run(None, {"x0": entries})[0].tolist()


def test_maps_become_tensors():
    assert run_on_map("CastMap", "map(int64, float)", {5: 0.1, -(2**63): 2.0}, cast_to="TO_STRING") == ["2", "0.1"]
    assert run_on_map("CastMap", "map(int64, float)", {}) == []
    sparse = {"map_form": "SPARSE", "max_map": 3, "cast_to": "TO_INT64"}
    assert run_on_map("CastMap", "map(int64, string)", {2: "7", 0: "-1"}, **sparse) == [-1, 0, 7]
    with pytest.warns(goldref.UnpredictableWarning, match="cast.range"):
        assert run_on_map("CastMap", "map(int64, float)", {1: NAN}, **sparse) == [0, 0, 0]
    vocabulary = {"string_vocabulary": ["a", "c", "b", "z"]}
    assert run_on_map("DictVectorizer", "map(string, int64)", {"c": 8, "a": 4}, **vocabulary) == [[4, 8, 0, 0]]


@pytest.mark.parametrize(
    ("rule", "op", "attributes"),
    [
        ("attribute.value", "CastMap", {"map_form": "SPARSE", "max_map": -1}),
        ("ml.key-type", "DictVectorizer", {"string_vocabulary": ["a"]}),
        ("ml.unknown-key", "CastMap", {"map_form": "SPARSE", "max_map": 2}),
        ("ml.unknown-key", "DictVectorizer", {"int64_vocabulary": [1]}),
    ],
)
def test_map_rule(rule, op, attributes):
    with pytest.raises(goldref.InvalidError) as caught:
        run_on_map(op, "map(int64, float)", {2: 1.0}, **attributes)
    assert (caught.value.rule, caught.value.node) == (rule, "culprit")


def test_rows_become_maps():
    assert ml("ZipMap", f32([1, 2], [3, 4]), classlabels_strings=["b", "a"]) == [{"b": 1, "a": 2}, {"b": 3, "a": 4}]
    assert ml("ZipMap", f32(1), classlabels_int64s=[-5]) == [{-5: 1}]
    assert ml("ZipMap", np.zeros((0, 1), F32), classlabels_int64s=[0]) == []


def test_comparisons_are_exact():
    assert ml("Binarizer", ints(2**60, 2**60 + 1, 2**60 - 1), threshold=2.0**60).tolist() == [0, 1, 0]
    assert ml("Binarizer", np.array([NAN, 0.1, 0.11]), threshold=0.1).tolist() == [0, 0, 1]
    assert ml("Imputer", np.int32([0, 1]), imputed_value_int64s=[5], replaced_value_int64=2**32).tolist() == [0, 1]


def test_imputer_lines_its_values_up_with_long_inputs(random):
    x = random.choice(f32(NAN, -NAN, 1, 2), (500, 7))
    y = ml("Imputer", x, imputed_value_floats=np.arange(7.0).tolist(), replaced_value_float=NAN)
    assert_same_bits(y, np.where(np.isnan(x), np.arange(7, dtype=np.float32), x))


@each_feature_type
def test_scaler_rounds_once(dtype, random):
    x, (offset, scale) = features(random, (120, 7), dtype), features(random, (2, 7), np.float32).tolist()
    x[0] = np.nan_to_num(np.clip(offset, -1e9, 1e9))
    pairs = itertools.cycle(zip(offset, scale, strict=True))
    exact = [oracle.times(oracle.total([own, -o]), s) for own, (o, s) in zip(x.ravel().tolist(), pairs, strict=False)]
    check_bits(oracle.rounded(exact, F32, x.shape), "Scaler", x, offset=offset, scale=scale, **ML)


def normalized(row, norm):
    if norm == "MAX":
        divisor = NAN if any(map(math.isnan, row)) else max(row)
    elif norm == "L1":
        divisor = oracle.total(map(abs, row))
    else:
        divisor = oracle.root(oracle.dot(row, row))
    return [oracle.over(x, divisor or 1) for x in row]


@each_feature_type
@pytest.mark.parametrize("norm", ["MAX", "L1", "L2"])
def test_normalizer_rounds_once(dtype, norm, random):
    for shape in (270, 2), (20, 9), (6, 49), (3, 300):
        x = features(random, shape, dtype)
        x[:2] = 0
        x[1, :2] = -3, (0 if norm == "MAX" else 4)
        exact = [y for row in x.tolist() for y in normalized(row, norm)]
        check_bits(oracle.rounded(exact, F32, shape), "Normalizer", x, norm=norm, **ML)


def roughen(case, random, is_wild):
    """Gives the weights all their bits, and if wild, any magnitude. Returns the node's attributes."""
    for name, value in case.attributes.items():
        if name.removesuffix("_as_tensor").endswith(
            ("weights", "coefficients", "intercepts", "rho", "support_vectors", "base_values")
        ):
            dtype = value.dtype if isinstance(value, np.ndarray) else F32
            factors = features(random, np.shape(value), np.float64) if is_wild else random.uniform(0.5, 1, len(value))
            with np.errstate(all="ignore"):
                rough = (value * factors).astype(dtype)
            case.attributes[name] = rough if isinstance(value, np.ndarray) else rough.tolist()
    return {name: as_attribute(value) for name, value in case.attributes.items()}


def predictions(op, seed):
    return [case for case in drawn_cases("--op", op, "--disputed", "--seed", seed) if 0 < case.inputs[0].size < 99]


@pytest.mark.parametrize("op", PREDICTORS)
def test_predictors_take_the_documented_steps(op, random, seed):
    for i, case in enumerate(predictions(op, seed)):
        attributes = roughen(case, random, is_wild=i % 4 == 0)
        x = case.inputs[0]
        if i % 5 == 0 and x.dtype != np.float16:
            x = features(random, x.shape, x.dtype)
        scores, winners = zip(*(PREDICTORS[op](case, row) for row in np.atleast_2d(x).tolist()), strict=True)
        transform = TRANSFORMS.get(case["post_transform"]) or [*TRANSFORMS.values()][case["post_transform"]]
        exact = [y for row in scores for y in transform(row)]
        expected = oracle.rounded(exact, x.dtype if op == "TreeEnsemble" else F32, np.shape(scores))
        model, feeds = node_model(op, [x], outputs=len(case.output_types), **attributes, **ML | {"opset": case.version})
        for _ in on_every_target():
            *labels, actual = goldref.Session(model, threads=1).run(None, feeds)
            assert_same_bits(actual, expected)
        if labels:
            best = np.argmax(scores, 1) if winners[0] is None else winners
            assert labels[0].tolist() == [labels_of(case)[winner] for winner in best]


def ensemble(weights, dtype=np.float32, **changes):
    """One tree for each weight, which feature 0 gets if it is at most 0. Else it gets the first."""
    count = len(weights)
    attributes = {
        "tree_roots": [*range(count)],
        "nodes_modes": np.zeros(count, np.uint8),
        "nodes_featureids": [0] * count,
        "nodes_splits": np.zeros(count, dtype),
        "nodes_trueleafs": [1] * count,
        "nodes_truenodeids": [*range(count)],
        "nodes_falseleafs": [1] * count,
        "nodes_falsenodeids": [0] * count,
        "leaf_targetids": [0] * count,
        "leaf_weights": np.array(weights, dtype),
        "opset": 5,
    }
    return {name: as_attribute(value) for name, value in (attributes | changes).items()}


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_probit_rounds_once(dtype, random):
    info = np.finfo(dtype)
    steps = np.arange(1, 9) * float(info.epsneg)
    tiny = 2.0 ** random.uniform(info.minexp - info.nmant, 0, 30)
    p = np.array(
        [
            0,
            -0.0,
            0.5,
            1,
            -1,
            1.5,
            NAN,
            INF,
            info.smallest_subnormal,
            *random.random(250),
            *tiny,
            *(0.5 + steps),
            *(0.5 - steps),
            *(1 - steps),
        ],
        dtype,
    )
    attributes = ensemble(p, dtype, leaf_targetids=[*range(len(p))], post_transform=4)
    check_bits(oracle.elementwise(probit, p[None]), "TreeEnsemble", np.zeros((1, 1), dtype), **ML | attributes)


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ([1, 2**-24], 1),
        ([1, 2**-24, 2**-140], 1 + 2**-23),
        ([2**100, 1, 2**-24, 2**-100, -(2**100)], 1 + 2**-23),
        ([3e38, 3e38, -3e38], 3e38),
        ([INF, 1], INF),
        ([INF, -INF], NAN),
        ([-0.0], 0.0),
    ],
)
def test_votes_are_summed_exactly(weights, expected):
    check_bits(
        np.full((300, 1), expected, F32),
        "TreeEnsemble",
        np.zeros((300, 1), F32),
        **ML | ensemble(np.array(weights, float)),
    )


def stump(voters="target", **changes):
    """Votes 1 if feature 0 is at most 0, and else 2."""
    return {
        "nodes_treeids": [7, 7, 7],
        "nodes_nodeids": [1, 2, 0],
        "nodes_modes": ["LEAF", "LEAF", "BRANCH_LEQ"],
        "nodes_featureids": [0, 0, 0],
        "nodes_values": [0.0, 0.0, 0.0],
        "nodes_truenodeids": [0, 0, 1],
        "nodes_falsenodeids": [0, 0, 2],
        f"{voters}_treeids": [7, 7],
        f"{voters}_nodeids": [1, 2],
        f"{voters}_ids": [0, 0],
        f"{voters}_weights": [1.0, 2.0],
    } | changes


def test_trees_compare_exactly():
    large = stump(nodes_values=None, nodes_values_as_tensor=as_attribute(np.full(3, 2.0**60 + 256)))
    assert ml("TreeEnsembleRegressor", ints(2**60 + 256, 2**60 + 257)[:, None], **large).tolist() == [[1], [2]]
    for mode, expected in ("BRANCH_LEQ", 2), ("BRANCH_NEQ", 1):
        with_nan = stump(nodes_values=[NAN] * 3, nodes_modes=["LEAF", "LEAF", mode])
        assert ml("TreeEnsembleRegressor", f32([0], [NAN]), **with_nan).tolist() == [[expected], [2]]


def test_a_deep_tree_needs_no_stack():
    count = 50_000
    chain = ensemble([1, 2], tree_roots=[0], nodes_modes=np.zeros(count, np.uint8), nodes_splits=np.zeros(count, F32))
    chain |= {"nodes_featureids": [0] * count, "nodes_falseleafs": [1] * count, "nodes_falsenodeids": [0] * count}
    chain |= {"nodes_trueleafs": [0] * (count - 1) + [1], "nodes_truenodeids": [*range(1, count), 1]}
    assert ml("TreeEnsemble", f32([0], [1]), **chain).tolist() == [[2], [1]]


@pytest.mark.parametrize("op", ["SVMClassifier", "TreeEnsembleClassifier"])
def test_a_row_does_not_depend_on_its_batch(op, random, seed):
    for case in [case for case in predictions(op, seed) if case.version == 1 and case.inputs[0].dtype == F32][:4]:
        attributes = roughen(case, random, is_wild=False)
        x = random.standard_normal((50, case.inputs[0].shape[-1]), F32)
        few, many = (ml(op, np.tile(x, (copies, 1)), outputs=2, **attributes) for copies in (1, 400))
        assert many[0].tolist() == few[0].tolist() * 400
        assert_same_bits(many[1], np.tile(few[1], (400, 1)))


def test_two_classes_may_share_coefficients_without_intercepts():
    labels, scores = ml(
        "LinearClassifier", f32([1, 2], [0, 0]), coefficients=[1.0, 1.0], classlabels_ints=[5, 6], outputs=2
    )
    assert (labels.tolist(), scores.tolist()) == ([6, 5], [[-3, 3], [0, 0]])


X = f32([1, 2])
SVC = {"classlabels_ints": [0, 1], "vectors_per_class": [1, 1], "support_vectors": [1.0] * 4, "coefficients": [1.0] * 2}
SVC |= {"rho": [0.0], "outputs": 2}


@pytest.mark.parametrize(
    ("rule", "op", "inputs", "arguments"),
    [
        ("attribute.missing", "Scaler", [X], {"scale": [1.0]}),
        ("attribute.value", "LinearRegressor", [X], {"targets": 0}),
        ("attribute.value", "SVMClassifier", [X], SVC | {"vectors_per_class": [3, -1]}),
        ("attribute.value", "TreeEnsemble", [X], ensemble([1], nodes_modes=np.uint8([7]))),
        ("attribute.value", "TreeEnsemble", [X], ensemble([1], post_transform=5)),
        ("attribute.value", "TreeEnsembleRegressor", [X], stump(nodes_modes=["LEAF", "LEAF", "BRANCH"])),
        ("attribute.value", "TreeEnsembleRegressor", [X], stump(n_targets=-1)),
        ("concat.shapes", "FeatureVectorizer", [X, f32([1], [2])], {}),
        ("gather.index", "ArrayFeatureExtractor", [X, ints(-1)], {}),
        ("gather.index", "ArrayFeatureExtractor", [X, ints(2)], {}),
        ("limit.size", "SVMClassifier", [X], SVC | {"vectors_per_class": [2**63 - 1, 1]}),
        ("limit.size", "TreeEnsembleRegressor", [X], stump(target_ids=[0, 2**63 - 1])),
        ("ml.alternatives", "OneHotEncoder", [X], {"cats_int64s": [1], "cats_strings": ["a"]}),
        (
            "ml.default",
            "LabelEncoder",
            [X],
            {"keys_floats": [1.0], "values_int64s": [1], "default_tensor": as_attribute(f32(1))},
        ),
        ("ml.features", "Imputer", [X], {"imputed_value_floats": [1.0] * 3}),
        ("ml.features", "LinearRegressor", [X], {"coefficients": [1.0] * 3}),
        ("ml.features", "SVMClassifier", [X], SVC | {"support_vectors": [1.0] * 2}),
        ("ml.features", "ZipMap", [X], {"classlabels_int64s": [1]}),
        ("ml.imputed", "Imputer", [X], {"imputed_value_int64s": [1]}),
        ("ml.imputed", "Imputer", [np.int32([1])], {"imputed_value_int64s": [2**31]}),
        ("ml.key-type", "LabelEncoder", [X], {"keys_int64s": [1], "values_int64s": [1]}),
        ("ml.key-type", "OneHotEncoder", [X], {"cats_strings": ["a"]}),
        ("ml.length", "CategoryMapper", [ints(1)], {"cats_int64s": [1, 2], "cats_strings": ["a"]}),
        ("ml.length", "FeatureVectorizer", [X], {"inputdimensions": [1, 1]}),
        ("ml.length", "LinearRegressor", [X], {"coefficients": [1.0] * 2, "intercepts": [1.0] * 2}),
        ("ml.length", "Scaler", [X], {"scale": [1.0], "offset": [1.0] * 2}),
        ("ml.length", "SVMClassifier", [X], SVC | {"coefficients": [1.0]}),
        ("ml.length", "SVMClassifier", [X], SVC | {"prob_a": [1.0]}),
        ("ml.length", "SVMClassifier", [X], SVC | {"vectors_per_class": [2]}),
        ("ml.length", "TreeEnsemble", [X], ensemble([1], nodes_modes=np.uint8([6]))),
        ("ml.length", "TreeEnsembleRegressor", [X], stump(nodes_values=[0.0])),
        ("ml.length", "TreeEnsembleRegressor", [X], stump(n_targets=1, base_values=[0.0] * 2)),
        ("ml.rank", "Normalizer", [X[None]], {}),
        ("ml.rank", "TreeEnsemble", [X[0]], ensemble([1])),
        ("ml.repeated-key", "ZipMap", [X], {"classlabels_int64s": [1, 1]}),
        ("ml.unknown-key", "OneHotEncoder", [X], {"cats_int64s": [1], "zeros": 0}),
        ("tree.cycle", "TreeEnsemble", [X], ensemble([1], nodes_trueleafs=[0])),
        ("tree.cycle", "TreeEnsembleRegressor", [X], stump(nodes_truenodeids=[0, 0, 0])),
        ("tree.feature", "TreeEnsemble", [X], ensemble([1], nodes_featureids=[2])),
        ("tree.feature", "TreeEnsemble", [X], ensemble([1], nodes_featureids=[-1])),
        ("tree.node", "TreeEnsemble", [X], ensemble([1], tree_roots=[1])),
        ("tree.node", "TreeEnsembleRegressor", [X], stump(nodes_nodeids=[1, 1, 0])),
        ("tree.node", "TreeEnsembleRegressor", [X], stump(nodes_nodeids=[1, 2, 3])),
        ("tree.node", "TreeEnsembleRegressor", [X], stump(target_nodeids=[1, 3])),
        ("tree.target", "TreeEnsemble", [X], ensemble([1], leaf_targetids=[-1])),
        (
            "tree.target",
            "TreeEnsembleClassifier",
            [X],
            stump("class", class_ids=[0, 2], classlabels_int64s=[0, 1], outputs=2),
        ),
        ("type.mismatch", "TreeEnsemble", [X], ensemble([1], np.float64)),
    ],
)
def test_rule(rule, op, inputs, arguments):
    assert_refused(rule, op, *inputs, **ML | arguments)

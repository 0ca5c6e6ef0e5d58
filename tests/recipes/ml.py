"""The operators of ai.onnx.ml."""

import numpy as np

from recipes.draw import WORDS, Data, is_float, recipe

TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"]
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]


def rows(d, features, **options):
    return Data([features] if d.chance(0.15) else [d.size(6), features], **options)


def keys(d, dtype, count):
    """Distinct, and among the values that an input is drawn from."""
    return d.some(WORDS if dtype.kind == "O" else [dtype.type(i).item() for i in range(-4, 5)], count)


def one_of(names, chosen, value):
    return dict.fromkeys(names) | {chosen: value}


def by_kind(dtype, value, strings, integers):
    return one_of([strings, integers], strings if dtype.kind == "O" else integers, value)


@recipe("ArrayFeatureExtractor")
def feature_extractor(d):
    shape = d.shape(0, 2) + d.full_shape(1, 1)
    return d.node(Data(shape, special=True), d.indices(shape[-1], d.shape(0, 2)))


@recipe("Binarizer")
def binarizer(d):
    return d.node(Data(d.shape(), special=True), threshold=d.maybe(d.real()))


@recipe("FeatureVectorizer")
def feature_vectorizer(d):
    count, widths = d.size(), d.full_shape(1, 3)
    inputs = [Data([width] if count == 1 and d.chance() else [count, width], special=True) for width in widths]
    return d.node(*inputs, inputdimensions=d.pick(widths, widths, d.integers(len(widths), 1, 4)))


@recipe("Imputer")
def imputer(d):
    features, floats = d.integer(1, 4), is_float(d.dtype("T"))
    count = d.pick(1, features)
    return d.node(
        rows(d, features, low=-1, high=1, special=True),
        imputed_value_floats=d.reals(count, 5, 9) if floats else None,
        imputed_value_int64s=None if floats else d.integers(count, 5, 9),
        replaced_value_float=d.pick(None, 1.0, np.nan) if floats else None,
        replaced_value_int64=None if floats else d.pick(None, -1),
    )


@recipe("Normalizer")
def normalizer(d):
    return d.node(rows(d, d.integer(1, 12), low=d.pick(-4, 0)), norm=d.pick(None, "MAX", "L1", "L2"))


@recipe("Scaler")
def scaler(d):
    features = d.integer(1, 4)
    count = d.pick(1, features)
    return d.node(rows(d, features, special=True), offset=d.reals(count), scale=d.reals(count))


def fallbacks(d, dtype):
    name, value = {"O": ("default_string", "other"), "i": ("default_int64", 99), "f": ("default_float", 0.5)}[
        dtype.kind
    ]
    return one_of(["default_string", "default_int64", "default_float", "default_tensor"], name, d.maybe(value))


@recipe("CategoryMapper LabelEncoder")
def lookup(d):
    source, target, count = d.dtype("T1"), d.dtype("T2"), d.integer(1, 6)
    x, attributes = Data(d.shape(1, 2)), dict.fromkeys(d.schema.attributes)
    if d.version == 1:
        d.require(source != target)
        words = d.some(WORDS, count)
        integers = keys(d, np.dtype(np.int64), count)
        return d.node(x, cats_strings=words, classes_strings=words, cats_int64s=integers, **fallbacks(d, target))
    for role, dtype in ("keys", source), ("values", target):
        listed = {"object": "strings", "int64": "int64s", "float32": "floats"}.get(dtype.name)
        form = "tensor" if listed is None or (d.version >= 4 and d.chance(0.3)) else listed
        items = keys(d, dtype, count)
        attributes[f"{role}_{form}"] = np.array(items, dtype) if form == "tensor" else items
    fallback = {"default_tensor": d.maybe(d.array(target, Data([1])))} if form == "tensor" else fallbacks(d, target)
    return d.node(x, **attributes | fallback)


@recipe("OneHotEncoder")
def one_hot_encoder(d):
    dtype, zeros = d.dtype("T") if d.dtype("T").kind == "O" else np.dtype(np.int64), d.flag()
    categories = keys(d, dtype, 9 if zeros == 0 else d.integer(1, 5))
    return d.node(Data(d.shape()), zeros=zeros, **by_kind(dtype, categories, "cats_strings", "cats_int64s"))


def labels(d, count, integers):
    return by_kind(d.dtype("T2"), keys(d, d.dtype("T2"), count), "classlabels_strings", integers)


def transform(d):
    return d.pick(None, "NONE", *TRANSFORMS)


@recipe("LinearClassifier")
def linear_classifier(d):
    features, classes = d.integer(1, 4), d.integer(2, 4)
    scores = 1 if classes == 2 and d.chance() else classes
    return d.node(
        rows(d, features),
        outputs=2,
        coefficients=d.reals(scores * features),
        intercepts=d.reals(scores),
        multi_class=d.flag(),
        post_transform=transform(d),
        **labels(d, classes, "classlabels_ints"),
    )


@recipe("LinearRegressor")
def linear_regressor(d):
    features, targets = d.integers(2, 1, 4)
    coefficients, intercepts = d.reals(targets * features), d.maybe(d.reals(targets))
    return d.node(
        rows(d, features),
        targets=targets,
        coefficients=coefficients,
        intercepts=intercepts,
        post_transform=transform(d),
    )


def machine(d, vectors, features):
    return {
        "kernel_type": d.pick(None, "LINEAR", "POLY", "RBF", "SIGMOID"),
        "kernel_params": [d.real(0.125, 0.5), d.real(), float(d.integer(1, 3))],
        "support_vectors": d.reals(vectors * features, -1, 1) or None,
        "post_transform": transform(d),
    }


def offsets(d, count):
    """No sum of eighths cancels these, so no decision is a tie that rounding errors break."""
    return [d.real() + 0.0377 for _ in range(count)]


@recipe("SVMClassifier")
def svm_classifier(d):
    features, classes = d.integer(1, 4), d.integer(2, 4)
    counts = d.integers(classes, 1, 3) if d.chance(0.85) else []
    pairs = classes * (classes - 1) // 2
    is_calibrated = counts and d.chance()
    return d.node(
        rows(d, features, low=-2, high=2),
        outputs=2,
        vectors_per_class=counts or None,
        coefficients=d.reals((classes - 1) * sum(counts) or classes * features),
        rho=offsets(d, pairs if counts else 1),
        prob_a=d.reals(pairs) if is_calibrated else None,
        prob_b=d.reals(pairs) if is_calibrated else None,
        **machine(d, sum(counts), features),
        **labels(d, classes, "classlabels_ints"),
    )


@recipe("SVMRegressor")
def svm_regressor(d):
    features, vectors = d.integer(1, 4), d.integer(0, 5)
    return d.node(
        rows(d, features, low=-2, high=2),
        n_supports=vectors,
        coefficients=d.reals(vectors or features),
        rho=offsets(d, 1),
        one_class=d.pick(None, 0, 1),
        **machine(d, vectors, features),
    )


def tree(d, branches):
    """For each node, its two children or None. The root is first."""
    children = [None]
    for _ in range(branches):
        leaf = d.pick(*(i for i, own in enumerate(children) if own is None))
        children[leaf] = (len(children), len(children) + 1)
        children += [None, None]
    return children


@recipe("TreeEnsembleClassifier TreeEnsembleRegressor")
def trees_by_ids(d):
    is_classifier = d.op.endswith("Classifier")
    features, targets = d.integer(1, 4), d.integer(2 if is_classifier else 1, 4)
    nodes = [(t, i, own) for t in range(d.integer(1, 4)) for i, own in enumerate(tree(d, d.integer(0, 5)))]
    is_binary = is_classifier and targets == 2 and d.chance()
    is_sparse = not is_classifier and d.chance()
    votes = [
        (t, i, target)
        for t, i, children in nodes
        if children is None
        for target in ([0] if is_binary else d.some(range(targets), 1) if is_sparse else range(targets))
    ]
    voters = "class" if is_classifier else "target"
    attributes = dict.fromkeys(d.schema.attributes)
    attributes |= {
        f"{voters}_{name}": [vote[i] for vote in votes] for i, name in enumerate(("treeids", "nodeids", "ids"))
    }
    is_double = d.version >= 3 and d.types[d.schema.inputs[0].type_str] == "tensor(double)" and d.chance()
    for name, values in {
        "nodes_values": d.reals(len(nodes), -1, 1),
        "nodes_hitrates": d.maybe([1.0] * len(nodes)),
        "base_values": d.maybe(d.reals(1 if is_binary else targets, 0, 0.25)),
        f"{voters}_weights": d.reals(len(votes), d.pick(-1, 0), 0.5),
    }.items():
        attributes |= {f"{name}_as_tensor": np.array(values)} if is_double and values else {name: values}
    attributes |= {
        "nodes_treeids": [t for t, _, _ in nodes],
        "nodes_nodeids": [i for _, i, _ in nodes],
        "nodes_modes": [d.pick(*MODES) if children else "LEAF" for _, _, children in nodes],
        "nodes_featureids": d.integers(len(nodes), 0, features - 1),
        "nodes_truenodeids": [children[0] if children else 0 for _, _, children in nodes],
        "nodes_falsenodeids": [children[1] if children else 0 for _, _, children in nodes],
        "nodes_missing_value_tracks_true": d.maybe(d.integers(len(nodes), 0, 1)),
        "aggregate_function": d.pick(None, "SUM", "AVERAGE", "MIN", "MAX"),
        "post_transform": transform(d),
        "n_targets": targets,
    }
    attributes |= labels(d, targets, "classlabels_int64s") if is_classifier else {}
    return d.node(Data([d.size(6), features], -1, 1, special=True), outputs=1 + is_classifier, **attributes)


@recipe("TreeEnsemble")
def trees_by_positions(d):
    dtype, (features, targets) = d.dtype("T"), d.integers(2, 1, 4)
    roots, branches, leaves = [], [], 0
    for _ in range(d.integer(1, 4)):
        nodes = tree(d, d.integer(1, 5))
        first = {False: len(branches), True: leaves}
        places = [
            (own is None, first[own is None] + sum((other is None) == (own is None) for other in nodes[:i]))
            for i, own in enumerate(nodes)
        ]
        roots.append(len(branches))
        branches += [[places[child] for child in children] for children in nodes if children]
        leaves += nodes.count(None)
    modes = d.integers(len(branches), 0, 6)
    members = [member for _ in range(modes.count(6)) for member in [*d.reals(d.integer(1, 5), -1, 1), np.nan]]
    return d.node(
        Data([d.size(6), features], -1, 1, special=True),
        tree_roots=roots,
        nodes_modes=np.array(modes, np.uint8),
        nodes_featureids=d.integers(len(branches), 0, features - 1),
        nodes_splits=np.array(d.reals(len(branches), -1, 1), dtype),
        nodes_trueleafs=[int(true[0]) for true, _ in branches],
        nodes_truenodeids=[true[1] for true, _ in branches],
        nodes_falseleafs=[int(false[0]) for _, false in branches],
        nodes_falsenodeids=[false[1] for _, false in branches],
        nodes_missing_value_tracks_true=d.maybe(d.integers(len(branches), 0, 1)),
        nodes_hitrates=d.maybe(np.ones(len(branches), np.float32)),
        membership_values=np.array(members, dtype) if members else None,
        leaf_targetids=d.integers(leaves, 0, targets - 1),
        leaf_weights=np.array(d.reals(leaves, d.pick(-1, 0), 0.5), dtype),
        n_targets=targets,
        aggregate_function=d.maybe(d.integer(0, 3)),
        post_transform=d.pick(None, 0, *range(5)),
    )


def map_types(type_name):
    """The dtypes of the keys and of the values."""
    names = type_name.split("map(")[1].rstrip(")").split(", ")
    return [np.dtype({"string": object, "float": np.float32}.get(name, name)) for name in names]


def mapping(d, own_keys, dtype):
    return dict(zip(own_keys, d.array(dtype, Data([len(own_keys)])).tolist(), strict=True))


@recipe("CastMap")
def cast_map(d):
    _, values = map_types(d.types["T1"])
    x = mapping(d, d.some(range(6), d.size()), values)
    if values.kind == "O" and d.dtype("T2").kind != "O":
        x = {key: str(d.integer(-9, 9)) for key in x}
    cast_to = {"O": "TO_STRING", "i": "TO_INT64", "f": d.maybe("TO_FLOAT")}[d.dtype("T2").kind]
    return d.node(x, cast_to=cast_to, map_form=d.pick(None, "DENSE", "SPARSE"), max_map=d.integer(6, 8))


@recipe("DictVectorizer")
def dict_vectorizer(d):
    key_type, values = map_types(d.types["T1"])
    d.require(values == d.dtype("T2"))
    vocabulary = keys(d, key_type, 5)
    x = mapping(d, d.some(vocabulary, d.size()), values)
    return d.node(x, **by_kind(key_type, vocabulary, "string_vocabulary", "int64_vocabulary"))


@recipe("ZipMap")
def zip_map(d):
    (key_type, _), count = map_types(d.types["T"]), d.integer(1, 4)
    attributes = by_kind(key_type, keys(d, key_type, count), "classlabels_strings", "classlabels_int64s")
    return d.node(rows(d, count, special=True), **attributes)

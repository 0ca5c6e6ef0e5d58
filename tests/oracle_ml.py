"""The steps of docs/operators/ml.md in exact arithmetic.

A predictor takes a drawn case and one row of features. It gives the row's scores before their transform, and the
winning class if that is not the one with the best score.
"""

import itertools
import math

import gmpy2
import numpy as np
from gmpy2 import mpfr, mpq

import oracle

NAN, INF = math.nan, math.inf
F32 = np.dtype(np.float32)


def probit(p):
    if not 0 < p < 1:
        return {0: -INF, 1: INF}.get(p, NAN)
    q = min(mpq(p), 1 - mpq(p))
    with gmpy2.context(precision=200):
        t = gmpy2.sqrt(-2 * gmpy2.log(2 * mpfr(q)))
        for _ in range(12):
            tail = gmpy2.erfc(t / gmpy2.sqrt(mpfr(2))) / 2
            t += gmpy2.log(tail / q) * tail * gmpy2.exp(t * t / 2) * gmpy2.sqrt(2 * gmpy2.const_pi())
    return mpq(t) if p > 0.5 else -mpq(t)


TRANSFORMS = {
    "NONE": list,
    "SOFTMAX": oracle.softmax,
    "LOGISTIC": lambda row: map(oracle.sigmoid, row),
    "SOFTMAX_ZERO": lambda row: oracle.softmax([-INF if abs(s) <= float(np.float32(1e-7)) else s for s in row]),
    "PROBIT": lambda row: map(probit, row),
}


def to_f32(values):
    return [oracle.nearest(value, F32) for value in values]


def linear(x, weights, biases, factor=1):
    rows = np.reshape(weights, (len(biases), -1)).tolist()
    return to_f32(
        oracle.total([oracle.times(factor, oracle.dot(x, w)), b, 0.0]) for w, b in zip(rows, biases, strict=True)
    )


def linear_scores(case, x):
    count = case["targets"] or len(case["intercepts"])
    scores = linear(x, case["coefficients"], case["intercepts"] or [0.0] * count)
    return [0.0 - scores[0], scores[0]] if count == 1 and case.op == "LinearClassifier" else scores, None


def kernels(case, x, count):
    gamma, coef0, degree = case["kernel_params"]
    if case["kernel_type"] == "RBF":
        gaps = [
            [oracle.total([a, -b]) for a, b in zip(x, v, strict=True)]
            for v in np.reshape(case["support_vectors"], (count, -1)).tolist()
        ]
        return to_f32(oracle.exp(oracle.times(-gamma, oracle.dot(gap, gap))) for gap in gaps)
    if case["kernel_type"] == "LINEAR":
        return linear(x, case["support_vectors"], [0.0] * count)
    dots = linear(x, case["support_vectors"], [coef0] * count, gamma)
    return to_f32(oracle.tanh(t) if case["kernel_type"] == "SIGMOID" else oracle.power(t, degree) for t in dots)


def plain_dot(a, b):
    total = 0.0
    for x, y in zip(a, b, strict=True):
        total += x * y
    return total


def coupled(r, k):
    """`r[i, j]` is the probability that class i beats class j."""
    others = [[r[j, i] for j in range(k) if j != i] for i in range(k)]
    q = [[plain_dot(others[i], others[i]) if i == j else -r[i, j] * r[j, i] for j in range(k)] for i in range(k)]
    p = [1 / k] * k
    for _ in range(100):
        qp = [plain_dot(row, p) for row in q]
        pqp = plain_dot(qp, p)
        if all(abs(own - pqp) < 0.005 / k for own in qp):
            break
        for i in range(k):
            d = (pqp - qp[i]) / q[i][i]
            p[i] += d
            pqp = (pqp + d * (d * q[i][i] + 2 * qp[i])) / (1 + d) / (1 + d)
            qp = [(qp[j] + d * q[i][j]) / (1 + d) for j in range(k)]
            p = [own / (1 + d) for own in p]
    return p


def svm_regressor_scores(case, x):
    [score] = linear(
        kernels(case, x, case["n_supports"]) if case["n_supports"] else x, case["coefficients"], case["rho"]
    )
    return [(1.0 if score > 0 else -1.0) if case["one_class"] else score], None


def svm_classifier_scores(case, x):
    k = len(labels_of(case))
    if not case["vectors_per_class"]:
        return linear(x, case["coefficients"], case["rho"] * k), None
    owners = np.repeat(range(k), case["vectors_per_class"])
    own, weights = np.array(kernels(case, x, len(owners))), np.reshape(case["coefficients"], (k - 1, -1))
    scores, wins, r = [], [0] * k, {}
    for n, (i, j) in enumerate(itertools.combinations(range(k), 2)):
        terms = [*own[owners == i].tolist(), *own[owners == j].tolist()]
        scores += linear(terms, [*weights[j - 1, owners == i], *weights[i, owners == j]], [case["rho"][n]])
        wins[i if scores[n] > 0 else j] += 1
        if case["prob_a"]:
            p = oracle.nearest(oracle.sigmoid(-(scores[n] * case["prob_a"][n] + case["prob_b"][n])), np.float64)
            r[i, j] = p if math.isnan(p) else min(max(p, 1e-7), 1 - 1e-7)
            r[j, i] = 1 - r[i, j]
    return to_f32(coupled(r, k)) if r else [0.0 - scores[0], scores[0]] if k == 2 else scores, wins.index(max(wins))


def listed(case, name):
    given = case[name] if case[name] is not None else case[f"{name}_as_tensor"]
    return None if given is None else np.asarray(given).tolist()


def takes_true_branch(case, node, mode, x, threshold):
    if math.isnan(x):
        return bool(case["nodes_missing_value_tracks_true"] and case["nodes_missing_value_tracks_true"][node])
    return (
        x in threshold
        if mode == 6
        else [x <= threshold, x < threshold, x >= threshold, x > threshold, x == threshold, x != threshold][mode]
    )


def aggregated(votes, count, function, trees, base):
    for target in range(count):
        own = [weight for voted, weight in votes if voted == target]
        if function in ("MIN", "MAX"):
            whole = NAN if any(map(math.isnan, own)) else (min if function == "MIN" else max)(own, default=0.0)
        else:
            whole = oracle.over(oracle.total(own), trees if function == "AVERAGE" else 1)
        yield oracle.total([whole, base[target % len(base)], 0.0])


def scores_of_trees_by_ids(case, x):
    modes = [f"BRANCH_{name}" for name in ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ")]
    positions = {key: i for i, key in enumerate(zip(case["nodes_treeids"], case["nodes_nodeids"], strict=True))}
    leaves = []
    for tree in set(case["nodes_treeids"]):
        i = positions[tree, 0]
        while (mode := case["nodes_modes"][i]) != "LEAF":
            side = takes_true_branch(
                case, i, modes.index(mode), x[case["nodes_featureids"][i]], listed(case, "nodes_values")[i]
            )
            i = positions[tree, case[f"nodes_{str(side).lower()}nodeids"][i]]
        leaves.append((tree, case["nodes_nodeids"][i]))
    voters = "class" if labels_of(case) else "target"
    trees, ids, targets, weights = (
        listed(case, f"{voters}_{name}") for name in ("treeids", "nodeids", "ids", "weights")
    )
    votes = [(targets[i], weights[i]) for i in range(len(ids)) if (trees[i], ids[i]) in leaves]
    count = case["n_targets"] or len(labels_of(case))
    scores = to_f32(
        aggregated(votes, count, case["aggregate_function"], len(leaves), listed(case, "base_values") or [0.0])
    )
    if voters == "class" and count == 2 and set(targets) == {0}:
        is_probability = case["post_transform"] == "PROBIT" or (
            case["post_transform"] == "NONE" and not any(w < 0 for w in weights)
        )
        return to_f32([oracle.total([float(is_probability), -scores[0]]), scores[0]]), None
    return scores, None


def scores_of_trees_by_positions(case, x):
    modes, members, votes = listed(case, "nodes_modes"), listed(case, "membership_values") or [], []
    sets = [[*group] for is_end, group in itertools.groupby(members, math.isnan) if not is_end]
    for i in case["tree_roots"]:
        is_leaf = False
        while not is_leaf:
            threshold = sets[modes[:i].count(6)] if modes[i] == 6 else listed(case, "nodes_splits")[i]
            side = str(takes_true_branch(case, i, modes[i], x[case["nodes_featureids"][i]], threshold)).lower()
            is_leaf, i = case[f"nodes_{side}leafs"][i], case[f"nodes_{side}nodeids"][i]
        votes.append((case["leaf_targetids"][i], listed(case, "leaf_weights")[i]))
    function = ["AVERAGE", "SUM", "MIN", "MAX"][case["aggregate_function"]]
    exact = aggregated(votes, case["n_targets"], function, len(votes), [0.0])
    return [oracle.nearest(score, case.inputs[0].dtype) for score in exact], None


PREDICTORS = {
    "LinearClassifier": linear_scores,
    "LinearRegressor": linear_scores,
    "SVMClassifier": svm_classifier_scores,
    "SVMRegressor": svm_regressor_scores,
    "TreeEnsemble": scores_of_trees_by_positions,
    "TreeEnsembleClassifier": scores_of_trees_by_ids,
    "TreeEnsembleRegressor": scores_of_trees_by_ids,
}


def labels_of(case):
    return case["classlabels_strings"] or case["classlabels_ints"] or case["classlabels_int64s"]

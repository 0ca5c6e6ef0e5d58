"""The operators on strings and tokens, against Python's own strings and plain loops."""

import itertools
import re
import sys
import unicodedata

import numpy as np
import pytest

from drawn_cases import Case, run_onnxruntime, run_reference
from support import assert_refused, ints, run

EMPTY = np.array([], object)


def strings(*values):
    return np.array(values, object)


def draw_strings(random, letters, shape, shortest=0):
    words = ["".join(random.choice(list(letters), random.integers(shortest, 7))) for _ in np.ndindex(*shape)]
    return np.array(words, object).reshape(shape)


def check_everywhere(case, random, peers=(run_onnxruntime, run_reference)):
    case.check()
    case.check_partial_facts(random)
    for peer in peers:
        case.check_peer(peer)


@pytest.mark.parametrize("shapes", [((), ()), ((2, 1), (3,)), ((0, 2), (1,)), ((), (2, 2))])
def test_concat(shapes, random):
    a, b = (draw_strings(random, "aé猫 ", shape) for shape in shapes)
    check_everywhere(Case("StringConcat", [a, b], [np.array(a + b, object)]), random)


def test_nul_is_a_character():
    assert run("StringConcat", strings("a\0"), strings("\0")).tolist() == ["a\0\0"]
    assert run("RegexFullMatch", strings("a\0b", "a"), pattern="a").tolist() == [False, True]


def split_case(x, delimiter, maxsplit):
    limit = -1 if maxsplit is None else maxsplit
    rows = [text.split(delimiter, limit) if delimiter else text.strip().split(None, limit) for text in x.flat]
    width = max(map(len, rows), default=0)
    pieces = np.array([row + [""] * (width - len(row)) for row in rows], object).reshape(*x.shape, width)
    attributes = {"delimiter": delimiter, "maxsplit": maxsplit}
    return Case("StringSplit", [x], [pieces, ints(*map(len, rows)).reshape(x.shape)], attributes)


@pytest.mark.parametrize("delimiter", [None, "", " ", "aa", "é"])
@pytest.mark.parametrize("maxsplit", [None, -1, 0, 1, 2, 2**63 - 1])
def test_split(delimiter, maxsplit, random):
    for shape in [(), (0, 2), (5, 6)]:
        check_everywhere(split_case(draw_strings(random, "aaé  \t\n\u2003", shape), delimiter, maxsplit), random, [])
    plain = "a" + draw_strings(random, "aé ", (9,)) + "a"
    check_everywhere(
        split_case(plain, delimiter, maxsplit), random, [run_reference] + [run_onnxruntime] * (maxsplit in (None, 1, 2))
    )


def test_white_space_is_unicodes():
    characters = [chr(code) for code in range(0x3100)]
    counts = run("StringSplit", strings(*characters), outputs=2)[1]
    assert (counts == 0).tolist() == [c.isspace() and c not in "\x1c\x1d\x1e\x1f" for c in characters]


@pytest.mark.parametrize("action", ["NONE", "LOWER", "UPPER"])
@pytest.mark.parametrize("is_case_sensitive", [0, 1])
def test_normalizer(action, is_case_sensitive, random):
    change = {"NONE": str, "LOWER": str.lower, "UPPER": str.upper}[action]
    key = str if is_case_sensitive else str.lower
    for shape, stops in itertools.product([(0,), (1,), (12,), (1, 12)], [None, ["a", "Éd"], ["ДА", "b a"]]):
        x = random.choice(strings("a", "A", "éD", "Éd", "да", "b a", "a b", ""), shape)
        kept = [change(word) for word in x.flat if key(word) not in map(key, stops or [])] or [""]
        attributes = {"case_change_action": action, "is_case_sensitive": is_case_sensitive, "stopwords": stops}
        check_everywhere(
            Case("StringNormalizer", [x], [strings(*kept).reshape(*shape[:-1], -1)], attributes), random, []
        )


def test_letter_case_is_unicodes_simple_mapping():
    letters = [
        c for c in map(chr, range(sys.maxunicode + 1)) if unicodedata.ucd_3_2_0.category(c) in ("Ll", "Lu", "Lt")
    ]
    for action, change in [("LOWER", str.lower), ("UPPER", str.upper)]:
        simple = [c for c in letters if len(change(c)) == 1]
        assert run("StringNormalizer", strings(*simple), case_change_action=action).tolist() == list(
            map(change, simple)
        )


@pytest.mark.parametrize(
    ("locale", "lower", "upper"),
    [(None, "iiißσ", "IIİßΣ"), ("xx_YY", "iiißσ", "IIİßΣ"), ("tr_TR.UTF-8", "iıißσ", "İIİßΣ")],  # noqa: RUF001
)
def test_locale(locale, lower, upper):
    for action, expected in [("LOWER", lower), ("UPPER", upper)]:
        assert run("StringNormalizer", strings("iIİßΣ"), case_change_action=action, locale=locale).tolist() == [
            expected
        ]


@pytest.mark.parametrize("pattern", ["", "a*", "a|ab", "(?i)(a.)+B?", r"[^b]{2,3}\d?", ".*é"])
def test_regex(pattern, random):
    x = draw_strings(random, "aabé1\n", (20, 10))
    matches = np.array([re.fullmatch(pattern, text) is not None for text in x.flat]).reshape(x.shape)
    check_everywhere(Case("RegexFullMatch", [x], [matches], {"pattern": pattern}), random)


def test_regex_does_not_backtrack():
    assert run("RegexFullMatch", strings("a" * 100_000), pattern="(a+)+b").tolist() == [False]


def occurrences(row, ngram, max_skip):
    steps = range(1, max_skip + 2) if len(ngram) > 1 else [1]
    return sum(tuple(row[start::step][: len(ngram)]) == ngram for step in steps for start in range(len(row)))


@pytest.mark.parametrize("dtype", [np.int32, np.int64, object])
@pytest.mark.parametrize("mode", ["TF", "IDF", "TFIDF"])
def test_tf_idf(dtype, mode, random):
    def tokens(numbers):
        return np.asarray(numbers).astype(str if dtype is object else dtype).astype(dtype)

    for is_in_order in [True, False] * 5:
        ngrams = [g for n in (1, 2, 3) for g in itertools.product([-1, 0, 1], repeat=n) if random.random() < 0.5]
        columns = np.arange(len(ngrams)) if is_in_order else random.permutation(len(ngrams) + 2)[2:]
        weights, max_skip = random.integers(1, 999, len(ngrams)) / 64, int(random.integers(3))
        shortest, longest = sorted(random.integers(1, 4, 2).tolist())
        x = random.integers(-1, 3, [(12,), (3, 9), (2, 1)][random.integers(3)])
        y = np.zeros((*x.shape[:-1], columns.max() + 1), np.float32)
        for row, (i, ngram) in itertools.product(np.ndindex(x.shape[:-1]), enumerate(ngrams)):
            count = occurrences(x[row].tolist(), ngram, max_skip) if shortest <= len(ngram) <= longest else 0
            y[(*row, columns[i])] = {"TF": count, "IDF": min(count, 1) * weights[i], "TFIDF": count * weights[i]}[mode]
        attributes = {
            "pool_strings" if dtype is object else "pool_int64s": tokens(list(itertools.chain(*ngrams))).tolist(),
            "ngram_counts": [sum(len(g) for g in ngrams if len(g) < n) for n in (1, 2, 3)],
            "ngram_indexes": columns.tolist(),
            "weights": weights.tolist(),
            "min_gram_length": shortest,
            "max_gram_length": longest,
            "max_skip_count": max_skip,
            "mode": mode,
        }
        # onnx.reference looks a weight up by the output's column, and the text by the n-gram's place in the pool.
        peers = [run_onnxruntime, run_reference] if is_in_order or mode == "TF" else [run_onnxruntime]
        check_everywhere(Case("TfIdfVectorizer", [tokens(x)], [y], attributes), random, peers)


POOL = {"pool_int64s": [1, 1, 2], "ngram_counts": [0, 1], "ngram_indexes": [0, 1], "mode": "TFIDF"}
POOL |= {"min_gram_length": 1, "max_gram_length": 2, "max_skip_count": 0}


def test_tf_idf_at_its_edges():
    def vector(x, **changes):
        return run("TfIdfVectorizer", x, **POOL | changes).tolist()

    assert vector(ints(1, 1, 0, 2), max_skip_count=2**63 - 1, max_gram_length=2**63 - 1) == [2, 2]
    assert vector(ints(1, 1, 2), ngram_indexes=[1, 1], weights=[0.5, 4.0]) == [0, 5]
    assert vector(ints(1, 1), pool_int64s=[1, 1], ngram_counts=[0]) == [2, 2]
    assert vector(ints(*[1] * 7), weights=[0.1, 0.0]) == [np.float32(0.1) * np.float32(7), 0]
    assert vector(ints(), weights=[np.inf, -1.0]) == [0, 0]


@pytest.mark.parametrize(
    ("rule", "op", "x", "arguments"),
    [
        ("attribute.missing", "RegexFullMatch", EMPTY, {}),
        ("attribute.value", "StringNormalizer", EMPTY, {"case_change_action": "TITLE"}),
        ("attribute.value", "TfIdfVectorizer", ints(1), POOL | {"max_skip_count": -1}),
        ("attribute.value", "TfIdfVectorizer", ints(1), POOL | {"min_gram_length": 3}),
        ("limit.size", "RegexFullMatch", EMPTY, {"pattern": r"\pL{1000}"}),
        ("ngrams.indexes", "TfIdfVectorizer", ints(1), POOL | {"ngram_indexes": [0, -1]}),
        ("ngrams.indexes", "TfIdfVectorizer", ints(1), POOL | {"ngram_indexes": [0]}),
        ("ngrams.pool", "TfIdfVectorizer", ints(1), POOL | {"ngram_counts": [0, 0]}),
        ("ngrams.pool", "TfIdfVectorizer", ints(1), POOL | {"ngram_counts": [0, 4]}),
        ("ngrams.pool", "TfIdfVectorizer", ints(1), POOL | {"pool_strings": ["a"]}),
        ("ngrams.weights", "TfIdfVectorizer", ints(1), POOL | {"weights": [1.0]}),
        ("regex.pattern", "RegexFullMatch", EMPTY, {"pattern": r"(a)\1"}),
        ("string.encoding", "StringNormalizer", strings("a", b"\xff"), {}),
        ("string.encoding", "StringNormalizer", EMPTY, {"stopwords": [b"\xc3"]}),
        ("tokens.shape", "StringNormalizer", strings(["a"], ["b"]), {}),
        ("tokens.shape", "TfIdfVectorizer", np.int64(1), POOL),
        ("type.mismatch", "TfIdfVectorizer", EMPTY, POOL),
    ],
)
def test_rule(rule, op, x, arguments):
    assert_refused(rule, op, x, **arguments)

"""Einsum and Det."""

import itertools
import math

import numpy as np
import pytest

import oracle
from samples import draw, each_kind
from stepwise import at_least_float32, cast, check_peers, check_steps, inferred_shape, ones, pick, quietly, sizes
from support import assert_refused, assert_same_bits, check_bits, each_float, run

pytestmark = quietly
FLOAT32 = np.dtype(np.float32)


def exact_einsum(terms, output, operands):
    """Of one or two operands."""
    lengths = {}
    for term, x in zip(terms, operands, strict=True):
        lengths |= {label: n for label, n in zip(term, x.shape, strict=True) if lengths.get(label, 1) == 1}
    summed = [label for label in lengths if label not in output]
    wide = [
        np.broadcast_to(oracle.floats(x), [lengths[label] for label in term])
        for term, x in zip(terms, operands, strict=True)
    ]
    shape, values = [lengths[label] for label in output], []
    for outer in np.ndindex(*shape):
        places = [
            dict(zip([*output, *summed], outer + inner, strict=True))
            for inner in np.ndindex(*(lengths[label] for label in summed))
        ]
        factors = [
            [x[tuple(place[label] for label in term)].item() for place in places]
            for term, x in zip(terms, wide, strict=True)
        ]
        values.append(oracle.dot(*factors) if len(factors) == 2 else oracle.total(factors[0]))
    return oracle.rounded(values, operands[0].dtype, shape)


def draw_equation(random, operands, least=1, broadcasts=True):
    lengths = dict(zip("aBcZd", sizes(random, 5, least=least), strict=True))
    terms = ["".join(random.choice(list(lengths), random.integers(4))) for _ in range(operands)]
    output = "".join(label for label in random.permutation(sorted(set("".join(terms)))) if random.random() < 0.6)
    own = [{label: 1 if broadcasts and random.random() < 0.1 else n for label, n in lengths.items()} for _ in terms]
    return terms, output, [[mine[label] for label in term] for term, mine in zip(terms, own, strict=True)]


@each_float
@each_kind
def test_einsum_of_one_or_two_operands_rounds_once(random, kind, dtype):
    for operands in [1, 2, 2] * 6:
        terms, output, shapes = draw_equation(random, operands, least=pick(random, 0, 1, 2))
        inputs = [draw(random, kind, dtype, [*shape, 1])[..., 0] for shape in shapes]
        expected = exact_einsum(terms, output, inputs)
        check_steps([expected], "Einsum", inputs, equation=f"{','.join(terms)}->{output}", opset=28)


@each_float
@each_kind
def test_long_sums_within_one_operand_round_only_with_the_whole(random, kind, dtype):
    inputs = [draw(random, kind, dtype, shape) for shape in [(3, 2, 4, 2), (2, 9)]]
    check_steps([exact_einsum(["abcd", "de"], "b", inputs)], "Einsum", inputs, equation="abcd,de->b", opset=28)


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_separate_sums_take_linear_time(dtype):
    x = np.ones((512, 512), dtype)
    assert run("Einsum", x, 3 * x, equation="ij,kl->") == 3 * 2**36


@each_float
def test_einsum_of_more_operands_goes_from_left_to_right(random, dtype):
    for _ in range(15):
        terms, output, shapes = draw_equation(random, pick(random, 3, 4))
        inputs = [draw(random, "normal", dtype, [*shape, 1])[..., 0] for shape in shapes]
        labels, result = terms[0], at_least_float32(inputs[0])
        for i in range(1, len(terms)):
            later = set(output + "".join(terms[i + 1 :]))
            kept = output if i == len(terms) - 1 else "".join(sorted(set(labels + terms[i]) & later))
            labels, result = kept, exact_einsum([labels, terms[i]], kept, [result, at_least_float32(inputs[i])])
        check_steps([cast(result, dtype)], "Einsum", inputs, equation=f"{','.join(terms)}->{output}", opset=28)


@pytest.mark.parametrize("dtype", [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)])
def test_integer_einsum_wraps(random, dtype):
    info = np.iinfo(dtype)
    for operands in [1, 2, 3] * 6:
        terms, output, shapes = draw_equation(random, operands, broadcasts=False)
        inputs = [random.integers(info.min, info.max, shape, dtype, endpoint=True) for shape in shapes]
        equation = f"{','.join(terms)}->{output}"
        assert_same_bits(run("Einsum", *inputs, equation=equation), np.asarray(np.einsum(equation, *inputs)))


def test_einsum_agrees_with_the_peers(random):
    for operands in [1, 2, 3] * 20:
        terms, output, shapes = draw_equation(random, operands, broadcasts=False)
        batch = sizes(random, random.integers(3))
        inputs = [
            draw(random, "normal", FLOAT32, [*(pick(random, 1, n) for n in batch), *s, 1])[..., 0] for s in shapes
        ]
        equation = " , ".join(f"...{term}" for term in terms) + pick(random, "", f" -> {output}...")
        check_peers("Einsum", inputs, equation=equation, peers=["reference"], tolerance=1e-3)
    for equation, *shapes in [
        ("bhqd,bhkd->bhqk", (2, 3, 4, 5), (2, 3, 6, 5)),
        ("...ii->...i", (2, 3, 3)),
        ("ba", (2, 3)),
    ]:
        check_peers("Einsum", [draw(random, "normal", FLOAT32, shape) for shape in shapes], equation=equation)


def test_einsum_sums_an_ellipsis_that_the_output_lacks():
    check_bits(6 * ones(4), "Einsum", ones(2, 3, 4), equation="...i->i")


def test_einsum_that_only_moves_elements_keeps_their_bits():
    x = np.array([[0xFFC01234, 1], [2, 0x80000000]], np.uint32).view(np.float32)
    check_bits(np.diag(x), "Einsum", x, equation="ii->i")


def eliminate(matrix):
    a, fraction, exponent = oracle.floats(matrix), 1.0, 0
    for k in range(len(a)):
        best = k
        for i in range(k + 1, len(a)):
            best = i if abs(a[i, k]) > abs(a[best, k]) else best
        a[[k, best]] = a[[best, k]]
        factor, shift = math.frexp(a[k, k] if best == k else -a[k, k])
        fraction, carry = math.frexp(fraction * factor)
        exponent += shift + carry
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k] / (a[k, k] or 1), a[k, k + 1 :])
    return np.ldexp(fraction + 0.0, exponent)


@each_float
@each_kind
def test_det_follows_its_steps(random, kind, dtype):
    for n in (0, 1, 2, 3, 7):
        x = draw(random, kind, dtype, (2, 3, n, n))
        check_steps([cast([[eliminate(m) for m in row] for row in x], dtype)], "Det", [x])


def test_det_agrees_with_the_peers(random):
    for batch, n in itertools.product([(), (3,)], (1, 2, 5, 20)):
        check_peers("Det", [draw(random, "normal", FLOAT32, (*batch, n, n))], tolerance=1e-3)


def test_det_survives_a_product_that_overflows_on_the_way():
    check_bits(np.array(1.0), "Det", np.diag([2.0**900, 2.0**900, 2.0**-900, 2.0**-900]))


def test_shapes_follow_from_partial_facts():
    assert inferred_shape("Einsum", [ones(2, 3), ones(2, 4)], [(0, 0), (0, 1)], [2, None, 4], equation="bi,bj->bij")
    assert inferred_shape("Det", [ones(2, 5, 3, 3)], [(0, 0), (0, 2)], [None, 5])


@pytest.mark.parametrize(
    ("rule", "equation", "shapes"),
    [
        ("einsum.ellipsis", "...i,...i", [(2, 3), (2, 2, 3)]),
        ("einsum.equation", "i1", [(2, 2)]),
        ("einsum.equation", "...i...", [(2, 2)]),
        ("einsum.equation", "i->i->i", [(2,)]),
        ("einsum.operands", "i,i", [(2,)]),
        ("einsum.output", "i->ii", [(2,)]),
        ("einsum.output", "i->j", [(2,)]),
        ("einsum.rank", "ij", [(2,)]),
        ("einsum.size", "ii", [(1, 2)]),
        ("einsum.size", "i,i", [(2,), (3,)]),
    ],
)
def test_einsum_rule(rule, equation, shapes):
    assert_refused(rule, "Einsum", *(ones(*shape) for shape in shapes), equation=equation)


@pytest.mark.parametrize("shape", [(2,), (2, 3)])
def test_det_needs_squares(shape):
    assert_refused("det.square", "Det", ones(*shape))

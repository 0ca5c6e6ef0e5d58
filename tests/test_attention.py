"""Attention, LinearAttention, RotaryEmbedding and CausalConvWithState."""

import numpy as np
import pytest
from onnx import TensorProto

import oracle
from samples import draw, each_kind
from stepwise import (
    at_least_float32,
    cast,
    check_peers,
    check_steps,
    inferred_shape,
    matmul,
    maybe,
    ones,
    pick,
    quietly,
    results_of,
    sizes,
)
from support import FLOATS, assert_refused, assert_same_bits, check_bits, each_float, ints, run

pytestmark = quietly
FLOAT32 = np.dtype(np.float32)
each_narrow_float = pytest.mark.parametrize("dtype", FLOATS[:3], ids=str)


def unpack(x, heads):
    return x if x.ndim == 4 else x.reshape(*x.shape[:2], heads, x.shape[2] // heads).swapaxes(1, 2)


def pack(x):
    return x.swapaxes(1, 2).reshape(x.shape[0], x.shape[2], x.shape[1] * x.shape[3])


def scale_of(attributes, x):
    return x.dtype.type(
        np.float32(attributes["scale"]) if attributes["scale"] else 1 / np.sqrt(x.dtype.type(x.shape[3]))
    )


def bias_of(mask, shape, offsets, dtype, attributes):
    if mask is None:
        mask = np.zeros(shape, dtype)
    mask = cast(np.where(mask, 0, -np.inf) if mask.dtype == bool else mask, dtype)
    bias = np.full(shape, -np.inf, dtype)
    bias[..., : mask.shape[-1]] = mask
    ahead = np.arange(shape[3]) - np.arange(shape[2])[:, None] - np.reshape(offsets, (-1, 1, 1, 1))
    left, right = (attributes.get(f"{side}_window_size") for side in ("left", "right"))
    right = 0 if attributes.get("is_causal") else right
    seen = (ahead >= -(np.inf if left is None else left)) & (ahead <= (np.inf if right is None else right))
    return np.where(seen, bias, dtype.type(-np.inf))


def attention(inputs, attributes):
    q, k, v, mask, past_key, past_value, counts = inputs
    q = at_least_float32(q)
    dtype, is_packed = q.dtype, q.ndim == 3
    q, k, v = (unpack(x, attributes.get(f"{n}_num_heads")) for x, n in ((q, "q"), (k, "kv"), (v, "kv")))
    offsets = 0 if counts is None else counts - q.shape[2]
    if past_key is not None:
        k, v, offsets = np.concatenate([past_key, k], 2), np.concatenate([past_value, v], 2), past_key.shape[2]
    scale, group = scale_of(attributes, q), q.shape[1] // k.shape[1]
    root = np.sqrt(abs(scale))
    product = capped = matmul(
        q * (root if scale > 0 else -root), np.repeat(k.astype(dtype) * root, group, 1).swapaxes(2, 3)
    )
    if attributes.get("softcap"):
        cap = np.float32(attributes["softcap"]).astype(dtype)
        capped = cap * oracle.elementwise(oracle.tanh, product / cap)
    bias = bias_of(mask, product.shape, offsets, dtype, attributes)
    biased, weights = capped + bias, np.zeros_like(product)
    y = np.zeros((*q.shape[:3], v.shape[3]), inputs[0].dtype)
    precision = attributes.get("softmax_precision")
    common = np.float64 if v.dtype == np.float64 else dtype
    for row in np.ndindex(*q.shape[:3]):
        n = k.shape[2] if counts is None else counts[row[0]]
        biased[row][n:] = -np.inf
        if not np.all(bias[row][:n] == -np.inf):
            scores = cast(biased[row][:n], np.float64 if precision == TensorProto.DOUBLE else dtype)
            weights[row][:n] = cast(oracle.by_rows(oracle.softmax, scores), dtype)
            values = v[row[0], row[1] // group, :n]
            y[row] = cast(oracle.gemm(weights[row][None, :n].astype(common), values.astype(common)), y.dtype)
    shown = [product, capped, biased, weights][attributes.get("qk_matmul_output_mode") or 0]
    return [pack(y) if is_packed else y, k, v, cast(shown, y.dtype)][: 4 if counts is None else 1]


def draw_attention(random, dtype, kind="normal", least=1):
    batch, key_heads, group = sizes(random, 3, 2)
    queries, keys, size, value_size, past = sizes(random, 5, least=least)
    value_type = dtype if dtype == FLOAT32 else pick(random, dtype, dtype, *FLOATS)
    q = draw(random, kind, dtype, (batch, key_heads * group, queries, size))
    k, v = (
        draw(random, kind, t, (batch, key_heads, keys + past, n)) for t, n in ((dtype, size), (value_type, value_size))
    )
    cache = pick(random, "none", "inside", "outside")
    covered = pick(random, keys + past, keys + past, keys)
    shape = [*(pick(random, 1, n) for n in q.shape[:3]), covered][random.integers(4) :]
    mask = pick(random, None, random.random(shape) < 0.6, draw(random, "normal", dtype, shape))
    inputs = [q, k, v, mask, None, None, ints(*sizes(random, batch, covered, 0)) if cache == "outside" else None]
    if cache == "inside":
        inputs[1:6] = k[:, :, past:], v[:, :, past:], mask, k[:, :, :past], v[:, :, :past]
    attributes = {
        "scale": maybe(random, 0.3),
        "softcap": maybe(random, 1.7),
        "is_causal": pick(random, 0, 1),
        "left_window_size": maybe(random, pick(random, 0, 2)),
        "right_window_size": maybe(random, pick(random, 0, 1)),
        "qk_matmul_output_mode": pick(random, 0, 1, 2, 3),
    }
    if random.random() < 0.5:
        inputs[:3] = map(pack, inputs[:3])
        attributes |= {"q_num_heads": key_heads * group, "kv_num_heads": key_heads}
    return inputs, attributes


@each_float
@each_kind
def test_attention_follows_its_steps(random, kind, dtype):
    for _ in range(8):
        inputs, attributes = draw_attention(random, dtype, kind, least=pick(random, 0, 1, 1))
        attributes |= {"softmax_precision": maybe(random, pick(random, 1, 10, 11, 16)), "scale": maybe(random, -0.3)}
        check_steps(attention(inputs, attributes), "Attention", inputs, opset=25, **attributes)


def test_attention_agrees_with_the_reference(random):
    for _ in range(60):
        inputs, attributes = draw_attention(random, FLOAT32)
        if attributes["qk_matmul_output_mode"] == 0:
            attributes["softcap"] = None  # the reference caps the raw product too
        if inputs[3] is not None and (inputs[3].ndim == 1 or inputs[3].shape[-2] == 1):
            attributes["is_causal"] = 0  # the reference takes the number of queries from the mask
        outputs = 4 if inputs[6] is None else 1
        check_peers("Attention", inputs, opset=25, outputs=outputs, peers=["reference"], **attributes)


def test_attention_agrees_with_onnxruntime(random):
    for _ in range(40):
        inputs, attributes = draw_attention(random, FLOAT32)
        attributes |= {"left_window_size": None, "right_window_size": None}
        shown = attention([*inputs[:3], None, *inputs[4:6], None], attributes)[3]
        inputs[3] = maybe(random, draw(random, "normal", FLOAT32, shown.shape[random.integers(3) :]))
        if inputs[4] is not None and shown.shape[2] == 1:
            attributes["is_causal"] = 0  # onnxruntime lets a single query see every new key
        check_peers("Attention", inputs, outputs=1 if inputs[4] is None else 3, peers=["onnxruntime"], **attributes)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_long_sequence_equals_its_queries_taken_alone(random, threads):
    q, k, v = (draw(random, "normal", FLOAT32, (1, 2, 600, 4)) for _ in range(3))
    attributes = {"is_causal": 1, "left_window_size": 300, "opset": 25, "qk_matmul_output_mode": 3, "outputs": 4}
    whole = results_of("Attention", [q, k, v], threads, **attributes)
    for t in (0, 255, 256, 599):
        alone = run("Attention", q[:, :, [t]], k[:, :, t:], v[:, :, t:], None, k[:, :, :t], v[:, :, :t], **attributes)
        assert_same_bits(whole[0][:, :, [t]], alone[0])
        assert_same_bits(whole[3][:, :, [t]], alone[3])


def test_a_mask_of_one_key_broadcasts_in_opset_23_and_is_padded_later():
    inputs = [ones(1, 1, 1, 1), ones(1, 1, 2, 1), np.float32([2, 4]).reshape(1, 1, 2, 1)]
    check_bits(3 * ones(1, 1, 1, 1), "Attention", *inputs, ints(7), opset=23)
    check_bits(2 * ones(1, 1, 1, 1), "Attention", *inputs, ints(7), opset=24)
    check_bits(3 * ones(1, 1, 1, 1), "Attention", *inputs, np.array(True), opset=24)


def test_a_score_that_underflows_loses_its_sign_to_the_bias():
    tiny = np.float32(1e-30) * ones(1, 1, 1, 1)
    shown = [run("Attention", -tiny, tiny, tiny, outputs=4, qk_matmul_output_mode=mode)[3] for mode in (1, 2)]
    assert_same_bits(np.ravel(shown), np.float32([-0.0, 0.0]))


def test_the_widest_windows_hide_nothing():
    inputs = [ones(1, 1, 2, 1), ones(1, 1, 2, 1), np.float32([2, 4]).reshape(1, 1, 2, 1)]
    check_bits(
        3 * ones(1, 1, 2, 1), "Attention", *inputs, opset=25, left_window_size=2**63 - 1, right_window_size=2**63 - 1
    )


def linear_attention(inputs, attributes):
    query, key, value, past, decay, beta = (None if x is None else x.astype(np.float32) for x in inputs)
    heads, group = attributes["kv_num_heads"], attributes["q_num_heads"] // attributes["kv_num_heads"]
    repeats = (attributes["v_num_heads"] or heads) // heads
    q, k = (np.repeat(x, repeats, 1) for x in (unpack(query, heads * group), unpack(key, heads)))
    heads *= repeats
    v = unpack(value, heads)
    state = np.zeros((len(q), heads, k.shape[3], v.shape[3]), np.float32) if past is None else past
    y = np.zeros((*q.shape[:3], v.shape[3]), np.float32)
    states = np.zeros((len(q), q.shape[2], *state.shape[1:]), np.float32)
    for t in range(q.shape[2]):
        update = v[:, :, [t]]
        if decay is not None:
            state = state * oracle.elementwise(oracle.exp, unpack(decay, heads)[:, :, t, :, None])
        if beta is not None:
            update = beta[:, t, :, None, None] * (update - matmul(k[:, :, [t]], state))
        state = states[:, t] = state + k[:, :, t, :, None] * update
        y[:, :, [t]] = scale_of(attributes, k) * matmul(q[:, :, [t]], np.repeat(state, group, 1))
    return [cast(pack(y), inputs[0].dtype), *(cast(s, inputs[0 if past is None else 3].dtype) for s in (state, states))]


def draw_linear_attention(random, dtype, kind="normal", least=1, opset=27):
    batch, heads, group = sizes(random, 3, 2)
    (tokens,), (size, value_size) = sizes(random, 1, least=least), sizes(random, 2, least=least if opset < 29 else 1)
    value_heads = maybe(random, heads * pick(random, 1, 2, 3)) if opset >= 29 else None
    group, states = (1, value_heads) if value_heads else (group, heads)
    rule = pick(random, "linear", "gated", "delta", "gated_delta")

    def tensor(width):
        return draw(random, kind, dtype, (batch, tokens, width)) / dtype.type(4)

    past = maybe(random, draw(random, kind, pick(random, dtype, FLOAT32), (batch, states, size, value_size)))
    decay = tensor(pick(random, states, states * size)) if "gated" in rule else None
    beta = tensor(pick(random, states, 1)) if "delta" in rule else None
    inputs = [tensor(heads * group * size), tensor(heads * size), tensor(states * value_size), past, decay, beta]
    return inputs, {
        "q_num_heads": heads * group,
        "kv_num_heads": heads,
        "v_num_heads": value_heads,
        "opset": opset,
        "update_rule": rule,
        "scale": maybe(random, 0.3),
    }


@each_narrow_float
@each_kind
def test_linear_attention_follows_its_steps(random, kind, dtype):
    for opset, outputs in [(27, 2), (29, 2), (29, 3)] * 3:
        inputs, attributes = draw_linear_attention(random, dtype, kind, pick(random, 0, 1, 1), opset)
        check_steps(linear_attention(inputs, attributes)[:outputs], "LinearAttention", inputs, **attributes)


def test_linear_attention_agrees_with_the_reference(random):
    cases = [draw_linear_attention(random, FLOAT32, opset=29) for _ in range(20)]
    large = [draw(random, "normal", FLOAT32, (2, 3, 5 * 96)) / 8 for _ in range(3)]
    for inputs, attributes in [*cases, (large, {"q_num_heads": 5, "kv_num_heads": 5, "update_rule": "linear"})]:
        check_peers("LinearAttention", inputs, outputs=3, peers=["reference"], **attributes | {"opset": 29})


def rotary_embedding(inputs, attributes):
    x, cos, sin, positions = inputs
    cos, sin = ((cache if positions is None else cache[positions])[:, None] for cache in (cos, sin))
    pairs, y = cos.shape[-1], unpack(x, attributes["num_heads"]).copy()
    first = np.arange(pairs) * (2 if attributes["interleaved"] else 1)
    second = first + (1 if attributes["interleaved"] else pairs)
    y[..., first], y[..., second] = (
        cos * y[..., first] - sin * y[..., second],
        sin * y[..., first] + cos * y[..., second],
    )
    return pack(y) if x.ndim == 3 else y


def draw_rotary_embedding(random, dtype, kind="normal", is_plain=False):
    batch, heads, tokens, half = sizes(random, 4, 5)
    pairs = pick(random, half, *sizes(random, 1, half))
    x = draw(random, kind, dtype, (batch, heads, tokens, 2 * half))
    members = batch if is_plain else pick(random, 1, batch)
    positions = maybe(random, random.integers(0 if is_plain else -6, 6, (members, tokens)))
    caches = [
        draw(random, kind, dtype, (members, tokens, pairs) if positions is None else (6, pairs)) for _ in range(2)
    ]
    attributes = {
        "num_heads": heads,
        "interleaved": pick(random, 0, 1),
        "rotary_embedding_dim": 2 * pairs * (pairs != half),
    }
    return [pick(random, x, pack(x)), *caches, positions], attributes


@each_narrow_float
@each_kind
def test_rotary_embedding_follows_its_steps(random, kind, dtype):
    for _ in range(8):
        inputs, attributes = draw_rotary_embedding(random, dtype, kind)
        check_steps([rotary_embedding(inputs, attributes)], "RotaryEmbedding", inputs, **attributes)


def test_rotary_embedding_agrees_with_the_peers(random):
    for _ in range(20):
        inputs, attributes = draw_rotary_embedding(random, FLOAT32, is_plain=True)
        check_peers("RotaryEmbedding", inputs, **attributes)


def swish(x):
    return -0.0 if x == -np.inf else oracle.times(max(x, -2000), oracle.sigmoid(x)) if x == x else x


def draw_causal_conv(random, dtype, kind="normal", least=1, dilation=1):
    (batch, channels, taps), (length,) = sizes(random, 3), sizes(random, 1, 6, least)
    shapes = (batch, channels, length), (channels, 1, taps), (channels,), (batch, channels, (taps - 1) * dilation)
    x, w, bias, past = (draw(random, kind, dtype, shape) for shape in shapes)
    return [x, w, maybe(random, bias), maybe(random, past)], pick(random, "none", "silu", "swish")


@each_narrow_float
@each_kind
def test_causal_conv_follows_its_steps(random, kind, dtype):
    for opset, dilation in [(27, None), (29, 2), (29, 5)] * 3:
        spacing = dilation or 1
        inputs, activation = draw_causal_conv(random, dtype, kind, 0, spacing)
        x, w, bias, past = inputs
        zeros = np.zeros((*x.shape[:2], (w.shape[2] - 1) * spacing), dtype)
        whole = np.concatenate([zeros if past is None else past, x], 2)
        y = oracle.conv(whole, w, bias, group=len(w), strides=[1], dilations=[spacing], pads=[0, 0])
        expected = [y if activation == "none" else oracle.elementwise(swish, y), whole[:, :, x.shape[2] :]]
        check_steps(expected, "CausalConvWithState", inputs, opset=opset, activation=activation, dilation=dilation)


def test_causal_conv_agrees_with_the_reference(random):
    for _ in range(15):
        inputs, activation = draw_causal_conv(random, FLOAT32)
        check_peers("CausalConvWithState", inputs, opset=27, outputs=2, activation=activation, peers=["reference"])


def test_shapes_follow_from_partial_facts():
    packed, heads = [ones(2, 3, 8), ones(2, 5, 4), ones(2, 5, 6)], {"q_num_heads": 4, "kv_num_heads": 2}
    assert inferred_shape("Attention", packed, [(0, 0), (0, 1), (0, 2)], [2, None, 12], **heads)
    packed[0], heads = ones(2, 5, 8), heads | {"update_rule": "linear", "outputs": 2, "opset": 27}
    assert inferred_shape("LinearAttention", packed, [(0, 1), (0, 2), (2, 2)], [2, 5, None], **heads)
    assert inferred_shape(
        "CausalConvWithState", [ones(1, 2, 3), ones(2, 1, 2)], [(0, 1)], [1, 2, 3], outputs=2, opset=27
    )


HEADS = ones(1, 2, 3, 4)
PACKED = ones(1, 3, 8)
RULES = {
    "Attention": (
        [HEADS] * 3,
        {},
        [
            ("attention.cache", {4: HEADS}, {}),
            ("attention.cache", {}, {"outputs": 2}),
            ("attention.cache", {4: HEADS, 5: HEADS, 6: ints(1)}, {}),
            ("attention.heads", {}, {"q_num_heads": 4}),
            ("attention.heads", {0: ones(1, 3, 3, 4)}, {}),
            ("attention.heads", dict.fromkeys(range(3), PACKED), {}),
            ("attention.heads", dict.fromkeys(range(3), PACKED), {"q_num_heads": 3, "kv_num_heads": 3}),
            ("attention.heads", dict.fromkeys(range(3), PACKED), {"q_num_heads": 0, "kv_num_heads": 0}),
            ("attention.length", {6: ints(4)}, {}),
            ("attention.length", {6: ints(-(2**63))}, {}),
            ("attention.length", {3: ones(2), 6: ints(3)}, {}),
            ("attention.shape", {0: PACKED}, {}),
            ("attention.shape", dict.fromkeys(range(3), ones(2, 2)), {}),
            ("attention.shape", {1: ones(1, 2, 3, 5)}, {}),
            ("attention.shape", {2: ones(1, 2, 2, 4)}, {}),
            ("attention.shape", {3: ones(3, 4)}, {}),
            ("attention.shape", {4: HEADS, 5: ones(1, 2, 2, 4)}, {}),
            ("attention.shape", {6: ints(1, 1)}, {}),
            ("attribute.value", {}, {"left_window_size": -2}),
            ("attribute.value", {}, {"qk_matmul_output_mode": 4}),
            ("attribute.value", {}, {"softmax_precision": 7}),
            ("broadcast.one-way", {3: ones(2, 3)}, {}),
            ("broadcast.one-way", {3: ones(3, 2)}, {"opset": 23}),
        ],
    ),
    "LinearAttention": (
        [PACKED] * 3,
        {"q_num_heads": 2, "kv_num_heads": 2, "update_rule": "linear", "outputs": 2},
        [
            ("attention.heads", {}, {"kv_num_heads": 0}),
            ("attention.heads", {2: ones(1, 3, 5)}, {}),
            ("attention.heads", {2: ones(1, 3, 6)}, {"v_num_heads": 3, "opset": 29}),
            ("attention.heads", {0: ones(1, 3, 16)}, {"q_num_heads": 4, "v_num_heads": 4, "opset": 29}),
            ("attention.shape", {2: ones(1, 3, 0)}, {"opset": 29}),
            ("attention.shape", {3: ones(1, 2, 4, 2)}, {"v_num_heads": 4, "opset": 29}),
            ("attribute.value", {}, {"v_num_heads": -2, "opset": 29}),
            ("attention.shape", {1: ones(1, 3, 4)}, {}),
            ("attention.shape", {3: HEADS}, {}),
            ("attention.shape", {4: ones(1, 3, 4)}, {"update_rule": "gated"}),
            ("attention.shape", {5: PACKED}, {"update_rule": "delta"}),
            ("attention.update-rule", {}, {"update_rule": "gated"}),
            ("attention.update-rule", {5: ones(1, 3, 1)}, {}),
        ],
    ),
    "RotaryEmbedding": (
        [HEADS, ones(5, 2), ones(5, 2), ints([0, 1, 2])],
        {},
        [
            ("attention.heads", {0: PACKED}, {}),
            ("rotary.position", {3: ints([0, 1, 5])}, {}),
            ("rotary.position", {3: ints([0, 1, -6])}, {}),
            ("rotary.shape", {2: ones(4, 2)}, {}),
            ("rotary.shape", {3: None}, {}),
            ("rotary.shape", {3: ints([0, 1, 2], [0, 1, 2])}, {}),
            ("rotary.shape", {}, {"rotary_embedding_dim": 2}),
            ("rotary.size", {0: ones(1, 2, 3, 5)}, {}),
            *[("rotary.size", {}, {"rotary_embedding_dim": size}) for size in (-2, 3, 6)],
        ],
    ),
    "CausalConvWithState": (
        [PACKED, ones(3, 1, 2)],
        {"outputs": 2},
        [
            *[
                ("conv.causal", {i: x}, {})
                for i, x in [(0, HEADS), (1, ones(3, 2, 2)), (1, ones(3, 1, 0)), (2, ones(2)), (3, PACKED)]
            ],
            ("conv.causal", {3: ones(1, 3, 1)}, {"dilation": 2, "opset": 29}),
            ("conv.causal", {}, {"dilation": 2**63 - 1, "opset": 29}),
            ("attribute.value", {}, {"dilation": 0, "opset": 29}),
        ],
    ),
}


@pytest.mark.parametrize(
    ("op", "rule", "changed", "attributes"), [(op, *case) for op, (_, _, cases) in RULES.items() for case in cases]
)
def test_rule(op, rule, changed, attributes):
    valid, usual, _ = RULES[op]
    inputs = dict(enumerate(valid)) | changed
    assert_refused(rule, op, *map(inputs.get, range(max(inputs) + 1)), **{"opset": 27} | usual | attributes)

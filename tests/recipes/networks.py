"""Products, normalisations, losses, recurrent layers, attention and training."""

import numpy as np
from onnx import TensorProto, helper

from recipes.draw import Data, is_float, recipe, value_info


def product_shapes(d):
    rows, depth, columns = d.shape(3, 3)
    batch = d.shape(0, 2)
    a = [depth] if d.chance(0.15) else [*d.broadcastable(batch), rows, depth]
    return a, [depth] if d.chance(0.15) else [*d.broadcastable(batch), depth, columns]


@recipe("MatMul")
def matmul(d):
    return d.node(*map(Data, product_shapes(d)))


@recipe("Gemm")
def gemm(d):
    rows, depth, columns = d.shape(3, 3)
    flip_a, flip_b, broadcast = d.flag(), d.flag(), d.flag()
    a, leading = [depth, rows] if flip_a else [rows, depth], [rows]
    if d.version >= 29:
        batch = d.shape(0, 2)
        a, leading = d.pick(([depth], []), *[(batch + a, batch + leading)] * 3)
    c = Data(d.broadcastable([*leading, columns]) if broadcast or not d.has("broadcast") else [rows, columns])
    alpha, beta = (d.maybe(d.real() if is_float(d.dtype("T")) else float(d.integer(1, 3))) for _ in range(2))
    return d.node(
        Data(a),
        Data([columns, depth] if flip_b else [depth, columns]),
        d.maybe(c) if d.version >= 11 else c,
        transA=flip_a,
        transB=flip_b,
        alpha=alpha,
        beta=beta,
        broadcast=broadcast,
    )


@recipe("GroupedMatMul")
def grouped_matmul(d):
    (tokens, depth, columns, picks), groups, flip = d.shape(4, 4), d.integer(1, 3), d.flag()
    return d.node(
        Data([tokens, depth]),
        Data([groups, columns, depth] if flip else [groups, depth, columns]),
        d.random.integers(0, groups, [tokens, picks]),
        d.maybe(Data([groups, columns])),
        transB=flip,
    )


@recipe("Einsum")
def einsum(d):
    sizes = {letter: d.size(3) for letter in "ijkl"}
    terms = ["".join(d.pick(*sizes) for _ in range(d.integer(0, 3))) for _ in range(d.integer(1, 3))]
    dots, batch = d.pick(("", []), ("...", d.shape(0, 2)))
    kept = "".join(d.some(sorted(set("".join(terms))), d.integer(0, 3)))
    equation = ",".join(dots + term for term in terms) + d.pick("", f"->{dots}{kept}", f" -> {kept}{dots}")
    d.require(equation)
    return d.node(*(Data(batch + [sizes[letter] for letter in term], -2, 2) for term in terms), equation=equation)


@recipe("Det")
def det(d):
    return d.node(Data(d.shape(0, 2) + [d.integer(1, 4)] * 2, -1, 1))


@recipe("Hardmax LogSoftmax LpNormalization Softmax")
def along_axis(d):
    shape = d.shape(1)
    return d.node(Data(shape, special=d.op != "Hardmax"), axis=d.axis(len(shape)), p=d.pick(None, 1, 2))


def epsilon(d):
    return d.pick(None, 0.25, 0.01)


@recipe("BatchNormalization")
def batch_norm(d):
    trains = d.chance(0.3)
    shape = d.full_shape(4, 4) if d.version == 1 else [d.integer(2, 4) if trains else d.size(), *d.full_shape(1, 3)]
    spatial = d.pick(None, 1, 0) if d.version == 7 else d.maybe(1)
    parameter = shape[1:] if spatial == 0 else shape[1:2]
    return d.node(
        *(Data(shape), Data(parameter), Data(parameter), Data(parameter), Data(parameter, 0.5)),
        outputs=len(d.schema.outputs) if trains else 1,
        epsilon=epsilon(d),
        momentum=d.maybe(0.75),
        is_test=int(not trains),
        training_mode=int(trains),
        spatial=spatial,
        consumed_inputs=[0, 0, 0, 1, 1],
    )


@recipe("GroupNormalization InstanceNormalization")
def group_norm(d):
    groups = d.integer(1, 3)
    shape = [d.size(2), groups * d.integer(1, 2), *d.full_shape(2 if d.version == 1 else 1, 2)]
    parameter = Data([groups if d.version == 18 else shape[1]])
    return d.node(Data(shape), parameter, parameter, num_groups=groups, epsilon=epsilon(d), stash_type=d.maybe(1))


@recipe("LayerNormalization RMSNormalization")
def trailing_norm(d):
    shape = d.shape(0, 2) + d.full_shape(1, 2)
    axis = d.axis(len(shape))
    d.require(0 not in shape[axis:])
    parameter = Data(d.pick(shape[axis:], shape[axis:], d.broadcastable(shape[axis:])))
    stash_type = d.code("U") if "U" in d.types else d.maybe(1)
    outputs = d.integer(1, len(d.schema.outputs))
    return d.node(
        Data(shape),
        parameter,
        B=d.maybe(parameter),
        outputs=outputs,
        axis=axis,
        epsilon=epsilon(d),
        stash_type=stash_type,
    )


@recipe("MeanVarianceNormalization")
def mean_variance_norm(d):
    shape = d.integers(4, 3, 4)
    epsilon = d.maybe(d.real(0.125)) if d.has("epsilon") else None
    return d.node(Data(shape), axes=d.maybe(d.axes(4, least=2)), epsilon=epsilon)


@recipe("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss")
def loss(d):
    batch, classes, *rest = d.full_shape(2)
    ignored = d.pick(None, 0, -1, 9)
    labels = d.random.choice([*range(classes), *([] if ignored is None else [ignored])], [batch, *rest])
    return d.node(
        Data([batch, classes, *rest]),
        labels,
        d.maybe(Data([classes], 0.125, 2)),
        outputs=d.integer(1, len(d.schema.outputs)),
        ignore_index=ignored,
        reduction=d.pick(None, "none", "sum", "mean"),
    )


@recipe("GRU LSTM RNN")
def recurrent(d):
    gates, functions = {"RNN": (1, 1), "GRU": (3, 2), "LSTM": (4, 3)}[d.op]
    steps, batch, features, hidden = d.integers(4, 1, 3)
    direction = d.pick(None, "forward", "reverse", "bidirectional") or ("forward" if d.version == 1 else None)
    ways = 2 if direction == "bidirectional" else 1
    layout = d.flag() if d.has("layout") else None
    state = Data([batch, ways, hidden] if layout else [ways, batch, hidden], -1, 1)
    activations = d.pick(
        None,
        None,
        [d.pick("Relu", "Tanh", "Sigmoid", "Softsign") for _ in range(ways * functions)],
        ["HardSigmoid"] * ways * functions,
    )
    gives_sequence = d.chance(0.8)
    is_parametric = activations is not None and "HardSigmoid" in activations
    return d.node(
        Data([batch, steps, features] if layout else [steps, batch, features], -1, 1),
        Data([ways, gates * hidden, features], -1, 1),
        Data([ways, gates * hidden, hidden], -1, 1),
        outputs=[gives_sequence, *[True] * (len(d.schema.outputs) - 1)],
        B=d.maybe(Data([ways, 2 * gates * hidden], -1, 1)),
        sequence_lens=d.maybe(d.integers(batch, 1, steps)),
        initial_h=d.maybe(state),
        initial_c=d.maybe(state),
        P=d.maybe(Data([ways, 3 * hidden], -1, 1)),
        hidden_size=hidden,
        direction=direction,
        layout=layout,
        activations=activations,
        activation_alpha=d.reals(ways * functions, 0.125, 1) if is_parametric else None,
        activation_beta=d.reals(ways * functions, 0.125, 1) if is_parametric else None,
        clip=d.pick(None, None, 0.5),
        input_forget=d.pick(None, 0, 0, 1),
        linear_before_reset=d.flag(),
        output_sequence=int(gives_sequence),
    )


def head_counts(d):
    """Of queries, and of keys and values."""
    shared = d.integer(1, 2)
    return shared * d.integer(1, 2), shared


@recipe("Attention")
def attention(d):
    heads, shared = head_counts(d)
    batch, queries, keys, depth, width = d.integer(1, 2), *d.integers(4, 1, 4)
    past, is_packed = d.maybe(d.integer(1, 3)), d.chance()
    total = keys + (past or 0)

    def operand(count, length, size):
        return Data([batch, length, count * size] if is_packed else [batch, count, length, size], -1, 1)

    lengths = d.maybe(d.integers(batch, 1, keys)) if past is None and d.has("nonpad_kv_seqlen") else None
    return d.node(
        *(operand(heads, queries, depth), operand(shared, keys, depth), operand(shared, keys, width)),
        outputs=[True, bool(past), bool(past), True] if d.chance() else 3 if past else 1,
        attn_mask=d.maybe(Data([*d.broadcastable([batch, heads]), queries, total], -2, 2)),
        past_key=past and Data([batch, shared, past, depth], -1, 1),
        past_value=past and Data([batch, shared, past, width], -1, 1),
        nonpad_kv_seqlen=lengths,
        q_num_heads=heads if is_packed else None,
        kv_num_heads=shared if is_packed else None,
        is_causal=d.flag(),
        scale=d.maybe(d.real(0.125)),
        softcap=d.pick(None, 0.0, 1.5),
        softmax_precision=d.pick(None, None, TensorProto.FLOAT, TensorProto.DOUBLE),
        qk_matmul_output_mode=d.maybe(d.integer(0, 3)),
        left_window_size=d.maybe(d.integer(-1, 2)),
        right_window_size=d.maybe(d.integer(-1, 2)),
    )


@recipe("FlexAttention")
def flex_attention(d):
    heads, shared = head_counts(d)
    batch, queries, keys, depth, width = d.integer(1, 2), *d.integers(4, 1, 4)
    precision = "tensor(double)" if d.dtype("T1") == np.float64 else "tensor(float)"

    def modifier(op):
        ends = ([value_info(name, precision, [batch, heads, queries, keys])] for name in ("before", "after"))
        return d.maybe(helper.make_graph([helper.make_node(op, ["before"], ["after"])], op, *ends))

    return d.node(
        Data([batch, heads, queries, depth], -1, 1),
        Data([batch, shared, keys, depth], -1, 1),
        Data([batch, shared, keys, width], -1, 1),
        scale=d.maybe(d.real(0.125)),
        score_mod=modifier("Tanh"),
        prob_mod=modifier("Sqrt"),
        softmax_precision=d.maybe(TensorProto.DOUBLE if "double" in precision else TensorProto.FLOAT),
    )


@recipe("LinearAttention")
def linear_attention(d):
    heads, shared = head_counts(d)
    batch, steps, depth, width = d.integers(4, 1, 3)
    rule = d.pick("linear", "gated", "delta", "gated_delta")
    values = shared * d.integer(1, 3) if d.has("v_num_heads") and d.chance() else None
    heads, states = (shared, values) if values else (heads, shared)
    past = d.maybe(Data([batch, states, depth, width], -1, 1))
    d.require(past or d.types["S"] == d.types["T"])
    return d.node(
        *(Data([batch, steps, size], -0.5, 0.5) for size in (heads * depth, shared * depth, states * width)),
        past,
        Data([batch, steps, states * d.pick(1, depth)], -2, 0) if "gated" in rule else None,
        Data([batch, steps, d.pick(1, states)], 0, 1) if "delta" in rule else None,
        outputs=d.integer(2, 3) if d.version >= 29 else 2,
        v_num_heads=values,
        q_num_heads=heads,
        kv_num_heads=shared,
        update_rule=rule,
        scale=d.maybe(d.real(0)),
        chunk_size=d.maybe(2),
    )


@recipe("RotaryEmbedding")
def rotary_embedding(d):
    batch, heads, steps, pairs = d.integers(4, 1, 3)
    turned, is_packed = d.maybe(d.integer(1, pairs)), d.chance()
    positions = d.maybe(d.random.integers(0, 5, [batch, steps]))
    cache = Data([*([batch, steps] if positions is None else [5]), turned or pairs], -1, 1)
    return d.node(
        Data([batch, steps, heads * 2 * pairs] if is_packed else [batch, heads, steps, 2 * pairs]),
        *(cache, cache, positions),
        num_heads=heads if is_packed else None,
        rotary_embedding_dim=turned and 2 * turned,
        interleaved=d.flag(),
    )


@recipe("Adagrad Adam Momentum")
def optimizer(d):
    shapes = [d.shape(0, 2) for _ in range(d.integer(1, 2))]
    states = 2 if d.op == "Adam" else 1
    tensors = [Data(shape) for shape in shapes * (states + 1)] + [Data(shape, 0.125) for shape in shapes]
    factors = {name: d.real(0.125, 0.875) for name in ("alpha", "beta", "norm_coefficient")}
    factors |= {name: d.maybe(0.125) for name in ("decay_factor", "epsilon", "norm_coefficient_post")}
    outputs = (states + 1) * len(shapes)
    return d.node(0.25, d.integer(0, 3), *tensors, outputs=outputs, mode=d.pick("standard", "nesterov"), **factors)


@recipe("Gradient")
def gradient(d):
    """Of a * b by a. The graph that Gradient names is the one case of more than one node."""
    shape, types = d.shape(), (d.types["T2"], d.types["T2"], d.types["T1"])
    given = {name: (own, Data(shape)) for name, own in zip(("x0", "x1", "x2"), types, strict=True)}
    case = d.node(*[Data(shape)] * 3, captured=given, xs=["x0"], zs=["x1", "x2"], y="product")
    case.model.graph.node.insert(0, helper.make_node("Mul", ["x0", "x1"], ["product"]))
    return case

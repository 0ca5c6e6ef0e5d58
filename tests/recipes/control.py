"""Sequences, optionals and subgraphs."""

import numpy as np
from onnx import defs, helper, numpy_helper

from recipes.draw import Data, recipe, type_proto, value_info
from recipes.indexing import resized


def graph(nodes, inputs, outputs):
    """`inputs` and `outputs` are the arguments of a `value_info` for each."""
    return helper.make_graph(nodes, "body", *([value_info(*end) for end in ends] for ends in (inputs, outputs)))


def passes(d, op, type_name):
    return type_name in defs.get_schema(op, d.opset).type_constraints[0].allowed_type_strs


def copy(d, type_name, source, target):
    """Nodes that copy a value. Of the types that Identity lacks, a Loop without iterations does."""
    if passes(d, "Identity", type_name):
        return [helper.make_node("Identity", [source], [target])]
    ends = [(f"{target}_on", "tensor(bool)", []), (f"{target}_carried", type_name)]
    body = graph([], [(f"{target}_i", "tensor(int64)", []), *ends], ends)
    never = helper.make_node("Constant", [], [f"{target}_never"], value=numpy_helper.from_array(np.array(0)))
    return [never, helper.make_node("Loop", [f"{target}_never", "", source], [target], body=body)]


def forwarding(d, type_name, source, target):
    """The nodes and the output with which a body returns one of its inputs."""
    return (copy(d, type_name, source, target), target) if passes(d, "Identity", type_name) else ([], source)


@recipe("If")
def branch(d):
    own, shape = d.types["V"], d.shape()
    captured = {"a": (own, Data(shape)), "b": (own, Data(d.shape() if d.version >= 11 else shape))}
    then, otherwise = (graph(copy(d, own, name, f"{name}2"), [], [(f"{name}2", own)]) for name in captured)
    return d.node(Data(d.pick([], [1])), captured=captured, then_branch=then, else_branch=otherwise)


@recipe("Loop")
def loop(d):
    """Two values swap places in each iteration."""
    own, shape = d.types["V"], d.shape()
    (nodes_a, a), (nodes_b, b) = forwarding(d, own, "a", "a2"), forwarding(d, own, "b", "b2")
    trips, condition = d.size(3), d.pick(None, True, True, not d.allows_empty)
    is_tensor = own.startswith("tensor")
    nodes_seen, seen = forwarding(d, own, "a", "seen") if is_tensor else ([], None)
    declared = (own, shape if is_tensor else None)
    body = graph(
        [helper.make_node("Identity", ["on"], ["on2"]), *nodes_a, *nodes_b, *nodes_seen],
        [("i", "tensor(int64)", []), ("on", "tensor(bool)", []), ("a", *declared), ("b", *declared)],
        [("on2", "tensor(bool)", []), (b, *declared), (a, *declared), *[(seen, *declared)] * is_tensor],
    )
    return d.node(trips, condition, Data(shape), Data(shape), outputs=2 + is_tensor, body=body)


@recipe("Scan")
def scan(d):
    """Each step outputs the state, and keeps its slice as the next."""
    own, shape, steps = d.types["V"], d.shape(0, 2), d.integer(1, 3)
    (nodes_a, state), (nodes_b, piece) = forwarding(d, own, "state", "state2"), forwarding(d, own, "piece", "piece2")
    body = graph(
        nodes_a + nodes_b, [("state", own, shape), ("piece", own, shape)], [(piece, own, shape), (state, own, shape)]
    )
    common = {"outputs": 2, "body": body, "num_scan_inputs": 1}
    if d.version == 8:
        inputs = (d.maybe([steps, steps]), Data([2, *shape]), Data([2, steps, *shape]))
        return d.node(*inputs, directions=d.maybe(d.integers(1, 0, 1)), **common)
    axis = d.integer(0, len(shape))
    return d.node(
        Data(shape),
        Data([*shape[:axis], steps, *shape[axis:]]),
        scan_input_axes=[d.signed(axis, len(shape) + 1)],
        scan_output_axes=d.maybe([d.axis(len(shape) + 1)]),
        scan_input_directions=d.maybe(d.integers(1, 0, 1)),
        scan_output_directions=d.maybe(d.integers(1, 0, 1)),
        **common,
    )


def require_sequence_of_t(d):
    d.require(d.types["S"] == f"seq({d.types['T']})")


@recipe("SequenceMap")
def sequence_map(d):
    item, length = d.types["S"][4:-1], d.size(3)
    extra = f"tensor({d.types['V'].split('(')[-1].rstrip(')')})"
    picked = "b" if extra == item else "a"
    body = graph(copy(d, item, picked, "c"), [("a", item), ("b", extra)], [("c", item)])
    return d.node(Data(d.shape(), length=length), Data(d.shape(), length=length), body=body)


@recipe("SequenceEmpty")
def sequence_empty(d):
    return d.node(dtype=d.maybe(1) if d.code("S") == 1 else d.code("S"))


@recipe("SequenceConstruct")
def sequence_construct(d):
    require_sequence_of_t(d)
    return d.node(*(Data(d.shape()) for _ in range(d.integer(1, 3))))


@recipe("SequenceLength")
def sequence_length(d):
    return d.node(Data(d.shape()))


@recipe("SequenceAt")
def sequence_at(d):
    require_sequence_of_t(d)
    length = d.integer(1, 3)
    return d.node(Data(d.shape(), length=length), d.integer(-length, length - 1))


@recipe("SequenceErase")
def sequence_erase(d):
    length = d.integer(1, 3)
    return d.node(Data(d.shape(), length=length), d.maybe(d.integer(-length, length - 1)))


@recipe("SequenceInsert")
def sequence_insert(d):
    require_sequence_of_t(d)
    length = d.size(3)
    return d.node(Data(d.shape(), length=length), Data(d.shape()), d.maybe(d.integer(-length, length)))


@recipe("ConcatFromSequence")
def concat_from_sequence(d):
    require_sequence_of_t(d)
    new_axis = d.flag()
    shape = d.shape(0 if new_axis else 1, 3)
    axis = d.axis(len(shape) + bool(new_axis))
    shapes = [shape if new_axis else resized(shape, axis, d.size()) for _ in range(d.integer(1, 3))]
    return d.node([d.array(d.dtype("T"), Data(own)) for own in shapes], axis=axis, new_axis=new_axis)


@recipe("SplitToSequence")
def split_to_sequence(d):
    require_sequence_of_t(d)
    shape, sizes = d.shape(1), d.full_shape(1, 3)
    axis = d.axis(len(shape))
    split = d.pick(None, d.integer(1, 3), sizes)
    return d.node(Data(resized(shape, axis, sum(sizes))), split, axis=axis, keepdims=d.flag())


@recipe("Optional")
def optional(d):
    d.require(d.types["O"] == f"optional({d.types['V']})")
    return d.node(Data(d.shape()), type=None) if d.chance(0.7) else d.node(type=type_proto(d.types["V"]))


@recipe("OptionalGetElement")
def optional_get_element(d):
    d.require(d.types["O"] in (d.types["V"], f"optional({d.types['V']})"))
    return d.node(Data(d.shape(), present=True))


@recipe("OptionalHasElement")
def optional_has_element(d):
    return d.node(None if d.version >= 18 and d.chance(0.1) else Data(d.shape()))

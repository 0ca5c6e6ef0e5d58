"""What recipes are written with.

A recipe takes a `Draw`, whose type constraints are already bound, and returns `d.node(...)`.
"""

import re
from dataclasses import dataclass

import ml_dtypes
import numpy as np
from onnx import ModelProto, TensorProto, defs, helper, numpy_helper

INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1
WORDS = ["", "a", "b", "ab", "Ab", "c d", " a  b ", "é", "12"]
NEWEST_OPSETS = {domain: last for domain, (_, last) in defs.C.schema_version_map().items()}

RECIPES = {}
OPERATORS = {}  # the schemas of each name, oldest first
for _schema in sorted(defs.get_all_schemas_with_history(), key=lambda s: (s.name, s.since_version)):
    OPERATORS.setdefault(_schema.name, []).append(_schema)


def recipe(names):
    def register(function):
        RECIPES.update(dict.fromkeys(names.split(), function))
        return function

    return register


@dataclass
class Data:
    """An input that is drawn for whatever type its port has. Numbers are eighths in [low, high]."""

    shape: list | tuple = ()
    low: float = -4
    high: float = 4
    special: bool = False  # whether NaN, infinities and the ends of an integer type may occur
    nonzero: bool = False
    length: int | None = None  # of a sequence
    present: bool = False  # whether an optional must hold something


@dataclass
class Case:
    op: str
    version: int
    model: ModelProto
    feeds: dict
    inputs: list  # by position, with None for those left out
    attributes: dict  # with the schema's defaults
    types: dict  # of the constraints that the node's ports use
    output_types: list

    def __str__(self):
        with np.printoptions(threshold=24, edgeitems=2):
            inputs = ", ".join(" ".join(repr(x).split()) for x in self.inputs)
        return f"{self.op}-{self.version}({inputs}) with {self.attributes}, giving {self.output_types}"

    def __getitem__(self, name):
        """An attribute, or None."""
        return self.attributes.get(name)

    def input(self, i):
        return self.inputs[i] if i < len(self.inputs) else None


class UnfitError(Exception):
    """What has been drawn does not go together, and is drawn again."""


def code_of(type_name):
    """The TensorProto number of the elements of a type such as 'seq(tensor(float))'."""
    return TensorProto.DataType.Value(re.findall(r"\w+", type_name)[-1].upper())


def dtype_of(type_name):
    return helper.tensor_dtype_to_np_dtype(code_of(type_name))


def is_float(dtype):
    return "float" in dtype.name


def unwrap(type_name):
    return type_name[:-1].split("(", 1)


def type_proto(type_name, shape=None):
    if "(" not in type_name:
        return helper.make_tensor_type_proto(code_of(type_name), [])
    kind, inner = unwrap(type_name)
    if kind == "tensor":
        return helper.make_tensor_type_proto(code_of(inner), shape)
    if kind == "map":
        key, value = inner.split(", ")
        return helper.make_map_type_proto(code_of(key), type_proto(value))
    wrap = helper.make_sequence_type_proto if kind == "seq" else helper.make_optional_type_proto
    return wrap(type_proto(inner))


def value_info(name, type_name, shape=None):
    return helper.make_value_info(name, type_proto(type_name, shape))


def type_of(array):
    return f"tensor({TensorProto.DataType.Name(helper.np_dtype_to_tensor_dtype(array.dtype)).lower()})"


class Draw:
    def __init__(self, schema, random, pinned, allows_empty):
        self.schema, self.random, self.allows_empty = schema, random, allows_empty
        self.op, self.version = schema.name, schema.since_version
        self.types = {c.type_param_str: self.pick(*c.allowed_type_strs) for c in schema.type_constraints} | pinned
        later = [s.since_version for s in OPERATORS[self.op] if s.since_version > self.version]
        last = later[0] - 1 if later else NEWEST_OPSETS[schema.domain]
        self.opset = self.pick(self.version, self.integer(self.version, last))

    def chance(self, probability=0.5):
        return bool(self.random.random() < probability)

    def integer(self, low, high):
        return int(self.random.integers(low, high + 1))

    def integers(self, count, low, high):
        return [self.integer(low, high) for _ in range(count)]

    def real(self, low=-2.0, high=2.0):
        return self.integer(int(8 * low), int(8 * high)) / 8

    def reals(self, count, low=-2.0, high=2.0):
        return [self.real(low, high) for _ in range(count)]

    def pick(self, *choices):
        return choices[self.integer(0, len(choices) - 1)]

    def some(self, choices, count):
        """Without repeats, in any order."""
        return [choices[i] for i in self.random.permutation(len(choices))[:count]]

    def maybe(self, value):
        return value if self.chance() else None

    def flag(self):
        return self.pick(None, 0, 1, 1)

    def size(self, most=4):
        return 0 if self.allows_empty and self.chance(0.05) else self.integer(1, most)

    def shape(self, least=0, most=4):
        """Of a rank in [least, most]."""
        return [self.size() for _ in range(self.integer(least, most))]

    def full_shape(self, least=0, most=4):
        return self.integers(self.integer(least, most), 1, 4)

    def broadcastable(self, shape):
        """A shape that broadcasts to `shape`."""
        return [self.pick(size, size, 1) for size in shape[self.integer(0, len(shape)) :]]

    def signed(self, index, count):
        """Since opset 11, axes and indices may count from the end."""
        return index - count if self.version >= 11 and self.chance(0.4) else index

    def axis(self, rank):
        return self.signed(self.integer(0, rank - 1), rank)

    def axes(self, rank, least=1):
        return [self.signed(axis, rank) for axis in self.some(range(rank), self.integer(least, rank))]

    def indices(self, count, shape):
        self.require(count > 0)
        return self.random.integers(-count if self.version >= 11 else 0, count, shape)

    def has(self, name):
        return name in self.schema.attributes or any(port.name == name for port in self.schema.inputs)

    def require(self, condition):
        if not condition:
            raise UnfitError

    def dtype(self, constraint):
        return dtype_of(self.types[constraint])

    def code(self, constraint):
        return code_of(self.types[constraint])

    def array(self, dtype, data):
        if dtype.kind == "O":
            return np.array(WORDS, object)[self.random.integers(0, len(WORDS), data.shape), ...]
        if dtype.kind == "b":
            return np.asarray(self.random.random(data.shape) < 0.5)
        if dtype.kind == "c":
            return np.asarray(self.array(np.dtype("f4"), data) + self.real() * 1j, dtype)
        limits = ml_dtypes.finfo(dtype) if is_float(dtype) else ml_dtypes.iinfo(dtype)
        steps = 8 if is_float(dtype) else 1
        low, high = max(data.low, float(limits.min)), min(data.high, float(limits.max))
        values = np.asarray(self.random.integers(np.ceil(low * steps), high * steps + 1, data.shape) / steps).astype(
            dtype
        )
        if data.nonzero:
            values[values == 0] = 1
        if data.special and dtype.itemsize > 1 and self.chance(0.2):
            for special in [np.nan, np.inf, -np.inf, -0.0] if is_float(dtype) else [limits.min, limits.max]:
                values[self.random.random(data.shape) < 0.1] = special
        return values

    def value(self, type_name, given):
        kind, inner = unwrap(type_name)
        if not isinstance(given, Data):
            return np.asarray(given).astype(dtype_of(inner)) if kind == "tensor" else given
        if kind == "optional":
            return self.value(inner, given) if given.present or self.chance(0.8) else None
        if kind == "seq":
            return [self.value(inner, given) for _ in range(self.size(3) if given.length is None else given.length)]
        return self.array(dtype_of(inner), given)

    def node(self, *inputs, outputs=1, captured=None, **named):
        """Each named value is an input or an attribute, or is dropped if this version has neither. None leaves it out.

        `outputs` is their number, or a flag for each. `captured` has the type and value of what subgraphs read.
        """
        schema = self.schema
        forgotten = set(schema.attributes) - set(named) - {"consumed_inputs"}
        assert not forgotten, f"the recipe for {self.op} never draws {forgotten}"
        inputs = [*inputs, *(named.pop(port.name, None) for port in schema.inputs[len(inputs) :])]
        while inputs and inputs[-1] is None:
            inputs.pop()
        attributes = {name: value for name, value in named.items() if name in schema.attributes and value is not None}

        used = {}

        def type_at(ports, i):
            name = ports[min(i, len(ports) - 1)].type_str
            return used.setdefault(name, self.types[name]) if name in self.types else name

        given = {f"x{i}": (type_at(schema.inputs, i), x) for i, x in enumerate(inputs) if x is not None}
        given |= captured or {}
        values = {name: self.value(*entry) for name, entry in given.items()}
        wanted = [True] * outputs if isinstance(outputs, int) else outputs
        results = {f"y{i}": type_at(schema.outputs, i) for i, is_wanted in enumerate(wanted) if is_wanted}
        node = helper.make_node(
            self.op,
            ["" if x is None else f"x{i}" for i, x in enumerate(inputs)],
            [f"y{i}" if is_wanted else "" for i, is_wanted in enumerate(wanted)],
            domain=schema.domain,
        )
        for name, value in attributes.items():
            proto = numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
            node.attribute.append(helper.make_attribute(name, proto, attr_type=int(schema.attributes[name].type)))
        model, feeds = self.model(node, {name: entry[0] for name, entry in given.items()}, values, results)
        by_position = [values.get(name) for name in node.input]
        return Case(
            self.op, self.version, model, feeds, by_position, self.defaults() | attributes, used, [*results.values()]
        )

    def defaults(self):
        known = {name: a.default_value for name, a in self.schema.attributes.items() if a.default_value.type}
        values = {name: helper.get_attribute_value(proto) for name, proto in known.items()}
        return {name: value.decode() if isinstance(value, bytes) else value for name, value in values.items()}

    def model(self, node, types, values, results):
        """Rules work on partial facts, so a tensor is a constant, or an input with all or only some of its sizes."""
        graph = helper.make_graph([node], self.op, [], [value_info(*result) for result in results.items()])
        feeds = {}
        for name, value in values.items():
            is_tensor = types[name].startswith("tensor")
            if is_tensor and self.chance(0.25):
                graph.initializer.append(numpy_helper.from_array(value, name))
                continue
            shape = [None if self.chance(0.2) else size for size in value.shape] if is_tensor else None
            graph.input.append(value_info(name, types[name], shape))
            feeds[name] = value
        imports = [helper.make_opsetid(*entry) for entry in ({"": 21} | {self.schema.domain: self.opset}).items()]
        return helper.make_model(graph, opset_imports=imports, ir_version=11), feeds


def draw_case(schema, random, pinned=None, allows_empty=True, kind=Draw):
    """`pinned` gives the types of some constraints, which the node's ports will use."""
    pinned = pinned or {}
    for _ in range(5000):
        try:
            case = RECIPES[schema.name](kind(schema, random, pinned, allows_empty))
        except UnfitError:
            continue
        if pinned.keys() <= case.types.keys():
            return case
    raise AssertionError(f"the recipe for {schema.name}-{schema.since_version} has no case with {pinned}")


def cases_of_every_type(schema, random, kind=Draw):
    """None has an empty input, so that each reaches the arithmetic."""
    used = {port.type_str for port in [*schema.inputs, *schema.outputs]}
    covered = set()
    for constraint in schema.type_constraints:
        for type_name in constraint.allowed_type_strs:
            pin = (constraint.type_param_str, type_name)
            if pin[0] in used and pin not in covered:
                case = draw_case(schema, random, dict([pin]), allows_empty=False, kind=kind)
                covered |= case.types.items()
                yield case
    if not covered:
        yield draw_case(schema, random, allows_empty=False, kind=kind)

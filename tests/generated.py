"""The cases of `goldref gen`, and what ONNX's schemas say they should cover."""

import functools
import json
import re
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, defs, helper, numpy_helper

from backend_worker import read_feeds
from support import command

NEWEST_OPSETS = {domain: last for domain, (_, last) in defs.C.schema_version_map().items()}

OPERATORS = {}  # the schemas of each name, oldest first
for _schema in sorted(defs.get_all_schemas_with_history(), key=lambda s: (s.name, s.since_version)):
    OPERATORS.setdefault(_schema.name, []).append(_schema)


def code_of(type_name):
    """The TensorProto number of the elements of a type such as 'seq(tensor(float))'."""
    return TensorProto.DataType.Value(re.findall(r"\w+", type_name)[-1].upper())


def dtype_of(type_name):
    return helper.tensor_dtype_to_np_dtype(code_of(type_name))


def is_float(dtype):
    return "float" in dtype.name


def name_of_type(proto):
    """As a schema writes it."""

    def element(code):
        return TensorProto.DataType.Name(code).lower()

    match proto.WhichOneof("value"):
        case "tensor_type":
            return f"tensor({element(proto.tensor_type.elem_type)})"
        case "sequence_type":
            return f"seq({name_of_type(proto.sequence_type.elem_type)})"
        case "optional_type":
            return f"optional({name_of_type(proto.optional_type.elem_type)})"
    return f"map({element(proto.map_type.key_type)}, {element(proto.map_type.value_type.tensor_type.elem_type)})"


def plain(attribute):
    value = helper.get_attribute_value(attribute)
    if isinstance(value, list):
        return [item.decode() if isinstance(item, bytes) else item for item in value]
    if isinstance(value, TensorProto):
        return numpy_helper.to_array(value)
    return value.decode() if isinstance(value, bytes) else value


class Case:
    """A valid one, as its files have it."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.model = onnx.load(self.folder / "model.onnx")
        self.node = self.model.graph.node[-1]
        opset = next(entry.version for entry in self.model.opset_import if entry.domain == self.node.domain)
        self.schema = [schema for schema in OPERATORS[self.node.op_type] if schema.since_version <= opset][-1]
        self.op, self.version = self.schema.name, self.schema.since_version
        self.output_types = [name_of_type(info.type) for info in self.model.graph.output]

    @functools.cached_property
    def note(self):
        return json.loads((self.folder / "case.json").read_text())

    @functools.cached_property
    def feeds(self):
        return read_feeds(self.model, self.folder / "test_data_set_0")

    @functools.cached_property
    def inputs(self):
        """By position, with None for those left out."""
        values = {tensor.name: numpy_helper.to_array(tensor) for tensor in self.model.graph.initializer} | self.feeds
        return [values.get(name) for name in self.node.input]

    @functools.cached_property
    def attributes(self):
        """With the schema's defaults."""
        defaults = {name: plain(a.default_value) for name, a in self.schema.attributes.items() if a.default_value.type}
        return defaults | {attribute.name: plain(attribute) for attribute in self.node.attribute}

    @functools.cached_property
    def typed_ports(self):
        """The constraint and the type of each."""
        graph = self.model.graph
        types = {info.name: name_of_type(info.type) for info in [*graph.input, *graph.output]}
        types |= {t.name: name_of_type(helper.make_tensor_type_proto(t.data_type, None)) for t in graph.initializer}
        return [
            (ports[min(i, len(ports) - 1)].type_str, types[name])
            for names, ports in [(self.node.input, self.schema.inputs), (self.node.output, self.schema.outputs)]
            for i, name in enumerate(names)
            if name
        ]

    @property
    def types(self):
        return dict(self.typed_ports)

    def __getitem__(self, name):
        """An attribute, or None."""
        return self.attributes.get(name)

    def input(self, i):
        return self.inputs[i] if i < len(self.inputs) else None

    def is_empty(self):
        return any(isinstance(x, np.ndarray) and x.size == 0 for x in self.inputs[:1])


@contextmanager
def suite(*arguments):
    """A suite is large, so it lasts no longer than it is needed."""
    with tempfile.TemporaryDirectory() as folder:
        result = command("gen", "-o", folder, "--threads", "1", *map(str, arguments))
        assert result.returncode == 0, result.stderr
        yield Path(folder)


def cases_in(folder):
    return [Case(path) for path in sorted(folder.glob("valid/*/*"))]


def drawn_cases(*arguments):
    with suite(*arguments) as folder:
        cases = cases_in(folder)
        for case in cases:
            _ = case.inputs, case.note
        return cases


def results_of(*arguments, **options):
    result = command("test", *map(str, arguments), "--json", **options)
    assert result.stdout, result.stderr
    return json.loads(result.stdout)

"""Serves an ONNX backend to `goldref test`, which carries this file inside it. It needs only the onnx package.

A request on descriptor 3 is three paths, each ended by a zero byte: the model, its inputs, and a folder for the
outputs. The reply is a line of JSON.
"""

import contextlib
import importlib
import json
import os
import socket
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

Feeds = dict[str, Any]
Run = Callable[[onnx.ModelProto, Feeds], Sequence[Any]]

MESSAGES: dict[str | None, Any] = {
    "sequence_type": onnx.SequenceProto,
    "optional_type": onnx.OptionalProto,
    "map_type": onnx.MapProto,
}


def value_of(proto: Any) -> Any:
    if isinstance(proto, onnx.TensorProto):
        return numpy_helper.to_array(proto)
    if isinstance(proto, onnx.SequenceProto):
        return [value_of(item) for item in [*proto.tensor_values, *proto.sequence_values, *proto.map_values]]
    if isinstance(proto, onnx.MapProto):
        keys = [*proto.keys, *(key.decode() for key in proto.string_keys)]
        return {key: item.item() for key, item in zip(keys, value_of(proto.values), strict=True)}
    held = [value for field, value in proto.ListFields() if field.name.endswith("_value")]
    return value_of(held[0]) if held else None


def proto_of(value: Any, declared: onnx.TypeProto) -> Any:
    """Tensors keep the type that they have, so that a wrong one shows."""
    kind = declared.WhichOneof("value")
    if kind not in MESSAGES:
        array = np.asarray(value)
        return numpy_helper.from_array(array.astype(object) if array.dtype.kind == "U" else array)
    if kind == "map_type":
        dtype = helper.tensor_dtype_to_np_dtype(declared.map_type.value_type.tensor_type.elem_type)
        items = [numpy_helper.from_array(np.asarray(item, dtype)) for item in value.values()]
        keys = [key.encode() if isinstance(key, str) else key for key in value]
        return helper.make_map("", declared.map_type.key_type, keys, helper.make_sequence("", 1, items))  # type: ignore[arg-type,unused-ignore]
    inner = getattr(declared, kind).elem_type
    code: Any = {"sequence_type": 3, "map_type": 4}.get(inner.WhichOneof("value"), 1)
    if kind == "sequence_type":
        return helper.make_sequence("", code, [proto_of(item, inner) for item in value])
    return onnx.OptionalProto() if value is None else helper.make_optional("", code, proto_of(value, inner))


def read_values(folder: Path, role: str, infos: Sequence[onnx.ValueInfoProto]) -> Feeds:
    values = {}
    for position, info in enumerate(infos):
        path = folder / f"{role}_{position}.pb"
        if path.exists():
            message = MESSAGES.get(info.type.WhichOneof("value"), onnx.TensorProto)
            values[info.name] = value_of(message.FromString(path.read_bytes()))
    return values


def read_feeds(model: onnx.ModelProto, folder: Path) -> Feeds:
    weights = {tensor.name for tensor in model.graph.initializer}
    return read_values(folder, "input", [info for info in model.graph.input if info.name not in weights])


def onnxruntime_adapter() -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4

    def retyped(value: Any, declared: onnx.TypeProto) -> Any:
        """Its Python binding gives the bytes of a type that NumPy lacks."""
        if isinstance(value, onnxruntime.capi.onnxruntime_pybind11_state.SparseTensor):
            raise NotImplementedError("the Python binding gives a sparse tensor")
        name = onnx.TensorProto.DataType.Name(declared.tensor_type.elem_type)
        if not isinstance(value, np.ndarray) or value.dtype != np.uint8 or name == "UINT8":
            return value
        if not name.startswith("FLOAT8"):
            raise NotImplementedError(f"the Python binding has no {name}")
        return value.view(helper.tensor_dtype_to_np_dtype(declared.tensor_type.elem_type))

    def run(model: onnx.ModelProto, feeds: Feeds) -> Sequence[Any]:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        session.disable_fallback()
        return [retyped(y, info.type) for y, info in zip(session.run(None, feeds), model.graph.output, strict=True)]

    return run


def reference_adapter() -> Run:
    from onnx.reference import ReferenceEvaluator

    def run(model: onnx.ModelProto, feeds: Feeds) -> Sequence[Any]:
        outputs: Any = ReferenceEvaluator(model).run(None, feeds)
        # Its Optional wraps the element in a list.
        return outputs[0] if model.graph.node[-1].op_type == "Optional" else outputs  # type: ignore[no-any-return]

    return run


def backend_adapter(name: str) -> Run:
    module, _, attribute = name.partition(":")
    backend: Any = importlib.import_module(module)
    prepare = (getattr(backend, attribute) if attribute else backend).prepare
    return lambda model, feeds: prepare(model, "CPU").run(list(feeds.values()))


def answer(run: Run, model_file: Path, inputs: Path, folder: Path) -> tuple[str, str]:
    kind = "refused"
    try:
        model = onnx.load(model_file, load_external_data=False)
        with contextlib.suppress(Exception):  # it is for the backend to refuse a model that is at fault here
            onnx.load_external_data_for_model(model, str(model_file.parent))
        outputs = run(model, read_feeds(model, inputs))
        kind = "garbled"
        for position, (value, info) in enumerate(zip(outputs, model.graph.output, strict=True)):
            (folder / f"output_{position}.pb").write_bytes(proto_of(value, info.type).SerializeToString())
    except Exception as error:
        return kind, f"{type(error).__name__}: {error}".encode(errors="replace").decode()
    return "outputs", ""


def requests(channel: socket.socket) -> Iterator[list[Path]]:
    received = b""
    while more := channel.recv(65536):
        received += more
        if received.count(0) == 3:
            yield [Path(os.fsdecode(path)) for path in received.split(b"\0")[:3]]
            received = b""


def serve(name: str) -> None:
    channel = socket.socket(fileno=3)
    channel.set_inheritable(False)
    adapters = {"onnxruntime": onnxruntime_adapter, "onnx.reference": reference_adapter}
    run = adapters[name]() if name in adapters else backend_adapter(name)
    warnings.simplefilter("ignore")
    channel.sendall(b"ready\n")
    for paths in requests(channel):
        channel.sendall(json.dumps(answer(run, *paths)).encode() + b"\n")


if __name__ == "__main__":
    serve(sys.argv[1])

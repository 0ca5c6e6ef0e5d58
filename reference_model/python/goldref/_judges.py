"""Finding the node at which another implementation, or a converted model, goes wrong."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from goldref import _native

if TYPE_CHECKING:
    from goldref._native import _Model, _Plugins

_Feeds = Mapping[str, Any]


class Report(dict[str, Any]):
    """What `goldref check --json` or `goldref diff --json` prints. Its str is the table that they print."""

    @property
    def faults(self) -> list[dict[str, Any]]:
        """In graph order."""
        return list(self["faults"])

    @property
    def passed(self) -> bool:
        """Whether the command's exit status would be 0."""
        return bool(self["status"] == "ok")

    def write_html(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(_native.page_of(json.dumps(self)), encoding="utf-8")

    def __str__(self) -> str:
        return _native.table_of(json.dumps(self))


def check(
    model: _Model,
    feeds: _Feeds | Iterable[_Feeds],
    against: Any,
    *,
    allow: str | Iterable[str] = (),
    numerics: str | os.PathLike[str] | dict[str, Any] | None = None,
    expose: bool = True,
    threads: int | None = None,
    plugins: _Plugins = (),
) -> Report:
    """Judge another implementation on one sample of inputs, or on each of several.

    `against` is an onnxruntime session of the model, an onnx.backend, an onnx.reference evaluator, or tensors that were
    computed already: a dict or a path, or a list of them for several samples. Unless `expose` is false, the
    implementation runs a copy of the model in which every tensor is an output.
    """
    samples = [feeds] if isinstance(feeds, Mapping) else feeds
    if isinstance(against, Mapping | str | os.PathLike):
        against = [against]
    if isinstance(against, list | tuple):
        dumps = (dict(dump) if isinstance(dump, Mapping) else dump for dump in against)
        pairs: Iterable[tuple[_Feeds, Any]] = zip(samples, dumps, strict=True)
    else:
        run = _runner_of(against, model, expose=expose)
        pairs = ((sample, run(sample)) for sample in samples)
    subjects = [_name_of(model), _name_of(against[0] if isinstance(against, list) and against else against)]
    return Report(json.loads(_native.check(model, pairs, subjects, _list_of(allow), threads, numerics, plugins)))


def diff(
    first: _Model,
    second: _Model,
    feeds: _Feeds | Iterable[_Feeds],
    *,
    allow: str | Iterable[str] = (),
    threads: int | None = None,
    plugins: _Plugins = (),
) -> Report:
    """Tell whether `second` is a faithful conversion of `first`, on one sample of its inputs or on each of several."""
    samples = [feeds] if isinstance(feeds, Mapping) else feeds
    subjects = [_name_of(first), _name_of(second)]
    return Report(json.loads(_native.diff(first, second, samples, subjects, _list_of(allow), threads, plugins)))


def _list_of(texts: str | Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _name_of(subject: object) -> str:
    if isinstance(subject, str | os.PathLike):
        return os.fsencode(subject).decode(errors="replace")
    return str(getattr(subject, "__name__", type(subject).__name__))


def _proto_of(model: _Model, *, expose: bool) -> Any:
    import onnx

    if isinstance(model, str | os.PathLike):
        proto = onnx.load(model)
    else:
        proto = onnx.load_from_string(model if isinstance(model, bytes) else model.SerializeToString())
    if expose:
        # A backend may insist on the type of an output.
        known = {info.name: info for info in onnx.shape_inference.infer_shapes(proto).graph.value_info}
        given = {info.name for info in proto.graph.output}
        names = [name for node in proto.graph.node for name in node.output if name and name not in given]
        proto.graph.output.extend(known.get(name, onnx.ValueInfoProto(name=name)) for name in names)
    return proto


def _runner_of(implementation: Any, model: _Model, *, expose: bool) -> Callable[[_Feeds], dict[str, Any]]:
    if hasattr(implementation, "prepare"):
        proto = _proto_of(model, expose=expose)
        prepared, names = implementation.prepare(proto), [info.name for info in proto.graph.output]
        order = [info.name for info in proto.graph.input]
        return lambda feeds: dict(zip(names, prepared.run([feeds[n] for n in order if n in feeds]), strict=True))
    if hasattr(implementation, "get_session_options"):
        session = implementation
        if expose:
            providers = [(name, session.get_provider_options()[name]) for name in session.get_providers()]
            exposed = _proto_of(model, expose=True).SerializeToString()
            session = type(session)(exposed, session.get_session_options(), providers)
        names = [info.name for info in session.get_outputs()]
        return lambda feeds: dict(zip(names, session.run(None, dict(feeds)), strict=True))
    if not hasattr(implementation, "output_names"):
        raise TypeError(f"cannot get tensors from a {type(implementation).__name__}")
    if expose:
        return lambda feeds: {k: v for k, v in implementation.run(None, feeds, intermediate=True).items() if k}
    return lambda feeds: dict(zip(implementation.output_names, implementation.run(None, feeds), strict=True))

"""goldref as an `onnx.backend`. This module needs the onnx package."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend.base import Backend, BackendRep, namedtupledict

from goldref._errors import UnsupportedError
from goldref._native import Session

_SESSION_OPTIONS = ("threads", "numerics", "strict", "plugins")


def _by_name(names: Sequence[str], inputs: Any) -> Mapping[str, Any]:
    if isinstance(inputs, Mapping):
        return inputs
    values = [inputs] if isinstance(inputs, np.ndarray | np.generic) else list(inputs)
    if len(values) > len(names):
        raise ValueError(f"{len(values)} inputs are given, but the model takes {len(names)}")
    return dict(zip(names, values, strict=False))


class GoldrefRep(BackendRep):
    """A prepared model."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._inputs = [info.name for info in session.get_inputs() + session.get_overridable_initializers()]
        self._outputs = namedtupledict("Outputs", session.output_names)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Take the inputs in order or by name, and return the outputs, which can be indexed either way."""
        return self._outputs(*self.session.run(None, _by_name(self._inputs, inputs)))  # type: ignore[no-any-return,unused-ignore]


class GoldrefBackend(Backend):
    """Keyword arguments that `goldref.Session` has are passed on to it."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        try:
            return cls.supports_device(device) and cls.prepare(model, device, **kwargs) is not None
        except UnsupportedError:
            return False

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> GoldrefRep:
        if not cls.supports_device(device):
            raise ValueError(f"goldref runs on the CPU, not on {device}")
        return GoldrefRep(Session(model, **{name: kwargs[name] for name in _SESSION_OPTIONS if name in kwargs}))

    @classmethod
    def run_node(
        cls, node: onnx.NodeProto, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any
    ) -> tuple[Any, ...]:
        feeds = {name: np.asarray(value) for name, value in _by_name(list(filter(None, node.input)), inputs).items()}
        graph = onnx.helper.make_graph(
            [node],
            node.op_type,
            [
                onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
                for name, x in feeds.items()
            ],
            [onnx.helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        opset = kwargs.get("opset_version", 1 if node.domain else onnx.defs.onnx_opset_version())
        model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid(node.domain, opset)])
        return cls.prepare(model, device, **kwargs).run(feeds)


is_compatible = GoldrefBackend.is_compatible
prepare = GoldrefBackend.prepare
run_model = GoldrefBackend.run_model
run_node = GoldrefBackend.run_node
supports_device = GoldrefBackend.supports_device

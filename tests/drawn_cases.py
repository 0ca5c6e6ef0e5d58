"""Nodes with drawn shapes and attributes, which are checked against an expected value and against goldref's peers."""

import dataclasses

import numpy as np
import onnx
import onnxruntime
from onnx.reference import ReferenceEvaluator

import goldref
from support import node_model


def assert_identical(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tolist() == expected.tolist() if actual.dtype == object else actual.tobytes() == expected.tobytes()


def run_onnxruntime(model, feeds):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def run_reference(model, feeds):
    return ReferenceEvaluator(model).run(None, feeds)


@dataclasses.dataclass
class Case:
    op: str
    inputs: list
    expected: list
    arguments: dict = dataclasses.field(default_factory=dict)

    def model(self):
        return node_model(self.op, self.inputs, outputs=len(self.expected), **self.arguments)

    def check(self):
        model, feeds = self.model()
        for actual, expected in zip(goldref.Session(model).run(None, feeds), self.expected, strict=True):
            assert_identical(actual, expected)

    def check_peer(self, run_peer):
        for actual, expected in zip(run_peer(*self.model()), self.expected, strict=True):
            assert np.shape(actual) == expected.shape, self
            np.testing.assert_array_equal(np.asarray(actual, expected.dtype), expected, err_msg=str(self))

    def check_partial_facts(self, random):
        """Whatever is hidden of the inputs, the node stays valid and the shapes that are inferred stay true."""
        model, feeds = self.model()
        for info in model.graph.input:
            if random.random() < 0.3:
                model.graph.initializer.append(onnx.numpy_helper.from_array(feeds[info.name], info.name))
            elif random.random() < 0.3:
                info.type.tensor_type.ClearField("shape")
            else:
                for dim in info.type.tensor_type.shape.dim:
                    if random.random() < 0.5:
                        dim.Clear()
        constants = {tensor.name for tensor in model.graph.initializer}
        fed = [info for info in model.graph.input if info.name not in constants]
        del model.graph.input[:]
        model.graph.input.extend(fed)
        for info, y in zip(model.graph.output, self.expected, strict=True):
            info.type.CopyFrom(
                onnx.helper.make_tensor_type_proto(onnx.helper.np_dtype_to_tensor_dtype(y.dtype), y.shape)
            )
        assert goldref.validate(model) == [], self

"""Other implementations of ONNX, run on a model of one node."""

import numpy as np
import onnx
import onnxruntime
from onnx.reference import ReferenceEvaluator

from support import node_model, run


def in_onnxruntime(op, *inputs, **arguments):
    model, feeds = node_model(op, inputs, **arguments)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)[0]


def in_reference(op, *inputs, **arguments):
    model, feeds = node_model(op, inputs, **arguments)
    return ReferenceEvaluator(model).run(None, feeds)[0]


def check_near(peers, op, *inputs, tolerance=2e-5, **arguments):
    actual = run(op, *inputs, **arguments)
    for peer in peers:
        what = f"{peer.__name__}: {onnx.printer.to_text(node_model(op, inputs, **arguments)[0])}"
        np.testing.assert_allclose(
            actual, peer(op, *inputs, **arguments), tolerance, tolerance, err_msg=what, strict=True
        )

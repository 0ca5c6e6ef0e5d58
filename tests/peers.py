"""Other implementations of ONNX. They run in a process of their own, because some valid models crash them."""

import faulthandler
import multiprocessing
import signal
import warnings
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress

import onnx
import onnxruntime
from onnx.reference import ReferenceEvaluator

from recipes.draw import dtype_of

PATIENCE = 10  # seconds for one case, after which the process ends itself


def run_onnxruntime(model, feeds):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, enable_fallback=False)
    types = [output.type for output in session.get_outputs()]
    if any("float4" in name for name in types) or any(
        a.HasField("sparse_tensor") for a in model.graph.node[0].attribute
    ):
        raise NotImplementedError("the result would not be a NumPy array of that type")
    outputs = zip(session.run(None, feeds), types, strict=True)
    if model.graph.node[0].op_type == "CastMap":
        return [y.ravel() for y, _ in outputs]  # it gives [1, C] for the text's "1-D tensor"
    return [y.view(dtype_of(name)) if name.startswith("tensor(float8") else y for y, name in outputs]


def run_reference(model, feeds):
    outputs = ReferenceEvaluator(model).run(None, feeds)
    return outputs[0] if model.graph.node[0].op_type == "Optional" else outputs  # it wraps an optional in a list


def infer_shapes(model, _feeds):
    """For each output, its sizes. What is unknown is None."""
    tensors = [output.type.tensor_type for output in onnx.shape_inference.infer_shapes(model).graph.output]
    return [
        [dim.dim_value if dim.HasField("dim_value") else None for dim in tensor.shape.dim]
        if tensor.HasField("shape")
        else None
        for tensor in tensors
    ]


PEERS = {"onnxruntime": run_onnxruntime, "reference": run_reference, "inference": infer_shapes}


def be_quiet():
    warnings.simplefilter("ignore")
    onnxruntime.set_default_logger_severity(4)
    faulthandler.disable()


def answers_of(names, model, feeds):
    answers = {}
    signal.alarm(PATIENCE)
    for name in names:
        with suppress(Exception):
            answers[name] = PEERS[name](model, feeds)
    signal.alarm(0)
    return answers


class Peers:
    def __enter__(self):
        self.pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), be_quiet)
        return self

    def __exit__(self, *_):
        self.pool.shutdown()

    def ask(self, names, case):
        """The answers of those that have one."""
        try:
            return self.pool.submit(answers_of, names, case.model, case.feeds).result()
        except BrokenProcessPool:
            self.pool.shutdown()
            self.__enter__()
            return {}

"""What the tests of quantized operators share: data, exact rounding into codes, and the peers."""

import copy
import functools
import itertools
import math

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from gmpy2 import mpq
from onnx.reference import ReferenceEvaluator

import oracle
from support import node_model

BYTES = [np.dtype(np.uint8), np.dtype(np.int8)]
FLOAT8S = [np.dtype(getattr(ml_dtypes, f"float8_{name}")) for name in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz")]
MICROSOFT = {"domain": "com.microsoft", "opset": 1}
SCALE_KINDS = ["usual", "ties", "near ties", "extreme"]

each_byte = pytest.mark.parametrize("dtype", BYTES, ids=str)
each_byte_pair = pytest.mark.parametrize(("left", "right"), list(itertools.product(BYTES, BYTES)), ids=str)
each_scale_kind = pytest.mark.parametrize("kind", SCALE_KINDS)


def is_integer(dtype):
    return "int" in np.dtype(dtype).name


def finite_values(dtype):
    """Every finite value of a float of one byte or less, by its encoding."""
    values = oracle.floats(np.arange(2 ** ml_dtypes.finfo(dtype).bits, dtype=np.uint8).view(dtype))
    return {code: value for code, value in enumerate(values.tolist()) if math.isfinite(value)}


def codes(random, dtype, shape=()):
    if not is_integer(dtype):
        return np.asarray(random.choice(list(finite_values(dtype).values()), shape)).astype(dtype)
    info = ml_dtypes.iinfo(dtype)
    return np.asarray(random.integers(info.min, int(info.max) + 1, shape)).astype(dtype)


def scales(random, kind, shape=(), size=1.0):
    """Float32 scales of about `size`."""
    powers = 2.0 ** (round(math.log2(size)) + random.integers(-1, 2, shape))
    values = {
        "usual": size * random.uniform(0.5, 2, shape),
        "ties": powers,
        "near ties": powers * (1 + random.integers(-1, 2, shape) * 2.0**-23),
        "extreme": random.choice([-1, 1], shape) * 2.0 ** random.uniform(-148, 127, shape),
    }[kind]
    return np.asarray(values, np.float32)


def exact(array):
    return np.vectorize(mpq, otypes=[object])(oracle.floats(array))


def real(x, scale, zero_point):
    return (exact(x) - exact(zero_point)) * exact(scale)


def nearest_code(value, dtype):
    """The nearest finite value of a small float type, with ties to the even encoding."""
    sizes = {code: size for code, size in finite_values(dtype).items() if math.copysign(1, size) > 0}
    target = mpq(min(abs(value), 2**20))
    size = sizes[min(sizes, key=lambda code: (abs(mpq(sizes[code]) - target), code % 2))]
    return -size if value < 0 or (isinstance(value, float) and math.copysign(1, value) < 0) else size


def requantized(values, scale, zero_point):
    """Exact values as codes of the zero point's type."""
    dtype, quotients, offset = zero_point.dtype, np.ravel(values / exact(scale)), exact(zero_point).item()
    if is_integer(dtype):
        info = ml_dtypes.iinfo(dtype)
        results = [min(max(int(round(q) + offset), info.min), info.max) for q in quotients]
    else:
        results = [nearest_code(q + offset, dtype) for q in quotients]
    return np.array(results, np.float64).astype(dtype).reshape(np.shape(values))


def in_onnxruntime_session(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(
        model.SerializeToString() if isinstance(model, onnx.ModelProto) else model, options
    )


def in_onnxruntime(op, *inputs, **arguments):
    model, feeds = node_model(op, inputs, **arguments)
    return in_onnxruntime_session(model).run(None, feeds)


@functools.cache
def onnxruntime_saturates(left=np.uint8, right=np.int8):
    """On x86 without VNNI, it adds pairs of products in 16 bits. Weights of 7 bits are safe there."""
    a, b = (np.full((4, 4), np.iinfo(dtype).max, dtype) for dtype in (left, right))
    return bool((in_onnxruntime("MatMulInteger", a, b, opset=21)[0] != a.astype(int) @ b).any())


def within_onnxruntime_range(model):
    """Where it would saturate, the model with its int8 weights halved."""
    model = copy.deepcopy(model)
    for tensor in model.graph.initializer if onnxruntime_saturates() else []:
        if tensor.data_type == onnx.TensorProto.INT8:
            tensor.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor) // 2, tensor.name))
    return model


def in_reference(op, *inputs, **arguments):
    model, feeds = node_model(op, inputs, **arguments)
    return ReferenceEvaluator(model).run(None, feeds)


def assert_nearly_same_codes(actual, expected, share=0.02):
    """A peer that requantizes in float32 is off by one next to a tie."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    distances = np.abs(actual.astype(int) - expected)
    assert distances.max(initial=0) <= 1
    assert distances.sum() <= 1 + share * distances.size

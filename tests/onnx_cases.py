"""ONNX's node tests, and those of them whose expected values are not the specification's."""

import functools
import warnings

import onnx
from onnx.backend.test.loader import load_model_tests

# docs/onnx-readings.md has the proofs, and test_onnx_backend.py what holds instead.
DRAWN_BY_NUMPY = [
    f"test_bernoulli{variant}{form}" for variant in ("", "_double", "_seed") for form in ("", "_expanded")
]
DRAWN_BY_NUMPY += [f"test_training_dropout{ratio}{mask}" for ratio in ("", "_default") for mask in ("", "_mask")]
ROUNDING_NOISE = ["test_dft_inverse", "test_dft_inverse_opset19"]
SOFTMAX_IN_STEPS = "test_attention_4d_causal_fp16_expanded"
OVERHANG_COUNTED = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
ZEROED_BY_ML_DTYPES = [
    f"test_{op}_{source}_to_{target}{form}"
    for op, form in [("cast", ""), ("castlike", ""), ("castlike", "_expanded")]
    for source in ("FLOAT", "FLOAT16")
    for target in ("INT2", "INT4", "UINT2", "UINT4")
]
BEYOND_THE_BODY = [
    f"test_logsoftmax_small_log_probability_float{bits}_axis_{axis}_expanded{version}"
    for bits in (16, 32, 64)
    for axis in (-1, 0, 1)
    for version in ("", "_ver18")
]
WRONG = [*DRAWN_BY_NUMPY, *ROUNDING_NOISE, SOFTMAX_IN_STEPS, OVERHANG_COUNTED, *ZEROED_BY_ML_DTYPES, *BEYOND_THE_BODY]
SCALAR_IN_A_SEQUENCE = "test_loop16_seq_none"  # right, but ONNX's runner cannot compare it


@functools.cache
def node_tests():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return load_model_tests(kind="node")


def plain(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value

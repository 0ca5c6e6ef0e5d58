"""Pack, Unpack and DequantizePacked."""

import re

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

from stepwise import cast, check_steps, quietly
from support import FLOATS, assert_refused, assert_same_bits, bits_of, node_model, run

TABLE = re.findall(r"(gguf:\w+) \| \w+ \| (\d+) \| (\d+)", onnx.defs.get_schema("DequantizePacked").doc)
BLOCK_FORMATS = {name: (int(elements), int(size)) for name, elements, size in TABLE}
SPELLINGS = [{"bits": bits} for bits in range(1, 9)]
SPELLINGS += [{"radix": r, "group_size": g} for r, g in [(3, 5), (3, 39), (2, 62), (5, 1), (11, 7), (256, 7)]]


def packed(row, radix, size, word):
    width = (radix**size - 1).bit_length()
    stream = sum(code * radix ** (i % size) << i // size * width for i, code in enumerate(row.tolist()))
    bits = -(-len(row) // size) * width
    return np.array([stream >> i & 2**word - 1 for i in range(0, bits, word)], f"uint{word}")


@pytest.mark.parametrize("word", [8, 32])
@pytest.mark.parametrize("spelling", SPELLINGS, ids=str)
def test_codes_are_packed_and_come_back(spelling, word, random):
    radix, size = spelling.get("radix") or 2 ** spelling["bits"], spelling.get("group_size", 1)
    for shape, axis in [((131,), 0), ((2, 67, 3), 1), ((3, 1), -1), ((5, 2), -2), ((2, 0), 1)]:
        codes = random.integers(0, radix, shape).astype(np.uint8)
        words = np.apply_along_axis(packed, axis, codes, radix, size, word)
        code = helper.np_dtype_to_tensor_dtype(words.dtype)
        assert_same_bits(run("Pack", codes, axis=axis, output_type=code, opset=29, **spelling), words)
        assert_same_bits(run("Unpack", words, np.int64(shape[axis]), axis=axis, opset=29, **spelling), codes)


def test_unpack_ignores_padding():
    assert run("Unpack", np.uint8([255]), np.int64(2), bits=3, opset=29).tolist() == [7, 7]
    assert run("Unpack", np.uint8([242]), np.int64(2), radix=3, group_size=5, opset=29).tolist() == [2, 2]
    assert run("Unpack", np.uint8([0b11111100]), np.int64(1), radix=5, group_size=1, opset=29).tolist() == [4]


def test_the_specification_lists_27_formats():
    assert len(BLOCK_FORMATS) == 27


@quietly
@pytest.mark.parametrize("name", BLOCK_FORMATS)
def test_blocks_decode_as_in_the_specification(name, random):
    """onnx.reference runs the specification's algorithm in float32. 600 blocks reach every row of a codebook."""
    elements, size = BLOCK_FORMATS[name]
    usual = random.integers(0, 256, (600, size))
    special = random.choice([0, 0, 0x7C, 0x7F, 0x80, 0xFC, 0xFF, 1], (100, size))
    x = np.concatenate([special, usual, np.repeat(np.arange(256)[:, None], size, 1)]).astype(np.uint8)
    attributes = {"format": name, "opset": 29}
    model, feeds = node_model("DequantizePacked", [x.ravel()], shape=[len(x) // 2, 2 * elements], **attributes)
    (expected,) = ReferenceEvaluator(model).run(None, feeds)
    check_steps([expected], "DequantizePacked", [x.ravel()], shape=expected.shape, **attributes)
    for dtype in FLOATS[1:]:
        attributes |= {"shape": [4 * elements], "output_dtype": helper.np_dtype_to_tensor_dtype(dtype)}
        check_steps([cast(expected[49:51].ravel(), dtype)], "DequantizePacked", [x[98:102].ravel()], **attributes)


def test_a_block_is_rounded_to_float32_before_float64():
    block = np.r_[np.float16([2**-24, 2048]).view(np.uint8), np.full(16, 0x11, np.uint8)]
    y = run("DequantizePacked", block, format="gguf:q4_1", shape=[32], output_dtype=TensorProto.DOUBLE, opset=29)
    assert set(y) == {2048}


def test_a_scale_that_is_nan_gives_the_usual_one():
    y = run("DequantizePacked", np.full(18, 255, np.uint8), format="gguf:q1_0", shape=[128], opset=29)
    assert set(bits_of(y)) == {0x7FC00000}


BYTE, BLOCK = np.uint8([0]), np.zeros(18, np.uint8)
Q4 = {"format": "gguf:q4_0", "shape": [32]}


@pytest.mark.parametrize(
    ("rule", "op", "inputs", "attributes"),
    [
        *[("attribute.value", "Pack", [BYTE], {"bits": bits}) for bits in (0, 9)],
        *[
            ("attribute.value", "Pack", [BYTE], {"radix": radix, "group_size": size})
            for radix, size in [(1, 1), (257, 1), (3, 0), (2, 63), (3, 2**62)]
        ],
        ("attribute.value", "Pack", [BYTE], {"bits": 1, "output_type": TensorProto.UINT16}),
        ("axis.range", "Pack", [np.uint8(0)], {"bits": 1}),
        ("pack.attributes", "Pack", [BYTE], {}),
        ("pack.attributes", "Pack", [BYTE], {"radix": 3}),
        ("pack.attributes", "Unpack", [BYTE, np.int64(1)], {"bits": 1, "group_size": 1}),
        ("pack.code", "Pack", [np.uint8([7, 8])], {"bits": 3}),
        ("pack.code", "Pack", [np.uint8([3])], {"radix": 3, "group_size": 5}),
        ("axis.range", "Unpack", [BYTE, np.int64(1)], {"bits": 1, "axis": 1}),
        ("scalar.shape", "Unpack", [BYTE, np.int64([1, 1])], {"bits": 1}),
        *[("unpack.count", "Unpack", [BYTE, np.int64(count)], {"bits": 3}) for count in (-1, 0, 3)],
        ("unpack.count", "Unpack", [np.zeros((0, 2), np.uint32), np.int64(8)], {"bits": 4}),
        ("unpack.group", "Unpack", [np.uint8([0, 243]), np.int64(6)], {"radix": 3, "group_size": 5}),
        ("attribute.value", "DequantizePacked", [BLOCK], Q4 | {"format": "gguf:Q4_0"}),
        ("list.rank", "DequantizePacked", [BLOCK[None]], Q4),
        *[("packed.shape", "DequantizePacked", [BLOCK], Q4 | {"shape": s}) for s in ([2, 16], [-1, 32], [0, 1])],
        ("packed.length", "DequantizePacked", [BLOCK[1:]], Q4),
        ("packed.length", "DequantizePacked", [BLOCK], Q4 | {"shape": [0, 32]}),
        ("type.constraint", "DequantizePacked", [BLOCK], Q4 | {"output_dtype": TensorProto.INT8}),
    ],
)
def test_rule(rule, op, inputs, attributes):
    assert_refused(rule, op, *inputs, opset=29, **attributes)

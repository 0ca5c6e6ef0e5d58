"""Codes in bit streams, and blocks of quantized weights."""

import math
import re

import numpy as np

from recipes.draw import OPERATORS, Data, recipe

# The elements and the bytes of a block, from the specification's table.
BLOCK_FORMATS = {
    name: (int(elements), int(size))
    for name, elements, size in re.findall(r"(gguf:\w+) \| \w+ \| (\d+) \| (\d+)", OPERATORS["DequantizePacked"][0].doc)
}


def packing(d):
    """The radix, the group's size, and the attributes that say so."""
    if d.chance():
        bits = d.integer(1, 8)
        return 2**bits, 1, {"bits": bits, "radix": None, "group_size": None}
    radix, size = d.pick(2, 3, 5, 11, 200), d.integer(1, 7)
    return radix, size, {"bits": None, "radix": radix, "group_size": size}


@recipe("Pack")
def pack(d):
    shape, (radix, _, attributes) = d.shape(1, 3), packing(d)
    output_type = d.code("TStorage") if d.dtype("TStorage") != np.uint8 or d.chance() else None
    return d.node(Data(shape, 0, radix - 1), axis=d.maybe(d.axis(len(shape))), output_type=output_type, **attributes)


@recipe("Unpack")
def unpack(d):
    others, count, (radix, size, attributes) = d.shape(0, 2), d.size(20), packing(d)
    groups, width, word = -(-count // size), (radix**size - 1).bit_length(), 8 * d.dtype("TStorage").itemsize
    words = -(-groups * width // word)
    rows = [d.integers(groups, 0, radix**size - 1) for _ in range(math.prod(others))]
    streams = [sum(number << i * width for i, number in enumerate(row)) for row in rows]
    x = np.array([[stream >> i * word & 2**word - 1 for i in range(words)] for stream in streams], np.int64)
    axis = d.maybe(d.axis(len(others) + 1))
    return d.node(
        np.moveaxis(x.reshape(*others, words), -1, -1 if axis is None else axis), count, axis=axis, **attributes
    )


@recipe("DequantizePacked")
def dequantize_packed(d):
    name = d.pick(*BLOCK_FORMATS)
    (elements, size), blocks = BLOCK_FORMATS[name], [*d.shape(0, 1), d.size(2)]
    return d.node(
        Data([math.prod(blocks) * size], 0, 255),
        format=name,
        shape=[*blocks[:-1], blocks[-1] * elements],
        output_dtype=d.code("T") if d.dtype("T") != np.float32 or d.chance() else None,
    )

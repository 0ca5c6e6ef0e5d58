"""ImageDecoder, on files that Pillow writes and on some made byte by byte."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from support import assert_refused, assert_same_bits, run

FILES = [
    *(("BMP", mode, {}) for mode in ("1", "L", "P", "RGB", "RGBA")),
    *(("JPEG", "RGB", {"subsampling": subsampling}) for subsampling in (0, 1, 2)),
    ("JPEG", "RGB", {"progressive": True}),
    *(("JPEG", mode, {}) for mode in ("L", "CMYK")),
    *(("JPEG2000", mode, {}) for mode in ("L", "LA", "RGB", "RGBA")),
    ("JPEG2000", "RGB", {"no_jp2": True, "tile_size": (8, 8)}),
    *(("PNG", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")),
    *(("PPM", mode, {}) for mode in ("1", "L", "RGB")),
    *(("TIFF", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")),
    *(("TIFF", "RGB", {"compression": compression}) for compression in ("tiff_lzw", "tiff_adobe_deflate", "packbits")),
    *(("WEBP", mode, {"lossless": lossless}) for mode in ("RGB", "RGBA") for lossless in (False, True)),
]


def decode(file, **attributes):
    return run("ImageDecoder", np.frombuffer(file, np.uint8), **attributes)


def encode(random, kind, mode, options):
    pixels = random.integers(0, 256, (13, 19, 4), np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels if "A" in mode else pixels[..., :3]).convert(mode).save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(("kind", "mode", "options"), FILES, ids=str)
def test_pixels_are_pillows(random, kind, mode, options):
    file = encode(random, kind, mode, options)
    image = Image.open(io.BytesIO(file)).convert("RGB")
    assert_same_bits(decode(file), np.array(image))
    assert_same_bits(decode(file, pixel_format="BGR"), np.array(image)[..., ::-1])
    assert_same_bits(decode(file, pixel_format="Grayscale"), np.array(image.convert("L"))[..., None])


@pytest.mark.parametrize(("kind", "mode", "options"), FILES, ids=str)
def test_damaged_files_are_quiet(random, capfd, kind, mode, options):
    file = encode(random, kind, mode, options)
    capfd.readouterr()
    for length in (0, 1, 4, 20, len(file) // 2):
        assert decode(file[:length]).shape == (0, 0, 3)
    for _ in range(5):
        damaged = bytearray(file)
        damaged[random.integers(len(file))] ^= 1 << random.integers(8)
        assert decode(damaged).shape[2] == 3
    assert capfd.readouterr() == ("", "")


def test_a_tiff_with_too_few_strips_is_damaged(random):
    file = encode(random, "TIFF", "L", {})
    height = struct.pack("<HHI", 257, 4, 1)
    assert decode(file.replace(height + struct.pack("<I", 13), height + struct.pack("<I", 1300))).shape == (0, 0, 3)


def grays(file):
    return decode(file, pixel_format="Grayscale")[..., 0].tolist()


def test_portable_maps():
    assert grays(b"P1 # a comment 7\n2 2\n01\n1 0") == [[255, 0], [0, 255]]
    assert grays(b"P2\n3 1\n10\n0 5 10") == [[0, 128, 255]]
    assert decode(b"P3 1 1 255 1 2 3").tolist() == [[[1, 2, 3]]]
    assert grays(b"P5 2 1 65535\n\xff\xff\x01\x01") == [[255, 1]]
    for file in (b"P2 1 1 10 11", b"P2 1 1 0 0", b"P5 99999999 99999999 255\n", b"P9 1 1 1 1", b"GIF89a"):
        assert decode(file, pixel_format="Grayscale").shape == (0, 0, 1)


def bmp(width, height, bits, compression, table, pixels):
    header = struct.pack("<IiiHHI12xI4x", 40, width, height, 1, bits, compression, len(table) // 4 if bits <= 8 else 0)
    return struct.pack("<2s8xI", b"BM", 54 + len(table)) + header + table + pixels


def test_bitmaps_with_runs_and_masks():
    palette = b"".join(bytes([10 * i] * 4) for i in range(1, 5))
    runs = bytes([2, 1, 0, 3, 0, 2, 3, 0, 0, 0, 0, 2, 3, 0, 1, 2, 0, 1])
    assert grays(bmp(5, 2, 8, 1, palette, runs)) == [[0, 0, 0, 30, 0], [20, 20, 10, 30, 40]]
    assert grays(bmp(6, 1, 4, 2, palette, bytes([3, 0x01, 0, 3, 0x32, 0x10, 0, 1]))) == [[10, 20, 10, 40, 30, 20]]
    assert grays(bmp(1, -2, 4, 0, palette, bytes([0x10, 0, 0, 0, 0x20, 0, 0, 0]))) == [[20], [30]]
    masks = struct.pack("<III", 0xF800, 0x7E0, 0x1F)
    assert decode(bmp(2, 1, 16, 3, masks, struct.pack("<HH", 0xF800, 0x41F))).tolist() == [[[255, 0, 0], [0, 130, 255]]]
    assert decode(bmp(1, 1, 16, 0, b"", struct.pack("<HH", 0x7C01, 0))).tolist() == [[[255, 0, 8]]]
    os2 = struct.pack("<2s8xIIHHHH", b"BM", 26, 12, 1, 1, 1, 24) + bytes([1, 2, 3, 0])
    assert decode(os2).tolist() == [[[3, 2, 1]]]


def test_gamma_and_orientation_are_not_applied():
    def chunk(name, data):
        return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))

    png = (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIB4x", 1, 1, 16))
        + chunk(b"gAMA", struct.pack(">I", 100000))
    )
    assert grays(png + chunk(b"IDAT", zlib.compress(b"\0\x40\xff")) + chunk(b"IEND", b"")) == [[64]]
    tiff = io.BytesIO()
    Image.fromarray(np.array([[1, 2], [3, 4]], np.uint8)).save(tiff, "TIFF", tiffinfo={274: 3})
    assert grays(tiff.getvalue()) == [[1, 2], [3, 4]]


def test_rules():
    assert_refused("list.rank", "ImageDecoder", np.zeros((1, 1), np.uint8))
    assert_refused("attribute.value", "ImageDecoder", np.zeros(1, np.uint8), pixel_format="CMYK")

"""The run-length, variable-length code of compressedDepth (Wilson, 2017)."""

import numpy as np

from tectum._util.compiled import kernel
from tectum.errors import TectumError
from tectum.io.pictures import MAX_PIXELS
from tectum.records import Array


def decode_rvl(data: Array) -> Array:
    """Width, height and coded words, to 16-bit pixels."""
    words = data[: len(data) // 4 * 4].copy().view("<u4")
    if len(words) > 2 and 0 < int(words[0]) * int(words[1]) <= MAX_PIXELS:
        pixels = np.zeros((words[1], words[0]), np.uint16)
        if _fill_runs(_numbers(words[2:]), pixels.ravel()):
            return pixels
    raise TectumError(
        f"an RVL image is damaged or over {MAX_PIXELS // 10**6} megapixels; mend its publisher"
    )


@kernel("u4[::1](u4[::1])")
def _numbers(words: Array) -> Array:
    """Nibbles fill a word from the top; each has three bits, lowest first, and a flag for more."""
    numbers = np.empty(8 * len(words), np.uint32)
    count = value = shift = 0
    for word in words:
        for place in range(28, -1, -4):
            nibble = word >> place & 15
            value |= (nibble & 7) << shift
            shift = min(shift + 3, 33)
            if nibble < 8:
                numbers[count] = value
                count, value, shift = count + 1, 0, 0
    return numbers[:count]


@kernel("b1(u4[::1], u2[::1])")
def _fill_runs(numbers: Array, pixels: Array) -> bool:
    """A run is a count of zeros, a count of readings, and the readings' zigzag differences."""
    read = written = value = 0
    while written < len(pixels) and read + 2 <= len(numbers):
        written, readings, read = written + numbers[read], numbers[read + 1], read + 2
        if written + readings > len(pixels) or read + readings > len(numbers):
            return False
        for step in numbers[read : read + readings]:
            value += -1 - (step >> 1) if step & 1 else step >> 1
            pixels[written] = value
            written += 1
        read += readings
    return written == len(pixels)

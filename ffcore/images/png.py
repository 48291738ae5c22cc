"""What a PNG's chunks say of its pixels. Pillow skips cICP, and libpng a damaged chunk."""

import struct
import zlib

import numpy as np

from ffcore.images import profiles

_MAX_PROFILE = 2**26  # bytes; the largest profiles, for presses, take a few million


def chunks_in(content: bytes | memoryview) -> dict[bytes, bytes]:
    """Collect and check a PNG's chunks, other than its pixels and its text.

    Args:
        content: the whole file.

    Returns:
        The data of each, by its four-letter name.
    """
    chunks, start, kind = {}, 8, b""
    while kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", content, start)
        end = start + 8 + length
        (checksum,) = struct.unpack_from(">I", content, end)
        if kind not in (b"IDAT", b"tEXt", b"iTXt", b"zTXt"):  # libpng checks the pixels itself
            if zlib.crc32(content[start + 4 : end]) != checksum:
                raise ValueError("it is damaged: a checksum is wrong")
            chunks[kind] = bytes(content[start + 8 : end])
        start = end + 4
    return chunks


def profile_in(chunks: dict[bytes, bytes]) -> bytes | None:
    """Find a PNG's colour space, which it has four ways to state.

    Args:
        chunks: from `chunks_in`.

    Returns:
        An ICC profile for the way that takes precedence, or None for sRGB.
    """
    if b"cICP" in chunks:
        primaries, transfer, _, full_range = chunks[b"cICP"]
        if not full_range:
            raise ValueError("it holds video levels; export it in full range")
        return profiles.from_codes(primaries, transfer)
    if b"iCCP" in chunks:
        packed = chunks[b"iCCP"].partition(b"\0")[2][1:]  # after its name and its method
        return zlib.decompressobj().decompress(packed, _MAX_PROFILE)
    if b"sRGB" in chunks:
        return None
    gamma = int.from_bytes(chunks.get(b"gAMA", b""), "big") / 100_000
    chromaticity = np.frombuffer(chunks.get(b"cHRM", b""), ">u4") / 100_000
    return profiles.stated_in({"gamma": gamma, "chromaticity": chromaticity.tolist()})

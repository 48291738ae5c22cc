"""Checks of a container's own framing, for damage that leaves no sign in what FFmpeg returns."""

import os
import struct
from pathlib import Path
from typing import BinaryIO

_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")  # that object's GUID
_ASF_PACKET_MARK = b"\x82\x00\x00"  # opens each packet, in files that have error correction
_ASF_HEADER_BYTES = 2**24  # the most that are searched; a header may hold cover art
_MATROSKA_SEGMENT, _MATROSKA_CLUSTER = 0x08538067, 0x0F43B675  # IDs, without their length marks


def asf_packets_are_whole(path: Path) -> bool:
    """Check that each packet that an ASF or WMV file promises starts where it should.

    Args:
        path: the file.

    Returns:
        False if one does not. True also if the file's packets are not counted or not marked.
    """
    with path.open("rb") as file:
        (header_bytes,) = struct.unpack("<16xQ", file.read(24))
        _, _, properties = file.read(min(header_bytes, _ASF_HEADER_BYTES)).partition(
            _ASF_PROPERTIES
        )
        if len(properties) < 84:
            return True
        n_packets, flags, least_bytes, packet_bytes = struct.unpack_from("<40xQ24x3I", properties)
        if flags & 1 or least_bytes != packet_bytes:  # a broadcast's count is not valid
            return True
        first = header_bytes + 50  # past the heading of the data
        marks = set()
        for number in range(n_packets):
            file.seek(first + number * packet_bytes)
            mark = file.read(len(_ASF_PACKET_MARK))
            if not mark:
                return False
            marks.add(mark == _ASF_PACKET_MARK)
    return len(marks) < 2


def matroska_header_is_whole(path: Path) -> bool:
    """Check that a Matroska file's opening elements lead, end to end, to a cluster of frames.

    Args:
        path: the file.

    Returns:
        Whether they do.
    """
    with path.open("rb") as file:
        while True:
            element, size = _ebml_number(file), _ebml_number(file)
            if element is None or size is None:
                return False
            if element == _MATROSKA_CLUSTER:
                return True
            if element != _MATROSKA_SEGMENT:  # which holds all the rest
                file.seek(min(size, path.stat().st_size), os.SEEK_CUR)


def _ebml_number(file: BinaryIO) -> int | None:
    """The next number, whose leading zeros count its further bytes; or None if there is none."""
    first = int.from_bytes(file.read(1))
    if not first:
        return None
    mark = first.bit_length() - 1
    return int.from_bytes(bytes([first - 2**mark]) + file.read(7 - mark))

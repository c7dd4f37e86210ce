"""Unpacks gzip, bzip2, xz and Zstandard, within a limit on what they expand to."""

from io import BytesIO
from typing import BinaryIO

from rgraph._base.quoting import printable

_MOST_EXPANSION = 200  # times its own size; a run of one byte reaches 1,000 in gzip, and more in xz
_FREE_MIB = 64  # besides, since a graph of alike nodes packs very well


def unpacked(content: bytes) -> BinaryIO:
    """A stream of what a file holds, whether it is compressed or not. A fault is an OSError.

    It has been read through once, so it is sound and within the limit before any of it is kept.
    """
    from xopen import xopen

    stream = xopen(BytesIO(content), "rb", threads=0)  # with threads, it would start programs
    room = _MOST_EXPANSION * len(content) + (_FREE_MIB << 20)
    try:
        while room >= 0 and (chunk := stream.read(1 << 20)):
            room -= len(chunk)
    except EOFError:
        raise OSError("it is compressed, and ends early") from None
    except MemoryError:
        raise
    except Exception as error:  # each decompressor has its own, with no base in common
        raise OSError(f"it is compressed, and damaged: {printable(error)}") from None
    if room < 0:
        raise OSError(
            f"it unpacks to over {_MOST_EXPANSION} times its size and {_FREE_MIB} MiB; "
            "unpack it first"
        )
    stream.seek(0)
    return stream

"""Unpacks gzip, bzip2, xz and Zstandard, within a limit on what they expand to."""

from collections.abc import Iterator
from functools import partial
from io import BytesIO
from typing import BinaryIO, Literal, cast

from rgraph._base.quoting import printable

_MOST_EXPANSION = 200  # times its own size; a run of one byte reaches 1,000 in gzip, and more in xz
_FREE_MIB = 64  # besides, since a graph of alike nodes packs very well
_CHUNK = 1 << 20
_SMALL = (
    1 << 20
)  # a gzip file that Python unpacks in less than the 20 ms that importing xopen takes
_BLOCK = 1 << 13  # what a stream leaves of its last block is copied, so this is small
_GZIP, _BZIP2, _XZ, _ZSTANDARD = b"\x1f\x8b", b"BZh", b"\xfd7zXZ\0", b"(\xb5/\xfd"
_PZSTD = b"P*M\x18"  # a skippable frame of Zstandard

SIGNATURES = (_GZIP, _BZIP2, _XZ, _ZSTANDARD, _PZSTD)
"""A compressed file starts with one of these."""


def unpacked(content: bytes) -> BinaryIO:
    """A stream of what a file holds, whether it is compressed or not. A fault is an OSError.

    It has been read through once, so it is sound and within the limit before any of it is kept.
    """
    if not content.startswith(SIGNATURES):
        return BytesIO(content)
    room = _MOST_EXPANSION * len(content) + (_FREE_MIB << 20)
    streams: list[memoryview] = []
    try:
        if content.startswith((_BZIP2, _XZ)):
            chunks = _every_stream(content, streams)
        else:
            chunks = iter(partial(_open(content).read, _CHUNK), b"")
        for chunk in chunks:
            if (room := room - len(chunk)) < 0:
                break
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
    return _open(b"".join(streams) or content)


def _open(content: bytes) -> BinaryIO:
    if content.startswith(_GZIP) and len(content) < _SMALL:
        import gzip

        return cast(BinaryIO, gzip.open(BytesIO(content)))
    from xopen import xopen

    # xopen doesn't know pzstd's first frame for Zstandard.
    format: Literal["zst"] | None = "zst" if content.startswith(_PZSTD) else None
    # With threads, xopen would start programs.
    return xopen(BytesIO(content), "rb", threads=0, format=format)


def _every_stream(content: bytes, streams: list[memoryview]) -> Iterator[bytes]:
    """What bzip2 or xz unpacks to. Each sound stream is added to `streams`, without its padding.

    Python's own readers take padding, or a later stream that starts badly, for the file's end.
    """
    import bz2
    import lzma
    import re

    is_xz = content.startswith(_XZ)
    padding = re.compile(rb"(?:\0{4})*+" if is_xz else b"")
    view, position = memoryview(content), 0
    while (start := position) < len(content):
        decoder = lzma.LZMADecompressor(lzma.FORMAT_XZ) if is_xz else bz2.BZ2Decompressor()
        while not decoder.eof:
            block = view[position : position + (_BLOCK if decoder.needs_input else 0)]
            if decoder.needs_input and not block:
                raise EOFError
            position += len(block)
            yield decoder.decompress(block, _CHUNK)
        position -= len(decoder.unused_data)
        streams.append(view[start:position])
        if zeros := padding.match(content, position):
            position = zeros.end()

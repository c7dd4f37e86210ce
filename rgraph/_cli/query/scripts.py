"""Reads the commands of `rgraph query` from standard input, in UTF-8, UTF-16 or UTF-32."""

from __future__ import annotations

import codecs
import io
import json
import os
from collections.abc import Iterator
from itertools import chain
from typing import TextIO

from rgraph._cli.streams import STDIN
from rgraph._errors import FormatError

_CHUNK = 1 << 16
_LONGEST_LINE = 1 << 26


def batches(out: TextIO, prompt: str) -> Iterator[list[str]]:
    """The lines of input, in a batch for each read. Output is flushed only before a read.

    A read may wait, and whoever sends the commands may rewrite a jobspec meanwhile. So the caller
    needs to know where each batch ends, which `io.TextIOWrapper` would hide.
    """
    unfinished = io.StringIO()
    for text in _decoded(_chunks(out, prompt)):
        first, *others = text.split("\n")
        unfinished.write(first)
        if unfinished.tell() > _LONGEST_LINE:
            raise FormatError(f"standard input: a line has over {_LONGEST_LINE} characters")
        if others:
            yield [unfinished.getvalue(), *others[:-1]]
            unfinished = io.StringIO()
            unfinished.write(others[-1])
    yield [unfinished.getvalue()]


def _chunks(out: TextIO, prompt: str) -> Iterator[bytes]:
    """The last one is empty."""
    while True:
        out.flush()
        if prompt:
            print(prompt, end="", flush=True)
        if not (chunk := os.read(STDIN, _CHUNK)):
            break
        yield chunk
    if prompt:
        print()
    yield b""


def _decoded(chunks: Iterator[bytes]) -> Iterator[str]:
    """Bytes that aren't UTF-8 are kept, since they may be in the name of a file."""
    encoding = json.detect_encoding(first := next(chunks))
    characters = codecs.getincrementaldecoder(encoding)("surrogateescape")
    decoder = io.IncrementalNewlineDecoder(characters, translate=True)
    try:
        for chunk in chain([first], chunks):
            # Files that were joined into one script may each start with a mark.
            yield decoder.decode(chunk, final=not chunk).replace("\N{BYTE ORDER MARK}", "")
    except UnicodeError:
        raise FormatError(f"standard input: not {encoding} text") from None

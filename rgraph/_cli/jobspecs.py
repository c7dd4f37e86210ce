"""Turns the argument of `match` into a request, and compiles each one only once."""

from __future__ import annotations

import math
import os
from functools import lru_cache

from rgraph._errors import FormatError
from rgraph._quoting import quote
from rgraph._requests.request import Request

END_OF_TIME = 3_153_600_000
"""In resource-query, a graph lasts for a hundred years."""

_FILE_SUFFIXES = (".yaml", ".yml", ".json")


def compile_request(argument: str) -> Request:
    """The jobspec in the file of that name if there is one, and otherwise the shape."""
    try:
        status = os.stat(argument)
    except (OSError, ValueError):
        if not (argument.endswith(_FILE_SUFFIXES) or argument.startswith(("/", ".", "~"))):
            return _compile_shape(argument)
        return Request.load(argument)  # which says why it can't be read
    return _compile_file(argument, status.st_ino, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=4096)
def _compile_shape(shape: str) -> Request:
    return Request(shape)


@lru_cache(maxsize=4096)
def _compile_file(path: str, *version: int) -> Request:
    """`version` changes when the file does. Durations are rounded up, as in resource-query."""
    request = Request.load(path)
    duration = request.duration or 0
    if duration > END_OF_TIME:
        raise FormatError(f"{quote(path)}: its duration is over the graph's {END_OF_TIME} seconds")
    return request if duration % 1 == 0 else Request(request, duration=math.ceil(duration))

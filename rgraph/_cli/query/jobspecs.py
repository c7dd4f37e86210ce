"""Turns the argument of `match` into a request, and compiles each one only once."""

from __future__ import annotations

import math
import os
from functools import lru_cache

from rgraph._base.quoting import quote
from rgraph._documents import has_suffix
from rgraph._errors import FormatError
from rgraph._formats.layout import CONTAINMENT
from rgraph._requests.request import Request
from rgraph._requests.resources import SLOT_TYPES
from rgraph._terms import Term

END_OF_TIME = 3_153_600_000
"""In resource-query, a graph lasts for a hundred years."""

_FILE_SUFFIXES = ("yaml", "yml", "json")


def compile_request(argument: str, subsystem: str, flexible: bool) -> Request:
    """The jobspec in the file of that name if there is one, and otherwise the shape."""
    version: tuple[int, ...] | None
    try:
        status = os.stat(argument)
        version = status.st_ino, status.st_size, status.st_ctime_ns
    except (OSError, ValueError):
        is_file = has_suffix(argument, *_FILE_SUFFIXES) or argument.startswith(("/", ".", "~"))
        version = () if is_file else None
    return _compile(argument, version, subsystem, flexible)


@lru_cache(maxsize=4096)
def _compile(
    argument: str, version: tuple[int, ...] | None, subsystem: str, flexible: bool
) -> Request:
    """`version` changes when the file does, and is None for a shape."""
    if version is None:
        request = Request(argument)
    else:
        request = Request(Request.load(argument), spill=False)  # as in resource-query
        _refuse_repeats(request._fields.terms, argument)
    duration = request.duration or 0
    if duration > END_OF_TIME:
        raise FormatError(
            f"{quote(argument)}: its duration is over the graph's {END_OF_TIME} seconds"
        )
    if duration % 1 == 0 and subsystem == CONTAINMENT and not flexible:
        return request
    return Request(request, duration=math.ceil(duration), subsystem=subsystem, flexible=flexible)


def _refuse_repeats(siblings: tuple[Term, ...], file: str) -> None:
    """resource-query never matches these, and its jobspecs get its answers."""
    seen = set()
    for term in siblings:
        if term.type in seen and term.type not in SLOT_TYPES:
            raise FormatError(f"{quote(file)}: two siblings ask for {quote(term.type)}")
        seen.add(term.type)
        if term.children:
            _refuse_repeats(term.children, file)

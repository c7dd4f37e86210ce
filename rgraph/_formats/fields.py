"""Checks on the values of a parsed document. Every refusal starts with its place."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rgraph._core import IdSet
from rgraph._errors import ConflictError, FormatError
from rgraph._quoting import quote
from rgraph._requests.fields import as_mapping, as_text, mismatch
from rgraph._terms import NOT_IN_PROPERTIES

_LATEST = sys.float_info.max


@contextmanager
def at(place: str) -> Iterator[None]:
    """Put `place` in front of a complaint. A rank that a document repeats is bad input too."""
    try:
        yield
    except (FormatError, ConflictError) as error:
        raise FormatError(f"{place}: {error}") from None


def as_idset(value: object, place: str) -> IdSet:
    if not isinstance(value, str):
        raise mismatch(place, 'an idset as text, such as "0-3"', value)
    with at(place):
        return IdSet(value)


def as_seconds(value: object, place: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= _LATEST:
        raise mismatch(place, "a time in seconds, 0 or more", value)
    return float(value)


def as_properties(value: object, place: str) -> Mapping[str, Any]:
    """A mapping whose keys RFC 20 allows as the names of properties."""
    properties = as_mapping(value, place)
    for name in properties:
        if not as_text(name, place) or not set(name).isdisjoint(NOT_IN_PROPERTIES):
            raise FormatError(f"{place}: {quote(name)} is empty or has one of ! & ' \" ^ ` | ( )")
    return properties

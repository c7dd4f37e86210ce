"""Checks on the plain data that requests are written in. `place` says where a value was found."""

from collections.abc import Collection, Mapping, Sequence
from numbers import Integral
from typing import Any

from rgraph._errors import FormatError
from rgraph._quoting import quote
from rgraph._terms import MAX_DEPTH

_MAX_ITEMS = 100_000


def mismatch(place: str, expected: str, value: object) -> FormatError:
    return FormatError(f"{place}: expected {expected}, not {quote(value)}")


def as_text(value: object, place: str) -> str:
    if not isinstance(value, str):
        raise mismatch(place, "text", value)
    return str(value)


def as_positive(value: object, place: str) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or int(value) < 1:
        raise mismatch(place, "a positive integer", value)
    return int(value)


def as_list(value: object, place: str) -> Sequence[Any]:
    if not isinstance(value, (list, tuple)):
        raise mismatch(place, "a list", value)
    return value


def as_mapping(
    value: object,
    place: str,
    *,
    required: Collection[str] = (),
    known: Collection[str] | None = None,
) -> Mapping[Any, Any]:
    """A mapping with every `required` key and, if they are given, only `known` keys."""
    if not isinstance(value, (dict, Mapping)):
        raise mismatch(place, "a mapping", value)
    for key in required:
        if key not in value:
            raise FormatError(f"{place}: the key {key!r} is missing")
    if known is not None:
        for key in value:
            if key not in known:
                raise FormatError(f"{place}: unknown key {quote(key)}; try {', '.join(known)}")
    return value


class Budget:
    """Bounds a walk, since a small structure that shares or contains itself can be endless."""

    def __init__(self, place: str) -> None:
        self.place = place
        self.items = 0

    def spend(self, depth: int) -> None:
        self.items += 1
        if depth > MAX_DEPTH:
            raise FormatError(f"{self.place}: nested over {MAX_DEPTH} deep")
        if self.items > _MAX_ITEMS:
            raise FormatError(f"{self.place}: over {_MAX_ITEMS} items")

"""Checks on what another system reports, where a field that is missing or null is empty.

For the functions that end in `_at`, `place` is the parent's, and is empty or ends in a dot.
"""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, TypeAlias

from rgraph._quoting import quote
from rgraph._requests.fields import as_list, as_mapping, as_text, mismatch
from rgraph._terms import MAX_COUNT

Fields: TypeAlias = Mapping[str, Any]

_LONGEST_REASON = 300


def mapping_at(parent: Fields, key: str, place: str) -> Fields:
    value = parent.get(key)
    if type(value) is dict:
        return value
    return {} if value is None else as_mapping(value, place + key)


def list_at(parent: Fields, key: str, place: str) -> Sequence[Any]:
    value = parent.get(key)
    if type(value) is list:
        return value
    return () if value is None else as_list(value, place + key)


def mappings_at(parent: Fields, key: str, place: str) -> list[tuple[Fields, str]]:
    """The mappings in a list, each with its place."""
    found = []
    if parent.get(key) is not None:
        for index, item in enumerate(list_at(parent, key, place)):
            here = f"{place}{key}[{index}]."
            found.append((item if type(item) is dict else as_mapping(item, here[:-1]), here))
    return found


def text_at(parent: Fields, key: str, place: str) -> str:
    value = parent.get(key)
    if type(value) is str and value.isascii():
        return value
    return "" if value is None else as_unicode(value, place + key)


def as_unicode(value: object, place: str) -> str:
    """Text that a graph can hold. JSON can spell half of a surrogate pair, which it can't."""
    if isinstance(value, str) and (
        value.isascii() or value == value.encode(errors="replace").decode()
    ):
        return value
    raise mismatch(place, "text", value)


def as_name(value: object, place: str) -> str:
    name = as_text(value, place)
    if not (name and name.isprintable()):
        raise mismatch(place, "a name", value)
    return name


def as_host(value: object, place: str) -> str:
    if "/" in (host := as_name(value, place)):
        raise mismatch(place, "a host name", value)
    return host


def as_amount(value: object, place: str) -> float:
    """An int stays one, since a float can't hold every count of bytes."""
    if isinstance(value, bool) or not isinstance(value, (int, float, Real)):
        raise mismatch(place, "a number", value)
    if value < 0 or not value < MAX_COUNT:
        raise mismatch(place, "a number from 0 to 2^62", value)
    return int(value) if isinstance(value, (int, Integral)) else float(value)


def as_count(value: object, place: str) -> int:
    if not isinstance(value, (int, Integral)):
        raise mismatch(place, "an integer", value)
    return int(as_amount(value, place))


def shown(name: str) -> str:
    """A key or a name, as part of a place."""
    return name if name.isprintable() and 0 < len(name) <= 120 else quote(name)


def brief(reason: object) -> str:
    """Someone else's message, on one line."""
    text = " ".join("".join(c if c.isprintable() else " " for c in str(reason)).split())
    return text if len(text) <= _LONGEST_REASON else text[: _LONGEST_REASON - 3] + "..."

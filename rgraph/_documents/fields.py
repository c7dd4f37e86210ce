"""Checks on plain data. `place` says where a value was found, and every refusal starts with it.

The functions that end in `_at` take a field that is missing or null to be empty. Their `place` is
the parent's, and is empty or ends in a dot.
"""

from collections.abc import Collection, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, TypeAlias, TypeVar

from rgraph._base.quoting import quote
from rgraph._base.spelling import suggestion
from rgraph._core import IdSet, property_name, seconds
from rgraph._errors import ConflictError, FormatError
from rgraph._terms import MAX_COUNT

Fields: TypeAlias = Mapping[str, Any]
_T = TypeVar("_T")


class at:
    """Put `place` in front of a complaint. A rank that a document repeats is bad input too."""

    __slots__ = ("_place",)

    def __init__(self, place: str) -> None:
        self._place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, type: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, (FormatError, ConflictError)):
            raise FormatError(f"{self._place}: {error}") from None


def mismatch(place: str, expected: str, value: object) -> FormatError:
    return FormatError(f"{place}: expected {expected}, not {quote(value)}")


def as_text(value: object, place: str) -> str:
    if not isinstance(value, str):
        raise mismatch(place, "text", value)
    return str(value)


def as_flag(value: object, place: str) -> bool:
    if not isinstance(value, bool):
        raise mismatch(place, "true or false", value)
    return value


def as_instance(value: object, type: type[_T], place: str) -> _T:
    if not isinstance(value, type):
        raise mismatch(place, f"a {type.__name__}", value)
    return value


def as_choice(value: object, choices: Collection[str], place: str) -> str:
    if not isinstance(value, str) or value not in choices:
        raise mismatch(place, f"one of {', '.join(choices)}", value)
    return value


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
                hint = suggestion(key, known) or f"; try {', '.join(known)}"
                raise FormatError(f"{place}: unknown key {quote(key)}{hint}")
    return value


def as_idset(value: object, place: str) -> IdSet:
    if not isinstance(value, str):
        raise mismatch(place, 'an idset as text, such as "0-3"', value)
    with at(place):
        return IdSet(value)


def as_seconds(value: object, place: str) -> float:
    return seconds(value, f"{place}:")


def as_properties(value: object, place: str) -> Mapping[str, Any]:
    """A mapping whose keys RFC 20 allows as the names of properties."""
    properties = as_mapping(value, place)
    with at(place):
        for name in properties:
            property_name(name)
    return properties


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

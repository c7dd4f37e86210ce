"""Checks parsed data against a type that msgspec knows, and words its complaints as we do."""

import re
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

from rgraph._base.quoting import quote
from rgraph._documents.fields import mismatch
from rgraph._errors import FormatError

T = TypeVar("T")


def decode(value: object, schema: type[T], place: str, *, joint: str = ".") -> T:
    """Check and convert JSON text that was left unparsed, or plain data.

    Data is followed only as far as the schema goes: it may contain itself, or share its parts.
    `joint` is as for `reworded`.
    """
    try:
        if isinstance(value, Raw):
            return msgspec.json.decode(value, type=schema)
        return msgspec.convert(value, schema)
    except msgspec.ValidationError as error:
        raise reworded(error, value, place, joint=joint) from None
    except RecursionError:
        raise FormatError(f"{place}: it is nested too deeply") from None
    except (IndexError, TypeError, ValueError) as error:  # it takes any sequence for a mapping
        raise FormatError(f"{place}: not JSON data: {quote(str(error))}") from None


def reworded(
    error: msgspec.ValidationError, value: Any, place: str, *, joint: str = "."
) -> FormatError:
    """Give msgspec's complaint about `value` our form, with the part of it that is wrong.

    `joint` goes between `place` and the path to that part.
    """
    problem, _, path = str(error).replace("`", "").partition(" - at $")
    place += joint + path[1:] if path.startswith(".") else path
    try:
        if isinstance(value, Raw):
            value = msgspec.json.decode(value)
        for key, index in re.findall(r"\.(\w+)|\[(\d+)\]", path):
            value = value[key or int(index)]
    except (msgspec.MsgspecError, RecursionError, LookupError, TypeError):
        return FormatError(f"{place}: {quote(problem)}")
    if problem.startswith("Expected "):
        kind = problem.removeprefix("Expected ").partition(", got ")[0].removesuffix(" | null")
        return mismatch(place, kind, value)
    if problem.startswith("Object missing"):
        return FormatError(f"{place}: the key {quote(problem.split()[-1])} is missing")
    if key := problem.partition("Object contains unknown field ")[2]:
        return FormatError(f"{place}: unknown key {quote(key)}")
    return FormatError(f"{place}: {quote(value)} is not allowed here")

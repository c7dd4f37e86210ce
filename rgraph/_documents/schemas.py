"""Checks parsed data against a type that msgspec knows, and words its complaints as we do."""

import re
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

from rgraph._base.quoting import quote
from rgraph._documents.fields import mismatch
from rgraph._errors import FormatError

T = TypeVar("T")


def decode(value: object, schema: type[T], place: str) -> T:
    """Check and convert JSON text that was left unparsed, or plain data.

    Data is followed only as far as the schema goes: it may contain itself, or share its parts.
    """
    try:
        if isinstance(value, Raw):
            return msgspec.json.decode(value, type=schema)
        return msgspec.convert(value, schema)
    except msgspec.ValidationError as error:
        raise _restate(str(error), value, place) from None
    except RecursionError:
        raise FormatError(f"{place}: it is nested too deeply") from None
    except (IndexError, TypeError, ValueError) as error:  # it takes any sequence for a mapping
        raise FormatError(f"{place}: not JSON data: {quote(str(error))}") from None


def _restate(message: str, value: Any, place: str) -> FormatError:
    """Give msgspec's complaint our form, with the value that it leaves out."""
    problem, _, path = message.replace("`", "").partition(" - at $")
    try:
        if isinstance(value, Raw):
            value = msgspec.json.decode(value)
        for key, index in re.findall(r"\.(\w+)|\[(\d+)\]", path):
            value = value[key or int(index)]
    except (msgspec.MsgspecError, RecursionError, LookupError, TypeError):
        return FormatError(f"{place}{path}: {quote(problem)}")
    if problem.startswith("Expected "):
        kind = problem.removeprefix("Expected ").partition(", got ")[0].removesuffix(" | null")
        return mismatch(place + path, kind, value)
    if problem.startswith("Object missing"):
        return FormatError(f"{place}{path}: the key {quote(problem.split()[-1])} is missing")
    if key := problem.partition("Object contains unknown field ")[2]:
        return FormatError(f"{place}{path}: unknown key {quote(key)}")
    return FormatError(f"{place}{path}: {quote(value)} is not allowed here")

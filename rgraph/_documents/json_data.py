"""From JSON to plain data, or straight to a type."""

from __future__ import annotations

import math
import re
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, overload

from rgraph._documents.reading import Document, error_after, near, refuse_empty
from rgraph._errors import FormatError

if TYPE_CHECKING:
    from json import JSONDecoder

T = TypeVar("T")

_WHITE_SPACE = b" \t\r\n"


@overload
def parse_json(document: Document) -> Any: ...
@overload
def parse_json(document: Document, schema: type[T]) -> T: ...
def parse_json(document: Document, schema: Any = Any) -> Any:
    """Parse JSON into plain data, or straight into a type that msgspec knows."""
    refuse_empty(document)
    name, data = document
    if schema is Any:
        # Importing msgspec takes 24 ms, longer than loading most graphs, and it refuses a whole
        # document for one escaped lone surrogate. So here it only words the errors.
        try:
            text = data.strip(_WHITE_SPACE).decode()
            value, end = _json_decoder().raw_decode(text)
            if end == len(text):
                return value
        except (ValueError, RecursionError):
            pass

    import msgspec

    from rgraph._documents.schemas import reworded

    try:
        return msgspec.json.decode(data, type=schema)
    except RecursionError:
        raise FormatError(f"{name}: the JSON is nested too deeply") from None
    except msgspec.ValidationError as error:
        raise reworded(error, msgspec.Raw(data), name, joint=": ") from None
    except msgspec.DecodeError as error:
        found = re.fullmatch(r"(?:JSON is malformed: )?(.*) \(byte (\d+)\)", str(error))
        offset = int(found[2]) if found else len(data)
        problem = "it ends early"
        if found and offset < len(data):
            problem = found[1] + near(data[offset : offset + 80].decode(errors="ignore"))
        before = data[:offset].decode(errors="replace")
        raise error_after(name, before, f"bad JSON: {problem}") from None


@cache
def _json_decoder() -> JSONDecoder:
    from json import JSONDecoder

    return JSONDecoder(parse_float=_finite, parse_constant=_finite)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number

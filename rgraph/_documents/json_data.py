"""From JSON to plain data, or straight to a type."""

from __future__ import annotations

import re
from typing import Any, TypeVar, overload

from rgraph._core import plain_json
from rgraph._documents.reading import Document, error_after, near, refuse_empty
from rgraph._errors import FormatError

T = TypeVar("T")


@overload
def parse_json(document: Document) -> Any: ...
@overload
def parse_json(document: Document, schema: type[T]) -> T: ...
def parse_json(document: Document, schema: Any = Any) -> Any:
    """Parse JSON into plain data, or straight into a type that msgspec knows."""
    name, data = document
    if schema is Any:
        # Importing msgspec takes 24 ms, longer than loading most graphs, and it refuses a whole
        # document for one escaped lone surrogate. So here it only words the errors.
        try:
            return plain_json(data)
        except (ValueError, RecursionError):
            pass
    refuse_empty(document)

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

"""The data that a caller keeps with a job."""

from __future__ import annotations

import json
from typing import Any

from rgraph._documents.fields import mismatch
from rgraph._errors import FormatError


def json_copy(data: Any) -> Any:
    """A copy as JSON would give it back, so a tuple becomes a list. Keys must be text already."""
    if data is None:
        return None
    try:
        text = json.dumps(data, allow_nan=False)
        _check_keys(data)
        return json.loads(text)
    except FormatError:
        raise
    except (TypeError, ValueError, RecursionError) as error:
        raise FormatError(f"data: it is not JSON data: {error}") from None


def _check_keys(data: Any) -> None:
    if isinstance(data, dict):
        for key in data:
            if not isinstance(key, str):
                raise mismatch("data", "text for each key", key)
        data = list(data.values())
    if isinstance(data, list | tuple):
        for item in data:
            _check_keys(item)

"""The data that a caller keeps with a job.

It is read-only, since neither a journal nor a rollback would know of a change to it.
"""

from __future__ import annotations

import json
from typing import Any, NoReturn

from rgraph._documents.fields import mismatch
from rgraph._errors import FormatError

MAX_DEPTH = 100


def _refuse_change(*arguments: object, **options: object) -> NoReturn:
    raise TypeError("a job's data can't be changed; copy.deepcopy gives a copy that can")


class _Dict(dict[str, Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = _refuse_change
    clear = pop = popitem = setdefault = update = _refuse_change

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class _List(list[Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse_change
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse_change

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def json_copy(data: Any) -> Any:
    """A read-only copy as JSON would give it back, so a tuple becomes a list."""
    if data is None:
        return None
    try:
        copy = json.loads(json.dumps(data, allow_nan=False))
    except (TypeError, ValueError, RecursionError) as error:
        raise FormatError(f"data: it is not JSON data: {error}") from None
    frozen = read_only(copy)
    _check_keys(data)
    return frozen


def read_only(data: Any, levels: int = MAX_DEPTH) -> Any:
    """From what JSON has given."""
    if not isinstance(data, dict | list):
        return data
    if not levels:
        raise FormatError(f"data: it is over {MAX_DEPTH} levels deep")
    if isinstance(data, list):
        return _List([read_only(item, levels - 1) for item in data])
    return _Dict({key: read_only(item, levels - 1) for key, item in data.items()})


def _check_keys(data: Any) -> None:
    if isinstance(data, dict):
        for key in data:
            if not isinstance(key, str):
                raise mismatch("data", "text for each key", key)
        data = list(data.values())
    if isinstance(data, list | tuple):
        for item in data:
            _check_keys(item)

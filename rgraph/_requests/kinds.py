"""A request's kind: what it asks for, less its time limit. A queue learns of a kind at a time."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from rgraph._core import Query


def kind_of(request: Any) -> Query:
    """An equal request with no limit. Equal ones are mostly the same object, so need no hashing."""
    if request._kind is None:
        request._kind = _first_equal_to(request._untimed())
    kind: Query = request._kind
    return kind


@lru_cache(maxsize=4096)
def _first_equal_to(untimed: Query) -> Query:
    return untimed

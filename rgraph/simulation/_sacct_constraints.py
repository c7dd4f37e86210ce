"""A job's `--constraint`, as the mapping that a Request takes."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import Any, TypeAlias

from rgraph._documents.fields import mismatch

Condition: TypeAlias = dict[str, list[Any]]

_TOKEN = re.compile(r"[&,|()\[\]]|[^&,|()\[\]\s]+")
_MAX_TOKENS = 1000
_MAX_DEPTH = 20
_CLOSERS = {"(": ")", "[": "]"}
_OPERATORS = {"&": "and", ",": "and", "|": "or"}


def any_of(properties: Collection[str]) -> Condition:
    return {"or": [{"properties": [name]} for name in properties]}


def condition_of(text: str, nodes: int) -> Condition:
    """What each of a job's nodes must meet. Slurm reads from left to right, with no precedence."""
    if "*" in text and nodes > 1:  # `a*2` is about some of the nodes, and not each
        return {}
    tokens = _TOKEN.findall(re.sub(r"\*\d+", "", text))
    try:
        if len(tokens) <= _MAX_TOKENS:
            return _expression(iter(tokens), None, 0)[0] if tokens else {}
    except ValueError:
        pass
    raise mismatch("Constraints", "features such as a&(b|c)", text)


def holds(condition: Condition, properties: Collection[str]) -> bool:
    return (
        all(name in properties for name in condition.get("properties", ()))
        and all(holds(each, properties) for each in condition.get("and", ()))
        and ("or" not in condition or any(holds(each, properties) for each in condition["or"]))
    )


def _expression(tokens: Iterator[str], closer: str | None, nesting: int) -> tuple[Condition, int]:
    """With how deep it is."""
    left, depth = _operand(tokens, nesting)
    while (token := next(tokens, None)) != closer:
        if token not in _OPERATORS:
            raise ValueError
        right, right_depth = _operand(tokens, nesting)
        if (operator := _OPERATORS[token]) not in left:
            left, depth = {operator: [left]}, depth + 1
        left[operator].append(right)
        if (depth := max(depth, right_depth + 1)) > _MAX_DEPTH:
            raise ValueError
    return left, depth


def _operand(tokens: Iterator[str], nesting: int) -> tuple[Condition, int]:
    token = next(tokens, "")
    if token in _CLOSERS and nesting < _MAX_DEPTH:
        return _expression(tokens, _CLOSERS[token], nesting + 1)
    if not token or re.search(r"[&,|()\[\]!'\"^`]", token):
        raise ValueError
    return {"properties": [token]}, 0

"""A job's `--constraint`: what all its nodes must have, or so many of them, or all alike."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from rgraph._documents.fields import mismatch

_TOKEN = re.compile(r"[&,|()\[\]]|\*\d{1,9}|\*|[^&,|()\[\]*\s]+", re.A)
_MAX_TOKENS = 1000
_MAX_DEPTH = 20
_CLOSERS = {"(": ")", "[": "]"}
_OPERATORS = {"&": "and", ",": "and", "|": "or"}


class Condition(NamedTuple):
    """A test of one node. With no operands, every node passes."""

    operator: str = "and"
    operands: tuple[Condition | str, ...] = ()
    nodes: int = 0
    """The count in `a*2`, or 0."""
    is_bracketed: bool = False

    def holds(self, properties: Collection[str]) -> bool:
        return (all if self.operator == "and" else any)(
            each in properties if isinstance(each, str) else each.holds(properties)
            for each in self.operands
        )

    def data(self) -> dict[str, Any]:
        """As the mapping that a Request takes."""
        items = ({"properties": [x]} if isinstance(x, str) else x.data() for x in self.operands)
        return {self.operator: list(items)}

    def text(self) -> str:
        """As a term's `requires`. Only for features, which have no quotes in them."""
        items = (f"'{x}'" if isinstance(x, str) else f"({x.text()})" for x in self.operands)
        return f" {self.operator} ".join(items)


ANY_NODE = Condition()


class Features(NamedTuple):
    each: Condition = ANY_NODE
    counted: tuple[Condition, ...] = ()
    """From `[a*2&b*4]`: each is met by so many nodes of its own."""
    options: tuple[Condition, ...] = ()
    """From `[a|b]`: one of them is met by all the nodes."""

    @property
    def clauses(self) -> tuple[Condition, ...]:
        return *self.counted, *self.options


def any_of(properties: Iterable[str]) -> Condition:
    return Condition("or", tuple(properties))


def features_of(text: str) -> Features:
    """Slurm reads from left to right, with no precedence."""
    if not (tokens := _TOKEN.findall(text)):
        return Features()
    try:
        if len(tokens) > _MAX_TOKENS:
            raise ValueError
        factors = list(_factors(_expression(tokens[::-1], None, 0)[0]))
    except ValueError:
        raise mismatch("Constraints", "features such as a&(b|c)", text) from None
    counted = tuple(factor for factor in factors if factor.nodes)
    each = tuple(factor for factor in factors if not factor.nodes)
    # Slurm allows one pair of brackets.
    options = next((factor.operands for factor in each if factor.is_bracketed), ())
    return Features(Condition("and", each), counted, tuple(map(_as_condition, options)))


def _as_condition(operand: Condition | str) -> Condition:
    return Condition("and", (operand,)) if isinstance(operand, str) else operand


def _factors(operand: Condition | str) -> Iterator[Condition]:
    """The conditions that `&` joins."""
    if isinstance(operand, str) or operand.operator == "or" or operand.nodes:
        yield _as_condition(operand)
    else:
        for each in operand.operands:
            yield from _factors(each)


def _expression(tokens: list[str], closer: str | None, nesting: int) -> tuple[Condition | str, int]:
    """With how deep it is. The next token is the last of `tokens`."""
    left, depth = _operand(tokens, nesting)
    run = None  # `left`, if this loop made it
    while (token := tokens.pop() if tokens else None) != closer:
        if token not in _OPERATORS:
            raise ValueError
        right, right_depth = _operand(tokens, nesting)
        if run is None or run.operator != _OPERATORS[token]:
            run, depth = Condition(_OPERATORS[token], (left,)), depth + 1
        left = run = run._replace(operands=(*run.operands, right), is_bracketed=closer == "]")
        if (depth := max(depth, right_depth + 1)) > _MAX_DEPTH:
            raise ValueError
    return left, depth


def _operand(tokens: list[str], nesting: int) -> tuple[Condition | str, int]:
    token = tokens.pop() if tokens else ""
    if token in _CLOSERS and nesting < _MAX_DEPTH:
        operand, depth = _expression(tokens, _CLOSERS[token], nesting + 1)
    elif not token or re.search(r"[&,|()\[\]*!'\"^`]", token):
        raise ValueError
    else:
        operand, depth = token, 0
    if tokens and tokens[-1].startswith("*"):
        operand = _as_condition(operand)._replace(nodes=int(tokens.pop()[1:]))
    return operand, depth

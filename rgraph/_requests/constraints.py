"""Constraints as mappings (RFC 31), with `name=value` properties. Text may stand for a mapping.

The module for text is imported when first needed, as its patterns take a millisecond to compile.
"""

from collections.abc import Mapping
from typing import Any, SupportsIndex

from rgraph._core import Hostlist, IdSet
from rgraph._documents.fields import as_list, as_mapping, as_unicode, at, mismatch
from rgraph._errors import FormatError
from rgraph._requests.budget import MAX_ITEMS, Budget
from rgraph._requests.conditions import NEVER, among_hosts, has_property, join, refuse_globs
from rgraph._terms import MAX_DEPTH, Constraint

_OPERATORS = ("properties", "hostlist", "ranks", "and", "or", "not")


def compile_constraint(value: object, place: str, budget: Budget | None = None) -> Constraint:
    """A mapping or text. Constraints that are given one `budget` share its limit on items."""
    constraint = _compile(value, place, budget or Budget(place), 1)
    try:
        refuse_globs(constraint)
    except FormatError as error:
        raise FormatError(f"{place}: {error}") from None
    return constraint


def constraint_from_data(value: object, place: str) -> Constraint:
    """The reverse of `constraint_data`."""
    return _compile(value, place, saved_budget(value, place), 1)


def saved_budget(value: object, place: str) -> Budget:
    """For constraints that were saved in `value`, which can exceed the limits on what users write.

    Saving spells out the `and` and `or` that a user's form implies, which at most doubles the
    depth, and the few levels in a term such as `-a,b!=1`. And a request can be given more
    constraints any number of times, so only parts that are shared or contain themselves, as none
    in a file can, count towards the limit on items.
    """
    return Budget(place, depth=2 * (MAX_DEPTH + 4), items=MAX_ITEMS + _count_items(value))


def _count_items(value: object) -> int:
    """The most that plain data's lists and texts can have, taking a shared list only once."""
    pending, seen, count = [value], set(), 0
    while pending:
        if isinstance(part := pending.pop(), dict | list) and id(part) not in seen:
            seen.add(id(part))
            pending += part.values() if isinstance(part, dict) else part
            count += len(part) if isinstance(part, list) else 0
        elif isinstance(part, str):
            count += len(part)
    return count


def constraint_data(constraint: Constraint) -> dict[str, list[Any]]:
    """A compiled constraint in the form of RFC 31. That has no comparisons, so they are text."""
    match constraint:
        case ("property", name):
            return {"properties": [name]}
        case ("compare", _):
            return {"and": [_operand_data(constraint)]}
        case ("hosts", hosts):
            return {"hostlist": [str(hosts)]}
        case ("ranks", ranks):
            return {"ranks": [str(ranks)]}
        case ("not", part):
            return {"not": [_operand_data(part)]}
        case ("or", ()):
            return {"not": []}
        case (operator, parts):
            return {operator: [_operand_data(part) for part in parts]}


def _operand_data(part: Constraint) -> object:
    if part[0] != "compare":
        return constraint_data(part)
    from rgraph._requests.constraint_text import constraint_text

    return constraint_text(part)


def _compile(value: object, place: str, budget: Budget, depth: int) -> Constraint:
    if isinstance(value, str):
        from rgraph._requests.constraint_text import parse_constraint

        return parse_constraint(value, place, budget, depth - 1)
    if not isinstance(value, (dict, Mapping)):
        raise mismatch(place, "a mapping or text", value)
    clauses: list[Constraint] = []
    for operator, values in as_mapping(value, place, known=_OPERATORS).items():
        parts = []
        for index, item in enumerate(as_list(values, f"{place}.{operator}")):
            budget.spend(depth)
            inner = f"{place}.{operator}[{index}]"
            if operator == "properties":
                parts.append(_property(item, inner))
            elif operator in ("hostlist", "ranks"):
                parts.append(_members(operator, item, inner, budget))
            else:
                parts.append(_compile(item, inner, budget, depth + 1))
        if operator == "not":
            clauses.append(("not", join("and", parts)) if parts else NEVER)
        elif operator in ("hostlist", "ranks") or (operator == "or" and parts):
            clauses.append(join("or", parts))
        else:  # including an empty `or`, which the RFC says matches everything
            clauses.append(join("and", parts))
    return join("and", clauses)


def _property(value: object, place: str) -> Constraint:
    text = as_unicode(value, place)
    with at(place):
        return has_property(text)


def _members(operator: str, value: object, place: str, budget: Budget) -> Constraint:
    with at(place):
        if operator == "hostlist" and isinstance(value, str | Hostlist):
            return among_hosts(str(value), budget)
        if operator == "ranks" and isinstance(value, str | IdSet | SupportsIndex):
            return ("ranks", IdSet(value))
    raise mismatch(place, "a host list" if operator == "hostlist" else "an idset", value)

"""Constraints (RFC 31), with `name=value` properties."""

from collections.abc import Iterable
from typing import Any, Literal, SupportsIndex

from rgraph._base.quoting import quote
from rgraph._core import Hostlist, IdSet, property_name
from rgraph._documents.fields import as_list, as_mapping, as_unicode, at, mismatch
from rgraph._errors import FormatError
from rgraph._requests.budget import MAX_ITEMS, Budget
from rgraph._terms import MAX_DEPTH, Constraint

ALWAYS: Constraint = ("and", ())
NEVER: Constraint = ("or", ())

_OPERATORS = ("properties", "hostlist", "ranks", "and", "or", "not")
_GLOB_MARKS = frozenset("*?{}")


def compile_constraint(value: object, place: str) -> Constraint:
    constraint = _compile(value, place, Budget(place), 1)
    _refuse_patterns(constraint, place)
    return constraint


def _refuse_patterns(constraint: Constraint, place: str) -> None:
    """A glob would be read as one host's name, so a `not` of it would avoid nothing."""
    match constraint:
        case ("hosts", hosts) if not _GLOB_MARKS.isdisjoint(str(hosts)):
            raise FormatError(
                f"{place}: the hostlist {quote(str(hosts))} can't have a glob; "
                "give names or ranges, as in 'node[0-7]'"
            )
        case ("not", part):
            _refuse_patterns(part, place)
        case ("and" | "or", parts):
            for part in parts:
                _refuse_patterns(part, place)


def constraint_from_data(value: object, place: str) -> Constraint:
    """The reverse of `constraint_data`, which can exceed the limits on what a user writes.

    It spells out the `and` and `or` that a user's form implies, which at most doubles the depth.
    And a request can be given more constraints any number of times, so only parts that are shared
    or contain themselves, as none in a file can, count towards the limit on items.
    """
    budget = Budget(place, depth=2 * (MAX_DEPTH + 1), items=MAX_ITEMS + _count_items(value))
    return _compile(value, place, budget, 1)


def _count_items(value: object) -> int:
    """Those of all the lists in some plain data, taking a list that is shared only once."""
    pending, seen, count = [value], set(), 0
    while pending:
        if isinstance(part := pending.pop(), dict | list) and id(part) not in seen:
            seen.add(id(part))
            pending += part.values() if isinstance(part, dict) else part
            count += len(part) if isinstance(part, list) else 0
    return count


def join(operator: Literal["and", "or"], parts: Iterable[Constraint]) -> Constraint:
    """Combine constraints, adding no level that isn't needed."""
    flat: list[Constraint] = []
    for part in parts:
        if part[0] == operator:
            flat.extend(part[1])
        else:
            flat.append(part)
    return flat[0] if len(flat) == 1 else (operator, tuple(flat))


def constraint_data(constraint: Constraint) -> dict[str, list[Any]]:
    """A compiled constraint in the form of RFC 31."""
    match constraint:
        case ("property", name):
            return {"properties": [name]}
        case ("hosts", hosts):
            return {"hostlist": [str(hosts)]}
        case ("ranks", ranks):
            return {"ranks": [str(ranks)]}
        case ("not", part):
            return {"not": [constraint_data(part)]}
        case ("or", ()):
            return {"not": []}
        case (operator, parts):
            return {operator: [constraint_data(part) for part in parts]}


def _compile(value: object, place: str, budget: Budget, depth: int) -> Constraint:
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
    wanted = text.removeprefix("^")
    with at(place):
        property_name(wanted.partition("=")[0])
    return ("property", wanted) if wanted == text else ("not", ("property", wanted))


def _members(operator: str, value: object, place: str, budget: Budget) -> Constraint:
    with at(place):
        if operator == "hostlist" and isinstance(value, str | Hostlist):
            hosts = Hostlist(str(value))
            budget.spend(0, items=hosts._spelt_out)
            return ("hosts", hosts)
        if operator == "ranks" and isinstance(value, str | IdSet | SupportsIndex):
            return ("ranks", IdSet(value))
    raise mismatch(place, "a host list" if operator == "hostlist" else "an idset", value)

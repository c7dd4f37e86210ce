"""The pieces of a compiled constraint, whether it was written as a mapping or as text."""

from collections.abc import Iterable
from typing import Literal

from rgraph._base.quoting import quote
from rgraph._core import Hostlist, property_name
from rgraph._errors import FormatError
from rgraph._requests.budget import Budget
from rgraph._terms import Constraint

ALWAYS: Constraint = ("and", ())
NEVER: Constraint = ("or", ())

_GLOB_MARKS = frozenset("*?{}")


def join(operator: Literal["and", "or"], parts: Iterable[Constraint]) -> Constraint:
    """Combine constraints, adding no level that isn't needed."""
    flat: list[Constraint] = []
    for part in parts:
        if part[0] == operator:
            flat.extend(part[1])
        else:
            flat.append(part)
    return flat[0] if len(flat) == 1 else (operator, tuple(flat))


def has_property(text: str) -> Constraint:
    """The test for `name` or `name=value`, or after a `^` for its absence."""
    wanted = text.removeprefix("^")
    property_name(wanted.partition("=")[0])
    return ("property", wanted) if wanted == text else ("not", ("property", wanted))


def among_hosts(text: str, budget: Budget) -> Constraint:
    hosts = Hostlist(text)
    budget.spend(0, items=hosts._spelt_out)
    return ("hosts", hosts)


def refuse_globs(constraint: Constraint) -> None:
    """A glob would be read as one host's name, so a `not` of it would avoid nothing."""
    match constraint:
        case ("hosts", hosts) if not _GLOB_MARKS.isdisjoint(str(hosts)):
            raise FormatError(
                f"the hostlist {quote(str(hosts))} can't have a glob; "
                "give names or ranges, as in 'node[0-7]'"
            )
        case ("not", part):
            refuse_globs(part)
        case ("and" | "or", parts):
            for part in parts:
                refuse_globs(part)

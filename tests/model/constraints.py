"""What a vertex must meet: a constraint as a mapping (RFC 31), or as text (RFC 35)."""

import operator
from dataclasses import dataclass
from math import isfinite, nan

from rgraph import Hostlist, IdSet

COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    ">=": operator.ge,
    ">": operator.gt,
}


@dataclass(frozen=True)
class Query:
    """A constraint that is written as text."""

    operator: str  # and, or, not, property, compare, host or rank
    operands: tuple

    def __str__(self):
        match self.operator, self.operands:
            case "and" | "or" | "not", queries:
                words = [f"({each})" if each.is_compound else str(each) for each in queries]
                return "not " * (self.operator == "not") + f" {self.operator} ".join(words)
            case "host" | "rank", [names]:
                return f"{self.operator}:{names}"
        return "".join(map(str, self.operands))

    @property
    def is_compound(self):
        return self.operator in ("and", "or", "not")

    def holds_for(self, vertex):
        match self.operator, self.operands:
            case "and", queries:
                return all(each.holds_for(vertex) for each in queries)
            case "or", queries:
                return any(each.holds_for(vertex) for each in queries)
            case "not", [query]:
                return not query.holds_for(vertex)
            case "property", [item]:
                return has_property(vertex, item)
            case "compare", [name, sign, bound]:
                number = _number(vertex.properties.get(name, ""))
                return isfinite(number) and COMPARISONS[sign](number, bound)
            case "rank", [ranks]:
                return vertex.rank is not None and vertex.rank in IdSet(ranks)
        hosts = [each.name for each in vertex.lineage() if each.own_rank is not None]
        return bool(hosts) and hosts[0] in Hostlist(*self.operands)


def _number(text):
    try:
        return float(text)
    except ValueError:
        return nan


def written(constraints):
    """As the engine takes them."""
    return str(constraints) if isinstance(constraints, Query) else constraints


def meets(vertex, constraints):
    if isinstance(constraints, Query):
        return constraints.holds_for(vertex)
    return all(_OPERATORS[name](vertex, items) for name, items in (constraints or {}).items())


def has_property(vertex, item):
    if item.startswith("^"):
        return not has_property(vertex, item[1:])
    name, equals, value = item.partition("=")
    return vertex.properties.get(name) == value if equals else name in vertex.properties


_OPERATORS = {
    "properties": lambda node, items: all(has_property(node, item) for item in items),
    "hostlist": lambda node, items: any(node.name in Hostlist(item) for item in items),
    "ranks": lambda node, items: any(node.rank in IdSet(item) for item in items),
    "and": lambda node, items: all(meets(node, item) for item in items),
    "or": lambda node, items: not items or any(meets(node, item) for item in items),
    "not": lambda node, items: not all(meets(node, item) for item in items),
}

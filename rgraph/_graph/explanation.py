"""Explanation: why a request does or doesn't fit, as data and as a sentence."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from rgraph._base.quoting import printable, quote
from rgraph._core import Hostlist, IdSet
from rgraph._formats.layout import CONTAINMENT
from rgraph._requests.gang import Gang
from rgraph._terms import Constraint, Term

if TYPE_CHECKING:
    from rgraph._core import Query, Vertex
    from rgraph._graph.graph import Graph

_MOST_NAMED = 4  # jobs or outages in a sentence


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """The answer of `Graph.explain`. `str()` gives it as a sentence.

    Attributes:
        verdict: "fits"; "busy" if it fits once jobs, reservations or windows end; "down" if it
            needs what is down; or "impossible".
        type: What is short: a type of resource, or "time".
        needed: How many units of it the request needs.
        available: How many there are.
        in_slots: Whether those two count slots, which `type` limits, instead of units of it.
        where: The path of the vertex that is short, or that comes closest.
        jobs: The ids of the jobs, reservations and maintenance windows that are in the way.
        down: The paths of the vertices whose outages are in the way.
    """

    verdict: Literal["fits", "busy", "down", "impossible"]
    _reason: str = field(repr=False)
    type: str | None = None
    needed: float = 0
    available: float = 0
    in_slots: bool = False
    where: str | None = None
    jobs: list[int | str] = field(default_factory=list)
    down: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return printable(f"{self.verdict}: {self._reason}", whole=True)


Explanation.__module__ = "rgraph"


class _Step(NamedTuple):
    """A term that falls short in a scope. The next step is inside its closest vertex."""

    term: Term
    scope: str
    got: int
    slots: int
    """How many of the step before, if that is a slot, this scope gave."""


def explain(graph: Graph, query: Query, facts: dict[str, Any]) -> Explanation:
    """Put the engine's diagnosis into words."""
    verdict = facts["verdict"]
    if verdict == "fits":
        return Explanation(verdict=verdict, _reason="there is room for it now")
    if facts.get("contradictory"):
        return _never("it has `exclusive: false` under a slot or an exclusive term")
    if facts.get("late"):
        return _out_of_time(graph, query._duration)
    if isinstance(query, Gang):
        clauses, figures = _gang_shortfall(graph, query, facts)
    elif facts["trail"]:
        clauses, figures = _shortfall(graph, facts)
    else:
        return _never("it would hold nothing: it needs a slot or an exclusive term")

    jobs, down = facts.get("jobs", []), facts.get("down", [])
    if query._subsystem != CONTAINMENT:
        clauses.append(f"it looks only in the subsystem {quote(query._subsystem)}")
    if query._constraint is not None:
        clauses.append(_constrained(graph, query._constraint, *facts["allowed"]))
    if jobs:
        clauses.append(_in_the_way(graph, jobs))
    if down:
        clauses.append(f"{_listing([*map(_outage, down)])} {_verb(len(down), 'is', 'are')} down")
    paths = [vertex.path for vertex in down]
    return Explanation(
        verdict=verdict, _reason="; ".join(clauses), jobs=jobs, down=paths, **figures
    )


def _shortfall(graph: Graph, facts: dict[str, Any]) -> tuple[list[str], dict[str, Any]]:
    trail = [_Step(*step) for step in facts["trail"]]
    words = _Words(facts["verdict"], facts["pooled"])
    beside = ", once its earlier terms are met" if facts["crowded"] else ""
    clauses = [words.demand(trail[0]) + beside]
    if missing := _missing(graph, _types([trail[0].term])):
        clauses.append(_lacks(missing))
    elif len(trail) > 1 and (len(trail[0].term.children) > 1 or not trail[0].got):
        clauses.append(words.closest(trail))
    return clauses, _figures(trail)


def _gang_shortfall(
    graph: Graph, gang: Gang, facts: dict[str, Any]
) -> tuple[list[str], dict[str, Any]]:
    count, within, _, slices, leader = gang._grouping
    words = _Words("", facts["pooled"])
    demand = (
        f"needs {count} {_verb(count, 'member', 'members')} of {words.terms(gang._variants[0])}"
    )
    demand += f", and a leader of {words.terms(leader._variants[0])}," if leader else ""
    demand += f" in one {within}" if within else ""
    demand = demand.removesuffix(",") + "".join(f", {size} to a {type}" for type, size in slices)

    named = [*_types(gang._variants[0]), *_types(leader._variants[0] if leader else ())]
    missing = _missing(graph, [*named, *dict(slices), *filter(None, [within])])
    type = missing[0] if missing else facts.get("type")
    room, place = facts["room"] if facts.get("leads") else 0, facts.get("where") or "the graph"
    if missing:
        shortfall = _lacks(missing)
    elif "where" not in facts:
        shortfall = f"no {within} has anything in it"
    elif not facts["leads"]:
        shortfall = f"{place} has no room for the leader"
    else:
        shortfall = f"{'at best ' if within else ''}{place} has room for {room or 'none'}"
        shortfall += " beside the leader" if leader else ""
        shortfall += f", or {facts['unsliced']} without slices" if facts["unsliced"] > room else ""
    figures = {"type": type, "needed": count, "available": room, "in_slots": True}
    return [demand, shortfall], figures | {"where": facts.get("where") or None}


def _missing(graph: Graph, types: Iterable[str]) -> list[str]:
    return sorted({type for type in types if not graph.count(type)})


def _lacks(types: list[str]) -> str:
    return f"the graph has no {_listing(types, 'or')}"


def _never(reason: str, **figures: Any) -> Explanation:
    return Explanation(verdict="impossible", _reason=reason, **figures)


def _out_of_time(graph: Graph, duration: float | None) -> Explanation:
    left = max(0, (graph.expiration or 0) - graph.now)
    reason = "the graph has expired"
    if duration and left:
        reason = f"needs {duration:.15g} seconds and the graph expires in {left:.15g}"
    return _never(reason, type="time", needed=duration or 1, available=left)


def _figures(trail: list[_Step]) -> dict[str, Any]:
    """The innermost shortfall, unless some slots did fit: then, how many."""
    first, last = trail[0], trail[-1]
    term, needed, available, in_slots = last.term, last.term.amount.low, last.got, False
    while term.type == "slot":
        term, in_slots = term.children[0], True
    if first.term.type == "slot" and (first.got or in_slots):
        needed, available, in_slots = first.term.amount.low, first.got, True
        if first.term.children == (term,):
            needed, available = needed * term.amount.low, available * term.amount.low
            in_slots = False
    figures = {"type": term.type, "needed": needed, "available": available, "in_slots": in_slots}
    return figures | {"where": last.scope or None}


class _Words:
    def __init__(self, verdict: str, pooled: set[str]) -> None:
        self._state = {"busy": "free ", "down": "working "}.get(verdict, "")
        self._pooled = pooled

    def demand(self, step: _Step) -> str:
        term, got = step.term, step.got
        if term.mixed:
            return f"needs {self._term(term)}, and has room for {got or 'none'}"
        if term.type == "slot" and term.amount.low == 1:
            together = " together" if len(term.children) > 1 else ""
            return f"needs {self.terms(term.children)}{together} in one place"
        if term.type == "slot":
            return f"needs {self._term(term)}, and {got or 'none'} {_verb(got, 'fits', 'fit')}"
        if term.children:
            return f"needs {self._term(term)} and {got or 'none'} {_verb(got, 'has', 'have')} them"
        return f"needs {self._term(term)} and there {'is' if got == 1 else 'are'} {got or 'none'}"

    def closest(self, trail: list[_Step]) -> str:
        last = trail[-1]
        place = last.scope or "the graph"
        if trail[1].slots:
            return f"{last.term.type} limits {trail[1].scope or 'the graph'} to {trail[1].slots}"
        has = f"{last.got or 'none'} of the {self._term(last.term)}"
        if last.term.amount.low == 1:
            has = f"no{self._term(last.term).removeprefix('1')}"
        return f"for one more, {place} has {has}" if trail[0].got else f"at best {place} has {has}"

    def terms(self, terms: Sequence[Term]) -> str:
        return _listing([self._term(term) for term in terms], most=8)

    def _term(self, term: Term) -> str:
        count = term.amount.low
        if term.type == "slot":
            members = self.terms(term.children)
            if term.mixed:
                members = ", or ".join(map(self._term, term.children))
            return members if count == 1 else f"{count} slots of {members}"
        state = "" if term.children else self._state
        if term.type in self._pooled:
            text = f"{count} {state}{_verb(count, 'unit', 'units')} of {term.type}"
        else:
            text = f"{count} {state}{_verb(count, term.type, _plural(term.type))}"
        return f"{text} with {self.terms(term.children)}" if term.children else text


def _plural(noun: str) -> str:
    if noun.endswith(("s", "y")) or not noun[-1].isalpha():
        return noun
    return noun + ("es" if noun.endswith(("ch", "sh", "x")) else "s")


def _verb(count: int, one: str, many: str) -> str:
    return many if count > 1 else one


def _listing(items: Sequence[str], joint: str = "and", most: int = _MOST_NAMED) -> str:
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} {joint} {items[-1]}"


def _types(terms: Sequence[Term]) -> Iterator[str]:
    for term in terms:
        if term.type != "slot":
            yield term.type
        yield from _types(term.children)


def _constrained(graph: Graph, constraint: Constraint, allowed: int, nodes: int) -> str:
    clause = f"the constraints allow {allowed or 'none'} of {nodes} {_verb(nodes, 'node', 'nodes')}"
    unknown = list(_unknown(graph, constraint))
    return f"{clause}, and there is no {_listing(unknown, 'or')}" if unknown else clause


def _unknown(graph: Graph, constraint: Any) -> Iterator[str]:
    """The hosts, ranks and properties that a constraint asks for and no node has."""
    operator, subject = constraint
    if operator in ("and", "or"):
        for operand in subject:
            yield from _unknown(graph, operand)
    elif operator == "ranks" and (ranks := IdSet(subject) - graph.ranks):
        yield f"rank {ranks}"
    elif operator == "hosts":
        hosts = [host for host in subject[:1000] if Hostlist([host]) not in graph]
        if hosts:
            yield f"host {Hostlist(hosts)}"
    elif operator == "property" and not graph._count_nodes(constraint):
        yield f"node with the property {quote(subject)}"


def _in_the_way(graph: Graph, ids: list[int | str]) -> str:
    windows = [str(id) for id in ids if id not in graph.jobs]
    jobs = [str(id) for id in ids if id in graph.jobs]
    parts = [
        f"{_verb(len(names), noun, noun + 's')} {_listing(names)}"
        for noun, names in (("job", jobs), ("maintenance window", windows))
        if names
    ]
    return f"{' and '.join(parts)} {_verb(len(ids), 'is', 'are')} in the way"


def _outage(vertex: Vertex) -> str:
    _, source, reason = vertex._outages()[0]
    return f"{vertex.path} ({' '.join((reason or source).split())})"

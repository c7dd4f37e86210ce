"""Explanation: why a request does or doesn't fit, as data and as a sentence."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse
from math import inf
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from rgraph._base.quoting import printable, quote
from rgraph._base.spelling import nearest
from rgraph._core import Hostlist, IdSet
from rgraph._formats.layout import CONTAINMENT
from rgraph._graph.wording import Words, agreeing, lazy_listing, listing, seconds, there_are
from rgraph._requests.gang import Gang
from rgraph._terms import BYTE_UNITS, Constraint, Term

if TYPE_CHECKING:
    from rgraph._core import Query, Vertex
    from rgraph._graph.graph import Graph

_Facts: TypeAlias = dict[str, Any]
_Shortfall: TypeAlias = tuple[list[str], dict[str, Any]]  # clauses, and an Explanation's figures

_OTHER_NAMES = {
    "core": ("cpu", "processor"),
    "memory": ("mem", "ram"),
    "node": ("host", "machine"),
}
_SPILLING = {
    "busy": "it would start now",
    "down": "it would fit on what is up",
    "impossible": "it could fit",
}


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """The answer of `Graph.explain`. `str()` gives it as a sentence.

    Attributes:
        verdict: "fits"; "busy" if it fits once jobs, reservations or windows end; "down" if it
            needs what is down; or "impossible".
        type: What is short: a type of resource, or "time". None if no one thing is.
        needed: How many units of it the request needs. Infinite for time without a limit.
        available: How many there are.
        in_slots: Whether those two count slots, which `type` limits, instead of units of it.
        where: The path of the vertex that they are counted in, or None for the whole graph.
        jobs: The ids of the jobs, reservations and maintenance windows that are in the way.
        down: The paths of the vertices whose outages are in the way.
        certain: False if a search ran out of steps, so that the verdict may be wrong. It is then
            never "impossible".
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
    certain: bool = True

    def __str__(self) -> str:
        return printable(f"{self.verdict}: {self._reason}", whole=True)


Explanation.__module__ = "rgraph"


class _Step(NamedTuple):
    """A term that falls short in a scope. The next step is inside its closest vertex."""

    term: Term
    scope: str
    got: int
    idle: bool
    """Whether more vertices would do if they had no jobs."""


class _Total(NamedTuple):
    """A type of which a scope has too little in all."""

    type: str
    scope: str
    needed: int
    available: int


def explain(graph: Graph, query: Query, facts: _Facts) -> Explanation:
    """Put the engine's diagnosis into words."""
    verdict = facts["verdict"]
    if verdict == "fits":
        return Explanation(verdict=verdict, _reason="there is room for it now")
    if facts.get("contradictory"):
        return _never("it has `exclusive: false` under an exclusive term")
    if facts.get("late"):
        return _out_of_time(graph, query._duration)
    if facts["gave_up"]:
        shortfall: _Shortfall = ["the search gave up before it found room, and a fit may exist"], {}
    elif "until" in facts:
        shortfall = _booked(graph, query, facts)
    elif isinstance(query, Gang):
        shortfall = _gang_shortfall(query, facts)
    elif facts["trail"]:
        shortfall = _shortfall(facts)
    elif facts["holds"]:
        shortfall = _competition(facts)
    else:
        return _never("it would hold nothing: it needs a slot or an exclusive term")
    clauses, figures = shortfall
    return Explanation(
        verdict=verdict,
        _reason="; ".join([*clauses, *_circumstances(graph, query, facts)]),
        jobs=facts.get("jobs", []),
        down=[vertex.path for vertex in facts.get("down", [])],
        certain=not (facts["gave_up"] or facts["unproven"]),
        **figures,
    )


def _circumstances(graph: Graph, query: Query, facts: _Facts) -> list[str]:
    """The clauses that follow what is short."""
    verdict = facts["verdict"]
    clauses = []
    if query._subsystem != CONTAINMENT:
        clauses.append(f"it looks only in the subsystem {quote(query._subsystem)}")
    if facts["limited"]:
        clauses.append("it looks only under the vertices that were given")
    if query._constraint is not None:
        clauses.append(_constrained(graph, query._constraint, facts))
    if facts["whole_nodes"] and verdict == "busy":
        clauses.append("the policy takes only idle nodes")
    if facts.get("jobs"):
        clauses.append(_in_the_way(facts["jobs"], facts["bookings"]))
    if down := facts.get("down"):
        outages = lazy_listing(map(_outage, down), len(down))
        clauses.append(f"{outages} {agreeing(len(down), 'is', 'are')} down")
    if facts.get("spill"):
        clauses.append(
            f"{_SPILLING[verdict]} if its slots could spill across sockets or caches (spill=True)"
        )
    if facts["unproven"] and not facts["gave_up"]:
        state = "with no jobs" if verdict == "busy" else "with everything up"
        clauses.append(f"the search gave up on whether there is room {state}, and a fit may exist")
    return clauses


def _shortfall(facts: _Facts) -> _Shortfall:
    """The shortfall of a request with a term that can't be met even alone."""
    trail = [_Step(*step) for step in facts["trail"]]
    total = facts.get("total") and _Total(*facts["total"])
    words = Words(facts["verdict"], facts["pooled"])
    first, last = trail[0], trail[-1]
    figures = _figures(last, total, facts)
    clauses = [_demand(words, first, facts["one_node"])]
    if missing := _missing(_types([first.term]), facts):
        return _lacking(clauses, missing, facts), figures
    if total and not _is_slot_of(last.term, total.type):
        clauses.append(_in_all(words, total))
    elif len(trail) > 1:
        clauses.append(f"at best {_has(words, last, facts.get('limit'))}")
    elif len(first.term.children) > 1 and "full" in facts:
        host, slots = facts["full"]
        clauses.append(f"{facts['limit']} limits {host or 'the graph'} to {slots}")
    elif len(first.term.children) > 1 and "next" in facts:
        clauses.append(f"for one more, {_has(words, _Step(*facts['next']))}")
    return clauses, figures


def _competition(facts: _Facts) -> _Shortfall:
    """The shortfall of a request none of whose terms is known to be short by itself."""
    words = Words(facts["verdict"], facts["pooled"])
    demand = f"needs {words.terms(facts['terms'])}"
    if not facts["total"]:
        return [f"{demand}, and there is no room for all of that together"], {}
    total = _Total(*facts["total"])
    needed = words.amount(total.needed, total.type)
    return [demand, f"that is {needed} in all, and {there_are(total.available)}"], _of_total(total)


def _demand(words: Words, step: _Step, one_node: bool) -> str:
    term, got = step.term, step.got
    needs = f"needs {words.term(term, idle=step.idle)}"
    if term.mixed:
        return f"{needs}, and has room for {got or 'none'}"
    if term.type == "slot" and term.amount.low == 1:
        together = " together" if len(term.children) > 1 else ""
        return f"{needs}{together} in one {'node' if one_node else 'place'}"
    if term.type == "slot":
        return f"{needs}, and {got or 'none'} {agreeing(got, 'fits', 'fit')}"
    if term.children:
        return f"{needs} and {got or 'none'} {agreeing(got, 'has', 'have')} them"
    if not got and term.unit in BYTE_UNITS:  # the count was rounded down
        return f"{needs} and there is under 1 {term.unit}"
    return f"{needs} and {there_are(got)}"


def _has(words: Words, step: _Step, limit: str | None = None) -> str:
    """What a step's scope has of its term. `limit` is the type that runs out, for a slot."""
    term, place = step.term, step.scope or "the graph"
    if term.type == "slot" and step.got:
        limited = f", limited by {limit}" if limit and len(term.children) > 1 else ""
        return f"{place} has room for {step.got} of the {term.amount.low} slots{limited}"
    if term.type == "slot":
        return f"{place} has no room for {words.terms(term.children)}"
    wanted = words.term(term, idle=step.idle)
    if term.amount.low == 1 and not term.unit:
        return f"{place} has no{wanted.removeprefix('1')}"
    if not step.got and term.unit in BYTE_UNITS:  # the count was rounded down
        return f"{place} has under 1 {term.unit} of the {wanted}"
    return f"{place} has {step.got or 'none'} of the {wanted}"


def _in_all(words: Words, total: _Total) -> str:
    needed = words.amount(total.needed, total.type)
    return f"that takes {needed} in all, and {total.scope or 'the graph'} has {total.available}"


def _is_slot_of(term: Term, type: str) -> bool:
    return term.type == "slot" and [member.type for member in term.children] == [type]


def _figures(step: _Step, total: _Total | None, facts: _Facts) -> dict[str, Any]:
    """The figures of the innermost shortfall: in units if too few exist, and else in slots."""
    if total:
        return _of_total(total)
    term = step.term
    while term.type == "slot":
        term = term.children[0]
    return {
        "type": facts.get("limit", term.type),
        "needed": step.term.amount.low,
        "available": step.got,
        "in_slots": step.term.type == "slot",
        "where": step.scope or None,
    }


def _of_total(total: _Total) -> dict[str, Any]:
    type, scope, needed, available = total
    return {"type": type, "needed": needed, "available": available, "where": scope or None}


def _gang_shortfall(gang: Gang, facts: _Facts) -> _Shortfall:
    count, within, _, slices, leader = gang._grouping
    words = Words("", facts["pooled"])
    member, leads = gang._variants[0], leader._variants[0] if leader else ()
    demand = f"needs {count} {agreeing(count, 'member', 'members')} of {words.terms(member)}"
    demand += f", and a leader of {words.terms(leads)}," if leader else ""
    demand += f" in one {within}" if within else ""
    demand = demand.removesuffix(",") + "".join(f", {size} to a {type}" for type, size in slices)

    named = [*_types(member), *_types(leads), *dict(slices), *filter(None, [within])]
    figures = {"type": facts.get("type"), "needed": count, "available": 0, "in_slots": True}
    if missing := _missing(named, facts):
        return _lacking([demand], missing, facts), figures | {"type": missing[0]}
    if "where" not in facts:
        return [demand, f"no {within} has anything in it that they may use"], figures
    if (room := facts["room"]) is None:
        return [demand, "there is no room for them all"], {}
    place, figures["where"] = facts["where"] or "the graph", facts["where"] or None
    if not facts["leads"]:
        return [demand, f"{place} has no room for the leader"], figures
    has = f"{'at best ' if within else ''}{place} has room for {room or 'none'}"
    has = f"of those that could hold them, {has}" if facts["passes_over"] else has
    has += " beside the leader" if leader else ""
    has += f", or {facts['unsliced']} without slices" if facts["unsliced"] > room else ""
    return [demand, has], figures | {"available": room}


def _missing(types: Iterable[str], facts: _Facts) -> list[str]:
    return sorted(set(types).difference(facts["types"]))


def _lacking(clauses: list[str], missing: list[str], facts: _Facts) -> list[str]:
    """Add that the graph lacks some types. If they seem misspelt, say only that."""
    meant = [quote(name) for type in missing if (name := _near_type(type, facts["types"]))]
    if not meant:
        return [*clauses, f"the graph has no {listing(missing, 'or')}"]
    unknown = listing([*map(quote, missing)], "or")
    return [f"the graph has no type {unknown} (did you mean {listing(meant)}?)"]


def _near_type(word: str, types: Sequence[str]) -> str | None:
    aliases = (type for type, names in _OTHER_NAMES.items() if nearest(word, names, typos=False))
    return nearest(word, types) or next((type for type in aliases if type in types), None)


def _never(reason: str, **figures: Any) -> Explanation:
    return Explanation(verdict="impossible", _reason=reason, **figures)


def _out_of_time(graph: Graph, duration: float | None) -> Explanation:
    left = max(0, (graph.expiration or 0) - graph.now)
    reason = "the graph has expired"
    if duration and left:
        reason = f"needs {duration:.15g} seconds and the graph expires in {left:.15g}"
    return _never(reason, type="time", needed=duration or 1, available=left)


def _booked(graph: Graph, query: Query, facts: _Facts) -> _Shortfall:
    """The shortfall of a request that would fit but for reservations and maintenance windows."""
    duration, longest, until = query._duration, facts["longest"], facts["until"]
    needed = duration or (inf if graph.expiration is None else graph.expiration - graph.now)
    figures = {"type": "time", "needed": needed, "available": longest}
    if not longest:
        return ["there is room for it, but that is set aside"], figures
    asks = f"needs {seconds(duration)}" if duration else "has no time limit"
    return [
        f"there is room for it until {until:.15g}, but it {asks}",
        f"a duration of {seconds(longest)} or less would fit",
    ], figures


def _types(terms: Sequence[Term]) -> Iterator[str]:
    for term in terms:
        if term.type != "slot":
            yield term.type
        yield from _types(term.children)


def _constrained(graph: Graph, constraint: Constraint, facts: _Facts) -> str:
    allowed, nodes = facts["allowed"]
    noun = agreeing(nodes, "node", "nodes")
    clause = f"the constraints allow {allowed or 'none'} of {nodes} {noun}"
    unknown = list(_unknown(graph, constraint, sorted(facts["properties"])))
    return f"{clause}, and there is no {listing(unknown, 'or')}" if unknown else clause


def _unknown(graph: Graph, constraint: Any, properties: list[str]) -> Iterator[str]:
    """The hosts, ranks and properties that a constraint asks for and no node has."""
    operator, subject = constraint
    if operator in ("and", "or"):
        for operand in subject:
            yield from _unknown(graph, operand, properties)
    elif operator == "ranks" and (ranks := IdSet(subject) - graph.ranks):
        yield f"rank {ranks}"
    elif operator == "hosts":
        hosts = [host for host in subject[:1000] if Hostlist([host]) not in graph]
        if hosts:
            yield f"host {Hostlist(hosts)}"
    elif operator == "property" and not graph._count_nodes(constraint):
        name, equals, value = subject.partition("=")
        meant = (nearest(name, properties) or name) + equals + value
        is_known = meant != subject and graph._count_nodes(("property", meant))
        hint = f" (did you mean {quote(meant)}?)" if is_known else ""
        yield f"node with the property {quote(subject)}{hint}"


def _in_the_way(ids: list[int | str], bookings: dict[int | str, tuple[float, bool]]) -> str:
    """`bookings` has the start of each that is not running, and whether it is a window."""
    by_start = sorted(bookings, key=bookings.__getitem__)
    reservations = [id for id in by_start if not bookings[id][1]]
    windows = [id for id in by_start if bookings[id][1]]

    def dated(id: int | str) -> str:
        return f"{id} (from {bookings[id][0]:.15g})"

    kinds = (
        ("job", map(str, filterfalse(bookings.__contains__, ids)), len(ids) - len(bookings)),
        ("reservation", map(dated, reservations), len(reservations)),
        ("maintenance window", map(dated, windows), len(windows)),
    )
    parts = [
        f"{agreeing(count, noun, noun + 's')} {lazy_listing(names, count)}"
        for noun, names, count in kinds
        if count
    ]
    return f"{' and '.join(parts)} {agreeing(len(ids), 'is', 'are')} in the way"


def _outage(vertex: Vertex) -> str:
    _, source, reason = vertex._outages()[0]
    return f"{vertex.path} ({' '.join((reason or source).split())})"

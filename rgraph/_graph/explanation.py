"""Explanation: why a request does or doesn't fit, as data and as a sentence."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, filterfalse
from math import inf
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from rgraph._base.quoting import printable, quote
from rgraph._base.spelling import nearest
from rgraph._graph.exclusions import exclusions
from rgraph._graph.wording import (
    Words,
    agreeing,
    lazy_listing,
    listing,
    plural,
    seconds,
    there_are,
)
from rgraph._requests.gang import Gang
from rgraph._requests.group import Group
from rgraph._requests.repair import Repair
from rgraph._requests.resources import all_terms
from rgraph._terms import BYTE_UNITS, WHOLE_DEVICE, Term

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
            needs what is down; or "impossible". From a Queue it may also be "quota", if the job's
            account holds it back.
        type: What is short: a type of resource, or "time". None if no one thing is.
        needed: How many units of it the request needs, or what fraction of one device. Infinite
            for time without a limit.
        available: How many there are.
        in_slots: Whether those two count slots, which `type` limits, instead of units of it.
        where: The path of the vertex that they are counted in, or None for the whole graph.
        jobs: The ids of the jobs, reservations and maintenance windows that are in the way.
        down: The paths of the vertices whose outages are in the way.
        certain: False if a search ran out of steps, so that the verdict may be wrong. It is then
            never "impossible".
        account: For "quota", the name of the account that is at its limit. Else None.
    """

    verdict: Literal["fits", "busy", "down", "impossible", "quota"]
    _reason: str = field(repr=False)
    type: str | None = None
    needed: float = 0
    available: float = 0
    in_slots: bool = False
    where: str | None = None
    jobs: list[int | str] = field(default_factory=list)
    down: list[str] = field(default_factory=list)
    certain: bool = True
    account: str | None = None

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
    room: int
    """If it got no fraction, the largest that there is, out of WHOLE_DEVICE; else 0."""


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
    if (shortfall := _any_shortfall(graph, query, facts)) is None:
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


def _any_shortfall(graph: Graph, query: Query, facts: _Facts) -> _Shortfall | None:
    """What is short, and what the request rules out. None if it would hold nothing."""
    if facts["gave_up"]:
        shortfall: _Shortfall = ["the search gave up before it found room, and a fit may exist"], {}
    elif "until" in facts:
        shortfall = _booked(graph, query, facts)
    elif isinstance(query, Repair):
        shortfall = _repair_shortfall(graph, query, facts)
    elif "part" in facts and not _lacks_within(query, facts):
        name, part, own = facts["part"]
        nothing: _Shortfall = ["would hold nothing: it needs a slot or an exclusive term"], {}
        (demand, *clauses), figures = _any_shortfall(graph, part, own) or nothing
        joint = " " if demand.startswith(("needs", "would")) else ": "
        return [f"its part {quote(name)}{joint}{demand}", *clauses], figures
    elif isinstance(query, Group):
        shortfall = _group_shortfall(query, facts)
    elif isinstance(query, Gang):
        shortfall = _gang_shortfall(query, facts)
    elif facts["trail"]:
        shortfall = _shortfall(facts)
    elif facts["holds"]:
        shortfall = _competition(facts)
    else:
        return None
    return shortfall[0] + exclusions(graph, query, facts), shortfall[1]


def _circumstances(graph: Graph, query: Query, facts: _Facts) -> list[str]:
    """The clauses that follow what is short."""
    verdict = facts["verdict"]
    clauses = []
    if facts["whole_nodes"] and verdict == "busy":
        clauses.append("the policy takes only idle nodes")
    if facts.get("jobs"):
        clauses.append(_in_the_way(facts["jobs"], facts["bookings"]))
    if down := facts.get("down"):
        outages = lazy_listing(map(_outage, down), len(down))
        clauses.append(f"{outages} {agreeing(len(down), 'is', 'are')} down")
    if _tells_of_one_alternative(query, facts):
        clauses.append("no other alternative fits either")
    if facts.get("spill"):
        clauses.append(
            f"{_SPILLING[verdict]} if its slots could spill across sockets or caches (spill=True)"
        )
    if facts["unproven"] and not facts["gave_up"]:
        state = "with no jobs" if verdict == "busy" else "with everything up"
        clauses.append(f"the search gave up on whether there is room {state}, and a fit may exist")
    return clauses


def _tells_of_one_alternative(query: Query, facts: _Facts) -> bool:
    if len(query._variants) < 2 or facts["gave_up"] or "until" in facts:
        return False
    return not any(term.mixed for term in all_terms(facts["terms"]))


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
    if term.type == "slot" and term.amount.low == 1 and _is_one_fraction(term):
        return needs
    if term.type == "slot" and term.amount.low == 1:
        together = " together" if len(term.children) > 1 else ""
        return f"{needs}{together} in one {'node' if one_node else 'place'}"
    if term.type == "slot":
        return f"{needs}, and {got or 'none'} {agreeing(got, 'fits', 'fit')}"
    if step.room:
        return f"{needs} and none has more than {step.room / WHOLE_DEVICE} left"
    if term.children or term.fraction:
        wanted = "them" if term.children else "room"
        return f"{needs} and {got or 'none'} {agreeing(got, 'has', 'have')} {wanted}"
    if not got and term.unit in BYTE_UNITS:  # the count was rounded down
        return f"{needs} and there is under 1 {term.unit}"
    return f"{needs} and {there_are(got)}"


def _is_one_fraction(slot: Term) -> bool:
    return [(bool(term.fraction), term.amount.low) for term in slot.children] == [(True, 1)]


def _has(words: Words, step: _Step, limit: str | None = None) -> str:
    """What a step's scope has of its term. `limit` is the type that runs out, for a slot."""
    term, place = step.term, step.scope or "the graph"
    if term.type == "slot" and step.got:
        limited = f", limited by {limit}" if limit and len(term.children) > 1 else ""
        return f"{place} has room for {step.got} of the {term.amount.low} slots{limited}"
    if term.type == "slot":
        return f"{place} has no room for {words.terms(term.children)}"
    wanted = words.term(term, idle=step.idle)
    if step.room:
        return f"{place} has {step.room / WHOLE_DEVICE} of one {term.type} left"
    if term.fraction and step.got:
        return f"{place} has room on {step.got} of the {term.amount.low} {plural(term.type)}"
    if term.fraction:
        return f"{place} has no room for {wanted}"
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
    if term.fraction and not step.got:
        needed, available = term.fraction / WHOLE_DEVICE, step.room / WHOLE_DEVICE
        if step.room or not term.children:
            where = step.scope or None
            return {"type": term.type, "needed": needed, "available": available, "where": where}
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
    count, within, _, slices, leader, amount, max_per, _ = gang._grouping
    words = Words("", facts["pooled"])
    member, leads = gang._variants[0], leader._variants[0] if leader else ()
    demand = f"needs {'at least ' if amount else ''}{_members(count)} of {words.terms(member)}"
    demand += f", and a leader of {words.terms(leads)}," if leader else ""
    demand += f" in one {within}" if within else ""
    demand = demand.removesuffix(",") + "".join(f", {size} to a {type}" for type, size in slices)

    demand += _at_most(max_per)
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


def _at_most(max_per: Iterable[tuple[str, int]]) -> str:
    limits = [f"{most} to a {type}" for type, most in max_per]
    return f", at most {listing(limits, most=len(limits))}" if limits else ""


def _group_shortfall(group: Group, facts: _Facts) -> _Shortfall:
    """The shortfall of a group none of whose parts is known to be short by itself."""
    parts, within = group._assembly
    names = listing([quote(name) for name, _ in parts])
    demand = f"needs its {agreeing(len(parts), 'part', 'parts')} {names}"
    demand += f" in one {within}" if within else ""
    if missing := _lacks_within(group, facts):
        return _lacking([demand], missing, facts), {"type": within, "needed": 1}
    if not facts["total"]:
        has = f"no {within} has" if within else "there is no"
        return [demand, f"{has} room for {'all of them together' if len(parts) > 1 else 'it'}"], {}
    total = _Total(*facts["total"])
    needed = Words(facts["verdict"], facts["pooled"]).amount(total.needed, total.type)
    has = f"at best {total.scope} has" if within else "the graph has"
    return [demand, f"that takes {needed} in all, and {has} {total.available}"], _of_total(total)


def _lacks_within(group: Query, facts: _Facts) -> list[str]:
    """A group's `within`, if the graph has no such type. That is no fault of any one part."""
    return _missing(filter(None, [group._assembly.within]), facts)


def _repair_shortfall(graph: Graph, repair: Repair, facts: _Facts) -> _Shortfall:
    """`wanted` has the numbers of the members to replace, and `room` is for the first so many."""
    job, wanted, room = repair._repair[0], facts["wanted"], facts["room"]
    record: Any = graph.jobs[job]._gang()
    request, sizes = record[0], record[3]
    demand, place, type = f"job {job} needs to replace ", facts.get("where"), facts.get("type")
    if isinstance(request, Group):
        ends = list(accumulate(sizes))
        broken = Counter(bisect_left(ends, number) for number in wanted)
        demand += listing([_of_part(request._assembly.parts[n], broken[n]) for n in broken])
    else:
        demand += _of_gang(request, wanted, Words("", facts["pooled"]))
        if request._grouping.leader and wanted[0] == 1:
            type = None  # which would be that of the other members
    if room is None:
        return [demand, "there is no room for them all"], {}
    figures = {"type": type, "needed": len(wanted), "available": room}
    has = f"beside those that stay, {place or 'the graph'} has room for {room or 'none'}"
    return [demand, has], figures | {"in_slots": True, "where": place or None}


def _of_gang(gang: Gang, wanted: list[int], words: Words) -> str:
    """Some members of a gang, by their numbers. Those count from 1, which is any leader's."""
    grouping, count, phrases = gang._grouping, len(wanted), []
    if grouping.leader and wanted[0] == 1:
        phrases.append(f"its leader of {words.terms(grouping.leader._variants[0])}")
        count -= 1
    if count:
        slices = "".join(f", {size} to a {type}" for type, size in grouping.slices)
        phrases.append(f"{_members(count)} of {words.terms(gang._variants[0])}{slices}")
    return ", and ".join(phrases) + _at_most(grouping.max_per)


def _of_part(named: tuple[str, Query], members: int) -> str:
    name, part = named
    return f"{f'{_members(members)} of ' if part._grouping else ''}its part {quote(name)}"


def _members(count: int) -> str:
    return f"{count} {agreeing(count, 'member', 'members')}"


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

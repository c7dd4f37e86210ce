"""Gang: a request for many members of one shape, close together."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise
from math import lcm
from typing import Any, Self, TypeAlias

from rgraph._base.quoting import quote
from rgraph._base.spelling import refuse_near_misses
from rgraph._core import Engine, IdSet, Query
from rgraph._documents.fields import as_mapping, as_positive, as_text, as_unicode, mismatch
from rgraph._errors import FormatError
from rgraph._requests.counts import compile_count, count_text, listed_count, stepped_count
from rgraph._requests.request import Request
from rgraph._requests.resources import all_terms
from rgraph._requests.shapes import shape_of
from rgraph._terms import MAX_MEMBERS, Count, Grouping

_Spec: TypeAlias = str | Mapping[str, Any] | Request
_MAX_LAYERS = 8
_MAX_PER = 2**16 - 1
_DIGITS = "0123456789"


class Gang(Query):
    """A request for members of one shape, all or none. Immutable, and usable on any graph.

    Args:
        member: A shape, a jobspec or a Request, with no ranges or alternatives.
        count: How many members there are. A range such as "2-8" gets the most that fit.
        within: A type. They all lie in one vertex of it.
        prefer: A type. They lie in one vertex of it if they can, and else as close as they can.
            A graph that lacks the type ignores it, but refuses a near miss of one that it has.
        slices: Type to size: `{"rack": 16}` keeps each 16 members in one rack.
        max_per: Type to number: `{"node": 1}` lets at most one member, or the leader, use a node.
        leader: The shape of one more member, which comes first.
        duration: Seconds, in place of the member's own. 0 means no limit.
        constraints: Which nodes will do, as for a Request, and for the leader too.
        spill: As for a Request, in place of the member's own, and for the leader too.

    Raises:
        FormatError: An argument is malformed, or a slice doesn't divide the next larger.
    """

    __module__ = "rgraph"
    __slots__ = ("_member",)

    def __init__(
        self,
        member: _Spec,
        count: int | str | range | Mapping[str, Any],
        *,
        within: str | None = None,
        prefer: str | None = None,
        slices: Mapping[str, int] | None = None,
        max_per: Mapping[str, int] | None = None,
        leader: _Spec | None = None,
        duration: float | None = None,
        constraints: Mapping[str, Any] | str | None = None,
        spill: bool | None = None,
    ) -> None:
        one = _exact(member, "member")
        one = Request(one, duration=duration, constraints=constraints, spill=spill)
        amount, layers = _amount(count), _layers(slices)
        if layers:
            amount = _in_whole_slices(amount, *layers[0])
        if leader is not None:
            leader = Request(_leader(leader, one._spill), duration=0, constraints=constraints)
        levels = level_of(within, "within"), level_of(prefer, "prefer")
        varies = None if amount.low == amount.high else amount
        limits = _limits(max_per)
        self.__setstate__((one, Grouping(amount.low, *levels, layers, leader, varies, limits)))

    @property
    def duration(self) -> float | None:
        """The time limit in seconds, or None."""
        return self._duration

    def _untimed(self) -> Self:
        return self._timed(0)

    def _timed(self, duration: float, within: str | None = None) -> Self:
        """The same with another duration, and with a `within` if it has none."""
        gang = type(self).__new__(type(self))
        grouping = self._grouping._replace(within=self._grouping.within or within)
        gang.__setstate__((Request(self._member, duration=duration), grouping))
        return gang

    def _by_name(self) -> Self:
        """The same, with ties going by the names in each path, as Kueue's do."""
        gang = type(self).__new__(type(self))
        gang.__setstate__((self._member, self._grouping._replace(by_name=True)))
        return gang

    def __setstate__(self, state: tuple[Request, Grouping]) -> None:
        one, grouping = state
        wishes = [("max_per", type) for type, _ in grouping.max_per]
        wishes += [("prefer", grouping.prefer)] if grouping.prefer else []
        super().__init__(
            one._variants,
            one._duration,
            one._constraint,
            one._subsystem,
            grouping,
            one._spill,
            wishes=tuple(wishes),
        )
        self._member: Request = one

    def __reduce__(self) -> tuple[Any, ...]:
        return Query.__new__, (type(self),), (self._member, self._grouping)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Gang):
            return NotImplemented
        return (self._member, self._grouping) == (other._member, other._grouping)

    def __hash__(self) -> int:
        return hash((self._member, self._grouping))

    def __repr__(self) -> str:
        count, within, prefer, slices, leader, amount, max_per, _ = self._grouping
        named = {
            "within": within,
            "prefer": prefer,
            "slices": dict(slices),
            "max_per": dict(max_per),
        }
        arguments = [brief(self._member), repr(members_text(amount) if amount else count)]
        arguments += [f"{name}={value!r}" for name, value in named.items() if value]
        if isinstance(leader, Request):
            arguments.append(f"leader={brief(leader)}")
        if self._spill is not None:
            arguments.append(f"spill={self._spill}")
        return f"Gang({', '.join(arguments)})"


def refuse_misspelt_wishes(graph: Engine, request: Query) -> None:
    """To prefer or limit a type that a graph lacks has no effect, unless that is a typo."""
    for place, wished in request._wishes or ():
        if not graph.count(wished, "total"):
            stem = wished.rstrip(_DIGITS)  # `switch2` is another level than `switch1`, and no typo
            known = graph._types(parents_only=place.endswith("prefer"))
            types = [t for t in known if t == stem or t.rstrip(_DIGITS) != stem]
            refuse_near_misses([wished], types, place, typos=True)


def members_text(amount: Count) -> str:
    """A range of members as a Gang takes it."""
    if amount.only is None and amount.high + amount.step > MAX_MEMBERS:
        return f"{amount.low}+" + (f":{amount.step}" if amount.step > 1 else "")
    return count_text(amount)


def brief(request: Request) -> str:
    """A request as an argument in a `repr`, less its `spill`."""
    if request.duration or request._constraint:
        return repr(_without_spill(request))
    return repr(shape_of(request._fields.terms, labels=True))


def _without_spill(request: Request) -> Request:
    return Request._of(**request._fields._replace(spill=None)._asdict())


def _leader(spec: _Spec, spill: bool | None) -> Request:
    leader = _exact(spec, "leader")
    if leader._spill not in (None, spill):
        raise FormatError(
            f"leader: it spills as its gang does; give the Gang spill={leader._spill}"
        )
    return _without_spill(leader)


def _exact(spec: _Spec, place: str) -> Request:
    request = as_request(spec, place)
    if len(request._variants) > 1 or any(term.mixed for term in all_terms(request._variants[0])):
        raise FormatError(f"{place}: a gang's members can't have alternatives")
    check_part(request, place, "a gang")
    for term in all_terms(request._variants[0]):
        if term.amount.low != term.amount.high:
            raise FormatError(f"{place}: a gang needs one count of {quote(term.type)}, not a range")
    return Request(request, flexible=False)  # which means nothing, with no slots to choose among


def as_request(spec: _Spec, place: str) -> Request:
    """A part of a gang or a group as a Request. An error names the part."""
    try:
        return Request(spec)
    except FormatError as error:
        raise FormatError(f"{place}: {str(error).removeprefix('request: ')}") from None


def check_part(request: Request, place: str, whole: str) -> None:
    """Refuse what a graph could not place in one tree of domains, or could not save."""
    for term in all_terms(request._fields.terms):
        for text in term.type, term.label or "", term.unit or "":
            as_unicode(text, place)
    if request._subsystem != "containment":
        raise mismatch(f"{place}: subsystem", f"containment, for {whole}", request._subsystem)


def level_of(type: object, place: str) -> str | None:
    if type is not None and not as_text(type, place):
        raise mismatch(place, "a vertex type", type)
    return None if type is None else as_unicode(as_text(type, place), place)


def _amount(count: object) -> Count:
    if isinstance(count, range):
        if not count or count.step < 0:
            raise mismatch("count", "a range that rises and is not empty", count)
        count = {"min": count.start, "max": count[-1], "operator": "+", "operand": count.step}
    low, high, step, only = compile_count(count, "count")
    if low > MAX_MEMBERS:
        raise mismatch("count", f"at most {MAX_MEMBERS} members", count)
    if only is not None:
        return listed_count(only & IdSet(range(MAX_MEMBERS + 1)))
    return stepped_count(low, min(high, MAX_MEMBERS), step)


def _in_whole_slices(amount: Count, type: str, size: int) -> Count:
    """The counts that are multiples of a slice's size."""
    low, high, step, only = amount
    counts = range(low, high + 1, step)[:size] if only is None else only
    whole = IdSet(count for count in counts if count % size == 0)
    if not whole:
        given = f"{low} is not" if low == high else f"none of {members_text(amount)} is"
        raise FormatError(f"slices[{quote(type)}]: {given} a multiple of {quote(size)}")
    return listed_count(whole) if only else stepped_count(next(iter(whole)), high, lcm(step, size))


def _numbers_by_type(given: object, place: str) -> list[tuple[str, int]]:
    numbers = {} if given is None else as_mapping(given, place)
    if len(numbers) > _MAX_LAYERS:
        raise mismatch(place, f"at most {_MAX_LAYERS} types", given)
    return [
        (as_text(level_of(type, place), place), as_positive(number, f"{place}[{quote(type)}]"))
        for type, number in numbers.items()
    ]


def _limits(max_per: object) -> tuple[tuple[str, int], ...]:
    limits = sorted(_numbers_by_type(max_per, "max_per"))
    for type, most in limits:
        if most > _MAX_PER:
            raise mismatch(f"max_per[{quote(type)}]", f"at most {_MAX_PER}", most)
    return tuple(limits)


def _layers(slices: object) -> tuple[tuple[str, int], ...]:
    layers = sorted(_numbers_by_type(slices, "slices"), key=lambda layer: -layer[1])
    for (_, whole), (type, size) in pairwise(layers):
        if whole % size:
            raise FormatError(f"slices[{quote(type)}]: {whole} is not a multiple of {quote(size)}")
    return tuple(layers)

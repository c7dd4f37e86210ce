"""Gang: a request for many members of one shape, close together."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, Self, TypeAlias

from rgraph._base.quoting import quote
from rgraph._base.spelling import refuse_near_misses
from rgraph._core import Engine, Query
from rgraph._documents.fields import as_mapping, as_positive, as_text, as_unicode, mismatch
from rgraph._errors import FormatError
from rgraph._requests.request import Request
from rgraph._requests.resources import all_terms
from rgraph._terms import Grouping

_Spec: TypeAlias = str | Mapping[str, Any] | Request
_MAX_MEMBERS = 2**22
_MAX_LAYERS = 8
_DIGITS = "0123456789"


class Gang(Query):
    """A request for members of one shape, all or none. Immutable, and usable on any graph.

    Args:
        member: A shape, a jobspec or a Request, with no ranges or alternatives.
        count: How many members there are.
        within: A type. They all lie in one vertex of it.
        prefer: A type. They lie in one vertex of it if they can, and else as close as they can.
            A graph that lacks the type ignores it, but refuses a near miss of one that it has.
        slices: Type to size: `{"rack": 16}` keeps each 16 members in one rack.
        leader: The shape of one more member, which comes first.
        duration: Seconds, in place of the member's own. 0 means no limit.
        constraints: Which nodes will do (Flux RFC 31), for the leader too.
        spill: As for a Request, in place of the member's own, and for the leader too.

    Raises:
        FormatError: An argument is malformed, or a slice doesn't divide the next larger.
    """

    __module__ = "rgraph"
    __slots__ = ("_member",)

    def __init__(
        self,
        member: _Spec,
        count: int,
        *,
        within: str | None = None,
        prefer: str | None = None,
        slices: Mapping[str, int] | None = None,
        leader: _Spec | None = None,
        duration: float | None = None,
        constraints: Mapping[str, Any] | None = None,
        spill: bool | None = None,
    ) -> None:
        one = _exact(member, "member")
        one = Request(one, duration=duration, constraints=constraints, spill=spill)
        if (count := as_positive(count, "count")) > _MAX_MEMBERS:
            raise mismatch("count", f"at most {_MAX_MEMBERS} members", count)
        if leader is not None:
            leader = Request(_leader(leader, one._spill), duration=0, constraints=constraints)
        levels = _level(within, "within"), _level(prefer, "prefer")
        self.__setstate__((one, Grouping(count, *levels, _layers(slices, count), leader)))

    @property
    def duration(self) -> float | None:
        """The time limit in seconds, or None."""
        return self._duration

    def _untimed(self) -> Self:
        gang = type(self).__new__(type(self))
        gang.__setstate__((self._member._untimed(), self._grouping))
        return gang

    def __setstate__(self, state: tuple[Request, Grouping]) -> None:
        one, grouping = state
        super().__init__(
            one._variants, one._duration, one._constraint, one._subsystem, grouping, one._spill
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
        count, within, prefer, slices, leader = self._grouping
        named = {"within": within, "prefer": prefer, "slices": dict(slices)}
        arguments = [_brief(self._member), str(count)]
        arguments += [f"{name}={value!r}" for name, value in named.items() if value]
        if isinstance(leader, Request):
            arguments.append(f"leader={_brief(leader)}")
        if self._spill is not None:
            arguments.append(f"spill={self._spill}")
        return f"Gang({', '.join(arguments)})"


def refuse_misspelt_preference(graph: Engine, gang: Query) -> None:
    """To prefer a type that a graph lacks has no effect, unless it has one of nearly that name."""
    prefer = gang._grouping.prefer
    if prefer is not None and not graph.count(prefer, "total"):
        stem = prefer.rstrip(_DIGITS)  # `switch2` is another level than `switch1`, and no typo
        types = [t for t in graph._parent_types() if t == stem or t.rstrip(_DIGITS) != stem]
        refuse_near_misses([prefer], types, "prefer", typos=True)


def _brief(request: Request) -> str:
    if request.duration or request._constraint:
        return repr(_without_spill(request))
    return repr(str(request))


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
    try:
        request = Request(spec)
    except FormatError as error:
        raise FormatError(f"{place}: {str(error).removeprefix('request: ')}") from None
    if len(request._variants) > 1 or any(term.mixed for term in all_terms(request._variants[0])):
        raise FormatError(f"{place}: a gang's members can't have alternatives")
    for term in all_terms(request._variants[0]):
        for text in term.type, term.label or "", term.unit or "":  # a graph must save its gangs
            as_unicode(text, place)
        if term.amount.low != term.amount.high:
            raise FormatError(f"{place}: a gang needs one count of {quote(term.type)}, not a range")
    if request._subsystem != "containment":
        raise mismatch(f"{place}: subsystem", "containment, for a gang", request._subsystem)
    return request


def _level(type: object, place: str) -> str | None:
    if type is not None and not as_text(type, place):
        raise mismatch(place, "a vertex type", type)
    return None if type is None else as_unicode(as_text(type, place), place)


def _layers(slices: object, count: int) -> tuple[tuple[str, int], ...]:
    given = {} if slices is None else as_mapping(slices, "slices")
    if len(given) > _MAX_LAYERS:
        raise mismatch("slices", f"at most {_MAX_LAYERS} types", slices)
    layers = [
        (as_text(_level(type, "slices"), "slices"), as_positive(size, f"slices[{quote(type)}]"))
        for type, size in given.items()
    ]
    layers.sort(key=lambda layer: -layer[1])
    for (_, whole), (type, size) in pairwise([("", count), *layers]):
        if whole % size:
            raise FormatError(f"slices[{quote(type)}]: {whole} is not a multiple of {quote(size)}")
    return tuple(layers)

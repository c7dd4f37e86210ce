"""Group: a request for several different parts, all or none."""

from __future__ import annotations

from collections.abc import Mapping
from math import prod
from typing import Any, Self

from rgraph._base.quoting import quote
from rgraph._core import Query
from rgraph._documents.fields import as_mapping, as_unicode, mismatch
from rgraph._errors import FormatError
from rgraph._requests.alternatives import MAX_VARIANTS
from rgraph._requests.gang import Gang, as_request, brief, check_part, level_of
from rgraph._requests.jobspecs import compile_duration
from rgraph._requests.request import Request
from rgraph._terms import MAX_MEMBERS, Assembly

_MAX_PARTS = 256


class Group(Query):
    """A request for named parts that start and end together. Immutable, and usable on any graph.

    Args:
        parts: Maps each name to a shape, a jobspec, a Request or a Gang. They are placed in that
            order, and each has its own constraints.
        within: A type. All the parts lie in one vertex of it.
        duration: Seconds, in place of the parts' own, which must otherwise agree. 0 means no limit.

    Raises:
        FormatError: An argument is malformed. The message names the part.
    """

    __module__ = "rgraph"
    __slots__ = ()

    def __init__(
        self,
        parts: Mapping[str, str | Mapping[str, Any] | Request | Gang],
        *,
        within: str | None = None,
        duration: float | None = None,
    ) -> None:
        given = as_mapping(parts, "parts")
        if not 0 < len(given) <= _MAX_PARTS:
            raise FormatError(f"parts: a group has 1 to {_MAX_PARTS} of them, not {len(given)}")
        requests = {_name(name): _part(spec, name) for name, spec in given.items()}
        _check_size(list(requests.values()))
        limit = _duration(requests) if duration is None else compile_duration(duration, "duration")
        within = level_of(within, "within")
        timed = ((name, _timed(part, limit or 0, within)) for name, part in requests.items())
        self.__setstate__(Assembly(tuple(timed), within))

    @property
    def duration(self) -> float | None:
        """The time limit in seconds, or None."""
        return self._duration

    def _untimed(self) -> Self:
        return self._timed(0)

    def _timed(self, duration: float) -> Self:
        parts, within = self._assembly
        return type(self)(dict(parts), within=within, duration=duration)

    def __setstate__(self, assembly: Assembly) -> None:
        wishes = tuple(
            (f"{_place(name)}: {place}", type)
            for name, part in assembly.parts
            for place, type in part._wishes or ()
        )
        duration = assembly.parts[0][1]._duration
        super().__init__(((),), duration, None, "containment", assembly=assembly, wishes=wishes)

    def __reduce__(self) -> tuple[Any, ...]:
        return Query.__new__, (type(self),), self._assembly

    def __eq__(self, other: object) -> bool:
        return self._assembly == other._assembly if isinstance(other, Group) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._assembly)

    def __repr__(self) -> str:
        parts = (f"{name!r}: {_brief(part._untimed())}" for name, part in self._assembly.parts)
        named = {"within": self._assembly.within, "duration": self._duration}
        arguments = [f"{name}={value!r}" for name, value in named.items() if value]
        return f"Group({', '.join(['{' + ', '.join(parts) + '}', *arguments])})"


def _place(name: object) -> str:
    return f"parts[{quote(name)}]"


def _name(name: object) -> str:
    if not (text := as_unicode(name, "parts: a name")):
        raise mismatch("parts", "a name that is not empty", name)
    return text


def _part(spec: Any, name: object) -> Request | Gang:
    if isinstance(spec, Gang):
        return spec
    if isinstance(spec, Query) and not isinstance(spec, Request):
        raise mismatch(_place(name), "a shape, a jobspec, a Request or a Gang", spec)
    request = as_request(spec, _place(name))
    check_part(request, _place(name), "a group")
    return request


def _check_size(parts: list[Request | Gang]) -> None:
    if prod(len(part._variants) for part in parts) > MAX_VARIANTS:
        raise FormatError(f"parts: their slots can be chosen in more than {MAX_VARIANTS} ways")
    if sum(part._grouping.members for part in parts if part._grouping) > MAX_MEMBERS:
        raise FormatError(f"parts: their gangs have over {MAX_MEMBERS} members in all")


def _duration(parts: dict[str, Request | Gang]) -> float | None:
    names = {part.duration: name for name, part in parts.items() if part.duration}
    if len(names) > 1:
        (one, first), (other, second), *_ = names.items()
        raise FormatError(
            f"{_place(first)} lasts {one:.15g} s and {_place(second)} {other:.15g} s, "
            "but they end together: give the Group a duration"
        )
    return next(iter(names), None)


def _timed(part: Request | Gang, duration: float, within: str | None) -> Request | Gang:
    if isinstance(part, Gang):
        return part._timed(duration, within)
    return Request(part, duration=duration)


def _brief(part: Request | Gang) -> str:
    if isinstance(part, Gang) or part._spill is not None or part._fields.flexible:
        return repr(part)
    return brief(part)

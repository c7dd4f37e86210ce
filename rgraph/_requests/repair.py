"""Repair: a request for what `Graph.repair` would need."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from rgraph._core import Query, job_id, plain_sources


class Repair(Query):
    """The replacements for a job's broken members, for `match`, `explain` and `victims`.

    It names the job, so what it asks for depends on the graph at the time of the call.

    Args:
        job: The id of a gang or a group.
        sources: As for `Graph.repair`.

    Raises:
        FormatError: An argument is malformed.
    """

    __module__ = "rgraph"
    __slots__ = ()

    def __init__(self, job: int | str, *, sources: Iterable[str] | None = None) -> None:
        self.__setstate__((job_id(job), plain_sources(sources)))

    def __setstate__(self, repair: tuple[int | str, frozenset[str] | None]) -> None:
        super().__init__(((),), None, None, "containment", repair=repair)

    def __reduce__(self) -> tuple[Any, ...]:
        return Query.__new__, (type(self),), self._repair

    def __eq__(self, other: object) -> bool:
        return self._repair == other._repair if isinstance(other, Repair) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._repair)

    def __repr__(self) -> str:
        job, sources = self._repair
        return f"Repair({job!r}{'' if sources is None else f', sources={sorted(sources)}'})"

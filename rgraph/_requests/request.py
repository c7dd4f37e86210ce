"""Request: the public face of a compiled shape or jobspec."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from rgraph._core import Query
from rgraph._documents import Document, Source, parse, read
from rgraph._documents.fields import as_flag, as_text, mismatch
from rgraph._requests.alternatives import variants
from rgraph._requests.conditions import ALWAYS, join
from rgraph._requests.constraints import compile_constraint, constraint_data
from rgraph._requests.jobspecs import compile_duration, compile_jobspec
from rgraph._requests.kinds import kind_of
from rgraph._requests.shapes import compile_shape, shape_of
from rgraph._terms import Constraint, Term


class _Fields(NamedTuple):
    terms: tuple[Term, ...]
    duration: float | None = None
    constraint: Constraint = ALWAYS
    subsystem: str = "containment"
    flexible: bool = False
    spill: bool | None = None


class Request(Query):
    """What a job asks for: immutable, compiled once, and usable on any graph.

    Args:
        spec: A shape such as "node=2/gpu=4", a jobspec as a dict, or another Request.
        duration: Seconds, in place of the spec's own. 0 means no limit.
        constraints: Which nodes will do, on top of the spec's own: text such as
            "ssd and not host:elm3" (Flux RFC 35), or a mapping (RFC 31).
        subsystem: The edges to search. By default, "containment".
        flexible: Whether sibling slots are alternatives.
        spill: When a slot may draw on several sockets or caches of its node: with True whenever
            that lets it start, with False never, and by default only if it could never fit in one.

    Raises:
        FormatError: An argument is malformed or too large. The message names the place.
    """

    __module__ = "rgraph"
    __slots__ = ("_fields",)

    def __init__(
        self,
        spec: str | Mapping[str, Any] | Request,
        *,
        duration: float | None = None,
        constraints: str | Mapping[str, Any] | None = None,
        subsystem: str | None = None,
        flexible: bool | None = None,
        spill: bool | None = None,
    ) -> None:
        if isinstance(spec, str):
            fields = _Fields(compile_shape(spec))
        elif isinstance(spec, Request):
            fields = spec._fields
        elif isinstance(spec, (dict, Mapping)):
            fields = _Fields(*compile_jobspec(spec, "jobspec"))
        else:
            raise mismatch("request", "a shape, a jobspec as a dict, or a Request", spec)
        if duration is not None:
            fields = fields._replace(duration=compile_duration(duration, "duration"))
        if constraints is not None:
            both = (fields.constraint, compile_constraint(constraints, "constraints"))
            fields = fields._replace(constraint=join("and", both))
        if subsystem is not None:
            fields = fields._replace(subsystem=as_text(subsystem, "subsystem"))
        if flexible is not None:
            fields = fields._replace(flexible=as_flag(flexible, "flexible"))
        if spill is not None:
            fields = fields._replace(spill=as_flag(spill, "spill"))
        self.__setstate__(fields)

    @classmethod
    def load(cls, path: Source) -> Self:
        """Read a jobspec in YAML or JSON.

        Args:
            path: A path, or an open file.

        Returns:
            The request.

        Raises:
            FormatError: It can't be read, or is malformed.
        """
        return cls._parse(read(path))

    @classmethod
    def _parse(cls, document: Document, spill: bool | None = None) -> Self:
        terms, duration, constraint = compile_jobspec(parse(document), document.name)
        request = cls.__new__(cls)
        request.__setstate__(_Fields(terms, duration, constraint, spill=spill))
        return request

    @classmethod
    def _of(cls, terms: tuple[Term, ...], **fields: Any) -> Self:
        request = cls.__new__(cls)
        request.__setstate__(_Fields(terms, **fields))
        return request

    @property
    def duration(self) -> float | None:
        """The time limit in seconds, or None."""
        return self._duration

    def _untimed(self) -> Request:
        return Request(self, duration=0)

    def _timed(self, duration: float) -> Self:
        """The same with a limit that is known to be valid. A trace needs thousands of these."""
        kind_of(self)
        terms, _, *rest = self._fields
        request = self._with_duration(duration)
        request._fields = tuple.__new__(_Fields, (terms, duration, *rest))
        return request

    def __setstate__(self, fields: _Fields) -> None:
        terms, duration, constraint, subsystem, flexible, spill = fields
        limit = None if constraint == ALWAYS else constraint
        super().__init__(variants(terms, flexible), duration, limit, subsystem, None, spill)
        self._fields: _Fields = fields

    def __reduce__(self) -> tuple[Any, ...]:
        return Query.__new__, (type(self),), self._fields

    def __eq__(self, other: object) -> bool:
        return self._fields == other._fields if isinstance(other, Request) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._fields)

    def __str__(self) -> str:
        return shape_of(self._fields.terms)

    def __repr__(self) -> str:
        arguments = [repr(shape_of(self._fields.terms, labels=True))]
        for name, default in _Fields._field_defaults.items():
            if (value := getattr(self._fields, name)) == default:
                continue
            if name == "constraint":
                name, value = "constraints", constraint_data(value)
            arguments.append(f"{name}={value!r}")
        return f"Request({', '.join(arguments)})"

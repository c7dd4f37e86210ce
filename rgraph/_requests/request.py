"""Request: the public face of a compiled shape or jobspec."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from rgraph._core import Query
from rgraph._requests.constraints import ALWAYS, compile_constraint, constraint_data, join
from rgraph._requests.fields import mismatch
from rgraph._requests.jobspecs import compile_duration, compile_jobspec
from rgraph._requests.shapes import compile_shape, shape_of
from rgraph._terms import Constraint, Term

if TYPE_CHECKING:
    from rgraph._documents import Source


class Request(Query):
    """What a job asks for: immutable, compiled once, and usable on any graph.

    `spec` is a shape such as "node=2/gpu=4", a jobspec as a dict, or another Request. `duration`,
    in seconds, replaces the spec's own; 0 means no limit. `constraints` are added to the spec's.
    """

    __module__ = "rgraph"
    __slots__ = ()

    def __init__(
        self,
        spec: str | Mapping[str, Any] | Request,
        *,
        duration: float | None = None,
        constraints: Mapping[str, Any] | None = None,
    ) -> None:
        if isinstance(spec, str):
            terms, limit, constraint = compile_shape(spec), None, ALWAYS
        elif isinstance(spec, Request):
            terms, limit, constraint = spec.__getstate__()
        elif isinstance(spec, Mapping):
            terms, limit, constraint = compile_jobspec(spec, "jobspec")
        else:
            raise mismatch("request", "a shape, a jobspec as a dict, or a Request", spec)
        if duration is not None:
            limit = compile_duration(duration, "duration")
        if constraints is not None:
            constraint = join("and", (constraint, compile_constraint(constraints, "constraints")))
        self.__setstate__((terms, limit, constraint))

    @classmethod
    def load(cls, path: Source) -> Self:
        """Read a jobspec in YAML or JSON, from a path or an open file."""
        from rgraph._documents import parse, read

        document = read(path)
        request = cls.__new__(cls)
        request.__setstate__(compile_jobspec(parse(document), document.name))
        return request

    @property
    def duration(self) -> float | None:
        """The time limit in seconds, or None."""
        return self._duration

    def __getstate__(self) -> tuple[tuple[Term, ...], float | None, Constraint]:
        return self._terms, self._duration, self._constraint or ALWAYS

    def __setstate__(self, state: tuple[tuple[Term, ...], float | None, Constraint]) -> None:
        terms, duration, constraint = state
        super().__init__(terms, duration, None if constraint == ALWAYS else constraint)

    def __reduce__(self) -> tuple[Any, ...]:
        return Query.__new__, (type(self),), self.__getstate__()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Request):
            return NotImplemented
        return self.__getstate__() == other.__getstate__()

    def __hash__(self) -> int:
        return hash(self.__getstate__())

    def __str__(self) -> str:
        return shape_of(self._terms)

    def __repr__(self) -> str:
        arguments = [repr(str(self))]
        if self._duration is not None:
            arguments.append(f"duration={self._duration!r}")
        if self._constraint is not None:
            arguments.append(f"constraints={constraint_data(self._constraint)!r}")
        return f"Request({', '.join(arguments)})"

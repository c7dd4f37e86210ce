"""LeastFragmentation: a policy that keeps room for the jobs to come."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from typing import Any, TypeAlias

from rgraph._base.quoting import quote
from rgraph._core import Query, Workload
from rgraph._documents.fields import mismatch
from rgraph._errors import FormatError
from rgraph._requests.gang import Gang, as_request
from rgraph._requests.group import Group
from rgraph._requests.request import Request

_Spec: TypeAlias = str | Mapping[str, Any] | Request | Gang | Group
_MAX_REQUESTS = 10_000
_HEAVIEST = 1e100  # so that sums stay finite


class LeastFragmentation:
    """A policy that takes the node, and the device, that strand the least for the jobs to come.

    It never refuses a job that fits. Make one and keep it, since a graph keeps its costs up to date
    from one call to the next. It is immutable, and usable on any graph.

    Args:
        workload: Typical requests, in which one may repeat; or a mapping of them to weights.

    Raises:
        FormatError: It is empty, or a request or a weight is malformed.
    """

    __module__ = "rgraph"
    __slots__ = ("_workload",)

    def __init__(self, workload: Iterable[_Spec] | Mapping[Any, float]) -> None:
        weights: dict[Query, float] = {}
        for place, spec, weight in _entries(workload):
            request = spec if isinstance(spec, Gang | Group) else as_request(spec, place)
            untimed = request._untimed() if request.duration else request
            if weight:
                weights[untimed] = weights.get(untimed, 0) + weight
            if len(weights) > _MAX_REQUESTS:
                raise FormatError(f"workload: it has over {_MAX_REQUESTS} different requests")
        if not weights:
            raise FormatError("workload: it needs a request with a weight above 0")
        heaviest = max(weights.values())
        self._workload = Workload(tuple((each, w / heaviest) for each, w in weights.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self._workload.requests),)

    def __repr__(self) -> str:
        count = len(self._workload.requests)
        return f"<LeastFragmentation for {count} {'request' if count == 1 else 'requests'}>"


def _entries(workload: Any) -> Iterator[tuple[str, Any, float]]:
    """The place of each request, for an error, with the request and its weight."""
    if isinstance(workload, str | bytes) or not isinstance(workload, Iterable):
        raise mismatch("workload", "a list of requests, or a mapping of them to weights", workload)
    if isinstance(workload, Mapping):
        for spec, weight in workload.items():
            place = f"workload[{quote(spec)}]"
            yield place, spec, _weight(weight, place)
    else:
        yield from ((f"workload[{i}]", spec, 1) for i, spec in enumerate(workload))


def _weight(value: Any, place: str) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and 0 <= value < _HEAVIEST):
        raise mismatch(place, "a weight, which is a number from 0", value)
    return float(value)

"""`Graph.claim`: from a description of some resources to a job that holds them."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import repeat
from typing import TYPE_CHECKING, Any

from rgraph._base.quoting import quote
from rgraph._core import IdSet
from rgraph._documents.fields import as_seconds
from rgraph._errors import FormatError
from rgraph._formats.claims import read_claim
from rgraph._requests.gang import Gang
from rgraph._requests.group import Group
from rgraph._requests.request import Request

if TYPE_CHECKING:
    from rgraph._core import Allocation, Engine


def claim(
    graph: Engine,
    resources: object,
    job: int | str,
    request: Any,
    start: float | None,
    end: float | None,
    released: IdSet | str | int | Iterable[int] | None,
) -> Allocation:
    gone = IdSet(() if released is None else released)
    start = None if start is None else as_seconds(start, "start")
    has_members = isinstance(request, Gang | Group)
    if request is not None and not has_members:
        Request(request)  # only to check it, as it has nothing more to restore
    with graph._lock:
        found, divided = read_claim(graph, resources, gone), None
        if has_members and (found.gang is None or found.gang[0] != request):
            found = found._replace(gang=(request, IdSet(), False, None), members=())
            divided = bool(gone)
        if start is None:
            start, reserved = graph.now if found.start is None else found.start, found.reserved
        else:
            reserved = start > graph.now
        members = found.members or repeat(0)
        claimed = graph._claim(
            job,
            [(*held, member) for held, member in zip(found.held, members, strict=False)],
            found.debts,
            start,
            found.end if end is None else end,
            reserved,
            found.slots,
            found.labels,
            found.gang,
            divided,
        )
    if claimed is None:
        pieces = "parts" if isinstance(request, Group) else "members"
        raise FormatError(f"these resources can't be divided into the {pieces} of {quote(request)}")
    return claimed

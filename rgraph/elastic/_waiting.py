"""Sorts demand into kinds, so that the rest of a plan costs the same for one task or a million."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from hashlib import blake2b
from typing import TypeAlias

from rgraph._documents.fields import mismatch
from rgraph._graph import Graph
from rgraph._requests.constraints import constraint_data
from rgraph.elastic._values import PLAIN, Demand, Shape, Terms

Key: TypeAlias = tuple[Shape, bool, str]
"""What a kind is known by from one plan to the next."""


@dataclass(eq=False, slots=True)
class Kind:
    """Tasks of which any may take another's place."""

    shape: Shape
    named: bool
    """Whether they have ids."""
    terms: Terms
    spread: str | None
    """Shared by the kinds whose tasks count towards one another's `most_per_node`."""
    count: int
    key: Key


def as_demands(demand: object) -> list[Demand]:
    if isinstance(demand, str | bytes | Mapping) or not isinstance(demand, Iterable):
        raise mismatch("demand", "a list of Demand", demand)
    demands = []
    for index, each in enumerate(demand):
        if not isinstance(each, Demand):
            raise mismatch(f"demand[{index}]", "a Demand", each)
        demands.append(each)
    return demands


def by_kind(demands: list[Demand], graph: Graph) -> dict[Kind, list[Demand]]:
    """What really waits. An id counts once for each kind, and not at all if its job runs."""
    has_jobs = graph._job_count() > 0
    found: dict[tuple[Shape, bool, Terms | None, str | None], dict[int | str, Demand]] = {}
    repeats: Counter[Demand] = Counter()
    for index, each in enumerate(demands):
        id, terms, spread = each._id, each._terms, None
        if not each._count or (terms is PLAIN and not each._shape):
            continue
        if has_jobs and id is not None and not terms.floor and is_running(graph, id):
            continue
        if terms.most_per_node is not None:
            if terms.group is not None:
                spread = f"group {terms.group}"
            elif each._count > terms.most_per_node:
                repeats[each] += id is None
                spread = f"demand {id!r} {repeats[each]} {each._count} {each._shape} {_tag(terms)}"
        key = each._shape, id is not None, None if terms is PLAIN else terms, spread
        if (alike := found.get(key)) is None:
            alike = found[key] = {}
        alike[index if id is None else id] = each
    kinds = {}
    for (shape, named, given, spread), alike in found.items():
        count = sum([each._count for each in alike.values()])
        tag = "" if given is None else _tag(given, spread)
        kind = Kind(shape, named, given or PLAIN, spread, count, (shape, named, tag))
        kinds[kind] = list(alike.values())
    return kinds


def is_running(graph: Graph, id: int | str) -> bool:
    return graph._job_state(id) == "running"


def _tag(terms: Terms, spread: str | None = None) -> str:
    """Only what is given counts, so that a new field of Terms leaves saved tags as they are."""
    given = {name: x for name, x in terms._asdict().items() if x != getattr(PLAIN, name)}
    given["constraint"] = constraint_data(terms.constraint)
    return digest((sorted(given.items()), spread))


def digest(value: object) -> str:
    """A short name for plain data, which is the same in every process."""
    return blake2b(ascii(value).encode(), digest_size=8).hexdigest()


def last(demands: list[Demand], count: int) -> Iterator[Demand]:
    """The demands that the last `count` tasks belong to, cut down to those tasks."""
    served = sum(each.count for each in demands) - count
    for each in demands:
        if served <= 0:
            yield each
        elif served < each.count:
            yield each._with_count(each.count - served)
        served -= each.count

"""How a graph counts each resource, and so what to ask of the matcher, and to build for it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from copy import copy
from fractions import Fraction
from itertools import islice
from math import ceil, floor

from rgraph._core import Part, Vertex
from rgraph._graph import Graph
from rgraph._terms import MAX_COUNT, WHOLE_DEVICE, Count, Term
from rgraph.elastic._values import Shape

PLACE = "planner:place"
"""What a task that needs no resources takes of a node, as the matcher gives nothing for nothing."""

_FRACTION = re.compile(r"1/([1-9][0-9]{0,17})")
_ACCELERATOR = re.compile(
    r"(.*[/:])?([gtnh]pus?|mlu|neuron(_?cores?)?|rbln|furiosa|ttnpu|mblt)", re.IGNORECASE
)
_UNSEEN_SCALE = 10_000
"""For fractions of a type that no node has. If it is too fine, the next plan buys the rest."""
MOST_DEVICES = 4096  # of a type, in a node that is built


def is_accelerator(type: str) -> bool:
    return _ACCELERATOR.fullmatch(type) is not None


class Units:
    def __init__(self, graph: Graph, shapes: Iterable[Shape]) -> None:
        self._graph = graph
        self._samples: dict[str, Vertex | None] = {}
        self._scales: dict[str, int] = {PLACE: 1}
        self._partial = {type for shape in shapes for type, amount in shape if amount % 1}
        self.devices = set(filter(self._is_device, self._partial))
        """The types of which some task wants a part of one device. The rest are plain sums."""

    def as_pools(self) -> Units:
        """The same, but that devices which the graph keeps in pools are plain sums too."""
        units = copy(self)
        units.devices = {type for type in self.devices if self.scale(type) == 1}
        return units

    def _sample(self, type: str) -> Vertex | None:
        if type not in self._samples:
            graph, found = self._graph, []
            if graph.count(type):
                column = graph._count_by_rank(type, "total")
                index = (len(column) - len(column.lstrip(b"\0"))) // 8
                found = [v for r in islice(graph.ranks, index, index + 1) for v in graph.find(r)]
            self._samples[type] = next((each for each in found if each.type == type), None)
        return self._samples[type]

    def _is_device(self, type: str) -> bool:
        sample = self._sample(type)
        if sample is None or self.scale(type) > 1:
            return is_accelerator(type)
        return sample.size == 1 and not sample._divisible

    def scale(self, type: str) -> int:
        """How many of the graph's units make one of the source's."""
        if type not in self._scales:
            if (sample := self._sample(type)) is None:
                self._scales[type] = _UNSEEN_SCALE if type in self._partial else 1
            else:
                fraction = _FRACTION.fullmatch(sample.unit)
                self._scales[type] = int(fraction[1]) if fraction else 1
        return self._scales[type]

    def exactly(self, type: str, amount: float) -> int | Fraction:
        """An amount in the graph's units. A float means the decimal that it prints as."""
        return (amount if isinstance(amount, int) else Fraction(repr(amount))) * self.scale(type)

    def as_source(self, type: str, units: float) -> float:
        scale = self.scale(type)
        return units / scale if units % scale else int(units // scale)

    def terms(self, shape: Shape) -> tuple[Term, ...]:
        """What one task asks for, rounded up."""
        terms = []
        for type, amount in shape or ((PLACE, 1),):
            units, scale = self.exactly(type, amount), self.scale(type)
            if type in self.devices:
                rounded = ceil(units) if scale > 1 else units
                whole, part = divmod(ceil(Fraction(rounded * WHOLE_DEVICE, scale)), WHOLE_DEVICE)
            else:
                whole, part = min(ceil(units), MAX_COUNT), 0
            terms += [Term(type, Count(whole, whole))] if whole else []
            terms += [Term(type, Count(1, 1), fraction=part)] if part else []
        return tuple(terms)

    def capacity(self, resources: Mapping[str, float]) -> dict[str, int]:
        """In the graph's units, rounded down."""
        return {t: min(floor(self.exactly(t, n)), MAX_COUNT - 1) for t, n in resources.items()}

    def parts(
        self, sizes: Mapping[str, int], labels: Mapping[str, str] | None = None
    ) -> list[Part]:
        """Vertices with so many of the graph's units. A pool's id has it used first."""
        parts = []
        for type, size in sizes.items():
            if type not in self.devices:
                parts += [Part(type, (-1,), size=size, divisible=True, properties=labels)] * (
                    size > 0
                )
            elif count := min(size // self.scale(type), MOST_DEVICES):
                parts.append(Part(type, range(count), properties=labels))
        return parts

"""What a graph says about the cluster that a log of Slurm's is to run on."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING

from rgraph._formats.layout import members, node_parts
from rgraph._formats.slurm import vocabulary
from rgraph._terms import BYTE_UNITS
from rgraph.simulation._sacct_constraints import ANY_NODE, Condition

if TYPE_CHECKING:
    from rgraph._core import Hostlist, Part
    from rgraph._graph import Graph

Resource = tuple[str, str]
"""A type, and a model in lower case, or "" for any."""

CORES: Resource = ("core", "")
MEMORY: Resource = ("memory", "")


@dataclass(frozen=True, eq=False)
class Hardware:
    """What a node has. Nodes that have the same share one of these."""

    amounts: Mapping[Resource, int]
    """Memory is in MiB."""
    reserved: Mapping[Resource, int] = field(default_factory=dict)
    """What it has besides, which jobs can't have but may be charged for."""
    cpus_per_core: int = 1
    cores_per_socket: int = 0
    """Of its smallest socket, or 0 if it has none."""
    meets: frozenset[Condition] = frozenset()
    """Which of one job's counted features or options it has."""

    def __contains__(self, clause: Condition) -> bool:
        return clause == ANY_NODE or clause in self.meets


Hosts = tuple[tuple[Hardware, int], ...]
"""So many nodes of each kind."""

_Build = tuple[Hardware, frozenset[str]]
"""A node's hardware and properties."""


class Cluster:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.models: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(
            lambda: defaultdict(set)
        )
        """For each type, how the graph spells each model."""
        self.resources: set[Resource] = set()
        self._by_host: dict[str, _Build] = {}
        self._runs: list[tuple[_Build, Iterable[int]]] = []  # with their ranks, in graph order
        self._kinds = cache(self._find_kinds)
        self._rules = {name: value for r in graph._roots for name, value in r.properties.items()}
        distinct: dict[object, Hardware] = {}
        for part in node_parts(graph._parts()[0]):
            new = self._survey(part)
            amounts = frozenset(new.amounts.items()), frozenset(new.reserved.items())
            hardware = distinct.setdefault((amounts, new.cpus_per_core, new.cores_per_socket), new)
            build = hardware, frozenset(part.properties)
            self._by_host |= {member.name: build for member in members(part)}
            self._runs.append((build, part.ranks or ()))
            self.resources.update(hardware.amounts)
        self.properties = set[str]().union(*(properties for (_, properties), _ in self._runs))
        in_partitions = {name for name in self.properties if name.startswith(vocabulary.PARTITION)}
        self.has_partitions = bool(in_partitions) or any(
            name.startswith(f"{vocabulary.CONSUMES}:") for name in self._rules
        )
        self.has_features = len(self.properties) > len(in_partitions)

    def rule(self, name: str, partition: str) -> str:
        """One of the root's properties: the partition's, or the cluster's if it isn't known."""
        is_known = f"{vocabulary.CONSUMES}:{partition}" in self._rules
        return self._rules.get(f"{name}:{partition}" if is_known else name, "")

    def hosts(self, names: Hostlist, clauses: tuple[Condition, ...]) -> Hosts:
        """Nothing, unless the graph has them all."""
        if len(names) > len(self._by_host):
            return ()
        kinds = self._kinds(clauses)
        found = [kinds[self._by_host[name]] for name in names if name in self._by_host]
        return tuple(Counter(found).items()) if len(found) == len(names) else ()

    def ranks_that_meet(
        self, condition: Condition, clauses: tuple[Condition, ...]
    ) -> dict[Hardware, list[int]]:
        """In graph order."""
        kinds = {build: k for build, k in self._kinds(clauses).items() if condition.holds(build[1])}
        found: dict[Hardware, list[int]] = {kind: [] for kind in kinds.values()}
        for build, ranks in self._runs:
            if build in kinds:
                found[kinds[build]] += ranks
        return found

    def _find_kinds(self, clauses: tuple[Condition, ...]) -> dict[_Build, Hardware]:
        """Nodes are alike to a job if they have the same hardware, and meet the same clauses."""
        distinct: dict[tuple[Hardware, frozenset[Condition]], Hardware] = {}
        kinds = {}
        for hardware, properties in dict(self._runs):
            meets = frozenset(clause for clause in clauses if clause.holds(properties))
            kind = distinct.setdefault((hardware, meets), replace(hardware, meets=meets))
            kinds[hardware, properties] = kind
        return kinds

    def _survey(self, node: Part) -> Hardware:
        amounts: Counter[Resource] = Counter()
        reserved: Counter[Resource] = Counter()
        threads, sockets = 1, []
        for part, count in _counted(node.children, 1):
            properties, units = part.properties, part.size * count
            kept = number(properties.get(vocabulary.RESERVED, "")) * count
            if part.type == "memory":
                units = units * BYTE_UNITS.get(part.unit, 0) // BYTE_UNITS["MiB"]
                reserved[MEMORY] += kept
            elif part.type == "socket":
                below = _counted(part.children, 1)
                sockets.append(sum(n for child, n in below if child.type == "core"))
                reserved[CORES] += kept
            elif part.type == "core":
                threads = number(properties.get(vocabulary.CPUS, "")) or 1
            amounts[part.type, ""] += units
            if model := properties.get(vocabulary.MODEL):
                amounts[part.type, model.lower()] += units
                self.models[part.type][model.lower()].add(model)
        return Hardware(+amounts, +reserved, threads, min(filter(None, sockets), default=0))


def number(text: str) -> int:
    """A property's value, or 0 if that is no count. Anyone may have set it."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 16 else 0


def _counted(parts: Iterable[Part], times: int) -> Iterator[tuple[Part, int]]:
    """These Parts and all below them, each with how many vertices it stands for."""
    for part in parts:
        yield part, times * len(part.ids)
        yield from _counted(part.children, times * len(part.ids))

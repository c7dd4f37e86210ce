"""A cluster as Kueue sees it: leaves with free amounts, each known by its path of label values.

If the last level is the hostname, a leaf is a node. Otherwise it pools the nodes that share a path,
and a pod's tolerations, selector and affinity go unchecked.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from rgraph._errors import UnknownResourceError
from rgraph.adapters.kubernetes._objects.names import HOSTNAME, resource_type

if TYPE_CHECKING:
    from rgraph.adapters.kubernetes._objects.cluster import Cluster
    from rgraph.adapters.kubernetes._objects.nodes import Node
    from rgraph.adapters.kubernetes._objects.selectors import Filter

Path: TypeAlias = tuple[str, ...]
Amounts: TypeAlias = Mapping[str, int]


class Survey(NamedTuple):
    """What one pod set may use."""

    free: dict[Path, Amounts]
    nodes: Counter[Path]
    """How many each leaf has."""
    ruled_out: Counter[str]
    """How many nodes are in no leaf, by the first cause found."""


class Leaves:
    """A copy, so that a workload's pod sets can be charged to it one after another."""

    def __init__(self, cluster: Cluster, levels: Sequence[str], resources: Collection[str]) -> None:
        self.levels = levels
        self.pooled = self.levels[-1] != HOSTNAME
        self.named_by = slice(0 if self.pooled else -1, None)
        """The part of the levels, and of a path, that an assignment gives."""
        self.paths: dict[Path, Path] = {}
        """From that part to the whole."""
        self._usable: list[tuple[Path, Node, Amounts]] = []
        self._unusable: Counter[str] = Counter()
        self._charged: dict[Path, Amounts] = {}
        count, types = cluster.graph.count, {name: resource_type(name) for name in resources}
        for _, node in sorted(cluster.nodes.items()):
            try:
                vertex = cluster.vertex(node.name)
            except UnknownResourceError:  # the caller took it out of the graph
                continue
            if outages := vertex.why_down:
                self._unusable[outages[0].reason or f"marked down by {outages[0].source}"] += 1
            elif missing := [level for level in self.levels if level not in node.labels]:
                self._unusable[f"lacks the label {missing[0]}"] += 1
            else:
                path = tuple(node.labels[level] for level in self.levels)
                path = self.paths.setdefault(path[self.named_by], path)
                free = {
                    name: count(type, "up", under=vertex) - count(type, "allocated", under=vertex)
                    for name, type in types.items()
                }
                self._usable.append((path, node, free))
        self._usable.sort(key=lambda usable: usable[0])

    def survey(self, filter: Filter, domain: Path = ()) -> Survey:
        """Of the leaves whose paths start with `domain`."""
        first, end = (
            bisect(self._usable, domain, key=lambda usable: usable[0][: len(domain)])
            for bisect in (bisect_left, bisect_right)
        )
        free: dict[Path, Amounts] = {}
        nodes: Counter[Path] = Counter()
        ruled_out = self._unusable + Counter({"in another domain": len(self._usable) - end + first})
        for path, node, amounts in self._usable[first:end]:
            if not self.pooled and not filter.admits(node):
                ruled_out[_objection(filter, node)] += 1
            else:
                free[path] = _added(free[path], amounts, 1) if path in free else amounts
                nodes[path] += 1
        for path in self._charged.keys() & free.keys():
            free[path] = _added(free[path], self._charged[path], -1)
        return Survey(free, nodes, ruled_out)

    def charge(self, counts: Mapping[Path, int], request: Amounts) -> None:
        for path, pods in counts.items():
            self._charged[path] = _added(self._charged.get(path, {}), request, pods)


def _objection(filter: Filter, node: Node) -> str:
    """Which rule bars a node, found by trying the filter with one rule at a time."""
    untainted = node._replace(taints=())
    if not filter._replace(terms=None).admits(untainted):
        return "node selector not matched"
    if not filter.admits(untainted):
        return "node affinity not matched"
    taint = next(t for t in node.taints if not filter.tolerates(t))
    return f"untolerated taint {taint.key}:{taint.effect}"


def _added(amounts: Amounts, more: Amounts, times: int) -> dict[str, int]:
    return {**amounts, **{name: amounts.get(name, 0) + times * more[name] for name in more}}

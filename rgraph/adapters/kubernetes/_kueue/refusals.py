"""Why pods don't fit, in terms of labels, nodes and resource names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from rgraph._base.quoting import printable
from rgraph._core import IdSet, Vertex
from rgraph._errors import UnknownResourceError
from rgraph._requests.request import Request
from rgraph.adapters.kubernetes._filters.table import barred
from rgraph.adapters.kubernetes._kueue.choosing import POLICY, Chooser, member
from rgraph.adapters.kubernetes._kueue.claims import Claims
from rgraph.adapters.kubernetes._kueue.leaves import Path
from rgraph.adapters.kubernetes._kueue.manifests import Group
from rgraph.adapters.kubernetes._kueue.relations import is_spread, kept_apart, kept_together
from rgraph.adapters.kubernetes._kueue.topologies import Layer
from rgraph.adapters.kubernetes._kueue.workloads import PodSet
from rgraph.adapters.kubernetes._objects.names import resource_type


class NoPlacement(Exception):
    """Ends a search, and says why. It is a result, so it never leaves the library."""

    def __str__(self) -> str:
        """Each argument is a line."""
        return "\n".join(printable(line, whole=True) for line in self.args)


def describe_shortage(chooser: Chooser, group: Group, among: IdSet, domain: Path) -> list[str]:
    """What was needed under `domain`, the place that came closest, and what ruled nodes out."""
    workers, leader = group
    if leader and not leader.pod.affinity and not _survey(chooser, Group(leader), among)[0]:
        return describe_shortage(chooser, Group(leader), among, domain)
    leaves, levels = chooser.leaves, chooser.leaves.levels
    required, _, layers, _ = workers.topology
    depth = max(required, len(domain))
    apart = sorted(kept_apart(workers.pod, workers.pod)) if workers.pods > 1 else []
    together = dict.fromkeys(sorted(kept_together(chooser.scene(workers))), workers.pods)
    by_rank, nodes = _survey(chooser, group, among)

    def name(path: Path) -> str:
        return ",".join(f"{level}={value}" for level, value in zip(levels, path, strict=False))

    needs = _pods(workers.pods) + (f" and the leader {leader.name}" if leader else "")
    if depth:
        needs += f" in {name(domain)}" if depth == len(domain) else f" in one {levels[depth - 1]}"
    lines = [f"pod set {workers.name} does not fit", f"  needs {needs}"]
    lines += [f"  needs each {_pods(size)} in one {levels[at - 1]}" for at, size in layers]
    lines += [f"  needs no two pods in one {key}" for key in apart]
    lines += [f"  needs all its pods in one {key}" for key in together]
    if is_spread(workers.pod):
        lines += [f"  needs its pods spread over {each.term.key}" for each in workers.pod.spread]
    if workers.exclusive:
        together[workers.exclusive.key] = size = min(workers.job_size, workers.pods)
        lines.append(f"  needs each job of {_pods(size)} alone in one {workers.exclusive.key}")

    rooms: Counter[Path] = Counter()
    taken: set[tuple[Path, str, str]] = set()
    for rank, room in by_rank.items():
        path, labels = leaves.path(rank), leaves.nodes[rank].labels
        values = {(path[:depth], key, labels[key]) for key in apart if key in labels}
        rooms[path] += int(taken.isdisjoint(values)) if apart else room
        taken |= values
    for key, size in together.items():
        sums = [sum(by_rank.get(r, 0) for r in ranks) for ranks in leaves.by_label(key).values()]
        enough = sum(room >= size for room in sums)
        lines.append(
            f"  closest: {enough} of {len(sums)} values of {key} have room for {_pods(size)}, "
            f"and the roomiest for {max(sums, default=0)}"
        )
    if rooms and not together:
        loose, sliced = _summed(rooms, (), depth), _summed(rooms, layers, depth)
        best = min(loose, key=lambda path: (-sliced[path], -loose[path], path))
        line = f"  closest: {name(best) or 'the cluster'} has room for {_pods(loose[best])}"
        if sliced[best] < loose[best]:
            line += f", {sliced[best]} in whole slices"
        if sliced[best] >= workers.pods:
            line += ", but not with the leader" if leader else ", but not for all at once"
        lines.append(line)
    lines.append(f"  nodes: {nodes.total()}")
    causes = sorted(nodes, key=lambda cause: (-nodes[cause], cause))
    return lines + [f"{nodes[cause]:9} {cause}" for cause in causes]


def _survey(chooser: Chooser, group: Group, among: IdSet) -> tuple[dict[int, int], Counter[str]]:
    """How many workers each node with room could take, and how many nodes are under each cause."""
    leaves, workers = chooser.leaves, group.workers
    reasons = barred(chooser.scene(workers), skip=("room",))
    nodes: Counter[str] = Counter()
    pools: dict[Path | int, list[Vertex]] = {}
    is_pooled, listed = chooser.is_pooled(group), leaves.must_be_listed(workers.pod)
    for name, node in leaves.cluster.nodes.items():
        try:
            vertex = leaves.cluster.vertex(name)
        except UnknownResourceError:  # the caller took it out of the graph
            continue
        if outages := vertex.why_down:
            nodes[outages[0].reason or f"marked down by {outages[0].source}"] += 1
        elif missing := [level for level in leaves.levels if level not in node.labels]:
            nodes[f"lacks the label {missing[0]}"] += 1
        elif (rank := leaves.rank_of[name]) not in among:
            nodes["in another domain"] += 1
        elif name in reasons:
            nodes[reasons[name]] += 1
        elif lacking := listed - node.allocatable.keys():
            nodes[f"insufficient {min(lacking)}"] += 1
        else:
            pools.setdefault(leaves.path(rank) if is_pooled else rank, []).append(vertex)
    rooms, one, claims = {}, None, None
    if leaves.cluster.devices.is_needed(workers.pod):
        claims = Claims(
            leaves, workers, leaves.ranks_of(first.name for first, *_ in pools.values())
        )
        workers = claims.rest
    for vertices in pools.values():
        room, scarcest = _room(chooser, workers, vertices)
        rank = leaves.rank_of[vertices[0].name]
        if claims and claims.rooms[rank] < room:
            room, scarcest = claims.rooms[rank], "devices"
        if not room:
            nodes[f"insufficient {scarcest}"] += len(vertices)
            continue
        pool = leaves.types[-1] if is_pooled else ""
        one = one or Request(member(workers, pool=pool), duration=workers.duration)
        if chooser.graph.match(one, under=vertices, policy=POLICY) is None:
            nodes["in a reservation or a maintenance window"] += len(vertices)
        else:
            rooms[rank] = room
            nodes["with room"] += len(vertices)
    return rooms, nodes


def _room(chooser: Chooser, pod_set: PodSet, nodes: list[Vertex]) -> tuple[int, str]:
    """How many pods what is free would hold, and the resource that stops one more."""
    return min(
        (chooser.graph.count(resource_type(name), "free", under=nodes) // amount, name)
        for name, amount in pod_set.pod.request.items()
    )


def _summed(rooms: Mapping[Path, int], layers: Sequence[Layer], depth: int) -> Mapping[Path, int]:
    """The room of each domain at `depth`, in whole slices."""
    for at, size in (*reversed(layers), Layer(depth, 1)):
        totals: Counter[Path] = Counter()
        for path, room in rooms.items():
            totals[path[:at]] += room
        rooms = {path: room - room % size for path, room in totals.items()}
    return rooms


def _pods(count: int) -> str:
    return f"{count} pod{'s' * (count != 1)}"

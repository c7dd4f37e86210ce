"""Why pods don't fit, in terms of labels, nodes and resource names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from rgraph._base.quoting import printable
from rgraph.adapters.kubernetes._kueue.leaves import Amounts, Path, Survey
from rgraph.adapters.kubernetes._kueue.topologies import Layer
from rgraph.adapters.kubernetes._kueue.workloads import Group


class NoPlacement(Exception):
    """Ends a search, and says why. It is a result, so it never leaves the library."""

    def __str__(self) -> str:
        """Each argument is a line."""
        return "\n".join(printable(line, whole=True) for line in self.args)


def describe_shortage(
    group: Group, domain: Path, survey: Survey, levels: Sequence[str]
) -> list[str]:
    """What was needed under `domain`, the place that came closest, and what ruled nodes out."""
    workers, leader = group
    required, _, layers, _ = workers.topology
    depth = max(required, len(domain))

    def name(path: Path) -> str:
        return ",".join(f"{level}={value}" for level, value in zip(levels, path, strict=False))

    rooms: dict[Path, int] = {}
    nodes = survey.ruled_out.copy()
    for path, free in survey.free.items():
        rooms[path], scarcest = _room(free, workers.request)
        nodes["with room" if rooms[path] else f"insufficient {scarcest}"] += survey.nodes[path]

    needs = _pods(workers.pods) + (f" and the leader {leader.name}" if leader else "")
    if depth:
        needs += f" in {name(domain)}" if depth == len(domain) else f" in one {levels[depth - 1]}"
    lines = [f"pod set {workers.name} does not fit", f"  needs {needs}"]
    lines += [f"  needs each {_pods(size)} in one {levels[at - 1]}" for at, size in layers]
    if rooms:
        loose, sliced = _summed(rooms, (), depth), _summed(rooms, layers, depth)
        best = min(loose, key=lambda path: (-sliced[path], -loose[path], path))
        line = f"  closest: {name(best) or 'the cluster'} has room for {_pods(loose[best])}"
        if sliced[best] < loose[best]:
            line += f", {sliced[best]} in whole slices"
        lines.append(line + (", but not with the leader" if sliced[best] >= workers.pods else ""))
    lines.append(f"  nodes: {nodes.total()}")
    causes = sorted(nodes, key=lambda cause: (-nodes[cause], cause))
    return lines + [f"{nodes[cause]:9} {cause}" for cause in causes]


def _room(free: Amounts, request: Amounts) -> tuple[int, str]:
    """How many pods fit, and the resource that stops one more."""
    return min((max(free.get(name, 0), 0) // amount, name) for name, amount in request.items())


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

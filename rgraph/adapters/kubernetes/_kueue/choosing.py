"""Has the engine choose leaves for a group of pod sets, as a Gang on a scratch graph.

The adapter's own graph won't do: Kueue breaks ties by path, not by arrival, and may pool nodes.
Here each leaf is a `node` with a pool for each free amount, and ranks follow the order of paths.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from rgraph._mirror.scratch import scratch_graph
from rgraph._requests.gang import Gang
from rgraph.adapters.kubernetes._kueue.leaves import Amounts, Path
from rgraph.adapters.kubernetes._kueue.workloads import Group, PodSet


def choose(group: Group, free: Mapping[Path, Amounts]) -> dict[str, Counter[Path]] | None:
    """How many pods of each pod set go on each leaf, or None if they don't all fit."""
    # Full leaves bear on no choice, and building them is much of the cost in a busy cluster.
    free = {
        path: amounts
        for pod_set in group.pod_sets
        for path, amounts in free.items()
        if _has_room(amounts, pod_set.request)
    }
    if not all(_adds_up(pod_set, free) for pod_set in group.pod_sets):
        return None
    workers, leader = group
    paths = sorted(free)
    resources = sorted({name for pod_set in group.pod_sets for name in pod_set.request})
    pool_types = {name: f"pool{number}" for number, name in enumerate(resources)}
    types = ["", *(f"level{depth}" for depth in range(1, len(paths[0]))), "node"]  # by depth

    def shape(request: Amounts) -> str:
        pools = (f"{pool_types[name]}={amount}" for name, amount in request.items())
        return f"[{';'.join(pools)}]"

    gang = Gang(
        shape(workers.request),
        workers.pods,
        within=types[workers.topology.required] or None,
        prefer=types[workers.topology.preferred] or None,
        slices={types[depth]: size for depth, size in workers.topology.layers},
        leader=None if leader is None else shape(leader.request),
    )
    nodes = [
        tuple([(type, free[path].get(name, 0)) for name, type in pool_types.items()])
        for path in paths
    ]
    found = scratch_graph(nodes, types[1:-1], paths).match(gang)
    if found is None:
        return None
    chosen = [paths[rank] for member in found.members for rank in member.ranks]
    if leader is None:
        return {workers.name: Counter(chosen)}
    return {leader.name: Counter(chosen[:1]), workers.name: Counter(chosen[1:])}


def _has_room(free: Amounts, request: Amounts) -> bool:
    return all(free.get(name, 0) >= amount for name, amount in request.items())


def _adds_up(pod_set: PodSet, free: Mapping[Path, Amounts]) -> bool:
    """Tested first, so that an absurd request is refused here and not by the engine's limits."""
    return all(
        sum(max(amounts.get(name, 0), 0) for amounts in free.values()) >= pod_set.pods * amount
        for name, amount in pod_set.request.items()
    )

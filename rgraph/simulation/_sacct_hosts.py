"""Chooses the nodes that a job is measured on: those it ran on, or others that could hold it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from rgraph._terms import MAX_COUNT
from rgraph.simulation._sacct_cluster import Hardware, Hosts, Resource
from rgraph.simulation._sacct_columns import Demand
from rgraph.simulation._sacct_constraints import ANY_NODE, Condition, Features
from rgraph.simulation._sacct_shares import Share, divide


def measure(
    demand: Demand,
    totals: Mapping[Resource, int],
    features: Features,
    ran_on: Hosts,
    usable: Counter[Hardware],
) -> tuple[list[Share], Condition]:
    """What each node gives, and which of the job's options they all meet."""
    options = features.options or (ANY_NODE,)
    for pool in _pools(demand, ran_on, usable):
        for option in options:
            meeting = Counter({kind: count for kind, count in pool if option in kind})
            hosts = _take(meeting, demand.nodes, features.counted)
            if hosts and (shares := divide(totals, hosts)):
                return shares, option
    # The job doesn't fit in the graph, and is to be refused for what it really asks.
    threads = usable.most_common(1)[0][0].cpus_per_core if usable else 1
    amounts, clauses = dict.fromkeys(totals, MAX_COUNT), frozenset(features.counted)
    boundless = Counter({Hardware(amounts, cpus_per_core=threads, meets=clauses): demand.nodes})
    return divide(totals, _take(boundless, demand.nodes, features.counted)), options[0]


def _pools(demand: Demand, ran_on: Hosts, usable: Counter[Hardware]) -> Iterator[Hosts]:
    """Those it ran on; then alike nodes, the commonest first; then any kinds, the largest first."""
    if sum(count for kind, count in ran_on if kind in usable) == demand.nodes:
        yield tuple(host for host in ran_on if host[0] in usable)
    # Slurm charges for all the threads of a core.
    kinds = sorted(usable, key=lambda kind: (demand.cpus % kind.cpus_per_core > 0, -usable[kind]))
    yield from (((kind, usable[kind]),) for kind in kinds)
    for type in "core", "gpu", "memory":
        weight = {kind: kind.cpus_per_core if type == "core" else 1 for kind in kinds}
        largest = sorted(kinds, key=lambda kind: -kind.amounts.get((type, ""), 0) * weight[kind])
        yield tuple((kind, usable[kind]) for kind in largest)


def _take(pool: Counter[Hardware], nodes: int, counted: Sequence[Condition]) -> list[Share]:
    """Takes so many nodes out of the pool, as empty shares, or gives none if it has too few.

    The scarcest features are served first, and by the nodes that are of least use to the others.
    """
    scarcest = sorted(counted, key=lambda c: sum(pool[k] for k in pool if c in k) - c.nodes)
    rest = nodes - sum(clause.nodes for clause in counted)
    hosts = []
    for clause, left in (*((clause, clause.nodes) for clause in scarcest), (ANY_NODE, rest)):
        for kind in sorted(pool, key=lambda kind: len(kind.meets) if clause.nodes else 0):
            if clause in kind and (count := min(left, pool[kind])):
                hosts.append(Share(count, kind, clause, {}))
                pool[kind] -= count
                left -= count
        if left:
            return []
    return hosts

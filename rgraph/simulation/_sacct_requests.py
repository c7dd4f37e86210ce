"""From what a job held under Slurm to the request that takes the same of a graph.

Slurm counts CPUs, which are threads on some nodes, and gives only totals. So a job is measured on
the nodes that it ran on, or on others that could have held it. It may then run on any with room.
A job doesn't ask for what the graph is silent about, such as memory or partitions.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from math import inf
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from rgraph._core import Hostlist
from rgraph._documents.fields import at
from rgraph._formats.slurm import vocabulary
from rgraph._requests.gang import Gang
from rgraph._requests.group import Group
from rgraph._requests.request import Request
from rgraph._terms import MAX_COUNT
from rgraph.simulation._sacct_apart import Arrangement, Need, kept_apart
from rgraph.simulation._sacct_cluster import CORES, MEMORY, Cluster, Hardware, Resource, number
from rgraph.simulation._sacct_columns import ALL_MEMORY, Demand
from rgraph.simulation._sacct_constraints import any_of, condition_of
from rgraph.simulation._sacct_shares import Share, divide

if TYPE_CHECKING:
    from rgraph._graph import Graph

AnyRequest: TypeAlias = Request | Gang | Group
Hosts: TypeAlias = tuple[tuple[Hardware, int], ...]


class _Choice(NamedTuple):
    """The nodes that a job may use."""

    nodes: Counter[Hardware]
    request: Callable[[str], Request]
    """For a shape on those nodes."""


class Requests:
    """Makes each distinct request once."""

    def __init__(self, graph: Graph | None) -> None:
        self._cluster = None if graph is None else Cluster(graph)
        self._distinct: dict[AnyRequest, AnyRequest] = {}
        self._choice = cache(self._find_choice)
        self._hosts = cache(self._find_hosts)
        self._needs = cache(self._find_needs)
        self._request = cache(self._make_request)

    def of(self, demand: Demand, host_list: str) -> AnyRequest:
        return self._request(demand, self._hosts(host_list))

    def together(self, components: Mapping[str, AnyRequest]) -> AnyRequest:
        """For a heterogeneous job, whose components start at once."""
        parts: dict[str, Request | Gang] = {}
        for name, request in components.items():
            if isinstance(request, Group):
                parts |= {f"{name}.{inner}": part for inner, part in request._assembly.parts}
            else:
                parts[name] = request
        limit = max(request.duration or inf for request in components.values())
        group = Group(parts, duration=0 if limit == inf else limit)
        return self._distinct.setdefault(group, group)

    def _find_hosts(self, host_list: str) -> Hosts:
        """Nothing, unless the graph has them all."""
        if self._cluster is None:
            return ()
        known = self._cluster.hardware
        with at("NodeList"):
            names = Hostlist(host_list)
        if len(names) > len(known):
            return ()
        found = [known[name] for name in names if name in known]
        return tuple(Counter(found).items()) if len(found) == len(names) else ()

    def _find_choice(
        self, partition: str, constraints: str, nodes: int, gres: tuple[str, ...]
    ) -> _Choice:
        cluster, conditions = self._cluster, []
        if partition and (cluster is None or cluster.has_partitions):
            conditions.append(any_of([vocabulary.PARTITION + p for p in partition.split(",")]))
        features = condition_of(constraints, nodes)
        if features and (cluster is None or cluster.has_features):
            conditions.append(features)
        conditions += (any_of(having) for name in gres if (having := self._not_consumed(name)))
        condition = {"and": conditions}
        usable = cluster.nodes_that_meet(condition) if cluster else Counter()
        return _Choice(usable, cache(partial(Request, constraints=condition)))

    def _not_consumed(self, gres: str) -> list[str]:
        """The properties that stand for it, if it is a GRES that jobs don't use up."""
        start = f"{vocabulary.NO_CONSUME}{gres}:"
        properties = self._cluster.properties if self._cluster else ()
        return sorted(name for name in properties if f"{name}:".startswith(start))

    def _rule(self, name: str, demand: Demand) -> str:
        return self._cluster.rule(name, demand.partition) if self._cluster else ""

    def _make_request(self, demand: Demand, ran_on: Hosts) -> AnyRequest:
        limit = demand.limit or number(self._rule(vocabulary.MAX_TIME, demand))
        seconds = 0 if limit == inf else limit
        choice, needs = self._needs(demand._replace(limit=None), ran_on)
        nodes = self._across(needs, self._within(demand), choice, seconds)
        licenses = self._licenses(demand)
        request = Group({"nodes": nodes, **licenses}, duration=seconds) if licenses else nodes
        return self._distinct.setdefault(request, request)

    def _find_needs(self, demand: Demand, ran_on: Hosts) -> tuple[_Choice, Arrangement]:
        """Where it may run, and what it needs there."""
        names = tuple(dict.fromkeys(name for name, _, _ in demand.gres))
        choice = self._choice(demand.partition, demand.constraints, min(demand.nodes, 2), names)
        unit, _, counted = (self._rule(vocabulary.CONSUMES, demand) or "core,memory").partition(",")
        if self._cluster and CORES not in self._cluster.resources:
            unit = "node"
        if demand.memory == ALL_MEMORY:
            sizes = (kind.amounts.get(MEMORY, 0) for kind in dict(ran_on) or choice.nodes)
            demand = demand._replace(memory=min(sizes, default=0) * demand.nodes if counted else 0)
        totals = self._totals(demand, choice, bool(counted))
        needs: dict[str, Need] = {}
        for share in _shares(demand, totals, ran_on, choice.nodes):
            inside = self._terms(share, choice, unit, bool(counted))
            held = Counter({key: n for key, n in share.amounts.items() if counted or key != MEMORY})
            need = needs.setdefault(inside, Need(inside, held, Counter(), unit == "node"))
            need.measured_on[share.hardware] += share.nodes
        return choice, kept_apart(needs.values(), choice.nodes)

    def _totals(self, demand: Demand, choice: _Choice, counts_memory: bool) -> dict[Resource, int]:
        cluster = self._cluster
        totals = {CORES: demand.cpus, MEMORY: demand.memory}
        if cluster:
            totals = {key: total for key, total in totals.items() if key in cluster.resources}
        if not counts_memory:  # it then only rules out the nodes that are too small
            each = demand.memory // demand.nodes
            if len({each <= hardware.amounts.get(MEMORY, 0) for hardware in choice.nodes}) < 2:
                totals.pop(MEMORY, None)
        for name, model, count in demand.gres:
            if count and not self._not_consumed(name):
                key = name, model if cluster is None or name in cluster.models else ""
                totals[key] = totals.get(key, 0) + count
        return {resource: total for resource, total in totals.items() if total}

    def _terms(self, share: Share, choice: _Choice, unit: str, counts_memory: bool) -> str:
        """What a node gives, as a shape."""
        terms = []
        for resource, count in share.amounts.items():
            type, size = resource[0], share.hardware.cores_per_socket
            if not count:
                continue
            if resource == CORES and unit == "socket" and size:
                sockets = min(-(-count // size), share.hardware.amounts[CORES] // size)
                terms.append(f"socket={sockets}/core={size}")
            elif resource == MEMORY:
                is_held = counts_memory or unit == "node"
                terms.append(f"memory={count}{{unit:MiB{'' if is_held else ',-x'}}}")
            elif type in vocabulary.SHARED_GRES:
                terms.append(f"gpu{self._requirement(('gpu', resource[1]), choice)}/{type}={count}")
            else:
                terms.append(f"{json.dumps(type)}={count}{self._requirement(resource, choice)}")
        return f"[{';'.join(terms)}]" if terms else ""

    def _requirement(self, resource: Resource, choice: _Choice) -> str:
        """It is left out where every choice meets it, since a match is quicker without."""
        type, model = resource
        amounts = [hardware.amounts for hardware in choice.nodes]
        if not model or (amounts and all(a.get(resource) == a.get((type, "")) for a in amounts)):
            return ""
        known = self._cluster.models.get(type) if self._cluster else None
        spellings = sorted(known[model]) if known and model in known else [model]
        text = " or ".join(f"{vocabulary.MODEL}='{spelling}'" for spelling in spellings)
        return f"{{requires:{json.dumps(text)}}}"

    def _across(
        self, needs: Arrangement, within: str | None, choice: _Choice, seconds: float
    ) -> Request | Gang:
        terms = f"[{';'.join(self._nodes(need, need.nodes) for need in needs.terms)}]"
        if members := needs.members:
            return Gang(
                choice.request(self._nodes(members, 1)),
                members.nodes,
                leader=choice.request(terms),
                max_per={"node": 1},
                within=within,
                duration=seconds,
            )
        return Request(choice.request(f"{within}/{terms}" if within else terms), duration=seconds)

    def _nodes(self, need: Need, count: int) -> str:
        options = "{x}" if need.is_whole else ""
        if self._cluster and (ranks := self._cluster.ranks_of(need.avoids)):
            options = f'{{requires:"not rank:{ranks}"}}'
        return f"node={count}{options}" + (f"/{need.inside}" if need.inside else "")

    def _within(self, demand: Demand) -> str | None:
        type, _, most = self._rule(vocabulary.WITHIN, demand).partition(":")
        is_confined = type in ("switch", "block") and 1 < demand.nodes <= (number(most) or inf)
        return type if is_confined else None

    def _licenses(self, demand: Demand) -> dict[str, Request]:
        """Those that slurmdbd keeps are not in slurm.conf, so only a graph can say which count."""
        types = {vocabulary.LICENSE + name: count for name, count in demand.licenses if count}
        return {
            type: Request(f"{json.dumps(type)}={count}")
            for type, count in types.items()
            if self._cluster and self._cluster.graph.count(type)
        }


def _shares(
    demand: Demand, totals: Mapping[Resource, int], ran_on: Hosts, nodes: Counter[Hardware]
) -> list[Share]:
    for hosts in _hosts_to_try(demand, ran_on, nodes):
        if shares := divide(totals, hosts):
            return shares
    # There is no graph, or the job doesn't fit in it, and is to be refused for what it really asks.
    threads = nodes.most_common(1)[0][0].cpus_per_core if nodes else 1
    boundless = Hardware(dict.fromkeys(totals, MAX_COUNT), cpus_per_core=threads)
    return divide(totals, [(boundless, demand.nodes)]) or []


def _hosts_to_try(
    demand: Demand, ran_on: Hosts, nodes: Counter[Hardware]
) -> Iterator[Sequence[tuple[Hardware, int]]]:
    """Those it ran on; then alike nodes, the commonest first; then the largest of any kinds."""
    if sum(n for hardware, n in ran_on if hardware in nodes) == demand.nodes:
        yield ran_on
    # Slurm charges for all the threads of a core.
    kinds = sorted(nodes, key=lambda kind: (demand.cpus % kind.cpus_per_core > 0, -nodes[kind]))
    yield from ([(kind, demand.nodes)] for kind in kinds if nodes[kind] >= demand.nodes)
    for type in ("core", "gpu", "memory") if nodes.total() >= demand.nodes else ():
        hosts, left = [], demand.nodes
        weight = {kind: kind.cpus_per_core if type == "core" else 1 for kind in kinds}
        for kind in sorted(kinds, key=lambda k: -k.amounts.get((type, ""), 0) * weight[k]):
            if count := min(left, nodes[kind]):
                hosts.append((kind, count))
                left -= count
        yield hosts

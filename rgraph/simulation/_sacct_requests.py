"""From what a job held under Slurm to the request that takes the same of a graph.

Slurm counts CPUs, which are threads on some nodes, and gives only totals. So a job is measured on
the nodes that it ran on, or on others that could have held it. It may then run on any with room.
A job doesn't ask for what the graph is silent about, such as memory or partitions.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache, partial
from math import inf
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from rgraph._core import Hostlist
from rgraph._documents.fields import at
from rgraph._formats.slurm import vocabulary
from rgraph._requests.alternatives import MAX_VARIANTS
from rgraph._requests.gang import Gang
from rgraph._requests.group import Group
from rgraph._requests.request import Request
from rgraph.simulation._sacct_apart import Arrangement, Need, kept_apart
from rgraph.simulation._sacct_cluster import (
    CORES,
    MEMORY,
    Cluster,
    Hardware,
    Hosts,
    Resource,
    number,
)
from rgraph.simulation._sacct_columns import ALL_MEMORY, Demand
from rgraph.simulation._sacct_constraints import ANY_NODE, Condition, Features, any_of, features_of
from rgraph.simulation._sacct_hosts import measure
from rgraph.simulation._sacct_shares import Share

if TYPE_CHECKING:
    from rgraph._graph import Graph

AnyRequest: TypeAlias = Request | Gang | Group


class _Choice(NamedTuple):
    """The nodes that a job may use."""

    nodes: Counter[Hardware]
    ranks: Mapping[Hardware, list[int]]
    request: Callable[[str], Request]
    """For a shape on those nodes."""


class _Plan(NamedTuple):
    """Where a job may run, and what it needs there."""

    choice: _Choice
    needs: Arrangement
    options: tuple[Condition, ...]
    """All its nodes meet one of these."""


class Requests:
    """Makes each distinct request once."""

    def __init__(self, graph: Graph) -> None:
        self._cluster = Cluster(graph)
        self._distinct: dict[AnyRequest, AnyRequest] = {}
        self._choice = cache(self._find_choice)
        self._hosts = cache(self._find_hosts)
        self._features = cache(self._find_features)
        self._plan = cache(self._make_plan)
        self._request = cache(self._make_request)

    def of(self, demand: Demand, host_list: str) -> AnyRequest:
        return self._request(demand, self._hosts(host_list, demand.constraints))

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

    def _find_features(self, constraints: str) -> Features:
        features = features_of(constraints)
        return features if self._cluster.has_features else Features()

    def _find_hosts(self, host_list: str, constraints: str) -> Hosts:
        with at("NodeList"):
            names = Hostlist(host_list)
        return self._cluster.hosts(names, self._features(constraints).clauses)

    def _find_choice(self, partition: str, features: Features, gres: tuple[str, ...]) -> _Choice:
        conditions = list(features.each.operands)
        if partition and self._cluster.has_partitions:
            conditions.append(any_of(vocabulary.PARTITION + p for p in partition.split(",")))
        conditions += (any_of(having) for name in gres if (having := self._not_consumed(name)))
        condition = Condition("and", tuple(conditions))
        ranks = self._cluster.ranks_that_meet(condition, features.clauses)
        nodes = Counter({kind: len(its) for kind, its in ranks.items()})
        return _Choice(nodes, ranks, cache(partial(Request, constraints=condition.data())))

    def _not_consumed(self, gres: str) -> list[str]:
        """The properties that stand for it, if it is a GRES that jobs don't use up."""
        start = f"{vocabulary.NO_CONSUME}{gres}:"
        return sorted(name for name in self._cluster.properties if f"{name}:".startswith(start))

    def _make_request(self, demand: Demand, ran_on: Hosts) -> AnyRequest:
        limit = demand.limit or number(self._cluster.rule(vocabulary.MAX_TIME, demand.partition))
        seconds = 0 if limit == inf else limit
        plan = self._plan(demand._replace(limit=None), ran_on)
        nodes = _across(plan, self._within(demand), seconds)
        licenses = self._licenses(demand)
        request = Group({"nodes": nodes, **licenses}, duration=seconds) if licenses else nodes
        return self._distinct.setdefault(request, request)

    def _make_plan(self, demand: Demand, ran_on: Hosts) -> _Plan:
        features = self._features(demand.constraints)
        if demand.nodes == 1 or sum(clause.nodes for clause in features.counted) > demand.nodes:
            # They can't each have nodes of their own.
            each = Condition("and", (*features.each.operands, *features.counted))
            features = features._replace(each=each)
            asked = Features(each)
        else:
            asked = features
        names = tuple(dict.fromkeys(name for name, _, _ in demand.gres))
        choice = self._choice(demand.partition, features, names)
        consumes = self._cluster.rule(vocabulary.CONSUMES, demand.partition) or "core,memory"
        unit, _, counted = consumes.partition(",")
        if CORES not in self._cluster.resources:
            unit = "node"
        if demand.memory == ALL_MEMORY:
            sizes = (kind.amounts.get(MEMORY, 0) for kind in dict(ran_on) or choice.nodes)
            demand = demand._replace(memory=min(sizes, default=0) * demand.nodes if counted else 0)
        totals = self._totals(demand, choice, bool(counted))
        shares, option = measure(demand, totals, asked, ran_on, choice.nodes)
        needs: dict[tuple[str, Condition], Need] = {}
        for share in shares:
            key = self._terms(share, choice, unit, bool(counted)), share.features
            held = Counter({r: n for r, n in share.amounts.items() if counted or r != MEMORY})
            need = needs.setdefault(key, Need(*key, held, Counter(), unit == "node"))
            need.measured_on[share.hardware] += share.nodes
        # Only one kind of share can have alternatives.
        may_choose = len(needs) == 1 and 0 < len(asked.options) <= MAX_VARIANTS
        options = asked.options if may_choose else (option,)
        return _Plan(choice, kept_apart(needs.values(), choice.ranks), options)

    def _totals(self, demand: Demand, choice: _Choice, counts_memory: bool) -> dict[Resource, int]:
        cluster = self._cluster
        totals = {CORES: demand.cpus, MEMORY: demand.memory}
        totals = {key: total for key, total in totals.items() if key in cluster.resources}
        if not counts_memory:  # it then only rules out the nodes that are too small
            each = demand.memory // demand.nodes
            if len({each <= hardware.amounts.get(MEMORY, 0) for hardware in choice.nodes}) < 2:
                totals.pop(MEMORY, None)
        for name, model, count in demand.gres:
            if count and not self._not_consumed(name):
                key = name, model if name in cluster.models else ""
                totals[key] = totals.get(key, 0) + count
        return {resource: total for resource, total in totals.items() if total}

    def _terms(self, share: Share, choice: _Choice, unit: str, counts_memory: bool) -> str:
        """What a node gives, as a shape."""
        terms, sharing = [], "" if unit == "node" else "-x"
        for resource, count in share.amounts.items():
            type, size = resource[0], share.hardware.cores_per_socket
            if not count:
                continue
            if resource == CORES and unit == "socket" and size:
                sockets = min(-(-count // size), share.hardware.amounts[CORES] // size)
                terms.append(f"socket={sockets}{{-x}}/core={size}")
            elif resource == MEMORY:
                is_held = counts_memory or unit == "node"
                terms.append(f"memory={count}{{unit:MiB{'' if is_held else ',-x'}}}")
            elif type in vocabulary.SHARED_GRES:
                gpu = _braces(sharing, self._model(("gpu", resource[1]), choice))
                terms.append(f"gpu{gpu}/{type}={count}")
            else:
                model = _braces("", self._model(resource, choice))
                terms.append(f"{json.dumps(type)}={count}{model}")
        return f"[{';'.join(terms)}]" if terms else ""

    def _model(self, resource: Resource, choice: _Choice) -> str:
        """A constraint. It is left out where every choice meets it, which is quicker to match."""
        type, model = resource
        amounts = [hardware.amounts for hardware in choice.nodes]
        if not model or (amounts and all(a.get(resource) == a.get((type, "")) for a in amounts)):
            return ""
        known = self._cluster.models.get(type)
        spellings = sorted(known[model]) if known and model in known else [model]
        return " or ".join(f"{vocabulary.MODEL}='{spelling}'" for spelling in spellings)

    def _within(self, demand: Demand) -> str | None:
        type, _, most = self._cluster.rule(vocabulary.WITHIN, demand.partition).partition(":")
        is_confined = type in ("switch", "block") and 1 < demand.nodes <= (number(most) or inf)
        return type if is_confined else None

    def _licenses(self, demand: Demand) -> dict[str, Request]:
        """Those that slurmdbd keeps are not in slurm.conf, so only a graph can say which count."""
        types = {vocabulary.LICENSE + name: count for name, count in demand.licenses if count}
        return {
            type: Request(f"{json.dumps(type)}={count}")
            for type, count in types.items()
            if self._cluster.graph.count(type)
        }


def _across(plan: _Plan, within: str | None, seconds: float) -> Request | Gang:
    (terms, members), request, first = plan.needs, plan.choice.request, plan.options[0]
    if len(plan.options) > 1:
        (need,) = terms
        items = (f"xor_slot={need.nodes}/{_nodes(need, 1, option)}" for option in plan.options)
    else:
        items = (_nodes(need, need.nodes, first) for need in terms)
    shape = f"[{';'.join(items)}]"
    if members:
        return Gang(
            request(_nodes(members, 1, first)),
            members.nodes,
            leader=request(shape),
            max_per={"node": 1},
            within=within,
            duration=seconds,
        )
    return Request(request(f"{within}/{shape}" if within else shape), duration=seconds)


def _nodes(need: Need, count: int, option: Condition) -> str:
    tests = [f"({clause.text()})" for clause in (need.features, option) if clause != ANY_NODE]
    tests += [f"not rank:{need.avoids}"] if need.avoids else []
    options = _braces("x" if need.is_whole else "-x", " and ".join(tests))
    return f"node={count}{options}" + (f"/{need.inside}" if need.inside else "")


def _braces(flag: str, constraint: str) -> str:
    options = ",".join(filter(None, (flag, constraint and f"requires:{json.dumps(constraint)}")))
    return options and f"{{{options}}}"

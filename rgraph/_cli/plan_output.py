"""What `rgraph plan` prints: a plan and its reasons, as JSON data or as lines for an operator."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from rgraph._base.quoting import first_few
from rgraph._graph import Graph
from rgraph._requests.constraint_text import constraint_text
from rgraph._requests.constraints import constraint_from_data
from rgraph.elastic import Demand, Plan, Planner
from rgraph.elastic._ledger import launch_of
from rgraph.elastic._survey import Survey
from rgraph.elastic._values import describe
from rgraph.elastic._waiting import Kind

_OVERDUE = {
    "launch": "it is not up in time; cancel it, and report it with --failed",
    "lost": "down or missing for too long, but may still have work; once gone, report --retired",
    "retirement": "told to retire long ago, and not yet reported with --retired",
}
_IDS_SHOWN = 2

Waiting: TypeAlias = Mapping[Kind, list[Demand]]


def as_data(
    plan: Plan, planner: Planner, waiting: Waiting, terminable: set[str]
) -> dict[str, list[Any]]:
    loads = _loads(planner, waiting)
    return {
        "launch": [{"id": id, "type": type, "for": loads[id]} for id, type in plan.launch],
        "retire": [
            {"host": host, "reason": planner._ledger.why_retiring(host)} for host in plan.retire
        ],
        "terminate": [
            {"host": host, "reason": "retired, closed and empty"} for host in sorted(terminable)
        ],
        "unmet": [{**_demand_data(each), "reason": reason} for each, reason in plan.unmet],
        "overdue": [{**each._asdict(), "reason": _OVERDUE[each.kind]} for each in plan.overdue],
    }


def summary(graph: Graph, waiting: Waiting, planner: Planner, plan: Plan) -> str:
    """What the plan started from, which is why there may be nothing to do."""
    survey = Survey(graph, ())
    new = sum(planner._types[launch.type].group for launch in plan.launch)
    coming = planner._ledger.count_awaited() - new
    tasks = sum(kind.count for kind in waiting if not (kind.terms.floor or kind.terms.choice))
    floor = sum(kind.count for kind in waiting if kind.terms.floor)
    hosts = f"{len(survey.hosts)} up, {survey.count_down()} down, {coming} on the way"
    return f"hosts: {hosts}; tasks waiting: {tasks}" + f"; floor: {floor}" * (floor > 0)


def as_lines(data: Mapping[str, list[Any]]) -> Iterator[str]:
    """Launches that are alike share a line, and so does unmet demand."""
    launches, unmet = defaultdict(list), defaultdict(list)
    for each in data["launch"]:
        load = " and ".join(_tasks([tasks]) for tasks in each["for"])
        launches[each["type"], load].append(each["id"])
    for (type, load), ids in launches.items():
        yield f"launch {len(ids)} {type}, {'each ' * (len(ids) > 1)}for {load}: {', '.join(ids)}"
    for action in ("retire", "terminate"):
        for each in data[action]:
            yield f"{action} {each['host']}: {each['reason']}"
    for each in data["unmet"]:
        unmet[_needs(each), each["reason"]].append(each)
    for (_, reason), alike in unmet.items():
        yield f"unmet {_tasks(alike)}: {reason}"
        if ids := [repr(each["id"]) for each in alike if "id" in each]:
            yield f"  of {first_few(ids, _IDS_SHOWN)}"
    for each in data["overdue"]:
        hosts = f" ({', '.join(each['hosts'])})" if each["hosts"] else ""
        yield f"overdue {each['id']}{hosts}: {each['reason']}"


def _loads(planner: Planner, waiting: Waiting) -> dict[str, list[dict[str, Any]]]:
    """What the last plan put on each launch. A kind that no longer waits has no seats."""
    loads, samples = defaultdict(list), {kind.key: alike[0] for kind, alike in waiting.items()}
    for seats in planner._state.seats:
        counts: Counter[str] = Counter()
        for node, count in seats.nodes.items():
            counts[launch_of(node)] += count
        for id, count in counts.items():
            loads[id].append(_kind_data(samples[seats.key], count))
    return loads


def _kind_data(demand: Demand, count: int) -> dict[str, Any]:
    terms = {name: getattr(demand, name) for name in ("constraints", "apart", "group", "floor")}
    return {"resources": demand.resources, "count": count} | {k: v for k, v in terms.items() if v}


def _demand_data(demand: Demand) -> dict[str, Any]:
    data = _kind_data(demand, demand.count)
    return data if demand.id is None else {**data, "id": demand.id}


def _tasks(alike: Sequence[Mapping[str, Any]]) -> str:
    return f"{sum(each['count'] for each in alike)} x [{_needs(alike[0])}]"


def _needs(demand: Mapping[str, Any]) -> str:
    words = [describe(demand["resources"])]
    if "constraints" in demand:
        words += [f"on {constraint_text(constraint_from_data(demand['constraints'], ''))}"]
    if "group" in demand:
        words += [f"group {demand['group']}"]
    return "; ".join(filter(None, [*words, *(x for x in ("apart", "floor") if x in demand)]))

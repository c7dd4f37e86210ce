"""Each figure of an explanation is checked against the graph, by `count` and `match`."""

import os
import random
import re

import pytest

import rgraph
from rgraph import Gang, Request

CASES = int(os.environ.get("RGRAPH_EXPLAIN_CASES", "400"))
STATES = {"busy": "free", "down": "up", "impossible": "total"}
NODES = [
    "[core={c};gpu={g};memory=16{{unit:GB}}]",
    "[socket=2/[core={c};gpu={g}];memory=16{{unit:GB}}]",
    "[socket=2/core={c};gpu={g};memory=16{{unit:GB}}]",
    "[socket/[core={c};gpu={g}];socket/core={c};memory=16{{unit:GB}}]",
]


def random_graph(rng):
    node = rng.choice(NODES).format(c=rng.randint(2, 5), g=rng.randint(1, 2))
    graph = rgraph.generate(f"rack={rng.randint(1, 3)}/node={rng.randint(1, 3)}/{node}")
    for number in range(rng.choice([0, 2, 6])):
        shape = rng.choice(["core", "core=3", "gpu", "memory=7", "node"])
        on_one = {"ranks": [str(rng.choice(list(graph.ranks)))]}
        graph.allocate(Request(shape, constraints=on_one), job=f"job{number}")
    for _ in range(rng.choice([0, 0, 1, 3])):
        graph.mark_down(rng.choice(graph.find(type=rng.choice(["node", "core", "gpu"]))))
    if rng.random() < 0.25:
        start = rng.choice([0, 50, 100])
        graph.downtime(
            rng.choice(graph.find(type=rng.choice(["rack", "node"]))), start, start + 500
        )
    return graph


class Case:
    """A request, with the means to ask for another number of its slots, nodes or members."""

    def __init__(self, rng, graph):
        self.graph = graph
        amounts = {
            "core": rng.randint(1, 7),
            "gpu": rng.randint(1, 3),
            "memory": rng.randint(1, 18),
        }
        self.amounts = dict(rng.sample(sorted(amounts.items()), rng.randint(1, 3)))
        self.leaves = f"[{';'.join(f'{type}={n}' for type, n in self.amounts.items())}]"
        self.count, self.slots = rng.randint(1, 4), rng.randint(1, 5)
        self.form = rng.choice(["nodes", "slots", "node slots", "racks", "rivals", "gang", "gang"])
        self.ranks = graph.ranks
        self.options = {
            "duration": rng.choice([None, 75]),
            "spill": rng.choice([None, True, False]),
        }
        if rng.random() < 0.4:
            ranks = list(graph.ranks)
            self.ranks = rgraph.IdSet(rng.sample(ranks, rng.randint(1, len(ranks))))
            self.options["constraints"] = {"ranks": [str(self.ranks)]}
        self.grouping = {
            "within": rng.choice([None, "rack", "node"]),
            "leader": rng.choice([None, None, "core=2", "gpu"]),
        }

    def request(self, **changes):
        options = self.options | changes
        if self.form == "gang":
            return Gang(self.leaves, self.count, **self.grouping, **options)
        shapes = {
            "nodes": f"node={self.count}/{self.leaves}",
            "slots": f"slot={self.slots}/{self.leaves}",
            "node slots": f"node={self.count}/slot={self.slots}/{self.leaves}",
            "racks": f"rack/node={self.count}/{self.leaves}",
            "rivals": f"[node={self.count}/{self.leaves};slot={self.slots}/core=2]",
        }
        return Request(shapes[self.form], **options)

    def nodes_in(self, where):
        """The allowed nodes at, above or under a path."""
        inside = f"{where or ''}/"
        return [
            node
            for node in self.graph.find(type="node")
            if node.rank in self.ranks
            and (f"{node.path}/".startswith(inside) or inside.startswith(f"{node.path}/"))
        ]


def as_counted(graph, verdict):
    """A copy of the graph, in which what is free is what a verdict's figures count."""
    graph = graph.copy()
    for job in [*graph.windows, *(graph.jobs if verdict != "busy" else ())]:
        graph.release(job)
    for outage in graph.outages if verdict == "impossible" else ():
        graph.mark_up(outage.path, source=outage.source)
    return graph


def check_verdict(case, why):
    graph, request = case.graph, case.request()
    assert why.certain
    assert (why.verdict == "fits") == bool(graph.match(request))
    assert (why.verdict != "impossible") == graph.satisfiable(request)
    assert (why.verdict in ("fits", "busy")) == bool(as_counted(graph, "down").match(request))
    if why.verdict != "fits":
        seen = graph if why.verdict == "busy" else as_counted(graph, why.verdict)
        assert ("spill=True" in str(why)) == bool(seen.match(case.request(spill=True)))


def check_obstacles(case, why):
    graph = case.graph.copy()
    for job in why.jobs:
        assert job in graph.windows or not graph.jobs[job].ranks.isdisjoint(case.ranks)
        graph.release(job)
    for path in why.down:
        graph.mark_up(path)
    for path in re.findall(r"/cluster0[\w/]*", str(why)) + why.down:
        assert case.nodes_in(path)
    if why.verdict == "busy":
        assert graph.match(case.request())
    elif why.verdict == "down":
        assert as_counted(graph, "down").match(case.request())


def check_time(case, why):
    has_room = why.verdict == "busy" and as_counted(case.graph, "busy").match(case.request())
    assert (why.type == "time") == bool(has_room)
    if has_room:
        assert "free" not in str(why)
        assert "maintenance window" in str(why)
        assert not case.graph.match(case.request(duration=why.available + 1))
        assert not why.available or case.graph.match(case.request(duration=why.available))


def check_units(case, why):
    nodes, state = case.nodes_in(why.where), STATES[why.verdict]
    under = why.where if why.where and len(why.where) > len(nodes[0].path) else nodes
    assert why.available == case.graph.count(why.type, state, under=under)
    each = case.amounts.get(why.type, 0)
    assert why.needed in (each, each * case.slots) or case.form == "rivals"


def check_by_matching(case, why):
    """As many slots, nodes or members as are said to be there do fit, and no more."""
    graph, request = as_counted(case.graph, why.verdict), case.request()
    perfect = as_counted(case.graph, "impossible")
    spill = case.options["spill"]
    options = {
        "constraints": {"ranks": [str(node.rank) for node in case.nodes_in(why.where)]},
        "spill": not perfect.match(case.request(spill=False)) if spill is None else spill,
    }

    def fits(count):
        if case.form == "gang":
            return graph.match(Gang(case.leaves, count, **case.grouping, **options))
        if why.in_slots:
            leaves = "core=2" if case.form == "rivals" else case.leaves
            return graph.match(Request(f"slot={count}/{leaves}", **options))
        slots = f"slot={case.slots}/" if case.form == "node slots" else ""
        return graph.match(Request(f"node={count}/{slots}{case.leaves}", **options))

    if case.form == "rivals" and "in all" in str(why):
        return
    assert why.needed == (case.slots if why.in_slots and case.form != "gang" else case.count)
    assert not why.available or fits(why.available), request
    assert not fits(why.available + 1), request


def check(seed):
    rng = random.Random(seed)
    case = Case(rng, random_graph(rng))
    why = case.graph.explain(case.request())
    try:
        check_verdict(case, why)
        check_obstacles(case, why)
        check_time(case, why)
        assert why.type is None or why.needed > why.available
        if why.in_slots or why.type == "node":
            check_by_matching(case, why)
        elif why.type in ("core", "gpu", "memory"):
            check_units(case, why)
    except AssertionError as error:
        raise AssertionError(f"seed {seed}: {case.request()!r}: {why!r}: {why}") from error


@pytest.mark.parametrize("part", range(8))
def test_every_figure_is_true_of_the_graph(part):
    for seed in range(part, CASES, 8):
        check(seed)

"""R as text says what R as a dict does, however the search ordered what it picked."""

import json
import random

import pytest

import rgraph


def execution(allocation):
    return json.loads(allocation.to_text("rv1_nosched"))["execution"]


@pytest.mark.parametrize("policy", ["first", "firstnodex", "lonodex", "hinode", "spread"])
def test_ranks_in_any_order(policy):
    ranks = random.Random(1).sample(range(60), 40)
    graph = rgraph.Graph(policy=policy)
    for rank in ranks:
        graph.add("/cluster0", f"node/[core={68 + rank % 3};gpu=2]", ranks=rank, hosts=f"n{rank}")
    held = graph.allocate("node=40/[core=66;gpu]")
    written = execution(held)
    assert list(rgraph.Hostlist(*written["nodelist"])) == [f"n{rank}" for rank in sorted(ranks)]
    for type in ("core", "gpu"):
        assert held.ids(type) == {
            rank: rgraph.IdSet(entry["children"][type])
            for entry in written["R_lite"]
            for rank in rgraph.IdSet(entry["rank"])
        }
    assert sorted(map(str, written["R_lite"])) == sorted(
        map(str, held.to_r()["execution"]["R_lite"])
    )


def test_names_are_escaped_as_json_and_for_a_terminal():
    hosts, name = ['a"é1', 'a"é2', "b\\"], "é\n\x7f\\\U000e0001"
    graph = rgraph.generate("node=3/core", hosts=hosts)
    graph.set_property(0, name)
    held = graph.allocate("node=3")
    assert held.to_text("rv1_nosched").rstrip("\n").isprintable()
    assert list(rgraph.Hostlist(*execution(held)["nodelist"])) == hosts
    assert execution(held)["properties"] == {name: "0"}


@pytest.mark.parametrize("now", [1.9, 2.0**63, 1e300])
def test_times_are_whole_seconds_of_any_size(now):
    graph = rgraph.generate("node/core")
    graph.now = now
    assert execution(graph.allocate("node"))["starttime"] == int(now)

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


@pytest.mark.parametrize("format", ["rv1", "rv1_shorthand"])
@pytest.mark.parametrize("other", ["nic=0.5", "nic", "memory=3"])
def test_r_with_jgf_lists_a_rank_that_gives_no_core_or_gpu(format, other):
    graph = rgraph.generate("node=2/[core=2;nic;memory=8{unit:GB}]")
    held = graph.allocate(f"[node{{requires:rank:0}}/core;node{{requires:rank:1}}/{other}]")
    document = json.loads(held.to_text(format))
    assert document["execution"]["R_lite"] == held.to_r()["execution"]["R_lite"]
    assert document["execution"]["nodelist"] == ["node[0-1]"]
    assert execution(held)["nodelist"] == ["node0"]
    graph.release(held.job)
    assert graph.claim(document, job=held.job) == held

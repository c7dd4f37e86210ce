"""Host names are text, and go with ranks in rank order."""

import pytest
from support.checked import generate, load, on_hosts

from rgraph import FormatError, Hostlist


def inventory(hosts):
    groups = [
        {"rank": "1,3", "children": {"core": "0-7"}},
        {"rank": "0,2", "children": {"core": "0-3"}},
    ]
    return {"version": 1, "execution": {"R_lite": groups, "nodelist": hosts}}


def test_names_follow_rank_order_through_an_allocation_and_its_r():
    hosts = ["oak9", "login1", "oak2", "oak5"]
    graph = load(inventory(hosts))
    held = graph.allocate("node=4")
    assert list(held.hosts) == hosts

    for each in (graph, load(held.to_r())):
        assert [node.name for node in each.by_rank.values()] == hosts
        assert [each.count("core", under=host) for host in hosts] == [4, 8, 4, 8]

    graph.release(held.job)
    graph.mark_down(2)
    assert [outage.path for outage in graph.outages] == ["/cluster0/oak2"]


def test_four_ranks_with_three_names_are_refused():
    with pytest.raises(FormatError, match="nodelist"):
        load(inventory(["oak9", "login1", "oak2"]))


def test_names_come_back_as_they_were_given():
    hosts = ["yew008", "yew009", "yew010", "yew8", "r2-n09", "r2-n10", "gateway", "n" + "7" * 25]
    graph = generate("node=8/core=4", hosts=hosts)
    assert list(Hostlist(str(graph.match("node=8").hosts))) == hosts
    for host in reversed(hosts):
        assert list(graph.allocate(on_hosts("node", host)).hosts) == [host]
        assert graph.match(on_hosts("node", host)) is None  # not yew008 in place of yew8

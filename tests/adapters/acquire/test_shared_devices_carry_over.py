"""Fractions, members and parts stay with their jobs when an inventory rebuilds their vertices."""

import pytest

import rgraph
from rgraph import Gang, Group
from rgraph.adapters.acquire import AcquireAdapter

GPU = "gpu/vram=80{unit:GB}"
BEFORE = f"node=2/[core=4;nic;{GPU}]"
JOBS = {
    "small": "[gpu=0.1;nic=0.2]",
    "pool": "gpu/vram=8",
    "group": Group({"head": "[core;nic=0.1]", "workers": Gang("[core;gpu=0.3]", "2-4")}),
}


def inventory(shape):
    return {"resources": rgraph.generate(shape).to_r(), "up": "0-1"}


def busy():
    adapter = AcquireAdapter()
    adapter.apply(inventory(BEFORE))
    for job, request in JOBS.items():
        assert adapter.graph.allocate(request, job=job)
    assert adapter.graph.reserve("node=2/gpu=0.05", job="later", not_before=100).reserved
    return adapter


def shares(graph, types=("core", "nic", "gpu", "vram")):
    return {
        (job, name, i): (member.ranks, [member.amount(type) for type in types])
        for job, held in graph.jobs.items()
        for name, part in (held.parts or {"": held}).items()
        for i, member in enumerate(part.members)
    }


@pytest.mark.parametrize("after", [f"rack/{BEFORE}", f"node=2/socket/[core=4;nic;{GPU}]"])
def test_a_new_path_changes_no_share(after):
    adapter = busy()
    before = shares(adapter.graph)
    assert adapter.apply(inventory(after)) == []
    assert shares(adapter.graph) == before
    adapter.graph.check()


def test_a_pool_in_another_unit_keeps_the_fractions():
    adapter = busy()
    before = shares(adapter.graph, ["gpu", "nic"])
    assert adapter.apply(inventory(BEFORE.replace("80{unit:GB}", "80000{unit:MB}"))) == []
    assert shares(adapter.graph, ["gpu", "nic"]) == before
    assert adapter.graph.jobs["small"].amount("vram") == 8000
    adapter.graph.check()


def test_those_that_shared_a_lost_device_are_reported():
    adapter = busy()
    assert sorted(adapter.apply(inventory(f"rack/node=2/[core=4;{GPU}]"))) == ["group", "small"]
    assert adapter.graph.jobs["small"].amount("gpu") == 0.1
    adapter.graph.check()


def test_attaching_more_leaves_the_shares_alone():
    graph = busy().graph
    before = shares(graph)
    graph.attach(rgraph.generate(f"node=3/[core=6;nic;{GPU}]"))
    assert shares(graph) == before
    graph.check()

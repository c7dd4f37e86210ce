import pytest
from support.checked import generate

import rgraph
from rgraph import FormatError, Gang, Request, UnknownJobError


def full(shape="rack=2/node=2/gpu=4", each="node", jobs="abcd"):
    graph = generate(shape)
    for job in jobs:
        graph.allocate(each, job=job)
    return graph


def test_the_list_is_empty_if_the_request_fits_and_none_if_nothing_helps():
    graph = full(jobs="abc")
    assert graph.victims("node", {"a": 1}) == []
    assert graph.victims("node=3", {"a": 1}) is None
    assert graph.victims("node=2", {}) is None
    graph.mark_down(0)
    assert graph.victims("node=2", {"a": 1}) is None


def test_it_changes_nothing():
    graph = full()
    before = graph.copy()
    assert graph.victims("node=2", {"a": 4, "b": 1, "c": 3, "d": 2}) == ["b", "d"]
    assert rgraph.diff(graph, before) == []


def test_a_gang_gets_the_cheapest_domain_and_not_the_cheapest_jobs():
    costs = {"a": 1, "b": 9, "c": 3, "d": 3}
    assert full().victims(Gang("node", 2, within="rack"), costs) == ["c", "d"]


def test_the_jobs_on_one_node_go_together():
    graph = full("node=2/gpu=2", each="gpu")
    assert graph.victims("gpu=2", {"a": 1, "b": 9, "c": 2, "d": 3}) == ["c", "d"]


def test_a_job_that_costs_nothing_is_still_spared_if_it_can_be():
    graph = generate("node=3")
    graph.allocate("node", job="free")
    graph.allocate("node=2", job="wide")
    assert graph.victims("node=2", {"free": 0, "wide": 5}) == ["wide"]


def test_reservations_and_maintenance_windows_may_be_ended():
    graph = generate("node=2")
    graph.reserve(Request("node", duration=10), job="later", not_before=50)
    graph.downtime(1, 20, 30, job="work")
    costs = {"later": 1, "work": 2}
    assert graph.victims(Request("node=2", duration=40), costs) == ["work"]
    assert graph.victims("node=2", costs) == ["later", "work"]


def test_what_a_debt_would_take_is_no_help():
    graph = full("node/gpu=2", each="gpu", jobs="ab")
    graph.set_usage(0, {"gpu": 1}, job="pod")
    assert graph.victims("gpu", {"a": 1}) is None
    assert graph.victims("gpu", {"a": 1, "b": 2, "pod": 3}) == ["a", "b"]


def test_the_policy_says_whether_whole_nodes_must_be_cleared():
    graph, costs = full("node/gpu=2", each="gpu", jobs="ab"), {"a": 1, "b": 2}
    assert graph.victims("gpu", costs) == ["a"]
    assert graph.victims("gpu", costs, policy="lonodex") == ["a", "b"]


def test_the_cheapest_alternative_is_used():
    graph = generate("node/[core;gpu]")
    for type in ("core", "gpu"):
        graph.allocate(type, job=type)
    assert graph.victims("[xor_slot/core;xor_slot/gpu]", {"core": 2, "gpu": 1}) == ["gpu"]


@pytest.mark.parametrize(
    "candidates",
    [None, ["a"], {None: 1}, *({"a": cost} for cost in (-1, float("nan"), "1", None, 10**400))],
)
def test_bad_candidates_are_refused_even_if_the_request_fits(candidates):
    with pytest.raises(FormatError):
        full(jobs="a").victims("node", candidates)


def test_a_candidate_must_exist():
    with pytest.raises(UnknownJobError, match="stranger"):
        full().victims("node", {"a": 1, "stranger": 1})


def test_a_socket_is_not_freed_if_a_debt_will_take_one_of_its_cores():
    graph = rgraph.generate("node/socket=2/core=2")
    for job in "ab":
        graph.allocate("socket", job=job)
    graph.set_usage(0, {"core": 1}, job="pod")
    assert graph.victims("socket", {"a": 1, "b": 2}) == ["a", "b"]


@pytest.mark.parametrize("shape", ["socket", "core=2"])
def test_a_debt_passes_over_a_socket_that_is_partly_in_use(shape):
    graph = rgraph.generate("node/socket=2/core=2")
    graph.allocate("core", job="small")
    graph.allocate("socket", job="large")
    graph.set_usage(0, {"socket": 1}, job="pod")
    assert graph.victims(shape, {"large": 1}) is None
    assert graph.victims(shape, {"large": 1, "small": 2}) == ["large", "small"]


def test_a_debt_that_takes_a_vertex_takes_none_of_those_inside_it():
    graph = rgraph.generate("node/gpu=2/gpu=2")
    graph.allocate("node", job="whole")
    graph.set_usage(0, {"gpu": 2}, job="pod")
    assert graph.victims("gpu", {"whole": 1}) is None

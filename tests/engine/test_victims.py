import random
from itertools import permutations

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


def fits_without(graph, request, jobs):
    graph = graph.copy()
    for job in jobs:
        graph.release(job)
    return graph.match(request) is not None


def check_victims(graph, request, costs):
    """The list makes room and has no job to spare in any order. If there is none, none would do."""
    before = graph.copy()
    found = graph.victims(request, costs)
    graph.check()
    assert rgraph.diff(graph, before) == []
    if found is None:
        lists = (jobs for n in range(len(costs) + 1) for jobs in permutations(costs, n))
    else:
        assert fits_without(graph, request, found)
        lists = permutations(found, len(found) - 1) if found else ()
    assert not any(fits_without(graph, request, jobs) for jobs in lists)


def test_ending_a_job_too_many_may_let_a_debt_take_the_room():
    graph = full("node/socket/core=2", each="core", jobs="ab")
    graph.set_usage(0, {"socket": 1}, job="pod")
    assert graph.victims("core", {"a": 2, "b": 1}) == ["b"]
    assert graph.victims("core=2", {"a": 2, "b": 1}) is None


def test_many_nodes_may_each_need_only_some_of_their_jobs_ended():
    graph = full("node=20/socket/core=2", each="core", jobs=range(40))
    graph.set_usage("all", {"socket": 1}, job="pod")
    found = graph.victims("node=20/core", dict.fromkeys(range(40), 1))
    assert len(found) == 20
    assert fits_without(graph, "node=20/core", found)


@pytest.mark.parametrize("seed", range(60))
def test_it_is_exact_with_debts_of_types_that_lie_in_one_another(seed):
    rng = random.Random(seed)
    nodes = rng.randint(1, 3)
    graph = rgraph.generate(f"node={nodes}/socket=2/[core=2;memory=4]")
    for job in range(rng.randint(3, 8)):
        if rng.random() < 0.4:
            shape = rng.choice(["core", "socket", "node=2/core", "node", "memory=3"])
            graph.reserve(Request(shape, duration=rng.randint(1, 9)), job=job)
        else:
            types = rng.sample(["core", "socket", "memory"], rng.randint(1, 2))
            where = rng.sample(range(nodes), rng.randint(1, nodes))
            graph.set_usage(where, {type: rng.randint(1, 3) for type in types}, job=job)
    jobs = list(graph.jobs)
    costs = {job: rng.randint(0, 4) for job in rng.sample(jobs, min(len(jobs), 4))}
    for shape in ("core", "socket", "slot/[core=2;memory=2]", "node=2/core", "core=3", "node"):
        check_victims(graph, shape, costs)
    graph.match(Request("core=2", duration=3), reserve=True)
    twin = graph.copy()
    graph.victims("core=3", costs)
    for shape in ("core=2", "node"):
        ours, theirs = (each.reserve(Request(shape, duration=3)) for each in (graph, twin))
        assert (ours and (ours.job, ours.start)) == (theirs and (theirs.job, theirs.start))


HARD = [
    lambda **options: Request("[node/core=2;node/[core=3;gpu]]", **options),
    lambda **options: Request("node/[slot/core=2;slot/[core;gpu]]", **options),
    lambda **options: Request("[slot=2/core=2;slot/[core;gpu]]", **options),
    lambda **options: Request("slot=2/core=3", **options),
    lambda **options: Request("slot=3/[core=2;gpu]", **options),
    lambda **options: Request("[rack/node;node=2/gpu]", **options),
    lambda **options: Request("[core=3;gpu]", **options),
    lambda **options: Gang("node=2/gpu", 3, **options),
    lambda **options: Gang("node=2/core=2", 2, within="rack", **options),
    lambda **options: Gang("slot/[core;gpu]", 3, within="rack", leader="core=2", **options),
    lambda **options: Gang("slot/core=2", 2, leader="slot/[core=3;gpu]", **options),
    lambda **options: Gang("slot/core=3", 2, slices={"rack": 2}, **options),
]


@pytest.mark.parametrize("seed", range(20))
def test_victims_and_reserve_agree_with_allocate_on_hard_requests(seed):
    rng = random.Random(seed)
    socket = rng.choice(["socket=2/[core=2;gpu]", "[socket/[core=2;gpu=2];socket/core=3]"])
    graph = rgraph.generate(f"rack=2/node=2/{socket}")
    shapes = ["core", "core=2", "gpu", "node", "node=2/core", "socket", "node=3/gpu"]
    for job in range(rng.randint(4, 14)):
        request = Request(rng.choice(shapes), duration=rng.randint(1, 9))
        policy = rng.choice(["low", "high", "spread"])
        graph.reserve(request, job=job, policy=policy, not_before=rng.choice([0, 0, 0, 5]))
    jobs = list(graph.jobs)
    for make in HARD:
        request = make(duration=rng.randint(1, 6), spill=rng.choice([None, True, False]))
        check_victims(graph, request, {job: rng.randint(0, 4) for job in rng.sample(jobs, 4)})
        held = graph.match(request, reserve=True)
        assert (held and held.start) == first_start(graph, request), request


def first_start(graph, request):
    """When `allocate` would first succeed, as the jobs start and end on time."""
    graph = graph.copy()
    while graph.match(request) is None:
        jobs = dict(graph.jobs)
        if not jobs:
            return None
        graph.now = min(held.end for held in jobs.values())
        for job, held in jobs.items():
            if held.end <= graph.now:
                graph.release(job)
    return graph.now


def test_what_is_lost_in_converting_units_does_not_pass_for_room():
    graph = generate("node=4/memory=8{unit:GB}")
    graph.allocate("node=4/memory=8", job="all")
    resources = [{"type": "memory", "count": 3, "unit": "GiB", "exclusive": True}]
    jobspec = {"version": 1, "resources": resources, "tasks": [], "attributes": None}
    assert graph.victims(jobspec, {"all": 1}) == ["all"]


def test_victims_may_make_room_by_paying_off_a_debt():
    graph = generate("node/gpu=2")
    graph.allocate("gpu=2{fraction:0.5}", job="running")
    graph.reserve(Request("gpu=2{fraction:0.25}", duration=5), not_before=10)
    graph.set_usage(0, {"gpu": 1}, job="pod")
    assert graph.victims("gpu=0.5", {"running": 1}) == ["running"]


def test_what_is_lost_in_converting_units_does_not_hide_who_is_in_the_way():
    graph = generate("node=2/memory=8{unit:GB}")
    graph.allocate("node=2/memory=8", job="all")
    resources = [{"type": "memory", "count": 1, "unit": "GiB", "exclusive": True}]
    jobspec = {"version": 1, "resources": resources, "tasks": [], "attributes": None}
    assert graph.explain(jobspec).jobs == ["all"]


def test_what_a_broken_member_has_pays_no_debt_before_its_victims_end():
    graph = generate("node/core=4")
    gang = graph.allocate(Gang("core", 1, duration=9)).job
    graph.allocate(Request("core=2", duration=9), job="pair")
    graph.allocate(Request("core", duration=5))
    graph.reserve(Request("core", duration=5), job="later")
    graph.set_usage(0, {"core": 2}, job="pod")
    graph.mark_down("/cluster0/node0/core0")
    assert graph.victims(rgraph.Repair(gang), {"later": 0, "pair": 1}) is None

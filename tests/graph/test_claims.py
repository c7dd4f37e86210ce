import pytest
from support.documents import jgf_document

import rgraph
from rgraph import ConflictError, FormatError, IdSet, Request, UnknownResourceError

SHAPE = "rack=2/[node=2/[socket=2/[core=2;gpu];memory=8{unit:GB}];storage=100{unit:GB}]"
FORMS = {
    "allocation": lambda held: held,
    "r": lambda held: held.to_r(),
    "jgf": lambda held: held.to_jgf(),
}
each_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


def cluster(**options):
    return rgraph.generate(SHAPE, **{"ranks": "3,5,7,9", "hosts": "vm,vm,a,b"} | options)


def free(graph):
    return [graph.count(type, "free") for type in ("node", "socket", "core", "memory", "storage")]


@each_form
@pytest.mark.parametrize(
    "shape",
    [
        "node=3",
        "rack",
        "slot/node",
        "slot/node/core",
        "node=2/gpu",
        "node/[core=4;gpu=2]",
        "slot=3/[core;memory=3]",
        "[node;storage=30]",
    ],
)
def test_a_job_comes_back_as_it_was_even_on_down_nodes(form, shape):
    graph, fresh = cluster(), cluster()
    graph.mark_down("/cluster0/rack1/a/socket0/gpu0")
    held = graph.allocate(shape, job="x", policy="hinode")
    fresh.mark_down("all")
    assert fresh.claim(form(held), job="x") == held
    fresh.check()
    fresh.mark_up("all")
    graph.mark_up("/cluster0/rack1/a/socket0/gpu0")
    assert free(fresh) == free(graph)


def test_r_carries_a_topology_only_when_it_must():
    assert "scheduling" not in cluster().allocate("node=4").to_r()
    assert "scheduling" not in cluster().allocate("node=4/core").to_r()
    assert "scheduling" in cluster().allocate("[core;memory]").to_r()


@each_form
@pytest.mark.parametrize("shape", ["node=2", "rack", "slot/rack", "[node=2;storage=5]"])
def test_released_ranks_are_left_out_and_need_not_exist(form, shape):
    graph, fresh = cluster(), cluster()
    held = graph.allocate(shape, job="x")
    graph.release("x", 3)
    fresh.remove(3)
    assert fresh.claim(form(held), job="x", released="3") == graph.jobs["x"]


@each_form
@pytest.mark.parametrize("shape", ["core", "node", "rack", "memory=6"])
def test_a_conflict_names_both_jobs(form, shape):
    graph = cluster()
    graph.allocate("[core;memory=3]", job="first")
    before = free(graph)
    with pytest.raises(ConflictError, match=r"'second'.*'first' has /cluster0/rack0/vm/"):
        graph.claim(form(cluster().allocate(shape)), job="second")
    assert (list(graph.jobs), free(graph)) == (["first"], before)


@each_form
def test_an_unknown_rank_is_named(form):
    graph = cluster(ranks="3,5,7,8")
    with pytest.raises(UnknownResourceError, match="rank 9"):
        graph.claim(form(cluster().allocate("node=4")), job="x")
    assert not graph.jobs


def test_another_host_or_a_missing_core_is_not_taken_for_the_same():
    r = cluster().allocate("node=4/core=4").to_r()
    with pytest.raises(UnknownResourceError, match="rank 9 is the host 'c', not 'b'"):
        cluster(hosts="vm,vm,a,c").claim(r, job="x")
    graph = cluster()
    graph.remove("/cluster0/rack1/b/socket1")
    with pytest.raises(UnknownResourceError, match="rank 9 has no core '2-3'"):
        graph.claim(r, job="x")


def test_a_path_in_jgf_is_not_taken_for_ranks():
    node = {"type": "node", "exclusive": True, "paths": {"containment": "all"}}
    with pytest.raises(UnknownResourceError, match="no 'node' at 'all'"):
        cluster().claim(jgf_document({"0": node}, []), job="x")


def test_times_are_the_resources_own_unless_given():
    graph = cluster()
    r = cluster().reserve(Request("node", duration=50), not_before=100).to_r()
    assert not cluster().claim(r, job="a clock that is behind").reserved
    booked = graph.claim(r, job="later", start=100)
    assert (booked.reserved, booked.start, booked.end) == (True, 100, 150)
    with pytest.raises(ConflictError, match="'later' has reserved"):
        graph.claim(r, job="now", start=0, end=101)
    assert not graph.claim(r, job="now", start=0, end=100).reserved
    assert graph.jobs["now"].ranks == IdSet(3)


@pytest.mark.parametrize("resources", [None, "node", {}, {"execution": {}}, cluster().to_jgf()])
def test_what_describes_no_job_is_refused(resources):
    with pytest.raises(FormatError):
        cluster().claim(resources, job="x")

"""Whatever the order of events, and whatever is wrong with a message."""

import copy
import pickle

from hypothesis import given, settings
from hypothesis import strategies as st
from support.kubernetes_objects import captured, event, following, listing, node, picture, pod

from rgraph import FormatError

HOSTS, UIDS = st.sampled_from("abc"), st.sampled_from("12")
AMOUNTS = st.dictionaries(
    st.sampled_from(["cpu", "nvidia.com/gpu", "pods"]), st.sampled_from(["0", "1", "3"])
)
NODES = st.builds(
    node,
    HOSTS,
    st.sampled_from(["b1/r1", "b1/r2", "b2/r1", "b1/", "/"]),
    uid=UIDS,
    ready=st.booleans(),
    allocatable=AMOUNTS,
    labels=st.sampled_from([{}, {"health": "good"}, {"health": "bad"}]),
    unschedulable=st.booleans(),
)
PODS = st.builds(
    pod,
    st.sampled_from("pqr"),
    HOSTS | st.none(),
    AMOUNTS,
    uid=UIDS,
    phase=st.sampled_from(["Pending", "Running", "Succeeded"]),
)
HISTORIES = st.lists(
    st.tuples(st.sampled_from(["ADDED", "MODIFIED", "DELETED"]), NODES | PODS),
    min_size=1,
    max_size=25,
).map(lambda changes: [event(*change, version) for version, change in enumerate(changes, 1)])
OPTIONS = st.sampled_from([{}, {"levels": ()}, {"require": {"health": "good"}}])


def lists_after(history):
    last = {(e["object"]["kind"], e["object"]["metadata"]["name"]): e for e in history}
    left = [e["object"] for e in last.values() if e["type"] != "DELETED"]
    return [listing(f"{k}List", [o for o in left if o["kind"] == k]) for k in ("Node", "Pod")]


@given(HISTORIES, OPTIONS, st.data())
def test_events_in_any_order_with_any_repeats_end_as_a_fresh_list(history, options, data):
    repeats = data.draw(st.lists(st.sampled_from(history)))
    adapter = following(**options)
    for message in data.draw(st.permutations(history + repeats)):
        adapter.apply(message)
        once = picture(adapter)
        assert adapter.apply(message) == []
        assert picture(adapter) == once
    assert picture(adapter) == picture(following(*lists_after(history), **options))


@given(HISTORIES, HISTORIES, OPTIONS, st.booleans())
def test_lists_replace_any_state_even_after_a_restart(before, after, options, restart):
    adapter = following(*before, **options)
    if restart:
        adapter = following(graph=pickle.loads(pickle.dumps(adapter.graph)), **options)
    for message in lists_after(after):
        adapter.apply(message)
    assert picture(adapter) == picture(following(*lists_after(after), **options))


@given(HISTORIES, st.data())
def test_a_users_job_loses_nothing_unless_it_is_reported_hit(history, data):
    adapter = following(*(node(name) for name in "abc"))
    graph = adapter.graph
    for message in history:
        graph.allocate(data.draw(st.sampled_from(["gpu", "node", "rack", "node=2/cpu=500"])))
        before = {job: held for job, held in graph.jobs.items() if isinstance(job, int)}
        sizes = {job: len(held.vertices()) for job, held in before.items()}
        hit = adapter.apply(message)
        graph.check()
        for job in before:
            if job in hit:
                graph.release(job)
            else:
                assert len(graph.jobs[job].vertices()) >= sizes[job]
    for job in [job for job in graph.jobs if isinstance(job, int)]:
        graph.release(job)
    for message in lists_after(history):
        adapter.apply(message)
    assert picture(adapter) == picture(following(*lists_after(history)))


JUNK = st.sampled_from(
    [None, True, -1, 1.5, "", "a/b", "\ud800", "x\n" * 200, [], [[]], {}, {1: 2}]
)
ITEMS = captured("cluster.json")["items"]


def slots(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


@settings(max_examples=settings().max_examples // 4)
@given(st.sampled_from(ITEMS), JUNK)
def test_junk_in_any_field_is_taken_or_cleanly_refused(item, junk):
    start = listing("List", [node("a"), pod("p", "a")])
    message = listing("List", [node("b"), copy.deepcopy(item)], resourceVersion="1")
    before = picture(following(start))
    for parent, key in list(slots(message)):
        adapter, complaint = following(start), None
        parent[key], original = junk, parent[key]
        try:
            adapter.apply(message)
        except FormatError as error:
            complaint = str(error)
        parent[key] = original
        adapter.graph.check()
        if complaint is not None:
            assert complaint.isprintable()
            assert len(complaint) < 500
            assert picture(adapter) == before

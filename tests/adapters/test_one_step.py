"""An adapter and its graph change together or not at all.

What an adapter remembers shows in how it takes later messages. So after each interruption or
rollback, it is given the rest of its story, and compared with one that was left in peace.
"""

import pickle
from functools import partial

import pytest
from support.documents import r_document
from support.interrupting import is_stopped_by_control_c
from support.kubernetes_objects import ALLOCATABLE, event, following, listing, node, pod

import rgraph
from rgraph.adapters.acquire import AcquireAdapter
from rgraph.adapters.htcondor import HTCondorAdapter
from rgraph.adapters.ray import RayAdapter

# Python reports, and drops, a Ctrl-C that comes as a generator is closed.
pytestmark = pytest.mark.filterwarnings("ignore:Exception ignored.*generator")


def applying(message, now=None):
    return lambda adapter: adapter.apply(message, now=now)


def kubernetes():
    """Returns an adapter whose node `a` can't move into the block `b2`."""
    adapter = following(node("a"), node("b", "b2/r1"), pod("old", "a"), pod("lost", "absent"))
    adapter.graph.allocate("gpu", job="mine")
    assert adapter.graph.allocate("slot/block", job="whole")
    return adapter


def pods(names, on):
    return [pod(name, on, {"cpu": 1}) for name in names]


KUBERNETES = [
    applying(event("ADDED", pod("p", "a", {"cpu": 1, "example.com/new": 1}), 5), now=1),
    applying(event("DELETED", pod("p", "a"), 7)),
    applying(event("MODIFIED", pod("p", "a"), 6)),
    applying(event("ADDED", pod("p", "a", uid="again"), 8)),
    applying(node("a", "b2/r2")),
    applying(event("BOOKMARK", {})),
    applying(node("a", "b3/r3", allocatable=ALLOCATABLE | {"memory": 0, "example.com/x": 1})),
    applying(listing("PodList", pods("q", "a"), resourceVersion="9", **{"continue": "x"})),
    applying(listing("PodList", pods("prstu", "a"), resourceVersion="9", **{"continue": "y"})),
    applying(listing("PodList", pods("v", "c"), resourceVersion="9")),
    applying(listing("NodeList", [node("b", "b2/r1", uid="new"), node("c", "b4/r4")])),
    applying(listing("PodList", [])),
]


def ray_state(waiting, **sizes):
    nodes = [
        {"node_id": host * 56, "status": "RUNNING", "total_resources": total}
        for host, total in sizes.items()
    ]
    requests = [{"request": {"resources_bundle": {"CPU": 1}}, "count": waiting}]
    return {"node_states": nodes, "pending_resource_requests": requests}


RAY = [
    applying(ray_state(1, a={"CPU": 2, "GPU": 1}, b={"CPU": 1}), now=1),
    applying(ray_state(2, a={"CPU": 1, "disk": 1}, c={"CPU": 1}), now=2),
    applying(ray_state(0, b={"CPU": 1})),
]


def slot(host, state, **more):
    sizes = {"Cpus": 1, "Memory": 128}
    return {"Name": host, "Machine": host, "State": state, "LastHeardFrom": 1} | sizes | more


DRAINED = slot("a", "Drained", Activity="Idle")
MASTER = {"Machine": "c", "LastHeardFrom": 1, "STARTD_StartTime": 0}
QUEUE = [{"GlobalJobId": id, "JobStatus": 1} for id in "jk"]
HTCONDOR = [
    lambda adapter: adapter.retire("a"),
    applying({"startd": [DRAINED, slot("b", "Unclaimed")], "master": [MASTER], "queue": QUEUE}, 1),
    applying({"startd": [slot("b", "Claimed", GlobalJobId="j")], "master": None, "queue": None}),
    applying({"startd": [], "master": [], "queue": []}, now=2),
]

ACQUIRE = [
    applying({"resources": r_document("0-1", "elm[0-1]"), "up": "0-1"}),
    lambda adapter: bool(adapter.graph.allocate("node=2/core")),
    applying({"down": "0", "shrink": "1", "property-add": {"x": "0"}, "expiration": 9}, now=1),
    applying({"resources": r_document("0-1", "elm[1-2]"), "up": "1"}),
]

STORIES = {
    "acquire": (AcquireAdapter, ACQUIRE),
    "htcondor": (HTCondorAdapter, HTCONDOR),
    "kubernetes": (kubernetes, KUBERNETES),
    "ray": (RayAdapter, RAY),
}
STEPS = [(name, at) for name, (_, steps) in STORIES.items() for at in range(len(steps))]


def shown(adapter):
    own = [getattr(adapter, name, None) for name in ("orphans", "demand", "terminable")]
    return pickle.dumps(adapter.graph), own


def told(name, steps):
    adapter = STORIES[name][0]()
    for step in steps:
        step(adapter)
    return adapter


def future(adapter, steps):
    found = [shown(adapter), *((step(adapter), shown(adapter)) for step in steps)]
    adapter.graph.check()
    return found


@pytest.mark.parametrize(("name", "at"), STEPS)
def test_control_c_leaves_a_step_done_or_not_begun(name, at):
    steps = STORIES[name][1]
    before, step, after = steps[:at], steps[at], steps[at + 1 :]
    not_begun = future(told(name, before), after)
    done = future(told(name, [*before, step]), after)
    untold, hit = list(done), step(told(name, before))
    if after and isinstance(hit, list) and hit:  # the next step returns them too
        untold[1] = list(dict.fromkeys(hit + done[1][0])), done[1][1]

    # One adapter takes every interruption that leaves no mark, so that any hidden marks add up.
    adapter, n = told(name, before), 0
    while is_stopped_by_control_c(partial(step, adapter), n):
        if shown(adapter) != not_begun[0] or n % 50 == 0:
            assert future(adapter, after) in (not_begun, done, untold), n
            adapter = told(name, before)
        n += 1
    assert future(adapter, after) == done


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("acquire", {"down": "0-1"}),
        ("htcondor", {"startd": [], "master": [], "queue": []}),
        ("kubernetes", listing("NodeList", [])),
        ("ray", ray_state(0, b={"CPU": 1})),
    ],
)
def test_control_c_never_loses_the_jobs_that_were_hit(name, message):
    def busy():
        adapter = told(name, STORIES[name][1][: 2 if name == "htcondor" else 1])
        if name in ("acquire", "htcondor"):  # the others have jobs already
            assert adapter.graph.allocate("node")
        return adapter

    def apply(adapter, heard):
        heard += adapter.apply(message)

    hit, n, is_stopped = busy().apply(message), 0, True
    assert hit
    while is_stopped:
        adapter, heard = busy(), []
        is_stopped = is_stopped_by_control_c(partial(apply, adapter, heard), n)
        assert heard + adapter.apply(message) == hit, n
        n += 1


@pytest.mark.parametrize(("name", "at"), STEPS)
@pytest.mark.parametrize("skipped", [0, 1])
def test_an_adapter_goes_back_with_the_users_transaction(name, at, skipped):
    steps = STORIES[name][1]
    before, after = steps[:at], steps[at + skipped :]
    for end in range(at + 1, len(steps) + 1):
        adapter = told(name, before)
        with adapter.graph.transaction() as transaction:
            for step in steps[at:end]:
                step(adapter)
            transaction.rollback()
        assert future(adapter, after) == future(told(name, before), after), end


def test_a_message_that_the_graph_refuses_half_way_changes_nothing():
    adapter = kubernetes()
    adapter.graph.add("/cluster0", f"shelf/[{';'.join(f't{n}' for n in range(4000))}]")
    before = shown(adapter)
    odd = node("z", "b9/r9", allocatable={f"example.com/{n}": 1 for n in range(200)})
    with pytest.raises(rgraph.FormatError, match="at most 4095 types"):
        adapter.apply(listing("List", [node("c"), odd, pod("p", "c")]), now=5)
    assert shown(adapter) == before
    assert adapter.free("a")["pods"] == 9

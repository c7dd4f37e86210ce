"""A small graph with some of everything in it, and one call of each kind to make on it."""

import pickle
from functools import partial
from operator import attrgetter

import numpy

import rgraph
from rgraph import Gang, Group, LeastFragmentation, Repair, Request
from rgraph.queue import Account, Queue

SHAPE = "rack=2/node=3/[socket=2/core=2;gpu=2;memory=8{unit:GB}]"
GANG = Gang("node/gpu", 2, within="rack", leader="core", duration=50)
LARGE = Request("node=5/core=4", duration=20)
# Only the exact search finds that each member must have another pair of the three nodes.
STAGGERED = Gang("node=2/memory=4", 3, duration=5, constraints={"ranks": ["2-4"]})
# And only it finds that these fill two devices.
PUZZLE = "[gpu=0.2;gpu=0.2;gpu=0.7;gpu=0.7;gpu=0.1;gpu=0.1]"
HALVES = Gang("gpu=0.5", "1-2", max_per={"gpu": 1}, constraints="rank:1-2")
TEAM = Group({"head": "gpu=0.25{requires:mem>=40}", "workers": HALVES}, within="rack", duration=60)


def busy_graph():
    graph = rgraph.generate(SHAPE)
    graph.set_property("0-3", "fast")
    graph.allocate(GANG, job="gang")
    graph.allocate(Request("node=2/[core=2;memory=3]", duration=10), job="small")
    graph.reserve(LARGE, job="later")
    graph.set_usage(5, {"gpu": 3, "memory": 1}, job="pod")
    graph.downtime(4, 200, 300, job="work")
    graph.mark_down(graph.jobs["gang"].members[1].vertices("gpu"), reason="fan")
    graph.mark_down("/cluster0/rack1/node4/socket0", source="health")
    share_devices(graph)
    queue = Queue(graph)
    queue.submit(Request("node/memory=8", duration=5, constraints="rank:1"), job="promised")
    queue.schedule()
    return graph


def share_devices(graph):
    """A group and a plain job have parts of GPUs, and one of the group's is being drained."""
    for gpu in graph.find("node2", type="gpu"):
        graph.add(gpu, "vram=8{unit:GB}")
        graph.set_property(gpu, "mem", "80")
    graph.allocate(TEAM, job="team")
    graph.allocate(Request("slot{task}/gpu{-x}/vram", duration=70), job="tenant")
    graph.mark_down(graph.jobs["team"].parts["workers"].members[0].vertices("gpu"), source="drain")


def claim_again(graph):
    """It divides resources among a gang's members."""
    document = rgraph.generate(SHAPE).allocate(Gang("gpu", 2, constraints={"ranks": ["3"]})).to_r()
    return lambda: graph.claim(document, job="heir", request=Gang("gpu", 2))


def claim_a_group(graph):
    """It divides resources, fractions among them, among a group's parts."""
    group = Group({"head": "gpu", "workers": Gang("gpu=0.5", 2)}, within="node")
    held = rgraph.generate(SHAPE).allocate("node/[gpu{x};slot=2/gpu=0.5]", under=3)
    return lambda: graph.claim(held, job="heir", request=group)


def claim_fractions(graph):
    held = rgraph.generate(SHAPE).allocate("slot=3/gpu=0.5", under=3)
    return lambda: graph.claim(held, job="heir")


def in_a_transaction(graph, keep):
    request = Request("node/core")

    def call():
        with graph.transaction() as step:
            graph.release("small")
            graph.remove("node1")
            graph.allocate(request)
            if not keep:
                step.rollback()

    return call


def bound(method, *args, **options):
    return lambda graph: lambda: getattr(graph, method)(*args, **options)


def with_no_spare_gpu(method, *args):
    """The gang then has no room to be repaired in."""

    def prepare(graph):
        graph.allocate("gpu=0.5", job="last", under="/cluster0/rack0/node2/gpu1")
        return bound(method, *args)(graph)

    return prepare


def on_queue(method, *args, policy="conservative", order=None, **options):
    """Jobs that start, are promised a start, wait for one with no limit, and are stuck."""
    requests = [LARGE, GANG, TEAM, "node=5", "node=7", Request("slot=2/core", duration=5), "core"]

    def prepare(graph):
        queue = Queue(graph, policy, order=order)
        for job, request in enumerate(requests):
            queue.submit(request, job=job)
        return bound(method, *args, **options)(queue)

    return prepare


def preempting(graph):
    """In one pass a preemptor starts, another keeps its victim, and a third is given one."""
    graph.add("/cluster0", "shelf/node=3/fpga", hosts="elm[0-2]")
    teams = [Account(name, {"fpga": count}, parent="all") for name, count in (("a", 0), ("b", 3))]
    queue = Queue(graph, accounts=[Account("all"), *teams], preempt=True)
    request = Request("node/fpga", duration=9)
    for account, jobs in ("a", (0, 1, 2)), ("b", (3, 4)):
        for job in jobs:
            queue.submit(request, job=job, account=account)
        queue.schedule()
    graph.release(*queue.preemptions()[3])
    queue.submit(request, job=5, account="b")
    return queue.schedule


def on_vertex(path, attribute):
    def prepare(graph):
        vertex = graph[path]
        return lambda: getattr(vertex, attribute)

    return prepare


def on_job(job, method, *args):
    return lambda graph: bound(method, *args)(graph.jobs[job])


# Each takes a graph and returns the call, so that what is under test is that call alone.
CHANGES = {
    "add": bound("add", "/cluster0/rack1", "node=40/[core=2;disk]", properties={"new": ""}),
    "add under a leaf": bound("add", "/cluster0/rack0/node0/gpu1", "slice=2", down="health"),
    "add under a shared device": bound("add", "/cluster0/rack0/node2/gpu1", "lanes=4{unit:x}"),
    "allocate": bound("allocate", Request("node=2/[core;memory=2]", duration=5), policy="pack"),
    "allocate a gang": bound("allocate", Gang("core", 3, slices={"rack": 3}, duration=5)),
    "allocate a group": bound("allocate", Group({"a": "core=0.5", "b": Gang("gpu=0.2", "2-3")})),
    "allocate a range": bound("allocate", Gang("gpu=0.25", "2+", max_per={"node": 2}, duration=5)),
    "allocate exactly": bound("allocate", STAGGERED),
    "allocate fractions": bound("allocate", 'slot=2/gpu=0.125{requires:"fast or mem>40"}'),
    "allocate fractions exactly": bound("allocate", PUZZLE, under=3),
    "attach": bound("attach", rgraph.generate("shelf/node/core=2", ranks=[77])),
    "claim": claim_again,
    "claim a group": claim_a_group,
    "claim fractions": claim_fractions,
    "claim what is promised": lambda graph: partial(graph.claim, graph.jobs["promised"], job=1),
    "downtime": bound("downtime", "/cluster0/rack*/node[0-1]", 400, 500),
    "grow": bound("grow", "tenant", "[memory;gpu=0.1]"),
    "grow a gang": bound("grow", "gang", 1),
    "grow a group": bound("grow", "team", Gang("gpu=0.1", 2)),
    "mark_down": bound("mark_down", "/cluster0/*/*/gpu?", reason="recall"),
    "mark_up": bound("mark_up", "/cluster0/rack1/node4/*", source="health"),
    "move": bound("move", ["node0", "node4"], "/cluster0"),
    "move a leaf": bound("move", "/cluster0/rack0/node0/gpu1", "node5"),
    "release": bound("release", "small"),
    "release a group": bound("release", "team"),
    "release members": bound("release", "gang", members=[0, 2]),
    "release ranks": bound("release", "later", "0-1"),
    "remove": bound("remove", ["node0", "/cluster0/rack1/*/socket1"]),
    "remove a member's node": bound("remove", 0),
    "remove a shared device": bound("remove", "/cluster0/rack0/node2/gpu*"),
    "remove_property": bound("remove_property", "all", "fast"),
    "repair": bound("repair", "gang"),
    "repair a group": bound("repair", "team", sources=["drain"]),
    "reserve a group": bound("reserve", Group({"a": "node=3/gpu=2", "b": "core=0.5"}, duration=5)),
    "reserve": bound("reserve", Request(LARGE, constraints={"not": [{"hostlist": ["node9"]}]})),
    "resize": bound("resize", "0-5", "memory", 2),
    "schedule": on_queue("schedule"),
    "schedule with backfill": on_queue("schedule", policy="easy"),
    "schedule in an order": on_queue("schedule", order=lambda entry, now: -entry.job),
    "schedule with preemption": preempting,
    "set_end": bound("set_end", "small", 150),
    "set_property": bound("set_property", "/cluster0/*/*/gpu0", "model", "x"),
    "set_usage": bound("set_usage", "4-5", {"core": 9, "fpga": 1}, job="pod"),
    "start": bound("start", "later"),
    "transaction": partial(in_a_transaction, keep=True),
    "rollback": partial(in_a_transaction, keep=False),
    # These book or lift promises, and then roll that back.
    "estimates": on_queue("estimates"),
    "explain a waiting job": on_queue("explain", 1),
    "victims": bound("victims", "node=4/core=4", {"small": 1, "gang": 2, "later": 1}),
    "victims beside a debt": bound("victims", "node/gpu=2", {"pod": 1, "later": 1}, under=5),
    # These release the broken members, and then roll that back.
    "explain a repair": with_no_spare_gpu("explain", Repair("gang")),
    "match a repair": bound("match", Repair("gang", sources=["admin"])),
    "victims for a repair": with_no_spare_gpu("victims", Repair("gang"), {"last": 1, "team": 2}),
}
QUESTIONS = {
    "check": bound("check"),
    "copy": bound("copy"),
    "count": bound("count", "core", "free", under="/cluster0/rack?"),
    "count fractions": bound("count", "gpu", "free", fractional=True),
    "count_by_rank": bound("count_by_rank", "gpu"),
    "diff": lambda graph: partial(rgraph.diff, graph, rgraph.generate(SHAPE)),
    "explain": bound("explain", "node=6/gpu"),
    "explain a gang": bound("explain", Gang("node", 3, within="rack")),
    "explain a group": bound("explain", Group({"a": "node=2/gpu=2", "b": HALVES}, within="rack")),
    "explain fractions": bound("explain", "node/gpu=2{fraction:0.9,requires:mem}"),
    "find": bound("find", "/*/*/node[1,2]", type="core"),
    "find matching": bound("find", matching="status=down or property=fast"),
    "jobs_on": bound("jobs_on", "node[0-3]"),
    "match": bound("match", Request("slot=3/core=1+", duration=5)),
    "match by fragmentation": bound("match", "gpu=0.25", policy=LeastFragmentation(["gpu=0.75"])),
    "match by scores": bound("match", Request("node=2/core", duration=5), policy=numpy.arange(6)),
    "match rivals": bound("match", Request("[slot/node/gpu;slot/[node;core]]", duration=5)),
    "match later": bound("match", LARGE, reserve=True),
    "outages": lambda graph: lambda: graph.outages,
    "pickle": lambda graph: lambda: pickle.dumps(graph),
    "repr": lambda graph: lambda: repr(graph),
    "satisfiable": bound("satisfiable", "slot=2/node/gpu"),
    "show": lambda graph: lambda: rgraph.show(graph),
    "to_jgf": bound("to_jgf"),
    "to_r": bound("to_r"),
    "children": on_vertex("node0", "children"),
    "why_down": on_vertex("/cluster0/rack1/node4/socket0/core0", "why_down"),
}
READINGS = {  # of an allocation, which takes no notice of what happens to its graph
    "ids": on_job("small", "ids", "core"),
    "amount": on_job("team", "amount", "gpu"),
    "parts": lambda graph: partial(attrgetter("parts", "slots"), graph.jobs["team"]),
    "vertices": on_job("gang", "vertices"),
    "text": on_job("later", "to_text"),
    "its pickle": lambda graph: partial(pickle.dumps, graph.jobs["gang"]),
    "its R": on_job("small", "to_r"),
    "its JGF": on_job("gang", "to_jgf"),
}
CALLS = CHANGES | QUESTIONS | READINGS


def wreck(graph):
    """Free every row that a call could be looking at, and make every array move."""
    for job in [*graph.jobs, "work"]:
        graph.release(job)
    graph.add("/cluster0", "pod=30/node=4/[core=2;tpu]")
    graph.allocate("node=100/tpu")
    graph.remove("/cluster0/*")
    graph.add("/cluster0", "node=2/core", hosts="node[0-1]")


def is_broken(graph):
    """Whether it refuses every call, because a change was cut short."""
    try:
        graph.count("node")
    except rgraph.RGraphError as error:
        return "can't be trusted" in str(error)
    return False


def plain(result):
    """What a call gave, in a form that is equal for equal graphs."""
    if isinstance(result, rgraph.Graph):
        return pickle.dumps(result)
    if isinstance(result, rgraph.Allocation):
        return repr(result), result.to_text()
    return repr(result)

"""A small graph with some of everything in it, and one call of each kind to make on it."""

import pickle
from functools import partial

import numpy

import rgraph
from rgraph import Gang, Request

SHAPE = "rack=2/node=3/[socket=2/core=2;gpu=2;memory=8{unit:GB}]"
GANG = Gang("node/gpu", 2, within="rack", leader="core", duration=50)
LARGE = Request("node=5/core=4", duration=20)
# Only the exact search finds that each member must have another pair of the three nodes.
STAGGERED = Gang("node=2/memory=4", 3, duration=5, constraints={"ranks": ["2-4"]})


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
    return graph


def claim_again(graph):
    """It divides resources among a gang's members."""
    document = rgraph.generate(SHAPE).allocate(Gang("gpu", 2, constraints={"ranks": ["3"]})).to_r()
    return lambda: graph.claim(document, job="heir", request=Gang("gpu", 2))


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
    "allocate": bound("allocate", "node=2/[core;memory=2]", policy="pack"),
    "allocate a gang": bound("allocate", Gang("core", 3, slices={"rack": 3}, duration=5)),
    "allocate exactly": bound("allocate", STAGGERED),
    "attach": bound("attach", rgraph.generate("shelf/node/core=2", ranks=[77])),
    "claim": claim_again,
    "downtime": bound("downtime", "/cluster0/rack*/node[0-1]", 400, 500),
    "mark_down": bound("mark_down", "/cluster0/*/*/gpu?", reason="recall"),
    "mark_up": bound("mark_up", "/cluster0/rack1/node4/*", source="health"),
    "move": bound("move", ["node0", "node4"], "/cluster0"),
    "move a leaf": bound("move", "/cluster0/rack0/node0/gpu1", "node5"),
    "release": bound("release", "small"),
    "release ranks": bound("release", "later", "0-1"),
    "remove": bound("remove", ["node0", "/cluster0/rack1/*/socket1"]),
    "remove a member's node": bound("remove", 0),
    "remove_property": bound("remove_property", "all", "fast"),
    "repair": bound("repair", "gang"),
    "reserve": bound("reserve", Request(LARGE, constraints={"not": [{"hostlist": ["node9"]}]})),
    "resize": bound("resize", "0-5", "memory", 2),
    "set_end": bound("set_end", "small", 150),
    "set_property": bound("set_property", "/cluster0/*/*/gpu0", "model", "x"),
    "set_usage": bound("set_usage", "4-5", {"core": 9, "fpga": 1}, job="pod"),
    "start": bound("start", "later"),
    "transaction": partial(in_a_transaction, keep=True),
    "rollback": partial(in_a_transaction, keep=False),
}
QUESTIONS = {
    "check": bound("check"),
    "copy": bound("copy"),
    "count": bound("count", "core", "free", under="/cluster0/rack?"),
    "count_by_rank": bound("count_by_rank", "gpu"),
    "diff": lambda graph: partial(rgraph.diff, graph, rgraph.generate(SHAPE)),
    "explain": bound("explain", "node=6/gpu"),
    "explain a gang": bound("explain", Gang("node", 3, within="rack")),
    "find": bound("find", "/*/*/node[1,2]", type="core"),
    "find matching": bound("find", matching="status=down or property=fast"),
    "jobs_on": bound("jobs_on", "node[0-3]"),
    "match": bound("match", "slot=3/core=1+"),
    "match by scores": bound("match", "node=2/core", policy=numpy.arange(6)),
    "match rivals": bound("match", Request("[slot=2/node/gpu;slot/[node;core]]", duration=5)),
    "match later": bound("match", LARGE, reserve=True),
    "outages": lambda graph: lambda: graph.outages,
    "pickle": lambda graph: lambda: pickle.dumps(graph),
    "repr": lambda graph: lambda: repr(graph),
    "satisfiable": bound("satisfiable", "slot=2/node/gpu"),
    "show": lambda graph: lambda: rgraph.show(graph),
    "to_jgf": bound("to_jgf"),
    "to_r": bound("to_r"),
    "victims": bound("victims", "node=4/core=4", {"small": 1, "gang": 2, "later": 1}),
    "children": on_vertex("node0", "children"),
    "why_down": on_vertex("/cluster0/rack1/node4/socket0/core0", "why_down"),
}
READINGS = {  # of an allocation, which takes no notice of what happens to its graph
    "ids": on_job("small", "ids", "core"),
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

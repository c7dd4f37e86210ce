"""No use of the API crashes, and a call that raises has changed nothing."""

import gc
import inspect
import pickle
from contextlib import suppress
from enum import Enum
from math import inf, nan

import numpy
import pytest
from support.busy import GANG, busy_graph, wreck

import rgraph
from rgraph import Allocation, Gang, Graph, Hostlist, IdSet, Request, RGraphError, Vertex

# Arguments that work, for each method of a graph.
GOOD = {
    "__contains__": {"where": "node0"},
    "__getitem__": {"where": "node0"},
    "add": {"parent": "/cluster0", "shape": "node=2/core"},
    "allocate": {"request": "core"},
    "attach": {"other": rgraph.generate("shelf")},
    "check": {},
    "claim": {"resources": busy_graph().allocate("node/memory=2"), "job": "new"},
    "copy": {},
    "count": {"type": "core"},
    "count_by_rank": {"type": "core"},
    "downtime": {"where": 3, "start": 5, "end": 9},
    "explain": {"request": "node=9"},
    "find": {},
    "grow": {"job": "gang", "more": 1},
    "jobs_on": {"where": "0-2"},
    "mark_down": {"where": "0-2"},
    "mark_up": {"where": "0-2"},
    "match": {"request": "core", "reserve": True},
    "move": {"where": "node0", "parent": "/cluster0"},
    "release": {"job": "small"},
    "remove": {"where": "0-2"},
    "remove_property": {"where": "0-2", "name": "fast"},
    "repair": {"job": "gang"},
    "reserve": {"request": "node=2"},
    "resize": {"where": "0-2", "type": "memory", "total": 5},
    "satisfiable": {"request": "node=2"},
    "save": {"path": "graph.json"},
    "set_end": {"job": "small", "end": 70},
    "set_property": {"where": "0-2", "name": "slow"},
    "set_usage": {"where": 3, "amounts": {"core": 1}, "job": "pod"},
    "start": {"job": "later"},
    "to_jgf": {},
    "to_networkx": {},
    "to_r": {},
    "transaction": {},
    "victims": {"request": "node=4", "candidates": {"small": 1, "gang": 1}},
}


class MineError(Exception):
    pass


class Treacherous:
    """Passes for a number, an iterable and a mapping, and does something else when it is read."""

    def __init__(self, action, number=1, items=()):
        self.action, self.number, self.pairs = action, number, items

    def __index__(self):
        self.action()
        return self.number

    def __float__(self):
        return float(self.__index__())

    def __iter__(self):
        yield self.number
        self.action()

    def items(self):
        yield from self.pairs
        self.action()


class Spiteful(str):
    __slots__ = ()

    def refuse(self, *others):
        raise MineError

    __eq__ = __hash__ = __str__ = __repr__ = __iter__ = __len__ = __contains__ = refuse


def fail():
    raise MineError


def junk():
    loop, other, gone = [], rgraph.generate("node/core"), busy_graph()
    loop.append(loop)
    stale = gone["node0"]
    gone.remove(stale)
    return [
        *(None, True, Ellipsis, object(), int, dict, len, b"0", bytearray(2), 1j),
        *(
            -1,
            0,
            2**31,
            2**32 - 1,
            2**62,
            2**63 - 1,
            2**63,
            2**64,
            -(2**63),
            1 - 10**4299,
            10**4299,
        ),
        *(0.5, -0.0, 5e-324, 1e308, inf, -inf, nan),
        *("", " ", "\0", "\ud800", "/", "//", "/*/[", "é" * 5000, "-1", "0-4000000000"),
        *([], [None], [[0]], [0, "nowhere"], loop, (), {}, {None: None}, {"core": nan}, {0}),
        *(range(-1, 2), range(2**70), IdSet("0-4000000000"), Hostlist("node[0-999999999]")),
        *(numpy.zeros(6), numpy.zeros((6, 1)), numpy.array(3), numpy.array([]), numpy.int8(3)),
        *(other, other["node0"], other.allocate("core"), stale, GANG, Graph.__new__(Graph)),
        *(Treacherous(fail), [0, Treacherous(fail)], Spiteful("core"), [Spiteful("node0")]),
    ]


def parameters(name):
    if name.startswith("__"):
        return list(GOOD[name])
    return [each for each in inspect.signature(getattr(Graph, name)).parameters if each != "self"]


def call(graph, name, /, **changes):
    arguments = GOOD[name] | changes
    method = getattr(graph, name)
    return method(*arguments.values()) if name.startswith("__") else method(**arguments)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_method_of_a_graph_is_tried_here():
    methods = {name for name in dir(Graph) if name[0] != "_" and callable(getattr(Graph, name))}
    assert methods <= GOOD.keys()
    for name in GOOD:
        call(busy_graph(), name)


@pytest.mark.parametrize(
    ("name", "parameter"), [(name, each) for name in GOOD for each in parameters(name)]
)
def test_any_argument_works_or_is_refused_with_nothing_changed(name, parameter):
    original = busy_graph()
    before, messages = pickle.dumps(original), []
    for i, value in enumerate(junk()):
        if parameter == "path" and isinstance(value, str):
            continue  # the file system has its own errors
        if parameter == "reserve" and isinstance(value, numpy.ndarray):
            continue  # and so has numpy, for what is neither true nor false
        graph = original.copy()
        try:
            repr(call(graph, name, **{parameter: value}))
        except (RGraphError, MineError) as error:
            messages.append(str(error))
            assert pickle.dumps(graph) == before, i
        except Exception as error:
            error.add_note(f"junk()[{i}]")
            raise
        else:
            if (after := pickle.dumps(graph)) != before:
                graph.check()
                assert pickle.dumps(pickle.loads(after)) == after, i
    assert [each for each in messages if len(each) > 300 or "\n" in each] == []


@pytest.mark.parametrize("attribute", ["now", "expiration"])
def test_a_time_is_set_or_refused(attribute):
    for value in junk():
        graph = busy_graph()
        with suppress(RGraphError, MineError):
            setattr(graph, attribute, value)
        graph.reserve("node=6")
        graph.explain("node=6")
        pickle.loads(pickle.dumps(graph)).check()


def test_the_values_and_mappings_take_any_argument():
    graph = busy_graph()
    held, ids, hosts = graph.jobs["gang"], IdSet("1-3"), Hostlist("a[1-3]")
    before = pickle.dumps(graph)
    takers = [IdSet, Hostlist, ids.isdisjoint, ids.__contains__, hosts.__contains__]
    takers += [held.ids, held.amount, held.vertices, held.to_text, held.__eq__, graph[0].__eq__]
    takers += [graph.jobs.get, graph.jobs.__contains__, graph.by_rank.get, rgraph.generate]
    takers += [lambda other: rgraph.diff(graph, other), lambda policy: Graph(policy=policy)]
    for take in takers:
        for value in junk():
            with suppress(RGraphError, MineError):
                take(value)
    assert pickle.dumps(graph) == before


@pytest.mark.parametrize(
    ("name", "parameter"), [(name, each) for name in GOOD for each in parameters(name)]
)
def test_an_argument_may_change_the_graph_while_it_is_read(name, parameter):
    for wrap in (lambda value: value, lambda value: ["node0", value]):
        graph, entered = busy_graph(), []

        def reenter(graph=graph, entered=entered):
            if not entered:
                entered.append(False)
                wreck(graph)
                entered[0] = True

        with suppress(RGraphError):
            call(graph, name, **{parameter: wrap(Treacherous(reenter))})
        assert all(entered)
        graph.check()


def test_a_call_sees_what_its_arguments_have_done():
    graph = rgraph.generate("node=2/core")
    graph.mark_down([0, Treacherous(lambda: graph.add("/cluster0", "node"), number=2)])
    assert graph.down == IdSet("0,2")
    with pytest.raises(rgraph.UnknownResourceError, match="no rank 0"):
        graph.mark_up([0, Treacherous(lambda: graph.remove(0), number=2)])
    assert graph.down == IdSet(2)


def reading(vertex):
    return vertex.type, vertex.name, vertex.id, vertex.rank, vertex.size, vertex.path, hash(vertex)


def test_a_removed_vertex_still_describes_itself_and_is_refused_as_a_place():
    graph = busy_graph()
    vertices = graph.find("/cluster0/*")
    before = [(reading(vertex), vertex.parent) for vertex in vertices]
    wreck(graph)
    assert [(reading(vertex), vertex.parent) for vertex in vertices] == before
    for vertex in vertices:
        assert (vertex.children, vertex.why_down, vertex.is_up) == ([], [], False)
        assert vertex not in graph
    graph.allocate(rgraph.Gang("core", 1), job="gang")  # for `grow`
    for name in GOOD:
        for parameter in {"where", "under", "parent"} & set(parameters(name)):
            if name != "__contains__":
                with pytest.raises(rgraph.UnknownResourceError, match="has been removed"):
                    call(graph, name, **{parameter: vertices[-1]})


def test_vertices_and_allocations_outlive_every_other_reference_to_their_graph():
    graph = busy_graph()
    graph._cycle = graph, graph["node0"], graph.jobs["gang"]
    vertex, held = graph["node1"], graph.jobs["small"]
    before = reading(vertex), held.to_r()
    del graph
    gc.collect()
    assert (reading(vertex), held.to_r()) == before


def test_a_graph_may_change_in_a_loop_over_it():
    graph = busy_graph()
    for job in graph.jobs:
        graph.release(job)
        graph.allocate("core")
    assert list(graph.jobs) == [1, 2, 3, 4, 5, 6, 7]
    for rank in graph.by_rank:
        graph.remove(rank)
        graph.add("/cluster0", "node=20/core")
    assert graph.ranks == IdSet("6-125")
    for vertex in graph.find(type="core"):
        graph.remove(vertex.parent)
    assert not graph.ranks
    graph.check()


def test_a_loop_over_items_is_told_if_one_has_gone_before_its_turn():
    graph = busy_graph()
    items = iter(graph.jobs.items())
    next(items)
    graph.release("small")
    with pytest.raises(rgraph.UnknownJobError, match="small"):
        next(items)


@pytest.mark.parametrize("kind", [Vertex, Allocation])
def test_handles_come_only_from_a_graph(kind):
    for arguments in [(), (None,), (busy_graph(), None), (None, None)]:
        with pytest.raises(TypeError):
            kind(*arguments)
    with pytest.raises(TypeError):
        object.__new__(kind)


def test_a_graph_that_was_never_initialised_is_empty():
    for name in GOOD:
        graph = Graph.__new__(Graph)
        with suppress(RGraphError):
            call(graph, name)
        graph.check()
        assert not graph.ranks


def test_objects_cannot_be_initialised_again():
    graph, request = busy_graph(), Request("core")
    before = pickle.dumps(graph)
    with pytest.raises(TypeError):
        request.__init__("node")
    with pytest.raises(TypeError):
        graph.__setstate__(graph.__getstate__())
    assert pickle.dumps(graph) == before
    assert graph.match(request).amount("core") == 1


@pytest.mark.parametrize("kind", [Request, Gang])
def test_a_request_that_was_never_initialised_is_refused(kind):
    with pytest.raises(TypeError, match="never initialised"):
        busy_graph().allocate(kind.__new__(kind))


def test_a_subclass_of_str_is_read_as_its_text():
    class Host(str, Enum):  # noqa: UP042  # its str() is "Host.FIRST"
        FIRST = "node0"
        RANKS = "1-2"

    assert list(Hostlist([Host.FIRST])) == list(Hostlist(Host.FIRST)) == ["node0"]
    assert Host.FIRST in Hostlist("node[0-1]")
    assert IdSet(Host.RANKS) == IdSet([1, 2])

"""Pairs a model with a real graph: their vertices, their values and their transactions."""

import pickle
from collections import Counter
from functools import partial
from operator import attrgetter

import numpy
import pytest

import rgraph
from model.gangs import Gang
from model.groups import Group
from model.jobs import Crew, Job
from model.memo import forget, remembered
from model.policies import Scores, Workload
from model.requests import Request
from model.scheduler import Scheduler
from model.tree import WHOLE, Vertex, to_jgf

identity = attrgetter("type", "name", "id", "rank", "size", "unit", "path")


class Pairing:
    def __init__(self, model, graph):
        self.model = model
        self.graph = graph
        self.original = None  # what the graph was copied from, while that gets the same calls
        self.transactions = []  # for each open one: it, a way to restore the model, and a copy
        self.log = []  # the calls made on the graph
        self.tally = Counter()  # how they came out
        self.handles = {}  # from the model's vertices, removed ones included
        self.vertices = {}  # and back
        self._pair_all()

    @classmethod
    def load(cls, root, policy="lonode"):
        return cls(Scheduler(root, policy), rgraph.load(to_jgf(root), policy=policy))

    @classmethod
    def generate(cls, shape, policy="lonode", **options):
        model = Scheduler(Vertex("cluster", 0), policy)
        model.add("/cluster0", shape, **options)
        return cls(model, rgraph.generate(str(shape), policy=policy, **options))

    def switch_to(self, copy, keep_original):
        self.log.append(("switch to a copy", keep_original))
        self.graph, self.original = copy, self.graph if keep_original else None
        self._pair_all()

    def begin(self):
        self.log.append("begin")
        before = self.model.remember(), self.graph.copy()
        self.transactions.append((self.graph.transaction().__enter__(), *before))

    def end(self, is_failure=False):
        """Leave the innermost transaction, normally or as an exception would."""
        self.log.append(("end", is_failure))
        transaction, *before = self.transactions.pop()
        transaction.__exit__(*((KeyError, KeyError(), None) if is_failure else (None,) * 3))
        self.tally["transaction failed" if is_failure else "transaction committed"] += 1
        if is_failure:
            self._go_back(*before)

    def rollback(self, depth):
        """Roll any open transaction back. It and those inside it stay open."""
        self.log.append(("rollback", depth))
        transaction, *before = self.transactions[depth]
        transaction.rollback()
        self.transactions[depth:] = [(each, *before) for each, *_ in self.transactions[depth:]]
        self.tally["transaction rolled back"] += 1
        self._go_back(*before)

    def _go_back(self, restore, copy):
        """From here on the graph must answer as its copy from before the transaction does."""
        restore()
        assert pickle.dumps(self.graph) == pickle.dumps(copy)
        self.original = copy.copy()

    # Between the model's values and the graph's

    def _pair_all(self):
        self._pair(self.model.top.children, self.graph.find()[:1])

    def _pair(self, vertices, handles):
        for vertex, handle in zip(vertices, handles, strict=True):
            if vertex.is_node and vertex.own_rank is None:
                assert handle.rank not in self.model.ranks
                vertex.own_rank = handle.rank
                forget()
            if vertex.id is None:
                vertex.id, vertex.name = handle.id, f"{vertex.type}{handle.id}"
                forget()
            assert identity(handle) == identity(vertex)
            assert self.vertices.setdefault(handle, vertex) is vertex
            self.handles[vertex] = handle
            self._pair(vertex.children, handle.children)

    def read(self, allocation):
        """An Allocation as one of the model's jobs."""
        held = Counter({self.vertices[handle]: handle.size for handle in allocation.vertices()})
        types = {vertex.type for vertex in held}
        shared = frozenset(type for type in types if isinstance(allocation.amount(type), float))
        if shared or any(vertex.divisible for vertex in held):
            held = self._read_units(allocation, held, shared)
        kind = "reserved" if allocation.reserved else "running"
        return Job(held, allocation.start, allocation.end, kind)

    def _read_units(self, allocation, listed, shared):
        """JGF is slow to write, so that of an equal Allocation of the same vertices will do.

        But equality goes by paths, and takes fractions that add up to 1 for a whole device.
        """
        known = _readings(self.graph, shared, *listed)
        if (held := known.get(allocation)) is None:
            held = self._read_jgf(allocation, listed)
            has_all = any(n == v.size and v.owner.type in shared for v, n in held.items())
            if not has_all and len({(v.path, v.rank) for v in listed}) == len(listed):
                known[allocation] = held
        return held.copy()

    def _read_jgf(self, allocation, listed):
        """Only it has the units of each vertex. It lists a vertex after all that is under it."""
        outline = {each for vertex in listed for each in vertex.lineage()}

        def below(parent):
            children = [child for child in parent.children if child in outline]
            return [each for child in children for each in (*below(child), child)]

        held, nodes = Counter(), allocation.to_jgf()["graph"]["nodes"]
        for vertex, node in zip(below(self.model.top), nodes, strict=True):
            written = node["metadata"]
            if "fraction" in written:
                held[vertex.share] = round(written["fraction"] * WHOLE)
            elif written.get("exclusive"):
                held[vertex] = written.get("size", 1)
        return held

    def read_members(self, allocation):
        return [self.read(member).held for member in allocation.members]

    def read_crews(self, allocation, request):
        """The crews of what was granted for a request. A gang's has the size that it got."""
        if isinstance(request, Group):
            assert list(allocation.parts) == list(request.parts)
            pairs = zip(allocation.parts.items(), request.parts.values(), strict=True)
            return {name: self._read_crew(held, part) for (name, held), part in pairs}
        return {None: self._read_crew(allocation, request)} if isinstance(request, Gang) else {}

    def _read_crew(self, allocation, request):
        members = self.read_members(allocation)
        if isinstance(request, Gang):
            assert len(members) - bool(request.leader) in request.counts()
            request = request.sized(len(members))
        return Crew(request, members)

    def read_seats(self, allocation):
        """The members of each crew, by its name."""
        parts = allocation.parts or {None: allocation}
        return {name: self.read_members(part) for name, part in parts.items()}

    def on_graph(self, method, *args, **options):
        """Call a method of the graph, or a function of it. Any original must answer alike."""
        self.log.append((method, args, options))
        if self.original is None:
            return _invoke(self.graph, self.handles, method, args, options)
        handles = self._handles_in(self.original)
        try:
            result = _invoke(self.graph, self.handles, method, args, options)
        except rgraph.RGraphError as error:
            with pytest.raises(type(error)):
                _invoke(self.original, handles, method, args, options)
            raise
        assert _plain(_invoke(self.original, handles, method, args, options)) == _plain(result)
        return result

    def _handles_in(self, copy):
        counterparts = dict(zip(self.graph.find(), copy.find(), strict=True))
        return {vertex: counterparts.get(each) for vertex, each in self.handles.items()}

    def ask_copy(self, copy, method, request, options):
        handles = self._handles_in(copy) if options.get("under") is not None else {}
        return _invoke(copy, handles, method, [request], options)

    # Calls

    def call(self, method, *args, **options):
        """Make a call that has only one right answer, which may be an error."""
        return self.compare(
            method,
            lambda: getattr(self.model, method)(*args, **options),
            lambda: self.on_graph(method, *args, **options),
        )

    def compare(self, name, on_model, on_graph):
        try:
            expected = on_model()
        except rgraph.RGraphError as error:
            with pytest.raises(type(error)):
                on_graph()
            self.tally[f"{name} raised"] += 1
            return
        actual = on_graph()
        if isinstance(expected, set):  # the manual gives no order
            assert Counter(actual) == Counter(expected)
        elif isinstance(actual, rgraph.Allocation):
            assert self.read(actual) == expected
        else:
            assert actual == real(expected, self.handles)
        self.tally[f"{name} answered" if actual else name] += 1


@remembered
def _readings(graph, shared_types, *vertices):
    return {}


def _invoke(graph, handles, method, args, options):
    options = {name: real(value, handles) for name, value in options.items()}
    call = partial(method, graph) if callable(method) else getattr(graph, method)
    return call(*(real(arg, handles) for arg in args), **options)


def real(value, handles):
    """A graph's form of one of the model's values."""
    match value:
        case Vertex():
            return handles[value]
        case Request() | Gang() | Group():
            return value.compiled
        case Scores():
            return numpy.array(value.values)
        case Workload(requests, None):
            return rgraph.LeastFragmentation(real(requests, handles))
        case Workload(requests, weights):
            pairs = zip(real(requests, handles), weights, strict=True)
            return rgraph.LeastFragmentation(dict(pairs))
        case list():
            return [real(item, handles) for item in value]
    return value


def _plain(result):
    """A graph's answer, in a form that can equal another graph's."""
    if isinstance(result, list):
        return [_plain(item) for item in result]
    if isinstance(result, rgraph.Explanation):  # its details may show what has been removed
        return result.verdict
    return identity(result) if isinstance(result, rgraph.Vertex) else result

"""A model and a real graph side by side. Each call goes to both, and the answers must agree."""

from collections import Counter, defaultdict
from contextlib import suppress
from operator import attrgetter

import pytest

import rgraph
from model.cluster import STATES, Cluster, Job
from model.matching import OpenToChoiceError
from model.policies import ORDERS
from model.requests import Request
from model.tree import Vertex, to_jgf
from model.validity import check_grant
from rgraph import IdSet

identity = attrgetter("type", "name", "id", "rank", "size", "unit", "path")


class Twin:
    def __init__(self, model, graph):
        self.model = model
        self.graph = graph
        self.log = []  # the calls made on the graph
        self.tally = Counter()  # how the calls came out
        self.handles = {}  # from the model's vertices, removed ones included
        self.vertices = {}  # and back
        self._pair(model.top.children, graph.find()[:1])

    @classmethod
    def load(cls, root, policy="lonode"):
        return cls(Cluster(root, policy), rgraph.load(to_jgf(root), policy=policy))

    @classmethod
    def generate(cls, shape, policy="lonode", **options):
        model = Cluster(Vertex("cluster", 0), policy)
        model.add("/cluster0", shape, **options)
        return cls(model, rgraph.generate(str(shape), policy=policy, **options))

    def _pair(self, vertices, handles):
        for vertex, handle in zip(vertices, handles, strict=True):
            if vertex.is_node and vertex.own_rank is None:
                assert handle.rank not in self.model.ranks
                vertex.own_rank = handle.rank
            if vertex.id is None:
                vertex.id, vertex.name = handle.id, f"{vertex.type}{handle.id}"
            assert identity(handle) == identity(vertex)
            assert handle not in self.vertices
            self.handles[vertex], self.vertices[handle] = handle, vertex
            self._pair(vertex.children, handle.children)

    def _real(self, value):
        """The graph's form of one of the model's values."""
        match value:
            case Vertex():
                return self.handles[value]
            case Request():
                return value.compile()
            case list():
                return [self._real(item) for item in value]
        return value

    def _on_graph(self, method, *args, **options):
        self.log.append((method, args, options))
        options = {name: self._real(value) for name, value in options.items()}
        return getattr(self.graph, method)(*map(self._real, args), **options)

    def read(self, allocation):
        """An Allocation as one of the model's jobs."""
        held = Counter({self.vertices[handle]: handle.size for handle in allocation.vertices()})
        if pools := [vertex for vertex in held if vertex.divisible]:
            written = [node["metadata"] for node in allocation.to_jgf()["graph"]["nodes"]]
            sizes = [each.get("size", 1) for each in written if each.get("divisible")]
            held = Counter({**held, **dict(zip(pools, sizes, strict=True))})
        return Job(held)

    # Calls

    def call(self, method, *args, **options):
        """Make a call that has only one right answer, which may be an error."""
        try:
            expected = getattr(self.model, method)(*args, **options)
        except rgraph.RGraphError as error:
            with pytest.raises(type(error)):
                self._on_graph(method, *args, **options)
            self.tally[f"{method} raised"] += 1
            return error
        actual = self._on_graph(method, *args, **options)
        if isinstance(expected, set):  # the manual gives no order
            assert Counter(actual) == Counter(expected)
        else:
            assert actual == self._real(expected)
        self.tally[method] += 1
        return expected

    def add(self, parent, shape, **options):
        tops = self.model.add(parent, shape, **options)
        self._pair(tops, self._on_graph("add", parent, str(shape), **options))
        return tops

    def match(self, request, **options):
        found = self._on_graph("match", request, **options)
        job = found and self.read(found)
        if job:
            policy = options.get("policy") or self.model.policy
            check_grant(self.model.top, request, policy, self.model.room(), job.held)
        try:
            assert job in (self.model.matches(request, **options) or [None])
            self.tally["exact fit" if job else "exact refusal"] += 1
        except OpenToChoiceError:
            self.tally["open to choice"] += 1
        return job

    def satisfiable(self, request, **options):
        with suppress(OpenToChoiceError):
            self.call("satisfiable", request, **options)

    def allocate(self, request, job=None, **options):
        expected = self.match(request, **options)
        allocation = self._on_graph("allocate", request, job=job, **options)
        assert (allocation and self.read(allocation)) == expected
        if allocation:
            assert job in (None, allocation.job)
            self.model.admit(allocation.job, expected)
        return allocation

    def check_policies_agree(self, request):
        """A policy never decides whether there is a fit."""
        for policies in (ORDERS, ["lonodex", "hinodex", "firstnodex"]):
            answers = {self._on_graph("match", request, policy=each) is None for each in policies}
            assert len(answers) == 1

    # The whole state

    def check(self):
        self.graph.check()
        self._check_vertices()
        self._check_ranks()
        self._check_counts()
        assert set(self.graph.jobs) == set(self.model.jobs)
        for id, job in self.model.jobs.items():
            self._check_job(self.graph.jobs[id], job)

    def _check_vertices(self):
        vertices = self.model.vertices
        assert self.graph.find() == self._real(vertices)
        assert sorted(self.graph.outages) == sorted(self.model.outages)
        handles = self._real(vertices)
        assert [each.properties for each in handles] == [each.properties for each in vertices]

    def _check_ranks(self):
        graph, ranked = self.graph, self.model.ranked
        assert dict(graph.by_rank) == {vertex.rank: self.handles[vertex] for vertex in ranked}
        assert graph.ranks == IdSet(vertex.rank for vertex in ranked)
        assert graph.up == IdSet(vertex.rank for vertex in ranked if vertex.is_up)
        assert graph.down == graph.ranks - graph.up

    def _check_counts(self):
        census, ranks = self.model.census(), list(self.model.ranks)
        places = {vertex: (vertex.type, vertex.rank) for vertex in census}
        for state in STATES:
            units = {vertex: each[state] for vertex, each in census.items() if each[state]}
            assert self.graph.find(state=state) == [self.handles[vertex] for vertex in units]
            by_type = defaultdict(Counter)
            for vertex, amount in units.items():
                type, rank = places[vertex]
                by_type[type][rank] += amount
            for type in sorted({vertex.type for vertex in self.handles}):
                by_rank = by_type[type]
                assert self.graph.count(type, state) == by_rank.total()
                assert self.graph.count_by_rank(type, state).tolist() == [by_rank[r] for r in ranks]

    def _check_job(self, allocation, job):
        assert self.read(allocation) == job
        assert allocation.ranks == IdSet({vertex.rank for vertex in job.held} - {None})

    def check_allocation(self, allocation):
        """Every way of reading an Allocation, which costs too much to repeat at each step."""
        held = self.read(allocation).held
        vertices = [vertex for vertex in self.model.vertices if vertex in held]
        assert allocation.vertices() == self._real(vertices)
        hosts = [vertex.name for vertex in self.model.ranked if vertex.rank in allocation.ranks]
        assert list(allocation.hosts) == hosts
        for type in sorted({vertex.type for vertex in self.model.vertices}):
            of_type = [vertex for vertex in vertices if vertex.type == type]
            assert allocation.vertices(type) == self._real(of_type)
            assert allocation.amount(type) == sum(held[vertex] for vertex in of_type)
            numbered = [vertex for vertex in of_type if vertex.id >= 0]
            assert allocation.ids(type) == {
                rank: IdSet(vertex.id for vertex in numbered if vertex.rank == rank)
                for rank in {vertex.rank for vertex in numbered}
            }

    def check_handle(self, vertex):
        handle = self.handles[vertex]
        assert identity(handle) == identity(vertex)
        assert handle.parent == self.handles.get(vertex.parent)
        assert handle.children == self._real(vertex.children)
        assert handle.is_up == vertex.is_up
        why = [(each.path, *outage) for each in vertex.lineage() for outage in each.outages.items()]
        assert sorted(handle.why_down) == sorted(why)

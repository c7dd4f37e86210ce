"""A model and a real graph side by side. Each call goes to both, and the answers must agree."""

import pickle
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import combinations
from operator import attrgetter

import numpy
import pytest

import rgraph
from model.cluster import STATES
from model.gangs import Crew, Gang
from model.jobs import Job, Room
from model.matching import OpenToChoiceError
from model.policies import BY_ROOM, ORDERS, Scores, is_modelled, wants_whole_nodes
from model.requests import Request
from model.scheduler import Scheduler
from model.tree import Vertex, to_jgf
from model.validity import check_grant, check_members
from rgraph import IdSet

identity = attrgetter("type", "name", "id", "rank", "size", "unit", "path")


class Twin:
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
            if vertex.id is None:
                vertex.id, vertex.name = handle.id, f"{vertex.type}{handle.id}"
            assert identity(handle) == identity(vertex)
            assert self.vertices.setdefault(handle, vertex) is vertex
            self.handles[vertex] = handle
            self._pair(vertex.children, handle.children)

    def read(self, allocation):
        """An Allocation as one of the model's jobs."""
        held = Counter({self.vertices[handle]: handle.size for handle in allocation.vertices()})
        if pools := [vertex for vertex in held if vertex.divisible]:
            written = [node["metadata"] for node in allocation.to_jgf()["graph"]["nodes"]]
            sizes = [each.get("size", 1) for each in written if each.get("divisible")]
            held = Counter({**held, **dict(zip(pools, sizes, strict=True))})
        kind = "reserved" if allocation.reserved else "running"
        return Job(held, allocation.start, allocation.end, kind)

    def read_members(self, allocation):
        return [self.read(member).held for member in allocation.members]

    def on_graph(self, method, *args, **options):
        """Make a call on the graph. Its original, if it has one, must answer alike."""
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

    def _ask_copy(self, copy, method, request, options):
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
            assert actual == _real(expected, self.handles)
        self.tally[f"{name} answered" if actual else name] += 1

    def set_time(self, name, value):
        self.on_graph("__setattr__", name, value)
        setattr(self.model, name, max(value, self.model.now) if name == "now" else value)

    def set_policy(self, name):
        self.on_graph("__setattr__", "policy", name)
        self.model.policy = name

    def add(self, parent, shape, **options):
        tops = self.model.add(parent, shape, **options)
        self._pair(tops, self.on_graph("add", parent, str(shape), **options))
        return tops

    def attach(self, root):
        self.log.append(root.sketch())
        self.on_graph("attach", rgraph.load(to_jgf(root)))
        self.model.attach(root)
        self._pair_all()

    def downtime(self, where, start, end, job=None):
        window = self.model.downtime(where, start, end)
        id = self.on_graph("downtime", where, start, end, job=job)
        assert job in (None, id)
        self.model.admit(id, window)

    def match(self, request, **options):
        found = self.on_graph("match", request, **options)
        policy = options.get("policy") or self.model.policy
        job = found and self._read_grant(found, request, policy, options.get("under"))
        what = "gang" if isinstance(request, Gang) else "exactly"
        try:
            allowed = self.model.matches(request, **options) or [None]
        except OpenToChoiceError:
            self.tally["gang open to choice" if what == "gang" else "open to choice"] += 1
            return job
        if not is_modelled(policy) or any(each and each.held is None for each in allowed):
            assert (job and job.start) == (allowed[0] and allowed[0].start)
        else:
            assert job in allowed
        self.tally[f"{what} {job.kind if job else 'refused'}"] += 1
        return job

    def _read_grant(self, allocation, request, policy, under):
        job, top = self.read(allocation), self.model.top
        room = self.model.limit(self.model.room(job.start, job.end), under)
        assert job.end == self.model.end_of(job.start, request.duration)
        if isinstance(request, Gang):
            members = self.read_members(allocation)
            check_members(top, request, policy, room, members, range(len(members)))
            assert sum(members, Counter()) == job.held
            job.crew = Crew(request, members, wants_whole_nodes(policy))
        else:
            check_grant(top, request, policy, room, job.held)
        return job

    def allocate(self, request, job=None, reserve=False, **options):
        expected = self.match(request, reserve=reserve, **options)
        allocation = self.on_graph(
            "reserve" if reserve else "allocate", request, job=job, **options
        )
        assert (allocation and self.read(allocation)) == expected
        if allocation:
            assert job in (None, allocation.job)
            expected.duration = request.duration
            self.model.admit(allocation.job, expected)
        return allocation

    def repair(self, id):
        job, model = self.model.job(id), self.model
        crew, broken = job.crew, job.crew.broken
        repaired = self.on_graph("repair", id)
        self.tally[f"repair {'needless' if not broken else 'made' if repaired else 'refused'}"] += 1
        with suppress(OpenToChoiceError):
            assert bool(repaired) == (not broken or model.can_repair(job))
        if repaired and broken:
            members, policy = self.read_members(repaired), model.policy_for_repair(job)
            assert all(members[i] == old for i, old in enumerate(crew.members) if i not in broken)
            check_members(model.top, crew.gang, policy, model.room_for_repair(job), members, broken)
            model.replace_members(job, members)
        assert repaired is None or repaired == self.graph.jobs[id]

    def replay_gang(self, id, document, **times):
        """Release a gang that is whole, and claim it from a document that has no members."""
        job = self.model.job(id)
        gang = job.crew.gang
        self.on_graph("release", id)
        claimed = self.on_graph("claim", document, job=id, request=gang, **times)
        members = self.read_members(claimed)
        check_members(self.model.top, gang, "lonode", Room(), members, range(len(members)))
        assert sum(members, Counter()) == job.held
        job.crew = Crew(gang, members, whole_nodes=False)
        self.tally["gang replayed"] += 1

    def victims(self, request, costs, **options):
        """The list is enough and has no job to spare. If there is none, no list would do."""

        def fits_without(jobs):
            what_if = self.graph.copy()
            for job in jobs:
                what_if.release(job)
            return bool(self._ask_copy(what_if, "match", request, options))

        found = self.on_graph("victims", request, costs, **options)
        self.tally[f"victims {'none' if found is None else min(len(found), 2)}"] += 1
        if found is None:
            lists = (jobs for n in range(len(costs) + 1) for jobs in combinations(costs, n))
            assert not any(map(fits_without, lists))
        else:
            assert Counter(found) <= Counter(list(costs))
            assert fits_without(found)
            assert not any(fits_without(set(found) - {job}) for job in found)

    def satisfiable(self, request, **options):
        with suppress(OpenToChoiceError):
            self.call("satisfiable", request, **options)

    def check_policies_agree(self, request):
        """A policy never decides whether there is a fit."""
        for policies in (ORDERS + BY_ROOM, ["lonodex", "hinodex", "firstnodex"]):
            answers = {self.on_graph("match", request, policy=each) is None for each in policies}
            assert len(answers) == 1

    def explain(self, request, **options):
        why = self.on_graph("explain", request, **options)
        self.tally[f"explained {why.verdict}"] += 1
        assert (why.verdict == "fits") == bool(self.on_graph("match", request, **options))
        with suppress(OpenToChoiceError):
            assert why.verdict == self.model.verdict(request, **options)
        assert why.type is None or why.needed > why.available

        what_if = self.graph.copy()
        for job in why.jobs:
            what_if.release(job)
        for outage in what_if.outages:
            if outage.path in why.down:
                what_if.mark_up(outage.path, source=outage.source)
        better = {"busy": ["fits"], "down": ["busy", "fits"]}.get(why.verdict, [why.verdict])
        assert self._ask_copy(what_if, "explain", request, options).verdict in better

    # The whole state

    def check(self):
        self.graph.check()
        self._check_vertices()
        self._check_ranks()
        self._check_counts()
        assert set(self.graph.jobs) == set(self.model.jobs)
        assert self.original is None or list(self.graph.jobs) == list(self.original.jobs)
        for id, job in self.model.jobs.items():
            assert self.read(self.graph.jobs[id]) == job
            members = job.crew.members if job.crew else [job.held]
            assert self.read_members(self.graph.jobs[id]) == members
            ranks = {vertex.rank for vertex in self.model.footprint(id)} - {None}
            assert self.graph.jobs[id].ranks == IdSet(ranks)
        self._check_windows()
        assert self.graph.policy == self.model.policy
        assert (self.graph.now, self.graph.expiration) == (self.model.now, self.model.expiration)
        if self.original is not None:
            self.original.check()
            assert dict(self.original.jobs) == dict(self.graph.jobs)
            assert self.original.to_jgf() == self.graph.to_jgf()

    def _check_vertices(self):
        vertices = self.model.vertices
        assert self.graph.find() == _real(vertices, self.handles)
        assert sorted(self.graph.outages) == sorted(self.model.outages)
        handles = _real(vertices, self.handles)
        assert [each.properties for each in handles] == [each.properties for each in vertices]

    def _check_windows(self):
        windows = {id: job for id, job in self.model.ledger.items() if job.kind == "downtime"}
        assert list(self.graph.windows) == list(windows)
        for id, (paths, start, end) in self.graph.windows.items():
            window = windows[id]
            assert (start, end) == (window.start, window.end)
            assert paths == tuple(each.path for each in self.model.vertices if each in window.held)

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
            units = {vertex: each[state] for vertex, each in census.items() if state in each}
            assert self.graph.find(state=state) == [self.handles[vertex] for vertex in units]
            by_type = defaultdict(Counter)
            for vertex, amount in units.items():
                type, rank = places[vertex]
                by_type[type][rank] += amount
            for debt in self.model.debts if state == "allocated" else ():
                by_type[debt.type][debt.node.rank] += debt.units
            for type in sorted({*by_type, *(vertex.type for vertex in self.handles)}):
                by_rank = by_type[type]
                assert self.graph.count(type, state) == by_rank.total()
                assert self.graph.count_by_rank(type, state).tolist() == [by_rank[r] for r in ranks]

    def check_allocation(self, allocation):
        """Every way of reading an Allocation, which costs too much to repeat at each step."""
        held = self.read(allocation).held
        vertices = [vertex for vertex in self.model.vertices if vertex in held]
        assert allocation.vertices() == _real(vertices, self.handles)
        hosts = [vertex.name for vertex in self.model.ranked if vertex.rank in allocation.ranks]
        assert list(allocation.hosts) == hosts
        for type in sorted({vertex.type for vertex in self.model.vertices}):
            of_type = [vertex for vertex in vertices if vertex.type == type]
            assert allocation.vertices(type) == _real(of_type, self.handles)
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
        assert handle.children == _real(vertex.children, self.handles)
        assert handle.is_up == vertex.is_up
        why = [(each.path, *outage) for each in vertex.lineage() for outage in each.outages.items()]
        assert sorted(handle.why_down) == sorted(why)


def _invoke(graph, handles, method, args, options):
    options = {name: _real(value, handles) for name, value in options.items()}
    return getattr(graph, method)(*(_real(arg, handles) for arg in args), **options)


def _real(value, handles):
    """A graph's form of one of the model's values."""
    match value:
        case Vertex():
            return handles[value]
        case Request() | Gang():
            return value.compiled
        case Scores():
            return numpy.array(value.values)
        case list():
            return [_real(item, handles) for item in value]
    return value


def _plain(result):
    """A graph's answer, in a form that can equal another graph's."""
    if isinstance(result, list):
        return [_plain(item) for item in result]
    if isinstance(result, rgraph.Explanation):  # its details may show what has been removed
        return result.verdict
    return identity(result) if isinstance(result, rgraph.Vertex) else result

"""Compares all that a graph shows with its model."""

from collections import Counter, defaultdict
from fractions import Fraction

import pytest

from model.cluster import STATES
from model.devices import named, partly_used
from model.pairing import Pairing, identity, real
from model.tree import WHOLE
from rgraph import IdSet


class Inspection(Pairing):
    def check(self):
        self.graph.check()
        self._check_vertices()
        self._check_ranks()
        self._check_counts()
        self._check_fractional_counts()
        assert set(self.graph.jobs) == set(self.model.jobs)
        assert self.original is None or list(self.graph.jobs) == list(self.original.jobs)
        for id, job in self.model.jobs.items():
            self._check_job(self.graph.jobs[id], job)
        self._check_windows()
        assert self.graph.policy == self.model.policy
        assert (self.graph.now, self.graph.expiration) == (self.model.now, self.model.expiration)
        if self.original is not None:
            self.original.check()
            assert dict(self.original.jobs) == dict(self.graph.jobs)
            assert self.original.to_jgf() == self.graph.to_jgf()

    def _check_job(self, allocation, job):
        assert self.read(allocation) == job
        if job.crews:
            assert self.read_seats(allocation) == {name: x.members for name, x in job.crews.items()}
        assert bool(allocation.parts) == bool(job.crews and not job.crew)
        assert job.crew or list(allocation.members) == [allocation]
        assert job.slots in (None, allocation.slots)
        ranks = {vertex.rank for vertex in self.model.footprint(allocation.job)} - {None}
        assert allocation.ranks == IdSet(ranks)

    def _check_vertices(self):
        vertices = self.model.vertices
        assert self.graph.find() == real(vertices, self.handles)
        assert sorted(self.graph.outages) == sorted(self.model.outages)
        handles = real(vertices, self.handles)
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

    def _check_fractional_counts(self):
        types = {device.type for device in partly_used(self.model.charges())}
        self.tally["a device is partly used"] += bool(types)
        for type in sorted(types):
            for state in ("allocated", "free"):
                self.check_fractional_count(type, state)

    def check_fractional_count(self, type, state, **options):
        actual = self.on_graph("count", type, state, fractional=True, **options)
        expected = self.model.count(type, state, fractional=True, **options)
        assert isinstance(actual, float)
        assert actual == pytest.approx(float(expected))

    def check_allocation(self, allocation):
        """Every way of reading an Allocation, which costs too much to repeat at each step."""
        held = self.read(allocation).held
        debts = [debt for debt in self.model.debts if debt.job == allocation.job]
        parts, listed = partly_used(held), named(held)
        vertices = [vertex for vertex in self.model.vertices if vertex in listed]
        assert allocation.vertices() == real(vertices, self.handles)
        hosts = [vertex.name for vertex in self.model.ranked if vertex.rank in allocation.ranks]
        assert list(allocation.hosts) == hosts
        for type in sorted({vertex.type for vertex in self.model.vertices}):
            of_type = [vertex for vertex in vertices if vertex.type == type]
            assert allocation.vertices(type) == real(of_type, self.handles)
            amount = sum(held[vertex] + Fraction(parts[vertex], WHOLE) for vertex in of_type)
            amount += sum(debt.units for debt in debts if debt.type == type)
            assert allocation.amount(type) == pytest.approx(float(amount))
            assert isinstance(allocation.amount(type), int) == parts.keys().isdisjoint(of_type)
            numbered = [vertex for vertex in of_type if vertex.id >= 0]
            assert allocation.ids(type) == {
                rank: IdSet(vertex.id for vertex in numbered if vertex.rank == rank)
                for rank in {vertex.rank for vertex in numbered}
            }

    def check_handle(self, vertex):
        handle = self.handles[vertex]
        assert identity(handle) == identity(vertex)
        assert handle.parent == self.handles.get(vertex.parent)
        assert handle.children == real(vertex.children, self.handles)
        assert handle.is_up == vertex.is_up
        why = [(each.path, *outage) for each in vertex.lineage() for outage in each.outages.items()]
        assert sorted(handle.why_down) == sorted(why)

"""Random histories of calls, in which the engine must keep in step with the reference model."""

import pytest
from hypothesis import note, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from model import arguments, trees
from model.cluster import STATES
from model.policies import POLICIES
from model.trees import one_in
from model.twin import identity

from rgraph import ConflictError, FormatError

randoms = st.randoms(use_true_random=False)
has_jobs = precondition(lambda self: self.model.jobs)


class Graphs(RuleBasedStateMachine):
    twin = None

    @initialize(rng=randoms)
    def build(self, rng):
        self.twin = trees.twin(rng)
        self.model = self.twin.model
        self.old_allocations = []
        note(f"{self.model.policy} {self.model.top.children[0].sketch()}")

    def place(self, rng):
        return arguments.place(rng, self.model.vertices)

    def request(self, rng):
        """Left to chance, most requests wouldn't fit, so one that doesn't is often redrawn."""
        for _ in range(3):
            request = arguments.request(rng, self.model.top)
            options = {"policy": rng.choice([None, *POLICIES])}
            if self.twin.graph.match(request.compile(), **options) or one_in(rng, 4):
                break
        return request, options

    def job(self, rng):
        return (
            "stranger" if not self.model.jobs or one_in(rng, 12) else rng.choice([*self.model.jobs])
        )

    # Jobs

    @rule(rng=randoms)
    def allocate(self, rng):
        for _ in range(rng.randint(1, 4)):
            request, options = self.request(rng)
            job = rng.choice([None, None, "a", "b", 3, 10**30])
            job = None if job in self.model.jobs else job
            if allocation := self.twin.allocate(request, job, **options):
                self.twin.check_allocation(allocation)
                self.old_allocations.append((allocation, reading(allocation)))

    @rule(rng=randoms)
    def ask(self, rng):
        request, options = self.request(rng)
        self.twin.satisfiable(request, **options)
        self.twin.check_policies_agree(request)

    @has_jobs
    @rule(rng=randoms)
    def release(self, rng):
        self.twin.call("release", self.job(rng))

    # Status and properties

    @rule(rng=randoms)
    def mark_down(self, rng):
        source, reason = rng.choice(arguments.SOURCES), rng.choice(["", "fan", "leak"])
        self.twin.call("mark_down", self.place(rng), source=source, reason=reason)

    @rule(rng=randoms)
    def mark_up(self, rng):
        down = [vertex for vertex in self.model.vertices if vertex.outages]
        among = down if down and not one_in(rng, 6) else self.model.vertices
        sources = sorted({source for vertex in among for source in vertex.outages}) or ["admin"]
        self.twin.call("mark_up", arguments.place(rng, among), source=rng.choice(sources))

    @rule(rng=randoms)
    def change_property(self, rng):
        nodes = [vertex for vertex in self.model.vertices if vertex.is_node]
        where = arguments.place(rng, nodes) if nodes and not one_in(rng, 3) else self.place(rng)
        name = rng.choice(arguments.PROPERTY_NAMES)
        if one_in(rng, 3):
            self.twin.call("remove_property", where, name)
        else:
            self.twin.call("set_property", where, name, rng.choice(["", "arm", "x86"]))

    # Growing and shrinking

    @precondition(lambda self: len(self.model.vertices) < 250)
    @rule(rng=randoms)
    def add(self, rng):
        parents = [vertex for vertex in self.model.vertices if not vertex.unit]
        parent = arguments.vertex(rng, parents)
        kind = parent.type if parent.type in ("cluster", "socket") else "rack"
        kind = "node" if parent.is_node else "socket" if parent.node else kind
        shape, options = trees.shape(rng, kind, self.model.ranks)
        if one_in(rng, 4):
            options["down"] = rng.choice(arguments.SOURCES)
        if one_in(rng, 4):
            options["properties"] = rng.choice(trees.PROPERTIES)
        self.twin.add(parent, shape, **options)

    @precondition(lambda self: len(self.model.vertices) > 1)
    @rule(rng=randoms)
    def remove(self, rng):
        where = arguments.place(rng, self.model.vertices[1:])
        self.twin.call("remove", where)

    # Questions, and calls that must change nothing

    @rule(rng=randoms)
    def look(self, rng):
        vertex, where, state = (
            arguments.vertex(rng, self.model.vertices),
            self.place(rng),
            rng.choice(STATES),
        )
        filters = {"type": vertex.type, "id": vertex.id, "state": state, "job": self.job(rng)}
        filters["property"] = rng.choice(["big", "arch", "arch=arm"])
        chosen = {name: filters[name] for name in arguments.some(rng, list(filters), 2)}
        if chosen.get("job") != "stranger":
            self.twin.call("find", where, **chosen)
        self.twin.call("find", **chosen)
        self.twin.call("count", vertex.type, state, under=where)
        self.twin.call("jobs_on", where)
        self.twin.check_handle(vertex)

    @rule(rng=randoms)
    def make_mistakes(self, rng):
        graph, request = self.twin.graph, self.request(rng)[0].compile()
        with pytest.raises(FormatError):
            graph.allocate(request, policy="nonesuch")
        with pytest.raises(FormatError):
            graph.mark_down(["/cluster0", "3-1"])
        for job in list(self.model.jobs)[:1]:
            with pytest.raises(ConflictError):
                graph.allocate(request, job=job)
        for rank in list(self.model.ranks)[-1:]:
            with pytest.raises(ConflictError):
                graph.add("/cluster0", "rack/node=2/core", ranks=[12345, rank])

    @invariant()
    def agrees_with_the_model(self):
        self.twin.check()

    def teardown(self):
        if self.twin is None:
            return
        for call in self.twin.log:
            note(call)
        for allocation, then in self.old_allocations:
            assert reading(allocation) == then
        for vertex, handle in self.twin.handles.items():
            assert identity(handle) == identity(vertex)


def reading(allocation):
    vertices = allocation.vertices()
    types = {vertex.type for vertex in vertices}
    by_type = {type: (allocation.amount(type), allocation.ids(type)) for type in types}
    r_lite = allocation.to_r()["execution"]["R_lite"]
    paths = [node["metadata"]["paths"] for node in allocation.to_jgf()["graph"]["nodes"]]
    return vertices, by_type, r_lite, paths, allocation.ranks, allocation.hosts, allocation.end


TestGraphs = Graphs.TestCase
TestGraphs.settings = settings(stateful_step_count=40)

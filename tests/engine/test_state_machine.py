"""Random histories of calls, in which the engine must keep in step with the reference model."""

import pickle
import random
from collections import Counter
from dataclasses import replace
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import currently_in_test_context, note, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from model import arguments, trees
from model.cluster import STATES
from model.policies import POLICIES, wants_whole_nodes
from model.tree import Vertex, are_distinct
from model.trees import one_in
from model.twin import identity

from rgraph import ConflictError, FormatError, Graph, IdSet, RGraphError, generate, load

# Hypothesis draws only a seed for each step, so it shrinks a failure by dropping steps. When it
# made every choice itself, most trees and requests came out trivial.
randoms = st.randoms(use_true_random=True)
STEPS = []
GROWING = ("add", "attach")


def step(when=lambda model: True):
    """Makes a method one of the machine's rules, and lists it in STEPS."""

    def register(method):
        STEPS.append((method, when))
        return precondition(lambda self: when(self.model))(rule(rng=randoms)(method))

    return register


def has_jobs(model):
    return model.jobs


def gangs(model):
    return [id for id, job in model.jobs.items() if job.crew]


class Graphs(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.twin = None
        self.old_allocations = []

    @initialize(rng=randoms, most_vertices=st.just(inf))
    def build(self, rng, most_vertices):
        while self.twin is None or len(self.twin.model.vertices) > most_vertices:
            self.twin = trees.twin(rng)
        self.model = self.twin.model
        self.twin.log.append(f"{self.model.policy} {self.model.top.children[0].sketch()}")
        self.allocate(rng)

    # Arguments

    def place(self, rng):
        return arguments.place(rng, self.model.vertices)

    def policy(self, rng):
        return arguments.policy(rng, self.model.ranks)

    def request(self, rng, gang=False, **options):
        """Left to chance, most requests wouldn't fit, so one that doesn't is often redrawn."""
        for _ in range(8 if gang else 3):
            request, choices = self.any_request(rng, gang)
            options |= choices
            if self.twin.on_graph("match", request, **options) or one_in(rng, 12 if gang else 4):
                break
        return request, options

    def any_request(self, rng, gang):
        policy = self.policy(rng)
        options = {"policy": policy, "under": arguments.limit(rng, self.model.vertices)}
        if gang:
            whole_nodes = wants_whole_nodes(policy or self.model.policy)
            return arguments.gang(rng, self.model.top, whole_nodes), options
        return arguments.request(rng, self.model.top), options

    def job(self, rng, among=None):
        among = list(self.model.ledger if among is None else among)
        return "stranger" if not among or one_in(rng, 12) else rng.choice(among)

    def new_id(self, rng):
        job = rng.choice([None, None, "a", "b", 3, 10**30])
        return None if job in self.model.ledger else job

    def time(self, rng):
        return self.model.now + rng.choice([0, 1, 5, 10, 10, 20, 30, 60])

    # Jobs

    def grant(self, rng, request, **options):
        if allocation := self.twin.allocate(request, self.new_id(rng), **options):
            self.twin.check_allocation(allocation)
            assert pickled_and_loaded(allocation).to_r() == allocation.to_r()
            self.old_allocations.append((allocation, reading(allocation)))
        return allocation

    @step()
    def allocate(self, rng):
        for _ in range(rng.randint(1, 3)):
            request, options = self.request(rng)
            self.grant(rng, request, **options)

    @step()
    def reserve(self, rng, gang=False):
        """The same request several times on the same nodes, so that the later ones have to wait."""
        request, options = self.request(rng, gang, reserve=True)
        if found := self.twin.on_graph("match", request, **options):
            request = replace(request, constraints={"ranks": [str(found.ranks)]})
        if one_in(rng, 4):
            options["not_before"] = abs(self.time(rng) - 5)
        for _ in range(rng.randint(2, 4)):
            self.grant(rng, replace(request, duration=rng.choice(arguments.DURATIONS)), **options)

    @step()
    def change_policy(self, rng):
        self.twin.set_policy(rng.choice(POLICIES))
        self.grant(rng, self.request(rng)[0])

    @step(when=has_jobs)
    def release(self, rng):
        self.twin.call("release", self.job(rng))

    @step(when=has_jobs)
    def release_ranks(self, rng):
        job = rng.choice(list(self.model.jobs))
        ranks = [*self.twin.graph.jobs[job].ranks, rng.choice([*self.model.ranks, 12345])]
        self.twin.call("release", job, IdSet(arguments.some(rng, ranks, 2)))

    @step(when=lambda model: model.ranked)
    def report_usage(self, rng):
        node = rng.choice(self.model.ranked[:3])
        types = arguments.some(rng, ["core", "gpu", "memory"], 2) if not one_in(rng, 5) else []
        amounts = {type: rng.choice([1, 1, 2, 3, 9, 0]) for type in types}
        running = [id for id, job in self.model.jobs.items() if job.kind == "running"]
        job = rng.choice(["pod1", "pod2", *running[:1]])
        self.twin.call("set_usage", rng.choice([node, node.rank]), amounts, job=job)

    # Gangs

    @step()
    def allocate_gang(self, rng):
        request, options = self.request(rng, gang=True)
        allocation = self.grant(rng, request, **options)
        if allocation and one_in(rng, 2):
            for document, times in arguments.gang_documents(allocation, self.model):
                self.twin.replay_gang(allocation.job, document, **times)

    @step()
    def reserve_gang(self, rng):
        self.reserve(rng, gang=True)

    @step(when=gangs)
    def repair(self, rng):
        """Usually something of the gang's has just failed."""
        id = rng.choice(gangs(self.model))
        for _ in range(rng.choice([0, 1, 1, 1, 2, 3])):
            if held := list(self.model.jobs[id].held):
                vertex = rng.choice(held)
                where = rng.choice([vertex, vertex.node or vertex])
                self.twin.call("remove" if one_in(rng, 3) else "mark_down", where)
        self.twin.repair(id)

    @step(when=has_jobs)
    def victims(self, rng):
        request, options = self.any_request(rng, gang=one_in(rng, 2))
        jobs = rng.sample(list(self.model.ledger), min(len(self.model.ledger), 5))
        self.twin.victims(request, {id: rng.choice([0, 1, 1, 2.5, 9]) for id in jobs}, **options)

    # Time

    @step()
    def pass_time(self, rng):
        self.twin.set_time("now", abs(self.time(rng) - rng.choice([0, 0, 0, 0.5, 15])))
        if one_in(rng, 4):
            expiration = rng.choice([None, self.time(rng), self.time(rng) + 70])
            self.twin.set_time("expiration", expiration)

    @step(when=lambda model: any(job.kind == "reserved" for job in model.jobs.values()))
    def start(self, rng):
        reserved = [id for id, job in self.model.jobs.items() if job.kind == "reserved"]
        id = self.job(rng, self.model.jobs if one_in(rng, 8) else reserved)
        if id in reserved and one_in(rng, 2):
            self.run_until(self.model.jobs[id].start + rng.choice([0, 0, 5]))
        self.twin.call("start", id)

    def run_until(self, time):
        self.twin.set_time("now", time)
        for id, job in self.model.jobs.items():
            if job.kind == "running" and job.end is not None and job.end <= time:
                self.twin.call("release", id)

    @step(when=has_jobs)
    def set_end(self, rng):
        starts = {job.start for job in self.model.jobs.values() if job.kind == "reserved"}
        awaited = [id for id, job in self.model.ledger.items() if job.end in starts]
        id = rng.choice(awaited if awaited and not one_in(rng, 3) else list(self.model.ledger))
        job = self.model.ledger[id]
        base = rng.choice([job.end or job.start, job.start, self.model.now])
        end = base + rng.choice([10, 1, 30, 0])
        if self.model.has_choice_of_whom_to_displace(job):
            return
        self.twin.call("set_end", id, None if one_in(rng, 8) else end)

    @step()
    def plan_downtime(self, rng):
        vertices = [arguments.vertex(rng, self.model.vertices) for _ in range(rng.randint(1, 2))]
        start = self.time(rng)
        end = None if one_in(rng, 8) else start + rng.choice([10, 20, 1])
        self.twin.downtime(vertices, start, end, self.new_id(rng))

    # Recovery

    @step(when=has_jobs)
    def claim(self, rng):
        """A job is usually released first. If it isn't, the claim conflicts with it."""
        id = rng.choice(list(self.model.jobs))
        job, allocation = self.model.jobs[id], self.twin.graph.jobs[id]
        in_debt = any(debt.job == id for debt in self.model.debts)
        if in_debt or not job.held or not are_distinct(job.held, self.model.vertices):
            return
        wanted = job.copy()
        resources, options = rng.choice(arguments.documents(allocation, job))
        if resources is allocation:
            resources = rng.choice([allocation, pickled_and_loaded(allocation)])
        else:
            wanted.crew = None
            wanted.kind = "reserved" if options.get("start", 0) > self.model.now else "running"
        released = IdSet(list(allocation.ranks)[1:2] * one_in(rng, 3)) | IdSet(12345)
        has_lapsed = job.kind == "reserved" and (job.end or inf) <= self.model.now
        if not one_in(rng, 5) or has_lapsed:  # the manual doesn't say what that conflicts with
            self.twin.call("release", id)
        options |= {"job": rng.choice([id, id, "heir"]), "released": released}
        self.twin.compare(
            "claim",
            lambda: self.model.claim(wanted, job=options["job"], released=released),
            lambda: self.twin.on_graph("claim", resources, **options),
        )

    @step()
    def restart(self, rng):
        while self.twin.transactions:
            self.twin.end()
        duplicate = rng.choice([Graph.copy, saved_and_loaded, pickled_and_loaded])
        self.twin.switch_to(duplicate(self.twin.graph), keep_original=one_in(rng, 2))

    # Transactions

    @step()
    def begin(self, rng):
        """Usually with some changes at once, or few would have any to undo."""
        self.twin.begin()
        for _ in range(rng.randint(0, 3)):
            self.any_step(rng, barred=(*GROWING[1:], "begin", "end", "restart"))

    @step()
    def end(self, rng):
        if not self.twin.transactions:
            self.begin(rng)
        if one_in(rng, 3):
            self.twin.rollback(rng.randrange(len(self.twin.transactions)))
        if not one_in(rng, 4):
            self.twin.end(is_failure=one_in(rng, 2))

    def any_step(self, rng, barred=()):
        rules = [f for f, when in STEPS if when(self.model) and f.__name__ not in barred]
        rng.choice(rules)(self, rng)

    # Status and properties

    @step()
    def mark_down(self, rng):
        source, reason = rng.choice(arguments.SOURCES), rng.choice(["", "fan", "leak"])
        self.twin.call("mark_down", self.place(rng), source=source, reason=reason)

    @step()
    def mark_up(self, rng):
        down = [vertex for vertex in self.model.vertices if vertex.outages]
        among = down if down and not one_in(rng, 6) else self.model.vertices
        sources = sorted({source for vertex in among for source in vertex.outages}) or ["admin"]
        self.twin.call("mark_up", arguments.place(rng, among), source=rng.choice(sources))

    @step()
    def change_property(self, rng):
        nodes = [vertex for vertex in self.model.vertices if vertex.is_node]
        where = arguments.place(rng, nodes) if nodes and not one_in(rng, 3) else self.place(rng)
        name = rng.choice(arguments.PROPERTY_NAMES)
        if one_in(rng, 3):
            self.twin.call("remove_property", where, name)
        else:
            self.twin.call("set_property", where, name, rng.choice(["", "arm", "x86"]))

    # Growing and shrinking

    @step(when=lambda model: len(model.vertices) < 250)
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

    @step(when=lambda model: len(model.vertices) > 1)
    def remove(self, rng):
        where = arguments.place(rng, self.model.vertices[1:])
        self.twin.call("remove", where)

    @step(when=lambda model: len(model.vertices) > 1)
    def move(self, rng):
        """Mostly to where such a vertex could be: a node to a rack, or a GPU to another node."""
        vertices = self.model.vertices
        vertex = arguments.vertex(rng, vertices[1:])
        homes = {each.parent.type for each in vertices if each.type == vertex.type}
        homes |= set() if vertex.inside_node else {"cluster"}
        parent = rng.choice([each for each in vertices if each.type in homes])
        if one_in(rng, 8):
            parent = rng.choice([*vertex.subtree(), *(each for each in vertices if each.divisible)])
        alike = [each for each in vertices if each.type == vertex.type and one_in(rng, 8)]
        self.twin.call("move", [vertex, *alike], parent)

    @step(when=lambda model: len(model.vertices) < 150)
    def attach(self, rng):
        root = trees.newcomer(rng, self.model)
        ours, theirs = self.model.vertices, Vertex("", children=[root]).below()
        if are_distinct(theirs, ours) and are_distinct(theirs, theirs):
            self.twin.attach(root)

    @step(when=lambda model: any(vertex.divisible for vertex in model.vertices))
    def resize(self, rng):
        pool = rng.choice([vertex for vertex in self.model.vertices if vertex.divisible])
        where = rng.choice([pool, pool.parent, pool.path])
        self.twin.call("resize", where, pool.type, rng.choice([1, 3, 8, 12, 0]))

    # Questions, and calls that must change nothing

    @step()
    def ask(self, rng):
        for gang in (False, False, True):
            request, options = self.any_request(rng, gang)
            self.twin.satisfiable(request, **options)
            self.twin.explain(request, **options)
            if not gang:
                self.twin.check_policies_agree(request)

    @step()
    def look(self, rng):
        vertex, where = arguments.vertex(rng, self.model.vertices), self.place(rng)
        state, job = rng.choice(STATES), rng.choice([*self.model.jobs, None])
        filters = {"type": vertex.type, "id": vertex.id, "state": state, "job": job}
        filters["property"] = rng.choice(["big", "arch", "arch=arm"])
        chosen = {name: filters[name] for name in arguments.some(rng, list(filters), 2)}
        self.twin.call("find", where, **chosen)
        self.twin.call("find", **chosen)
        self.twin.call("count", vertex.type, state, under=where)
        self.twin.call("jobs_on", where)
        self.twin.check_handle(vertex)

    @step()
    def make_mistakes(self, rng):
        """Where it can, each call starts with something valid, which must not take effect."""
        graph, request = self.twin.graph, self.request(rng)[0].compiled

        def refused(error, method, *args, **options):
            with pytest.raises(error):
                method(*args, **options)

        refused(FormatError, graph.allocate, request, policy="nonesuch")
        refused(FormatError, graph.mark_down, ["/cluster0", "3-1"])
        refused(FormatError, graph.downtime, "/cluster0", self.model.now + 9, self.model.now)
        for job in list(self.model.ledger)[:1]:
            refused(ConflictError, graph.allocate, request, job=job)
            refused(ConflictError, graph.reserve, request, job=job)
            refused(ConflictError, graph.downtime, "/cluster0", self.model.now, None, job=job)
            refused(FormatError, graph.release, job, "0,3-1")
        for rank in list(self.model.ranks)[-1:]:
            shape, ranks = "shelf/node=2/core", [12345, rank]
            refused(ConflictError, graph.add, "/cluster0", shape, ranks=ranks)
            refused(ConflictError, graph.attach, generate(shape, ranks=ranks))
            refused(FormatError, graph.set_usage, rank, {"core": 1, "gpu": -1}, job="pod1")
        present = set(self.model.vertices)
        for gone in [vertex for vertex in self.twin.handles if vertex not in present][-1:]:
            refused(RGraphError, graph.mark_down, ["/cluster0", self.twin.handles[gone]])

    @invariant()
    def agrees_with_the_model(self):
        self.twin.check()

    def teardown(self):
        if self.twin is None:
            return
        if currently_in_test_context():
            note("\n".join(map(str, self.twin.log)))
        while self.twin.transactions:
            self.twin.end()
        for allocation, then in self.old_allocations:
            assert reading(allocation) == then
        # A removed vertex stays as it was, though its parent moves or its resizing is undone.
        is_plain = {"move", "transaction failed", "transaction rolled back"}.isdisjoint(
            self.twin.tally
        )
        present = set(self.model.vertices)
        for vertex, handle in self.twin.handles.items():
            fields = None if is_plain or vertex in present else 3
            assert identity(handle)[:fields] == identity(vertex)[:fields]


def pickled_and_loaded(value):
    return pickle.loads(pickle.dumps(value))


def saved_and_loaded(graph):
    with TemporaryDirectory() as folder:
        graph.save(Path(folder, "graph"))
        return load(Path(folder, "graph"))


def reading(allocation):
    vertices = allocation.vertices()
    types = {vertex.type for vertex in vertices}
    by_type = {type: (allocation.amount(type), allocation.ids(type)) for type in types}
    r_lite = allocation.to_r()["execution"]["R_lite"]
    paths = [node["metadata"]["paths"] for node in allocation.to_jgf()["graph"]["nodes"]]
    members = [member.vertices() for member in allocation.members]
    whole = allocation.ranks, allocation.hosts, allocation.end
    return vertices, members, by_type, r_lite, paths, whole


def history(seed, steps=50, most_vertices=inf):
    """Run rules that are drawn evenly, and return the Twin. The model is slow on large graphs."""
    rng = random.Random(seed)
    machine = Graphs()
    try:
        machine.build(rng, most_vertices)
        for _ in range(steps):
            machine.any_step(rng, GROWING if len(machine.model.vertices) > most_vertices else ())
            machine.agrees_with_the_model()
        machine.teardown()
    except BaseException as error:
        error.add_note("\n".join(map(str, [f"seed {seed}", *machine.twin.log])))
        raise
    return machine.twin


def test_the_engine_keeps_in_step_with_the_model():
    budget = settings(max_examples=settings().max_examples // 4, stateful_step_count=40)
    run_state_machine_as_test(Graphs, settings=budget)


def test_histories_that_mix_all_the_rules_evenly():
    """Hypothesis dwells on a few rules at a time, so a short run misses the rarer outcomes."""
    tally = sum((history(seed).tally for seed in range(settings().max_examples // 4)), Counter())
    print(*sorted(tally.items()), sep="\n")  # pytest -s shows what the histories reached
    assert 2 * tally["exactly running"] > tally["exactly refused"] > tally["open to choice"]
    for outcome in ("exactly reserved", "start answered", "set_end answered", "explained down"):
        assert tally[outcome], outcome
    for outcome in ("gang running", "gang reserved", "repair made", "repair refused", "victims 1"):
        assert tally[outcome], outcome
    for outcome in ("committed", "failed", "rolled back"):
        assert tally[f"transaction {outcome}"], outcome
    assert tally["move"] > tally["move raised"] > 0

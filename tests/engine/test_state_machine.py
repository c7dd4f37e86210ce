"""Random histories of calls, in which the engine must keep in step with the reference model."""

import random
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import currently_in_test_context, note, settings
from hypothesis.stateful import invariant, run_state_machine_as_test
from model import arguments, trees
from model.cluster import STATES
from model.job_rules import (
    CREWED,
    STEPS,
    JobRules,
    gangs_and_groups,
    has_jobs,
    pickled_and_loaded,
    reading,
    refused,
    step,
)
from model.matching import OpenToChoiceError
from model.pairing import identity
from model.policies import Scores
from model.tree import Vertex, are_distinct
from model.trees import one_in
from support.journals import assert_same_graph

from rgraph import ConflictError, FormatError, Graph, IdSet, Journal, RGraphError, generate, load

GROWING = ("add", "attach")
# A history takes half of its steps from one of these, or few would get far with either subject.
DEVICES = "share_devices reserve_devices report_usage resize start set_end claim release add move"
CREWS = """allocate_gang allocate_group reserve_gang repair repair repair resize_gang resize_gang
    release mark_up promise"""


class Graphs(JobRules):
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

    @step()
    def promise(self, rng):
        """As `reserve`, but through queues. Then a call may want what they have been promised."""
        kind = rng.choice([arguments.request, self.any_kind(rng)])
        request, options = self.request(rng, kind, reserve=True)
        policy = "lonode" if isinstance(options["policy"], Scores) else options["policy"]
        found = self.twin.on_graph("match", request, **options)
        if found and kind is not arguments.group and one_in(rng, 2):
            request = replace(request, constraints={"ranks": [str(found.ranks)]})
        for _ in range(rng.randint(2, 4)):
            timed = replace(request, duration=rng.choice(arguments.DURATIONS))
            self.twin.promise(timed, f"queued{len(self.twin.log)}", policy)
        if self.model.promises:
            then = [self.victims, self.allocate, partial(self.claim, is_of_promise=True)]
            rng.choice(then + [self.repair] * 2 * bool(gangs_and_groups(self.model)))(rng)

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
    def claim(self, rng, is_of_promise=False):
        """A job is usually released first. If not, the claim conflicts, unless it is a promise."""
        id = rng.choice(self.model.promises if is_of_promise else list(self.model.jobs))
        job, allocation = self.model.jobs[id], self.twin.graph.jobs[id]
        in_debt = any(debt.job == id for debt in self.model.debts)
        if in_debt or not job.held or not are_distinct(job.held, self.model.vertices):
            return
        wanted = job.copy()
        resources, options = rng.choice(arguments.documents(allocation, job))
        if resources is allocation:
            resources = rng.choice([allocation, pickled_and_loaded(allocation)])
        else:
            wanted.crews, wanted.within, wanted.slots = {}, None, None
            wanted.kind = "reserved" if options.get("start", 0) > self.model.now else "running"
            if "execution" in resources:
                wanted.slots = {"default": resources["execution"]["nslots"]}
        released = IdSet(list(allocation.ranks)[1:2] * one_in(rng, 3)) | IdSet(12345)
        wanted.slots = wanted.slots if released.isdisjoint(allocation.ranks) else None
        has_lapsed = job.kind == "reserved" and (job.end or inf) <= self.model.now
        # The manual doesn't say what a reservation that has lapsed conflicts with.
        if has_lapsed or not (is_of_promise or one_in(rng, 5)):
            self.twin.call("release", id)
        options |= {"job": rng.choice([id, id, "heir"]), "released": released}
        options["job"] = f"heir{len(self.twin.log)}" if is_of_promise else options["job"]
        before = self.model.ledger.get(options["job"])
        self.twin.compare(
            "claim",
            lambda: self.model.claim(wanted, job=options["job"], released=released),
            lambda: self.twin.on_graph("claim", resources, **options),
        )
        if self.model.ledger.get(options["job"]) is not before:
            self.twin.drop_promises(options["job"], "claim")

    @step()
    def restart(self, rng):
        while self.twin.transactions:
            self.twin.end()
        duplicate = rng.choice([Graph.copy, saved_and_loaded, pickled_and_loaded])
        pinned = [] if duplicate is Graph.copy else self.model.promises
        for id in pinned:  # a snapshot has them as plain reservations
            self.model.jobs[id].is_queued = False
        self.twin.switch_to(duplicate(self.twin.graph), one_in(rng, 2) and not pinned)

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

    def any_step(self, rng, barred=(), favoured=()):
        rules = [f for f, when in STEPS if when(self.model) and f.__name__ not in barred]
        rng.choice([f for name in favoured for f in rules if f.__name__ == name] or rules)(
            self, rng
        )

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
        where = arguments.place(rng, nodes) if nodes and not one_in(rng, 2) else self.place(rng)
        name = rng.choice(arguments.PROPERTY_NAMES)
        if one_in(rng, 3):
            self.twin.call("remove_property", where, name)
        else:
            self.twin.call("set_property", where, name, rng.choice(trees.VALUES))

    # Growing and shrinking

    def some_vertices(self, rng):
        """All but the root, or now and then just the partly used devices and their pools."""
        in_use = [each for device in self.devices_in_use() for each in device.subtree()]
        return in_use if in_use and one_in(rng, 4) else self.model.vertices[1:]

    @step(when=lambda model: len(model.vertices) < 250)
    def add(self, rng):
        parents = [vertex for vertex in self.model.vertices if not vertex.unit]
        in_use = self.devices_in_use()
        parent = rng.choice(in_use) if in_use and one_in(rng, 4) else arguments.vertex(rng, parents)
        self.twin.tally["added under a device in use"] += parent in in_use
        kind = parent.type if parent.type in ("cluster", "socket") else "rack"
        kind = "node" if parent.is_node else "socket" if parent.node else kind
        kind = "gpu" if parent.is_device and one_in(rng, 2) else kind
        shape, options = trees.shape(rng, kind, self.model.ranks)
        if one_in(rng, 4):
            options["down"] = rng.choice(arguments.SOURCES)
        if one_in(rng, 4):
            options["properties"] = rng.choice(trees.PROPERTIES)
        self.twin.add(parent, shape, **options)

    @step(when=lambda model: len(model.vertices) > 1)
    def remove(self, rng):
        where = arguments.place(rng, self.some_vertices(rng))
        self.twin.call("remove", where)

    @step(when=lambda model: len(model.vertices) > 1)
    def move(self, rng):
        """Mostly to where such a vertex could be: a node to a rack, or a GPU to another node."""
        vertices = self.model.vertices
        vertex = arguments.vertex(rng, self.some_vertices(rng))
        homes = {each.parent.type for each in vertices if each.type == vertex.type}
        homes |= set() if vertex.inside_node else {"cluster"}
        parent = rng.choice([each for each in vertices if each.type in homes])
        if one_in(rng, 8):
            parent = rng.choice([*vertex.subtree(), *(each for each in vertices if each.divisible)])
        alike = [each for each in vertices if each.type == vertex.type and one_in(rng, 8)]
        with suppress(OpenToChoiceError):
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
        for kind in (arguments.request, arguments.device_request, rng.choice(CREWED)):
            request, options = self.any_request(rng, kind)
            self.twin.satisfiable(request, **options)
            self.twin.explain(request, **options)
            if kind not in CREWED:
                self.twin.check_policies_agree(request, [arguments.workload(rng)])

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
        self.twin.check_fractional_count(vertex.type, state, under=vertex.node)
        if job is not None:
            self.twin.check_allocation(self.twin.graph.jobs[job])

    @step()
    def make_mistakes(self, rng):
        """Where it can, each call starts with something valid, which must not take effect."""
        graph, request = self.twin.graph, self.request(rng)[0].compiled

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


class JournaledGraphs(Graphs):
    """It commits after most steps, and now and then goes on with what the journal gives back."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.journal = folder, None

    def any_step(self, rng, barred=(), favoured=()):
        super().any_step(rng, (*barred, "restart"), favoured)
        if self.twin.transactions and not (barred or one_in(rng, 2)):
            self.twin.end(is_failure=one_in(rng, 2))
        if self.twin.transactions or one_in(rng, 4):
            return
        path = self.folder / "state.db"
        self.journal = self.journal or Journal(path, self.twin.graph)
        self.journal.commit()
        loaded = load(path)
        assert_same_graph(loaded, self.twin.graph)
        self.twin.tally["commit"] += 1
        if one_in(rng, 8):
            self.journal.close()
            self.journal = Journal(path, loaded)
            self.twin.switch_to(loaded, keep_original=one_in(rng, 2))
            self.twin.tally["reopened"] += 1

    def teardown(self):
        if self.journal is not None:
            self.journal.close()
        super().teardown()


def saved_and_loaded(graph):
    with TemporaryDirectory() as folder:
        graph.save(Path(folder, "graph"))
        return load(Path(folder, "graph"))


def history(seed, steps=50, most_vertices=inf, new_machine=Graphs):
    """Run rules drawn at random, and return the Twin. The model is slow on large graphs."""
    rng, subject = random.Random(seed), ["", DEVICES, CREWS][seed % 3].split()
    machine = new_machine()
    try:
        machine.build(rng, most_vertices, is_racked="repair" in subject)
        for _ in range(steps):
            barred = GROWING if len(machine.model.vertices) > most_vertices else ()
            machine.any_step(rng, barred, subject if one_in(rng, 2) else ())
            machine.agrees_with_the_model()
        machine.teardown()
    except BaseException as error:
        error.add_note("\n".join(map(str, [f"seed {seed}", *machine.twin.log])))
        raise
    return machine.twin


def test_the_engine_keeps_in_step_with_the_model():
    budget = settings(max_examples=settings().max_examples // 8, stateful_step_count=40)
    run_state_machine_as_test(Graphs, settings=budget)


def test_a_journal_follows_every_history(tmp_path_factory):
    tally = Counter()
    for seed in range(settings().max_examples // 16):
        machine = partial(JournaledGraphs, tmp_path_factory.mktemp("journal"))
        tally += history(seed, most_vertices=80, new_machine=machine).tally
    for outcome in ("commit", "reopened", "move", "transaction failed", "gang running"):
        assert tally[outcome], outcome


def test_histories_that_mix_all_the_rules():
    """Hypothesis dwells on a few rules at a time, so a short run misses the rarer outcomes."""
    seeds = range(settings().max_examples // 4)
    tally = sum((history(seed, most_vertices=80).tally for seed in seeds), Counter())
    print(*sorted(tally.items()), sep="\n")  # pytest -s shows what the histories reached
    assert 2 * tally["exactly running"] > tally["exactly refused"] > tally["open to choice"]
    for outcome in ("exactly reserved", "start answered", "set_end answered", "explained down"):
        assert tally[outcome], outcome
    for outcome in ("gang running", "gang reserved", "repair made", "repair refused", "victims 1"):
        assert tally[outcome], outcome
    for outcome in ("claim dropped", "repair dropped", "victims behind"):
        assert tally[f"{outcome} a promise"], outcome
    for outcome in ("committed", "failed", "rolled back"):
        assert tally[f"transaction {outcome}"], outcome
    assert tally["move"] > tally["move raised"] > 0
    for feature in ("fraction", "fraction with terms", "requires", "text", "group", "max_per"):
        assert tally[f"{feature} running"] + tally[f"{feature} reserved"] >= 5, feature
    for outcome in ("a device is shared", "added under a device in use", "range raised"):
        assert tally[outcome], outcome
    for outcome in ("gang grown", "gang not grown", "job grown", "members released"):
        assert tally[outcome], outcome
    for outcome in ("group replayed", "group repair made", "repair leaves a broken member"):
        assert tally[outcome], outcome
    for outcome in ("fraction reserved", "least fragmentation running", "repair explained down"):
        assert tally[outcome], outcome
    for feature in ("fraction", "group"):  # the model must know the answer for most of them
        known = sum(tally[f"{feature} {outcome}"] for outcome in ("running", "reserved", "refused"))
        assert known > 2 * tally[f"{feature} open to choice"], feature
    assert 50 * tally["search gave up"] < tally["explained fits"]

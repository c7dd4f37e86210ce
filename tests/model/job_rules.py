"""The state machine's rules that place jobs, change them and end them."""

import pickle
from dataclasses import replace

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from model import arguments, trees
from model.devices import partly_used
from model.groups import gangs_in
from model.policies import POLICIES, is_modelled, wants_whole_nodes
from model.trees import one_in
from rgraph import FormatError, Group, IdSet, Repair, Request

# Hypothesis draws only a seed for each step, so it shrinks a failure by dropping steps. When it
# made every choice itself, most trees and requests came out trivial.
randoms = st.randoms(use_true_random=True)
STEPS = []
CREWED = (arguments.gang, arguments.group)


def step(when=lambda model: True):
    """Makes a method one of the machine's rules, and lists it in STEPS."""

    def register(method):
        STEPS.append((method, when))
        return precondition(lambda self: when(self.model))(rule(rng=randoms)(method))

    return register


def has_jobs(model):
    return model.jobs


def gangs(model):
    return [id for id in gangs_and_groups(model) if model.jobs[id].crew]


def gangs_and_groups(model):
    """Less those that name a type of domain which has nothing under it any more."""
    return [id for id, job in model.jobs.items() if job.crews and _has_domains(model, job)]


def growable(model):
    """Those that `grow` takes a request for."""
    return [id for id, job in model.jobs.items() if not job.crew and _has_domains(model, job)]


def _has_domains(model, job):
    gangs = [gang for crew in job.crews.values() for gang in gangs_in(crew.request)]
    levels = [job.within, *(level for gang in gangs for level in gang.levels)]
    return arguments.not_leaves(model.top, levels) == levels


def refused(error, method, *args, **options):
    with pytest.raises(error):
        method(*args, **options)


class JobRules(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.twin = None
        self.old_allocations = []

    @initialize(rng=randoms, most_vertices=st.just(100), is_racked=st.booleans())
    def build(self, rng, most_vertices, is_racked):
        self.twin = trees.twin(rng, is_racked, most_vertices)
        self.model = self.twin.model
        self.twin.log.append(f"{self.model.policy} {self.model.top.children[0].sketch()}")
        rng.choice([self.allocate, self.share_devices])(rng)

    # Arguments

    def place(self, rng):
        return arguments.place(rng, self.model.vertices)

    def policy(self, rng):
        return arguments.policy(rng, self.model.ranks)

    def request(self, rng, kind=arguments.request, **options):
        """Left to chance, most requests wouldn't fit, so one that doesn't is often redrawn."""
        for _ in range(8 if kind in CREWED else 3):
            request, choices = self.any_request(rng, kind)
            options |= choices
            is_wanted = one_in(rng, 12 if kind in CREWED else 4)
            if self.twin.on_graph("match", request, **options) or is_wanted:
                break
        return request, options

    def any_request(self, rng, kind):
        policy = self.policy(rng)
        options = {"policy": policy, "under": arguments.limit(rng, self.model.vertices)}
        if kind in CREWED:
            whole_nodes = wants_whole_nodes(policy or self.model.policy)
            return kind(rng, self.model.top, whole_nodes), options
        return kind(rng, self.model.top), options

    def any_kind(self, rng):
        return rng.choice([arguments.request, arguments.device_request, *CREWED])

    def devices_in_use(self):
        return [each for job in self.model.jobs.values() for each in partly_used(job.held)]

    def sound_job(self, rng, among):
        """Mostly one with no broken member, since a job that can't be repaired stays so."""
        sound = [id for id in among if not self.model.jobs[id].broken()]
        return rng.choice(sound if sound and not one_in(rng, 4) else among)

    def costs(self, rng):
        jobs = rng.sample(list(self.model.ledger), min(len(self.model.ledger), 5))
        return {id: rng.choice([0, 1, 1, 2.5, 9]) for id in jobs}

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
    def share_devices(self, rng):
        """Often on one node, so that the requests meet on its devices."""
        devices = self.devices_in_use()
        for _ in range(rng.randint(2, 3)):
            request, options = self.request(rng, arguments.device_request)
            if devices and one_in(rng, 2):
                options["under"] = rng.choice(devices).node
            self.grant(rng, request, **options)

    @step()
    def reserve_devices(self, rng):
        self.reserve(rng, arguments.device_request)

    @step()
    def reserve(self, rng, kind=arguments.request):
        """The same request several times on the same nodes, so that the later ones have to wait."""
        request, options = self.request(rng, kind, reserve=True)
        if found := self.twin.on_graph("match", request, **options):
            if kind is arguments.group:
                options["under"] = found.ranks or None
            else:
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
        busy = [each.node for each in self.devices_in_use() if each.node]
        node = rng.choice(self.model.ranked[:3] + busy[:3])
        types = ["core", "core", "gpu", "gpu", "memory", "vram"]
        types = arguments.some(rng, types, 2) if not one_in(rng, 5) else []
        amounts = {type: rng.choice([1, 1, 2, 3, 9, 0]) for type in types}
        running = [id for id, job in self.model.jobs.items() if job.kind == "running"]
        job = rng.choice(["pod1", "pod2", *running[:1]])
        self.twin.call("set_usage", rng.choice([node, node.rank]), amounts, job=job)

    @step(when=has_jobs)
    def victims(self, rng):
        request, options = self.any_request(rng, self.any_kind(rng))
        self.twin.victims(request, self.costs(rng), **options)

    # Gangs and groups

    @step()
    def allocate_gang(self, rng, kind=arguments.gang):
        request, options = self.request(rng, kind)
        allocation = self.grant(rng, request, **options)
        if allocation and one_in(rng, 2):
            # Whole nodes may be enough for more members than a range got.
            is_ranged = any(x.amount for x in gangs_in(request))
            if is_ranged and self.model.jobs[allocation.job].whole_nodes:
                return
            for document, times in arguments.gang_documents(allocation, self.model):
                self.twin.replay_gang(allocation.job, document, request, **times)

    @step()
    def allocate_group(self, rng):
        self.allocate_gang(rng, arguments.group)

    @step()
    def reserve_gang(self, rng):
        self.reserve(rng, arguments.gang)

    @step()
    def reserve_group(self, rng):
        self.reserve(rng, arguments.group)

    # Jobs that change

    @step(when=gangs_and_groups)
    def repair(self, rng):
        """Usually something of the job's has just failed."""
        id = self.sound_job(rng, gangs_and_groups(self.model))
        for _ in range(rng.choice([0, 1, 1, 1, 1, 1, 2, 3])):
            if held := [each for each in self.model.jobs[id].held if each.parent.parent]:
                vertex = rng.choice(held).owner
                where = rng.choice([vertex, vertex, vertex.node or vertex])
                if one_in(rng, 4):
                    self.twin.call("remove", where)
                else:
                    self.twin.call("mark_down", where, source=rng.choice(arguments.SOURCES))
        if id not in gangs_and_groups(self.model):
            return
        sources = (
            rng.sample(arguments.SOURCES, rng.choice([0, 1, 2, 2, 2])) if one_in(rng, 3) else None
        )
        if one_in(rng, 2):
            self.twin.ask_about_repair(id, sources, self.costs(rng))
        self.twin.repair(id, sources)

    @step(when=gangs)
    def resize_gang(self, rng):
        id = self.sound_job(rng, gangs(self.model))
        job = self.model.jobs[id]
        if one_in(rng, 2):
            members = arguments.some(rng, range(len(job.crew.members)), 2)
            self.twin.call("release", id, members=members)
            self.twin.tally["members released"] += 1
        if id in self.model.jobs and not one_in(rng, 4):
            policy, under = self.policy(rng), arguments.limit(rng, self.model.vertices)
            is_alike = is_modelled(policy) and wants_whole_nodes(policy) == job.whole_nodes
            number = job.crew.request.step * rng.choice([1, 1, 1, 1, 2, 2, 0])
            self.twin.add_members(id, number, policy if is_alike else None, under)

    @step(when=growable)
    def grow(self, rng):
        id = rng.choice(growable(self.model))
        kind = rng.choice([arguments.request, arguments.device_request, self.any_kind(rng)])
        request, options = self.request(rng, kind)
        request = replace(request, duration=None)
        if kind is arguments.group:
            request = replace(request, is_timed_by_parts=True)
        self.twin.grow(id, request, **options)

    @step(when=has_jobs)
    def change_jobs_wrongly(self, rng):
        """None of these may take effect."""
        graph, id = self.twin.graph, rng.choice(list(self.model.ledger))
        job = self.model.ledger[id]
        if job.crew:
            refused(FormatError, graph.grow, id, -1)
            refused(FormatError, graph.grow, id, "core")
            refused(FormatError, graph.release, id, members=[0, len(job.crew.members)])
            refused(FormatError, graph.release, id, "0", members=[0])
            if job.crew.request.step > 1:
                refused(FormatError, graph.grow, id, job.crew.request.step + 1)
        else:
            refused(FormatError, graph.grow, id, Request("core", duration=7777))
            refused(FormatError, graph.grow, id, "core" if job.kind == "downtime" else 1)
            refused(FormatError, graph.release, id, members=[0])
        if job.crews:
            refused(FormatError, graph.allocate, Repair(id))
            refused(FormatError, graph.reserve, Repair(id))
            refused(FormatError, graph.match, Repair(id), reserve=True)
            refused(FormatError, graph.grow, id, Repair(id))
            refused(FormatError, Group, {"spare": Repair(id)})
        else:
            refused(FormatError, graph.repair, id)


def pickled_and_loaded(value):
    return pickle.loads(pickle.dumps(value))


def reading(allocation):
    vertices = allocation.vertices()
    types = {vertex.type for vertex in vertices}
    by_type = {type: (allocation.amount(type), allocation.ids(type)) for type in types}
    r_lite = allocation.to_r()["execution"]["R_lite"]
    paths = [node["metadata"]["paths"] for node in allocation.to_jgf()["graph"]["nodes"]]
    members = [member.vertices() for member in allocation.members]
    parts = {name: part.vertices() for name, part in allocation.parts.items()}
    whole = allocation.ranks, allocation.hosts, allocation.end, allocation.slots, parts
    return vertices, members, by_type, r_lite, paths, whole

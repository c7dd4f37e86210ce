"""A model and a real graph side by side. Each call goes to both, and the answers must agree."""

from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import combinations

import rgraph
from model.constraints import Query
from model.devices import partly_used
from model.gangs import Gang
from model.groups import Group, Need, gangs_in, parts_of
from model.inspection import Inspection
from model.jobs import Room
from model.matching import OpenToChoiceError
from model.policies import BY_ROOM, ORDERS, Workload, is_modelled, wants_whole_nodes
from model.requests import Request, every, has_fraction
from model.tree import to_jgf
from model.validity import check_crews, check_grant, check_slots, is_together
from rgraph.queue import Queue


class Twin(Inspection):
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

    # Placing

    def match(self, request, **options):
        found = self.on_graph("match", request, **options)
        policy = options.get("policy") or self.model.policy
        job = found and self._read_grant(found, request, policy, options.get("under"))
        what = {Request: "exactly", Gang: "gang", Group: "group"}[type(request)]
        features = _features(request, policy)
        try:
            allowed = self.model.matches(request, **options) or [None]
        except OpenToChoiceError:
            self.tally[f"{what} open to choice".removeprefix("exactly ")] += 1
            self.tally.update(f"{each} open to choice" for each in features)
            return job
        if not is_modelled(policy) or any(each and each.held is None for each in allowed):
            assert (job and job.start) == (allowed[0] and allowed[0].start)
        else:
            assert job in allowed
        self.tally.update(f"{each} {job.kind if job else 'refused'}" for each in [what, *features])
        return job

    def _read_grant(self, allocation, request, policy, under):
        job, top = self.read(allocation), self.model.top
        room = self.model.limit(self.model.room(job.start, job.end), under)
        assert job.end == self.model.end_of(job.start, request.duration)
        self.tally["a device is shared"] += bool(
            partly_used(job.held).keys() & partly_used(room.used).keys()
        )
        job.slots, job.whole_nodes = allocation.slots, wants_whole_nodes(policy)
        if isinstance(request, Request):
            check_grant(top, request, policy, room, job.held)
            check_slots(top, request, job.held, allocation.slots)
            return job
        job.crews = self.read_crews(allocation, request)
        job.within = request.within if isinstance(request, Group) else None
        check_crews(top, job, policy, room)
        assert sum((crew.held for crew in job.crews.values()), Counter()) == job.held
        for name, part in parts_of(request).items():
            granted = allocation.parts.get(name, allocation)
            if isinstance(part, Request):
                check_slots(top, part, job.crews[name].held, granted.slots)
                continue
            assert all(member.slots == {} for member in granted.members)
            self.tally["range raised"] += job.crews[name].request.count > part.count
            with suppress(OpenToChoiceError):
                assert not (
                    part.amount and self.model.could_be_larger(job, name, part, policy, room)
                )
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

    def promise(self, request, job, policy=None):
        """A queue gives its only job what `reserve` would."""
        expected = self.match(request, reserve=True, policy=policy)
        allocation = self.on_graph(_queue_alone, request, job=job, policy=policy)
        policy = policy or self.model.policy
        granted = allocation and self._read_grant(allocation, request, policy, None)
        assert (granted and granted.start) == (expected and expected.start)
        assert granted == expected or not is_modelled(policy)
        if allocation:
            granted.duration, granted.is_queued = request.duration, True
            self.model.admit(job, granted)
            self.tally["promised"] += allocation.reserved
        return allocation

    def drop_promises(self, id, call, before=()):
        """After a claim or a repair for a job, those in its way have gone, and no others.

        `before` has the job as it was. It may have been in their way already, by running late.
        """
        model, job = self.model, self.model.job(id)
        gone = [model.ledger.pop(each) for each in model.promises if each not in self.graph.jobs]
        self.tally[f"{call} dropped a promise"] += bool(gone)
        for promise in () if model.has_lapsed(job) else gone:  # then it is planned from now
            assert model.has_lapsed(promise) or not model.has_room_for(promise, model.jobs.values())
        for promise in map(model.job, model.promises):
            if promise is not job and not model.has_lapsed(promise):
                assert model.has_room_for(promise, [job]) or not model.has_room_for(promise, before)

    def replay_gang(self, id, document, request=None, **times):
        """Release a gang or a group that is whole, and claim it from a document with no members.

        `request` is what it was placed with, which may have ranges.
        """
        job = self.model.job(id)
        request, size = request or job.crew.request, job.crew and len(job.crew.members)
        self.on_graph("release", id)
        claimed = self.on_graph("claim", document, job=id, request=request, **times)
        job.crews, job.whole_nodes, job.slots = self.read_crews(claimed, request), False, None
        check_crews(self.model.top, job, "lonode", Room(), is_claimed=True)
        assert sum((crew.held for crew in job.crews.values()), Counter()) <= job.held
        assert not job.crew or (len(job.crew.members) >= size and not job.loose)
        job.is_queued = False
        self.drop_promises(id, "claim")
        self.tally["gang replayed" if job.crew else "group replayed"] += 1

    # Jobs that change

    def repair(self, id, sources=None):
        """It does what `match` said that it would."""
        model, job = self.model, self.model.job(id)
        broken, before = job.broken(sources), job.copy()
        room = model.room_beside(job, broken)
        offer = self.on_graph("match", rgraph.Repair(id, sources=sources))
        repaired = self.on_graph("repair", id, sources=sources)
        outcome = "needless" if not broken else "made" if repaired else "refused"
        self.tally[f"repair {outcome}"] += 1
        self.tally[f"group repair {outcome}"] += not job.crew
        self.tally["repair leaves a broken member"] += bool(repaired) and broken != job.broken()
        assert (offer is None) == (repaired is None)
        with suppress(OpenToChoiceError):
            assert bool(repaired) == (not broken or model.can_repair(job, broken, room))
        if repaired is None:
            return
        assert repaired == self.graph.jobs[id]
        self._take_seats(job, repaired, broken, model.policy_for_members(job), room)
        if broken:
            self.drop_promises(id, "repair", [before])
        new = {(name, i): job.crews[name].members[i] for name in broken for i in broken[name]}
        offered = self.read_seats(offer).items()
        assert {(name, i): x for name, some in offered for i, x in enumerate(some) if x} == new

    def _take_seats(self, job, allocation, new, policy, room):
        """Copy the new members into the model. `check` then sees that the others have stayed."""
        seats = self.read_seats(allocation)
        for name, indexes in new.items():
            for i in indexes:
                job.seat(name, i, seats[name][i])
        if new:
            check_crews(self.model.top, job, policy, room, new)
            self.model.collect_debts()

    def ask_about_repair(self, id, sources, costs):
        request, job = rgraph.Repair(id, sources=sources), self.model.job(id)
        # A member that is marked up no longer moves, and the job's own debts take what others free.
        untried = ["down", *("busy" for debt in self.model.debts if debt.job == id)]
        verdict = partial(self.model.verdict_on_repair, job, job.broken(sources))
        why = self._explain(request, verdict, untried)
        assert self.on_graph("satisfiable", request) == (why.verdict != "impossible")
        self.victims(request, costs, spared=id)
        self.tally[f"repair explained {why.verdict}"] += 1

    def add_members(self, id, number, policy=None, under=None):
        model, job = self.model, self.model.job(id)
        grown = self.on_graph("grow", id, number, policy=policy, under=under)
        self.tally["gang grown" if grown else "gang not grown"] += 1
        with suppress(OpenToChoiceError):
            assert bool(grown) == (not number or model.can_add_members(job, number, policy, under))
        if grown and number:
            assert grown == self.graph.jobs[id]
            crew, room = job.crew, model.limit(model.room_beside(job), under)
            new = range(len(crew.members), len(crew.members) + number)
            crew.request = crew.request.sized(new.stop)
            crew.members += [Counter() for _ in new]
            self._take_seats(job, grown, {None: new}, model.policy_for_members(job, policy), room)

    def grow(self, id, request, policy=None, under=None):
        """Add a request to a job that is no gang."""
        model, job = self.model, self.model.job(id)
        grown = self.on_graph("grow", id, request, policy=policy, under=under)
        self.tally["job grown" if grown else "job not grown"] += 1
        added, policy = grown and self.read(grown).held - job.held, policy or model.policy
        with suppress(OpenToChoiceError):
            allowed = model.additions(job, request, policy, under)
            assert bool(grown) == bool(allowed)
            assert not grown or not is_modelled(policy) or None in allowed or added in allowed
        if grown:
            assert grown == self.graph.jobs[id]
            room = model.limit(model.room_beside(job), under)
            assert room.admits(added)
            if isinstance(request, Request):
                check_grant(model.top, request, policy, room, added)
            was_together = job.held and is_together(model.top, job)
            job.held, job.slots = job.held + added, None
            assert is_together(model.top, job) or not was_together

    # Questions

    def victims(self, request, costs, spared=None, **options):
        """The list is enough and has no job to spare. If there is none, no list would do."""
        promises = [job for job in self.model.promises if job != spared]
        candidates = [job for job in costs if job not in (spared, *promises)]
        self.tally["victims behind a promise"] += bool(promises)

        def fits_without(jobs):
            what_if = self.graph.copy()
            for job in [*jobs, *promises]:
                what_if.release(job)
            return self.ask_copy(what_if, "match", request, options) is not None

        found = self.on_graph("victims", request, costs, **options)
        self.tally[f"victims {'none' if found is None else min(len(found), 2)}"] += 1
        if found is None:
            lists = (jobs for n in range(len(costs) + 1) for jobs in combinations(candidates, n))
            assert not any(map(fits_without, lists))
        else:
            assert Counter(found) <= Counter(candidates)
            assert fits_without(found)
            assert not any(fits_without(set(found) - {job}) for job in found)

    def satisfiable(self, request, **options):
        with suppress(OpenToChoiceError):
            self.call("satisfiable", request, **options)

    def check_policies_agree(self, request, others=()):
        """A policy never decides whether there is a fit."""
        for policies in ([*ORDERS, *BY_ROOM, *others], ["lonodex", "hinodex", "firstnodex"]):
            answers = {self.on_graph("match", request, policy=each) is None for each in policies}
            assert len(answers) == 1

    def explain(self, request, **options):
        self._explain(request, lambda: self.model.verdict(request, **options), **options)

    def _explain(self, request, verdict, untried=(), **options):
        """What is said to be in the way is taken out of it, unless the verdict is in `untried`."""
        why = self.on_graph("explain", request, **options)
        self.tally[f"explained {why.verdict}"] += 1
        assert (why.verdict == "fits") == (self.on_graph("match", request, **options) is not None)
        with suppress(OpenToChoiceError):
            assert why.verdict == verdict() if why.certain else verdict() != "fits"
        self.tally["search gave up"] += not why.certain
        if not why.certain or why.verdict in untried:
            return why
        assert why.type is None or why.needed > why.available

        what_if = self.graph.copy()
        for job in why.jobs:
            what_if.release(job)
        for outage in what_if.outages:
            if outage.path in why.down:
                what_if.mark_up(outage.path, source=outage.source)
        better = {"busy": ["fits"], "down": ["busy", "fits"]}.get(why.verdict, [why.verdict])
        assert self.ask_copy(what_if, "explain", request, options).verdict in better
        return why


def _queue_alone(graph, request, job, policy):
    queue = Queue(graph)
    queue.submit(request, job=job, policy=policy)
    queue.schedule()
    return graph.jobs.get(job)


def _features(request, policy):
    """The names of what a request makes use of, for the tally."""
    gangs = gangs_in(request)
    plain = [each for part in parts_of(request).values() for each in Need(part).requests]
    terms = tuple(term for each in plain for term in each.terms)
    uses = {
        "fraction": has_fraction(terms),
        "fraction with terms": any(term.fraction and term.children for term in every(terms)),
        "requires": any(term.requires for term in every(terms)),
        "text": any(isinstance(each.constraints, Query) for each in plain),
        "range": any(gang.amount for gang in gangs),
        "max_per": any(gang.max_per for gang in gangs),
        "least fragmentation": isinstance(policy, Workload),
    }
    return [name for name, is_used in uses.items() if is_used]

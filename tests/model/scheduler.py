"""A cluster that grants requests, now and later: the guides to time and recovery, as code."""

from collections import Counter
from dataclasses import replace
from itertools import product
from math import inf

from model.cluster import Cluster
from model.gangs import Gang, seats
from model.groups import Group, Need, assemblies
from model.jobs import Job, Room, peak_use
from model.matching import OpenToChoiceError, placements
from model.places import at_or_under, select
from model.policies import is_modelled
from model.requests import MANY
from model.tree import WHOLE
from model.validity import domains, is_together
from rgraph import ConflictError, FormatError, UnknownResourceError


class Scheduler(Cluster):
    def __init__(self, root, policy="lonode"):
        super().__init__(root)
        self.policy = policy
        self.expiration = None

    def down(self):
        return {vertex for vertex in self.vertices if not vertex.is_up}

    def room(self, start, end, jobs=None):
        jobs = self.ledger.values() if jobs is None else jobs
        debts = [debt for debt in self.debts if start < self.job(debt.job).span(self.now)[1]]
        owed = {each for debt in debts for each in debt.node.below() if each.type == debt.type}
        owed = owed if start > self.now else set()  # they have taken what they can have now
        empty = {each for each in owed if not each.size}
        owed -= empty
        off_limits = self.down().union(*(each.subtree() for each in owed))
        used = peak_use(jobs, self.now, start, _until(end))
        owing = {(debt.node, debt.type) for debt in debts}
        indebted = {debt.node for debt in debts}
        return Room(used, off_limits, indebted, owed, owing, is_in_doubt=bool(empty))

    def limit(self, room, under):
        if under is None:
            return room
        return room.limited_to(at_or_under(self.top, under), self.vertices)

    def end_of(self, start, duration):
        return self.expiration if duration is None else start + duration

    def is_in_time(self, start, duration):
        return self.expiration is None or (
            start < self.expiration and self.end_of(start, duration) <= self.expiration
        )

    # Matching

    def matches(self, request, *, reserve=False, not_before=None, policy=None, under=None):
        """The jobs that the manual allows as an answer. All have the earliest possible start."""
        first = max(self.now, not_before or 0)
        ends = {job.span(self.now)[1] for job in self.ledger.values()} if reserve else ()
        for start in sorted({first, *(end for end in ends if first < end < inf)}):
            if not self.is_in_time(start, request.duration):
                break
            end = self.end_of(start, request.duration)
            kind = "running" if start == self.now else "reserved"
            if found := self._placements(request, policy, self.room(start, end), under):
                return [Job(held, start, end, kind) for held in found]
        return []

    def satisfiable(self, request, *, policy=None, under=None):
        in_time = self.is_in_time(self.now, request.duration)
        return in_time and bool(self._placements(request, policy, Room(), under))

    def verdict(self, request, *, policy=None, under=None):
        if self.matches(request, policy=policy, under=under):
            return "fits"
        if not self.satisfiable(request, policy=policy, under=under):
            return "impossible"
        when_idle = Room(down=self.down())
        return "busy" if self._placements(request, policy, when_idle, under) else "down"

    def _placements(self, request, policy, room, under):
        """Of a gang, there is only a stand-in."""
        room, policy = self.limit(room, under), policy or self.policy
        if isinstance(request, Gang):
            return [None] * bool(seats(self.top, request, policy, room))
        if isinstance(request, Group):
            needs = [Need(part) for part in request.parts.values()]
            places = domains(self.top, request.within) if request.within else [self.top]
            return assemblies(self.top, needs, places, policy, room)
        return placements(self.top, request, policy, room)

    def could_be_larger(self, job, name, gang, policy, room):
        """Whether a gang that has just been placed would fit with its next count as well."""
        crew = job.crews[name]
        larger = next((count for count in gang.counts() if count > crew.request.count), None)
        room = room.less(job.held - crew.held)
        if job.within:
            room = room.inside(*domains(self.top, job.within, job.held), self.vertices)
        spill = gang.spill
        if spill is None and name is None:  # its least count decides
            spill = not seats(self.top, replace(gang, spill=False), policy, room.at_best())
        return bool(larger) and bool(
            seats(self.top, replace(gang, count=larger, spill=bool(spill)), policy, room)
        )

    def admit(self, id, job):
        assert id not in self.ledger
        self.ledger[id] = job

    # Promises

    @property
    def promises(self):
        return [id for id, job in self.ledger.items() if job.is_promise]

    def has_room_for(self, job, others):
        """Whether the others leave a job its resources, whatever is down or under maintenance."""
        others = [each for each in others if each.kind != "downtime" and not self._is_stale(each)]
        begins, ends = job.span(self.now)
        room = self.room(max(begins, self.now), ends, others)
        return replace(room, down=set()).admits(job.held)

    # Jobs that change

    def room_beside(self, job, freed=None):
        """The room in what is left of a job's time.

        `freed` are the members that a repair moves, and that looks through promises too.
        """
        others = [each for each in self.ledger.values() if each is not job]
        others = [each for each in others if freed is None or not each.is_promise]
        start, end = job.span(self.now)
        return self.room(max(start, self.now), end, [*others, job.without(freed or {})])

    def policy_for_members(self, job, policy=None):
        """Members that come later get whole nodes if the first ones did."""
        policy = policy or self.policy
        if job.whole_nodes:
            return "lonodex"
        return (
            policy.replace("firstnodex", "first").removesuffix("x")
            if is_modelled(policy)
            else policy
        )

    def _indebted_nodes(self, job):
        return {debt.node for debt in self.debts if self.job(debt.job) is job}

    def _has_one_place(self, job, left):
        """Whether it is plain where what is left of a job lies. A debt may tie a group down."""
        is_tied_by_debt = job.within and self._indebted_nodes(job)
        return is_together(self.top, left) and not is_tied_by_debt

    def can_repair(self, job, broken, room):
        policy, left = self.policy_for_members(job), job.without(broken)
        places = domains(self.top, job.within, left.held) if job.within else [self.top]
        if not self._has_one_place(job, left):
            raise OpenToChoiceError
        needs = [_need(left.crews[name], indexes) for name, indexes in broken.items()]
        if job.crew:
            return bool(seats(self.top, needs[0].request, policy, room, *needs[0][1:]))
        whole = [Need(crew.request) for crew in job.crews.values()]
        anywhere = domains(self.top, job.within) if job.within else [self.top]
        return bool(assemblies(self.top, needs, places, policy, room, (whole, anywhere)))

    def verdict_on_repair(self, job, broken):
        if not broken or self.can_repair(job, broken, self.room_beside(job, broken)):
            return "fits"
        # A node where the job itself has a debt would not be idle, whoever else ended.
        indebted = self._indebted_nodes(job) if job.whole_nodes else set()
        alone = Room(job.without(broken).held, indebted=indebted)
        if not self.can_repair(job, broken, alone):
            return "impossible"
        return "busy" if self.can_repair(job, broken, replace(alone, down=self.down())) else "down"

    def can_add_members(self, job, number, policy, under):
        if not is_together(self.top, job):
            raise OpenToChoiceError
        members, room = job.crew.members, self.limit(self.room_beside(job), under)
        gang, new = job.crew.request.sized(len(members) + number), range(number)
        wanted, policy = [len(members) + i for i in new], self.policy_for_members(job, policy)
        return bool(seats(self.top, gang, policy, room, wanted, dict(enumerate(members))))

    def additions(self, job, request, policy, under):
        """The holdings that the manual allows `grow` to add to a job that is no gang."""
        if not self._has_one_place(job, job):
            raise OpenToChoiceError
        is_tied = job.within and job.held
        places = domains(self.top, job.within, job.held) if is_tied else [self.top]
        rooms = [
            self.limit(self.room_beside(job), under).under(each, self.vertices) for each in places
        ]
        found = [held for room in rooms for held in self._placements(request, policy, room, None)]
        return [None] if found and len(places) > 1 else found

    # Time

    def start(self, id):
        job = self.job(id)
        if job.kind == "running":
            return job
        if not self.is_in_time(self.now, None) or job.lost:
            return None
        end = self.end_of(self.now, job.duration)
        end = end if self.expiration is None else min(end, self.expiration)
        ahead = [each for each in self.ledger.values() if self._comes_before(each, job)]
        if not self.room(self.now, end, ahead).admits(job.held):
            return None
        job.start, job.end, job.kind = self.now, end, "running"
        return job

    def _comes_before(self, other, reservation):
        is_due = other.start < reservation.start and not self.has_lapsed(other)
        return other.kind != "reserved" or is_due

    def _is_stale(self, job):
        return job.kind == "reserved" and self.has_lapsed(job)

    def set_end(self, id, end):
        job = self.job(id)
        old, new = job.end, self.expiration if end is None else end
        if _until(new) < job.start or (new == job.start and job.kind != "running"):
            raise FormatError
        job.end, job.duration = new, None if end is None else end - job.start
        displaced = set()
        latest_first = sorted(self.jobs.items(), key=lambda item: item[1].start)[::-1]
        for clash, (other_id, other) in product([self._collide, self._crowd], latest_first):
            begins, ends = max(other.start, _until(old)), min(_until(other.end), _until(new))
            overlaps = other is not job and other.kind == "reserved" and begins < ends
            if overlaps and job.kind != "downtime" and clash(job, other, begins, ends):
                displaced.add(other_id)
                self.ledger.pop(other_id, None)
        return displaced

    def has_choice_of_whom_to_displace(self, job):
        """Dropping a reservation for one pool may save another, so the order of pools tells."""
        pools = {vertex for vertex in job.held if vertex.divisible}
        others = [
            each for each in self.jobs.values() if each.kind == "reserved" and each is not job
        ]
        return len(others) > 1 and any(len(pools & each.held.keys()) > 1 for each in others)

    def _collide(self, job, other, _start, _end):
        """Whether two jobs want the same vertex, which can't be shared."""
        return any(
            not ours.divisible
            if ours is theirs
            else ours in theirs.lineage() or theirs in ours.lineage()
            for ours, theirs in product(job.held, other.held)
        )

    def _crowd(self, job, other, start, end):
        """Whether two jobs share a pool that will be short at these times."""
        jobs = [each for each in self.jobs.values() if not self._is_stale(each)]
        peak = peak_use(jobs, self.now, max(start, self.now), end)
        shared = job.held.keys() & other.held.keys()
        peak.update({each.share: WHOLE for each in peak if not each.divisible})
        return end > self.now and any(peak[pool] > pool.size for pool in shared)

    def downtime(self, where, start, end):
        """The window, for `admit` once the engine has given it an id."""
        named = select(self.top, where)
        tops = [vertex for vertex in named if set(named).isdisjoint(vertex.parent.lineage())]
        return Job(Counter(dict.fromkeys(tops, MANY)), start, end, "downtime")

    # Recovery

    def claim(self, wanted, *, job, released=()):
        """`wanted` is a Job, whose vertices are known by path and rank."""
        claimed = replace(wanted.copy(), lost=(), is_queued=False)
        claimed.give_up({each.node for each in claimed.held if each.node and each.rank in released})
        claimed.duration = None if claimed.end is None else claimed.end - claimed.start
        here = {(vertex.path, vertex.rank): vertex for vertex in self.top.holdables()}
        if any((vertex.path, vertex.rank) not in here for vertex in claimed.held):
            raise UnknownResourceError
        members = [member for crew in claimed.crews.values() for member in crew.members]
        for held in [claimed.held, *members]:
            for vertex in list(held):
                held[here[vertex.path, vertex.rank]] = held.pop(vertex)
        begins, ends = claimed.span(self.now)
        rivals = [
            each
            for each in self.jobs.values()
            if each.kind == "running" or not (self.has_lapsed(each) or self.has_lapsed(claimed))
            if not each.is_promise
        ]
        room = replace(self.room(max(begins, self.now), ends, rivals), down=set())
        if job in self.ledger or not room.admits(claimed.held):
            raise ConflictError
        self.ledger[job] = claimed
        return claimed


def _need(crew, broken):
    if not isinstance(crew.request, Gang):
        return Need(crew.request)
    survivors = {i: member for i, member in enumerate(crew.members) if i not in broken}
    return Need(crew.request, broken, survivors)


def _until(end):
    return inf if end is None else end

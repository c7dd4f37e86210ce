"""Random days in the life of a queue that several teams share, held to `quota_rules`."""

import random
from collections import Counter
from contextlib import contextmanager
from itertools import chain, count
from math import inf

from rgraph import Gang, Request
from rgraph.queue import Queue
from support import account_workloads as workloads
from support.account_workloads import MODELS
from support.queue_rules import reservations_of, without
from support.queue_workloads import draw_limit
from support.quota_rules import Ledger, charge_of

ROUTINE = ["submit"] * 8 + ["advance"] * 3 + ["finish_early", "cancel", "roll_back"]
MISHAPS = ["fail", "mend", "repair", "grow"]
PREEMPTING = ["end_all_victims", "end_victims_of_one", "end_victims_late", "settle"]
PREEMPTING += ["end_a_victim"] * 3
MAX_ROUNDS = 30


class History:
    """With `covered`, every guarantee can be honored, so it must be.

    That takes a cluster that has what is guaranteed, and jobs that hold whole GPUs and that
    don't grow, which no quota limits.
    """

    def __init__(self, seed, policy, preempt, covered=False):
        self.rng = rng = random.Random(f"{seed} {policy} {preempt} {covered}")
        self.policy, self.preempt, self.covered = policy, preempt, covered
        self.graph = workloads.draw_cluster(rng)
        keys = [["gpu"], MODELS] + [["gpu", "core"], ["gpu", MODELS[0]]] * (not covered)
        oversold = rng.choice([1, 1, 0.75] + [1.5] * (not covered))
        self.accounts, self.leaves = workloads.draw_accounts(
            rng, self.graph, rng.choice(keys), oversold
        )
        kinds = workloads.WHOLE_GPUS if covered else workloads.MIXED
        self.kinds = rng.choice([workloads.GPUS, kinds, rng.sample(kinds, 4)])
        self.unlimited = rng.choice([0, 0, 0.3, 1])
        self.steps = ROUTINE + PREEMPTING * preempt + ["reclaim"] * 4 * covered
        self.has_mishaps = not covered and rng.random() < 0.5
        self.steps += MISHAPS * self.has_mishaps
        self.queue = Queue(self.graph, policy, accounts=self.accounts, preempt=preempt)
        self.ids, self.log, self.tally = count(), [], Counter()
        self.least = {}  # the least that each job would accept
        self.ends = {}  # when each running job will really end
        self.promises = {}  # the latest start that each job's user has a right to

    def run(self, passes):
        try:
            for _ in range(self.rng.choice([0, 6, 12])):
                self.submit()
            for _ in range(passes):
                for _ in range(self.rng.randint(1, 3)):
                    getattr(self, self.rng.choice(self.steps))()
                    self.graph.check()
                self.schedule()
                self.check_preemptions_work()
                self.ask()
            self.drain()
        except BaseException as error:
            error.add_note("\n".join(map(str, [self.graph.policy, *self.accounts, *self.log])))
            raise
        return self.tally

    def call(self, target, method, *args, **options):
        self.log.append((method, args, options))
        return getattr(target, method)(*args, **options)

    def one(self, items):
        """One of them in a list, or none if there are none."""
        items = list(items)
        return [self.rng.choice(items)] if items else []

    def running(self):
        return [job for job, held in self.graph.jobs.items() if not held.reserved]

    def charge(self, job):
        return self.queue.entry(job).account, charge_of(self.graph, self.graph.jobs[job])

    def ledger(self, jobs):
        return Ledger(self.accounts, map(self.charge, jobs))

    def may_borrow(self, job):
        return self.queue.entry(job).preemptible or not self.preempt

    def unpreemptible(self):
        """A ledger of the running jobs that may not borrow."""
        return self.ledger(job for job in self.running() if not self.may_borrow(job))

    def state(self):
        return dict(self.graph.jobs), list(self.queue), self.queue.preemptions()

    @contextmanager
    def trial(self):
        before, length = self.state(), len(self.log)
        ends, promises = dict(self.ends), dict(self.promises)
        with self.graph.transaction() as step:
            self.log.append("in a transaction:")
            yield
            step.rollback()
        assert self.state() == before
        self.log[length:], self.ends, self.promises = [], ends, promises

    # A pass, and what must be true of it

    def schedule(self):
        running = self.running()
        ledger, named = self.ledger(running), self.queue.preemptions()
        unpreemptible = self.unpreemptible()
        started = self.queue.schedule()
        self.log.append(
            ("schedule", started, reservations_of(self.queue), self.queue.preemptions())
        )
        for held in started:
            account, charge = self.charge(held.job)
            assert ledger.admits(account, charge), f"job {held.job} has passed a limit"
            ledger.own[account].update(charge)
            if not self.may_borrow(held.job):
                assert unpreemptible.admits_unlent(account, charge), f"job {held.job} borrows"
                unpreemptible.own[account].update(charge)
            self.tally["borrowed"] += ledger.borrows(account)
            limit = inf if held.end is None else held.end - held.start
            self.ends[held.job] = held.start + min(limit, self.rng.choice([7, 30, 30, 60]))
        self.check_victims(named)
        if self.policy == "conservative" and not self.has_mishaps:
            self.check_promises(running)
        return [held.job for held in started]

    def check_promises(self, ran_before):
        if self.queue.preemptions():
            self.promises = {}  # a job that preempts overtakes
            return
        if self.graph.jobs.keys() - self.promises.keys() - set(ran_before):
            self.promises = {}  # so may one that its account has held back until now
        if any(map(self.has_yielded_to_an_owner, self.promises.keys() - self.graph.jobs.keys())):
            self.promises = {}
        for job, start in self.promises.items():
            assert job in self.graph.jobs, f"job {job} has lost its promise of {start}"
            assert self.graph.jobs[job].start <= start, f"job {job} was promised {start}"
            self.tally["promise kept"] += job not in self.queue
        self.promises = {job: held.start for job, held in reservations_of(self.queue).items()}

    def has_yielded_to_an_owner(self, job):
        """A job with no limit may not keep quota that another is guaranteed, and waits for."""
        entry, ledger = self.queue.entry(job), self.ledger(self.running())
        for owner in set(self.queue) - self.graph.jobs.keys() - {job}:
            *below, root = ledger.path(self.queue.entry(owner).account)
            why = self.queue.explain(owner)
            if why.verdict == "quota" and root == ledger.path(entry.account)[-1]:
                keys = [key for key in ledger.keys if key.partition(":")[0] == why.type]
                unused = [ledger.total(a, k) - ledger.used(a, k) for a in below for k in keys]
                if why.needed <= max(unused, default=0):
                    return entry.request.duration is None
        return False

    def check_victims(self, named_before):
        named, running = self.queue.preemptions(), self.running()
        everyone = [victim for victims in named.values() for victim in victims]
        assert self.preempt or not named
        assert len(set(everyone)) == len(everyone)
        assert set(everyone) <= set(running)
        for job, victims in named.items():
            assert job in self.queue
            for victim in victims:
                assert self.queue.entry(victim).preemptible
                if victim not in named_before.get(job, ()):
                    self.check_victim(job, victim, self.ledger([*running, *named]))

    def check_victim(self, job, victim, ledger):
        """The ledger counts the jobs that preempt as if they ran."""
        ours, theirs = self.queue.entry(job), self.queue.entry(victim)
        if ours.account == theirs.account:
            assert theirs.priority < ours.priority, f"{job} does not outrank {victim}"
            self.tally["victim of priority"] += 1
            return
        assert ledger.path(ours.account)[-1] == ledger.path(theirs.account)[-1]
        our_side, their_side = ledger.sides(ours.account, theirs.account)
        assert all(map(ledger.borrows, their_side)), f"{victim} is within a guarantee"
        # At best for our side, its other preemptions come later, and its victims have gone. So have
        # the jobs that it outranks, since the rules may take those first and spare them at the end.
        named = self.queue.preemptions()
        outranked = [
            entry.job
            for entry in map(self.queue.entry, self.running())
            if entry.account == ours.account
            and entry.preemptible
            and entry.priority < ours.priority
        ]
        for account, charge in map(
            self.charge, {*named, *chain(outranked, *named.values())} - {job}
        ):
            if our_side[-1] in ledger.path(account):
                ledger.own[account].subtract(charge)
        charge = self.charge(job)[1]
        if all(ledger.borrowed(ours.account, key) for key in ledger.keys if charge[key]):
            shares = ledger.share(our_side[-1]), ledger.share(their_side[-1])
            assert shares[0] <= shares[1], f"{victim} has a lower share than {job}"
            self.tally["victim of shares"] += 1
        else:
            self.tally["victim of a guarantee"] += 1

    def check_preemptions_work(self):
        """Each works alone, whatever becomes of the others."""
        for job in self.queue.preemptions():
            with self.trial():
                self.end_victims([job], resubmit=self.rng.random() < 0.5)

    def ask(self):
        before, ledger = self.state(), self.ledger(self.running())
        estimates = self.queue.estimates()
        assert all(job in self.queue and at >= self.graph.now for job, at in estimates.items())
        for job in self.one(self.queue):
            self.log.append(("explain", job, str(why := self.queue.explain(job))))
            if why.verdict == "quota":
                self.check_quota_verdict(job, why, ledger)
            else:
                assert why.account is None
                assert why.verdict != "fits" or self.would_start(job), f"job {job} fits, and waits"
        assert self.state() == before

    def would_start(self, job):
        """A pass takes each job once, so room that a promise leaves by moving is for the next."""
        with self.trial():
            return job in self.schedule()

    def check_quota_verdict(self, job, why, ledger):
        account = self.queue.entry(job).account
        assert why.account in ledger.path(account)
        assert why.needed > why.available
        keys = [key for key in ledger.keys if key.partition(":")[0] == why.type]
        if "not preemptible" in str(why):
            rooms = [self.unpreemptible().unlent_room(account, key) for key in keys]
            assert not self.may_borrow(job)
            assert why.available <= max(rooms)
            assert why.needed > min(rooms)
            self.tally["may not borrow"] += 1
        else:
            assert any(
                why.available == max(0, ledger.room(account, key))
                and why.needed > ledger.ceiling(why.account, key) - ledger.used(why.account, key)
                for key in keys
            )
        free = without(self.graph, {job} & self.graph.jobs.keys())
        assert not self.has_place(free, ledger, job), f"job {job} has quota"
        self.tally["quota"] += 1
        self.tally["quota of an ancestor"] += why.account != account

    def has_place(self, graph, ledger, job):
        """Whether it fits within quota. Where quotas are by model, it must keep to one."""
        places = [rack.path for rack in graph.find(type="rack")]
        places += [None] * ledger.keys.count("gpu") * (MODELS[0] not in ledger.keys)
        found = filter(None, (graph.match(self.least[job], under=place) for place in places))
        account = self.queue.entry(job).account
        charges = [charge_of(graph, held) for held in found]
        if charges and "gpu" in ledger.keys:  # nodes with fewer GPUs are not sought out
            usual = charge_of(graph, graph.match(self.least[job]))
            charges = [each for each in charges if each["gpu"] in (0, usual["gpu"])]
        if not self.may_borrow(job):
            charges = [
                each for each in charges if self.unpreemptible().admits_unlent(account, each)
            ]
        return any(ledger.admits(account, each) for each in charges)

    def drain(self):
        """Once nothing more is submitted, every job that can ever have room and quota starts."""
        while self.graph.outages:
            self.mend()
        while self.schedule() or self.graph.jobs:
            if self.queue.preemptions():
                self.end_victims(self.queue.preemptions(), resubmit=False)
            else:
                self.advance()
        for job in self.queue:
            assert not self.has_place(self.graph, self.ledger([]), job), f"{job} waits for ever"
            assert self.queue.explain(job).verdict in ("quota", "down", "impossible")
            self.tally["never has quota"] += self.queue.explain(job).verdict == "quota"

    # Routine

    def submit(self):
        rng, job = self.rng, next(self.ids)
        kind, limit = rng.choice(self.kinds), draw_limit(rng, self.unlimited)
        self.least[job] = workloads.RANGES.get(kind, kind)(limit)
        self.enqueue(
            kind(limit),
            job=job,
            account=rng.choice(self.leaves),
            priority=rng.choice([0, 0, 0, 1, 2]),
            preemptible=rng.random() < 0.85,
        )

    def enqueue(self, request, **options):
        self.call(self.queue, "submit", request, **options)
        self.promises = {}  # it may overtake

    def cancel(self):
        for job in self.one(self.queue):
            self.call(self.queue, "cancel", job)
            self.promises.pop(job, None)

    def advance(self):
        starts = [held.start for held in reservations_of(self.queue).values()]
        times = [time for time in (*starts, *self.ends.values()) if time > self.graph.now]
        is_pass_due = any(start <= self.graph.now for start in starts)
        if times and (self.queue.preemptions() or not is_pass_due):
            self.call(self.graph, "__setattr__", "now", min(times))
        for job in [job for job, end in self.ends.items() if end <= self.graph.now]:
            self.finish(job)

    def finish(self, job):
        del self.ends[job]
        self.call(self.graph, "release", job)

    def finish_early(self):
        for job in self.one(self.ends):
            self.finish(job)

    def roll_back(self):
        with self.trial():
            self.finish_early()
            self.submit()
            self.end_a_victim()
            self.cancel()

    # Preemption

    def end(self, victim, resubmit=True):
        if not resubmit:
            return self.finish(victim)
        del self.ends[victim]
        self.call(self.queue, "requeue", victim)
        self.promises = {}  # it may overtake

    def end_victims(self, jobs, resubmit=True):
        named = self.queue.preemptions()
        for job in jobs:
            for victim in named[job]:
                self.end(victim, resubmit)
        started = self.schedule()
        assert set(jobs) <= set(started), f"the victims of {list(jobs)} have ended in vain"
        self.tally["preemption worked"] += len(jobs)
        return started

    def end_all_victims(self):
        self.schedule()
        self.end_victims(self.queue.preemptions())

    def end_victims_of_one(self):
        self.schedule()
        self.end_victims(self.one(self.queue.preemptions()))

    def end_victims_late(self):
        """They take a moment to stop, in which nothing else is due."""
        self.schedule()
        if self.queue.preemptions() and min(self.ends.values()) > self.graph.now + 0.5:
            self.call(self.graph, "__setattr__", "now", self.graph.now + 0.5)
            self.end_victims(self.queue.preemptions())
            self.tally["late"] += 1

    def end_a_victim(self):
        self.schedule()
        for victims in sorted(self.queue.preemptions().values(), key=len)[-1:]:
            self.end(self.rng.choice(victims))
            self.tally["partly"] += len(victims) > 1

    def settle(self):
        """Victims come straight back, so jobs that preempted in a circle would never stop."""
        started = self.schedule()
        for _ in range(MAX_ROUNDS):
            more = self.end_victims(self.queue.preemptions())
            if not more and not self.queue.preemptions():
                return started
            started += more
        raise AssertionError("jobs preempt each other in a circle")

    def reclaim(self):
        """A team with nothing else waiting asks for the rest of its guarantee, on any GPUs."""
        with self.trial():
            self.settle()
            account, ledger = self.rng.choice(self.leaves), self.ledger(self.running())
            key = self.rng.choice(ledger.keys)
            owed = int(ledger.total(account, key) - ledger.used(account, key))
            if owed > 0:
                for job in self.queue:
                    if self.queue.entry(job).account == account:
                        self.call(self.queue, "cancel", job)
                limit = draw_limit(self.rng, self.unlimited)
                request = Request(f"slot={owed}/gpu", duration=limit)
                self.enqueue(request, job="owner", account=account, priority=-1)
                if "owner" in self.schedule():
                    return
                self.tally["won back"] += "owner" in self.queue.preemptions()
                if "owner" not in self.settle():
                    self.check_waits_for_an_owner(key)

    def check_waits_for_an_owner(self, key):
        """Its excuse is a promise to a job that needn't borrow, or under `fcfs`, its turn."""
        if self.policy == "fcfs" and "may not pass" in str(self.queue.explain("owner")):
            return
        for job, promise in reservations_of(self.queue).items():
            ends = {each: self.graph.jobs[each].end or inf for each in self.running()}
            ledger = self.ledger([job, *(each for each in ends if ends[each] > promise.start)])
            if job != "owner" and not ledger.borrows(self.queue.entry(job).account):
                return
        raise AssertionError(f"a guarantee of {key} was not won back")

    # Mishaps

    def fail(self):
        for vertex in self.one(self.graph.find(type=self.rng.choice(["node", "gpu"]))):
            hit = [job for job in self.graph.jobs_on(vertex) if job in self.ends]
            self.call(self.graph, "mark_down", vertex.path)
            for job in hit:
                self.end(job)

    def mend(self):
        for outage in self.one(self.graph.outages):
            self.call(self.graph, "mark_up", outage.path)

    def gangs(self):
        return [job for job in self.ends if isinstance(self.queue.entry(job).request, Gang)]

    def repair(self):
        for job in self.one(self.gangs()):
            for vertex in self.one(self.graph.jobs[job].members[-1].vertices("gpu")):
                self.call(self.graph, "mark_down", vertex.path)
                self.tally["repaired"] += bool(self.call(self.graph, "repair", job))

    def grow(self):
        for job in self.one(self.gangs()):
            self.tally["grown"] += bool(self.call(self.graph, "grow", job, 1))

"""Random days in the life of a queue, held to what the manual tells its users.

Two sites get the same calls. One is only asked to schedule. The other is also asked questions, and
tries changes that it rolls back, so it keeps little of what a queue remembers between passes.
"""

import random
from collections import Counter
from itertools import count
from math import inf

from rgraph.queue import Queue
from support import queue_rules
from support.queue_workloads import (
    MATCH_POLICIES,
    ORDERS,
    PROPERTIES,
    draw_cluster,
    draw_kinds,
    draw_limit,
)

ROUTINE = ["submit"] * 8 + ["advance"] * 8 + ["tick", "cancel", "finish_early"]
MISHAPS = ["fail", "fail", "mend", "mend", "lose", "add_node", "relabel", "resize", "move"]
MEDDLING = ["allocate", "reserve", "claim", "plan_window", "end_window", "drop_reservation"]
MEDDLING += [
    "prioritize",
    "prioritize",
    "set_end",
    "be_late",
    "overrun",
    "expire",
    "repair",
    "start_early",
]
MEDDLING += ["release_rank", "change_policy", "report_usage"]


class History:
    def __init__(self, seed, policy, depth):
        self.rng = rng = random.Random(f"{seed} {policy} {depth}")
        self.policy, self.depth = policy, depth
        self.graph = draw_cluster(rng)
        self.kinds = draw_kinds(rng)
        self.unlimited = rng.choice([0, 0, 0.15, 0.6])
        self.order = rng.choice([None, None, None, *ORDERS])
        self.steps = ROUTINE + rng.choice([[], MISHAPS, MEDDLING, MISHAPS + MEDDLING])
        self.queues = [
            Queue(graph, policy, depth=depth, order=self.order)
            for graph in (self.graph, self.graph.copy())
        ]
        self.queue, self.ids = self.queues[0], count()
        self.ends = {}  # when each running job will really end
        self.promises = {}  # the latest start that each job's user has a right to
        self.last_order, self.were_promised = [], []  # after the last pass
        self.log, self.tally = [], Counter()

    def run(self, passes):
        try:
            for _ in range(10):
                self.submit()
            for _ in range(passes):
                self.schedule()
                for _ in range(self.rng.choice([0, 1, 1, 1, 2, 3])):
                    getattr(self, self.rng.choice(self.steps))()
            self.drain()
        except BaseException as error:
            error.add_note("\n".join(map(str, [self.graph.policy, self.order, *self.log])))
            raise
        return self.tally

    # Calls, which go to both sites

    def on_graphs(self, method, *args, **options):
        self.log.append((method, args, options))
        for queue in self.queues:
            result = getattr(queue.graph, method)(*args, **options)
            queue.graph.check()
        return result

    def on_queues(self, method, *args, **options):
        self.log.append((method, args, options))
        for queue in self.queues:
            getattr(queue, method)(*args, **options)

    def one(self, items):
        """One of them in a list, or none if there are none."""
        items = list(items)
        return [self.rng.choice(items)] if items else []

    def request(self):
        return self.rng.choice(self.kinds)(draw_limit(self.rng, self.unlimited))

    def reservations(self):
        return queue_rules.reservations_of(self.queue)

    # A pass

    def schedule(self):
        for other in self.queues[1:]:
            self.distract(other)
        before, running = dict(self.graph.jobs), self.running()
        ahead = [job for job in self.queue if job not in running]
        self.excuse_the_overtaken(ahead)
        started = self.queue.schedule()
        reserved = self.reservations()
        self.log.append(("schedule", ahead, started, reserved))
        self.graph.check()
        for held in started:
            self.note_start(held)
        self.check_promises({held.job: held for held in started} | reserved)
        self.tally += queue_rules.check_pass(
            self.queue, self.policy, self.depth, ahead, before, started, self.were_promised
        )
        self.compare_sites(started)
        self.tally["moved"] += any(
            job in before and held.start == before[job].start and held != before[job]
            for job, held in reserved.items()
        )
        self.last_order, self.were_promised = list(self.queue), list(reserved)
        return started

    def compare_sites(self, started):
        """A reservation may move at any pass. After that the sites may rightly differ."""
        for other in self.queues[1:]:
            assert [held.job for held in other.schedule()] == [held.job for held in started]
            ours, theirs = self.reservations(), queue_rules.reservations_of(other)
            assert {job: held.start for job, held in theirs.items()} == {
                job: held.start for job, held in ours.items()
            }
            if dict(other.graph.jobs) != dict(self.graph.jobs):
                self.queues.remove(other)
                self.tally["sites parted"] += 1

    def note_start(self, held):
        limit = inf if held.end is None else held.end - held.start
        self.ends[held.job] = held.start + min(limit, self.rng.choice([2, 7, 30, 30, 60]))

    def check_promises(self, granted):
        for job, start in self.promises.items():
            assert job in granted, f"job {job} has lost its promise of {start}"
            assert granted[job].start <= start, f"job {job} was promised {start}"
            self.tally["promise kept"] += not granted[job].reserved
        self.promises = {job: held.start for job, held in granted.items() if held.reserved}

    def excuse(self, jobs):
        for job in list(jobs):
            self.promises.pop(job, None)

    def excuse_the_overtaken(self, order):
        """Under `fcfs` and `easy` that includes a job ahead which was stuck, and is no longer."""
        for job in list(self.promises):
            ahead = order[: order.index(job)]
            was_ahead = self.last_order[: self.last_order.index(job)]
            if set(ahead) - set(was_ahead):
                self.excuse([job])
            elif self.policy != "conservative":
                self.excuse(job for each in ahead if not queue_rules.is_stuck(self.queue, each))

    def excuse_the_displaced(self):
        self.excuse(self.promises.keys() - self.graph.jobs.keys())

    def distract(self, queue):
        """None of this may change anything."""
        graph, rng = queue.graph, self.rng
        if rng.random() < 0.3:
            queue_rules.check_estimates(queue, self.depth)
        for job in self.one(queue):
            why = queue.explain(job)
            assert job not in why.jobs or "its id" in str(why)
        with graph.transaction() as trial:
            for job in self.one(graph.jobs):
                graph.release(job)
            for job in self.one(queue):
                rng.choice([queue.cancel, lambda job: queue.set_priority(job, 9)])(job)
            queue.submit(self.request(), job="trial", priority=rng.randint(0, 1))
            for rank in self.one(graph.ranks) * (rng.random() < 0.3):
                graph.mark_down(rank)
            graph.now += rng.choice([0, 0, 10])
            if rng.random() < 0.3:
                queue.schedule()
                graph.check()
            trial.rollback()
        graph.check()

    def drain(self):
        """Once nothing more is submitted, every job that can ever start does."""
        while self.schedule() or self.next_event() < inf:
            self.advance()
        assert all(queue_rules.is_stuck(self.queue, job) for job in self.queue)

    # Routine

    def submit(self):
        priority = self.rng.choice([0] * 9 + [1])
        policy = self.rng.choice([None] * 6 + ["hinode", "lonodex"])
        data = {"policy": policy}
        self.on_queues(
            "submit",
            self.request(),
            job=next(self.ids),
            priority=priority,
            policy=policy,
            data=data,
        )

    def cancel(self):
        for job in self.one(self.queue):
            self.on_queues("cancel", job)
            self.excuse([job])
            assert job not in self.graph.jobs

    def next_event(self):
        starts = [held.start for held in self.graph.jobs.values() if held.reserved]
        ends = [*self.ends.values(), *(each.end or inf for each in self.graph.windows.values())]
        return min((time for time in starts + ends if time > self.graph.now), default=inf)

    def go_to(self, time):
        self.on_graphs("__setattr__", "now", time)
        for job in [job for job, end in self.ends.items() if end <= time]:
            self.finish(job)

    def finish(self, job):
        del self.ends[job]
        if job in self.graph.jobs:
            self.on_graphs("release", job)

    def advance(self):
        """No promise is due, or there would have been a pass."""
        if self.next_event() < inf and not self.is_pass_due():
            self.go_to(self.next_event())

    def tick(self):
        if not self.is_pass_due():
            self.go_to(min(self.graph.now + 1, self.next_event()))

    def is_pass_due(self):
        return any(held.start <= self.graph.now for held in self.reservations().values())

    def finish_early(self):
        for job in self.one(self.ends):
            self.finish(job)

    # Mishaps

    def some_place(self):
        kind = self.rng.choice(["node", "node", "socket", "core", "gpu"])
        return [vertex.path for vertex in self.one(self.graph.find(type=kind))]

    def fail(self):
        """The jobs that ran there are killed, or are left to end."""
        for path in self.some_place():
            hit = self.graph.jobs_on(path)
            self.excuse(hit)
            self.on_graphs("mark_down", path)
            for job in hit:
                if job in self.ends and self.rng.random() < 0.5:
                    self.finish(job)

    def mend(self):
        for outage in self.one(self.graph.outages):
            self.on_graphs("mark_up", outage.path)

    def lose(self):
        for path in self.some_place():
            self.excuse(self.graph.jobs_on(path))
            self.on_graphs("remove", path)

    def add_node(self):
        host = f"new{next(self.ids)}"
        self.on_graphs("add", "/cluster0/rack0", "node/socket=2/core=2", hosts=host)

    def relabel(self):
        for rank in self.one(self.graph.ranks):
            self.excuse(self.graph.jobs_on(rank))
            method = self.rng.choice(["set_property", "remove_property"])
            self.on_graphs(method, rank, self.rng.choice(PROPERTIES))

    def resize(self):
        for pool in self.one(self.graph.find(type="memory")):
            self.excuse(self.graph.jobs_on(pool.parent.path))
            self.on_graphs("resize", pool.parent.path, "memory", self.rng.choice([4, 24]))

    def move(self):
        for rank in self.one(self.graph.ranks):
            rack = self.rng.choice(["/cluster0/rack0", "/cluster0/rack1"])
            self.excuse(self.graph.jobs_on(rank))
            self.on_graphs("move", rank, rack)

    # What a caller may do beside the queue

    def allocate(self):
        if held := self.on_graphs("allocate", self.request(), job=f"own{next(self.ids)}"):
            self.note_start(held)

    def reserve(self):
        """It is given up at its end, without having been started."""
        time, job = self.graph.now + self.rng.choice([3, 20]), f"own{next(self.ids)}"
        if held := self.on_graphs("reserve", self.request(), job=job, not_before=time):
            self.note_start(held)

    def claim(self):
        without = queue_rules.without(self.graph, self.reservations())
        if held := without.allocate(self.request(), job="found"):
            self.note_start(self.on_graphs("claim", held, job=f"own{next(self.ids)}"))
            self.excuse_the_displaced()

    def repair(self):
        """A member of a running gang fails, and is replaced."""
        gangs = [job for job in self.running() if len(self.graph.jobs[job].members) > 1]
        for job in self.one(gangs):
            for vertex in self.one(self.graph.jobs[job].vertices()):
                self.excuse(self.graph.jobs_on(vertex.path))
                self.on_graphs("mark_down", vertex.path)
                self.on_graphs("repair", job)
                self.excuse_the_displaced()

    def start_early(self):
        """The queue hears of it at the next pass."""
        for job in self.one(self.reservations()):
            if held := self.on_graphs("start", job):
                self.note_start(held)
                self.excuse(self.promises)
                self.schedule()

    def release_rank(self):
        for job in self.one(self.running()):
            for rank in self.one(self.graph.jobs[job].ranks):
                self.on_graphs("release", job, rank)

    def change_policy(self):
        self.on_graphs("__setattr__", "policy", self.rng.choice(MATCH_POLICIES))
        self.excuse(self.promises)

    def report_usage(self):
        for rank in self.one(self.graph.ranks):
            job = f"own{next(self.ids)}"
            self.on_graphs("set_usage", rank, {"core": self.rng.randint(1, 3)}, job=job)
            self.ends[job] = self.graph.now + 15
            self.excuse(self.promises)

    def plan_window(self):
        for path in self.some_place():
            start = self.graph.now + self.rng.choice([0, 4, 15])
            self.excuse(self.graph.jobs_on(path))
            self.on_graphs("downtime", path, start, self.rng.choice([start + 5, start + 30, None]))

    def end_window(self):
        for window in self.one(self.graph.windows):
            self.on_graphs("release", window)

    def drop_reservation(self):
        for job in self.one(self.reservations()):
            self.on_graphs("release", job)
            self.excuse([job])

    def prioritize(self):
        for job in self.one(self.queue):
            self.on_queues("set_priority", job, self.rng.randint(-1, 1))

    def set_end(self):
        for job in self.one(job for job in self.running() if job in self.ends):
            old, end = self.graph.jobs[job].end or inf, self.graph.now + self.rng.choice([1, 9, 40])
            self.on_graphs("set_end", job, end)
            self.ends[job] = end
            self.excuse(self.promises if end > old else ())

    def running(self):
        return [job for job, held in self.graph.jobs.items() if not held.reserved]

    def be_late(self):
        if self.next_event() < inf:
            self.go_to(self.next_event() + self.rng.choice([0.125, 3]))
            self.excuse(self.promises)

    def overrun(self):
        if self.next_event() < inf:
            self.on_graphs("__setattr__", "now", self.next_event())
            self.excuse(self.promises)
            self.schedule()
            self.go_to(self.graph.now + 0.5)
            self.excuse(self.promises)

    def expire(self):
        self.on_graphs("__setattr__", "expiration", self.rng.choice([None, self.graph.now + 70]))
        self.excuse(self.promises)

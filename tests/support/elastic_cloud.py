"""A seeded cloud and cluster for a planner to run: tasks never end, and reports of them are old."""

import json
import random
from collections import Counter
from dataclasses import dataclass, field

import rgraph
from rgraph.elastic import Demand, Planner

TICK = 5


def add_host(graph, host, resources, **options):
    pools = ";".join(f"{name}={amount}{{unit:u}}" for name, amount in resources.items())
    graph.add("/cluster0", f"node/[{pools}]", hosts=[host], **options)


@dataclass
class Cloud:
    types: list
    arrivals: list
    """(time, resources) for each task."""
    seed: int
    ids: bool = False
    lag: int = 10
    """The most by which a report is old."""
    told_lag: int | None = None
    """What the planner is told, if that isn't the truth."""
    mishaps: float = 0
    """The chance of each: a stockout, a failure, silence, a host that never comes up, or dies."""
    restarts: bool = False
    launched: Counter = field(default_factory=Counter)
    """Nodes by type, less those that failed or died."""

    def __post_init__(self):
        self.random, self.graph = random.Random(self.seed), rgraph.Graph()
        self.by_name = {type.name: type for type in self.types}
        self.events, self.history, self.waiting, self.hosts = [], [], {}, {}
        self.planner = self.restart(None)

    def restart(self, state):
        lag = self.lag if self.told_lag is None else self.told_lag
        return Planner(self.types, lag=lag, launch_timeout=90, idle_after=10**6, state=state)

    def run(self, quiet=60, until=20_000):
        """Until no task has waited, and nothing has been due, for `quiet` seconds."""
        for id, (time, resources) in enumerate(self.arrivals):
            self.at(time, self.waiting.__setitem__, id, resources)
        busy = 0
        while self.graph.now < min(until, busy + quiet):
            self.tick()
            if self.waiting or self.events:
                busy = self.graph.now
        return self

    def at(self, time, *call):
        self.events.append((time, call))

    def advance(self, seconds):
        now = self.graph.now = self.graph.now + seconds
        due = sorted((event for event in self.events if event[0] <= now), key=lambda e: e[0])
        self.events = [event for event in self.events if event[0] > now]
        for _, (function, *arguments) in due:
            function(*arguments)

    def tick(self):
        self.advance(TICK)
        for id, resources in list(self.waiting.items()):
            shape = ";".join(f"{name}={amount}" for name, amount in resources.items())
            if self.random.random() < 0.7 and self.graph.allocate(f"[{shape}]", job=id):
                del self.waiting[id]
        self.history.append(dict(self.waiting))
        old = self.history[
            -1 - min(self.random.randint(0, self.lag // TICK), len(self.history) - 1)
        ]
        demand = [Demand(resources, id=id if self.ids else None) for id, resources in old.items()]
        plan = self.planner.plan(self.graph, demand)
        if self.restarts and self.random.random() < 0.2:
            self.planner = self.restart(json.loads(json.dumps(self.planner.state)))
        for launch in plan.launch:
            self.launch(launch.id, self.by_name[launch.type])
        for late in plan.overdue:
            self.fail(late.id, False)
        for host in plan.retire:
            self.terminate(host)

    def launch(self, id, type):
        now, chance = self.graph.now, self.random.random
        self.launched[type.name] += type.group
        self.hosts[id] = type, [f"{id}.{index}" for index in range(type.group)]
        assert type.limit is None or self.launched[type.name] <= type.limit
        if (stockout := chance() < self.mishaps) or chance() < self.mishaps:
            self.at(now + 20 * chance(), self.fail, id, stockout)
            return
        for host in self.hosts[id][1]:
            if chance() < self.mishaps / type.group:
                continue
            self.at(now + 60 * chance(), self.join, id, host)
            if chance() >= self.mishaps / type.group:
                self.at(now + 60 * chance(), self.boot, host, type)
                if chance() < self.mishaps / type.group:
                    self.at(now + 65 + 20 * chance(), self.die, id, host)

    def boot(self, host, type):
        add_host(self.graph, host, type.resources)

    def join(self, id, host):
        self.planner.joined(id, host)

    def fail(self, id, stockout):
        self.planner.failed(id, stockout)
        self.write_off(id)

    def die(self, id, host):
        self.terminate(host)
        self.write_off(id)

    def write_off(self, id):
        if id in self.hosts:
            type, _ = self.hosts.pop(id)
            self.launched[type.name] -= type.group

    def terminate(self, host):
        if host in self.graph:
            for job in self.graph.jobs_on(host):
                self.graph.release(job)
                self.waiting[job] = self.arrivals[job][1]
            self.graph.remove(host)
        self.planner.retired(host)

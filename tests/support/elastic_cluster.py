"""A Kubernetes cluster in the seeded cloud, whose scheduler and users know nothing of the planner.

Its tasks end, its nodes lose a share to a DaemonSet, and its autoscaler crashes.
"""

import json
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import rgraph
from rgraph.adapters.kubernetes import KubernetesAdapter
from rgraph.elastic import Demand, Plan, Planner
from support.elastic_cloud import Cloud
from support.kubernetes_objects import node, pod

TICK = 20
LAUNCH_TIMEOUT = IDLE_AFTER = 100
DAEMON_CPU = 200


class Work(NamedTuple):
    """Tasks that start together, or just one."""

    name: str
    cpu: int
    gpu: float = 0
    zone: str | None = None
    count: int = 1
    apart: bool = False
    seconds: int = 100

    def demand(self, with_id):
        return Demand(
            {"cpu": self.cpu, "gpu": self.gpu},
            self.count,
            id=self.name if with_id else None,
            constraints=self.zone and f"zone={self.zone}",
            apart=self.apart,
            group=self.name if self.count > 1 else None,
        )

    def fits(self, type, overhead=0):
        return (
            self.cpu + overhead <= type.resources["cpu"]
            and self.gpu <= type.resources.get("gpu", 0)
            and self.zone in (None, type.labels["zone"])
        )


class Turn(NamedTuple):
    """What was so when a plan was acted on."""

    now: float
    plan: Plan
    waiting: list
    reported: list
    unmet: set
    """The names of the reported work that the plan may be speaking of."""
    busy: set
    """The hosts with tasks, less those of launches that the planner was told had gone wrong."""
    coming: Counter
    """By type, the nodes that have been ordered, are not late, and are not up."""
    up: int


@dataclass
class Cluster(Cloud):
    """`arrivals` has (time, Work)."""

    def __post_init__(self):
        super().__post_init__()
        self.adapter = KubernetesAdapter()
        self.graph = self.adapter.graph
        self.up, self.closed, self.running, self.ordered = {}, set(), {}, {}
        self.turns, self.done, self.evicted, self.delivered = [], set(), 0, 0
        for time, work in self.arrivals:
            self.at(time, self.waiting.__setitem__, work.name, work)

    def restart(self, state):
        times = {"launch_timeout": LAUNCH_TIMEOUT, "idle_after": IDLE_AFTER}
        return Planner(self.types, lag=self.lag, state=json.loads(json.dumps(state)), **times)

    def tick(self):
        self.advance(TICK)
        for host in sorted(self.closed - self.hosts_in_use()):
            self.terminate(host)
        for work in list(self.waiting.values()):
            self.start(work)
        self.history.append(list(self.waiting.values()))
        reported = self.random.choice(self.history[-1 - self.lag // TICK :])
        demand = [work.demand(self.ids) for work in reported]
        if self.random.random() < 0.1:  # a crash, before the plan is saved or acted on
            saved = self.planner.state
            self.planner.plan(self.graph, demand)
            self.planner = self.restart(saved)
        plan = self.planner.plan(self.graph, demand)
        if self.random.random() < 0.2:
            self.planner = self.restart(self.planner.state)
        for launch in plan.launch:
            self.ordered[launch.id] = self.graph.now
            self.launch(launch.id, self.by_name[launch.type])
        self.turns.append(self.turn(plan, reported))
        for late in plan.overdue:
            if late.kind == "launch":
                self.fail(late.id, False)
        self.closed.update(plan.retire)

    def turn(self, plan, reported):
        def kind(demand):
            return demand.id, demand.resources, demand.constraints, demand.group

        kinds = [kind(demand) for demand, reason in plan.unmet if reason]
        unmet = {work.name for work in reported if kind(work.demand(self.ids)) in kinds}
        sound = {host for _, hosts in self.hosts.values() for host in hosts}
        coming = Counter(
            type.name
            for id, (type, hosts) in self.hosts.items()
            for host in hosts
            if host not in self.up and self.graph.now - self.ordered[id] < LAUNCH_TIMEOUT
        )
        busy, now = self.hosts_in_use() & sound, self.graph.now
        return Turn(now, plan, self.history[-1], reported, unmet, busy, coming, len(self.up))

    def boot(self, host, type):
        size = {"cpu": f"{type.resources['cpu']}m", "pods": "110"}
        daemon = pod(f"agent-{host}", host, {"cpu": f"{DAEMON_CPU}m"})
        daemon["metadata"]["ownerReferences"] = [{"kind": "DaemonSet", "controller": True}]
        self.adapter.apply(node(host, "/", allocatable=size, labels=type.labels))
        self.adapter.apply(daemon)
        if gpus := type.resources.get("gpu"):
            self.graph.add(host, f"gpu={gpus}")
        self.up[host] = type, daemon
        self.delivered += 1

    def start(self, work):
        """On the first hosts with room, all of it or none."""
        request = rgraph.Request(
            f"[cpu={work.cpu};gpu={work.gpu}]" if work.gpu else f"cpu={work.cpu}"
        )
        places = []
        with self.graph.transaction() as step:
            for host, (type, _) in self.up.items():
                while (
                    len(places) < work.count
                    and host not in self.closed
                    and work.fits(type)
                    and not (work.apart and host in places)
                    and self.graph.allocate(request, under=host, job=_job(work, len(places)))
                ):
                    places.append(host)
            if len(places) < work.count:
                step.rollback()
                return
        self.running[self.waiting.pop(work.name)] = places
        self.at(self.graph.now + work.seconds, self.finish, work, places)

    def finish(self, work, places):
        if self.running.get(work) is places:
            self.stop(work)
            self.done.add(work.name)

    def stop(self, work):
        for index in range(len(self.running.pop(work))):
            self.graph.release(_job(work, index))

    def hosts_in_use(self):
        return {host for places in self.running.values() for host in places}

    def terminate(self, host):
        for work in [work for work, places in self.running.items() if host in places]:
            self.stop(work)
            self.waiting[work.name] = work
            self.evicted += work.count
        if host in self.up:
            for item in self.up.pop(host)[1], node(host):
                self.adapter.apply({"type": "DELETED", "object": item})
        self.closed.discard(host)
        self.planner.retired(host)
        self.write_off(host.rpartition(".")[0])


def _job(work, index):
    return f"{work.name}/{index}" if index else work.name

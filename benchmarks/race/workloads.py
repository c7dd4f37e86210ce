"""Seeded clusters and command streams whose right verdicts don't depend on placement."""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

FIRST_RANK = 3  # ranks 0-2 are excluded, as login nodes are at real sites
RACK_SIZE = 32


@dataclass(frozen=True)
class Cluster:
    format: str  # "jgf" has racks; "rv1exec" is flat
    nodes: int
    cores: int
    gpus: int

    @property
    def ranks(self) -> range:
        return range(FIRST_RANK, FIRST_RANK + self.nodes)

    @property
    def debug_ranks(self) -> range:
        """The ranks that carry the property `debug`: a sixteenth, in mid-cluster."""
        return self.ranks[self.nodes // 2 :][: self.nodes // 16]

    def path(self, rank: int) -> str:
        rack = f"/rack{(rank - FIRST_RANK) // RACK_SIZE}" if self.format == "jgf" else ""
        return f"/cluster0{rack}/node{rank}"

    def document(self) -> dict[str, Any]:
        return self._jgf() if self.format == "jgf" else self._rv1()

    def _rv1(self) -> dict[str, Any]:
        span = f"{self.ranks[0]}-{self.ranks[-1]}"
        children = {"core": f"0-{self.cores - 1}", "gpu": f"0-{self.gpus - 1}"}
        execution = {
            "R_lite": [{"rank": span, "children": children}],
            "nodelist": [f"node[{span}]"],
            "properties": {"debug": f"{self.debug_ranks[0]}-{self.debug_ranks[-1]}"},
        }
        return {"version": 1, "execution": execution}

    def _jgf(self) -> dict[str, Any]:
        nodes: list[dict[str, Any]] = []
        edges: list[dict[str, str]] = []

        def add(parent: int | None, type: str, id: int, rank: int = -1) -> int:
            above = "" if parent is None else nodes[parent]["metadata"]["paths"]["containment"]
            paths = {"containment": f"{above}/{type}{id}"}
            metadata: dict[str, Any] = {"type": type, "id": id, "rank": rank, "paths": paths}
            if type == "node" and rank in self.debug_ranks:
                metadata["properties"] = {"debug": ""}
            if parent is not None:
                edges.append({"source": str(parent), "target": str(len(nodes))})
            nodes.append({"id": str(len(nodes)), "metadata": metadata})
            return len(nodes) - 1

        root = rack = add(None, "cluster", 0)
        for index, rank in enumerate(self.ranks):
            if index % RACK_SIZE == 0:
                rack = add(root, "rack", index // RACK_SIZE)
            node = add(rack, "node", rank, rank)
            for type, count in (("core", self.cores), ("gpu", self.gpus)):
                for id in range(count):
                    add(node, type, id, rank)
        return {"graph": {"nodes": nodes, "edges": edges}}


@dataclass(frozen=True)
class Job:
    """`nodes` nodes: whole ones, or `cores` and `gpus` on each."""

    nodes: int
    cores: int = 0
    gpus: int = 0
    duration: int = 3600
    debug: bool = False

    @property
    def whole(self) -> bool:
        return self.cores == 0

    def jobspec(self) -> dict[str, Any]:
        leaves = [{"type": "core", "count": self.cores or 1}]
        if self.gpus:
            leaves.append({"type": "gpu", "count": self.gpus})
        slot = {"type": "slot", "count": 1, "label": "task", "with": leaves}
        node: dict[str, Any] = {"type": "node", "count": self.nodes, "with": [slot]}
        system: dict[str, Any] = {"duration": self.duration}
        if self.whole:
            node["exclusive"] = True
        if self.debug:
            system["constraints"] = {"properties": ["debug"]}
        task = {"command": ["app"], "slot": "task", "count": {"per_slot": 1}}
        return {
            "version": 1,
            "resources": [node],
            "tasks": [task],
            "attributes": {"system": system},
        }


# ("allocate" | "refuse" | "reserve", Job), ("cancel", job id) or ("down" | "up", rank)
Step = tuple[str, Any]


@dataclass
class Workload:
    cluster: Cluster
    policy: str
    setup: list[Step] = field(default_factory=list)
    timed: list[Step] = field(default_factory=list)


def churn(
    work: Workload, draw: Callable[[], Job], capacity: int, matches: int, rng: random.Random
) -> Workload:
    """Fill to `capacity` node shares, then time `matches` jobs that each replace random ones."""
    running: list[tuple[int, int]] = []
    used = job_id = timed = 0
    steps = work.setup
    while timed < matches:
        job = draw()
        while used + job.nodes > capacity:
            steps = work.timed
            victim, size = running.pop(rng.randrange(len(running)))
            steps.append(("cancel", victim))
            used -= size
        job_id += 1
        steps.append(("allocate", job))
        running.append((job_id, job.nodes))
        used += job.nodes
        timed += steps is work.timed
    return work


def gpu_jobs(cluster: Cluster, rng: random.Random) -> Workload:
    """One-GPU jobs come and go at 90% load."""
    job = Job(1, cluster.cores // cluster.gpus, 1)
    capacity = cluster.nodes * cluster.gpus * 9 // 10
    return churn(Workload(cluster, "first"), lambda: job, capacity, 3000, rng)


def node_jobs(cluster: Cluster, rng: random.Random, policy: str = "firstnodex") -> Workload:
    """Whole-node jobs of 1 to 64 nodes come and go at 90% load."""
    work = Workload(cluster, policy)
    return churn(work, lambda: Job(2 ** rng.randrange(7)), cluster.nodes * 9 // 10, 300, rng)


def ordered_jobs(cluster: Cluster, rng: random.Random) -> Workload:
    """As node_jobs, lowest node ids first."""
    return node_jobs(cluster, rng, "lonodex")


def queue_jobs(cluster: Cluster, rng: random.Random) -> Workload:
    """Small jobs confined by a property to a sixteenth of the nodes."""
    work = Workload(cluster, "firstnodex")
    capacity = len(cluster.debug_ranks) * 9 // 10
    return churn(work, lambda: Job(rng.randint(1, 2), debug=True), capacity, 500, rng)


def refusals(cluster: Cluster, rng: random.Random) -> Workload:
    """Many GPUs are free in total, but no node has enough: every request is refused."""
    work = Workload(cluster, "first")
    work.setup.append(("allocate", Job(cluster.nodes, 1, 1)))
    for _ in range(300):
        work.timed.append(("refuse", Job(rng.randint(1, 8), rng.randint(1, 16), cluster.gpus)))
    return work


def backfill(cluster: Cluster, rng: random.Random) -> Workload:
    """Conservative backfill: 400 queued jobs get their earliest starts on 1,024 open nodes."""
    work = Workload(cluster, "firstnodex")
    if cluster.nodes > 1024:
        work.setup.append(("reserve", Job(cluster.nodes - 1024, duration=10**8)))
    for _ in range(400):
        job = Job(2 ** rng.randrange(8), duration=300 * rng.randint(1, 144))
        work.timed.append(("reserve", job))
    return work


def failures(cluster: Cluster, rng: random.Random) -> Workload:
    """Half the nodes are down, and which half changes between short jobs."""
    work = Workload(cluster, "firstnodex")
    ranks = rng.sample(cluster.ranks, cluster.nodes)
    down, up = ranks[::2], ranks[1::2]
    work.setup += [("down", rank) for rank in down]
    for job_id in range(1, 501):
        for _ in range(4):
            i, j = rng.randrange(len(down)), rng.randrange(len(up))
            work.timed += [("up", down[i]), ("down", up[j])]
            down[i], up[j] = up[j], down[i]
        work.timed += [("allocate", Job(4)), ("cancel", job_id)]
    return work


CLUSTERS = {
    "1k": Cluster("jgf", 1024, 64, 8),
    "16k": Cluster("rv1exec", 16384, 96, 4),
}
WORKLOADS: dict[str, Callable[[Cluster, random.Random], Workload]] = {
    build.__name__.replace("_", "-"): build
    for build in (gpu_jobs, node_jobs, ordered_jobs, queue_jobs, refusals, backfill, failures)
}

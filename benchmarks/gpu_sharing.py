"""How much of a cluster's GPUs each policy allocates when tasks share them, and how fast.

This is the experiment of Weng et al., "Beware of Fragmentation" (USENIX ATC 2023), on the trace by
them and Alibaba Group. Give the folder that has its openb_*.csv files.

The 1,213 nodes with GPUs are put in a random order. Every task comes once, shuffled, and then
random repeats until 130% of the GPUs have been asked for. None ends, and one that doesn't fit is
dropped. Each refusal and each placement is checked by plain arithmetic.
"""

import argparse
import csv
import statistics
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import rgraph

WHOLE = 1000  # the trace counts thousandths of a GPU


class Task(NamedTuple):
    cpu: int
    memory: int
    gpus: int
    share: int
    models: tuple[str, ...]


class Result(NamedTuple):
    at_100: float
    at_130: float
    microseconds: float
    """The median time of a call that placed a task."""


def read(path: Path) -> list[dict[str, str]]:
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def task_of(pod: dict[str, str]) -> Task:
    numbers = (int(pod[key]) for key in ("cpu_milli", "memory_mib", "num_gpu", "gpu_milli"))
    return Task(*numbers, tuple(sorted(set(filter(None, pod["gpu_spec"].split("|"))))))


@cache
def request_for(task: Task) -> rgraph.Request:
    gpus = task.gpus if task.share == WHOLE else task.gpus * task.share / WHOLE
    asked = {"cpu": task.cpu, "memory": task.memory, "gpu": gpus}
    shape = ";".join(f"{type}={amount}" for type, amount in asked.items() if amount)
    models = " or ".join(f"model={model}" for model in task.models)
    return rgraph.Request(f"[{shape}]", constraints=models or None)


def cluster(nodes: list[dict[str, str]]) -> rgraph.Graph:
    graph = rgraph.Graph()
    for node in nodes:
        pools = f"cpu={node['cpu_milli']}{{unit:m}};memory={node['memory_mib']}{{unit:MiB}}"
        shape = f"node/[{pools};gpu={node['gpu']}]"
        graph.add("/cluster0", shape, properties={"model": node["model"]})
    return graph


def arrivals(tasks: list[Task], capacity: int, random: np.random.Generator) -> Iterator[Task]:
    yield from (tasks[i] for i in random.permutation(len(tasks)))
    asked = sum(task.gpus * task.share for task in tasks)
    while True:
        task = tasks[random.integers(len(tasks))]
        asked += task.gpus * task.share
        if asked > 1.3 * capacity:
            return
        yield task


class Books:
    """What each node has left, kept without rgraph."""

    def __init__(self, nodes: list[dict[str, str]]) -> None:
        self.cpu = np.array([int(node["cpu_milli"]) for node in nodes])
        self.memory = np.array([int(node["memory_mib"]) for node in nodes])
        self.model = np.array([node["model"] for node in nodes])
        self.gpus = WHOLE * (np.arange(8) < np.array([[int(node["gpu"])] for node in nodes]))

    def has_room(self, task: Task) -> bool:
        fits = (self.cpu >= task.cpu) & (self.memory >= task.memory)
        fits &= (self.gpus >= task.share).sum(axis=1) >= task.gpus
        return bool((fits & np.isin(self.model, task.models)).any() if task.models else fits.any())

    def charge(self, task: Task, job: rgraph.Allocation) -> None:
        (rank,) = job.ranks
        gpus = list(job.ids("gpu").get(rank, ()))
        self.cpu[rank] -= task.cpu
        self.memory[rank] -= task.memory
        self.gpus[rank, gpus] -= task.share
        assert len(gpus) == task.gpus
        assert self.model[rank] in (task.models or self.model)
        assert min(self.cpu[rank], self.memory[rank], self.gpus[rank].min()) >= 0


def run(nodes: list[dict[str, str]], tasks: list[Task], policy: object, seed: int) -> Result:
    random = np.random.default_rng(seed)
    capacity = WHOLE * sum(int(node["gpu"]) for node in nodes)
    order = list(arrivals(tasks, capacity, random))
    nodes = [nodes[i] for i in random.permutation(len(nodes))]
    graph, books = cluster(nodes), Books(nodes)
    jobs, times = [], []
    for request in [request_for(task) for task in order]:
        start = time.perf_counter()
        jobs.append(graph.allocate(request, policy=policy))
        times.append(time.perf_counter() - start)
    asked = used = at_100 = 0
    for task, job in zip(order, jobs, strict=True):
        asked += task.gpus * task.share
        if job is None:
            assert not books.has_room(task), f"{task} was refused, and fits"
        else:
            books.charge(task, job)
            used += task.gpus * task.share
        at_100 = used if asked <= capacity else at_100
    assert round(graph.count("gpu", "allocated", fractional=True) * WHOLE) == used
    median = statistics.median(took for took, job in zip(times, jobs, strict=True) if job)
    return Result(100 * at_100 / capacity, 100 * used / capacity, 1e6 * median)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(42, 52))
    options = parser.parse_args()
    nodes = read(options.folder / "openb_node_list_all_node.csv")
    nodes = [node for node in nodes if node["gpu"] != "0"]
    print(f"{'trace':11}{'policy':20}{'at 100%':22}{'at 130%':22}slowest median")
    for trace in ("default", "gpuspec33"):
        tasks = [task_of(pod) for pod in read(options.folder / f"openb_pod_list_{trace}.csv")]
        packer = rgraph.LeastFragmentation(map(request_for, tasks))
        for name, policy in (("lonode", "lonode"), ("LeastFragmentation", packer)):
            results = [run(nodes, tasks, policy, seed) for seed in options.seeds]
            *shares, times = zip(*results, strict=True)
            spans = (f"{statistics.mean(s):.2f} ({min(s):.2f}-{max(s):.2f})" for s in shares)
            print(f"{trace:11}{name:20}{''.join(f'{s:22}' for s in spans)}{max(times):.1f} µs")


if __name__ == "__main__":
    main()

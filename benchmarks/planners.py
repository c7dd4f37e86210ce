"""Plans a burst of tasks for an empty cluster with rgraph and with Ray's v2 autoscaler.

It needs Ray (written against 2.61.0, whose planner is private), but starts no cluster. Times are
CPU time of the planning call alone. rgraph is given the tasks as counts, and again one by one with
ids; Ray takes only counts. The exit status is 1 if rgraph bought more of anything, or was under 100
times as fast, or from 10,000 tasks, under 1,000 times.
"""

import argparse
import logging
import random
import statistics
import sys
import time
from collections import Counter

from ray.autoscaler.v2.instance_manager.config import NodeTypeConfig
from ray.autoscaler.v2.scheduler import ResourceDemandScheduler, SchedulingRequest
from ray.autoscaler.v2.utils import ResourceRequestUtil

import rgraph
from rgraph.elastic import Demand, NodeType, Planner

# CPUs, GiB and GPUs.
TYPES = [(8, 32, 0), (32, 128, 0), (64, 256, 0), (32, 512, 0)]
TYPES += [(16, 64, 1), (32, 256, 1), (48, 384, 4), (96, 768, 8)]
SHAPES = [(1, 2, 0), (2, 8, 0), (4, 16, 0), (8, 64, 0), (16, 32, 0)]
SHAPES += [(4, 16, 1), (8, 32, 1), (32, 128, 1), (16, 128, 4), (64, 512, 8)]
NAMED = {"-".join(map(str, size)): size for size in TYPES}


def resources(size: tuple[int, int, int]) -> dict[str, int]:
    cpus, gibs, gpus = size
    return {"CPU": cpus, "memory": gibs << 30} | ({"GPU": gpus} if gpus else {})


def with_ray(tasks: list[tuple[int, int, int]]) -> tuple[float, Counter[str]]:
    requests = [ResourceRequestUtil.make(resources(task)) for task in tasks]
    request = SchedulingRequest(
        disable_launch_config_check=True,
        node_type_configs={
            name: NodeTypeConfig(name, 0, len(tasks), resources=resources(size))
            for name, size in NAMED.items()
        },
        resource_requests=ResourceRequestUtil.group_by_count(requests),
    )
    start = time.process_time()
    reply = ResourceDemandScheduler().schedule(request)
    seconds = time.process_time() - start
    assert not reply.infeasible_resource_requests
    return seconds, Counter({each.instance_type: each.count for each in reply.to_launch})


def with_rgraph(demand: list[Demand]) -> tuple[float, Counter[str]]:
    """The median of 5, each with a new planner."""
    times = []
    for _ in range(5):
        planner = Planner([NodeType(name, resources(size)) for name, size in NAMED.items()])
        graph = rgraph.Graph()
        start = time.process_time()
        plan = planner.plan(graph, demand)
        times.append(time.process_time() - start)
    assert not plan.unmet
    return statistics.median(times), Counter(launch.type for launch in plan.launch)


def totals(nodes: Counter[str]) -> list[int]:
    return [nodes.total(), *(sum(NAMED[t][k] * n for t, n in nodes.items()) for k in range(3))]


def compare(count: int, seed: int) -> bool:
    tasks = random.Random(seed).choices(SHAPES, k=count)
    results = {
        "Ray": with_ray(tasks),
        "counts": with_rgraph([Demand(resources(s), n) for s, n in Counter(tasks).items()]),
        "ids": with_rgraph([Demand(resources(task), id=id) for id, task in enumerate(tasks)]),
    }
    slow, most, ahead = results["Ray"][0], totals(results["Ray"][1]), True
    for name, (seconds, nodes) in results.items():
        bought = totals(nodes)
        row = f"{count:7}{seed:5}  {name:7}{seconds * 1000:10.1f}{slow / seconds:8.0f}"
        print(row, *(f"{n:9}" for n in bought), flush=True)
        if name != "Ray":
            ahead &= slow >= (100 if count < 10_000 else 1000) * seconds
            ahead &= all(map(int.__le__, bought, most))
    return ahead


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    logging.disable()  # or Ray's time would include its log
    headings = (f"{heading:>9}" for heading in ("nodes", "CPUs", "GiB", "GPUs"))
    print(f"{'tasks':>7}{'seed':>5}{'ms':>19}{'faster':>8}", *headings)
    ahead = [compare(count, seed) for count in options.tasks for seed in range(options.seeds)]
    sys.exit(not all(ahead))


if __name__ == "__main__":
    main()

"""How many CPUs a planner buys for several shapes of tasks that it knows only as old counts.

Each run is compared with the same tasks, given with ids and no lag. Ray's rule, to add the count to
what runs now, is the same packer told that there is no lag.
"""

import argparse
import random
import statistics
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))  # for the simulated cloud

from support.elastic_cloud import Cloud

from rgraph.elastic import NodeType

TYPES = [
    NodeType("cpu", {"CPU": 32, "memory": 128}),
    NodeType("gpu", {"CPU": 48, "memory": 384, "GPU": 4}),
]
SHAPES = [{"CPU": 2, "memory": 8}, {"CPU": 8, "memory": 64}, {"CPU": 16, "memory": 32}]
SHAPES += [{"CPU": 8, "memory": 32, "GPU": 1}, {"CPU": 16, "memory": 128, "GPU": 4}]


def bought(seed: int, **options: int) -> int:
    pick = random.Random(seed)
    tasks = [(pick.choice([0, 0, 30, 60]), pick.choice(SHAPES)) for _ in range(100)]
    cloud = Cloud(TYPES, tasks, seed, **options).run()
    assert len(cloud.graph.jobs) == len(tasks)
    return sum(type.resources["CPU"] * cloud.launched[type.name] for type in TYPES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    seeds = range(parser.parse_args().seeds)
    needed = [bought(seed, ids=True, lag=0) for seed in seeds]
    print(f"{'lag':>4}  {'rule':8}{'mean':>8}{'worst':>8}")
    for lag in (5, 10, 20):
        rules = {"ids": {"ids": True}, "counts": {}, "Ray's": {"told_lag": 0}}
        for rule, options in rules.items():
            over = [bought(seed, lag=lag, **options) / needed[seed] - 1 for seed in seeds]
            print(f"{lag:4}  {rule:8}{statistics.mean(over):+8.1%}{max(over):+8.1%}", flush=True)


if __name__ == "__main__":
    main()

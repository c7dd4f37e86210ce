#!/usr/bin/env python3
"""What an `easy` pass costs with 1,000 accounts, 100,000 waiting jobs and preemption.

    accounts.py [--seed 1] [WORD ...]

16,384 nodes run about 10,000 jobs. Each sample ends one of them and the last pass's victims, which
are submitted again, and then makes a pass. Costs are in empty Python calls, as in churn.py.
"""

import argparse
import gc
import random
import statistics
import sys
import time

from churn import EASY, NODE, empty_call

import rgraph
from rgraph import Request
from rgraph.queue import Account, Queue

NODES, TEAMS, DEPARTMENTS, WAITING, FORMS, SAMPLES = 16_384, 1_000, 20, 100_000, 500, 30
BUDGET = 2 * EASY[0]
SHAPES = [
    "[core=8;gpu]",
    "node/[core=16;gpu=2;memory=128]",
    "node/[core=48;gpu=4;memory=256]",
    "node=2/[core=32;gpu=4;memory=64]",
    "slot=4/[core=12;gpu]",
    "node=2",
    "node=4",
    "node=3/[core=64;gpu=4]",
]
# The part of the cluster that is guaranteed, and the teams that submit first and that then wait.
ROWS = {
    "every team wants more": (1, range(TEAMS), range(TEAMS)),
    "half win back what the rest borrowed": (1, range(0, TEAMS, 2), range(TEAMS)),
    "only borrowers wait": (1, range(0, TEAMS, 2), range(0, TEAMS, 2)),
    "quota is short, and nodes are idle": (0.9, range(TEAMS), range(TEAMS)),
}


def busy_queue(chance, guaranteed, early, late):
    graph = rgraph.generate(f"block={NODES // 512}/rack=16/node=32/{NODE}")
    each = {"gpu": guaranteed * graph.count("gpu") / TEAMS}
    accounts = [Account("all"), *(Account(f"d{n}", parent="all") for n in range(DEPARTMENTS))]
    accounts += [
        Account(f"t{n}", each, parent=f"d{n * DEPARTMENTS // TEAMS}") for n in range(TEAMS)
    ]
    queue = Queue(graph, "easy", accounts=accounts, preempt=True)
    forms = [
        Request(chance.choice(SHAPES), duration=chance.randint(600, 86_400)) for _ in range(FORMS)
    ]

    def submit(jobs, teams):
        for job in jobs:
            account, priority = f"t{chance.choice(teams)}", chance.choice([0] * 99 + [1])
            queue.submit(chance.choice(forms), job=job, account=account, priority=priority)

    submit(range(15_000), early)
    queue.schedule()
    submit(range(15_000, 15_000 + WAITING - len(queue)), late)
    return queue


def measure(queue, chance):
    """Each sample's seconds, and how many jobs were preempted."""
    graph, costs, preempted = queue.graph, [], 0
    queue.schedule()
    for _ in range(SAMPLES):
        graph.now += 1
        victims = [job for jobs in queue.preemptions().values() for job in jobs]
        running = [job for job in graph.jobs if job not in queue and job not in victims]
        start = time.thread_time()
        graph.release(chance.choice(running))
        for entry in map(queue.entry, victims):
            graph.release(entry.job)
            queue.submit(entry.request, job=entry.job, account=entry.account)
        queue.schedule()
        costs.append(time.thread_time() - start)
        preempted += len(victims)
    graph.check()
    return costs, preempted


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("words", nargs="*")
    args = parser.parse_args()
    gc.disable()
    print(f"{'In empty calls':40} {'running':>8} {'victims':>8} {'median':>10} {'worst':>10}")
    medians = []
    for name, row in ROWS.items():
        if not args.words or any(word in name for word in args.words):
            chance = random.Random(args.seed)
            queue = busy_queue(chance, *row)
            costs, preempted = measure(queue, chance)
            unit, running = empty_call(), len(queue.graph.jobs)
            medians.append(statistics.median(costs) / unit)
            figures = f"{running:8,} {preempted:8,} {medians[-1]:10,.0f} {max(costs) / unit:10,.0f}"
            print(f"{name:40} {figures}", flush=True)
    print(f"{sum(median <= BUDGET for median in medians)} of {len(medians)} within {BUDGET:,}")
    return max(medians) > BUDGET


if __name__ == "__main__":
    sys.exit(main())

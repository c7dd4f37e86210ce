"""A scheduler for three teams and two GPU models, run for a simulated day.

    python examples/service.py FOLDER

Kill it at any moment, and run it again: it goes on from its last commit. It needs the extra
`metrics`. docs/guides/scheduler.md explains each part.
"""

import argparse
import random
import time
from collections import defaultdict
from pathlib import Path

import rgraph
from rgraph import Gang, Request
from rgraph.metrics import Collector
from rgraph.queue import Account, Queue

# isort: split
# This comes after rgraph.metrics, which says how to install it if it is missing.
from prometheus_client import CollectorRegistry, start_http_server

MINUTE, HOUR, DAY = 60, 3600, 86_400
H100, A100 = "gpu:model=h100", "gpu:model=a100"
ACCOUNTS = [
    Account("company"),
    Account("research", {H100: 88, A100: 24}, parent="company"),
    Account("product", {H100: 32, A100: 80}, parent="company"),
    Account("serving", {H100: 8, A100: 24}, parent="company"),
]


def new_queue():
    graph = rgraph.generate("rack=4/node=8/[core=64;gpu=8]")
    graph.set_property("node[0-15]", "model", "h100")
    graph.set_property("node[16-31]", "model", "a100")
    return Queue(graph, "easy", accounts=ACCOUNTS, preempt=True)


def step(queue, world, now):
    """Take in a minute's news, and decide what is to run."""
    graph = queue.graph
    graph.now = now
    for job in world.finished(now):
        graph.release(job)
    for host, source, is_down in world.reports[now]:
        if not is_down:
            graph.mark_up(host, source=source)
            continue
        graph.mark_down(host, source=source)
        if source == "health":  # a drain lets its jobs finish
            rescue(queue, host)
    for request, options in world.submissions[now]:
        queue.submit(request, **options)
    queue.schedule()
    while preemptions := queue.preemptions():
        for victims in preemptions.values():
            for job in victims:
                requeue(queue, job, "is preempted")
        queue.schedule()


def rescue(queue, host):
    """A gang gets a spare node if there is one. Any other job on a failed node starts again."""
    for job in queue.graph.jobs_on(host):
        if job in queue:  # it was only promised the node, and the next pass plans it again
            continue
        is_gang = isinstance(queue.entry(job).request, Gang)
        if is_gang and queue.graph.repair(job, sources=["health"]):
            log(queue, f"{job} replaces {host}")
        else:
            requeue(queue, job, f"loses {host}")


def requeue(queue, job, reason):
    queue.requeue(job)
    log(queue, f"{job} {reason}")


def log(queue, message):
    print(time.strftime("%H:%M", time.gmtime(queue.graph.now)), message)


def serve(folder, world, port, pace):
    path = folder / "state.db"
    queue = Queue.load(path) if path.exists() else new_queue()
    graph = queue.graph
    with rgraph.Journal(path, graph, queue) as journal:
        registry = CollectorRegistry()
        registry.register(Collector(graph, queue))
        server, _ = start_http_server(port, addr="127.0.0.1", registry=registry)
        log(queue, f"metrics are at http://127.0.0.1:{server.server_port}/metrics")
        while True:
            world.run_only(graph)  # what is committed; after a crash, this catches up
            if graph.now >= DAY:
                break
            time.sleep(pace)
            with graph.transaction():  # a scrape sees all of a step or none
                step(queue, world, graph.now + MINUTE)
            journal.commit()
    for job in list(queue)[:3]:
        print(f"{job} still waits: {queue.explain(job)}")


class World:
    """Stands in for the users and the machines, which outlive the scheduler.

    A job has a process on each of its hosts. Here that is a file, named for the job, its start and
    the host, which moves from `running` to `ended`.
    """

    def __init__(self, folder, seed):
        self.running, self.ended = folder / "running", folder / "ended"
        self.running.mkdir(parents=True, exist_ok=True)
        self.ended.mkdir(exist_ok=True)
        self.submissions, self.reports, self.run_times = defaultdict(list), defaultdict(list), {}
        chance = random.Random(seed)
        for number in range(600):
            self.invent_job(chance, number)
        for number in chance.sample(range(32), 16):
            host, source = f"node{number}", chance.choice(["health", "health", "drain"])
            start = chance.randrange(MINUTE, DAY, MINUTE)
            self.reports[start].append((host, source, True))
            self.reports[start + chance.randint(1, 3) * HOUR].append((host, source, False))

    def invent_job(self, chance, number):
        kind = chance.choices(["train", "tune", "infer"], [1, 4, 5])[0]
        run = chance.randrange(20 * MINUTE, 3 * HOUR, MINUTE)
        terms = {"duration": 1.5 * run, "constraints": chance.choice(["model=h100", "model=a100"])}
        options = {"job": f"{kind}{number}", "account": chance.choice(["research", "product"])}
        if kind == "train":
            request = Gang("node/gpu=8", chance.randint(2, 6), prefer="rack", **terms)
            options |= {"priority": 1}
        elif kind == "tune":
            request = Request(f"node/[core=8;gpu={chance.choice([1, 2, 4])}]", **terms)
        else:
            request = Request(f"node/[core=2;gpu={chance.choice([0.25, 0.5])}]", **terms)
            options |= {"account": "serving", "preemptible": False}
        self.submissions[chance.randrange(MINUTE, DAY, MINUTE)].append((request, options))
        self.run_times[options["job"]] = run

    def finished(self, now):
        """A job is reported until `run_only` clears it away, so a crash can't lose its end."""
        runs = (file.name.split() for file in self.running.iterdir())
        return sorted({job for job, start, _ in runs if int(start) + self.run_times[job] <= now})

    def run_only(self, graph):
        """Stop each process that the graph lacks, and then launch each that is missing."""
        jobs = [held for held in graph.jobs.values() if not held.reserved]
        wanted = {f"{held.job} {held.start:.0f} {host}" for held in jobs for host in held.hosts}
        found = {file.name for file in self.running.iterdir()}
        for name in sorted(found - wanted):
            (self.running / name).rename(self.ended / f"{name} {graph.now:.0f}")
        for name in sorted(wanted - found):
            (self.running / name).touch()


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where to keep the journal and the processes")
    parser.add_argument("--port", type=int, default=0, help="for metrics; by default any free one")
    parser.add_argument("--pace", type=float, default=0.02, help="seconds to wait each minute")
    given = parser.parse_args(arguments)
    serve(given.folder, World(given.folder, seed=1), given.port, given.pace)


if __name__ == "__main__":
    main()

"""Prints the queue's tables in docs/performance.md: a pass's cost, and a replay's speed."""

import io
import random
import tempfile
import time
from contextlib import redirect_stdout

import rgraph
from rgraph._cli import main
from rgraph.queue import Queue

POLICIES = ("fcfs", "easy", "conservative")


def milliseconds_a_pass(nodes, policy, waiting=5000, passes=10):
    chance = random.Random(1)
    queue = Queue(rgraph.generate(f"node={nodes}/core=16"), policy)
    for job in range(nodes // 16 + waiting):
        shape, duration = f"node={chance.randint(1, 32)}", chance.randint(600, 36_000)
        queue.submit(rgraph.Request(shape, duration=duration), job=job)
    queue.schedule()
    began = time.process_time()
    for _ in range(passes):
        queue.schedule()
    return (time.process_time() - began) / passes * 1000


def trace_lines(processors, count, load=0.85):
    """Powers of two up to half the machine, for 30 s to 5 hours, asking for up to 4 times that."""
    chance = random.Random(1)
    jobs = [
        (2 ** chance.randint(0, processors.bit_length() - 2), int(30 * 600 ** chance.random()))
        for _ in range(count)
    ]
    gap, submit = sum(size * run for size, run in jobs) / count / processors / load, 0
    for number, (size, run) in enumerate(jobs, 1):
        submit += chance.expovariate(1 / gap)
        limit = int(run * chance.uniform(1, 4))
        yield f"{number} {submit:.0f} -1 {run} {size} -1 -1 {size} {limit} -1 1{' -1' * 7}\n"


def jobs_a_second(shape, policy, count=5000):
    with tempfile.NamedTemporaryFile("w") as trace, redirect_stdout(io.TextIOWrapper(io.BytesIO())):
        trace.writelines(trace_lines(rgraph.generate(shape).count("core"), count))
        trace.flush()
        began = time.process_time()
        main(["replay", trace.name, "--shape", shape, "--queue-policy", policy])
        return count / (time.process_time() - began)


def table(title, cases, measure, style):
    print(f"| {title} | " + " | ".join(f"`{policy}`" for policy in POLICIES) + " |")
    print("|---" * (1 + len(POLICIES)) + "|")
    for case in cases:
        cells = " | ".join(format(measure(case, policy), style) for policy in POLICIES)
        print(f"| {case} | {cells} |", flush=True)
    print()


if __name__ == "__main__":
    table("Nodes", [128, 1024, 16384], milliseconds_a_pass, ".2f")
    table("Graph", ["node=128/core", "node=256/core=16"], jobs_a_second, ",.0f")

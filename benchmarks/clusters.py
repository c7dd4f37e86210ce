"""The clusters that the benchmarks run on."""

import random

import rgraph

NODES = {
    "flat": "[core=96;gpu=4]",
    "sockets": "[socket=2/[core=48;gpu=2];memory=512{unit:GB}]",
}


def racked(nodes, kind="flat"):
    return rgraph.generate(f"rack={nodes // 32}/node=32/{NODES[kind]}")


def nearly_full(nodes, kind="flat"):
    """One-GPU jobs hold 90% of the GPUs, and the free ones lie at random."""
    graph = racked(nodes, kind)
    request = rgraph.Request("[core=8;gpu]")
    jobs = [graph.allocate(request).job for _ in range(graph.count("gpu"))]
    for job in random.Random(1).sample(jobs, len(jobs) // 10):
        graph.release(job)
    return graph


def with_mixed_jobs(nodes, jobs):
    """Whole-node and shared jobs with time limits, and a node in fifty down."""
    rng = random.Random(1)
    graph = racked(nodes)
    graph.mark_down(rng.sample(range(nodes), nodes // 50), reason="failed")
    shapes = ["node", "node=2", "[core=8;gpu]", "node=2/[core=24;gpu=2]"]
    for _ in range(jobs):
        graph.allocate(rgraph.Request(rng.choice(shapes), duration=60 * rng.randint(1, 720)))
    assert len(graph.jobs) == jobs
    return graph


def flat_r(nodes):
    ranks = f"3-{nodes + 2}"
    entry = {"rank": ranks, "children": {"core": "0-95", "gpu": "0-3"}}
    return {"version": 1, "execution": {"R_lite": [entry], "nodelist": [f"node[{ranks}]"]}}


def round_trip(graph, request):
    def run():
        held = graph.allocate(request)
        graph.release(held.job)
        return held

    return run

"""Saves a busy cluster with a few faults, to try `rgraph show` and `rgraph query` on.

python examples/cluster.py cluster.json [RACKS]
rgraph show cluster.json --html cluster.html
"""

import argparse
import random

import rgraph

NODES_IN_RACK = 32
NODE = "[socket=2/[core=32;gpu=4];memory=1024{unit:GB}]"
JOBS = {
    "train": "node=12",
    "tune": "node=2/[core=32;gpu=4;memory=512]",
    "serve": "[core=8;gpu;memory=96]",
    "eval": "[core=16;gpu=2;memory=128]",
}


def busy_cluster(racks: int) -> rgraph.Graph:
    chance, nodes = random.Random(1), racks * NODES_IN_RACK
    graph = rgraph.generate(
        f"rack={racks}/node={NODES_IN_RACK}/{NODE}", hosts=f"elm[0-{nodes - 1}]"
    )
    graph.set_property("all", "gpu", "h100")
    graph.mark_down(f"/cluster0/rack{racks * 2 // 3}", reason="power work")
    for rank in chance.sample(range(nodes), nodes // 60):
        graph.mark_down(rank, source="health", reason=chance.choice(["no heartbeat", "fan failed"]))
    for rank in chance.sample(range(nodes), nodes // 50):
        gpu = chance.choice(graph.find(rank, type="gpu"))
        graph.mark_down(gpu, source="dcgm", reason="ECC errors")

    for number in range(nodes * 2):
        [name] = chance.choices(list(JOBS), weights=[1, 3, 12, 8])
        request = rgraph.Request(JOBS[name], duration=3600 * chance.randint(1, 24))
        graph.allocate(request, job=f"{name}-{number}")
    for job in chance.sample(list(graph.jobs), len(graph.jobs) // 3):
        graph.release(job)
    return graph


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path")
    parser.add_argument("racks", type=int, nargs="?", default=24)
    options = parser.parse_args()
    busy_cluster(options.racks).save(options.path)

"""How many GPUs each policy strands when it packs Alibaba's GPU cluster trace of 2023.

The trace is by Alibaba Group and by Weng et al., "Beware of Fragmentation" (USENIX ATC 2023). Give
the folder that has its openb_node_list_all_node.csv and openb_pod_list_default.csv.

Pods come in the trace's order and never leave, and part of a GPU is rounded up. They ask for more
GPUs than there are, so a GPU that is free at the end is stranded: no pod that was refused could use
it. "At first" is the GPUs in use at the first refusal. The pods also come in some shuffled orders.
"""

import argparse
import csv
import random
import statistics
from pathlib import Path

import rgraph


def read(path: Path) -> list[dict[str, str]]:
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def cluster(nodes: list[dict[str, str]]) -> rgraph.Graph:
    graph = rgraph.Graph()
    for node in nodes:
        gpus = f";gpu={node['gpu']}" if int(node["gpu"]) else ""
        pools = f"cpu={node['cpu_milli']}{{unit:m}};memory={node['memory_mib']}{{unit:MiB}}"
        graph.add("/cluster0", f"node/[{pools}{gpus}]")
    return graph


def request(pod: dict[str, str]) -> rgraph.Request:
    asked = {"cpu": pod["cpu_milli"], "memory": pod["memory_mib"], "gpu": pod["num_gpu"]}
    return rgraph.Request(f"[{';'.join(f'{type}={n}' for type, n in asked.items() if int(n))}]")


def pack(empty: rgraph.Graph, pods: list[rgraph.Request], policy: str) -> tuple[int, int, int]:
    """The GPUs left free, the pods refused, and the GPUs in use at the first refusal."""
    graph, refused, in_use = empty.copy(), 0, 0
    for pod in pods:
        if graph.allocate(pod, policy=policy) is None:
            in_use = in_use or graph.count("gpu", "allocated")
            refused += 1
    return graph.count("gpu", "free"), refused, in_use


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shuffles", type=int, default=5)
    options = parser.parse_args()
    graph = cluster(read(options.folder / "openb_node_list_all_node.csv"))
    pods = [request(pod) for pod in read(options.folder / "openb_pod_list_default.csv")]
    orders = [random.Random(seed).sample(pods, len(pods)) for seed in range(options.shuffles)]
    print(f"{len(pods):,} pods on {len(graph.ranks):,} nodes with {graph.count('gpu'):,} GPUs")
    print(
        f"{'policy':14}{'stranded':>9}{'refused':>9}{'at first':>10}   shuffled: stranded, at first"
    )
    for policy in ("lonode", "hinode", "first", "low", "high", "pack", "spread"):
        stranded, refused, at_first = pack(graph, pods, policy)
        others = [pack(graph, order, policy) for order in orders]
        medians = [statistics.median(each) for each in zip(*others, strict=True)][::2]
        print(f"{policy:14}{stranded:9}{refused:9}{at_first:10}", *(f"{n:12}" for n in medians))


if __name__ == "__main__":
    main()

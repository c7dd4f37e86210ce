"""Small GPU clusters, trees of accounts for them, and the kinds of job that teams submit."""

from collections import Counter

import rgraph
from rgraph import Gang
from rgraph.queue import Account
from support.queue_workloads import gang, group, plain
from support.quota_rules import keys_of

MODELS = ["gpu:model=h100", "gpu:model=a100"]
GPUS = [plain(f"slot={count}/gpu") for count in (1, 1, 2, 3, 5)]
NODES = [plain("node"), plain("node=2"), gang("node", 2, within="rack")]
GANGS = [
    plain("node/gpu=2"),
    gang("gpu", 3, within="rack"),
    gang("gpu", 2, max_per={"node": 1}),
    group({"a": "gpu", "b": Gang("gpu", 2, within="node")}),
]
WITH_CORES = [
    plain("slot=3/core"),
    plain("node/[core;gpu]"),
    gang("gpu", 2, leader="core"),
    group({"head": "core", "workers": Gang("node", 1)}, within="rack"),
]
FRACTIONS = [plain("gpu=0.5"), plain("gpu=0.25"), gang("gpu=0.5", 3)]
CHOOSY = [plain("slot=2/gpu", constraints="rank:0-1"), plain("gpu", constraints="rank:3")]
# Each range, and the least that it would accept
RANGES = {
    gang("gpu", "2-6"): gang("gpu", 2),
    gang("node", "1-2"): gang("node", 1),
    plain("slot=1-4/gpu"): plain("slot=1/gpu"),
}
WHOLE_GPUS = [*GPUS, *NODES, *GANGS, *CHOOSY, *RANGES]
MIXED = WHOLE_GPUS + WITH_CORES + FRACTIONS


def draw_cluster(rng):
    """Each rack has one model, which is named on the rack, on its nodes or on its GPUs."""
    policy = rng.choice(["lonode", "hinode", "pack", "first"])
    graph = rgraph.generate(f"rack=2/node=2/[core=2;gpu={rng.choice([2, 3, 4])}]", policy=policy)
    for rack, model in zip(graph.find(type="rack"), ["h100", "a100"], strict=True):
        holders = graph.find(rack, type=rng.choice(["rack", "node", "gpu"]))
        graph.set_property(holders, "model", model)
    return graph


def supply_of(graph):
    """What is up, by key."""
    return Counter(key for vertex in graph.find(state="up") for key in keys_of(vertex))


def draw_accounts(rng, graph, keys, oversold):
    """The guarantees add up to what the cluster has, times `oversold`."""
    parents = {"t0": None}
    for index in range(1, rng.randint(3, 8)):
        parents[f"t{index}"] = None if rng.random() < 0.08 else rng.choice(["t0", *parents])
    leaves = [name for name in parents if name not in parents.values()]
    guarantees, supply = {name: Counter() for name in parents}, supply_of(graph)
    for key in keys:
        owners = rng.choices([*leaves, *leaves, *parents], k=rng.randint(2, 5))
        for _ in range(int(supply[key] * oversold)):
            guarantees[rng.choice(owners)][key] += 1

    def limits():
        return {key: rng.randint(0, 4) for key in keys if rng.random() < 0.2}

    accounts = [
        Account(
            name,
            guarantees[name],
            borrow_limit=limits() if parent else None,
            lend_limit=limits() if parent else None,
            weight=rng.choice([0, 1, 1, 1, 2, 3]),
            parent=parent,
        )
        for name, parent in parents.items()
    ]
    rng.shuffle(accounts)
    return accounts, leaves

"""Small clusters, and the kinds of job that wait for them."""

from functools import partial

import rgraph
from rgraph import Gang, Group, Request

PROPERTIES = ["fast", "large"]
NODES = [
    "node/socket=2/core=2",
    "node/[socket=2/core=2;memory=8{unit:GB}]",
    "node/[socket=2/[core=2;gpu];memory=16{unit:GB}]",
    "node/[core=3;gpu=2;memory=8{unit:GB}]",
]
MATCH_POLICIES = ["lonode", "lonode", "hinode", "low", "first", "pack", "lonodex"]


def timed(kind, *args, **options):
    """A function from a time limit to a request."""
    return lambda limit: kind(*args, duration=limit, **options)


plain, gang, group = (partial(timed, kind) for kind in (Request, Gang, Group))

CORES = [plain(f"slot={count}/core") for count in (1, 2, 3, 5, 8, 13)]
WHOLE_NODES = [plain(f"node={count}") for count in (1, 1, 2, 3, 4)]
SHAPES = [
    plain("socket"),
    plain("slot=3/core=2"),
    plain("node=2/core=3"),
    plain("node/socket=2/core"),
    plain("rack/node=2"),
    plain("slot=2/[core;memory=5]"),
    plain("node/[core=2;gpu]"),
    plain("node=2-3/core=2"),
    plain("slot=2/core=3", spill=True),
    plain("node=9"),
]
CHOOSY = [
    plain("node", constraints="fast"),
    plain("slot=5/core", constraints="not fast"),
    plain("node=2/core=2", constraints="large or rank:0"),
    plain("node{requires:large}/core"),
    plain("slot=2/gpu", constraints="rank:0-2"),
]
FRACTIONS = [plain("gpu=0.5"), plain("slot=3/gpu=0.4"), plain("[core;gpu=0.75]"), plain("slot/gpu")]
GANGS = [
    gang("node", 2, within="rack"),
    gang("core=2", 3, within="rack", leader="core"),
    gang("core=2", "2-4", max_per={"node": 1}),
    gang("[core;gpu=0.5]", 2, prefer="node"),
    group({"head": "core", "workers": Gang("node", "1-2")}, within="rack"),
    group({"a": "node/core=2", "b": "slot=2/gpu=0.6"}),
]
MIXED = CORES + WHOLE_NODES + SHAPES + CHOOSY + FRACTIONS + GANGS


def shortest_first(entry, now):
    return entry.request.duration or 100


def longest_wait_for_its_length(entry, now):
    """It changes as time passes."""
    return -(now - entry.submitted) / (entry.request.duration or 100)


ORDERS = [shortest_first, longest_wait_for_its_length]


def draw_cluster(rng):
    graph = rgraph.generate("rack=2", policy=rng.choice(MATCH_POLICIES))
    shapes = rng.sample(NODES, rng.choice([1, 2, 4]))
    for rank in range(rng.randint(4, 6)):
        graph.add(f"/cluster0/rack{rank % 2}", rng.choice(shapes), hosts=f"n{rank}", ranks=rank)
    for name in PROPERTIES:
        graph.set_property(rng.sample(list(graph.ranks), 2), name)
    return graph


def draw_kinds(rng):
    """Often only jobs that a queue can count, or those and one other kind."""
    counted = rng.choice([CORES, WHOLE_NODES])
    in_racks = [*GANGS[:2], gang("core=2", 2, within="rack"), gang("core", 5, within="rack")]
    mixes = [
        in_racks,
        [*counted, rng.choice(MIXED)],
        rng.sample(MIXED, 5),
        CHOOSY + FRACTIONS,
        MIXED,
    ]
    return rng.choice([counted, CHOOSY, *mixes])


def draw_limit(rng, unlimited):
    return None if rng.random() < unlimited else rng.choice([2, 5, 5, 10, 10, 20, 30])

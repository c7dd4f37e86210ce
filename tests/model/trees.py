"""Makes irregular trees, and shapes to build them from. `rng` is a seeded Random."""

from itertools import product
from math import inf

from model.policies import POLICIES
from model.requests import Count, Request, Term
from model.tree import Vertex, grow, host_id
from model.twin import Twin

MAX_RANK = 2**32 - 2
HOSTS = [*(f"elm{i}" for i in range(24)), *["gateway", "login", "elm007", "fir3"] * 2]
PROPERTIES = [{}, {}, {"big": ""}, {"ssd": ""}, {"big": "", "arch": "arm"}, {"arch": "x86"}]
VALUES = ["", "arm", "x86", "40", "80", "7.5", "-1", "inf"]
MODELS = [{}, {"mem": "40"}, {"mem": "80", "big": ""}, {"mem": "80"}, {"mem": "n/a", "arch": "arm"}]


def one_in(rng, n):
    return rng.randrange(n) == 0


def twin(rng, is_racked=False, most_vertices=inf):
    while True:
        policy = rng.choice(POLICIES)
        if not is_racked and one_in(rng, 5):
            terms, options = shape(rng)
            if sum(len(top.subtree()) for top in grow(terms.terms)) < most_vertices:
                return Twin.generate(terms, policy, **options)
        elif len((root := (small_tree if is_racked else tree)(rng)).subtree()) <= most_vertices:
            return Twin.load(root, policy)


# Trees


def tree(rng):
    """Mostly a few nodes of a few kinds, and sometimes dozens of small ones."""
    crowded = one_in(rng, 8)
    kinds = [_small_node(rng) if crowded else _inside_node(rng) for _ in range(rng.randint(1, 3))]
    root = _group(rng, "cluster", 0, kinds, [17, 34] if crowded else [1, 2, 2, 3, 4], crowded)
    nodes = [vertex for vertex in root.below() if vertex.is_node]
    for node, rank in zip(nodes, new_ranks(rng, len(nodes)), strict=True):
        node.own_rank = rank
    if one_in(rng, 3):
        rng.choice(root.below()).outages["admin"] = ""
    return _label(rng, root)


def _label(rng, root):
    """Gives properties to racks, and to what is in nodes, so that like vertices differ."""
    types = rng.sample(["gpu", "gpu", "rack", "node", "core", "socket", "memory", "disk"], 4)
    for vertex in root.below():
        if vertex.type in types:
            vertex.properties |= rng.choice(MODELS)
    return root


def small_tree(rng):
    """Up to a dozen nodes, mostly in chassis in racks, so that a gang has levels to choose from."""
    kinds, ranks = [_inside_node(rng), _small_node(rng), _inside_node(rng)], iter(range(12))

    def nodes(sizes):
        made = [_node(rng, rng.choice(kinds)) for _ in range(rng.choice(sizes))]
        for node in made:
            node.own_rank = next(ranks, None)
        return [node for node in made if node.own_rank is not None]

    def rack(id):
        chassis = [Vertex("chassis", i, nodes([1, 2, 3])) for i in range(rng.choice([0, 1, 2, 2]))]
        return Vertex("rack", id, chassis + nodes([0, 0, 1] if chassis else [2, 3]) + _storage(rng))

    racks = [rack(i) for i in range(rng.randint(1, 3))]
    return _label(rng, Vertex("cluster", 0, racks + nodes([0, 0, 0, 1])))


def newcomer(rng, model):
    """A tree to attach: new racks and nodes, and perhaps more parts for a node that is there."""
    root = _group(rng, "cluster", 0, [_small_node(rng)], [1, 2], flat=True)
    nodes = [vertex for vertex in root.below() if vertex.is_node]
    for node, rank in zip(nodes, new_ranks(rng, len(nodes), model.ranks), strict=True):
        node.own_rank = rank
    rng.choice(root.below()).outages["admin"] = ""
    if model.ranked and one_in(rng, 2):
        parts = _small_node(rng) + _storage(rng)
        for old in rng.choice(model.ranked).lineage()[:-2]:
            parts = [Vertex(old.type, old.id, parts, old.name, old.own_rank)]
        root.children = [each for each in root.children if each.name != parts[0].name]
        root.adopt(parts[0])
    return root


def _group(rng, type, id, kinds, sizes, flat):
    """A cluster, rack or chassis: smaller groups, nodes, and leaves beside them."""
    children = []
    if type == "cluster" and not one_in(rng, 4):
        for each in _ids(rng, rng.randint(1, 2 if flat else 3)):
            children.append(_group(rng, "rack", each, kinds, sizes, flat))
    if type == "rack" and not flat and one_in(rng, 5):
        for each in _ids(rng, rng.randint(1, 2)):
            lower = rng.choice(["chassis", "chassis", "rack"])
            children.append(_group(rng, lower, each, kinds, sizes[:3], flat=True))
    if not children or one_in(rng, 4):
        children += [_node(rng, rng.choice(kinds)) for _ in range(rng.choice(sizes))]
    if one_in(rng, 2):
        children += _storage(rng)
    return Vertex(type, id, children[::-1] if one_in(rng, 4) else children)


def _node(rng, inside):
    type = "storage_node" if one_in(rng, 20) else "node"
    name, properties = rng.choice(HOSTS), dict(rng.choice(PROPERTIES))
    children = [each.copy() for each in inside]
    return Vertex(type, host_id(name), children, name, properties=properties)


def _small_node(rng):
    return _singles(rng, "core", [1, 2]) + _gpus(rng, [0, 1])


def _inside_node(rng):
    sockets = _ids(rng, rng.choice([0, 0, 1, 2, 2]))
    children = [_socket(rng, id, index) for index, id in enumerate(sockets)]
    if not sockets or one_in(rng, 6):
        children += _singles(rng, "core", [67] if one_in(rng, 20) else [1, 2, 3, 4, 6, 0])
    if not sockets or one_in(rng, 3):
        children += _gpus(rng, [0, 1, 2, 3]) + _capacity(rng, "memory")
    if one_in(rng, 5):
        children += _storage(rng)
    return children[1::2] + children[::2] if one_in(rng, 8) else children


def _socket(rng, id, index):
    first = rng.choice([4 * index, 0, 4 - 4 * index])
    inside = _singles(rng, "core", [1, 2, 3, 4], first) + _gpus(rng, [0, 1, 2], first)
    return Vertex("socket", id, inside + (_capacity(rng, "memory") if one_in(rng, 3) else []))


def _gpus(rng, counts, first=0):
    """Bare ones, or with a pool or two each, whose sizes may differ."""
    gpus, types = (
        _singles(rng, "gpu", counts, first),
        ["vram", "lanes"][: rng.choice([0, 0, 1, 1, 2])],
    )
    sizes = rng.choice([[8], [8], [10, 40], [3, 8]])
    for gpu, type in product(gpus, types):
        gpu.adopt(Vertex(type, 0, size=rng.choice(sizes), unit="GB", divisible=True))
    return gpus


def _storage(rng):
    return _singles(rng, "disk", [0, 1, 2, 4]) + _capacity(rng, "storage")


def _capacity(rng, type):
    """Nothing, or divisible pools, or granules, or rarely one of each."""
    kinds = rng.choice(["", "", "p", "p", "pp", "gg", "ggg", "gp"])
    sizes = rng.choice([(4, 4, 4), (8, 8, 8), (2, 8, 1), (6, 3, 3)])
    unit = "GiB" if one_in(rng, 8) else "GB"
    return [
        Vertex(type, id, size=sizes[id], unit=unit, divisible=kind == "p")
        for id, kind in enumerate(kinds)
    ]


def _singles(rng, type, counts, first=0):
    return [Vertex(type, id) for id in _ids(rng, rng.choice(counts), first)]


def _ids(rng, count, first=0):
    """Ids that mostly run on from `first`, but may have gaps, run backwards, repeat or be -1."""
    style = rng.choice(["plain", "plain", "plain", "gaps", "backwards", "any"])
    if style == "any" and count < 10:
        return [rng.randint(-1, 5) for _ in range(count)]
    ids = range(first, first + 3 * count, 3) if style == "gaps" else range(first, first + count)
    return ids[::-1] if style == "backwards" else ids


def new_ranks(rng, count, taken=()):
    ranks = []
    for _ in range(count):
        rank = rng.choice([0, 0, 60, 2**31 - 5, MAX_RANK - 9]) + rng.randrange(10)
        while rank in ranks or rank in taken:
            rank = (rank + 1) % (MAX_RANK + 1)
        ranks.append(rank)
    return ranks


# Shapes

_CHILD_TYPES = {
    "cluster": ["node", "rack", "rack", "node", "disk", "storage"],
    "rack": ["node", "node", "node", "disk", "storage"],
    "node": ["core", "core", "gpu", "memory", "socket", "disk"],
    "socket": ["core", "gpu", "memory"],
    "gpu": ["vram"],
}


def shape(rng, under="cluster", taken=()):
    """A shape for `generate` or `add`, and the ranks and hosts to give with it."""
    terms = _levels(rng, under, is_top=True)
    nodes = _count_nodes(terms)
    options = {}
    if nodes and one_in(rng, 2):
        options["ranks"] = new_ranks(rng, nodes, taken)
    if nodes and one_in(rng, 2):
        options["hosts"] = [rng.choice(HOSTS) for _ in range(nodes)]
    return Request(terms), options


def _levels(rng, under, is_top=False):
    if under not in _CHILD_TYPES or (under == "gpu" and not is_top and one_in(rng, 2)):
        return ()
    types = dict.fromkeys(rng.choice(_CHILD_TYPES[under]) for _ in range(rng.randint(1, 3)))
    return tuple(
        Term(type, Count.of(rng.choice([8, 5])), unit="GB")
        if type in ("memory", "storage", "vram")
        else Term(type, Count.of(rng.randint(1, 2 + (type == "core") * 2)), _levels(rng, type))
        for type in types
    )


def _count_nodes(terms):
    return sum(t.count.least * ((t.type == "node") + _count_nodes(t.children)) for t in terms)

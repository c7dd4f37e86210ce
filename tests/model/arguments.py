"""Makes requests, claims and places from a tree, so that they often suit it."""

from dataclasses import replace

from model.constraints import COMPARISONS, Query
from model.gangs import Gang
from model.groups import Group
from model.memo import remembered
from model.policies import POLICIES, Scores, Workload
from model.requests import RANGES, Count, Request, Term, has_condition
from model.tree import are_distinct
from model.trees import HOSTS, one_in
from rgraph import Hostlist, IdSet

SOURCES = ["admin", "health", "feed"]
PROPERTY_NAMES = ["big", "ssd", "arch", "mem", "mem"]
PROPERTY_TESTS = ["big", "^big", "ssd", "^ssd", "arch", "arch=arm", "^arch=x86"]
DURATIONS = [None, 10, 10, 20, 20, 30, 50, 0.5]
FRACTIONS = [2500, 2500, 5000, 5000, 5000, 3000, 3333, 7500, 6000]
LABELS = [None, None, "task", "io"]
SPILLS = [None, None, True, True, False]
NOWHERE = ["/cluster0/nowhere", "/*/nowhere*", "nohost", 12345, "12345-12346"]


def vertex(rng, among):
    """First a type and then one of its vertices, or nearly all would be cores."""
    type = rng.choice(sorted({each.type for each in among}))
    return rng.choice([each for each in among if each.type == type])


def some(rng, items, most):
    return [rng.choice(items) for _ in range(rng.randint(1, most))]


# Requests


def request(rng, top):
    root = top.children[0]
    scope = root if root.children and not one_in(rng, 20) else top
    nodes = [each for each in top.below() if each.is_node]
    constraints = constraint(rng, nodes) if nodes and one_in(rng, 4) else None
    terms = _pod(rng, nodes) if nodes and one_in(rng, 6) else None
    terms, duration = terms or _terms(rng, scope), rng.choice(DURATIONS)
    return Request(terms, constraints, duration, one_in(rng, 10), rng.choice(SPILLS))


def _pod(rng, nodes):
    """Terms for what lies in one node: bare, in slots that may spill, or in shared nodes."""
    node = rng.choice(nodes)
    terms = node.children and _terms(rng, node, slots_allowed=False)
    if not terms or one_in(rng, 3):
        return terms
    if one_in(rng, 3):
        terms = (Term(node.type, children=terms, exclusive=False),)
    return (Term("slot", _count(rng, 4), terms),)


def _terms(rng, scope, slots_allowed=True):
    """Terms for things that lie in a vertex."""
    terms = [_term(rng, scope, slots_allowed) for _ in range(rng.choice([1, 1, 1, 1, 2, 2, 3]))]
    return tuple(terms if one_in(rng, 8) else {term.type: term for term in terms}.values())


def _term(rng, scope, slots_allowed):
    example = vertex(rng, scope.below())
    if slots_allowed and one_in(rng, 4):
        host = scope if one_in(rng, 3) else example.parent
        members = _terms(rng, host, slots_allowed=one_in(rng, 4))
        slot = Term("slot", _count(rng, 4), members, label=rng.choice(LABELS))
        # There is no end to slots of slots that hold nothing, so a range of them is refused.
        return slot.capped(3) if slot.is_condition(False) and slot.count.least <= 3 else slot
    if one_in(rng, 100):
        return Term("fpga")
    count = _count(rng, sum(each.size for each in scope.nearest(example.type)))
    is_leaf = not example.children or one_in(rng, 4)
    children = () if is_leaf else _terms(rng, example, slots_allowed)
    unit = rng.choice(["", "", "GB", "GiB", "MB"]) if example.unit else ""
    if unit == "MB":
        count = Count.of(count.least * 1000 + rng.choice([-999, 0, 1, 74]))
    exclusive = rng.choice([None] * 30 + [True] * 7 + [False] * (6 if children else 1))
    term = Term(example.type, count, children, exclusive, unit, requires=_requires(rng, example))
    odds = 3 if example.type == "gpu" else 12 if example.is_device else 60
    if example.inside_node and not example.unit and one_in(rng, odds):
        children = _pools(rng, example) if children else ()
        return replace(term, fraction=rng.choice(FRACTIONS), children=children, exclusive=None)
    return term


def _pools(rng, device):
    """Terms for some units of what lies under a device."""
    pools = [each for each in device.children if each.divisible]
    chosen = {each.type: each.size for each in some(rng, pools, 2)} if pools else {}
    return tuple(_of(type, rng.randint(1, 1 + size // 2)) for type, size in chosen.items())


def _requires(rng, example, odds=8):
    """Usually nothing, and otherwise mostly something that the example meets."""
    if not one_in(rng, odds):
        return None
    drawn = query(rng, [example, *example.parent.children])
    return drawn if drawn.holds_for(example) or one_in(rng, 5) else Query("not", (drawn,))


def device_request(rng, top):
    """A request for part of a device or two, in one of the ways in which people write those."""
    devices = [each for each in top.below() if each.is_device]
    if not devices:
        return request(rng, top)
    device = rng.choice([each for each in devices if each.type == "gpu"] or devices)

    def part():
        count, pools = rng.choice([1, 1, 1, 2]), _pools(rng, device) if one_in(rng, 2) else ()
        fraction = 0 if pools and one_in(rng, 2) else rng.choice([*FRACTIONS, 1, 9999])
        term = _of(device.type, count, *pools, fraction=fraction)
        return replace(term, requires=_requires(rng, device))

    terms = (part(), *rng.choice([(), (), (), (), (_CORE,), (_CORE,), (part(),)]))
    for type in rng.choice([(), (), (), ["slot"], ["node"], ["slot", "node"], ["node", "slot"]]):
        terms = (_of(type, rng.randint(1, 4 if type == "slot" else 2), *terms),)
    constraints = query(rng, [each.node for each in devices]) if one_in(rng, 8) else None
    return Request(terms, constraints, rng.choice(DURATIONS), one_in(rng, 10), rng.choice(SPILLS))


def _count(rng, plenty):
    """Mostly small. `plenty` is about how many there are."""
    few = max(1, min(3, plenty))
    most = rng.choice([1, 1, 1, few, few, plenty + 1, None])
    return rng.choice(RANGES) if most is None else Count.of(rng.randint(1, most))


def constraint(rng, nodes):
    return query(rng, nodes) if one_in(rng, 2) else _mapping(rng, nodes)


def query(rng, among, depth=2):
    operators = ["property", "property", "compare", "compare", "host", "rank"]
    nodes = [each.node for each in some(rng, among, 3) if each.node]
    match rng.choice(operators + ["not", "or", "and"] * bool(depth)):
        case "property":
            return Query("property", (rng.choice(["big", "ssd", "mem", "arch=arm", "mem=80"]),))
        case "compare":
            sign, bound = rng.choice(list(COMPARISONS)), rng.choice([40, 80, 7.5, 0])
            return Query("compare", (rng.choice(["mem", "mem", "mem", "arch"]), sign, bound))
        case "host":
            return Query("host", (rng.choice([*(node.name for node in nodes), "elm[0-9]"]),))
        case "rank":
            return Query("rank", (str(IdSet([*(node.rank for node in nodes), 1])),))
        case operator:
            operands = (query(rng, among, depth - 1) for _ in range(1 + (operator != "not")))
            return Query(operator, tuple(operands))


def _mapping(rng, nodes, depth=2):
    operators = ["properties", "hostlist", "ranks", *(["not", "or", "and"] if depth else [])]

    def item(operator):
        if operator == "properties":
            return rng.choice(PROPERTY_TESTS)
        if operator == "hostlist":
            return str(Hostlist([*(node.name for node in some(rng, nodes, 4)), rng.choice(HOSTS)]))
        if operator == "ranks":
            rank = rng.choice(nodes).rank
            return str(
                IdSet(node.rank for node in some(rng, nodes, 4)) | IdSet(range(rank, rank + 9))
            )
        return _mapping(rng, nodes, depth - 1)

    return {
        operator: [item(operator) for _ in range(rng.choice([1] * 8 + [2] * 3 + [0]))]
        for operator in some(rng, operators, rng.choice([1, 1, 2]))
    }


def policy(rng, ranks):
    scores = Scores([rng.choice([0, 1, 1, 2.5, -3]) for _ in ranks])
    return rng.choice([None, *POLICIES, scores, workload(rng)])


def workload(rng):
    requests = [Request(terms) for terms in rng.sample(_TYPICAL, rng.randint(1, 4))]
    return Workload(
        requests, [rng.choice([1, 0.5, 7]) for _ in requests] if one_in(rng, 2) else None
    )


# Gangs


def _of(type, count=1, *children, **options):
    return Term(type, Count.of(count), children, **options)


_CORE, _GPU = _of("core"), _of("gpu")
_HALF, _THIRD = _of("gpu", fraction=5000), _of("gpu", fraction=3000)
_LARGE = Query("compare", ("mem", ">=", 80))
_TYPICAL = [(_HALF,), (_CORE, _THIRD), (_CORE, _GPU), (_of("gpu", 2),), (_of("core", 2),)]
_TYPICAL += [(_of("gpu", requires=_LARGE),), (_of("memory", 2), _HALF)]
_IN_A_NODE = [
    *[(_CORE,), (_of("core", 2),), (_of("node"),)] * 3,
    (_GPU,),
    (_CORE, _GPU),
    (_CORE, _of("memory", 3)),
    (_of("memory", 5),),
    (Term("memory", Count.of(2), unit="GiB"),),
    (_CORE, _of("socket", 1, _GPU)),
    (_of("core", 3),),
    (_of("socket"),),
    (_of("socket", 1, _CORE),),
    (_of("node", 1, _of("core", 3)),),
    (_of("node", 1, _CORE, _GPU),),
    (_of("node", 1, _of("memory", 2)),),
    (_of("node", 1, _GPU, exclusive=True),),
    (_of("node", 1, _of("slot", 2, _CORE)),),
    (_of("node", 1, _of("socket", 2, _CORE)),),
    *[(_HALF,), (_THIRD,), (_of("core", fraction=5000),)] * 2,
    (_CORE, _THIRD),
    (_of("gpu", 2, fraction=5000),),
    (_of("gpu", 1, _of("vram", 3)),),
    (_of("gpu", 1, _of("vram", 2), fraction=2500),),
    (_of("gpu", requires=_LARGE),),
    (_of("core", requires=Query("not", (_LARGE,))),),
    (_of("node", 1, _CORE, requires=Query("property", ("big",))),),
]
_BEYOND_A_NODE = [
    (_of("node", 2),),
    (_of("node", 2, _CORE),),
    (_of("slot", 2, _CORE),),
    (_of("slot", 1, _of("node", 1, _CORE)),),
    (_of("slot", 2, _of("node", 1, _CORE, exclusive=False)),),
    (_of("chassis"),),
    (_of("node", 2, _HALF),),
    (_CORE, _of("disk")),
]
_GANG_RANGES = [
    Count("1-4", range(1, 5)),
    Count("2-8", range(2, 9)),
    Count("1-8:2:*", [1, 2, 4, 8]),
    Count("1,4,6", [1, 4, 6]),
    range(2, 7, 2),
]


def gang(rng, top, whole_nodes=False):
    """A member that has a whole node lies in no socket, so those two aren't asked for together."""
    types = {each.type for each in top.below()}
    levels = ["cluster", "rack", "rack", "chassis", "node", *["socket"] * (not whole_nodes)]
    levels = [type for type in not_leaves(top, levels) if type in types or one_in(rng, 20)]
    levels = levels or ["block"]

    def shape():
        return rng.choice(_BEYOND_A_NODE if one_in(rng, 6) else _IN_A_NODE)

    count, sizes = rng.choice(
        [(1, [1]), (2, [2, 1]), (3, [3]), (4, [2, 2]), (4, [4, 2]), (6, [3, 1]), (6, [2])]
    )
    nodes = [each for each in top.below() if each.is_node]
    limited = [type for type in ("node", "node", "rack", "socket", "gpu") if type in types]
    limited = some(rng, [*limited, "chassis"], 2) if one_in(rng, 3) else ()
    made = Gang(
        shape(),
        count,
        within=rng.choice(levels) if one_in(rng, 2) else None,
        prefer=rng.choice(levels) if one_in(rng, 3) else None,
        slices={rng.choice(levels): size for size in sizes if one_in(rng, 2)},
        leader=shape() if one_in(rng, 3) else None,
        constraints=constraint(rng, nodes) if nodes and one_in(rng, 6) else None,
        duration=rng.choice(DURATIONS),
        spill=rng.choice(SPILLS),
        max_per={type: rng.choice([1, 1, 2, 3]) for type in limited},
    )
    ranges = _GANG_RANGES + RANGES[:2] * (len(top.below()) < 30)
    ranged = replace(made, amount=rng.choice(ranges))
    least = next(ranged.counts(), None)
    return replace(ranged, count=least) if least and one_in(rng, 3) else made


def not_leaves(top, types):
    """A type with nothing under it can't be a domain."""
    return [type for type in types if type not in _types_of_leaves(top)]


@remembered
def _types_of_leaves(top):
    return {each.type for each in top.below()} - {each.parent.type for each in top.below()}


def group(rng, top, whole_nodes=False):
    """Its parts are small, or few groups would fit."""
    nodes = [each for each in top.below() if each.is_node]

    def part():
        if one_in(rng, 3):
            made = gang(rng, top, whole_nodes)
            return (
                made
                if one_in(rng, 3)
                else replace(
                    made,
                    within=None,
                    leader=None,
                    slices={},
                    count=2,
                    amount=made.amount and range(2, 5),
                )
            )
        if one_in(rng, 3):
            return rng.choice([request, device_request])(rng, top)
        constraints = constraint(rng, nodes) if nodes and one_in(rng, 5) else None
        return Request(rng.choice(_IN_A_NODE), constraints, spill=rng.choice(SPILLS))

    parts = {
        name: part() for name in rng.sample(["head", "workers", "i/o"], rng.choice([1, 2, 2, 2, 3]))
    }
    levels = not_leaves(top, ["rack", "rack", "node", "chassis", "cluster"])
    within = rng.choice([None, None, None, *levels])
    return Group(parts, within, rng.choice(DURATIONS), one_in(rng, 3))


# Claims


def documents(allocation, job):
    """The forms of a job that the manual says give it back, each with what it leaves unsaid."""
    forms, held = [(allocation, {})], job.held
    if any(vertex.children and held.keys().isdisjoint(vertex.children) for vertex in held):
        return forms  # JGF would bring all that is under such a vertex
    if any(vertex.is_share and not vertex.parent.is_device for vertex in held):
        return forms  # a document may give a fraction only of what is still a device
    forms.append((allocation.to_jgf(), {"start": job.start, "end": job.end}))
    for node in {vertex.node for vertex in held} - {None}:
        leaves = [vertex for vertex in node.subtree() if not vertex.children]
        is_whole = all(held[vertex] == vertex.size for vertex in node.subtree())
        if not is_whole and (node in held or all(leaf in held for leaf in leaves)):
            return forms  # R might bring the whole node
    if job.end == job.start:
        return forms  # R must end after it starts
    return [*forms, (allocation.to_r(), {})]


def gang_documents(allocation, model):
    """Those that are sure to divide, of a gang or a group that has just been placed."""
    job = model.jobs[allocation.job]
    for name, crew in job.crews.items():
        held = allocation.parts.get(name, allocation)
        widths = [len(member.ranks) for member in held.members]
        overlap = max(widths) > 1 and sum(widths) > len(held.ranks)
        if overlap or (getattr(crew.request, "leader", None) and job.whole_nodes):
            return []  # they are cut in turn, and one may take what another needs
        if isinstance(crew.request, Request) and has_condition(crew.request.meaning(model.top)):
            return []  # what met that is in no document
        if job.whole_nodes and getattr(crew.request, "is_jobspec", False):
            return []  # it may hold nothing without its `x` policy, which no document records
    return documents(allocation, job)[1:] if are_distinct(job.held, model.vertices) else []


# Places


def place(rng, among):
    """A `where` in any of its forms. Now and then it names something that doesn't exist."""
    if not one_in(rng, 5):
        return _place(rng, among)
    places = [_place(rng, among) for _ in range(rng.randrange(4))]
    return [*places, rng.choice(NOWHERE)] if one_in(rng, 3) else places


def limit(rng, among):
    """An `under`, which is usually None."""
    if not one_in(rng, 5):
        return None
    places = [_place(rng, among) for _ in range(rng.randint(1, 4))]
    return places if len(places) > 1 else places[0]


def _place(rng, among):
    chosen = vertex(rng, among)
    any_parent = "/*" * chosen.parent.path.count("/")
    forms = [chosen, chosen, chosen.path, chosen.path.rstrip("0123456789") + "*"]
    forms += [f"{chosen.parent.path}/*", f"{any_parent}/{chosen.name}"]
    if chosen.is_node:
        nodes = some(rng, [each for each in among if each.is_node], 3)
        ranks, hosts = IdSet(node.rank for node in nodes), Hostlist(node.name for node in nodes)
        forms += [chosen.rank, chosen.name, range(chosen.rank, chosen.rank + 1)]
        forms += [ranks, str(ranks), hosts, str(hosts), "all"]
    return rng.choice(forms)

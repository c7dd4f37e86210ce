"""Makes requests and places from a tree, so that they often suit it."""

from model.requests import RANGES, Count, Request, Term
from model.trees import HOSTS, one_in
from rgraph import Hostlist, IdSet

SOURCES = ["admin", "health", "feed"]
PROPERTY_NAMES = ["big", "ssd", "arch"]
PROPERTY_TESTS = ["big", "^big", "ssd", "^ssd", "arch", "arch=arm", "^arch=x86"]
DURATIONS = [None, 10, 10, 20, 20, 30, 50, 0.5]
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
    return Request(_terms(rng, scope), constraints, rng.choice(DURATIONS), one_in(rng, 10))


def _terms(rng, scope, slots_allowed=True):
    """Terms for things that lie in a vertex."""
    terms = [_term(rng, scope, slots_allowed) for _ in range(rng.choice([1, 1, 1, 1, 2, 2, 3]))]
    return tuple(terms if one_in(rng, 8) else {term.type: term for term in terms}.values())


def _term(rng, scope, slots_allowed):
    example = vertex(rng, scope.below())
    if slots_allowed and one_in(rng, 4):
        host = scope if one_in(rng, 3) else example.parent
        return Term("slot", _count(rng, 4), _terms(rng, host, slots_allowed=one_in(rng, 4)))
    if one_in(rng, 100):
        return Term("fpga")
    count = _count(rng, sum(each.size for each in scope.nearest(example.type)))
    is_leaf = not example.children or one_in(rng, 4)
    children = () if is_leaf else _terms(rng, example, slots_allowed)
    return Term(example.type, count, children, rng.choice([None] * 32 + [True] * 7 + [False]))


def _count(rng, plenty):
    """Mostly small. `plenty` is about how many there are."""
    few = max(1, min(3, plenty))
    most = rng.choice([1, 1, 1, few, few, plenty + 1, None])
    return rng.choice(RANGES) if most is None else Count.of(rng.randint(1, most))


def constraint(rng, nodes, depth=2):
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
        return constraint(rng, nodes, depth - 1)

    return {
        operator: [item(operator) for _ in range(rng.choice([1] * 8 + [2] * 3 + [0]))]
        for operator in some(rng, operators, rng.choice([1, 1, 2]))
    }


# Places


def place(rng, among):
    """A `where` in any of its forms. Now and then it names something that doesn't exist."""
    if not one_in(rng, 5):
        return _place(rng, among)
    places = [_place(rng, among) for _ in range(rng.randrange(4))]
    return [*places, rng.choice(NOWHERE)] if one_in(rng, 3) else places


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

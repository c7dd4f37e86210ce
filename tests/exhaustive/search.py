"""Every way to place one request or gang.

Each method takes the units that are `taken`, and yields what that set could become. The only
shortcuts are that alike leaves of one parent are taken in order, that a dead end is not entered
twice, and that a job which needs more units than are free is refused at once.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, TypeVar

from exhaustive.data import REQUIREMENTS, Job, Term, Units, Vertex, shape, tenths_of, units_of

T = TypeVar("T")
Ways = Iterator[Units]
Step = Callable[[Units], Iterable[Units]]
Slices = list[tuple[str, int]]
NOTHING: Units = frozenset()
MAX_STEPS = 20_000


class TooHardError(Exception):
    """The search gave up, so it has no opinion."""


@dataclass(frozen=True)
class State:
    root: Vertex
    busy: Units = NOTHING
    down: Units = NOTHING


@dataclass
class Member:
    """A request, or one member of a gang, with its defaults spelt out.

    A term is exclusive if it is taken whole, False if it is shared, and otherwise None.
    """

    terms: list[Term]
    one_node: bool = False

    def __post_init__(self) -> None:
        self.needs = needs(self.terms)
        self.has_slot = has_slot(self.terms)


def recall(root: Vertex, key: object, work_out: Callable[[], T]) -> T:
    """What was worked out before for this cluster, or else is now."""
    known: dict[object, T] = memo(root)
    if key not in known:
        known[key] = work_out()
    return known[key]


@lru_cache(maxsize=1)
def memo(root: Vertex) -> dict[object, Any]:
    return {}


def members_of(job: Job, root: Vertex) -> list[Member]:
    def member(terms: list[Term]) -> Member:
        return recall(root, shape(terms), lambda: spell_out(terms, root))

    return ([member(job.leader)] if job.leader else []) + [member(job.member)] * (job.count or 1)


def has_slot(terms: list[Term]) -> bool:
    return any(term.type == "slot" or has_slot(term.under) for term in terms)


def spell_out(terms: list[Term], root: Vertex) -> Member:
    holds_leaves = not has_slot(terms)

    def marked(term: Term, held: bool) -> Term:
        exclusive = term.exclusive
        if term.tenths:
            held = True
        elif exclusive is None and not term.under and (held or holds_leaves):
            exclusive = True
        elif exclusive is None and not held:
            exclusive = False
        below = held or term.type == "slot" or bool(exclusive)
        under = [marked(t, below) for t in term.under]
        return replace(term, under=under, exclusive=exclusive)

    spelt = [marked(term, False) for term in terms]
    types = {term.type for term in terms}
    if not holds_leaves:
        return Member(spelt)
    if any(term.under for term in terms):
        return Member(spelt, len(terms) > 1 and types.isdisjoint(types_outside_nodes(root)))
    if len(terms) == 1 and types <= {"node", "rack"}:
        return Member(spelt)
    return Member([Term("slot", 1, spelt)])


def types_outside_nodes(root: Vertex) -> set[str]:
    return {vertex.type for vertex in root.subtree if vertex.node in (None, vertex)}


def needs(terms: list[Term]) -> Counter[str]:
    """The least that the terms hold of each type."""
    total: Counter[str] = Counter()
    for term in terms:
        if term.tenths:
            total[tenths_of(term.type)] += term.count * term.tenths
        elif term.type != "slot" and term.exclusive is not False:
            total[term.type] += term.count
        for type, count in needs(term.under).items():
            total[type] += count * term.count
    return total


def contradicts(term: Term) -> bool:
    """Whether it shares something under an exclusive term."""
    if term.exclusive:
        return any(part.exclusive is False for part in term.walk())
    return any(map(contradicts, term.under))


def type_of(member: Term) -> str:
    """An inner slot of just one node counts as that node."""
    most = [(term.type, term.count + term.extra) for term in member.under]
    if member.type == "slot" and most == [("node", 1)]:
        return "node"
    return member.type


def exists(ways: Iterable[Units]) -> bool:
    return next(iter(ways), None) is not None


@lru_cache(maxsize=2)
def idle(root: Vertex, spill: bool) -> Search:
    return Search(Job([]), State(root), spill)


class Search:
    """One attempt at a job. With `only`, it may hold nothing but those units."""

    def __init__(self, job: Job, state: State, spill: bool, only: Units | None = None) -> None:
        self.job, self.state, self.spill, self.root = job, state, spill, state.root
        self.nodes = self.root.topmost("node")
        barred = list(job.barred)
        if job.whole_nodes:
            barred += [node for node in self.nodes if node.units & state.busy]
        self.usable = self.root.units - state.down - units_of(barred)
        self.holdable = self.usable if only is None else self.usable & only
        self.known_hosts: dict[tuple[str, Vertex], list[Vertex]] = {}
        self.steps = 0

    # Jobs

    def fits(self) -> bool:
        return exists(self.ways({}, self.root, self.state.busy))

    def ways(self, kept: dict[int, Units], scope: Vertex, taken: Units) -> Ways:
        """`kept` has the units of the members that stay where they are, which count as busy."""
        job, members = self.job, members_of(self.job, self.root)
        wanted = [member.needs for n, member in enumerate(members) if n not in kept]
        free = self.holdable - taken
        for type in set().union(*wanted):
            if scope.amount(type, free) < sum(amounts[type] for amounts in wanted):
                return
        if not all(wanted) or any(map(contradicts, job.member + (job.leader or []))):
            return

        def group(numbers: range, type: str | None, slices: Slices, scope: Vertex) -> Step:
            """The step that puts these members in one vertex of a type."""
            staying = NOTHING.union(*(kept.get(n, NOTHING) for n in numbers))

            def inside(domain: Vertex) -> Iterator[Step]:
                rest = numbers
                if job.leader and 0 in numbers:
                    rest = numbers[1:]
                    if 0 not in kept:
                        yield partial(self.member, members[0], domain)
                if not slices:
                    yield from (
                        partial(self.member, members[n], domain) for n in rest if n not in kept
                    )
                    return
                (inner, size), *smaller = slices
                for first in range(0, len(rest), size):
                    yield group(rest[first : first + size], inner, smaller, domain)

            def step(taken: Units) -> Ways:
                for domain in self.domains(type, scope, staying):
                    yield from self.in_turn(list(inside(domain)), taken)

            return step

        everyone = group(range(len(members)), job.within, list(job.slices.items()), scope)
        survivors = [partial(self.counted, units) for units in kept.values() if job.max_per]
        for after in self.in_turn([*survivors, everyone], taken):
            yield after & self.root.units  # without the marks that count members

    def member(self, member: Member, domain: Vertex, taken: Units) -> Ways:
        """One request, or one member of a gang, with nothing outside the domain."""
        fenced = taken | (self.root.units - domain.units)
        for place in self.nodes if member.one_node else [self.root]:
            steps = [self.term(term, place, place.topmost(term.type)) for term in member.terms]
            for after in self.in_turn(steps, fenced):
                new = (after - fenced) & self.root.units  # without the marks on shared vertices
                if self.job.whole_nodes:
                    new |= units_of(node for node in self.nodes if node.units & new)
                yield from self.counted(new, taken | new)

    def counted(self, units: Units, taken: Units) -> Ways:
        """Mark one more member on each vertex that has these units, if `max_per` allows it."""
        for type, most in self.job.max_per.items():
            for vertex in self.root.subtree:
                if vertex.type == type and not vertex.units.isdisjoint(units):
                    marks = [("member", vertex, n) for n in range(most)]
                    if marks[-1] in taken:
                        return
                    taken |= {next(mark for mark in marks if mark not in taken)}
        yield taken

    def domains(self, type: str | None, scope: Vertex, staying: Units) -> Iterator[Vertex]:
        """What lies both in the scope and in one vertex of a type, and has all that is staying."""
        for vertex in self.root.topmost(type) if type else [scope]:
            domain = scope if scope in vertex.units else vertex
            reach = domain.node if self.job.whole_nodes and domain.node else domain
            if domain in scope.units and staying <= reach.units:
                yield domain

    def in_turn(self, steps: Sequence[Step], taken: Units) -> Ways:
        """Every way to take all the steps."""
        if len(steps) == 1:
            return iter(steps[0](taken))
        seen = set()

        def go(done: int, taken: Units) -> Ways:
            if (done, taken) in seen:
                return
            seen.add((done, taken))
            if done == len(steps):
                yield taken
                return
            for after in steps[done](taken):
                self.steps += 1
                if self.steps > MAX_STEPS:
                    raise TooHardError
                yield from go(done + 1, after)

        return go(0, taken)

    # Terms

    def under(self, terms: list[Term], vertex: Vertex, taken: Units) -> Ways:
        return self.in_turn([self.term(t, vertex, vertex.nearest(t.type)) for t in terms], taken)

    def term(self, term: Term, scope: Vertex, vertices: list[Vertex]) -> Step:
        if term.type == "slot":
            return partial(
                self.slots, term, idle(self.root, self.spill).hosts(term, scope), term.count
            )
        if term.requires:
            vertices = list(filter(REQUIREMENTS[term.requires], vertices))
        if not term.holds:
            busy = self.state.busy
            met = sum(
                vertex.size
                for vertex in vertices
                if vertex in self.usable - busy
                and (term.under or busy.isdisjoint(vertex.tenths))
                and exists(self.under(term.under, vertex, busy))
            )
            return lambda taken: [taken] if met >= term.count else []
        if not term.under and not any(v.children or v.is_device for v in vertices):
            return partial(self.leaves, vertices, term.count)
        return partial(self.distinct, term, vertices, term.count)

    def distinct(self, term: Term, vertices: list[Vertex], count: int, taken: Units) -> Ways:
        if count == 0:
            yield taken
            return
        for n, vertex in enumerate(vertices[: max(0, len(vertices) - count + 1)]):
            for after in self.use(term, vertex, taken):
                yield from self.distinct(term, vertices[n + 1 :], count - 1, after)

    def use(self, term: Term, vertex: Vertex, taken: Units) -> Ways:
        exclusive = term.exclusive or (self.job.whole_nodes and term.type == "node")
        if term.tenths:
            yield from self.fraction(term, vertex, taken)
        elif term.exclusive is False and not exclusive:
            mark = (term, vertex)  # keeps the term's other slots off this vertex
            if vertex in self.usable and vertex not in taken and mark not in taken:
                yield from self.under(term.under, vertex, taken | {mark})
        elif (
            vertex in self.holdable
            and vertex.units.isdisjoint(taken)
            and (not exclusive or self.has_something(vertex))
            and exists(self.under(term.under, vertex, taken))
        ):
            yield taken | vertex.units

    def fraction(self, term: Term, device: Vertex, taken: Units) -> Ways:
        shares = [(device.tenths, term.tenths)]
        if not term.under:
            pools = [pool for pool in device.children if pool.own_units[0] in self.usable]
            shares += [(pool.own_units, pool.size * term.tenths // 10) for pool in pools]
        for units, amount in shares:
            free = [unit for unit in units if unit in self.holdable and unit not in taken]
            if len(free) < max(amount, 1):
                return
            taken = taken.union(free[:amount])
        if self.has_something(device):
            yield from self.under(term.under, device, taken)

    def has_something(self, vertex: Vertex) -> bool:
        """Whether there is anything to get by taking the vertex whole."""
        if not vertex.node:
            return any(map(self.has_something, vertex.topmost("node")))
        return any(not v.children and v.own_units[0] in self.usable for v in vertex.subtree)

    def leaves(self, vertices: list[Vertex], count: int, taken: Units) -> Ways:
        alike: dict[tuple[object, int], list[object]] = {}
        for vertex in vertices:
            kind = vertex if vertex.is_pool else (vertex.parent, *vertex.properties.items())
            for unit in vertex.own_units:
                if unit in self.holdable and unit not in taken:
                    worth = 1 if vertex.is_pool else vertex.size
                    alike.setdefault((kind, worth), []).append(unit)

        def cover(heaps: list[tuple[int, list[object]]], count: int, taken: Units) -> Ways:
            if count <= 0:
                yield taken
            elif sum(worth * len(units) for worth, units in heaps) >= count:
                (worth, units), *rest = heaps
                for n in range(min(len(units), -(-count // worth)), -1, -1):
                    yield from cover(rest, count - n * worth, taken.union(units[:n]))

        return cover([(worth, units) for (_, worth), units in alike.items()], count, taken)

    # Slots

    def hosts(self, slot: Term, vertex: Vertex) -> list[Vertex]:
        """Of a search on the idle cluster: the slot's hosts, at or below a vertex."""
        key = (slot.members, vertex)
        if key not in self.known_hosts:
            self.steps = 0
            self.known_hosts[key] = self.find_hosts(slot, vertex)
        return self.known_hosts[key]

    def find_hosts(self, slot: Term, vertex: Vertex) -> list[Vertex]:
        lower = [h for child in vertex.children if child.children for h in self.hosts(slot, child)]
        own_types = {child.type for child in vertex.children}
        eligible = (
            not lower
            or (self.spill and vertex.node)
            or all(type_of(member) in own_types for member in slot.under)
        )
        return [*lower, vertex] if eligible and exists(self.slot(slot, vertex, NOTHING)) else lower

    def slots(self, slot: Term, hosts: list[Vertex], count: int, taken: Units) -> Ways:
        def any_host(taken: Units) -> Ways:
            for host in hosts:
                yield from self.slot(slot, host, taken)

        return self.in_turn([any_host] * count, taken)

    def slot(self, slot: Term, host: Vertex, taken: Units) -> Ways:
        if host.node:
            return self.under(slot.under, host, taken)
        steps, from_a_node = [], []
        for member in slot.under:
            if self.lies_outside(member, host):
                steps.append(self.term(member, host, self.outside(member.type, host)))
            else:
                from_a_node.append(member)

        def one_node(taken: Units) -> Ways:
            for node in host.topmost("node"):
                yield from self.under(from_a_node, node, taken)

        return self.in_turn([*steps, one_node] if from_a_node else steps, taken)

    def outside(self, type: str, host: Vertex) -> list[Vertex]:
        """The host's nearest vertices of a type that lie inside no node."""
        own = [child for child in host.children if child.type == type]
        return own or [v for c in host.children if not c.node for v in self.outside(type, c)]

    def lies_outside(self, member: Term, host: Vertex) -> bool:
        if member.type == "slot":
            return any(self.lies_outside(inner, host) for inner in member.under)
        return bool(self.outside(member.type, host))

"""Which vertices a request gets: docs/reference/matching.md, as code.

Holdings are Counters from a vertex to units. A vertex that isn't a divisible pool is held whole.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, product, takewhile
from math import ceil
from operator import add, attrgetter, itemgetter
from typing import NamedTuple

from model.jobs import Room
from model.policies import ORDERS, Order, wants_whole_nodes
from model.requests import (
    Count,
    at_minimum,
    backwards,
    contradicts_itself,
    every,
    has_condition,
    meets,
)
from model.rivalry import is_open_to_choice, needs_search
from model.validity import has_enough, is_of_use


class OpenToChoiceError(Exception):
    """The manual doesn't say what this request gets, or it takes a search to tell."""


class Pick(NamedTuple):
    members: list  # the vertices that the terms themselves name
    held: Counter
    shared: tuple = ()  # those that something is held in, but which aren't held themselves

    def __add__(self, other):
        return Pick(*map(add, self, other))


NOTHING = Pick([], Counter())


def with_spilling(request, attempt, room):
    """The answer of `attempt(room, spills)`, with slots that spill only if they may."""
    if (found := attempt(room, False)) or request.spill is False:
        return found
    return attempt(room, True) if request.spill or not attempt(room.at_best(), False) else found


def placements(top, request, policy, room):
    """The holdings that the manual allows as an answer. There are none if the request can't fit.

    There is only one unless the first try fails: the manual doesn't order the later ones.
    None stands in for any valid grant.
    """
    if contradicts_itself(request.terms):
        return []
    terms = request.meaning(top, wants_whole_nodes(policy))
    if all(term.is_condition(in_slot=False) for term in terms):
        return []
    if is_open_to_choice(top, terms):
        raise OpenToChoiceError
    attempt = partial(_placements, top, terms, request.constraints, policy)
    has_slot = any(term.is_slot for term in every(terms))
    return with_spilling(request, attempt, room) if has_slot else attempt(room, False)


def _placements(top, terms, constraints, policy, room, spills):
    def attempt(order, terms):
        matcher = Matcher(Order(order, top), room, constraints, wants_whole_nodes(policy), spills)
        return matcher.match(top, terms)

    if held := attempt(policy, terms):
        may_avoid_a_condition = has_condition(terms) and needs_search(top, terms)
        return [held, None] if may_avoid_a_condition else [held]
    if not (needs_search(top, terms) and has_enough(top, terms, room)):
        return []
    variants = [terms, backwards(terms), at_minimum(terms), at_minimum(backwards(terms))]
    distinct = {str(variant): variant for variant in variants}.values()
    found = [held for again in product(ORDERS, distinct) if (held := attempt(*again))]
    if not found:
        raise OpenToChoiceError  # only an exhaustive search could tell
    fits_as_written = any(attempt(order, terms) for order in ORDERS)
    return found if fits_as_written else [*found, None]


@dataclass
class Matcher:
    """One try at a request.

    Throughout, `taken` is what the earlier terms of this try hold. It also has ("shared", vertex)
    for each vertex that an earlier slot of the same term has shared.
    """

    order: Order
    room: Room
    constraints: dict | None = None
    whole_nodes: bool = False
    spills: bool = False

    def match(self, top, terms):
        pick = self.meet_all(terms, top, Counter(), in_slot=False, at_top=True)
        return pick and self.complete(pick.held)

    def complete(self, held):
        nodes = {vertex.node for vertex in held if vertex.node and self.whole_nodes}
        return held | sum(map(self.whole, nodes), Counter())

    # Vertices

    def is_eligible(self, vertex):
        node = vertex.node
        return vertex not in self.room.down and (not node or meets(node, self.constraints))

    def units(self, vertex, taken):
        """How many of a vertex's units are usable."""
        if not self.is_eligible(vertex):
            return 0
        node = self.whole_nodes and vertex.node
        if node and (node in self.room.passages or not self.is_idle(node, Counter())):
            return 0
        if any(above in self.room.used or above in taken for above in vertex.parent.lineage()):
            return 0
        return max(0, vertex.size - self.room.used[vertex] - taken[vertex])

    def is_idle(self, vertex, taken):
        busy = self.room.used, self.room.indebted, self.room.owed, taken
        return not any(each in some for each in vertex.subtree() for some in busy)

    def whole(self, vertex):
        return Counter({each: each.size for each in vertex.subtree() if self.is_eligible(each)})

    def qualify(self, term, vertex, taken, in_slot):
        """What the term would get by choosing this vertex, or None if it doesn't qualify."""
        units, holds = self.units(vertex, taken), term.holds(in_slot)
        if not units or (holds and not vertex.divisible and not self.is_idle(vertex, taken)):
            return None
        if vertex in self.room.passages if holds else ("shared", vertex) in taken:
            return None
        inside = self.meet_all(term.children, vertex, taken, term.passes_on(in_slot))
        if inside is None:
            return None
        if not holds:
            return Pick([vertex], inside.held, inside.shared + (vertex,) * bool(inside.held))
        if term.children and not term.exclusive:
            return Pick([vertex], inside.held + Counter({vertex: units}), inside.shared)
        whole = self.whole(vertex)
        return Pick([vertex], whole) if is_of_use(vertex, whole) else None

    # Terms

    def meet_all(self, terms, scope, taken, in_slot, enter_nodes=True, at_top=False):
        total = NOTHING
        for term in terms:
            so_far = taken + total.held if total.held else taken
            so_far = Counter() if term.is_condition(in_slot) else so_far
            if term.is_slot:
                pick = self.meet_slots(term, scope, so_far)
            else:
                top_ones = at_top and dict.fromkeys(scope.outermost(term.type), 0)
                distances = top_ones if at_top else scope.nearest(term.type)
                vertices = [each for each in distances if enter_nodes or not each.inside_node]
                vertices.sort(key=lambda each: (distances[each], self.order.of_vertex(each)))
                pick = self.meet(term, vertices, so_far, in_slot)
            if pick is None:
                return None
            total += pick
        return total

    def meet(self, term, vertices, taken, in_slot):
        """Take from the vertices in the order given."""
        offers = [
            (vertex, self.units(vertex, taken), pick)
            for vertex in vertices
            if (pick := self.qualify(term, vertex, taken, in_slot))
        ]
        wanted = term.count.largest(sum(units * term.worth(each) for each, units, _ in offers))
        if wanted is None:
            return None
        total = NOTHING
        for vertex, units, pick in offers:
            if wanted <= 0:
                break
            if vertex.divisible and pick.held:
                charge = min(units, ceil(wanted / term.worth(vertex)))
                pick = pick._replace(held=Counter({vertex: charge}))
            total += pick
            wanted -= units * term.worth(vertex)
        return total

    # Slots

    def meet_slots(self, slot, scope, taken):
        hosts = self.hosts(slot, at_minimum(slot.children), scope)
        members = [member.capped(member.count.least) for member in slot.children]

        def enough(index, member):
            trial = [*members[:index], member, *members[index + 1 :]]
            return len(self.offers(slot, trial, hosts, taken)) >= slot.count.least

        for index, member in enumerate(slot.children):
            if member.count.is_range and enough(index, member):
                members[index] = member
                continue
            for cap in member.count.values[1:]:
                if not enough(index, member.capped(cap)):
                    break
                members[index] = member.capped(cap)
        offers = self.offers(slot, members, hosts, taken)
        wanted = slot.count.largest(len(offers))
        return wanted and sum(offers[:wanted], NOTHING)

    def offers(self, slot, members, hosts, taken):
        """The slots that the hosts can give, in the policy's order."""
        offers, taken = [], taken.copy()
        for host in hosts:
            picks = list(islice(self.carve(slot, members, host, taken), slot.count.values[-1]))
            keys = [self.order.of_slot(slot, host, pick.members) for pick in picks]
            if keys != sorted(keys):
                raise OpenToChoiceError
            offers += zip(keys, picks, strict=True)
        return [pick for _, pick in sorted(offers, key=itemgetter(0))]

    def hosts(self, slot, members, vertex):
        """In graph order, except that a host comes after those below it."""
        parents = [child for child in vertex.children if child.children]
        lower = [host for child in parents for host in self.hosts(slot, members, child)]
        own_types = {child.type for child in vertex.children}
        spills = (self.spills or slot.is_pod) and vertex.node
        if not own_types or (lower and not (spills or own_types.issuperset(map(_type, members)))):
            return lower
        when_idle = Matcher(self.order, Room(), spills=self.spills)
        big_enough = any(when_idle.carve(slot, members, vertex, Counter()))
        return [*lower, vertex] if big_enough else lower

    def carve(self, slot, members, host, taken):
        """Yield a host's slots, and add each to `taken`."""
        outer = [member for member in members if host.node or _lies_outside(member, host)]
        inner = [member for member in members if member not in outer]
        cut = partial(self.cut, taken=taken, in_slot=not slot.is_pod)
        if not inner:
            yield from cut(outer, host)
            return
        for node in sorted(filter(attrgetter("is_node"), host.below()), key=self.order.of_vertex):
            yield from map(add, cut(inner, node), cut(outer, host))

    def cut(self, members, host, taken, in_slot):
        """Yield equal helpings of the members for as long as they last."""
        members = [
            self.settle(each, host, taken, in_slot) if each.count.is_range else each
            for each in members
        ]
        while pick := self.meet_all(members, host, taken, in_slot, enter_nodes=host.node):
            taken.update(pick.held)
            taken.update(("shared", vertex) for vertex in pick.shared)
            yield pick

    def settle(self, member, host, taken, in_slot):
        """A member with as much as its host has in place of its range."""

        def is_there(larger):
            return self.meet_all([larger], host, taken, in_slot, enter_nodes=host.node)

        choices = (replace(member, count=Count.of(value)) for value in member.count.values)
        return [next(choices), *takewhile(is_there, choices)][-1]


def _type(member):
    return member.children[0].type if member.is_one_node else member.type


def _lies_outside(member, host):
    if member.is_slot:
        return any(_lies_outside(each, host) for each in member.children)
    return not all(vertex.inside_node for vertex in host.nearest(member.type))

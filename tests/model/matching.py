"""Which vertices a request gets: docs/reference/matching.md, as code.

Holdings are Counters from a vertex to units. A vertex that isn't a divisible pool is held whole.
"""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice, product, takewhile
from operator import add, attrgetter, itemgetter
from typing import NamedTuple

from model.jobs import Room
from model.policies import ORDERS, Order, wants_whole_nodes
from model.requests import Count, at_minimum, backwards, contradicts_itself, meets
from model.rivalry import is_open_to_choice, may_be_missed
from model.validity import has_enough


class OpenToChoiceError(Exception):
    """The manual doesn't say what this request gets."""


class Pick(NamedTuple):
    members: list  # the vertices that the terms themselves name
    held: Counter

    def __add__(self, other):
        return Pick(self.members + other.members, self.held + other.held)


NOTHING = Pick([], Counter())


def placements(top, request, policy, room):
    """The holdings that the manual allows as an answer. There are none if the request can't fit.

    There is only one unless the first try fails: the manual doesn't order the later ones.
    None stands in for what an order that the model lacks may find.
    """
    if contradicts_itself(request.terms):
        return []
    whole_nodes = wants_whole_nodes(policy)
    terms = request.meaning(top, whole_nodes)
    if is_open_to_choice(top, terms):
        raise OpenToChoiceError

    def attempt(order, terms):
        return Matcher(Order(order, top), room, request.constraints, whole_nodes).match(top, terms)

    if held := attempt(policy, terms):
        return [held]
    if not (may_be_missed(top, terms) and has_enough(top, terms, room)):
        return []
    variants = [terms, backwards(terms), at_minimum(terms), at_minimum(backwards(terms))]
    distinct = {str(variant): variant for variant in variants}.values()
    found = [held for again in product(ORDERS, distinct) if (held := attempt(*again))]
    if not found:
        raise OpenToChoiceError  # an order that the model lacks, such as `spread`, may find one
    fits_as_written = any(attempt(order, terms) for order in ORDERS)
    return found if fits_as_written else [*found, None]


@dataclass
class Matcher:
    """One try at a request. Throughout, `taken` is what the earlier terms of this try hold."""

    order: Order
    room: Room
    constraints: dict | None = None
    whole_nodes: bool = False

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
        if self.whole_nodes and vertex.node and not self.is_idle(vertex.node, Counter()):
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
        units = self.units(vertex, taken)
        holds = in_slot if term.exclusive is None else term.exclusive
        if not units or (holds and not vertex.divisible and not self.is_idle(vertex, taken)):
            return None
        inside = self.meet_all(term.children, vertex, taken, holds)
        if inside is None:
            return None
        held = inside.held
        if holds and (term.exclusive or not term.children):
            held = self.whole(vertex)
        elif holds:
            held = held + Counter({vertex: units})
        return Pick([vertex], held)

    # Terms

    def meet_all(self, terms, scope, taken, in_slot, enter_nodes=True, at_top=False):
        total = NOTHING
        for term in terms:
            so_far = taken + total.held if total.held else taken
            if term.is_slot:
                pick = self.meet_slots(term, scope, so_far)
            else:
                vertices = scope.outermost(term.type) if at_top else scope.nearest(term.type)
                vertices = [each for each in vertices if enter_nodes or not each.inside_node]
                pick = self.meet(term, vertices, so_far, in_slot)
            if pick is None:
                return None
            total += pick
        return total

    def meet(self, term, vertices, taken, in_slot):
        offers = [
            (vertex, self.units(vertex, taken), pick)
            for vertex in sorted(vertices, key=self.order.of_vertex)
            if (pick := self.qualify(term, vertex, taken, in_slot))
        ]
        wanted = term.count.largest(sum(units for _, units, _ in offers))
        if wanted is None:
            return None
        total = NOTHING
        for vertex, units, pick in offers:
            if wanted <= 0:
                break
            if vertex.divisible and pick.held:
                pick = pick._replace(held=Counter({vertex: min(units, wanted)}))
            total += pick
            wanted -= units
        return total

    # Slots

    def meet_slots(self, slot, scope, taken):
        hosts = self.hosts(at_minimum(slot.children), scope)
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
            picks = list(islice(self.carve(members, host, taken), slot.count.values[-1]))
            keys = [self.order.of_slot(slot, host, pick.members) for pick in picks]
            if keys != sorted(keys):
                raise OpenToChoiceError
            offers += zip(keys, picks, strict=True)
        return [pick for _, pick in sorted(offers, key=itemgetter(0))]

    def hosts(self, members, vertex):
        """In graph order, except that a host comes after those below it."""
        parents = [child for child in vertex.children if child.children]
        lower = [host for child in parents for host in self.hosts(members, child)]
        own_types = {child.type for child in vertex.children}
        if not own_types or (lower and not own_types.issuperset(map(_type, members))):
            return lower
        big_enough = any(Matcher(self.order, Room()).carve(members, vertex, Counter()))
        return [*lower, vertex] if big_enough else lower

    def carve(self, members, host, taken):
        """Yield a host's slots, and add each to `taken`."""
        outer = [member for member in members if host.node or _lies_outside(member, host)]
        inner = [member for member in members if member not in outer]
        if not inner:
            yield from self.cut(outer, host, taken)
            return
        for node in sorted(filter(attrgetter("is_node"), host.below()), key=self.order.of_vertex):
            yield from map(add, self.cut(inner, node, taken), self.cut(outer, host, taken))

    def cut(self, members, host, taken):
        """Yield equal helpings of the members for as long as they last."""
        members = [
            self.settle(each, host, taken) if each.count.is_range else each for each in members
        ]
        while pick := self.meet_all(members, host, taken, in_slot=True, enter_nodes=host.node):
            taken.update(pick.held)
            yield pick

    def settle(self, member, host, taken):
        """A member with as much as its host has in place of its range."""

        def is_there(larger):
            return self.meet_all([larger], host, taken, in_slot=True, enter_nodes=host.node)

        choices = (replace(member, count=Count.of(value)) for value in member.count.values)
        return [next(choices), *takewhile(is_there, choices)][-1]


def _type(member):
    return member.children[0].type if member.is_one_node else member.type


def _lies_outside(member, host):
    if member.is_slot:
        return any(_lies_outside(each, host) for each in member.children)
    return not all(vertex.inside_node for vertex in host.nearest(member.type))

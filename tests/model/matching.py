"""Which vertices a request gets: docs/reference/matching.md, as code.

Holdings are Counters from a vertex to units. A vertex that isn't a divisible pool is held whole.
A fraction of a device is so many units of its `share`.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from heapq import merge
from itertools import islice, product, takewhile
from math import ceil
from operator import add, attrgetter, itemgetter
from typing import NamedTuple

from model.constraints import meets
from model.jobs import Room
from model.memo import remembered
from model.policies import ORDERS, order_of, wants_whole_nodes
from model.requests import (
    Count,
    at_minimum,
    backwards,
    contradicts_itself,
    every,
    has_condition,
    has_fraction,
    has_range,
)
from model.rivalry import is_open_to_choice, needs_search, spreads_fractions
from model.tree import WHOLE
from model.validity import has_enough, is_of_use


class OpenToChoiceError(Exception):
    """The manual doesn't say what this request gets, or it takes a search to tell."""


class Pick(NamedTuple):
    members: list  # the vertices that the terms themselves name
    held: Counter
    shared: tuple = ()  # those that something is held in, but which aren't held themselves
    rooms: tuple = ()  # what each device that it takes a fraction of had left

    def __add__(self, other):
        return Pick(*map(add, self, other))


NOTHING = Pick([], Counter())


def with_spilling(request, attempt, room, whole=None):
    """The answer of `attempt(room, spills)`, with slots that spill only if they may.

    If it is for some members alone, `whole` is the attempt at all of the job, which decides that.
    """
    if (found := attempt(room, False)) or request.spill is False:
        return found
    may_spill = request.spill or not (whole or attempt)(room.at_best(), False)
    return attempt(room, True) if may_spill else found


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
    def try_once(name, terms, emptiest_first=False):
        order = order_of(name, top, has_fraction(terms), emptiest_first)
        matcher = Matcher(order, room, constraints, wants_whole_nodes(policy), spills)
        return matcher.match(top, terms), matcher.is_exact

    def attempt(*args):
        return try_once(*args)[0]

    held, is_exact = try_once(policy, terms)
    if held:
        is_delicate = has_condition(terms) or spreads_fractions(terms)
        return (
            [held] if is_exact and not (is_delicate and needs_search(top, terms)) else [held, None]
        )
    if not (needs_search(top, terms) and has_enough(top, terms, room)):
        return []
    slots = [term for term in every(terms) if term.is_slot]
    if not spills and any(_may_pass_for_a_host(slot, top) for slot in slots):
        raise OpenToChoiceError  # another order may find other hosts
    variants = [terms, backwards(terms), at_minimum(terms), at_minimum(backwards(terms))]
    distinct = {str(variant): variant for variant in variants}.values()
    found = [held for again in product(ORDERS, distinct) if (held := attempt(*again))]
    if has_fraction(terms) and (found or any(attempt(policy, each, True) for each in distinct)):
        return [*found, None]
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

    order: object
    room: Room
    constraints: dict | None = None
    whole_nodes: bool = False
    spills: bool = False
    is_exact: bool = True  # until it makes a choice that the manual leaves open

    def __post_init__(self):
        if self.room.is_in_doubt:
            raise OpenToChoiceError

    def match(self, top, terms):
        pick = self.meet_all(terms, top, Counter(), in_slot=False, at_top=True)
        return pick and self.complete(pick.held)

    def complete(self, held):
        nodes = {vertex.node for vertex in held if vertex.node and self.whole_nodes}
        wholes = sum(map(self.whole, nodes), Counter())
        return wholes | Counter({each: held[each] for each in held if each.node not in nodes})

    # Vertices

    def is_eligible(self, vertex):
        node = self.constraints and vertex.node
        return vertex not in self.room.down and (not node or meets(node, self.constraints))

    def units(self, vertex, taken):
        """How many of a vertex's units are usable."""
        if not self.is_eligible(vertex):
            return 0
        node = self.whole_nodes and vertex.node
        if node and (node in self.room.passages or not self.is_idle(node, Counter())):
            return 0
        above = vertex.parent.lineage()
        if not (self.room.used.keys().isdisjoint(above) and taken.keys().isdisjoint(above)):
            return 0
        return max(0, vertex.size - self.room.used[vertex] - taken[vertex])

    def is_idle(self, vertex, taken):
        busy = self.room.used, self.room.indebted, self.room.owed, taken
        parts = vertex.holdables()
        return not any(any(map(some.__contains__, parts)) for some in busy if some)

    def whole(self, vertex):
        return Counter({each: each.size for each in vertex.subtree() if self.is_eligible(each)})

    def qualify(self, term, vertex, taken, in_slot):
        """What the term would get by choosing this vertex, or None if it doesn't qualify."""
        units, holds = self.units(vertex, taken), term.holds(in_slot)
        if not units or (term.requires and not meets(vertex, term.requires)):
            return None
        if vertex in self.room.passages if holds else ("shared", vertex) in taken:
            return None
        if term.fraction:
            return self.take_fraction(term, vertex, taken)
        if holds and not vertex.divisible and not self.is_idle(vertex, taken):
            return None
        if not term.children and vertex.share in self.room.used:
            return None
        inside = self.meet_all(term.children, vertex, taken, term.passes_on(in_slot))
        if inside is None:
            return None
        if not holds:
            shared = inside.shared + (vertex,) * bool(inside.held)
            return inside._replace(members=[vertex], shared=shared)
        if term.children and not term.exclusive:
            return inside._replace(members=[vertex], held=inside.held + Counter({vertex: units}))
        whole = self.whole(vertex)
        return Pick([vertex], whole) if is_of_use(vertex, whole) else None

    # Fractions

    def pools(self, term, device):
        """Those that a fraction takes its part of. One that a debt waits for is up, but full."""
        owed = [each for each in device.children if each in self.room.owed and each.is_up]
        up = [each for each in device.children if each not in self.room.down]
        return [] if term.children else [each for each in up + owed if each.size]

    def room_on(self, term, device, taken):
        """The largest fraction that is left of a device. Its part of a pool is rounded down."""
        pools = self.pools(term, device)
        limits = [((self.units(each, taken) + 1) * WHOLE - 1) // each.size for each in pools]
        return min([WHOLE - self.room.used[device.share] - taken[device.share], *limits])

    def take_fraction(self, term, device, taken):
        if not device.is_device or (device.node, device.type) in self.room.owing:
            return None
        parts = {each: each.size * term.fraction // WHOLE for each in self.pools(term, device)}
        if any(self.units(each, taken) < units for each, units in parts.items()):
            return None
        if not all(self.units(each, Counter()) for each in parts):  # other jobs have left none
            return None
        if self.room.used[device.share] + taken[device.share] + term.fraction > WHOLE:
            return None
        inside = self.meet_all(term.children, device, taken, in_slot=True)
        if inside is None or not (term.children or is_of_use(device, self.whole(device))):
            return None
        held = inside.held + Counter({device.share: term.fraction, **parts})
        return Pick([device], held, rooms=(self.room_on(term, device, taken),))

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
                vertices.sort(key=partial(self.rank, term, distances, so_far))
                pick = self.meet(term, vertices, so_far, in_slot)
                if term.fraction and total.rooms and _have_one_id(total.members, vertices):
                    self.is_exact = False  # sibling fractions may take such twins either way round
            if pick is None:
                return None
            total += pick
        return total

    def rank(self, term, distances, taken, vertex):
        if term.fraction:
            return self.order.of_device(vertex, self.room_on(term, vertex, taken))
        node, *ties = self.order.of_vertex(vertex)
        return node, distances[vertex], *ties

    def meet(self, term, vertices, taken, in_slot):
        """Take from the vertices in the order given."""
        offers, available = [], 0
        for vertex in vertices:
            if available < term.count.values[-1] and (
                pick := self.qualify(term, vertex, taken, in_slot)
            ):
                units = self.units(vertex, taken)
                offers.append((vertex, units, pick))
                available += units * term.worth(vertex)
        wanted = term.count.largest(available)
        if wanted is None:
            return None
        total = NOTHING
        for vertex, units, pick in offers:
            if wanted <= 0:
                break
            if vertex.divisible and pick.held:
                self.is_exact &= term.worth(vertex) == 1 or not term.count.is_range  # by rounding
                charge = min(units, ceil(wanted / term.worth(vertex)))
                pick = pick._replace(held=Counter({vertex: charge}))
            total += pick
            wanted -= units * term.worth(vertex)
        return total

    # Slots

    def meet_slots(self, slot, scope, taken):
        hosts = _hosts(slot, scope, self.order, self.spills)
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
        if (wanted := slot.count.largest(len(offers))) is None:
            return None
        total = sum(offers[:wanted], NOTHING)
        return total if slot.is_one_node else total._replace(shared=())  # outer slots may too

    def offers(self, slot, members, hosts, taken):
        """The slots that the hosts can give, in the policy's order.

        Each fraction changes the room on its device, so the next slot is the best of the hosts'
        next ones. What the hosts below one leave to it can't be ranked by room, and of a pod the
        manual says only that it lies in one node.
        """
        offers, taken = [], taken.copy()
        for host in hosts:
            picks = list(islice(self.carve(slot, members, host, taken), slot.count.values[-1]))
            keys = [self.order.of_slot(slot, host, pick.members, pick.rooms) for pick in picks]
            if keys != sorted(keys) and not has_fraction(slot.children):
                raise OpenToChoiceError
            is_leftover = any(host in each.lineage() for each in hosts[: len(offers)])
            is_pod_in_a_socket = slot.is_pod and not host.is_node
            if picks and not host.node and _nodes_share_a_range(slot, host):
                self.is_exact = False  # any cap that gives enough slots will do
            if is_leftover and slot.count.is_range:
                self.is_exact = False  # the hosts below may cut only as many as are taken
            if picks and _may_pass_for_a_host(slot, host):
                self.is_exact = False  # then only the exact search finds this host
            if is_leftover and host.node and _has_shared_member(slot):
                self.is_exact = False  # the upper host may cut all of the slots
            if picks and has_fraction(slot.children) and has_range(slot.children):
                self.is_exact = False  # slots of unequal sizes can't be ranked by room
            if (picks and is_pod_in_a_socket) or (is_leftover and has_fraction(slot.children)):
                self.is_exact = False
            offers.append(zip(keys, picks, strict=True))
        return [pick for _, pick in merge(*offers, key=itemgetter(0))]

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


@remembered
def _hosts(slot, vertex, order, spills):
    """In graph order, except that a host comes after those below it."""
    members = at_minimum(slot.children)
    parents = [child for child in vertex.children if child.children]
    lower = [host for child in parents for host in _hosts(slot, child, order, spills)]
    own_types = {child.type for child in vertex.children}
    takes_leftovers = (spills or slot.is_pod) and vertex.node
    if not own_types or (
        lower and not (takes_leftovers or own_types.issuperset(map(_type, members)))
    ):
        return lower
    types = {"slot", *(each.type for each in vertex.below())}
    if not types.issuperset(member.type for member in members):
        return lower
    when_idle = Matcher(order, Room(), spills=spills)
    big_enough = any(when_idle.carve(slot, members, vertex, Counter()))
    return [*lower, vertex] if big_enough else lower


def _may_pass_for_a_host(slot, host):
    """Whether members compete for devices, of which some lie in a vertex below the host."""
    types = [member.type for member in slot.children if member.fraction]
    rivals = {type for type in types if types.count(type) > 1}
    homes = {each.parent for each in host.below() if each.type in rivals} - {host}
    return any(home.inside_node for home in homes)


def _has_shared_member(slot):
    return any(member.exclusive is False and member.children for member in slot.children)


def _have_one_id(some, others):
    return any(a is not b and (a.node, a.id) == (b.node, b.id) for a, b in product(some, others))


def _nodes_share_a_range(slot, host):
    outer = [member for member in slot.children if _lies_outside(member, host)]
    return len(outer) < len(slot.children) and any(member.count.is_range for member in outer)


def _type(member):
    return member.children[0].type if member.is_one_node else member.type


@remembered
def _lies_outside(member, host):
    if member.is_slot:
        return any(_lies_outside(each, host) for each in member.children)
    return not all(vertex.inside_node for vertex in host.nearest(member.type))

"""Gangs: docs/reference/matching.md says whether one fits, and what must be true of it.

The model tries every cell for every member. Which domains a gang gets is left to the engine.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import rgraph
from model.matching import Matcher, OpenToChoiceError, with_spilling
from model.policies import Order, is_modelled, wants_whole_nodes
from model.requests import Request
from model.rivalry import is_open_to_choice, needs_search
from model.tree import NODE_TYPES
from model.validity import has_enough

MOST_CELLS = 12  # with room, beyond which trying them all takes too long


@dataclass(frozen=True)
class Gang:
    member: tuple  # of terms, as is the leader
    count: int
    within: str | None = None
    prefer: str | None = None
    slices: dict = field(default_factory=dict)
    leader: tuple | None = None
    constraints: dict | None = None
    duration: int | None = None
    spill: bool | None = None

    def __repr__(self):
        return repr(self.compiled)

    @cached_property
    def compiled(self):
        options = {name: value for name, value in vars(self).items() if name != "member"}
        options["leader"] = self.leader and str(Request(self.leader))
        return rgraph.Gang(str(Request(self.member)), **options)

    @property
    def requests(self):
        """One for each index."""
        shapes = [self.leader] * bool(self.leader) + [self.member] * self.count
        return [Request(terms, self.constraints) for terms in shapes]

    @property
    def groups(self):
        """Each range of indexes that must lie in one vertex, and the type of that."""
        first, size = int(bool(self.leader)), len(self.requests)
        groups = [(range(size), self.within)] if self.within else []
        for type, step in self.slices.items():
            groups += [(range(i, i + step), type) for i in range(first, size, step)]
        return groups

    @property
    def levels(self):
        return {self.within, *self.slices}

    def is_together(self, places):
        """`places` maps some of the indexes to vertices."""
        for indexes, type in self.groups:
            around = [set(each.lineage()) for i in indexes for each in places.get(i, ())]
            if around and not any(each.type == type for each in set.intersection(*around)):
                return False
        return True

    def cells(self, top):
        homes = {_home(top, request) for request in self.requests}
        types = self.levels.union(homes.pop() if len(homes) == 1 else ())
        named = [each for each in top.below() if each.type in types]
        above = {each for vertex in named for each in vertex.parent.lineage()}
        return [each for each in named if each not in above] or [top]


def _home(top, request):
    """The types whose vertices a member is sure to fit in one of."""
    [term, *others] = request.meaning(top)
    if others or term.count.least > 1:
        return ()
    types = {each.type for each in (term.children if term.is_slot else [term])}
    is_inner = all(each.inside_node for each in top.below() if each.type in types)
    return NODE_TYPES if is_inner or types <= set(NODE_TYPES) else (term.type,)


@dataclass
class Crew:
    """A gang that has been placed."""

    gang: Gang
    members: list  # a Counter for each index
    whole_nodes: bool
    lost: frozenset = frozenset()  # the indexes that have had a vertex removed

    def copy(self):
        return replace(self, members=[member.copy() for member in self.members])

    def drop(self, vertex, is_lost=False):
        had = {i for i, member in enumerate(self.members) if member.pop(vertex, None)}
        self.lost |= had if is_lost else set()

    @property
    def broken(self):
        return [
            i
            for i, member in enumerate(self.members)
            if i in self.lost or not all(vertex.is_up for vertex in member)
        ]


def can_seat(top, gang, policy, room, wanted=None, survivors=None):
    """Whether there is a place for these indexes, or all, beside the others' vertices."""
    attempt = partial(_can_seat, top, gang, policy, wanted, survivors)
    return with_spilling(gang, attempt, room)


def _can_seat(top, gang, policy, wanted, survivors, room, spills):
    wanted = range(len(gang.requests)) if wanted is None else wanted
    leads = bool(gang.leader) and 0 in wanted
    cells, places, workers = gang.cells(top), survivors or {}, list(wanted)[leads:]
    spans_nodes = any(cell.outermost("node") for cell in cells)
    if ((leads or spans_nodes) and not is_modelled(policy)) or (spans_nodes and gang.prefer):
        raise OpenToChoiceError  # what one member is given may decide whether the next fits
    matcher = Matcher(Order(policy, top), room, gang.constraints, wants_whole_nodes(policy), spills)
    leader, member = (_terms(top, gang.requests[i], matcher.whole_nodes) for i in (0, -1))

    def room_in(cell, taken):
        count = 0
        while count < len(workers) and (held := _cut(matcher, member, cell, taken)):
            count, taken = count + 1, taken + held
        return count

    rooms = Counter({cell: room_in(cell, Counter()) for cell in cells})
    if not leads and _can_share(gang, workers, places, +rooms):
        return True
    for cell in cells if leads else ():
        if held := _cut(matcher, leader, cell, Counter()):
            left = Counter({**rooms, cell: room_in(cell, held)})
            if _can_share(gang, workers, places | {0: [cell]}, +left):
                return True
    is_nested = any(each.outermost(each.type) for each in top.below() if each.type in gang.levels)
    needs = [*leader * leads, *member * len(workers)]
    if (leads or spans_nodes or is_nested) and has_enough(top, needs, room):
        raise OpenToChoiceError  # only an exhaustive search could tell
    return False


def _terms(top, request, whole_nodes):
    terms = request.meaning(top, whole_nodes)
    if is_open_to_choice(top, terms) or needs_search(top, terms):
        raise OpenToChoiceError
    return terms


def _cut(matcher, terms, cell, taken):
    is_the_cell = terms[0].is_one_node and terms[0].count.least == 1 and cell.is_node
    term = terms[0].children[0] if is_the_cell else terms[0]
    if len(terms) == 1 and term.type == cell.type:
        pick = matcher.meet(term, [cell], taken, in_slot=terms[0].is_slot)
    else:
        pick = matcher.meet_all(terms, cell, taken, in_slot=False, at_top=True)
    return pick and matcher.complete(pick.held)


def _can_share(gang, indexes, places, rooms):
    if rooms.total() < len(indexes) or not gang.is_together(places):
        return False
    if not indexes:
        return True
    if len(rooms) > MOST_CELLS:
        raise OpenToChoiceError
    return any(
        _can_share(gang, indexes[1:], places | {indexes[0]: [cell]}, rooms - Counter([cell]))
        for cell in rooms
    )

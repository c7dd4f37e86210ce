"""Gangs: docs/reference/matching.md says whether one fits, and what must be true of it.

The model tries every cell for every member. Which domains a gang gets is left to the engine.
"""

from collections import Counter
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from itertools import count as counter

import rgraph
from model.constraints import Query, written
from model.matching import Matcher, OpenToChoiceError, with_spilling
from model.memo import remembered
from model.policies import is_modelled, order_of, wants_whole_nodes
from model.requests import Count, Request, has_fraction
from model.rivalry import is_open_to_choice, needs_search, spreads_fractions
from model.tree import NODE_TYPES
from model.validity import has_enough

MOST_CELLS = 12  # with room, beyond which trying them all takes too long
MOST_TRIES = 3000


@dataclass(frozen=True)
class Gang:
    member: tuple  # of terms, as is the leader
    count: int  # the least, if it has an `amount`
    within: str | None = None
    prefer: str | None = None
    slices: dict = field(default_factory=dict)
    leader: tuple | None = None
    constraints: dict | Query | None = None
    duration: int | None = None
    spill: bool | None = None
    max_per: dict = field(default_factory=dict)
    amount: Count | range | None = None  # a range of counts, as it is written

    def __repr__(self):
        return repr(self.compiled)

    @cached_property
    def compiled(self):
        options = {each.name: getattr(self, each.name) for each in fields(self)[1:]}
        options["leader"] = self.leader and str(Request(self.leader))
        options["constraints"] = written(self.constraints)
        if amount := options.pop("amount"):
            options["count"] = amount.text if isinstance(amount, Count) else amount
        return rgraph.Gang(str(Request(self.member)), **options)

    @property
    def step(self):
        """What any number of members must be a multiple of."""
        return max(self.slices.values(), default=1)

    def counts(self):
        """The acceptable ones, from the least."""
        values = getattr(self.amount, "values", self.amount) or [self.count]
        return (value for value in values if value % self.step == 0)

    def sized(self, size):
        """The same with just so many indexes."""
        return replace(self, count=size - bool(self.leader), amount=None)

    @cached_property
    def requests(self):
        """One for each index."""
        shapes = [self.leader] * bool(self.leader) + [self.member] * self.count
        return [Request(terms, self.constraints) for terms in shapes]

    @cached_property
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

    def crowding(self, places):
        """How many of these members hold something at or under each vertex that has a limit."""
        around = ({each for vertex in place for each in vertex.lineage()} for place in places)
        return Counter(each for some in around for each in some if each.type in self.max_per)

    def may_join(self, place, places):
        """Whether `max_per` allows one more member."""
        crowding = self.crowding(places) if self.max_per else Counter()
        return all(crowding[each] < self.max_per[each.type] for each in self.crowding([place]))

    def cells(self, top):
        homes = {_home(top, request.meaning(top)) for request in self.requests}
        types = self.levels.union(homes.pop() if len(homes) == 1 else ())
        named = [each for each in top.below() if each.type in types]
        above = {each for vertex in named for each in vertex.parent.lineage()}
        return [each for each in named if each not in above] or [top]


@remembered
def _home(top, terms):
    """The types whose vertices a member is sure to fit in one of."""
    [term, *others] = terms
    if others or term.count.least > 1:
        return ()
    types = {each.type for each in (term.children if term.is_slot else [term])}
    is_inner = all(each.inside_node for each in top.below() if each.type in types)
    return NODE_TYPES if is_inner or types <= set(NODE_TYPES) else (term.type,)


def seats(top, gang, policy, room, wanted=None, survivors=None):
    """Some holdings that would do for these indexes, or all, beside the others' vertices.

    None if there are none.
    """
    everyone = range(len(gang.requests))
    attempt = partial(_seats, top, gang, policy, wanted or everyone, survivors or {})
    return with_spilling(gang, attempt, room, partial(_seats, top, gang, policy, everyone, {}))


def _seats(top, gang, policy, wanted, survivors, room, spills):
    leads = bool(gang.leader) and 0 in wanted
    cells, workers = gang.cells(top), list(wanted)[leads:]
    spans_nodes = any(cell.outermost("node") for cell in cells)
    if ((leads or spans_nodes) and not is_modelled(policy)) or (spans_nodes and gang.prefer):
        raise OpenToChoiceError  # what one member is given may decide whether the next fits
    whole_nodes = wants_whole_nodes(policy)
    leader, member = (_terms(top, gang.requests[i], whole_nodes) for i in (0, -1))
    order = order_of(policy, top, has_fraction(leader + member), spreads_fractions(member))
    matcher = Matcher(order, room, gang.constraints, whole_nodes, spills)
    cutter = Cutter(gang, matcher, list(survivors.values()))

    cuts = {cell: cutter.cut(member, len(workers), cell) for cell in cells}
    if not leads and (held := _share_out(gang, workers, survivors, cuts)):
        return held
    for cell in cells if leads else ():
        for first in cutter.cut(leader, 1, cell) * gang.may_join([cell], survivors.values()):
            left = cuts | {cell: cutter.cut(member, len(workers), cell, [first])}
            held = _share_out(gang, workers, survivors | {0: [cell]}, left)
            if held is not None:
                return held + first
    is_nested = any(each.outermost(each.type) for each in top.below() if each.type in gang.levels)
    may_do_better = spreads_fractions(member) or cutter.has_had_a_choice
    needs = leader * leads + member * len(workers)
    if (leads or spans_nodes or is_nested or may_do_better) and has_enough(top, needs, room):
        raise OpenToChoiceError  # only an exhaustive search could tell
    return None


@dataclass
class Cutter:
    """Cuts members from cells, and keeps to `max_per` for what lies inside a cell."""

    gang: Gang
    matcher: Matcher
    survivors: list
    has_had_a_choice: bool = False  # of how many limited vertices one member uses up

    def cut(self, terms, most, cell, earlier=()):
        """The holdings of as many members as the cell has room for, after the earlier ones."""
        made, limits = list(earlier), self.gang.max_per
        limited = {each for each in cell.below() if each.type in limits} if limits else set()
        while len(made) < most + len(earlier):
            crowding = self.gang.crowding(self.survivors + made) if limited else Counter()
            full = Counter({v: v.size for v in limited if crowding[v] >= limits[v.type]})
            if not (held := _cut(self.matcher, terms, cell, sum(made, full))):
                break
            made.append(held)
            used = limited & self.gang.crowding([held]).keys()
            is_astride = any(each not in vertex.lineage() for each in used for vertex in held)
            self.has_had_a_choice |= len(used) > 1 or is_astride
        return made[len(earlier) :]


def _terms(top, request, whole_nodes):
    terms = request.meaning(top, whole_nodes)
    if is_open_to_choice(top, terms) or needs_search(top, terms):
        raise OpenToChoiceError
    return terms


def _cut(matcher, terms, cell, taken):
    [only, *others] = terms[0].children if terms[0].is_slot else [None]
    is_single = only and not others and terms[0].count.least == only.count.least == 1
    is_the_cell = is_single and only.type == cell.type
    term = only if is_the_cell else terms[0]
    if len(terms) == 1 and term.type == cell.type:
        pick = matcher.meet(term, [cell], taken, in_slot=terms[0].is_slot)
    else:
        pick = matcher.meet_all(terms, cell, taken, in_slot=False, at_top=True)
    return pick and matcher.complete(pick.held)


def _share_out(gang, indexes, places, cuts):
    """What the indexes hold if each can be given one of the cells' cuts, or else None."""
    tries, groups = counter(), gang.groups

    def search(indexes, places, rooms, cells):
        """Members of the same slices are alike, so those take their cells in order."""
        if rooms.total() < len(indexes) or not gang.is_together(places):
            return None
        if not indexes:
            return rooms
        if len(rooms) > MOST_CELLS or next(tries) > MOST_TRIES:
            raise OpenToChoiceError
        index, rest = indexes[0], indexes[1:]
        is_alike = rest and all((index in each) == (rest[0] in each) for each, _ in groups)
        for i, cell in enumerate(cells):
            if rooms[cell] and gang.may_join([cell], places.values()):
                after = places | {index: [cell]}, rooms - Counter([cell])
                left = search(rest, *after, cells[i:] if is_alike else list(rooms))
                if left is not None:
                    return left
        return None

    rooms = +Counter({cell: len(made) for cell, made in cuts.items()})
    if (left := search(indexes, places, rooms, list(rooms))) is None:
        return None
    return sum((held for cell, n in (rooms - left).items() for held in cuts[cell][:n]), Counter())

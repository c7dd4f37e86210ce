"""Groups: whether one fits, and what it gets where the manual says.

A group fits if its parts can be placed one after another, in any order. It doesn't if one of them
can't be placed even alone, or if together they need more than there is. Between those lies the
exact search, of which the model has no copy.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import permutations
from typing import NamedTuple

import rgraph
from model.gangs import Gang, seats
from model.matching import OpenToChoiceError, placements, with_spilling
from model.policies import order_of
from model.requests import at_minimum, has_fraction
from model.validity import has_enough


@dataclass(frozen=True)
class Group:
    parts: dict  # name to Request or Gang
    within: str | None = None
    duration: int | None = None
    is_timed_by_parts: bool = False  # whether the duration is written on them, or on the group
    spill = None

    def __repr__(self):
        return f"<group {self.parts} within {self.within} for {self.duration}>"

    @cached_property
    def compiled(self):
        ours, theirs = self.duration, {}
        if self.is_timed_by_parts or ours is None:
            ours, theirs = None, {"duration": self.duration}
        parts = {name: replace(part, **theirs).compiled for name, part in self.parts.items()}
        return rgraph.Group(parts, within=self.within, duration=ours)


def parts_of(request):
    """A group's parts by name, or any other request under None."""
    return request.parts if isinstance(request, Group) else {None: request}


def gangs_in(request):
    return [part for part in parts_of(request).values() if isinstance(part, Gang)]


class Need(NamedTuple):
    """A part to be placed. Of a gang, it may be only some indexes, beside the others' holdings."""

    request: object
    wanted: list | None = None
    survivors: dict | None = None

    @property
    def requests(self):
        if not isinstance(self.request, Gang):
            return [self.request]
        members = self.request.requests
        return members if self.wanted is None else [members[i] for i in self.wanted]


def assemblies(top, needs, domains, policy, room, whole=None):
    """As `placements`, for all these needs at or under one of the domains.

    For a repair, `whole` has the needs and the domains of the group as it was first asked for.
    """
    attempt = partial(_assemblies, top, policy, needs, domains)
    return with_spilling(Group, attempt, room, whole and partial(_assemblies, top, policy, *whole))


def _assemblies(top, policy, needs, domains, room, spills):
    needs = [_spilling(need, spills) for need in needs]
    terms = tuple(term for need in needs for each in need.requests for term in each.meaning(top))
    types = {term.type for term in terms}
    # The manual doesn't say whether one part's fraction makes the others go by node too.
    is_sure, is_ordered = True, policy not in ("low", "high") or not has_fraction(terms)
    for domain in sorted(domains, key=order_of(policy, top).of_vertex):
        # Nor whether a term at the top is barred by a vertex of its type above the domain.
        is_sure &= types.isdisjoint(each.type for each in domain.lineage()[1:])
        place = partial(_in_turn, top, policy, room.inside(domain, top.below()))
        try:
            if not all(place([need]) for need in needs):
                continue
            # A part that names the domain beside other terms is left to the exact search.
            is_plain = domain.type not in types
            if (found := place(needs)) and is_sure and is_ordered and is_plain:
                # Where they spill in turn, some other way may spare them that.
                return found if found == place(list(map(_unspilled, needs))) else [None]
            if found or any(map(place, permutations(map(_at_minimum, needs)))):
                return [None]
            is_sure &= not has_enough(top, terms, room.inside(domain, top.below()))
        except OpenToChoiceError:
            is_sure = False
    if not is_sure:
        raise OpenToChoiceError
    return []


def _spilling(need, spills):
    is_settled = need.request.spill is not None
    return need if is_settled else need._replace(request=replace(need.request, spill=spills))


def _unspilled(need):
    return need._replace(request=replace(need.request, spill=False))


def _at_minimum(need):
    if isinstance(need.request, Gang):
        return need
    return Need(replace(need.request, terms=at_minimum(need.request.terms)))


def _in_turn(top, policy, room, needs):
    """As `placements`, where each need takes its first choice of what the earlier ones left."""
    total, is_exact = Counter(), True
    for request, *members in needs:
        if isinstance(request, Gang):
            held = seats(top, request, policy, room.less(total), *members)
            found = [held, None] if held else []
        else:
            found = placements(top, request, policy, room.less(total))
        if not found:
            return []
        if found[0] is None:
            raise OpenToChoiceError
        total, is_exact = total + found[0], is_exact and len(found) == 1
    return [total] if is_exact else [None]

"""Finds the requests whose parts compete, so that the manual promises a fit, but not which.

Each test errs towards seeing a rivalry.
"""

from itertools import combinations, product

from model.memo import remembered
from model.requests import every, has_condition


@remembered
def needs_search(top, terms):
    """Whether there may be a fit though the first try finds none."""
    kinds = {
        (each.type, each.size, each.unit, each.divisible, each.inside_node)
        for each in _slot_members(top, terms)
    }
    unequal = len(kinds) > len({type for type, *_ in kinds})
    slots = [term for term in every(terms) if term.is_slot and term.count.values[-1] > 1]
    is_spread = any(spreads_fractions(slot.children) for slot in slots)
    return unequal or is_spread or bool(_rivalries(terms, top, held=False))


@remembered
def spreads_fractions(terms):
    """Whether repeats of these terms may fill some devices and leave too few different ones."""
    return any(term.fraction and term.count.values[-1] > 1 for term in every(terms))


@remembered
def is_open_to_choice(top, terms):
    """Whether the manual leaves the answer open, so that any valid grant will do."""
    slots = [term for term in every(terms) if term.is_slot]
    inner = tuple(member for slot in slots for member in slot.children if member.is_slot)
    return (
        any(term.count.is_range for term in every(inner))
        or any(slot.count.values[-1] > 1 and has_condition(slot.children, True) for slot in slots)
        or any(each.outermost(each.type) for each in _slot_members(top, terms))
        or any(_rivalries(terms, top, held=False))
    )


def _slot_members(top, terms):
    types = {member.type for slot in every(terms) if slot.is_slot for member in slot.children}
    return [vertex for vertex in top.below() if vertex.type in types]


def _rivalries(terms, scope, held):
    """For each pair of siblings that compete, whether a slot or exclusive term is above them.

    Two fractions are met one after the other wherever they are, so they count as having none.
    """
    reaches = [(term, _reach(term, scope, held)) for term in terms] if len(terms) > 1 else []
    found = [
        held and not (one.fraction and other.fraction)
        for (one, ours), (other, theirs) in combinations(reaches, 2)
        if ours & theirs
    ]
    for term in terms:
        for vertex in _scopes(term, scope) if term.children else ():
            found += _rivalries(term.children, vertex, term.passes_on(held) or term.is_slot)
    return found


def _scopes(term, scope):
    return [scope] if term.is_slot else [each for each in scope.below() if each.type == term.type]


def _reach(term, scope, held):
    """The vertices that a term might hold, block or depend on."""
    scopes = _scopes(term, scope)
    if not term.is_slot and (held or term.exclusive or term.fraction or not term.children):
        return {each for vertex in scopes for each in vertex.subtree()}
    pairs = product(term.children, scopes)
    return {each for child, vertex in pairs for each in _reach(child, vertex, term.is_slot)}

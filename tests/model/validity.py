"""What must be true of any grant, by rules that owe nothing to the model's matcher."""

from collections import Counter
from dataclasses import replace
from fractions import Fraction

from model.policies import wants_whole_nodes
from model.requests import every, meets
from model.tree import NODE_TYPES


def check_grant(top, request, policy, room, held):
    assert held
    assert room.admits(held)
    assert all(vertex.divisible or units == vertex.size for vertex, units in held.items())

    nodes = {vertex.node for vertex in held} - {None}
    for node in nodes:
        assert meets(node, request.constraints)
        if wants_whole_nodes(policy):
            assert all(held[each] == each.size for each in node.subtree() if each not in room.down)

    terms = request.meaning(top)
    amounts = Counter()
    for vertex, units in held.items():
        amounts[vertex.type] += units
    assert amounts >= _least_held(top, terms, in_slot=False)
    assert all(_is_met(term, top, held, in_slot=False) for term in terms)
    assert len(nodes) == 1 or not terms[0].is_pod

    tops = [each for each in held if held.keys().isdisjoint(each.parent.lineage())]
    assert {each.type for each in tops} <= {*NODE_TYPES, *(term.type for term in every(terms))}


def is_of_use(vertex, given):
    """Whether a vertex that is taken whole brings a leaf, and in a node if it has nodes."""
    nodes = [each for each in vertex.subtree() if each.is_node]
    leaves = [each for part in nodes or [vertex] for each in part.subtree() if not each.children]
    return any(leaf in given for leaf in leaves)


def _empty_pools(vertex):
    """A grant doesn't list them."""
    return {each for each in vertex.below() if not each.size}


def _is_met(term, scope, held, in_slot, times=1):
    """Whether what is held in a scope would do for so many of a term, if it were the only one."""
    inner, wanted = term.passes_on(in_slot), times * term.count.least
    if term.is_condition(in_slot):
        return True
    if term.is_slot:
        return all(_is_met(each, scope, held, inner, wanted) for each in term.children)
    holds, is_whole = term.holds(in_slot), term.exclusive or not term.children
    return wanted <= sum(
        term.worth(vertex) * (held[vertex] if holds else vertex.size)
        for vertex in scope.below()
        if vertex.type == term.type
        and (not is_whole or is_of_use(vertex, held.keys() | _empty_pools(vertex)))
        and all(_is_met(each, vertex, held, inner) for each in term.children)
    )


def check_members(top, gang, policy, room, members, new):
    """The members at the indexes in `new` are granted one after another, beside the others."""
    assert len(members) == len(gang.requests)
    assert gang.is_together(dict(enumerate(members)))
    for i in new:
        check_grant(top, gang.requests[i], policy, room, members[i])
        room = replace(room, used=room.used + members[i])


def has_enough(top, terms, room):
    """Whether there are enough units of each type, wherever they are."""
    spare = Counter()
    for vertex in set(top.below()) - room.down:
        spare[vertex.type] += max(0, vertex.size - room.used[vertex])
    return spare >= _least_held(top, terms, in_slot=False)


def _least_held(top, terms, in_slot):
    """The units of each type that these terms hold at their minimum."""
    total = Counter()
    for term in terms:
        each = _least_held(top, term.children, term.passes_on(in_slot))
        if term.holds(in_slot):
            alike = [vertex for vertex in top.below() if vertex.type == term.type and term.unit]
            worth = max(map(term.worth, alike), default=1)
            each[term.type] += Fraction(1) / worth
        total += Counter({type: units * term.count.least for type, units in each.items()})
    return total

"""What must be true of any grant, by rules that owe nothing to the model's matcher."""

from collections import Counter
from dataclasses import replace

from model.policies import wants_whole_nodes
from model.requests import meets


def check_grant(top, request, policy, room, held):
    assert held
    assert room.admits(held)
    assert all(vertex.divisible or units == vertex.size for vertex, units in held.items())

    for node in {vertex.node for vertex in held} - {None}:
        assert meets(node, request.constraints)
        if wants_whole_nodes(policy):
            assert all(held[each] == each.size for each in node.subtree() if each not in room.down)

    amounts = Counter()
    for vertex, units in held.items():
        amounts[vertex.type] += units
    assert amounts >= _least_held(request.meaning(top), held=False)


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
    return spare >= _least_held(terms, held=False)


def _least_held(terms, held):
    """The units of each type that these terms hold at their minimum."""
    total = Counter()
    for term in terms:
        holds = held if term.exclusive is None else term.exclusive
        each = _least_held(term.children, holds or term.is_slot)
        each[term.type] += holds and not term.is_slot
        total += Counter({type: units * term.count.least for type, units in each.items()})
    return total

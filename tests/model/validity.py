"""What must be true of any grant, by rules that owe nothing to the model's matcher."""

from collections import Counter
from dataclasses import replace
from fractions import Fraction

from model.constraints import meets
from model.memo import remembered
from model.policies import wants_whole_nodes
from model.requests import Count, Request, every, has_range
from model.tree import NODE_TYPES, WHOLE


def check_grant(top, request, policy, room, held):
    _check_enough(top, request, policy, room, held)
    _check_nothing_to_spare(request.meaning(top), held)


def _check_enough(top, request, policy, room, held):
    assert held
    assert room.admits(held)
    assert all(vertex.divisible or units == vertex.size for vertex, units in held.items())

    nodes = {vertex.node for vertex in held} - {None}
    for node in nodes:
        assert meets(node, request.constraints)
        if wants_whole_nodes(policy):
            assert all(held[each] == each.size for each in node.subtree() if each not in room.down)

    terms = request.meaning(top)
    assert _amounts(held) >= _least_held(top, terms, in_slot=False)
    assert all(_is_met(term, top, held, in_slot=False) for term in terms)
    assert len(nodes) == 1 or not terms[0].is_pod

    devices = {each.parent for each in held if each.is_share}
    assert all(each.is_device and each not in held for each in devices)
    assert room.owing.isdisjoint((each.node, each.type) for each in devices)


def _check_nothing_to_spare(terms, held):
    devices = {each.parent for each in held if each.is_share}
    assert has_range(terms) or sum(held[each.share] for each in devices) <= _fractions(terms)

    tops = [each for each in held if held.keys().isdisjoint(each.parent.lineage())]
    types = {(each.parent if each.parent in devices else each).type for each in tops}
    assert types <= {*NODE_TYPES, *(term.type for term in every(terms))}


def _amounts(held):
    amounts = Counter()
    for vertex, units in held.items():
        amounts[vertex.owner.type] += Fraction(units, WHOLE) if vertex.is_share else units
    return amounts


def _fractions(terms):
    return sum(term.count.least * (term.fraction + _fractions(term.children)) for term in terms)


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
        return all(
            _is_met(each, scope, held, inner, 1 if _shares_afresh(each) else wanted)
            for each in term.children
        )
    vertices = [
        vertex
        for vertex in scope.below()
        if vertex.type == term.type and meets(vertex, term.requires)
    ]
    if term.fraction:
        return wanted <= sum(min(times, _fractions_held(term, each, held)) for each in vertices)
    holds, is_whole = term.holds(in_slot), term.exclusive or not term.children
    return wanted <= sum(
        term.worth(vertex) * (held[vertex] if holds else vertex.size)
        for vertex in vertices
        if (not is_whole or is_of_use(vertex, held.keys() | _empty_pools(vertex)))
        and all(_is_met(each, vertex, held, inner) for each in term.children)
    )


def _shares_afresh(member):
    """Whether it is an inner slot whose shared vertices may serve each of the outer slots."""
    is_shared = any(term.exclusive is False for term in every(member.children))
    return member.is_slot and not member.is_one_node and is_shared


def _fractions_held(term, device, held):
    """How many times over what is held of a device would do for a term. Whole, it does for any."""
    if not device.is_device or not all(_is_met(each, device, held, True) for each in term.children):
        return 0
    pools = [] if term.children else [each for each in device.children if each.is_up]
    parts = {pool: pool.size * term.fraction // WHOLE for pool in pools}
    parts[device.share] = term.fraction
    if device in held:
        return WHOLE // term.fraction
    return min(held[each] // units for each, units in parts.items() if units)


def check_slots(top, request, held, slots):
    """`slots` has the right number for each label, and the holdings are enough for that many."""
    least = _slots(request.terms)
    assert slots.keys() == least.keys()
    assert Counter(slots) >= least
    assert slots == least or _has_a_range_of_slots(request.terms)
    labels = Counter(term.label or "default" for term in every(request.terms) if term.is_slot)
    for term in request.terms:
        if term.is_slot and labels[label := term.label or "default"] == 1:
            assert slots[label] in term.count.values
            assert _is_met(replace(term, count=Count.of(slots[label])), top, held, in_slot=False)


def _slots(terms):
    total = Counter()
    for term in terms:
        each = _slots(term.children) + Counter([term.label or "default"] * term.is_slot)
        total += Counter({label: number * term.count.least for label, number in each.items()})
    return total


def _has_a_range_of_slots(terms):
    return any(term.count.is_range and _slots((term,)) for term in every(terms))


def check_crews(top, job, policy, room, new=None, is_claimed=False):
    """The indexes in `new`, or else all, are granted one after another, beside the others.

    `new` has a list for some of the job's crews. A claim may give a member what none needs.
    """
    new = new or {name: range(len(crew.members)) for name, crew in job.crews.items()}
    for name, indexes in new.items():
        request, members = job.crews[name].request, job.crews[name].members
        if isinstance(request, Request):
            requests = [request]
        else:
            requests = request.requests
            assert all(
                request.may_join(members[i], members[:i] + members[i + 1 :]) for i in indexes
            )
        assert len(members) == len(requests)
        for i in indexes:
            (_check_enough if is_claimed else check_grant)(
                top, requests[i], policy, room, members[i]
            )
            room = room.less(members[i])
    assert is_together(top, job) or not is_together(top, job.without(new))


def is_together(top, job):
    """Whether a job lies as `within` and `slices` say. A `move` may have taken it apart."""
    gangs = [crew for crew in job.crews.values() if not isinstance(crew.request, Request)]
    is_within = job.within is None or not job.held or domains(top, job.within, job.held)
    return is_within and all(x.request.is_together(dict(enumerate(x.members))) for x in gangs)


def domains(top, type, held=()):
    """The topmost vertices of a type that have all these holdings at or under them."""
    return [each for each in top.outermost(type) if all(each in v.lineage() for v in held)]


def has_enough(top, terms, room):
    """Whether there are enough units of each type, wherever they are."""
    spare = Counter()
    for vertex in set(top.below()) - room.down:
        shared = room.used[vertex.share] and Fraction(room.used[vertex.share], WHOLE)
        spare[vertex.type] += max(0, vertex.size - room.used[vertex] - shared)
    return spare >= _least_held(top, terms, in_slot=False)


@remembered
def _least_held(top, terms, in_slot):
    """The units of each type that these terms hold at their minimum."""
    total = Counter()
    for term in terms:
        each = _least_held(top, term.children, term.passes_on(in_slot)).copy()
        if term.holds(in_slot):
            alike = [vertex for vertex in top.below() if vertex.type == term.type and term.unit]
            worth = max(map(term.worth, alike), default=1)
            each[term.type] += Fraction(term.fraction or WHOLE, WHOLE) / worth
        total += Counter({type: units * term.count.least for type, units in each.items()})
    return total

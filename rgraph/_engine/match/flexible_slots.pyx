# The slots of flexible requests. Each may take any of several forms, which are the children of a
# goal that is marked `mixed`.
#
# Each host is cut into as many slots as it has room for, favouring the earlier forms. The mix is
# worked out from counts, so the policy has no say in how many there are.

cimport cython
from libc.stdint cimport int32_t, int64_t


cdef enum:
    MAX_MIXES = 10000  # that are tried at one host; the best so far is kept


@cython.final
@cython.internal
cdef class Mix:
    """The search for how many slots of each form to cut from one host."""

    cdef list demands  # by form, {type: units for one slot}
    cdef list best, trial  # slots by form: the best mix so far, and the one being built
    cdef int64_t tries  # the complete mixes that have been looked at


cdef int visit_mixed_hosts(
    Search s, const Goal* slot, int32_t r, int64_t wanted, Key key
) except -1:
    """Carve the best mix from each host at or under a row, with up to `wanted` of each form."""
    cdef int32_t child, edge = s.rows[r].first
    cdef int i
    while edge != NONE:
        child = child_through(s, edge)
        if child != NONE and s.rows[child].first != NONE and is_open(s, child):
            visit_mixed_hosts(s, slot, child, wanted, key_within(s, child, key))
        edge = s.rows[edge].next
    cdef list forms = [i for i in range(slot.width) if is_host(s, &slot.children[i], r)]
    for i, count in zip(forms, best_mix(s, slot, forms, r)):
        offer_slots(s, &slot.children[i], r, min(count, wanted), key)
    return 0


cdef list best_mix(Search s, const Goal* slot, list forms, int32_t host):
    """How many slots to cut from a host for each of `forms`, which index the slot's children."""
    cdef Mix mix = Mix.__new__(Mix)
    cdef dict supply = {}, demand
    cdef const Goal* member
    cdef int32_t before = s.picks.used
    cdef int form, i
    mix.demands, mix.best, mix.trial = [], [0] * len(forms), [0] * len(forms)
    for form in forms:
        demand = {}
        for i in range(slot.children[form].width):
            member = &slot.children[form].children[i]
            # An inner slot has no type, so it stands for one of its own.
            kind = member.type if member.type != SLOT else -member.number
            demand[kind] = demand.get(kind, 0) + units_for_one(s.graph, member)
            supply[kind] = max(supply.get(kind, 0), take(s, member, host, UNLIMITED))
            unwind(s, before)
        mix.demands.append(demand)
    if forms:
        improve_mix(mix, 0, supply)
    return mix.best


cdef int64_t units_for_one(State g, const Goal* member) noexcept:
    """The units that one slot uses up for a member: its count, rounded up to whole granules."""
    cdef int64_t granule = 1 if member.type == SLOT else max(g.types[member.type].traits.granule, 1)
    return member.low + (granule - 1) - (member.low - 1) % granule


cdef int improve_mix(Mix mix, int form, dict supply) except -1:
    """Try each count of this form and the later ones, highest first, and keep the best mix."""
    cdef dict demand = mix.demands[form]
    cdef bint is_last = form + 1 == len(mix.demands)
    count = min([supply[kind] // units for kind, units in demand.items()])
    while count >= 0 and mix.tries < MAX_MIXES:
        mix.trial[form] = count
        if is_last:
            mix.tries += 1
            if sum(mix.trial) > sum(mix.best):
                mix.best = mix.trial.copy()
            break
        left = {kind: units - count * demand.get(kind, 0) for kind, units in supply.items()}
        improve_mix(mix, form + 1, left)
        count -= 1
    return 0

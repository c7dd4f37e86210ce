# Recovering the members of a gang or group from resources that came with none, such as R.
#
# Everything else is masked, as if a search had picked it already, and the gang is placed on what is
# left. Several ways are tried, and the first that works is used. The graph is not changed.

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t


@cython.final
@cython.internal
cdef class Division(Widening):
    """An attempt to divide some resources among as many members as they are enough for."""

    cdef Selection held
    cdef bint may_lack  # some members may be missing
    cdef bint may_imply_nodes  # a member may count as holding a node that is not itself in `held`
    cdef bint may_lack_pools  # a fraction may come without its share of its device's pools
    cdef bint is_strict  # as in `try_division`, for the last try
    cdef Selection members  # the same, as picks with members' numbers

    cdef bint fits(self) except -1:
        cdef Selection found
        for plan in self.plans:
            found = divide_as_asked(self, plan) or divide_unconstrained(self, plan)
            if found is not None:
                self.members = found
                return True
        return False


cdef Division divide(Search s, Query query, Selection held, bint may_lack):
    """Divide resources among a request's members, or return None if it doesn't fit them."""
    cdef Division division = Division.__new__(Division)
    merge_rows(s.graph, &held.picks)
    division.search, division.plans = s, plans_of_size(s.graph, query, sizes=None)
    division.held, division.may_lack, division.may_imply_nodes = held, may_lack, True
    division.may_lack_pools = True
    if not division.fits():
        return None
    if has_range_of_members(division.plans[0]):
        division.may_lack = False  # or any number would do
        division.may_imply_nodes = not division.is_strict  # or a few cores would pass for one more
        division.may_lack_pools = lacks_pools(s.graph, held)  # or a fraction's share of one would
        widen(division)
    return division


cdef bint lacks_pools(State g, Selection held) except -1:
    """Whether some fraction comes without its share of one of its device's pools."""
    cdef Pick pick
    cdef dict units = {pick.row: pick.bits for pick in held.picks.at[:held.picks.used]}
    cdef int32_t pool
    for pick in held.picks.at[:held.picks.used]:
        pool = g.rows[pick.row].first if pick.fraction else NONE
        while pool != NONE:
            if units.get(pool, 0) < share_of_pool(size_of(g, pool), pick.fraction):
                return True
            pool = g.rows[pool].next
    return False


cdef Selection divide_unconstrained(Division division, Plan plan):
    """Divide with no constraints, since nodes' properties may have changed after placement."""
    division.search.ignores_constraints = True
    cdef Selection members = divide_as_asked(division, plan)
    division.search.ignores_constraints = False
    return members


cdef Selection divide_as_asked(Division division, Plan plan):
    """Divide with members sharing nodes, or with whole nodes if sharing leaves a held node unowned.

    The gang may have been placed under an `x` policy, which its resources don't record. Its
    fractions then came as whole devices.
    """
    cdef State g = division.search.graph
    cdef Selection members = divide_in_any_order(division, plan, whole_nodes=False)
    if plan.has_fractions if members is None else has_ownerless_node(g, members):
        return divide_in_any_order(division, plan, whole_nodes=True) or members
    return members


cdef bint has_ownerless_node(State g, Selection members) except -1:
    """Whether a node that is held itself has gone to no member, or its parts to several."""
    cdef dict owners = {}
    cdef Pick pick
    for pick in members.picks.at[:members.picks.used]:
        if g.rows[pick.row].flags & NODE:
            if not pick.member:
                return True
            owners[pick.row] = pick.member
    for pick in members.picks.at[:members.picks.used]:
        if owners.get(enclosing(g, pick.row, NODE), pick.member) != pick.member:
            return True
    return False


cdef Selection divide_in_any_order(Division division, Plan plan, bint whole_nodes):
    """Try each policy's order, since the members may fit only in the one that placed them, and then
    the exact search.

    As a last resort a member may count as holding a socket, say, that the document doesn't list.
    """
    cdef Selection members = None
    cdef Policy policy
    for is_strict in (True, False):
        for order, by_node, is_exclusive, scoring in (POLICIES["lonode"], *POLICIES.values()):
            if members is None and not is_exclusive:
                policy = Policy(
                    order=order, by_node=by_node, whole_nodes=whole_nodes, scoring=scoring
                )
                members = try_division(division, plan, is_strict, policy, exactly=False)
        if members is None:
            policy.order, policy.by_node, policy.scoring = LOW_ID, True, BY_ID
            members = try_division(division, plan, is_strict, policy, exactly=True)
    return members


cdef Selection try_division(
    Division division, Plan plan, bint is_strict, Policy policy, bint exactly
):
    """Place the gang on `held` under one policy. Returns the members' picks, or None.

    If `is_strict`, a member may not hold an ancestor that is not itself in `held`.
    """
    cdef Search s = division.search
    cdef Selection held = division.held, masks = new_selection()
    cdef Pick pick
    cdef bint is_barred
    division.is_strict = is_strict
    s.may_lack_pools = s.ignores_constraints and division.may_lack_pools
    set_view(s, IF_PERFECT, s.graph.clock, INFINITY)
    begin_search(s, plan, policy)
    list_masks(s.graph, held, &masks.picks)
    s.held_fractions = {}
    for pick in masks.picks.at[:masks.picks.used]:
        s.marks[pick.row].taken = pick.bits
        is_barred = is_strict or s.rows[pick.row].flags & NODE and not division.may_imply_nodes
        s.marks[pick.row].below = is_barred and (pick.flags & IMPLICIT) != 0
    for pick in held.picks.at[:held.picks.used]:
        if pick.fraction:
            s.held_fractions.setdefault(pick.row, {})[lowest(pick.bits)] = pick.fraction
            s.marks[pick.row].below = s.rows[pick.row].first != NONE
    s.masked = True
    cdef bint is_placed
    if plan.parts is not None:
        is_placed = not exactly and place_group(s, plan)  # which ends with its own exact search
    elif exactly:
        is_placed = place_gang_exactly(s, plan)
    else:
        is_placed = (
            place_in_tree(s, plan, widest_domain_tree(s.graph, plan.gang), WORLD)
            or (plan.gang.prefer != NONE and place_by_room(s, plan))
            or (division.may_lack and place_partial_gang(s, plan))
        )
    keep_picks(s, merge=False)
    for pick in masks.picks.at[:masks.picks.used]:
        s.marks[pick.row].taken = s.marks[pick.row].below = 0
    return members_among(s, merged(s.graph, &held.picks)) if is_placed else None


cdef int list_masks(State g, Selection held, Picks* masks) except -1:
    """List what to hide from a search: the rest of each held row, and whatever is beside its path.

    An ancestor that is not held itself is IMPLICIT: a member may pass through it, but not have it.
    A leaf of which only a fraction is held is hidden, from all but `find_masked_rooms`.
    """
    cdef dict kept = {}  # row -> the bits that the search may see
    cdef set held_rows = set()
    cdef Pick pick
    cdef int32_t r
    cdef uint64_t hidden
    cdef bint is_only_ancestor
    for pick in held.picks.at[:held.picks.used]:
        bits = 0 if pick.fraction and g.rows[pick.row].first == NONE else pick.bits
        kept[pick.row] = bits | (kept[pick.row] if pick.row in held_rows else 0)
        held_rows.add(pick.row)
        r = g.rows[pick.row].parent
        while r != NONE and r not in kept:
            kept[r], r = 1, g.rows[r].parent
    for parent in kept or [WORLD]:
        r = g.rows[parent].first
        while r != NONE:
            hidden = size_of(g, r) if g.rows[r].flags & POOL else g.rows[r].present
            hidden -= min(hidden, <uint64_t>kept.get(r, 0))
            is_only_ancestor = r in kept and r not in held_rows
            append(masks, pick_of(g, r, hidden, flags=IMPLICIT if is_only_ancestor else 0))
            r = g.rows[r].next
    return 0


cdef bint place_partial_gang(Search s, Plan plan) except -1:
    """Place as many members as there is room for, starting a new slice where the domain changes."""
    cdef GangPlan gang = plan.gang
    cdef tuple slices_of_one = tuple([(type, 1) for type, _ in gang.slices])
    cdef DomainTree t = domain_tree_of(s.graph, gang, prefer=NONE, slices=slices_of_one)
    cdef bint has_leader = gang.leader is not None
    cdef int first = 1 + has_leader  # the number of the first member that is not the leader
    cdef int32_t d, previous = NONE
    cdef int64_t index = 0
    cdef Share share
    cdef list numbers = []
    count_room(s, plan, t, 0, leads=has_leader)
    cdef bint leads = has_leader and leader_fits(s, 0)
    cdef int64_t count = min(gang.count, counts_of(s, 0, leads).inside)
    if (d := tightest_domain(s, t, count, leads)) == NONE:
        return False
    cdef Shares cells = share_out(s, t, one_share(d, count, leads), count, leads, gang)
    for share in cells.at[:cells.used]:
        if share.members and previous != NONE:
            for layer, (_, size) in enumerate(gang.slices):
                if domain_of_layer(t, share.domain, layer) != domain_of_layer(t, previous, layer):
                    index += (size - index % size) % size  # up to the start of a slice
        numbers += range(first + index, first + index + share.members)
        index += share.members
        if share.members:
            previous = share.domain
    return index <= gang.count and place_members(s, plan, t, cells, numbers)


cdef inline tuple key_of_pick(const Pick* pick):
    """What picks have in common if `merge_rows` would make them one."""
    return pick.row, pick.bits if pick.fraction else 0


cdef set members_of_picks(const Picks* picks):
    cdef int32_t i
    return {picks.at[i].member for i in range(picks.used)}


cdef Selection members_among(Search s, Selection held):
    """Give each member what the search picked for it of `held`, which is used up in doing so.

    Whatever is left of a node goes to the last member on it. It is None if that leaves one of them
    with nothing, as it was picked only what the job doesn't hold.
    """
    cdef Selection members = new_selection()
    cdef int32_t i
    cdef dict positions = {key_of_pick(&held.picks.at[i]): i for i in range(held.picks.used)}
    cdef dict last_members = {}  # by node
    cdef Pick* unassigned
    cdef Pick pick
    for pick in s.picks.at[:s.picks.used]:
        if (i := positions.get(key_of_pick(&pick), NONE)) != NONE:
            unassigned = &held.picks.at[i]
            pick.flags = unassigned.flags
            if pick.fraction:
                pick.fraction = min(pick.fraction, unassigned.fraction)
                pick.bits &= unassigned.bits
                unassigned.fraction -= pick.fraction
                unassigned.bits *= unassigned.fraction != 0
            elif s.rows[pick.row].flags & POOL:
                pick.bits = min(pick.bits, unassigned.bits)
                unassigned.bits -= pick.bits
            else:
                pick.bits &= unassigned.bits
                unassigned.bits -= pick.bits
            last_members[enclosing(s.graph, pick.row, NODE)] = pick.member
            if pick.bits:
                append(&members.picks, pick)
    if members_of_picks(&members.picks) != members_of_picks(&s.picks):
        return None
    last_members.pop(NONE, None)
    for pick in held.picks.at[:held.picks.used]:
        if pick.bits:
            pick.member = last_members.get(enclosing(s.graph, pick.row, NODE), 0)
            append(&members.picks, pick)
    return members

# Dividing resources that came with no members, such as R, among those of a gang.
#
# All else is masked as if a search had picked it, and the gang is placed on what is left.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t


cdef Selection divide(Search s, Query query, Selection held, bint may_lack):
    """The same resources as members' picks, or None. With `may_lack`, members may be missing."""
    cdef Plan plan = plan_for(s.graph, query)
    merge_rows(s.graph, &held.picks)
    cdef Selection members = divide_as_asked(s, plan, held, may_lack)
    return members or divide_unconstrained(s, plan, held, may_lack)


cdef Selection divide_unconstrained(Search s, Plan plan, Selection held, bint may_lack):
    """The nodes' properties may have changed since the gang was placed."""
    s.ignores_constraints = True
    cdef Selection members = divide_as_asked(s, plan, held, may_lack)
    s.ignores_constraints = False
    return members


cdef Selection divide_as_asked(Search s, Plan plan, Selection held, bint may_lack):
    """If members that share nodes don't account for those held, they may have had an `x` policy."""
    cdef Selection members = divide_somehow(s, plan, held, may_lack, False)
    if members is not None and has_ownerless_node(s.graph, members):
        return divide_somehow(s, plan, held, may_lack, True) or members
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


cdef Selection divide_somehow(Search s, Plan plan, Selection held, bint may_lack, bint whole_nodes):
    """Members are cut one after another, so it may take the order that they were placed in.

    As a last resort a member may count as holding a socket, say, that the document doesn't list.
    """
    cdef Selection members = None
    cdef Policy policy
    for is_strict in (True, False):
        for order, by_node, is_exclusive, scoring in (POLICIES["lonode"], *POLICIES.values()):
            if members is None and not is_exclusive:
                policy = Policy(order, by_node, whole_nodes, scoring)
                members = try_division(s, plan, held, may_lack, is_strict, policy)
    return members


cdef Selection try_division(
    Search s, Plan plan, Selection held, bint may_lack, bint is_strict, Policy policy
):
    cdef Selection masks = new_selection()
    cdef Pick pick
    set_view(s, IF_PERFECT, s.graph.clock, INFINITY)
    begin_search(s, plan, policy)
    list_masks(s.graph, held, &masks.picks)
    for pick in masks.picks.at[:masks.picks.used]:
        s.marks[pick.row].taken = pick.bits
        s.marks[pick.row].below = is_strict and pick.flags & IMPLICIT != 0
    s.masked = True
    cdef bint is_placed = (
        place_in_tree(s, plan, widest_domain_tree(s.graph, plan.gang))
        or (plan.gang.prefer != NONE and place_gang(s, plan))
        or (may_lack and place_rest(s, plan))
    )
    keep_picks(s, False)
    for pick in masks.picks.at[:masks.picks.used]:
        s.marks[pick.row].taken = s.marks[pick.row].below = 0
    return members_among(s, merged(s.graph, &held.picks)) if is_placed else None


cdef int list_masks(State g, Selection held, Picks* masks) except -1:
    """What is beside the held rows and their ancestors, and the rest of each held row.

    An ancestor that is not held itself is IMPLICIT: a member may pass through it, but not have it.
    """
    cdef dict kept = {}
    cdef set own = set()
    cdef Pick pick
    cdef int32_t r
    cdef uint64_t all
    for pick in held.picks.at[:held.picks.used]:
        own.add(pick.row)
        kept[pick.row], r = pick.bits, g.rows[pick.row].parent
        while r != NONE and r not in kept:
            kept[r], r = 1, g.rows[r].parent
    for parent in kept or [WORLD]:
        r = g.rows[parent].first
        while r != NONE:
            all = g.rows[r].size if g.rows[r].flags & POOL else g.rows[r].present
            all -= min(all, <uint64_t>kept.get(r, 0))
            append(masks, pick_of(g, r, all, IMPLICIT * (r in kept and r not in own)))
            r = g.rows[r].next
    return 0


cdef bint place_rest(Search s, Plan plan) except -1:
    """Seat what there is of a gang, starting a new slice wherever the domain changes."""
    cdef GangPlan gang = plan.gang
    cdef DomainTree t = domain_tree_of(s.graph, gang, NONE, tuple([(type, 1) for type, _ in gang.slices]))
    cdef int first = 1 + (gang.leader is not None)
    cdef int32_t d, previous = NONE
    cdef int64_t index = 0
    cdef Share share
    cdef list numbers = []
    count_room(s, plan, t, 0, first == 2)
    cdef bint leads = first == 2 and leader_fits(s, 0)
    cdef int64_t count = min(gang.count, counts_of(s, 0, leads).inside)
    if (d := tightest_domain(s, t, count, leads)) == NONE:
        return False
    cdef Shares cells = share_out(s, t, one_share(d, count, leads), count, leads, gang)
    for share in cells.at[:cells.used]:
        for layer, (_, size) in enumerate(gang.slices if share.members and previous != NONE else ()):
            if domain_of_layer(t, share.domain, layer) != domain_of_layer(t, previous, layer):
                index += (size - index % size) % size
        numbers += range(first + index, first + index + share.members)
        index, previous = index + share.members, share.domain if share.members else previous
    return index <= gang.count and place_members(s, plan, t, cells, numbers)


cdef Selection members_among(Search s, Selection held):
    """Give each member what it was picked of `held`. The rest of a node goes to its last member."""
    cdef Selection members = new_selection()
    cdef dict places = {held.picks.at[i].row: i for i in range(held.picks.used)}, last = {}
    cdef Pick* left
    cdef Pick pick
    for pick in s.picks.at[:s.picks.used]:
        if pick.row in places:
            left = &held.picks.at[<int32_t>places[pick.row]]
            pick.flags = left.flags
            if s.rows[pick.row].flags & POOL:
                pick.bits = min(pick.bits, left.bits)
            else:
                pick.bits &= left.bits
            left.bits -= pick.bits
            last[enclosing(s.graph, pick.row, NODE)] = pick.member
            if pick.bits:
                append(&members.picks, pick)
    last.pop(NONE, None)
    for pick in held.picks.at[:held.picks.used]:
        if pick.bits:
            pick.member = last.get(enclosing(s.graph, pick.row, NODE), 0)
            append(&members.picks, pick)
    return members

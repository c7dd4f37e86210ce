# Filling the vacancies of a gang or a group that has been placed, for `repair` and `grow`.
#
# A plan with Vacancies is searched like any other, but only in the job's own window. A part of a
# group that is no gang is replaced whole. Parts are filled one after another, and then all together
# by the exact search.

from libc.stdint cimport int32_t, int64_t


cdef bint fill_vacancies(Search s, Plan plan) except -1:
    """Pick what a plan's vacancies need, or else leave no picks. The search has just been begun."""
    cdef Vacancies wanted = plan.vacancies
    cdef View view = IN_FUTURE if s.view == AT_PRESENT and wanted.start > s.graph.clock else s.view
    set_view(s, view, wanted.start, wanted.end)
    s.policy.whole_nodes = wanted.whole_nodes
    if not wanted.numbers:
        return True
    if view in (IF_IDLE, IF_PERFECT):
        hold_survivors(s, wanted.survivors)
    cdef int32_t top = region_of_group(s.graph, plan, wanted.survivors)
    cdef Selection regions = new_selection()
    cdef Pick region
    if top == NONE:  # nothing is left to tie the group to one
        regions = topmost_of_type(s.graph, plan.goals.children.type)
    else:
        append(&regions.picks, pick_of(s.graph, top, 1))
    for region in regions.picks.at[:regions.picks.used]:
        if fill_parts(s, plan, refills_of(s.graph, plan, region.row), region.row):
            return True
    unwind(s, 0)
    return False


cdef int hold_survivors(Search s, Selection survivors) except -1:
    """Keep the search off what a job has already, in a view that ignores jobs."""
    cdef Pick pick
    cdef int32_t node
    s.spent_pools = set()
    for pick in survivors.picks.at[:survivors.picks.used]:
        if pick.fraction:
            add_sharing_pick(s, pick.row, lowest(pick.bits), pick.fraction, PLACEHOLDER)
        elif picked_vertices(s.graph, &pick):
            add_pick(s, pick.row, pick.bits, PLACEHOLDER)
            if s.rows[pick.row].flags & POOL and not usable_units(s, pick.row):
                s.spent_pools.add(pick.row)
    if s.policy.whole_nodes:  # a node in which it keeps anything is not idle
        for pick in survivors.picks.at[:survivors.picks.used]:
            if (node := enclosing(s.graph, pick.row, NODE)) != NONE and not s.marks[node].taken:
                add_pick(s, node, 1, PLACEHOLDER)
    return 0


cdef int32_t region_of_group(State g, Plan plan, Selection held) noexcept:
    """The topmost vertex of a group's `within` that it has something in, or NONE if it has none.

    It is WORLD for a plan that needs no such vertex.
    """
    cdef int32_t i, region
    if plan.parts is None or not plan.goals.width:
        return WORLD
    for i in range(held.picks.used):
        if (region := region_around_row(g, plan, held.picks.at[i].row)) != NONE:
            return region
    return NONE


cdef int32_t region_around_row(State g, Plan group, int32_t r) noexcept:
    """The topmost vertex of a group's `within`, which it must have, at or above a row; or NONE."""
    cdef int32_t region = NONE
    while r != NONE:
        region = r if g.rows[r].type == group.goals.children.type else region
        r = g.rows[r].parent
    return region


cdef Selection topmost_of_type(State g, int type):
    """The topmost vertices of a type, of those that have tallies."""
    cdef Selection found = new_selection()
    cdef int32_t r = walk(g, WORLD, WORLD)
    while r != NONE:
        if g.rows[r].type == type and g.rows[r].tally_index != NONE:
            append(&found.picks, pick_of(g, r, 1))
        r = skip(g, r, WORLD) if g.rows[r].type == type else walk(g, r, WORLD)
    return found


cdef list refills_of(State g, Plan plan, int32_t top):
    """(the members before it, its Refill or if it is no gang its plan) for each part with gaps."""
    cdef Vacancies wanted = plan.vacancies
    cdef dict members = {}
    cdef list refills = []
    cdef int64_t end, offset = 0
    cdef Plan part
    cdef Pick pick
    for pick in wanted.survivors.picks.at[:wanted.survivors.picks.used]:
        if pick.member and pick.bits:
            if pick.member not in members:
                members[pick.member] = new_selection()
            append(&(<Selection>members[pick.member]).picks, pick)
    for part in plan.parts or (plan,):
        end = offset + members_of_plan(part)
        numbers = [n - offset for n in wanted.numbers if offset < n <= end]
        if numbers and part.gang is None:
            refills.append((offset, part))
        elif numbers:
            survivors = {n - offset: held for n, held in members.items() if offset < n <= end}
            refills.append((offset, new_refill(g, part, top, numbers, survivors)))
        offset = end
    return refills


cdef bint fill_parts(Search s, Plan plan, list refills, int32_t top) except -1:
    cdef int32_t first, before = s.picks.used
    for position, (offset, part) in enumerate(refills):
        first = s.picks.used
        if not fill_part(s, part, top):
            unwind(s, before)
            if position == 0 and is_fill_certain(s, part, top):
                return False
            return fill_exactly(s, plan, refills, top)
        finish_part(s, first, offset)
    return True


cdef bint fill_part(Search s, part, int32_t top) except -1:
    if isinstance(part, Plan):
        return place_part(s, part, top)
    begin_part(s, (<Refill>part).plan)
    admit_survivors(s, part, closes=True)
    return refill_by_room(s, part)


cdef bint is_fill_certain(Search s, part, int32_t top) except -1:
    return is_part_certain(s, part, top) if isinstance(part, Plan) else is_refill_certain(s, part)


cdef bint fill_exactly(Search s, Plan plan, list refills, int32_t top) except -1:
    """Fill every vacancy by the exact search.

    The marks can count only one gang's survivors. So if several with vacancies have a `max_per`, it
    can only prove that there is no fit.
    """
    cdef ExactSearch x = new_exact_search(s, plan)
    cdef list contents = [], numbers = [], limited = [], own
    cdef int32_t before = s.picks.used
    for offset, part in refills:
        what, own = part, [1]
        if isinstance(part, Refill):
            own = []
            what = refill_want(x, part, own)
            limited += [] if (<Refill>part).plan.max_per is None else [part]
        contents.append((what, 1, len(numbers), len(own)))
        numbers += [n + offset for n in own]
    if len(limited) == 1:
        admit_survivors(s, limited[0], closes=len(refills) == 1)
    cdef Want whole = domain_want(x, NONE, top, tuple(contents))
    cdef Outcome outcome = decide(x, whole)
    if finish(x, whole, UNSURE if outcome == FOUND and len(limited) > 1 else outcome, numbers):
        return True
    unwind(s, before)
    return False

# Repairing a gang or a group: replacing the members that have down or removed resources.
#
# The broken members are released inside a transaction, so that their replacements can use what they
# had, and are put back if no replacements are found, or if the caller only asked what they need.
# The queues' promises are lifted in the same way, if there is no room around them.

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t

from rgraph._errors import FormatError


cdef PlacedGang placed_gang_of(State g, int32_t j):
    """A job's record as a gang or group. Raises FormatError if it is neither."""
    if j not in g.gangs:
        raise FormatError(f"job {quote(g.job_ids[j])} is not a gang or a group")
    return g.gangs[j]


cdef set broken_members(State g, int32_t j, frozenset sources):
    """The members with something that some sources hold down; with None, any source, or removed."""
    cdef IdSet lost = placed_gang_of(g, j).lost
    cdef set broken = set(lost) if sources is None else set()
    cdef int32_t h = g.job_table[j].holds
    cdef const Pick* pick
    cdef uint64_t down
    while h != NONE:
        pick, h = &g.holds[h].pick, g.holds[h].next_of_job
        down = picked_vertices(g, pick) & ~up_vertices(g, &g.rows[pick.row])
        if pick.member and down and (sources is None or is_held_down(g, pick.row, down, sources)):
            broken.add(pick.member)
    return broken


cdef bint is_held_down(State g, int32_t r, uint64_t vertices, frozenset sources) except -1:
    """Whether one of some sources has an outage on or above any of some vertices."""
    while r != WORLD:
        vertices &= down_vertices(g, &g.rows[r])
        while vertices:
            for source, _ in reasons_on(g, r, lowest(vertices)):
                if source in sources:
                    return True
            vertices &= vertices - 1
        r, vertices = g.rows[r].parent, 1
    return False


cdef Selection give_back_members(State g, int32_t j, set numbers):
    """Drop the holds of some of a job's members, and return them. Then call `settle_debts`."""
    cdef Selection dropped = new_selection()
    cdef int32_t after, h = g.job_table[j].holds
    while h != NONE:
        after = g.holds[h].next_of_job
        if g.holds[h].pick.member in numbers:
            append(&dropped.picks, g.holds[h].pick)
            give_back(g, h)
        h = after
    return dropped


cdef Selection set_members_aside(State g, int32_t j, set numbers):
    """As `give_back_members`, for a trial in which what they had goes to no debt."""
    cdef Selection dropped = give_back_members(g, j, numbers)
    g.nodes_to_settle.clear()
    return dropped


cdef list plans_for_vacancies(State g, int32_t j, tuple sizes, list numbers):
    """The variants for giving a job, which is then of these sizes, the members that it lacks."""
    cdef PlacedGang placed = g.gangs[j]
    cdef Vacancies wanted = Vacancies.__new__(Vacancies)
    cdef Policy policy = g.default_policy
    cdef Plan plan
    policy.whole_nodes = wanted.whole_nodes = placed.whole_nodes
    wanted.job, wanted.numbers, wanted.survivors = j, numbers, holds_of(g, j)
    wanted.start = max(expected_start(&g.job_table[j]), g.clock)
    wanted.end = expected_end(g, &g.job_table[j])
    cdef Plan first = plans_of_size(g, placed.query, sizes)[0]
    cdef list plans = allowed_variants(search_of(g), first, policy)
    for plan in plans:
        plan.vacancies, plan.is_last_resort = wanted, False
    chained(plans)
    return plans


cdef inline Plan first_to_fill(Search s, list plans, Policy policy):
    """The first of some `plans_for_vacancies` that fits, or None."""
    return first_to_fit_between(s, plans, policy, s.graph.clock, INFINITY)


cdef int add_picks_to_job(State g, int32_t j, const Picks* picks) except -1:
    cdef int32_t i
    for i in range(picks.used):
        add_hold(g, j, picks.at[i])
    return 0


cdef bint repair_job(State g, int32_t j, frozenset sources) except -1:
    """Replace a job's broken members. Returns whether it could; if not, nothing has changed."""
    cdef set broken = broken_members(g, j, sources)
    cdef PlacedGang placed = g.gangs[j]
    cdef bint is_mended = False
    cdef dict lifted = {}
    if not broken:
        return True
    cdef Search s = search_of(g)
    cdef Savepoint before = begin_transaction(g)
    try:
        give_back_members(g, j, broken)
        plans = plans_for_vacancies(g, j, placed.sizes, sorted(broken))
        is_mended = first_to_fill(s, plans, g.default_policy) is not None
        if not is_mended and (lifted := lift_promises(g, but=j)):
            s.exact_steps = 0
            is_mended = first_to_fill(s, plans, g.default_policy) is not None
    finally:
        finish_transaction(g, &before, keep=is_mended)
    if is_mended:
        add_picks_to_job(g, j, &s.picks)
        forget_losses(g, j, broken)
        settle_debts(g)
        put_back_promises(g, lifted)
    return is_mended


cdef int forget_losses(State g, int32_t j, set numbers) except -1:
    """Record that some members lack nothing any more. A job is whole again once none does."""
    cdef PlacedGang placed = g.gangs[j]
    cdef Job job = g.job_table[j]
    cdef IdSet lost = placed.lost - IdSet(numbers)
    if not lost:
        job.damaged = job.lost_rank = False
        change_job(g, j, &job)
    return record_gang(g, j, with_lost(placed, lost))


@cython.final
@cython.internal
cdef class Inspection:
    """A call's look through the promises, and for a Repair, through the broken members too."""

    cdef State graph
    cdef int32_t job  # that a Repair is of; else NONE
    cdef Plan plan  # for the first variant
    cdef Savepoint before
    cdef Agenda agenda  # set aside, since every job will end when it was going to


cdef Inspection begin_inspection(State g, Query query, bint lifts_promises=True):
    """Lift the promises, and release what a Repair would, until `end_inspection`."""
    cdef Inspection inspection = Inspection.__new__(Inspection)
    cdef int32_t j = NONE if query._repair is None else job_index_of(g, query._repair[0])
    cdef set broken = None if j == NONE else broken_members(g, j, query._repair[1])
    cdef Plan plan = plan_for(g, query) if j == NONE else None
    inspection.graph, inspection.job, inspection.agenda = g, j, g.agenda
    inspection.before = begin_transaction(g)
    g.phase, g.agenda = CHANGING, None
    try:
        if lifts_promises:
            lift_promises(g, but=j)
        if j != NONE:
            given_up = set_members_aside(g, j, broken)
            plan = plans_for_vacancies(g, j, (<PlacedGang>g.gangs[j]).sizes, sorted(broken))[0]
            plan.vacancies.given_up = given_up
        inspection.plan, g.phase = plan, READING
    finally:
        if inspection.plan is None:
            end_inspection(inspection)
    return inspection


cdef int end_inspection(Inspection inspection) except -1:
    """Put back all that an inspection took. It does nothing for None."""
    if inspection is None:
        return 0
    cdef State g = inspection.graph
    cdef Phase phase = g.phase  # CHANGING if a change failed half-way, which no rollback mends
    finish_transaction(g, &inspection.before, keep=False)
    g.phase, g.agenda = phase, inspection.agenda
    return 0

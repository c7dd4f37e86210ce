# The earliest start of a request that doesn't fit now.
#
# A request can only come to fit when some job ends. So each of its running bounds goes down the
# agenda, recomputing the cells that each job leaves, and skipping the ends that are known to lead
# nowhere. The total that it keeps may be too high, since the window slides into later bookings, so
# a total that seems enough is confirmed. The matcher runs only at a time that every running bound
# agrees on.

from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memset


cdef bint any_fits_later(Search s, Plan first, Policy policy, double after) except -1:
    """Find the variant that can start soonest after a time. Its fit is left in the Search."""
    if variant_after(s, first, first, policy) is None:
        return fits_later(s, first, policy, after)
    cdef Plan plan = first
    cdef double start = INFINITY
    while plan is not None:
        if fits_later(s, plan, policy, after):
            start = min(start, s.window.start)
        plan = variant_after(s, first, plan, policy)
    return start != INFINITY and first_to_fit(s, first, policy, IN_FUTURE, start) is not None


cdef bint fits_later(Search s, Plan plan, Policy policy, double after) except -1:
    """Find one variant's first fit after a time at which it has none.

    The fit is left in the Search, and starts at `s.window.start`.
    """
    s.is_unsure = False
    if not (fits_at(s, plan, policy, IF_IDLE, after) or s.is_unsure):
        return False
    begin_search(s, plan, policy)
    cdef Agenda agenda = agenda_of(s.graph)
    cdef list running_bounds = running_bounds_for(s, plan, agenda.spare_bounds, only_tops=False)
    cdef RunningBound running
    cdef double agreed, start = after
    cdef bint fits = False
    for running in running_bounds:
        recompute_present(s, plan, running)
    while not fits and (start := agenda.ends.first_after(start)) != INFINITY:
        begin_search(s, plan, policy)
        agreed = NEVER
        while start != agreed and start != INFINITY:  # until no running bound puts it off
            agreed = start
            for running in running_bounds:
                start = first_to_add_up(s, plan, running, start)
        if start == INFINITY or end_of(s.graph, plan, start) == NEVER:
            break
        if running_bounds and is_one_bound(s.graph, plan) and plan.gang is None:
            allow_giving_nodes(s, running_bounds[0])
        fits = fits_at(s, plan, policy, IN_FUTURE, start)
        s.shortlist = NULL
    agenda.spare_bounds += running_bounds
    return fits


cdef int recompute_present(Search s, Plan plan, RunningBound running) except -1:
    """Give a new running bound the yields that its cells have now, and its known dead ends."""
    cdef const Goal* goal = running.bound.goal
    cdef Stream* nodes = stream_of(s, goal) + 1
    cdef Candidate node
    cdef int type = ANY_NODE if goal.inner or not goal.at_top else goal.type
    set_view(s, AT_PRESENT, s.graph.clock, end_of(s.graph, plan, s.graph.clock))
    if running.on_nodes:
        open_stream(s, nodes, goal, type, WORLD)
        while next_candidate(s, nodes, &node):
            invalidate_cell(running, node.row)
    recompute_stale(s, running)
    if running.is_local and not s.is_limited:  # dead ends are about whole nodes
        if running.bound.gang is None:
            kind, cells = kind_of_goal(goal), None
        else:
            kind = kind_of_goal(plan.goals)
            cells = plan.gang.within, plan.gang.slices, plan.gang.homes
        running.dead_ends = dead_ends_of(
            s.graph, (kind, cells, plan.schema, plan.filter, s.policy.whole_nodes)
        )
    return 0


cdef double first_to_add_up(Search s, Plan plan, RunningBound running, double start) except -1:
    """The first time from `start` at which a running bound has enough, or INFINITY."""
    cdef Events ends = s.graph.agenda.ends
    while start != INFINITY and end_of(s.graph, plan, start) != NEVER:
        while skip_dead_ends(s.graph, plan, running, ends) <= start:
            recompute_at_end(s, plan, running, ends.at[running.ends_seen])
            running.ends_seen += 1
        if running.total >= running.enough:
            if confirm_total(s, running, start, end_of(s.graph, plan, start)):
                return start
        start = skip_dead_ends(s.graph, plan, running, ends)
    return INFINITY


cdef inline double skip_dead_ends(State g, Plan plan, RunningBound running, Events ends) noexcept:
    """Pass over the ends that are known to lead nowhere. Returns the next time, or INFINITY."""
    cdef const DeadEnd* known = NULL if running.dead_ends is None else running.dead_ends.at
    cdef const Event* end
    cdef double until
    cdef int32_t i
    for i in range(running.ends_seen, ends.used):
        end = &ends.at[i]
        if known == NULL or known[end.value].version != g.job_table[end.value].version:
            break
        until = known[end.value].until
        if until > end.time + plan.duration or g.expires_at < until:
            break  # this request's window is shorter than the one that found nothing
    else:
        i = ends.used
    running.ends_seen = i
    return INFINITY if i == ends.used else ends.at[i].time


cdef int recompute_at_end(Search s, Plan plan, RunningBound running, Event end) except -1:
    """Recompute the cells that a job leaves at its end. If none gives, record a dead end."""
    cdef const Job* job = &s.graph.job_table[end.value]
    cdef double until = end_of(s.graph, plan, end.time)
    cdef int32_t i, cell_count
    if job.state == VACANT or expected_end(s.graph, job) != end.time or end.time <= s.graph.clock:
        return 0
    invalidate_job(s.graph, running, end.value)
    set_view(s, IN_FUTURE, end.time, until)
    cell_count = running.stale.used
    if recompute_stale(s, running) or running.dead_ends is None:
        return 0
    # Most often the next job starts at once, so that no window at all would do.
    if running.dead_ends.at[end.value].version != job.version:
        set_view(s, IN_FUTURE, end.time, nextafter(end.time, INFINITY))
        for i in range(cell_count):
            if cell_yield(s, running.bound, running.stale.at[i]):
                break
        else:
            until = end.time
    running.dead_ends.at[end.value] = DeadEnd(until=until, version=job.version)
    note_reach(s.graph, end.value, until)
    return 0


cdef bint confirm_total(Search s, RunningBound running, double start, double end) except -1:
    """Whether a total is still enough for this window.

    It recomputes the cells that have a booking which the window now reaches.
    """
    cdef RowList* giving = &running.giving
    cdef CellYield* known
    cdef int32_t i = 0
    set_view(s, IN_FUTURE, start, end)
    while i < giving.used and running.total >= running.enough:
        known = &running.yields[running.yield_of[giving.at[i]]]
        if known.gives and (end <= known.until or recompute_cell(s, running, known)):
            i += 1
        else:
            giving.used -= 1
            giving.at[i], known.is_giving = giving.at[giving.used], False
    return running.total >= running.enough


cdef int allow_giving_nodes(Search s, RunningBound running) except -1:
    """Let the index offer the matcher only the nodes that give something."""
    cdef Index* index = index_of(s.graph, &s.graph.types[NODE_TYPE], s.policy.order)
    cdef int32_t i
    grow(&s.shortlisted, &s.allowed_capacity, index.used, sizeof(uint32_t))
    memset(s.shortlisted, 0, index.used * sizeof(uint32_t))
    for i in range(running.giving.used):
        mark_path(index, s.shortlisted, s.rows[running.giving.at[i]].tally_index)
    s.shortlist = index
    return 0

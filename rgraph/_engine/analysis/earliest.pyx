# The earliest start of a request that doesn't fit now.
#
# A request can only come to fit when some job ends. A part of it that must lie in one rack or the
# like, or come from pools outside the nodes, asks openings.pyx when it next could. For any other
# part, a running bound goes down the agenda, recomputing the cells that each job leaves, and
# skipping the gaps that are known to be too small. The total that it keeps may be too high, since
# the window slides into later bookings, so a total that seems enough is confirmed. The matcher runs
# only at a time that they all agree on, and looks only where they found something.
#
# A group waits until its own goals, and each of its parts alone, could fit. Most parts are not what
# holds it up, so a part's running bounds are started only once it is seen not to fit.

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memset


cdef enum:
    MAX_FALSE_STARTS = 3  # times at which the matcher may fail before the dear bounds are started
    VISITS_AT_ONCE = 96  # about how many are listed ahead, so that their memory can be fetched


@cython.final
@cython.freelist(2)
@cython.internal
cdef class Prospect:
    """What tells when one plan could next fit."""

    cdef Plan plan
    cdef list openings, running_bounds
    cdef bint is_followed  # its running bounds have been started
    cdef list dear  # the bounds that are not followed until there have been some false starts


cdef bint any_fits_later(
    Search s, Plan first, Policy policy, double after, bint or_at=False
) except -1:
    """Find the variant that can start soonest after a time. Its fit is left in the Search."""
    if variant_after(s, first, first, policy) is None:
        return fits_later(s, first, policy, after, or_at)
    cdef Plan plan = first
    cdef double start = INFINITY
    while plan is not None:
        if fits_later(s, plan, policy, after, or_at):
            start = min(start, s.window.start)
        plan = variant_after(s, first, plan, policy)
    s.exact_steps = 0  # so that it is found again
    return start != INFINITY and first_to_fit(s, first, policy, IN_FUTURE, start) is not None


cdef bint fits_later(Search s, Plan plan, Policy policy, double after, bint or_at) except -1:
    """Find one variant's first fit after a time at which it has none, or else at a time to come.

    The fit is left in the Search, and starts at `s.window.start`.
    """
    s.is_unsure = False
    set_view(s, IF_IDLE, after, end_of(s.graph, plan, after))
    if s.window.end == NEVER:
        return False
    if s.deadline == INFINITY and not (has_fit(s, plan, policy) or s.is_unsure):
        return False
    cdef list prospects = [new_prospect(s, each, policy) for each in (*(plan.parts or ()), plan)]
    cdef Prospect prospect, whole = prospects[len(prospects) - 1]
    cdef Agenda agenda = follow_what_waits(s, prospects, policy, after, agenda=None)
    cdef double start = after if or_at or agenda is None else agenda.ends.first_after(after)
    cdef int64_t false_starts = 0
    cdef bint fits = False
    cdef list unsure = []  # the times at which a search gave up
    while (start := first_agreed(s, prospects, policy, start)) != INFINITY:
        if or_at or start > after:
            narrow_search(s, plan, whole.openings, whole.running_bounds)
            s.is_unsure = False
            fits = fits_at(s, plan, policy, IN_FUTURE, start)
            s.shortlist, s.regions.used = NULL, 0
            if fits:
                break
            if s.is_unsure:
                unsure.append(start)
        agenda, false_starts = agenda or agenda_of(s.graph), false_starts + 1
        if plan.parts is not None:
            defer_open_regions(s, whole, start)
            follow_what_waits(s, prospects, policy, start, agenda)
        for prospect in prospects:
            for running in prospect.running_bounds:
                distrust_gaps(running)
            if false_starts >= MAX_FALSE_STARTS and prospect.dear:
                begin_search(s, prospect.plan, policy)
                dear, prospect.dear = prospect.dear, []
                add_running_bounds(s, prospect, follow_bounds(s, dear, agenda.spare_bounds))
        start = agenda.ends.first_after(start)
    for prospect in prospects:
        spare_bounds(s.graph).extend(prospect.running_bounds)
    return fits or fits_at_one_of(s, plan, policy, unsure)


cdef bint fits_at_one_of(Search s, Plan plan, Policy policy, list times) except -1:
    """Look again, by halves, for a fit at times when searches gave up.

    The first few may have spent the call's whole budget, so each of these gets a new one.
    """
    cdef Py_ssize_t fails = -1, fits = len(times), trial = fits - 1
    while fits - fails > 1:
        s.exact_steps = 0
        if fits_at(s, plan, policy, IN_FUTURE, times[trial]):
            fits = trial
        else:
            fails = trial
        trial = (fails + fits) // 2
    if fits == len(times):
        return False
    s.exact_steps = 0
    return fits_at(s, plan, policy, IN_FUTURE, times[fits])


cdef Prospect new_prospect(Search s, Plan plan, Policy policy):
    cdef Prospect prospect = Prospect.__new__(Prospect)
    begin_search(s, plan, policy)
    prospect.plan, prospect.openings = plan, openings_for(s, plan)
    prospect.running_bounds, prospect.dear = [], []
    return prospect


cdef Agenda follow_what_waits(Search s, list prospects, Policy policy, double time, Agenda agenda):
    """Start the running bounds of what keeps a request from fitting at some time.

    That is each part that doesn't fit alone. If there is no new one, it is the whole, unless that
    is a group with an opening. The agenda is fetched only once, since that may renumber the ends
    that running bounds have seen. So it is passed in if it has been, and is returned.
    """
    cdef Prospect prospect
    cdef View view = AT_PRESENT if time == s.graph.clock else IN_FUTURE
    cdef bint has_found_part = False
    for prospect in prospects:
        if prospect.is_followed:
            continue
        if prospect is not prospects[len(prospects) - 1]:
            set_view(s, view, time, end_of(s.graph, prospect.plan, time))
            if prospect.openings or has_fit(s, prospect.plan, policy):
                continue
            has_found_part = True
        elif has_found_part or prospect.plan.parts is not None and prospect.openings:
            continue
        begin_search(s, prospect.plan, policy)
        prospect.is_followed = True
        if bounds := cheap_sweeps(s, prospect.plan, prospect.openings, prospect.dear):
            agenda = agenda or agenda_of(s.graph)
            add_running_bounds(s, prospect, bounds)
    return agenda


cdef int add_running_bounds(Search s, Prospect prospect, list new_bounds) except -1:
    for running in new_bounds:
        recompute_present(s, prospect.plan, running)
    prospect.running_bounds += new_bounds
    return 0


cdef int defer_open_regions(Search s, Prospect group, double start) except -1:
    """Have the regions in which a group has just failed to fit wait until a job there ends."""
    cdef Opening opening
    cdef int32_t i
    cdef double time
    set_view(s, IN_FUTURE, start, end_of(s.graph, group.plan, start))
    for opening in group.openings:
        while opening.open.used:
            i = opening.open.pop()
            if (time := next_chance(s, opening, opening.forecast.regions[i].row)) != INFINITY:
                opening.waiting.push(time, i)
    return 0


cdef inline list spare_bounds(State g):
    return [] if g.agenda is None else g.agenda.spare_bounds


cdef list cheap_sweeps(Search s, Plan plan, list openings, list dear):
    """Running bounds for those parts of a request that its openings don't cover.

    A bound whose cells are larger than nodes costs more at each job's end, and seldom says more
    than the others, so it is only added to `dear`.
    """
    cdef list cheap = []
    cdef Bound bound
    cdef Opening opening
    if plan.follows_links or plan.gang is not None and openings:
        return []
    if plan.gang is not None:
        is_loose = plan.gang.within == NONE and not plan.gang.slices and plan.max_per is None
        if plan.gang.spans_nodes or is_loose:
            if (bound := portion_bound(s.graph, plan)) is not None:
                return follow_bounds(s, [bound], spare_bounds(s.graph))
    for bound in bounds_of(s.graph, plan):
        if not any([is_at_or_under(bound.goal, opening.bound.goal) for opening in openings]):
            (cheap if is_on_nodes(s.graph, bound.goal) else dear).append(bound)
    if plan.gang is not None and is_counted_exactly(s, plan):
        dear.clear()
    return running_bounds_for(s, plan, cheap, spare_bounds(s.graph))


cdef bint is_at_or_under(const Goal* goal, const Goal* top) noexcept:
    cdef int i
    for i in range(top.width):
        if is_at_or_under(goal, &top.children[i]):
            return True
    return goal == top


cdef double first_agreed(Search s, list prospects, Policy policy, double start) except -1:
    """The first time from `start` that no opening or running bound puts off, or INFINITY.

    Unless it is INFINITY, the search is left begun for the last prospect's plan.
    """
    cdef double agreed = NEVER
    cdef Prospect prospect = prospects[0]
    while start != agreed and start != INFINITY:
        agreed = start
        for prospect in prospects:
            begin_search(s, prospect.plan, policy)
            for running in prospect.running_bounds:
                start = first_to_add_up(s, prospect.plan, running, start)
            for opening in prospect.openings:
                start = first_opening(s, prospect.plan, opening, start)
    return start if is_in_time(s, prospect.plan, start) else INFINITY


cdef int recompute_present(Search s, Plan plan, RunningBound running) except -1:
    """Give a new running bound the yields that its cells have now, and say what gaps it wants."""
    cdef const Goal* goal = running.bound.goal
    cdef Stream* nodes = stream_of(s, goal) + 1
    cdef Candidate node
    cdef Goal anywhere = goal[0]
    cdef bint is_node = running.on_nodes and not (goal.inner or s.graph.types[goal.type].pooled)
    set_view(s, AT_PRESENT, s.graph.clock, end_of(s.graph, plan, s.graph.clock))
    if running.on_nodes:
        anywhere.anywhere = True
        open_stream(s, nodes, &anywhere, ANY_NODE if goal.inner else goal.type, WORLD)
        while next_candidate(s, nodes, &node):
            invalidate_cell(running, node.row)
    recompute_stale(s, running)
    running.wanted = gap_wanted(s, goal, is_node and goal.mode != SHARED or s.policy.whole_nodes)
    running.trusts_gaps = is_node and running.bound.gang is None
    running.trusts_gaps &= not (s.is_limited or s.has_fractions or s.has_requirements)
    return 0


cdef double first_to_add_up(Search s, Plan plan, RunningBound running, double start) except -1:
    """The first time from `start` at which a running bound has enough, or INFINITY."""
    while is_in_time(s, plan, start):
        while next_visit(s, plan, running) <= start:
            pay_visit(s, plan, running)
        if running.total >= running.enough:
            if confirm_total(s, running, start, end_of(s.graph, plan, start)):
                return start
        start = next_visit(s, plan, running)
    return INFINITY


cdef inline double next_visit(Search s, Plan plan, RunningBound running) except -1:
    """The time of a running bound's next visit, or INFINITY if the agenda has no more for it."""
    if running.visits_paid == running.visited.used:
        list_visits(s, plan, running)
    return running.visits[running.visits_paid].time if running.visited.used else INFINITY


cdef int list_visits(Search s, Plan plan, RunningBound running) except -1:
    """List a running bound's next few visits, passing over the gaps that are too small for it."""
    cdef Agenda agenda = s.graph.agenda
    cdef const Event* ends = agenda.ends.at
    cdef int32_t i = running.ends_seen, fetched = 0
    cdef const JobGaps* gaps
    running.visits_paid = running.visited.used = 0
    while i < agenda.ends.used and running.visited.used < VISITS_AT_ONCE:
        if ends[i].time >= s.deadline:
            break
        if i + 16 < agenda.ends.used:
            will_read(&agenda.gaps[ends[i + 16].value])
            will_read(&agenda.gaps[ends[i + 16].value].at)
        gaps = &agenda.gaps[ends[i].value]
        if not (running.is_local and gaps.is_known) or is_wide_enough(
            &gaps.widest, &running.wanted, length_from(s.graph, plan, ends[i].time)
        ):
            if not gaps.is_known and i >= fetched:
                fetched = min(i + JOBS_AT_ONCE, agenda.ends.used)
                fetch_jobs(s.graph, &ends[i], fetched - i)
            list_visits_of_end(s, plan, running, ends[i])
        i += 1
    running.ends_seen = i
    return 0


cdef inline double length_from(State g, Plan plan, double start) noexcept:
    """How long a plan's window is, or if the graph would expire first, how long that leaves."""
    return min(start + plan.duration, g.expires_at) - start


cdef int list_visits_of_end(Search s, Plan plan, RunningBound running, Event end) except -1:
    """List the visits that one job's end calls for: to each of its gaps that may do, or to all."""
    cdef const Job* job = &s.graph.job_table[end.value]
    if job.state == VACANT or expected_end(s.graph, job) != end.time or end.time <= s.graph.clock:
        return 0
    if not running.is_local:
        return add_visit(running, Visit(time=end.time, job=end.value, gap=NONE), WORLD)
    cdef JobGaps* gaps = gaps_of(s.graph, end.value)
    cdef double length = length_from(s.graph, plan, end.time)
    cdef int32_t i, listed = running.visited.used
    for i in range(gaps.used):
        if is_wide_enough(&gaps.at[i], &running.wanted, length):
            add_visit(running, Visit(time=end.time, job=end.value, gap=i), gaps.at[i].node)
    if listed == running.visited.used:
        sum_up_gaps(gaps)  # some have narrowed since that was last done
    return 0


cdef inline int add_visit(RunningBound running, Visit visit, int32_t node) except -1:
    grow(&running.visits, &running.visit_capacity, running.visited.used + 1, sizeof(Visit))
    running.visits[running.visited.used] = visit
    return append_row(&running.visited, node)


cdef int pay_visit(Search s, Plan plan, RunningBound running) except -1:
    """Recompute the cells of a running bound's next visit. Its gap may turn out too small."""
    cdef Visit visit = running.visits[running.visits_paid]
    cdef int32_t node = running.visited.at[running.visits_paid]
    cdef JobGaps* gaps = &s.graph.agenda.gaps[visit.job]
    running.visits_paid += 1
    cdef int32_t paid = running.visits_paid
    look_ahead(s.graph, &running.visited.at[paid], running.visited.used - paid)
    set_view(s, IN_FUTURE, visit.time, end_of(s.graph, plan, visit.time))
    s.next_booking = INFINITY
    if visit.gap == NONE:
        invalidate_job(s.graph, running, visit.job)
    elif not is_allowed(s, node) or narrow_gap(s, gaps, &gaps.at[visit.gap], &running.wanted):
        return 0
    elif running.trusts_gaps:
        return record_yield(s, running, record_of(running, node), gives=1)
    else:
        invalidate_around(s.graph, running, node)
    return recompute_stale(s, running)


cdef void distrust_gaps(RunningBound running) noexcept:
    """After a false start, have a running bound ask each node, those that it has counted too."""
    cdef int32_t i
    for i in range(running.giving.used if running.trusts_gaps else 0):
        running.yields[running.yield_of[running.giving.at[i]]].until = NEVER
    running.trusts_gaps = False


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


cdef int narrow_search(Search s, Plan plan, list openings, list running_bounds) except -1:
    """Keep the next search to the regions, or else the nodes, that were found to give something."""
    cdef Opening opening
    cdef RunningBound running
    for opening in openings if plan.goals.width == 1 else ():
        if opening.region_type != NONE:
            list_open_regions(opening, &s.regions)
            if plan.gang is None:
                shortlist_rows(s, &s.graph.types[opening.region_type], &s.regions)
            return 0
    if plan.goals.contended or plan.gang is not None and plan.gang.leader is not None:
        return 0
    cdef Bound sole = sole_node_bound(s.graph, plan.goals)
    for running in running_bounds:
        if running.on_nodes and sole is not None and running.bound.goal == sole.goal:
            return shortlist_rows(s, &s.graph.types[NODE_TYPE], &running.giving)
    return 0


cdef int shortlist_rows(Search s, TypeTable* table, const RowList* rows) except -1:
    """Let a table's index offer the matcher only some rows."""
    cdef Index* index = index_of(s.graph, table, s.policy.order)
    cdef int32_t i
    grow(&s.shortlisted, &s.allowed_capacity, index.used, sizeof(uint32_t))
    memset(s.shortlisted, 0, index.used * sizeof(uint32_t))
    for i in range(rows.used):
        mark_path(index, s.shortlisted, s.rows[rows.at[i]].tally_index)
    s.shortlist = index
    return 0

# The earliest start of a request that doesn't fit now.
#
# A request can only come to fit when some job ends. So each of its gauges goes down the agenda,
# judging the cells that each job leaves, and skipping the ends that are known to lead nowhere. The
# total that it keeps may be too high, since the window slides into later bookings, so a total that
# seems enough is confirmed. The matcher runs only at a time that every gauge agrees on.

from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memset


cdef bint fits_later(State g, Plan plan, Policy policy, double after) except -1:
    """Find the first fit after a time at which there is none."""
    if not fits_at(g, plan, policy, IF_IDLE, after):
        return False
    begin_search(g, plan, policy)
    cdef Agenda agenda = agenda_of(g)
    cdef list gauges = gauges_for(g, plan, agenda.spare_gauges, False)
    cdef Gauge gauge
    cdef double agreed, start = after
    cdef bint fits = False
    for gauge in gauges:
        judge_present(g, plan, gauge)
    while not fits and (start := agenda.ends.first_after(start)) != INFINITY:
        begin_search(g, plan, policy)
        agreed = NEVER
        while agreed != start != INFINITY:
            agreed = start
            for gauge in gauges:
                start = first_to_add_up(g, plan, gauge, start)
        if start == INFINITY or end_of(g, plan, start) == NEVER:
            break
        if gauges and is_one_probe(g, plan) and plan.gang is None:
            sift_nodes(g, gauges[0])
        fits = fits_at(g, plan, policy, IN_FUTURE, start)
        g.search.sifted = False
    agenda.spare_gauges += gauges
    return fits


cdef int judge_present(State g, Plan plan, Gauge gauge) except -1:
    cdef const Goal* goal = gauge.probe.goal
    cdef Stream* nodes = stream_of(g, goal) + 1
    cdef Candidate node
    set_view(g, AT_PRESENT, g.clock, end_of(g, plan, g.clock))
    if gauge.on_nodes:
        open_stream(g, nodes, goal, ANY_NODE if goal.inner or not goal.at_top else goal.type, WORLD)
        while next_candidate(g, nodes, &node):
            disturb(gauge, node.row)
    judge_stale(g, gauge)
    if gauge.is_local:
        cells = None if plan.gang is None else (plan.gang.within, plan.gang.slices, plan.gang.homes)
        kind = kind_of_goal(goal if plan.gang is None else plan.goals)
        gauge.dead_ends = dead_ends_of(g, (kind, cells, plan.filter, g.search.policy.whole_nodes))
    return 0


cdef double first_to_add_up(State g, Plan plan, Gauge gauge, double start) except -1:
    """The first time from `start` at which a gauge has enough, or INFINITY."""
    cdef Events ends = g.agenda.ends
    while start != INFINITY and end_of(g, plan, start) != NEVER:
        while skip_dead_ends(g, plan, gauge, ends) <= start:
            judge_end(g, plan, gauge, ends.at[gauge.ends_seen])
            gauge.ends_seen += 1
        if gauge.total >= gauge.enough and confirm(g, gauge, start, end_of(g, plan, start)):
            return start
        start = skip_dead_ends(g, plan, gauge, ends)
    return INFINITY


cdef inline double skip_dead_ends(State g, Plan plan, Gauge gauge, Events ends) noexcept:
    """Returns the time of the next end that may matter, or INFINITY."""
    cdef const DeadEnd* known = NULL if gauge.dead_ends is None else gauge.dead_ends.at
    cdef const Event* end
    cdef int32_t i
    for i in range(gauge.ends_seen, ends.used):
        end = &ends.at[i]
        if known == NULL or known[end.value].version != g.job_table[end.value].version:
            break
        if known[end.value].until > end.time + plan.duration or g.horizon < known[end.value].until:
            break
    else:
        i = ends.used
    gauge.ends_seen = i
    return INFINITY if i == ends.used else ends.at[i].time


cdef int judge_end(State g, Plan plan, Gauge gauge, Event end) except -1:
    cdef Job* job = &g.job_table[end.value]
    cdef double until = end_of(g, plan, end.time)
    cdef int32_t i, cells
    if job.standing == VACANT or expected_end(g, job) != end.time or end.time <= g.clock:
        return 0
    disturb_by_job(g, gauge, end.value)
    set_view(g, IN_FUTURE, end.time, until)
    cells = gauge.stale.used
    if judge_stale(g, gauge) or gauge.dead_ends is None:
        return 0
    # Most often the next job starts at once, so that no window at all would do.
    if gauge.dead_ends.at[end.value].version != job.version:
        set_view(g, IN_FUTURE, end.time, nextafter(end.time, INFINITY))
        for i in range(cells):
            if cell_yield(g, gauge.probe, gauge.stale.at[i].row):
                break
        else:
            until = end.time
    gauge.dead_ends.at[end.value] = DeadEnd(until, job.version)
    job.reach = max(job.reach, until)
    return 0


cdef bint confirm(State g, Gauge gauge, double start, double end) except -1:
    """Judge again the cells that have a booking which the window now reaches."""
    cdef Picks* giving = &gauge.giving
    cdef Outlook* outlook
    cdef int32_t i = 0
    set_view(g, IN_FUTURE, start, end)
    while i < giving.used and gauge.total >= gauge.enough:
        outlook = &gauge.outlooks[gauge.outlook_of[giving.at[i].row]]
        if outlook.gives and (end <= outlook.until or judge(g, gauge, outlook)):
            i += 1
        else:
            giving.used -= 1
            giving.at[i], outlook.is_giving = giving.at[giving.used], False
    return gauge.total >= gauge.enough


cdef int sift_nodes(State g, Gauge gauge) except -1:
    """Let the index offer the matcher only the nodes that give something."""
    cdef Search* search = &g.search
    cdef Index* index = index_of(g, &g.types[NODE_TYPE], search.policy.order)
    cdef int32_t i, place
    grow(&search.sieve, &search.sieve_room, index.used, sizeof(uint32_t))
    memset(search.sieve, 0, index.used * sizeof(uint32_t))
    for i in range(gauge.giving.used):
        place = index.places[g.rows[gauge.giving.at[i].row].seat]
        while place != NONE:
            search.sieve[place // FANOUT] |= bit_at(place % FANOUT)
            place = index.blocks[place // FANOUT].place
    search.sifted = True
    return 0

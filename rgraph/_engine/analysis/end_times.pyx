# The agenda: the jobs in the order of their ends, and the gaps that each leaves on its nodes. Its
# records are in store/invalidation.pyx.
#
# It is made by the first search for a later start, and dropped when nobody has searched for a
# while, so a graph that doesn't plan ahead pays nothing for it.
#
# A gap is at most what one node has from a job's end, of the few types that requests have asked
# for. It starts boundless, and narrows whenever a search finds too little there, so that it keeps
# away any later request that needs as much. Further bookings or outages only make it too generous.
# Whatever could make it too mean calls `invalidate_row` or `invalidate_between`.

from libc.math cimport INFINITY
from libc.stdint cimport INT16_MAX, int16_t, int32_t, int64_t
from libc.string cimport memset


cdef struct GapWanted:
    # The least that a gap must have for a node to give one of some goal.
    int used  # how many types it wants
    int places[GAP_TYPES]  # where each is in Agenda.types
    int16_t units[GAP_TYPES]  # and how much of it, made `coarse`
    bint is_idle


cdef Agenda agenda_of(State g):
    """The graph's agenda, made or brought up to date, with every job's expected end in order."""
    cdef Agenda agenda = g.agenda
    cdef int32_t j
    if agenda is None or agenda.ends.used > 2 * len(g.job_indexes) + PATIENCE:
        agenda = Agenda.__new__(Agenda)
        grow_zeroed(&agenda.gaps, &agenda.capacity, len(g.job_ids), sizeof(JobGaps))
        for j in g.job_indexes.values():
            agenda.new.add(g.job_table[j].end, j)
    agenda.ends.merge(agenda.new)
    g.agenda, agenda.invalidated.row = agenda, NONE
    retime_overdue(g, agenda.ends)
    return agenda


cdef void retime_overdue(State g, Events ends) noexcept:
    """Move the ends of overdue jobs to a second from now, when they are next expected."""
    cdef const Job* job
    cdef int32_t i = 0
    while i < ends.used and ends.at[i].time <= soon(g):
        job = &g.job_table[ends.at[i].value]
        if job.state != VACANT and job.end <= g.clock:
            if ends.at[i].time != expected_end(g, job) and job.state != DOWNTIME:
                ends.at[i].time = expected_end(g, job)
                forget_gaps(g, ends.at[i].value)
        i += 1
    sort_items(ends.at, i, sizeof(Event), by_time)


cdef GapWanted gap_wanted(Search s, const Goal* goal, bint must_be_idle) noexcept:
    """What a goal wants of a gap. The agenda takes up the types that it needs, while it can."""
    cdef Agenda agenda = s.graph.agenda
    cdef GapWanted wanted
    cdef int i, place, type
    wanted.used, wanted.is_idle = 0, must_be_idle
    for i in range(goal.need_count):
        place, type = 0, goal.needs[i].type
        while place < GAP_TYPES and agenda.types[place] not in (type, WORLD):
            place += 1
        if place < GAP_TYPES and type != WORLD and not s.graph.types[type].is_node:
            agenda.types[place], wanted.places[wanted.used] = type, place
            wanted.units[wanted.used] = coarse(goal.needs[i].units)
            wanted.used += 1
    return wanted


cdef inline bint is_wide_enough(const Gap* gap, const GapWanted* wanted, double length) noexcept:
    """False if a gap shows that its node has too little for a window of some length."""
    cdef int i, place
    for i in range(wanted.used):
        place = wanted.places[i]
        if gap.lasting[place] < wanted.units[i]:
            if gap.falls_after[place] < length or gap.at_once[place] < wanted.units[i]:
                return False
    return not wanted.is_idle or gap.idle_for >= length


cdef JobGaps* gaps_of(State g, int32_t j) except NULL:
    """A job's gaps. Unless they are known, each of its nodes gets one that keeps nobody away."""
    cdef JobGaps* gaps = &g.agenda.gaps[j]
    cdef int32_t r, node, h = g.job_table[j].holds
    if gaps.is_known:
        return gaps
    gaps.used, gaps.reach = 0, expected_end(g, &g.job_table[j])
    while h != NONE:
        r = g.holds[h].pick.row
        if not g.holds[h].pick.bits:
            pass
        elif g.rows[r].flags & (NODE | INNER):
            add_gap(gaps, enclosing(g, r, NODE))
        elif not is_under_own_hold(g, r, j):
            node = r
            while (node := next_node(g, node, r)) != NONE:
                add_gap(gaps, node)
        h = g.holds[h].next_of_job
    gaps.is_known = True
    sum_up_gaps(gaps)
    return gaps


cdef inline bint is_under_own_hold(State g, int32_t r, int32_t j) noexcept:
    """Whether a job also holds a row's parent, whose nodes then include the row's."""
    return vertices_held_by(g, g.rows[r].parent, j) != 0


cdef inline int add_gap(JobGaps* gaps, int32_t node) except -1:
    """Give a node a boundless gap, unless the last one is its own."""
    cdef int i
    if gaps.used and gaps.at[gaps.used - 1].node == node:
        return 0
    grow(&gaps.at, &gaps.capacity, gaps.used + 1, sizeof(Gap))
    cdef Gap* gap = &gaps.at[gaps.used]
    gap.node, gap.idle_for = node, INFINITY
    for i in range(GAP_TYPES):
        gap.at_once[i] = gap.lasting[i] = INT16_MAX
        gap.falls_after[i] = 0
    gaps.used += 1
    return 0


cdef bint narrow_gap(Search s, JobGaps* gaps, Gap* gap, const GapWanted* wanted) except -1:
    """If a node has less than is wanted in the search's window, record that and return True.

    The window must start at the end of the gap's job.
    """
    cdef int64_t units
    cdef int i
    if s.is_limited or s.rows[gap.node].flags & POOL:
        return False  # other searches may see more of it
    s.last_booking = NEVER
    if not is_open_to_any(s, gap.node):
        for i in range(GAP_TYPES):
            note_shortage(s, gaps, gap, i, units=0)
    elif not wanted.is_idle or is_vacant(s, gap.node):
        for i in range(wanted.used):
            s.last_booking = NEVER
            units = unheld_under(s, gap.node, s.graph.agenda.types[wanted.places[i]])
            if coarse(units) < wanted.units[i]:
                note_shortage(s, gaps, gap, wanted.places[i], units)
                return True
        return False
    gap.idle_for = min(gap.idle_for, until_last_booking(s, gaps))
    return True


cdef inline bint is_open_to_any(Search s, int32_t node) noexcept:
    """Whether a node is up, and nobody holds it or an ancestor in the search's window."""
    return up_vertices(s.graph, &s.rows[node]) and not is_held_at_or_above(s, node)


cdef inline float until_last_booking(Search s, JobGaps* gaps) noexcept:
    """How long a window must be to meet the bookings just seen, on which gaps now depend."""
    gaps.reach = max(gaps.reach, s.last_booking)
    return rounded_up(s.last_booking - s.window.start) if s.last_booking > s.window.start else 0


cdef inline void note_shortage(
    Search s, JobGaps* gaps, Gap* gap, int place, int64_t units
) noexcept:
    """Record what is left of one type in any window that meets the bookings just seen."""
    gap.lasting[place], gap.falls_after[place] = coarse(units), until_last_booking(s, gaps)
    if gap.falls_after[place] == 0:
        gap.at_once[place] = gap.lasting[place]


cdef int64_t unheld_under(Search s, int32_t r, int type) except -1:
    """The units of a type under a row that nobody holds, or blocks, in the search's window."""
    cdef int64_t units = 0
    cdef const Row* row
    r = s.rows[r].first
    while r != NONE:
        row = &s.rows[r]
        if row.type == type and row.flags & POOL:
            units += usable_units(s, r)
        elif row.type == type:
            units += popcount(usable_vertices(s, r)) * size_of(s.graph, r)
        if row.first != NONE and (row.holds == NONE and not s.graph.debts or usable_vertices(s, r)):
            units += unheld_under(s, r, type)
        r = row.next
    return units


cdef void sum_up_gaps(JobGaps* gaps) noexcept:
    """Make a job's widest gap as wide, in each respect, as any of its nodes'."""
    cdef Gap* widest = &gaps.widest
    cdef const Gap* gap
    cdef int32_t n
    cdef int i
    memset(widest, 0, sizeof(Gap))
    for n in range(gaps.used):
        gap = &gaps.at[n]
        widest.idle_for = max(widest.idle_for, gap.idle_for)
        for i in range(GAP_TYPES):
            widest.at_once[i] = max(widest.at_once[i], gap.at_once[i])
            widest.lasting[i] = max(widest.lasting[i], gap.lasting[i])
            widest.falls_after[i] = max(widest.falls_after[i], gap.falls_after[i])

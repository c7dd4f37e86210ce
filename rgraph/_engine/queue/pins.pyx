# Promises and their pins: making, moving and withdrawing them.
#
# The matcher knows of promises only by their pins, so they are all pinned before it is asked about
# the future. A job that the pins keep out may still start if they can be moved out of its way. To
# find every such way would be too dear, so only the policy's choice is tried, within a budget.

from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int32_t, int64_t


cdef enum:
    # Effort is counted in holds that are lifted. A search of so many rows counts as one.
    ROWS_PER_HOLD = 64
    MOVING_EFFORT = 8192  # about 2 ms: what a pass may spend on moves that come to nothing


cdef int set_promise(Walk w, Entry entry, double start) except -1:
    """Promise a start to a job that has none. It has no pin yet."""
    log_entry(w.line, entry)
    record_promise(w.line, entry, start)
    return count_promise(w, entry, 1)


cdef int withdraw(Walk w, Entry entry) except -1:
    """Take back a job's promise, with any pin."""
    unpin(w, entry)
    drop_claim(w, entry)
    count_promise(w, entry, -1)
    log_entry(w.line, entry)
    return record_promise(w.line, entry, NEVER)


cdef int take_fit(Walk w, Entry entry, Plan plan, JobState state) except -1:
    """Give a job the fit that was just found, as its pin or to run on, with its ranges widened."""
    if entry is w.turn:
        plan = fit_within_quota(w, entry, plan)
    elif has_range_of_members(plan) and (w.quotas is None or not w.quotas.keys):
        plan = widen_fit(w.search, entry.request, w.policy)
    return commit_fit(w, entry, plan, state)


cdef int commit_fit(Walk w, Entry entry, Plan plan, JobState state) except -1:
    cdef State g = w.graph
    cdef Search s = w.search
    cdef PlacedGang placed = None
    if plan.gang is not None or plan.parts is not None:
        placed = new_placed_gang(entry.request, sizes_of(plan), new_idset(), w.policy.whole_nodes)
    cdef Job record = job_for_fit(s, plan)
    record.state, record.duration, record.is_queued = state, entry.limit, True
    cdef int32_t j = commit_job(g, entry.job, record, labels_of_fit(s, plan), &s.picks, placed)
    log_entry(w.line, entry)
    entry.standing.job_serial = g.job_table[j].serial
    entry.standing.pinned_in, entry.standing.pinned_holds = w.line.era, s.picks.used
    entry.standing.checked_at = 0
    return 0


cdef inline Plan fit_at(Walk w, Plan first, double start, double limit):
    """The variant that fits for some time from a start that is not past, or None."""
    cdef View view = AT_PRESENT if start == w.graph.clock else IN_FUTURE
    cdef double end = end_after(w.graph, start, limit)
    return first_to_fit_in(w.search, first, w.policy, view, start, end)


cdef Plan fits_before(Walk w, Entry entry, double earliest, double deadline, bint or_at):
    """A job's plan, if it has a start after one time, or at it, and before another; else None."""
    cdef Search s = w.search
    cdef Plan plan = plan_for(w.graph, entry.request)
    s.deadline = deadline
    cdef bint fits = any_fits_later(s, plan, w.policy, earliest, or_at)
    s.deadline = INFINITY
    return plan if fits else None


cdef double pin_between(Walk w, Entry entry, double earliest, double deadline) except -2:
    """Pin a job's first start that is after now and in a span. Returns that, or INFINITY."""
    cdef Plan plan = fits_before(w, entry, earliest, deadline, or_at=earliest > w.graph.clock)
    if plan is None:
        return INFINITY
    cdef double start = w.search.window.start
    take_fit(w, entry, plan, RESERVED)
    return start


cdef inline int64_t effort_of_pin(State g) noexcept:
    return 1 + g.row_count // ROWS_PER_HOLD


cdef bint pin(Walk w, Entry entry) except -1:
    """Find resources for a promise, around the other pins. Returns whether there were any."""
    cdef double start = entry.standing.promise
    if is_hopeless(w, entry.job_class) or w.graph.job_indexes.get(entry.job, NONE) != NONE:
        return False
    cdef Plan plan = prepare_search(w, entry.job_class)
    w.effort += effort_of_pin(w.graph)
    if start > w.graph.clock:
        plan = fits_before(w, entry, start, nextafter(start, INFINITY), or_at=True)
    else:
        plan = fit_at(w, plan, w.graph.clock, entry.limit)
    if plan is None or is_fit_beyond_claim(w, entry):
        return False
    take_fit(w, entry, plan, RESERVED)
    return True


cdef int unpin(Walk w, Entry entry) except -1:
    cdef int32_t j = job_of(w.graph, entry)
    if j != NONE:
        log_entry(w.line, entry)
        close_job(w.graph, j)
        entry.standing.job_serial = 0
    return 0


cdef int unpin_all(Walk w) except -1:
    for entry in w.line.promised:
        unpin(w, entry)
    w.line.may_lack_pins = True
    return 0


cdef inline int pin_all(Walk w) except -1:
    """Pin each promise that has no pin, as far as that can be done."""
    if w.line.may_lack_pins:
        loose = [entry for entry in w.line.promised if job_of(w.graph, entry) == NONE]
        pin_some(w, loose, UNLIMITED)
        w.line.may_lack_pins = False
    return 0


cdef list by_start(list entries):
    cdef Entry entry
    return [each[1] for each in sorted([(entry.standing.promise, entry) for entry in entries])]


cdef bint pin_some(Walk w, list entries, int64_t budget) except -1:
    """Pin some promises, and return whether it pinned them all.

    If need be, and the walk's effort would stay in a budget, it makes all the pins again.
    """
    cdef Entry entry
    cdef list left = [entry for entry in by_start(entries) if not pin(w, entry)]
    if not left:
        return True
    cdef list pinned = [entry for entry in w.line.promised if job_of(w.graph, entry) != NONE]
    if not pinned or w.effort + len(pinned) * effort_of_pin(w.graph) > budget:
        return False
    cdef Savepoint before = savepoint(w.graph)
    for entry in pinned:
        unpin(w, entry)
    for entry in by_start(pinned + left):
        if not pin(w, entry):
            roll_back(w.graph, &before)
            return False
    return True


cdef bint is_intact(State g, int32_t j) noexcept:
    """Whether all that a pin was given is still there, and up."""
    cdef int32_t h = g.job_table[j].holds
    while h != NONE and can_give(g, &g.holds[h].pick):
        h = g.holds[h].next_of_job
    return h == NONE and not g.job_table[j].damaged


cdef bint is_pin_sound(Walk w, Entry entry, int32_t j) except -1:
    """Whether a pin is as it was made, in the same cluster, and no usage has been put on it."""
    cdef State g = w.graph
    cdef Window window = settled_window(g.job_table[j].start, g.job_table[j].end, own=j)
    if entry.standing.pinned_in != w.line.era or g.debts:
        return False
    if window.end != end_after(g, entry.standing.promise, entry.limit):
        return False
    cdef Selection held = holds_of(g, j)
    if held.picks.used != entry.standing.pinned_holds:
        return False
    merge_rows(g, &held.picks)
    return not find_rivals(g, &window, &held.picks)


cdef bint may_pass_by_moving(Walk w, JobClass job_class, double end) except -1:
    """Whether it would be worth moving pins for a job that is to run from now until a time."""
    cdef Entry entry
    if w.effort > MOVING_EFFORT:
        return False
    for entry in w.line.promised:
        if entry.standing.promise < end:
            return counts_allow(w, job_class, end)
    return False


cdef bint has_room_for_an_instant(Walk w, JobClass job_class) except -1:
    """If not, no job of the class can start, whatever is promised for later."""
    cdef Plan plan = prepare_search(w, job_class)
    if fit_at(w, plan, w.graph.clock, limit=0) is not None:
        return True
    refuse(&job_class.no_room, w.line.epoch, 0)
    return False


cdef bint start_by_moving(Walk w, Entry entry, Spare spare) except -1:
    """Start a job as if there were no pins, if every promise can then have one again."""
    cdef State g = w.graph
    cdef double end = end_after(g, g.clock, entry.limit)
    cdef int64_t effort = w.effort
    cdef dict lifted = {}
    cdef list displaced = []
    cdef Selection held
    cdef Entry other
    cdef int32_t j
    cdef Savepoint before = begin_trial(w.line)
    for other in w.line.promised:
        if other.standing.promise < end and (j := job_of(g, other)) != NONE:
            lifted[other] = held = lift_promise(g, j)
            w.effort += held.picks.used
    if start_around_pins(w, entry, spare):
        for other, held in lifted.items():
            if not put_back_promise(g, job_of(g, other), held):
                displaced.append(other)
        if pin_some(w, displaced, MOVING_EFFORT):
            w.effort = effort
            if displaced:
                note_more_room(w)
            return True
    undo_trial(w.line, &before)
    return False


cdef bint start_around_pins(Walk w, Entry entry, Spare spare) except -1:
    """Start a job if the matcher finds it room, in what is spare unless that is None."""
    cdef Plan plan = prepare_search(w, entry.job_class)
    if spare is not None:
        limit_search(w.search, &spare.subtrees.picks)
    if fit_at(w, plan, w.graph.clock, entry.limit) is None:
        return False
    take_fit(w, entry, plan, RUNNING)
    return True

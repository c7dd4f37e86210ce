# When one waiting job can start: now, at a time to be promised, after some job with no limit, or
# never. Counting comes first, and the matcher is asked only what that leaves open.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t


cdef inline bint cannot_start(Walk w, JobClass job_class, double limit) except -1:
    """True if it takes no search to see that a job can't start now."""
    if is_hopeless(w, job_class) or is_refused(w.graph, &job_class.no_room, w.line.epoch, limit):
        return True
    if lacks_free_units(w.graph, job_class):
        refuse(&job_class.no_room, w.line.epoch, 0)
        return True
    return False


cdef bint start_now(Walk w, Entry entry, bint is_unlikely=False) except -1:
    """Start a job that has no promise, if that breaks nobody's. Returns whether it did."""
    cdef JobClass job_class = entry.job_class
    cdef double end = end_after(w.graph, w.graph.clock, entry.limit)
    if end == NEVER or lacks_free_units(w.graph, job_class):
        return False
    if not find_room(w, entry, end, is_unlikely):
        refuse(&job_class.no_room, w.line.epoch, entry.limit)
        return False
    note_started(w, entry)
    return True


cdef bint find_room(Walk w, Entry entry, double end, bint is_unlikely) except -1:
    """The search of `start_now`. If it succeeds, the job is running in the graph."""
    cdef JobClass job_class = entry.job_class
    cdef Availability profile
    cdef Spare spare = None
    if is_barred(w, entry.limit):
        if (spare := spare_for(w, job_class)) is None:
            return False
    elif w.line.promised and (profile := exact_availability(w, job_class)) is not None:
        if not lasts_until(profile, job_class, end):
            return False
        unpin_all(w)
        return start_around_pins(w, entry, None)
    pin_all(w)
    cdef bint may_move = may_pass_by_moving(w, job_class, end)
    # What has no room for an instant needs no other search, and nor does the rest of its class.
    if may_move or is_unlikely:
        if not has_room_for_an_instant(w, job_class):
            return False
    if start_around_pins(w, entry, spare):
        return True
    if w.search.exact_steps and is_impossible(w, job_class):  # so that it is not searched again
        return False
    return may_move and start_by_moving(w, entry, spare)


cdef int note_started(Walk w, Entry entry) except -1:
    """Account for a job that the walk has just started."""
    count_start(w, entry.job_class, end_after(w.graph, w.graph.clock, entry.limit))
    w.started.append(entry)
    entry.started_in = w.serial
    cdef Charge charge = move_to_started(w.line, entry)
    return 0 if charge is None else count_in_tables(w, charge, 1)


cdef int note_started_by_caller(LineState line, Entry entry) except -1:
    forget_victims(line, entry)
    move_to_started(line, entry)
    return delete_item(line.graph, line.graph.started_promises, entry.standing.job_serial)


cdef Charge move_to_started(LineState line, Entry entry):
    """Returns what it has charged the job, if the line has Quotas and the job still runs."""
    log_entry(line, entry)
    record_promise(line, entry, NEVER)
    unlist_entry(line, entry)
    set_item(line.graph, line.started, entry.job, entry)
    cdef int32_t j = NONE if line.quotas is None else job_of(line.graph, entry)
    return None if j == NONE else charge_job(line, j)


cdef double book(Walk w, Entry entry, double earliest) except -2:
    """Start a job, or promise it the earliest start that keeps the other promises.

    Returns that start, which is now only if it has started. It is INFINITY if the job waits for one
    with no limit, and NEVER if it is stuck.
    """
    cdef JobClass job_class = entry.job_class
    cdef double start = INFINITY
    if is_hopeless(w, job_class) or w.graph.job_indexes.get(entry.job, NONE) != NONE:
        return NEVER
    if is_refused(w.graph, &job_class.shut_out, w.line.era, entry.limit):
        return NEVER
    if not is_refused(w.graph, &job_class.no_time, w.line.epoch, entry.limit):
        if earliest == w.graph.clock and not cannot_start(w, job_class, entry.limit):
            if start_now(w, entry):
                return earliest
        start = promise_later(w, entry, earliest, deadline=INFINITY)
    return start if start != INFINITY else wait_without_start(w, entry)


cdef double book_again(Walk w, Entry entry, double earliest) except -2:
    """As `book`, for a job that has a promise. If it can, it is started no later than that."""
    cdef State g = w.graph
    cdef double start, due = max(entry.standing.promise, g.clock)
    cdef Selection held = None
    cdef int32_t j
    cdef bint is_counted = exact_availability(w, entry.job_class) is not None
    if is_barred(w, entry.limit) or not is_counted:
        pin_all(w)
        held = None if (j := job_of(g, entry)) == NONE else holds_of(g, j)
    if stands_as_it_is(w, entry, earliest, is_counted):
        return due
    withdraw(w, entry)
    if is_hopeless(w, entry.job_class) or g.job_indexes.get(entry.job, NONE) != NONE:
        return NEVER
    if earliest == g.clock and start_now(w, entry, is_unlikely=due > g.clock):
        return g.clock
    if held is not None:
        if (start := promise_later(w, entry, earliest, deadline=due)) != INFINITY:
            return start
        if return_to_pin(w, entry, held, due):
            return due
    start = promise_later(w, entry, earliest, deadline=INFINITY)
    return start if start != INFINITY else wait_without_start(w, entry)


cdef bint stands_as_it_is(Walk w, Entry entry, double earliest, bint is_counted) except -1:
    """True if a job's promise can be kept as it was planned, and it has no earlier start.

    Most promises do in most passes, so the pin is only lifted for this, and not made again.
    """
    cdef State g = w.graph
    cdef double due = entry.standing.promise
    cdef int32_t j = job_of(g, entry)
    if due < soon(g) or is_barred(w, entry.limit) or is_hopeless(w, entry.job_class):
        return False
    if not (is_counted if j == NONE else is_pin_sound(w, entry, j)):
        return False
    earliest = first_by_counts(w, entry, earliest)
    if is_counted or earliest >= due:
        return earliest == due
    if earliest == g.clock and w.effort <= MOVING_EFFORT:
        if has_room_for_an_instant(w, entry.job_class):  # so it may start by moving other pins
            return False
    return not has_earlier_start(w, entry, j, earliest)


cdef bint has_earlier_start(Walk w, Entry entry, int32_t j, double earliest) except -1:
    """Whether a job fits around the other pins, from some time and before its own pin."""
    cdef Search s = w.search
    cdef Plan plan = prepare_search(w, entry.job_class)
    cdef set regions = regions_changed_for(w.line, entry, plan)
    cdef Savepoint before = begin_trial(w.line)
    if regions is None or is_pinned_in(w.graph, j, plan.gang.within, regions):
        lift_promise(w.graph, j)
    w.graph.phase, s.changed_regions = READING, regions
    plan = fits_before(w, entry, earliest, deadline=entry.standing.promise, or_at=True)
    s.changed_regions = None
    undo_trial(w.line, &before)
    if plan is None:
        entry.standing.checked_at = w.line.readings
    return plan is not None


cdef bint return_to_pin(Walk w, Entry entry, Selection held, double due) except -1:
    """Give a job the start and the resources that it was promised, if it still fits there.

    That is quicker than a search of the whole graph, and surer, as that may run out of steps.
    """
    cdef Plan plan = prepare_search(w, entry.job_class)
    limit_search(w.search, &held.picks)
    if not held.picks.used or fit_at(w, plan, due, entry.limit) is None:
        return False
    if due == w.graph.clock:
        take_fit(w, entry, plan, RUNNING)
        note_started(w, entry)
    else:
        take_fit(w, entry, plan, RESERVED)
        set_promise(w, entry, due)
    return True


cdef double promise_later(Walk w, Entry entry, double earliest, double deadline) except -2:
    """Promise a job that can't start now its first start from a time. Returns it, or INFINITY.

    A search looks only before the deadline.
    """
    cdef State g = w.graph
    cdef JobClass job_class = entry.job_class
    cdef Availability profile = None
    cdef double start = INFINITY
    if not is_barred(w, entry.limit):
        profile = exact_availability(w, job_class)
    if profile is not None:
        start = first_with_units(g, profile, entry, earliest)
        w.line.may_lack_pins = True
    if profile is None or start == g.clock:
        start = pin_earliest(w, entry, earliest, deadline)
    if start != INFINITY:
        set_promise(w, entry, start)
    elif deadline == INFINITY and earliest == g.clock:
        refuse(&job_class.no_time, w.line.epoch, entry.limit)
    return start


cdef double pin_earliest(Walk w, Entry entry, double earliest, double deadline) except -2:
    """Pin a job's first start from a time, and after now. Returns that, or INFINITY."""
    cdef Spare spare = None
    if is_barred(w, entry.limit) and (spare := spare_for(w, entry.job_class)) is None:
        return INFINITY
    if (earliest := first_by_counts(w, entry, earliest)) >= deadline:
        return INFINITY
    pin_all(w)
    prepare_search(w, entry.job_class)
    if spare is not None:
        limit_search(w.search, &spare.subtrees.picks)
    return pin_between(w, entry, earliest, deadline)


cdef double wait_without_start(Walk w, Entry entry) except -2:
    """INFINITY if a job for which no time works could start once others end, and else NEVER."""
    cdef JobClass job_class = entry.job_class
    if end_after(w.graph, w.graph.clock, entry.limit) == NEVER:
        return NEVER
    if is_impossible(w, job_class) or job_class.verdict == UNDECIDED:
        return NEVER
    if job_class.endless_in == w.line.walks or not is_shut_out(w, entry):
        return INFINITY
    refuse(&job_class.shut_out, w.line.era, entry.limit)
    return NEVER


cdef bint is_impossible(Walk w, JobClass job_class) except -1:
    """Whether it is certain that a class would not fit with all that is up idle."""
    cdef Search s = w.search
    if job_class.verdict == NOT_ASKED:
        plan = prepare_search(w, job_class)
        s.takes_least = True
        plan = first_to_fit_in(s, plan, w.policy, IF_IDLE, w.graph.clock, INFINITY)
        s.takes_least = False
        if w.quotas is not None:
            job_class.usual = new_amounts(w.quotas) if plan is None else amounts_of_fit(w)
        if plan is not None:
            job_class.verdict = POSSIBLE
        else:
            job_class.verdict = UNDECIDED if s.is_unsure else IMPOSSIBLE
    return job_class.verdict == IMPOSSIBLE


cdef bint is_shut_out(Walk w, Entry entry) except -1:
    """Whether maintenance windows would keep a job from ever starting, were there no other jobs."""
    cdef State g = w.graph
    cdef Search s = w.search
    cdef set starts = {g.clock}
    cdef double start, end
    cdef int32_t j
    if not (w.has_bookings and g.downtimes):
        return False
    grow(&s.assumed_released, &s.released_capacity, len(g.job_ids) + 1, sizeof(uint8_t))
    for j in range(len(g.job_ids)):
        s.assumed_released[j] = g.job_table[j].state != DOWNTIME
        if not s.assumed_released[j] and g.clock < g.job_table[j].end < INFINITY:
            starts.add(g.job_table[j].end)
    for start in sorted(starts, reverse=True):
        plan, end = prepare_search(w, entry.job_class), end_after(g, start, entry.limit)
        if first_to_fit_in(s, plan, w.policy, IF_RELEASED, start, end) is not None:
            return False
    return True

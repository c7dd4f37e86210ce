# Jobs: opening and closing them, and taking resources back from them.
#
# Reservations and maintenance windows are jobs too. The caller knows a job by its id, and the
# engine by its index in State.job_table, which is used again once the job has closed.

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from rgraph._errors import ConflictError, UnknownJobError


cdef inline int32_t job_index_of(State g, id) except -1:
    """The index of the job with an id. Raises UnknownJobError if there is none."""
    cdef int32_t j = g.job_indexes.get(id, NONE)
    if j == NONE:
        raise UnknownJobError(f"no job {quote(id)}")
    return j


cdef JobIndexes jobs_by_age(State g):
    """Each job's index by its id, the oldest first."""
    cdef int32_t j
    if g.jobs_are_shuffled:
        for _, j in sorted([(g.job_table[j].serial, j) for j in g.job_indexes.values()]):
            g.job_indexes.remove(j)
            g.job_indexes.add(g.job_ids[j], j)
        g.jobs_are_shuffled = False
    return g.job_indexes


cdef list ids_by_age(State g, bint of_windows):
    """The ids of the maintenance windows, or else of all other jobs, the oldest first."""
    cdef list ids = []
    cdef int32_t j = jobs_by_age(g).oldest
    while j != NONE:
        if (g.job_table[j].state == DOWNTIME) == of_windows:
            ids.append(g.job_ids[j])
        j = g.job_indexes.after(j)
    return ids


cdef inline object unused_job_id(State g, id):
    """The id for a new job: the one given, if it is free, or for None the next number."""
    if id is None:
        id = g.next_job
        while g.job_indexes.get(id, NONE) != NONE:
            g.next_job += 1
            id = g.next_job
    elif g.job_indexes.get(id, NONE) != NONE:
        raise ConflictError(f"job {quote(id)} already exists")
    return id


cdef inline Job new_job(double start, double end, JobState state) noexcept:
    """A job's record, with no holds, that is not yet in any graph."""
    cdef Job job
    memset(&job, 0, sizeof(Job))
    job.start, job.end, job.duration = start, end, end - start
    job.holds, job.state = NONE, state
    return job


cdef int32_t open_job(State g, id, Job job, const Picks* picks) except -1:
    """Record a new job with these holds, and return its index."""
    cdef int32_t i, j = len(g.job_ids) if g.spare_job == NONE else g.spare_job
    grow(&g.holds, &g.hold_capacity, g.hold_count + picks.used, sizeof(Hold))
    g.jobs_opened += 1
    insert_job(g, j, id, &job)
    g.job_table[j].serial = g.jobs_opened
    log_event(g, JOB_OPENED, j)
    for i in range(picks.used - 1, -1, -1):  # so that the list is in the picks' order
        link_hold(g, j, picks.at[i])
    flush_counts(g)
    return j


cdef inline int insert_job(State g, int32_t j, id, const Job* job) except -1:
    """Enter a job that has no holds. `j` must be the next index that is spare."""
    if j == g.spare_job:
        g.spare_job = g.job_table[j].holds
    else:
        grow(&g.job_table, &g.job_capacity, j + 1, sizeof(Job))
        g.job_ids.append(None)
        g.job_labels.append(None)
    g.job_table[j] = job[0]
    g.job_ids[j] = id
    g.job_indexes.add(id, j)
    count_job(g, job, 1)
    return note_end(g, j)


cdef void restore_job(State g, int32_t j, int64_t serial, bint is_queued) noexcept:
    """Give a job that has just been loaded what a journal keeps of it, and a snapshot doesn't."""
    cdef Job* job = &g.job_table[j]
    count_job(g, job, -1)
    job.serial, job.is_queued = serial, is_queued
    count_job(g, job, 1)


cdef inline void count_job(State g, const Job* job, int sign) noexcept:
    """Count a job into (1) or out of (-1) the graph's figures for bookings."""
    if job.state == RUNNING:
        return
    g.bookings += sign * is_booking(job)
    g.promises += sign * job.is_queued
    if job.state == DOWNTIME:
        g.downtimes += sign
        if not job.is_past:
            g.first_window_end = min(g.first_window_end, job.end)


cdef int close_job(State g, int32_t j) except -1:
    """Free all that a job holds and forget it. Debts then take what they can of that."""
    cdef Job* job = &g.job_table[j]
    while job.holds != NONE:
        if g.debts:
            note_nodes_to_settle(g, g.holds[job.holds].pick.row)
        unlink_hold(g, job.holds)
    flush_counts(g)
    if len(g.gangs):
        delete_item(g, g.gangs, j)
    if g.undo is not None:
        g.undo.objects.append((g.job_ids[j], g.job_labels[j]))
        log_change(g.undo, JOB_CLOSED, j).job = job[0]
    delete_job(g, j)
    return settle_debts(g)


cdef inline int delete_job(State g, int32_t j) except -1:
    """Forget a job that has no holds."""
    cdef Job* job = &g.job_table[j]
    note_job(g, j)
    count_job(g, job, -1)
    job.state, job.holds, g.spare_job = VACANT, g.spare_job, j
    g.job_indexes.remove(j)
    g.job_ids[j] = g.job_labels[j] = None
    return 0


cdef int change_job(State g, int32_t j, const Job* changed) except -1:
    """Give a job the times, state, damage and slots of a changed copy of its record."""
    cdef Job* job = &g.job_table[j]
    cdef bint has_moved = job.start != changed.start or job.end != changed.end
    # 1 if the job starts to run, and -1 if a rollback makes it a reservation again
    cdef int starts = (changed.state == RUNNING) - (job.state == RUNNING)
    cdef int32_t h = job.holds if starts else NONE
    has_moved |= starts or job.is_past and not changed.is_past
    if g.undo is not None:
        log_change(g.undo, JOB_CHANGED, j).job = job[0]
    touch(g, JOB_TOUCHED, j)
    if has_moved:
        track_holds(g, j, -1)
    count_job(g, job, -1)
    job.start, job.end, job.duration = changed.start, changed.end, changed.duration
    job.state, job.damaged, job.lost_rank = changed.state, changed.damaged, changed.lost_rank
    job.is_past, job.slots = changed.is_past, changed.slots
    count_job(g, job, 1)
    while h != NONE:
        charge(g, &g.holds[h].pick, starts)
        h = g.holds[h].next_of_job
    flush_counts(g)
    return note_new_times(g, j) if has_moved else 0


cdef int track_holds(State g, int32_t j, int sign) except -1:
    """Count all of a job's holds into (1) or out of (-1) their pools' timelines."""
    cdef int32_t h = g.job_table[j].holds if g.pool_timelines else NONE
    while h != NONE:
        track_hold(g, h, sign)
        h = g.holds[h].next_of_job
    return 0


cdef int note_new_times(State g, int32_t j) except -1:
    """Bring Hold.latest and the caches up to date after a job's times have changed."""
    cdef int32_t newer, h = g.job_table[j].holds
    cdef float end = rounded_up(g.job_table[j].end)
    while h != NONE:
        invalidate_row(g, g.holds[h].pick.row)
        note_change(g, g.holds[h].pick.row)
        newer = h
        while newer != NONE:  # to the last, since a rollback may leave one between too high
            g.holds[newer].latest, newer = max(g.holds[newer].latest, end), g.holds[newer].prev
        h = g.holds[h].next_of_job
    track_holds(g, j, 1)
    return note_end(g, j)


cdef inline int release_job(State g, int32_t j, IdSet ranks) except -1:
    """Free a job's share of some ranks, or with None, all of it."""
    if ranks is None:
        return close_job(g, j)
    return release_ranks(g, j, ranks) if ranks else 0


cdef int release_ranks(State g, int32_t j, IdSet ranks) except -1:
    """Free a job's share of some ranks, and the job itself with the last of them."""
    cdef int32_t top, before, ranked_at_first = g.job_table[j].ranked
    if len(ranks) > g.row_count:
        ranks = ranks & order_ranks(g)
    for rank in ranks:
        top, before = row_of_any_rank(g, rank), g.job_table[j].ranked
        if top != NONE:
            give_back_rank(g, top, j)
            if g.job_table[j].ranked < before:
                give_back_above(g, top, j)
    if g.job_table[j].ranked == 0 and (ranked_at_first or g.job_table[j].lost_rank):
        return close_job(g, j)
    return settle_debts(g)


cdef int give_back_rank(State g, int32_t top, int32_t j) except -1:
    """Drop a job's holds on the rows of the rank whose top row is `top`."""
    cdef int32_t r = top
    while r != NONE:
        if g.rows[r].rank == g.rows[top].rank:
            give_back_row(g, r, j)
        r = walk(g, r, top)
    return 0


cdef int give_back_above(State g, int32_t r, int32_t j) except -1:
    """Drop a job's holds on a row's ancestors, which would go on blocking the row."""
    while r != WORLD:
        r = g.rows[r].parent
        give_back_row(g, r, j)
    return 0


cdef int give_back_row(State g, int32_t r, int32_t j) except -1:
    """Drop a job's holds on one row. Call `settle_debts` afterwards."""
    cdef int32_t after, h = g.rows[r].holds
    while h != NONE:
        after = g.holds[h].next
        if g.holds[h].job == j:
            give_back(g, h)
        h = after
    return 0


cdef inline int give_back(State g, int32_t h) except -1:
    """Drop a hold. Call `settle_debts` afterwards."""
    if g.debts:
        note_nodes_to_settle(g, g.holds[h].pick.row)
    drop_hold(g, h)
    return 0


cdef int revoke(State g, int32_t r, uint64_t bits) except -1:
    """Take some of a row's vertices, which are being removed, from whoever holds them."""
    cdef int32_t h = g.rows[r].holds
    cdef Hold hold
    while h != NONE:
        hold = g.holds[h]
        if picked_vertices(g, &hold.pick) & bits:
            drop_hold(g, h)
            note_damage(g, hold.job, &hold.pick)
            if picked_vertices(g, &hold.pick) & ~bits:
                hold.pick.bits &= ~bits
                add_hold(g, hold.job, hold.pick)
        h = hold.next
    return 0


cdef int note_damage(State g, int32_t j, const Pick* lost) except -1:
    """Record that a job has lost resources, which it didn't give back."""
    cdef Job job = g.job_table[j]
    cdef bint had_rank = counts_as_ranked(g, lost)
    if not job.damaged or (had_rank and not job.lost_rank):
        job.damaged, job.lost_rank = True, job.lost_rank or had_rank
        change_job(g, j, &job)
    return note_loss(g, j, lost.member) if lost.member else 0


cdef list ids_in_order(list ids):
    """Job ids sorted, with the numbers before the text."""
    numbers = sorted([id for id in ids if type(id) is int])
    return numbers + sorted([id for id in ids if type(id) is str])

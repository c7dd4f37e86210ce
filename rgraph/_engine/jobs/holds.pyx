# Jobs and their holds. A hold is on two lists: its job's and its row's.
#
# Only a running job's holds show in the rows' `busy` and `load`, and so in the tallies. Those of a
# booking, which is a reservation or a maintenance window, are only listed, for a search to find.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t

from rgraph._errors import ConflictError, UnknownJobError
from rgraph._quoting import quote


cdef inline int32_t place_of_job(State g, id) except -1:
    place = g.job_places.get(id)
    if place is None:
        raise UnknownJobError(f"no job {quote(id)}")
    return place


cdef inline object unused_job_id(State g, id):
    """The id for a new job: the one given, if it is free, or for None the next number."""
    if id is None:
        id = g.next_job
        while id in g.job_places:
            g.next_job += 1
            id = g.next_job
    elif id in g.job_places:
        raise ConflictError(f"job {quote(id)} already exists")
    return id


cdef inline Job new_job(double start, double end, Standing standing) noexcept:
    return Job(start, end, end - start, 0, 0, 0, 0, NONE, 0, standing, False, False, False)


cdef int32_t open_job(State g, id, Job job, const Picks* picks) except -1:
    """Record a new job with these holds, and return its place."""
    cdef int32_t i, j = g.spare_job
    grow(&g.holds, &g.hold_room, g.hold_count + picks.used, sizeof(Hold))
    if j == NONE:
        j = len(g.job_ids)
        grow(&g.job_table, &g.job_room, j + 1, sizeof(Job))
        g.job_ids.append(None)
    else:
        g.spare_job = g.job_table[j].holds
    g.jobs_opened += 1
    job.serial = g.jobs_opened
    g.job_table[j], g.job_ids[j], g.job_places[id] = job, id, j
    g.bookings += job.standing != RUNNING
    g.downtimes += job.standing == DOWNTIME
    for i in range(picks.used - 1, -1, -1):  # so that the list is in the picks' order
        link_hold(g, j, picks.at[i])
    catch_up(g)
    note_end(g, j)
    return j


cdef int close_job(State g, int32_t j) except -1:
    cdef Job* job = &g.job_table[j]
    while job.holds != NONE:
        if g.debts:
            note_creditors(g, g.holds[job.holds].pick.row)
        unlink_hold(g, job.holds)
    catch_up(g)
    g.bookings -= job.standing != RUNNING
    g.downtimes -= job.standing == DOWNTIME
    job.standing, job.holds, g.spare_job = VACANT, g.spare_job, j
    del g.job_places[g.job_ids[j]]
    g.job_ids[j] = None
    if g.crews:
        g.crews.pop(j, None)
    return settle_debts(g)


cdef int release_ranks(State g, int32_t j, IdSet ranks) except -1:
    """Free a job's share of some ranks, and the job itself with the last of them."""
    cdef int32_t top, held = g.job_table[j].ranked, before
    if len(ranks) > g.row_count:
        ranks = ranks & order_ranks(g)
    for rank in ranks:
        top, before = row_of_any_rank(g, rank), g.job_table[j].ranked
        if top != NONE:
            give_back_rank(g, top, j)
            if g.job_table[j].ranked < before:
                give_back_above(g, top, j)
    if g.job_table[j].ranked == 0 and (held or g.job_table[j].lost_rank):
        return close_job(g, j)
    return settle_debts(g)


cdef int give_back_rank(State g, int32_t top, int32_t j) except -1:
    cdef int32_t r = top
    while r != NONE:
        if g.rows[r].rank == g.rows[top].rank:
            give_back_row(g, r, j)
        r = walk(g, r, top)
    return 0


cdef int give_back_above(State g, int32_t r, int32_t j) except -1:
    """A held rack would go on blocking a node that has been given back."""
    while r != WORLD:
        r = g.rows[r].parent
        give_back_row(g, r, j)
    return 0


cdef int give_back_row(State g, int32_t r, int32_t j) except -1:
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
        note_creditors(g, g.holds[h].pick.row)
    drop_hold(g, h)
    return 0


cdef inline bint counts_as_ranked(State g, const Pick* pick) noexcept:
    return pick.bits != 0 and g.rows[pick.row].rank != NO_RANK


cdef int add_hold(State g, int32_t j, Pick pick) except -1:
    grow(&g.holds, &g.hold_room, g.hold_count + 1, sizeof(Hold))
    link_hold(g, j, pick)
    catch_up(g)
    g.job_table[j].version = new_version(g)
    return 0


cdef void drop_hold(State g, int32_t h) noexcept:
    unlink_hold(g, h)
    catch_up(g)


cdef inline float rounded_up(double time) noexcept:
    return <float>(time * (1 + 1e-7) + 1e-30) if time < 1e30 else INFINITY


cdef int note_move(State g, int32_t j) except -1:
    """A job's times have changed."""
    cdef int32_t ahead, h = g.job_table[j].holds
    cdef float end = rounded_up(g.job_table[j].end)
    while h != NONE:
        revise(g, g.holds[h].pick.row)
        ahead = h
        while ahead != NONE and g.holds[ahead].latest < end:
            g.holds[ahead].latest, ahead = end, g.holds[ahead].prev
        h = g.holds[h].next_of_job
    return note_end(g, j)


cdef inline void link_hold(State g, int32_t j, Pick pick) noexcept:
    """There must be room for one more."""
    cdef int32_t h = g.spare_hold
    cdef Job* job = &g.job_table[j]
    cdef Row* row = &g.rows[pick.row]
    if h == NONE:
        h = g.hold_count
        g.hold_count += 1
    else:
        g.spare_hold = g.holds[h].next_of_job
    g.holds[h] = Hold(pick, j, row.holds, NONE, job.holds, NONE, rounded_up(job.end))
    if row.holds != NONE:
        g.holds[row.holds].prev = h
        g.holds[h].latest = max(g.holds[h].latest, g.holds[row.holds].latest)
    if job.holds != NONE:
        g.holds[job.holds].prev_of_job = h
    row.holds = job.holds = h
    job.ranked += counts_as_ranked(g, &pick)
    if job.standing == RUNNING:
        charge(g, &pick, 1)


cdef inline void unlink_hold(State g, int32_t h) noexcept:
    cdef Hold* hold = &g.holds[h]
    cdef Job* job = &g.job_table[hold.job]
    revise_between(g, hold.pick.row, expected_start(job), expected_end(g, job))
    if job.standing == RUNNING:
        charge(g, &hold.pick, -1)
    job.ranked -= counts_as_ranked(g, &hold.pick)
    if hold.prev == NONE:
        g.rows[hold.pick.row].holds = hold.next
    else:
        g.holds[hold.prev].next = hold.next
    if hold.next != NONE:
        g.holds[hold.next].prev = hold.prev
    if hold.prev_of_job == NONE:
        job.holds = hold.next_of_job
    else:
        g.holds[hold.prev_of_job].next_of_job = hold.next_of_job
    if hold.next_of_job != NONE:
        g.holds[hold.next_of_job].prev_of_job = hold.prev_of_job
    hold.job, hold.next_of_job, g.spare_hold = NONE, g.spare_hold, h


cdef inline void charge(State g, const Pick* pick, int sign) noexcept:
    """Put a running job's hold into the present (1), or take it out (-1). Then `catch_up`."""
    cdef Row* row = &g.rows[pick.row]
    cdef Tally change = NOTHING
    if pick.flags & DEBT:
        change.units[<int>ALLOCATED] = sign * <int64_t>pick.bits
        g.debts += sign
        shift(g, pick.row, pick.type, &change)
    elif row.flags & PACKED:
        charge_leaves(g, pick.row, pick.bits, sign)
    else:
        change_row(g, pick.row, row.present, row.down, row.busy + sign * pick.bits)
    if pick.bits:
        add_load(g, pick.row, sign)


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
    g.job_table[j].damaged = True
    g.job_table[j].lost_rank |= counts_as_ranked(g, lost)
    return note_loss(g, j, lost.member) if lost.member else 0


cdef uint64_t vertices_held_by(State g, int32_t r, int32_t j) noexcept:
    cdef uint64_t bits = 0
    cdef int32_t h = g.rows[r].holds
    while h != NONE:
        if g.holds[h].job == j:
            bits |= picked_vertices(g, &g.holds[h].pick)
        h = g.holds[h].next
    return bits


cdef Selection holds_of(State g, int32_t j):
    cdef Selection held = new_selection()
    cdef int32_t h = g.job_table[j].holds
    while h != NONE:
        append(&held.picks, g.holds[h].pick)
        h = g.holds[h].next_of_job
    return held


cdef list ids_in_order(list ids):
    """Numbers in order, then text in order."""
    numbers = sorted([id for id in ids if type(id) is int])
    return numbers + sorted([id for id in ids if type(id) is str])

# The change log: which nodes, and which rows outside nodes, have changed lately.
#
# Caches that are too dear to keep up to date at each change read it to catch up when they are next
# used. It is a ring, so a cache that lags too far starts afresh. Nothing is written once a whole
# ring has gone unread, so a graph that uses no such cache pays only for one test.

from libc.stdint cimport int32_t, int64_t


cdef enum:
    LEAST_CHANGES = 1024  # that the ring holds


cdef struct Unseen:
    # The changes that a cache has yet to take in, by their numbers.
    int64_t first, end
    bint is_lost  # the ring no longer has them, so the range is empty and anything may have changed


cdef inline void note_change(State g, int32_t r) noexcept:
    """Record that a row's holds, outages, properties or size have changed."""
    if g.changes.spare:
        append_change(&g.changes, enclosing(g, r, NODE) if g.rows[r].flags & INNER else r)


cdef inline void append_change(ChangeLog* log, int32_t r) noexcept:
    if r != log.latest:
        log.rows[log.count & (log.capacity - 1)] = log.latest = r
        log.count += 1
        log.spare -= 1


cdef inline void lose_changes(State g) noexcept:
    """Make every cache that reads the log start afresh."""
    g.changes.spare = 0


cdef Unseen catch_up(State g, int64_t* seen) except *:
    """The changes since a cache last called this. `seen` is its place in the log, at first 0."""
    cdef ChangeLog* log = &g.changes
    cdef int64_t nodes = g.types[NODE_TYPE].tally_count, first = seen[0]
    if not log.spare or log.capacity < nodes:
        grow(&log.rows, &log.capacity, bit_at(highest(nodes | LEAST_CHANGES) + 1), sizeof(int32_t))
        log.count += log.capacity + 1
    log.spare, log.latest, seen[0] = log.capacity, NONE, log.count
    if log.count - first > log.capacity:
        return Unseen(first=0, end=0, is_lost=True)
    return Unseen(first=first, end=log.count, is_lost=False)


cdef inline int64_t lag_of(State g, int64_t seen) noexcept:
    """How many changes a cache has yet to take in, or if they are lost, as many as it has rows."""
    return g.changes.count - seen if g.changes.spare and seen else g.row_count


cdef inline int32_t changed_row(State g, int64_t number) noexcept:
    """The row of one change. It may since have been removed, or freed and used again."""
    return g.changes.rows[number & (g.changes.capacity - 1)]

# The part of `check` for caches that catch up when they are used. Each is made to catch up, and is
# then compared with one that is built from nothing.

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcmp


cdef int check_caches(State g, list live) except -1:
    cdef int32_t r
    for r in live:
        if g.rows[r].flags & NODE:
            expect(g, r, "its hardware", hardware_of(g, r), hash_subtree(g, r) or 1)
    kept, g.samples = sample_nodes(g), None
    expect(g, WORLD, "the sample nodes", kept, sample_nodes(g))
    for r, timeline in g.pool_timelines.items():
        check_timeline(g, r, timeline)
    for type, order, subject, piece in list(g.lazy_peaks):
        if g.types[type].indexes[order] != NULL:
            check_lazy_peaks(g, &g.types[type], g.types[type].indexes[order], subject, piece)
    return 0


cdef int check_timeline(State g, int32_t pool, PoolTimeline kept) except -1:
    if g.rows[pool].flags & (POOL | INNER) != POOL:  # the row has been freed, and perhaps reused
        return expect(g, WORLD, "the length of a removed pool's timeline", kept.used, 0)
    cdef PoolTimeline true = make_timeline(g, pool)
    expect(g, pool, "the length of its timeline", kept.used, true.used)
    is_same = not kept.used or memcmp(kept.steps, true.steps, kept.used * sizeof(UseStep)) == 0
    return expect(g, pool, "having the right timeline", is_same, True)


cdef int check_lazy_peaks(
    State g, TypeTable* table, const Index* index, Subject subject, int type
) except -1:
    """Check that lazy peaks are right. Those of bookings may be higher, as the clock moves on."""
    cdef LazyPeaks true, kept = lazy_peaks(g, table, index, subject, type)
    cdef dict all_kept = g.lazy_peaks
    cdef int64_t i, place
    cdef int32_t r
    g.lazy_peaks = {}
    try:
        true = lazy_peaks(g, table, index, subject, type)
    finally:
        g.lazy_peaks = all_kept
    for place in range(<int64_t>index.used * FANOUT):
        if place % FANOUT < index.blocks[place // FANOUT].used:
            r = first_row_under(index, place // FANOUT, place % FANOUT)
            for i in range(place * kept.metrics, (place + 1) * kept.metrics):
                if kept.values[i] < true.values[i] or subject != BOOKINGS:
                    expect(g, r, "a lazy peak", kept.values[i], true.values[i])
    return 0

# Outages. Each source holds a vertex down on its own account.
#
# A vertex is among its row's `down_vertices` exactly when State.outage_reasons has an entry for it.
# No entry is empty. Entries are replaced, never changed, so copies of a graph can share them.

from libc.stdint cimport int32_t, int64_t, uint64_t

from collections import namedtuple

Outage = namedtuple("Outage", ["path", "source", "reason"], module=__name__)
Outage.__doc__ = "A source's reason for holding a vertex, and all below it, down."
Outage.path.__doc__ = "The path of the vertex that the outage is on."
Outage.source.__doc__ = "Who reported it. `Graph.mark_up` lifts it only for the same source."
Outage.reason.__doc__ = "Why, as text for people. It may be empty."


cdef tuple latest_entry = (("", ""),)


cdef inline tuple lone_entry(str source, str reason):
    """The entry for a single outage. Vertices that go down in a row for one reason share it."""
    global latest_entry
    cdef tuple outage = <tuple>latest_entry[0]
    if outage[0] is not source or outage[1] is not reason:
        latest_entry = ((source, reason),)
    return latest_entry


cdef inline tuple without_source(tuple entry, str source):
    """An entry less any outage that a source has in it."""
    cdef Py_ssize_t i
    for i in range(len(entry)):
        if <str>(<tuple>entry[i])[0] == source:
            return entry[:i] + entry[i + 1:] if len(entry) > 1 else ()
    return entry


cdef inline int set_entry(State g, int64_t key, tuple entry) except -1:
    """Set a vertex's entry, or with None remove it, so that a rollback can undo that."""
    touch_section(g, SECTION_TOUCHED, key >> 6)
    if g.undo is not None:
        g.undo.objects.append((g.outage_reasons, key, g.outage_reasons.get(key)))
        log_change(g.undo, ITEM_CHANGED, NONE)
    return g.outage_reasons.put(key, entry)


cdef int record_outage(State g, int32_t r, uint64_t bits, str source, str reason) except -1:
    """Hold some of a row's vertices down for a source, replacing any reason that it gave before."""
    cdef uint64_t rest = bits, down = down_vertices(g, &g.rows[r])
    cdef int64_t key
    cdef tuple entry
    while rest:
        key, entry = vertex_key(r, lowest(rest)), lone_entry(source, reason)
        if down >> lowest(rest) & 1:
            entry = tuple(sorted(entry + without_source(g.outage_reasons.get(key), source)))
        set_entry(g, key, entry)
        rest &= rest - 1
    return set_down(g, r, down | bits)


cdef int lift_outages(State g, int32_t r, uint64_t bits, str source) except -1:
    """Lift one source's outages, or with None everyone's. Returns how many vertices had one."""
    cdef uint64_t down = down_vertices(g, &g.rows[r]), rest = bits & down, coming_up = 0
    cdef int64_t key
    cdef int lifted = 0
    cdef tuple entry, others
    while rest:
        key = vertex_key(r, lowest(rest))
        entry = <tuple>g.outage_reasons.get(key)
        others = () if source is None else without_source(entry, source)
        if others is not entry:
            lifted += 1
            set_entry(g, key, others if others else None)
            coming_up |= 0 if others else bit_at(lowest(rest))
        rest &= rest - 1
    if coming_up:
        set_down(g, r, down & ~coming_up)
        invalidate_row(g, r)
    return lifted


cdef list reasons_on(State g, int32_t r, int bit):
    """The (source, reason) pairs on one vertex, by source."""
    return list(g.outage_reasons.get(vertex_key(r, bit)) or ())


cdef list outages_on(State g, int32_t r, int bit):
    """The Outages on one vertex itself, by source."""
    # Outage(...) would run Python code.
    return [tuple.__new__(Outage, (path_of(g, r, bit), *pair)) for pair in reasons_on(g, r, bit)]


cdef Selection rows_with_outages(State g):
    """The vertices that have an outage of their own, in graph order."""
    cdef Selection down = new_selection()
    cdef int64_t key
    cdef uint64_t bits
    for key in g.outage_reasons:
        bits = down_vertices(g, &g.rows[key >> 6])
        if lowest(bits) == key & 63:
            append(&down.picks, pick_of(g, key >> 6, bits))
    sort_picks(g, &down.picks, by_graph_order)
    return down

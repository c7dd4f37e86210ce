# Outages. Each source holds a vertex down on its own account.
#
# A bit of Row.down is set exactly when State.outage_reasons has an entry for that vertex, and no
# entry is empty. Entries are replaced, never changed, so copies of a graph can share them.

from libc.stdint cimport int32_t, int64_t, uint64_t

from collections import namedtuple

Outage = namedtuple("Outage", ["path", "source", "reason"], module=__name__)
Outage.__doc__ = "A source's reason for holding a vertex, and all below it, down."
Outage.path.__doc__ = "The path of the vertex that the outage is on."
Outage.source.__doc__ = "Who reported it. `Graph.mark_up` lifts it only for the same source."
Outage.reason.__doc__ = "Why, as text for people. It may be empty."


cdef dict latest_entry = {}


cdef inline dict lone_entry(str source, str reason):
    """The entry for a single outage. Vertices that go down in a row for one reason share it."""
    global latest_entry
    if latest_entry.get(source) is not reason:
        latest_entry = {source: reason}
    return latest_entry


cdef int record_outage(State g, int32_t r, uint64_t bits, str source, str reason) except -1:
    """Hold some of a row's vertices down for a source, replacing any reason that it gave before."""
    cdef uint64_t rest = bits
    cdef Row* row = &g.rows[r]
    while rest:
        key = vertex_key(r, lowest(rest))
        if row.down >> lowest(rest) & 1:
            set_item(g, g.outage_reasons, key, {**g.outage_reasons[key], source: reason})
        else:
            set_item(g, g.outage_reasons, key, lone_entry(source, reason))
        rest &= rest - 1
    set_masks(g, r, row.present, row.down | bits)
    return 0


cdef int lift_outages(State g, int32_t r, uint64_t bits, str source) except -1:
    """Lift one source's outages, or with None everyone's. Returns how many vertices had one."""
    cdef Row* row = &g.rows[r]
    cdef uint64_t down = row.down, rest = bits & row.down
    cdef int lifted = 0
    cdef dict entry
    while rest:
        key = vertex_key(r, lowest(rest))
        entry = g.outage_reasons[key]
        if source is None or source in entry:
            lifted += 1
            log_item(g, g.outage_reasons, key)
            if source is None or len(entry) == 1:
                del g.outage_reasons[key]
                down &= ~bit_at(lowest(rest))
            else:
                g.outage_reasons[key] = {other: entry[other] for other in entry if other != source}
        rest &= rest - 1
    if down != row.down:
        set_masks(g, r, row.present, down)
        invalidate_row(g, r)
    return lifted


cdef list reasons_on(State g, int32_t r, int bit):
    """The (source, reason) pairs on one vertex, by source."""
    entry = g.outage_reasons.get(vertex_key(r, bit))
    return [] if entry is None else sorted((<dict>entry).items())


cdef list outages_on(State g, int32_t r, int bit):
    """The Outages on one vertex itself, by source."""
    # Outage(...) would run Python code.
    return [tuple.__new__(Outage, (path_of(g, r, bit), *pair)) for pair in reasons_on(g, r, bit)]


cdef Selection rows_with_outages(State g):
    """The vertices that have an outage of their own, in graph order."""
    cdef Selection down = new_selection()
    cdef int64_t key
    for key in g.outage_reasons:
        if lowest(g.rows[key >> 6].down) == key & 63:
            append(&down.picks, pick_of(g, key >> 6, g.rows[key >> 6].down))
    sort_picks(g, &down.picks, by_graph_order)
    return down

# R (Flux RFC 20) as resource-query prints it: JSON on one line, spaced and ordered as Fluxion does.
#
# It is written as text, since building a dict and encoding it would cost many times the match.

from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, int32_t, uint64_t
from libc.string cimport memset


cdef str r_lite_text(Allocation allocation):
    """The line that gives `R_lite` alone."""
    cdef TextBuffer out = new_text()
    write_r_lite(out, r_lite(allocation), lists_all=False)
    out.add_mark(b"\n")
    return out.text()


cdef str r_text(Allocation allocation, str scheduling):
    """The line that gives R. `scheduling` is the JSON text for that key, or None.

    A reader takes from that only the ranks that R lists, so R then lists them all.
    """
    cdef TextBuffer out = new_text()
    out.add(b'{"version": 1, "execution": {"R_lite": ')
    cdef IdSet unlisted = write_r_lite(out, r_lite(allocation), lists_all=scheduling is not None)
    cdef Selection tops = ranked_tops(allocation)
    out.add(b', "nodelist": [')
    write_hosts(out, allocation.g, tops, unlisted)
    out.add(b"], ")
    write_properties(out, ranks_by_property(allocation.g, tops))
    out.add(b'"starttime": ')
    write_whole_seconds(out, allocation.record.start)
    out.add(b', "expiration": ')
    write_whole_seconds(out, 0 if allocation.record.end == INFINITY else allocation.record.end)
    out.add_mark(b"}")
    if scheduling is not None:
        out.add(b', "scheduling": ')
        out.add_text(scheduling)
    out.add(b"}\n")
    return out.text()


cdef IdSet write_r_lite(TextBuffer out, list entries, bint lists_all):
    """Returns the ranks that it leaves out for having no core or GPU, or None."""
    cdef IdSet ranks, unlisted = None
    cdef str cores, gpus
    cdef const char* opening = b'{"rank": "'
    if len(entries) > 1:  # Fluxion sorts them by the text of their children
        entries.sort()
        entries = [each for each in entries if each[0]] + [each for each in entries if not each[0]]
    out.add_mark(b"[")
    for cores, gpus, ranks in entries:
        if not (cores or gpus or lists_all):
            unlisted = ranks
            continue
        out.add(opening)
        write_idset(out, ranks)
        out.add(b'", "children": {')
        if cores or not gpus:
            out.add(b'"core": "')
            out.add_text(cores)
        if cores and gpus:
            out.add(b'", ')
        if gpus:
            out.add(b'"gpu": "')
            out.add_text(gpus)
        out.add(b'"}}')
        opening = b', {"rank": "'
    out.add_mark(b"]")
    return unlisted


cdef int write_hosts(TextBuffer out, State g, Selection tops, IdSet unlisted) except -1:
    """Write the host list of the ranks that are not in `unlisted`, unless there are none."""
    cdef Selection listed = tops if unlisted is None else new_selection()
    cdef Pick top
    if unlisted is not None:
        for top in tops.picks.at[:tops.picks.used]:
            if g.rows[top.row].rank not in unlisted:
                append(&listed.picks, top)
    cdef Hostlist hosts = hosts_of(g, &listed.picks)
    if not hosts.length:
        return 0
    out.add_mark(b'"')
    cdef int32_t start = out.used
    host_write(out, hosts.runs)
    out.escape_from(start)
    return out.add_mark(b'"')


cdef int write_properties(TextBuffer out, dict holders) except -1:
    """Write the key `properties` and a comma, unless there are none."""
    cdef const char* opening = b'"properties": {"'
    if not holders:
        return 0
    for name in sorted(holders):
        out.add(opening)
        out.add_json(name)
        out.add(b'": "')
        write_idset(out, holders[name])
        out.add_mark(b'"')
        opening = b', "'
    return out.add(b"}, ")


cdef int write_whole_seconds(TextBuffer out, double time) except -1:
    if time < <double>INT64_MAX:
        return out.add_number(<uint64_t>time)
    return out.add_text(f"{time:.0f}")


def stand_in_allocation(State g not None, list tops not None, list held not None, start, end):
    """An Allocation that is good only for writing the R of any vertices.

    `tops` has the vertex that names each rank, in rank order. The caller must keep those.
    """
    cdef Job record
    memset(&record, 0, sizeof(Job))
    record.start, record.end = start, INFINITY if end is None else end
    _guard = enter_call(g)
    cdef Selection picked = select(g, held)
    cdef Allocation made = new_allocation(g, None, &record, None, &picked.picks)
    made.tops = select(g, tops)
    return made

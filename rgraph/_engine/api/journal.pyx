# A graph's changes as plain data for a journal, and the loading of what a journal adds up to.
#
# The tree is saved by sections. A section is a node with all that is in it, or one vertex outside
# the nodes. It has an identity, which also orders siblings, and its vertices have a block of
# numbers, by which jobs name them. Both are handed out once and never shift, so a change elsewhere
# leaves every record true. A section that moves counts as new. A node in which vertices come or go
# gets a new block, and the jobs on it are written again.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from rgraph._errors import FormatError, RGraphError


@cython.final
@cython.internal
cdef class Journaled(Notes):
    """How the journal knows the graph's sections and jobs, as of its last commit."""

    cdef dict sections  # top row -> (identity, the row's serial)
    cdef int64_t last_identity
    cdef dict serials  # job index -> Job.serial
    cdef Numbering numbering  # its `g` is None between calls, or the graph would be in a cycle

    def __cinit__(self):
        self.touched, self.sections, self.serials = {}, {}, {}
        self.numbering = Numbering(None)


cdef int refuse_open_transaction(State g) except -1:
    if g.undo is not None:
        raise RGraphError("a transaction is open, and may yet be rolled back: commit after it")
    return 0


cdef list section_rows(State g):
    """The top row of each section, in graph order."""
    cdef list rows = []
    cdef int32_t r = g.rows[WORLD].first
    while r != NONE:
        if g.rows[r].present:
            rows.append(r)
        r = skip(g, r, WORLD) if g.rows[r].flags & NODE else walk(g, r, WORLD)
    return rows


cdef inline int32_t next_in_section(State g, int32_t r, int32_t top) noexcept:
    return walk(g, r, top) if g.rows[top].flags & NODE else NONE


cdef int64_t number_section(Numbering numbering, int32_t top, int64_t first) noexcept:
    """Number a section's vertices in graph order. Returns the number after the last."""
    cdef int32_t r = top
    while r != NONE:
        numbering.firsts[r] = first
        first += popcount(numbering.g.rows[r].present)
        r = next_in_section(numbering.g, r, top)
    return first


cdef dict take_changes(State g, bint is_whole):
    """What has changed since the last call, or else everything, for a journal that starts afresh.

    If the result is lost, so is what the journal knew, and the next call must be for everything.
    """
    cdef list noted = [set() for _ in range(<int>TOUCHES)], entries = []
    cdef Journaled saved = None if is_whole else g.notes
    cdef list rows
    cdef int32_t r
    if saved is None:
        g.notes = saved = Journaled()
        rows, is_whole = section_rows(g), True
        noted[<int>JOB_TOUCHED].update(g.job_indexes.values())
        noted[<int>DEBTS_TOUCHED].update([r for r in rows if g.debts and debts_on(g, r)])
    else:
        for key in saved.touched:
            if type(key) is int:
                noted[key % <int>TOUCHES].add(key // <int>TOUCHES)
            else:
                entries.append(key)
        saved.touched = {}
        by_age = [
            (g.rows[r].serial, r)
            for r in noted[<int>SECTION_TOUCHED] | noted[<int>SECTION_RESHAPED]
        ]
        rows = [r for _, r in sorted(by_age)]  # so parents and elder siblings come first
    cdef dict changes = {"is_whole": is_whole, "settings": dump_settings(g), "entries": entries}
    saved.numbering.g = g
    try:
        if rows:
            changes |= dump_sections(g, saved, rows, noted)
        if noted[<int>LINKS_TOUCHED] or g.links and (is_whole or noted[<int>SECTION_RESHAPED]):
            changes["links"] = dump_links(g, saved.numbering, noted[<int>JOB_TOUCHED])
        changes |= dump_jobs(g, saved, noted[<int>JOB_TOUCHED])
    finally:
        saved.numbering.g = None
    changes["debts"] = [
        (saved.sections[r][0], named_debts_on(g, r))
        for r in noted[<int>DEBTS_TOUCHED]
        if r in saved.sections
    ]
    changes["last_serial"] = g.jobs_opened
    return changes


cdef dict dump_sections(State g, Journaled saved, list rows, list noted):
    """The sections at some rows, and those that have left them. Alike neighbours make one run."""
    cdef Numbering numbering = saved.numbering
    cdef Export work = new_export()
    cdef list removed = [], sections = [], runs = []
    cdef int32_t r
    cdef bint is_there
    cdef tuple follower = None  # the identity, parent and first number that would extend the run
    grow(&numbering.firsts, &numbering.capacity, g.row_count, sizeof(int64_t))
    for r in rows:
        known, is_there = saved.sections.get(r), g.rows[r].present and not g.rows[r].flags & INNER
        if known is not None and not (is_there and known[1] == g.rows[r].serial):
            removed.append(saved.sections.pop(r)[0])
            known = None
        if not is_there:
            continue
        if known is None:
            saved.last_identity += 1
            saved.sections[r] = saved.last_identity, g.rows[r].serial
        if known is None or r in noted[<int>SECTION_RESHAPED]:
            numbering.firsts[r] = numbering.total
        if known is not None and r in noted[<int>SECTION_RESHAPED]:
            add_jobs_in_section(g, r, noted[<int>JOB_TOUCHED])
        identity, first = saved.sections[r][0], numbering.firsts[r]
        parent = 0 if g.rows[r].parent == WORLD else saved.sections[g.rows[r].parent][0]
        end = number_section(numbering, r, first)
        numbering.total = max(numbering.total, end)
        runs = runs[-1:] if (identity, parent, first) == follower else []
        before, follower = len(runs), (identity + 1, parent, end)
        export_vertices(g, work, r, 1, runs, with_children=g.rows[r].flags & NODE != 0)
        if len(runs) > before:
            sections.append((identity, parent, first, end - first, runs[-1]))
    return {
        "removed": removed,
        "sections": [(*section[:4], part_of(work, section[4])) for section in sections],
    }


cdef int add_jobs_in_section(State g, int32_t top, set jobs) except -1:
    cdef int32_t r = top
    while r != NONE:
        add_jobs_on_row(g, r, jobs)
        r = next_in_section(g, r, top)
    return 0


cdef int add_jobs_on_row(State g, int32_t r, set jobs) except -1:
    cdef int32_t h = g.rows[r].holds
    while h != NONE:
        jobs.add(g.holds[h].job)
        h = g.holds[h].next
    return 0


cdef list dump_links(State g, Numbering numbering, set jobs):
    """Every link, by the numbers of its ends. The jobs that came by one are added to `jobs`."""
    cdef list links = []
    cdef int32_t link
    for link in links_by_age(g):
        ends = numbering.firsts[g.rows[link].parent], numbering.firsts[g.rows[link].id]
        links.append((*ends, kind_of(g, link).subsystem))
        add_jobs_on_row(g, link, jobs)
    return links


cdef dict dump_jobs(State g, Journaled saved, set indexes):
    """The jobs at some indexes, and the serials of those that have left them."""
    cdef list jobs = [], ended = []
    cdef const Job* job
    cdef int32_t j
    cdef dict record
    for j in indexes:
        job, known = &g.job_table[j], saved.serials.pop(j, None)
        if known is not None and (job.state == VACANT or job.serial != known):
            ended.append(known)
        if job.state != VACANT:
            record = dump_job(g, saved.numbering, j)
            record["serial"] = saved.serials[j] = job.serial
            if job.is_queued:
                record["queued"] = True
            jobs.append(record)
    return {"jobs": jobs, "ended": ended}


cdef list named_debts_on(State g, int32_t node):
    return [
        (g.job_ids[g.holds[h].job], g.type_names[type], units)
        for h, type, units in debts_on(g, node)
    ]


cdef int load_journal(State g, ledger, list gangs, list sections, last_serial) except -1:
    """Fill a graph whose tree has just been built, and note its changes from then on.

    `sections` has the identity and first number of each, in graph order.
    """
    cdef Journaled saved = Journaled()
    cdef list rows = section_rows(g)
    cdef int32_t r, j
    if len(rows) != len(sections):
        raise FormatError("a section is neither one node nor one vertex outside the nodes")
    for r, (identity, _) in zip(rows, sections):
        saved.sections[r] = identity, g.rows[r].serial
        saved.last_identity = max(saved.last_identity, identity)
    cdef list blocks = sorted([(section[1], row) for section, row in zip(sections, rows)])
    cdef Numbering numbering = numbering_by_blocks(g, blocks)
    if ledger.links:
        edges = [
            ((False, vertex_numbered(numbering, a)), (False, vertex_numbered(numbering, b)), name)
            for a, b, name in ledger.links
        ]
        add_links(g, edges, tagged={})
        numbering = numbering_by_blocks(g, blocks)  # the ends now have rows of their own
    load_ledger(g, ledger, gangs, numbering)
    for job in ledger.jobs:
        j = job_index_of(g, job.id)
        saved.serials[j] = integer_in(job.serial, 1, last_serial, "a job's serial")
        restore_job(g, j, job.serial, is_queued=job.queued and job.state != "downtime")
    g.jobs_opened = last_serial
    numbering.g = numbering.rows = None
    saved.numbering, g.notes = numbering, saved
    return 0


cdef Numbering numbering_by_blocks(State g, list blocks):
    """A Numbering from the first number and the top row of each section, in order."""
    cdef Numbering numbering = Numbering(None)
    cdef int32_t r, top
    numbering.g, numbering.rows = g, new_selection()
    grow(&numbering.firsts, &numbering.capacity, g.row_count, sizeof(int64_t))
    for first, top in blocks:
        integer_in(first, numbering.total, MAX_ID, "a section's first number")
        numbering.total, r = number_section(numbering, top, first), top
        while r != NONE:
            if g.rows[r].present:
                append(&numbering.rows.picks, pick_of(g, r, g.rows[r].present))
            r = next_in_section(g, r, top)
    return numbering


cdef VertexRef vertex_numbered(Numbering numbering, number) except *:
    cdef Pick pick = numbering.rows.picks.at[numbering.position(number)]
    cdef uint64_t rest = pick.bits
    for _ in range(number - numbering.firsts[pick.row]):
        rest &= rest - 1
    return VertexRef(row=pick.row, bit=lowest(rest))

# Undoing changes to a line. Each record goes in the graph's log just before the change.

cimport cython
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t


@cython.final
@cython.internal
cdef class EntryUndoer(Undoer):
    """One entry as it was."""

    cdef LineState line
    cdef Entry entry
    cdef Standing standing
    cdef object priority, rank, last_rank
    cdef tuple victims, immunity
    cdef JobClass job_class

    cdef int undo(self) except -1:
        cdef Entry entry = self.entry
        cdef bint has_moved = entry.rank is not self.rank
        record_promise(self.line, entry, NEVER)
        if entry.standing.is_waiting and (has_moved or not self.standing.is_waiting):
            unlist_entry(self.line, entry)
        self.restore_rank()
        if self.standing.is_waiting and not entry.standing.is_waiting:
            list_entry(self.line, entry)
        record_promise(self.line, entry, self.standing.promise)
        entry.standing, entry.priority, entry.victims = self.standing, self.priority, self.victims
        entry.immunity, entry.job_class = self.immunity, self.job_class
        return unsettle(self.line)

    cdef bint note_ended(self, int64_t serial) except -1:
        """A rollback may undo the job's start, so it must be dismissed from the line then."""
        if self.entry.standing.job_serial != serial:
            return False
        note_dismissal(self.line, self.entry)
        return True

    cdef void restore_rank(self) noexcept:
        self.entry.rank, self.entry.last_rank = self.rank, self.last_rank
        self.entry.standing.ranked_in = self.standing.ranked_in


@cython.final
@cython.internal
cdef class OrderUndoer(Undoer):
    """The ranks of all the entries."""

    cdef LineState line
    cdef list entries  # of EntryUndoers

    cdef int undo(self) except -1:
        cdef EntryUndoer entry
        for entry in self.entries:
            entry.restore_rank()
        sort_line(self.line)
        return unsettle(self.line)


@cython.final
@cython.internal
cdef class PassUndoer(Undoer):
    """What a pass replaces as it ends."""

    cdef LineState line
    cdef int64_t passes, extensions
    cdef list untold, endless, claims
    cdef bint lacked_effort
    cdef Entry stopped_at
    cdef dict started

    cdef int undo(self) except -1:
        cdef LineState line = self.line
        line.passes, line.untold, line.endless = self.passes, self.untold, self.endless
        line.stopped_at, line.started = self.stopped_at, self.started
        line.extensions, line.claims = self.extensions, self.claims
        line.lacked_effort = self.lacked_effort
        return unsettle(line)


@cython.final
@cython.internal
cdef class Dismissal(Ending):
    """A finalizer has ended a line's job. A rollback may have it waiting again, or running."""

    cdef LineState line
    cdef Entry entry

    cdef int repeat(self, State g) except -1:
        cdef Entry entry = self.line.waiting.get(self.entry.job)
        cdef int32_t j
        if entry is not None and entry._serial == self.entry._serial:
            return cancel_entry(self.line, entry)
        entry = self.line.started.get(self.entry.job)
        if entry is not None and entry._serial == self.entry._serial:
            if (j := job_of(g, entry)) != NONE:
                release_job(g, j, None)
        return 0


cdef int note_dismissal(LineState line, Entry entry) except -1:
    cdef Dismissal dismissal = Dismissal.__new__(Dismissal)
    dismissal.line, dismissal.entry = line, entry
    return note_ending(line.graph, dismissal)


cdef int unsettle(LineState line) except -1:
    """Have the next pass take nothing for granted."""
    line.is_settled, line.is_reordered, line.may_lack_pins = False, True, True
    return 0


cdef inline EntryUndoer undoer_of(LineState line, Entry entry):
    cdef EntryUndoer old = EntryUndoer.__new__(EntryUndoer)
    old.line, old.entry, old.standing, old.victims = line, entry, entry.standing, entry.victims
    old.immunity, old.job_class = entry.immunity, entry.job_class
    old.priority, old.rank, old.last_rank = entry.priority, entry.rank, entry.last_rank
    return old


cdef inline int log_entry(LineState line, Entry entry) except -1:
    """Begin a change to an entry, or to its pin."""
    cdef State g = line.graph
    g.phase = CHANGING
    if g.notes is not None and g.notes.line == <PyObject*>line:
        touch_entry(line, entry)
    return 0 if g.undo is None else log_undoer(g, undoer_of(line, entry))


cdef int touch_entry(LineState line, Entry entry) except -1:
    """Note an entry for a journal. If no commit comes, notes are dropped before they pile up."""
    cdef State g = line.graph
    g.notes.touched[entry] = None
    if count_notes(g) > 4 * (g.row_count + len(g.job_ids) + len(line.order) + PATIENCE):
        g.notes = None  # so the next commit is of everything
    return 0


cdef int log_order(LineState line) except -1:
    if line.graph.undo is None:
        return 0
    cdef OrderUndoer old = OrderUndoer.__new__(OrderUndoer)
    old.line, old.entries = line, [undoer_of(line, entry) for entry in line.order]
    return log_undoer(line.graph, old)


cdef int log_pass(LineState line) except -1:
    if line.graph.undo is None:
        return 0
    cdef PassUndoer old = PassUndoer.__new__(PassUndoer)
    old.line, old.passes, old.untold, old.endless = line, line.passes, line.untold, line.endless
    old.stopped_at, old.started, old.extensions = line.stopped_at, line.started, line.extensions
    old.claims, old.lacked_effort = line.claims, line.lacked_effort
    return log_undoer(line.graph, old)

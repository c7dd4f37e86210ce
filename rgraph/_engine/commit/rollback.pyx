# Transactions inside the engine: noting a point in the undo log, and going back to it.
#
# Transactions nest and share one log, which store/undo.pyx describes. It lasts until the outermost
# ends. Entries are undone strictly from the latest, so each finds the graph as its change left it.

from libc.stdint cimport int32_t, int64_t


cdef extern from "Python.h":
    int PyList_SetSlice(list items, Py_ssize_t low, Py_ssize_t high, void* others)


cdef enum:
    SMALL_LOG = 256  # entries; a log that has grown no larger is kept for the next transaction


cdef struct Savepoint:
    # A state of the graph that `roll_back` can return to.
    int32_t entries  # how many the undo log had
    Py_ssize_t notes  # and how many notes there were for a journal
    # These are few, so they are saved here instead of being logged at each change.
    double clock, expires_at
    int64_t next_job, default_windows, next_rank, extensions
    Policy default_policy


cdef Savepoint begin_transaction(State g) except *:
    """Start logging changes, until the matching `end_transaction`."""
    cdef UndoLog log = g.spare_log if g.undo is None else g.undo
    if log is None:
        log = UndoLog.__new__(UndoLog)
        log.objects = []
    g.undo = log
    log.users += 1
    return savepoint(g)


cdef inline Savepoint savepoint(State g) noexcept:
    """The present state, to roll back to before the transaction under way ends."""
    return Savepoint(
        entries=g.undo.used,
        notes=count_notes(g),
        clock=g.clock,
        expires_at=g.expires_at,
        next_job=g.next_job,
        default_windows=g.default_windows,
        next_rank=g.next_rank,
        extensions=g.extensions,
        default_policy=g.default_policy,
    )


cdef void end_transaction(State g) noexcept:
    """End a transaction and keep its changes. The log is emptied with the outermost one."""
    cdef UndoLog log = g.undo
    log.users -= 1
    if not log.users:
        g.undo = g.spare_log = None  # what is freed next may run a finalizer that needs a log
        log.used = 0
        PyList_SetSlice(log.objects, 0, len(log.objects), NULL)
        if log.capacity <= SMALL_LOG:
            g.spare_log = log


cdef int roll_back(State g, const Savepoint* point) except -1:
    """Undo every change since a savepoint, the latest first."""
    cdef UndoLog log = g.undo
    g.phase, g.undo = CHANGING, None  # undoing is not itself logged
    try:
        while log.used > point.entries:
            log.used -= 1
            undo_change(g, &log.entries[log.used], log.objects)
    finally:
        g.undo = log
    if g.clock != point.clock or g.expires_at != point.expires_at:
        g.agenda = g.supply = None
        g.forecasts.clear()
        lose_changes(g)
    g.clock, g.expires_at, g.default_policy = point.clock, point.expires_at, point.default_policy
    g.next_job, g.default_windows = point.next_job, point.default_windows
    g.next_rank, g.extensions = point.next_rank, point.extensions
    g.nodes_to_settle.clear()
    return take_back_notes(g, point.notes)


cdef int finish_transaction(State g, const Savepoint* point, bint keep) except -1:
    """End a transaction that lies inside one call, undoing its changes unless `keep` is true."""
    try:
        return 0 if keep else roll_back(g, point)
    finally:
        end_transaction(g)


cdef int undo_change(State g, const UndoEntry* entry, list objects) except -1:
    """Undo one entry of the log, popping its Python value from `objects` if it has one."""
    cdef Change change = entry.change
    cdef int32_t i = entry.index
    if change == HOLD_LINKED:
        drop_hold(g, i)
    elif change == HOLD_UNLINKED:
        insert_hold(g, i, entry.old.hold)
        flush_counts(g)
        forget_gaps(g, entry.old.hold.job)
        note_job(g, entry.old.hold.job)
    elif change == JOB_OPENED:
        delete_job(g, i)
    elif change == JOB_CHANGED:
        change_job(g, i, &entry.old.job)
    elif change == JOB_CLOSED:
        id, labels = objects.pop()
        insert_job(g, i, id, &entry.old.job)
        g.job_labels[i], g.jobs_are_shuffled = labels, True
    elif change == ROW_INSERTED:
        take_out_row(g, i)
    elif change == ROW_CHANGED:
        restore_row(g, i, &entry.old.row)
    elif change == ROW_RETIRED:
        put_back_row(g, i)
    elif change == ROW_REPLACED:
        reverse_successor(g, i)
    elif change == TALLIES_STARTED:
        stop_tallies(g, i)
    elif change == TYPE_CHANGED:
        set_traits(g, i, entry.old.traits)
    elif change == COLUMN_ADDED:
        drop_column(g, &g.types[i], g.types[i].width - 1)
    elif change == SECOND_PARENTS_CHANGED:
        set_has_second_parents(g, not g.has_second_parents)
    elif change == OTHER_CHANGE:
        (<Undoer>objects.pop()).undo()
    else:  # ITEM_CHANGED
        items, key, value = objects.pop()
        if value is ABSENT:
            del (<dict>items)[key]
        else:
            items[key] = value
    return 0

# The undo log: a stack of old values, which is kept only inside a transaction.
#
# Each function that changes the graph's state first logs what it is about to overwrite.
# commit/rollback.pyx pops the entries, and puts the old values back through those same functions,
# so counts and caches follow as they do for any change. No row, type, profile or property set is
# freed or renumbered while there is a log, so the numbers in it stay good.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t


cdef enum Change:
    # What an entry records. The comments say what its `index` is, and what is in UndoLog.objects.
    HOLD_LINKED, HOLD_UNLINKED  # a hold
    JOB_OPENED, JOB_CHANGED, JOB_CLOSED  # a job; a closed one's id and labels are in `objects`
    ROW_INSERTED, ROW_CHANGED, ROW_RETIRED, ROW_REPLACED, TALLIES_STARTED  # a row
    TYPE_CHANGED, COLUMN_ADDED  # a type
    SECOND_PARENTS_CHANGED  # NONE
    ITEM_CHANGED  # NONE; (a dict, list or IntMap, a key, its old value or ABSENT) is in `objects`
    OTHER_CHANGE  # NONE; an Undoer is in `objects`


cdef struct RowValues:
    # What can change in a row, besides what follows from its holds and its relatives.
    uint64_t present, down
    int64_t size
    int32_t properties
    uint16_t flags  # GROUPS and VARIED


cdef union OldValue:
    Hold hold  # for HOLD_UNLINKED
    Job job  # for JOB_CHANGED and JOB_CLOSED
    RowValues row  # for ROW_CHANGED
    Traits traits  # for TYPE_CHANGED


cdef struct UndoEntry:
    Change change
    int32_t index
    OldValue old


@cython.final
@cython.internal
cdef class UndoLog:
    cdef UndoEntry* entries
    cdef int32_t used, capacity
    cdef list objects  # the entries' Python values, as a stack of their own
    cdef int users  # the open transactions, counting those inside a call

    def __dealloc__(self):
        PyMem_Free(self.entries)


@cython.internal
cdef class Undoer:
    """A change to state that is kept beside the graph, such as a queue's."""

    cdef int undo(self) except -1:
        raise NotImplementedError

    cdef bint note_ended(self, int64_t serial) except -1:
        """A finalizer is releasing the job with a serial. Returns whether this one is about it."""
        return False


cdef object ABSENT = object()  # the old value of a key that was not in its dict


cdef OldValue* log_change(UndoLog log, Change change, int32_t index) except NULL:
    """Add an entry, and return its old value for the caller to fill in."""
    grow(&log.entries, &log.capacity, log.used + 1, sizeof(UndoEntry))
    cdef UndoEntry* entry = &log.entries[log.used]
    entry.change, entry.index = change, index
    log.used += 1
    return &entry.old


cdef inline int log_event(State g, Change change, int32_t index) except -1:
    """Log a change that can be undone with no old value."""
    if g.undo is not None:
        log_change(g.undo, change, index)
    return 0


cdef int log_undoer(State g, Undoer undoer) except -1:
    """Log a change that an Undoer knows how to undo. There must be a log."""
    g.undo.objects.append(undoer)
    log_change(g.undo, OTHER_CHANGE, NONE)
    return 0


cdef inline int log_row(State g, int32_t r) except -1:
    """Log a row's RowValues, some of which are about to change."""
    cdef const Row* row = &g.rows[r]
    touch_section(g, SECTION_TOUCHED, r)
    if g.undo is not None:
        log_change(g.undo, ROW_CHANGED, r).row = RowValues(
            present=row.present,
            down=down_vertices(g, row),
            size=profile_of(g, row).size,
            properties=profile_of(g, row).properties,
            flags=row.flags & (GROUPS | VARIED),
        )
    return 0


cdef inline int log_item(State g, dict items, key) except -1:
    """Log an item of one of the graph's dicts, which is about to be set or deleted.

    Undoing a deletion puts the key last, so nothing may depend on the order of such a dict.
    """
    if g.undo is not None:
        g.undo.objects.append((items, key, items.get(key, ABSENT)))
        log_change(g.undo, ITEM_CHANGED, NONE)
    return 0


cdef inline int set_item(State g, dict items, key, value) except -1:
    """Set an item of one of the graph's dicts, so that a rollback can undo it."""
    log_item(g, items, key)
    items[key] = value
    return 0


cdef inline int delete_item(State g, dict items, key) except -1:
    """Delete any item that one of the graph's dicts has for a key, and log it for undo."""
    if key in items:
        log_item(g, items, key)
        del items[key]
    return 0

# The undo log: a stack of old values, which is kept only inside a transaction.
#
# Each function that changes the graph's state first logs what it is about to overwrite.
# commit/rollback.pyx pops the entries, and puts the old values back through those same functions,
# so counts and caches follow as they do for any change. No row, type or property set is freed or
# renumbered while there is a log, so the numbers in it stay good.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t


cdef enum Change:
    HOLD_LINKED, HOLD_UNLINKED  # of the hold `index`
    JOB_OPENED, JOB_CHANGED, JOB_CLOSED  # of the job `index`; the id of a closed one is in `objects`
    ROW_INSERTED, ROW_CHANGED, ROW_RETIRED, ROW_REPLACED, TALLIES_STARTED  # of the row `index`
    TYPE_CHANGED, COLUMN_ADDED  # of the type `index`
    SECOND_PARENTS_CHANGED
    ITEM_CHANGED  # (a dict, a key, its old value or ABSENT) is in `objects`


cdef struct RowValues:
    # What can change in a row, besides what follows from its holds and its relatives.
    uint64_t present, down
    int64_t size
    int32_t properties
    uint16_t flags  # GROUPS and VARIED


cdef union OldValue:
    Hold hold
    Job job
    RowValues row
    Traits traits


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


cdef object ABSENT = object()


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


cdef inline int log_row(State g, int32_t r) except -1:
    cdef const Row* row = &g.rows[r]
    if g.undo is not None:
        log_change(g.undo, ROW_CHANGED, r).row = RowValues(
            row.present, row.down, row.size, row.properties, row.flags & (GROUPS | VARIED)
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
    log_item(g, items, key)
    items[key] = value
    return 0


cdef inline int delete_item(State g, dict items, key) except -1:
    """It need not be there."""
    if key in items:
        log_item(g, items, key)
        del items[key]
    return 0

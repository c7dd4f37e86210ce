# Noting what has changed since a journal's last commit. A graph with no journal notes nothing.
#
# A note says only where to look: api/journal.pyx reads the state that is there at the next commit.
# A rollback takes back the notes that were made since its savepoint, so a trial leaves none.

cimport cython
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t


cdef enum Touch:
    # What a note is about. The comments say what its index is.
    JOB_TOUCHED  # a job
    SECTION_TOUCHED  # the top row of a section whose outages, properties or sizes have changed
    SECTION_RESHAPED  # the same, where vertices have come or gone
    DEBTS_TOUCHED  # a node
    LINKS_TOUCHED  # WORLD
    TOUCHES


@cython.internal
cdef class Notes:
    cdef dict touched  # its keys, oldest first: `index * TOUCHES + touch`, or a queue's Entry
    cdef PyObject* line  # the queue whose entries are noted, to compare with; or NULL


cdef inline int touch(State g, Touch what, int32_t index) except -1:
    if g.notes is not None:
        g.notes.touched[<int64_t>index * <int>TOUCHES + <int>what] = None
    return 0


cdef inline int touch_section(State g, Touch what, int32_t r) except -1:
    """Note a row's section: a node with all that is in it, or one vertex outside the nodes."""
    if g.notes is not None:
        touch(g, what, enclosing(g, r, NODE) if g.rows[r].flags & INNER else r)
    return 0


cdef inline Py_ssize_t count_notes(State g) noexcept:
    return 0 if g.notes is None else len(g.notes.touched)


cdef inline int take_back_notes(State g, Py_ssize_t kept) except -1:
    while count_notes(g) > kept:
        g.notes.touched.popitem()
    return 0

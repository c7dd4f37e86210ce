# One call at a time. A method reads its arguments, which may run the caller's code, and then starts
# with `_ = turn(graph)`. The turn lasts until that local variable dies, however the method ends.
#
# The GIL is not enough, because an error message or a path pattern runs Python code, where another
# thread or a signal handler can come in. A thread waits, and a handler is refused. The lock pauses
# the garbage collector, so that finalizers run between calls and may use the graph.
#
# An exception may end a search anywhere: the turn clears up after it. Once a change has begun, it
# runs no signal handler, and fails only if memory or the stack runs out. Then the graph is BROKEN.

cimport cython
from cpython.exc cimport PyErr_ExceptionMatches, PyErr_Occurred
from cpython.pycapsule cimport PyCapsule_New
from cpython.pythread cimport (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_get_thread_ident,
    PyThread_release_lock,
    PyThread_type_lock,
)
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t
from libc.string cimport memset

from sys import is_finalizing as _is_finalizing

from rgraph._errors import RGraphError

# The module's globals are cleared at exit, and these are needed then.
cdef object is_finalizing = _is_finalizing
cdef object ErrorAtExit = RGraphError


cdef extern from "Python.h":
    void* PyCapsule_GetPointer(PyObject* capsule, const char* name)
    int PyCapsule_SetDestructor(object capsule, void (*destructor)(PyObject*) noexcept)


@cython.final
@cython.internal
cdef class Lock:
    """Re-entrant. `with` holds it over several calls.

    The GIL guards the fields, so it costs no atomic instruction unless a thread has to wait.
    """

    cdef long owner
    cdef int depth, waiting
    cdef PyThread_type_lock gate  # shut, but for the moment when it lets one waiter through

    def __cinit__(self):
        self.gate = PyThread_allocate_lock()
        if self.gate == NULL:
            raise MemoryError
        PyThread_acquire_lock(self.gate, WAIT_LOCK)

    def __dealloc__(self):
        if self.gate != NULL:
            PyThread_release_lock(self.gate)
            PyThread_free_lock(self.gate)

    def __enter__(self):
        self.acquire()

    def __exit__(self, type, value, traceback):
        self.release()

    cdef inline int acquire(self) except -1:
        cdef long thread = PyThread_get_thread_ident()
        if self.owner != thread if self.depth else self.waiting:
            self.wait()
        self.owner = thread
        self.depth += 1
        pause_collector()
        return 0

    cdef int wait(self) except -1:
        if is_finalizing():
            raise ErrorAtExit("Python is exiting, and has stopped a thread that had the graph")
        self.waiting += 1
        with nogil:
            PyThread_acquire_lock(self.gate, WAIT_LOCK)
        self.waiting -= 1
        return 0

    cdef inline void release(self) noexcept:
        resume_collector()
        self.depth -= 1
        if self.waiting and not self.depth:
            PyThread_release_lock(self.gate)


cdef inline object turn(State g, Phase phase=READING):
    """A capsule, because its destructor can see an exception on its way out."""
    token = PyCapsule_New(<void*>g, NULL, NULL)
    g._lock.acquire()
    if g.phase != BETWEEN_CALLS:
        g._lock.release()
        raise RGraphError(REFUSALS[g.phase == BROKEN])
    PyCapsule_SetDestructor(token, end_turn)
    g.phase = phase
    return token


cdef object TOO_DEEP = RecursionError
cdef tuple REFUSALS = (
    "the graph is in the middle of another call, which a signal handler or a hook has interrupted",
    "the stack or memory ran out in a change, so the graph can't be trusted: load a snapshot",
)


cdef void end_turn(PyObject* token) noexcept:
    cdef State g = <State>PyCapsule_GetPointer(token, NULL)
    cdef Phase phase = g.phase
    cdef bint ran_out
    g.phase = BETWEEN_CALLS
    if PyErr_Occurred() != NULL:
        ran_out = PyErr_ExceptionMatches(MemoryError) or PyErr_ExceptionMatches(TOO_DEEP)
        if ran_out and phase == CHANGING:
            g.phase = BROKEN
        elif ran_out or g.search.is_begun:
            forget_unfinished(g)
    g.search.is_begun = False
    g._lock.release()


cdef void forget_unfinished(State g) noexcept:
    """Drop all that a call which changes nothing may have left half made."""
    cdef int32_t i
    for i in range(g.row_count):
        g.scratch[i].taken = g.scratch[i].below = 0
    for i in range(len(g.job_ids)):
        g.job_table[i].excused = False
    for i in range(len(g.type_names)):
        drop_indexes(&g.types[i])
    free_search(&g.search)
    memset(&g.search, 0, sizeof(Search))
    g.by_rank_table.buckets = g.by_name_table.buckets = 0
    g.agenda = None
    change_schema(g)  # a search lowers the caps in its Plan

# The lock that keeps other threads out of a graph for the length of a call or a transaction.

cimport cython
from cpython.pythread cimport (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_get_thread_ident,
    PyThread_release_lock,
    PyThread_type_lock,
)

from sys import is_finalizing as _is_finalizing

from rgraph._errors import RGraphError


# The module's globals are cleared at exit, and these are needed then.
cdef object is_finalizing = _is_finalizing
cdef object ErrorAtExit = RGraphError


@cython.final
@cython.internal
cdef class Lock:
    """A re-entrant lock. `with` holds it over several calls.

    The GIL guards the fields, so it costs no atomic instruction unless a thread has to wait.
    """

    cdef long owner  # the thread that holds it; means nothing while `depth` is 0
    cdef int depth  # how many times the owner has acquired it
    cdef int waiting  # how many threads are at the gate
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
        cdef bint held_by_other = self.depth and self.owner != thread
        cdef bint promised_to_waiter = not self.depth and self.waiting
        if held_by_other or promised_to_waiter:
            self.wait()
        self.owner = thread
        self.depth += 1
        return 0

    cdef inline bint is_ours(self) noexcept:
        """Whether the calling thread holds the lock."""
        return self.depth and self.owner == <long>PyThread_get_thread_ident()

    cdef int wait(self) except -1:
        """Block, without the GIL, until a release lets this thread through the gate."""
        if is_finalizing():
            raise ErrorAtExit("Python is exiting, and has stopped a thread that had the graph")
        self.waiting += 1
        with nogil:
            PyThread_acquire_lock(self.gate, WAIT_LOCK)
        self.waiting -= 1
        return 0

    cdef inline void release(self) noexcept:
        self.depth -= 1
        if self.waiting and not self.depth:
            PyThread_release_lock(self.gate)

# The lock that keeps other threads out of a graph for the length of a call or a transaction.

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport (
    NOWAIT_LOCK,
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


cdef extern from "pythread.h":
    enum: PY_LOCK_ACQUIRED
    int PyThread_acquire_lock_timed(PyThread_type_lock, long long microseconds, int intr_flag) nogil


cdef enum:
    SIGNAL_CHECK_MICROSECONDS = 50_000  # not every signal wakes a thread that waits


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
        """Block, without the GIL, until a release lets this thread through the gate.

        Signal handlers run meanwhile. If one raises, this thread gives up its place.
        """
        cdef int status
        if is_finalizing():
            raise ErrorAtExit("Python is exiting, and has stopped a thread that had the graph")
        self.waiting += 1
        try:
            while True:
                with nogil:
                    status = PyThread_acquire_lock_timed(self.gate, SIGNAL_CHECK_MICROSECONDS, True)
                if status == PY_LOCK_ACQUIRED:
                    return 0
                PyErr_CheckSignals()
        finally:
            self.waiting -= 1
            if not self.waiting:  # it may have been opened for a thread that has given up
                PyThread_acquire_lock(self.gate, NOWAIT_LOCK)

    cdef inline void release(self) noexcept:
        self.depth -= 1
        if self.waiting and not self.depth:
            PyThread_release_lock(self.gate)

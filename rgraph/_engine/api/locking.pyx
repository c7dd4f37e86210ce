# One call at a time. A method reads its arguments, which may run the caller's code, and then begins
# with `_guard = enter_call(graph)`. The call lasts until that variable dies with the method.
#
# A call runs no Python code, not even to word an error, and it pauses the garbage collector, whose
# finalizers would be Python code. So no other thread, finalizer or signal handler comes in
# half-way, and none of them ever finds the collector off. A thread waits only when another holds
# the lock across several calls, as a transaction does. The one exception is that a long exact
# search lets signal handlers run, so that it can be interrupted; any call of theirs is refused.
#
# An exception may end a search anywhere, and `leave_call` clears up after it. If memory or the
# stack runs out once a change has begun, the graph is BROKEN, and refuses every later call.

cimport cython
from cpython.exc cimport PyErr_ExceptionMatches, PyErr_Occurred
from cpython.object cimport PyTypeObject, destructor
from cpython.ref cimport PyObject

from rgraph._errors import RGraphError


cdef extern from "Python.h":
    object PyObject_Init(PyObject* memory, PyTypeObject* type)
    int PyGC_Disable()
    int PyGC_Enable()


@cython.final
@cython.internal
cdef class Guard:
    """The type of State.guard, which lies inside its State and so costs a call no allocation.

    Its destructor is `leave_call` itself, since a `__dealloc__` can't see an exception on its way
    out, and would free the memory.
    """


(<PyTypeObject*>Guard).tp_new = NULL
(<PyTypeObject*>Guard).tp_dealloc = <destructor>leave_call

cdef object TOO_DEEP = RecursionError
cdef str REFUSE_INTERRUPTER = "the graph is in the middle of another call, which was interrupted"
cdef str REFUSE_BROKEN = (
    "the stack or memory ran out in a change, so the graph can't be trusted: load a snapshot"
)


cdef inline object enter_call(State g, Phase phase=READING):
    """Lock the graph and pause the collector, until the guard that this returns dies."""
    g._lock.acquire()
    if g.phase != BETWEEN_CALLS:
        g._lock.release()
        raise RGraphError(REFUSE_BROKEN if g.phase == BROKEN else REFUSE_INTERRUPTER)
    if len(g.transactions) and is_in_another_task(g):
        g._lock.release()
        raise RGraphError(REFUSE_OTHER_TASK)
    g.phase, g.was_collecting = phase, PyGC_Disable()
    g.guard.graph = <PyObject*>g
    return PyObject_Init(&g.guard.head, <PyTypeObject*>Guard)


cdef void leave_call(CallGuard* guard) noexcept:
    """End a call, however its method ended. This is the guard's destructor."""
    cdef State g = <State>guard.graph
    cdef Phase phase = g.phase
    cdef bint ran_out
    g.phase = BETWEEN_CALLS
    if PyErr_Occurred() != NULL:
        ran_out = PyErr_ExceptionMatches(MemoryError) or PyErr_ExceptionMatches(TOO_DEEP)
        if ran_out and phase == CHANGING:
            g.phase = BROKEN
        elif ran_out or g.search.graph is not None:
            forget_unfinished(g)
    if g.search.graph is not None:
        g.search.graph, g.search.exact_steps, g.search.is_limited = None, 0, False
    if g.was_collecting:
        PyGC_Enable()
    g._lock.release()


cdef void forget_unfinished(State g) noexcept:
    """Drop the caches and search arrays that a failed call may have left half made."""
    cdef int t
    for t in range(len(g.type_names)):
        drop_indexes(&g.types[t])
    free_arrays(g.search)
    g.rows_by_rank.buckets = g.rows_by_name.buckets = 0
    g.agenda = g.samples = g.supply = None
    g.lazy_peaks.clear()
    g.forecasts.clear()
    g.packings.clear()
    g.domain_trees.clear()

# Pauses of the garbage collector. The process has one collector, so all threads share the count.

cimport cython


cdef extern from "Python.h":
    int PyGC_Disable()
    int PyGC_Enable()


cdef Py_ssize_t pauses = 0
cdef bint was_collecting = False  # before the first of them


cdef inline void pause_collector() noexcept:
    global pauses, was_collecting
    if not pauses:
        was_collecting = PyGC_Disable()
    pauses += 1


cdef inline void resume_collector() noexcept:
    global pauses
    pauses -= 1
    if was_collecting and not pauses:
        PyGC_Enable()


@cython.final
cdef class CollectorPause:
    """For reading a large document, which takes twice as long if the collector keeps walking it."""

    def __enter__(self):
        pause_collector()

    def __exit__(self, type, value, traceback):
        resume_collector()

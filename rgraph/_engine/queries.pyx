# Query: a compiled request, which is the part of a Request that the engine reads.


cdef class Query:
    cdef readonly tuple _terms
    cdef readonly object _duration
    cdef readonly object _constraint

    def __init__(self, tuple terms not None, duration, constraint):
        self._terms, self._duration, self._constraint = terms, duration, constraint

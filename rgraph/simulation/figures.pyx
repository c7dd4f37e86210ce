# What the summary needs of the jobs that finished, from one trip through them.

cimport cython
from libc.math cimport INFINITY, isnan

cdef double SHORTEST_RUN = 10  # seconds: the usual bound on slowdown, so tiny jobs don't swamp it


@cython.final
cdef class Figures:
    cdef readonly list waits, slowdowns
    cdef readonly double first_submit, last_end  # both 0 if no job finished
    cdef readonly double work  # in processor-seconds
    cdef readonly Py_ssize_t overruns

    def __cinit__(self, Player player not None):
        cdef Job job
        cdef Py_ssize_t position
        cdef double start, wait, first = INFINITY
        self.waits, self.slowdowns = [], []
        for position, job in enumerate(player.jobs):
            start = player.starts[position]
            if isnan(start):
                continue
            wait = start - job.submit
            self.waits.append(wait)
            self.slowdowns.append(max(1.0, (wait + job.run) / max(job.run, SHORTEST_RUN)))
            first, self.last_end = min(first, job.submit), max(self.last_end, start + job.run)
            self.work += <double>player.sizes[position] * job.run
            self.overruns += job.run > <double>(job.request._duration or INFINITY)
        self.first_submit = min(first, self.last_end)

# One job of a simulation. It can't be changed, so alike jobs share their request and options.

cimport cython

from rgraph._base.quoting import quote
from rgraph._core import job_id, seconds
from rgraph._documents.fields import at, mismatch
from rgraph._requests.gang import Gang
from rgraph._requests.group import Group
from rgraph._requests.request import Request

cdef double LATEST = 1e15  # seconds; a double still resolves an eighth of one
cdef dict NO_OPTIONS = {}


@cython.final
cdef class Job:
    """Job(job, request, *, submit, run, **options)
--

    What is submitted, when, and for how long it runs. It is immutable, and can be pickled.

    Args:
        job: The id that it will have in the graph.
        request: A Request, a Gang, a Group, a shape, or a jobspec as a dict. Its duration is the
            job's limit, which is all that the queue knows of how long it will run.
        submit: When it is submitted, in seconds.
        run: How many seconds it holds its resources for, even past its limit.
        **options: For `Queue.submit`, such as `priority` and `data`.

    Raises:
        FormatError: An argument is malformed. The options are checked by `simulate`.
    """

    cdef readonly object job, request
    cdef readonly double submit, run
    cdef dict shared_options
    cdef readonly tuple _processors  # their type and number, if a log gives them

    def __init__(self, job, request, *, submit, run, **options):
        if self.request is not None:
            raise TypeError("a Job can't be changed")
        self.job = job_id(job)
        try:
            self.submit, self.run = as_time(submit, "submit"), as_time(run, "run")
            self.shared_options = options or NO_OPTIONS
            is_compiled = isinstance(request, (Request, Gang, Group))
            self.request = request if is_compiled else Request(request)
        except Exception:
            with at(f"job {quote(self.job)}"):
                raise

    @property
    def options(self):
        """A new dict of what is passed to `Queue.submit`."""
        from copy import deepcopy

        return {
            name: deepcopy(value) if name == "data" else value
            for name, value in (self.shared_options or NO_OPTIONS).items()
        }

    def __reduce__(self):
        fields = (self.job, self.request, self.submit, self.run, self.shared_options)
        return make_job, (*fields, self._processors)

    def __repr__(self):
        named = {"submit": self.submit, "run": self.run, **self.options}
        keywords = ", ".join([f"{name}={value!r}" for name, value in named.items()])
        return f"Job({self.job!r}, {self.request!r}, {keywords})"


cpdef Job make_job(id, request, double submit, double run, dict options, tuple processors):
    """A Job from values that have been checked."""
    cdef Job job = Job.__new__(Job)
    job.job, job.request, job.submit, job.run = id, request, submit, run
    job.shared_options, job._processors = options, processors
    return job


cpdef double as_time(value, str place) except -1:
    cdef double time = seconds(value, f"{place}:")
    if time > LATEST:
        raise mismatch(place, f"at most {LATEST:.0e} seconds", value)
    return time

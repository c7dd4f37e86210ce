# Plays the jobs' arrivals and ends against a queue. Events are left to _simulate.py.
#
# A job is known by its position in the list that was given. Between calls of `Line.pin`, the graph
# may lack the queue's promises, so no one else may look at it.

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, NAN, isnan

from heapq import heapify, heappop, heappush

from rgraph._base.quoting import quote
from rgraph._documents.fields import mismatch
from rgraph._errors import ConflictError, FormatError
from rgraph._requests.kinds import kind_of
from rgraph._requests.request import Request

# A job that has overrun is expected to end in a second, so under `conservative` there is a promise
# to wake for each second until it does. These bound a run of such passes that start nothing.
cdef enum:
    MOST_IDLE_PASSES = 250_000
    MOST_LAST_PASSES = 100  # when nothing more will arrive or end

cdef enum:
    INSTANTS_A_REPORT = 256


@cython.final
cdef class Player:
    cdef readonly list ids, submits, runs, restarts
    cdef readonly list starts  # NaN until a job has one
    cdef readonly list sizes  # how many processors each job has run on
    cdef readonly list withheld  # jobs that can never fit, and so were not submitted
    cdef public bint may_grow  # whether an event may yet change what could fit

    cdef object queue, graph, add, make_pass, release, set_now, next_promise, on_progress
    cdef str processor
    cdef bint preempts
    cdef list jobs
    cdef list arguments  # for `Line.add`, after the id and the request
    cdef dict positions  # by id
    cdef list arrivals  # positions, by time; those before `arrived` have been submitted
    cdef list ends  # a heap of the running jobs' times and positions
    cdef set possible  # see `is_possible`
    cdef Py_ssize_t arrived, started, instants

    def __cinit__(self, queue, list jobs not None, str processor not None, on_progress):
        """Check the jobs, and change nothing."""
        self.queue, self.graph, self.jobs = queue, queue.graph, jobs
        self.processor, self.on_progress = processor, on_progress
        self.add, self.make_pass, self.release = queue._line.add, queue._pass, self.graph.release
        self.set_now = type(self.graph).now.__set__  # assigning it runs Python, for 0.5 µs
        self.next_promise = queue._line.next_promise if queue._policy == "conservative" else None
        self.preempts = queue._preempt
        self.ends, self.withheld, self.possible = [], [], set()
        self.check_ids()
        self.check_options()
        self.submits = [(<Job>job).submit for job in jobs]
        self.runs = [(<Job>job).run for job in jobs]
        self.starts = [NAN] * len(jobs)
        self.sizes, self.restarts = [0] * len(jobs), [0] * len(jobs)
        self.arrivals = sorted(range(len(jobs)), key=self.submits.__getitem__)
        if self.next_arrival() < self.graph.now:
            job = jobs[self.arrivals[0]]
            raise FormatError(
                f"job {quote(job.job)}: it is submitted at {job.submit:.15g}, but the graph's time "
                f"is already {self.graph.now:.15g}; each simulation needs its own graph"
            )

    cdef check_ids(self):
        cdef Py_ssize_t position
        self.ids, self.positions = [], {}
        for position, job in enumerate(self.jobs):
            if not isinstance(job, Job) or (<Job>job).request is None:
                raise mismatch(f"jobs[{position}]", "a Job", job)
            id = (<Job>job).job
            self.ids.append(id)
            self.positions[id] = position
            if len(self.positions) <= position:
                raise FormatError(f"jobs[{position}]: an earlier job has the id {quote(id)}")
        for id in (*self.graph.jobs, *self.graph.windows, *self.queue):
            if id in self.positions:
                raise ConflictError(f"job {quote(id)} already exists")

    cdef check_options(self):
        """As `Queue.submit` would, but once for those that are shared. It checks no Request."""
        cdef Job job
        cdef dict checked = {}
        self.arguments = []
        for job in self.jobs:
            key = <size_t><void*>job.shared_options
            arguments = checked.get(key)
            if arguments is None or type(job.request) is not Request:
                try:
                    arguments = self.queue._checked(job.request, **job.shared_options)[1:]
                except (FormatError, TypeError) as error:
                    problem = str(error).replace("_checked", "submit")
                    raise FormatError(f"job {quote(job.job)}: {problem}") from None
                checked[key] = arguments
            self.arguments.append(arguments)

    cdef double next_arrival(self) except -1:
        if self.arrived == len(self.jobs):
            return INFINITY
        return (<Job>self.jobs[self.arrivals[self.arrived]]).submit

    cdef double next_end(self) except -1:
        return (<tuple>self.ends[0])[0] if self.ends else INFINITY

    def is_over(self):
        return self.arrived == len(self.jobs) and not self.ends and not len(self.queue)

    def play_until(self, double stop):
        """Play each instant before a time."""
        cdef double now, promise
        cdef Py_ssize_t idle_passes = 0, patience, started
        cdef bint is_due
        while True:
            now, promise = min(self.next_arrival(), self.next_end(), stop), INFINITY
            patience = MOST_IDLE_PASSES if now < INFINITY else MOST_LAST_PASSES
            if self.next_promise is not None and idle_passes < patience:
                promise = self.next_promise()
            if min(now, promise) >= stop:
                return
            idle_passes = idle_passes + 1 if promise < now else 0
            now, started = min(now, promise), self.started
            self.set_now(self.graph, now)
            is_due = self.end_jobs(now) or now == promise
            if self.submit_jobs(now) or is_due:
                self.start_jobs(now)
            if self.started > started:
                idle_passes = 0
            self.instants += 1
            if self.instants % INSTANTS_A_REPORT == 0:
                PyErr_CheckSignals()
                if self.on_progress is not None:
                    self.on_progress(self.started + len(self.withheld))

    cpdef bint end_jobs(self, double now) except -1:
        """Returns whether any ended."""
        cdef bint any_ended = False
        while self.next_end() <= now:
            self.release(self.ids[(<tuple>heappop(self.ends))[1]])
            any_ended = True
        return any_ended

    cpdef bint submit_jobs(self, double now) except -1:
        """Returns whether any calls for a pass. One that can't fit must not affect the others."""
        cdef bint is_due = False
        cdef Py_ssize_t position
        while self.next_arrival() <= now:
            position = self.arrivals[self.arrived]
            self.arrived += 1
            if self.is_possible(position):
                is_due = True
            elif not self.may_grow:
                self.withheld.append(position)
                continue
            self.submit(position)
        return is_due

    cdef submit(self, Py_ssize_t position):
        cdef Job job = self.jobs[position]
        priority, policy, data, account, preemptible = <tuple>self.arguments[position]
        self.add(job.job, job.request, priority, policy, data, account, preemptible)

    cdef bint is_possible(self, Py_ssize_t position) except -1:
        """False only if the job would not fit on the idle graph.

        A yes takes a whole match, so it stands for all requests of the same kind.
        """
        cdef Job job = self.jobs[position]
        untimed = job.request._kind or kind_of(job.request)  # which the request keeps alive
        kind = <size_t><void*>untimed
        if kind not in self.possible:
            try:
                if not self.graph.satisfiable(job.request, policy=job.shared_options.get("policy")):
                    return False
            except FormatError:  # it is too large to match, as the queue will find
                pass
            self.possible.add(kind)
        return True

    cpdef start_jobs(self, double now):
        """Make a pass, and another after each round of the preemptions that it names."""
        while True:
            for id in self.passed():
                self.note_start(id, now)
            # A job with a run time of 0 need not be preempted: the instant comes round again.
            if not self.preempts or self.next_end() <= now or not self.preempt():
                return
            PyErr_CheckSignals()

    cdef list passed(self):
        """The ids that one pass starts."""
        while True:
            try:
                return self.make_pass()
            except FormatError as error:
                # The queue passes over jobs that are too large to match, once it has named them.
                if not getattr(error, "jobs", None):
                    raise

    cdef bint preempt(self) except -1:
        """Requeue the victims. Returns whether there were any."""
        cdef list victims = [id for ids in self.queue.preemptions().values() for id in ids]
        for id in victims:
            self.queue.requeue(id)
        # Any other was in the queue before the simulation, or an event put it there.
        ours = {self.positions[id] for id in victims if id in self.positions}
        self.forget_starts({position for position in ours if not isnan(self.starts[position])})
        return len(victims) > 0

    cpdef note_start(self, id, double now):
        """A job is running. It is left alone if it is someone else's."""
        position = self.positions.get(id)
        if position is None or not isnan(self.starts[position]):
            return
        cdef Job job = self.jobs[position]
        self.starts[position] = now
        if job._processors is not None and job._processors[0] == self.processor:
            self.sizes[position] = job._processors[1]
        else:
            self.sizes[position] = self.graph._job(id).amount(self.processor)
        self.started += 1
        heappush(self.ends, (now + job.run, position))

    def running(self):
        """The ids of the running jobs."""
        return [self.ids[position] for _, position in self.ends]

    def has_arrived(self, id):
        position = self.positions.get(id)
        return position is not None and self.submits[position] < self.next_arrival()

    def restart(self, ids):
        """Submit again some jobs that were running and have been released, the oldest first."""
        positions = {self.positions[id] for id in ids}
        self.forget_starts(positions)
        for _, position in sorted([(self.submits[position], position) for position in positions]):
            self.submit(position)

    cdef forget_starts(self, set positions):
        if positions:
            self.ends = [end for end in self.ends if end[1] not in positions]
            heapify(self.ends)
        for position in positions:
            self.starts[position] = NAN
            self.restarts[position] += 1
            self.started -= 1

    def unfinished(self):
        """The positions of the jobs that have no start."""
        return [position for position, start in enumerate(self.starts) if isnan(start)]

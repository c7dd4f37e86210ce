# The methods of a graph for its clock, and for jobs whose resources have already been chosen.
#
# Running jobs, reservations and maintenance windows are all jobs here, and share one set of ids.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from rgraph._errors import FormatError


cdef IdSet plain_members(members, ranks):
    if ranks is not None:
        raise FormatError("release takes ranks or members, not both")
    try:
        return IdSet(members)
    except FormatError as error:
        raise FormatError(f"members: {error}") from None


cdef class JobCalls(ClusterCalls):
    """The methods of Graph that keep the time and manage jobs."""

    @property
    def now(self):
        """The time in seconds, which you set, since the graph reads no clock.

        It starts at 0, and an earlier value than the present one is ignored.

        Raises:
            FormatError: It is set to anything but a finite number, 0 or more.
        """
        _guard = enter_call(self)
        return self.clock

    @now.setter
    def now(self, value):
        cdef double time = seconds(value, "now")
        _guard = enter_call(self)
        self.clock = max(time, self.clock)
        retire_past_windows(self)

    @property
    def expiration(self):
        """When the whole graph ends, in seconds, or None for never. You may set it.

        A new job with no duration ends then, and one that would end later doesn't fit. Changing it
        moves no job.

        Raises:
            FormatError: It is set to anything but None or a finite number, 0 or more.
        """
        _guard = enter_call(self)
        return None if self.expires_at == INFINITY else self.expires_at

    @expiration.setter
    def expiration(self, value):
        cdef double time = INFINITY if value is None else seconds(value, "expiration")
        _guard = enter_call(self)
        self.expires_at = time

    def release(self, job, ranks=None, *, members=None):
        """Free a job, a reservation or a maintenance window, or some of its ranks or members.

        Args:
            job: Its id.
            ranks: Anything that makes an IdSet, or None for the whole job. Ranks that it doesn't
                hold are ignored. It ends with its last rank, and what has no rank is freed then.
            members: In place of `ranks`, some positions in a gang's `members`. The others keep
                their resources and positions. It ends with its last member.

        Raises:
            UnknownJobError: The id is not known.
            FormatError: It has no such members, or an argument is malformed.
        """
        id = job_id(job)
        cdef IdSet freed = None if ranks is None else IdSet(ranks)
        cdef IdSet positions = None if members is None else plain_members(members, ranks)
        _guard = enter_call(self, CHANGING)
        cdef int32_t j = job_index_of(self, id)
        cdef set numbers = None if positions is None else numbers_at(self, j, positions)
        if self.undo is not None:
            note_release(self, j, freed, numbers)
        release_some(self, j, freed, numbers)

    def start(self, job):
        """Start a reservation now, early or late, for its whole duration or until `expiration`.

        Args:
            job: The reservation's id. A job that is running already is left as it is.

        Returns:
            The job's Allocation, or None if it can't start, in which case the reservation stays.
            It can't if a resource is down, removed or in use; if it would overlap a maintenance
            window or a reservation that is due before it; or if the graph has expired.

        Raises:
            UnknownJobError: The id is not known.
            FormatError: The id is a maintenance window's, or is malformed.
        """
        id = job_id(job)
        _guard = enter_call(self, CHANGING)
        cdef int32_t j = job_index_of(self, id)
        return allocation_of(self, j) if start_job(self, j) else None

    def set_end(self, job, end):
        """Change when a job, a reservation or a maintenance window ends.

        If a job now ends later, the reservations that need its resources in the added time are
        dropped. A maintenance window displaces nothing.

        Args:
            job: Its id.
            end: The new end in seconds. None means the graph's `expiration`, or else no limit.

        Returns:
            A list of the ids of the reservations that were dropped.

        Raises:
            UnknownJobError: The id is not known.
            FormatError: It would end before it starts, or as it starts if it is not running; or an
                argument is malformed.
        """
        cdef double time = INFINITY if end is None else seconds(end, "end")
        id = job_id(job)
        _guard = enter_call(self, CHANGING)
        time = self.expires_at if end is None else time
        return move_end(self, job_index_of(self, id), time, unlimited=end is None)

    def downtime(self, where, start, end, *, job=None):
        """Add a maintenance window, which keeps later matches off some subtrees for a time.

        Jobs and reservations that are already there stay. It is in `windows` until you release it.

        Args:
            where: The vertices, as ranks, host names, paths or Vertex objects (see `Graph`).
            start: When it begins, in seconds.
            end: When it ends, or None for never.
            job: An id for it. By default they are "downtime1", "downtime2" and so on.

        Returns:
            The window's id, for `release` and `set_end`.

        Raises:
            UnknownResourceError: `where` names something that the graph lacks.
            ConflictError: The id is in use.
            FormatError: `end` is not after `start`, or an argument is malformed.
        """
        cdef double first = seconds(start, "start")
        cdef double last = INFINITY if end is None else seconds(end, "end")
        id = None if job is None else job_id(job)
        where = plain_where(where)
        _guard = enter_call(self)
        return add_downtime(self, select_to_change(self, where), first, last, id)

    def set_usage(self, where, amounts, *, job):
        """Record what another system says that a job uses of a node.

        This replaces all that the job held on or above the node. It never fails for want of room:
        what doesn't fit is a debt, which takes whatever of its type is later freed there.

        Args:
            where: The node, as a rank, host name, path or Vertex (see `Graph`). If it names several
                nodes, each is charged the whole of `amounts`.
            amounts: Maps types to units, as in `{"core": 4}`.
            job: The job's id. A new job has no time limit, and one that is left with nothing ends.

        Raises:
            UnknownResourceError: `where` names something that the graph lacks.
            ConflictError: The id is a reservation's or a maintenance window's.
            FormatError: A vertex is not a node, or an argument is malformed or too large.
        """
        cdef list usage = [
            (required_text(type, "a type"), units_of(type, units))
            for type, units in items_of(amounts, "amounts must map types to units")
        ]
        id, where = job_id(job), plain_where(where)
        _guard = enter_call(self)
        set_usage(self, select_to_change(self, where), usage, id)
        sweep_if_due(self)  # debts bring in new types, which must not pile up

    def _claim(
        self, job, list held not None, debts, start, end, reserved, slots, labels, gang, divided
    ):
        """Give a job exactly these resources, and return its Allocation.

        Args:
            held: (vertex, units, is implicit, member) for each vertex. The units count only for a
                pool, or if they are a float, which is a fraction of a device.
            debts: (node, type, units) for each debt.
            labels: As `Allocation._labels`.
            gang: None, or as the first four items of `Allocation._gang`. With None for the sizes,
                it has the least, or if it is `divided` the most that the resources are enough for.
            divided: None if `held` says which member has what. Otherwise that is worked out here,
                and True allows members to be missing. If it can't be, the result is None.
        """
        cdef Job record = claimed_job(start, end, reserved, slots)
        cdef PlacedGang placed = None
        cdef Division division
        if gang is not None:
            query, lost, whole_nodes, sizes = gang
            placed = checked_gang(<Query?>query, sizes, <IdSet?>lost, whole_nodes)
        id, labels = job_id(job), read_labels(labels, record.slots)
        _guard = enter_call(self)
        cdef Selection found = claimed_picks(self, held, placed)
        debts = [(pick_of_vertex(self, <Vertex?>node).row, *rest) for node, *rest in debts]
        if placed is not None and divided is not None:
            if (division := divide(search_of(self), placed.query, found, divided)) is None:
                return None
            found, sizes = division.members, sizes_of(division.plans[0])
            placed = new_placed_gang(placed.query, sizes, placed.lost, placed.whole_nodes)
        return allocation_of(self, claim_picks(self, id, record, labels, found, debts, placed))

    def jobs_on(self, where):
        """Find the jobs and reservations that hold anything at, under or above some vertices.

        Args:
            where: The vertices, as ranks, host names, paths or Vertex objects (see `Graph`).

        Returns:
            A list of their ids: numbers in order, then text in order.

        Raises:
            UnknownResourceError: `where` names something that the graph lacks.
            FormatError: `where` is malformed.
        """
        where = plain_where(where)
        _guard = enter_call(self)
        return jobs_on(self, select(self, where), with_windows=False)

    def _holders(self, where):
        """The ids of the jobs and maintenance windows at, under or above some vertices."""
        where = plain_where(where)
        _guard = enter_call(self)
        return jobs_on(self, select(self, where), with_windows=True)

    def _job_state(self, job):
        """A job's state, from JOB_STATES. It is empty for anything that is not an id in use."""
        id = job_id(job) if isinstance(job, str) or is_integer(job) else None
        _guard = enter_call(self)
        cdef int32_t j = self.job_indexes.get(id, NONE)
        return JOB_STATES[VACANT if j == NONE else self.job_table[j].state]

    def _job(self, job):
        id = job_id(job)
        _guard = enter_call(self)
        return allocation_of(self, job_index_of(self, id))

    def _job_ids(self):
        _guard = enter_call(self)
        return ids_by_age(self, of_windows=False)

    def _window_ids(self):
        _guard = enter_call(self)
        return ids_by_age(self, of_windows=True)

    def _window_vertices(self, job):
        return self._job(job).vertices()

    def _job_count(self):
        _guard = enter_call(self)
        return self.job_indexes.used - self.downtimes

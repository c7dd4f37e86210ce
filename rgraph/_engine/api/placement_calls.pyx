# The methods of a graph that search for resources to meet a request.
#
# No room is a result, never an error, and a search that finds none leaves the graph as it was.

from libc.stdint cimport int32_t, int64_t

from rgraph._errors import FormatError


cdef inline Allocation place(
    State g, Query query, Policy policy, job, double earliest, bint may_wait, bint commit
):
    """Find a fit and return its Allocation, or None. Only with `commit` does a job take it.

    `job` is an id, or None for the next number. With `may_wait`, the fit may be after `earliest`.
    """
    if job is not None:
        unused_job_id(g, job)  # an id in use is an error even if there is no room
    cdef Plan plan = plan_for(g, query)
    cdef Search s = search_of(g)
    if not find_start(s, plan, policy, earliest, may_wait):
        return None
    cdef bint has_members = plan.gang is not None or plan.parts is not None
    if has_members and has_range_of_members(plan):
        plan = widen_fit(s, query, policy)
    cdef Job record = job_for_fit(s, plan)
    id = unused_job_id(g, None) if job is None else job
    cdef Allocation allocation = new_allocation(g, id, &record, labels_of_fit(s, plan), &s.picks)
    if has_members:
        allocation.gang = new_placed_gang(query, sizes_of(plan), new_idset(), policy.whole_nodes)
    if commit:
        commit_job(g, id, record, allocation.labels, &allocation.picks, allocation.gang)
        if job is None:
            g.next_job += 1
    return allocation


cdef Allocation match_repair(State g, Query query, Policy policy, bint lifts_promises):
    """The replacements that a Repair would find, as an Allocation of its job; or None."""
    cdef Inspection inspection = begin_inspection(g, query, lifts_promises)
    cdef Search s = search_of(g)
    cdef Job record = g.job_table[inspection.job]
    cdef Allocation allocation
    try:
        if first_to_fit(s, inspection.plan, policy, AT_PRESENT, g.clock) is None:
            return None
        record.slots = s.slots
        labels = labels_of_fit(s, inspection.plan)
        allocation = new_allocation(g, g.job_ids[inspection.job], &record, labels, &s.picks)
        allocation.gang = with_lost(g.gangs[inspection.job], new_idset())
        return allocation
    finally:
        end_inspection(inspection)


cdef inline Inspection inspect_if_repair(State g, Query query):
    return None if query._repair is None else begin_inspection(g, query)


cdef inline Plan plan_to_ask(State g, Query query, Inspection inspection):
    return plan_for(g, query) if inspection is None else inspection.plan


cdef int expose_vertices(State g, dict facts) except -1:
    """Turn the picks among the facts of a diagnosis into vertices."""
    if "down" in facts:
        facts["down"] = vertices_in(g, &(<Selection>facts["down"]).picks)
    return expose_vertices(g, facts["part"][2]) if "part" in facts else 0


cdef class PlacementCalls(JobCalls):
    """The methods of Graph that find resources for a request."""

    def allocate(self, request, *, job=None, policy=None, under=None):
        """Give a request resources from now, if that delays no reservation.

        The job holds them until it is released, whatever its time limit.

        Args:
            request: A Request, a Gang, a Group, a jobspec or a shape (see `Graph`).
            job: An id for the job, as an integer or text. By default, ids count from 1.
            policy: In place of the graph's own, for this call (see `Graph`).
            under: A `where` (see `Graph`), to use only what is at or below those vertices.

        Returns:
            The Allocation, or None if there is no room. `explain` says why not.

        Raises:
            ConflictError: The job id is in use.
            UnknownResourceError: `under` names something that doesn't exist.
            FormatError: An argument is malformed.
        """
        cdef Query query = read_request(self, request)
        policy, under = plain_policy(self, policy), plain_under(under)
        id = None if job is None else job_id(job)
        _guard = enter_call(self)
        cdef Policy chosen = chosen_policy(self, policy)
        limit_call(self, under)
        return place(self, query, chosen, job=id, earliest=0, may_wait=False, commit=True)

    def reserve(self, request, *, job=None, not_before=None, policy=None, under=None):
        """Book the earliest start at which a request fits.

        A reservation is of particular resources, which must be up now. They count as free until
        you `start` it.

        Args:
            request: A Request, a Gang, a Group, a jobspec or a shape (see `Graph`).
            job: An id for the job, as an integer or text. By default, ids count from 1.
            not_before: The earliest start to consider, in seconds. By default it is `now`.
            policy: In place of the graph's own, for this call (see `Graph`).
            under: A `where` (see `Graph`), to use only what is at or below those vertices.

        Returns:
            An Allocation, which is running if it starts now and is `reserved` otherwise. None if no
            time works.

        Raises:
            ConflictError: The job id is in use.
            UnknownResourceError: `under` names something that doesn't exist.
            FormatError: An argument is malformed.
        """
        cdef Query query = read_request(self, request)
        policy, under = plain_policy(self, policy), plain_under(under)
        cdef double earliest = 0 if not_before is None else seconds(not_before, "not_before")
        id = None if job is None else job_id(job)
        _guard = enter_call(self)
        cdef Policy chosen = chosen_policy(self, policy)
        limit_call(self, under)
        return place(self, query, chosen, job=id, earliest=earliest, may_wait=True, commit=True)

    def match(self, request, *, reserve=False, not_before=None, policy=None, under=None):
        """Find what `allocate` or `reserve` would give a request, and change nothing.

        Args:
            request: A Request, a Gang, a Group, a Repair, a jobspec or a shape (see `Graph`).
            reserve: True to answer as `reserve` would, and False as `allocate` would.
            not_before: The earliest start to consider, in seconds. It needs `reserve=True`.
            policy: In place of the graph's own, for this call (see `Graph`).
            under: A `where` (see `Graph`), to use only what is at or below those vertices.

        Returns:
            An Allocation that no job holds, with the next default id, or None if there is no room.
            For a Repair, it has the job's id and only the members that would be replaced.

        Raises:
            UnknownResourceError: `under` names something that doesn't exist.
            FormatError: `not_before` is given without `reserve`, or an argument is malformed.
        """
        cdef Query query = read_request(self, request)
        policy, under = plain_policy(self, policy), plain_under(under)
        cdef double earliest = 0 if not_before is None else seconds(not_before, "not_before")
        cdef bint may_wait = reserve
        if not_before is not None and not may_wait:
            raise FormatError("not_before needs reserve=True")
        _guard = enter_call(self)
        cdef Policy chosen = chosen_policy(self, policy)
        limit_call(self, under)
        if query._repair is not None:
            if may_wait:
                raise FormatError("a Repair is for its job's own time, so can't have reserve=True")
            found = match_repair(self, query, chosen, lifts_promises=False)
            if found is None and self.promises:
                self.search.exact_steps = 0
                return match_repair(self, query, chosen, lifts_promises=True)
            return found
        return place(
            self, query, chosen, job=None, earliest=earliest, may_wait=may_wait, commit=False
        )

    def satisfiable(self, request, *, policy=None, under=None):
        """Tell whether a request would fit with everything up and idle.

        Args:
            request: A Request, a Gang, a Group, a Repair, a jobspec or a shape (see `Graph`).
            policy: In place of the graph's own, for this call (see `Graph`).
            under: A `where` (see `Graph`), to use only what is at or below those vertices.

        Returns:
            True if it would fit, and starting now would end by the graph's `expiration`. Also True
            if the search ran out of steps before it could tell.

        Raises:
            UnknownResourceError: `under` names something that doesn't exist.
            FormatError: An argument is malformed.
        """
        cdef Query query = read_request(self, request)
        policy, under = plain_policy(self, policy), plain_under(under)
        _guard = enter_call(self)
        cdef Policy chosen = chosen_policy(self, policy)
        limit_call(self, under)
        cdef Inspection inspection = inspect_if_repair(self, query)
        try:
            plan = plan_to_ask(self, query, inspection)
            return may_fit(search_of(self), plan, chosen, IF_PERFECT, self.clock)
        finally:
            end_inspection(inspection)

    def victims(self, request, candidates, *, policy=None, under=None):
        """Choose jobs to end so that a request fits now, and change nothing.

        No job on the list can be spared, but it is not always the cheapest such list. Where
        nodes have debts, end the jobs in the list's order. A queue's promises are not in the way.

        Args:
            request: A Request, a Gang, a Group, a Repair, a jobspec or a shape (see `Graph`).
            candidates: Maps the id of each job, reservation or maintenance window that may be ended
                to its cost, a number from 0.
            policy: In place of the graph's own, for this call (see `Graph`).
            under: A `where` (see `Graph`), to use only what is at or below those vertices.

        Returns:
            A list of ids, which is empty if the request fits already. None if no choice helps.

        Raises:
            UnknownJobError: A candidate is not known.
            UnknownResourceError: `under` names something that doesn't exist.
            FormatError: An argument is malformed.
        """
        cdef Query query = read_request(self, request)
        policy, under = plain_policy(self, policy), plain_under(under)
        cdef dict costs = {
            job_id(id): amount(cost, "a job's cost", "a number")
            for id, cost in items_of(candidates, "candidates must map jobs to costs")
        }
        _guard = enter_call(self)
        cdef Policy chosen = chosen_policy(self, policy)
        limit_call(self, under)
        cheapest_first = sorted(costs, key=costs.get)
        cdef dict costs_by_index = {
            j: costs[id]
            for id in cheapest_first
            if not is_promise(&self.job_table[<int32_t>(j := job_index_of(self, id))])
        }
        cdef Inspection inspection = (
            begin_inspection(self, query) if self.promises else inspect_if_repair(self, query)
        )
        try:
            plan = plan_to_ask(self, query, inspection)
            if first_to_fit(search_of(self), plan, chosen, AT_PRESENT, self.clock) is not None:
                return []
            if inspection is not None:
                costs_by_index.pop(inspection.job, None)
            found = find_victims(self, plan, chosen, costs_by_index)
        finally:
            end_inspection(inspection)
        return None if found is None else [self.job_ids[j] for j in found]

    def repair(self, job, *, sources=None):
        """Replace each member of a gang, or part of a group, that has a down or removed resource.

        Healthy members stay where they are. The job keeps its times, and delays no reservation,
        but if it must, takes what a queue has promised.

        Args:
            job: The id of a gang or a group, running or reserved.
            sources: A list of the sources of outages, to move only the members that those hold
                down. None moves all that are broken.

        Returns:
            The job's Allocation, or None if there is no room, in which case nothing has changed.
            `explain` says why not, if it is given a Repair.

        Raises:
            UnknownJobError: The id is not known.
            FormatError: The job is neither a gang nor a group, or an argument is malformed.
        """
        id, sources = job_id(job), plain_sources(sources)
        _guard = enter_call(self, CHANGING)
        cdef int32_t j = job_index_of(self, id)
        return allocation_of(self, j) if repair_job(self, j, sources) else None

    def grow(self, job, more, *, policy=None, under=None):
        """Give a job or a reservation more, for the rest of its time, and delay no reservation.

        Args:
            job: Its id.
            more: For a gang, a number of members, which go near the others and after them in
                `members`. For any other job, a request (see `Graph`).
            policy: In place of the graph's own, for this call (see `Graph`). For a gang it only
                chooses inside a cell, so it can't be scores, or an `x` that the gang lacks.
            under: A `where` (see `Graph`), to use only what is at or below those vertices.

        Returns:
            The job's Allocation, or None if there is no room, in which case nothing has changed.

        Raises:
            UnknownJobError: The id is not known.
            UnknownResourceError: `under` names something that doesn't exist.
            FormatError: `more` doesn't suit the job, or has another duration than the job's; the
                job is a maintenance window; or an argument is malformed.
        """
        cdef Query query = None if is_integer(more) else read_request(self, more)
        cdef int64_t count = integer_in(more, 0, UNLIMITED, "more") if query is None else 0
        id, policy, under = job_id(job), plain_policy(self, policy), plain_under(under)
        _guard = enter_call(self)
        cdef int32_t j = job_index_of(self, id)
        cdef Policy chosen = chosen_policy(self, policy)
        if self.job_table[j].state == DOWNTIME:
            raise FormatError(f"{quote(id)} is a maintenance window, not a job")
        if is_gang(self, j) and query is not None:
            raise FormatError(f"more: job {quote(id)} is a gang, so it takes a number of members")
        if not is_gang(self, j) and query is None:
            raise FormatError(f"more: job {quote(id)} is not a gang, so it takes a request")
        if query is None and policy is not None:
            check_policy_for_growth(self, j, chosen)
        limit_to_group(self, j, under)
        if query is None:
            has_grown = add_members_to(self, j, count, chosen)
        else:
            has_grown = add_request_to(self, j, query, chosen)
        return allocation_of(self, j) if has_grown else None

    def _diagnose(self, request, policy, under=None):
        cdef Query query = read_request(self, request)
        policy, under = plain_policy(self, policy), plain_under(under)
        _guard = enter_call(self)
        cdef Policy chosen = chosen_policy(self, policy)
        limit_call(self, under)
        cdef Inspection inspection = inspect_if_repair(self, query)
        try:
            facts = diagnose(search_of(self), query, plan_to_ask(self, query, inspection), chosen)
        finally:
            end_inspection(inspection)
        expose_vertices(self, facts)
        return query, facts

# The methods of a graph that search for resources to meet a request.
#
# No room is a result, never an error, and a search that finds none leaves the graph as it was.

from libc.stdint cimport int32_t

from rgraph._errors import FormatError

cdef dict compiled_shapes = {}  # the Query for each shape that was lately given as text
cdef Py_ssize_t MAX_SHAPES = 1024


cdef inline Query read_request(State g, request):
    """Compile a request, if need be. That runs Python code, so it comes before `enter_call`."""
    if isinstance(request, Query) and (<Query>request)._grouping is None:
        return <Query>request
    return read_gang_or_text(g, request)


cdef Query read_gang_or_text(State g, request):
    if isinstance(request, Query):
        prefer = (<Query>request)._grouping.prefer
        if prefer is not None and prefer not in g.type_ids:
            g._hook("preference", (g, request))  # refuses a misspelling
        return request
    if type(request) is not str:
        return <Query?>g._hook("request", request)
    query = compiled_shapes.get(request)
    if query is None:
        query = <Query?>g._hook("request", request)
        if len(compiled_shapes) >= MAX_SHAPES:
            compiled_shapes.clear()
        compiled_shapes[request] = query
    return <Query>query


cdef inline object plain_policy(State g, value):
    """A `policy` argument as None, as a policy's name, or as an array's order and scores."""
    return None if value is None else name_or_scores(g, value)


cdef object name_or_scores(State g, value):
    if isinstance(value, str):
        return plain_text(value, "a policy")
    return g._hook("scores", value), bytes(value.astype("float64").tobytes())


cdef inline Policy chosen_policy(State g, value) except *:
    """The policy for one call, from a result of `plain_policy`. None gives the graph's own."""
    return g.default_policy if value is None else given_policy(g, value)


cdef Policy given_policy(State g, value) except *:
    cdef Policy policy
    if type(value) is tuple:
        return policy_of_scores(search_of(g), value[0], value[1])
    read_policy(value, &policy)
    return policy


cdef inline object plain_under(under):
    return None if under is None else plain_where(under)


cdef inline int limit_call(State g, under) except -1:
    """Keep a call's searches at and below a result of `plain_under`, unless that is None."""
    return 0 if under is None else limit_to_named(g, under)


cdef int limit_to_named(State g, under) except -1:
    cdef Selection named = select(g, under)
    return limit_search(search_of(g), &named.picks)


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
    cdef Job record = job_for_fit(s, plan)
    id = unused_job_id(g, None) if job is None else job
    cdef Allocation allocation = new_allocation(g, id, &record, &s.picks)
    if plan.gang is not None:
        allocation.gang = new_placed_gang(query, new_idset(), policy.whole_nodes)
    if commit:
        commit_job(g, id, record, &allocation.picks, allocation.gang)
        if job is None:
            g.next_job += 1
    return allocation


cdef class PlacementCalls(JobCalls):
    """The methods of Graph that find resources for a request."""

    def allocate(self, request, *, job=None, policy=None, under=None):
        """Give a request resources from now, if that delays no reservation.

        The job holds them until it is released, whatever its time limit.

        Args:
            request: A Request, a Gang, a jobspec or a shape such as "node=2/gpu=4" (see `Graph`).
            job: An id for the job, as an integer or text. By default, ids count from 1.
            policy: A policy's name or a score for each rank; None for the graph's (see `Graph`).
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
            request: A Request, a Gang, a jobspec or a shape such as "node=2/gpu=4" (see `Graph`).
            job: An id for the job, as an integer or text. By default, ids count from 1.
            not_before: The earliest start to consider, in seconds. By default it is `now`.
            policy: A policy's name or a score for each rank; None for the graph's (see `Graph`).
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
            request: A Request, a Gang, a jobspec or a shape such as "node=2/gpu=4" (see `Graph`).
            reserve: True to answer as `reserve` would, and False as `allocate` would.
            not_before: The earliest start to consider, in seconds. It needs `reserve=True`.
            policy: A policy's name or a score for each rank; None for the graph's (see `Graph`).
            under: A `where` (see `Graph`), to use only what is at or below those vertices.

        Returns:
            An Allocation that no job holds, with the next default id, or None if there is no room.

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
        return place(
            self, query, chosen, job=None, earliest=earliest, may_wait=may_wait, commit=False
        )

    def satisfiable(self, request, *, policy=None, under=None):
        """Tell whether a request would fit with everything up and idle.

        Args:
            request: A Request, a Gang, a jobspec or a shape such as "node=2/gpu=4" (see `Graph`).
            policy: A policy's name or a score for each rank; None for the graph's (see `Graph`).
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
        return may_fit(search_of(self), plan_for(self, query), chosen, IF_PERFECT, self.clock)

    def victims(self, request, candidates, *, policy=None, under=None):
        """Choose jobs to end so that a request fits now, and change nothing.

        No job on the list can be spared, but it is not always the cheapest such list. Where
        nodes have debts, end the jobs in the list's order.

        Args:
            request: A Request, a Gang, a jobspec or a shape such as "node=2/gpu=4" (see `Graph`).
            candidates: Maps the id of each job, reservation or maintenance window that may be ended
                to its cost, a number from 0.
            policy: A policy's name or a score for each rank; None for the graph's (see `Graph`).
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
        cdef dict costs_by_index = {job_index_of(self, id): costs[id] for id in cheapest_first}
        cdef Plan plan = plan_for(self, query)
        if first_to_fit(search_of(self), plan, chosen, AT_PRESENT, self.clock) is not None:
            return []
        found = find_victims(self, plan, chosen, costs_by_index)
        return None if found is None else [self.job_ids[j] for j in found]

    def repair(self, job):
        """Replace each member of a gang that has a down or removed resource.

        Healthy members stay where they are. The job keeps its times, and delays no reservation.

        Args:
            job: The id of a gang, running or reserved.

        Returns:
            The gang's Allocation, or None if there is no room, in which case nothing has changed.

        Raises:
            UnknownJobError: The id is not known.
            FormatError: The job is not a gang, or the id is malformed.
        """
        id = job_id(job)
        _guard = enter_call(self, CHANGING)
        cdef int32_t j = job_index_of(self, id)
        return allocation_of(self, j) if repair_job(self, j) else None

    def _diagnose(self, request, policy, under=None):
        cdef Query query = read_request(self, request)
        policy, under = plain_policy(self, policy), plain_under(under)
        _guard = enter_call(self)
        cdef Policy chosen = chosen_policy(self, policy)
        limit_call(self, under)
        cdef dict facts = diagnose(search_of(self), query, chosen)
        if "down" in facts:
            facts["down"] = vertices_in(self, &(<Selection>facts["down"]).picks)
        return query, facts

# Engine: the methods of a graph. Each reads its arguments, enters the call (see locking.pyx), and
# hands over to its subject's file.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from rgraph._errors import FormatError, UnknownResourceError

cdef dict compiled_shapes = {}
cdef Py_ssize_t MAX_SHAPES = 1024


cdef inline Query read_request(State g, request):
    if isinstance(request, Query):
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
    """None, a policy's name, or the order of some scores."""
    if value is None or isinstance(value, str):
        return value if value is None else plain_text(value, "a policy")
    return g._hook("scores", value)


cdef inline Policy chosen_policy(State g, value) except *:
    """`value` has been through `plain_policy`."""
    cdef Policy policy = g.default_policy
    if type(value) is bytes:
        policy = policy_of_scores(search_of(g), value)
    elif value is not None:
        read_policy(value, &policy)
    return policy


cdef inline Selection select_to_change(State g, where):
    """Selecting may raise, so the change begins only when that is done."""
    cdef Selection found = select(g, where)
    g.phase = CHANGING
    return found


cdef inline Allocation place(
    State g, Query query, Policy policy, job, double earliest, bint may_wait, bint commit
):
    """The body of `allocate`, `reserve` and `match`."""
    if job is not None:
        unused_job_id(g, job)
    cdef Plan plan = plan_for(g, query)
    if not find_start(search_of(g), plan, policy, earliest, may_wait):
        return None
    cdef Job record = job_for_fit(search_of(g), plan)
    id = unused_job_id(g, None) if job is None else job
    cdef Allocation allocation = new_allocation(g, id, &record, &g.search.picks)
    if plan.gang is not None:
        allocation.gang = new_placed_gang(query, new_idset(), policy.whole_nodes)
    if commit:
        commit_job(g, id, record, &allocation.picks, allocation.gang)
        g.next_job += job is None
    return allocation


cdef class Engine(State):
    def _set_policy(self, policy):
        _guard = enter_call(self)
        read_policy(policy, &self.default_policy)

    def _hook(self, task, value):
        """Graph's part: see `_HOOKS` there."""
        raise TypeError("the engine is only for Graph to subclass")

    def transaction(self):
        """A context manager that makes the calls in its block one step."""
        return Transaction.__new__(Transaction, self, ENGINE_ONLY)

    def _on_rollback(self, function, *arguments):
        """Have a function called if this thread's open transaction is rolled back.

        That is how state outside the engine follows it. The latest such function is called first.
        """
        if self._lock.is_ours() and self.transactions:
            (<Transaction>self.transactions[-1]).undoers.append((function, arguments))

    # Vertices

    def __getitem__(self, where):
        """The one vertex with this path or host name."""
        where = plain_where(where)
        _guard = enter_call(self)
        return select_one(self, where)

    def __contains__(self, where):
        try:
            where = plain_where(where)
            _guard = enter_call(self)
            return select(self, where).picks.used > 0
        except (UnknownResourceError, FormatError):
            return False

    def __iter__(self):
        raise TypeError("a graph is not iterable: find() lists its vertices")

    def find(self, where=None, *, type=None, id=None, state=None, job=None, property=None):
        """The vertices at or under `where` that pass every test given, in graph order."""
        where = None if where is None else plain_where(where)
        id = None if id is None else integer_in(id, -1, MAX_ID, "an id")
        job = None if job is None else job_id(job)
        _guard = enter_call(self)
        return find_vertices(self, where, type, id, state, job, property)

    def count(self, type, state="total", *, under=None):
        """The units of a type that are total, up, down, allocated or free."""
        under = None if under is None else plain_where(under)
        _guard = enter_call(self)
        cdef int counted = read_type(self, type), measure = read_state(state)
        cdef Selection tops = select_tops(self, under)
        cdef int64_t units = 0
        cdef int32_t i
        for i in range(tops.picks.used):
            units += units_in_state(self, &tops.picks.at[i], counted, measure)
        return units

    def _count_by_rank(self, type, state):
        """A bytearray of 64-bit counts."""
        _guard = enter_call(self)
        cdef int counted = read_type(self, type), measure = read_state(state)
        cdef bytearray counts = bytearray(len(order_ranks(self)) * sizeof(int64_t))
        cdef int64_t* units = <int64_t*><char*>counts
        cdef int32_t i
        for i in range(self.rank_order.used):
            units[i] = units_in_state(self, &self.rank_order.at[i], counted, measure)
        return counts

    @property
    def ranks(self):
        """Every rank that exists."""
        _guard = enter_call(self)
        return order_ranks(self)

    def _count_nodes(self, tuple constraint not None):
        _guard = enter_call(self)
        return count_allowed(self, filter_for(self, constraint))[0]

    def _select(self, where):
        where = plain_where(where)
        _guard = enter_call(self)
        cdef Selection found = select(self, where)
        return vertices_in(self, &found.picks)

    @property
    def _roots(self):
        _guard = enter_call(self)
        return children_of(self, WORLD)

    # Changing the topology

    def _build(self, Vertex parent, parts, links=()):
        parts, links = tuple(parts), tuple(links)
        _guard = enter_call(self)
        cdef Place above = Place(WORLD, 0) if parent is None else place_of_vertex(self, parent)
        edges = [(link_end_of(self, a), link_end_of(self, b), kind) for a, b, kind in links]
        cdef Selection tops = add_parts(self, above, parts, edges)
        return vertices_in(self, &tops.picks)

    def _parts(self, Vertex top=None):
        _guard = enter_call(self)
        return export(self, top)

    def _next_id(self, type, Vertex within):
        _guard = enter_call(self)
        cdef int32_t r = NONE if within is None else pick_of_vertex(self, within).row
        return next_id(self, plain_text(type, "a type"), enclosing(self, r, NODE))

    def remove(self, where):
        """Take subtrees out. A job keeps whatever else it holds, and can still be released."""
        where = plain_where(where)
        _guard = enter_call(self)
        cdef Selection found = select_to_change(self, where)
        remove_vertices(self, &found.picks)

    def move(self, where, parent):
        """Put subtrees under another vertex, with their jobs, outages and windows."""
        where, parent = plain_where(where), plain_where(parent)
        _guard = enter_call(self)
        cdef Place above = place_of_vertex(self, select_one(self, parent))
        move_subtrees(self, select_to_change(self, where), above)

    def _take_holds(self, where):
        where = plain_where(where)
        _guard = enter_call(self)
        cdef Selection found = select_to_change(self, where)
        return describe_holds(self, take_holds(self, &found.picks))

    def _put_holds(self, list holds not None):
        _guard = enter_call(self, CHANGING)
        return ids_in_order([self.job_ids[j] for j in put_holds(self, read_holds(self, holds))])

    def resize(self, where, type, total):
        """Set the size of the divisible pool of a type at or under each vertex. Its jobs stay."""
        cdef str name = required_text(type, "a type")
        cdef int64_t size = integer_in(total, 0, UNLIMITED, "a size")
        where = plain_where(where)
        _guard = enter_call(self)
        resize_pools(self, select_to_change(self, where), name, size)

    def set_property(self, where, name, value=""):
        """Set a property on exactly these vertices. It affects the next match."""
        changes = {property_name(name): plain_text(value, "a property's value")}
        self._change_properties(where, changes)

    def remove_property(self, where, name):
        """Remove a property from those of the vertices that have it."""
        self._change_properties(where, {required_text(name, "a property's name"): None})

    def _change_properties(self, where, dict changes not None):
        """Set many at the cost of one. A value of None removes its property."""
        changes = read_changes(changes)
        where = plain_where(where)
        _guard = enter_call(self)
        cdef Selection found = select_to_change(self, where)
        change_properties(self, &found.picks, changes)

    # Status

    def mark_down(self, where, *, source="admin", reason=""):
        """Record an outage on each vertex, which holds it and all below it down."""
        cdef str who = required_text(source, "a source"), why = plain_text(reason, "a reason")
        where = plain_where(where)
        _guard = enter_call(self)
        cdef Selection found = select_to_change(self, where)
        cdef int32_t i
        for i in range(found.picks.used):
            record_outage(self, found.picks.at[i].row, found.picks.at[i].bits, who, why)

    def mark_up(self, where, *, source="admin"):
        """Lift one source's outages on exactly these vertices, and return how many there were."""
        cdef str who = required_text(source, "a source")
        where = plain_where(where)
        _guard = enter_call(self)
        cdef Selection found = select_to_change(self, where)
        cdef int32_t i
        cdef int64_t lifted = 0
        for i in range(found.picks.used):
            lifted += lift_outages(self, found.picks.at[i].row, found.picks.at[i].bits, who)
        return lifted

    @property
    def outages(self):
        """Every (path, source, reason), in graph order."""
        _guard = enter_call(self)
        cdef Selection down = rows_with_outages(self)
        cdef Vertex vertex
        return [
            outage
            for vertex in vertices_in(self, &down.picks)
            for outage in outages_on(self, vertex.row, vertex.bit)
        ]

    @property
    def up(self):
        """The ranks whose top vertex is up."""
        _guard = enter_call(self)
        return ranks_by_status(self, True)

    @property
    def down(self):
        """The ranks whose top vertex is down."""
        _guard = enter_call(self)
        return ranks_by_status(self, False)

    # Time

    @property
    def now(self):
        """The time in seconds, which the caller sets. It never goes back."""
        _guard = enter_call(self)
        return self.clock

    @now.setter
    def now(self, value):
        cdef double time = seconds(value, "now")
        _guard = enter_call(self)
        self.clock = max(time, self.clock)

    @property
    def expiration(self):
        """When the whole graph's time is up, or None."""
        _guard = enter_call(self)
        return None if self.expires_at == INFINITY else self.expires_at

    @expiration.setter
    def expiration(self, value):
        cdef double time = INFINITY if value is None else seconds(value, "expiration")
        _guard = enter_call(self)
        self.expires_at = time

    # Jobs

    def allocate(self, request, *, job=None, policy=None):
        """Give a request resources from now. Returns the Allocation, or None for no room."""
        cdef Query query = read_request(self, request)
        policy = plain_policy(self, policy)
        id = None if job is None else job_id(job)
        _guard = enter_call(self)
        return place(self, query, chosen_policy(self, policy), id, 0, False, True)

    def reserve(self, request, *, job=None, not_before=None, policy=None):
        """The earliest fit: an allocation if that is now, else a reservation. None if none."""
        cdef Query query = read_request(self, request)
        policy = plain_policy(self, policy)
        cdef double earliest = 0 if not_before is None else seconds(not_before, "not_before")
        id = None if job is None else job_id(job)
        _guard = enter_call(self)
        return place(self, query, chosen_policy(self, policy), id, earliest, True, True)

    def match(self, request, *, reserve=False, not_before=None, policy=None):
        """What `allocate` would return, or with `reserve`, what that would. Changes nothing."""
        cdef Query query = read_request(self, request)
        policy = plain_policy(self, policy)
        cdef double earliest = 0 if not_before is None else seconds(not_before, "not_before")
        cdef bint may_wait = reserve
        if not_before is not None and not may_wait:
            raise FormatError("not_before needs reserve=True")
        _guard = enter_call(self)
        return place(self, query, chosen_policy(self, policy), None, earliest, may_wait, False)

    def satisfiable(self, request, *, policy=None):
        """Whether a request would fit with everything up and idle."""
        cdef Query query = read_request(self, request)
        policy = plain_policy(self, policy)
        _guard = enter_call(self)
        cdef Policy chosen = chosen_policy(self, policy)
        return first_to_fit(search_of(self), plan_for(self, query), chosen, IF_PERFECT, self.clock) is not None

    def victims(self, request, candidates, *, policy=None):
        """A cheap list of jobs whose release lets a request fit, with none to spare.

        `candidates` maps jobs to their costs. Empty if it fits already; None if no list helps.
        """
        cdef Query query = read_request(self, request)
        policy = plain_policy(self, policy)
        cdef dict costs = {
            job_id(id): amount(cost, "a job's cost", "a number")
            for id, cost in items_of(candidates, "candidates must map jobs to costs")
        }
        _guard = enter_call(self)
        cdef Policy chosen = chosen_policy(self, policy)
        costs = {job_index_of(self, id): costs[id] for id in sorted(costs, key=costs.get)}
        cdef Plan plan = plan_for(self, query)
        if first_to_fit(search_of(self), plan, chosen, AT_PRESENT, self.clock) is not None:
            return []
        found = choose_victims(search_of(self), plan, chosen, costs)
        return found and [self.job_ids[j] for j in found]

    def repair(self, job):
        """Replace a gang's members that have down or removed resources. None if there's no room."""
        id = job_id(job)
        _guard = enter_call(self, CHANGING)
        cdef int32_t j = job_index_of(self, id)
        return allocation_of(self, j) if repair_job(self, j) else None

    def release(self, job, ranks=None):
        """Free a job, or its share of some ranks. It ends with its last rank."""
        id = job_id(job)
        cdef IdSet freed = None if ranks is None else IdSet(ranks)
        _guard = enter_call(self, CHANGING)
        cdef int32_t j = job_index_of(self, id)
        if self.undo is not None:
            note_release(self, j, freed)
        release_job(self, j, freed)

    def start(self, job):
        """Turn a reservation into an allocation from now, or return None if it can't start yet."""
        id = job_id(job)
        _guard = enter_call(self, CHANGING)
        cdef int32_t j = job_index_of(self, id)
        return allocation_of(self, j) if start_job(self, j) else None

    def set_end(self, job, end):
        """Change a job's limit. Returns the ids of the reservations that it displaced."""
        cdef double time = INFINITY if end is None else seconds(end, "end")
        id = job_id(job)
        _guard = enter_call(self, CHANGING)
        time = self.expires_at if end is None else time
        return move_end(self, job_index_of(self, id), time, end is None)

    def downtime(self, where, start, end, *, job=None):
        """Add a maintenance window, which later matches avoid. Returns its id, for `release`."""
        cdef double first = seconds(start, "start")
        cdef double last = INFINITY if end is None else seconds(end, "end")
        id, where = None if job is None else job_id(job), plain_where(where)
        _guard = enter_call(self)
        return add_downtime(self, select_to_change(self, where), first, last, id)

    def set_usage(self, where, amounts, *, job):
        """Replace a job's usage of a node with {type: units}, as someone else reports it."""
        cdef list usage = [
            (required_text(type, "a type"), units_of(type, units))
            for type, units in items_of(amounts, "amounts must map types to units")
        ]
        id, where = job_id(job), plain_where(where)
        _guard = enter_call(self)
        set_usage(self, select_to_change(self, where), usage, id)
        sweep_if_due(self)  # a debt may be of any type

    def _claim(self, job, list held not None, debts, start, end, reserved, slots, gang, divided):
        """`held` are (vertex, units if divisible, is quiet, member); `debts`, (node, type, units).

        `gang` is None, or (Gang, lost members, whether they take whole nodes). If `divided` is not
        None, `held` has no members yet, and it says whether some may be missing. Then the
        result is None if they can't be divided.
        """
        cdef Job record = claimed_job(start, end, reserved, slots)
        cdef PlacedGang placed = gang and new_placed_gang(<Query?>gang[0], <IdSet?>gang[1], gang[2])
        id = job_id(job)
        _guard = enter_call(self)
        cdef Selection found = claimed_picks(self, held, placed)
        debts = [(pick_of_vertex(self, <Vertex?>node).row, *rest) for node, *rest in debts]
        if placed is not None and divided is not None:
            if (found := divide(search_of(self), placed.query, found, divided)) is None:
                return None
        return allocation_of(self, claim_picks(self, id, record, found, debts, placed))

    def _diagnose(self, request, policy):
        cdef Query query = read_request(self, request)
        policy = plain_policy(self, policy)
        _guard = enter_call(self)
        cdef Policy chosen = chosen_policy(self, policy)
        cdef dict facts = diagnose(search_of(self), plan_for(self, query), chosen)
        if "down" in facts:
            facts["down"] = vertices_in(self, &(<Selection>facts["down"]).picks)
        return query, facts

    def jobs_on(self, where):
        """The ids of the jobs that hold anything at, under or above `where`."""
        where = plain_where(where)
        _guard = enter_call(self)
        return jobs_on(self, select(self, where), False)

    def _holders(self, where):
        """As `jobs_on`, with maintenance windows too."""
        where = plain_where(where)
        _guard = enter_call(self)
        return jobs_on(self, select(self, where), True)

    def _job_state(self, job):
        """One of JOB_STATES, which is empty for anything that is not an id in use."""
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
        cdef int32_t j
        return [id for id, j in jobs_by_age(self).items() if self.job_table[j].state != DOWNTIME]

    def _window_ids(self):
        _guard = enter_call(self)
        cdef int32_t j
        return [id for id, j in jobs_by_age(self).items() if self.job_table[j].state == DOWNTIME]

    def _window_vertices(self, job):
        return self._job(job).vertices()

    def _job_count(self):
        _guard = enter_call(self)
        return len(self.job_indexes) - self.downtimes

    # The whole state

    def _copy_from(self, Engine other not None):
        """Nothing else has this graph yet, so only the other can make it wait."""
        _theirs, _ours = enter_call(other), enter_call(self, CHANGING)
        copy_state(self, other)

    def _dump(self):
        """The parts, links and ledger of one moment."""
        _guard = enter_call(self)
        return *export(self, None), dump_ledger(self)

    def _load_ledger(self, ledger, list gangs not None):
        _guard = enter_call(self, CHANGING)
        load_ledger(self, ledger, gangs)

    def check(self):
        """Rebuild every count and index from the vertices, and raise RGraphError on a mismatch."""
        _guard = enter_call(self)
        check_state(self)

# Engine: the methods of a graph. Each reads its arguments, takes its turn (see turns.pyx), and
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


cdef inline Policy chosen_policy(State g, value) except *:
    cdef Policy policy = g.default_policy
    if isinstance(value, str):
        read_policy(value, &policy)
    elif value is not None:
        read_scores(g, value, &policy)
    return policy


cdef inline Selection select_to_change(State g, where):
    """A pattern runs Python code, so the change begins only when it has been matched."""
    cdef Selection found = select(g, where)
    g.phase = CHANGING
    return found


cdef class Engine(State):
    def _set_policy(self, policy):
        _ = turn(self)
        read_policy(policy, &self.default_policy)

    def _hook(self, task, value):
        """Graph's part: see `_HOOKS` there."""
        raise TypeError("the engine is only for Graph to subclass")

    # Vertices

    def __getitem__(self, where):
        """The one vertex with this path or host name."""
        where = plain_where(where)
        _ = turn(self)
        return select_one(self, where)

    def __contains__(self, where):
        try:
            where = plain_where(where)
            _ = turn(self)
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
        _ = turn(self)
        return find_vertices(self, where, type, id, state, job, property)

    def count(self, type, state="total", *, under=None):
        """The units of a type that are total, up, down, allocated or free."""
        under = None if under is None else plain_where(under)
        _ = turn(self)
        cdef int counted = read_type(self, type), measure = read_state(state)
        cdef Selection tops = select_tops(self, under)
        cdef int64_t units = 0
        cdef int32_t i
        for i in range(tops.picks.used):
            units += units_in_state(self, &tops.picks.at[i], counted, measure)
        return units

    def _count_by_rank(self, type, state):
        """A bytearray of 64-bit counts."""
        _ = turn(self)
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
        _ = turn(self)
        return order_ranks(self)

    def _count_nodes(self, tuple constraint not None):
        _ = turn(self)
        return count_allowed(self, filter_for(self, constraint))[0]

    def _select(self, where):
        where = plain_where(where)
        _ = turn(self)
        cdef Selection found = select(self, where)
        return vertices_in(self, &found.picks)

    @property
    def _roots(self):
        _ = turn(self)
        return children_of(self, WORLD)

    # Changing the topology

    def _build(self, Vertex parent, parts, links=()):
        parts, links = tuple(parts), tuple(links)
        _ = turn(self)
        return build(self, parent, parts, links)

    def _parts(self, Vertex top=None):
        _ = turn(self)
        return export(self, top)

    def _next_id(self, type, Vertex within):
        _ = turn(self)
        cdef int32_t r = NONE if within is None else pick_of_vertex(self, within).row
        return next_id(self, read_type(self, type), enclosing(self, r, NODE))

    def remove(self, where):
        """Take subtrees out. A job keeps whatever else it holds, and can still be released."""
        where = plain_where(where)
        _ = turn(self)
        cdef Selection found = select_to_change(self, where)
        remove_vertices(self, &found.picks)

    def _take_holds(self, where):
        where = plain_where(where)
        _ = turn(self)
        return take_holds(self, select_to_change(self, where))

    def _put_holds(self, list holds not None):
        _ = turn(self, CHANGING)
        return put_holds(self, holds)

    def resize(self, where, type, total):
        """Set the size of the divisible pool of a type at or under each vertex. Its jobs stay."""
        cdef str name = required_text(type, "a type")
        cdef int64_t size = integer_in(total, 0, UNLIMITED, "a size")
        where = plain_where(where)
        _ = turn(self)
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
        _ = turn(self)
        cdef Selection found = select_to_change(self, where)
        change_properties(self, &found.picks, changes)

    # Status

    def mark_down(self, where, *, source="admin", reason=""):
        """Record an outage on each vertex, which holds it and all below it down."""
        cdef str who = required_text(source, "a source"), why = plain_text(reason, "a reason")
        where = plain_where(where)
        _ = turn(self)
        cdef Selection found = select_to_change(self, where)
        cdef int32_t i
        for i in range(found.picks.used):
            record_outage(self, found.picks.at[i].row, found.picks.at[i].bits, who, why)

    def mark_up(self, where, *, source="admin"):
        """Lift one source's outages on exactly these vertices, and return how many there were."""
        cdef str who = required_text(source, "a source")
        where = plain_where(where)
        _ = turn(self)
        cdef Selection found = select_to_change(self, where)
        cdef int32_t i
        cdef int64_t lifted = 0
        for i in range(found.picks.used):
            lifted += lift_outages(self, found.picks.at[i].row, found.picks.at[i].bits, who)
        return lifted

    @property
    def outages(self):
        """Every (path, source, reason), in graph order."""
        _ = turn(self)
        cdef Vertex vertex
        return [
            outage
            for vertex in vertices_with_outages(self)
            for outage in outages_on(self, vertex.row, vertex.bit)
        ]

    @property
    def up(self):
        """The ranks whose top vertex is up."""
        _ = turn(self)
        return ranks_by_status(self, True)

    @property
    def down(self):
        """The ranks whose top vertex is down."""
        _ = turn(self)
        return ranks_by_status(self, False)

    # Time

    @property
    def now(self):
        """The time in seconds, which the caller sets. It never goes back."""
        return self.clock

    @now.setter
    def now(self, value):
        cdef double time = seconds(value, "now")
        _ = turn(self)
        self.clock = max(time, self.clock)

    @property
    def expiration(self):
        """When the whole graph's time is up, or None."""
        return None if self.horizon == INFINITY else self.horizon

    @expiration.setter
    def expiration(self, value):
        cdef double time = INFINITY if value is None else seconds(value, "expiration")
        _ = turn(self)
        self.horizon = time

    # Jobs

    def allocate(self, request, *, job=None, policy=None):
        """Give a request resources from now. Returns the Allocation, or None for no room."""
        cdef Query query = read_request(self, request)
        id = None if job is None else job_id(job)
        _ = turn(self)
        return place(self, query, chosen_policy(self, policy), id, 0, False, True)

    def reserve(self, request, *, job=None, not_before=None, policy=None):
        """The earliest fit: an allocation if that is now, else a reservation. None if none."""
        cdef Query query = read_request(self, request)
        cdef double earliest = 0 if not_before is None else seconds(not_before, "not_before")
        id = None if job is None else job_id(job)
        _ = turn(self)
        return place(self, query, chosen_policy(self, policy), id, earliest, True, True)

    def match(self, request, *, reserve=False, not_before=None, policy=None):
        """What `allocate` would return, or with `reserve`, what that would. Changes nothing."""
        cdef Query query = read_request(self, request)
        cdef double earliest = 0 if not_before is None else seconds(not_before, "not_before")
        cdef bint may_wait = reserve
        if not_before is not None and not may_wait:
            raise FormatError("not_before needs reserve=True")
        _ = turn(self)
        return place(self, query, chosen_policy(self, policy), None, earliest, may_wait, False)

    def satisfiable(self, request, *, policy=None):
        """Whether a request would fit with everything up and idle."""
        cdef Query query = read_request(self, request)
        _ = turn(self)
        cdef Policy chosen = chosen_policy(self, policy)
        return first_to_fit(self, plan_for(self, query), chosen, IF_PERFECT, self.clock) is not None

    def victims(self, request, candidates, *, policy=None):
        """A cheap list of jobs whose release lets a request fit, with none to spare.

        `candidates` maps jobs to their costs. Empty if it fits already; None if no list helps.
        """
        cdef Query query = read_request(self, request)
        cdef dict costs = {
            job_id(id): amount(cost, "a job's cost", "a number")
            for id, cost in items_of(candidates, "candidates must map jobs to costs")
        }
        _ = turn(self)
        cdef Policy chosen = chosen_policy(self, policy)
        costs = {place_of_job(self, id): costs[id] for id in sorted(costs, key=costs.get)}
        cdef Plan plan = plan_for(self, query)
        if first_to_fit(self, plan, chosen, AT_PRESENT, self.clock) is not None:
            return []
        found = choose_victims(self, plan, chosen, costs)
        return found and [self.job_ids[j] for j in found]

    def repair(self, job):
        """Replace a gang's members that have down or removed resources. None if there's no room."""
        id = job_id(job)
        _ = turn(self, CHANGING)
        return repair_job(self, place_of_job(self, id))

    def release(self, job, ranks=None):
        """Free a job, or its share of some ranks. It ends with its last rank."""
        id = job_id(job)
        cdef IdSet freed = None if ranks is None else IdSet(ranks)
        _ = turn(self, CHANGING)
        cdef int32_t j = place_of_job(self, id)
        if freed is None:
            close_job(self, j)
        elif freed:
            release_ranks(self, j, freed)

    def start(self, job):
        """Turn a reservation into an allocation from now, or return None if it can't start yet."""
        id = job_id(job)
        _ = turn(self, CHANGING)
        return start_job(self, place_of_job(self, id))

    def set_end(self, job, end):
        """Change a job's limit. Returns the ids of the reservations that it displaced."""
        cdef double time = INFINITY if end is None else seconds(end, "end")
        id = job_id(job)
        _ = turn(self, CHANGING)
        time = self.horizon if end is None else time
        return move_end(self, place_of_job(self, id), time, end is None)

    def downtime(self, where, start, end, *, job=None):
        """Add a maintenance window, which later matches avoid. Returns its id, for `release`."""
        cdef double first = seconds(start, "start")
        cdef double last = INFINITY if end is None else seconds(end, "end")
        id, where = None if job is None else job_id(job), plain_where(where)
        _ = turn(self)
        return add_downtime(self, select_to_change(self, where), first, last, id)

    def set_usage(self, where, amounts, *, job):
        """Replace a job's usage of a node with {type: units}, as someone else reports it."""
        cdef list usage = [
            (required_text(type, "a type"), units_of(type, units))
            for type, units in items_of(amounts, "amounts must map types to units")
        ]
        id, where = job_id(job), plain_where(where)
        _ = turn(self)
        set_usage(self, select_to_change(self, where), usage, id)

    def _claim(self, job, list held not None, debts, start, end, reserved, slots, gang, divided):
        """`held` are (vertex, units if divisible, is quiet, member); `debts`, (node, type, units).

        `gang` is None, or (Gang, lost members, whether they take whole nodes). If `divided` is not
        None, `held` has no members yet, and it says whether some may be missing.
        """
        cdef Job record = claimed_job(start, end, reserved, slots)
        cdef Crew crew = gang and new_crew(<Query?>gang[0], <IdSet?>gang[1], gang[2])
        id = job_id(job)
        _ = turn(self)
        cdef Selection found = claimed_picks(self, held, crew)
        debts = [(pick_of_vertex(self, <Vertex?>node).row, *rest) for node, *rest in debts]
        if crew is not None and divided is not None:
            found = divide(self, crew.query, found, divided)
        return claim_picks(self, id, record, found, debts, crew)

    def _diagnose(self, request, policy):
        cdef Query query = read_request(self, request)
        _ = turn(self)
        cdef Policy chosen = chosen_policy(self, policy)
        return query, diagnose(self, plan_for(self, query), chosen)

    def jobs_on(self, where):
        """The ids of the jobs that hold anything at, under or above `where`."""
        where = plain_where(where)
        _ = turn(self)
        return jobs_on(self, select(self, where), False)

    def _holders(self, where):
        """As `jobs_on`, with maintenance windows too."""
        where = plain_where(where)
        _ = turn(self)
        return jobs_on(self, select(self, where), True)

    def _standing(self, job):
        """One of STANDINGS, which is empty for anything that is not an id in use."""
        id = job_id(job) if isinstance(job, str) or is_integer(job) else None
        _ = turn(self)
        cdef int32_t j = self.job_places.get(id, NONE)
        return STANDINGS[VACANT if j == NONE else self.job_table[j].standing]

    def _job(self, job):
        id = job_id(job)
        _ = turn(self)
        return allocation_of(self, place_of_job(self, id))

    def _job_ids(self):
        _ = turn(self)
        cdef int32_t j
        return [id for id, j in self.job_places.items() if self.job_table[j].standing != DOWNTIME]

    def _window_ids(self):
        _ = turn(self)
        cdef int32_t j
        return [id for id, j in self.job_places.items() if self.job_table[j].standing == DOWNTIME]

    def _window_vertices(self, job):
        return self._job(job).vertices()

    def _job_count(self):
        _ = turn(self)
        return len(self.job_places) - self.downtimes

    # The whole state

    def _copy_from(self, Engine other not None):
        _theirs, _ours = turn(other), turn(self, CHANGING)
        copy_state(self, other)

    def _dump_ledger(self):
        _ = turn(self)
        return dump_ledger(self)

    def _load_ledger(self, ledger):
        _ = turn(self, CHANGING)
        load_ledger(self, ledger)

    def check(self):
        """Rebuild every count and index from the vertices, and raise RGraphError on a mismatch."""
        _ = turn(self)
        check_state(self)

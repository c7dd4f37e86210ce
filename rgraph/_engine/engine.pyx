# Engine: the methods of a graph. Each reads its arguments and hands over to its subject's file.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from rgraph._errors import FormatError, UnknownResourceError
from rgraph._quoting import quote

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
        if len(compiled_shapes) == MAX_SHAPES:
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


cdef class Engine(State):
    def _set_policy(self, policy):
        read_policy(policy, &self.default_policy)

    def _hook(self, task, value):
        """Graph's part: see `_HOOKS` there."""
        raise TypeError("the engine is only for Graph to subclass")

    # Vertices

    def __getitem__(self, where):
        """The one vertex with this path or host name."""
        return select_one(self, where)

    def __contains__(self, where):
        try:
            return select(self, where).picks.used > 0
        except (UnknownResourceError, FormatError):
            return False

    def __iter__(self):
        raise TypeError("a graph is not iterable: find() lists its vertices")

    def find(self, where=None, *, type=None, id=None, state=None, job=None, property=None):
        """The vertices at or under `where` that pass every test given, in graph order."""
        return find_vertices(self, where, type, id, state, job, property)

    def count(self, type, state="total", *, under=None):
        """The units of a type that are total, up, down, allocated or free."""
        cdef int counted = read_type(self, type), measure = read_state(state)
        cdef Selection tops = select_tops(self, under)
        cdef int64_t units = 0
        cdef int32_t i
        for i in range(tops.picks.used):
            units += units_in_state(self, &tops.picks.at[i], counted, measure)
        return units

    def _count_by_rank(self, type, state):
        """A bytearray of 64-bit counts."""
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
        return order_ranks(self)

    def _count_nodes(self, tuple constraint not None):
        return count_allowed(self, filter_for(self, constraint))[0]

    def _select(self, where):
        cdef Selection found = select(self, where)
        return vertices_in(self, &found.picks)

    @property
    def _roots(self):
        return children_of(self, WORLD)

    # Changing the topology

    def _build(self, Vertex parent, parts, links=()):
        return build(self, parent, tuple(parts), tuple(links))

    def _parts(self, Vertex top=None):
        return export(self, top)

    def _next_id(self, type, Vertex within):
        """One more than the highest id of a type: in the node around `within`, or outside nodes."""
        cdef int wanted = read_type(self, type)
        cdef int32_t r = NONE if within is None else pick_of_vertex(self, within).row
        cdef int32_t node = enclosing(self, r, NODE)
        cdef int64_t id = self.types[wanted].next_id if node == NONE else 0
        r = node
        while r != NONE:
            if self.rows[r].type == wanted and self.rows[r].present:
                id = max(id, self.rows[r].id + highest(self.rows[r].present) + 1)
            r = walk(self, r, node)
        return id

    def remove(self, where):
        """Take subtrees out. A job keeps whatever else it holds, and can still be released."""
        cdef Selection found = select(self, where)
        remove_vertices(self, &found.picks)

    def resize(self, where, type, total):
        """Set the size of the divisible pool of a type at or under each vertex. Its jobs stay."""
        cdef str name = required_text(type, "a type")
        cdef int64_t size = integer_in(total, 0, UNLIMITED, "a size")
        resize_pools(self, select(self, where), name, size)

    def set_property(self, where, name, value=""):
        """Set a property on exactly these vertices. It affects the next match."""
        cdef str key = property_name(name), text = plain_text(value, "a property's value")
        cdef Selection found = select(self, where)
        change_property(self, &found.picks, key, text)

    def remove_property(self, where, name):
        """Remove a property from those of the vertices that have it."""
        cdef str key = required_text(name, "a property's name")
        cdef Selection found = select(self, where)
        change_property(self, &found.picks, key, None)

    # Status

    def mark_down(self, where, *, source="admin", reason=""):
        """Record an outage on each vertex, which holds it and all below it down."""
        cdef str who = required_text(source, "a source"), why = plain_text(reason, "a reason")
        cdef Selection found = select(self, where)
        cdef int32_t i
        for i in range(found.picks.used):
            record_outage(self, found.picks.at[i].row, found.picks.at[i].bits, who, why)

    def mark_up(self, where, *, source="admin"):
        """Lift one source's outages on exactly these vertices, and return how many there were."""
        cdef str who = required_text(source, "a source")
        cdef Selection found = select(self, where)
        cdef int32_t i
        cdef int64_t lifted = 0
        for i in range(found.picks.used):
            lifted += lift_outages(self, found.picks.at[i].row, found.picks.at[i].bits, who)
        return lifted

    @property
    def outages(self):
        """Every (path, source, reason), in graph order."""
        return [outage for vertex in vertices_with_outages(self) for outage in vertex._outages()]

    @property
    def up(self):
        """The ranks whose top vertex is up."""
        return ranks_by_status(self, True)

    @property
    def down(self):
        """The ranks whose top vertex is down."""
        return ranks_by_status(self, False)

    # Time

    @property
    def now(self):
        """The time in seconds, which the caller sets. It never goes back."""
        return self.clock

    @now.setter
    def now(self, value):
        self.clock = max(seconds(value, "now"), self.clock)

    @property
    def expiration(self):
        """When the whole graph's time is up, or None."""
        return None if self.horizon == INFINITY else self.horizon

    @expiration.setter
    def expiration(self, value):
        self.horizon = INFINITY if value is None else seconds(value, "expiration")

    # Jobs

    def allocate(self, request, *, job=None, policy=None):
        """Give a request resources from now. Returns the Allocation, or None for no room."""
        cdef Query query = read_request(self, request)
        id = None if job is None else job_id(job)
        return place(self, query, chosen_policy(self, policy), id, 0, False, True)

    def reserve(self, request, *, job=None, not_before=None, policy=None):
        """The earliest fit: an allocation if that is now, else a reservation. None if none."""
        cdef Query query = read_request(self, request)
        cdef double earliest = 0 if not_before is None else seconds(not_before, "not_before")
        id = None if job is None else job_id(job)
        return place(self, query, chosen_policy(self, policy), id, earliest, True, True)

    def match(self, request, *, reserve=False, not_before=None, policy=None):
        """What `allocate` would return, or with `reserve`, what that would. Changes nothing."""
        cdef Query query = read_request(self, request)
        cdef double earliest = 0 if not_before is None else seconds(not_before, "not_before")
        if not_before is not None and not reserve:
            raise FormatError("not_before needs reserve=True")
        return place(self, query, chosen_policy(self, policy), None, earliest, reserve, False)

    def satisfiable(self, request, *, policy=None):
        """Whether a request would fit with everything up and idle."""
        cdef Query query = read_request(self, request)
        cdef Policy chosen = chosen_policy(self, policy)
        cdef Plan plan = plan_for(self, query)
        return first_to_fit(self, plan, chosen, IF_PERFECT, self.clock) is not None

    def victims(self, request, candidates, *, policy=None):
        """A cheap list of jobs whose release lets a request fit, with none to spare.

        `candidates` maps jobs to their costs. Empty if it fits already; None if no list helps.
        """
        cdef Query query = read_request(self, request)
        if not hasattr(candidates, "items"):
            raise FormatError(f"candidates must map jobs to costs, not {quote(candidates)}")
        cdef dict costs = {
            job_id(id): amount(cost, "a job's cost", "a number") for id, cost in candidates.items()
        }
        cdef Policy chosen = chosen_policy(self, policy)
        costs = {place_of_job(self, id): costs[id] for id in sorted(costs, key=costs.get)}
        cdef Plan plan = plan_for(self, query)
        if first_to_fit(self, plan, chosen, AT_PRESENT, self.clock) is not None:
            return []
        found = choose_victims(self, plan, chosen, costs)
        return found and [self.job_ids[j] for j in found]

    def repair(self, job):
        """Replace a gang's members that have down or removed resources. None if there's no room."""
        return repair_job(self, place_of_job(self, job_id(job)))

    def release(self, job, ranks=None):
        """Free a job, or its share of some ranks. It ends with its last rank."""
        id = job_id(job)
        if ranks is None:
            close_job(self, place_of_job(self, id))
            return
        cdef IdSet freed = IdSet(ranks)
        cdef int32_t j = place_of_job(self, id)
        if freed:
            release_ranks(self, j, freed)

    def start(self, job):
        """Turn a reservation into an allocation from now, or return None if it can't start yet."""
        return start_job(self, place_of_job(self, job_id(job)))

    def set_end(self, job, end):
        """Change a job's limit. Returns the ids of the reservations that it displaced."""
        cdef double time = self.horizon if end is None else seconds(end, "end")
        return move_end(self, place_of_job(self, job_id(job)), time, end is None)

    def downtime(self, where, start, end, *, job=None):
        """Add a maintenance window, which later matches avoid. Returns its id, for `release`."""
        cdef double first = seconds(start, "start")
        cdef double last = INFINITY if end is None else seconds(end, "end")
        id = None if job is None else job_id(job)
        return add_downtime(self, select(self, where), first, last, id)

    def set_usage(self, where, amounts, *, job):
        """Replace a job's usage of a node with {type: units}, as someone else reports it."""
        if not hasattr(amounts, "items"):
            raise FormatError(f"amounts must map types to units, not {quote(amounts)}")
        cdef list usage = [
            (required_text(type, "a type"), units_of(type, units))
            for type, units in amounts.items()
        ]
        id = job_id(job)
        set_usage(self, select(self, where), usage, id)

    def _claim(self, job, held, debts, start, end, bint reserved, slots, gang, divided):
        """`held` are (vertex, units if divisible, is quiet, member); `debts`, (node, type, units).

        `gang` is None, or (Gang, lost members, whether they take whole nodes). If `divided` is not
        None, `held` has no members yet, and it says whether some may be missing.
        """
        cdef Job record = new_job(
            seconds(start, "start"),
            INFINITY if end is None else seconds(end, "end"),
            RESERVED if reserved else RUNNING,
        )
        cdef Selection found = new_selection()
        cdef Pick pick
        if record.end < record.start or record.end == record.start and reserved:
            raise FormatError(f"a job that starts at {start} can't end at {end}")
        id, record.slots = job_id(job), integer_in(slots, 0, UNLIMITED, "the number of slots")
        cdef Crew crew = gang and new_crew(<Query?>gang[0], <IdSet?>gang[1], gang[2])
        cdef int32_t members = 0 if crew is None else size_of(crew.query)
        for vertex, units, quiet, member in <list?>held:
            pick = pick_of_vertex(self, <Vertex?>vertex)
            pick.flags = QUIET if quiet else 0
            pick.member = integer_in(member, 0, members, "a member")
            if self.rows[pick.row].flags & POOL:
                pick.bits = integer_in(units, 0, UNLIMITED, "the units of a pool")
            if pick.bits:
                append(&found.picks, pick)
        debts = [(pick_of_vertex(self, node).row, type, units) for node, type, units in debts]
        if crew is not None and divided is not None:
            found = divide(self, crew.query, found, divided)
        return claim_picks(self, id, record, found, debts, crew)

    def _diagnose(self, request, policy):
        cdef Query query = read_request(self, request)
        cdef Policy chosen = chosen_policy(self, policy)
        return query, diagnose(self, plan_for(self, query), chosen)

    def jobs_on(self, where):
        """The ids of the jobs that hold anything at, under or above `where`."""
        return jobs_on(self, select(self, where))

    def _standing(self, job):
        """One of STANDINGS, which is empty for anything that is not an id in use."""
        id = job_id(job) if isinstance(job, str) or is_integer(job) else None
        cdef int32_t j = self.job_places.get(id, NONE)
        return STANDINGS[VACANT if j == NONE else self.job_table[j].standing]

    def _job(self, job):
        return allocation_of(self, place_of_job(self, job_id(job)))

    def _job_ids(self):
        cdef int32_t j
        return [id for id, j in self.job_places.items() if self.job_table[j].standing != DOWNTIME]

    def _job_count(self):
        return len(self.job_places) - self.downtimes

    # The whole state

    def _copy_from(self, Engine other not None):
        copy_state(self, other)

    def _dump_ledger(self):
        return dump_ledger(self)

    def _load_ledger(self, ledger):
        load_ledger(self, ledger)

    def check(self):
        """Rebuild every count and index from the vertices, and raise RGraphError on a mismatch."""
        check_state(self)

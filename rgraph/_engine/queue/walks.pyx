# A walk is one trip down a line. This file has its state, and what it knows of each class of jobs.

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t


@cython.final
@cython.internal
@cython.freelist(2)
cdef class Walk:
    cdef LineState line
    cdef State graph
    cdef Search search
    cdef Policy policy  # for the class that is being searched for
    cdef bint has_bookings  # the graph has some that are not this line's pins
    cdef bint is_quiet  # nothing has changed since the last pass, which left the line settled
    cdef bint has_moved_promises
    cdef int64_t effort  # what has been spent on moving pins; see pins.pyx
    cdef int64_t places  # how many promises, and classes with no start, it has come to
    cdef list endless  # the first Entry of each of those classes
    cdef list started
    cdef int64_t serial  # unlike Line.walks, it stays the same if the walk begins again
    cdef Py_ssize_t position  # in the line, of the job whose turn it is
    cdef list offers  # see turns.pyx
    cdef bint is_backfilling

    # These are for a line that has Quotas.
    cdef Quotas quotas
    cdef Entry turn  # the job whose fits must be within quota; or None
    cdef Entry lifted  # the job whose turn it is, if it had a promise; or None
    cdef double lifted_from  # that promise
    cdef list tables  # see quota_claims.pyx
    cdef UsageTable booked  # what is used now, and all that is claimed for any time
    cdef UsageTable unpreemptible  # the same, of just the jobs that may not borrow
    cdef dict claims  # Charges, by Entry
    cdef bint preempts
    cdef set named  # the Charges of all the preemptors' victims
    cdef int64_t preempting_effort


cdef Walk new_walk(LineState line):
    """A walk for one call. It begins a new era or epoch if the graph has changed."""
    cdef State g = line.graph
    cdef Walk w = Walk.__new__(Walk)
    w.line, w.graph, w.search, w.endless, w.started = line, g, search_of(g), [], []
    if g.supply is None:
        g.supply = Supply.__new__(Supply)
    if not is_same_era(line):
        line.supply, line.schema, line.expires_at = g.supply, g.schema, g.expires_at
        line.policy, line.spares, line.is_settled = g.default_policy, [], False
        line.era, line.seen, line.everything = line.era + 1, 0, None
    w.is_quiet = is_unchanged(line)
    line.epoch += not w.is_quiet
    line.walks += 1
    line.is_settled, line.searched, w.serial, w.quotas = False, None, line.walks, line.quotas
    if w.quotas is not None:
        charge_jobs(line)
    return w


cdef inline bint is_same_era(LineState line) noexcept:
    cdef State g = line.graph
    if line.supply is not g.supply or line.schema != g.schema:
        return False
    return line.expires_at == g.expires_at and is_same_policy(line.policy, g.default_policy)


cdef inline bint is_same_policy(Policy one, Policy other) noexcept:
    if one.order != other.order or one.scoring != other.scoring:
        return False
    return one.by_node == other.by_node and one.whole_nodes == other.whole_nodes


cdef inline bint is_unchanged(LineState line) noexcept:
    """Whether all is as the last pass left it. Time counts only if it brings something nearer."""
    cdef State g = line.graph
    if g.clock != line.clock and (line.had_bookings or g.expires_at != INFINITY):
        return False
    return line.is_settled and line.supply is g.supply and line.changes == g.supply.changes


cdef inline void note_more_room(Walk w) noexcept:
    """Forget what has been refused, because a promise has moved or gone."""
    w.line.epoch += 1
    w.is_quiet, w.has_moved_promises = False, True


cdef Plan prepare_search(Walk w, JobClass job_class):
    """Ready the Search, as if for a call of its own, and return the class's plan."""
    w.line.searched, w.graph.phase = job_class.wide or job_class, READING
    w.search.exact_steps, w.search.is_limited, w.search.is_unsure = 0, False, False
    w.policy = chosen_policy(w.graph, job_class.policy)
    if job_class.allowed is not None:
        limit_search(w.search, &job_class.allowed.subtrees.picks)
    return plan_for(w.graph, job_class.query)


cdef inline bint is_hopeless(Walk w, JobClass job_class) except -1:
    """Whether no job of a class is worth a search. Ask this before anything else about it."""
    if job_class.era != w.line.era:
        describe_class(w, job_class)
    return job_class.verdict == IMPOSSIBLE or job_class.error is not None


cdef int describe_class(Walk w, JobClass job_class) except -1:
    """Work out what holds for a class in this era. An error lasts until the types change."""
    if job_class.schema != w.graph.schema:
        job_class.schema, job_class.error = w.graph.schema, None
    job_class.verdict, job_class.counted_type, job_class.least.need_count = NOT_ASKED, NONE, 0
    job_class.allowed = None
    if job_class.error is None:
        plan = prepare_search(w, job_class)
        describe_needs(plan, &job_class.least)
        if w.quotas is None or not w.quotas.keys:  # only a pin tells what a job counts for
            job_class.counted_type = counted_type_of(w.graph, plan, w.policy)
    if job_class.barred_keys:
        w.line.everything = w.line.everything or new_spare(w.graph, roots_of(w.graph))
        keys = job_class.barred_keys
        job_class.allowed = without_keys(w.graph, w.quotas, w.line.everything, keys)
        if not has_needed_types(job_class.allowed, job_class):
            job_class.verdict = IMPOSSIBLE
    job_class.era = w.line.era
    return 0


cdef int describe_needs(Plan first, Goal* least) except -1:
    """Give a goal the needs that all of a request's variants have, for all of a gang's members."""
    cdef Plan plan
    cdef Need need
    for need in first.goals.needs[:0 if first.follows_links else first.goals.need_count]:
        plan = first
        while (plan := plan.next_variant) is not None:
            need.units = min(need.units, need_of(plan.goals, need.type))
        add_need(least, need.type, times(need.units, 1 if first.gang is None else first.gang.count))
    return 0


cdef inline int64_t need_of(const Goal* goal, int type) noexcept:
    cdef int i
    for i in range(goal.need_count):
        if goal.needs[i].type == type:
            return goal.needs[i].units
    return 0


cdef int counted_type_of(State g, Plan plan, Policy policy) except -2:
    """The type, if a plan asks only for a number of any of its leaves or whole nodes; or NONE."""
    cdef const Goal* goal = plan.goals.children
    if plan.gang is not None or plan.parts is not None or plan.next_variant is not None:
        return NONE
    if plan.filter is not None or plan.follows_links or g.has_other_subsystems:
        return NONE
    if plan.ranged or plan.contradictory or plan.goals.width != 1 or plan.goals.contended:
        return NONE
    if goal.type == SLOT and goal.width == 1 and not goal.mixed and goal.children.low == 1:
        goal = goal.children
    elif not goal.anywhere:
        return NONE
    if goal.type in (SLOT, WORLD) or goal.width or goal.mode != ENTIRE or is_choosy(goal):
        return NONE
    cdef const TypeTable* table = &g.types[goal.type]
    if table.pooled or table.traits.nested or goal.grains_per_unit:
        return NONE
    return goal.type if table.is_node or not (table.traits.branches or policy.whole_nodes) else NONE


cdef inline bint lacks_free_units(State g, JobClass job_class) noexcept:
    """Whether the whole graph has less free of some type than any fit holds."""
    cdef Need need
    for need in job_class.least.needs[:job_class.least.need_count]:
        if units_at(g, WORLD, need.type, FREE) < need.units:
            return True
    return False

# Choosing jobs to end so that a request fits. docs/guides/gangs.md describes the search.
#
# No job is really ended. One is tried out by assuming it released, which hides its holds from the
# view IF_RELEASED. Running bounds follow those changes, so most steps cost only the job's nodes,
# and need no match. Where they don't decide, jobs are tried out many at a time.
#
# Jobs go by their index in the job table.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset


cdef enum:
    # Effort is counted in nodes that are recomputed, which take about 100 ns each.
    EFFORT = 4  # the budget for each node of each candidate
    LEAST_EFFORT = 50000  # the smallest budget


cdef struct Footprint:
    # A job's nodes, and its rows outside nodes.
    int32_t first, end  # a range of VictimSearch.rows


@cython.final
@cython.internal
cdef class VictimSearch:
    """The state of one call of `choose_victims`. Its candidates are the jobs that it may end."""

    cdef Search search
    cdef Plan plan
    cdef Policy policy
    cdef Window window  # in which the request would run
    cdef list running_bounds  # of `plan`, the variant that is being tried
    cdef bint bounds_decide  # if they all have enough, the request fits and needs no match
    cdef dict costs  # by each candidate's job index, the cheapest first
    cdef RowList rows  # the footprints, end to end
    cdef Footprint* footprints  # by job
    cdef double* prices  # by row, its share of the costs of the candidates that use it
    cdef int32_t* last_users  # by row, one more than the latest job whose footprint has it
    cdef int32_t footprint_capacity, price_capacity, user_capacity
    cdef int64_t effort  # what has been spent, less the budget; above 0, the best so far is kept

    def __dealloc__(self):
        PyMem_Free(self.rows.at)
        PyMem_Free(self.footprints)
        PyMem_Free(self.prices)
        PyMem_Free(self.last_users)


cdef list choose_victims(Search s, Plan first, Policy policy, dict costs):
    """The indexes of a cheap set of jobs whose end would let some variant fit, or None.

    `costs` maps the index of each job that may be ended to its cost, the cheapest first.
    """
    cdef VictimSearch trial = VictimSearch.__new__(VictimSearch)
    cdef list found, best = None
    trial.search, trial.plan, trial.policy = s, first, policy
    grow(&s.assumed_released, &s.released_capacity, len(s.graph.job_ids) + 1, sizeof(uint8_t))
    memset(s.assumed_released, False, len(s.graph.job_ids))
    trial.window = planning_window(s.graph.clock, end_of(s.graph, first, s.graph.clock))
    trial.costs = {j: cost for j, cost in costs.items() if falls_in(s.graph, &trial.window, j)}
    if trial.window.end == NEVER:
        return None
    list_footprints(trial)
    while trial.plan is not None:
        best = cheaper(trial, best, cheapest_victims(trial))
        trial.plan = variant_after(s, first, trial.plan, policy)
    trial.plan, trial.running_bounds = first, []
    if best is not None and (first.next_variant is not None or first.goals.contended):
        assume_all_released(trial, best, is_released=True)
        while len(found := spare_dearest(trial, best, any_variant=True)) < len(best):
            best = found
        assume_all_released(trial, best, is_released=False)
    return best


cdef double total_cost(VictimSearch trial, list jobs) except -1:
    return sum([trial.costs[j] for j in jobs])


cdef list cheaper(VictimSearch trial, list one, list other):
    """The list of jobs that costs less, or else the shorter, or else `one`. None always loses."""
    if one is None or other is None:
        return other if one is None else one
    is_better = (total_cost(trial, other), len(other)) < (total_cost(trial, one), len(one))
    return other if is_better else one


cdef list cheapest_victims(VictimSearch trial):
    """The cheapest victims that can be found for the present variant, or None.

    It tries each hopeful region while the budget lasts, and all the candidates together only if no
    region gave an answer.
    """
    cdef Search s = trial.search
    cdef list best = None, everyone = list(trial.costs), jobs
    cdef int32_t j, region
    cdef dict regions = start_victim_search(trial)
    if regions is None:
        return None
    trial.effort = -max(EFFORT * <int64_t>trial.rows.used, <int64_t>LEAST_EFFORT)
    for region, jobs in (*regions.items(), (NONE, everyone)):
        if best is not None and (region == NONE or trial.effort > 0):
            break
        if best is not None and trial.costs[jobs[0]] >= total_cost(trial, best):
            break
        if region != NONE and trial.plan.parts is not None:
            append_row(&s.regions, region)
        best = cheaper(trial, best, release_until_fit(trial, jobs))
        if region == NONE or not s.rows[region].flags & (NODE | INNER):
            prices = {j: price_of(trial, j) for j in jobs}
            best = cheaper(trial, best, release_until_fit(trial, sorted(jobs, key=prices.get)))
        s.regions.used = 0
    return best


cdef dict start_victim_search(VictimSearch trial):
    """Set the running bounds going. Returns None if ending every candidate wouldn't help.

    Otherwise it maps each row that could then hold the whole request to the candidates that touch
    it, in the order of their cheapest.
    """
    cdef Search s = trial.search
    cdef Plan plan = trial.plan
    cdef RunningBound running
    cdef int32_t j
    begin_search(s, plan, trial.policy)
    trial.running_bounds = []
    if not is_composite(plan):
        trial.running_bounds = running_bounds_for(s, plan, top_bounds(plan), spare=[])
    if plan.gang is not None:
        is_counted = plan.gang.leader is None and is_counted_exactly(s, plan)
        trial.bounds_decide = is_counted and trial.running_bounds
    else:
        covers_all_goals = len(trial.running_bounds) == plan.goals.width
        trial.bounds_decide = covers_all_goals and not plan.goals.contended
        for running in trial.running_bounds:
            trial.bounds_decide &= has_exact_yields(s, running.bound.goal)
    for j in trial.costs:
        s.assumed_released[j] = True
    for running in trial.running_bounds:
        if running.on_nodes:
            invalidate_around(s.graph, running, WORLD)
    if not (
        would_fit(trial, any_variant=False)
        and fits_at(s, plan, trial.policy, IF_RELEASED, s.graph.clock)
    ):
        assume_all_released(trial, list(trial.costs), is_released=False)
        return None
    if len(trial.running_bounds) == 1 and (<RunningBound>trial.running_bounds[0]).enough == 1:
        return jobs_by_region(trial, trial.running_bounds[0])
    assume_all_released(trial, list(trial.costs), is_released=False)
    return jobs_by_region_of_group(trial) if plan.parts and plan.vacancies is None else {}


cdef dict jobs_by_region_of_group(VictimSearch trial):
    """Map each vertex that a group could lie in to the candidates that have something in it."""
    cdef dict regions = {}
    cdef list jobs
    cdef int32_t i, j, region
    for j in trial.costs if trial.plan.goals.width else ():
        for i in range(trial.footprints[j].first, trial.footprints[j].end):
            region = region_around_row(trial.search.graph, trial.plan, trial.rows.at[i])
            jobs = [] if region == NONE else regions.setdefault(region, [])
            if not jobs or jobs[len(jobs) - 1] != j:
                jobs.append(j)
    return regions


cdef dict jobs_by_region(VictimSearch trial, RunningBound running):
    """Map each region that could hold the request to the candidates that touch it.

    They must all be assumed released. It brings them back one by one, to see which cells each one
    invalidates.
    """
    cdef dict regions = {}
    cdef list jobs, invalidated = []
    cdef int32_t i, region
    for j in trial.costs:
        assume_released(trial, j, is_released=False)
        for i in range(running.stale.used):
            running.yields[running.yield_of[running.stale.at[i]]].is_stale = False
            invalidated.append(running.stale.at[i])
            region = hopeful_region(running, running.stale.at[i])
            if region != NONE and (jobs := regions.get(region)) is None:
                regions[region] = [j]
            elif region != NONE and jobs[-1] is not j:
                jobs.append(j)
        running.stale.used = 0
    for cell in invalidated:
        invalidate_cell(running, cell)
    return regions


cdef int32_t hopeful_region(RunningBound running, int32_t cell) noexcept:
    """The row of a cell's region, if that had room when last computed; else NONE.

    Unless the request is a gang, each cell is its own region.
    """
    if running.tree is None:
        return cell if running.yields[running.yield_of[cell]].gives else NONE
    cdef DomainTree t = running.tree
    cdef int32_t d = domain_of_layer(t, running.yields[running.yield_of[cell]].domain, NONE)
    return t.domains[d].row if in_slices(t, d, running.rooms[d]) >= running.bound.needed else NONE


cdef int list_footprints(VictimSearch trial) except -1:
    """Work out each candidate's footprint and each row's price, so holds are read only once."""
    cdef Search s = trial.search
    cdef RowList* rows = &trial.rows
    cdef Footprint* span
    cdef int32_t i, j, h, r
    cdef double cost
    cdef Py_ssize_t job_count = len(s.graph.job_ids)
    grow_zeroed(&trial.footprints, &trial.footprint_capacity, job_count, sizeof(Footprint))
    grow_zeroed(&trial.prices, &trial.price_capacity, s.graph.row_count, sizeof(double))
    grow_zeroed(&trial.last_users, &trial.user_capacity, s.graph.row_count, sizeof(int32_t))
    for j, cost in trial.costs.items():
        span, h = &trial.footprints[j], s.graph.job_table[j].holds
        span.first = rows.used
        while h != NONE:
            r = s.graph.holds[h].pick.row
            r = enclosing(s.graph, r, NODE) if s.rows[r].flags & INNER else r
            if trial.last_users[r] != j + 1:
                trial.last_users[r] = j + 1
                append_row(rows, r)
            h = s.graph.holds[h].next_of_job
        span.end = rows.used
        for i in range(span.first, span.end):
            trial.prices[rows.at[i]] += cost / (span.end - span.first)
    return 0


cdef double price_of(VictimSearch trial, int32_t j) noexcept:
    """What a job's nodes cost to clear, on average, with each job's cost spread over its own."""
    cdef Footprint span = trial.footprints[j]
    cdef double total = 0
    cdef int32_t i
    for i in range(span.first, span.end):
        total += trial.prices[trial.rows.at[i]]
    return total / max(span.end - span.first, 1)


cdef list release_until_fit(VictimSearch trial, list jobs):
    """Release jobs in order until the request fits, then spare all that can be spared.

    Returns the jobs that must end, or None. Afterwards none is assumed released.
    """
    cdef list found
    cdef Py_ssize_t i
    for i, j in enumerate(jobs):
        assume_released(trial, j, is_released=True)
        if not trial.bounds_decide and i & (i + 1) and i + 1 < len(jobs):
            continue  # it is tried only as the number doubles
        if would_fit(trial, any_variant=False):
            found = spare_dearest(trial, jobs[:i + 1], any_variant=False)
            assume_all_released(trial, found, is_released=False)
            return found
    assume_all_released(trial, jobs, is_released=False)
    return None


cdef list spare_dearest(VictimSearch trial, list jobs, bint any_variant):
    """Of jobs that are assumed released, bring back each that the request can fit beside.

    The dearest are tried first. Returns those that stay released, the cheapest first.
    """
    jobs = sorted(jobs, key=trial.costs.get)
    if not trial.bounds_decide:
        return spare_together(trial, jobs, any_variant)
    return [j for j in reversed(jobs) if spare_together(trial, [j], any_variant)][::-1]


cdef list spare_together(VictimSearch trial, list jobs, bint any_variant):
    """Bring back all of some jobs, or failing that each half, the last first. Returns the rest."""
    assume_all_released(trial, jobs, is_released=False)
    if would_fit(trial, any_variant):
        return []
    assume_all_released(trial, jobs, is_released=True)
    if len(jobs) <= 1:
        return jobs
    cdef list dearer = spare_together(trial, jobs[len(jobs) // 2:], any_variant)
    return spare_together(trial, jobs[:len(jobs) // 2], any_variant) + dearer


cdef bint would_fit(VictimSearch trial, bint any_variant) except -1:
    """Whether the present variant, or any, fits without the jobs that are assumed released."""
    cdef Search s = trial.search
    cdef RunningBound running
    cdef int32_t i
    if any_variant:
        return first_to_fit(s, trial.plan, trial.policy, IF_RELEASED, s.graph.clock) is not None
    set_view(s, IF_RELEASED, trial.window.start, trial.window.end)
    begin_search(s, trial.plan, trial.policy)
    for running in trial.running_bounds:
        for i in range(0 if running.is_local else running.stale.used):
            trial.effort += nodes_under(s.graph, running.stale.at[i])
        recompute_stale(s, running)
        if running.total < running.enough:
            return False
    if trial.bounds_decide:
        return True
    trial.effort += nodes_under(s.graph, s.regions.at[0] if s.regions.used else WORLD) // 4
    return fits_at(s, trial.plan, trial.policy, IF_RELEASED, s.graph.clock)


cdef inline int64_t nodes_under(State g, int32_t r) noexcept:
    """How many nodes a row above the nodes has, as a measure of effort. 0 for any other row."""
    if g.rows[r].flags & (NODE | INNER):
        return 0
    return units_at(g, r, NODE_TYPE, TOTAL)


cdef int assume_all_released(VictimSearch trial, list jobs, bint is_released) except -1:
    for j in jobs:
        assume_released(trial, j, is_released)
    return 0


cdef int assume_released(VictimSearch trial, int32_t j, bint is_released) except -1:
    """Hide a job from the view IF_RELEASED, or show it again, and invalidate its cells."""
    cdef Footprint span = trial.footprints[j]
    cdef int32_t i
    trial.search.assumed_released[j] = is_released
    trial.effort += 1 + span.end - span.first
    for running in trial.running_bounds:
        for i in range(span.first, span.end):
            invalidate_around(trial.search.graph, <RunningBound>running, trial.rows.at[i])
    return 0

# Choosing jobs to end so that a request fits. docs/gangs.md describes the search.
#
# It works on a copy of the graph, where a job is taken out and put back at the cost of its holds.
# The timeline's gauges follow those changes, so most steps need no match.

cimport cython
from libc.stdint cimport int32_t, int64_t


cdef enum:
    EFFORT = 4  # stop after moving each candidate's holds this many times over
    LEAST_EFFORT = 50000  # or this many holds, if that is more


@cython.final
@cython.internal
cdef class Trial:
    cdef State g  # the copy
    cdef Plan plan
    cdef Policy policy
    cdef list gauges
    cdef bint gauges_decide
    cdef dict costs  # by each candidate's place, the cheapest first
    cdef dict holds  # the same, to a Selection
    cdef set out
    cdef int32_t collector  # a job that holds what debts would take; NONE if there are none
    cdef int64_t effort


cdef list choose_victims(State g, Query query, Policy policy, dict costs):
    """`g` is a copy, which this spoils. Returns places of jobs, or None."""
    cdef Trial trial = Trial.__new__(Trial)
    cdef Picks nothing = Picks(NULL, 0, 0)
    cdef Plan plan = plan_for(g, query)
    trial.g, trial.policy, trial.costs, trial.out, trial.gauges = g, policy, costs, set(), []
    trial.holds = {j: holds_of(g, j) for j in costs}
    trial.collector = NONE
    if g.debts:
        trial.collector = open_job(g, None, new_job(g.clock, g.horizon, RUNNING), &nothing)
    cdef list lists = []
    while plan is not None:
        trial.plan, plan = plan, plan.otherwise
        if (found := cheapest_list(trial)) is not None:
            lists.append((total_cost(trial, found), len(lists), found))
    if not lists:
        return None
    found = min(lists)[2]
    trial.plan, trial.gauges, trial.gauges_decide = plan_for(g, query), [], False
    if trial.plan.otherwise is not None or trial.plan.goals.contended:
        move_all(trial, found, True)
        while len(fewer := spare_dearest(trial, found, True)) < len(found):
            found = fewer
    return found


cdef double total_cost(Trial trial, list jobs) except -1:
    return sum([trial.costs[j] for j in jobs])


cdef list cheapest_list(Trial trial):
    cdef State g = trial.g
    cdef list best = None, everyone = list(trial.costs), jobs
    trial.gauges, trial.gauges_decide, trial.effort = [], False, 0
    move_all(trial, everyone, True)
    cdef int64_t most = max(EFFORT * trial.effort, <int64_t>LEAST_EFFORT)
    cdef dict regions = jobs_by_region(trial) if would_fit(trial, False) else None
    move_all(trial, everyone, False)
    if regions is None:
        return None
    start_gauges(trial)
    cdef dict prices = None
    cdef int32_t region
    trial.effort = 0
    for region, jobs in [*regions.items(), (NONE, everyone)]:
        if best is not None and (region == NONE or trial.effort > most):
            break
        if best is not None and trial.costs[jobs[0]] >= total_cost(trial, best):
            break
        orders = [jobs]
        if region == NONE or not g.rows[region].flags & (NODE | INNER):
            prices = prices or price_by_node(trial)
            orders.append(sorted(jobs, key=prices.__getitem__))
        for order in orders:
            found = end_in_turn(trial, order)
            if found is not None and (best is None or is_cheaper(trial, found, best)):
                best = found
    return best


cdef bint is_cheaper(Trial trial, list one, list other) except -1:
    return (total_cost(trial, one), len(one)) < (total_cost(trial, other), len(other))


cdef dict jobs_by_region(Trial trial):
    """For each row that could hold the whole request by itself, the candidates that touch it.

    Call it with them all out, just after a fit. Regions come in the order of their cheapest job.
    """
    cdef State g = trial.g
    cdef Plan plan = trial.plan
    cdef Territory t
    cdef Probe probe = None
    cdef dict regions = {}
    cdef set rows = set()
    cdef Pick pick
    cdef int32_t d
    begin_search(g, plan, trial.policy)
    if plan.tangled:
        return regions
    if plan.gang is not None:
        t = widest_territory(g, plan.gang)
        survey(g, plan, t, 0, False)
        for d in range(t.used):
            if t.domains[d].flags & REGION and has_room(t, d, plan.gang.count, False):
                rows.add(t.domains[d].row)
    elif plan.goals.width == 1 and plan.goals.children.low == 1:
        probe = probes_of(g, plan)[-1]
        rows = {pick.row for pick in probe.cells.picks.at[:probe.cells.picks.used]}
    for j, held in trial.holds.items() if rows else ():
        for row in rows_touched(g, <Selection>held, rows):
            regions.setdefault(row, []).append(j)
    return {r: jobs for r, jobs in regions.items() if probe is None or cell_yield(g, probe, r)}


cdef dict rows_touched(State g, Selection held, set rows):
    """Those of some disjoint rows that are on, above or below the picks, as keys."""
    cdef dict touched = {}
    cdef int32_t r, top = NONE
    cdef Pick pick
    for pick in held.picks.at[:held.picks.used]:
        if top != NONE and lies_within(g, pick.row, top):
            continue
        r = pick.row
        while r != NONE and r not in rows:
            r = g.rows[r].parent
        top = pick.row if r == NONE else r
        r = top
        while r != NONE:
            if r in rows:
                touched[r] = True
            r = skip(g, r, top) if r in touched else walk(g, r, top)
    return touched


cdef dict price_by_node(Trial trial):
    """What each candidate's nodes cost to clear, with each job's cost spread over its own."""
    cdef State g = trial.g
    cdef dict nodes = {}, node_prices = {}
    cdef Selection held
    cdef Pick pick
    cdef set own
    for j, held in trial.holds.items():
        nodes[j] = own = {enclosing(g, pick.row, NODE) for pick in held.picks.at[:held.picks.used]}
        for node in own:
            node_prices[node] = node_prices.get(node, 0) + trial.costs[j] / len(own)
    return {j: sum([node_prices[r] for r in own]) / (len(own) or 1) for j, own in nodes.items()}


cdef int start_gauges(Trial trial) except -1:
    cdef State g = trial.g
    cdef Plan plan = trial.plan
    cdef Window window = planning_window(g.clock, end_of(g, plan, g.clock))
    cdef int32_t j
    trial.gauges = gauges_for(g, plan, trial.policy)
    if plan.gang is None:
        trial.gauges_decide = trial.gauges and is_one_probe(g, plan)
    else:
        trial.gauges_decide = trial.gauges and plan.gang.leader is None
    for j in range(len(g.job_ids)):
        if g.job_table[j].standing != VACANT and j != trial.collector and falls_in(g, &window, j):
            cross(g, trial.gauges, j, 1)
    return 0


cdef list end_in_turn(Trial trial, list jobs):
    """End jobs until the request fits, spare all that can be, and put the graph back."""
    cdef list found = None
    for i, j in enumerate(jobs):
        move(trial, j, True)
        if would_fit(trial, False):
            found = spare_dearest(trial, jobs[:i + 1], False)
            break
    move_all(trial, list(trial.out), False)
    return found


cdef list spare_dearest(Trial trial, list jobs, bint any_variant):
    """Of some jobs that are out, those that must stay so, the cheapest first."""
    cdef list needed = []
    for j in reversed(sorted(jobs, key=trial.costs.__getitem__)):
        move(trial, j, False)
        if not would_fit(trial, any_variant):
            move(trial, j, True)
            needed.append(j)
    return needed[::-1]


cdef bint would_fit(Trial trial, bint any_variant) except -1:
    cdef State g = trial.g
    if any_variant:
        return first_to_fit(g, trial.plan, trial.policy, AT_PRESENT, g.clock) is not None
    begin_search(g, trial.plan, trial.policy)
    if not all_add_up(g, trial.gauges, AT_PRESENT, g.clock, end_of(g, trial.plan, g.clock)):
        return False
    return trial.gauges_decide or fits_at(g, trial.plan, trial.policy, AT_PRESENT, g.clock)


cdef int move_all(Trial trial, list jobs, bint out) except -1:
    for j in jobs:
        move(trial, j, out)
    return 0


cdef int move(Trial trial, int32_t j, bint out) except -1:
    """Take a job's holds out of the graph, or put them back."""
    cdef State g = trial.g
    cdef Selection held = trial.holds[j]
    cdef Window window = planning_window(g.clock, end_of(g, trial.plan, g.clock))
    cdef list gauges = trial.gauges if falls_in(g, &window, j) else []
    cdef int32_t i
    trial.effort += held.picks.used + 1
    for i in range(held.picks.used if trial.collector != NONE else 0):
        note_creditors(g, held.picks.at[i].row)
    for node in g.creditors:
        give_back_rank(g, node, trial.collector)
    if out:
        cross(g, gauges, j, -1)
        while g.job_table[j].holds != NONE:
            drop_hold(g, g.job_table[j].holds)
        trial.out.add(j)
    else:
        for i in range(held.picks.used):
            add_hold(g, j, held.picks.at[i])
        cross(g, gauges, j, 1)
        trial.out.discard(j)
    for node in g.creditors:
        for _, type, units in debts_on(g, node):
            place_usage(g, trial.collector, node, type, units)
    g.creditors.clear()
    return 0

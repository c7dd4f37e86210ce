# Choosing jobs to end on a graph that has debts.
#
# A candidate is tangled if it runs on a node with a debt, and plain otherwise. For plain ones,
# analysis/preemption.pyx is exact. What tangled ones leave is found by releasing them inside a
# transaction that is always rolled back. A list has its plain jobs first, and works in its order.

cimport cython
from libc.stdint cimport int32_t, int64_t

from itertools import islice as _islice
from itertools import permutations as _permutations
from itertools import product as _product


cdef enum:
    COMBINED_RELEASES = 1 << 16  # that may be spent on combining the outcomes of several tangles
    MAX_REORDERINGS = 1 << 10  # that are tried to see whether another order would spare a job


@cython.final
@cython.internal
cdef class Rehearsal:
    """The state of one call of `find_victims`."""

    cdef State graph
    cdef Plan plan
    cdef Policy policy
    cdef dict costs  # by each candidate's job index, the cheapest first
    cdef dict tangled  # the indebted nodes of each tangled candidate, in the same order
    cdef list tangles


cdef list find_victims(State g, Plan plan, Policy policy, dict costs):
    """The indexes of jobs whose end would make room for a request that has none, or None.

    `costs` maps the index of each job that may be ended to its cost, the cheapest first.
    """
    cdef list guess = choose_victims(search_of(g), plan, policy, costs)
    if not g.debts:
        return guess
    # A debt may take what the guess frees, or what a Repair has; or some other job may pay it off.
    suspects = costs if guess is None else guess
    if plan.vacancies is None and not any([indebted_nodes_of(g, j) for j in suspects]):
        return guess
    cdef Rehearsal trial = Rehearsal.__new__(Rehearsal)
    trial.graph, trial.plan, trial.policy, trial.costs = g, plan, policy, costs
    trial.tangled = {j: nodes for j in costs if (nodes := indebted_nodes_of(g, j))}
    trial.tangles = tangles_of(trial.tangled)
    cdef Agenda agenda = g.agenda  # set aside, since every job will end when it was going to
    cdef Savepoint before = begin_transaction(g)
    g.phase, g.agenda = CHANGING, None
    try:
        if plan.vacancies is not None:  # the victims end before the repair frees anything
            add_picks_to_job(g, plan.vacancies.job, &plan.vacancies.given_up.picks)
        found = rehearse(trial, guess or [])
    finally:
        finish_transaction(g, &before, keep=False)
    g.phase, g.agenda = READING, agenda
    return found


cdef list rehearse(Rehearsal trial, list guess):
    """The best list that can be found, starting from one that would do if debts took nothing."""
    cdef set chosen = set(guess), widened = set(guess)
    cdef list jobs, found = None
    cdef list plain = [j for j in trial.costs if j not in trial.tangled]
    cdef list untangled = needed_of_plain(trial, plain, order=[])
    for jobs in trial.tangles:
        if not chosen.isdisjoint(jobs):
            widened.update(jobs)
    for among in (chosen, widened, trial.costs) if untangled is None else (chosen, widened):
        jobs = [j for j in trial.costs if j in among]
        if fits_after(trial, jobs):
            found = trimmed(trial, jobs)
            break
    if found is None and untangled is None:
        jobs = search_orders(trial, plain)
        return None if jobs is None else spare_by_reordering(trial, trimmed(trial, plain + jobs))
    if found is None or untangled is not None and bill(trial, untangled) <= bill(trial, found):
        return untangled
    return spare_by_reordering(trial, found)


cdef tuple bill(Rehearsal trial, list jobs):
    return sum([trial.costs[j] for j in jobs]), len(jobs)


cdef bint fits_after(Rehearsal trial, jobs) except -1:
    """Whether the request would fit now, were these jobs released in this order."""
    cdef State g = trial.graph
    cdef Savepoint before = begin_transaction(g)
    try:
        release_all(g, jobs)
        free_broken_members(trial)
        return first_to_fit(g.search, trial.plan, trial.policy, AT_PRESENT, g.clock) is not None
    finally:
        finish_transaction(g, &before, keep=False)


cdef list choose_of_plain(Rehearsal trial, list plain):
    """What `choose_victims` makes of some plain jobs."""
    cdef State g = trial.graph
    cdef dict costs = {j: trial.costs[j] for j in plain}
    cdef Savepoint before = begin_transaction(g)
    try:
        free_broken_members(trial)
        return choose_victims(g.search, trial.plan, trial.policy, costs)
    finally:
        finish_transaction(g, &before, keep=False)


cdef int free_broken_members(Rehearsal trial) except -1:
    """If the request is a Repair, free what the broken members have."""
    cdef Vacancies wanted = trial.plan.vacancies
    if wanted is not None:
        set_members_aside(trial.graph, wanted.job, set(wanted.numbers))
    return 0


cdef list trimmed(Rehearsal trial, list jobs):
    """A list that makes room, less the jobs that can be spared, with the plain ones first."""
    cdef list plain = [j for j in jobs if j not in trial.tangled]
    cdef list order = [j for j in jobs if j in trial.tangled]
    cdef Savepoint before = begin_transaction(trial.graph)
    cdef Py_ssize_t length = 0
    try:
        release_all(trial.graph, plain)
        while len(order) != length:  # sparing one job may make another needless
            length, order = len(order), spare_from_last(trial, order)
    finally:
        finish_transaction(trial.graph, &before, keep=False)
    needed = needed_of_plain(trial, plain, order)
    return (plain if needed is None else needed) + order


cdef list spare_from_last(Rehearsal trial, list order):
    """An order that makes room, less each job that it can do without, tried from the last."""
    cdef State g = trial.graph
    cdef Savepoint point = begin_transaction(g)
    cdef list needed = [], entries = []
    try:
        for j in order:
            entries.append(g.undo.used)
            close_job(g, j)
        for j in reversed(order):
            point.entries = entries.pop()
            roll_back(g, &point)
            if not fits_after(trial, needed):
                needed.insert(0, j)
    finally:
        end_transaction(g)
    return needed


cdef list needed_of_plain(Rehearsal trial, list plain, list order):
    """Which of some plain jobs must end as well as some tangled ones. None if that won't do."""
    cdef State g = trial.graph
    cdef Savepoint before = begin_transaction(g)
    try:
        release_all(g, order)
        if fits_after(trial, ()):
            return []
        found = choose_of_plain(trial, plain) if plain else None
        return found if found is not None and fits_after(trial, found) else None
    finally:
        finish_transaction(g, &before, keep=False)


cdef list search_orders(Rehearsal trial, list plain):
    """An order of tangled jobs that makes room once the plain ones have ended, or None.

    Tangles don't affect one another, so it combines the best orders of each. It first goes through
    them all in step, which is enough for a request that needs only one of them.
    """
    cdef State g = trial.graph
    if not trial.tangles:
        return None
    cdef int64_t budget = max(ORDER_EFFORT // len(trial.tangles), ORDER_EFFORT // 256)
    cdef list choices = [best_orders(g, jobs, budget) for jobs in trial.tangles]
    cdef list ways = [
        [orders[i % len(orders)] for orders in choices]
        for i in range(max([len(orders) for orders in choices]))
    ]
    ways += _islice(_product(*choices), 1, COMBINED_RELEASES // len(trial.tangled) + 1)
    cdef Savepoint before = begin_transaction(g)
    try:
        release_all(g, plain)
        for way in ways:
            if fits_after(trial, order := [j for part in way for j in part]):
                return order
        return None
    finally:
        finish_transaction(g, &before, keep=False)


cdef list spare_by_reordering(Rehearsal trial, list jobs):
    """A trimmed list, less any job that can be spared if a tangle's jobs end in another order."""
    cdef int32_t tries = MAX_REORDERINGS // (1 + len(jobs) // 16)
    cdef set listed = set(jobs)
    cdef list others, part
    for tangle in trial.tangles:
        if len(listed.intersection(tangle)) < 2:
            continue
        for spared in reversed(jobs):
            part = [j for j in jobs if j != spared and j in tangle]
            others = [j for j in jobs if j != spared and j not in tangle]
            for order in _islice(_permutations(part), 1, None):
                if (tries := tries - 1) < 0:
                    return jobs
                if fits_after(trial, others + list(order)):
                    return spare_by_reordering(trial, trimmed(trial, others + list(order)))
    return jobs

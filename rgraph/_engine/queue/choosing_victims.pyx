# Finding victims that a job has a right to end, and whose end would really let it start.
#
# Those that fair_victims.pyx takes to make quota are tried first. If they leave no room in the right
# places, the matcher's own search for victims chooses among all the candidates, and the rules must
# then allow each of its choices. Every list is tried by releasing its jobs, and rolling that back.

from libc.math cimport ldexp
from libc.stdint cimport int32_t

from heapq import nsmallest as _nsmallest


cdef enum:
    PLACEMENTS_TRIED = 8  # lists from the matcher that the rules may refuse
    LIKELY_VICTIMS = 1024  # of a great many candidates, so many of the first are tried alone
    MOST_TAKEN_BLINDLY = 256
    BITS_PER_TIER = 40  # by which a candidate of higher priority costs more than any of lower


cdef list choose_fair_victims(Walk w, Entry entry):
    """The Charges of the jobs to end for one, in the class that it now has; or None.

    The list is empty if it is not for want of quota or room that the job waits.
    """
    cdef Choice c = new_choice(w, entry, entry.job_class.usual)
    if not take_for_quota(c):
        return None
    cdef list victims = None, candidates = None
    if not c.victims and not (candidates := all_candidates(c)):
        return None
    cdef Savepoint before = begin_trial(w.line)
    lift_pins_behind(w, entry)
    if would_start(c, c.victims):
        victims = needed_victims(c)
    else:
        candidates = candidates or all_candidates(new_choice(w, entry, c.amounts))
        victims = victims_in_the_way(w, entry, candidates)
    undo_trial(w.line, &before)
    return victims


cdef int lift_pins_behind(Walk w, Entry entry) except -1:
    """Lift the pins of a job and of those whose turn is still to come."""
    cdef Entry other
    cdef int32_t j
    for other in w.line.promised:
        if (other is entry or comes_after(w, other, entry)) and (j := job_of(w.graph, other)) != NONE:
            w.preempting_effort += lift_promise(w.graph, j).picks.used
    return 0


cdef Plan fit_without(Walk w, Entry entry, victims, Selection within=None):
    """The plan of the fit that a job would have now if some had ended, or None."""
    cdef State g = w.graph
    cdef Savepoint before = savepoint(g)
    cdef Charge victim
    g.phase = CHANGING
    for victim in victims:
        close_job(g, victim.job)
    cdef Plan plan = prepare_search(w, entry.job_class)
    if within is not None:
        limit_search(w.search, &within.picks)
    w.search.takes_least = True
    plan = fit_at(w, plan, g.clock, entry.limit)
    w.search.takes_least = False
    roll_back(g, &before)
    w.preempting_effort += 20 * (1 + len(victims))
    return plan


cdef bint would_start(Choice c, list victims) except -1:
    """Whether the job would have room and quota. The Choice must have just these counted out."""
    if keys_still_lacked(c, c.amounts) or fit_without(c.walk, c.entry, victims) is None:
        return False
    return not keys_still_lacked(c, amounts_of_fit(c.walk))


cdef list needed_victims(Choice c):
    """The victims of a Choice that works, less each that can be spared, tried from the last."""
    cdef Charge victim
    for victim in c.victims[::-1]:
        others = [each for each in c.victims if each is not victim]
        count_victim(c, victim, 1)
        if would_start(c, others):
            c.victims = others
        else:
            count_victim(c, victim, -1)
    return c.victims


cdef list victims_in_the_way(Walk w, Entry entry, list candidates):
    """Victims that make room where a job can use it, as well as quota; or None."""
    cdef Choice c = None
    cdef list chosen
    for _ in range(PLACEMENTS_TRIED):
        chosen = None
        if len(candidates) > 2 * LIKELY_VICTIMS:
            chosen = cheapest_in_the_way(w, entry, _nsmallest(LIKELY_VICTIMS, candidates))
        if chosen is None:
            chosen = cheapest_in_the_way(w, entry, sorted(candidates))
        if chosen is None or fit_without(w, entry, chosen) is None:
            break
        c = new_choice(w, entry, amounts_of_fit(w))
        take_fairly(c, among=chosen, stops_at_quota=False)
        if refused := set(chosen).difference(c.victims):
            candidates = [each for each in candidates if each not in refused]
        elif take_for_quota(c) and would_start(c, c.victims):
            return needed_victims(c)
        else:
            break
    if c is None or len(candidates) > MOST_TAKEN_BLINDLY:
        return None
    c = new_choice(w, entry, c.amounts)
    take_fairly(c, among=None, stops_at_quota=False)
    return needed_victims(c) if would_start(c, c.victims) else None


cdef list cheapest_in_the_way(Walk w, Entry entry, list candidates):
    """The matcher's choice among some sorted candidates, or None.

    Those of one priority are a tier. It keeps to the lowest tiers, and then loses the least work.
    """
    cdef State g = w.graph
    cdef Charge charge, last = None
    cdef list tiers = []
    cdef dict costs = {}
    cdef double most_work = 0
    cdef Py_ssize_t tier = -1
    for charge in candidates:
        if last is None or charge.is_kin != last.is_kin or charge.entry.priority != last.entry.priority:
            tier += 1
        tiers.append(tier)
        last, most_work = charge, max(most_work, charge.work)
    cdef double bits = min(<double>BITS_PER_TIER, 900.0 / (tier + 1)) if candidates else 0
    for charge, tier in zip(candidates, tiers):
        costs[charge.job] = ldexp(1e-6 + charge.work / (most_work or 1), <int>(bits * tier))
    w.preempting_effort += units_at(g, WORLD, NODE_TYPE, TOTAL) + 4 * len(candidates)
    cdef Plan plan = prepare_search(w, entry.job_class)
    found = find_victims(g, plan, w.policy, costs) if costs else None
    return None if found is None else [w.quotas.charges[j] for j in found]

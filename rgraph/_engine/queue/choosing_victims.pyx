# Finding victims that a job has a right to end, and whose end would really let it start.
#
# Those that fair_victims.pyx takes to make quota are tried first. If they leave no room in the
# right places, there are two ways on. The matcher's own search for victims loses the least work,
# but looks at every node, and the rules must then allow each of its choices. Or more are taken by
# the rules alone, wherever they run, and those that weren't needed are spared. Each way finds lists
# that the other misses. Every list is tried by releasing its jobs, and rolling that back.

from libc.math cimport ldexp
from libc.stdint cimport int32_t


cdef enum:
    LARGE_GRAPH = 2048  # nodes; with more, the matcher's search takes over 5 ms, and comes second
    PLACEMENTS_TRIED = 8  # lists from the matcher that the rules may refuse
    MOST_TAKEN_BLINDLY = 256
    FEW_VICTIMS = 8  # that are all worth a search to see whether they can be spared
    BITS_PER_TIER = 40  # by which a candidate of higher priority costs more than any of lower


cdef list choose_fair_victims(Walk w, Entry entry):
    """The Charges of the jobs to end for one, in the class that it now has; or None.

    The list is empty if it is not for want of quota or room that the job waits.
    """
    cdef Choice c = new_choice(w, entry, entry.job_class.usual)
    cdef bint is_owed = is_owner(c)
    if not take_for_quota(c):
        return None
    cdef list victims
    cdef Savepoint before = begin_trial(w.line)
    lift_pins_behind(w, entry)
    victims = needed_victims(c)
    if victims is None and units_at(w.graph, WORLD, NODE_TYPE, TOTAL) <= LARGE_GRAPH:
        victims = victims_in_the_way(w, entry, tried=[]) or victims_anywhere(c)
    elif victims is None and (victims := victims_anywhere(c)) is None:
        if is_owed or not w.quotas.keys:
            victims = victims_in_the_way(w, entry, tried=c.victims)
    undo_trial(w.line, &before)
    return victims


cdef int lift_pins_behind(Walk w, Entry entry) except -1:
    """Lift the pins of a job and of those whose turn is still to come."""
    cdef Entry other
    cdef int32_t j
    for other in w.line.promised:
        j = job_of(w.graph, other)
        if j != NONE and (other is entry or comes_after(w, other, entry)):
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


cdef list needed_victims(Choice c):
    """The victims of a Choice, less each that can be spared. None if they wouldn't do.

    They are tried from the last. Of many, those that the fit keeps off are spared first.
    """
    cdef Walk w = c.walk
    cdef list victims = c.victims
    if fit_without(w, c.entry, victims) is None:
        return None
    cdef Amounts amounts = amounts_of_fit(w)
    if keys_still_lacked(c, amounts):
        return None
    if len(victims) > FEW_VICTIMS and not w.graph.debts:
        victims = victims_for_fit(c, amounts)
    cdef bint are_allowed = fair_choice(w, c.entry, amounts, victims) is not None
    for victim in victims[::-1]:
        others = [each for each in victims if each is not victim]
        if fit_without(w, c.entry, others) is not None:
            if fair_choice(w, c.entry, amounts_of_fit(w), others) is not None:
                victims, are_allowed = others, True
    return victims if are_allowed else None


cdef list victims_for_fit(Choice c, Amounts amounts):
    """Those of a Choice that are in the way of the fit that was just found, or of its quota."""
    cdef dict rivals = rivals_of_fit(c.walk)
    cdef list needed = [], spared = []
    cdef Charge victim
    for victim in c.victims[::-1]:
        count_victim(c, victim, 1)
        if victim.job in rivals or keys_still_lacked(c, amounts):
            count_victim(c, victim, -1)
            needed.append(victim)
        else:
            spared.append(victim)
    for victim in spared:
        count_victim(c, victim, -1)
    return needed[::-1]


cdef dict rivals_of_fit(Walk w):
    """By index, the jobs and pins that are in the way of the fit that was just found."""
    cdef Window window = settled_window(w.graph.clock, w.search.window.end, own=NONE)
    cdef Selection taken = merged(w.graph, &w.search.picks)
    return find_rivals(w.graph, &window, &taken.picks)


cdef list victims_anywhere(Choice c):
    """Take twice as many victims at a time, until the job would start. Returns those needed."""
    cdef Py_ssize_t taken = -1
    while taken < len(c.victims) < MOST_TAKEN_BLINDLY:
        taken = len(c.victims)
        take_fairly(c, among=None, most=2 * taken + 1)
        if len(c.victims) > taken and (victims := needed_victims(c)) is not None:
            return victims
    return None


cdef list victims_in_the_way(Walk w, Entry entry, list tried):
    """Victims that make room where a job can use it, or None. To end all of `tried` is no help."""
    cdef Choice c = new_choice(w, entry, entry.job_class.usual)
    cdef list chosen, candidates = sorted(all_candidates(c))
    if set(tried).issuperset(candidates):
        return None
    for _ in range(PLACEMENTS_TRIED):
        chosen = cheapest_in_the_way(w, entry, candidates)
        if not chosen or fit_without(w, entry, chosen) is None:
            break
        c = new_choice(w, entry, amounts_of_fit(w))
        take_fairly(c, among=chosen, most=len(chosen))
        if not (refused := set(chosen).difference(c.victims)):
            return needed_victims(c) if take_for_quota(c) else None
        candidates = [each for each in candidates if each not in refused]
    return None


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
        is_alike = last is not None and charge.is_kin == last.is_kin
        if not (is_alike and charge.entry.priority == last.entry.priority):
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

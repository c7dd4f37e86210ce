# Gangs whose count is a range. Their plans ask for the least, which decides whether and when they
# fit. Only then is each raised to the most that does, on plans that are made for the purpose.
#
# If a number of members fits, so does any smaller one.

cimport cython
from libc.stdint cimport int64_t


@cython.internal
cdef class Widening:
    """A search for the most members that fit. A subclass says what it is to fit."""

    cdef Search search
    cdef list plans  # variants of one request, which are its own to change

    cdef bint fits(self) except -1:
        """Whether some plan fits as it now is. If so, that is the latest fit."""
        raise NotImplementedError


@cython.final
@cython.internal
cdef class WideningInWindow(Widening):
    cdef Policy policy
    cdef double start, end

    cdef bint fits(self) except -1:
        found = first_to_fit_between(self.search, self.plans, self.policy, self.start, self.end)
        return found is not None


cdef bint has_range_of_members(Plan plan) except -1:
    cdef Plan part
    for part in plan.parts or (plan,):
        if part.gang is not None and part.gang.amount is not None:
            return True
    return False


cdef tuple sizes_of(Plan plan):
    """A plan's members, as PlacedGang.sizes."""
    return tuple([members_of_plan(part) for part in plan.parts or (plan,)])


cdef int set_count(State g, list plans, Py_ssize_t i, int64_t count) except -1:
    """Set how many members a gang has in each variant. In a group, it is the part at index `i`."""
    cdef Plan plan
    for plan in plans:
        (plan if plan.parts is None else <Plan>plan.parts[i]).gang.count = count
        if plan.parts is not None:
            add_up_parts(g, plan)
    return 0


cdef list plans_of_size(State g, Query query, tuple sizes):
    """New plans for each variant of a gang or group, with these numbers of members."""
    cdef Plan part, plan = make_plans(g, query)
    cdef tuple parts = plan.parts or (plan,)
    cdef list plans = []
    while plan is not None:
        plans.append(plan)
        plan = plan.next_variant
    for i, part in enumerate(parts if sizes is not None else ()):
        if part.gang is not None:
            set_count(g, plans, i, sizes[i] - (part.gang.leader is not None))
    return plans


cdef Plan widen_fit(Search s, Query query, Policy policy):
    """Replace the fit that was just found with the largest in its window, and return its plan."""
    cdef Widening widening = widening_in_window(s, query, policy)
    widen(widening)
    return widening.plans[0]


cdef Widening widening_in_window(Search s, Query query, Policy policy):
    """For the window of the fit that was just found."""
    cdef WideningInWindow widening = WideningInWindow.__new__(WideningInWindow)
    widening.search, widening.policy = s, policy
    widening.start, widening.end = s.window.start, s.window.end
    widening.plans = allowed_variants(s, make_plans(s.graph, query), policy)
    return widening


cdef int widen(Widening widening) except -1:
    """Raise each range in turn, from a least that is known to fit. The latest fit is the result."""
    cdef Plan part, first = widening.plans[0]
    cdef bint is_latest = False
    for i, part in enumerate(first.parts or (first,)):
        if part.gang is not None and part.gang.amount is not None:
            is_latest = raise_count(widening, i, part.gang)
    if not is_latest:
        widening.search.exact_steps = 0  # the tries that failed may have spent what this one needs
        widening.fits()
    return 0


cdef bint raise_count(Widening widening, Py_ssize_t i, GangPlan gang) except -1:
    """Raise one gang to the most members that fit. Returns whether the latest fit is for those.

    The count at most doubles at each try, so a range with no maximum costs no more than its answer.
    """
    cdef Goal counts
    read_amount(&counts, gang.amount)
    cdef int64_t trial, fits = counts.low, ceiling = counts.high
    cdef bint is_latest = False
    while largest_acceptable(&counts, ceiling) > fits:
        trial = min(2 * fits, ceiling) if ceiling == counts.high else (fits + ceiling + 1) // 2
        while largest_acceptable(&counts, trial) == fits:  # the next that is acceptable is further
            trial = min(trial + (trial - fits), ceiling)
        trial = largest_acceptable(&counts, trial)
        set_count(widening.search.graph, widening.plans, i, trial)
        is_latest = widening.fits()
        fits, ceiling = (trial, ceiling) if is_latest else (fits, trial - 1)
    set_count(widening.search.graph, widening.plans, i, fits)
    return is_latest

# The exact search, which runs where the greedy matcher has failed but a fit may still exist.
#
# It works down the graph. What is still to be found under a vertex is a few Demands, such as "12
# cores" or "3 slots of this kind". At each vertex, `settle` turns the demands that are met there
# into those of the goals under them, and `distribute` divides the rest among the places below. For
# that it lists the largest shares that each place could take, and asks `cover` how many places
# should take which. Places that are alike are listed and counted once, so the work follows the
# kinds of node, not their number.
#
# Ranges count as their minimum. Nothing is picked until a whole fit is known. Then the search runs
# once more with an owner for each unit of demand, and notes who takes what.

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t


cdef enum:
    # A step is about 10 ns of work.
    EXACT_STEPS = 2000000  # the budget of one search
    SEARCHES_EACH_CALL = 64  # a call that makes many searches gets this many budgets for them all
    STEPS_BETWEEN_SIGNALS = 1 << 18
    MAX_DEMANDS = 62  # at one vertex; each has a bit in a mask


cdef enum Naming:
    UNNAMED  # the request doesn't name the type
    NAMED_PLAINLY
    NAMED_CHOOSILY  # some goal for it `is_choosy`, so the vertices of one row may differ


@cython.final
@cython.internal
cdef class OutOfSteps(Exception):
    """Ends an exact search that can't be finished. It never leaves this folder."""


@cython.final
@cython.internal
cdef class ExactSearch:
    """The state of one exact search. The view, policy and marks are those of its Search."""

    cdef Search search
    cdef Plan plan
    cdef int32_t top  # the row that all of the fit must lie at or under
    cdef int64_t steps, budget, next_signal_check
    cdef bint takes_links  # it may reach a vertex twice, so it can only prove that there is no fit
    cdef bint tells_members_apart  # those of a gang with a `max_per`, which costs far more
    cdef bint is_ideal  # the view has been changed to an idle cluster, to ask what is a host
    cdef Mark* blank_marks  # which then stand in for the Search's; NULL until needed

    # What tells one vertex from another; see likeness.pyx
    cdef uint8_t* naming  # by type, a Naming
    cdef list requirements  # the goals' different Filters
    cdef list filters  # of the plans
    cdef list domain_types  # that a gang's slices lie in
    cdef set limited_types  # that a gang's `max_per` names
    cdef set pinned_rows  # that something must go to
    cdef uint64_t* likenesses  # two for each row, the second for the ideal view; 0 until needed
    cdef int32_t named_capacity

    # What it has learnt
    cdef int want_count
    cdef dict wants  # a description -> the one Want that has it
    cdef dict verdicts  # a likeness mixed with some demands -> whether they fit there
    cdef dict shares  # (a likeness, some demands' limits, their Wants) -> the largest shares
    cdef dict hosts  # an ideal likeness mixed with a slot's Want's number -> its `hosting`

    # The fit
    cdef list takings  # see `note_taking`
    cdef list slots  # (Goal.label, whether they run tasks, how many)

    def __dealloc__(self):
        PyMem_Free(self.naming)
        PyMem_Free(self.likenesses)
        PyMem_Free(self.blank_marks)


cdef ExactSearch new_exact_search(Search s, Plan plan):
    """Prepare to search for a plan. The Search must have been begun."""
    cdef ExactSearch x = ExactSearch.__new__(ExactSearch)
    x.search, x.plan, x.next_signal_check = s, plan, STEPS_BETWEEN_SIGNALS
    x.budget = min(<int64_t>EXACT_STEPS, <int64_t>EXACT_STEPS * SEARCHES_EACH_CALL - s.exact_steps)
    x.filters, x.domain_types, x.pinned_rows, x.wants, x.takings = [], [], set(), {}, []
    x.requirements, x.slots, x.limited_types = [], [], set()
    grow_zeroed(&x.naming, &x.named_capacity, len(s.graph.type_names), sizeof(uint8_t))
    for each in plans_within(plan):
        note_plan(x, each)
    return x


cdef int note_plan(ExactSearch x, Plan plan) except -1:
    """Note what a plan can tell vertices apart by."""
    cdef Goal goal
    for goal in plan.goals[:plan.count]:
        if goal.type != SLOT and x.naming[goal.type] != NAMED_CHOOSILY:
            x.naming[goal.type] = NAMED_CHOOSILY if is_choosy(&goal) else NAMED_PLAINLY
    for filter in plan.requirements or ():
        if filter not in x.requirements:
            x.requirements.append(filter)
    if plan.filter is not None and plan.filter not in x.filters:
        x.filters.append(plan.filter)
    x.limited_types.update([type for type, _ in plan.max_per or ()])
    return 0


cdef int start_afresh(ExactSearch x, bint takes_links) except -1:
    """Forget what has been learnt of the graph, and choose whether links may be followed."""
    x.takes_links, x.verdicts, x.shares, x.hosts = takes_links, {}, {}, {}
    PyMem_Free(x.likenesses)
    # A search of one region touches few of these, and `calloc` need not touch the rest.
    x.likenesses = <uint64_t*>PyMem_Calloc(2 * <size_t>x.search.graph.row_count, sizeof(uint64_t))
    if x.likenesses == NULL:
        raise MemoryError
    return 0


cdef inline int spend(ExactSearch x, int64_t steps) except -1:
    """Count some work. Raises OutOfSteps past the budget, or whatever a signal's handler does."""
    x.steps += steps
    if x.steps > x.budget:
        raise OutOfSteps
    if x.steps > x.next_signal_check:
        x.next_signal_check = x.steps + STEPS_BETWEEN_SIGNALS
        PyErr_CheckSignals()
    return 0

# Requests as a search reads them. A Query is a compiled request, and belongs to no graph. A Plan is
# one variant of a Query, bound to one graph. goals.pyx and fit/plans.pyx make them.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t

from sys import intern


cdef class Query:
    """The engine's half of any request. Only its cached plan and kind ever change."""

    cdef readonly tuple _variants  # each a tuple of terms; the first that fits is used
    cdef readonly object _duration  # in seconds; None for no limit
    cdef readonly object _constraint  # a `_terms.Constraint`, or None
    cdef readonly str _subsystem  # interned, so that a search can compare pointers
    cdef readonly object _grouping  # None unless it is a gang, of which the rest is one member
    cdef readonly object _spill  # when slots may cross sockets: True, False, or None if they must
    cdef readonly object _assembly  # None unless it is a group, which has no terms of its own
    cdef readonly tuple _repair  # None unless it is a Repair: (job, a frozenset of sources or None)
    cdef readonly tuple _wishes  # (argument, type) for each type that a graph may lack
    cdef public Query _kind  # the same with no limit, once `_requests.kinds` has been asked
    cdef Plan plan  # the latest that `plan_for` made

    def __init__(
        self,
        tuple variants not None,
        duration,
        constraint,
        str subsystem not None,
        grouping=None,
        spill=None,
        *,
        assembly=None,
        tuple repair=None,
        tuple wishes=None,
    ):
        if self._variants is not None:
            raise TypeError("a request can't be changed")
        self._variants, self._duration, self._constraint = variants, duration, constraint
        self._subsystem, self._grouping, self._spill = intern(subsystem), grouping, spill
        self._assembly, self._repair, self._wishes = assembly, repair, wishes or None

    def _with_duration(self, duration):
        """A plain request's copy with another duration. Only the engine's half is filled in."""
        cdef Query copy = Query.__new__(type(self))
        copy._variants, copy._constraint = self._variants, self._constraint
        copy._duration = duration
        copy._subsystem, copy._spill, copy._kind = self._subsystem, self._spill, self._kind
        return copy


@cython.final
@cython.internal
cdef class Plan:
    """One variant of a request, made for one graph. One that a Query keeps is never written."""

    cdef int64_t schema  # the graph's when it was made; the plan is stale once they differ
    cdef Plan next_variant  # the next variant's plan, or None
    cdef str subsystem  # None for containment
    cdef bint follows_links  # a search must follow links, of which the tallies know nothing
    cdef Goal* goals  # the first stands for the whole request
    cdef int32_t count, capacity  # of `goals`
    cdef list terms  # by goal, the term that it came from; keeps Goal.only alive
    cdef list requirements  # the Filters that its goals point to; None if there are none
    cdef list labels  # the keys of the slots of all its request's plans; see jobs/slot_labels.pyx
    cdef object part  # its index in a group, or None
    cdef int32_t streams  # how many a search for it needs
    cdef GangPlan gang  # None unless the goals are one member of a gang
    cdef tuple max_per  # of a gang's member or leader, (type, the most members in one); or None
    cdef tuple parts  # None unless it is a group's; see fit/groups.pyx
    cdef Vacancies vacancies  # None unless only some members are to be placed
    cdef Filter filter  # None if there is no constraint
    cdef double duration  # INFINITY for no limit
    cdef bint contradictory  # it asks to share what it holds, so never fits
    cdef bint spills  # its slots may draw on several sockets or caches of a node
    cdef bint is_last_resort  # it spills, which is allowed only if no plan that doesn't could fit
    cdef bint ranged  # some goal's count is a range
    cdef bint has_fractions, has_requirements  # some goal has, of its own or of its leader or parts
    cdef bint counts_taskless  # no slot has tasks, so slots without any count towards `nslots`

    def __dealloc__(self):
        PyMem_Free(self.goals)


@cython.final
@cython.internal
cdef class GangPlan:
    """What a gang's Plan has besides one member's goals. A type that it doesn't name is NONE."""

    cdef int64_t count  # of members, without the leader
    cdef int within, prefer  # the type that it must lie in one vertex of, and that it would like to
    cdef int enclosure  # the `within` of the group that it is part of
    cdef object amount  # the acceptable counts, as a `_terms.Count`; None if `count` is fixed
    cdef tuple slices  # (type, size), the largest first
    cdef frozenset limited  # the types that its `max_per` names
    cdef tuple homes  # the types whose vertices a member, and the leader, each fit in one of
    cdef Plan leader  # None if it has none
    cdef bint best_fit  # it asks for no closeness, so takes the smallest gaps
    cdef bint by_name  # its domains are in the order of their names, not in graph order
    cdef bint countable  # a cell's room can be found by division; see `describe_counting`
    cdef bint spans_nodes  # a member may
    cdef bint contended  # how one member is cut from a cell may decide how many more fit
    cdef bint has_slots  # a countable member has a slot


@cython.final
@cython.internal
cdef class Vacancies:
    """The members that a placed gang or group is to be given, beside those that it keeps."""

    cdef list numbers  # in order
    cdef int32_t job
    cdef Selection survivors  # the picks that it keeps
    cdef Selection given_up  # in an Inspection, those that its broken members had
    cdef double start, end  # for how long
    cdef bint whole_nodes


cdef inline int64_t members_of_plan(Plan plan) except -1:
    """How many members a plan's fit has, with any leaders. A plain request is one."""
    if plan.parts is not None:
        return sum([members_of_plan(part) for part in plan.parts])
    return 1 if plan.gang is None else plan.gang.count + (plan.gang.leader is not None)


cdef list plans_within(Plan plan):
    """A plan, and those of its parts and leaders."""
    cdef list plans = [plan]
    for part in plan.parts or ():
        plans += plans_within(part)
    if plan.gang is not None and plan.gang.leader is not None:
        plans.append(plan.gang.leader)
    return plans


cdef inline bint is_composite(Plan plan) noexcept:
    """Whether a plan's own goals are not what it asks for: it is a group's, or fills vacancies."""
    return plan.parts is not None or plan.vacancies is not None

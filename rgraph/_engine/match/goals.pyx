# Query: a compiled request. Plan: a query bound to one graph, as the goals that a search reads.

cimport cython
from cpython.mem cimport PyMem_Free
from cpython.ref cimport PyObject
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from sys import intern


cdef class Query:
    cdef readonly tuple _variants  # each a tuple of terms; the first that fits is used
    cdef readonly object _duration
    cdef readonly object _constraint
    cdef readonly str _subsystem
    cdef readonly object _grouping  # None unless it is a gang, of which the rest is one member
    cdef Plan plan

    def __init__(
        self, tuple variants not None, duration, constraint, str subsystem not None, grouping=None
    ):
        if self._variants is not None:
            raise TypeError("a request can't be changed")
        self._variants, self._duration, self._constraint = variants, duration, constraint
        self._subsystem, self._grouping = intern(subsystem), grouping


@cython.final
@cython.internal
cdef class Plan:
    cdef int64_t schema
    cdef Plan otherwise  # for the next variant
    cdef str subsystem  # None for containment
    cdef bint follows_links
    cdef Goal* goals  # the first stands for the whole request
    cdef int32_t count, capacity
    cdef list terms  # by goal; keeps Goal.only alive
    cdef int32_t streams  # that a search for it needs
    cdef GangPlan gang
    cdef Filter filter
    cdef double duration
    cdef bint contradictory  # asks to share what it holds
    cdef bint ranged
    cdef bint counts_taskless  # no slot has tasks, as when they are for another variant

    def __dealloc__(self):
        PyMem_Free(self.goals)


@cython.final
@cython.internal
cdef class GangPlan:
    """What a gang's Plan has besides one member's goals. A type that it doesn't name is NONE."""

    cdef int64_t count
    cdef int within, prefer
    cdef tuple slices  # (type, size), the largest first
    cdef tuple homes  # the types whose vertices a member, and the leader, each fit in one of
    cdef Plan leader
    cdef bint best_fit  # it asks for no closeness, so takes the smallest gaps
    cdef bint countable, even, has_slots  # see `describe_counting`


cdef int count_terms(tuple terms) except -1:
    return len(terms) + sum([count_terms(term.children) for term in terms])


cdef Plan make_plan(State g, Query query, tuple terms):
    cdef Plan plan = Plan.__new__(Plan)
    cdef int32_t size = 1 + count_terms(terms)
    grow_zeroed(&plan.goals, &plan.capacity, size, sizeof(Goal))
    plan.count, plan.terms = 1, [None] * size
    plan.duration = INFINITY if query._duration is None else query._duration
    if query._constraint is not None:
        plan.filter = filter_for(g, query._constraint)
    plan.subsystem = None if query._subsystem == CONTAINMENT else query._subsystem
    plan.follows_links = g.has_second_parents or plan.subsystem is not None
    plan.goals[0].type = SLOT
    plan.counts_taskless = not has_task_slot(terms, False)
    bind_children(g, plan, &plan.goals[0], terms, False)
    plan.schema, plan.streams = g.schema, 2 * plan.count
    return plan


cdef bint is_task_slot(term, bint counts_taskless) except -1:
    """Whether a term counts towards R's `nslots`: a slot with tasks, and no other such inside."""
    if term.type != "slot" or term.implied or term.taskless and not counts_taskless:
        return False
    forms = term.children if term.mixed else (term,)
    return not any([has_task_slot(form.children, counts_taskless) for form in forms])


cdef bint has_task_slot(tuple terms, bint counts_taskless) except -1:
    for term in terms:
        if term.type == "slot" and not term.implied and (counts_taskless or not term.taskless):
            return True
        if has_task_slot(term.children, counts_taskless):
            return True
    return False


cdef int bind_children(State g, Plan plan, Goal* parent, tuple terms, bint held) except -1:
    cdef int i
    cdef Goal* goal
    parent.children, parent.width = &plan.goals[plan.count], len(terms)
    plan.count += parent.width
    for i in range(parent.width):
        goal = &parent.children[i]
        goal.number = goal - plan.goals
        goal.anywhere = goal.at_top = parent == plan.goals
        if parent.mixed:
            bind_term(g, plan, goal, terms[i], held)
            continue
        bind(g, plan, goal, terms[i], held)
        goal.enters_nodes = goal.may_be_inner and (parent.type != SLOT or parent == plan.goals)
        add_needs(g, parent, goal)
    for i in range(parent.width):
        parent.contended |= parent.children[i].contended
    if parent.width > 1 and not (parent.contended or parent.mixed):
        parent.contended = plan.follows_links or siblings_compete(g, parent)
    return 0


cdef int bind(State g, Plan plan, Goal* goal, term, bint held) except -1:
    cdef tuple children = term.children
    if term.type == "slot" and len(children) == 1 and stands_alone(g, term, children[0]):
        goal.anywhere, goal.counted = True, is_task_slot(term, plan.counts_taskless)
        plan.contradictory |= term.exclusive is False
        goal.at_top &= term.implied
        bind_term(g, plan, goal, children[0], held or not term.implied)
        return 0 if term.implied else bind_amount(plan, goal, term.amount)
    return bind_term(g, plan, goal, term, held)


cdef int bind_term(State g, Plan plan, Goal* goal, term, bint held) except -1:
    cdef tuple children = term.children
    plan.terms[goal.number] = term
    bind_amount(plan, goal, term.amount)
    plan.contradictory |= held and term.exclusive is False
    if term.type == "slot":
        goal.type, goal.mixed = SLOT, term.mixed
        goal.counted = is_task_slot(term, plan.counts_taskless)
        bind_children(g, plan, goal, children, held or not term.implied)
        describe_slot(g, plan, goal)
        return 0
    goal.type = read_type(g, term.type)
    goal.mode = ENTIRE if term.exclusive or held and not children else HELD if held else SHARED
    goal.children_implicit = goal.mode == ENTIRE and not term.exclusive
    goal.may_be_inner = g.types[goal.type].inner > 0
    goal.inner = goal.may_be_inner and g.types[goal.type].outer == 0
    if goal.mode != SHARED:
        add_need(goal, goal.type, 1)
    return bind_children(g, plan, goal, children, goal.mode != SHARED)


cdef int bind_amount(Plan plan, Goal* goal, amount) except -1:
    goal.low, goal.high, goal.step, only = amount
    goal.only = NULL if only is None else <PyObject*><IdSet?>only
    plan.ranged |= goal.low != goal.high
    # What an explanation quotes. `_replace` would run Python code.
    term = plan.terms[goal.number]
    if term.amount is not amount:
        plan.terms[goal.number] = tuple.__new__(type(term), (term.type, amount, *term[2:]))
    return 0


cdef bint stands_alone(State g, slot, member) except -1:
    """Whether a slot of one member means no more than that member, so needs no host."""
    cdef TypeTable* census = &g.types[read_type(g, member.type)]
    if member.type == "slot" or census.inner or census.pooled:
        return False
    return slot.implied or census.is_node and member.amount.high == 1


cdef void describe_slot(State g, Plan plan, Goal* slot) noexcept:
    cdef int i
    cdef Goal* member
    slot.inner = slot.may_be_inner = True
    for i in range(slot.width):
        member = &slot.children[i]
        slot.inner &= member.inner
        slot.may_be_inner &= member.may_be_inner or slot.mixed
        slot.elastic |= member.low != member.high
        if slot.high > 1 and member.type == SLOT:
            slot.contended |= plan.ranged
        elif slot.high > 1:
            slot.contended |= g.types[member.type].traits.granule == NONE


cdef void add_needs(State g, Goal* parent, const Goal* child) noexcept:
    """Count towards one of the parent the least that the child will hold."""
    cdef bint one_may_do = child.type != SLOT and g.types[child.type].pooled
    cdef int i
    for i in range(child.need_count):
        if not one_may_do:
            add_need(parent, child.needs[i].type, times(child.needs[i].units, child.low))
        elif i == 0 and child.mode != SHARED:
            add_need(parent, child.type, max(child.low, child.needs[i].units))
        else:
            add_need(parent, child.needs[i].type, child.needs[i].units)


cdef void add_need(Goal* goal, int type, int64_t units) noexcept:
    cdef int i
    for i in range(goal.need_count):
        if goal.needs[i].type == type:
            goal.needs[i].units = plus(goal.needs[i].units, units)
            return
    if goal.need_count < MAX_NEEDS:  # needs only prune, so it is safe to leave some out
        goal.needs[goal.need_count] = Need(units, type)
        goal.need_count += 1


cdef bint siblings_compete(State g, const Goal* parent) except -1:
    cdef set named, touched, all_named = set(), all_touched = set()
    cdef int i
    for i in range(parent.width):
        named, touched = set(), set()
        collect_types(g, &parent.children[i], named, touched)
        if not (named.isdisjoint(all_touched) and touched.isdisjoint(all_named)):
            return True
        all_named |= named
        all_touched |= touched
    return False


cdef int collect_types(State g, const Goal* goal, set named, set touched) except -1:
    """The types that a goal names, and those that it may take or block under some policy."""
    cdef TypeTable* table
    cdef int i
    if goal.type != SLOT:
        named.add(goal.type)
        touched.add(goal.type)
        table = &g.types[NODE_TYPE if g.types[goal.type].is_node else goal.type]
        if goal.type != WORLD and (goal.mode != SHARED or table.is_node):
            for i in range(table.width):
                touched.add(table.columns[i].type)
    for i in range(goal.width):
        collect_types(g, &goal.children[i], named, touched)
    return 0

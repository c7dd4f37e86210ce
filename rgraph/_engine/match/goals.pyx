# Requests as a search reads them. A Query is a compiled request, and belongs to no graph. A Plan is
# one variant of a Query with its terms turned into Goals, for one graph's types.
#
# A plan's goals lie in one array that never moves, with siblings side by side. Goal 0 stands for
# the whole request, and its children are the terms at the top.

cimport cython
from cpython.mem cimport PyMem_Free
from cpython.ref cimport PyObject
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from sys import intern

from rgraph._terms import Count, Term

cdef tuple IMPLIED_SLOT = tuple(Term("slot", Count(1, 1), implied=True))


cdef class Query:
    """The engine's half of a Request or a Gang. Only its cached plan ever changes."""

    cdef readonly tuple _variants  # each a tuple of terms; the first that fits is used
    cdef readonly object _duration  # in seconds; None for no limit
    cdef readonly object _constraint  # a `_terms.Constraint`, or None
    cdef readonly str _subsystem  # interned, so that a search can compare pointers
    cdef readonly object _grouping  # None unless it is a gang, of which the rest is one member
    cdef readonly object _spill  # when slots may cross sockets: True, False, or None if they must
    cdef Plan plan  # the latest that `plan_for` made

    def __init__(
        self,
        tuple variants not None,
        duration,
        constraint,
        str subsystem not None,
        grouping=None,
        spill=None,
    ):
        if self._variants is not None:
            raise TypeError("a request can't be changed")
        self._variants, self._duration, self._constraint = variants, duration, constraint
        self._subsystem, self._grouping, self._spill = intern(subsystem), grouping, spill


@cython.final
@cython.internal
cdef class Plan:
    """One variant of a request, made for one graph. No search writes to it."""

    cdef int64_t schema  # the graph's when it was made; the plan is stale once they differ
    cdef Plan next_variant  # the next variant's plan, or None
    cdef str subsystem  # None for containment
    cdef bint follows_links  # a search must follow links, of which the tallies know nothing
    cdef Goal* goals  # the first stands for the whole request
    cdef int32_t count, capacity  # of `goals`
    cdef list terms  # by goal, the term that it came from; keeps Goal.only alive
    cdef int32_t streams  # how many a search for it needs
    cdef GangPlan gang  # None unless the goals are one member of a gang
    cdef Filter filter  # None if there is no constraint
    cdef double duration  # INFINITY for no limit
    cdef bint contradictory  # it asks to share what it holds, so never fits
    cdef bint spills  # its slots may draw on several sockets or caches of a node
    cdef bint is_last_resort  # it spills, which is allowed only if no plan that doesn't could fit
    cdef bint ranged  # some goal's count is a range
    cdef bint counts_taskless  # no slot has tasks, so slots without any count towards `nslots`

    def __dealloc__(self):
        PyMem_Free(self.goals)


@cython.final
@cython.internal
cdef class GangPlan:
    """What a gang's Plan has besides one member's goals. A type that it doesn't name is NONE."""

    cdef int64_t count  # of members, without the leader
    cdef int within, prefer  # the type that it must lie in one vertex of, and that it would like to
    cdef tuple slices  # (type, size), the largest first
    cdef tuple homes  # the types whose vertices a member, and the leader, each fit in one of
    cdef Plan leader  # None if it has none
    cdef bint best_fit  # it asks for no closeness, so takes the smallest gaps
    cdef bint countable  # a cell's room can be found by division; see `describe_counting`
    cdef bint spans_nodes  # a member may
    cdef bint contended  # how one member is cut from a cell may decide how many more fit
    cdef bint has_slots  # a countable member has a slot


cdef enum Context:
    # What a term lies under, which decides whether it is held if it doesn't say.
    IN_THE_OPEN
    IN_A_SLOT  # so it is held, unless it asks to be shared
    IN_AN_EXCLUSIVE_TERM  # so it is held, and can't be shared


cdef int count_terms(tuple terms) except -1:
    cdef int count = len(terms)
    for term in terms:
        count += count_terms(term.children)
    return count


cdef Plan make_plan(State g, Query query, tuple terms, bint spills):
    """The plan of the variant with these top terms. `make_plans` adds what a gang needs."""
    cdef Plan plan = Plan.__new__(Plan)
    cdef bint is_one_pod = comes_from_one_node(g, terms)
    if is_one_pod:
        terms = (implied_slot(terms),)
    cdef int32_t size = 1 + count_terms(terms)
    grow_zeroed(&plan.goals, &plan.capacity, size, sizeof(Goal))
    plan.count, plan.terms = 1, [None] * size
    plan.duration = INFINITY if query._duration is None else query._duration
    if query._constraint is not None:
        plan.filter = filter_for(g, query._constraint)
    plan.subsystem = None if query._subsystem == CONTAINMENT else query._subsystem
    plan.follows_links = g.has_second_parents or plan.subsystem is not None
    plan.goals[0].type, plan.spills = SLOT, spills
    plan.counts_taskless = not has_task_slot(terms, counts_taskless=False)
    bind_children(g, plan, &plan.goals[0], terms, IN_THE_OPEN)
    plan.goals[1].spills |= is_one_pod
    plan.schema, plan.streams = g.schema, 2 * plan.count
    return plan


cdef bint comes_from_one_node(State g, tuple terms) except -1:
    """Whether these are several terms that lie inside nodes, with no slot to keep them together."""
    cdef int type
    if len(terms) < 2 or has_slot(terms):
        return False
    for term in terms:
        type = read_type(g, term.type)
        if g.types[type].outer or not g.types[type].inner:
            return False
    return True


cdef bint has_slot(tuple terms) except -1:
    return any([term.type == "slot" or has_slot(term.children) for term in terms])


cdef object implied_slot(tuple terms):
    """A Term for one slot of these terms. Calling the class would run Python code."""
    return tuple.__new__(Term, (*IMPLIED_SLOT[:3], terms, *IMPLIED_SLOT[4:]))


cdef bint is_task_slot(term, bint counts_taskless) except -1:
    """Whether a term counts towards R's `nslots`: a slot with tasks, and no other such inside."""
    if term.type != "slot" or term.implied or term.taskless and not counts_taskless:
        return False
    forms = term.children if term.mixed else (term,)
    return not any([has_task_slot(form.children, counts_taskless) for form in forms])


cdef bint has_task_slot(tuple terms, bint counts_taskless) except -1:
    """Whether these terms have, at any depth, a slot that the user wrote and tasks run in."""
    for term in terms:
        if term.type == "slot" and not term.implied and (counts_taskless or not term.taskless):
            return True
        if has_task_slot(term.children, counts_taskless):
            return True
    return False


cdef int bind_children(State g, Plan plan, Goal* parent, tuple terms, Context context) except -1:
    """Make a goal under `parent` for each term, and add up their needs in it."""
    cdef int i
    cdef Goal* goal
    parent.children, parent.width = &plan.goals[plan.count], len(terms)
    plan.count += parent.width
    for i in range(parent.width):
        goal = &parent.children[i]
        goal.number = goal - plan.goals
        goal.anywhere = goal.at_top = parent == plan.goals
        if parent.mixed:
            bind_term(g, plan, goal, terms[i], context)
            continue
        bind(g, plan, goal, terms[i], context)
        goal.enters_nodes = goal.may_be_inner and (parent.type != SLOT or parent == plan.goals)
        add_needs(g, parent, goal)
    for i in range(parent.width):
        parent.contended |= parent.children[i].contended
    if parent.width > 1 and not (parent.contended or parent.mixed):
        parent.contended = plan.follows_links or siblings_compete(g, parent)
    return 0


cdef int bind(State g, Plan plan, Goal* goal, term, Context context) except -1:
    """Fill in a goal from a term. A slot that needs no host is replaced by its one member."""
    cdef tuple children = term.children
    if term.type == "slot" and len(children) == 1 and stands_alone(g, term, children[0]):
        goal.anywhere, goal.counted = True, is_task_slot(term, plan.counts_taskless)
        plan.contradictory |= term.exclusive is False
        goal.at_top &= term.implied
        bind_term(g, plan, goal, children[0], context_under_slot(term, context))
        if not term.implied:
            bind_amount(plan, goal, term.amount)
            goal.least_units = goal.low
        return 0
    return bind_term(g, plan, goal, term, context)


cdef inline Context context_under_slot(slot, Context context) except *:
    return IN_A_SLOT if context == IN_THE_OPEN and not slot.implied else context


cdef int bind_term(State g, Plan plan, Goal* goal, term, Context context) except -1:
    """Fill in a goal from a term just as it is written, and bind the terms under it."""
    cdef tuple children = term.children
    plan.terms[goal.number] = term
    bind_amount(plan, goal, term.amount)
    bind_unit(g, goal, term)
    plan.contradictory |= context == IN_AN_EXCLUSIVE_TERM and term.exclusive is False
    if term.type == "slot":
        goal.type, goal.mixed, goal.spills = SLOT, term.mixed, plan.spills
        goal.counted = is_task_slot(term, plan.counts_taskless)
        bind_children(g, plan, goal, children, context_under_slot(term, context))
        describe_slot(g, plan, goal)
        return 0
    goal.type = read_type(g, term.type)
    if term.exclusive:
        goal.mode, context = ENTIRE, IN_AN_EXCLUSIVE_TERM
    elif context == IN_THE_OPEN or term.exclusive is False:
        goal.mode = SHARED
    else:
        goal.mode = HELD if children else ENTIRE
    goal.children_implicit = goal.mode == ENTIRE and not term.exclusive
    goal.may_be_inner = g.types[goal.type].inner > 0
    goal.inner = goal.may_be_inner and g.types[goal.type].outer == 0
    if goal.mode != SHARED:
        add_need(goal, goal.type, 1)
    return bind_children(g, plan, goal, children, context)


cdef int bind_amount(Plan plan, Goal* goal, amount) except -1:
    """Set the counts that a goal accepts."""
    goal.low, goal.high, goal.step, only = amount
    goal.only = NULL if only is None else <PyObject*><IdSet?>only
    plan.ranged |= goal.low != goal.high
    # An explanation quotes the term, so it must have this amount. `_replace` would run Python code.
    term = plan.terms[goal.number]
    if term.amount is not amount:
        plan.terms[goal.number] = tuple.__new__(type(term), (term.type, amount, *term[2:]))
    return 0


cdef bint stands_alone(State g, slot, member) except -1:
    """Whether a slot of one member means no more than that member, so needs no host."""
    cdef TypeTable* table = &g.types[read_type(g, member.type)]
    if member.type == "slot" or table.inner or table.pooled:
        return False
    return slot.implied or table.is_node and member.amount.high == 1


cdef void describe_slot(State g, Plan plan, Goal* slot) noexcept:
    """Set the flags of a slot that follow from its members, once those are bound."""
    cdef int i
    cdef Goal* member
    slot.inner = slot.may_be_inner = True
    for i in range(slot.width):
        member = &slot.children[i]
        slot.inner &= member.inner
        slot.may_be_inner &= member.may_be_inner or slot.mixed
        slot.elastic |= member.low != member.high
        member.has_rivals = slot.contended and slot.width > 1
        slot.contended |= slot.mixed or member.type == SLOT and (slot.high > 1 or member.high > 1)
        if member.type != SLOT:
            slot.contended |= slot.high > 1 and is_uneven(g, member)
            slot.contended |= may_have_rival_hosts(g, member)


cdef inline bint is_uneven(State g, const Goal* goal) noexcept:
    """Whether a goal's vertices may come in pieces of different sizes, so that it matters which go
    together.
    """
    cdef const Traits* traits = &g.types[goal.type].traits
    return traits.granule == NONE or traits.granule > 1 and traits.divisible or goal.units_differ


cdef inline bint is_single_units(State g, const Goal* goal) noexcept:
    """Whether a goal holds leaves or units of a pool, of which any one is as good as another."""
    if goal.type == SLOT or goal.width or goal.mode == SHARED or goal.grains_per_unit:
        return False
    cdef const Traits* traits = &g.types[goal.type].traits
    return not traits.branches and traits.granule in (0, 1)


cdef inline bint may_have_rival_hosts(State g, const Goal* member) noexcept:
    """Whether the slots of one host may take what a host above it has more need of."""
    cdef const TypeTable* table = &g.types[member.type]
    return table.traits.nested or table.inner and table.outer


cdef void add_needs(State g, Goal* parent, const Goal* child) noexcept:
    """Count towards one of the parent the least that the child will hold."""
    # The count of a pool or granule is in units, so a single vertex may cover all of it.
    cdef bint one_may_do = child.type != SLOT and g.types[child.type].pooled
    cdef int i
    for i in range(child.need_count):
        if not one_may_do:
            add_need(parent, child.needs[i].type, times(child.needs[i].units, child.least_units))
        elif i == 0 and child.mode != SHARED:
            add_need(parent, child.type, max(child.least_units, child.needs[i].units))
        else:
            add_need(parent, child.needs[i].type, child.needs[i].units)


cdef void add_need(Goal* goal, int type, int64_t units) noexcept:
    cdef int i
    for i in range(goal.need_count):
        if goal.needs[i].type == type:
            goal.needs[i].units = plus(goal.needs[i].units, units)
            return
    if goal.need_count < MAX_NEEDS:  # needs only prune, so it is safe to leave some out
        goal.needs[goal.need_count] = Need(units=units, type=type)
        goal.need_count += 1


cdef bint siblings_compete(State g, const Goal* parent) except -1:
    """Whether one of a goal's children may take or block a type that another names."""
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
    """Add to `named` the types that a goal and those under it name, and to `touched` those that
    they may take or block under some policy.
    """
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

# Turning a request's terms into a Plan's Goals, for one graph's types.
#
# A plan's goals lie in one array that never moves, with siblings side by side. Goal 0 stands for
# the whole request, and its children are the terms at the top.

from cpython.mem cimport PyMem_Free
from cpython.ref cimport PyObject
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from rgraph._errors import FormatError


cdef enum:
    MAX_LABELS = 1024  # different ones, on the slots of one request


cdef enum Context:
    # What a term lies under, which decides whether it is held if it doesn't say.
    IN_THE_OPEN
    IN_A_SLOT  # so it is held, unless it asks to be shared
    IN_AN_EXCLUSIVE_TERM  # so it is held, and can't be shared


cdef Plan make_plan(State g, Query query, tuple terms, bint spills, list labels, part):
    """The plan of the variant with these top terms. `make_plans` adds what a gang needs."""
    cdef Plan plan = Plan.__new__(Plan)
    plan.labels, plan.part = labels, part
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
        type = read_type(g, term_field(term, TERM_TYPE))
        if g.types[type].outer or not g.types[type].inner:
            return False
    return True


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
            goal.is_form = True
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
    cdef tuple children = terms_under(term)
    if not (len(children) == 1 and is_slot_term(term) and stands_alone(g, term, children[0])):
        return bind_term(g, plan, goal, term, context)
    cdef bint is_implied = term_field(term, TERM_IMPLIED)
    goal.anywhere, goal.counted = True, is_task_slot(term, plan.counts_taskless)
    plan.contradictory |= term_field(term, TERM_EXCLUSIVE) is False
    goal.at_top &= is_implied
    bind_term(g, plan, goal, children[0], context_under_slot(term, context))
    if not is_implied:
        amount, member = term_field(term, TERM_AMOUNT), children[0]
        bind_amount(plan, goal, amount)
        bind_label(plan, goal, term)
        # An explanation quotes the term, so it needs this amount. `_replace` would run Python code.
        plan.terms[goal.number] = tuple.__new__(type(member), (member.type, amount, *member[2:]))
    return 0


cdef inline Context context_under_slot(slot, Context context) except *:
    return IN_A_SLOT if context == IN_THE_OPEN and not term_field(slot, TERM_IMPLIED) else context


cdef int bind_term(State g, Plan plan, Goal* goal, term, Context context) except -1:
    """Fill in a goal from a term just as it is written, and bind the terms under it."""
    cdef tuple children = terms_under(term)
    exclusive = term_field(term, TERM_EXCLUSIVE)
    plan.terms[goal.number] = term
    bind_amount(plan, goal, term_field(term, TERM_AMOUNT))
    if term_field(term, TERM_UNIT) is not None:
        bind_unit(g, goal, term)
    goal.fraction = term_field(term, TERM_FRACTION)
    if exclusive is False and not goal.fraction:
        plan.contradictory |= context == IN_AN_EXCLUSIVE_TERM
    if is_slot_term(term):
        goal.type, goal.mixed, goal.spills = SLOT, term_field(term, TERM_MIXED), plan.spills
        goal.counted = is_task_slot(term, plan.counts_taskless)
        if not (goal.mixed or term_field(term, TERM_IMPLIED)):
            bind_label(plan, goal, term)
        bind_children(g, plan, goal, children, context_under_slot(term, context))
        describe_slot(g, plan, goal)
        return 0
    goal.type = read_type(g, term_field(term, TERM_TYPE))
    if (requirement := term_field(term, TERM_REQUIRES)) is not None:
        bind_requirement(g, plan, goal, requirement)
    if goal.fraction:
        goal.mode, plan.has_fractions = FRACTIONAL, True
        goal.is_covered = context == IN_AN_EXCLUSIVE_TERM
        context = IN_A_SLOT if context == IN_THE_OPEN else context
    elif exclusive:
        goal.mode, context = ENTIRE, IN_AN_EXCLUSIVE_TERM
    elif context == IN_THE_OPEN or exclusive is False:
        goal.mode = SHARED
    else:
        goal.mode = HELD if children else ENTIRE
    goal.children_implicit = goal.mode == ENTIRE and not exclusive
    goal.may_be_inner = g.types[goal.type].inner > 0
    goal.inner = goal.may_be_inner and g.types[goal.type].outer == 0
    if holds_vertex(goal):
        add_need(goal, goal.type, 1)
    return bind_children(g, plan, goal, children, context)


cdef inline bint holds_vertex(const Goal* goal) noexcept:
    """Whether a goal leaves none of its vertices to others."""
    return goal.mode in (HELD, ENTIRE)


cdef bint may_be_shared(const Goal* goal) noexcept:
    """Whether a goal, or for a slot one of its members, leaves its vertices open to others."""
    cdef int i
    if goal.type != SLOT:
        return goal.mode == SHARED
    for i in range(goal.width):
        if may_be_shared(&goal.children[i]):
            return True
    return False


cdef inline bint shares_afresh(const Goal* parent, const Goal* goal) noexcept:
    """Whether a goal is an inner slot, whose shared vertices may serve each of the outer slots."""
    return parent.type == SLOT and goal.type == SLOT and may_be_shared(goal)


cdef inline bint is_choosy(const Goal* goal) noexcept:
    """Whether the tallies of a goal's type don't tell how many of it a row has."""
    return goal.fraction or goal.requirement != NULL


cdef int bind_requirement(State g, Plan plan, Goal* goal, tuple constraint) except -1:
    cdef Filter filter = filter_for(g, constraint)
    if plan.requirements is None:
        plan.requirements, plan.has_requirements = [], True
    plan.requirements.append(filter)
    goal.requirement = <PyObject*>filter
    return 0


cdef int bind_label(Plan plan, Goal* goal, slot) except -1:
    """Make a goal stand for the slots of a term."""
    label = term_field(slot, TERM_LABEL)
    key = label if plan.part is None else (plan.part, label)
    if key not in plan.labels:
        if len(plan.labels) == MAX_LABELS:
            raise FormatError(f"the request's slots have over {MAX_LABELS} different labels")
        plan.labels.append(key)
    goal.label = 1 + plan.labels.index(key)
    return 0


cdef int bind_amount(Plan plan, Goal* goal, amount) except -1:
    read_amount(goal, amount)
    plan.ranged |= goal.low != goal.high
    return 0


cdef inline int read_amount(Goal* goal, amount) except -1:
    """Set the counts that a goal accepts."""
    goal.low, goal.high = count_field(amount, COUNT_LOW), count_field(amount, COUNT_HIGH)
    goal.step, only = count_field(amount, COUNT_STEP), count_field(amount, COUNT_ONLY)
    goal.only = NULL if only is None else <PyObject*><IdSet?>only
    goal.least_units = goal.low
    return 0


cdef void describe_leaf(State g, Goal* goal, int type) noexcept:
    """Make a blank goal ask for any vertices of a type."""
    goal.type, goal.mode, goal.anywhere = type, HELD, True
    goal.may_be_inner = goal.enters_nodes = g.types[type].inner > 0
    goal.inner = goal.may_be_inner and g.types[type].outer == 0
    goal.need_count, goal.needs[0] = 1, Need(units=1, type=type)


cdef bint stands_alone(State g, slot, member) except -1:
    """Whether a slot of one member means no more than that member, so needs no host."""
    cdef TypeTable* table = &g.types[read_type(g, term_field(member, TERM_TYPE))]
    if is_slot_term(member) or table.inner or table.pooled:
        return False
    if term_field(slot, TERM_IMPLIED):
        return True
    return table.is_node and count_field(term_field(member, TERM_AMOUNT), COUNT_HIGH) == 1


cdef void describe_slot(State g, Plan plan, Goal* slot) noexcept:
    """Set the flags of a slot that follow from its members, once those are bound."""
    cdef int i
    cdef Goal* member
    slot.inner = slot.may_be_inner = True
    for i in range(slot.width):
        member = &slot.children[i]
        slot.inner &= member.inner
        slot.may_be_inner &= member.may_be_inner or slot.mixed
        slot.has_shared_member |= member.type != SLOT and member.mode == SHARED and member.width
        slot.elastic |= member.low != member.high
        member.has_rivals = slot.contended and slot.width > 1
        slot.contended |= slot.mixed or member.type == SLOT and (slot.high > 1 or member.high > 1)
        if member.type != SLOT:
            slot.contended |= slot.high > 1 and is_uneven(g, member)
            slot.contended |= slot.high > 1 and member.fraction and member.high > 1
            slot.contended |= may_have_rival_hosts(g, member)
    if slot.at_top and slot.width == 1 and not slot.contended and slot.children.high == 1:
        member = slot.children
        slot.is_one_leaf = is_single_units(g, member) and not g.types[member.type].pooled


cdef inline bint is_uneven(State g, const Goal* goal) noexcept:
    """Whether a goal's vertices may come in pieces of different sizes, so that it matters which go
    together.
    """
    cdef const Traits* traits = &g.types[goal.type].traits
    return traits.granule == NONE or traits.granule > 1 and traits.divisible or goal.units_differ


cdef inline bint is_single_units(State g, const Goal* goal) noexcept:
    """Whether a goal holds leaves or units of a pool, of which any one is as good as another."""
    return takes_units(g, goal) and not is_choosy(goal)


cdef inline bint takes_units(State g, const Goal* goal) noexcept:
    """Whether a goal takes leaves of size 1, fractions of those, or units of a pool."""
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
        elif i == 0 and holds_vertex(child):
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


cdef struct TypeUse:
    # The first of some sibling goals to have each use for a type, at any depth; or NULL.
    const Goal* names
    const Goal* touches  # it may take or block the type under some policy


cdef bint siblings_compete(State g, const Goal* parent) except -1:
    """Whether one of a goal's children may take or block a type that another names."""
    cdef TypeUse* uses = NULL  # by type
    cdef int32_t i, capacity = 0
    cdef bint compete = False
    grow_zeroed(&uses, &capacity, len(g.type_names), sizeof(TypeUse))
    for i in range(parent.width):
        compete = compete or note_uses(g, uses, &parent.children[i], &parent.children[i])
    PyMem_Free(uses)
    return compete


cdef bint note_uses(State g, TypeUse* uses, const Goal* sibling, const Goal* goal) noexcept:
    """Note the types of a goal and those under it as `sibling`'s. True if an earlier competes."""
    cdef const TypeTable* table
    cdef int i
    if goal.type != SLOT:
        if uses[goal.type].touches != NULL and uses[goal.type].touches != sibling:
            return True
        uses[goal.type].names = uses[goal.type].touches = sibling
        table = &g.types[NODE_TYPE if g.types[goal.type].is_node else goal.type]
        if goal.type != WORLD and (goal.mode != SHARED or table.is_node):
            for i in range(table.width):
                if note_touch(&uses[table.columns[i].type], sibling):
                    return True
    for i in range(goal.width):
        if note_uses(g, uses, sibling, &goal.children[i]):
            return True
    return False


cdef inline bint note_touch(TypeUse* use, const Goal* sibling) noexcept:
    """Note that a sibling may take or block a type. True if an earlier one names it."""
    if use.touches == NULL:
        use.touches = sibling
    return use.names != NULL and use.names != sibling

# What a request that doesn't fit is short of, in the view that has been set.
#
# The trail starts at the first goal that can't be met. If its vertices fall short inside, the trail
# goes on into the one that comes closest. Each goal is counted alone, so that a figure tells what
# the graph has, and not what the rest of the request has left of it.
#
# A greedy count of a contended goal may be too low. At the top it is made exact, and further down
# it is left out of the trail.

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy


cdef struct Shortfall:
    # The first of some sibling goals that can't be met, even alone.
    const Goal* goal  # NULL if nothing is short
    int32_t scope  # where it was looked for
    int64_t got  # the units or slots that it did get
    int32_t room  # if it got no fraction, the largest that a device there has
    double progress  # how many siblings were met before it, plus the fraction of it that was


cdef inline void set_view_of_figures(Search s, View view, double end) noexcept:
    """Choose a view, but take no notice of reservations and maintenance windows."""
    set_view(s, view, s.graph.clock, end)
    s.reads_holds = False


cdef int add_shortfalls(Search s, Plan plan, Policy policy, dict facts) except -1:
    """Add to `facts` the `trail` of goals that fall short, the outermost first.

    If it ends at a slot, or at goals that are only short together, there may be a `total` too.
    """
    cdef list trail = []
    policy = counting_policy(policy.whole_nodes)
    cdef Shortfall short = shortfall_at_top(s, plan, policy)
    cdef bint is_exact = True
    cdef const Goal* goal
    cdef int32_t scope
    facts["trail"], facts["holds"] = trail, policy.whole_nodes or holds_anything(s, plan.goals)
    if short.goal == NULL:
        facts["total"] = short_total(s, plan, plan.goals, 1, WORLD)
    while short.goal != NULL:
        goal = short.goal
        if is_exact:
            trail.append(step_of(s, plan, &short))
        if goal.width == 0 or goal.mixed or short.got and goal.type != SLOT:
            break
        scope = NONE if short.got else closest_to(s, goal, short.scope)
        if scope == NONE:
            if goal.type == SLOT and is_exact:
                add_limit_of_slots(s, plan, &short, facts)
            break
        short = first_shortfall(s, goal, scope)
        is_exact = short.goal != NULL and not short.goal.contended
        if not is_exact and (short.goal == NULL or short.got):
            facts["total"] = short_total(s, plan, goal, 1, scope)
            break
    return 0


cdef tuple step_of(Search s, Plan plan, const Shortfall* short):
    """A shortfall as (its term, the path of its scope, how many it got, whether `idle` matters,
    and the largest fraction that there is).

    `idle` matters if more vertices have what the term asks for, but also have a job.
    """
    cdef Goal shared = short.goal[0]
    cdef bint must_be_idle = False
    if s.view == AT_PRESENT and shared.type != SLOT and shared.width and holds_vertex(&shared):
        shared.mode, shared.need_count = SHARED, 0
        must_be_idle = count_alone(s, &shared, short.scope) > short.got
    path = path_of(s.graph, short.scope, 0)
    return plan.terms[shared.number], path, short.got, must_be_idle, short.room


cdef Shortfall shortfall_at_top(Search s, Plan plan, Policy policy) except *:
    """The first goal at the top that is sure to fall short, counted exactly. Begins a search."""
    cdef Shortfall short = Shortfall(goal=NULL, scope=WORLD, got=0, room=0, progress=0)
    cdef const Goal* goal
    cdef int i
    for i in range(plan.goals.width):
        goal = &plan.goals.children[i]
        begin_search(s, plan, policy)
        s.minimum_counts = True
        if is_counted_by_nodes(s, goal):
            short.got = count_by_nodes(s, goal)
        else:
            short.got = count_alone(s, goal, WORLD)
        if short.got < goal.low and goal.contended:
            short.got = count_exactly(s, plan, policy, i, short.got)
        if 0 <= short.got < goal.low:
            short.goal = goal
            measure_room(s, &short)
            break
    begin_search(s, plan, policy)
    s.minimum_counts = True
    return short


cdef int64_t count_alone(Search s, const Goal* goal, int32_t scope) except -1:
    """How many of a goal a scope gives, up to its lowest count. Leaves no picks of its own."""
    cdef int32_t before = s.picks.used
    cdef int64_t got = take(s, goal, scope, goal.low)
    unwind(s, before)
    return got


cdef int64_t count_exactly(Search s, Plan plan, Policy policy, int i, int64_t fits) except -2:
    """How many there are of one goal at the top, given that some do fit. NONE if it is unknown."""
    cdef int64_t middle = fits + 1
    cdef int64_t too_many = plan.goals.children[i].low + (plan.goals.width > 1)
    cdef Plan part
    cdef ExactSearch x
    cdef Outcome outcome
    while too_many - fits > 1:
        part = plan_of_part(s.graph, plan, i, middle)
        begin_search(s, part, policy)
        x = new_exact_search(s, part)
        outcome = decide(x, whole_request(x))
        if outcome == UNSURE:
            return NONE
        fits, too_many = (middle, too_many) if outcome == FOUND else (fits, middle)
        middle = fits + (too_many - fits) // 2
    return fits


cdef Plan plan_of_part(State g, Plan plan, int i, int64_t count):
    """A plan for so many of one of another plan's goals at the top, and nothing else."""
    cdef Plan part = Plan.__new__(Plan)
    cdef Goal* goal
    cdef int32_t number
    grow_zeroed(&part.goals, &part.capacity, plan.count, sizeof(Goal))
    memcpy(part.goals, plan.goals, plan.count * sizeof(Goal))
    for number in range(plan.count):
        part.goals[number].children = part.goals + (plan.goals[number].children - plan.goals)
    part.count, part.terms, part.streams = plan.count, plan.terms, plan.streams
    part.labels, part.requirements = plan.labels, plan.requirements
    part.has_fractions, part.has_requirements = plan.has_fractions, plan.has_requirements
    part.subsystem, part.follows_links = plan.subsystem, plan.follows_links
    part.filter, part.duration, part.spills = plan.filter, plan.duration, plan.spills
    goal = &part.goals.children[i]
    goal.low, goal.high, goal.step, goal.only = count, count, 1, NULL
    goal.least_units = 1 if goal.grains_per_unit else count
    part.goals.children, part.goals.width, part.goals.need_count = goal, 1, 0
    add_needs(g, part.goals, goal)
    return part


cdef Shortfall first_shortfall(Search s, const Goal* parent, int32_t scope) except *:
    """The first goal under `parent` that a scope has too little for. Leaves no picks of its own."""
    cdef Shortfall short
    cdef int i
    for i in range(parent.width):
        short = Shortfall(goal=&parent.children[i], scope=scope, got=0, room=0, progress=i)
        if parent.type == SLOT and comes_from_node(s, short.goal, scope):
            count_in_best_node(s, &short)
        else:
            short.got = count_alone(s, short.goal, scope)
        if short.got < short.goal.low:
            measure_room(s, &short)
            short.progress += <double>short.got / short.goal.low
            if short.room:
                short.progress += <double>short.room / short.goal.fraction / short.goal.low
            return short
    return Shortfall(goal=NULL, scope=scope, got=0, room=0, progress=parent.width)


cdef int measure_room(Search s, Shortfall* short) except -1:
    """Fill in a shortfall's `room`, if too small a fraction is what is wrong."""
    if short.goal.fraction and not short.got:
        short.room = supply_under(s, short.goal, short.scope).largest_room
        short.room *= short.room < short.goal.fraction
    return 0


cdef int count_in_best_node(Search s, Shortfall* short) except -1:
    """Count a goal in each node of a scope, and narrow the scope to the first with the most."""
    cdef Selection nodes = new_selection()
    cdef Pick node
    cdef int64_t got, most
    list_contenders(s, short.goal, ANY_NODE, short.scope, &nodes.picks)
    for node in nodes.picks.at[:nodes.picks.used]:
        most = min(short.goal.low, most_by_tallies(s, short.goal, node.row))
        if short.got < most and is_open(s, node.row):
            got = count_alone(s, short.goal, node.row)
            if got > short.got:
                short.got, short.scope = got, node.row
    return 0


cdef int add_limit_of_slots(Search s, Plan plan, const Shortfall* short, dict facts) except -1:
    """Add to `facts` why there are no more of a slot than it got.

    The `limit` is the type that runs out. It does so at a host that gives some slots, which is
    `full`, or at one that gives none, and is `next`.
    """
    cdef const Goal* slot = short.goal
    cdef Shortfall member = Shortfall(goal=slot, scope=short.scope, got=0, room=0, progress=0)
    cdef int32_t scope, host = NONE
    cdef int64_t slots
    if slot.width == 1 and slot.children.width == 0:
        facts["total"] = short_total(s, plan, slot, slot.low, short.scope)
    if not short.got:
        return 0
    take(s, slot, short.scope, slot.low)
    while member.goal != NULL and member.goal.width and not (member.got or member.goal.mixed):
        if (scope := closest_to(s, member.goal, member.scope)) == NONE:
            break
        host = scope if host == NONE else host
        member = first_shortfall(s, member.goal, scope)
    unwind(s, 0)
    if member.goal == NULL or member.goal.type == SLOT:
        return 0
    facts["limit"] = plan.terms[member.goal.number].type
    if slot.contended:
        return 0
    if slots := count_alone(s, slot, host):
        facts["full"] = path_of(s.graph, host, 0), slots
    else:
        member = first_shortfall(s, slot, host)
        if member.goal != NULL:
            facts["next"] = step_of(s, plan, &member)
    return 0


cdef tuple short_total(Search s, Plan plan, const Goal* goal, int64_t copies, int32_t scope):
    """A type of which a scope has less than some copies of a goal hold, wherever in it that lies.

    It is (the type, the scope's path, the units needed, the units there), or None.
    """
    cdef Need need
    cdef int64_t needed, units
    cdef int i
    for i in range(goal.need_count):
        need = goal.needs[i]
        if need.type not in (WORLD, goal.type) and adds_up(s.graph, plan, need.type):
            needed, units = times(need.units, copies), units_to_hold(s, scope, need.type)
            if units < needed:
                return s.graph.type_names[need.type], path_of(s.graph, scope, 0), needed, units
    return None


cdef bint adds_up(State g, Plan plan, int type) noexcept:
    """Whether the units of a type that a request holds compare with a sum over a subtree."""
    cdef Goal goal
    for goal in plan.goals[:plan.count]:
        if goal.type == type and goal.grains_per_unit:
            return False
    return not (plan.follows_links or g.types[type].traits.nested)


cdef int64_t units_to_hold(Search s, int32_t r, int type) except -1:
    """The units of a type under a row that the request could hold."""
    cdef int64_t units = 0
    cdef const Row* row
    r = s.rows[r].first
    while r != NONE:
        row = &s.rows[r]
        if row.flags & LINK or not is_searched(s, r):
            pass
        elif row.type != type:
            units += units_to_hold(s, r, type) if row.first != NONE and is_open(s, r) else 0
        elif row.flags & POOL:
            units += usable_units(s, r)
        elif row.flags & PACKED:
            units += popcount(usable_vertices(s, r)) * profile_of(s.graph, row).size
        elif is_open(s, r) and may_have(s, r, HELD):
            units += profile_of(s.graph, row).size
        r = row.next
    return units


cdef bint lacks_nodes_for(Search s, const Goal* goal, int32_t r) except -1:
    """Whether a goal needs a node, and all those below a row are ruled out."""
    if s.filter is None and not s.is_limited:
        return False
    if not (has_nodes_below(s, r) and draws_on_nodes(s.graph, goal)):
        return False
    cdef int32_t node = next_node(s.graph, r, r)
    while node != NONE and not is_allowed(s, node):
        node = next_node(s.graph, node, r)
    return node == NONE and not s.follows_links


cdef bint draws_on_nodes(State g, const Goal* goal) noexcept:
    """Whether a goal can't be met without a node."""
    cdef int i
    if is_on_nodes(g, goal):
        return True
    for i in range(0 if goal.mixed else goal.width):
        if draws_on_nodes(g, &goal.children[i]):
            return True
    return False

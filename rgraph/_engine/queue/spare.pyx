# What is spare behind the jobs that wait for one with no limit.
#
# Such a job has no start to be promised. Any job with a limit will have ended before its turn,
# so may pass it. One with no limit would keep what it took, so it is given only what is spare: the
# vertices that those jobs could not use, whatever ended.

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t


@cython.final
@cython.internal
cdef class Spare:
    """What is left by one class of jobs, and by those before it in Line.spares."""

    cdef JobClass job_class
    cdef Selection subtrees
    cdef IndexSet types  # that are in them
    cdef dict without_keys  # what is left of it without each mask of keys; see charges.pyx


@cython.final
@cython.internal
cdef class Appetite:
    """What one plan could use."""

    cdef Plan plan
    cdef list yields  # for each of its goals that is met on nodes; None if any node may serve
    cdef int32_t node  # the last that was asked about
    cdef bint wants_node


cdef inline bint is_barred(Walk w, double limit) noexcept:
    return limit == INFINITY and len(w.endless) > 0


cdef Spare spare_for(Walk w, JobClass job_class):
    """What is spare at this point of a walk, or None if that lacks a type that a class needs."""
    cdef list spares = w.line.spares
    cdef Spare spare = None
    cdef Entry entry
    cdef Py_ssize_t i
    for i, entry in enumerate(w.endless):
        if i == len(spares) or (<Spare>spares[i]).job_class is not entry.job_class:
            spares[i:] = [narrowed(w, spare, entry.job_class)]
        spare = spares[i]
        if not has_needed_types(spare, job_class):
            return None
    if spare is not None and job_class.barred_keys:
        spare = without_keys(w.graph, w.quotas, spare, job_class.barred_keys)
    return spare


cdef bint has_needed_types(Spare spare, JobClass job_class) except -1:
    cdef Need need
    for need in job_class.least.needs[:job_class.least.need_count]:
        if need.units and not spare.types.has(need.type):
            return False
    return spare.subtrees.picks.used > 0


cdef Spare narrowed(Walk w, Spare wider, JobClass job_class):
    """What was spare, or with None the whole graph, less what a class could use."""
    cdef Plan part, variant = prepare_search(w, job_class)
    cdef Selection subtrees = roots_of(w.graph) if wider is None else wider.subtrees
    while variant is not None:
        for part in plans_within(variant):
            if part.parts is None:
                subtrees = unwanted_among(w, part, subtrees)
        variant = variant.next_variant
    cdef Spare spare = new_spare(w.graph, subtrees)
    spare.job_class = job_class
    return spare


cdef Spare new_spare(State g, Selection subtrees):
    cdef Spare spare = Spare.__new__(Spare)
    cdef Pick pick
    cdef int32_t r
    spare.subtrees, spare.types, spare.without_keys = subtrees, new_index_set(len(g.type_names)), {}
    for pick in subtrees.picks.at[:subtrees.picks.used]:
        r = pick.row
        while r != NONE:
            spare.types.add(g.rows[r].type)
            r = walk(g, r, pick.row)
    return spare


cdef Selection roots_of(State g):
    cdef Selection roots = new_selection()
    cdef int32_t r = g.rows[<int>WORLD].first
    while r != NONE:
        if g.rows[r].present:
            append(&roots.picks, pick_of(g, r, 1))
        r = g.rows[r].next
    return roots


cdef Selection unwanted_among(Walk w, Plan plan, Selection subtrees):
    """The largest parts of some subtrees that have nothing which a plan could use."""
    cdef Search s = w.search
    cdef Selection unwanted = new_selection()
    cdef Pick pick
    cdef int32_t r
    if plan.follows_links:
        return unwanted
    begin_search(s, plan, counting_policy(w.policy.whole_nodes))
    set_view(s, IF_IDLE, w.graph.clock, INFINITY)
    cdef Appetite appetite = appetite_of(s, plan)
    for pick in subtrees.picks.at[:subtrees.picks.used]:
        r = s.rows[pick.row].parent
        while r != WORLD and not wanted_vertices(s, appetite, r):
            r = s.rows[r].parent
        if r == WORLD:
            add_unwanted(s, appetite, pick, &unwanted.picks)
    return unwanted


cdef Appetite appetite_of(Search s, Plan plan):
    cdef Appetite appetite = Appetite.__new__(Appetite)
    cdef Bound bound
    appetite.plan, appetite.node, appetite.yields = plan, NONE, []
    for bound in bounds_of(s.graph, plan):
        if is_on_nodes(s.graph, bound.goal):
            appetite.yields.append(new_yields(s, new_bound(bound.goal, 1)))
        elif bound.goal.mixed or bound.goal.may_be_inner:
            appetite.yields = None
            break
    return appetite


cdef bint add_unwanted(Search s, Appetite appetite, Pick pick, Picks* unwanted) except -1:
    """Add the unwanted parts of some vertices' subtrees. Returns whether that is all of them."""
    cdef uint64_t wanted = pick.bits & wanted_vertices(s, appetite, pick.row)
    cdef int32_t before = unwanted.used, r = NONE if wanted else s.rows[pick.row].first
    cdef bint is_whole = True
    while r != NONE:
        if s.rows[r].present and not s.rows[r].flags & LINK:
            is_whole &= add_unwanted(s, appetite, pick_of(s.graph, r, s.rows[r].present), unwanted)
        r = s.rows[r].next
    pick.bits &= ~wanted
    if is_whole and pick.bits:
        unwanted.used = before
        append(unwanted, pick)
    return is_whole and not wanted


cdef uint64_t wanted_vertices(Search s, Appetite appetite, int32_t r) except? 0:
    """The vertices of a row that a plan could hold, and with them all that is below."""
    cdef const Row* row = &s.rows[r]
    cdef const Goal* goal
    cdef uint64_t wanted = 0
    cdef int32_t i
    if row.flags & (NODE | INNER) and not wants_node(s, appetite, enclosing(s.graph, r, NODE)):
        return 0
    if row.flags & NODE and s.policy.whole_nodes:
        return row.present
    for i in range(1, appetite.plan.count):
        goal = &appetite.plan.goals[i]
        if goal.type == row.type and (goal.mode != SHARED or not goal.width):
            wanted |= suitable_vertices(s, goal, r, row.present)
    return wanted


cdef bint wants_node(Search s, Appetite appetite, int32_t node) except -1:
    """Whether a node, were it idle, might give a plan anything."""
    cdef Yields y
    if node != appetite.node:
        appetite.node, appetite.wants_node = node, appetite.yields is None and is_allowed(s, node)
        for y in appetite.yields or ():
            if may_give(s, y.bound.goal, node, UP) and yield_of(s, y, node):
                appetite.wants_node = True
    return appetite.wants_node

# Meeting demands at one vertex: taking the vertex, hosting slots at it, or placing members in it.
#
# Each of these turns a demand into others, for the goals under it. Whatever is left at the end must
# be found further down, which is for distributing.pyx. A fit is written down on the way back up,
# once it is known to be one.
#
# `pending` are the demands that have yet to be looked at here, and `below` are those that have been
# passed on. `level` tells a goal's demand from the one that it made at a vertex further up.

from libc.stdint cimport int32_t, int64_t, uint64_t

from collections import deque


cdef bint settle(ExactSearch x, int32_t r, tuple pending, tuple below, int level) except -1:
    """Whether all the demands can be met, at a row or under it."""
    cdef Demand demand
    cdef int i
    if len(pending) + len(below) > MAX_DEMANDS:
        raise OutOfSteps
    for i, demand in enumerate(pending):
        if not (demand.is_below and demand.want.kind == VERTICES) and stops_at(x, demand.want, r):
            return settle_one(x, r, demand, pending[i + 1:], below + pending[:i], level)
    return distribute(x, r, below + pending, level)


cdef bint stops_at(ExactSearch x, Want want, int32_t r) except -1:
    """Whether something of a Want may be met at a row itself."""
    cdef Search s = x.search
    cdef int i
    if want.kind == VERTICES:
        return r != WORLD and s.rows[r].type == want.goal.type
    if want.kind == SLOTS:
        return hosts_slot(x, want, r)
    if want.kind == NODE_PARTS:
        return s.rows[r].flags & NODE != 0
    if want.kind == DOMAINS and want.type == ANY_NODE:
        return s.rows[r].flags & (NODE | INNER) != 0
    if want.kind == DOMAINS:
        return r == want.row if want.type == NONE else is_in_type(s, r, want.type)
    for i in range(want.goal.width):
        if hosts_slot(x, form_of(x, want, i), r):
            return True
    return False


cdef inline Want form_of(ExactSearch x, Want flexible, int form):
    return part_want(x, flexible, SLOTS, &flexible.goal.children[form], members=())


cdef bint settle_one(
    ExactSearch x, int32_t r, Demand demand, tuple pending, tuple below, int level
) except -1:
    """Settle a demand that stops at a row, and then the others. Every choice is made here."""
    cdef Want want = demand.want
    cdef Demand hosted, rest
    cdef int64_t lower
    if want.kind == FORMS:
        return choose_forms(x, r, demand, 0, pending, below, level)
    cdef bint is_alone = want.kind != SLOTS or hosts_alone(x.search, want.goal, r)
    if not is_alone and may_have_hosts_below(want.goal, &x.search.rows[r]):
        # The hosts further down get as many as they can.
        for lower in range(most_hosted_below(x, demand, r), 0, -1):
            rest, hosted = split(demand, lower)
            if meet_here(x, r, hosted, pending, (*below, rest), level):
                return True
    return meet_here(x, r, demand, pending, below, level)


cdef int64_t most_hosted_below(ExactSearch x, Demand demand, int32_t r) except -1:
    """The most of a demand for slots that could go to the hosts under a row, if it were alone."""
    cdef int64_t middle, fits = 0, too_many = demand.amount + 1
    while too_many - fits > 1:
        middle = fits + min(fits + 1, (too_many - fits) // 2)
        if distribute(x, r, (new_demand(demand.want, middle),), level=0):
            fits = middle
        else:
            too_many = middle
    return fits


cdef tuple split(Demand demand, int64_t amount):
    """A demand as two: so much of it, and the rest."""
    owners = None if demand.owners is None else demand.owners.copy()
    front = new_demand(demand.want, amount, deal(owners, amount))
    return front, new_demand(demand.want, demand.amount - amount, owners)


cdef bint choose_forms(
    ExactSearch x, int32_t r, Demand demand, int form, tuple pending, tuple below, int level
) except -1:
    """Divide flexible slots among one form and those after it, favouring the earlier."""
    cdef bint is_last = form + 1 == demand.want.goal.width
    cdef Demand chosen, rest
    cdef int64_t count
    if not demand.amount:
        return settle(x, r, pending, below, level)
    for count in range(demand.amount, demand.amount - 1 if is_last else -1, -1):
        spend(x, 20)
        chosen, rest = split(demand, count)
        chosen.want = form_of(x, demand.want, form)
        with_chosen = (chosen, *pending) if count else pending
        if choose_forms(x, r, rest, form + 1, with_chosen, below, level):
            return True
    return False


cdef bint meet_here(
    ExactSearch x, int32_t r, Demand demand, tuple pending, tuple below, int level
) except -1:
    """Meet all of one demand at a row, and then settle what that asks for, and the others."""
    cdef Want want = demand.want
    cdef const Goal* goal = want.goal
    cdef Copies copies = Copies(count=0, sharers=0, scope=r, level=level)
    cdef list inside = [], from_node = [], slots = []
    cdef Demand batch
    cdef int i
    spend(x, 30)
    if not demand.amount:
        return settle(x, r, pending, below, level)
    if want.kind == DOMAINS:
        return fill_domain(x, r, demand, pending, below, level)
    if want.kind == VERTICES and goal.fraction:
        return take_fractions(x, r, demand, pending, below, level)
    if want.kind == VERTICES:
        return take_vertex(x, r, demand, pending, below, level)
    if want.kind == SLOTS and goal.is_form and demand.owners is not None:
        slots.append((goal.label, False, demand.amount))
    cdef tuple batches = even_batches(x, demand)
    for i in want.contents or range(goal.width):
        if want.kind == SLOTS and comes_from_node(x.search, &goal.children[i], r):
            from_node.append(i)
            continue
        for batch in batches:
            copies.count, copies.sharers = batch.amount, min(batch.amount, batch.want.sharers)
            if not add_demands(x, inside, batch.want, &goal.children[i], copies, batch.owners):
                return False
        note_slots(x, slots, demand, &goal.children[i], demand.amount)
    if from_node:
        node_parts = part_want(x, want, NODE_PARTS, goal, tuple(from_node))
        inside.append(new_demand(node_parts, demand.amount, demand.owners))
    return settle_counting(x, r, (*inside, *pending), below, level, slots)


cdef int note_slots(
    ExactSearch x, list slots, Demand met, const Goal* goal, int64_t copies
) except -1:
    """If a fit is being written down, add to a list the slots that some copies of a goal are.

    A condition makes no demands, so the slots inside it are added here too.
    """
    cdef int i
    if met.owners is None:
        return 0
    copies = times(goal.low, copies)
    if goal.counted or goal.label:
        slots.append((goal.label, goal.counted, copies))
    if not holds_anything(x.search, goal):
        for i in range(goal.width):
            if not goal.children[i].is_form:
                note_slots(x, slots, met, &goal.children[i], copies)
    return 0


cdef bint settle_counting(
    ExactSearch x, int32_t r, tuple pending, tuple below, int level, list slots
) except -1:
    """Settle some demands, and if that can be done, add some slots to the fit."""
    if not settle(x, r, pending, below, level):
        return False
    x.slots += slots
    return True


cdef int note_taking(
    ExactSearch x, owner, int64_t count, const Goal* goal, int32_t r, uint64_t among, int flags
) except -1:
    """Write down that an owner takes so many of a goal from some vertices of a row."""
    x.takings.append((owner, count, r, among, goal.fraction, flags))
    return 0


cdef bint take_fractions(
    ExactSearch x, int32_t r, Demand demand, tuple pending, tuple below, int level
) except -1:
    """Meet a demand for fractions with one device.

    They are picked for as long as the other demands are being settled, so that those see them.
    """
    cdef Search s = x.search
    cdef const Goal* goal = demand.want.goal
    cdef Copies copies = Copies(count=demand.amount, sharers=demand.amount, scope=r, level=level)
    cdef list inside = [], slots = []
    cdef int32_t i, before = s.picks.used
    cdef int64_t _
    if demand.amount > demand.want.sharers:
        return False
    try:
        for _ in range(demand.amount):
            spend(x, 5)
            if not has_room_for(s, goal, r, 0):
                return False
            pick_fraction(s, r, 0, goal.fraction, with_pools=goal.width == 0)
        for i in range(goal.width):
            if not add_demands(x, inside, demand.want, &goal.children[i], copies, demand.owners):
                return False
            note_slots(x, slots, demand, &goal.children[i], demand.amount)
        if not settle_counting(x, r, (*inside, *pending), below, level, slots):
            return False
    finally:
        unwind(s, before)
    for owner, amount in demand.owners or ():
        note_taking(x, owner, amount, goal, r, among=1, flags=0 if goal.width else WHOLE)
    return True


cdef bint take_vertex(
    ExactSearch x, int32_t r, Demand demand, tuple pending, tuple below, int level
) except -1:
    """Meet a demand for VERTICES with this one."""
    cdef Search s = x.search
    cdef Want want = demand.want
    cdef const Goal* goal = want.goal
    cdef Mode mode = mode_at(s, goal, r)
    cdef int64_t uses = divided_up(demand.amount, worth_of_piece(s, want, r))
    cdef Copies copies = Copies(count=uses, sharers=uses, scope=r, level=level)
    cdef list inside = [], slots = []
    cdef int i
    if uses > want.sharers or mode != SHARED and (uses > 1 or pending or below):
        return False
    use_constraint(s, want.plan)
    cdef bint is_available = usable_vertices(s, r) and suitable_vertices(s, goal, r, 1)
    is_available = is_available and may_have(s, r, mode)
    s.filter = None
    if not is_available:
        return False
    owners = None if demand.owners is None else deal(demand.owners.copy(), uses)
    # What is under an ENTIRE vertex comes with it, so must be there but is not picked.
    users = deque([(None, 1)]) if mode == ENTIRE and owners else owners
    for i in range(goal.width):
        if not add_demands(x, inside, want, &goal.children[i], copies, users):
            return False
        note_slots(x, slots, demand, &goal.children[i], uses)
    if not settle_counting(x, r, (*inside, *pending), below, level, slots):
        return False
    if owners and mode != SHARED:
        flags = flags_of_whole(s, goal, r) if mode == ENTIRE else 0
        note_taking(x, owners[0][0], 1, goal, r, among=1, flags=flags)
    return True


cdef tuple order_of_settling(Demand demand):
    return demand.want.kind, demand.want.number

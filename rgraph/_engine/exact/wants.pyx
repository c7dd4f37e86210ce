# What the exact search looks for: kinds of thing, called Wants, and Demands for so many of one.
#
# Copies of a goal are not told apart. If 100 members of a gang each want 4 cores, that is one
# demand for 400. Where each copy needs different vertices from the others', that is a limit on how
# many times one vertex may be used. Only vertices of unequal sizes need a demand for each copy.
#
# While a fit is being written down, each demand has owners: runs of (owner, amount), which are
# dealt out from the front. An owner is a member's position in its gang, or None for what is not to
# be picked.

cimport cython
from libc.stdint cimport int32_t, int64_t

from collections import deque
from math import gcd


cdef enum WantKind:
    DOMAINS  # sets of a gang's members, each in one vertex
    FORMS  # flexible slots, whose forms are yet to be chosen
    SLOTS
    NODE_PARTS  # for each slot of a host above the nodes, the members that come from one node
    VERTICES


@cython.final
@cython.internal
cdef class Want:
    cdef WantKind kind
    cdef int number  # in order of making
    cdef Plan plan  # whose constraint it obeys; None for DOMAINS
    cdef const Goal* goal  # NULL for DOMAINS
    cdef Goal summary  # has only `needs`: the least that one of it holds
    cdef int64_t sharers  # how many of it may use the same shared vertex
    cdef int64_t piece  # for VERTICES, the grains in one of it
    cdef object tenant  # the member that it is for, if members must be told apart; else None
    cdef int type  # for DOMAINS, the type that each lies in, or ANY_NODE; NONE if `row` says where
    cdef int32_t row
    cdef int64_t members  # for DOMAINS, how many are in one, with the leader
    cdef Plan limited  # for DOMAINS of one gang's members, its plan if that has a `max_per`
    # For NODE_PARTS, the indexes of the slot's members. For DOMAINS, what one has in it: tuples of
    # (a Want or a member's Plan, how many, the first one's position in it, the members in each).
    cdef tuple contents


@cython.final
@cython.freelist(16)
@cython.internal
cdef class Demand:
    cdef Want want
    cdef int64_t amount
    cdef object owners  # a deque of runs; None unless a fit is being written down
    cdef bint is_below  # the vertex that it is at is its scope, and can't be one of its vertices


cdef struct Pieces:
    # The sizes of the vertices of one type in a scope. A pool counts as so many single units.
    int64_t grains  # the greatest number of grains that divides them all; 0 if there are none
    int64_t units  # the size of each; NONE if they differ


cdef inline Demand new_demand(Want want, int64_t amount, owners=None, bint is_below=False):
    cdef Demand demand = Demand.__new__(Demand)
    demand.want, demand.amount, demand.owners, demand.is_below = want, amount, owners, is_below
    return demand


cdef Want new_want(ExactSearch x, WantKind kind, Plan plan, const Goal* goal, tenant):
    cdef Want want = Want.__new__(Want)
    x.want_count += 1
    want.kind, want.number, want.plan, want.goal = kind, x.want_count, plan, goal
    want.sharers, want.piece, want.tenant = 1, 1, tenant
    return want


cdef Want domain_want(ExactSearch x, int type, int32_t row, tuple contents):
    """A Want for `contents` in any one vertex of a type, or if that is NONE, in a given row."""
    cdef Want want = new_want(x, DOMAINS, None, NULL, tenant=None)
    cdef const Goal* part
    cdef int i
    want.type, want.row, want.contents = type, row, contents
    if type == NONE and row != WORLD:
        x.pinned_rows.add(row)
    elif type >= 0 and type not in x.domain_types:
        x.domain_types.append(type)
    for what, count, _, size in contents:
        want.members += count * size
        part = &(<Want>what).summary if isinstance(what, Want) else (<Plan>what).goals
        for i in range(part.need_count):
            add_need(&want.summary, part.needs[i].type, times(part.needs[i].units, count))
    return want


cdef Want part_want(ExactSearch x, Want whole, WantKind kind, const Goal* goal, tuple members):
    """The Want for one form of a flexible slot, or for some members of a slot."""
    key = whole.number, goal.number, members
    cdef Want want = x.wants.get(key)
    if want is None:
        want = x.wants[key] = new_want(x, kind, whole.plan, goal, whole.tenant)
        want.sharers, want.contents = whole.sharers, members
        for i in members or range(goal.width):
            add_needs(x.search.graph, &want.summary, &goal.children[i])
    return want


cdef tuple even_batches(ExactSearch x, Demand demand):
    """A demand for slots as one or two, within which all the sharers have the same number.

    A limit on the uses of each shared vertex is enough to keep a sharer's own slots apart only if
    that is so. Of three slots for two members, one member has two, and needs twice the vertices.
    """
    cdef Want want = demand.want
    cdef int64_t each = demand.amount // want.sharers, more = demand.amount % want.sharers
    if not (each and more):
        return (demand,)
    cdef Demand larger = new_demand(batch_want(x, want, more, True), more * (each + 1))
    cdef Demand smaller = new_demand(
        batch_want(x, want, want.sharers - more, False), demand.amount - larger.amount
    )
    if demand.owners is not None:  # they are in rotation
        owners, larger.owners, smaller.owners = demand.owners.copy(), deque(), deque()
        for _ in range(each):
            larger.owners += deal(owners, more)
            smaller.owners += deal(owners, want.sharers - more)
        larger.owners += owners
    return larger, smaller


cdef Want batch_want(ExactSearch x, Want whole, int64_t sharers, bint is_larger):
    """The Want for the slots of some of the sharers of another."""
    key = "batch", whole.number, sharers, is_larger
    cdef Want want = x.wants.get(key)
    if want is None:
        want = x.wants[key] = new_want(x, whole.kind, whole.plan, whole.goal, whole.tenant)
        want.sharers = sharers
    return want


cdef struct Copies:
    # Some goals are to be met so many times over, in one scope.
    int64_t count
    int64_t sharers  # how many of the copies may use the same shared vertex
    int32_t scope
    int level  # how many places the search has come down through


cdef bint add_demands(
    ExactSearch x, list demands, Want parent, const Goal* goal, Copies copies, owners
) except -1:
    """Add to a list what some copies of a goal demand. False if they plainly can't be met.

    `owners` are those of the copies.
    """
    cdef Search s = x.search
    cdef Want want
    cdef Pieces pieces = Pieces(grains=1, units=1)
    cdef int64_t i, each = goal.low
    spend(x, 40)
    if parent.goal != NULL and shares_afresh(parent.goal, goal):
        copies.sharers = copies.count
    if not holds_anything(s, goal):
        return s.masked or meets_condition(x, parent.plan, goal, copies)
    if goal.fraction:  # any copies may share a device, but one copy's devices must all differ
        copies.sharers = copies.count if each > 1 else UNLIMITED
    elif goal.type != SLOT and (s.graph.types[goal.type].pooled or goal.grains_per_unit):
        pieces = Pieces(grains=0, units=0)
        measure_pieces(x, goal, copies.scope, &pieces)
        if not pieces.grains:
            return False
        each = divided_up(in_grains(goal, goal.low), pieces.grains)
    if not (goal.fraction or may_be_shared(goal)):
        copies.sharers = 1
    elif goal.most_sharers:
        copies.sharers = min(copies.sharers, goal.most_sharers)
    if pieces.units != NONE:
        want = want_for(x, parent, goal, copies, pieces, copy=0)
        owners = multiplied(owners, each, in_rotation=copies.sharers > 1 and each > 1)
        demands.append(new_demand(want, times(copies.count, each), owners, is_below=True))
        return True
    if copies.count > MAX_DEMANDS:
        raise OutOfSteps
    owners, copies.sharers = None if owners is None else owners.copy(), 1
    for i in range(copies.count):
        want = want_for(x, parent, goal, copies, pieces, copy=i)
        own = multiplied(deal(owners, 1), each, in_rotation=False)
        demands.append(new_demand(want, each, own, is_below=True))
    return True


cdef Want want_for(
    ExactSearch x, Want parent, const Goal* goal, Copies copies, Pieces pieces, int64_t copy
):
    """The Want for a goal. Leaves that could stand in for one another get the same one."""
    cdef Search s = x.search
    cdef int i
    cdef bint is_plain_leaf = goal.mode == ENTIRE or goal.fraction and copies.sharers == UNLIMITED
    if goal.width or not is_plain_leaf or pieces.units == NONE:
        key = parent.number, goal.number, copies.level, copies.sharers, copy
    else:
        key = goal.type, goal.children_implicit, goal.grain, goal.grains_per_unit, parent.tenant
        key = key, requirement_of(goal), goal.fraction, goal.is_covered
        if not s.rows[copies.scope].flags & (NODE | INNER):
            key = key, goal.anywhere, goal.enters_nodes, parent.plan.filter
    key = key, pieces.grains, pieces.units
    cdef Want want = x.wants.get(key)
    if want is not None:
        return want
    cdef WantKind kind = VERTICES if goal.type != SLOT else FORMS if goal.mixed else SLOTS
    want = x.wants[key] = new_want(x, kind, parent.plan, goal, parent.tenant)
    want.sharers, want.piece = copies.sharers, pieces.grains
    if pieces.units != NONE:
        for i in range(goal.need_count):
            add_need(&want.summary, goal.needs[i].type, goal.needs[i].units)
        if goal.mode != SHARED and pieces.units > 1:
            add_need(&want.summary, goal.type, pieces.units - 1)
    elif goal.mode != SHARED and not goal.grains_per_unit:
        add_need(&want.summary, goal.type, pieces.grains)
    return want


cdef int measure_pieces(ExactSearch x, const Goal* goal, int32_t r, Pieces* pieces) except -1:
    """Widen `pieces` to take in the usable vertices of a goal's type under a row."""
    cdef Search s = x.search
    cdef int32_t child, edge = s.rows[r].first
    cdef int64_t grains, units
    while edge != NONE:
        spend(x, 1)
        child = followed(s.graph, edge)
        if not is_searched(s, edge):
            pass
        elif s.rows[child].type != goal.type:
            measure_pieces(x, goal, child, pieces)
        elif pieces_in(s, child):
            units = 1 if s.rows[child].flags & POOL else size_of(s.graph, child)
            grains = grains_in(s, goal, child, units)
            if not pieces.grains:
                pieces[0] = Pieces(grains=grains, units=units)
            elif grains != pieces.grains or units != pieces.units:
                pieces[0] = Pieces(grains=gcd(grains, pieces.grains), units=NONE)
        edge = s.rows[edge].next
    return 0


cdef inline int64_t pieces_in(Search s, int32_t r) except -1:
    """How many usable vertices a row has, or units if it is a pool."""
    return usable_units(s, r) if s.rows[r].flags & POOL else popcount(usable_vertices(s, r))


cdef inline int64_t worth_of_piece(Search s, Want want, int32_t r) noexcept:
    """How much of a Want for VERTICES is met by one vertex of a row, or by one unit of a pool."""
    cdef int64_t units = 1 if s.rows[r].flags & POOL else size_of(s.graph, r)
    return grains_in(s, want.goal, r, units) // want.piece


cdef bint meets_condition(ExactSearch x, Plan plan, const Goal* goal, Copies copies) except -1:
    """Whether a scope has what a goal that holds nothing asks for. The matcher can tell that."""
    cdef Search s = x.search
    cdef int32_t before = s.picks.used
    cdef int64_t wanted = times(goal.low, divided_up(copies.count, copies.sharers))
    s.steps_left = LEAST_STEPS
    use_constraint(s, plan)
    cdef bint is_met = take(s, goal, copies.scope, wanted) >= wanted
    s.filter = None
    unwind(s, before)
    spend(x, 10 * (LEAST_STEPS - s.steps_left))
    return is_met


cdef object deal(owners, int64_t amount):
    """Move so much from the front of some owners to a new deque. None gives None."""
    if owners is None:
        return None
    dealt = deque()
    while amount:
        owner, has = owners.popleft()
        if has > amount:
            owners.appendleft((owner, has - amount))
        dealt.append((owner, min(has, amount)))
        amount -= min(has, amount)
    return dealt


cdef object multiplied(owners, int64_t each, bint in_rotation):
    """The owners of `each` things for every one that these own. None gives None.

    In rotation, neighbours have different owners, so that they may be dealt the same vertex.
    """
    if owners is None:
        return None
    return owners * each if in_rotation else deque([(owner, has * each) for owner, has in owners])

# Streams: the candidates of one type in one scope, in the policy's order.
#
# Where the scope has a good part of all the vertices of the type, an index gives them in turn.
# Otherwise they are gathered into a heap. Both give the same order. Under `pack` and `spread`, the
# heap also has the vertices on the way, and looks in each only when its turn comes.

from libc.stdint cimport int32_t, int64_t, uint64_t

cdef Key NO_KEY = Key(0, 0, 0, 0)


cdef inline bint key_precedes(const Key* a, const Key* b) noexcept nogil:
    if a.node_first != b.node_first:
        return a.node_first < b.node_first
    if a.node_second != b.node_second:
        return a.node_second < b.node_second
    return a.own < b.own if a.own != b.own else a.sequence < b.sequence


cdef inline Key key_within(State g, int32_t r, Key key) noexcept:
    """The key that what is under a row starts from."""
    if goes_by_room(g):  # a key has room for two levels; `room_key` serves any number
        key.node_first, key.node_second = key.node_second, place_by_room(g, r)
    elif g.rows[r].flags & NODE and g.search.policy.by_node:
        g.search.sequence += 1
        key.node_second = g.search.sequence
        if g.search.policy.scoring == BY_RANK_SCORE:
            key.node_first = place_by_score(g, r)
        elif g.search.policy.order == LAST_FIRST:
            key.node_first = -g.search.sequence
        else:
            key.node_first = by_policy(g, g.rows[r].id + 2)
    return key


cdef inline Key room_key(State g, int32_t r, Key above) noexcept:
    """The deepest comes first, so a heap of these is a walk that takes the best child each time."""
    g.search.sequence += 1
    return Key(above.node_first - 1, place_by_room(g, r), 0, g.search.sequence)


cdef inline Stream* stream_of(State g, const Goal* goal) noexcept:
    return &g.search.streams[2 * goal.number]


cdef Stream* open_nodes(State g, const Goal* owner, const Goal* goal, int32_t scope) except NULL:
    """A stream, which belongs to `owner`, of the nodes that may give one of `goal`."""
    cdef Stream* stream = stream_of(g, owner) + 1
    open_stream(g, stream, goal, ANY_NODE, scope)
    return stream


cdef inline int open_stream(
    State g, Stream* stream, const Goal* goal, int type, int32_t scope
) except -1:
    stream.goal, stream.type, stream.scope, stream.used = goal, type, scope, 0
    stream.indexed = not g.rows[scope].flags & (NODE | INNER) and index_serves(g, stream)
    if stream.indexed:
        return open_cursor(g, stream)
    return gather(g, stream, scope, NO_KEY, set() if g.search.tangled else None)


cdef bint index_serves(State g, const Stream* stream) noexcept:
    cdef int type = NODE_TYPE if stream.type == ANY_NODE else stream.type
    cdef const Type* census = &g.types[type]
    if g.search.tangled or g.search.policy.scoring != BY_ID:
        return False
    if census.inner or census.nested or not census.outer:
        return False
    if stream.type != ANY_NODE and not stream.goal.anywhere and census.depth == NONE:
        return False  # the nearest may hide others
    cdef int64_t there = tally_at(g, stream.scope, type).units[<int>TOTAL]
    return there >= tally_at(g, WORLD, type).units[<int>TOTAL] // 4


cdef int open_cursor(State g, Stream* stream) except -1:
    cdef bint nodes = stream.type == ANY_NODE or g.types[stream.type].is_node
    cdef Type* lane = &g.types[NODE_TYPE if nodes else stream.type]
    cdef Cursor* cursor = &stream.cursor
    cdef const Goal* goal = stream.goal
    cdef int i
    cursor.index, cursor.allowed, cursor.tests = index_of(g, lane, g.search.policy.order), NULL, 0
    if nodes and g.search.sifted:
        cursor.allowed = g.search.sieve
    elif nodes and g.filter is not None:
        cursor.allowed = allowed_entries(g, g.filter, cursor.index)
    if g.search.view == AT_PRESENT:
        if nodes and g.search.policy.whole_nodes or takes_whole(g, stream):
            require_peak(cursor, IDLE, 1)
        for i in range(goal.need_count):
            if column_in(lane, goal.needs[i].type) != NONE:
                require_peak(cursor, 1 + column_in(lane, goal.needs[i].type), goal.needs[i].units)
    start_cursor(cursor)
    return 0


cdef inline bint takes_whole(State g, const Stream* stream) noexcept:
    if stream.type == ANY_NODE or g.types[stream.type].pooled:
        return False
    return stream.goal.mode != SHARED


cdef inline bint is_wanted(const Stream* stream, const Row* row) noexcept:
    return row.flags & NODE if stream.type == ANY_NODE else row.type == stream.type


cdef inline bint may_nest(State g, const Stream* stream, int32_t r) noexcept:
    """Whether a row could have under it what the goal has."""
    return stream.goal.width == 0 or not g.rows[r].flags & (PACKED | POOL)


cdef bint has_child(State g, int32_t r, int type) noexcept:
    r = g.rows[r].first
    while r != NONE:
        if g.rows[followed(g, r)].type == type and is_searched(g, r):
            return True
        r = g.rows[r].next
    return False


cdef inline bint looks_deeper(State g, const Goal* goal, int32_t r) noexcept:
    """Whether a goal's vertices may be further down than a row's children."""
    if g.rows[r].flags & (NODE | INNER) and not g.rows[r].flags & GROUPS:
        return False
    return goal.anywhere or not has_child(g, r, goal.type)


cdef inline bint may_enter(const Goal* goal, const Row* row) noexcept:
    return row.first != NONE and (goal.enters_nodes or not row.flags & NODE)


cdef int gather(State g, Stream* stream, int32_t scope, Key key, set seen) except -1:
    """`seen` is only needed where a vertex can be reached twice."""
    cdef bint deeper = stream.type == ANY_NODE or looks_deeper(g, stream.goal, scope)
    cdef int32_t r, edge = g.rows[scope].first
    cdef Candidate later
    while edge != NONE:
        if not (deeper or g.rows[edge].flags & LINK or is_wanted(stream, &g.rows[edge])):
            edge = g.rows[edge].next
            continue
        r = child_through(g, edge)
        if r != NONE and seen is not None:
            r = NONE if r in seen else r
            seen.add(r)
        if r == NONE:
            pass
        elif is_wanted(stream, &g.rows[r]):
            offer_row(g, stream, r, edge, key)
        elif deeper and may_enter(stream.goal, &g.rows[r]):
            if may_give(g, stream.goal, r, g.search.measure) and is_open(g, r):
                if seen is None and goes_by_room(g):
                    later = Candidate(room_key(g, r, key), 0, r, edge)
                    push_candidate(stream, &later)
                else:
                    gather(g, stream, r, key_within(g, r, key), seen)
        edge = g.rows[edge].next
    return 0


cdef inline int offer_row(State g, Stream* stream, int32_t r, int32_t edge, Key key) except -1:
    """A row's leaves go in together where their scores follow their ids, and else one by one."""
    cdef Candidate candidate = Candidate(key, 0, r, edge)
    cdef uint64_t rest = usable_vertices(g, r) if g.rows[r].flags & PACKED else 1
    cdef Scoring scoring = g.search.policy.scoring
    if not (may_nest(g, stream, r) and may_give(g, stream.goal, r, g.search.measure)):
        return 0
    if goes_by_room(g) and not g.search.tangled:
        candidate.key = room_key(g, r, key)
    elif scoring >= BY_LEAST_LEFT:
        candidate.key = key_within(g, r, key)
    while rest:
        candidate.bits = bit_at(lowest(rest)) if scoring in (BY_CLASS, BY_RUN) else rest
        rest ^= candidate.bits
        g.search.sequence += 1
        candidate.key.sequence = g.search.sequence
        if g.search.policy.order == LAST_FIRST and not g.rows[r].flags & INNER:
            candidate.key.own = -g.search.sequence
        elif scoring < BY_LEAST_LEFT or g.rows[r].flags & INNER:
            candidate.key.own = by_policy(g, score_of(g, r, best_bit(g, candidate.bits)))
        push_candidate(stream, &candidate)
    return 0


cdef inline int best_bit(State g, uint64_t bits) noexcept:
    return lowest(bits) if g.search.policy.order == LOW_ID else highest(bits)


cdef inline int push_candidate(Stream* stream, const Candidate* candidate) except -1:
    cdef int32_t i = stream.used
    grow(&stream.heap, &stream.room, i + 1, sizeof(Candidate))
    stream.used += 1
    while i and key_precedes(&candidate.key, &stream.heap[(i - 1) // 2].key):
        stream.heap[i] = stream.heap[(i - 1) // 2]
        i = (i - 1) // 2
    stream.heap[i] = candidate[0]
    return 0


cdef inline void pop_candidate(Stream* stream, Candidate* best) noexcept:
    cdef Candidate* heap = stream.heap
    cdef int32_t i = 0, child = 1
    best[0] = heap[0]
    stream.used -= 1
    while child < stream.used:
        if child + 1 < stream.used and key_precedes(&heap[child + 1].key, &heap[child].key):
            child += 1
        if not key_precedes(&heap[child].key, &heap[stream.used].key):
            break
        heap[i] = heap[child]
        i, child = child, 2 * child + 1
    if stream.used:
        heap[i] = heap[stream.used]


cdef inline bint next_candidate(State g, Stream* stream, Candidate* candidate) except -1:
    while stream.used:  # with an index, this is a pool that was put back with some left
        pop_candidate(stream, candidate)
        if candidate.bits:
            return True
        gather(g, stream, candidate.row, candidate.key, None)
    if not stream.indexed:
        return False
    cdef int32_t r = next_member(&stream.cursor)
    while r != NONE:
        if is_wanted(stream, &g.rows[r]) and g.rows[r].present and may_nest(g, stream, r):
            if may_give(g, stream.goal, r, g.search.measure) and is_reachable(g, r, stream.scope):
                candidate[0] = Candidate(NO_KEY, 1, r, r)
                return True
        r = next_member(&stream.cursor)
    return False

# Streams: the candidates of one type in one scope, in the policy's order.
#
# Where the scope has a good part of all the vertices of the type, an index gives them one by one.
# Otherwise they are gathered into a heap. Both give the same order. Under `pack` and `spread`, the
# heap also has the vertices on the way, and looks inside each only when it comes to the top.
#
# A candidate has only passed the cheap checks. The matcher decides whether it qualifies.

from libc.stdint cimport int32_t, int64_t, uint64_t

cdef Key NO_KEY = Key(primary=0, secondary=0, tertiary=0, sequence=0)
cdef int64_t FARTHER = 1LL << 48  # added to Key.primary, puts a candidate after all nearer ones
cdef int64_t NEXT_NODE = 1 << 16  # in Key.secondary, leaves room for the distances inside a node


cdef inline bint key_precedes(const Key* a, const Key* b) noexcept nogil:
    if a.primary != b.primary:
        return a.primary < b.primary
    if a.secondary != b.secondary:
        return a.secondary < b.secondary
    return a.tertiary < b.tertiary if a.tertiary != b.tertiary else a.sequence < b.sequence


cdef inline Key key_within(Search s, int32_t r, Key key) noexcept:
    """The key that the candidates under a row start from, given the key from above it."""
    if s.has_fractions and s.rows[r].flags & INNER:
        pass  # a node's fullest device is the best, whichever socket it is in
    elif goes_by_free_units(s):  # only by the last two levels; `descent_key` serves any depth
        key.primary, key.secondary = key.secondary, key_by_free_units(s, r)
    elif s.rows[r].flags & NODE and s.policy.by_node:
        s.sequence += 1
        key.secondary = s.sequence * NEXT_NODE
        if s.policy.scoring == BY_RANK_SCORE:
            key.primary = key_by_score(s, r)
        elif s.policy.order == LAST_FIRST:
            key.primary = -s.sequence
        else:
            key.primary = by_policy(s, s.rows[r].id + 2)
    return key


cdef inline Key descent_key(Search s, int32_t r, Key above) noexcept:
    """The key of a row under `pack` or `spread`, given its parent's.

    The deepest comes first, so a heap of these is a walk that takes the best child each time.
    """
    s.sequence += 1
    return Key(
        primary=above.primary - 1,
        secondary=key_by_free_units(s, r),
        tertiary=0,
        sequence=s.sequence,
    )


cdef inline Stream* stream_of(Search s, const Goal* goal) noexcept:
    """A goal's own stream. The one after it in the array is the goal's stream of nodes."""
    return &s.streams[2 * goal.number]


cdef inline int64_t cap_of(Search s, const Goal* goal) noexcept:
    """The most of a goal that the search may take at present."""
    return stream_of(s, goal).cap or goal.high


cdef Stream* open_nodes(Search s, const Goal* owner, const Goal* goal, int32_t scope) except NULL:
    """Open `owner`'s second stream on the nodes in a scope that may give one of `goal`."""
    cdef Stream* stream = stream_of(s, owner) + 1
    open_stream(s, stream, goal, ANY_NODE, scope)
    return stream


cdef inline int open_stream(
    Search s, Stream* stream, const Goal* goal, int type, int32_t scope
) except -1:
    """Start a stream of the vertices of a type, or of ANY_NODE, that may give one of a goal."""
    stream.goal, stream.type, stream.scope, stream.used = goal, type, scope, 0
    if ranks_by_cost(s, stream):
        stream.indexed = False
        return open_by_cost(s, stream)
    stream.indexed = not s.rows[scope].flags & (NODE | INNER) and index_serves(s, stream)
    if stream.indexed:
        return open_cursor(s, stream)
    if s.follows_links:
        return gather(s, stream, scope, NO_KEY, seen=set())
    return gather(s, stream, scope, NO_KEY, seen=None)


cdef bint index_serves(Search s, const Stream* stream) noexcept:
    """Whether an index has a stream's candidates in the right order, and is worth walking.

    It covers the whole graph, so it is used only if the scope has a quarter of the type or more.
    """
    cdef int type = NODE_TYPE if stream.type == ANY_NODE else stream.type
    cdef const TypeTable* table = &s.graph.types[type]
    if s.follows_links or s.is_limited or s.policy.scoring not in (BY_ID, BY_FRAGMENTATION):
        return False
    if table.inner or table.traits.nested or not table.outer:
        return False
    if stream.type != ANY_NODE and not stream.goal.anywhere and table.traits.depth == NONE:
        return False  # the nearest may hide others
    if stream.scope == WORLD:
        return True
    cdef int64_t in_scope = units_at(s.graph, stream.scope, type, TOTAL)
    return in_scope >= units_at(s.graph, WORLD, type, TOTAL) // 4


cdef inline bint is_wanted(const Stream* stream, const Row* row) noexcept:
    return row.flags & NODE if stream.type == ANY_NODE else row.type == stream.type


cdef inline bint may_nest(State g, const Stream* stream, int32_t r) noexcept:
    """False for a pool or a row of leaves, if the stream's goal has goals to meet inside it."""
    return stream.goal.width == 0 or not g.rows[r].flags & (PACKED | POOL)


cdef bint has_child(Search s, int32_t r, int type) noexcept:
    """Whether a row has a child of a type, by an edge in the search's subsystem.

    It looks from both ends, since a rack's storage may come after a long run of nodes.
    """
    cdef int32_t front = s.rows[r].first, back = front
    while front != NONE:
        back = s.rows[back].prev
        if leads_to_type(s, front, type) or leads_to_type(s, back, type):
            return True
        front = NONE if back in (front, s.rows[front].next) else s.rows[front].next
    return False


cdef inline bint leads_to_type(Search s, int32_t edge, int type) noexcept:
    return s.rows[followed(s.graph, edge)].type == type and is_searched(s, edge)


cdef inline bint looks_deeper(Search s, const Goal* goal, int32_t r) noexcept:
    """Whether a goal's vertices may be further down than a row's children."""
    if s.rows[r].flags & (NODE | INNER):
        return s.rows[r].flags & GROUPS
    return goal.anywhere or not has_child(s, r, goal.type)


cdef inline Key key_of_deeper(Search s, const Stream* stream, int32_t r, Key key) noexcept:
    """The key for what lies deeper than a row's children: after them, if any is of the type."""
    if s.rows[r].flags & (NODE | INNER) and not (stream.goal.anywhere or stream.goal.fraction):
        if not has_child(s, r, stream.type):
            pass
        elif s.policy.by_node and not goes_by_free_units(s):  # but before the next node's
            key.secondary += 1
        else:
            key.primary += FARTHER
    return key


cdef inline bint may_enter(const Goal* goal, const Row* row) noexcept:
    """Whether a goal may look for its vertices below a row."""
    return row.first != NONE and (goal.enters_nodes or not row.flags & NODE)


cdef int gather(Search s, Stream* stream, int32_t scope, Key key, set seen) except -1:
    """Push the candidates under a scope onto a stream's heap, with keys that start from `key`.

    `seen` has the rows visited so far. It is None unless a vertex can be reached twice.
    """
    cdef bint deeper = stream.type == ANY_NODE or looks_deeper(s, stream.goal, scope)
    cdef int32_t r, edge = s.rows[scope].first
    cdef Key below = key_of_deeper(s, stream, scope, key) if deeper else key
    cdef Candidate later
    while edge != NONE:
        if not (deeper or s.rows[edge].flags & LINK or is_wanted(stream, &s.rows[edge])):
            edge = s.rows[edge].next
            continue
        r = child_through(s, edge)
        if r != NONE and seen is not None:
            r = NONE if r in seen else r
            seen.add(r)
        if r == NONE or is_outside(s, r):
            pass
        elif s.shortlist != NULL and is_off_shortlist(s, r):
            pass
        elif is_wanted(stream, &s.rows[r]):
            push_row(s, stream, r, edge, key)
        elif deeper and may_enter(stream.goal, &s.rows[r]):
            if may_give(s, stream.goal, r, s.measure) and is_open(s, r):
                if seen is None and goes_level_by_level(s, stream, r):
                    later = Candidate(key=descent_key(s, r, below), bits=0, row=r, edge=edge)
                    push_candidate(stream, &later)
                else:
                    gather(s, stream, r, key_within(s, r, below), seen)
        edge = s.rows[edge].next
    return 0


cdef inline bint goes_level_by_level(Search s, const Stream* stream, int32_t r) noexcept:
    """Whether a row on the way to a stream's candidates is itself ranked against its siblings."""
    return goes_by_free_units(s) and not (stream.goal.fraction and s.rows[r].flags & INNER)


cdef int push_devices(Search s, Stream* stream, int32_t r, int32_t edge, Key key) except -1:
    """Push onto a stream's heap each device of a row that has room for its goal's fraction."""
    cdef int32_t rooms[64]
    cdef Candidate candidate = Candidate(key=key, bits=0, row=r, edge=edge)
    cdef uint64_t rest = find_rooms_for(s, stream.goal, r, rooms)
    cdef int bit
    while rest:
        bit, rest = lowest(rest), rest & (rest - 1)
        if rooms[bit] >= stream.goal.fraction:
            s.sequence += 1
            candidate.bits, candidate.key.sequence = bit_at(bit), s.sequence
            candidate.key.tertiary = by_policy(s, score_of_fraction(s, r, bit, rooms[bit]))
            push_candidate(stream, &candidate)
    return 0


cdef inline int push_row(Search s, Stream* stream, int32_t r, int32_t edge, Key key) except -1:
    """Push a row's vertices onto a stream's heap, unless the cheap checks rule them out.

    A row's leaves go in together where their scores follow their ids, and else one by one.
    """
    cdef Candidate candidate = Candidate(key=key, bits=0, row=r, edge=edge)
    cdef uint64_t rest = usable_vertices(s, r) if s.rows[r].flags & PACKED else 1
    cdef Scoring scoring = s.policy.scoring
    cdef bint has_own_score = scoring < BY_LEAST_LEFT  # by its id or its class
    if not (may_nest(s.graph, stream, r) and may_give(s, stream.goal, r, s.measure)):
        return 0
    if is_choosy(stream.goal) and stream.type != ANY_NODE:
        if stream.goal.fraction:
            return push_devices(s, stream, r, edge, key)
        rest = suitable_vertices(s, stream.goal, r, rest)
    if goes_by_free_units(s) and not s.follows_links:
        candidate.key = descent_key(s, r, key)
    elif not has_own_score:
        candidate.key = key_within(s, r, key)
    while rest:
        candidate.bits = bit_at(lowest(rest)) if scoring in (BY_CLASS, BY_RUN) else rest
        rest ^= candidate.bits
        s.sequence += 1
        candidate.key.sequence = s.sequence
        if s.policy.order == LAST_FIRST and not s.rows[r].flags & INNER:
            candidate.key.tertiary = -s.sequence
        elif has_own_score or s.rows[r].flags & INNER:
            candidate.key.tertiary = by_policy(s, score_of(s, r, best_bit(s, candidate.bits)))
        push_candidate(stream, &candidate)
    return 0


cdef inline int best_bit(Search s, uint64_t bits) noexcept:
    """Of some leaves of one row, the one that the policy takes first."""
    return lowest(bits) if s.policy.order == LOW_ID else highest(bits)


cdef inline int push_candidate(Stream* stream, const Candidate* candidate) except -1:
    cdef int32_t i = stream.used
    grow(&stream.heap, &stream.capacity, i + 1, sizeof(Candidate))
    stream.used += 1
    while i and key_precedes(&candidate.key, &stream.heap[(i - 1) // 2].key):
        stream.heap[i] = stream.heap[(i - 1) // 2]
        i = (i - 1) // 2
    stream.heap[i] = candidate[0]
    return 0


cdef inline void pop_candidate(Stream* stream, Candidate* best) noexcept:
    """Move the best of a heap, which must not be empty, into `best`."""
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


cdef inline bint next_candidate(Search s, Stream* stream, Candidate* candidate) except -1:
    """Move a stream's best remaining candidate into `candidate`. False if there is none."""
    while stream.used:  # with an index, this is a pool that was put back with some left
        pop_candidate(stream, candidate)
        if candidate.bits:
            return True
        if candidate.row != NONE:
            gather(s, stream, candidate.row, candidate.key, seen=None)
        elif open_branch(s, stream, candidate):
            return True
    return next_from_index(s, stream, candidate) if stream.indexed else False


cdef bint next_from_index(Search s, Stream* stream, Candidate* candidate) except -1:
    """Move the next row of a stream's index that passes the cheap checks into `candidate`."""
    cdef int32_t r = next_indexed_row(&stream.cursor)
    while r != NONE:
        count_offer(s, stream)
        if passes_cheap_checks(s, stream, r):
            candidate[0] = Candidate(key=NO_KEY, bits=1, row=r, edge=r)
            return True
        r = next_indexed_row(&stream.cursor)
    return False


cdef inline bint passes_cheap_checks(Search s, const Stream* stream, int32_t r) except -1:
    """Whether a row that was proposed from anywhere in the graph is a candidate for a stream."""
    if not (is_wanted(stream, &s.rows[r]) and s.rows[r].present and may_nest(s.graph, stream, r)):
        return False
    if not (may_give(s, stream.goal, r, s.measure) and is_reachable(s, r, stream.scope)):
        return False
    return stream.type == ANY_NODE or suitable_vertices(s, stream.goal, r, 1)

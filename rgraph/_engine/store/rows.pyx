# The tree of rows: moving about it, and naming its vertices.
#
# A vertex has one real parent, and counts only towards that parent's tallies. Any other edge to it
# is a LINK row, whose `present` is 0 so that most walks need no special case for it.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

cdef str CONTAINMENT = "containment"


cdef inline int32_t walk(State g, int32_t r, int32_t top) noexcept:
    """The row after `r` in graph order under `top`, or NONE."""
    return skip(g, r, top) if g.rows[r].first == NONE else g.rows[r].first


cdef inline int32_t skip(State g, int32_t r, int32_t top) noexcept:
    """The row after `r` and all its descendants in graph order under `top`, or NONE."""
    while r != top and g.rows[r].next == NONE:
        r = g.rows[r].parent
    return NONE if r == top else g.rows[r].next


cdef inline int32_t next_node(State g, int32_t r, int32_t top) noexcept:
    """The node after `r` under `top`, or NONE. Start with `r` at `top`, which is outside nodes."""
    while True:
        r = skip(g, r, top) if g.rows[r].flags & NODE else walk(g, r, top)
        if r == NONE or g.rows[r].flags & NODE:
            return r


cdef inline bint lies_within(State g, int32_t r, int32_t top) noexcept:
    """Whether `r` is `top` or one of its descendants."""
    while r != top and r != NONE:
        r = g.rows[r].parent
    return r == top


cdef inline int32_t enclosing(State g, int32_t r, int flag) noexcept:
    """The nearest row at or above `r` that has the flag, or NONE."""
    while r != NONE and not g.rows[r].flags & flag:
        r = g.rows[r].parent
    return r


cdef inline int32_t followed(State g, int32_t r) noexcept:
    """The row that a child entry stands for: itself, or a link's target."""
    return g.rows[r].id if g.rows[r].flags & LINK else r


cdef inline int depth_of(const Row* rows, int32_t r) noexcept nogil:
    """How many steps a row is below WORLD, so 1 for a root."""
    cdef int depth = 0
    while r != WORLD:
        r = rows[r].parent
        depth += 1
    return depth


cdef int compare_rows(const Row* rows, int32_t a, int32_t b) noexcept nogil:
    """Negative if `a` comes before `b` in graph order, positive if after, and 0 for a tie."""
    cdef int _, deeper
    if rows[a].parent != rows[b].parent:
        deeper = depth_of(rows, a) - depth_of(rows, b)
        for _ in range(deeper):
            a = rows[a].parent
        for _ in range(-deeper):
            b = rows[b].parent
        if a == b:
            return deeper
        while rows[a].parent != rows[b].parent:
            a, b = rows[a].parent, rows[b].parent
    if rows[a].serial != rows[b].serial:
        return -1 if rows[a].serial < rows[b].serial else 1
    return (rows[a].id > rows[b].id) - (rows[a].id < rows[b].id)


cdef inline int64_t vertex_key(int32_t r, int bit) noexcept:
    """One number for a vertex, to key dicts by: the row, and then six bits for its bit."""
    return <int64_t>r << 6 | bit


cdef inline int32_t* pins_on(State g, uint32_t r) noexcept:
    """The count of the handles that keep a row, and the few around it, from being swept."""
    return &g.pins[r // ROWS_PER_PIN]


cdef inline Kind kind_of(State g, int32_t r):
    return <Kind>g.kinds[profile_of(g, &g.rows[r]).kind]


cdef str name_of(State g, int32_t r, int bit):
    if g.rows[r].flags & NAMED:
        return g.names[r]
    cdef Kind kind = kind_of(g, r)
    return patterned_name(kind.prefix, kind.width, g.rows[r].id + bit)


cdef list names_of(State g, int32_t r, uint64_t bits):
    cdef list names = []
    while bits:
        names.append(name_of(g, r, lowest(bits)))
        bits &= bits - 1
    return names


cdef str path_of(State g, int32_t r, int bit):
    return "" if r == WORLD else f"{path_of(g, g.rows[r].parent, 0)}/{name_of(g, r, bit)}"


cdef inline int inherited_flags(const Row* parent) noexcept:
    """The flags that any child of a row must have: INNER, ANCESTOR_DOWN and ANCESTOR_HELD."""
    cdef int flags = parent.flags & (INNER | ANCESTOR_DOWN | ANCESTOR_HELD)
    if parent.flags & NODE:
        flags |= INNER
    if parent.flags & HAS_OUTAGE:
        flags |= ANCESTOR_DOWN
    if parent.busy:
        flags |= ANCESTOR_HELD
    return flags

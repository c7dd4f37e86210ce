# The tree of rows: moving about it, naming its vertices, and adding one row to it.
#
# A vertex has one real parent, and counts only towards that parent's tallies. Any other edge to it
# is a LINK row, whose `present` is 0 so that most walks pass over it unawares.

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from sys import intern

from rgraph._errors import FormatError
from rgraph._terms import MAX_TYPES, NODE_TYPES

cdef str CONTAINMENT = "containment"
cdef int MAX_ID_DIGITS = 18  # what fits 64 bits
cdef int64_t last_schema = 0


cdef inline int32_t walk(State g, int32_t r, int32_t top) noexcept:
    """The row after `r` in graph order under `top`, or NONE."""
    return skip(g, r, top) if g.rows[r].first == NONE else g.rows[r].first


cdef inline int32_t skip(State g, int32_t r, int32_t top) noexcept:
    """The same, passing over what is under `r`."""
    while r != top and g.rows[r].next == NONE:
        r = g.rows[r].parent
    return NONE if r == top else g.rows[r].next


cdef inline int32_t next_node(State g, int32_t r, int32_t top) noexcept:
    """Step from `top`, which is outside nodes, through the nodes under it, to NONE."""
    while True:
        r = skip(g, r, top) if g.rows[r].flags & NODE else walk(g, r, top)
        if r == NONE or g.rows[r].flags & NODE:
            return r


cdef inline bint lies_within(State g, int32_t r, int32_t top) noexcept:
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
    cdef int depth = 0
    while r != WORLD:
        r = rows[r].parent
        depth += 1
    return depth


cdef int compare_rows(const Row* rows, int32_t a, int32_t b) noexcept nogil:
    """Negative if `a` comes before `b` in graph order, and so on."""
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
    return <int64_t>r << 6 | bit


cdef inline Kind kind_of(State g, int32_t r):
    return <Kind>g.kinds[g.rows[r].kind]


cdef str patterned_name(str prefix, int width, int64_t id):
    if id < 0:
        return prefix
    return prefix + (f"{id}".zfill(width) if width else f"{id}")


def split_name(str name not None):
    """A name's stem and the number that ends it, which is -1 if there is none to use as an id."""
    cdef Py_ssize_t stem = len(name)
    while stem and "0" <= name[stem - 1] <= "9":
        stem -= 1
    if 0 < len(name) - stem <= MAX_ID_DIGITS:
        return name[:stem], int(name[stem:])
    return name, -1


cdef str name_of(State g, int32_t r, int bit):
    if g.rows[r].flags & NAMED:
        return g.names[r]
    cdef Kind kind = kind_of(g, r)
    return patterned_name(kind.prefix, kind.width, g.rows[r].id + bit)


cdef str path_of(State g, int32_t r, int bit):
    return "" if r == WORLD else f"{path_of(g, g.rows[r].parent, 0)}/{name_of(g, r, bit)}"


cdef void change_schema(State g) noexcept:
    global last_schema
    last_schema += 1
    g.schema = last_schema


cdef int intern_type(State g, str name) except -1:
    known = g.type_ids.get(name)
    if known is not None:
        return known
    cdef int t = len(g.type_names)
    grow_zeroed(&g.types, &g.type_room, t + 1, sizeof(Type))
    g.type_names.append(name)
    g.type_ids[name] = t
    g.types[t].is_node = name in NODE_TYPES
    change_schema(g)
    return t


cdef int check_room_for_types(State g, names) except -1:
    return check_type_count(len(g.type_ids) + sum([name not in g.type_ids for name in names]))


cdef int check_type_count(Py_ssize_t types) except -1:
    if types > MAX_TYPES:
        raise FormatError(f"a graph can have at most {MAX_TYPES} types")
    return 0


cdef int32_t intern_kind(State g, tuple fields) except -1:
    known = g.kind_ids.get(fields)
    if known is not None:
        return known
    cdef Kind k = Kind.__new__(Kind)
    k.type, k.basename, k.unit, k.subsystem, k.shows_rank, k.shows_name, k.prefix, k.width = fields
    k.subsystem = intern(k.subsystem)
    g.kinds.append(k)
    g.kind_ids[fields] = len(g.kinds) - 1
    return len(g.kinds) - 1


cdef Row blank_row() noexcept:
    cdef Row row
    memset(&row, 0, sizeof(Row))
    row.parent = row.first = row.next = row.prev = row.seat = row.holds = NONE
    row.rank = NO_RANK
    return row


cdef int plant_world(State g) except -1:
    g.type_names.append("")  # WORLD's type, which no name reaches
    intern_type(g, "node")
    cdef int32_t r = vacant_row(g)
    g.rows[r] = blank_row()
    return give_seat(g, r)


cdef int32_t vacant_row(State g) except -1:
    cdef int32_t r = g.spare_row
    if r != NONE:
        g.spare_row = g.rows[r].next
        return r
    r = g.row_count
    grow(&g.rows, &g.row_room, r + 1, sizeof(Row))
    grow(&g.scratch, &g.scratch_room, r + 1, sizeof(Scratch))
    g.scratch[r] = Scratch(0, 0, 0)
    g.row_count += 1
    return r


cdef void attach_row(State g, int32_t r, int32_t before) noexcept:
    """Put a row among its parent's children: ahead of `before`, or last if that is NONE."""
    cdef Row* row = &g.rows[r]
    cdef Row* parent = &g.rows[row.parent]
    cdef int32_t successor = parent.first if before == NONE else before
    row.next = before
    row.prev = r
    if successor != NONE:
        row.prev = g.rows[successor].prev
        g.rows[successor].prev = r
    if before == parent.first:
        parent.first = r
    else:
        g.rows[row.prev].next = r


cdef void detach_row(State g, int32_t r) noexcept:
    cdef Row* row = &g.rows[r]
    cdef Row* parent = &g.rows[row.parent]
    g.rows[parent.first if row.next == NONE else row.next].prev = row.prev
    if parent.first == r:
        parent.first = row.next
    else:
        g.rows[row.prev].next = row.next


cdef int32_t plant(State g, Row row, str name, int32_t before=NONE) except -1:
    """Add a row under `row.parent`, up and idle, and enter it in every count and index."""
    cdef int32_t r, above = row.parent
    cdef uint64_t present = row.present
    forget_layout(g)
    become_parent(g, above)
    row.flags |= inherited_flags(&g.rows[above])
    if not row.flags & RANKED:
        row.rank = g.rows[above].rank
    if before == NONE:
        g.next_serial += 1
        row.serial = g.next_serial
    row.present = 0
    r = vacant_row(g)
    g.rows[r] = row
    attach_row(g, r, before)
    if name is not None:
        g.names[r] = name
        g.rows[r].flags |= NAMED
    if row.flags & LINK:
        return r
    g.nodes_planted += row.flags & NODE != 0
    take_census(g, r, 1)
    describe_type(g, r)
    if not row.flags & INNER:
        give_seat(g, r)
    make_columns(g, r, row.type)
    set_masks(g, r, present, 0)
    enter_in_tables(g, r)
    return r


cdef int become_parent(State g, int32_t r) except -1:
    if r == WORLD or g.rows[r].first != NONE:
        return 0
    if g.rows[r].seat == NONE:
        give_seat(g, r)
    if not g.rows[r].flags & NODE:
        g.rows[g.rows[r].parent].flags |= GROUPS
    if not g.types[g.rows[r].type].branches:
        g.types[g.rows[r].type].branches = True
        change_schema(g)
    return 0


cdef inline int inherited_flags(const Row* parent) noexcept:
    cdef int flags = parent.flags & (INNER | DARK | FENCED)
    if parent.flags & NODE:
        flags |= INNER
    if parent.down:
        flags |= DARK
    if parent.busy:
        flags |= FENCED
    return flags


cdef inline bint is_pooled(const Row* row) noexcept:
    return row.flags & POOL or row.size != 1


cdef void take_census(State g, int32_t r, int change) noexcept:
    """Count a row in (1) or out (-1) of its type."""
    cdef Row* row = &g.rows[r]
    cdef Type* census = &g.types[row.type]
    adjust_census(g, &census.inner if row.flags & INNER else &census.outer, change)
    if is_pooled(row):
        adjust_census(g, &census.pooled, change)


cdef inline void adjust_census(State g, int64_t* count, int change) noexcept:
    if count[0] == 0 or count[0] + change == 0:
        change_schema(g)
    count[0] += change


cdef void describe_type(State g, int32_t r) noexcept:
    """Widen what is known of a type to take in a new row."""
    cdef Row* row = &g.rows[r]
    cdef Type* census = &g.types[row.type]
    cdef int32_t above = row.parent
    cdef int depth = 1
    while above != WORLD:
        if g.rows[above].type == row.type and not census.nested:
            census.nested = True
            change_schema(g)
        above = g.rows[above].parent
        depth += 1
    census.depth = depth if census.depth in (0, depth) else NONE
    if not row.flags & POOL and census.granule not in (NONE, row.size):
        census.granule = NONE if census.granule else row.size
        change_schema(g)
    if not row.flags & INNER:
        census.next_id = max(census.next_id, row.id + 1)

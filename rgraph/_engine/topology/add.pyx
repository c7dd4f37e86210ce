# Adding Parts to a graph. All that could refuse them is checked first, except for their links.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

from itertools import chain

from rgraph._errors import ConflictError, FormatError
from rgraph._terms import MAX_COUNT, MAX_DEPTH, MAX_ROWS


@cython.final
@cython.internal
cdef class Build:
    """What one call of `build` carries from part to part."""

    cdef object spare_ranks  # an iterator over the ranks for nodes that name none
    cdef dict tagged  # tag -> row


cdef Selection build(State g, VertexRef parent, tuple parts, list links):
    """Add parts under `parent`, which may be WORLD, and then links. Returns the new top vertices.

    With links it may raise half-way, so it then needs a transaction: see `add_parts`.
    """
    cdef Selection tops = new_selection()
    cdef Build work = Build.__new__(Build)
    cdef int32_t above = parent.row
    cdef Part part
    cdef int32_t rows = check_parts(g, above, parts)
    work.spare_ranks, work.tagged = claim_ranks(g, above, parts), {}
    grow(&g.rows, &g.row_capacity, rows, sizeof(Row))
    will_fill(&g.rows[g.row_count], (rows - g.row_count) * sizeof(Row))
    g.phase = CHANGING
    above = own_row(g, parent)
    for part in parts:
        add_part(g, work, above, part, &tops.picks)
    if links:
        add_links(g, links, work.tagged)
    collect_debts(g, above)
    sweep_profiles_if_due(g)
    return tops


cdef int64_t next_id(State g, str type, int32_t node) except -1:
    """One more than the highest id of a type: in a node, or with NONE, ever outside nodes."""
    cdef int64_t id = g.next_ids.get(type, 0) if node == NONE else 0
    cdef int wanted = read_type(g, type)
    cdef int32_t r = node
    while r != NONE:
        if g.rows[r].type == wanted and g.rows[r].present:
            id = max(id, g.rows[r].id + highest(g.rows[r].present) + 1)
        r = walk(g, r, node)
    return id


cdef int32_t check_parts(State g, int32_t above, tuple parts) except -1:
    """Raise if parts can't go under a row. Returns the most rows that the graph will have."""
    cdef bint inside = g.rows[above].flags & (NODE | INNER)
    cdef dict units = {}
    cdef Part part
    rows = g.row_count
    for part in parts:
        if part is None:
            raise TypeError("a part is None")
        if inside and part.has_nodes:
            raise FormatError(f"a node can't lie inside a node, as under {path_of(g, above, 0)}")
        if depth_of(g.rows, above) + part.height > MAX_DEPTH:
            raise FormatError(f"vertices would nest more than {MAX_DEPTH} deep")
        rows += part.inner_rows if inside else part.outer_rows
        for type in part.units:
            units[type] = units.get(type, 0) + part.units[type]
    if parts and g.rows[above].flags & POOL:
        raise FormatError(f"{path_of(g, above, 0)} is divisible, so it can't have children")
    if rows > MAX_ROWS:
        raise FormatError(
            f"too many vertices: the most is {MAX_ROWS}, where 64 leaves of a node count as one"
        )
    for type in units:
        check_total(g, type, units[type])
    check_type_limit(g, units)
    return rows


cdef int check_total(State g, str type, more) except -1:
    """Raise FormatError if `more` units of a type would be more than the graph can count."""
    cdef int t = read_type(g, type)
    if max(units_at(g, WORLD, t, TOTAL), units_at(g, WORLD, t, ALLOCATED)) + more > MAX_COUNT:
        raise FormatError(f"too many units of {quote(type)}: the most is {MAX_COUNT}")
    return 0


cdef object claim_ranks(State g, int32_t above, tuple parts):
    """Check the ranks that the parts name, and return the ranks for nodes that name none."""
    cdef IdRanges named = IdRanges.__new__(IdRanges)
    cdef IdSet taken = new_idset()
    cdef int64_t first_unused = g.next_rank
    cdef int32_t i
    collect_ranks(g, parts, g.rows[above].rank, named)
    named.sort()
    for i in range(named.used):
        if i and named.at[i].first <= named.at[i - 1].last:
            raise ConflictError(f"rank {named.at[i].first} is given to two vertices")
        extend_idset(taken, named.at[i].first, named.at[i].last)
        first_unused = max(first_unused, named.at[i].last + 1)
    if first_unused + MAX_ROWS < NO_RANK:
        return iter(range(first_unused, NO_RANK))
    return chain(range(first_unused, NO_RANK), IdSet(range(first_unused)) - taken - order_ranks(g))


cdef int collect_ranks(State g, tuple parts, int64_t inherited, IdRanges named) except -1:
    """Add to `named` the ranks that some parts give out. Raises if the graph has one already.

    `inherited` is the rank of the parts' parent, which a vertex other than a node may repeat.
    """
    cdef Part part
    cdef int64_t rank
    cdef int32_t holder
    for part in parts:
        if part.ranks is not None:
            for rank in part.ranks:
                if part.is_node or rank != inherited:
                    holder = row_of_rank(g, rank) if rank < g.next_rank else NONE
                    if holder != NONE:
                        raise ConflictError(f"rank {rank} belongs to {path_of(g, holder, 0)}")
                    named.add(0, rank, rank)
                collect_ranks(g, part.children, rank, named)
        elif part.has_ranks:
            for _ in part.ids:
                collect_ranks(g, part.children, NO_RANK if part.is_node else inherited, named)
    return 0


cdef Row template_of(State g, Part part) except *:
    """The row that all of a part's vertices start from."""
    cdef Row row
    if part.schema != g.schema:
        row = blank_row()
        row.type = intern_type(g, part.type)
        row.profile, row.present = profile_for(g, part, part.basename, 0), 1
        row.flags = NODE * part.is_node | POOL * part.divisible
        row.flags |= FOREIGN * (part.subsystem != CONTAINMENT)
        part.template, part.schema = row, g.schema
    return part.template


cdef int32_t profile_for(State g, Part part, str prefix, int width) except -1:
    """The number of the profile for a part's vertices whose names have this prefix and width."""
    looks = (part.shows_rank, part.shows_name, prefix, width)
    kind = intern_kind(g, (part.type, part.basename, part.unit, part.subsystem, *looks))
    return new_profile(g, kind, part.size, intern_properties(g, part.properties))


cdef int add_part(State g, Build work, int32_t above, Part part, Picks* tops) except -1:
    """Insert a part's vertices and their descendants under a row.

    The part's own vertices are appended to `tops`, unless that is NULL.
    """
    cdef Row row = template_of(g, part)
    cdef int32_t i, r
    cdef PackedIds packed
    cdef Part child
    cdef int64_t highest_id = NONE
    row.parent = above
    if part.packed_count and g.rows[above].flags & (NODE | INNER):
        row.flags |= PACKED
        for packed in part.packed_ids[:part.packed_count]:
            for i in range(packed.rows):
                row.id, row.present = packed.id + 64 * i, packed.present
                finish_row(g, part, insert_row(g, row, name=None), tops)
        return 0
    names = None if part.names is None else iter(part.names)
    ranks = None if part.ranks is None else iter(part.ranks)
    if ranks is None and part.is_node:
        ranks = work.spare_ranks
    for id in part.ids:
        row.id = id
        highest_id = max(highest_id, row.id)
        if ranks is not None:
            set_rank(g, &row, next(ranks))
        if names is None:
            r = insert_row(g, row, name=None)
        else:
            r = insert_named_row(g, part, &row, next(names))
        finish_row(g, part, r, tops)
        if part.tag is not None:
            work.tagged[part.tag] = r
        for child in part.children:
            add_part(g, work, r, child, tops=NULL)
        if part.is_node:
            hardware_of(g, r)  # now, while its rows are at hand
    return 0 if g.rows[above].flags & (NODE | INNER) else note_id(g, part.type, highest_id)


cdef inline void set_rank(State g, Row* row, uint32_t rank) noexcept:
    """Give a new row a rank. It is RANKED if it is a node, or if its parent has another rank."""
    row.rank = rank
    row.flags &= ~RANKED
    if row.flags & NODE or rank != g.rows[row.parent].rank:
        row.flags |= RANKED


cdef int finish_row(State g, Part part, int32_t r, Picks* tops) except -1:
    """Give a new row its part's outages, and append it to `tops` unless that is NULL."""
    for source, reason in part.down:
        record_outage(g, r, g.rows[r].present, source, reason)
    return 0 if tops == NULL else append(tops, pick_of(g, r, g.rows[r].present))


cdef int32_t insert_named_row(State g, Part part, Row* row, name) except -1:
    """Insert a row that has been given a name, and return it.

    A name that follows a pattern costs no memory. The second name running with some prefix starts a
    new pattern, which is left in `row.profile` for the siblings that follow.
    """
    cdef Kind kind = g.kinds[profile_of(g, row).kind]
    cdef str text = plain_text(name, "a name")
    if text == patterned_name(kind.prefix, kind.width, row.id):
        return insert_row(g, row[0], None)
    cdef str prefix = split_name(text)[0]
    cdef int width = len(text) - len(prefix) if text.startswith("0", len(prefix)) else 0
    if prefix == g.last_prefix and text == patterned_name(prefix, width, row.id):
        row.profile = profile_for(g, part, prefix, width)
        return insert_row(g, row[0], None)
    g.last_prefix = prefix
    return insert_row(g, row[0], text)

# Putting one row into the tree and every count and index, taking one out, and undoing either.
#
# A row that is taken out keeps its parent, siblings and tally index, so that a rollback can put it
# back where it was. topology/sweep.pyx frees it later.

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset


cdef Row blank_row() noexcept:
    """A row with no vertices, relatives, holds or rank."""
    cdef Row row
    memset(&row, 0, sizeof(Row))
    row.parent = row.first = row.next = row.prev = row.tally_index = row.holds = NONE
    row.rank = NO_RANK
    return row


cdef int insert_world(State g) except -1:
    """Give a new State the row WORLD, and the types WORLD and NODE_TYPE."""
    g.type_names.append("")  # WORLD's type, which no name reaches
    intern_type(g, "node")
    cdef int32_t r = vacant_row(g)
    g.rows[r] = blank_row()
    return start_tallies(g, r)


cdef int32_t vacant_row(State g) except -1:
    """Take a row for the caller to fill in: a spare one, or else a new one. `g.rows` may move."""
    cdef int32_t r = g.spare_row
    if r != NONE:
        g.spare_row = g.rows[r].next
        return r
    r = g.row_count
    grow(&g.rows, &g.row_capacity, r + 1, sizeof(Row))
    grow_zeroed(&g.pins, &g.pin_capacity, r // ROWS_PER_PIN + 1, sizeof(int32_t))
    g.row_count += 1
    return r


cdef void attach_row(State g, int32_t r, int32_t before) noexcept:
    """Put a row among its parent's children: ahead of `before`, or last if that is NONE."""
    cdef Row* row = &g.rows[r]
    cdef Row* parent = &g.rows[row.parent]
    cdef int32_t following = parent.first if before == NONE else before
    row.next = before
    row.prev = r
    if following != NONE:
        row.prev = g.rows[following].prev
        g.rows[following].prev = r
    if before == parent.first:
        parent.first = r
    else:
        g.rows[row.prev].next = r


cdef void detach_row(State g, int32_t r) noexcept:
    """Take a row off its parent's list of children. Its own fields are left as they are."""
    cdef Row* row = &g.rows[r]
    cdef Row* parent = &g.rows[row.parent]
    g.rows[parent.first if row.next == NONE else row.next].prev = row.prev
    if parent.first == r:
        parent.first = row.next
    else:
        g.rows[row.prev].next = row.next


cdef int32_t insert_row(State g, Row row, str name, int32_t before=NONE) except -1:
    """Add a row under `row.parent`, up and idle, and enter it in every count and index.

    `name` is None if the name follows the pattern of the row's kind. The row goes last among its
    siblings, with a new serial, or else ahead of `before`, with the serial that it came with.
    """
    cdef int32_t r, above = row.parent
    cdef uint64_t present = row.present
    become_parent(g, above)
    row.flags |= inherited_flags(&g.rows[above])
    if not row.flags & RANKED:
        row.rank = g.rows[above].rank
    if before == NONE:
        g.last_serial += 1
        row.serial = g.last_serial
    row.present = 0
    r = vacant_row(g)
    g.rows[r] = row
    attach_row(g, r, before)
    if name is not None:
        g.names[r] = name
        g.rows[r].flags |= NAMED
    log_event(g, ROW_INSERTED, r)
    note_other_children(g, above)
    if row.flags & LINK:
        forget_layout(g)
        touch(g, LINKS_TOUCHED, WORLD)
        return r
    g.nodes_added += (row.flags & NODE) != 0
    take_census(g, r, 1)
    widen_traits(g, r)
    if not row.flags & INNER:
        start_tallies(g, r)
    make_columns(g, r, row.type)
    set_present(g, r, present)
    enter_in_lookups(g, r)
    return r


cdef int become_parent(State g, int32_t r) except -1:
    """Prepare a leaf for its first child: give it tallies, and note that its type branches."""
    if r == WORLD or g.rows[r].first != NONE:
        return 0
    if g.rows[r].tally_index == NONE:
        start_tallies(g, r)
        log_event(g, TALLIES_STARTED, r)
    if not g.rows[r].flags & NODE:
        add_flags(g, g.rows[r].parent, GROUPS)
    cdef Traits traits = g.types[g.rows[r].type].traits
    traits.branches = True
    return set_traits(g, g.rows[r].type, traits)


cdef inline int add_flags(State g, int32_t r, int flags) except -1:
    """Set GROUPS or VARIED on a row, so that a rollback can undo it."""
    if g.rows[r].flags & flags != flags:
        log_row(g, r)
        g.rows[r].flags |= flags
    return 0


cdef int take_out_row(State g, int32_t r) except -1:
    """Take a row that has no vertices, children or holds out of the tree. It becomes GONE."""
    log_event(g, ROW_RETIRED, r)
    if g.rows[r].flags & LINK:
        forget_layout(g)
        touch(g, LINKS_TOUCHED, WORLD)
    else:
        take_census(g, r, -1)
    detach_row(g, r)
    g.rows[r].flags |= GONE
    g.removed_rows += 1
    return note_other_children(g, g.rows[r].parent)


cdef int put_back_row(State g, int32_t r) except -1:
    """Undo `take_out_row`. The row's neighbours must be as they were then."""
    g.removed_rows -= 1
    g.rows[r].flags &= ~GONE
    attach_row(g, r, g.rows[r].next)
    note_other_children(g, g.rows[r].parent)
    if g.rows[r].flags & LINK:
        forget_layout(g)
    else:
        take_census(g, r, 1)
    return 0 if g.rows[r].tally_index == NONE else return_to_indexes(g, r)


cdef int restore_row(State g, int32_t r, const RowValues* old) except -1:
    """Undo a change that `log_row` recorded."""
    cdef Row* row = &g.rows[r]
    cdef uint64_t was_present = row.present, coming_up = down_vertices(g, row) & ~old.down
    cdef bint has_other_properties = profile_of(g, row).properties != old.properties
    if (row.flags & GROUPS) != (old.flags & GROUPS):
        note_layout(g, r)
    g.relabellings += has_other_properties or (row.flags & VARIED) != 0
    if has_other_properties:
        set_row_properties(g, row, old.properties)
    row.flags = (row.flags & ~(GROUPS | VARIED)) | old.flags
    if size_of(g, r) != old.size:
        set_size(g, r, old.size)
    if was_present != old.present:
        set_present(g, r, old.present)
    set_down(g, r, old.down)
    if coming_up:
        invalidate_row(g, r)
    if old.present and not was_present:
        g.nodes_added += (row.flags & NODE) != 0
        return_to_lookups(g, r)
    if row.flags & NODE and (has_other_properties or not was_present):
        stamp_node(g, r)
    return 0

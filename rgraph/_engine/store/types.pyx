# Types and kinds: numbering them, and keeping what is known of each type's vertices.
#
# Plans depend on which types exist, on their Traits, and on whether each count of their census is
# zero. So whatever changes one of those changes the graph's schema.

from libc.stdint cimport int32_t, int64_t

from sys import intern

from rgraph._errors import FormatError
from rgraph._terms import BYTE_UNITS, MAX_TYPES, NODE_TYPES


cdef enum:
    MAX_TYPE_NUMBERS = 32766  # what `TypeTable.column_of` can count


cdef inline int read_type(State g, value) except -1:
    """A type's number. A type that the graph lacks is WORLD's, which no vertex has."""
    return g.type_ids.get(plain_text(value, "a type"), WORLD)


cdef int intern_type(State g, str name) except -1:
    """A type's number, which is given out now if the graph has none for it."""
    known = g.type_ids.get(name)
    if known is not None:
        return known
    if not g.spare_types:
        grow_zeroed(&g.types, &g.type_capacity, len(g.type_names) + 1, sizeof(TypeTable))
        g.spare_types.append(len(g.type_names))
        g.type_names.append("")
    cdef int t = g.spare_types.pop()
    g.type_names[t], g.type_ids[name] = name, t
    g.types[t].is_node = name in NODE_TYPES
    change_schema(g)
    return t


cdef inline bint is_in_use(State g, int t) noexcept:
    """Whether the graph has a vertex of a type, or a debt of it. It always has the type `node`."""
    return t == NODE_TYPE or g.types[t].inner or g.types[t].outer or g.types[t].debts


cdef int check_type_limit(State g, names) except -1:
    """Check that the graph can have these types too. Those that have left it don't count."""
    cdef Py_ssize_t numbered = len(g.type_ids) + sum([name not in g.type_ids for name in names])
    if numbered <= MAX_TYPES:
        return 0
    in_use = {name for name, t in g.type_ids.items() if is_in_use(g, t)}
    check_type_count(len(in_use.union(names)))
    if numbered > MAX_TYPE_NUMBERS:
        raise FormatError(
            f"over {MAX_TYPE_NUMBERS} types are kept for old vertices and allocations, or for a "
            "transaction that is still open"
        )
    return 0


cdef int check_type_count(Py_ssize_t types) except -1:
    if types > MAX_TYPES:
        raise FormatError(f"a graph can have at most {MAX_TYPES} types")
    return 0


cdef int32_t intern_kind(State g, tuple fields) except -1:
    """The index in State.kinds of the Kind with these fields, which is added if it is new."""
    known = g.kind_ids.get(fields)
    if known is not None:
        return known
    cdef Kind kind = Kind.__new__(Kind)
    (
        kind.type, kind.basename, kind.unit, kind.subsystem,
        kind.shows_rank, kind.shows_name, kind.prefix, kind.width,
    ) = fields
    kind.subsystem, kind.fields = intern(kind.subsystem), fields
    kind.unit_bytes = BYTE_UNITS.get(kind.unit, 0)
    if kind.unit_bytes or kind.subsystem != CONTAINMENT:
        change_schema(g)  # plans depend on which units and subsystems there are
    g.has_other_subsystems |= kind.subsystem != CONTAINMENT
    g.kinds.append(kind)
    g.kind_ids[fields] = len(g.kinds) - 1
    return len(g.kinds) - 1


cdef inline bint is_pooled(State g, const Row* row) noexcept:
    """Whether a row's units are not simply its vertices: it is divisible, or its size is not 1."""
    return row.flags & POOL or profile_of(g, row).size != 1


cdef void take_census(State g, int32_t r, int change) noexcept:
    """Count a row in (1) or out (-1) of its type."""
    cdef Row* row = &g.rows[r]
    cdef TypeTable* census = &g.types[row.type]
    adjust_census(g, &census.inner if row.flags & INNER else &census.outer, change)
    if is_pooled(g, row):
        adjust_census(g, &census.pooled, change)


cdef inline void adjust_census(State g, int64_t* count, int change) noexcept:
    """Change one count of a census, and the schema too if the count leaves or reaches zero."""
    if count[0] == 0 or count[0] + change == 0:
        change_schema(g)
    count[0] += change


cdef int widen_traits(State g, int32_t r) except -1:
    """Widen a type's traits to take in a new row."""
    cdef const Row* row = &g.rows[r]
    cdef Traits traits = g.types[row.type].traits
    cdef int32_t above = row.parent
    cdef int depth = 1
    while above != WORLD:
        traits.nested |= g.rows[above].type == row.type
        above = g.rows[above].parent
        depth += 1
    traits.depth = depth if traits.depth in (0, depth) else NONE
    if not row.flags & POOL and traits.granule != size_of(g, r):
        traits.granule = NONE if traits.granule else size_of(g, r)
    traits.divisible |= (row.flags & POOL) != 0
    return set_traits(g, row.type, traits)


cdef inline int set_traits(State g, int type, Traits new) except -1:
    """Replace a type's traits. If they differ, log the old ones and change the schema."""
    cdef Traits* old = &g.types[type].traits
    if old.granule == new.granule and old.depth == new.depth and old.divisible == new.divisible:
        if old.branches == new.branches and old.nested == new.nested:
            return 0
    if g.undo is not None:
        log_change(g.undo, TYPE_CHANGED, type).traits = old[0]
    old[0] = new
    change_schema(g)
    return 0


cdef bint nodes_have_groups(State g) except -1:
    """Whether something inside a node may have children, as a socket does."""
    cdef int type
    for type in range(len(g.type_names)):
        if g.types[type].inner and g.types[type].traits.branches:
            return True
    return False


cdef int note_id(State g, str type, int64_t id) except -1:
    """Record that a vertex outside the nodes has this id, so that `add` gives it to no other."""
    if id >= g.next_ids.get(type, 0):
        set_item(g, g.next_ids, type, id + 1)
    return 0

# Part: a description of vertices to add. Readers make them, and `export` turns a graph into them.
#
# A Part checks its own fields and knows its size, so a build can be refused before it starts.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport UINT64_MAX, int32_t, int64_t, uint64_t

from rgraph._errors import FormatError
from rgraph._terms import MAX_COUNT, MAX_DEPTH, NODE_TYPES

cdef int64_t MAX_SIBLINGS = 1 << 24  # in one Part


cdef struct PackedIds:
    # The ids of one PACKED row, or of several full ones.
    int64_t id  # of the first row
    uint64_t present  # in each row
    int64_t rows  # more than one only if they are full; each starts 64 ids after the last


@cython.final
cdef class Part:
    """Siblings that are alike but for id, name and rank. Each gets its own copy of `children`."""

    cdef readonly str type, basename, unit, subsystem
    cdef readonly object ids, names, ranks, tag
    cdef readonly tuple children, down
    cdef readonly int64_t size
    cdef readonly bint divisible, shows_rank, shows_name
    cdef readonly dict properties

    cdef bint is_node, has_nodes, has_ranks  # the last two count its descendants too
    cdef int height  # the levels of vertices that it makes
    cdef dict units  # type -> the units that it makes, with its descendants
    cdef object outer_rows, inner_rows  # how many rows it makes outside a node, and inside one
    cdef PackedIds* packed_ids  # its ids as PACKED rows, if it is plain leaves
    cdef int32_t packed_count, packed_capacity

    cdef int64_t schema  # of the graph that `template` is for
    cdef Row template  # see `template_of`

    def __cinit__(
        self,
        type,
        ids,
        children=(),
        *,
        names=None,
        ranks=None,
        basename=None,
        size=1,
        unit="",
        divisible=False,
        properties=None,
        down=(),
        shows_rank=True,
        shows_name=True,
        subsystem="containment",
        tag=None,
    ):
        self.type = required_text(type, "a type")
        self.is_node = self.type in NODE_TYPES
        self.ids = numbers_in(ids, -1, MAX_ID, "an id")
        self.children = tuple([<Part?>child for child in children if child is not None])
        self.ranks = None if ranks is None else numbers_in(ranks, 0, MAX_RANK, "a rank")
        self.names = names if names is None or isinstance(names, Hostlist) else tuple(names)
        self.basename = self.type.replace("/", "_") if basename is None else vertex_name(basename)
        self.divisible, self.tag = divisible, tag
        self.shows_rank, self.shows_name = shows_rank, shows_name
        self.size = integer_in(size, 0 if self.divisible else 1, MAX_COUNT, "a size")
        self.unit = plain_text(unit, "a unit")
        self.subsystem = required_text(subsystem, "a subsystem")
        self.properties = {
            required_text(name, "a property's name"): plain_text(value, "a property's value")
            for name, value in ({} if properties is None else properties).items()
        }
        self.down = tuple([
            (required_text(source, "a source"), plain_text(reason, "a reason"))
            for source, reason in down
        ])
        check_part(self)
        measure_part(self)

    def __dealloc__(self):
        PyMem_Free(self.packed_ids)


cdef str vertex_name(value):
    """The value as a vertex's name, which is not empty and has no slash."""
    cdef str name = required_text(value, "a name")
    if "/" in name:
        raise FormatError(f"the name {quote(name)} can't contain '/'")
    return name


cdef object numbers_in(numbers, int64_t low, int64_t high, str what):
    """Some integers as an immutable collection, each checked to be from `low` to `high`."""
    if isinstance(numbers, (IdSet, range)):
        if numbers:
            integer_in(next(iter(numbers)), low, high, what)
            integer_in(next(reversed(numbers)), low, high, what)
        return numbers
    return tuple([integer_in(number, low, high, what) for number in numbers])


cdef int check_part(Part part) except -1:
    """Raise FormatError if a part's fields disagree with one another, or a name is not valid."""
    count = len(part.ids)
    if count > MAX_SIBLINGS:
        raise FormatError(f"{count} of {quote(part.type)} in a row: the most is {MAX_SIBLINGS}")
    for what, values in (("names", part.names), ("ranks", part.ranks)):
        if values is not None and len(values) != count:
            raise FormatError(f"{len(values)} {what} for {count} of type {quote(part.type)}")
    cdef HostRun run
    if isinstance(part.names, Hostlist):
        names = [run.name(run.start) for run in (<Hostlist>part.names).runs]
    else:
        names = part.names or ()
    for name in names:
        vertex_name(name)
    if part.divisible and (part.children or part.is_node):
        raise FormatError(f"{quote(part.type)} can't be divisible: it is a node, or has children")
    if part.tag is not None and count != 1:
        raise FormatError(f"the tag {quote(part.tag)} is on {count} vertices")
    return 0


cdef int measure_part(Part part) except -1:
    """Work out a part's height, units and rows from its children's, and check their limits."""
    cdef Part child
    count, inner, outer = len(part.ids), 1, 1
    part.units = {part.type: count * <object>part.size}
    part.height, part.has_ranks = 1, part.ranks is not None
    for child in part.children:
        for type, units in child.units.items():
            part.units[type] = part.units.get(type, 0) + count * units
        part.height = max(part.height, child.height + 1)
        part.has_nodes |= child.has_nodes
        part.has_ranks |= child.has_ranks
        inner += child.inner_rows
        outer += child.outer_rows
    if part.height > MAX_DEPTH:
        raise FormatError(f"vertices nest more than {MAX_DEPTH} deep")
    check_type_count(len(part.units))
    if part.is_node and part.has_nodes:
        raise FormatError("a node can't lie inside a node")
    part.has_nodes |= part.is_node
    part.outer_rows = count * (inner if part.is_node else outer)
    part.inner_rows = count * inner
    if not (part.children or part.divisible or part.is_node):
        if part.names is None and part.ranks is None and part.tag is None:
            part.inner_rows = pack_ids(part)
    return 0


cdef int64_t pack_ids(Part part) except -1:
    """Fill in a part's `packed_ids`, and return how many rows they make.

    The cost goes by the number of spans of ids, not by the number of ids.
    """
    cdef Span span
    cdef PackedIds packed
    cdef int64_t id, rows = 0
    if isinstance(part.ids, IdSet):
        for span in (<IdSet>part.ids).spans[:(<IdSet>part.ids).used]:
            pack_span(part, span.first, span.last)
    elif isinstance(part.ids, range) and part.ids.step == 1 and part.ids:
        pack_span(part, part.ids[0], part.ids[-1])
    else:
        for id in part.ids:
            pack_span(part, id, id)
    for packed in part.packed_ids[:part.packed_count]:
        rows += packed.rows
    return rows


cdef int pack_span(Part part, int64_t first, int64_t last) except -1:
    """Add the ids from `first` to `last` to a part's `packed_ids`, filling its last row first."""
    cdef PackedIds* packed
    cdef int64_t rows
    while first <= last:
        packed = &part.packed_ids[part.packed_count - 1] if part.packed_count else NULL
        if packed != NULL and highest(packed.present) < first - packed.id < 64:
            packed.present |= bit_at(first - packed.id)
            first += 1
            continue
        rows = (last - first + 1) // 64
        grow(&part.packed_ids, &part.packed_capacity, part.packed_count + 1, sizeof(PackedIds))
        if rows:
            part.packed_ids[part.packed_count] = PackedIds(id=first, present=UINT64_MAX, rows=rows)
            first += 64 * rows
        else:
            part.packed_ids[part.packed_count] = PackedIds(id=first, present=1, rows=1)
            first += 1
        part.packed_count += 1
    return 0

# From a graph back to Parts, with alike siblings folded into one Part and alike subtrees shared.
#
# A run is consecutive siblings that differ only in id, name and rank, and becomes one Part. A
# family is all the runs under one parent. Equal families get one number, and share their Parts.

cimport cython
from libc.stdint cimport int32_t, uint64_t


@cython.final
@cython.internal
cdef class Export:
    cdef set linked  # the rows at either end of a link; each is its own tag
    cdef set tagged  # those of them that were exported
    cdef dict families  # what a list of children is like -> its number
    cdef list parts  # by family
    cdef int32_t last_parent  # the row whose children were exported last
    cdef object last_family


cdef Export new_export():
    cdef Export work = Export.__new__(Export)
    work.tagged, work.families, work.parts = set(), {}, []
    return work


cdef list links_by_age(State g):
    """The LINK rows, the oldest first."""
    cdef int32_t link
    every_link = [(g.rows[link].serial, link) for group in g.links.values() for link in group]
    return [link for _, link in sorted(every_link)]


cdef tuple export(State g, Vertex top):
    """The parts of one vertex, or with None of the whole graph, and the links among them."""
    cdef Export work = new_export()
    cdef list runs = [], links = []
    cdef Pick pick
    cdef int32_t link
    for link in links_by_age(g):
        links.append((g.rows[link].parent, g.rows[link].id, kind_of(g, link).subsystem))
    work.linked = {end for edge in links for end in edge[:2]}
    if top is None:
        family = export_children(g, work, WORLD)
    else:
        pick = pick_of_vertex(g, top)
        export_vertices(g, work, pick.row, pick.bits, runs)
        family = family_of(work, runs)
    return list(work.parts[family]), [edge for edge in links if work.tagged.issuperset(edge[:2])]


cdef object export_children(State g, Export work, int32_t parent):
    """Export all that is under a row, and return the number of its children's family."""
    cdef list runs = []
    cdef uint64_t rest
    cdef int32_t r = g.rows[parent].first
    if work.last_family is not None and not work.linked and look_alike(g, parent, work.last_parent):
        return work.last_family  # as for most nodes
    while r != NONE:
        rest = g.rows[r].present
        if rest and not g.rows[r].flags & (HAS_OUTAGE | VARIED):
            export_vertices(g, work, r, rest, runs)
        else:
            while rest:
                export_vertices(g, work, r, bit_at(lowest(rest)), runs)
                rest &= rest - 1
        r = g.rows[r].next
    work.last_parent, work.last_family = parent, family_of(work, runs)
    return work.last_family


cdef bint look_alike(State g, int32_t a, int32_t b) noexcept:
    """Whether two rows are sure to have the same descendants."""
    cdef const Row* one
    cdef const Row* other
    a, b = g.rows[a].first, g.rows[b].first
    while a != NONE and b != NONE:
        one, other = &g.rows[a], &g.rows[b]
        if (one.flags | other.flags) & (HAS_OUTAGE | NAMED | RANKED | VARIED):
            return False
        if one.profile != other.profile or one.id != other.id or one.present != other.present:
            return False
        if (one.flags ^ other.flags) & POOL or not look_alike(g, a, b):
            return False
        a, b = one.next, other.next
    return a == b


cdef int export_vertices(
    State g, Export work, int32_t r, uint64_t bits, list runs, bint with_children=True
) except -1:
    """Add alike vertices of a row to the last run of siblings, or start a new one."""
    cdef Row row = g.rows[r]
    cdef Kind kind = kind_of(g, r)
    cdef int bit = lowest(bits)
    cdef bint named = row.flags & NAMED or kind.prefix != kind.basename or kind.width
    tag = r if work.linked and r in work.linked else None
    if tag is not None:
        work.tagged.add(tag)
    style = (
        kind.type,
        kind.basename,
        kind.unit,
        kind.subsystem,
        (kind.shows_rank, kind.shows_name),
        profile_of(g, &row).size,
        row.flags & POOL != 0,
        tuple(properties_of(g, r, bit).items()),
        tuple(reasons_on(g, r, bit)) if row.flags & HAS_OUTAGE else (),
        tag,
        export_children(g, work, r) if with_children and row.first != NONE else None,
        named,
        row.flags & RANKED != 0,
    )
    if not runs or runs[-1][0] != style:
        runs.append((style, [], [], []))
    _, packed_ids, names, ranks = runs[-1]
    packed_ids.append((row.id, bits))
    if named:
        names.append(name_of(g, r, bit))
    if row.flags & RANKED:
        ranks.append(row.rank)
    return 0


cdef object family_of(Export work, list runs):
    """The number of the family with these runs. If it is new, its Parts are made."""
    key = tuple([(run[0], tuple(run[1]), tuple(run[2]), tuple(run[3])) for run in runs])
    number = work.families.get(key)
    if number is None:
        work.parts.append(tuple([part_of(work, run) for run in key]))
        number = work.families[key] = len(work.parts) - 1
    return number


cdef Part part_of(Export work, tuple run):
    style, packed_ids, names, ranks = run
    type, basename, unit, subsystem, shown, size, divisible, properties, down = style[:9]
    tag, family = style[9:11]
    cdef list ids = []
    cdef uint64_t bits
    for base, bits in packed_ids:
        while bits:
            ids.append(base + lowest(bits))
            bits &= bits - 1
    return Part(
        type,
        ids,
        () if family is None else work.parts[family],
        names=names or None,
        ranks=ranks or None,
        basename=basename,
        size=size,
        unit=unit,
        divisible=divisible,
        properties=dict(properties),
        down=down,
        shows_rank=shown[0],
        shows_name=shown[1],
        subsystem=subsystem,
        tag=tag,
    )

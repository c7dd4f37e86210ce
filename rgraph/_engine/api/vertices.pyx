# Vertex: a handle on one vertex.
#
# A handle pins its row, so it can still describe a vertex that has been removed. A vertex can move
# to a row of its own (see `unpack`) and keeps its serial and id when it does, so those identify it.
# What a pinned row and its ancestors say of themselves never changes, and is read without a turn.

cimport cython
from libc.stdint cimport int32_t, uint64_t


@cython.final
@cython.no_gc_clear
cdef class Vertex:
    """One resource of a graph. Its attributes always give the present state."""

    cdef State g
    cdef int32_t row
    cdef int bit

    def __cinit__(self, State graph not None, key):
        if key is not ENGINE_ONLY:
            raise TypeError("vertices come from a graph: see Graph.find and Graph[path]")

    def __dealloc__(self):
        if self.g is not None:
            self.g.scratch[self.row].pins -= 1

    cdef Row* locate(self) noexcept:
        """Follow the vertex if it has moved, and give its row."""
        cdef State g = self.g
        cdef Row* row = &g.rows[self.row]
        cdef int32_t r = g.rows[row.parent].first
        if self.exists() or not row.flags & PACKED or g.rows[row.parent].flags & GONE:
            return row
        while r != NONE:
            if g.rows[r].serial == row.serial and g.rows[r].id == row.id + self.bit:
                g.scratch[self.row].pins -= 1
                g.scratch[r].pins += 1
                self.row, self.bit = r, 0
                break
            r = g.rows[r].next
        return &g.rows[self.row]

    cdef inline bint exists(self) noexcept:
        return self.g.rows[self.row].present >> self.bit & 1

    @property
    def type(self):
        return kind_of(self.g, self.row).type

    @property
    def name(self):
        return name_of(self.g, self.row, self.bit)

    @property
    def id(self):
        """The number in its name, or -1."""
        return self.g.rows[self.row].id + self.bit

    @property
    def rank(self):
        """Its own rank or its nearest ancestor's, or None."""
        return None if self.g.rows[self.row].rank == NO_RANK else self.g.rows[self.row].rank

    @property
    def size(self):
        return self.g.rows[self.row].size

    @property
    def unit(self):
        return kind_of(self.g, self.row).unit

    @property
    def path(self):
        return path_of(self.g, self.row, self.bit)

    @property
    def parent(self):
        cdef int32_t parent = self.g.rows[self.row].parent
        return None if parent == WORLD else vertex_at(self.g, parent, 0)

    @property
    def children(self):
        _ = turn(self.g)
        self.locate()
        return children_of(self.g, self.row) if self.exists() else []

    @property
    def properties(self):
        """A new dict of its own properties."""
        _ = turn(self.g)
        self.locate()
        return properties_of(self.g, self.row, self.bit).copy()

    @property
    def is_up(self):
        _ = turn(self.g)
        cdef uint64_t up = up_vertices(self.locate())
        return up >> self.bit & 1 == 1

    @property
    def why_down(self):
        """The outages on it, then those on its ancestors, nearest first."""
        _ = turn(self.g)
        cdef int32_t above = self.locate().parent
        cdef list outages = outages_on(self.g, self.row, self.bit)
        while above != WORLD and self.exists():
            outages += outages_on(self.g, above, 0)
            above = self.g.rows[above].parent
        return outages

    def _outages(self):
        _ = turn(self.g)
        self.locate()
        return outages_on(self.g, self.row, self.bit)

    @property
    def _basename(self):
        return kind_of(self.g, self.row).basename

    @property
    def _divisible(self):
        return self.g.rows[self.row].flags & POOL != 0

    @property
    def _shows_rank(self):
        return kind_of(self.g, self.row).shows_rank

    @property
    def _shows_name(self):
        return kind_of(self.g, self.row).shows_name

    @property
    def _subsystem(self):
        return kind_of(self.g, self.row).subsystem

    @property
    def _paths(self):
        _ = turn(self.g)
        self.locate()
        return paths_of(self.g, self.row, self.bit)

    def _links(self):
        _ = turn(self.g)
        self.locate()
        return links_from(self.g, self.row) if self.exists() else []

    def __eq__(self, other):
        if not isinstance(other, Vertex):
            return NotImplemented
        cdef Vertex that = other
        return (
            self.g is that.g
            and self.g.rows[self.row].serial == self.g.rows[that.row].serial
            and self.id == that.id
        )

    def __hash__(self):
        return hash((self.g.rows[self.row].serial, self.id))

    def __repr__(self):
        return f"Vertex({self.path!r})"


cdef object ENGINE_ONLY = object()  # lets the engine, and no one else, make its handles


cdef Vertex vertex_at(State g, int32_t r, int bit):
    cdef Vertex vertex = Vertex.__new__(Vertex, g, ENGINE_ONLY)
    vertex.g, vertex.row, vertex.bit = g, r, bit
    g.scratch[r].pins += 1
    return vertex


cdef list vertices_in(State g, const Picks* picks):
    cdef list vertices = []
    cdef int32_t i
    cdef uint64_t rest
    for i in range(picks.used):
        rest = picked_vertices(g, &picks.at[i])
        while rest:
            vertices.append(vertex_at(g, picks.at[i].row, lowest(rest)))
            rest &= rest - 1
    return vertices


cdef list children_of(State g, int32_t r):
    cdef Selection children = new_selection()
    r = g.rows[r].first
    while r != NONE:
        append(&children.picks, pick_of(g, r, g.rows[r].present))
        r = g.rows[r].next
    return vertices_in(g, &children.picks)

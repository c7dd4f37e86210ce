# Vertex: a handle on one vertex.
#
# A handle pins its row, so it can still describe a vertex that has been removed, and it follows a
# vertex that has moved. What a pinned row says of itself never changes, and is read without the
# lock. Whatever depends on where the vertex is now waits for another thread's transaction to end.

cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t


@cython.final
@cython.no_gc_clear
cdef class Vertex:
    """One resource of a graph, as a handle that always shows its present state.

    Get one from `graph[where]` or `Graph.find`. It is hashable, and equal to any other handle on
    the same vertex of the same graph. Once its vertex is removed, it keeps its name and path, has
    no children, is not up, and can't be used as a `where`. It can't be pickled: keep the path.
    """

    cdef State g
    cdef int32_t row
    cdef int bit
    cdef uint32_t identity  # with its id, this tells the vertex from all others, even after a move
    cdef bint is_frozen  # it shows the path and rank that an Allocation recorded

    def __cinit__(self, State graph not None, key):
        if key is not ENGINE_ONLY:
            raise TypeError("vertices come from a graph: see Graph.find and Graph[path]")

    def __dealloc__(self):
        if self.g is not None:
            pins_on(self.g, self.row)[0] -= 1

    cdef VertexRef locate(self) except *:
        """Where the vertex is now, or was last. Unless it is frozen, the handle moves there."""
        cdef State g = self.g
        g._lock.acquire()  # only to wait for another thread's transaction
        g._lock.release()
        cdef VertexRef place = locate(g, VertexRef(self.row, self.bit))
        if not self.is_frozen:
            pins_on(g, self.row)[0] -= 1
            pins_on(g, place.row)[0] += 1
            self.row, self.bit = place.row, place.bit
        return place

    cdef const Row* described(self) except NULL:
        """The row whose path, rank and size the handle shows."""
        self.locate()
        return &self.g.rows[self.row]

    @property
    def type(self):
        """Its type, such as "node" or "core"."""
        return kind_of(self.g, self.row).type

    @property
    def name(self):
        """Its name, such as "core3", which is the last part of its path."""
        return name_of(self.g, self.row, self.bit)

    @property
    def id(self):
        """The number that ends its name; -1 if there is none, or if it has over 18 digits."""
        return self.g.rows[self.row].id + self.bit

    @property
    def rank(self):
        """Its own rank or its nearest ranked ancestor's, or None if there is neither."""
        cdef uint32_t rank = self.described().rank
        return None if rank == NO_RANK else rank

    @property
    def size(self):
        """How many units it has, such as 1 for a core or 64 for a pool of 64 GB."""
        return profile_of(self.g, self.described()).size

    @property
    def unit(self):
        """The label of its units, such as "GB", or "" if they have none."""
        return kind_of(self.g, self.row).unit

    @property
    def path(self):
        """The names from the root down to it, as in "/cluster0/node0/core3". Paths can repeat."""
        self.locate()
        return path_of(self.g, self.row, self.bit)

    @property
    def parent(self):
        """The Vertex that contains it, or None for a root."""
        cdef int32_t parent = self.described().parent
        if parent == WORLD:
            return None
        return vertex_at(self.g, parent, 0, is_frozen=self.is_frozen)

    @property
    def children(self):
        """A new list of the vertices directly under it, in graph order."""
        _guard = enter_call(self.g)
        cdef VertexRef place = self.locate()
        return children_of(self.g, place.row) if is_present(self.g, place) else []

    @property
    def properties(self):
        """A new dict of its own properties. It inherits none."""
        _guard = enter_call(self.g)
        cdef VertexRef place = self.locate()
        return properties_of(self.g, place.row, place.bit).copy()

    @property
    def is_up(self):
        """Whether it is still in the graph, with no outage on it or on an ancestor."""
        _guard = enter_call(self.g)
        cdef VertexRef place = self.locate()
        cdef uint64_t up = up_vertices(self.g, &self.g.rows[place.row])
        return (up & bit_at(place.bit)) != 0

    @property
    def why_down(self):
        """A new list of the outages on it and then on its ancestors, nearest first."""
        _guard = enter_call(self.g)
        cdef VertexRef place = self.locate()
        cdef int32_t above = self.g.rows[place.row].parent
        cdef list outages = outages_on(self.g, place.row, place.bit)
        while above != WORLD and is_present(self.g, place):
            outages += outages_on(self.g, above, 0)
            above = self.g.rows[above].parent
        return outages

    def _outages(self):
        _guard = enter_call(self.g)
        cdef VertexRef place = self.locate()
        return outages_on(self.g, place.row, place.bit)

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
        _guard = enter_call(self.g)
        self.locate()
        return paths_of(self.g, self.row, self.bit)

    def _links(self):
        _guard = enter_call(self.g)
        cdef VertexRef place = self.locate()
        return links_from(self.g, place.row) if is_present(self.g, place) else []

    def __eq__(self, other):
        if not isinstance(other, Vertex):
            return NotImplemented
        cdef Vertex that = other
        return self.g is that.g and self.identity == that.identity and self.id == that.id

    def __hash__(self):
        return hash((self.identity, self.id))

    def __repr__(self):
        return f"Vertex({self.path!r})"


cdef object ENGINE_ONLY = object()  # lets the engine, and no one else, make its handles


cdef Vertex vertex_at(State g, int32_t r, int bit, bint is_frozen=False):
    cdef Vertex vertex = Vertex.__new__(Vertex, g, ENGINE_ONLY)
    vertex.g, vertex.row, vertex.bit, vertex.is_frozen = g, r, bit, is_frozen
    pins_on(g, r)[0] += 1
    vertex.identity = identity_of(g, r)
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


cdef list links_from(State g, int32_t r):
    """(subsystem, child) for each edge from a row that is not an edge of the tree."""
    cdef list links = []
    r = g.rows[r].first if g.links else NONE
    while r != NONE:
        if g.rows[r].flags & LINK:
            links.append((kind_of(g, r).subsystem, vertex_at(g, g.rows[r].id, 0)))
        r = g.rows[r].next
    return links

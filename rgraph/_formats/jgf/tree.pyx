# The loops of the JGF reader that run once for each edge or vertex, which is why they are compiled.
#
# A vertex is known by its index in `nodes`. An arc is a parent, a child and a subsystem. Both
# are kept in C arrays: dicts and tuples took more time than decoding the JSON did.

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from cpython.object cimport Py_EQ, Py_TYPE, PyObject_RichCompareBool
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t, uint64_t

from rgraph._base.quoting import quote
from rgraph._errors import FormatError
from rgraph._formats.jgf.schema import Edge, Metadata, Node
from rgraph._formats.layout import CONTAINMENT, MAX_LISTED

cdef frozenset UPWARD = frozenset(
    ("in", "contained_by", "drawn", "drawn_from", "draws_from", "flows_up", "connected_up")
)


cdef enum:
    NONE = -1


# The descriptors of the structs' fields, for `get`.
cdef object NODE_ID = Node.id, NODE_METADATA = Node.metadata
cdef object SOURCE = Edge.source, TARGET = Edge.target, DIRECTED = Edge.directed
cdef object EDGE_METADATA = Edge.metadata, RELATION = Edge.relation
cdef object ID = Metadata.id, NAME = Metadata.name
cdef tuple COMMON_FIELDS = (  # those in which the vertices of one Part agree
    Metadata.type,
    Metadata.basename,
    Metadata.rank,
    Metadata.size,
    Metadata.unit,
    Metadata.divisible,
    Metadata.status,
    Metadata.properties,
)


cdef inline object get(record, field):
    """A struct's value for a field, in a third of the time that it takes by name."""
    return Py_TYPE(field).tp_descr_get(field, record, None)


cdef inline bint same(one, other) except -1:
    return one is other or PyObject_RichCompareBool(one, other, Py_EQ)


def metadata_of(list nodes not None):
    return [get(node, NODE_METADATA) for node in nodes]


@cython.final
@cython.internal
cdef class Numbers:
    """A growing array of 32-bit integers."""

    cdef int32_t* at
    cdef Py_ssize_t used, capacity

    def __init__(self, Py_ssize_t count=0):
        """It starts with so many of NONE."""
        self.reserve(count)
        cdef Py_ssize_t i
        for i in range(count):
            self.at[i] = NONE
        self.used = count

    def __dealloc__(self):
        PyMem_Free(self.at)

    cdef int reserve(self, Py_ssize_t capacity) except -1:
        if capacity > INT32_MAX:  # so every index fits an item
            raise MemoryError
        cdef void* moved = PyMem_Realloc(self.at, capacity * sizeof(int32_t))
        if moved == NULL:
            raise MemoryError
        self.at, self.capacity = <int32_t*>moved, capacity
        return 0

    cdef inline int append(self, Py_ssize_t number) except -1:
        if self.used == self.capacity:
            self.reserve(2 * self.capacity + 16)
        self.at[self.used] = number
        self.used += 1
        return 0


# Odd, and different in each process, so that a file can't choose ids that collide.
cdef uint64_t MULTIPLIER = <uint64_t><Py_ssize_t>hash(__name__) * 0x9E3779B97F4A7C15ULL | 1


cdef inline int32_t short_hash(id) except? -1:
    return <int32_t>(<uint64_t><Py_ssize_t>hash(id) * MULTIPLIER >> 32)


@cython.final
cdef class Indexes:
    """Each vertex's index by its id, as a hash table with a chain for each bucket."""

    cdef list ids
    cdef Numbers heads, chain, hashes  # by bucket; and for the other two, by vertex
    cdef int bits  # there are 2 ** bits buckets
    cdef readonly bint has_repeats

    def __init__(self, list nodes not None):
        self.ids = [get(node, NODE_ID) for node in nodes]
        self.bits = (<object>len(nodes)).bit_length() + 1
        self.heads = Numbers(<Py_ssize_t>1 << self.bits)
        self.chain, self.hashes = Numbers(len(nodes)), Numbers(len(nodes))
        cdef Py_ssize_t i
        cdef int32_t* head
        for i in range(len(self.ids)):  # in a loop apart, so that the next one's misses overlap
            self.hashes.at[i] = short_hash(self.ids[i])
        for i in range(len(self.ids)):
            head = self.bucket(self.hashes.at[i])
            if head[0] != NONE and self.find(self.ids[i], self.hashes.at[i]) != NONE:
                self.has_repeats = True
                break
            self.chain.at[i], head[0] = head[0], i

    cdef inline int32_t* bucket(self, int32_t hashed) noexcept:
        return &self.heads.at[<uint32_t>hashed >> (32 - self.bits)]

    cdef Py_ssize_t find(self, id, int32_t hashed) except -2:
        cdef Py_ssize_t i = self.bucket(hashed)[0]
        while i != NONE and not (self.hashes.at[i] == hashed and same(self.ids[i], id)):
            i = self.chain.at[i]
        return i

    cdef Py_ssize_t of(self, id, Py_ssize_t guess=0) except -1:
        """A right guess saves hashing the id, and the table's cache misses."""
        if guess < len(self.ids) and same(self.ids[guess], id):
            return guess
        cdef Py_ssize_t i = self.find(id, short_hash(id))
        if i == NONE:
            raise KeyError(id)
        return i


@cython.final
cdef class Arcs:
    """A list of arcs. Python sees each as a tuple."""

    cdef Numbers parents, children
    cdef list subsystems

    def __init__(self, arcs=()):
        self.parents, self.children, self.subsystems = Numbers(), Numbers(), []
        for parent, child, subsystem in arcs:
            self.add(parent, child, subsystem)

    def __iter__(self):
        cdef Py_ssize_t i
        for i in range(len(self.subsystems)):
            yield self.parents.at[i], self.children.at[i], self.subsystems[i]

    cdef inline int add(self, Py_ssize_t parent, Py_ssize_t child, subsystem) except -1:
        self.parents.append(parent)
        self.children.append(child)
        self.subsystems.append(subsystem)
        return 0


@cython.final
cdef class Edges:
    """A graph's edges, sorted by what they say of their direction."""

    cdef readonly Arcs downward
    cdef readonly list relations  # one for each of `downward`
    cdef readonly list upward  # arcs, already turned round
    cdef readonly list undirected  # the ends, the subsystem and the place of each
    cdef readonly bint leads_to_later, leads_to_earlier  # some of `downward` does, or is a loop
    cdef Indexes index
    cdef object pairs  # how many the hyperedges stand for

    def __init__(self, graph, Indexes index not None, str place not None):
        self.downward, self.relations, self.upward, self.undirected = Arcs(), [], [], []
        self.index, self.pairs = index, 0
        cdef bint is_directed = graph.directed
        cdef Py_ssize_t i, source = 0, target = 0
        for i, edge in enumerate(<list?>graph.edges):
            try:
                # Writers list edges as they walk the tree, so most lead to the next sibling.
                source = index.of(get(edge, SOURCE), guess=source)
                target = index.of(get(edge, TARGET), guess=target + 1)
            except KeyError as error:
                raise no_vertex(f"{place}.edges[{i}]", error) from None
            subsystem, relation = relation_of(get(edge, EDGE_METADATA), get(edge, RELATION))
            directed = get(edge, DIRECTED)
            if (is_directed if directed is None else directed) or has_direction(relation):
                self.add(source, target, subsystem, relation)
            else:
                self.undirected.append(([source, target], subsystem, f"{place}.edges[{i}]"))
        for i, hyperedge in enumerate(graph.hyperedges):
            self.add_hyperedge(hyperedge, f"{place}.hyperedges[{i}]")

    cdef int add(self, Py_ssize_t source, Py_ssize_t target, subsystem, relation) except -1:
        if relation is not None and relation in UPWARD:
            self.upward.append((target, source, subsystem))
            return 0
        self.downward.add(source, target, subsystem)
        self.relations.append(relation)
        self.leads_to_later |= target >= source
        self.leads_to_earlier |= target <= source
        return 0

    cdef int add_hyperedge(self, edge, str place) except -1:
        try:
            sources = [self.index.of(id) for id in edge.source]
            targets = [self.index.of(id) for id in edge.target]
            members = [self.index.of(id) for id in edge.nodes]
        except KeyError as error:
            raise no_vertex(place, error) from None
        subsystem, relation = relation_of(edge.metadata, edge.relation)
        if members and not (sources or targets):
            self.undirected.append((members, subsystem, place))
        elif members or not (sources and targets):
            raise FormatError(f"{place}: expected either `nodes`, or `source` and `target`")
        self.pairs += len(sources) * len(targets)
        if self.pairs > MAX_LISTED:
            raise FormatError(f"{place}: the hyperedges stand for over {MAX_LISTED} edges")
        for source in sources:
            for target in targets:
                self.add(source, target, subsystem, relation)
        return 0


cdef object no_vertex(str place, error):
    return FormatError(f"{place}: no vertex has id {quote(error.args[0])}")


cdef bint has_direction(relation) except -1:
    """A relation such as `contains` has one, whatever its edge says."""
    return relation == "contains" or relation in UPWARD


cdef inline tuple relation_of(metadata, relation):
    """From those fields of an edge: its subsystem, and what its source is to its target."""
    if metadata is None:
        return CONTAINMENT, relation
    name = metadata.name
    subsystem, relationship = next(iter(name.items())) if name else (CONTAINMENT, None)
    return metadata.subsystem or subsystem, metadata.relationship or relationship or relation


@cython.final
cdef class Tree:
    """The vertices under their first parents, with those of containment put first."""

    cdef list vertices  # the metadata of each
    cdef Arcs arcs
    cdef Numbers arc_above  # by vertex, the arc from its parent, or NONE
    cdef Numbers first_child, next_sibling  # in the order of their arcs
    cdef readonly dict subsystems  # by child, that of the arc from its parent, if not containment
    cdef readonly dict links  # the other arcs, as an ordered set
    cdef readonly set linked  # the vertices at their ends

    def __init__(self, list vertices not None, Arcs arcs not None):
        self.vertices, self.arcs, self.subsystems, self.links = vertices, arcs, {}, {}
        self.arc_above = Numbers(len(vertices))
        self.first_child, self.next_sibling = Numbers(len(vertices)), Numbers(len(vertices))
        cdef Py_ssize_t arc, parent, child
        for arc in range(arcs.children.used):
            self.follow(arc)
        for arc in reversed(range(arcs.children.used)):
            parent, child = arcs.parents.at[arc], arcs.children.at[arc]
            if self.arc_above.at[child] == arc:
                self.next_sibling.at[child] = self.first_child.at[parent]
                self.first_child.at[parent] = child
        self.linked = {end for link in self.links for end in link[:2]}

    cdef int follow(self, Py_ssize_t arc) except -1:
        """Make an arc the one above its child, or a link."""
        cdef Py_ssize_t parent = self.checked(self.arcs.parents.at[arc])
        cdef Py_ssize_t child = self.checked(self.arcs.children.at[arc])
        cdef str subsystem = self.arcs.subsystems[arc]
        if self.arc_above.at[child] == NONE:
            self.arc_above.at[child] = arc
            if subsystem != CONTAINMENT:
                self.subsystems[child] = subsystem
            return 0
        cdef Py_ssize_t earlier = self.arcs.parents.at[self.arc_above.at[child]]
        if subsystem == CONTAINMENT and child in self.subsystems:
            self.links[earlier, child, self.subsystems.pop(child)] = None
            self.arc_above.at[child] = arc
        elif parent != earlier or subsystem != self.subsystems.get(child, CONTAINMENT):
            self.links[parent, child, subsystem] = None
        return 0

    def roots(self):
        cdef Py_ssize_t i
        return [i for i in range(self.arc_above.used) if self.arc_above.at[i] == NONE]

    def parents(self):
        """A dict of each child's parent, in the order of their arcs."""
        cdef Py_ssize_t arc
        return {
            self.arcs.children.at[arc]: self.arcs.parents.at[arc]
            for arc in range(self.arcs.children.used)
            if self.arc_above.at[self.arcs.children.at[arc]] == arc
        }

    def children(self, Py_ssize_t parent):
        cdef list children = []
        cdef Py_ssize_t child = self.first_child.at[self.checked(parent)]
        while child != NONE:
            children.append(child)
            child = self.next_sibling.at[child]
        return children

    cdef inline Py_ssize_t checked(self, Py_ssize_t i) except -1:
        if not 0 <= i < self.arc_above.used:
            raise IndexError(f"no vertex {i}")
        return i

    def runs(self, list siblings not None):
        """Cut some siblings into lists that one Part can describe."""
        cdef list runs = [], run = None
        cdef Look look = None  # of the latest run, if others may join it
        for i in siblings:
            vertex = self.vertices[i]
            subsystem = self.subsystems.get(i) if self.subsystems else None
            if self.first_child.at[self.checked(i)] != NONE or self.linked and i in self.linked:
                look = None
                runs.append([i])
            elif look is not None and look.fits(vertex, subsystem):
                run.append(i)
            else:
                look, run = Look(vertex, subsystem), [i]
                runs.append(run)
        return runs

    def plain_ids(self, list run not None):
        """The ids of some vertices if each has one and no name, and otherwise None."""
        cdef list ids = []
        cdef bint is_range = True  # a Part takes one without looking at each id
        for i in run:
            vertex = self.vertices[i]
            if (id := get(vertex, ID)) is None or get(vertex, NAME) is not None:
                return None
            ids.append(id)
            is_range &= <int64_t>id - (len(ids) - 1) == <int64_t>ids[0] >= 0
        return range(ids[0], ids[-1] + 1) if is_range and len(ids) > 1 else ids


@cython.final
@cython.internal
cdef class Look:
    """All that the vertices of one Part have in common."""

    cdef list values  # of COMMON_FIELDS
    cdef object subsystem
    cdef bint anonymous

    def __init__(self, vertex, subsystem):
        self.values = [get(vertex, field) for field in COMMON_FIELDS]
        self.subsystem, self.anonymous = subsystem, is_anonymous(vertex)

    cdef bint fits(self, vertex, subsystem) except -1:
        cdef Py_ssize_t i
        for i, field in enumerate(COMMON_FIELDS):
            if not same(self.values[i], get(vertex, field)):
                return False
        return same(self.subsystem, subsystem) and self.anonymous == is_anonymous(vertex)


cpdef bint is_anonymous(vertex) except -1:
    """Its path gives it a name, but Fluxion prints its basename and unique id instead."""
    return get(vertex, ID) is None and get(vertex, NAME) is None

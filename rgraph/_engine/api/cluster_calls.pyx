# The methods of a graph that change its vertices: their tree, sizes, properties and outages.
#
# No change here ends a job or gives it other resources, though a job loses what is removed.

from libc.stdint cimport int32_t, int64_t


cdef class ClusterCalls(LookupCalls):
    """The methods of Graph that change the cluster and record its outages."""

    def _build(self, Vertex parent, parts, links=()):
        parts, links = tuple(parts), tuple(links)
        _guard = enter_call(self)
        cdef VertexRef above = VertexRef(row=WORLD, bit=0)
        if parent is not None:
            above = ref_of_vertex(self, parent)
        edges = [(link_end_of(self, a), link_end_of(self, b), kind) for a, b, kind in links]
        cdef Selection tops = add_parts(self, above, parts, edges)
        return vertices_in(self, &tops.picks)

    def _parts(self, Vertex top=None):
        _guard = enter_call(self)
        return export(self, top)

    def _next_id(self, type, Vertex within):
        _guard = enter_call(self)
        cdef int32_t r = NONE if within is None else pick_of_vertex(self, within).row
        return next_id(self, plain_text(type, "a type"), enclosing(self, r, NODE))

    def remove(self, where):
        """Take vertices out of the graph, with all that is under them and their outages.

        A job keeps the rest of its resources, even if that is nothing, until it is released.

        Args:
            where: The vertices, as ranks, host names, paths or Vertex objects (see `Graph`).

        Raises:
            UnknownResourceError: `where` names something that the graph lacks.
            FormatError: `where` is malformed.
        """
        where = plain_where(where)
        _guard = enter_call(self)
        cdef Selection found = select_to_change(self, where)
        remove_vertices(self, &found.picks)

    def move(self, where, parent):
        """Put subtrees under another vertex, with their jobs, outages and maintenance windows.

        They come last among its children, in graph order. One that is there already stays as it
        is. Vertex handles follow the move.

        Args:
            where: The vertices, as ranks, host names, paths or Vertex objects (see `Graph`).
            parent: Their new parent, given in the same way.

        Raises:
            UnknownResourceError: Something named is not in the graph, or `parent` is not exactly
                one vertex.
            ConflictError: A job holds a new ancestor while another job holds part of a subtree.
            FormatError: `parent` is a divisible pool or lies in a moved subtree, a node would lie
                inside a node, the tree would be too deep, or an argument is malformed.
        """
        where, parent = plain_where(where), plain_where(parent)
        _guard = enter_call(self)
        cdef VertexRef above = ref_of_vertex(self, select_one(self, parent))
        move_subtrees(self, select_to_change(self, where), above)

    def _take_holds(self, where):
        where = plain_where(where)
        _guard = enter_call(self)
        cdef Selection found = select_to_change(self, where)
        return describe_holds(self, take_holds(self, &found.picks))

    def _put_holds(self, list holds not None):
        _guard = enter_call(self, CHANGING)
        job_indexes = put_holds(self, read_holds(self, holds))
        return ids_in_order([self.job_ids[j] for j in job_indexes])

    def resize(self, where, type, total):
        """Set the size of the one divisible pool of a type at or under each of some vertices.

        The pool's jobs stay, even if they now use more than it has.

        Args:
            where: The vertices, as ranks, host names, paths or Vertex objects (see `Graph`).
            type: The pool's type, such as "memory".
            total: Its new size, in its own units.

        Raises:
            UnknownResourceError: A vertex is not in the graph, or has nothing of the type.
            FormatError: What a vertex has of the type is not one divisible pool, or an argument is
                malformed or too large.
        """
        cdef str name = required_text(type, "a type")
        cdef int64_t size = integer_in(total, 0, UNLIMITED, "a size")
        where = plain_where(where)
        _guard = enter_call(self)
        resize_pools(self, select_to_change(self, where), name, size)

    def set_property(self, where, name, value=""):
        """Set a property on exactly these vertices. Those under them don't inherit it.

        Args:
            where: The vertices, as ranks, host names, paths or Vertex objects (see `Graph`).
            name: The property's name, by which constraints and `find` test for it.
            value: Text, which replaces any earlier value.

        Raises:
            UnknownResourceError: `where` names something that the graph lacks.
            FormatError: The name is empty or has a reserved character, or an argument is malformed.
        """
        changes = {property_name(name): plain_text(value, "a property's value")}
        self._change_properties(where, changes)

    def remove_property(self, where, name):
        """Remove a property from exactly these vertices. One that lacks it is left alone.

        Args:
            where: The vertices, as ranks, host names, paths or Vertex objects (see `Graph`).
            name: The property's name.

        Raises:
            UnknownResourceError: `where` names something that the graph lacks.
            FormatError: An argument is malformed.
        """
        self._change_properties(where, {required_text(name, "a property's name"): None})

    def _change_properties(self, where, dict changes not None):
        """Set several properties in one pass. A value of None removes its property."""
        changes = read_changes(changes)
        where = plain_where(where)
        _guard = enter_call(self)
        cdef Selection found = select_to_change(self, where)
        change_properties(self, &found.picks, changes)

    def mark_down(self, where, *, source="admin", reason=""):
        """Record an outage on each vertex, which holds it and all below it down.

        No new job gets a down resource. Jobs that have one keep it, and `jobs_on` finds them.

        Args:
            where: The vertices, as ranks, host names, paths or Vertex objects (see `Graph`).
            source: Who reports the outage. A vertex has at most one from each source.
            reason: Text for people, which replaces the source's earlier reason.

        Raises:
            UnknownResourceError: `where` names something that the graph lacks.
            FormatError: An argument is malformed.
        """
        cdef str who = required_text(source, "a source"), why = plain_text(reason, "a reason")
        where = plain_where(where)
        _guard = enter_call(self)
        cdef const Picks* found = select_in_place(self, where)
        cdef int32_t i
        for i in range(found.used):
            record_outage(self, found.at[i].row, found.at[i].bits, who, why)
        sweep_profiles_if_due(self)

    def mark_up(self, where, *, source="admin"):
        """Lift one source's outages on exactly these vertices.

        A vertex stays down while it has another source's outage, or an ancestor has any.

        Args:
            where: The vertices, as ranks, host names, paths or Vertex objects (see `Graph`).
            source: Whose outages to lift.

        Returns:
            How many outages were lifted.

        Raises:
            UnknownResourceError: `where` names something that the graph lacks.
            FormatError: An argument is malformed.
        """
        cdef str who = required_text(source, "a source")
        where = plain_where(where)
        _guard = enter_call(self)
        return lift_from_all(self, select_in_place(self, where), who)

    @property
    def outages(self):
        """A new list of every outage, as named tuples `(path, source, reason)` in graph order."""
        _guard = enter_call(self)
        cdef Selection down = rows_with_outages(self)
        cdef Vertex vertex
        return [
            outage
            for vertex in vertices_in(self, &down.picks)
            for outage in outages_on(self, vertex.row, vertex.bit)
        ]

    @property
    def up(self):
        """The ranks whose top vertex is up, as an IdSet."""
        _guard = enter_call(self)
        return ranks_by_status(self, up=True)

    @property
    def down(self):
        """The ranks whose top vertex is down, as an IdSet."""
        _guard = enter_call(self)
        return ranks_by_status(self, up=False)

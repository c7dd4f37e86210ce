# The methods of a graph that find and count vertices. None of them changes anything.
#
# This is the first link in the chain of classes that engine.pyx describes.

from libc.stdint cimport int32_t, int64_t

from rgraph._errors import FormatError, UnknownResourceError


cdef class LookupCalls(State):
    """The methods of Graph that find and count vertices."""

    def __getitem__(self, where):
        """Return the one Vertex that `where` names, such as a path, a host name or a rank.

        Raises:
            UnknownResourceError: It names no vertex, or several.
            FormatError: It is malformed.
        """
        where = plain_where(where)
        _guard = enter_call(self)
        return select_one(self, where)

    def __contains__(self, where):
        """Whether `where` names a vertex, and nothing that is missing. False if it is malformed."""
        try:
            where = plain_where(where)
            _guard = enter_call(self)
            return select(self, where).picks.used > 0
        except (UnknownResourceError, FormatError):
            return False

    def __iter__(self):
        """Raise TypeError, since a graph is not iterable. `find()` lists its vertices."""
        raise TypeError("a graph is not iterable: find() lists its vertices")

    def find(self, where=None, *, type=None, id=None, state=None, job=None, property=None):
        """`Graph.find`, less its argument `matching`."""
        where = None if where is None else plain_where(where)
        id = None if id is None else integer_in(id, -1, MAX_ID, "an id")
        job = None if job is None else job_id(job)
        _guard = enter_call(self)
        return find_vertices(self, where, type, id, state, job, property)

    def count(self, type, state="total", *, under=None, fractional=False):
        """Count the units of a type that are in a state, without visiting the vertices.

        Args:
            type: A vertex type, such as "core".
            state: "total", "up", "down", "allocated" or "free". What is only reserved is free.
            under: Count only at and under these vertices, given like a `where` (see `Graph`).
            fractional: Whether a device that is partly used is allocated only in part, with the
                rest free. That takes a visit to each vertex that is in use.

        Returns:
            The number of units, which is 0 for a type that the graph lacks. With `fractional`, it
            is a float.

        Raises:
            UnknownResourceError: `under` names something that the graph lacks.
            FormatError: An argument is malformed.
        """
        under = None if under is None else plain_where(under)
        if not isinstance(fractional, bool):
            raise FormatError(f"fractional must be True or False, not {quote(fractional)}")
        _guard = enter_call(self)
        cdef int counted = read_type(self, type), measure = read_state(state)
        cdef Selection tops = select_tops(self, under)
        cdef int64_t units = 0
        cdef int32_t i
        if fractional is True:
            return count_with_fractions(self, &tops.picks, counted, measure)
        for i in range(tops.picks.used):
            units += units_in_state(self, &tops.picks.at[i], counted, measure)
        return units

    def _count_by_rank(self, type, state):
        """The result of `count` under each rank, as a bytearray of 64-bit integers."""
        _guard = enter_call(self)
        cdef int counted = read_type(self, type), measure = read_state(state)
        cdef bytearray counts = bytearray(len(order_ranks(self)) * sizeof(int64_t))
        cdef int64_t* units = <int64_t*><char*>counts
        cdef int32_t i
        for i in range(self.rank_order.used):
            units[i] = units_in_state(self, &self.rank_order.at[i], counted, measure)
        return counts

    @property
    def ranks(self):
        """Every rank in the graph, as an IdSet."""
        _guard = enter_call(self)
        return order_ranks(self)

    def _count_nodes(self, tuple constraint not None):
        _guard = enter_call(self)
        return count_allowed(self, filter_for(self, constraint))[0]

    def _count_meeting(self, type, tuple requirement not None):
        """How many vertices of a type meet a requirement, and how many there are."""
        _guard = enter_call(self)
        cdef Filter filter = filter_for(self, requirement)
        cdef int wanted = read_type(self, type)
        cdef int64_t meeting = 0, total = 0
        cdef int32_t r = WORLD
        while (r := walk(self, r, WORLD)) != NONE:
            if self.rows[r].type == wanted:
                meeting += popcount(vertices_passing(self, filter, r, self.rows[r].present))
                total += popcount(self.rows[r].present)
        return meeting, total

    def _has_device(self, type):
        _guard = enter_call(self)
        cdef int wanted = read_type(self, type)
        cdef int32_t r = WORLD
        while r != NONE and not (self.rows[r].type == wanted and is_device(self, r)):
            r = walk(self, r, WORLD)
        return r != NONE

    def _select(self, where):
        where = plain_where(where)
        _guard = enter_call(self)
        cdef Selection found = select(self, where)
        return vertices_in(self, &found.picks)

    @property
    def _roots(self):
        _guard = enter_call(self)
        return children_of(self, WORLD)

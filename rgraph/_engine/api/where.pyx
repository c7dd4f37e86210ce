# `where` arguments: from what a caller wrote to the vertices that it names.
#
# A selection may name a vertex twice, and one under another. Naming what doesn't exist is an error.

cimport cython
from cpython.unicode cimport PyUnicode_FindChar
from libc.stdint cimport int32_t, int64_t, uint64_t

from rgraph._errors import FormatError, UnknownResourceError
from rgraph._terms import MAX_DEPTH


@cython.final
@cython.internal
cdef class Glob:
    """A path with patterns in it. Compiling them runs Python code, so comes before `enter_call`."""

    cdef str path
    cdef dict tests  # by pattern: a test for names, or the FormatError to raise if it is needed

    def __repr__(self):
        return repr(self.path)


cdef Glob compile_glob(str path):
    cdef Glob glob = Glob.__new__(Glob)
    glob.path, glob.tests = path, {}
    for name in path.split("/")[:MAX_DEPTH + 1]:
        try:
            if is_pattern(name):
                glob.tests[name] = compile_pattern(name)
        except FormatError as error:
            glob.tests[name] = error
    return glob


cdef Selection select(State g, where):
    """The vertices that a result of `plain_where` names, in the order in which it names them."""
    cdef Selection found = new_selection()
    select_items(g, where, &found.picks)
    return found


cdef inline Selection select_to_change(State g, where):
    """Select, and only then mark the call as a change, since selecting may raise."""
    cdef Selection found = select(g, where)
    g.phase = CHANGING
    return found


cdef inline const Picks* select_in_place(State g, where) except NULL:
    """As `select_to_change`, but into State.named, since allocating costs as much as selecting."""
    g.named.used = 0
    select_items(g, where, &g.named)
    g.phase = CHANGING
    return &g.named


cdef inline int select_items(State g, where, Picks* picks) except -1:
    if type(where) is not list:
        return select_item(g, where, picks)
    for item in <list>where:
        select_item(g, item, picks)
    return 0


cdef inline object plain_where(where):
    """Read a `where` into an item, or a new list of them, that runs none of the caller's code."""
    if is_plain(where) or type(where) is str:
        return plain_item(where)
    if isinstance(where, (list, tuple, set, frozenset)) or getattr(where, "ndim", 0) == 1:
        return [plain_item(item) for item in where]
    return plain_item(where)


cdef inline bint is_plain(item) noexcept:
    return type(item) is int or isinstance(item, (Vertex, IdSet, Hostlist))


cdef inline object plain_item(item):
    if is_plain(item):
        return item
    if isinstance(item, str):
        text = item if type(item) is str else plain_text(item, "where")
        return compile_glob(text) if is_path(text) and is_pattern(text) else text
    if isinstance(item, range):
        return IdSet(item)
    if is_integer(item):
        return plain_integer(item, "a rank")
    raise FormatError(
        f"where: {quote(item)} is not a Vertex, a rank, an IdSet, a Hostlist, text or a flat list"
    )


cdef int select_item(State g, item, Picks* picks) except -1:
    if isinstance(item, int):
        select_rank(g, item, picks)
    elif isinstance(item, str):
        select_text(g, item, picks)
    elif isinstance(item, Glob):
        select_path(g, (<Glob>item).path, (<Glob>item).tests, picks)
    elif isinstance(item, Vertex):
        append(picks, pick_of_vertex(g, item))
    elif isinstance(item, IdSet):
        for rank in item:  # a huge set stops at its first unknown rank
            select_rank(g, rank, picks)
    else:
        seen = set()
        for name in item:
            if name not in seen and not select_host(g, name, picks):
                raise UnknownResourceError(no_host(g, name))
            seen.add(name)
    return 0


cdef str no_host(State g, str name):
    cdef int32_t r = next_named(g, name, NONE)
    hint = "" if r == NONE else f": give other vertices by path, as in {quote(path_of(g, r, 0))}"
    return f"no host {quote(name)}{hint}"


cdef VertexRef ref_of_vertex(State g, Vertex vertex) except *:
    if vertex.g is not g:
        path = path_of(vertex.g, vertex.row, vertex.bit)  # its `path` could wait for that graph
        raise UnknownResourceError(f"Vertex({path!r}) is a vertex of another graph")
    cdef VertexRef place = vertex.locate()
    if not is_present(g, place):
        raise UnknownResourceError(f"{vertex!r} has been removed")
    return place


cdef inline Pick pick_of_vertex(State g, Vertex vertex) except *:
    cdef VertexRef place = ref_of_vertex(g, vertex)
    return pick_of(g, place.row, bit_at(place.bit))


cdef tuple link_end_of(State g, end):
    """One end of a link, which is a Vertex or a Part's tag, in the form that `add_links` takes."""
    return (False, ref_of_vertex(g, end)) if isinstance(end, Vertex) else (True, end)


cdef inline int select_rank(State g, rank, Picks* picks) except -1:
    cdef int32_t r = row_of_any_rank(g, rank)
    if r == NONE:
        raise UnknownResourceError(f"no rank {quote(rank)}")
    return append(picks, pick_of(g, r, 1))


cdef int select_text(State g, str text, Picks* picks) except -1:
    cdef int32_t i
    if is_path(text):
        select_path(g, text, None, picks)
    elif text == "all":
        order_ranks(g)
        for i in range(g.rank_order.used):
            append(picks, g.rank_order.at[i])
    elif not text.strip("0123456789,-[] "):
        select_item(g, IdSet(text), picks)
    elif not select_host(g, text, picks):
        select_item(g, Hostlist(text), picks)
    return 0


cdef int select_path(State g, str path, dict tests, Picks* picks) except -1:
    """Add the vertices at a path. A name that is there is never read as a pattern.

    `tests` are those of a Glob, or None if the path has no patterns.
    """
    # The vertices that the path has reached so far are picks[first:], and each step replaces them.
    cdef int32_t i, reached, first = picks.used
    cdef Py_ssize_t end, start = 1, stop = len(path)
    if stop > 1 and path[stop - 1] == "/":
        stop -= 1
    append(picks, pick_of(g, WORLD, 1))
    while start <= stop:
        end = PyUnicode_FindChar(path, "/", start, stop, 1)
        end, reached = stop if end < 0 else end, picks.used
        select_named_children(g, picks, first, path, start, end)
        if picks.used == reached and tests and (matches := tests.get(path[start:end])) is not None:
            if isinstance(matches, FormatError):
                raise matches
            for i in range(first, reached):
                select_children(g, picks.at[i].row, matches, picks)
        if picks.used == reached:
            raise UnknownResourceError(f"no vertex {quote(path)}")
        for i in range(reached, picks.used):
            picks.at[first + i - reached] = picks.at[i]
        picks.used, start = first + picks.used - reached, end + 1
    return 0


cdef inline bint is_path(str text) except -1:
    return len(text) > 0 and text[0] == "/"


cdef inline bint is_pattern(str name) except -1:
    cdef Py_UCS4 character
    for character in name:
        if character in "*?[":
            return True
    return False


cdef object compile_pattern(str pattern):
    """A test for names. As a glob, `node[10-12]` would mean node0 to node2, so it is a list."""
    import fnmatch
    import re
    if not re.search(r"\[[^]]*(,|\d\d-|-\d\d)", pattern):
        return re.compile(fnmatch.translate(pattern)).match
    if "*" in pattern or "?" in pattern:
        raise FormatError(f"path: {quote(pattern)} mixes a list of numbers with wildcards")
    return Hostlist(pattern).__contains__


cdef int select_named_children(
    State g, Picks* picks, int32_t first, str path, Py_ssize_t start, Py_ssize_t end
) except -1:
    """Add the children of picks[first:] whose name is path[start:end].

    Outside the nodes, and with no links to follow, the table of names finds them without a scan.
    """
    cdef int32_t i, r, count = picks.used - first
    cdef int32_t listed = NONE  # the first parent whose children are in the table
    cdef set others = None if count == 1 else set()  # the rest of those parents
    for i in range(first, first + count):
        r = picks.at[i].row
        if g.links or g.rows[r].flags & (NODE | INNER) or count == 1 and has_one_child(g, r):
            scan_for_name(g, r, path, start, end, picks)
        elif listed == NONE:
            listed = r
        else:
            others.add(r)
    if listed == NONE:
        return 0
    cdef str name = path[start:end]
    cdef int32_t before = picks.used
    r = next_named(g, name, NONE)
    while r != NONE:
        if g.rows[r].parent == listed or (others and g.rows[r].parent in others):
            append(picks, pick_of(g, r, 1))
        r = next_named(g, name, r)
    cdef Picks namesakes = Picks(at=picks.at + before, used=picks.used - before, capacity=0)
    if namesakes.used > 1:  # the table has them in no fixed order, and `claim` counts twins
        sort_picks(g, &namesakes, by_graph_order)
    return 0


cdef inline bint has_one_child(State g, int32_t r) noexcept:
    return g.rows[r].first != NONE and g.rows[g.rows[r].first].next == NONE


cdef int scan_for_name(
    State g, int32_t parent, str path, Py_ssize_t start, Py_ssize_t end, Picks* picks
) except -1:
    """Add the children of one parent whose name is path[start:end]."""
    cdef int32_t r, child = g.rows[parent].first
    cdef uint64_t rest
    while child != NONE:
        r = followed(g, child)
        rest = g.rows[r].present
        while rest and not has_name(g, r, lowest(rest), path, start, end):
            rest &= rest - 1
        if rest:
            append(picks, pick_of(g, r, bit_at(lowest(rest))))
        child = g.rows[child].next
    return 0


cdef int select_children(State g, int32_t parent, matches, Picks* picks) except -1:
    cdef int32_t r, child = g.rows[parent].first
    cdef uint64_t rest, bits
    while child != NONE:
        r = followed(g, child)
        rest = bits = g.rows[r].present
        while rest:
            if not matches(name_of(g, r, lowest(rest))):
                bits &= ~bit_at(lowest(rest))
            rest &= rest - 1
        if bits:
            append(picks, pick_of(g, r, bits))
        child = g.rows[child].next
    return 0


cdef Vertex select_one(State g, where):
    cdef Selection found = select(g, where)
    cdef list vertices = list(dict.fromkeys(vertices_in(g, &found.picks)))
    if len(vertices) != 1:
        shown = shortened(repr(where[:LONGEST_QUOTE] if type(where) is list else where))
        raise UnknownResourceError(f"{shown} names {len(vertices)} vertices, not one")
    return vertices[0]


cdef Selection select_subtrees(State g, where):
    """Every vertex at or under `where`, or with None in the graph, once each, in graph order."""
    cdef Selection found = select_tops(g, where)
    add_descendants(g, &found.picks)
    return found


cdef Selection select_tops(State g, where):
    """The vertices of `where` that lie under no other of them. None gives the row above all."""
    cdef Selection found = new_selection() if where is None else select(g, where)
    if where is None:
        append(&found.picks, pick_of(g, WORLD, 0))
    keep_outermost(g, &found.picks)
    return found


cdef uint64_t vertices_in_state(State g, const Row* row, int state) noexcept:
    if state == DOWN_STATE:
        return row.present & ~up_vertices(g, row)
    if state == UP:
        return up_vertices(g, row)
    if state == ALLOCATED:
        return allocated_vertices(g, row)
    return free_vertices(g, row) if state == FREE else row.present


cdef int64_t units_in_state(State g, const Pick* pick, int type, int state) noexcept:
    if state == DOWN_STATE:
        return units_under(g, pick, type, TOTAL) - units_under(g, pick, type, UP)
    return units_under(g, pick, type, <Measure>state)


cdef list find_vertices(State g, where, type, id, state, job, property):
    """The vertices at or under `where` that pass every test that is not None, in graph order.

    `where`, `id` and `job` must have been made plain before the call began.
    """
    cdef int wanted_type = NONE if type is None else read_type(g, type)
    cdef int wanted_state = TOTAL if state is None else read_state(state)
    cdef int64_t wanted_id = id or 0
    cdef str wanted_property = None if property is None else required_text(property, "a property")
    cdef Selection found = select_subtrees(g, where)
    cdef int32_t i, holder = NONE if job is None else job_index_of(g, job)
    cdef Pick* pick
    cdef const Row* row
    for i in range(found.picks.used):
        pick = &found.picks.at[i]
        row = &g.rows[pick.row]
        is_wanted_type = wanted_type in (NONE, row.type)
        pick.bits &= vertices_in_state(g, row, wanted_state) if is_wanted_type else 0
        if id is not None:
            pick.bits &= bit_at(wanted_id - row.id) if 0 <= wanted_id - row.id < 64 else 0
        if holder != NONE:
            pick.bits &= vertices_used_by(g, pick.row, holder)
        if wanted_property is not None:
            pick.bits = vertices_with_property(g, pick.row, pick.bits, wanted_property)
    return vertices_in(g, &found.picks)


cdef uint64_t vertices_with_property(State g, int32_t r, uint64_t bits, str wanted) except? 0:
    cdef uint64_t rest = bits
    while rest:
        if not has_property(properties_of(g, r, lowest(rest)), wanted):
            bits &= ~bit_at(lowest(rest))
        rest &= rest - 1
    return bits

# Links: edges to a vertex besides the one from its parent, in containment or another subsystem.
#
# No subsystem has a cycle, and its paths are bounded in length and number, so walks that follow
# links end soon.

from libc.stdint cimport int32_t

from rgraph._errors import FormatError
from rgraph._terms import MAX_DEPTH


cdef enum:
    MAX_PATHS = 1 << 22  # to all the targets of links together


cdef int add_links(State g, list links, dict tagged) except -1:
    """Add (parent, child, subsystem) edges. It may raise half-way, so needs a transaction.

    Each end is (True, a key of `tagged`), or (False, the VertexRef of a vertex).
    """
    cdef list added = [insert_link(g, edge) for edge in new_edges(g, links, tagged)]
    cdef dict by_target = {}
    cdef int32_t link
    for link in added:
        by_target.setdefault(g.rows[link].id, []).append(link)
    for target, more in by_target.items():
        set_item(g, g.links, target, (*g.links.get(target, ()), *more))
    check_paths(g)
    return notice_second_parents(g)


cdef list new_edges(State g, list links, dict tagged):
    """(parent's row, child's row, subsystem) for each link that is not there already.

    An end that shares a PACKED row is given a row of its own.
    """
    cdef dict parents = {}
    cdef list edges = []
    cdef int32_t above, below
    for parent, child, name in links:
        subsystem = required_text(name, "a subsystem")
        above, below = link_end(g, parent, tagged), link_end(g, child, tagged)
        if g.rows[above].flags & POOL:
            raise FormatError(f"{path_of(g, above, 0)} is divisible, and has a child")
        if (below, subsystem) not in parents:
            parents[below, subsystem] = set(parents_of(g, below, subsystem))
        if above not in parents[below, subsystem]:
            parents[below, subsystem].add(above)
            edges.append((above, below, subsystem))
    return edges


cdef int32_t insert_link(State g, tuple edge) except -1:
    """Insert the LINK row for an edge from `new_edges`. The caller enters it in State.links."""
    cdef Row row = blank_row()
    row.parent, row.id, subsystem = edge
    kind = intern_kind(g, ("", "", "", subsystem, False, False, "", 0))
    row.profile = new_profile(g, kind, size=0, properties=0)
    row.flags = LINK | FOREIGN * (subsystem != CONTAINMENT)
    add_flags(g, row.parent, GROUPS)
    return insert_row(g, row, name=None)


cdef int32_t link_end(State g, tuple end, dict tagged) except -1:
    """The row for one end of a link, in either form that `add_links` takes."""
    is_tag, key = end
    if not is_tag:
        return own_row(g, key)
    if key not in tagged:
        raise FormatError(f"a link names {quote(key)}, which is not in the graph")
    return tagged[key]


cdef int remove_links(State g, int32_t target, set links) except -1:
    """Remove some of the LINK rows that lead to `target`."""
    set_item(g, g.links, target, tuple([link for link in g.links[target] if link not in links]))
    if not g.links[target]:
        delete_item(g, g.links, target)
    for link in links:
        retire_row(g, link)
    return 0


cdef int notice_second_parents(State g) except -1:
    """Work out afresh whether any link is in the containment subsystem."""
    cdef int32_t link
    cdef bint has_any = False
    for links in g.links.values():
        for link in links:
            has_any |= not g.rows[link].flags & FOREIGN
    return set_has_second_parents(g, has_any)


cdef int set_has_second_parents(State g, bint has_any) except -1:
    if has_any != g.has_second_parents:
        log_event(g, SECOND_PARENTS_CHANGED, NONE)
        g.has_second_parents = has_any
        change_schema(g)
    return 0


cdef list parents_of(State g, int32_t r, str subsystem):
    """The rows that have an edge to a row in one subsystem, with its real parent first."""
    cdef int32_t edge
    cdef list parents = []
    for edge in (r, *g.links.get(r, ())):
        if r != WORLD and kind_of(g, edge).subsystem == subsystem:
            parents.append(g.rows[edge].parent)
    return parents


cdef int check_paths(State g) except -1:
    """Raise FormatError if links make a cycle, too long a path, or too many paths."""
    cdef dict known = {}
    paths = 0
    for target, links in g.links.items():
        for subsystem in {kind_of(g, link).subsystem for link in links}:
            paths += paths_to(g, target, subsystem, climbed=1, known=known)[0]
    if paths > MAX_PATHS:
        raise FormatError(f"second parents make more than {MAX_PATHS} paths")
    return 0


cdef tuple paths_to(State g, int32_t r, str subsystem, int climbed, dict known):
    """How many paths of a subsystem lead to a row, and the length of the longest.

    `climbed` counts the steps taken upwards so far, and `known` has the answers found so far.
    """
    if (r, subsystem) not in known and climbed <= MAX_DEPTH:
        paths, longest = 0, 0
        for parent in parents_of(g, r, subsystem):
            more, length = paths_to(g, parent, subsystem, climbed + 1, known)
            paths, longest = paths + more, max(longest, length)
        known[r, subsystem] = max(paths, 1), longest + 1
    if climbed > MAX_DEPTH or known[r, subsystem][1] > MAX_DEPTH:
        raise FormatError(
            f"{path_of(g, r, 0)} is in a cycle of {subsystem} edges, or over {MAX_DEPTH} deep"
        )
    return known[r, subsystem]


cdef dict paths_of(State g, int32_t r, int bit):
    """A vertex's first path in each of its subsystems."""
    cdef dict paths = {}
    cdef int32_t edge, above
    for edge in (r, *g.links.get(r, ())):
        subsystem = kind_of(g, edge).subsystem
        if subsystem not in paths:
            path, above = f"/{name_of(g, r, bit)}", g.rows[edge].parent
            while above != WORLD:
                path = f"/{name_of(g, above, 0)}{path}"
                above = (parents_of(g, above, subsystem) or [WORLD])[0]
            paths[subsystem] = path
    return paths

# An allocation's picks as plain data, in the forms that the writers, `claim` and `diff` work from.

from libc.stdint cimport int32_t, int64_t, uint64_t

from rgraph._terms import LITE_TYPES


cdef list r_lite(Allocation allocation):
    """(cores, GPUs, ranks) for each group of ranks with the same ids. The first two are text."""
    cdef State g = allocation.g
    cdef RankedPicks ranked = in_rank_order(g, named_picks(allocation))
    cdef Selection tops = ranked_tops(allocation, ranked)
    cdef list entries = []
    cdef dict groups = None  # each entry's ranks by its ids; made only if two ranks differ
    cdef IdSet ranks = None
    cdef int32_t i, previous = 0, first = 0, end = 0
    cdef int64_t rank
    for i in range(tops.picks.used):
        rank, previous, first = g.rows[tops.picks.at[i].row].rank, first, end
        while end < ranked.used and ranked.at[end].rank == rank:
            end += 1
        if ranks is None or not has_same_ids(ranked.at, previous, first, end):
            ranks, ids = new_idset(), lite_ids(ranked.at, first, end)
            if entries and groups is None:
                groups = {entries[0][:2]: entries[0][2]}
            known = ranks if groups is None else groups.setdefault(ids, ranks)
            if known is ranks:
                entries.append((ids[0], ids[1], ranks))
            ranks = known
        extend_idset(ranks, rank, rank)
    return entries


cdef bint has_same_ids(const RankedPick* picks, int32_t one, int32_t other, int32_t end) noexcept:
    """Whether picks[one:other] and picks[other:end] have the same types and ids, pick for pick."""
    cdef int32_t i, step = other - one
    if end - other != step:
        return False
    for i in range(one, other):
        if picks[i].bits != picks[i + step].bits or picks[i].id != picks[i + step].id:
            return False
        if picks[i].lite_type != picks[i + step].lite_type:
            return False
    return True


cdef tuple lite_ids(const RankedPick* picks, int32_t first, int32_t end):
    """The text of the cores' ids and of the GPUs' in picks[first:end]."""
    cdef IdRanges ranges = IdRanges.__new__(IdRanges)
    cdef int32_t i
    cdef int lite_type
    for lite_type in range(2):
        for i in range(first, end):
            if picks[i].lite_type == lite_type:
                ranges.add_bits(lite_type, picks[i].id, picks[i].bits)
    ranges.sort()
    return ranges.text_of(0), ranges.text_of(1)


cdef bint fits_r_lite(State g, const Picks* picks) except -1:
    """Whether R_lite describes these picks in full.

    It lists only cores and GPUs, and a reader takes a node that has all of them listed as held.
    """
    cdef list lite = [read_type(g, type) for type in LITE_TYPES]
    cdef dict listed = {}
    cdef set held = set(), unlisted = set()
    cdef Pick pick
    cdef int32_t node
    for pick in picks.at[:picks.used]:
        node = enclosing(g, pick.row, NODE)
        if not picked_vertices(g, &pick):
            continue
        if pick.fraction:
            return False
        if pick.row == node:
            held.add(node)
        elif pick.type in lite and node != NONE and not is_pooled(g, &g.rows[pick.row]):
            listed[node] = listed.get(node, 0) + popcount(pick.bits)
        else:
            unlisted.add(node)
    for node in held.union(listed):
        pick = pick_of(g, node, 1)
        if not ids_tell_apart(g, node, lite):
            return False
        existing = sum([units_under(g, &pick, type, TOTAL) for type in lite])
        if listed.get(node, 0) < existing:
            if node in held:
                return False
        elif node not in held and has_other_leaves(g, node, lite):
            return False
    return unlisted <= held


cdef bint ids_tell_apart(State g, int32_t node, list types) except -1:
    """Whether each vertex of these types in a node has an id, and one of its own."""
    cdef IdRanges ranges = IdRanges.__new__(IdRanges)
    cdef int32_t i, r = walk(g, node, node)
    while r != NONE:
        if g.rows[r].type in types:
            if g.rows[r].id < 0 and g.rows[r].present & 1:
                return False
            ranges.add_bits(g.rows[r].type, g.rows[r].id, g.rows[r].present)
        r = walk(g, r, node)
    ranges.sort()
    for i in range(1, ranges.used):
        if ranges.at[i].key == ranges.at[i - 1].key and ranges.at[i].first <= ranges.at[i - 1].last:
            return False
    return True


cdef bint has_other_leaves(State g, int32_t node, list types) except -1:
    """Whether a node has a childless vertex that is of none of these types."""
    cdef int32_t r = walk(g, node, node)
    while r != NONE and (g.rows[r].first != NONE or g.rows[r].type in types):
        r = walk(g, r, node)
    return r != NONE


cdef bint is_flat(State g, const Picks* picks) noexcept:
    """Whether each path is at most a cluster, a node and a leaf, as R alone can say."""
    cdef Pick pick
    for pick in picks.at[:picks.used]:
        if picked_vertices(g, &pick):
            if depth_of(g.rows, pick.row) > (2 if g.rows[pick.row].flags & NODE else 3):
                return False
    return True


cdef dict ranks_by_property(State g, Selection tops):
    """Those that start with `+` describe this instance, and are not passed on to a job."""
    cdef dict found = {}
    cdef Pick pick
    for pick in tops.picks.at[:tops.picks.used]:
        if not profile_of(g, &g.rows[pick.row]).properties:
            continue
        for name in properties_of(g, pick.row, 0):
            if (<str>name).startswith("+"):
                continue
            if name not in found:
                found[name] = new_idset()
            extend_idset(found[name], g.rows[pick.row].rank, g.rows[pick.row].rank)
    return found


cdef list holdings(State g, Selection held):
    """(path, rank or -1, type, units, is debt, is implicit) for each vertex and debt.

    A debt has the path of its node.
    """
    cdef list found = []
    cdef Pick pick
    cdef uint64_t bits
    for pick in held.picks.at[:held.picks.used]:
        bits = 1 if pick.flags & DEBT else picked_vertices(g, &pick)
        folder = path_of(g, g.rows[pick.row].parent, 0)
        details = (
            -1 if g.rows[pick.row].rank == NO_RANK else <int64_t>g.rows[pick.row].rank,
            g.type_names[pick.type],
            units_of_each(g, &pick),
            pick.flags & DEBT != 0,
            pick.flags & IMPLICIT != 0,
        )
        found += [(f"{folder}/{name}", *details) for name in names_of(g, pick.row, bits)]
    return found


cdef dict leaves_by_rank(State g, Selection held):
    """(type, folder, names, units of each) for each row with no children, fraction and debt.

    Paths start below the rank's top vertex, whose own name is "". A debt has no names.
    """
    cdef dict leaves = {}
    cdef Pick pick
    cdef int32_t top
    cdef uint64_t bits
    for pick in held.picks.at[:held.picks.used]:
        bits = picked_vertices(g, &pick)
        is_leaf = bits != 0 and (g.rows[pick.row].first == NONE or pick.fraction)
        if is_leaf or pick.flags & DEBT:
            rank = None if g.rows[pick.row].rank == NO_RANK else g.rows[pick.row].rank
            top = WORLD if rank is None else enclosing(g, pick.row, RANKED)
            if pick.row == top:
                folder, names = "", [""] if bits else []
            else:
                folder, names = folder_of(g, pick.row, top), names_of(g, pick.row, bits)
            leaves.setdefault(rank, []).append(
                (g.type_names[pick.type], folder, tuple(names), units_of_each(g, &pick))
            )
    return leaves


cdef str folder_of(State g, int32_t r, int32_t top):
    """The names between an ancestor and a row, each followed by a slash."""
    r = g.rows[r].parent
    return "" if r == top else f"{folder_of(g, r, top)}{name_of(g, r, 0)}/"


cdef list outline(State g, Selection held):
    """(vertex, depth, amount, exclusive) for the picks and the vertices that lead to them."""
    cdef dict picks = {}  # by row, the indexes of its picks
    cdef dict ways = {}  # by row, the link that the match reached it through
    cdef dict children = {}
    cdef list lines = []
    cdef set reached = set()
    cdef Pick pick
    cdef int32_t i, r, edge
    for i in range(held.picks.used):
        pick = held.picks.at[i]
        if g.rows[pick.row].flags & LINK:
            ways.setdefault(g.rows[pick.row].id, pick.row)
        elif not pick.flags & DEBT:
            picks.setdefault(pick.row, []).append(i)
    for r in picks:
        while r != WORLD and r not in reached:
            reached.add(r)
            edge = ways.get(r, r)
            siblings = children.setdefault(g.rows[edge].parent, [])
            siblings.append((g.rows[edge].serial, g.rows[r].id, r))
            r = g.rows[edge].parent
    cdef list pending = [(WORLD, -1)]
    cdef uint64_t rest
    while pending:
        r, depth = pending.pop()
        if r in picks:
            amounts = []
            for i in picks[r]:
                pick = held.picks.at[i]
                rest = picked_vertices(g, &pick)
                while rest:
                    amounts.append((lowest(rest), units_of_each(g, &pick)))
                    rest &= rest - 1
            for bit, units in sorted(amounts):
                lines.append((vertex_at(g, r, bit, is_frozen=True), depth, units, True))
        elif r != WORLD:
            lines.append((vertex_at(g, r, 0, is_frozen=True), depth, size_of(g, r), False))
        pending += [(child[2], depth + 1) for child in sorted(children.get(r, ()), reverse=True)]
    return lines

# Sharing a gang out by the caller's array of scores, once `count_room` has counted its room.
#
# A member scores the mean of the ranks that it is on, and a layout the sum of its members. What a
# domain offers is a list of runs, the best first: (minus each member's score, where they would go,
# how many). Its runs are its children's, merged and then regrouped into whole slices, so the first
# so many members of them are the best that it can do.

cimport cython
from libc.stdint cimport int32_t, int64_t


@cython.final
@cython.internal
cdef class Layout:
    """The best places for a gang in one domain."""

    cdef Plan plan
    cdef DomainTree tree
    cdef int32_t leaders_cell  # or NONE
    cdef set left_out  # domains that it may not use, so as to keep to few of the preferred type
    cdef dict runs  # by domain that is no cell, its children's runs
    cdef double score


cdef Shares share_by_score(Search s, Plan plan, DomainTree t, int32_t top, int32_t tightest):
    """The cells' shares, in graph order, in the best domain that is as close-knit as `tightest`.

    That is at or under the row `top`.
    """
    cdef bint leads = plan.gang.leader is not None
    cdef Layout layout, best = None
    cdef Shares cells = new_shares()
    cdef int32_t d, chosen = NONE, first = 0 if top == WORLD else domain_of_row(s.graph, t, top)
    for d in range(first, t.domains[first].end):
        if t.domains[d].steps != t.domains[tightest].steps or not may_take_all(t, d):
            continue
        if not has_room(s, t, d, plan.gang.count, leads):
            continue
        layout = lay_out(s, plan, t, d, keeps_close=True) or lay_out(s, plan, t, d, False)
        if layout is None or best is not None and layout.score < best.score:
            continue
        if best is not None and layout.score == best.score:
            if not ranks_before(tightness(s, t, d, leads), tightness(s, t, chosen, leads)):
                continue
        best, chosen = layout, d
    if best is None:
        return share_by_room(s, plan, t, tightest)
    share_runs(best, chosen, plan.gang.count, cells)
    cells.sort()
    return cells


cdef Layout lay_out(Search s, Plan plan, DomainTree t, int32_t d, bint keeps_close):
    """A gang's layout in a domain, or None if that comes out short."""
    cdef Layout layout = Layout.__new__(Layout)
    cdef int64_t members, wanted = plan.gang.count
    cdef double penalty
    layout.plan, layout.tree, layout.leaders_cell = plan, t, NONE
    layout.left_out, layout.runs = set(), {}
    if keeps_close and 0 < t.domains[d].steps < FAR:
        keep_to_fewest(s, layout, d)
    if plan.gang.leader is not None and not place_leader(s, layout, d):
        return None
    for penalty, _, members in runs_of(s, layout, d):
        layout.score -= penalty * min(members, wanted)
        wanted -= min(members, wanted)
    return None if wanted else layout


cdef int keep_to_fewest(Search s, Layout layout, int32_t top) except -1:
    """Leave out all but the fewest domains of the preferred type that can hold the gang.

    It starts from the roomiest. Then each, the best first, takes the place of the smallest that is
    not yet settled, if enough room is left.
    """
    cdef DomainTree t = layout.tree
    cdef list by_score = [], by_room = [], unsettled = [], runs
    cdef int64_t spare = -layout.plan.gang.count
    cdef int32_t d = top
    if layout.plan.gang.leader is not None:
        spare -= s.rooms[top].inside - s.rooms_with_leader[top].inside
    while d < t.domains[top].end:
        if t.domains[d].steps == 0 and (runs := runs_of(s, layout, d)):
            by_score.append((sum([run[0] * run[2] for run in runs]) / members_of(runs), d))
            by_room.append((-room_of(s, t, d), d))
        d = d + 1 if t.domains[d].steps else t.domains[d].end
    for _, d in sorted(by_room):
        if spare < 0:
            spare += room_of(s, t, d)
            unsettled.append(d)
    cdef set kept = set(unsettled), settled = set()
    for _, d in sorted(by_score) if spare >= 0 else ():
        while unsettled and unsettled[-1] in settled:
            unsettled.pop()
        if d not in kept and unsettled and spare + room_of(s, t, d) >= room_of(s, t, unsettled[-1]):
            spare += room_of(s, t, d) - room_of(s, t, unsettled[-1])
            kept.remove(unsettled.pop())
        elif d not in kept:
            layout.left_out.add(d)
        settled.add(d)
    return 0


cdef int64_t members_of(list runs) except -1:
    return sum([run[2] for run in runs])


cdef bint place_leader(Search s, Layout layout, int32_t top) except -1:
    """Give the leader the best cell that leaves room for the members. False if there is none."""
    cdef DomainTree t = layout.tree
    cdef int32_t d = top, before = s.picks.used
    cdef double score
    while d < t.domains[top].end:
        if d in layout.left_out or not leader_fits(s, d):
            d = t.domains[d].end
            continue
        if t.domains[d].flags & CELL and room_beside_leader(s, t, d, top) >= layout.plan.gang.count:
            if cut_member(s, layout.plan.gang.leader, t.domains[d].row):
                score = score_of_picks(s, before)
                unwind(s, before)
                if layout.leaders_cell == NONE or score > layout.score:
                    layout.leaders_cell, layout.score = d, score
        d += 1
    return layout.leaders_cell != NONE


cdef int64_t room_beside_leader(Search s, DomainTree t, int32_t cell, int32_t top) noexcept:
    """The room that a domain has, in whole slices, with the leader in one of its cells."""
    cdef int64_t room = in_slices(t, cell, s.rooms_with_leader[cell].inside)
    cdef int32_t parent, d = cell
    while d != top:
        parent = t.domains[d].parent
        room, d = in_slices(t, parent, s.rooms[parent].inside - room_of(s, t, d) + room), parent
    return room


cdef list runs_of(Search s, Layout layout, int32_t d):
    """The runs that a domain offers its parent, for no more members than it could be given."""
    cdef DomainTree t = layout.tree
    cdef list runs = []
    cdef int32_t child = d + 1
    cdef int pending = t.domains[d].pending
    if t.domains[d].flags & CELL:
        runs = runs_of_cell(s, layout, d)
    else:
        while child < t.domains[d].end:
            if s.rooms[child].inside and child not in layout.left_out:
                runs += runs_of(s, layout, child)
            child = t.domains[child].end
        runs.sort()
        layout.runs[d] = runs
    cdef int64_t most = members_admitted(s, layout.plan, t.domains[d].row)
    most = min(most - (d <= layout.leaders_cell < t.domains[d].end), layout.plan.gang.count)
    return regrouped(runs, d, t.sizes[lowest(pending)] if pending else 1, most)


cdef list runs_of_cell(Search s, Layout layout, int32_t d):
    """A cell's runs. In one that is larger than a node, members are cut to see what they score."""
    cdef int32_t first, r = layout.tree.domains[d].row, before = s.picks.used
    cdef bint leads = d == layout.leaders_cell
    cdef int64_t room = min(counts_of(s, d, leads).inside, layout.plan.gang.count)
    cdef list runs = []
    if s.rows[r].flags & (NODE | INNER):
        return [(-s.scores[enclosing(s.graph, r, RANKED)], d, room)]
    if leads:
        cut_member(s, layout.plan.gang.leader, r)
    first = s.picks.used
    while len(runs) < room and cut_member(s, layout.plan, r):
        runs.append((-score_of_picks(s, first), d, 1))
        first = s.picks.used
    unwind(s, before)
    runs.sort()
    return runs


cdef double score_of_picks(Search s, int32_t first) except? -1:
    """The mean score of the ranks of the picks from `first` on, or 0 if they have none."""
    cdef set tops = set()
    cdef double total = 0
    cdef int32_t i, r
    for i in range(first, s.picks.used):
        r = s.picks.at[i].row
        if r != NONE and (r := enclosing(s.graph, r, RANKED)) != NONE and r not in tops:
            tops.add(r)
            total += s.scores[r]
    return total / max(len(tops), 1)


cdef list regrouped(list runs, int32_t d, int64_t size, int64_t most):
    """The first `most` members of some runs, as domain `d`'s, in whole slices of a size."""
    cdef list whole = []
    cdef int64_t members, taken, begun = 0  # the members of a slice that is not yet full
    cdef double penalty, total = 0
    for penalty, _, members in runs:
        if not most:
            break
        members = min(members, most)
        most -= members
        if begun:
            taken = min(members, size - begun)
            begun, total, members = begun + taken, total + penalty * taken, members - taken
            if begun < size:
                continue
            whole.append((total / size, d, size))
        begun = members % size
        total = penalty * begun
        if members > begun:
            whole.append((penalty, d, members - begun))
    return whole


cdef int share_runs(Layout layout, int32_t d, int64_t count, Shares cells) except -1:
    """Pass a domain's best `count` members, and the leader if it is there, down to its cells."""
    cdef DomainTree t = layout.tree
    cdef dict shares = {}
    cdef int64_t members
    cdef int32_t child = layout.leaders_cell
    if t.domains[d].flags & CELL:
        return cells.add(Share(domain=d, members=count, has_leader=d == child))
    if d < child < t.domains[d].end:
        while t.domains[child].parent != d:
            child = t.domains[child].parent
        shares[child] = 0
    for _, child, members in layout.runs[d] if count else ():
        shares[child] = shares.get(child, 0) + min(members, count)
        count -= members
        if count <= 0:
            break
    for child, members in shares.items():
        share_runs(layout, child, members, cells)
    return 0

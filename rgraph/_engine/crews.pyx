# A gang that has been placed: its members, repairing it, and dividing a claim among them.
#
# Each hold of a gang carries its member's number, from 1, so releases, removals and copies keep
# the members apart unawares. The Crew has the little that holds can't say.

cimport cython
from libc.stdint cimport int32_t

from rgraph._errors import FormatError
from rgraph._quoting import quote


@cython.final
@cython.internal
cdef class Crew:
    """Never changed, so copies of a graph share it."""

    cdef Query query
    cdef IdSet lost  # the numbers of the members that have had resources removed
    cdef bint whole_nodes


cdef Crew new_crew(Query query, IdSet lost, bint whole_nodes):
    cdef Crew crew = Crew.__new__(Crew)
    crew.query, crew.lost, crew.whole_nodes = query, lost, whole_nodes
    return crew


cdef int32_t size_of(Query query) except -1:
    return query._grouping.members + (query._grouping.leader is not None)


cdef int note_loss(State g, int32_t j, int32_t number) except -1:
    cdef Crew crew = g.crews[j]
    g.crews[j] = new_crew(crew.query, crew.lost | IdSet(number), crew.whole_nodes)
    return 0


cdef list picks_by_member(const Picks* picks, Crew crew):
    """A Selection for each number. Number 0 has what is no member's."""
    cdef list members = [new_selection() for _ in range(1 + size_of(crew.query))]
    cdef Pick pick
    for pick in picks.at[:picks.used]:
        append(&(<Selection>members[pick.member]).picks, pick)
    return members


cdef list parts_of(Allocation whole):
    """The same, as Allocations."""
    cdef Job record = whole.record
    cdef Selection member
    cdef list members = []
    record.slots = 0
    for member in picks_by_member(&whole.picks, whole.crew):
        members.append(new_allocation(whole.g, whole.job, &record, &member.picks))
    return members


cdef Allocation repair_job(State g, int32_t j):
    cdef Crew crew = g.crews.get(j)
    cdef Selection held = holds_of(g, j)
    cdef Pick pick
    cdef int32_t after, h = g.job_table[j].holds
    cdef bint is_mended = False
    if crew is None:
        raise FormatError(f"job {quote(g.job_ids[j])} is not a gang")
    cdef Plan plan = plan_for(g, crew.query)
    cdef set broken = set(crew.lost)
    for pick in held.picks.at[:held.picks.used]:
        if pick.member and picked_vertices(g, &pick) & ~up_vertices(&g.rows[pick.row]):
            broken.add(pick.member)
    if not broken:
        return allocation_of(g, j)
    cdef dict survivors = {
        pick.member: pick.row
        for pick in held.picks.at[:held.picks.used]
        if pick.member and pick.bits and pick.member not in broken
    }
    while h != NONE:
        after = g.holds[h].next_of_job
        if g.holds[h].pick.member in broken:
            give_back(g, h)
        h = after
    try:
        is_mended = find_replacements(g, plan, j, crew, sorted(broken), survivors)
    finally:
        if not is_mended:
            unwind(g, 0)
            for pick in held.picks.at[:held.picks.used]:
                if pick.member in broken:
                    add_hold(g, j, pick)
            g.creditors.clear()
    if not is_mended:
        return None
    for pick in g.search.picks.at[:keep_members(g)]:
        add_hold(g, j, pick)
    g.job_table[j].damaged = g.job_table[j].lost_rank = False
    g.crews[j] = new_crew(crew.query, new_idset(), crew.whole_nodes)
    settle_debts(g)
    return allocation_of(g, j)


cdef bint find_replacements(
    State g, Plan plan, int32_t j, Crew crew, list broken, dict survivors
) except -1:
    """`survivors` maps each one's number to a row of its.

    The smallest slices go first. They have no choice of domain, and whatever they take there leaves
    as much room for the larger ones as anything else would.
    """
    cdef Formation gang = plan.gang
    cdef Territory t = widest_territory(g, gang)
    cdef const Job* job = &g.job_table[j]
    cdef Policy policy = g.default_policy
    cdef double start = max(expected_start(job), g.clock)
    cdef int first = 1 + (gang.leader is not None), layer
    cdef bint leads = first == 2 and broken[0] == 1
    cdef dict pinned, waiting
    cdef int32_t d
    policy.whole_nodes = crew.whole_nodes
    set_view(g, AT_PRESENT if start == g.clock else IN_FUTURE, start, expected_end(g, job))
    begin_search(g, plan, policy)
    if len(broken) == size_of(crew.query):
        return seat_gang(g, plan)
    cdef set wanted = set(broken)
    cdef dict places = {number: domain_around(g, t, r) for number, r in survivors.items()}
    broken = broken[leads:]
    for layer in reversed(range(t.layers)):
        size, waiting = t.sizes[layer], {}
        pinned = {(n - first) // size: d for n, d in places.items() if n >= first}
        for number in broken:
            d = pinned.get((number - first) // size, NONE)
            waiting.setdefault(d if d == NONE else domain_of_layer(t, d, layer), []).append(number)
        loose = sorted({(number - first) // size for number in waiting.pop(NONE, ())})
        broken = [first + slice * size + i for slice in loose for i in range(size)]
        for d, numbers in waiting.items():
            if not refill(g, plan, t, d, [n * (n in wanted) for n in numbers]):
                return False
    numbers = [n * (n in wanted) for n in broken]
    return not (numbers or leads) or refill_near(g, plan, t, places, numbers, leads)


cdef bint refill(State g, Plan plan, Territory t, int32_t d, list numbers) except -1:
    """Seat members in the domain of their slice. Number 0 pads it, for one that was released."""
    survey(g, plan, t, d, False)
    if t.domains[d].room.inside < len(numbers):
        return False
    cdef Selection cells = new_selection()
    hand_on(g, t, Pick(len(numbers), d, 0, 0, False), plan.gang, cells)
    sort_items(cells.picks.at, cells.picks.used, sizeof(Pick), by_domain)
    return seat_members(g, plan, t, cells, numbers)


cdef bint refill_near(
    State g, Plan plan, Territory t, dict places, list numbers, bint leads
) except -1:
    """Seat whole slices in the lowest domain that has every survivor and enough room."""
    cdef int32_t d = 0, last
    if not places:
        survey(g, plan, t, 0, leads)
        d = tightest_domain(t, len(numbers), leads)
    else:
        d, last = min(places.values()), max(places.values())
        while t.domains[d].end <= last:
            d = t.domains[d].parent
        survey(g, plan, t, domain_of_layer(t, d, NONE), leads)
        while d != NONE and not has_room(t, d, len(numbers), leads):
            d = NONE if t.domains[d].flags & REGION else t.domains[d].parent
    if d == NONE:
        return False
    cdef Selection shares = one_share(d, len(numbers), leads)
    shares = share_out(g, t, shares, len(numbers), leads, plan.gang)
    return seat_members(g, plan, t, shares, numbers)

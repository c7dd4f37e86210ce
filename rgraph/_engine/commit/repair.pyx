# A gang that has been placed: its members, and repairing it.
#
# Each hold of a gang carries its member's number, from 1, so releases, removals and copies keep
# the members apart unawares. The Crew has the little that holds can't say.

cimport cython
from libc.stdint cimport int32_t

from rgraph._errors import FormatError
from rgraph._quoting import quote

cdef tuple ANYWHERE = ()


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
    for pick in g.search.picks.at[:keep_picks(g, False)]:
        add_hold(g, j, pick)
    g.job_table[j].damaged = g.job_table[j].lost_rank = False
    g.crews[j] = new_crew(crew.query, new_idset(), crew.whole_nodes)
    settle_debts(g)
    return allocation_of(g, j)


cdef bint find_replacements(
    State g, Plan plan, int32_t j, Crew crew, list broken, dict survivors
) except -1:
    """`survivors` maps each one's number to a row of its."""
    cdef Territory t = widest_territory(g, plan.gang)
    cdef const Job* job = &g.job_table[j]
    cdef Policy policy = g.default_policy
    cdef double start = max(expected_start(job), g.clock)
    cdef int first = 1 + (plan.gang.leader is not None)
    cdef bint leads = first == 2 and broken[0] == 1
    policy.whole_nodes = crew.whole_nodes
    set_view(g, AT_PRESENT if start == g.clock else IN_FUTURE, start, expected_end(g, job))
    begin_search(g, plan, policy)
    if len(broken) == size_of(crew.query):
        return seat_gang(g, plan)
    cdef dict places = {number: domain_around(g, t, r) for number, r in survivors.items()}
    cdef dict vacancies = vacancies_by_domain(t, places, broken[leads:], first)
    if refill_all(g, plan, t, places, vacancies, ANYWHERE if leads else None):
        return True
    if not (leads and refill_all(g, plan, t, places, vacancies, None)):
        return False
    unwind(g, 0)  # the members fit, so they may have taken the leader's only place
    for key, numbers in vacancies.items():
        if key != ANYWHERE and has_vacancies(g, plan, t, key[1], len(numbers), True):
            if refill_all(g, plan, t, places, vacancies, key):
                return True
    return False


cdef dict vacancies_by_domain(Territory t, dict places, list broken, int first):
    """The members that survivors tie to each (layer, domain), and last those that may go ANYWHERE.

    Smaller slices come first. They have no choice of domain, and whatever they take there leaves as
    much room for the larger ones as anything else would. A slice with no survivor moves whole, with
    the number 0 for each member that has been released.
    """
    cdef dict vacancies = {}, anchors
    cdef set wanted = set(broken), adrift
    cdef int layer, outer
    cdef int32_t d
    for layer in reversed(range(t.layers)):
        size, adrift = t.sizes[layer], set()
        anchors = {(n - first) // size: d for n, d in places.items() if n >= first}
        for number in broken:
            if (d := anchors.get((number - first) // size, NONE)) == NONE:
                adrift.add((number - first) // size)
                continue
            # A larger slice's type may be the deeper one.
            d = max([domain_of_layer(t, d, outer) for outer in range(layer + 1)])
            vacancies.setdefault((layer, d), []).append(number * (number in wanted))
        broken = [first + slice * size + i for slice in sorted(adrift) for i in range(size)]
    vacancies[ANYWHERE] = [number * (number in wanted) for number in broken]
    return vacancies


cdef bint refill_all(
    State g, Plan plan, Territory t, dict places, dict vacancies, tuple leaders
) except -1:
    """The leader goes with the vacancies at the key `leaders`. Leaves nothing when it fails."""
    cdef bint is_filled
    for key, numbers in vacancies.items():
        if key == ANYWHERE:
            is_filled = refill_near(g, plan, t, places, numbers, key == leaders)
        else:
            is_filled = refill(g, plan, t, key[1], numbers, key == leaders)
        if not is_filled:
            unwind(g, 0)
            return False
    return True


cdef bint has_vacancies(
    State g, Plan plan, Territory t, int32_t d, int32_t count, bint leads
) except -1:
    """As `has_room`, for members whose slices have their domain already."""
    survey(g, plan, t, d, leads)
    if leads and not t.domains[d].flags & LEADS:
        return False
    return counts_of(t, d, leads).inside >= count


cdef bint refill(State g, Plan plan, Territory t, int32_t d, list numbers, bint leads) except -1:
    """Seat members in the domain of their slice."""
    if not has_vacancies(g, plan, t, d, len(numbers), leads):
        return False
    cdef Selection cells = new_selection()
    hand_on(g, t, Pick(len(numbers), d, 0, 0, leads), plan.gang, cells)
    sort_items(cells.picks.at, cells.picks.used, sizeof(Pick), by_domain)
    return seat_members(g, plan, t, cells, numbers)


cdef bint refill_near(
    State g, Plan plan, Territory t, dict places, list numbers, bint leads
) except -1:
    """Seat whole slices in the lowest domain that has every survivor and enough room."""
    cdef int32_t d = 0, last
    if not (numbers or leads):
        return True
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

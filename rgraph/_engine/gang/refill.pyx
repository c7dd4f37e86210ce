# Finding new places for the broken members of a gang, near those that survive.

from libc.stdint cimport int32_t

cdef tuple ANYWHERE = ()


cdef bint find_replacements(
    Search s, Plan plan, int32_t j, PlacedGang placed, list broken, dict survivors
) except -1:
    """`survivors` maps each one's number to a row of its."""
    cdef DomainTree t = widest_domain_tree(s.graph, plan.gang)
    cdef const Job* job = &s.graph.job_table[j]
    cdef Policy policy = s.graph.default_policy
    cdef double start = max(expected_start(job), s.graph.clock)
    cdef int first = 1 + (plan.gang.leader is not None)
    cdef bint leads = first == 2 and broken[0] == 1
    policy.whole_nodes = placed.whole_nodes
    set_view(s, AT_PRESENT if start == s.graph.clock else IN_FUTURE, start, expected_end(s.graph, job))
    begin_search(s, plan, policy)
    if len(broken) == placed.size:
        return place_gang(s, plan)
    cdef dict places = {number: domain_around(s.graph, t, r) for number, r in survivors.items()}
    cdef dict vacancies = vacancies_by_domain(t, places, broken[leads:], first)
    if refill_all(s, plan, t, places, vacancies, ANYWHERE if leads else None):
        return True
    if not (leads and refill_all(s, plan, t, places, vacancies, None)):
        return False
    unwind(s, 0)  # the members fit, so they may have taken the leader's only place
    for key, numbers in vacancies.items():
        if key != ANYWHERE and has_vacancies(s, plan, t, key[1], len(numbers), True):
            if refill_all(s, plan, t, places, vacancies, key):
                return True
    return False


cdef dict vacancies_by_domain(DomainTree t, dict places, list broken, int first):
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
    Search s, Plan plan, DomainTree t, dict places, dict vacancies, tuple leaders
) except -1:
    """The leader goes with the vacancies at the key `leaders`. Leaves nothing when it fails."""
    cdef bint is_filled
    for key, numbers in vacancies.items():
        if key == ANYWHERE:
            is_filled = refill_near(s, plan, t, places, numbers, key == leaders)
        else:
            is_filled = refill(s, plan, t, key[1], numbers, key == leaders)
        if not is_filled:
            unwind(s, 0)
            return False
    return True


cdef bint has_vacancies(
    Search s, Plan plan, DomainTree t, int32_t d, int32_t count, bint leads
) except -1:
    """As `has_room`, for members whose slices have their domain already."""
    count_room(s, plan, t, d, leads)
    if leads and not leader_fits(s, d):
        return False
    return counts_of(s, d, leads).inside >= count


cdef bint refill(Search s, Plan plan, DomainTree t, int32_t d, list numbers, bint leads) except -1:
    """Seat members in the domain of their slice."""
    if not has_vacancies(s, plan, t, d, len(numbers), leads):
        return False
    cdef Shares cells = new_shares()
    share_among_cells(s, t, Share(d, len(numbers), leads), plan.gang, cells)
    cells.sort()
    return place_members(s, plan, t, cells, numbers)


cdef bint refill_near(
    Search s, Plan plan, DomainTree t, dict places, list numbers, bint leads
) except -1:
    """Seat whole slices in the lowest domain that has every survivor and enough room."""
    cdef int32_t d = 0, last
    if not (numbers or leads):
        return True
    if not places:
        count_room(s, plan, t, 0, leads)
        d = tightest_domain(s, t, len(numbers), leads)
    else:
        d, last = min(places.values()), max(places.values())
        while t.domains[d].end <= last:
            d = t.domains[d].parent
        count_room(s, plan, t, domain_of_layer(t, d, NONE), leads)
        while d != NONE and not has_room(s, t, d, len(numbers), leads):
            d = NONE if t.domains[d].flags & REGION else t.domains[d].parent
    if d == NONE:
        return False
    cdef Shares shares = one_share(d, len(numbers), leads)
    shares = share_out(s, t, shares, len(numbers), leads, plan.gang)
    return place_members(s, plan, t, shares, numbers)

# Finding new places for the broken members of a gang, near those that survive.
#
# Members go by their numbers, which start at 1 with the leader if there is one. Consecutive members
# make a slice. A replacement stays in the domain of its slice if any of that survives.

from libc.stdint cimport int32_t

cdef tuple ANYWHERE = ()  # in place of a (layer, domain), for members that no survivor ties down


cdef bint find_replacements(
    Search s, Plan plan, int32_t j, PlacedGang placed, list broken, dict survivors
) except -1:
    """Pick new resources for the `broken` members of job `j`, or else pick nothing.

    `broken` has their numbers, in order. `survivors` maps each other member's number to one of its
    rows.
    """
    cdef DomainTree t = widest_domain_tree(s.graph, plan.gang)
    cdef const Job* job = &s.graph.job_table[j]
    cdef Policy policy = s.graph.default_policy
    cdef double start = max(expected_start(job), s.graph.clock)
    cdef int first_number = 1 + (plan.gang.leader is not None)
    cdef bint leads = first_number == 2 and broken[0] == 1
    policy.whole_nodes = placed.whole_nodes
    cdef View view = AT_PRESENT if start == s.graph.clock else IN_FUTURE
    set_view(s, view, start, expected_end(s.graph, job))
    begin_search(s, plan, policy)
    if len(broken) == placed.size:
        return place_gang(s, plan)
    cdef dict survivor_domains = {n: domain_around(s.graph, t, r) for n, r in survivors.items()}
    cdef dict vacancies = vacancies_by_domain(t, survivor_domains, broken[leads:], first_number)
    if refill_by_room(s, plan, t, survivor_domains, vacancies, leads):
        return True
    if is_counted_exactly(s, plan) and not (leads and leader_has_a_choice(s, plan)):
        return False
    return refill_exactly(s, plan, t, survivor_domains, vacancies, leads)


cdef bint refill_exactly(
    Search s, Plan plan, DomainTree t, dict survivor_domains, dict vacancies, bint leads
) except -1:
    """Fill every vacancy by the exact search, or else pick nothing and return False."""
    cdef ExactSearch x = new_exact_search(s, plan)
    cdef list contents = [(plan.gang.leader, 1, 0, 1)] if leads else []
    cdef list all_numbers = [1] if leads else []
    cdef int32_t d
    for key, numbers in vacancies.items():
        if key != ANYWHERE:
            layer, d = key
            members = slices_of(x, plan, layer + 1, len(numbers), first=0)
            tied = domain_want(x, NONE, t.domains[d].row, (members,))
            contents.append((tied, 1, len(all_numbers), len(numbers)))
        elif numbers:
            contents.append(slices_of(x, plan, 0, len(numbers), first=len(all_numbers)))
        all_numbers += numbers
    if not survivor_domains:
        return place_exactly(x, domain_want(x, t.within, WORLD, tuple(contents)), all_numbers)
    d = domain_of_layer(t, min(survivor_domains.values()), NONE)
    return place_exactly(x, domain_want(x, NONE, t.domains[d].row, tuple(contents)), all_numbers)


cdef bint refill_by_room(
    Search s, Plan plan, DomainTree t, dict survivor_domains, dict vacancies, bint leads
) except -1:
    """Fill every vacancy, going by the room that domains are counted to have, or pick nothing."""
    if refill_all(s, plan, t, survivor_domains, vacancies, leader_key=ANYWHERE if leads else None):
        return True
    if not (leads and refill_all(s, plan, t, survivor_domains, vacancies, leader_key=None)):
        return False
    unwind(s, 0)  # the members fit, so they may have taken the leader's only place
    for key, numbers in vacancies.items():
        if key != ANYWHERE and has_vacancies(s, plan, t, key[1], len(numbers), leads=True):
            if refill_all(s, plan, t, survivor_domains, vacancies, leader_key=key):
                return True
    return False


cdef dict vacancies_by_domain(DomainTree t, dict survivor_domains, list broken, int first):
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
        # By slice, the domain of one of its survivors. `first` is the number after the leader's.
        anchors = {(n - first) // size: d for n, d in survivor_domains.items() if n >= first}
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
    Search s, Plan plan, DomainTree t, dict survivor_domains, dict vacancies, tuple leader_key
) except -1:
    """Fill every vacancy, or else pick nothing and return False.

    The leader goes with the vacancies at `leader_key`, which is None if it is not to be placed.
    """
    cdef bint is_filled
    for key, numbers in vacancies.items():
        if key == ANYWHERE:
            is_filled = refill_near(s, plan, t, survivor_domains, numbers, leads=key == leader_key)
        else:
            is_filled = refill(s, plan, t, key[1], numbers, leads=key == leader_key)
        if not is_filled:
            unwind(s, 0)
            return False
    return True


cdef bint has_vacancies(
    Search s, Plan plan, DomainTree t, int32_t d, int32_t count, bint leads
) except -1:
    """Count a domain's room afresh, and say whether it can take `count` members.

    Their slice has its domain already, so the room is not rounded to whole slices.
    """
    count_room(s, plan, t, d, leads)
    if leads and not leader_fits(s, d):
        return False
    return counts_of(s, d, leads).inside >= count


cdef bint refill(Search s, Plan plan, DomainTree t, int32_t d, list numbers, bint leads) except -1:
    """Place the members with these numbers in `d`, the domain of their slice."""
    if not has_vacancies(s, plan, t, d, len(numbers), leads):
        return False
    cdef Shares cells = new_shares()
    cdef Share share = Share(domain=d, members=len(numbers), has_leader=leads)
    share_among_cells(s, t, share, plan.gang, cells)
    cells.sort()
    return place_members(s, plan, t, cells, numbers)


cdef bint refill_near(
    Search s, Plan plan, DomainTree t, dict survivor_domains, list numbers, bint leads
) except -1:
    """Place whole slices in the lowest domain that has every survivor and enough room."""
    cdef int32_t d = 0, last
    if not (numbers or leads):
        return True
    if not survivor_domains:
        count_room(s, plan, t, 0, leads)
        d = tightest_domain(s, t, len(numbers), leads)
    else:
        d, last = min(survivor_domains.values()), max(survivor_domains.values())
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

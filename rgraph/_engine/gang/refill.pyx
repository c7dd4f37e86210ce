# Finding places for the broken or new members of a gang, near those that it keeps: its survivors.
#
# Members go by their numbers, which start at 1 with the leader if there is one. Consecutive members
# make a slice. A replacement stays in the domain of its slice if any of that survives.

cimport cython
from libc.stdint cimport int32_t

cdef tuple ANYWHERE = ()  # in place of a (layer, domain), for members that no survivor ties down


@cython.final
@cython.internal
cdef class Refill:
    """What one gang is to be given."""

    cdef Plan plan
    cdef DomainTree tree
    cdef int32_t top  # the row that it must lie at or under
    cdef list members  # the Selection of each survivor
    cdef dict survivor_domains  # by its number, the domain of one of its picks
    cdef dict vacancies  # see `vacancies_by_domain`
    cdef bint leads  # the leader is to be placed too
    cdef bint is_all  # and so is every other member


cdef Refill new_refill(State g, Plan plan, int32_t top, list numbers, dict survivors):
    """Prepare to place the members with these numbers. `survivors` maps the others' to picks."""
    cdef Refill f = Refill.__new__(Refill)
    cdef int first_number = 1 + (plan.gang.leader is not None)
    cdef Selection held
    f.plan, f.top, f.tree = plan, top, widest_domain_tree(g, plan.gang)
    f.members, f.survivor_domains = list(survivors.values()), {}
    for number, held in survivors.items():
        last = held.picks.at[held.picks.used - 1].row
        f.survivor_domains[number] = domain_around(g, f.tree, last)
    f.leads, f.is_all = first_number == 2 and numbers[0] == 1, len(numbers) == members_of_plan(plan)
    f.vacancies = vacancies_by_domain(f.tree, f.survivor_domains, numbers[f.leads:], first_number)
    return f


cdef int admit_survivors(Search s, Refill f, bint closes) except -1:
    """Count the survivors towards the gang's `max_per`."""
    cdef Selection held
    for held in f.members if f.plan.max_per is not None else ():
        admit_member(s, f.plan, held.picks.at, held.picks.used, closes)
    return 0


cdef bint is_refill_certain(Search s, Refill f) except -1:
    """Whether there is no way at all if `refill_by_room` finds none."""
    if any([0 in numbers for numbers in f.vacancies.values()]):
        return False  # it wants room for released members too
    return is_counted_exactly(s, f.plan) and not (f.leads and leader_has_a_choice(s, f.plan))


cdef Want refill_want(ExactSearch x, Refill f, list all_numbers):
    """The Want for every vacancy. It adds to a blank list the number of each of its members."""
    cdef Plan plan = f.plan
    cdef DomainTree t = f.tree
    cdef list contents = []
    cdef int32_t d
    if f.leads:
        contents.append(members_entry(x, plan, plan.gang.leader, count=1, first=0))
        all_numbers.append(1)
    for key, numbers in f.vacancies.items():
        if key == ANYWHERE:
            contents += vacancy_entries(x, plan, 0, numbers, all_numbers)
            continue
        (layer, d), own = key, []
        members = tuple(vacancy_entries(x, plan, layer + 1, numbers, own))
        tied = want_of_members(x, plan, NONE, t.domains[d].row, members)
        contents.append((tied, 1, len(all_numbers), len(own)))
        all_numbers += own
    if not f.survivor_domains:
        return want_of_members(x, plan, t.within, f.top, tuple(contents))
    d = domain_of_layer(t, min(f.survivor_domains.values()), NONE)
    return want_of_members(x, plan, NONE, t.domains[d].row, tuple(contents))


cdef list vacancy_entries(ExactSearch x, Plan plan, int layer, list numbers, list listed):
    """The entries of a Want's `contents` for some slices of a layer, less their released members.

    It adds the numbers of the others to `listed`, in the order of the entries.
    """
    cdef list entries = [], whole = [], own
    type, size = plan.gang.slices[layer] if layer < len(plan.gang.slices) else (NONE, 1)
    for first in range(0, len(numbers), size):
        members = numbers[first:first + size]
        if all(members):
            whole += members
        elif any(members):
            own = []
            inside = tuple(vacancy_entries(x, plan, layer + 1, members, own))
            entries.append((want_of_members(x, plan, type, NONE, inside), 1, len(listed), len(own)))
            listed += own
    if whole:
        entries.append(slices_of(x, plan, layer, len(whole), first=len(listed)))
        listed += whole
    return entries


cdef bint refill_by_room(Search s, Refill f) except -1:
    """Fill every vacancy, going by the room that domains are counted to have, or pick nothing."""
    cdef int32_t before = s.picks.used
    if f.is_all:
        return place_by_room(s, f.plan, f.top)
    if refill_all(s, f, leader_key=ANYWHERE if f.leads else None):
        return True
    if not (f.leads and refill_all(s, f, leader_key=None)):
        return False
    unwind(s, before)  # the members fit, so they may have taken the leader's only place
    for key, numbers in f.vacancies.items():
        if key != ANYWHERE and has_vacancies(s, f.plan, f.tree, key[1], len(numbers), leads=True):
            if refill_all(s, f, leader_key=key):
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


cdef bint refill_all(Search s, Refill f, tuple leader_key) except -1:
    """Fill every vacancy, or else pick nothing and return False.

    The leader goes with the vacancies at `leader_key`, which is None if it is not to be placed.
    """
    cdef int32_t before = s.picks.used
    cdef bint is_filled
    for key, numbers in f.vacancies.items():
        if key == ANYWHERE:
            is_filled = refill_near(s, f, numbers, leads=key == leader_key)
        else:
            is_filled = refill(s, f.plan, f.tree, key[1], numbers, leads=key == leader_key)
        if not is_filled:
            unwind(s, before)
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


cdef bint refill_near(Search s, Refill f, list numbers, bint leads) except -1:
    """Place whole slices in the lowest domain that has every survivor and enough room."""
    cdef Plan plan = f.plan
    cdef DomainTree t = f.tree
    cdef int32_t d = 0, last
    if not (numbers or leads):
        return True
    if not f.survivor_domains:
        d = choose_domain(s, plan, t, f.top, len(numbers), leads)
    else:
        d, last = min(f.survivor_domains.values()), max(f.survivor_domains.values())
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

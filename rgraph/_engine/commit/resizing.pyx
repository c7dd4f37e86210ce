# Jobs that change their size: giving one more, and freeing some of a gang's members.
#
# What a job is given lasts from now, or from its start if that is later, until its end.

from libc.stdint cimport int32_t, int64_t

from rgraph._errors import FormatError
from rgraph._terms import MAX_MEMBERS


cdef inline bint is_gang(State g, int32_t j) except -1:
    return j in g.gangs and not is_group(g.gangs[j])


cdef int check_policy_for_growth(State g, int32_t j, Policy policy) except -1:
    """Raise FormatError for a policy that a gang's new members could not be placed by."""
    if policy.scoring == BY_RANK_SCORE:
        raise FormatError("policy: a gang grows near its members, so scores can't choose the nodes")
    if policy.whole_nodes and not (<PlacedGang>g.gangs[j]).whole_nodes:
        raise FormatError("policy: the gang's members share nodes, so new ones must too")
    return 0


cdef bint add_members_to(State g, int32_t j, int64_t count, Policy policy) except -1:
    """Give a gang more members, after its last. Returns whether there was room for them all."""
    cdef PlacedGang placed = g.gangs[j]
    grouping = placed.query._grouping
    if grouping.slices and count % grouping.slices[0][1]:
        raise FormatError(f"more: {count} is not a multiple of the slice, {grouping.slices[0][1]}")
    if placed.size + count - (grouping.leader is not None) > MAX_MEMBERS:
        raise FormatError(f"more: a gang can have at most {MAX_MEMBERS} members")
    if not count:
        return True
    cdef tuple sizes = (placed.size + count,)
    cdef list numbers = list(range(placed.size + 1, placed.size + count + 1))
    cdef Plan plan = first_to_fill(search_of(g), plans_for_vacancies(g, j, sizes, numbers), policy)
    if plan is None:
        return False
    add_fit_to_job(g.search, plan, j)
    record_gang(g, j, new_placed_gang(placed.query, sizes, placed.lost, placed.whole_nodes))
    return True


cdef bint add_request_to(State g, int32_t j, Query query, Policy policy) except -1:
    """Give a job that is no gang what a request asks for. Returns whether there was room."""
    cdef Search s = search_of(g)
    cdef Job job = g.job_table[j]
    cdef int32_t i
    if query._duration is not None and query._duration != job.duration:
        raise FormatError(
            f"more: it lasts as long as job {quote(g.job_ids[j])} does, so can't have another "
            "duration; `set_end` changes the job's"
        )
    cdef list plans = allowed_variants(s, plan_for(g, query), policy)
    cdef double start = max(expected_start(&job), g.clock)
    cdef Plan plan = first_to_fit_between(s, plans, policy, start, expected_end(g, &job))
    if plan is None:
        return False
    if has_range_of_members(plan):
        plan = widen_fit(s, query, policy)
    for i in range(s.picks.used):
        s.picks.at[i].member = 0
    add_fit_to_job(s, plan, j)
    return True


cdef int add_fit_to_job(Search s, Plan plan, int32_t j) except -1:
    """Add the fit that was just found, and its slots, to a job."""
    cdef State g = s.graph
    cdef dict added = {}
    for key, number in counts_of_fit(s, plan).items():
        label = key[1] if type(key) is tuple else key  # it is no part of the job's
        added[label] = added.get(label, 0) + number
    g.phase = CHANGING
    add_picks_to_job(g, j, &s.picks)
    return change_slots(g, j, s.slots, added)


cdef int change_slots(State g, int32_t j, int64_t change, dict changes_by_label) except -1:
    """Add to a job's slots, or with negative changes take from them."""
    cdef Job job = g.job_table[j]
    cdef dict counts = counts_of_labels(g.job_labels[j], job.slots).copy()
    for key, number in changes_by_label.items():
        counts[key] = counts.get(key, 0) + number
    job.slots = max(0, job.slots + change)
    change_job(g, j, &job)
    counts = {key: number for key, number in counts.items() if number > 0}
    return replace_labels(g, j, record_of_labels(counts, job.slots))


cdef set numbers_at(State g, int32_t j, IdSet positions):
    """The numbers of the members at some positions in a gang's `members`."""
    if not is_gang(g, j):
        raise FormatError(f"members: job {quote(g.job_ids[j])} is not a gang")
    cdef int32_t size = (<PlacedGang>g.gangs[j]).size
    if missing := positions - IdSet(range(size)):
        raise FormatError(f"members: the gang has {size}, counting from 0, so no {missing}")
    return {position + 1 for position in positions}


cdef inline int release_some(State g, int32_t j, IdSet ranks, set numbers) except -1:
    """Free a job's members with some numbers, or with None for those, as `release_job`."""
    return release_job(g, j, ranks) if numbers is None else release_members(g, j, numbers)


cdef int release_members(State g, int32_t j, set numbers) except -1:
    """Free some of a gang's members, and the job itself with the last of them."""
    cdef PlacedGang placed = g.gangs[j]
    cdef Plan plan = plan_for(g, placed.query)
    cdef set remaining = set(placed.lost)
    cdef int32_t h = g.job_table[j].holds
    cdef dict by_label = {}
    cdef int64_t slots = 0
    while h != NONE:
        remaining.add(g.holds[h].pick.member)
        h = g.holds[h].next_of_job
    numbers = numbers & remaining
    if not numbers:
        return 0
    if remaining - {0} == numbers:
        return close_job(g, j)
    give_back_members(g, j, numbers)
    leaders = 1 in numbers and plan.gang.leader is not None
    if leaders:
        slots += count_slots(plan.labels, plan.gang.leader.goals, -1, by_label)
    slots += count_slots(plan.labels, plan.goals, leaders - len(numbers), by_label)
    change_slots(g, j, slots, by_label)
    if placed.lost & IdSet(numbers):
        forget_losses(g, j, numbers)
    return settle_debts(g)


cdef int64_t count_slots(list labels, const Goal* parent, int64_t copies, dict by_label) except? -1:
    """Add up by label the slots in some copies of a goal. Returns how many of them run tasks."""
    cdef const Goal* goal
    cdef int64_t slots = 0
    cdef int i
    for i in range(parent.width):
        goal = &parent.children[i]
        if goal.label:
            key = labels[goal.label - 1]
            by_label[key] = by_label.get(key, 0) + copies * goal.low
        slots += copies * goal.low * goal.counted
        slots += count_slots(labels, goal, copies * goal.low, by_label) if goal.width else 0
    return slots

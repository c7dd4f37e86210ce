# Preemptions: naming the jobs to end for one that waits, and keeping the room for it.
#
# The queue ends nothing. A *preemptor* has a list of victims, and a pin from now on the room that
# they will leave, but no promise. Each pass begins by starting those whose victims have gone, and
# by checking that the other lists still work and are still fair. It ends by checking
# those that its own starts may have made unfair.

from libc.stdint cimport int32_t


cdef enum:
    # Effort is counted in about a tenth of a microsecond. With more left, a pass tries another job.
    PREEMPTING_EFFORT = 12288
    LONGEST_BACKOFF = 6  # as a power of two, in passes


cdef int survey_accounts(Walk w) except -1:
    """Note what `may_preempt` goes by."""
    cdef Quotas q = w.quotas
    cdef AccountRecord account
    cdef Charge charge
    for account in q.accounts:
        account.has_borrowers, account.unhelped = False, None
        if not account.is_surveyed:
            priorities = [
                charge.entry.priority
                for charge in account.running.values()
                if charge.entry.preemptible
            ]
            account.lowest_priority = min(priorities) if priorities else None
            account.is_surveyed = True
        if account.lowest_priority is not None and keys_borrowed(q, q.used, account):
            account.root.has_borrowers = True
    return 0


cdef inline bint may_name_more(Walk w) except -1:
    if not w.preempts or w.preempting_effort > PREEMPTING_EFFORT:
        return False
    return len(w.line.preempting) < w.line.depth


cdef bint any_may_preempt(Walk w, AccountRecord leaf) except -1:
    """False if `may_preempt` is false for all of an account's jobs whose turn is to come."""
    if not may_name_more(w):
        return False
    if leaf.root.has_borrowers or leaf.lowest_priority is None:
        return leaf.root.has_borrowers
    if w.line.is_ranked_by_caller:
        return True
    return leaf.lowest_priority < (<Entry>leaf.entries[leaf.cursor]).priority


cdef inline tuple case_of(Entry entry):
    """What a job shares with those of its account that would find no victims if it found none."""
    return entry.own_class, entry.may_borrow, entry.was_victim


cdef inline bint may_preempt(Walk w, AccountRecord leaf, Entry entry) except -1:
    """False if it takes no search to see that a job gets no victims in this walk.

    While passes run out of effort, a job that has failed is tried ever less often, so that those
    behind it have a chance.
    """
    if not may_name_more(w):
        return False
    if not leaf.root.has_borrowers:
        if leaf.lowest_priority is None or not leaf.lowest_priority < entry.priority:
            return False
    if w.line.lacked_effort and w.line.passes < entry.preempts_from:
        return False
    if leaf.unhelped and case_of(entry) in leaf.unhelped:
        return False
    return class_for(w, entry, leaf.idle_room.at, as_usual=True) is not None


cdef bint preempt_for(Walk w, Entry entry) except -1:
    """Name victims for a job that can't start, if there are any. Returns whether there were."""
    cdef AccountRecord leaf = entry.account_record
    cdef JobClass job_class, planned_as = entry.job_class
    if not may_preempt(w, leaf, entry):
        return False
    if w.graph.job_indexes.get(entry.job, NONE) != job_of(w.graph, entry):
        return False
    drop_claim(w, entry)
    for job_class in classes_to_preempt_as(w, entry):
        entry.job_class = job_class
        victims = choose_fair_victims(w, entry)
        if victims and become_preemptor(w, entry, victims, within=None):
            note_more_room(w)
            return True
        if victims is not None:
            break
    entry.job_class, leaf.unhelped = planned_as, leaf.unhelped or set()
    leaf.unhelped.add(case_of(entry))
    entry.failures = min(entry.failures + 1, <int>LONGEST_BACKOFF)
    entry.preempts_from = w.line.passes + bit_at(entry.failures)
    return False


cdef list classes_to_preempt_as(Walk w, Entry entry):
    """Its usual flavor within its guarantee, then anything, then each other guaranteed flavor."""
    cdef AccountRecord leaf = with_rooms(w, entry.account_record)
    cdef JobClass owed = class_for(w, entry, leaf.unused.at, as_usual=True)
    cdef JobClass widest = class_for(w, entry, leaf.idle_room.at, as_usual=True)
    cdef list classes = []
    while owed is not None:
        if (narrow := class_without_straying(w, entry, owed)) is not None:
            classes.append(narrow)
        owed = class_on_other_flavors(w, entry, owed)
    if widest is not None and widest not in classes:
        classes.insert(1, widest)
    return classes


cdef Plan fit_through_pins(Walk w, Entry entry, list victims, Selection within):
    cdef Savepoint before = begin_trial(w.line)
    lift_pins_behind(w, entry)
    cdef Plan plan = fit_without(w, entry, victims, within)
    undo_trial(w.line, &before)
    return plan


cdef int take_through_pins(Walk w, Entry entry, Plan plan, JobState state) except -1:
    """As `take_fit`, for a fit that `fit_through_pins` has found. The pins in its way are moved."""
    cdef State g = w.graph
    cdef dict rivals = rivals_of_fit(w) if w.line.promised else {}
    cdef Entry other
    cdef list displaced = [
        other
        for other in w.line.promised
        if job_of(g, other) in rivals and comes_after(w, other, entry)
    ]
    for other in displaced:
        unpin(w, other)
    commit_fit(w, entry, plan, state)
    if state == RUNNING:
        note_started(w, entry)
    for other in by_start(displaced):
        if not pin(w, other):
            withdraw(w, other)
    if displaced:
        note_more_room(w)
    return 0


cdef bint become_preemptor(Walk w, Entry entry, list victims, Selection within) except -1:
    """Make a job a preemptor, if it may end some Charges' jobs, and would then start."""
    cdef Plan plan = fit_through_pins(w, entry, victims, within)
    cdef Choice c = None if plan is None else fair_choice(w, entry, amounts_of_fit(w), victims)
    if c is None:
        return False
    if entry.standing.promise != NEVER:
        withdraw(w, entry)
    take_through_pins(w, entry, plan, RESERVED)
    entry.immunity = immunity_from(c)
    entry.victims, entry.failures = tuple([(<Charge>each).entry for each in victims]), 0
    set_item(w.graph, w.line.preempting, entry.job, entry)
    w.has_bookings, entry.starts_seen = True, len(w.started)
    claim_for_preemptor(w, entry)
    return True


cdef int claim_for_preemptor(Walk w, Entry entry) except -1:
    w.named.update(running_victims(w, entry))
    return claim_pin(w, entry)


cdef list running_victims(Walk w, Entry entry):
    """The Charges of a preemptor's victims that have yet to end."""
    cdef int32_t j
    return [
        w.quotas.charges[j] for each in entry.victims if (j := job_of(w.graph, each)) != NONE
    ]


cdef int forget_victims(LineState line, Entry entry) except -1:
    log_entry(line, entry)
    entry.victims = None
    return delete_item(line.graph, line.preempting, entry.job)


cdef int settle_preemptions(Walk w) except -1:
    """Start the preemptors that can start, and keep the room of those that are still to."""
    cdef list entries = sorted(w.line.preempting.values())
    cdef Entry entry
    forget_claims(w)
    cdef dict victims = {entry: running_victims(w, entry) for entry in entries}
    for entry in [each for each in entries if not victims[each]]:
        settle_preemption(w, entry, [])
    for entry in [each for each in entries if victims[each]]:
        settle_preemption(w, entry, victims[entry])
    return 0


cdef int settle_preemption(Walk w, Entry entry, list victims) except -1:
    cdef State g = w.graph
    cdef int32_t j = job_of(g, entry)
    cdef Selection held = None if j == NONE else holds_of(g, j)
    cdef Plan plan
    forget_victims(w.line, entry)
    unpin(w, entry)
    cdef bint may_stand = held is not None and not is_hopeless(w, entry.job_class)
    if may_stand and victims and not could_start_now(w, entry):
        if become_preemptor(w, entry, victims, within=held):
            return 0
    note_more_room(w)
    for within in (held, None) if may_stand and not victims else ():
        plan = fit_through_pins(w, entry, victims, within)
        if plan is not None and is_fit_within_quota(w, entry):
            return take_through_pins(w, entry, plan, RUNNING)
    entry.immunity = None
    return 0


cdef bint drop_unfair_preemptions(Walk w) except -1:
    """Check borrowers' lists, as later starts may have raised their shares. False if all stand."""
    cdef bint has_dropped = False
    cdef Charge claim
    cdef Entry entry
    for entry in sorted(w.line.preempting.values(), reverse=True):
        if entry.starts_seen == len(w.started) or (claim := w.claims.get(entry)) is None:
            continue
        if not keys_borrowed(w.quotas, w.booked, entry.account_record):
            continue
        victims, entry.starts_seen = running_victims(w, entry), len(w.started)
        drop_claim(w, entry)
        w.named.difference_update(victims)
        if fair_choice(w, entry, claim.amounts, victims) is not None:
            claim_for_preemptor(w, entry)
            continue
        forget_victims(w.line, entry)
        unpin(w, entry)
        note_more_room(w)
        entry.immunity, has_dropped = None, True
    return has_dropped


cdef bint could_start_now(Walk w, Entry entry) except -1:
    if not may_start_within_quota(w, entry):
        return False
    cdef Amounts amounts = least_amounts_now(w, class_now(w, entry), entry.limit)
    return amounts is not None and has_quota(w, entry, amounts, w.graph.clock)

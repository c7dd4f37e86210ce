# Which running jobs one that waits has a right to end, and in what order. The rules are those of
# Kueue's fair sharing. Nothing here looks at where a job runs; preempting.pyx does that.
#
# A job may end those of lower priority in its own account. It may end one of another account that
# borrows what it is short of, if it needn't borrow that itself, or if its side of the tree would
# have no greater share than the other's: once the victim has gone (FINAL), or failing that, a
# smaller one than before (INITIAL).
#
# Where placement or several keys are involved, those rules alone let jobs go on ending each other.
# So a job that preempts gains *immunity* from the accounts that it takes from. Only one that
# borrows nothing at all can overcome that, and only if the job itself had to borrow. A longer
# circle, through three accounts or more, is broken by this: a victim that has been requeued ends no
# job by its share.

cimport cython
from libc.stdint cimport int64_t, uint64_t


cdef enum FairRule:
    FINAL, INITIAL


@cython.final
@cython.internal
cdef class Choice:
    """The victims that have been taken for one job so far, and the usage that they would leave."""

    cdef Walk walk
    cdef Quotas quotas
    cdef Entry entry
    cdef AccountRecord account
    cdef Amounts amounts  # that the job would be charged
    cdef uint64_t short_of  # keys
    cdef list victims  # Charges, in the order taken
    cdef UsageTable alone  # without those
    cdef UsageTable together  # also with the job, and with every other preemption carried out
    cdef dict candidates  # by leaf, those that are still to be tried, the next last
    cdef bint lists_all  # a leaf that is not in `candidates` has yet to be listed
    cdef int64_t stamp  # for AccountRecord.passed_over_in


cdef Choice new_choice(Walk w, Entry entry, Amounts amounts):
    """It is short of each key that the job uses, until `take_for_quota` narrows that."""
    cdef Quotas q = w.quotas
    cdef Choice c = Choice.__new__(Choice)
    cdef Charge claim, victim
    c.walk, c.quotas, c.entry, c.account, c.victims = w, q, entry, entry.account_record, []
    c.amounts, c.short_of = amounts, keys_in(q, amounts)
    c.alone, c.together = new_usage_table(q, q.used, 0), new_usage_table(q, q.used, 0)
    for claim in w.claims.values():
        if claim.entry.victims is not None:
            add_use(q, c.together, claim.account, claim.amounts, 1)
    for victim in w.named:
        add_use(q, c.together, victim.account, victim.amounts, -1)
    add_use(q, c.together, c.account, amounts, 1)
    w.preempting_effort += 20 + len(w.named) + len(q.accounts) // 16
    return c


cdef inline int count_victim(Choice c, Charge victim, int sign) except -1:
    """Count a job back in (1), or out (-1)."""
    add_use(c.quotas, c.alone, victim.account, victim.amounts, sign)
    add_use(c.quotas, c.together, victim.account, victim.amounts, sign)
    return 0


cdef uint64_t keys_still_lacked(Choice c, Amounts amounts) noexcept:
    """Those for which the job would have too little room, with or without other preemptions."""
    add_use(c.quotas, c.together, c.account, c.amounts, -1)
    cdef uint64_t lacked = keys_lacked(c.quotas, c.together, c.account, amounts)
    add_use(c.quotas, c.together, c.account, c.amounts, 1)
    return lacked | keys_lacked(c.quotas, c.alone, c.account, amounts)


cdef inline bint is_owner(Choice c) noexcept:
    """Whether the job's account would borrow nothing that it is short of."""
    return not keys_borrowed(c.quotas, c.together, c.account) & c.short_of


cdef inline bint is_target(Choice c, AccountRecord leaf) noexcept:
    return leaf is c.account or keys_borrowed(c.quotas, c.together, leaf) & c.short_of


cdef inline bint borrows_nothing(Choice c) noexcept:
    return not keys_borrowed(c.quotas, c.together, c.account) & keys_in(c.quotas, c.amounts)


cdef inline bint is_immune(Choice c, Entry running) except -1:
    if running.immunity is None or c.account.name not in running.immunity[0]:
        return False
    return running.immunity[1] or not borrows_nothing(c)


cdef tuple immunity_from(Choice c):
    """For the job: the names of some accounts, and whether it needn't borrow.

    It takes over that of any victim of its own account.
    """
    cdef Charge victim
    cdef set names = set(c.entry.immunity[0] if c.entry.immunity else ())
    for victim in c.victims:
        if victim.account is not c.account:
            names.add(victim.account.name)
        elif victim.entry.immunity is not None:
            names.update(victim.entry.immunity[0])
    return (frozenset(names), borrows_nothing(c)) if names else None


cdef list candidates_in(Choice c, AccountRecord leaf):
    """The jobs of a target that could be taken, in no order."""
    cdef Walk w = c.walk
    cdef list found = []
    cdef Charge charge
    for charge in leaf.running.values():
        if not charge.entry.preemptible or charge.entry.started_in == w.serial:
            continue
        charge.is_kin = leaf is c.account
        if charge.is_kin and not charge.entry.priority < c.entry.priority:
            continue
        if not charge.is_kin and is_immune(c, charge.entry):
            continue
        if charge.is_kin or keys_in(c.quotas, charge.amounts) & c.short_of:
            if not (w.named and charge in w.named):
                charge.work = (w.graph.clock - charge.start) * charge.size
                found.append(charge)
    w.preempting_effort += len(leaf.running)
    return found


cdef AccountRecord side_of(AccountRecord leaf, AccountRecord other):
    """The highest account that is or has a leaf, and not another of the same tree."""
    while leaf.depth > other.depth:
        leaf = leaf.parent
    while other.depth > leaf.depth:
        other = other.parent
    while leaf.parent is not other.parent:
        leaf, other = leaf.parent, other.parent
    return leaf


cdef bint has_smaller_share(Choice c, AccountRecord leaf) except -1:
    """Whether the job's side of the tree has a smaller share than that of another leaf."""
    cdef double ours = share_of(c.quotas, c.together, side_of(c.account, leaf))
    cdef double theirs = share_of(c.quotas, c.together, side_of(leaf, c.account))
    return ours < theirs


cdef bint is_fair(Choice c, Charge victim, FairRule rule) except -1:
    if victim.account is c.account or is_owner(c):
        return True
    if c.entry.was_victim:
        return False
    if rule == INITIAL:
        return has_smaller_share(c, victim.account)
    cdef double ours = share_of(c.quotas, c.together, side_of(c.account, victim.account))
    count_victim(c, victim, -1)
    cdef double theirs = share_of(c.quotas, c.together, side_of(victim.account, c.account))
    count_victim(c, victim, 1)
    return ours <= theirs


cdef list all_candidates(Choice c):
    """Each job that might be taken, were it the first."""
    cdef AccountRecord leaf
    cdef list found = []
    for leaf in c.quotas.leaves.values():
        if leaf.root is c.account.root and is_target(c, leaf):
            if leaf is c.account or is_owner(c):
                found += candidates_in(c, leaf)
            elif not c.entry.was_victim and has_smaller_share(c, leaf):
                found += candidates_in(c, leaf)
    c.walk.preempting_effort += len(c.quotas.leaves)
    return found


cdef list waiting_candidates(Choice c, AccountRecord leaf):
    if leaf not in c.candidates:
        found = candidates_in(c, leaf) if c.lists_all else []
        c.candidates[leaf] = sorted([each for each in found if each not in c.victims], reverse=True)
    return c.candidates[leaf]


cdef AccountRecord next_target(Choice c, AccountRecord account):
    """The leaf at or under an account to take from next, going by the highest shares; or None."""
    cdef AccountRecord child, best, found = None
    cdef double share, highest
    if not account.children:
        return account if is_target(c, account) and waiting_candidates(c, account) else None
    while found is None:
        best, highest = None, -1
        c.walk.preempting_effort += 1 + len(account.children) // 4
        for child in account.children:
            if child.passed_over_in == c.stamp:
                continue
            share = share_of(c.quotas, c.together, child)
            if share < highest:
                continue
            if not (share or leads_to(child, c.account)):
                child.passed_over_in = c.stamp
            elif not child.children and next_target(c, child) is None:
                child.passed_over_in = c.stamp
            elif share > highest or wins_tie(c, child, best):
                best, highest = child, share
        if best is None:
            return None
        if (found := next_target(c, best)) is None:
            best.passed_over_in = c.stamp
    return found


cdef bint leads_to(AccountRecord account, AccountRecord leaf) noexcept:
    while leaf.depth > account.depth:
        leaf = leaf.parent
    return leaf is account


cdef bint wins_tie(Choice c, AccountRecord account, AccountRecord other) except -1:
    """An inner account wins over a leaf. Of two leaves, that with the first candidate does."""
    if account.children or other.children:
        return not other.children
    return c.candidates[account][-1] < c.candidates[other][-1]


cdef int take_fairly(Choice c, list among, Py_ssize_t most) except -1:
    """Take what the rules allow of some candidates, or with None of any.

    It stops once it has `most` victims, or if that is 0, once the job has quota. The first rule is
    for each candidate. Any other takes one more from each account.
    """
    cdef AccountRecord leaf
    cdef Charge victim
    cdef bint is_first = True
    for rule in c.walk.line.fair_rules:
        c.quotas.choices += 1
        c.stamp, c.candidates, c.lists_all = c.quotas.choices, {}, among is None
        for victim in sorted(among or (), reverse=True):
            c.candidates.setdefault(victim.account, []).append(victim)
        among = []
        while len(c.victims) < most if most else keys_still_lacked(c, c.amounts):
            if (leaf := next_target(c, c.account.root)) is None:
                break
            if not is_first:
                c.candidates[leaf] = c.candidates[leaf][-1:]
            while c.candidates[leaf]:
                victim = c.candidates[leaf].pop()
                if not most and not keys_in(c.quotas, victim.amounts) & c.short_of:
                    continue
                if is_fair(c, victim, rule):
                    c.victims.append(victim)
                    count_victim(c, victim, -1)
                    break
                among.append(victim)
        is_first = False
    return 0


cdef bint take_for_quota(Choice c) except -1:
    """Take more victims until the job has quota. Returns whether it then has."""
    if lacked := keys_still_lacked(c, c.amounts):
        c.short_of = lacked
        take_fairly(c, among=None, most=0)
    return not keys_still_lacked(c, c.amounts)


cdef Choice fair_choice(Walk w, Entry entry, Amounts amounts, list victims):
    """The Choice of just some victims, if the rules allow them and they leave quota; else None."""
    cdef Choice c = new_choice(w, entry, amounts)
    cdef Charge victim
    if borrows_without_leave(w, entry, amounts):
        return None
    for victim in victims:
        victim.is_kin = victim.account is c.account
        if victim.is_kin and not victim.entry.priority < entry.priority:
            return None
    c.short_of = keys_still_lacked(c, amounts) or c.short_of
    if victims:
        take_fairly(c, among=victims, most=len(victims))
    if len(c.victims) < len(victims) or keys_still_lacked(c, amounts):
        return None
    for victim in victims:
        if not victim.is_kin and is_immune(c, victim.entry):
            return None
    return c

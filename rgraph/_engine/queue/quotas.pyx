# Quotas: trees of accounts, and the arithmetic of what each has room for. It is Kueue's.
#
# A *key* is a type, perhaps with a property. For each key, an account has
#   total    its guarantee, and what its children lend it
#   kept     the part of that which it never lends
#   ceiling  its total and the most that it may borrow
#   used     what its jobs hold, or what its children use beyond what they keep
# Where a line preempts, the jobs that are not preemptible are also counted by themselves, as if no
# account lent anything. So they can't hold what another account is guaranteed.
#
# Amounts are in the parts that a device has, as doubles, which count whole numbers exactly.

cimport cython
from cpython.mem cimport PyMem_Free
from cpython.ref cimport PyObject
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy


cdef enum:
    MAX_KEYS = 64  # so that a set of them is a mask

cdef double LEAST_WEIGHT = 1e-100  # stands for 0, so that such borrowers still have an order


@cython.internal
cdef class Amounts:
    """A figure for each key, or for each key of each account."""

    cdef double* at
    cdef int32_t capacity

    def __dealloc__(self):
        PyMem_Free(self.at)


@cython.final
@cython.internal
cdef class UsageTable(Amounts):
    """What each account has used, or would have at some time."""

    cdef double time
    cdef bint is_unlent  # each account keeps just its own guarantee, and all of that


cdef struct Brief:
    # Enough of an Entry to rule out most. Reading 100,000 Entries takes 10 ms, and these 1.5.
    PyObject* job_class  # its own
    double limit


@cython.final
@cython.internal
cdef class AccountRecord:
    cdef object name
    cdef AccountRecord parent, root  # a root's parent is None
    cdef list children
    cdef int32_t first  # where its figures begin in a UsageTable
    cdef int depth
    cdef double weight
    cdef Amounts guaranteed, total, kept, ceiling
    cdef Amounts idle_room  # its room when nothing is used
    cdef Amounts lendable  # by key, its parent's idle room for all the flavors of that resource

    # Only a leaf has jobs.
    cdef list entries  # that wait, in the order of service
    cdef Brief* briefs  # one for each of those
    cdef int32_t brief_capacity
    cdef dict running  # Charges, by job index
    cdef object lowest_priority  # of those that are preemptible; or None
    cdef bint is_surveyed  # that is up to date

    # What one walk has worked out; see turns.pyx and preempting.pyx
    cdef Py_ssize_t cursor  # the entries before this have had their turn, or have none
    cdef int64_t version  # of the Quotas, for which the next three hold
    cdef Amounts room, reach, unused
    cdef bint has_promises
    cdef bint has_borrowers  # for a root: some leaf that borrows has a preemptible job
    cdef set unhelped  # `case_of` each job for which no victims were found
    cdef int64_t passed_over_in  # the Choice that has no more use for it

    def __dealloc__(self):
        PyMem_Free(self.briefs)


@cython.final
@cython.internal
cdef class Quotas:
    cdef list accounts  # parents first
    cdef dict leaves  # by name
    cdef int depth  # of the deepest account
    cdef int keys  # how many there are
    cdef list key_names  # the type of each, and its property or None
    cdef int resources[MAX_KEYS]  # by key, the first of those that are flavors of the same
    cdef uint64_t plain_keys  # those with no property

    # What the running jobs hold; see charges.pyx
    cdef UsageTable used
    cdef UsageTable lasting  # by the jobs that have no limit
    cdef UsageTable unpreemptible  # by those that may not borrow
    cdef list charges  # by job index, a Charge or None
    cdef list by_end  # the Charges that have an end, the soonest first
    cdef int64_t* revisions  # by job index, the Job.revision that was charged
    cdef int32_t revision_capacity
    cdef bint is_torn  # memory ran out half-way through a charge, so all must be made again
    cdef int64_t relabellings  # the graph's, when last seen
    cdef int64_t version  # rises with each change to any usage that a walk goes by
    cdef int64_t choices  # counts the Choices

    # These hold for one walk.
    cdef int key_types[MAX_KEYS]  # NONE if the graph has no such type
    cdef dict keys_of_sets  # by property set, the keys whose property it has

    def __dealloc__(self):
        PyMem_Free(self.revisions)


cdef Amounts new_amounts(Quotas q):
    cdef Amounts amounts = Amounts.__new__(Amounts)
    grow_zeroed(&amounts.at, &amounts.capacity, q.keys + 1, sizeof(double))
    return amounts


cdef UsageTable new_usage_table(Quotas q, UsageTable like, double time):
    """A copy of a table, or with None an empty one."""
    cdef UsageTable table = UsageTable.__new__(UsageTable)
    cdef Py_ssize_t size = q.keys * len(q.accounts)
    grow_zeroed(&table.at, &table.capacity, size + 1, sizeof(double))
    if like is not None:
        memcpy(table.at, like.at, size * sizeof(double))
        table.is_unlent = like.is_unlent
    table.time = time
    return table


cdef Quotas new_quotas(list keys, list accounts):
    """From what `rgraph.queue._accounts.flatten` gives."""
    cdef Quotas q = Quotas.__new__(Quotas)
    cdef AccountRecord account
    cdef int k, other
    q.keys, q.key_names, q.accounts = len(keys), [], []
    if q.keys > MAX_KEYS:
        raise ValueError("too many keys")
    for k, (type, property, resource) in enumerate(keys):
        q.key_names.append((type, property))
        q.resources[k] = resource
        q.plain_keys |= bit_at(k) if property is None else 0
    for name, parent, weight, guaranteed, _, _ in accounts:
        add_account(q, name, None if parent is None else q.accounts[parent], weight, guaranteed)
    for account, row in zip(q.accounts[::-1], accounts[::-1]):
        set_limits(q, account, borrow=row[4], lend=row[5])
    q.leaves = {account.name: account for account in q.accounts if not account.children}
    forget_charges(q)
    for account in q.accounts:
        for k in range(q.keys):
            account.idle_room.at[k] = quota_room(q.used, account, k)
            for other in range(q.keys if account.parent is not None else 0):
                if q.resources[other] == q.resources[k]:
                    account.lendable.at[k] += account.parent.idle_room.at[other]
    return q


cdef int add_account(Quotas q, name, AccountRecord parent, double weight, guaranteed) except -1:
    cdef AccountRecord account = AccountRecord.__new__(AccountRecord)
    cdef int k
    account.name, account.parent, account.root = name, parent, account
    account.first, account.weight = q.keys * len(q.accounts), max(weight, LEAST_WEIGHT)
    account.children, account.entries, account.guaranteed = [], [], new_amounts(q)
    account.total, account.kept, account.ceiling = new_amounts(q), new_amounts(q), new_amounts(q)
    account.idle_room, account.lendable = new_amounts(q), new_amounts(q)
    account.room, account.reach, account.unused = new_amounts(q), new_amounts(q), new_amounts(q)
    if parent is not None:
        account.root, account.depth = parent.root, parent.depth + 1
        parent.children.append(account)
    for k in range(q.keys):
        account.total.at[k] = account.guaranteed.at[k] = guaranteed[k]
    q.depth = max(q.depth, account.depth)
    q.accounts.append(account)
    return 0


cdef int set_limits(Quotas q, AccountRecord account, borrow, lend) except -1:
    """Finish an account whose children are finished, and add what it lends to its parent."""
    cdef int k
    for k in range(q.keys):
        account.kept.at[k] = max(0, account.total.at[k] - <double>lend[k])
        account.ceiling.at[k] = account.total.at[k] + <double>borrow[k]
        if account.parent is not None:
            account.parent.total.at[k] += account.total.at[k] - account.kept.at[k]
    return 0


cdef inline void add_use(
    Quotas q, UsageTable table, AccountRecord leaf, Amounts amounts, int sign
) noexcept:
    """Count a job into (1) or out of (-1) a table."""
    cdef AccountRecord account
    cdef double change, before, kept
    cdef double* used
    cdef int k
    for k in range(q.keys):
        account, change = leaf, sign * amounts.at[k]
        while change and account is not None:
            used = &table.at[account.first + k]
            kept = account.guaranteed.at[k] if table.is_unlent else account.kept.at[k]
            before = max(0, used[0] - kept)
            used[0] += change
            account, change = account.parent, max(0, used[0] - kept) - before


cdef double quota_room(
    UsageTable table, AccountRecord account, int k, bint shares_root=True
) noexcept:
    """How much more an account may use, which can be negative.

    Without `shares_root`, it is as if the root had no end of room for its children.
    """
    cdef double used = table.at[account.first + k]
    if account.parent is None:
        return account.total.at[k] - used if shares_root or not account.children else INFINITY
    cdef double from_parent = quota_room(table, account.parent, k, shares_root)
    return min(max(0, account.kept.at[k] - used) + from_parent, account.ceiling.at[k] - used)


cdef double unused_guarantee(UsageTable table, AccountRecord account, int k) noexcept:
    """The most that a leaf could add while it, or an ancestor below the root, borrows nothing."""
    cdef double best = account.total.at[k] - table.at[account.first + k], cap = INFINITY
    while account.depth > 1:
        cap = min(cap, account.ceiling.at[k] - table.at[account.first + k])
        account = account.parent
        best = max(best, min(cap, account.total.at[k] - table.at[account.first + k]))
    return best


cdef double unlent_room(UsageTable table, AccountRecord account, int k) noexcept:
    """What is left of the guarantees of an account and its ancestors. With no table, all of it."""
    cdef double used, room = 0
    while account is not None:
        used = 0 if table is None else table.at[account.first + k]
        room += max(0, account.guaranteed.at[k] - used)
        account = account.parent
    return room


cdef inline void fill_quota_rooms(
    Quotas q, UsageTable table, AccountRecord leaf, double* room
) noexcept:
    cdef int k
    for k in range(q.keys):
        room[k] = quota_room(table, leaf, k)


cdef inline uint64_t keys_beyond(Quotas q, Amounts amounts, const double* room) noexcept:
    cdef uint64_t keys = 0
    cdef int k
    for k in range(q.keys):
        if amounts.at[k] and amounts.at[k] > room[k]:
            keys |= bit_at(k)
    return keys


cdef uint64_t keys_lacked(
    Quotas q, UsageTable table, AccountRecord leaf, Amounts amounts
) noexcept:
    """The keys of which an account has too little room for a job."""
    cdef double room[MAX_KEYS]
    fill_quota_rooms(q, table, leaf, room)
    return keys_beyond(q, amounts, room)


cdef uint64_t keys_borrowed(Quotas q, UsageTable table, AccountRecord account) noexcept:
    cdef uint64_t borrowed = 0
    cdef int k
    for k in range(q.keys):
        if table.at[account.first + k] > account.total.at[k]:
            borrowed |= bit_at(k)
    return borrowed


cdef uint64_t keys_in(Quotas q, Amounts amounts) noexcept:
    cdef uint64_t keys = 0
    cdef int k
    for k in range(q.keys):
        keys |= bit_at(k) if amounts.at[k] else 0
    return keys


cdef double share_of(Quotas q, UsageTable table, AccountRecord account) noexcept:
    """The largest part that an account borrows of any resource, over its weight."""
    cdef double borrowed[MAX_KEYS]
    cdef double largest = 0
    cdef int k, resource
    for k in range(q.keys):
        borrowed[k], resource = 0, q.resources[k]
        borrowed[resource] += max(0, table.at[account.first + k] - account.total.at[k])
        if account.lendable.at[k] > 0:
            largest = max(largest, borrowed[resource] / account.lendable.at[k])
    return largest / account.weight


cdef AccountRecord account_at_its_limit(UsageTable table, AccountRecord account, int k):
    """The leaf or ancestor whose own limit decides how much room the leaf has."""
    while account.parent is not None:
        if quota_room(table, account, k) == account.ceiling.at[k] - table.at[account.first + k]:
            break
        account = account.parent
    return account

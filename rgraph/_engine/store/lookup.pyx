# Rows by rank and by name. Both come from the rows that exist, never from a range of ranks.
#
# A lookup that is full, or whose rows are swept, is dropped, and the next lookup builds it again.

from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint64_t


cdef void free_lookup(RowLookup* lookup) noexcept:
    PyMem_Free(lookup.heads)
    PyMem_Free(lookup.chain)


cdef inline int32_t* bucket(const RowLookup* lookup, uint64_t key) noexcept:
    """The head of the chain that a key belongs in, by Fibonacci hashing."""
    return &lookup.heads[(key * 0x9E3779B97F4A7C15ULL >> 32) & (lookup.buckets - 1)]


cdef int clear_lookup(RowLookup* lookup, int64_t entries) except -1:
    """Make a lookup empty, with enough buckets for so many entries."""
    cdef int32_t i, buckets = bit_at(highest(entries + 8) + 1)
    grow(&lookup.heads, &lookup.head_capacity, buckets, sizeof(int32_t))
    for i in range(buckets):
        lookup.heads[i] = NONE
    lookup.buckets, lookup.entries = buckets, 0
    return 0


cdef int enter_in_lookup(RowLookup* lookup, uint64_t key, int32_t r) except -1:
    """Add a row under a key, or drop the lookup if it is full."""
    if lookup.entries == 2 * lookup.buckets:
        lookup.buckets = 0
        return 0
    grow(&lookup.chain, &lookup.chain_capacity, r + 1, sizeof(int32_t))
    lookup.chain[r] = bucket(lookup, key)[0]
    bucket(lookup, key)[0] = r
    lookup.entries += 1
    return 0


cdef inline bint has_rank(const Row* row) noexcept:
    """Whether a row exists and is the top vertex of a rank."""
    return row.present != 0 and row.flags & RANKED


cdef inline bint has_listed_name(const Row* row) noexcept:
    """Whether the lookup by name lists a row: it exists, and is RANKED or not inside a node."""
    return row.present != 0 and (row.flags & RANKED or not row.flags & INNER)


cdef int enter_in_lookups(State g, int32_t r) except -1:
    """Enter a new row in those lookups that are built, and keep `next_rank` above its rank."""
    if has_rank(&g.rows[r]):
        g.next_rank = max(g.next_rank, <int64_t>g.rows[r].rank + 1)
        if g.rows_by_rank.buckets:
            enter_in_lookup(&g.rows_by_rank, g.rows[r].rank, r)
    if g.rows_by_name.buckets and has_listed_name(&g.rows[r]):
        enter_in_lookup(&g.rows_by_name, hash(name_of(g, r, 0)), r)
    return 0


cdef int return_to_lookups(State g, int32_t r) except -1:
    """Enter a row that has been put back in those lookups that were built while it was out."""
    if g.rows_by_rank.buckets and has_rank(&g.rows[r]):
        return_to_lookup(&g.rows_by_rank, g.rows[r].rank, r)
    if g.rows_by_name.buckets and has_listed_name(&g.rows[r]):
        return_to_lookup(&g.rows_by_name, hash(name_of(g, r, 0)), r)
    return 0


cdef int return_to_lookup(RowLookup* lookup, uint64_t key, int32_t r) except -1:
    """Add a row under a key, unless it is there already."""
    cdef int32_t other = bucket(lookup, key)[0]
    while other not in (NONE, r):
        other = lookup.chain[other]
    return 0 if other == r else enter_in_lookup(lookup, key, r)


cdef int32_t row_of_rank(State g, int64_t rank) except -2:
    """The top row of a rank, or NONE."""
    cdef RowLookup* lookup = &g.rows_by_rank
    cdef int32_t i, r
    if not lookup.buckets:
        order_ranks(g)
        clear_lookup(lookup, g.rank_order.used)
        for i in range(g.rank_order.used):
            enter_in_lookup(lookup, g.rows[g.rank_order.at[i].row].rank, g.rank_order.at[i].row)
    r = bucket(lookup, rank)[0]
    while r != NONE and not (g.rows[r].rank == rank and g.rows[r].present):
        r = lookup.chain[r]
    return r


cdef inline int32_t row_of_any_rank(State g, rank) except -2:
    """The top row of a rank that is given as a Python integer of any size, or NONE."""
    cdef int overflow
    cdef int64_t number = PyLong_AsLongLongAndOverflow(rank, &overflow)
    return row_of_rank(g, number) if 0 <= number < NO_RANK else NONE


cdef int32_t next_named(State g, str name, int32_t r) except -2:
    """The row after `r` that has a name, or NONE. Start with `r` at NONE.

    Only rows that are RANKED, or not inside a node, are found.
    """
    cdef RowLookup* lookup = &g.rows_by_name
    cdef int32_t other, listed = 0
    if not lookup.buckets:
        for other in range(g.row_count):
            listed += has_listed_name(&g.rows[other])
        clear_lookup(lookup, listed)
        for other in range(g.row_count):
            if has_listed_name(&g.rows[other]):
                enter_in_lookup(lookup, hash(name_of(g, other, 0)), other)
    r = bucket(lookup, hash(name))[0] if r == NONE else lookup.chain[r]
    while r != NONE and not (g.rows[r].present and is_called(g, r, name)):
        r = lookup.chain[r]
    return r


cdef inline bint is_called(State g, int32_t r, str name) except -1:
    return has_name(g, r, 0, name, 0, len(name))


cdef int select_host(State g, str name, Picks* picks) except -1:
    """Append the RANKED rows that have a name to `picks`, and return how many there are."""
    cdef int32_t before = picks.used, r = next_named(g, name, NONE)
    while r != NONE:
        if g.rows[r].flags & RANKED:
            append(picks, pick_of(g, r, 1))
        r = next_named(g, name, r)
    return picks.used - before


cdef IdSet ranks_of_hosts(State g, hosts):
    """The ranks that have any of some names. It walks the names or the cluster, if smaller."""
    cdef Selection found = new_selection()
    cdef int32_t r
    if len(hosts) <= g.types[NODE_TYPE].tally_count:
        for name in set(hosts):
            select_host(g, name, &found.picks)
    else:
        for r in range(g.row_count):
            if has_rank(&g.rows[r]) and name_of(g, r, 0) in hosts:
                append(&found.picks, pick_of(g, r, 1))
    sort_picks(g, &found.picks, by_rank_order)
    return ranks_in(g, &found.picks)


cdef IdSet order_ranks(State g):
    """Every rank that exists. Also brings `rank_order` up to date."""
    cdef int32_t r
    if g.rank_set is None:
        g.rank_order.used = 0
        for r in range(g.row_count):
            if has_rank(&g.rows[r]):
                append(&g.rank_order, pick_of(g, r, 1))
        sort_picks(g, &g.rank_order, by_rank_order)
        g.rank_set = ranks_in(g, &g.rank_order)
    return g.rank_set


cdef IdSet ranks_in(State g, const Picks* picks):
    """The ranks of picks that are in rank order."""
    cdef IdSet ranks = new_idset()
    cdef int64_t rank
    cdef int32_t i
    for i in range(picks.used):
        rank = g.rows[picks.at[i].row].rank
        if rank != NO_RANK:
            extend_idset(ranks, rank, rank)
    return ranks


cdef IdSet ranks_by_status(State g, bint up):
    """The ranks whose top vertex is up, or with `up` false, down."""
    cdef IdSet ranks = new_idset()
    cdef int32_t i
    cdef Row* row
    order_ranks(g)
    for i in range(g.rank_order.used):
        row = &g.rows[g.rank_order.at[i].row]
        if (up_vertices(g, row) != 0) == up:
            extend_idset(ranks, row.rank, row.rank)
    return ranks

# Lists of shares of a gang, and the order in which domains are chosen for them.
#
# Ties between domains go by their number, which is graph order.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t


cdef struct Share:
    # The part of a gang that one domain gets.
    int32_t domain
    int64_t members
    bint has_leader


@cython.final
@cython.freelist(4)
@cython.internal
cdef class Shares:
    """A list of shares. With no members in them, it is a pool of domains to choose from."""

    cdef Share* at
    cdef int32_t used, capacity

    def __dealloc__(self):
        PyMem_Free(self.at)

    cdef int add(self, Share share) except -1:
        grow(&self.at, &self.capacity, self.used + 1, sizeof(Share))
        self.at[self.used] = share
        self.used += 1
        return 0

    cdef void sort(self) noexcept:
        """Put them in graph order."""
        sort_items(self.at, self.used, sizeof(Share), by_domain)


cdef int by_domain(const void* a, const void* b) noexcept nogil:
    return (<const Share*>a).domain - (<const Share*>b).domain


cdef inline Shares new_shares():
    return Shares.__new__(Shares)


cdef Shares one_share(int32_t d, int64_t members, bint has_leader):
    cdef Shares shares = new_shares()
    shares.add(Share(domain=d, members=members, has_leader=has_leader))
    return shares


cdef struct DomainRank:
    # Domains are chosen in ascending order of these fields.
    int64_t distance  # from what the gang would like best, such as the preferred type
    int64_t members_that_fit  # its room, in whole slices
    int64_t spare  # its room if slices didn't matter
    int32_t domain


cdef inline Key rank_key(DomainRank rank) noexcept:
    """A rank as a Key, so that domains can go on a stream's heap."""
    return Key(
        primary=rank.distance,
        secondary=rank.members_that_fit,
        tertiary=rank.spare,
        sequence=rank.domain,
    )


cdef inline bint ranks_before(DomainRank one, DomainRank other) noexcept:
    """Whether `one` is chosen before `other`. Any domain comes before NO_DOMAIN."""
    cdef Key ours = rank_key(one), theirs = rank_key(other)
    return other.domain == NONE or key_precedes(&ours, &theirs)


cdef DomainRank NO_DOMAIN = DomainRank(distance=0, members_that_fit=0, spare=0, domain=NONE)

# The records of a search. A graph has one Search, which it reuses, so matching allocates nothing.

cimport cython
from cpython.mem cimport PyMem_Free
from cpython.ref cimport PyObject
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t


cdef enum:
    SLOT = -1  # in place of a goal's type
    ANY_NODE = -2  # in place of a stream's type
    MAX_NEEDS = 8  # the most types whose needs a goal records
    MAX_PICKS = 1 << 24  # the most that one search may pick
    LEAST_STEPS = 1 << 23  # the steps that any search may take, which is under a second's work
    STEPS_EACH = 512  # the further steps that it gets for each row, hold and member of a gang


cdef enum Mode:
    # How much of a vertex a goal holds.
    SHARED  # only what the goals under it hold
    HELD  # the vertex too, which blocks all that is below it
    ENTIRE  # the vertex and all that is below it
    FRACTIONAL  # part of a device, and what the goals under it hold or else as much of its pools


cdef struct Need:
    # So many units of a type.
    int64_t units
    int type


cdef struct Goal:
    # A request's term, bound to one graph's types.
    int type  # or SLOT
    Mode mode
    int64_t low, high, step  # the range of acceptable counts
    PyObject* only  # an IdSet of the acceptable counts, or NULL
    int64_t grain  # if its unit must be converted, the bytes that it is counted in; see units.pyx
    int64_t grains_per_unit  # in the request's unit; 0 if nothing is converted
    int64_t least_units  # `low` in the graph's units, or the largest of them if they differ
    PyObject* requirement  # a Filter that each of its own vertices must pass, or NULL
    int fraction  # of each vertex, if it is FRACTIONAL; else 0. No need counts it.
    int most_sharers  # of a gang's members, in one of its vertices; 0 if that is not known
    int label  # of the slots that it stands for: one more than an index of Plan.labels; else 0
    Goal* children
    int width  # how many children it has
    int number  # its index among the goals of its plan
    bint at_top  # no goal is above it
    bint anywhere  # takes the topmost vertices of its type, not only the nearest
    bint counted  # each one that is found counts as a slot of the allocation
    bint children_implicit  # what comes with its vertices is IMPLICIT
    bint inner  # can only be met inside nodes
    bint may_be_inner  # can be met inside nodes
    bint enters_nodes  # looks inside the nodes of a scope that is outside them
    bint mixed  # a slot whose children are the forms that it may take
    bint is_form  # one of those
    bint is_covered  # a goal above it holds all that it could pick
    bint units_differ  # the vertices of its type are not all in one unit
    bint spills  # a slot that may draw on several sockets or caches of its node
    bint contended  # the order in which the goals under it are met may decide whether it is
    bint has_rivals  # it is a slot's member, and another may take what it has lined up
    bint has_shared_member  # a slot whose copies must each have different shared vertices
    bint is_one_leaf  # a slot at the top, of any one leaf of a type
    bint elastic  # a slot with a range among its members
    int need_count
    Need needs[MAX_NEEDS]  # the least that must be free on or below a vertex to give one


cdef struct Key:
    # Candidates are taken in ascending order of these fields.
    int64_t primary, secondary
    int64_t tertiary
    int64_t sequence  # the order of discovery, which breaks ties


cdef struct Candidate:
    # A row that may meet a goal, or have something under it that does.
    Key key
    # Of a PACKED row, those still to be offered. Of a pool, one more than the units that a shared
    # goal has had. 0 for a row that is to be looked in, and else 1.
    uint64_t bits
    int32_t row  # NONE for a branch of a CostTable's tree
    int32_t edge  # the row, or the link that led to it, or the branch's position


cdef struct Stream:
    # The candidates for a goal in a scope, best first: from an index, or else from a heap.
    const Goal* goal
    int type  # of the rows that it offers; or ANY_NODE
    int32_t scope  # the row that it looks under
    bint indexed  # it reads `cursor`, not `heap`
    int32_t misses  # how many rows the cursor has offered that led to no pick
    int32_t picks_seen  # how many picks the search had when it last offered one
    Candidate* heap
    int32_t used, capacity
    int64_t cap  # in place of the goal's `high` while its slot is being shrunk; else 0
    int64_t share  # of a slot's member: what each slot of this host gets
    bint is_drawn_on  # of a slot's member: some slot of this host has had its share
    int64_t score  # the sum of the scores of the vertices that have been taken from it
    Cursor cursor


cdef struct Mark:
    # What the search under way has picked on and under a row. It is zero between searches.
    uint64_t taken  # the vertices, or units, that the search has picked
    int32_t below  # its children's picks, and those of them that have picks under them
    int32_t sharing  # one more than the index of its SharingMark; 0 if it has none


cdef struct SharingMark:
    # The rest of the Mark of a row that has picks of fractions, or of members' presence.
    uint64_t partly_taken  # the vertices of which a fraction has been picked
    int32_t picks  # how many it stands for
    int32_t next_spare  # once that is 0, as Search.spare_sharing
    uint16_t fractions[64]  # by vertex
    uint16_t members[64]


cdef struct Limit:
    # A row that a call's `under` names, or that is on the way to one. See match/limits.pyx.
    int64_t stamp  # the entry holds only while this is Search.limit_stamp
    uint64_t named  # the vertices that were named; 0 for a row on the way


cdef struct Offer:
    # A slot that has been carved from a host, and is waiting to be ranked.
    Key key
    int64_t score
    int32_t first, last  # its picks are Search.picks[first:last]


cdef struct Room:
    # How many members of a gang a domain has room for.
    int64_t inside  # what its children have room for in whole slices, or a cell's members
    int64_t loose  # the same without rounding to the largest slice, which only breaks ties


cdef struct RoomSummary:
    # What is known of the rooms at and under a domain. It is all zero if they must be counted.
    double last_booking, until  # they hold for windows that end after the first, and by the second
    int64_t most  # the most room of any of those domains that may take a whole gang
    int32_t tightest  # the first choice among those that have any room; only set if some has


@cython.final
@cython.internal
cdef class RoomCounts:
    """The room in each domain of a tree, for one kind of member in one view."""

    cdef Room* rooms
    cdef RoomSummary* summaries
    cdef int32_t room_capacity, summary_capacity
    cdef double clock, end  # of the graph and of the window, when they were last counted
    cdef object plan  # that they were last counted for, if they are kept
    cdef int64_t seen  # their place in the change log
    cdef RowList picked  # the rows that the search had picks on when they were last counted

    def __dealloc__(self):
        PyMem_Free(self.picked.at)
        PyMem_Free(self.rooms)
        PyMem_Free(self.summaries)


cdef enum View:
    # The state of the graph that a search looks at.
    AT_PRESENT  # from now to the end of the window: what is free, less what is booked
    IN_FUTURE  # in the window: what no job or booking overlaps
    IF_RELEASED  # the present, without the jobs in Search.assumed_released
    IF_IDLE  # as if there were no jobs
    IF_PERFECT  # as if there were no jobs and no outages


@cython.final
@cython.internal
cdef class Search:
    """All that a search writes. It reads its graph, and changes nothing there but caches."""

    cdef State graph  # None between calls, so that the two make no cycle
    cdef const Row* rows  # the graph's

    # What it looks for, and in what
    cdef Policy policy
    cdef View view
    cdef Measure measure  # the tally that bounds what the view can offer
    cdef Window window
    cdef double past  # a job that ends by this time is not in the window, even if it is overdue
    cdef double deadline  # a later start must be before this
    cdef set changed_regions  # the rows in which a gang may have a later start; None for any
    cdef bint reads_holds  # the rows' masks don't tell what is free, so their holds must be read
    cdef PyObject* subsystem  # interned; NULL for containment
    cdef bint follows_links  # so the tallies and indexes may miss some of what it can reach
    cdef Filter filter  # None if any node will do
    cdef bint ignores_constraints
    cdef bint may_lack_pools  # while `masked`, a fraction needs no share of its device's pools
    cdef bint has_fractions, has_requirements  # as its plan
    cdef bint is_limited  # the call was given `under`, which is in `limits`
    cdef int64_t limit_stamp  # rises with each such call
    cdef const Index* shortlist  # of its rows, only those `shortlisted` can give anything; or NULL
    cdef RowList regions  # the only ones that may have room for a gang; if empty, any may
    cdef set spent_pools  # that the survivors of a job use up, where picks stand for those; or None
    cdef bint masked  # the marks hide rows that the search has not picked
    cdef dict held_fractions  # if it is, what it may have of devices: by row and then by bit
    cdef object packing  # the call's Packing, under LeastFragmentation
    cdef dict cost_tables  # by the index of a stream that goes by one, its CostTable
    cdef object costs  # the latest of those, or None
    cdef int scarce  # the type that `pack` and `spread` go by
    cdef bint backwards  # sibling goals are met last to first
    cdef bint minimum_counts  # ranges take their minimum
    cdef bint takes_least  # and do so from the beginning of each search

    # How far it has got
    cdef Picks picks  # until the search ends, a pick with no row stands for `bits` slots
    cdef int64_t* slots_by_label  # in the fit that was found, by Goal.label
    cdef int64_t slots  # in the fit that was found
    cdef int64_t sequence  # the latest Key.sequence
    cdef int64_t visit  # rises with each call of `is_vacant`
    cdef int64_t vertices_tried  # by `try_vertex`
    cdef int64_t steps_left  # before it gives up
    cdef int64_t exact_steps  # what the exact searches of this call have spent between them
    cdef bint is_unsure  # one of those ran out of steps; whoever wants to know clears it first
    cdef double next_booking  # the earliest start, after the window, of the bookings it has seen
    cdef double last_booking  # and the latest start of those that it has seen in the window
    cdef RoomCounts counts  # the latest of a gang's room
    cdef Room* rooms  # theirs, by domain

    # Arrays that are kept from one search to the next
    cdef Mark* marks  # by row
    cdef SharingMark* sharing
    cdef int32_t sharing_count, sharing_capacity
    cdef int32_t spare_sharing  # one more than the index of one that is free for reuse; or 0
    cdef int32_t label_count, label_capacity  # of `slots_by_label`
    cdef Limit* limits  # by row
    cdef int64_t* visits  # by row, the last `visit` that came to it by a link
    cdef Stream* streams  # two for each goal: its own, and one of nodes
    cdef Offer* offers
    cdef int32_t* score_order  # by RANKED row, where an array of scores puts it
    cdef double* scores  # by RANKED row, its score in that array
    cdef uint32_t* shortlisted  # by block of that index, a mask of the entries to visit
    cdef RoomCounts fresh_counts  # for the counts that no domain tree keeps
    cdef Room* rooms_with_leader  # by domain, the room that is left once the leader is in it
    cdef uint8_t* assumed_released  # by job, for the view IF_RELEASED
    cdef int32_t offer_count, visit_capacity
    cdef int32_t mark_capacity, stream_capacity, offer_capacity, order_capacity, score_capacity
    cdef int32_t leader_capacity, released_capacity, limit_capacity, allowed_capacity

    def __cinit__(self):
        self.fresh_counts = RoomCounts.__new__(RoomCounts)
        self.cost_tables, self.deadline = {}, INFINITY

    def __dealloc__(self):
        free_arrays(self)


cdef void free_arrays(Search s) noexcept:
    """Free a search's arrays, leaving it as good as new whatever it was in the middle of."""
    cdef int32_t i
    for i in range(s.stream_capacity):
        PyMem_Free(s.streams[i].heap)
    free_array(&s.streams, &s.stream_capacity)
    free_array(&s.picks.at, &s.picks.capacity)
    free_array(&s.marks, &s.mark_capacity)
    free_array(&s.sharing, &s.sharing_capacity)
    free_array(&s.slots_by_label, &s.label_capacity)
    free_array(&s.visits, &s.visit_capacity)
    free_array(&s.limits, &s.limit_capacity)
    free_array(&s.offers, &s.offer_capacity)
    free_array(&s.score_order, &s.order_capacity)
    free_array(&s.scores, &s.score_capacity)
    free_array(&s.shortlisted, &s.allowed_capacity)
    free_array(&s.regions.at, &s.regions.capacity)
    free_array(&s.rooms_with_leader, &s.leader_capacity)
    free_array(&s.assumed_released, &s.released_capacity)
    s.picks.used = s.regions.used = s.sharing_count = s.spare_sharing = 0
    s.shortlist, s.ignores_constraints, s.deadline = NULL, False, INFINITY
    s.changed_regions, s.takes_least = None, False


cdef inline Search search_of(State g):
    """The graph's Search, ready for the rest of a call that adds no row."""
    cdef Search s = g.search
    if s.mark_capacity < g.row_count:
        grow_zeroed(&s.marks, &s.mark_capacity, g.row_count, sizeof(Mark))
    if len(g.links):
        grow_zeroed(&s.visits, &s.visit_capacity, g.row_count, sizeof(int64_t))
    s.graph, s.rows = g, g.rows
    return s

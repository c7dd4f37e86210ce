# The records of a search. A graph has one Search, which it reuses, so matching allocates nothing.

from cpython.mem cimport PyMem_Free
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t


cdef enum:
    SLOT = -1  # in place of a goal's type
    ANY_NODE = -2  # in place of a stream's type
    MAX_NEEDS = 8
    MAX_PICKS = 1 << 24
    LEAST_STEPS = 1 << 23  # that a search may take, in under a second
    STEPS_EACH = 512  # and these for each row, each hold and each member of a gang


cdef enum Mode:
    SHARED  # only what the goals under it hold
    HELD  # the vertex too, which blocks all that is below it
    ENTIRE  # the vertex and all that is below it


cdef struct Need:
    int64_t units
    int type


cdef struct Goal:
    # A request's term, bound to one graph's types.
    int type
    Mode mode
    int64_t low, high, step
    PyObject* only  # an IdSet of the acceptable counts, or NULL
    int64_t cap  # no more than `high`; lower while its slot is being shrunk
    Goal* children
    int width
    int number  # in its plan
    bint at_top
    bint anywhere  # takes the topmost vertices of its type, not only the nearest
    bint counted  # each one is a slot of the allocation
    bint hushes
    bint inner  # can only be met inside nodes
    bint may_be_inner
    bint enters_nodes  # looks inside the nodes of a scope that is outside them
    bint mixed  # a slot whose children are the forms that it may take
    bint contended  # the order in which the goals under it are met may decide whether it is
    bint elastic  # a slot with a range among its members
    int need_count
    Need needs[MAX_NEEDS]  # the least that must be free on or below a vertex to give one


cdef struct Key:
    # Candidates are taken in ascending order of these fields.
    int64_t node_first, node_second
    int64_t own
    int64_t sequence


cdef struct Candidate:
    Key key
    uint64_t bits  # of a PACKED row, those still to be offered; 0 for a row that is to be looked in
    int32_t row
    int32_t edge  # the row, or the link that led to it


cdef struct Stream:
    # The candidates for a goal in a scope, best first: from an index, or else from a heap.
    const Goal* goal
    int type
    int32_t scope
    bint indexed
    Cursor cursor
    Candidate* heap
    int32_t used, room
    int64_t share  # of a slot's member: what each slot of this host gets
    int64_t score  # the sum of id + 2 over what has been pulled


cdef struct Offer:
    # A slot that has been carved, and its picks.
    Key key
    int64_t score
    int32_t first, last


cdef enum View:
    AT_PRESENT  # from now to the end of the window: what is free, less what is booked
    IN_FUTURE  # in the window: what no job or booking overlaps
    IF_RELEASED  # the present, without the jobs that are excused
    IF_IDLE  # as if there were no jobs
    IF_PERFECT  # as if there were no jobs and no outages


cdef struct Search:
    bint is_begun  # in this turn
    Policy policy
    View view
    Measure measure  # the tally that bounds what the view can offer
    PyObject* subsystem  # interned; NULL for containment
    bint tangled  # it follows links, so the tallies and indexes may miss what it could have
    bint reads_holds  # the rows' masks don't tell all
    Window window
    double past  # a job that ends by this time is not in the window, even if it is overdue
    double next_booking  # the first start of those that were asked about and come after the window
    bint sifted  # only the nodes in `sieve` can give anything
    bint masked  # the Scratch hides rows that the search has not picked
    int scarce  # the type that `pack` and `spread` go by
    bint backwards  # sibling goals are met last to first
    bint frugal  # ranges take their minimum
    int64_t sequence
    int64_t steps_left
    int64_t slots  # in the fit that was found
    Picks picks  # a pick with no row counts `bits` slots
    Stream* streams  # two for each goal: its own, and one of nodes
    Offer* offers
    int32_t* places  # by RANKED row, where an array of scores puts it
    uint32_t* sieve  # as Cursor.allowed
    int32_t stream_room, offer_count, offer_room, place_room, sieve_room


cdef void free_search(Search* search) noexcept:
    cdef int32_t i
    for i in range(search.stream_room):
        PyMem_Free(search.streams[i].heap)
    PyMem_Free(search.streams)
    PyMem_Free(search.offers)
    PyMem_Free(search.places)
    PyMem_Free(search.sieve)
    PyMem_Free(search.picks.at)

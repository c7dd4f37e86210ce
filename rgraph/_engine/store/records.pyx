# The records that a graph is made of: the engine's data dictionary.
#
# Everything is linked by index, never by pointer, because the arrays move as they grow: don't keep
# a pointer across a call that adds to its array. A field named `capacity`, or ending so, is the
# number of items that an array has memory for.

from cpython.ref cimport PyObject
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t


cdef extern from *:
    ctypedef bint ByteFlag "_Bool"


cdef enum:
    NONE = -1  # the null index
    WORLD = 0  # the row above the roots, which is no vertex; also its type
    NODE_TYPE = 1  # the type `node`
    ROWS_PER_PIN = 8  # rows that are pinned together, so that counting pins takes little memory
    ONE_DEVICE = 10000  # a fraction is in these parts of a device, as `_terms.WHOLE_DEVICE` says

cdef uint32_t NO_RANK = 0xFFFFFFFFU
cdef object MAX_RANK = NO_RANK - 1
cdef int64_t MAX_ID = 1 << 62


cdef enum:  # Row.flags
    NODE = 1 << 0  # of type node or storage_node
    INNER = 1 << 1  # inside a node
    RANKED = 1 << 2  # the top vertex of its rank
    PACKED = 1 << 3  # leaves, one to a bit; any other row is the single vertex at bit 0
    POOL = 1 << 4  # a divisible pool, whose `busy` and picks count units instead of vertices
    NAMED = 1 << 5  # its name follows no pattern, and is in State.names
    FOREIGN = 1 << 6  # the edge from its parent is not in the containment subsystem
    LINK = 1 << 7  # no vertex, but an extra edge from its parent to the row in `id`
    GROUPS = 1 << 8  # may have a link, or a child that has children and is not a node
    ANCESTOR_DOWN = 1 << 9  # an ancestor has an outage
    ANCESTOR_HELD = 1 << 10  # a running job holds an ancestor
    VARIED = 1 << 11  # PACKED, and its vertices may differ in their properties
    GONE = 1 << 12  # removed; kept as it was while a Vertex or Allocation may still describe it
    HAS_OUTAGE = 1 << 13  # one of its vertices has an outage of its own; see `down_vertices`
    LOADED = 1 << 14  # a running job has a hold on it or below it
    PARTLY_USED = 1 << 15  # not PACKED, and running jobs have part of it; see devices.pyx


cdef struct Profile:
    # The rest of a Row's fields, which it shares with the rows that are like it.
    int64_t size  # the units in each vertex
    uint64_t down  # if the row is PACKED, the vertices with an outage of their own
    int32_t kind  # an index into State.kinds
    int32_t properties  # an index into State.property_sets


cdef struct Row:
    # One vertex, or up to 64 alike sibling leaves inside a node. In each mask, bit i stands for the
    # vertex whose id is `id + i`. Rows are most of a graph's memory, and each takes 64 bytes.
    uint64_t present  # the vertices that exist
    uint64_t busy  # the vertices that running jobs hold; for a POOL, the units
    int64_t id  # of the vertex at bit 0; for a LINK, the row that it leads to
    int32_t parent
    int32_t first  # its first child
    int32_t next  # its next sibling; also chains the spare rows
    int32_t prev  # its previous sibling; for a first child, the last
    int32_t profile  # an index into State.profiles
    int32_t tally_index  # into the columns of its type table; NONE for leaves inside a node
    int32_t holds  # the newest of the holds on it
    uint32_t rank  # its own or its nearest ancestor's, or NO_RANK
    uint32_t serial  # with `id`, orders siblings; see also `identity_of`
    uint16_t type  # an index into State.types
    uint16_t flags


cdef enum Measure:
    # The ways to count units. The manual defines them under "Counting".
    TOTAL, UP, ALLOCATED, FREE, MEASURES


cdef struct Tally:
    # How much there is of one type.
    int64_t units[4]  # by Measure


cdef struct Usage:
    # A change to the two measures of a Tally that jobs have a bearing on.
    int64_t allocated, free


cdef enum:
    MAX_PENDING = 6


cdef struct PendingCounts:
    # Changes that have yet to be added to the tallies of a row and its ancestors.
    int32_t row
    int used  # how many types have a change
    int types[MAX_PENDING]
    Tally changes[MAX_PENDING]  # one for each of `types`


cdef struct Column:
    # How much of one type is on or below each row of a type table.
    void* figures  # by Row.tally_index, and then by Measure
    int32_t figure_bytes  # the size of each
    int32_t capacity
    int32_t type


cdef enum Order:
    # The orders in which a policy can take rows: by id, or in reverse graph order.
    LOW_ID, HIGH_ID, LAST_FIRST, ORDERS


cdef struct Block:
    # One block of an Index. An entry's place is `block * FANOUT + position`.
    int32_t entries[FANOUT]  # rows in a leaf, else blocks
    int32_t used
    int32_t place  # of the entry that points here; NONE at the root
    int64_t stamp  # State.stamp when a row under it last came, moved or changed its properties
    bint leaf


cdef struct Index:
    # The rows of a type table in one Order, as a B-tree. See indexes.pyx.
    Block* blocks
    int16_t* peaks  # the best figure at or under each entry: by block, then metric, then position
    int32_t* places  # each row's place in a leaf, by Row.tally_index
    int32_t used, capacity, peak_capacity, place_capacity
    int32_t root
    int32_t tail  # the last leaf
    int metrics  # how many peaks each entry has: IDLE, and one for each column
    Order order


cdef enum:
    IDLE = 0  # an index's first metric
    MAX_TESTS = 6  # the most floors that a Cursor tests
    MAX_LAZY_TESTS = 8  # and the most tests that it makes of lazy peaks


cdef struct LazyTest:
    # An entry passes if either of two of its lazy peaks reaches its floor.
    const double* values  # by place, and then by metric
    int stride  # how many metrics there are
    int metric, other
    double floor, other_floor


cdef struct Cursor:
    # A walk through an index, over the rows whose peaks reach some floors.
    const Index* index
    const uint32_t* allowed  # by block, the entries that a constraint leaves; NULL for all
    int32_t block  # where the walk has got to
    uint32_t pending  # that block's entries that are still to visit
    int tests  # how many of `metrics` and `floors` are in use
    int metrics[MAX_TESTS]
    int16_t floors[MAX_TESTS]
    bint may_be_sharpened  # some lazy peaks that would help it were not worth working out
    int lazy_count  # how many of `lazy_tests` are in use
    LazyTest lazy_tests[MAX_LAZY_TESTS]


cdef struct ChangeLog:
    # See changes.pyx.
    int32_t* rows  # a ring, in which change n is at n % capacity
    int32_t capacity  # a power of two
    int32_t spare  # how many more changes it takes before someone must read it
    int32_t latest  # the row of the last change, unless that has been read
    int64_t count  # the number of the next change


cdef struct Traits:
    # What a type's vertices are like. These only ever choose a slower way to the same answer, so
    # removing a vertex need not lower them.
    int64_t granule  # the size of its indivisible vertices; NONE if they differ, 0 if it has none
    int depth  # of its vertices; NONE if they differ, 0 if it has none
    bint divisible  # some are pools
    bint branches  # some have children
    bint nested  # one lies under another


cdef struct TypeTable:
    # All that is known of one type. First comes its census.
    int64_t inner, outer  # how many of its rows are inside nodes, and how many are not
    int64_t pooled  # how many of its rows are divisible or of a size other than 1
    bint is_node
    int32_t debts  # how many holds are a DEBT of it
    int32_t pins  # how many picks in Allocations have it, which keeps it from being swept
    Traits traits

    # The tallies of its rows that have a tally index. Nodes of any type use NODE_TYPE's.
    Column* columns  # one for each type that is found on or below those rows
    int16_t* column_of  # by type, one more than its index in `columns`; 0 if it has none
    int32_t* loads  # by Row.tally_index, how many of its children are LOADED, plus its debts
    int32_t* spare_tally_indexes  # those that have been given up, to be used again
    int32_t width  # how many columns there are
    int32_t column_capacity, map_capacity, load_capacity  # of `columns`, `column_of` and `loads`
    int32_t tally_count  # the length of each column, including what is spare
    int32_t spare, spare_capacity  # the length and capacity of `spare_tally_indexes`
    Index* indexes[3]  # by Order; each is NULL until it is first asked for
    uint32_t indexed  # a bit for each Order whose index is built


cdef struct RowLookup:
    # A chained hash table of rows. It is built when first asked for, and may list removed rows.
    int32_t* heads  # by bucket, its first row
    int32_t* chain  # by row, the next in its bucket
    int32_t head_capacity, chain_capacity
    int32_t buckets  # a power of two; 0 if it is not built
    int32_t entries


cdef enum:  # Pick.flags and Hold.flags
    WHOLE = 1 << 0  # in a search: the vertex comes with all that is below it
    IMPLICIT = 1 << 1  # comes with a vertex above it, and Fluxion's formats don't list it
    CHILDREN_IMPLICIT = 1 << 2  # in a search: what comes with it is IMPLICIT
    DEBT = 1 << 3  # units of `type` in use on a node, beyond those that it has
    PLACEHOLDER = 1 << 4  # in a search: it only keeps other picks away, and is no part of the fit
    PRESENCE = 1 << 5  # in a search: it takes nothing, but counts a gang's member at a vertex
    RUNS_TASKS = 1 << 6  # in a search: it stands for slots that count towards R's `nslots`


cdef struct Pick:
    # Some of a row. A pick of a LINK row has no bits, and says which way its target was reached.
    uint64_t bits  # a mask of the row's vertices; for a POOL or a DEBT, a number of units
    int32_t row
    uint16_t flags
    uint16_t type  # the row's; for a DEBT, the one that is owed
    int32_t member  # the number of the gang's member that has it, from 1; else 0
    uint16_t fraction  # how much of one device it has, out of ONE_DEVICE; 0 if it is no fraction


cdef struct Picks:
    Pick* at
    int32_t used, capacity


cdef struct RowList:
    int32_t* at
    int32_t used, capacity


cdef struct Hold:
    # What one job has of one row.
    Pick pick
    int32_t job  # an index into State.job_table; NONE if the hold is spare
    int32_t next, prev  # among the holds on the row, where `next` is older
    int32_t next_of_job, prev_of_job  # among the job's; `next_of_job` also chains the spare holds
    float latest  # its job, and the jobs of the older holds on the row, all end by this time


cdef enum JobState:
    VACANT  # a spare record
    RUNNING
    RESERVED
    DOWNTIME  # a maintenance window


cdef struct Job:
    # A running job, a reservation or a maintenance window. Its id is in State.job_ids.
    double start
    double end  # INFINITY for no limit
    double duration  # as asked for; INFINITY for no limit
    int64_t slots  # how many it was given
    int64_t serial  # rises with each job that is opened
    int64_t revision  # is new whenever it comes, goes, or has other holds or times
    int32_t holds  # its first hold; if VACANT, the next spare job
    int32_t ranked  # how many of its holds are on rows that have a rank
    JobState state
    ByteFlag damaged  # some of its resources have been removed
    ByteFlag lost_rank  # some of its removed resources had a rank
    ByteFlag is_past  # a maintenance window that is over; see jobs/past_windows.pyx
    ByteFlag is_queued  # a queue opened it, so if it is RESERVED it is a promise


cdef struct Window:
    # A half-open span of time, and which jobs count as being in the way during it.
    double start, end
    int32_t own  # a job that doesn't count; or NONE
    double due_before  # reservations count only if they start before this time
    bint overdue  # reservations count after their end, as overrunning jobs do
    bint downtime  # maintenance windows count
    bint promises  # a queue's reservations count; for a search they always do
    const uint8_t* assumed_released  # by job, true for those that don't count; or NULL


cdef enum Phase:
    # How far a call on the graph has got. See api/locking.pyx.
    BETWEEN_CALLS
    READING  # nothing has changed yet
    CHANGING
    BROKEN  # memory or the stack ran out in a change, so every further call is refused


cdef struct CallGuard:
    # The Python object whose death ends a call. See api/locking.pyx.
    PyObject head
    PyObject* graph  # the State that it is part of


cdef enum Scoring:
    # What a policy ranks vertices by.
    BY_ID
    BY_CLASS  # `variation`: the property perf_class
    BY_RUN  # `locality`: id, but consecutive ids tie
    BY_FRAGMENTATION  # LeastFragmentation: nodes and devices by their cost, and all else by id
    BY_LEAST_LEFT  # `pack`
    BY_MOST_LEFT  # `spread`
    BY_RANK_SCORE  # the caller's array of scores


cdef struct Policy:
    Order order
    bint by_node  # what is inside nodes is ordered by its node first
    bint whole_nodes  # an `x` policy: a job gets all of each node that it takes anything from
    Scoring scoring

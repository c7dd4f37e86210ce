# The records that a graph is made of: the engine's data dictionary.
#
# Everything is linked by index, never by pointer, because the arrays move as they grow: don't keep
# a pointer across a call that adds to its array.

from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t


cdef enum:
    NONE = -1  # the null index
    WORLD = 0  # the row above the roots, which is no vertex; also its type
    NODE_TYPE = 1  # the type `node`

cdef uint32_t NO_RANK = 0xFFFFFFFFU
cdef object MAX_RANK = NO_RANK - 1
cdef int64_t MAX_ID = 1 << 62


cdef enum:  # Row.flags
    NODE = 1 << 0  # of type node or storage_node
    INNER = 1 << 1  # inside a node
    RANKED = 1 << 2  # the top vertex of its rank
    PACKED = 1 << 3  # leaves, one to a bit; any other row is the single vertex at bit 0
    POOL = 1 << 4  # divisible: where others have a mask of held vertices, it has a number of units
    NAMED = 1 << 5  # its name follows no pattern, and is in State.names
    FOREIGN = 1 << 6  # the edge from its parent is not in the containment subsystem
    LINK = 1 << 7  # no vertex, but an extra edge from its parent to the row in `id`
    GROUPS = 1 << 8  # may have a link, or a child that has children and is not a node
    ANCESTOR_DOWN = 1 << 9  # an ancestor has an outage
    ANCESTOR_HELD = 1 << 10  # a running job holds an ancestor
    VARIED = 1 << 11  # PACKED, and its vertices may differ in their properties
    GONE = 1 << 12  # removed; kept as it was while a Vertex or Allocation may still describe it


cdef struct Row:
    # One vertex, or up to 64 alike sibling leaves inside a node. Bit i is the vertex with id + i.
    uint64_t present
    uint64_t down  # the vertices with an outage of their own
    uint64_t busy  # the vertices, or units, that running jobs hold
    int64_t id
    int64_t size  # the units in each vertex
    int32_t parent
    int32_t first  # child
    int32_t next  # sibling
    int32_t prev  # sibling; the first child's is the last
    int32_t kind  # in State.kinds
    int32_t properties  # in State.property_sets
    int32_t tally_index  # in its table; NONE for leaves inside a node
    int32_t holds  # the first of the holds on it
    int32_t load  # the holds of running jobs on it, and its children that have a load
    uint32_t rank  # its own or its nearest ancestor's, or NO_RANK
    uint32_t serial  # with `id`, orders siblings and identifies a vertex for life
    uint16_t type
    uint16_t flags


cdef enum Measure:
    TOTAL, UP, ALLOCATED, FREE, MEASURES


cdef struct Tally:
    int64_t units[4]  # by Measure


cdef enum:
    MAX_PENDING = 6


cdef struct PendingCounts:
    # Changes that a row, and its ancestors, have yet to get.
    int32_t row
    int used
    int types[MAX_PENDING]
    Tally changes[MAX_PENDING]


cdef struct Column:
    # The tallies of one type on or below each member of a table, by seat.
    Tally* tallies
    int32_t capacity
    int32_t type


cdef enum Order:
    LOW_ID, HIGH_ID, LAST_FIRST, ORDERS


cdef struct Block:
    int32_t entries[FANOUT]  # rows in a leaf, else blocks
    int32_t used
    int32_t place  # of the entry that points here, as block * FANOUT + position; NONE at the root
    int64_t stamp  # when a member under it last came, moved or changed its properties
    bint leaf


cdef struct Index:
    # A table in one Order, as a B-tree whose entries carry the best figures beneath them.
    Block* blocks
    int16_t* peaks  # by block, then metric, then position
    int32_t* places  # by seat
    int32_t used, capacity, peak_capacity, place_capacity
    int32_t root
    int32_t tail  # the last leaf
    int metrics
    Order order


cdef enum:
    IDLE = 0  # an index's first metric
    MAX_TESTS = 6


cdef struct Cursor:
    # A place in an index, and the floors that a member's peaks must reach.
    const Index* index
    const uint32_t* allowed  # by block, the entries that a constraint leaves; NULL for all
    int32_t block
    uint32_t pending  # its entries that are still to visit
    int tests
    int metrics[MAX_TESTS]
    int16_t floors[MAX_TESTS]


cdef struct Traits:
    # What a type's vertices are like. These only ever choose a slower way to the same answer, so
    # removing a vertex need not lower them.
    int64_t granule  # the size of its indivisible vertices; NONE if they differ, 0 if it has none
    int depth  # of its vertices; NONE if they differ, 0 if it has none
    bint branches  # some have children
    bint nested  # one lies under another


cdef struct TypeTable:
    # A type's census, and its table: the rows of that type that have a seat. All nodes share one.
    int64_t inner, outer  # its rows inside nodes, and its other rows
    int64_t pooled  # its rows that are divisible or of a size other than 1
    bint is_node
    int32_t debts  # the holds that owe it
    int32_t pins  # the picks of it in Allocations
    Traits traits

    Column* columns
    int16_t* column_of  # by type, one more than its place in `columns`; 0 if it has none
    int32_t* spare_tally_indexes
    int32_t width, column_capacity, map_capacity
    int32_t tally_count, spare, spare_capacity
    Index* indexes[3]  # by Order; each is built when first asked for
    uint32_t indexed  # a bit for each that is


cdef struct RowLookup:
    # Rows by the hash of a key, chained. Built when first asked for; stale rows are skipped.
    int32_t* heads
    int32_t* chain  # by row
    int32_t head_capacity, chain_capacity
    int32_t buckets  # a power of two; 0 if it is not built
    int32_t entries


cdef enum:  # Pick.flags and Hold.flags
    WHOLE = 1 << 0  # in a search: the vertex comes with all that is below it
    IMPLICIT = 1 << 1  # comes with a vertex above it, and Fluxion's formats don't list it
    CHILDREN_IMPLICIT = 1 << 2  # in a search: what comes with it is IMPLICIT
    DEBT = 1 << 3  # units of `type` in use on a node, beyond those that it has


cdef struct Pick:
    # Some of a row. A pick of a LINK row has no bits, and says which way its target was reached.
    uint64_t bits  # vertices; units for a POOL or a DEBT
    int32_t row
    uint16_t flags
    uint16_t type
    int32_t member  # of a gang, from 1; else 0


cdef struct Picks:
    Pick* at
    int32_t used, capacity


cdef struct RowList:
    int32_t* at
    int32_t used, capacity


cdef struct Hold:
    Pick pick
    int32_t job
    int32_t next, prev  # among the holds on the row
    int32_t next_of_job, prev_of_job  # `next_of_job` also chains the spare holds
    float latest  # its job, and those of the holds after it on the row, all end by this time


cdef enum JobState:
    VACANT, RUNNING, RESERVED, DOWNTIME


cdef struct Job:
    double start
    double end  # INFINITY for no limit
    double duration  # as asked for; INFINITY for no limit
    int64_t slots
    int64_t serial  # rises with each job
    int64_t version  # changes when the agenda's dead ends for it may no longer hold; never 0
    double reach  # the latest `until` among them
    int32_t holds  # the first of them, or the next spare job
    int32_t ranked  # its holds on rows that have a rank
    JobState state
    bint damaged  # some of its resources have been removed
    bint lost_rank  # and some of those had a rank


cdef struct Window:
    double start, end
    # Running jobs always count. These say which others do.
    int32_t own  # this one doesn't; or NONE
    double due_before  # nor do reservations that start at this time or later
    bint overdue  # reservations count after their end, as overrunning jobs do
    bint downtime  # maintenance windows count
    const uint8_t* assumed_released  # by job, those that don't count after all; or NULL


cdef enum Phase:
    BETWEEN_CALLS, READING, CHANGING, BROKEN


cdef enum Scoring:
    BY_ID, BY_CLASS, BY_RUN, BY_LEAST_LEFT, BY_MOST_LEFT, BY_RANK_SCORE


cdef struct Policy:
    Order order
    bint by_node  # what is inside nodes is ordered by its node first
    bint whole_nodes
    Scoring scoring

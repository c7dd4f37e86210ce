# State: all that one graph knows. The other files are functions over it.
#
# An operation first reads its arguments, which may run the caller's code and raise anything. Then
# it enters the call, as api/locking.pyx describes, and checks that it can be done. Only then does
# it change the State, and from there on it runs no Python code.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t


@cython.final
@cython.internal
cdef class Kind:
    """What alike vertices have in common. Shared, so never changed."""

    cdef str type, basename, unit, subsystem
    cdef str prefix  # a name is this and the id, padded with zeros to `width` digits
    cdef int width
    cdef bint shows_rank, shows_name  # whether a written document gives these
    cdef int64_t unit_bytes  # the bytes in one of its units; 0 if that is no unit of bytes
    cdef tuple fields  # from `type` to `shows_name`, as `intern_kind` takes them


@cython.no_gc_clear
cdef class State:
    # The vertices
    cdef Row* rows
    cdef int32_t* pins  # for each ROWS_PER_PIN rows, how often a Vertex or Allocation refers to one
    cdef int32_t row_count, row_capacity, pin_capacity
    cdef int32_t spare_row  # the first row that is free for reuse; the rest follow by Row.next
    cdef int32_t removed_rows  # how many have become GONE since the last sweep
    cdef uint32_t last_serial  # the latest Row.serial that was given out
    cdef int64_t next_rank  # above every rank that the graph has had
    cdef int64_t nodes_added  # rises whenever a node comes or returns, to date lists of hosts
    cdef Profile* profiles
    cdef int32_t profile_count, profile_capacity
    cdef dict profile_ids  # a Profile's fields -> index in `profiles`
    cdef Py_ssize_t profile_limit  # they are swept once they and the property sets well exceed this
    cdef list kinds
    cdef bint has_other_subsystems  # some kind is not in containment
    cdef dict kind_ids  # Kind.fields -> index in `kinds`
    cdef dict names  # NAMED row -> its name
    cdef str last_prefix  # of the latest NAMED row; a second name like it starts a pattern
    cdef dict links  # row -> a tuple of the LINK rows that lead to it
    cdef dict successors  # row -> a tuple of (some of its bits, the row that has those now)
    cdef dict identities  # row -> its identity, for successors whose serial is not that
    cdef bint has_second_parents  # in containment, so tallies may miss some of what a row offers

    # The types, and their tallies
    cdef TypeTable* types
    cdef int32_t type_capacity
    cdef list type_names  # by number
    cdef dict type_ids  # name -> number
    cdef list spare_types  # numbers that a sweep has freed; their names are empty
    cdef Py_ssize_t type_limit  # the unused types are swept once there are well over this many
    cdef dict next_ids  # by a type's name, one more than any id that it has had outside a node
    cdef PendingCounts pending  # due to a row outside the nodes; empty between calls

    # Lookups, which are built on demand
    cdef RowLookup rows_by_rank, rows_by_name
    cdef IdSet rank_set  # every rank that exists; None until asked for
    cdef Picks rank_order  # the RANKED rows by rank; valid only while there is a `rank_set`

    # Outages and properties. `vertex_key` makes the keys.
    cdef IntMap outage_reasons  # vertex key -> a tuple of (source, reason), sorted
    cdef list property_sets  # of dicts that never change; the first is empty
    cdef dict property_set_ids  # a frozenset of items -> index in `property_sets`
    cdef dict leaf_properties  # vertex key -> property set, for PACKED rows
    cdef int64_t relabellings  # rises whenever a vertex is given other properties
    cdef dict filters  # constraint -> Filter

    # The jobs
    cdef Hold* holds
    cdef Job* job_table
    cdef int32_t hold_count, hold_capacity, spare_hold, job_capacity, spare_job
    cdef list job_ids  # by job index; None for a spare one
    cdef list job_labels  # by job index; see jobs/slot_labels.pyx
    cdef JobIndexes job_indexes  # oldest first, unless `jobs_are_shuffled`
    cdef bint jobs_are_shuffled  # a rollback has put a job back
    cdef dict gangs  # job index -> PlacedGang, for the jobs that are gangs
    cdef int64_t next_job, default_windows  # count up the default ids of jobs and maintenance
    cdef int64_t jobs_opened  # the latest Job.serial
    cdef int32_t bookings  # how many jobs are RESERVED, or DOWNTIME and not past
    cdef int32_t downtimes  # how many jobs are DOWNTIME
    cdef double first_window_end  # no maintenance window that is not past ends before this
    cdef int32_t promises  # how many jobs are promises; see jobs/promises.pyx
    cdef dict started_promises  # ids by Job.serial, of those that `start` began, until a pass
    cdef int64_t extensions  # rises whenever `set_end` drops a reservation
    cdef int32_t debts  # how many holds are a DEBT
    cdef set nodes_to_settle  # nodes that `settle_debts` must visit before the call ends

    # Time, and the default policy
    cdef Agenda agenda  # None unless someone plans ahead
    cdef Supply supply  # None unless a queue has made a pass since the cluster last changed
    cdef double clock
    cdef double expires_at  # the expiration; INFINITY for none
    cdef Policy default_policy

    # What searches keep between calls
    cdef int64_t schema  # changes when a Plan would; unique among all graphs
    cdef int64_t stamp  # the latest Block.stamp
    cdef dict domain_trees  # see gang/domains.pyx
    cdef ChangeLog changes
    cdef dict lazy_peaks  # see match/lazy_peaks.pyx
    cdef dict forecasts  # see analysis/forecasts.pyx
    cdef dict packings  # by Workload; see match/fragmentation.pyx
    cdef dict pool_timelines  # by the row of a pool outside the nodes
    cdef Events pool_changes  # for `pool_use` to work in
    cdef uint64_t* hardware  # by a node's tally index; 0 if it is not known. See hardware.pyx.
    cdef int32_t hardware_capacity
    cdef dict samples  # hardware -> a node that has it; None until `sample_nodes` is called
    cdef set unsampled  # the nodes whose hardware has changed since then
    cdef Search search

    # What has changed since a journal's last commit
    cdef Notes notes  # None if no journal would ask

    # The call, and the transactions, under way
    cdef readonly Lock _lock
    cdef Phase phase
    cdef Picks named  # the vertices that it names, if it has used `select_in_place`
    cdef CallGuard guard
    cdef bint was_collecting  # the garbage collector was on when the call under way began
    cdef UndoLog undo  # None outside a transaction
    cdef UndoLog spare_log  # an empty one, to be used again; or None
    cdef list transactions  # those that are open, the outermost first

    def __cinit__(self):
        self.spare_row = self.spare_hold = self.spare_job = NONE
        self._lock, self.search, self.next_job = Lock(), Search(), 1
        self.expires_at = self.first_window_end = INFINITY
        self.kinds, self.kind_ids, self.names, self.links = [], {}, {}, {}
        self.successors, self.identities, self.transactions = {}, {}, []
        self.type_names, self.type_ids, self.spare_types, self.next_ids = [], {}, [], {}
        self.outage_reasons, self.leaf_properties, self.filters = IntMap(), {}, {}
        self.property_sets, self.property_set_ids = [{}], {frozenset(): 0}
        self.job_ids, self.job_indexes, self.nodes_to_settle = [], JobIndexes(), set()
        self.gangs, self.job_labels, self.domain_trees, self.started_promises = {}, [], {}, {}
        self.lazy_peaks, self.forecasts, self.packings, self.pool_timelines = {}, {}, {}, {}
        self.pool_changes, self.unsampled = Events.__new__(Events), set()
        grow_zeroed(&self.profiles, &self.profile_capacity, 1, sizeof(Profile))
        self.profile_count, self.profile_ids = 1, {}
        insert_world(self)

    def __dealloc__(self):
        cdef int t
        for t in range(self.type_capacity):
            free_type(&self.types[t])
        PyMem_Free(self.types)
        PyMem_Free(self.rows)
        PyMem_Free(self.profiles)
        PyMem_Free(self.pins)
        PyMem_Free(self.named.at)
        PyMem_Free(self.holds)
        PyMem_Free(self.job_table)
        PyMem_Free(self.rank_order.at)
        PyMem_Free(self.changes.rows)
        PyMem_Free(self.hardware)
        free_lookup(&self.rows_by_rank)
        free_lookup(&self.rows_by_name)


cdef void free_type(TypeTable* table) noexcept:
    """Free the memory that a type table owns. Its pointers to columns are left dangling."""
    cdef int c
    drop_indexes(table)
    for c in range(table.width):
        PyMem_Free(table.columns[c].figures)
    PyMem_Free(table.columns)
    PyMem_Free(table.column_of)
    PyMem_Free(table.loads)
    PyMem_Free(table.spare_tally_indexes)

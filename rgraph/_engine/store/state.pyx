# State: all that one graph knows. The other files are functions over it.
#
# An operation first reads its arguments, which may run the caller's code, and raises what it will.
# Then it takes its turn and checks that it can be done. Only then does it change the State, and
# from there on it runs no Python code.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint32_t


@cython.final
@cython.internal
cdef class Kind:
    """What alike vertices have in common. Shared, so never changed."""

    cdef str type, basename, unit, subsystem
    cdef str prefix  # a name is this and the id, padded with zeros to `width` digits
    cdef int width
    cdef bint shows_rank, shows_name
    cdef tuple fields  # all of the above, as `intern_kind` takes them


@cython.no_gc_clear
cdef class State:
    cdef Row* rows
    cdef int32_t* pins  # by row, the Vertex and Allocation objects that refer to it
    cdef int32_t row_count, row_capacity, pin_capacity
    cdef int32_t spare_row  # chained through Row.next
    cdef int32_t removed_rows  # since the last sweep
    cdef uint32_t next_serial
    cdef int64_t next_rank  # above every rank that the graph has had
    cdef int64_t nodes_added  # ever
    cdef list kinds
    cdef dict kind_ids
    cdef dict names  # of NAMED rows
    cdef str last_prefix  # of the latest NAMED row
    cdef dict links  # row -> a tuple of the LINK rows that lead to it
    cdef dict successors  # row -> a tuple of (some of its bits, the row that has those now)
    cdef dict identities  # of the successors whose serial is not their identity
    cdef bint has_second_parents  # a vertex has two parents in containment, so tallies may miss what it offers

    cdef TypeTable* types
    cdef int32_t type_capacity
    cdef list type_names
    cdef dict type_ids
    cdef list spare_types  # numbers that a sweep has freed; their names are empty
    cdef Py_ssize_t type_limit  # when to sweep out the unused ones
    cdef dict next_ids  # by a type's name, one more than any id that it has had outside a node
    cdef PendingCounts pending  # of a row outside the nodes; empty between calls

    cdef RowLookup rows_by_rank, rows_by_name
    cdef IdSet rank_set  # None until asked for
    cdef Picks rank_order  # the RANKED rows, while there is a rank_set

    cdef dict outage_reasons  # vertex key -> {source: reason}
    cdef list property_sets  # of dicts that never change; the first is empty
    cdef dict property_set_ids
    cdef dict leaf_properties  # vertex key -> property set, for PACKED rows
    cdef Py_ssize_t property_set_limit  # when to sweep out the unused ones
    cdef dict filters  # constraint -> Filter

    cdef Hold* holds
    cdef Job* job_table
    cdef int32_t hold_count, hold_capacity, spare_hold, job_capacity, spare_job
    cdef list job_ids  # by place in job_table
    cdef dict job_indexes  # oldest first, unless `jobs_are_shuffled`
    cdef bint jobs_are_shuffled  # a rollback has put a job back
    cdef dict gangs  # by place, for the jobs that are gangs
    cdef int64_t next_job, default_windows  # for default ids
    cdef int64_t jobs_opened
    cdef int32_t bookings  # the jobs that are RESERVED or DOWNTIME
    cdef int32_t downtimes
    cdef int32_t debts  # the holds that are a DEBT
    cdef set nodes_with_debts  # nodes whose debts are still to be settled by the operation under way

    cdef Agenda agenda  # None unless someone plans ahead
    cdef int64_t versions  # the latest of the jobs'
    cdef double clock
    cdef double expires_at  # the expiration; INFINITY for none
    cdef Policy default_policy

    cdef int64_t schema  # changes when a Plan would; unique among all graphs
    cdef int64_t stamp  # the latest of the blocks' stamps
    cdef dict domain_trees  # see formations.pyx
    cdef Search search

    cdef readonly Lock _lock
    cdef Phase phase
    cdef bint was_collecting  # the garbage collector was on when the call under way began
    cdef UndoLog undo  # None outside a transaction
    cdef list transactions  # those that are open, the outermost first

    def __cinit__(self):
        self.spare_row = self.spare_hold = self.spare_job = NONE
        self._lock, self.search, self.next_job = Lock(), Search(), 1
        self.expires_at = INFINITY
        self.kinds, self.kind_ids, self.names, self.links = [], {}, {}, {}
        self.successors, self.identities, self.transactions = {}, {}, []
        self.type_names, self.type_ids, self.spare_types, self.next_ids = [], {}, [], {}
        self.outage_reasons, self.leaf_properties, self.filters = {}, {}, {}
        self.property_sets, self.property_set_ids = [{}], {frozenset(): 0}
        self.job_ids, self.job_indexes, self.nodes_with_debts = [], {}, set()
        self.gangs, self.domain_trees = {}, {}
        insert_world(self)

    def __dealloc__(self):
        cdef int t
        for t in range(self.type_capacity):
            free_type(&self.types[t])
        PyMem_Free(self.types)
        PyMem_Free(self.rows)
        PyMem_Free(self.pins)
        PyMem_Free(self.holds)
        PyMem_Free(self.job_table)
        PyMem_Free(self.rank_order.at)
        free_lookup(&self.rows_by_rank)
        free_lookup(&self.rows_by_name)


cdef void free_type(TypeTable* type) noexcept:
    cdef int c
    drop_indexes(type)
    for c in range(type.width):
        PyMem_Free(type.columns[c].tallies)
    PyMem_Free(type.columns)
    PyMem_Free(type.column_of)
    PyMem_Free(type.spare_tally_indexes)

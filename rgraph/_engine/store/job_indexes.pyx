# JobIndexes: finding a job's index by its id. It reads like a dict, in the order of insertion.
#
# A dict must make an object of each index, hashes an id again to delete it, and is rebuilt every so
# often as jobs come and go. That was a tenth of the cost of allocating and releasing a small job.
#
# The ids are borrowed from State.job_ids, so a job must be removed from here before it is there.

cimport cython
from cpython.mem cimport PyMem_Free
from cpython.object cimport Py_EQ, PyObject_RichCompareBool
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, uint32_t, uint64_t


cdef enum:
    LEAST_BUCKETS = 16


cdef struct JobEntry:
    PyObject* id
    uint32_t hash  # see `hash_of_id`
    int32_t next  # in its bucket
    int32_t older, newer  # its neighbours in the order of insertion


cdef inline uint32_t hash_of_id(id) except? 0:
    """An id's hash, stirred, since a scheduler's ids may differ only in their high bits."""
    return <uint64_t>hash(id) * 0x9E3779B97F4A7C15ULL >> 32


@cython.final
@cython.internal
cdef class JobIndexes:
    """A chained hash table, with at least two buckets for each job."""

    cdef JobEntry* entries  # by job index
    cdef int32_t* heads  # by bucket, its first job
    cdef int32_t used, capacity, buckets
    cdef int32_t oldest, newest

    def __cinit__(self):
        self.oldest = self.newest = NONE
        self.rehash(LEAST_BUCKETS)

    def __dealloc__(self):
        PyMem_Free(self.entries)
        PyMem_Free(self.heads)

    def __len__(self):
        return self.used

    def __contains__(self, id):
        return self.get(id, NONE) != NONE

    cdef inline int32_t* head_of(self, uint32_t hash) noexcept:
        return &self.heads[<uint64_t>hash * <uint32_t>self.buckets >> 32]

    cdef inline int32_t get(self, id, int32_t missing) except -2:
        """The index of the job with an id, or else `missing`."""
        cdef uint32_t hash = hash_of_id(id)
        cdef int32_t j = self.head_of(hash)[0]
        cdef const JobEntry* entry
        while j != NONE:
            entry = &self.entries[j]
            if entry.id == <PyObject*>id:
                return j
            if entry.hash == hash and PyObject_RichCompareBool(<object>entry.id, id, Py_EQ):
                return j
            j = entry.next
        return missing

    cdef inline int add(self, id, int32_t j) except -1:
        """Enter a job as the newest. Neither its id nor its index may be in use."""
        cdef uint32_t hash = hash_of_id(id)
        grow(&self.entries, &self.capacity, j + 1, sizeof(JobEntry))
        if self.used >= self.buckets // 2:
            self.rehash(2 * <Py_ssize_t>self.buckets)
        cdef int32_t* head = self.head_of(hash)
        self.entries[j] = JobEntry(
            id=<PyObject*>id, hash=hash, next=head[0], older=self.newest, newer=NONE
        )
        if self.newest == NONE:
            self.oldest = j
        else:
            self.entries[self.newest].newer = j
        head[0] = self.newest = j
        self.used += 1
        return 0

    cdef inline void remove(self, int32_t j) noexcept:
        cdef const JobEntry* entry = &self.entries[j]
        cdef int32_t* link = self.head_of(entry.hash)
        while link[0] != j:
            link = &self.entries[link[0]].next
        link[0] = entry.next
        if entry.older == NONE:
            self.oldest = entry.newer
        else:
            self.entries[entry.older].newer = entry.newer
        if entry.newer == NONE:
            self.newest = entry.older
        else:
            self.entries[entry.newer].older = entry.older
        self.used -= 1

    cdef int rehash(self, Py_ssize_t buckets) except -1:
        cdef int32_t i, j = self.oldest
        cdef int32_t* head
        grow(&self.heads, &self.buckets, buckets, sizeof(int32_t))
        for i in range(self.buckets):
            self.heads[i] = NONE
        while j != NONE:
            head = self.head_of(self.entries[j].hash)
            self.entries[j].next, head[0] = head[0], j
            j = self.entries[j].newer
        return 0

    cdef inline int32_t after(self, int32_t j) noexcept:
        """The next newer job, or NONE. A walk from `oldest` makes no objects, unlike `items`."""
        return self.entries[j].newer

    cdef list values(self):
        cdef list indexes = []
        cdef int32_t j = self.oldest
        while j != NONE:
            indexes.append(j)
            j = self.after(j)
        return indexes

    cdef list items(self):
        return [(<object>self.entries[<int32_t>j].id, j) for j in self.values()]

    cdef JobIndexes copy(self):
        cdef JobIndexes copy = JobIndexes.__new__(JobIndexes)
        copy_array(&copy.entries, &copy.capacity, self.entries, self.capacity, sizeof(JobEntry))
        copy_array(&copy.heads, &copy.buckets, self.heads, self.buckets, sizeof(int32_t))
        copy.used, copy.oldest, copy.newest = self.used, self.oldest, self.newest
        return copy

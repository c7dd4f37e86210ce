# What a walk learns from fits that were over quota, so that it need not find each of them again.
#
# A class's *wants* are the least of each key that it is expected to take. For what lies ahead,
# every refusal counts. But the fit that a job has now depends on the bookings that it would
# overlap, so to start, a job goes only by the refusals of those that would overlap the same ones.

cimport cython
from cpython.ref cimport PyObject
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t


@cython.final
@cython.internal
cdef class PresentWants:
    """A class's wants for a start now, with a time limit that is in some range."""

    cdef Amounts amounts
    cdef double over, up_to
    cdef Entry lifted  # the job whose own pin would have been in the way; or None
    cdef PresentWants next  # for another range; or None


cdef int forget_wants(Walk w, JobClass job_class) except -1:
    """All that is then known is what it needs of each type, and that it takes some of a flavor."""
    cdef Quotas q = w.quotas
    cdef uint64_t used = keys_in(q, job_class.usual)
    cdef double needed
    cdef int k
    job_class.wants = job_class.first_wants = new_amounts(q)
    job_class.present_wants, job_class.wanted_in = None, w.line.walks
    for k in range(q.keys):
        if used & keys_of_type(q, q.key_types[k]) and not job_class.barred_keys & bit_at(k):
            needed = need_of(&job_class.least, q.key_types[k]) if q.plain_keys & bit_at(k) else 0
            job_class.wants.at[k] = max(1, needed * <int>ONE_DEVICE)
    return 0


cdef inline double* wants_now(Walk w, JobClass job_class, double limit) noexcept:
    cdef PyObject* known = present_wants_for(w, job_class, limit)
    return job_class.first_wants.at if known == NULL else (<PresentWants>known).amounts.at


cdef inline PyObject* present_wants_for(Walk w, JobClass job_class, double limit) noexcept:
    """A borrowed reference, or NULL. A pass asks this for each job in the line."""
    cdef PyObject* known = <PyObject*>job_class.present_wants
    while known != <PyObject*>None:
        if (<PresentWants>known).over < limit <= (<PresentWants>known).up_to:
            if <PyObject*>(<PresentWants>known).lifted == lifted_for(w, limit):
                return known
        known = <PyObject*>(<PresentWants>known).next
    return NULL


cdef inline PyObject* lifted_for(Walk w, double limit) noexcept:
    return <PyObject*>w.lifted if w.lifted_from - w.graph.clock < limit else <PyObject*>None


cdef bint note_wants(Quotas q, JobClass job_class, Amounts amounts) except -1:
    """Expect a class to take at least so much later on. Returns whether that is news."""
    if not keys_beyond(q, amounts, job_class.wants.at):
        return False
    job_class.wants = greater_amounts(q, job_class.wants, amounts)
    return True


cdef bint note_wants_now(Walk w, JobClass job_class, double limit, Amounts amounts) except -1:
    """As `note_wants`, and also for a start now. Returns whether it is news for that."""
    cdef PyObject* found = present_wants_for(w, job_class, limit)
    cdef PresentWants known
    note_wants(w.quotas, job_class, amounts)
    if not keys_beyond(w.quotas, amounts, wants_now(w, job_class, limit)):
        return False
    if found != NULL:
        known = <PresentWants>found
    else:
        known = new_present_wants(w, job_class, limit)
        known.next, job_class.present_wants = job_class.present_wants, known
    known.amounts = greater_amounts(w.quotas, known.amounts, amounts)
    return True


cdef Amounts greater_amounts(Quotas q, Amounts one, Amounts other):
    cdef Amounts greater = new_amounts(q)
    cdef int k
    for k in range(q.keys):
        greater.at[k] = max(one.at[k], other.at[k])
    return greater


cdef PresentWants new_present_wants(Walk w, JobClass job_class, double limit):
    """It is for all the limits that overlap the same bookings as one does."""
    cdef State g = w.graph
    cdef PresentWants known = PresentWants.__new__(PresentWants)
    cdef Entry entry
    cdef int32_t j
    known.amounts, known.lifted = job_class.first_wants, <Entry>lifted_for(w, limit)
    known.over, known.up_to = -INFINITY, INFINITY
    if w.endless:  # a job with no limit has only what is spare
        divide_limits(known, limit, DBL_MAX)
    if w.lifted is not None:
        divide_limits(known, limit, w.lifted_from - g.clock)
    for entry in w.line.promised:
        divide_limits(known, limit, entry.standing.promise - g.clock)
    for j in range(len(g.job_ids) if w.has_bookings else 0):
        if g.job_table[j].state in (RESERVED, DOWNTIME):
            divide_limits(known, limit, g.job_table[j].start - g.clock)
    return known


cdef inline void divide_limits(PresentWants known, double limit, double at) noexcept:
    """Keep to the limits that are on the same side of a time as one is."""
    if at < limit:
        known.over = max(known.over, at)
    else:
        known.up_to = min(known.up_to, at)

# Reading a request's terms, which are the named tuples of `_terms`.
#
# Fields are read by position. Looking them up by name took most of the time that a Plan costs.

from cpython.tuple cimport PyTuple_GetItem

from rgraph._terms import Count, Term

cdef tuple IMPLIED_SLOT = tuple(Term("slot", Count(1, 1), implied=True))


cdef enum TermField:  # in the order of `Term`
    TERM_TYPE
    TERM_AMOUNT
    TERM_EXCLUSIVE
    TERM_CHILDREN
    TERM_IMPLIED
    TERM_MIXED
    TERM_LABEL
    TERM_TASKLESS
    TERM_UNIT
    TERM_FRACTION
    TERM_REQUIRES


cdef enum CountField:  # in the order of `Count`
    COUNT_LOW
    COUNT_HIGH
    COUNT_STEP
    COUNT_ONLY


cdef inline object term_field(term, TermField field):
    return <object>PyTuple_GetItem(term, field)


cdef inline object count_field(amount, CountField field):
    return <object>PyTuple_GetItem(amount, field)


cdef inline tuple terms_under(term):
    return term_field(term, TERM_CHILDREN)


cdef inline bint is_slot_term(term) except -1:
    return term_field(term, TERM_TYPE) == "slot"


cdef int count_terms(tuple terms) except -1:
    cdef int count = len(terms)
    for term in terms:
        count += count_terms(terms_under(term))
    return count


cdef bint has_slot(tuple terms) except -1:
    for term in terms:
        if is_slot_term(term) or has_slot(terms_under(term)):
            return True
    return False


cdef object implied_slot(tuple terms):
    """A Term for one slot of these terms. Calling the class would run Python code."""
    return tuple.__new__(Term, (*IMPLIED_SLOT[:3], terms, *IMPLIED_SLOT[4:]))


cdef inline bint runs_tasks(term, bint counts_taskless) except -1:
    """Whether a term is a slot that the user wrote and tasks run in."""
    if not is_slot_term(term) or term_field(term, TERM_IMPLIED):
        return False
    return counts_taskless or not term_field(term, TERM_TASKLESS)


cdef bint has_task_slot(tuple terms, bint counts_taskless) except -1:
    """Whether these terms have, at any depth, a slot that runs tasks."""
    for term in terms:
        if runs_tasks(term, counts_taskless) or has_task_slot(terms_under(term), counts_taskless):
            return True
    return False


cdef bint is_task_slot(term, bint counts_taskless) except -1:
    """Whether a term counts towards R's `nslots`: a slot with tasks, and no other such inside."""
    if not runs_tasks(term, counts_taskless):
        return False
    if not term_field(term, TERM_MIXED):
        return not has_task_slot(terms_under(term), counts_taskless)
    for form in terms_under(term):
        if has_task_slot(terms_under(form), counts_taskless):
            return False
    return True

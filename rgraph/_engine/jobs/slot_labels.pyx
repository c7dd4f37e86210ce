# What is recorded of the labels of a job's slots.
#
# A key is a slot's label, which is None for the default one, or in a group (part's index, label).
# Most jobs have one kind of slot, so their record is just its key, and Job.slots says how many.
# Any other has a dict of key to number, which is never changed.

from libc.stdint cimport int32_t, int64_t

from rgraph._terms import DEFAULT_LABEL


cdef dict counts_of_labels(labels, int64_t slots):
    """A record as a dict of key to number. `slots` is the job's own figure."""
    if type(labels) is dict:
        return labels
    return {labels: slots} if slots else {}


cdef object record_of_labels(dict counts, int64_t slots):
    """The reverse of `counts_of_labels`."""
    if len(counts) == 1 and slots in counts.values():
        return next(iter(counts))
    return counts if counts or slots else None


cdef list list_labels(labels, int64_t slots):
    """A record as [part's index or None, label, number] for each key."""
    cdef list entries = []
    for key, number in counts_of_labels(labels, slots).items():
        part, label = key if type(key) is tuple else (None, key)
        entries.append([part, DEFAULT_LABEL if label is None else label, number])
    return entries


cdef object read_labels(entries, int64_t slots):
    """The reverse of `list_labels`. With None for the entries, every slot has the default label."""
    cdef dict counts = {}
    if entries is None:
        return None
    for part, label, number in entries:
        key = None if label == DEFAULT_LABEL else label
        counts[key if part is None else (part, key)] = integer_in(number, 1, UNLIMITED, "slots")
    return record_of_labels(counts, slots)


cdef int replace_labels(State g, int32_t j, labels) except -1:
    """Give a job that is already open another record, so that a rollback can undo that."""
    if g.undo is not None:
        g.undo.objects.append((g.job_labels, j, g.job_labels[j]))
        log_change(g.undo, ITEM_CHANGED, NONE)
    g.job_labels[j] = labels
    return touch(g, JOB_TOUCHED, j)

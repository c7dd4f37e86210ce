# The Allocations of a gang's members, and of a group's parts, which are made when asked for.

from libc.stdint cimport int32_t


cdef Allocation piece_of(Allocation whole, Selection picks, dict counts_by_label):
    """An Allocation of some of another's picks and slots."""
    cdef Job record = whole.record
    record.slots = min(record.slots, sum(counts_by_label.values()))
    labels = record_of_labels(counts_by_label, record.slots)
    cdef Allocation piece = new_allocation(whole.g, whole.id, &record, labels, &picks.picks)
    piece.device_pools = whole.device_pools
    return piece


cdef list members_of_job(Allocation whole):
    """A gang's or group's Allocation split by member, from 1. Item 0 has what is no member's."""
    cdef list held = picks_by_member(&whole.picks, whole.gang)
    cdef list members = [piece_of(whole, picks, {}) for picks in held]
    cdef Py_ssize_t i
    for i in range(0 if whole.lite is None else len(members)):
        (<Allocation>members[i]).lite = whole.lite[1 + i:2 + i]
    return members


cdef list parts_of(Allocation whole):
    """A group's Allocation split by part."""
    cdef PlacedGang placed = whole.gang
    cdef dict labels = counts_of_labels(whole.labels, whole.record.slots)
    cdef list parts = []
    cdef Selection picks
    cdef Allocation part
    cdef Pick pick
    cdef int32_t size, offset = 0
    for i, query in enumerate(parts_of_query(placed.query)):
        picks, size = new_selection(), placed.sizes[i]
        for pick in whole.picks.at[:whole.picks.used]:
            pick.member -= offset
            if 0 < pick.member <= size:
                append(&picks.picks, pick)
        own = {key[1]: n for key, n in labels.items() if type(key) is tuple and key[0] == i}
        part = piece_of(whole, picks, own)
        if query._grouping is not None:
            lost = IdSet([n - offset for n in placed.lost if 0 < n - offset <= size])
            part.gang = new_placed_gang(query, (size,), lost, placed.whole_nodes)
        if whole.lite is not None:
            verdicts = whole.lite[2 + placed.size + i], True
            part.lite = verdicts + whole.lite[2 + offset:2 + offset + size]
        parts.append(part)
        offset += size
    return parts


cdef tuple lite_verdicts(Allocation whole):
    """`is_lite` of an allocation, then of each of `members_of_job`, then of each of `parts_of`."""
    cdef list pieces = [whole]
    if whole.gang is not None:
        pieces += members_of_job(whole)
        pieces += parts_of(whole) if is_group(whole.gang) else []
    return tuple([is_lite(piece) for piece in pieces])

# What is recorded of a gang, or a group, that has been placed.
#
# Each hold of a gang carries its member's number, from 1, so releases, removals and copies keep
# the members apart with no further work. The PlacedGang has the little that holds can't say.
#
# A group's members are numbered through its parts in turn. A part that is no gang is one member.

cimport cython
from libc.stdint cimport int32_t

from rgraph._errors import FormatError
from rgraph._terms import MAX_MEMBERS


@cython.final
@cython.internal
cdef class PlacedGang:
    """What is known of a gang besides its holds. Never changed, so a graph's copies share it."""

    cdef object query  # the Gang or Group that was asked for
    cdef tuple sizes  # the members of each part of a group, or of the gang alone, with any leader
    cdef int32_t size  # their sum
    cdef IdSet lost  # the numbers of the members that have had resources removed
    cdef bint whole_nodes  # it was placed under an `x` policy


cdef PlacedGang new_placed_gang(query, tuple sizes, IdSet lost, bint whole_nodes):
    cdef PlacedGang placed = PlacedGang.__new__(PlacedGang)
    placed.query, placed.lost, placed.whole_nodes = query, lost, whole_nodes
    placed.sizes, placed.size = sizes, sum(sizes)
    return placed


cdef inline PlacedGang with_lost(PlacedGang placed, IdSet lost):
    return new_placed_gang(placed.query, placed.sizes, lost, placed.whole_nodes)


cdef inline bint is_group(PlacedGang placed) except -1:
    return placed.query._assembly is not None


cdef list parts_of_query(query):
    """The requests that a group is made of, or else the request alone."""
    return [query] if query._assembly is None else [part for _, part in query._assembly.parts]


cdef PlacedGang checked_gang(query, sizes, IdSet lost, bint whole_nodes):
    """A PlacedGang from outside data. With None for the sizes, each part has its least."""
    cdef list parts = parts_of_query(query), checked = []
    if sizes is not None and len(sizes) != len(parts):
        raise FormatError(f"it has {len(parts)} parts, and gives the sizes of {len(sizes)}")
    for i, part in enumerate(parts):
        least = most = step = 1
        leaders = 0
        if (grouping := part._grouping) is not None:
            leaders = grouping.leader is not None
            least, most = grouping.members + leaders, MAX_MEMBERS + leaders
            step = grouping.slices[0][1] if grouping.slices else 1
        checked.append(least if sizes is None else integer_in(sizes[i], least, most, "its members"))
        if (checked[i] - leaders) % step:
            raise FormatError("its members are not a whole number of slices")
    cdef PlacedGang placed = new_placed_gang(query, tuple(checked), lost, whole_nodes)
    if lost - IdSet(range(1, placed.size + 1)):
        raise FormatError(f"its members are not the {placed.size} of its gang")
    return placed


cdef int record_gang(State g, int32_t j, PlacedGang placed) except -1:
    touch(g, JOB_TOUCHED, j)
    return set_item(g, g.gangs, j, placed)


cdef int note_loss(State g, int32_t j, int32_t number) except -1:
    """Record that one member of a gang has had resources removed."""
    cdef PlacedGang placed = g.gangs[j]
    return record_gang(g, j, with_lost(placed, placed.lost | IdSet(number)))


cdef list picks_by_member(const Picks* picks, PlacedGang placed):
    """A gang's picks as a Selection for each member's number, with no member's under 0."""
    cdef list members = [new_selection() for _ in range(1 + placed.size)]
    cdef Pick pick
    for pick in picks.at[:picks.used]:
        append(&(<Selection>members[pick.member]).picks, pick)
    return members

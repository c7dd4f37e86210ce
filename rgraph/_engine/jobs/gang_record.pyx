# What is recorded of a gang that has been placed.
#
# Each hold of a gang carries its member's number, from 1, so releases, removals and copies keep
# the members apart with no further work. The PlacedGang has the little that holds can't say.

cimport cython
from libc.stdint cimport int32_t


@cython.final
@cython.internal
cdef class PlacedGang:
    """What is known of a gang besides its holds. Never changed, so a graph's copies share it."""

    cdef object query  # the Gang that was asked for
    cdef int32_t size  # its members, counting the leader
    cdef IdSet lost  # the numbers of the members that have had resources removed
    cdef bint whole_nodes  # it was placed under an `x` policy


cdef PlacedGang new_placed_gang(query, IdSet lost, bint whole_nodes):
    cdef PlacedGang placed = PlacedGang.__new__(PlacedGang)
    placed.query, placed.lost, placed.whole_nodes = query, lost, whole_nodes
    placed.size = query._grouping.members + (query._grouping.leader is not None)
    return placed


cdef int record_gang(State g, int32_t j, PlacedGang placed) except -1:
    return set_item(g, g.gangs, j, placed)


cdef int note_loss(State g, int32_t j, int32_t number) except -1:
    """Record that one member of a gang has had resources removed."""
    cdef PlacedGang placed = g.gangs[j]
    cdef IdSet lost = placed.lost | IdSet(number)
    return record_gang(g, j, new_placed_gang(placed.query, lost, placed.whole_nodes))


cdef list picks_by_member(const Picks* picks, PlacedGang placed):
    """A gang's picks as a Selection for each member's number, with no member's under 0."""
    cdef list members = [new_selection() for _ in range(1 + placed.size)]
    cdef Pick pick
    for pick in picks.at[:picks.used]:
        append(&(<Selection>members[pick.member]).picks, pick)
    return members

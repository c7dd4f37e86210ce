# Converting a request's unit of bytes to those of the vertices that meet it.
#
# A goal keeps its counts in the request's unit. While vertices are being added up for it, both are
# measured in grains, a number of bytes that divides every unit involved, so nothing is rounded
# until the end. A vertex whose unit is not one of bytes is taken to be in the request's.

from cpython.list cimport PyList_GET_ITEM
from libc.stdint cimport int32_t, int64_t

from math import gcd

from rgraph._terms import BYTE_UNITS


cdef int bind_unit(State g, Goal* goal, term) except -1:
    """Set how a goal's counts are converted. It must have its counts already."""
    asked = BYTE_UNITS.get(term.unit)
    if asked is None:
        return 0
    cdef set offered = {
        BYTE_UNITS.get(unit, asked) for type, _, unit, *_ in g.kind_ids if type == term.type
    }
    if offered - {asked}:
        goal.grain, goal.units_differ = gcd(asked, *offered), len(offered) > 1
        goal.grains_per_unit = asked // goal.grain
        goal.least_units = divided_up(in_grains(goal, goal.low), max(offered) // goal.grain)
    return 0


cdef inline int64_t in_grains(const Goal* goal, int64_t count) noexcept:
    """A count of a goal, in grains."""
    return times(count, goal.grains_per_unit) if goal.grains_per_unit else count


cdef inline int64_t in_count(const Goal* goal, int64_t grains) noexcept:
    """Some grains as a count of a goal, rounded down."""
    return grains // goal.grains_per_unit if goal.grains_per_unit else grains


cdef inline int64_t grains_in(Search s, const Goal* goal, int32_t r, int64_t units) noexcept:
    """How many of a goal's grains some units of a row come to."""
    if not goal.grains_per_unit:
        return units
    cdef int32_t kind = profile_of(s.graph, &s.rows[r]).kind
    cdef int64_t bytes = (<Kind>PyList_GET_ITEM(s.graph.kinds, kind)).unit_bytes
    return times(units, bytes // goal.grain if bytes else goal.grains_per_unit)


cdef inline int64_t units_to_cover(Search s, const Goal* goal, int32_t r, int64_t grains) noexcept:
    """The fewest units of a row that come to so many of a goal's grains."""
    return divided_up(grains, grains_in(s, goal, r, 1)) if goal.grains_per_unit else grains


cdef inline int64_t at_most_worth(Search s, const Goal* goal, int32_t r, int64_t units) noexcept:
    """Some units of a row as a count of a goal, rounded up so that a sum is an upper limit."""
    if not goal.grains_per_unit:
        return units
    return divided_up(grains_in(s, goal, r, units), goal.grains_per_unit)

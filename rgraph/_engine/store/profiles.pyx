# Profiles: the fields that most rows have in common with many others, kept once for all of them.
#
# A profile is never changed, so a row that needs another value gets another profile. Profile 0 is
# that of blank rows. A sweep renumbers the profiles, kinds and property sets, so don't keep the
# number of one across a call that may sweep.

from libc.stdint cimport int32_t, int64_t, uint64_t


cdef inline const Profile* profile_of(State g, const Row* row) noexcept:
    return &g.profiles[row.profile]


cdef inline int64_t size_of(State g, int32_t r) noexcept:
    """The units in each of a row's vertices."""
    return profile_of(g, &g.rows[r]).size


cdef inline uint64_t down_vertices(State g, const Row* row) noexcept:
    """The vertices of a row that have an outage of their own."""
    if not row.flags & HAS_OUTAGE:
        return 0
    return profile_of(g, row).down if row.flags & PACKED else 1


cdef int32_t intern_profile(State g, Profile profile) except -1:
    """The index of a profile in State.profiles, where it is added if it is new."""
    key = (profile.size, profile.down, profile.kind, profile.properties)
    known = g.profile_ids.get(key)
    if known is not None:
        return known
    grow(&g.profiles, &g.profile_capacity, g.profile_count + 1, sizeof(Profile))
    g.profiles[g.profile_count], g.profile_ids[key] = profile, g.profile_count
    g.profile_count += 1
    return g.profile_count - 1


cdef inline int32_t new_profile(State g, int32_t kind, int64_t size, int32_t properties) except -1:
    """The index of the profile for a new row, which has no outages."""
    return intern_profile(g, Profile(size=size, down=0, kind=kind, properties=properties))


cdef int set_row_properties(State g, Row* row, int32_t properties) except -1:
    """Give a row the profile that differs from its own only in this property set."""
    cdef Profile profile = profile_of(g, row)[0]
    profile.properties = properties
    row.profile = intern_profile(g, profile)
    return 0


cdef inline int sweep_profiles_if_due(State g) except -1:
    """Sweep the profiles once there are enough to pay for the pass, unless in a transaction."""
    cdef Py_ssize_t limit = g.profile_limit + g.row_count // 16 + 64
    if g.profile_count + len(g.property_sets) > limit and g.undo is None:
        sweep_profiles(g)
    return 0


cdef int sweep_profiles(State g) except -1:
    """Renumber the profiles, kinds and property sets, keeping only those in use."""
    cdef list kinds = g.kinds, property_sets = g.property_sets
    cdef dict new_profiles = {0: 0}, new_sets = {0: 0}
    cdef Profile profile
    cdef int32_t r, number
    cdef set in_use = {g.rows[r].profile for r in range(g.row_count)}
    g.kinds, g.kind_ids, g.profile_count, g.profile_ids = [], {}, 1, {}
    g.has_other_subsystems = False
    g.property_sets, g.property_set_ids = [{}], {frozenset(): 0}
    for number in sorted(in_use - {0}):  # in order, so each is read before it is overwritten
        profile = g.profiles[number]
        profile.kind = intern_kind(g, (<Kind>kinds[profile.kind]).fields)
        profile.properties = carry_over(g, property_sets, new_sets, profile.properties)
        new_profiles[number] = intern_profile(g, profile)
    for r in range(g.row_count):
        g.rows[r].profile = new_profiles[g.rows[r].profile]
    for key, number in g.leaf_properties.items():
        g.leaf_properties[key] = carry_over(g, property_sets, new_sets, number)
    change_schema(g)  # a Part remembers the number of its profile
    g.profile_limit = 2 * (g.profile_count + len(g.property_sets))
    return 0


cdef int32_t carry_over(State g, list old, dict renumbered, int32_t number) except -1:
    """The new number of a property set, during a sweep that is renumbering the `old` ones."""
    if number not in renumbered:
        renumbered[number] = intern_properties(g, old[number])
    return renumbered[number]

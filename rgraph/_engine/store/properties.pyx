# Properties. Vertices with the same ones share one dict, which is replaced and never changed.
#
# A row's profile has the number of its set. In a VARIED row, State.leaf_properties overrides that
# for single vertices.

from libc.stdint cimport int32_t, uint64_t

from rgraph._errors import FormatError
from rgraph._terms import NOT_IN_PROPERTIES


cpdef str property_name(name):
    """The value as the name of a property that may be set. Raises FormatError if it is not one."""
    cdef str text = required_text(name, "a property's name")
    for character in NOT_IN_PROPERTIES:
        if character in text:
            raise FormatError(f"property {quote(text)}: a name can't contain {character!r}")
    return text


cdef dict read_changes(dict changes):
    """A caller's changes to properties, checked and as plain text. None removes a property."""
    cdef dict plain = {}
    for name, value in changes.items():
        if value is None:  # a file may give a property any name, so any can be removed
            plain[required_text(name, "a property's name")] = None
        else:
            plain[property_name(name)] = plain_text(value, "a property's value")
    return plain


cdef inline int32_t property_set_of(State g, int32_t r, int bit) except -1:
    """The index in State.property_sets of one vertex's properties."""
    cdef int32_t shared = profile_of(g, &g.rows[r]).properties
    if g.rows[r].flags & VARIED:
        return g.leaf_properties.get(vertex_key(r, bit), shared)
    return shared


cdef inline dict properties_of(State g, int32_t r, int bit):
    return <dict>g.property_sets[property_set_of(g, r, bit)]


cdef bint has_property(dict properties, str wanted) except -1:
    """Whether `wanted`, a name or `name=value`, is among some properties."""
    if wanted in properties:
        return True
    name, equals, value = wanted.partition("=")
    return bool(equals) and properties.get(name) == value


cdef int32_t intern_properties(State g, dict properties) except -1:
    """The number of the set that has exactly these properties, which is added if it is new."""
    key = frozenset(properties.items())
    known = g.property_set_ids.get(key)
    if known is not None:
        return known
    g.property_set_ids[key] = len(g.property_sets)
    g.property_sets.append(dict(sorted(key)))
    return len(g.property_sets) - 1


cdef int change_properties(State g, const Picks* picks, dict changes) except -1:
    """Set properties on the picked vertices, and remove those whose value is None."""
    cdef dict properties, new_sets = {}
    cdef int32_t i, r, old
    cdef uint64_t rest
    for i in range(picks.used):
        r, rest = picks.at[i].row, picks.at[i].bits
        while rest:
            old = property_set_of(g, r, lowest(rest))
            if old not in new_sets:
                properties = {**g.property_sets[old], **changes}
                for name, value in changes.items():
                    if value is None:
                        del properties[name]
                new_sets[old] = intern_properties(g, properties)
            assign_properties(g, r, lowest(rest), new_sets[old])
            rest &= rest - 1
    return sweep_profiles_if_due(g)


cdef int assign_properties(State g, int32_t r, int bit, int32_t property_set) except -1:
    """Give one vertex another set of properties."""
    log_row(g, r)
    if g.rows[r].flags & PACKED:
        g.rows[r].flags |= VARIED
        set_item(g, g.leaf_properties, vertex_key(r, bit), property_set)
    else:
        set_row_properties(g, &g.rows[r], property_set)
    if g.rows[r].flags & NODE:
        stamp_node(g, r)
    g.relabellings += 1
    note_change(g, r)
    forget_supply(g)
    return 0

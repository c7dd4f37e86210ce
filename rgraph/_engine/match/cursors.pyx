# Setting a stream's cursor to pass over the rows of an index that can't meet its goal.
#
# It starts with the tests that cost nothing to set up. Most searches are over within a few rows.
# One that keeps being offered rows of no use is given more, which may first have to be worked
# out: first a constraint's masks, and then lazy peaks, once the misses that they would have
# spared have cost about as much as bringing them up to date will.

from libc.stdint cimport int32_t, int64_t


cdef enum:
    MAX_MISSES = 24  # the rows of no use that a cursor may offer before it is sharpened
    MISSES_A_CHANGE = 4  # that cost as much as working out one node's lazy peaks again


cdef inline TypeTable* table_of_stream(State g, const Stream* stream) noexcept:
    cdef bint of_nodes = stream.type == ANY_NODE or g.types[stream.type].is_node
    return &g.types[NODE_TYPE if of_nodes else stream.type]


cdef int open_cursor(Search s, Stream* stream) except -1:
    """Start a stream on its index, set to skip what is not allowed or has too little free."""
    cdef TypeTable* table = table_of_stream(s.graph, stream)
    cdef Cursor* cursor = &stream.cursor
    cdef const Goal* goal = stream.goal
    cdef int i
    cursor.index, cursor.allowed = index_of(s.graph, table, s.policy.order), NULL
    cursor.tests = cursor.lazy_count = stream.misses = 0
    stream.picks_seen, cursor.may_be_sharpened = NONE, True
    if s.shortlist == cursor.index:
        cursor.allowed = s.shortlisted
    elif table.is_node and s.filter is not None and s.filter.masks[<int>s.policy.order] != NULL:
        cursor.allowed = allowed_entries(s.graph, s.filter, cursor.index)
    if s.view == AT_PRESENT:
        if must_be_idle_to_give(s, stream):
            require_peak(cursor, IDLE, 1)
        for i in range(goal.need_count):
            if column_in(table, goal.needs[i].type) != NONE:
                require_peak(cursor, 1 + column_in(table, goal.needs[i].type), goal.needs[i].units)
    start_cursor(cursor)
    return 0


cdef bint is_off_shortlist(Search s, int32_t r) noexcept:
    """Whether the search has a shortlist of nodes, and this is a node that it leaves out."""
    if not s.rows[r].flags & NODE:
        return False
    if s.shortlist != s.graph.types[NODE_TYPE].indexes[<int>s.shortlist.order]:
        return False
    return not is_marked(s.shortlist, s.shortlisted, s.rows[r].tally_index)


cdef inline bint must_be_idle_to_give(Search s, const Stream* stream) noexcept:
    """Whether a stream's goal holds each vertex that it takes, so can only use idle ones."""
    if s.policy.whole_nodes and table_of_stream(s.graph, stream).is_node:
        return True
    if stream.type == ANY_NODE or s.graph.types[stream.type].pooled:
        return False
    return stream.goal.mode != SHARED


cdef inline int count_offer(Search s, Stream* stream) except -1:
    """Note that a cursor offers a row. The one before was a miss if nothing has been picked."""
    if s.picks.used == stream.picks_seen:
        stream.misses += 1
        if stream.misses % MAX_MISSES == 0:
            sharpen_cursor(s, stream)
    stream.picks_seen = s.picks.used
    return 0


cdef int sharpen_cursor(Search s, Stream* stream) except -1:
    """Give a cursor, from where it has got to, the next tests that bear on its goal."""
    cdef TypeTable* table = table_of_stream(s.graph, stream)
    cdef Cursor* cursor = &stream.cursor
    if s.shortlist == cursor.index or not cursor.may_be_sharpened:
        return 0
    if table.is_node and s.filter is not None and cursor.allowed == NULL:
        cursor.allowed = allowed_entries(s.graph, s.filter, cursor.index)
    else:
        cursor.lazy_count, cursor.may_be_sharpened = 0, False
        if s.has_fractions or s.has_requirements:
            require_choices(s, table, cursor, stream.goal, count=1)
        require_lazy_peaks(s, table, stream)
    enter_block(cursor, cursor.block, cursor.pending & passing_entries(cursor, cursor.block))
    return 0


cdef int require_lazy_peaks(Search s, TypeTable* table, Stream* stream) except -1:
    """Give a cursor the tests of lazy peaks that bear on its goal's needs in the search's view."""
    if s.view != AT_PRESENT:
        return require_needs(s.graph, table, &stream.cursor, stream.goal, TOTALS, NONE)
    if not table.is_node:
        return require_idle_nodes(s.graph, table, &stream.cursor, stream.goal)
    if s.reads_holds:
        require_time(s, table, stream)
    if stream.goal.need_count:
        require_pieces(s.graph, table, &stream.cursor, stream.goal)
    return 0


cdef LazyPeaks peaks_if_worthwhile(
    State g, TypeTable* table, Cursor* cursor, Subject subject, int type, Filter requirement=None
):
    """Count some more misses against lazy peaks, and return them up to date if that now pays."""
    cdef LazyPeaks peaks = lazy_peaks(g, table, cursor.index, subject, type, requirement)
    cdef int64_t rebuilding = table.tally_count // 8
    peaks.misses += MAX_MISSES
    if table.is_node and peaks.misses < min(MISSES_A_CHANGE * lag_of(g, peaks.seen), rebuilding):
        cursor.may_be_sharpened = True
        return None
    peaks.misses = 0
    return refreshed(g, table, cursor.index, peaks)


cdef int require_choices(
    Search s, TypeTable* table, Cursor* cursor, const Goal* goal, int64_t count
) except -1:
    """Require of a row `count` units that suit a goal, and as many as each goal under it asks for.

    It leaves out the goals for which the tallies tell that.
    """
    cdef LazyPeaks peaks = None
    cdef int i
    if is_choosy(goal) and not s.masked:
        filter = requirement_of(goal)
        peaks = peaks_if_worthwhile(s.graph, table, cursor, CHOICES, goal.type, filter)
    if peaks is None:
        pass
    elif s.view != AT_PRESENT or goal.mode == SHARED:
        require_lazy(cursor, peaks, EXISTING_UNITS, count)
    elif goal.fraction:
        i = LARGEST_ROOM if goal.width else LARGEST_ROOM_WITH_POOLS
        require_lazy(cursor, peaks, i, goal.fraction)
    else:
        require_lazy(cursor, peaks, FREE_UNITS, count)
    for i in range(0 if goal.mixed else goal.width):
        require_choices(s, table, cursor, &goal.children[i], goal.children[i].least_units)
    return 0


cdef int require_needs(
    State g, TypeTable* table, Cursor* cursor, const Goal* goal, Subject subject, int type
) except -1:
    """Require each of a goal's needs of the lazy peaks that have a metric for each column."""
    cdef LazyPeaks peaks = None
    cdef int c, i
    if goal.need_count:
        peaks = peaks_if_worthwhile(g, table, cursor, subject, type)
    for i in range(0 if peaks is None else goal.need_count):
        if (c := column_in(table, goal.needs[i].type)) != NONE:
            require_lazy(cursor, peaks, c, goal.needs[i].units)
    return 0


cdef int require_idle_nodes(State g, TypeTable* table, Cursor* cursor, const Goal* goal) except -1:
    """Require of a vertex above the nodes as many idle ones as a goal holds."""
    cdef int64_t nodes = 0
    cdef int i
    for i in range(goal.need_count):
        if g.types[goal.needs[i].type].is_node and not g.types[goal.needs[i].type].pooled:
            nodes = plus(nodes, goal.needs[i].units)
    if nodes and (peaks := peaks_if_worthwhile(g, table, cursor, IDLE_NODES, NONE)):
        require_lazy(cursor, peaks, 0, nodes)
    return 0


cdef int require_time(Search s, TypeTable* table, Stream* stream) except -1:
    """Require of a node that bookings leave enough of it for the whole of the window."""
    cdef Cursor* cursor = &stream.cursor
    cdef LazyPeaks peaks = peaks_if_worthwhile(s.graph, table, cursor, OUTLOOK, NONE)
    cdef Need need
    cdef int c, i
    if peaks is None:
        return 0
    if must_be_idle_to_give(s, stream):
        require_lazy(cursor, peaks, IDLE, s.window.end)
    for i in range(stream.goal.need_count):
        need = stream.goal.needs[i]
        if (c := column_in(table, need.type)) != NONE:
            require_either(
                cursor, peaks, until_metric(c), s.window.end, lasting_metric(c), need.units
            )
    return 0


cdef int require_pieces(State g, TypeTable* table, Cursor* cursor, const Goal* goal) except -1:
    """For each goal at or under this one that needs something inside a device, or a socket,
    require of a node that one of those has enough.
    """
    cdef int i
    if goal.type != SLOT and goal.inner and goal.width:
        require_needs(g, table, cursor, goal, PIECES, goal.type)
    for i in range(0 if goal.mixed else goal.width):
        require_pieces(g, table, cursor, &goal.children[i])
    return 0

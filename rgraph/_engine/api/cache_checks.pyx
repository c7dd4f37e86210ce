# The part of `check` for caches that catch up when they are used. Each is made to catch up, and is
# then compared with one that is built from nothing.

from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcmp


cdef int check_caches(State g, list live) except -1:
    cdef int32_t r
    for r in live:
        if g.rows[r].flags & NODE:
            expect(g, r, "its hardware", hardware_of(g, r), hash_subtree(g, r) or 1)
    kept, g.samples = sample_nodes(g), None
    expect(g, WORLD, "the sample nodes", kept, sample_nodes(g))
    for r, timeline in g.pool_timelines.items():
        check_timeline(g, r, timeline)
    for (type, order, *_), peaks in list(g.lazy_peaks.items()):
        if g.types[type].indexes[order] != NULL:
            check_lazy_peaks(g, &g.types[type], g.types[type].indexes[order], peaks)
    for tree in g.domain_trees.values():
        for key, counts in list((<DomainTree>tree).kept_counts.items()):
            check_room_counts(search_of(g), tree, counts, view=key[3], whole_nodes=key[4])
    for forecast in g.forecasts.values():
        check_forecast(search_of(g), forecast)
    for packing in g.packings.values():
        check_packing(g, packing)
    for returns in g.supply.returns if g.supply is not None else ():
        check_returns(g, returns_of(g, (<Returns>returns).type))
    if g.agenda is not None:
        for j in g.job_indexes.values():
            check_gaps(search_of(g), j)
    return 0


cdef int check_returns(State g, Returns kept) except -1:
    cdef Returns true = new_returns(g, kept.type)
    return expect(g, WORLD, "what jobs will give back", figures_of(kept), figures_of(true))


cdef tuple figures_of(Returns returns):
    cdef Event end
    ends = [(end.time, end.value) for end in returns.by_end.at[:returns.by_end.used]]
    return returns.held, returns.blemishes, ends


cdef int check_timeline(State g, int32_t pool, PoolTimeline kept) except -1:
    if g.rows[pool].flags & (POOL | INNER) != POOL:  # the row has been freed, and perhaps reused
        return expect(g, WORLD, "the length of a removed pool's timeline", kept.used, 0)
    cdef PoolTimeline true = make_timeline(g, pool)
    expect(g, pool, "the length of its timeline", kept.used, true.used)
    is_same = not kept.used or memcmp(kept.steps, true.steps, kept.used * sizeof(UseStep)) == 0
    return expect(g, pool, "having the right timeline", is_same, True)


cdef int check_lazy_peaks(State g, TypeTable* table, const Index* index, LazyPeaks kept) except -1:
    """Check that lazy peaks are right.

    An outlook may promise more than a new one, and as jobs overrun, its times cease to compare.
    """
    cdef Subject subject = refreshed(g, table, index, kept).subject
    cdef LazyPeaks true = LazyPeaks.__new__(LazyPeaks)
    cdef int64_t i, place
    cdef int metric
    cdef int32_t r
    true.subject, true.type, true.requirement = subject, kept.type, kept.requirement
    refreshed(g, table, index, true)
    for place in range(<int64_t>index.used * FANOUT):
        if place % FANOUT < index.blocks[place // FANOUT].used:
            r = first_row_under(index, place // FANOUT, place % FANOUT)
            for metric in range(kept.metrics):
                i = place * kept.metrics + metric
                is_until = metric != IDLE and metric == until_metric((metric - 1) // 2)
                if subject != OUTLOOK or kept.values[i] < true.values[i]:
                    if not (subject == OUTLOOK and is_until and kept.clock != g.clock):
                        expect(g, r, "a lazy peak", kept.values[i], true.values[i])
    return 0


cdef int check_room_counts(
    Search s, DomainTree t, RoomCounts kept, View view, bint whole_nodes
) except -1:
    """Check a gang's kept counts, for the window of their last use if that is not over."""
    cdef Plan plan = kept.plan
    cdef Policy policy = counting_policy(whole_nodes)
    cdef list figures = []
    if plan.schema != s.graph.schema:
        return 0  # they will never be used again
    set_view(s, view, s.graph.clock, max(kept.end, soon(s.graph)))
    begin_search(s, plan, policy)
    for _ in range(2):
        count_room(s, plan, t, 0, leads=False)
        figures.append([(s.rooms[d], s.counts.summaries[d].most) for d in range(t.used)])
        figures[-1].append(tightest_domain(s, t, 1, leads=False))
        forget_count(t, kept, 0)
    return expect(s.graph, WORLD, "a gang's room", figures[0], figures[1])


cdef int check_forecast(Search s, Forecast kept) except -1:
    """Check a forecast. It may promise more than a new one would, if the clock has moved on."""
    cdef Forecast true = Forecast.__new__(Forecast)
    cdef const Region* region
    cdef int64_t promised, room
    cdef int32_t i, step
    if kept.plan.schema != s.graph.schema:
        return 0
    begin_search(s, kept.plan, kept.policy)
    update_forecast(s, kept)
    start_forecast(s, true, kept.plan, kept.bound, kept.outline)
    update_forecast(s, true)
    expect(s.graph, WORLD, "the regions of a forecast", kept.region_of, true.region_of)
    for i in range(2 * true.used):
        region = (kept.regions if i % 2 else true.regions) + i // 2
        for step in range(region.used):
            time = max(region.steps[step].time, s.graph.clock)
            promised = room_at(&kept.regions[i // 2], time)
            room = room_at(&true.regions[i // 2], time)
            if promised < room or kept.clock == s.graph.clock:
                expect(s.graph, region.row, f"its room at {time}", promised, room)
    return 0


cdef int check_packing(State g, Packing kept) except -1:
    """Check the costs in each of a Packing's tables, and the cheapest node."""
    cdef Packing true = new_packing(g, kept.tasks)
    cdef CostTable table, fresh
    cdef int32_t i, node
    if kept.schema != g.schema:
        return 0
    update_packing(g, kept)
    update_packing(g, true)
    for table in kept.tables.values():
        fresh, node = new_cost_table(true, table.task, &table.goal, table.filters), WORLD
        update_costs(g, kept, table)
        update_costs(g, true, fresh)
        while (node := next_node(g, node, WORLD)) != NONE:
            i = g.rows[node].tally_index
            expect(g, node, "a task's cost", table.costs[i], fresh.costs[i])
        cheapest = table.costs[table.winners[1]], fresh.costs[fresh.winners[1]]
        expect(g, WORLD, "a task's least cost", cheapest[0], cheapest[1])
    return 0


cdef int check_gaps(Search s, int32_t j) except -1:
    """Check that a job has a gap for each of its nodes, and that none of them is too mean."""
    cdef State g = s.graph
    cdef JobGaps* gaps = &g.agenda.gaps[j]
    cdef double end = g.job_table[j].end
    cdef int32_t i, r, h = g.job_table[j].holds
    if not (gaps.is_known and g.clock < end < INFINITY):
        return 0
    cdef set nodes = {gaps.at[i].node for i in range(gaps.used)}
    while h != NONE:
        r = enclosing(g, g.holds[h].pick.row, NODE) if g.holds[h].pick.bits else NONE
        if r != NONE:
            expect(g, r, "having a gap", r in nodes, True)
        h = g.holds[h].next_of_job
    s.follows_links = False
    for i in range(gaps.used):
        check_gap(s, &gaps.at[i], gaps.at[i].node, end)
        check_gap(s, &gaps.widest, gaps.at[i].node, end)
    return 0


cdef int check_gap(Search s, const Gap* gap, int32_t node, double end) except -1:
    cdef int i, type
    if gap.idle_for != INFINITY:
        set_view(s, IN_FUTURE, end, nextafter(end + gap.idle_for, INFINITY))
        if is_open_to_any(s, node):
            expect(s.graph, node, "being idle after its gap", False, is_vacant(s, node))
    for i in range(GAP_TYPES):
        type = s.graph.agenda.types[i]
        for length, kept in ((0, gap.at_once[i]), (gap.falls_after[i], gap.lasting[i])):
            set_view(s, IN_FUTURE, end, nextafter(end + length, INFINITY))
            units = coarse(unheld_under(s, node, type)) if is_open_to_any(s, node) else 0
            expect(s.graph, node, "a gap", kept, max(kept, units))
    return 0

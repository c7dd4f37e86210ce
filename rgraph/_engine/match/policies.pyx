# Policies: their names, Fluxion's custom strings, and the scores that they rank vertices by.

from libc.stdint cimport int32_t, int64_t

from rgraph._errors import FormatError

cdef dict POLICIES = {  # name: (order, by_node, whole_nodes, scoring)
    "first": (LAST_FIRST, True, False, BY_ID),
    "firstnodex": (LAST_FIRST, True, True, BY_ID),
    "low": (LOW_ID, False, False, BY_ID),
    "high": (HIGH_ID, False, False, BY_ID),
    "lonode": (LOW_ID, True, False, BY_ID),
    "hinode": (HIGH_ID, True, False, BY_ID),
    "lonodex": (LOW_ID, True, True, BY_ID),
    "hinodex": (HIGH_ID, True, True, BY_ID),
    "locality": (HIGH_ID, False, False, BY_RUN),
    "variation": (LOW_ID, False, False, BY_CLASS),
    "pack": (LOW_ID, True, False, BY_LEAST_LEFT),
    "spread": (LOW_ID, True, False, BY_MOST_LEFT),
}
cdef tuple SWITCHES = ("node_centric", "node_exclusive", "stop_on_1_matches")


cdef enum:
    WORST_CLASS = 9999


cdef int read_policy(value, Policy* policy) except -1:
    cdef str text = plain_text(value, "a policy") if isinstance(value, str) else ""
    if not (text in POLICIES or "=" in text):
        raise FormatError(f"no policy {quote(value)}: choose from {', '.join(POLICIES)}")
    cdef tuple fields = POLICIES.get(text) or custom_policy(text)
    policy.order, policy.by_node, policy.whole_nodes, policy.scoring = fields
    return 0


cdef Policy policy_of_scores(Search s, bytes order) except *:
    """`order` has, for each rank, how many different scores are higher than its own."""
    cdef const int32_t* places = <const int32_t*><char*>order
    cdef Py_ssize_t given = len(order) // sizeof(int32_t)
    cdef int32_t i
    if given != len(order_ranks(s.graph)):
        raise FormatError(f"policy: {given} scores for {s.graph.rank_order.used} ranks")
    grow(&s.score_order, &s.score_capacity, s.graph.row_count, sizeof(int32_t))
    for i in range(s.graph.rank_order.used):
        s.score_order[s.graph.rank_order.at[i].row] = places[i]
    return Policy(LOW_ID, True, False, BY_RANK_SCORE)


cdef tuple custom_policy(str text):
    """Such as `policy=low node_centric=true`."""
    cdef dict settings = {}
    for word in text.split():
        key, _, value = word.partition("=")
        choices = ("low", "high") if key == "policy" else ("true", "false")
        if key not in ("policy", *SWITCHES) or key in settings:
            raise FormatError(f"policy {quote(text)}: {quote(key)} is unknown or repeated")
        if value not in choices:
            raise FormatError(f"policy {quote(text)}: {key} must be {' or '.join(choices)}")
        settings[key] = value
    if "policy" not in settings:
        raise FormatError(f"policy {quote(text)}: it needs policy=low or policy=high")
    by_node, whole_nodes, stops = [settings.get(key) == "true" for key in SWITCHES]
    order = LAST_FIRST if stops else POLICIES[settings["policy"]][0]
    return order, by_node or stops, whole_nodes, BY_ID


cdef str policy_name(Policy policy):
    for name, fields in POLICIES.items():
        if fields == (policy.order, policy.by_node, policy.whole_nodes, policy.scoring):
            return name
    return f"policy={'low' if policy.order == LOW_ID else 'high'} node_exclusive=true"


cdef inline int64_t score_of(Search s, int32_t r, int bit) except -1:
    return class_of(s.graph, r, bit) if s.policy.scoring == BY_CLASS else s.rows[r].id + bit + 2


cdef int64_t class_of(State g, int32_t r, int bit) except -1:
    cdef str text = properties_of(g, r, bit).get("perf_class", "")
    return int(text) if text.isascii() and text.isdigit() and len(text) <= 4 else WORST_CLASS


cdef inline int64_t by_policy(Search s, int64_t score) noexcept:
    """A score as a key, which is lower for the vertices that the policy prefers."""
    return score if s.policy.order == LOW_ID else -score


cdef inline int64_t place_by_score(Search s, int32_t node) noexcept:
    return s.score_order[enclosing(s.graph, node, RANKED)]


cdef inline bint goes_by_room(Search s) noexcept:
    return s.policy.scoring in (BY_LEAST_LEFT, BY_MOST_LEFT)


cdef inline int64_t place_by_room(Search s, int32_t r) noexcept:
    """Of one vertex, which for leaves that share a row is any that can be used."""
    cdef Pick pick = pick_of(s.graph, r, 1)
    cdef int64_t left = s.rows[r].size if s.rows[r].type == s.scarce else 0
    if not s.rows[r].flags & PACKED:
        left = units_under(s.graph, &pick, s.scarce, s.measure)
    return left if s.policy.scoring == BY_LEAST_LEFT else -left


cdef int scarcest_type(Search s, Plan plan, int32_t r) noexcept:
    """Of those that a request holds, the one that a row has free the fewest times over."""
    cdef int scarcest = WORLD
    cdef double times_over, fewest = 0
    cdef Measure free = s.measure if s.view in (IF_IDLE, IF_PERFECT) else FREE
    cdef Need need
    for need in plan.goals.needs[:plan.goals.need_count]:
        times_over = <double>tally_at(s.graph, r, need.type).units[<int>free] / need.units
        if scarcest == WORLD or times_over < fewest:
            scarcest, fewest = need.type, times_over
    return scarcest


cdef inline bint ranks_by_run(Search s, const Goal* goal) noexcept:
    return s.policy.scoring == BY_RUN and goal.at_top


cdef inline void join_run(Key* key, Key* previous) noexcept:
    """Given keys in order, make those of consecutive scores tie. `previous` starts as NO_KEY."""
    if previous.sequence == 0 or key.tertiary > previous.tertiary + 1:
        previous.primary += 1
    previous.tertiary, previous.sequence = key.tertiary, key.sequence
    key.tertiary = previous.primary

# Policies: their names, Fluxion's custom strings, and the figures that they rank vertices by.
#
# A policy only orders candidates. The figures here become fields of a Key, so lower is better.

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
cdef double MAX_SCORE = 1e280  # stands for any that is higher, so that sums stay finite


cdef enum:
    WORST_CLASS = 9999  # of a vertex with no valid `perf_class`


cdef int read_policy(value, Policy* policy) except -1:
    """Set `policy` from a name or a custom string. Raises FormatError for anything else."""
    cdef str text = plain_text(value, "a policy") if isinstance(value, str) else ""
    if not (text in POLICIES or "=" in text):
        raise FormatError(f"no policy {quote(value)}: choose from {', '.join(POLICIES)}")
    cdef tuple fields = POLICIES.get(text) or custom_policy(text)
    policy.order, policy.by_node, policy.whole_nodes, policy.scoring = fields
    return 0


cdef Policy policy_of_scores(Search s, bytes order, bytes scores) except *:
    """The policy for an array of scores, which is stored in the Search.

    `order` has an int32 for each rank: how many different scores are higher than its own. `scores`
    has a double.
    """
    cdef const int32_t* positions = <const int32_t*><char*>order
    cdef const double* values = <const double*><char*>scores
    cdef Py_ssize_t given = len(order) // sizeof(int32_t)
    cdef int32_t i, r
    if given != len(order_ranks(s.graph)) or len(scores) != given * <Py_ssize_t>sizeof(double):
        raise FormatError(f"policy: {given} scores for {s.graph.rank_order.used} ranks")
    grow(&s.score_order, &s.order_capacity, s.graph.row_count, sizeof(int32_t))
    grow(&s.scores, &s.score_capacity, s.graph.row_count, sizeof(double))
    for i in range(s.graph.rank_order.used):
        r = s.graph.rank_order.at[i].row
        s.score_order[r], s.scores[r] = positions[i], max(-MAX_SCORE, min(values[i], MAX_SCORE))
    return Policy(order=LOW_ID, by_node=True, whole_nodes=False, scoring=BY_RANK_SCORE)


cdef Policy policy_of_packing(Search s, packing) noexcept:
    """The policy for a LeastFragmentation, whose Packing is stored in the Search."""
    s.packing = packing
    return Policy(order=LOW_ID, by_node=True, whole_nodes=False, scoring=BY_FRAGMENTATION)


cdef tuple custom_policy(str text):
    """Parse a string such as `policy=low node_centric=true` into a row like those of POLICIES."""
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
    """A name, or else a custom string, that `read_policy` reads as this policy."""
    for name, fields in POLICIES.items():
        if fields == (policy.order, policy.by_node, policy.whole_nodes, policy.scoring):
            return name
    return f"policy={'low' if policy.order == LOW_ID else 'high'} node_exclusive=true"


cdef inline int64_t score_of(Search s, int32_t r, int bit) except -1:
    """What a vertex adds to a slot's score, which under most policies is its id + 2."""
    return s.rows[r].id + bit + 2 if s.policy.scoring == BY_ID else special_score(s, r, bit)


cdef int64_t special_score(Search s, int32_t r, int bit) except -1:
    """As `score_of`. LeastFragmentation goes by the room that a device's pools leave."""
    if s.policy.scoring == BY_FRAGMENTATION and s.rows[r].first != NONE and is_device(s.graph, r):
        return score_of_fraction(s, r, bit, room_in_pools(s.graph, r))
    return score_by_itself(s, r, bit)


cdef inline int64_t score_by_itself(Search s, int32_t r, int bit) except -1:
    """A vertex's class under `variation`, and else its id + 2."""
    return class_of(s.graph, r, bit) if s.policy.scoring == BY_CLASS else s.rows[r].id + bit + 2


cdef int64_t class_of(State g, int32_t r, int bit) except -1:
    """A vertex's `perf_class` property as a number, or WORST_CLASS."""
    cdef str text = properties_of(g, r, bit).get("perf_class", "")
    if not (text.isascii() and text.isdigit() and len(text.lstrip("0")) <= 4):
        return WORST_CLASS
    return int(text[-4:])


cdef inline int64_t by_policy(Search s, int64_t score) noexcept:
    """A score as a key, which is lower for the vertices that the policy prefers."""
    return score if s.policy.order == LOW_ID else -score


cdef inline int64_t key_by_score(Search s, int32_t node) noexcept:
    """Where the caller's array of scores puts a node's rank, with 0 for the best."""
    return s.score_order[enclosing(s.graph, node, RANKED)]


cdef inline bint goes_by_free_units(Search s) noexcept:
    """Whether the policy is `pack` or `spread`."""
    return s.policy.scoring in (BY_LEAST_LEFT, BY_MOST_LEFT)


cdef inline int64_t key_by_free_units(Search s, int32_t r) noexcept:
    """The key of a vertex under `pack` or `spread`, from what it has left of the scarcest type.

    For leaves that share a row, it is the key of any one that can be used.
    """
    cdef Pick pick = pick_of(s.graph, r, 1)
    cdef int64_t left = size_of(s.graph, r) if s.rows[r].type == s.scarce else 0
    if not s.rows[r].flags & PACKED:
        left = units_under(s.graph, &pick, s.scarce, s.measure)
    return left if s.policy.scoring == BY_LEAST_LEFT else -left


cdef int scarcest_type(Search s, Plan plan, int32_t r) noexcept:
    """Of the types that a request holds, the one whose free units under a row would cover it the
    fewest times. WORLD if it holds nothing.
    """
    cdef int scarcest = WORLD
    cdef double times_over, fewest = 0
    cdef Measure free = s.measure if s.view in (IF_IDLE, IF_PERFECT) else FREE
    cdef Need need
    cdef const Goal* goal
    cdef int32_t i
    for need in plan.goals.needs[:plan.goals.need_count]:
        times_over = <double>units_at(s.graph, r, need.type, free) / need.units
        if scarcest == WORLD or times_over < fewest:
            scarcest, fewest = need.type, times_over
    for i in range(plan.count if plan.has_fractions else 0):
        goal = &plan.goals[i]
        if goal.fraction:
            times_over = <double>units_at(s.graph, r, goal.type, free) / goal.low
            times_over *= <double>ONE_DEVICE / goal.fraction
            if scarcest == WORLD or times_over < fewest:
                scarcest, fewest = goal.type, times_over
    return scarcest


cdef inline bint ranks_by_run(Search s, const Goal* goal) noexcept:
    """Whether consecutive ids tie for this goal, as they do at the top under `locality`."""
    return s.policy.scoring == BY_RUN and goal.at_top and not s.has_fractions


cdef inline void join_run(Key* key, Key* previous) noexcept:
    """Replace a key's score with the number of its run, so that consecutive scores tie.

    Call it on keys in ascending order. `previous` starts as NO_KEY, and carries the last score in
    `tertiary` and the number of the run in `primary`.
    """
    if previous.sequence == 0 or key.tertiary > previous.tertiary + 1:
        previous.primary += 1
    previous.tertiary, previous.sequence = key.tertiary, key.sequence
    key.tertiary = previous.primary

# Reading the arguments that every search takes: a request, a policy and `under`.

from libc.stdint cimport int32_t

from itertools import islice as _islice

from rgraph._errors import FormatError

cdef dict compiled_shapes = {}  # the Query for each shape that was lately given as text
cdef Py_ssize_t MAX_SHAPES = 1024
cdef Py_ssize_t MAX_PACKINGS = 4
cdef Py_ssize_t MAX_SOURCES = 4096


cdef inline Query read_request(State g, request):
    """Compile a request, if need be. That runs Python code, so it comes before `enter_call`."""
    if isinstance(request, Query) and (<Query>request)._wishes is None:
        return <Query>request
    return read_wishes_or_text(g, request)


cdef Query read_wishes_or_text(State g, request):
    if isinstance(request, Query):
        if any([name not in g.type_ids for _, name in (<Query>request)._wishes]):
            g._hook("wishes", (g, request))  # refuses a misspelling
        return request
    if type(request) is not str:
        return <Query?>g._hook("request", request)
    query = compiled_shapes.get(request)
    if query is None:
        query = <Query?>g._hook("request", request)
        if len(compiled_shapes) >= MAX_SHAPES:
            compiled_shapes.clear()
        compiled_shapes[request] = query
    return <Query>query


cdef inline object plain_policy(State g, value):
    """A `policy` argument as None, a policy's name, a Workload, or an array's order and scores."""
    return None if value is None else name_or_scores(g, value)


cdef object name_or_scores(State g, value):
    if isinstance(value, str):
        return plain_text(value, "a policy")
    if isinstance(workload := getattr(value, "_workload", value), Workload):
        return workload
    return g._hook("scores", value), bytes(value.astype("float64").tobytes())


cdef inline Policy chosen_policy(State g, value) except *:
    """The policy for one call, from a result of `plain_policy`. None gives the graph's own."""
    return g.default_policy if value is None else given_policy(g, value)


cdef Policy given_policy(State g, value) except *:
    cdef Policy policy
    if type(value) is tuple:
        return policy_of_scores(search_of(g), value[0], value[1])
    if type(value) is Workload:
        return policy_of_packing(search_of(g), packing_for(g, value))
    read_policy(value, &policy)
    return policy


cdef Packing packing_for(State g, Workload workload):
    """The graph's Packing for a workload, made if need be. It keeps the latest few."""
    cdef Packing packing = g.packings.get(workload)
    if packing is None or packing.schema != g.schema:
        if len(g.packings) >= MAX_PACKINGS:
            del g.packings[next(iter(g.packings))]
        plans = [(plan_for(g, <Query?>query), weight) for query, weight in workload.requests]
        g.packings[workload] = packing = new_packing(g, tasks_of_plans(g, plans))
    return packing


cdef inline object plain_under(under):
    return None if under is None else plain_where(under)


cdef inline int limit_call(State g, under) except -1:
    """Keep a call's searches at and below a result of `plain_under`, unless that is None."""
    return 0 if under is None else limit_to_named(g, under)


cdef int limit_to_named(State g, under) except -1:
    cdef Selection named = select(g, under)
    return limit_search(search_of(g), &named.picks)


cdef int limit_to_group(State g, int32_t j, under) except -1:
    """As `limit_call`, and if a job is a group that lies in one vertex, keep to that as well."""
    cdef int32_t region = WORLD
    cdef Selection named, inside = new_selection()
    cdef Pick pick
    if j in g.gangs:
        region = region_of_group(g, plan_for(g, (<PlacedGang>g.gangs[j]).query), holds_of(g, j))
    if region in (WORLD, NONE):
        return limit_call(g, under)
    if under is None:
        append(&inside.picks, pick_of(g, region, 1))
    else:
        named = select(g, under)
        for pick in named.picks.at[:named.picks.used]:
            if lies_within(g, pick.row, region):
                append(&inside.picks, pick)
            elif lies_within(g, region, pick.row):
                append(&inside.picks, pick_of(g, region, 1))
    return limit_search(search_of(g), &inside.picks)


cpdef frozenset plain_sources(sources):
    """A `sources` argument as a set of text, or None."""
    if sources is None:
        return None
    try:
        items = None if isinstance(sources, (str, bytes)) else iter(sources)
    except TypeError:
        items = None
    if items is None:
        raise FormatError(f"sources must be a list of the sources of outages, not {quote(sources)}")
    names = [required_text(each, "a source") for each in _islice(items, MAX_SOURCES + 1)]
    if len(names) > MAX_SOURCES:
        raise FormatError(f"sources: there can be at most {MAX_SOURCES}")
    return frozenset(names)

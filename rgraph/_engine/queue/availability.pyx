# Availability profiles: how many vertices of one type are left at each time to come, by the running
# jobs and the promises. A walk makes each when it first needs it, and keeps it up to date.
#
# A profile is never too low, so a job that it has no room for needs no search. It is exact if any
# of the vertices is as good as another, to every job that is promised. Then it alone decides when
# such a job can start, as in Mu'alem and Feitelson (2001), and pins can always be found: taken in
# the order of their starts, each finds enough vertices free, which nothing later has claimed.

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memmove


@cython.final
@cython.internal
cdef class Availability:
    cdef int type
    cdef int64_t walk  # that it was made for; 0 if it is out of date
    cdef Events steps  # from now, each time at which the units may change, and the units from then
    cdef double last_fall  # the units never fall after this time
    cdef bint is_interchangeable  # as `are_interchangeable`
    cdef int64_t strangers  # how many promises are to jobs that are not counted in its type


cdef Availability availability_of(Walk w, int type):
    cdef Availability profile
    for profile in w.line.availabilities:
        if profile.type == type:
            break
    else:
        profile = Availability.__new__(Availability)
        profile.type, profile.steps = type, Events.__new__(Events)
        w.line.availabilities.append(profile)
    if profile.walk != w.line.walks:
        fill_availability(w, profile)
    return profile


cdef int fill_availability(Walk w, Availability profile) except -1:
    cdef State g = w.graph
    cdef Returns returns = returns_of(g, profile.type)
    cdef Events steps = profile.steps
    cdef int64_t overdue = 0, units = units_at(g, WORLD, profile.type, UP) - returns.held
    cdef Event end
    cdef Entry entry
    grow(&steps.at, &steps.capacity, returns.by_end.used + 1, sizeof(Event))
    steps.at[0], steps.used = Event(time=g.clock, value=units), 1
    for end in returns.by_end.at[:returns.by_end.used]:
        if end.time <= g.clock:
            overdue += end.value
        elif end.time != INFINITY:
            units += end.value
            steps.at[steps.used] = Event(time=end.time, value=units)
            steps.used += 1
    add_units(profile, soon(g), INFINITY, overdue)
    profile.is_interchangeable, profile.strangers = are_interchangeable(g, returns), 0
    profile.last_fall = g.clock
    for entry in w.line.promised:
        count_promise_in(g, profile, entry, 1)
    profile.walk = w.line.walks
    return 0


cdef inline Availability exact_availability(Walk w, JobClass job_class):
    """The profile that decides when a class's jobs can start, or None if it takes the matcher."""
    if job_class.counted_type == NONE or w.has_bookings:
        return None
    cdef Availability profile = availability_of(w, job_class.counted_type)
    return profile if profile.is_interchangeable and not profile.strangers else None


cdef int32_t split_at(Availability profile, double time) except -1:
    """The index of the step that begins at a time from now, which is inserted if there is none."""
    cdef Events steps = profile.steps
    if time == INFINITY:
        return steps.used
    cdef int32_t i = count_until(steps.at, steps.used, time)
    if steps.at[i - 1].time == time:
        return i - 1
    steps.add(time, 0)
    memmove(&steps.at[i + 1], &steps.at[i], (steps.used - 1 - i) * sizeof(Event))
    steps.at[i] = Event(time=time, value=steps.at[i - 1].value)
    return i


cdef int add_units(Availability profile, double start, double end, int64_t units) except -1:
    if not units:
        return 0
    cdef int32_t i, first = split_at(profile, start), last = split_at(profile, end)
    for i in range(first, last):
        profile.steps.at[i].value += units
    return 0


cdef int count_promise_in(State g, Availability profile, Entry entry, int sign) except -1:
    """Count a promise into (1) or out of (-1) a profile. One that is late counts from now."""
    cdef double start = max(entry.standing.promise, g.clock), end = end_after(g, start, entry.limit)
    profile.strangers += sign * (entry.job_class.counted_type != profile.type)
    profile.last_fall = max(profile.last_fall, start)
    if end != NEVER:
        add_units(profile, start, end, -sign * need_of(&entry.job_class.least, profile.type))
    return 0


cdef inline int count_promise(Walk w, Entry entry, int sign) except -1:
    cdef Availability profile
    for profile in w.line.availabilities:
        if profile.walk == w.line.walks:
            count_promise_in(w.graph, profile, entry, sign)
    return 0


cdef inline int count_start(Walk w, JobClass job_class, double end) except -1:
    """Count in a job that has just started. It may hold more than it needs."""
    cdef Availability profile
    for profile in w.line.availabilities:
        if profile.walk == w.line.walks:
            add_units(profile, w.graph.clock, end, -need_of(&job_class.least, profile.type))
            profile.is_interchangeable &= job_class.counted_type == profile.type
    return 0


cdef bint lasts_until(Availability profile, JobClass job_class, double end) noexcept:
    """Whether a profile has what a class needs, from now until a time."""
    cdef int64_t units = need_of(&job_class.least, profile.type)
    cdef Event step
    for step in profile.steps.at[:profile.steps.used]:
        if step.time >= end or step.time > profile.last_fall:
            break
        if step.value < units:
            return False
    return True


cdef bint counts_allow(Walk w, JobClass job_class, double end) except -1:
    """False if a job that ran from now until a time would leave some promise short of a type."""
    cdef Need need
    for need in job_class.least.needs[:job_class.least.need_count]:
        if need.type != WORLD and not w.graph.types[need.type].pooled:
            if not lasts_until(availability_of(w, need.type), job_class, end):
                return False
    return True


cdef double first_by_counts(Walk w, Entry entry, double earliest) except -2:
    """A time from `earliest` before which the others leave a job too little, or INFINITY."""
    cdef Need need
    for need in entry.job_class.least.needs[:entry.job_class.least.need_count]:
        if need.type != WORLD and not w.graph.types[need.type].pooled and earliest != INFINITY:
            earliest = first_with_units(w.graph, availability_of(w, need.type), entry, earliest)
    return earliest


cdef double first_with_units(State g, Availability profile, Entry entry, double earliest) noexcept:
    """The first start from `earliest` at which a profile has enough for a job; or INFINITY.

    What is promised to the job itself counts as its own.
    """
    cdef const Event* steps = profile.steps.at
    cdef int32_t i, used = profile.steps.used
    cdef int64_t units = need_of(&entry.job_class.least, profile.type)
    cdef double start = INFINITY, end = INFINITY, own_start = INFINITY, own_end = INFINITY
    if entry.standing.promise != NEVER:
        own_start = max(entry.standing.promise, g.clock)
        own_end = end_after(g, own_start, entry.limit)
    for i in range(count_until(steps, used, earliest) - 1, used):
        if steps[i].value < (0 if own_start <= steps[i].time < own_end else units):
            start = INFINITY
            continue
        if start == INFINITY:
            start = max(steps[i].time, earliest)
            if (end := end_after(g, start, entry.limit)) == NEVER:
                return INFINITY
        if i + 1 < used and (steps[i + 1].time >= end or steps[i].time >= profile.last_fall):
            break
    return start

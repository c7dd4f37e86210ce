# A line as plain data for a journal, and back.
#
# What lasts is each job's place, promise, pin and victims. What a line has only learnt, it learns
# again. Entries are named by their serials, and their jobs and pins by Job.serial.

from cpython.ref cimport PyObject
from libc.stdint cimport int32_t

from rgraph._errors import FormatError


cdef dict dump_line(LineState line, list entries):
    """The line's settings, and some entries. With None, all of them; and it starts noting them."""
    cdef State g = line.graph
    cdef list records = [], left = []
    cdef Entry entry
    if entries is None:
        note_entries_of(line)
        entries = line.order + [each for each in line.started.values() if is_running(line, each)]
    for entry in entries:
        if entry.standing.is_waiting or is_running(line, entry):
            records.append(dump_entry(line, entry))
        else:
            left.append(entry._serial)
    settings = {
        "ranked": leading_serials(line) if line.is_ranked_by_caller else [],
        "endless": [entry._serial for entry in line.endless],
        "stopped_at": None if line.stopped_at is None else line.stopped_at._serial,
        "extended": line.extensions != g.extensions,
        "started_early": sorted(g.started_promises),
    }
    counters = {"submissions": line.submissions, "passes": line.passes}
    return {"settings": settings, "counters": counters, "entries": records, "left": left}


cdef void note_entries_of(LineState line) noexcept:
    if line.graph.notes is not None:
        line.graph.notes.line = <PyObject*>line


cdef inline bint is_running(LineState line, Entry entry) except -1:
    return not entry.standing.is_waiting and job_of(line.graph, entry) != NONE


cdef dict dump_entry(LineState line, Entry entry):
    """Its `request`, `policy` and `data` are objects, for the writer to encode."""
    cdef Standing standing = entry.standing
    cdef dict record = {
        "serial": entry._serial,
        "job": entry.job,
        "request": entry.own_class.query,
        "submitted": entry.submitted,
    }
    optional = [
        ("duration", finite(entry.limit), None),
        ("priority", entry.priority, 0),
        ("policy", entry.own_class.policy, None),
        ("account", entry.account, None),
        ("preemptible", entry.preemptible, True),
        ("started", not standing.is_waiting, False),
        ("job_serial", standing.job_serial, 0),
    ]
    if entry.data is not None:
        record["data"] = entry.data
    if entry.immunity is not None:
        record["immunity"] = sorted(entry.immunity[0]), entry.immunity[1]
    if standing.is_waiting:
        optional.append(("promise", standing.promise, NEVER))
        optional.append(("was_victim", entry.was_victim, False))
        optional.append(("barred_keys", entry.job_class.barred_keys, 0))
        if entry.victims is not None:
            record["victims"] = [(<Entry>victim)._serial for victim in entry.victims]
        if standing.ranked_in == line.passes:
            record["ranked_in"] = line.passes
            if not line.is_ranked_by_caller:
                optional.append(("last_rank", entry.last_rank, None))
    for key, value, default in optional:
        if value != default:
            record[key] = value
    return record


cdef list leading_serials(LineState line):
    """The caller's order at the last pass, as far as the last job that that pass planned for.

    The next pass asks who has overtaken those jobs. It ranks all the others afresh.
    """
    cdef Py_ssize_t count = 0
    cdef Entry entry
    for entry in [*line.promised[-1:], *line.preempting.values(), *line.endless, line.stopped_at]:
        if entry is not None and entry.standing.is_waiting:
            count = max(count, first_behind(line.order, entry))
    return [entry._serial for entry in line.order[:count]]


cdef int load_line(LineState line, settings, list records, list entries) except -1:
    """Fill a new line, on the graph that was loaded with it. There is an Entry for each record."""
    cdef State g = line.graph
    cdef dict places = {serial: place for place, serial in enumerate(settings.ranked)}
    cdef dict waiting = {}, started = {}  # by serial
    cdef Entry entry
    line.submissions, line.passes = settings.submissions, settings.passes
    for record, entry in zip(records, entries):
        load_standing(line, entry, record)
        if line.is_ranked_by_caller and record.serial in places:
            entry.rank = -places[record.serial]
        if not record.started:
            waiting[record.serial] = entry
        elif job_of(g, entry) != NONE:
            started[record.serial] = line.started[entry.job] = entry
    for entry in sorted(waiting.values()):
        if entry.job in line.waiting:
            raise FormatError(f"job {quote(entry.job)} waits twice")
        entry.own_class = line.classes.get(entry.own_class.key, entry.own_class)
        entry.job_class = entry.own_class
        list_entry(line, entry)
    for record in records:
        if not record.started:
            load_plan(line, waiting[record.serial], record, started, settings.started_early)
    line.endless = [waiting[serial] for serial in settings.endless if serial in waiting]
    line.stopped_at = waiting.get(settings.stopped_at)
    line.extensions = g.extensions - settings.extended
    note_entries_of(line)
    return unsettle(line)


cdef int load_standing(LineState line, Entry entry, record) except -1:
    entry._serial = integer_in(record.serial, 1, line.submissions, "an entry's serial")
    entry.submitted, entry.last_rank = seconds(record.submitted, "submitted"), record.last_rank
    entry.standing.promise, entry.was_victim = NEVER, record.was_victim
    entry.standing.job_serial = integer_in(record.job_serial, 0, line.graph.jobs_opened, "a serial")
    entry.standing.ranked_in = -1 if record.ranked_in is None else record.ranked_in
    if record.immunity is not None:
        entry.immunity = frozenset(record.immunity[0]), record.immunity[1]
    cdef int32_t j = job_of(line.graph, entry)
    if j == NONE:
        return 0
    cdef const Job* job = &line.graph.job_table[j]
    is_planned = record.promise is not None or record.victims is not None
    if not (job.is_queued and (job.state == RUNNING if record.started else is_planned)):
        raise FormatError(f"job {quote(entry.job)} is not in the graph as its queue left it")
    return 0


cdef int load_plan(LineState line, Entry entry, record, dict started, list started_early) except -1:
    """Give a waiting job what the last pass decided for it."""
    cdef int keys = 0 if line.quotas is None else line.quotas.keys
    if record.barred_keys >> keys:
        raise FormatError(f"job {quote(entry.job)} is kept off a key that no account names")
    if record.barred_keys:
        entry.job_class = narrowed_class(entry.own_class, record.barred_keys)
    if record.promise is not None:
        record_promise(line, entry, seconds(record.promise, "a promise"))
    if record.victims is not None:
        if not line.preempts or record.promise is not None:
            raise FormatError(f"job {quote(entry.job)} has victims, and can't preempt")
        entry.victims = tuple([started[serial] for serial in record.victims if serial in started])
        line.preempting[entry.job] = entry
    if record.job_serial and record.job_serial in started_early:
        line.graph.started_promises[record.job_serial] = entry.job
    return 0

# The ledger: all of a graph's state that is not in its Parts, as plain data for a snapshot.
#
# It names a vertex by its number, counting from 0 in graph order, so it owes nothing to the layout
# of the rows. docs/reference/formats.md gives the fields. The reader has checked their types;
# loading checks whatever else the engine relies on, because a file can say anything.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint64_t

from rgraph._errors import FormatError

cdef tuple JOB_STATES = ("", "running", "reserved", "downtime")
cdef tuple PICK_KEYS = ("vertices", "implied", "pools", "links", "fractions")


@cython.final
@cython.internal
cdef class Numbering:
    """Turns vertices into their numbers and back. It is good until the graph's tree changes."""

    cdef State g
    cdef Selection rows  # in the order of their numbers
    cdef int64_t* firsts  # by row, the number of its first vertex
    cdef int32_t capacity
    cdef int64_t total

    def __cinit__(self, State g):
        """Number a graph in graph order. With None, the caller fills in other numbers."""
        cdef int32_t i
        if g is None:
            return
        self.g, self.rows = g, select_subtrees(g, None)
        grow(&self.firsts, &self.capacity, g.row_count, sizeof(int64_t))
        for i in range(self.rows.picks.used):
            self.firsts[self.rows.picks.at[i].row] = self.total
            self.total += popcount(self.rows.picks.at[i].bits)

    def __dealloc__(self):
        PyMem_Free(self.firsts)

    cdef int add_numbers(self, IdRanges ranges, int64_t key, const Pick* pick) except -1:
        cdef uint64_t ordinals = 0, rest = self.g.rows[pick.row].present
        cdef int i
        for i in range(popcount(rest)):
            ordinals |= (pick.bits >> lowest(rest) & 1) << i
            rest &= rest - 1
        return ranges.add_bits(key, self.firsts[pick.row], ordinals)

    cdef int64_t number_of(self, int32_t r, int bit) noexcept:
        return self.firsts[r] + popcount(self.g.rows[r].present & (bit_at(bit) - 1))

    cdef int32_t position(self, number) except -1:
        """The index in `rows` of the row that has the vertex with this number."""
        cdef int64_t wanted = integer_in(number, 0, self.total - 1, "a vertex's number")
        cdef int32_t middle, low = 0, high = self.rows.picks.used
        while high - low > 1:
            middle = (low + high) // 2
            if self.firsts[self.rows.picks.at[middle].row] <= wanted:
                low = middle
            else:
                high = middle
        cdef Pick found = self.rows.picks.at[low]
        if not 0 <= wanted - self.firsts[found.row] < popcount(found.bits):
            raise FormatError(f"no vertex has the number {number}")
        return low

    cdef int32_t row_with(self, number, int flag, str what) except -1:
        cdef int32_t r = self.rows.picks.at[self.position(number)].row
        if not self.g.rows[r].flags & flag:
            raise FormatError(f"vertex {number} is not {what}")
        return r

    cdef int add_picks(self, Picks* picks, IdSet numbers, int flags) except -1:
        cdef int64_t number
        cdef int32_t i
        cdef uint64_t rest
        cdef Pick pick
        cdef Span span
        for span in numbers.spans[:numbers.used]:
            for i in range(self.position(span.first), self.position(span.last) + 1):
                pick = self.rows.picks.at[i]
                if self.g.rows[pick.row].flags & POOL:
                    raise FormatError(f"{path_of(self.g, pick.row, 0)} is held with no amount")
                number, rest, pick.flags = self.firsts[pick.row], pick.bits, flags
                while rest:
                    if not span.first <= number <= span.last:
                        pick.bits &= ~bit_at(lowest(rest))
                    number, rest = number + 1, rest & (rest - 1)
                append(picks, pick)
        return 0


cdef inline object finite(double time):
    return None if time == INFINITY else time


cdef dict dump_settings(State g):
    return {
        "policy": policy_name(g.default_policy),
        "now": g.clock,
        "expiration": finite(g.expires_at),
        "next_job": g.next_job,
        "windows": g.default_windows,
        "next_rank": g.next_rank,
        "next_ids": g.next_ids.copy(),
    }


cdef dict dump_ledger(State g):
    cdef Numbering numbering = Numbering(g)
    return dump_settings(g) | {
        "jobs": [dump_job(g, numbering, j) for j in jobs_by_age(g).values()],
        "debts": dump_debts(g, numbering) if g.debts else [],
    }


cdef dict dump_job(State g, Numbering numbering, int32_t j):
    cdef Job job = g.job_table[j]
    cdef Selection held = holds_of(g, j)
    cdef PlacedGang placed = g.gangs.get(j)
    cdef list parts = [held] if placed is None else picks_by_member(&held.picks, placed)
    cdef dict entry = {"id": g.job_ids[j], "state": JOB_STATES[job.state], "start": job.start}
    for key, value in (("end", finite(job.end)), ("duration", finite(job.duration))):
        if value is not None:
            entry[key] = value
    entry |= stated({"slots": job.slots, "damaged": job.damaged, "lost_rank": job.lost_rank})
    entry |= dump_picks(g, numbering, parts[0])
    if g.job_labels[j] is not None:
        entry["labels"] = list_labels(g.job_labels[j], job.slots)
    if placed is not None:
        entry["group" if is_group(placed) else "gang"] = placed.query  # for the writer to encode
        if placed.sizes != checked_gang(placed.query, None, new_idset(), False).sizes:
            entry["sizes"] = list(placed.sizes)
        entry["members"] = [dump_picks(g, numbering, part) for part in parts[1:]]
        entry |= stated({"lost": str(placed.lost), "whole_nodes": placed.whole_nodes})
    return entry


cdef dict stated(dict fields):
    """The fields that are worth writing: those that are not empty, 0 or False."""
    return {key: value for key, value in fields.items() if value}


cdef dict dump_picks(State g, Numbering numbering, Selection held):
    cdef IdRanges ranges = IdRanges.__new__(IdRanges)
    cdef list pools = [], links = [], fractions = []
    cdef Pick pick
    cdef const Row* row
    merge_rows(g, &held.picks)
    for pick in held.picks.at[:held.picks.used]:
        row = &g.rows[pick.row]
        if row.flags & LINK:
            links.append([numbering.firsts[row.parent], numbering.firsts[row.id]])
        elif row.flags & POOL:
            pools.append([numbering.firsts[pick.row], pick.bits, pick.flags & IMPLICIT != 0])
        elif pick.fraction:
            fractions.append([numbering.number_of(pick.row, lowest(pick.bits)), pick.fraction])
        elif not pick.flags & DEBT:
            numbering.add_numbers(ranges, pick.flags & IMPLICIT, &pick)
    sets = ranges.fold()
    vertices, implied = str(sets.get(0, "")), str(sets.get(IMPLICIT, ""))
    return stated(dict(zip(PICK_KEYS, (vertices, implied, pools, links, fractions))))


cdef list dump_debts(State g, Numbering numbering):
    """[job id, node's number, type, units] for each debt, by node and then oldest first."""
    cdef list debts = []
    cdef int32_t node = next_node(g, WORLD, WORLD)
    while node != NONE:
        for h, type, units in debts_on(g, node):
            id = g.job_ids[g.holds[h].job]
            debts.append([id, numbering.firsts[node], g.type_names[type], units])
        node = next_node(g, node, WORLD)
    return debts


cdef int load_ledger(State g, ledger, list gangs, Numbering numbering) except -1:
    """Fill a graph that has just been built. After an error it is fit only to be thrown away.

    `gangs` has each job's Gang or Group, or None.
    """
    cdef int32_t j, r
    cdef dict excess = {}
    read_policy(ledger.policy, &g.default_policy)
    g.clock = seconds(ledger.now, "now")
    expiration = ledger.expiration
    g.expires_at = INFINITY if expiration is None else seconds(expiration, "expiration")
    g.next_job = integer_in(ledger.next_job, 1, UNLIMITED, "next_job")
    g.default_windows = integer_in(ledger.windows, 0, UNLIMITED, "windows")
    g.next_rank = max(g.next_rank, integer_in(ledger.next_rank, 0, NO_RANK, "next_rank"))
    built, g.next_ids = g.next_ids, {}  # so that they keep their order
    for type, id in [*ledger.next_ids.items(), *built.items()]:
        note_id(g, type, integer_in(id, 0, MAX_ID + 1, "a next id") - 1)
    for job, gang in zip(ledger.jobs, gangs):
        try:
            load_job(g, numbering, job, gang, excess)
        except FormatError as error:
            raise FormatError(f"job {quote(job.id)}: {error.args[0]}") from None
    for r in range(g.row_count):
        if is_trespassing(g, r):
            raise FormatError(f"{path_of(g, r, 0)} is held under another job's vertex")
    for id, node, type, units in ledger.debts:
        j, r = g.job_indexes.get(id, NONE), numbering.row_with(node, NODE, "a node")
        if j == NONE or g.job_table[j].state != RUNNING:
            raise FormatError(f"a debt names {quote(id)}, which is not a running job")
        check_type_limit(g, [type])
        add_excess(g, excess, intern_type(g, type), integer_in(units, 1, UNLIMITED, "a debt"))
        place_usage(g, j, r, intern_type(g, type), units)
    return retire_past_windows(g)


cdef int add_excess(State g, dict excess, int type, units) except -1:
    """Count units in use beyond those that exist, and refuse so many that a tally may overflow."""
    excess[type] = excess.get(type, 0) + units
    if excess[type] + units_at(g, WORLD, type, TOTAL) > INT64_MAX:
        raise FormatError(f"too many units of {quote(g.type_names[type])} are in use")
    return 0


cdef int load_job(State g, Numbering numbering, entry, Query gang, dict excess) except -1:
    cdef Selection found, held = new_selection()
    cdef dict seen = {}
    cdef int state = JOB_STATES.index(entry.state)
    cdef Job job = new_job(seconds(entry.start, "start"), INFINITY, <JobState>state)
    cdef Pick pick
    if entry.end is not None:
        job.end = seconds(entry.end, "end")
    if entry.duration is not None:
        job.duration = seconds(entry.duration, "duration")
    job.slots = integer_in(entry.slots, 0, UNLIMITED, "slots")
    job.damaged, job.lost_rank = entry.damaged, entry.lost_rank
    if entry.id in g.job_indexes:
        raise FormatError("it is listed twice")
    if job.end < job.start:
        raise FormatError("it ends before it starts")
    if job.state == DOWNTIME and (entry.fractions or gang is not None):
        raise FormatError("a maintenance window has only whole vertices")
    cdef PlacedGang placed = load_gang(gang, entry)
    for number, part in enumerate([entry, *entry.members]):
        found = load_picks(g, numbering, {key: getattr(part, key) for key in PICK_KEYS})
        for pick in found.picks.at[:found.picks.used]:
            pick.member = number
            append(&held.picks, pick)
            if not (g.rows[pick.row].flags & POOL or pick.fraction):
                if seen.get(pick.row, 0) & pick.bits:
                    raise FormatError(f"two members hold {path_of(g, pick.row, lowest(pick.bits))}")
                seen[pick.row] = seen.get(pick.row, 0) | pick.bits
    found = merged(g, &held.picks)
    if (path := overfull_device(g, &found.picks)) is not None:
        raise FormatError(f"it has more than all of {path}")
    cdef int32_t in_use = found.picks.used if job.state == RUNNING else 0  # bookings may overlap
    for pick in found.picks.at[:in_use]:
        if g.rows[pick.row].flags & POOL:
            spare = max(0, size_of(g, pick.row) - <int64_t>g.rows[pick.row].busy)
            add_excess(g, excess, pick.type, max(0, <int64_t>pick.bits - spare))
        elif pick.bits and is_in_use_already(g, &pick):
            path = path_of(g, pick.row, lowest(used_vertices(&g.rows[pick.row]) & pick.bits))
            raise FormatError(f"another job holds {path}")
    commit_job(g, entry.id, job, read_labels(entry.labels, job.slots), &held.picks, placed)
    return 0


cdef PlacedGang load_gang(Query query, entry):
    if query is None:
        if entry.members or entry.lost or entry.sizes:
            raise FormatError("it has members, and no gang")
        return None
    cdef PlacedGang placed = checked_gang(query, entry.sizes, IdSet(entry.lost), entry.whole_nodes)
    if len(entry.members) != placed.size:
        raise FormatError(f"its members are not the {placed.size} of its gang")
    return placed


cdef Selection load_picks(State g, Numbering numbering, dict entry):
    """The reverse of `dump_picks`."""
    cdef Selection held = new_selection()
    cdef int32_t r
    numbering.add_picks(&held.picks, IdSet(entry.get("vertices", "")), 0)
    numbering.add_picks(&held.picks, IdSet(entry.get("implied", "")), IMPLICIT)
    for number, units, is_implicit in entry.get("pools", ()):
        r = numbering.row_with(number, POOL, "divisible")
        units = integer_in(units, 1, UNLIMITED, "a pool's amount")
        append(&held.picks, pick_of(g, r, units, IMPLICIT if is_implicit else 0))
    for number, fraction in entry.get("fractions", ()):
        numbering.add_picks(&held.picks, IdSet(integer_in(number, 0, UNLIMITED, "a device")), 0)
        fraction = integer_in(fraction, 1, ONE_DEVICE, "a fraction")
        held.picks.at[held.picks.used - 1].fraction = fraction
        if g.rows[held.picks.at[held.picks.used - 1].row].flags & NODE:
            raise FormatError(f"vertex {number} is a node, so nobody can have a fraction of it")
    for parent, child in entry.get("links", ()):
        r = numbering.rows.picks.at[numbering.position(parent)].row
        for link in g.links.get(numbering.rows.picks.at[numbering.position(child)].row, ()):
            if g.rows[link].parent == r:
                append(&held.picks, pick_of(g, link, 0))
                break
    merge_rows(g, &held.picks)
    return held

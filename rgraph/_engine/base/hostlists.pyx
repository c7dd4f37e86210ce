# Hostlist: an immutable, ordered list of names, in the text form of Flux RFC 29.
#
# Names are kept as runs. One list can be cut into runs in several ways (`n1[0-9]`, `n[10-19]`), so
# equality and hashing go by the names. Any non-empty text is a name, but `str` refuses a list that
# it couldn't write so as to be read back the same.
#
# RFC 29 and Flux's library disagree on `n[008,9]`: the RFC pads every number like the first, and
# the library pads each range like its own start. Flux writes R, so we read as its library does, and
# write only what the two read alike.

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.number cimport PyIndex_Check, PyNumber_Index
from cpython.unicode cimport Py_UNICODE_ISPRINTABLE, PyUnicode_FromObject, PyUnicode_Substring
from libc.stdint cimport INT64_MAX, int64_t

from rgraph._errors import FormatError
from rgraph._terms import MAX_ROWS

cdef int64_t MOST_HOSTS = MAX_ROWS  # in any graph
cdef tuple HOST_NOTHING = ()


cdef enum:
    HOST_MOST_DIGITS = 18  # what fits 64 bits; a name with a longer number is plain text
    HOST_PLAIN = -1  # in place of the number of a name that has none
    HOST_MOST_SPELT = 1 << 20  # characters, once all brackets but each name's last are spelt out
    # The most that Flux's library reads
    HOST_MOST_IN_RANGE = 1 << 20
    HOST_MOST_RANGES = 10240  # between two brackets


@cython.final
@cython.no_gc
@cython.freelist(32)
@cython.internal
cdef class HostRun:
    """Names that differ only in a number, which rises by one from each to the next."""

    cdef str prefix
    cdef str suffix
    cdef int64_t first  # its first number; HOST_PLAIN if the run is the one name `prefix`
    cdef int64_t count
    cdef int64_t start  # the position of its first name in the list
    cdef int pad  # the width that zeros fill numbers to; 0 if the first has no leading zero

    cdef str name(self, int64_t position):
        """The name at a position, which counts from the start of the whole list."""
        if self.first == HOST_PLAIN:
            return self.prefix
        cdef str digits = f"{self.first + (position - self.start)}"
        return self.prefix + (digits.zfill(self.pad) if self.pad else digits) + self.suffix

    cdef inline int64_t range_size(self) noexcept:
        """The most numbers to write as one range."""
        # More names than any graph has are of no use to Flux, and would make too long a text.
        return self.count if self.count > MOST_HOSTS else HOST_MOST_IN_RANGE

    cdef inline int64_t range_count(self) noexcept:
        return 1 if self.count <= HOST_MOST_IN_RANGE else 1 + (self.count - 1) // self.range_size()

    cdef int write_ranges(self, TextBuffer out) except -1:
        """Write the run's numbers as they go between brackets, such as "0-3"."""
        cdef int64_t last, first = 0
        while first < self.count:
            if first:
                out.add_mark(b",")
            last = min(first + self.range_size(), self.count) - 1
            write_range(out, self.first + first, self.first + last, self.pad)
            first = last + 1
        return 0

    cdef bint spells(self, str prefix, int64_t number, int pad, str suffix) except -1:
        """Whether this run's pattern writes a numbered name just as the name's own does."""
        return (
            self.first != HOST_PLAIN
            and number != HOST_PLAIN
            and (self.pad == pad or (pad == 0 and number >= host_least(self.pad)))
            and self.prefix == prefix
            and self.suffix == suffix
        )


@cython.final
cdef class Hostlist:
    """Hostlist(names=())\n--\n\nAn immutable list of names, which keeps their order and repeats.

    It has `==`, `in`, `len`, indexing, slicing and iteration, and can be hashed and pickled. `str`
    gives text such as "node[0-3],login". That form has no quoting, so `str` raises FormatError if a
    name has a bracket, comma, space or control character.

    Args:
        names: Text in that form (Flux RFC 29), or an iterable of literal names. By default, none.

    Raises:
        FormatError: The text is malformed or too large, or a name is empty or is not text.
    """

    cdef list runs
    cdef int64_t length
    cdef readonly int64_t _spelt_out  # the further prefixes that names with several ranges made
    cdef dict index  # see `host_index`; built by the first `in`

    def __cinit__(self, names=HOST_NOTHING):
        self.runs = []
        if names is HOST_NOTHING:
            return
        if isinstance(names, Hostlist):
            self.runs, self.length = (<Hostlist>names).runs, (<Hostlist>names).length
        elif isinstance(names, str):
            host_parse(self, PyUnicode_FromObject(names))
        else:
            try:
                names = iter(names)
            except TypeError:
                raise FormatError(f"host list: {quote(names)} is not text or names") from None
            for name in names:
                PyErr_CheckSignals()  # they may have no end
                if not isinstance(name, str) or not name:
                    raise FormatError(f"host list: {quote(name)} is not a name")
                host_add_name(self, PyUnicode_FromObject(name))

    def __reduce__(self):
        return Hostlist, (host_source(self),)

    def __str__(self):
        return host_text(self.runs)

    def __repr__(self):
        return f"Hostlist({host_source(self)!r})"

    def __len__(self):
        """How many names it has, counting repeats."""
        return self.length

    def __hash__(self):
        return hash((self.length, self[0], self[self.length // 2], self[-1])) if self.length else 0

    def __eq__(self, other):
        return host_equal(self, other) if isinstance(other, Hostlist) else NotImplemented

    def __iter__(self):
        """Yield its names in order."""
        cdef HostRun run
        cdef int64_t position
        for run in self.runs:
            for position in range(run.start, run.start + run.count):
                yield run.name(position)

    def __getitem__(self, key):
        """Return the name at an index, or a Hostlist for a slice.

        Raises:
            IndexError: The index is out of range.
            TypeError: The key is neither an integer nor a slice.
        """
        if isinstance(key, slice):
            return host_slice(self, range(self.length)[key])
        if not PyIndex_Check(key):
            raise TypeError(f"a Hostlist's index is an integer or a slice, not {quote(key)}")
        key = PyNumber_Index(key)
        if not -self.length <= key < self.length:
            raise IndexError(f"no index {quote(key)} in a Hostlist of {self.length}")
        cdef int64_t position = key
        if position < 0:
            position += self.length
        return host_run_at(self, position).name(position)

    def __contains__(self, name):
        """Whether it has a name. False for anything that is not text."""
        if self.index is None:
            self.index = host_index(self.runs)
        return isinstance(name, str) and host_is_indexed(self.index, PyUnicode_FromObject(name))


cdef inline int64_t host_least(int width) noexcept:
    """The least number that fills `width` digits with no zero added."""
    cdef int64_t least = 1
    for _ in range(width - 1):
        least *= 10
    return least if width > 1 else 0


cdef inline int host_pad(str digits) except -1:
    """The width that some digits are padded to, or 0 if they have no leading zero."""
    return len(digits) if idset_is_padded(digits) else 0


cdef HostRun host_run_at(Hostlist hosts, int64_t position):
    """The run that has the name at a position."""
    cdef Py_ssize_t low = 0, high = len(hosts.runs), middle
    while high - low > 1:
        middle = (low + high) // 2
        if (<HostRun>hosts.runs[middle]).start <= position:
            low = middle
        else:
            high = middle
    return hosts.runs[low]


# Building


cdef int host_add_run(
    Hostlist hosts, str prefix, int64_t first, int64_t count, int pad, str suffix
) except -1:
    """Append `count` names that are numbered from `first`, extending the last run if they can."""
    cdef HostRun run
    if count > INT64_MAX - hosts.length:
        raise FormatError(f"host list: there are over {INT64_MAX} names")
    if first >= host_least(pad):
        pad = 0
    hosts.length += count
    if hosts.runs:
        run = hosts.runs[-1]
        if run.first + run.count == first and run.spells(prefix, first, pad, suffix):
            run.count += count
            return 0
    run = HostRun.__new__(HostRun)
    run.prefix, run.first, run.count, run.pad, run.suffix = prefix, first, count, pad, suffix
    run.start = hosts.length - count
    hosts.runs.append(run)
    return 0


@cython.boundscheck(False)
@cython.wraparound(False)
cdef int host_add_name(Hostlist hosts, str name) except -1:
    """Append one name, as a numbered one if it ends in digits."""
    cdef Py_ssize_t i, end = len(name), start = end
    cdef int64_t number = 0
    while start and "0" <= <Py_UCS4>name[start - 1] <= "9":
        start -= 1
    if not 0 < end - start <= HOST_MOST_DIGITS:
        return host_add_run(hosts, name, HOST_PLAIN, 1, 0, "")
    for i in range(start, end):
        number = 10 * number + (<int64_t><Py_UCS4>name[i] - ord("0"))
    return host_add_run(hosts, PyUnicode_Substring(name, 0, start), number, 1, end - start, "")


cdef Hostlist host_slice(Hostlist hosts, positions):
    """A new list of the names at a `range` of positions."""
    if positions.step != 1:
        return Hostlist(hosts[position] for position in positions)
    cdef Hostlist part = Hostlist.__new__(Hostlist)
    cdef HostRun run
    cdef int64_t count, start = positions.start, stop = positions.stop
    while start < stop:
        run = host_run_at(hosts, start)
        count = min(stop, run.start + run.count) - start
        host_add_run(part, run.prefix, run.first + (start - run.start), count, run.pad, run.suffix)
        start += count
    return part


# Reading text


cdef int host_parse(Hostlist hosts, str text) except -1:
    """Append the names in a text. Commas and white space separate them, except in brackets."""
    cdef Py_ssize_t i, start = 0
    cdef Py_UCS4 character
    cdef bint bracketed = False
    cdef int64_t allowance = HOST_MOST_SPELT
    for i, character in enumerate(text):
        if character in "[]":
            bracketed = character == "["
        elif not bracketed and (character == "," or character.isspace()):
            host_parse_expression(hosts, text[start:i], text, &allowance)
            start = i + 1
    return host_parse_expression(hosts, text[start:], text, &allowance)


cdef int host_parse_expression(
    Hostlist hosts, str expression, str text, int64_t* allowance
) except -1:
    """Append the names of one expression. Its last bracket counts fastest, as in Slurm.

    The brackets before the last are spelt out, and the characters that this takes are deducted from
    `allowance`. `text` is the whole list, for error messages.
    """
    cdef list literals = [], groups = []
    cdef str literal, numbers, closing
    cdef Py_ssize_t i
    for i, piece in enumerate(expression.split("[")):
        if i == 0:  # the text before the first bracket
            numbers, closing, literal = "", "]", piece
        else:
            numbers, closing, literal = piece.partition("]")
        if not (closing and host_is_writable(literal)):
            raise FormatError(
                f"host list {quote(text)}: {quote(expression)} is not a name or "
                "prefix[numbers]suffix"
            )
        literals.append(literal)
        if i > 0:
            groups.append(numbers)
    groups = [host_parse_numbers(numbers, text) for numbers in groups]
    if not groups:
        return host_add_name(hosts, expression) if expression else 0

    prefix_count = 1
    for ranges in groups[:-1]:
        prefix_count *= sum([count for _, count, _ in ranges])
        if prefix_count * len(expression) > allowance[0]:
            raise FormatError(
                f"host list {quote(text)}: spelling out all but the last range of each name takes "
                f"over {HOST_MOST_SPELT} characters"
            )
    if len(groups) > 1:
        allowance[0] -= prefix_count * len(expression)
    cdef list prefixes = literals[:1]
    for ranges, literal in zip(groups[:-1], literals[1:]):
        prefixes = [
            f"{prefix}{number:0{pad}}{literal}"
            for prefix in prefixes
            for first, count, pad in ranges
            for number in range(first, first + count)
        ]
    hosts._spelt_out += len(prefixes) - 1
    for prefix in prefixes:
        for first, count, pad in groups[-1]:
            host_add_run(hosts, prefix, first, count, pad, literals[-1])
    return 0


cdef list host_parse_numbers(str numbers, str text):
    """(first, count, width) for each of the ranges that stand between two brackets."""
    cdef list ranges = []
    cdef str item, low, dash, high
    cdef int64_t first, last
    for item in numbers.split(","):
        item = item.strip()
        low, dash, high = item.partition("-")
        if not dash:
            high = low
        first, last = idset_decimal(low), idset_decimal(high)
        if max(len(low), len(high)) > HOST_MOST_DIGITS or first < 0 or last < 0:
            problem = f"is not a number of up to {HOST_MOST_DIGITS} digits, or a range of them"
        elif last < first:
            problem = "runs backwards"
        else:
            ranges.append((first, last - first + 1, len(low)))
            continue
        raise FormatError(f"host list {quote(text)}: {quote(item)} {problem}")
    return ranges


# Writing text


cdef bint host_is_writable(str text) except -1:
    """Whether text can be part of a name in the text form, which has no quoting."""
    cdef Py_UCS4 character
    for character in text:
        if character in "[], " or not Py_UNICODE_ISPRINTABLE(character):
            return False
    return True


cdef str host_text(list runs):
    cdef TextBuffer out = new_text()
    host_write(out, runs)
    return out.text()


cdef int host_write(TextBuffer out, list runs) except -1:
    """Write some runs. Neighbours share brackets if the first's padding suits all."""
    cdef HostRun head
    cdef Py_ssize_t i, end, start = 0
    while start < len(runs):
        head, end = runs[start], host_group_end(runs, start)
        if not (host_is_writable(head.prefix) and host_is_writable(head.suffix)):
            raise FormatError(
                f"the name {quote(head.name(head.start))} can't be written in a host list, "
                "which has no way to quote brackets, commas, spaces or control characters"
            )
        if start:
            out.add_mark(b",")
        out.add_text(head.prefix)
        if end > start + 1 or head.count > 1:
            for i in range(start, end):
                out.add_mark(b"[" if i == start else b",")
                (<HostRun>runs[i]).write_ranges(out)
            out.add_mark(b"]")
        elif head.first != HOST_PLAIN:
            head.write_ranges(out)
        out.add_text(head.suffix)
        start = end
    return 0


cdef Py_ssize_t host_group_end(list runs, Py_ssize_t start) except -1:
    """The index after the last run that can share brackets with the one at `start`."""
    cdef HostRun run, head = runs[start]
    cdef int64_t ranges = head.range_count()
    cdef Py_ssize_t end
    for end in range(start + 1, len(runs)):
        run = runs[end]
        ranges += run.range_count()
        if ranges > HOST_MOST_RANGES or not head.spells(run.prefix, run.first, run.pad, run.suffix):
            return end
    return len(runs)


cdef object host_source(Hostlist hosts):
    """An argument that builds the list again: its text, or its names if it has no text form."""
    try:
        return host_text(hosts.runs)
    except FormatError:
        return list(hosts)


# Comparing and searching


cdef bint host_equal(Hostlist left, Hostlist right) except -1:
    """Whether two lists have the same names in the same order, however they are cut into runs."""
    # Where two runs overlap, three names decide. The first two show where the number ends. The last
    # shows that digits which one run counts, and the other has in its prefix, never change.
    cdef HostRun a, b
    cdef int64_t position, last, start = 0
    if left.length != right.length:
        return False
    while start < left.length:
        a, b = host_run_at(left, start), host_run_at(right, start)
        last = min(a.start + a.count, b.start + b.count) - 1
        for position in (start, min(start + 1, last), last):
            if a.name(position) != b.name(position):
                return False
        start = last + 1
    return True


cdef dict host_index(list runs):
    """Build the index that `in` uses.

    Its form is {(prefix length, suffix length): {(prefix, suffix, pad): numbers}}. A number is
    filed under `pad` only if it is written with a leading zero, and otherwise under 0. A plain name
    is filed under HOST_PLAIN, with no numbers.
    """
    cdef dict index = {}, patterns
    cdef HostRun run
    cdef int64_t end, unpadded
    cdef list spans
    for run in runs:
        patterns = index.setdefault((len(run.prefix), len(run.suffix)), {})
        if run.first == HOST_PLAIN:
            patterns[run.prefix, "", HOST_PLAIN] = []
            continue
        end = run.first + run.count
        unpadded = min(max(run.first, host_least(run.pad)), end)
        for pad, first, stop in ((run.pad, run.first, unpadded), (0, unpadded, end)):
            if first < stop:
                patterns.setdefault((run.prefix, run.suffix, pad), []).append((first, stop - 1))
    for patterns in index.values():
        for pattern, spans in patterns.items():
            patterns[pattern] = numbers = new_idset()
            for first, last in sorted(spans):
                extend_idset(numbers, first, last)
    return index


cdef bint host_is_indexed(dict index, str name) except -1:
    """Whether a name is in an index that `host_index` built."""
    cdef Py_ssize_t start, suffix_length, end
    cdef dict patterns
    cdef str digits
    for (start, suffix_length), patterns in index.items():
        end = len(name) - suffix_length
        if start == len(name) and (name, "", HOST_PLAIN) in patterns:
            return True
        if start < end:
            digits = name[start:end]
            numbers = patterns.get((name[:start], name[end:], host_pad(digits)))
            if numbers is not None and idset_decimal(digits) in numbers:
                return True
    return False

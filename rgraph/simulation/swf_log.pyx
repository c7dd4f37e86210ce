# Reads the Standard Workload Format: a job to a line in 18 numbers, with -1 for unknown.
#
# A job that was suspended has a line for each of its parts, and may have one for the whole as well.
# A word becomes a Python object only if it is not plain digits.

cimport cython
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ
from libc.math cimport floor

import json

from rgraph._documents.fields import mismatch
from rgraph._errors import FormatError
from rgraph._requests.request import Request

cdef tuple FIELD_NAMES = (
    "job number",
    "submit time",
    "wait time",
    "run time",
    "allocated processors",
    "average CPU time",
    "used memory",
    "requested processors",
    "requested time",
    "requested memory",
    "status",
    "user",
    "group",
    "executable",
    "queue",
    "partition",
    "preceding job",
    "think time",
)

cdef enum:  # fields
    NUMBER = 0
    SUBMIT = 1
    RUN = 3
    ALLOCATED = 4
    REQUESTED = 7
    LIMIT = 8
    STATUS = 10
    USER = 11
    GROUP = 12
    QUEUE = 14
    NUMERIC_FIELDS = 11  # later ones may hold names
    FIELDS = 18  # some logs add columns of their own

cdef enum:  # statuses
    FIRST_PARTIAL = 2
    LAST_PARTIAL = 4
    CANCELLED = 5

cdef enum:
    LONGEST_LINE = 100_000
    EXACT_DIGITS = 15  # in a double

cdef double LARGEST = 1e12  # 30,000 years, at which a double still resolves a millisecond


cdef struct Word:
    Py_ssize_t start, end
    bint is_integer  # a few digits, perhaps after a minus sign
    long long value  # if so


@cython.final
cdef class SwfLog:
    """The jobs of a log, in the order of its lines. `on_comment` is called with each comment."""

    cdef readonly list jobs
    cdef readonly dict skipped  # job numbers, by reason
    cdef readonly long long largest  # the most processors of any job

    cdef str text, processor
    cdef Word words[FIELDS]  # those of the present line
    cdef double values[NUMERIC_FIELDS]  # those of the present job
    cdef dict parts  # job number -> its options, and the values of each of its parts
    cdef dict uses  # job number -> how many jobs have it; 0 if they were all skipped
    cdef dict sizes  # processors -> a request with no limit, Job._processors, and those by limit
    cdef dict options  # by user, group and queue

    def __cinit__(self, str text not None, str processor not None, on_comment):
        self.text, self.processor = text, processor
        self.jobs, self.skipped = [], {}
        self.parts, self.uses, self.sizes, self.options = {}, {}, {}, {}
        self.read_lines(on_comment)
        for number, (options, parts) in self.parts.items():
            if number in self.uses:
                reason = "one part of a job that has a line of its own"
                self.skipped.setdefault(reason, []).extend([number] * len(parts))
            else:
                self.values = joined(parts)
                self.add_job(number, options)

    cdef read_lines(self, on_comment):
        cdef Py_ssize_t start = 0, end, line = 0, length = len(self.text)
        cdef int count = 0
        while start < length:
            line += 1
            try:
                end = self.split_line(start, &count)
                if count and self.text[self.words[0].start] == ";":
                    on_comment(self.text[self.words[0].start:end])
                elif count:
                    self.read_values(count)
                    self.add_line()
            except FormatError as error:
                raise FormatError(f"line {line}: {error}") from None
            is_crlf = end + 1 < length and self.text[end] == "\r" and self.text[end + 1] == "\n"
            start = end + 1 + is_crlf

    cdef Py_ssize_t split_line(self, Py_ssize_t start, int* count) except -1:
        """Find a line's first words and count them. Returns where it ends."""
        cdef int kind = PyUnicode_KIND(self.text)
        cdef void* data = PyUnicode_DATA(self.text)
        cdef Py_ssize_t i = start, digits, stop = min(len(self.text), start + LONGEST_LINE)
        cdef Py_UCS4 c
        cdef Word word
        cdef bint is_negative
        count[0] = 0
        while i < stop:
            c = PyUnicode_READ(kind, data, i)
            if c == "\n" or c == "\r":
                break
            if c == " " or c.isspace():
                i += 1
                continue
            is_negative = c == "-"
            word.start, word.value, digits = i, 0, 0
            i += is_negative
            while i < stop:
                c = PyUnicode_READ(kind, data, i)
                if "0" <= c <= "9" and digits < EXACT_DIGITS:
                    word.value = 10 * word.value + (<int>c - ord("0"))
                    digits += 1
                elif c == " " or c.isspace():
                    break
                i += 1
            word.end, word.is_integer = i, 0 < digits == i - word.start - is_negative
            if is_negative:
                word.value = -word.value
            if count[0] < FIELDS:
                self.words[count[0]] = word
                count[0] += 1
        if i - start == LONGEST_LINE:
            raise FormatError(f"it has {<int>LONGEST_LINE} characters or more")
        return i

    cdef str word(self, int field):
        return self.text[self.words[field].start:self.words[field].end]

    cdef bad_field(self, int field, str expected):
        return mismatch(f"field {field + 1} ({FIELD_NAMES[field]})", expected, self.word(field))

    cdef read_values(self, int count):
        cdef int field
        for field in range(min(count, <int>NUMERIC_FIELDS)):
            if self.words[field].is_integer:
                self.values[field] = self.words[field].value
                continue
            try:
                self.values[field] = float(self.word(field))
            except ValueError:
                raise self.bad_field(field, "a number") from None
        if count < FIELDS:
            raise FormatError(
                f"field {count + 1} ({FIELD_NAMES[count]}) is missing: "
                f"a job has {<int>FIELDS} fields, not {count}"
            )
        for field in range(NUMERIC_FIELDS):
            if field in (NUMBER, ALLOCATED, REQUESTED, STATUS):
                self.check_range(field)
                if self.values[field] != floor(self.values[field]):
                    raise self.bad_field(field, "a whole number")
            elif field in (SUBMIT, RUN, LIMIT):
                self.check_range(field)

    cdef int check_range(self, int field) except -1:
        if not (0 <= self.values[field] <= LARGEST or self.values[field] == -1):
            raise self.bad_field(field, f"-1 or a number from 0 to {LARGEST:.0e}")
        return 0

    cdef label(self, int field):
        """A number, a name, or None if it is unknown."""
        if not self.words[field].is_integer:
            return self.word(field)
        return None if self.words[field].value == -1 else self.words[field].value

    cdef add_line(self):
        labels = self.label(USER), self.label(GROUP), self.label(QUEUE)
        options = self.options.get(labels)
        if options is None:
            options = self.options[labels] = {"data": dict(zip(("user", "group", "queue"), labels))}
        cdef object number = <long long>self.values[NUMBER]
        # Only a job's first part has a submit time. Its last may have the status of the whole.
        if FIRST_PARTIAL <= self.values[STATUS] <= LAST_PARTIAL or (
            self.values[SUBMIT] < 0 and number in self.parts
        ):
            self.parts.setdefault(number, (options, []))[1].append(self.values)
        else:
            self.add_job(number, options)

    cdef add_job(self, number, dict options):
        cdef double* values = self.values
        cdef double submit = values[SUBMIT], run = values[RUN]
        cdef long long size = <long long>values[REQUESTED if values[REQUESTED] > 0 else ALLOCATED]
        cdef Py_ssize_t uses = self.uses.get(number, 0)
        if values[STATUS] == CANCELLED and run <= 0:
            reason = "cancelled before it started"
        elif submit < 0:
            reason = "no submit time"
        elif run < 0:
            reason = "no run time"
        elif size <= 0:
            reason = "no processors"
        else:
            self.uses[number] = uses + 1
            id = f"{number}#{uses + 1}" if uses else number
            limit = max(values[LIMIT] if values[LIMIT] > 0 else run, 1.0)
            request, processors = self.request_for(size, limit)
            self.jobs.append(make_job(id, request, submit, run, options, processors))
            self.largest = max(self.largest, size)
            return
        self.uses[number] = uses
        self.skipped.setdefault(reason, []).append(number)

    cdef tuple request_for(self, size, limit):
        """A request, and its Job's `_processors`. Each is made once."""
        cdef dict by_limit
        if size not in self.sizes:
            shape = f"slot={size}/{json.dumps(self.processor)}"
            self.sizes[size] = Request(shape), (self.processor, size), {}
        untimed, processors, by_limit = self.sizes[size]
        request = by_limit.get(limit)
        if request is None:
            request = by_limit[limit] = untimed._timed(limit)
        return request, processors


def joined(list parts):
    """The values of a job that runs all its parts without a break, at the size of the largest."""
    values = [max(column) for column in zip(*parts)]
    values[SUBMIT] = min([part[SUBMIT] for part in parts if part[SUBMIT] >= 0], default=-1)
    runs = [part[RUN] for part in parts]
    values[RUN] = -1 if -1 in runs else sum(runs)
    return values

# IdSet: an immutable set of non-negative integers, in the text form of Flux RFC 22.
#
# The spans are ascending, and neither overlap nor touch, so equal sets have equal spans.

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from cpython.number cimport PyNumber_Index
from cpython.object cimport Py_EQ, Py_GE, Py_GT, Py_LE, Py_NE
from cpython.unicode cimport PyUnicode_FromObject
from libc.stdint cimport INT64_MAX, UINT64_MAX, int64_t, uint64_t
from libc.string cimport memcmp

from rgraph._errors import FormatError

cdef int64_t IDSET_LARGEST = INT64_MAX - 1  # so that `last + 1` and every length fit 64 bits
cdef Py_ssize_t IDSET_MOST_STEPS = 1 << 24  # a range with a step needs a span for each id
cdef tuple IDSET_NOTHING = ()


cdef enum:  # the parts of a Venn diagram, as bits numbered by `in_left + 2 * in_right`
    IDSET_LEFT = 1 << 1
    IDSET_RIGHT = 1 << 2
    IDSET_BOTH = 1 << 3


cdef struct Span:
    int64_t first
    int64_t last  # inclusive


@cython.final
@cython.freelist(8)
cdef class IdSet:
    """IdSet(ids=())\n--\n\nAn immutable set of integers from 0, stored as ranges.

    It has `|`, `&`, `-`, `^` and the subset comparisons with another IdSet, and `in`, `len` and
    iteration in either direction. It can be hashed and pickled. `str` gives text such as "0-3,7".

    Args:
        ids: Text in that form (Flux RFC 22), one id, or an iterable of ids. By default, none.

    Raises:
        FormatError: The text is malformed, or an id is not an integer from 0 to 2**63 - 2.
    """

    cdef Span* spans
    cdef Py_ssize_t used
    cdef Py_ssize_t capacity

    def __cinit__(self, ids=IDSET_NOTHING):
        if ids is not IDSET_NOTHING:
            idset_fill(self, ids)

    def __dealloc__(self):
        PyMem_Free(self.spans)

    def __reduce__(self):
        return IdSet, (str(self),)

    def __str__(self):
        cdef TextBuffer out = new_text()
        write_idset(out, self)
        return out.text()

    def __repr__(self):
        return f"IdSet('{self}')"

    def __hash__(self):
        return hash((<char*>self.spans)[:self.used * sizeof(Span)]) if self.used else 0

    def __bool__(self):
        return self.used != 0

    def __len__(self):
        """How many ids it has."""
        cdef Span span
        cdef int64_t total = 0
        for span in self.spans[:self.used]:
            total += span.last - span.first + 1
        return total

    def __contains__(self, value):
        """Whether it has an id. False for anything that is not an integer."""
        cdef int64_t id = idset_id(value)
        return id >= 0 and idset_floor(self, id) == id

    def __iter__(self):
        """Yield its ids, the lowest first."""
        cdef Py_ssize_t i
        cdef int64_t id
        for i in range(self.used):
            for id in range(self.spans[i].first, self.spans[i].last + 1):
                yield id

    def __reversed__(self):
        """Yield its ids, the highest first."""
        cdef int64_t id = idset_floor(self, IDSET_LARGEST)
        while id >= 0:
            yield id
            id = idset_floor(self, id - 1)

    def __richcmp__(self, other, int op):
        if not isinstance(other, IdSet):
            return NotImplemented
        cdef IdSet that = <IdSet>other
        cdef bint equal = self.used == that.used and (
            not self.used or memcmp(self.spans, that.spans, self.used * sizeof(Span)) == 0
        )
        if op == Py_EQ or op == Py_NE:
            return equal == (op == Py_EQ)
        if equal:
            return op == Py_LE or op == Py_GE
        cdef int must_be_empty = IDSET_RIGHT if op in (Py_GE, Py_GT) else IDSET_LEFT
        return not idset_combine(self, that, must_be_empty)

    def __or__(self, other):
        """The ids that are in either IdSet."""
        return idset_operate(self, other, IDSET_LEFT | IDSET_BOTH | IDSET_RIGHT)

    def __and__(self, other):
        """The ids that are in both IdSets."""
        return idset_operate(self, other, IDSET_BOTH)

    def __sub__(self, other):
        """The ids that are in this IdSet and not in the other."""
        return idset_operate(self, other, IDSET_LEFT)

    def __xor__(self, other):
        """The ids that are in exactly one of the two IdSets."""
        return idset_operate(self, other, IDSET_LEFT | IDSET_RIGHT)

    def isdisjoint(self, other):
        """Tell whether it has no id in common with another set.

        Args:
            other: Anything that makes an IdSet.

        Returns:
            True if no id is in both.

        Raises:
            FormatError: `other` makes no IdSet.
        """
        return not idset_combine(self, IdSet(other), IDSET_BOTH)


cdef int write_idset(TextBuffer out, IdSet ids) except -1:
    cdef Py_ssize_t i
    for i in range(ids.used):
        if i:
            out.add_mark(b",")
        write_range(out, ids.spans[i].first, ids.spans[i].last, width=0)
    return 0


cdef inline int write_range(TextBuffer out, int64_t first, int64_t last, int width) except -1:
    """Write one number, or two with a dash between them, padded with zeros to `width`."""
    out.add_number(first, width)
    if last > first:
        out.add_mark(b"-")
        out.add_number(last, width)
    return 0


cdef inline IdSet new_idset():
    """An empty set, to fill with `extend_idset` before anyone else sees it."""
    return IdSet.__new__(IdSet)


cdef int extend_idset(IdSet ids, int64_t first, int64_t last) except -1:
    """Add a span that starts no lower than any added before."""
    cdef Span* spans
    if ids.used and first <= ids.spans[ids.used - 1].last + 1:
        ids.spans[ids.used - 1].last = max(last, ids.spans[ids.used - 1].last)
        return 0
    if ids.used == ids.capacity:
        spans = <Span*>PyMem_Realloc(ids.spans, (2 * ids.capacity + 1) * sizeof(Span))
        if spans == NULL:
            raise MemoryError
        ids.spans, ids.capacity = spans, 2 * ids.capacity + 1
    ids.spans[ids.used] = Span(first=first, last=last)
    ids.used += 1
    return 0


cdef int64_t idset_floor(IdSet ids, int64_t id) noexcept:
    """The largest member that is at most `id`, or -1."""
    cdef Py_ssize_t low = 0, high = ids.used, middle
    while low < high:
        middle = (low + high) // 2
        if ids.spans[middle].first <= id:
            low = middle + 1
        else:
            high = middle
    return min(id, ids.spans[low - 1].last) if low else -1


cdef object idset_operate(IdSet left, right, int parts):
    """Apply a binary operator, which is NotImplemented unless `right` is an IdSet too."""
    return idset_combine(left, <IdSet>right, parts) if isinstance(right, IdSet) else NotImplemented


cdef IdSet idset_combine(IdSet left, IdSet right, int parts):
    """The chosen parts of two sets' Venn diagram, by one sweep over the edges of their spans."""
    cdef IdSet ids = new_idset()
    cdef Py_ssize_t i = 0, j = 0  # edges passed: an odd number means inside a span
    cdef uint64_t start = 0, edge
    while (edge := min(idset_edge(left, i), idset_edge(right, j))) != UINT64_MAX:
        if parts & (1 << (i % 2 + 2 * (j % 2))):
            extend_idset(ids, start, edge - 1)
        i += idset_edge(left, i) == edge
        j += idset_edge(right, j) == edge
        start = edge
    return ids


cdef inline uint64_t idset_edge(IdSet ids, Py_ssize_t i) noexcept:
    """The `i`th id at which membership changes, or UINT64_MAX after the last."""
    if i == 2 * ids.used:
        return UINT64_MAX
    return ids.spans[i // 2].last + 1 if i % 2 else ids.spans[i // 2].first


cdef int64_t idset_id(value) except -2:
    """`value` as an id, or -1 if it is none."""
    if isinstance(value, bool):
        return -1
    cdef int64_t id
    try:
        id = PyNumber_Index(value)
    except (TypeError, OverflowError):
        return -1
    return id if 0 <= id <= IDSET_LARGEST else -1


cdef int64_t idset_checked_id(value) except -1:
    """`value` as an id. Raises FormatError if it is none."""
    cdef int64_t id = idset_id(value)
    if id < 0:
        raise FormatError(f"idset: {quote(value)} is not an integer from 0 to {IDSET_LARGEST}")
    return id


cdef int idset_fill(IdSet ids, source) except -1:
    """Fill an empty set from anything that `IdSet` accepts."""
    cdef Span span
    cdef list late = []  # the spans that came out of order
    if isinstance(source, IdSet):
        for span in (<IdSet>source).spans[:(<IdSet>source).used]:
            extend_idset(ids, span.first, span.last)
    elif isinstance(source, str):
        idset_parse(ids, PyUnicode_FromObject(source), late)
    elif isinstance(source, range):
        idset_add_range(ids, source if source.step > 0 else source[::-1])
    elif isinstance(source, int):  # with no check for signals, since a change may make one
        span.first = idset_checked_id(source)
        extend_idset(ids, span.first, span.first)
    else:
        for value in idset_values(source):
            PyErr_CheckSignals()  # it may have no end, and ids that follow on take no memory
            span.first = idset_checked_id(value)
            idset_add(ids, span.first, span.first, late)
    if late:
        for span in ids.spans[:ids.used]:
            late.append((span.first, span.last))
        ids.used = 0
        for first, last in sorted(late):
            extend_idset(ids, first, last)
    return 0


cdef object idset_values(source):
    """The values to read as ids: an iterable's items, or else the source itself."""
    if isinstance(source, (bytes, bytearray)):  # they would pass for a list of small ids
        return (source,)
    try:
        return iter(source)
    except TypeError:
        return (source,)


cdef inline int idset_add(IdSet ids, int64_t first, int64_t last, list late) except -1:
    """Add a span, or put it in `late` if it comes out of order."""
    if ids.used and first < ids.spans[ids.used - 1].first:
        late.append((first, last))
        return 0
    return extend_idset(ids, first, last)


cdef int idset_add_range(IdSet ids, rising) except -1:
    """Add the ids of a `range` whose step is positive to an empty set."""
    if not rising:
        return 0
    cdef int64_t first = idset_checked_id(rising[0]), last = idset_checked_id(rising[-1])
    if rising.step == 1:
        return extend_idset(ids, first, last)
    if len(rising) > IDSET_MOST_STEPS:
        raise FormatError(f"idset: {quote(rising)} has over {IDSET_MOST_STEPS} separate ids")
    for first in rising:
        extend_idset(ids, first, first)
    return 0


cdef int idset_parse(IdSet ids, str text, list late) except -1:
    """Add the ids in text such as "0-3,7". Spans that come out of order go to `late`."""
    cdef str item, low, dash, high, body = text.strip()
    cdef int64_t first, last
    if body.startswith("[") and body.endswith("]"):
        body = body[1:-1].strip()
    if not body:
        return 0
    for item in body.split(","):
        item = item.strip()
        low, dash, high = item.partition("-")
        first = idset_decimal(low)
        last = idset_decimal(high) if dash else first
        if first < 0 or last < 0:
            problem = f"is not an id from 0 to {IDSET_LARGEST}, or a range of them"
        elif idset_is_padded(low) or idset_is_padded(high):
            problem = "has a leading zero"
        elif last < first:
            problem = "runs backwards"
        else:
            idset_add(ids, first, last, late)
            continue
        raise FormatError(f"idset {quote(text)}: {quote(item)} {problem}")
    return 0


cdef int64_t idset_decimal(str digits) except -2:
    """The id that some ASCII digits spell, or -1."""
    cdef Py_UCS4 character
    cdef int64_t id = 0, digit
    for character in digits:
        digit = <int64_t>character - ord("0")
        if not 0 <= digit <= 9 or id > (IDSET_LARGEST - digit) // 10:
            return -1
        id = 10 * id + digit
    return id if digits else -1


cdef inline bint idset_is_padded(str digits) except -1:
    return len(digits) > 1 and digits[0] == "0"

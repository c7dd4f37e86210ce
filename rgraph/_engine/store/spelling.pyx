# Whether a vertex has a name, found without spelling its own.

cimport cython
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_Tailmatch
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcmp


@cython.boundscheck(False)
@cython.wraparound(False)
cdef bint has_name(
    State g, int32_t r, int bit, str text, Py_ssize_t start, Py_ssize_t end
) except -1:
    """Whether `name_of` would give text[start:end]. Siblings differ in their last digits."""
    if g.rows[r].flags & NAMED:
        return is_piece(g.names[r], text, start, end)
    cdef Kind kind = kind_of(g, r)
    cdef int64_t id = g.rows[r].id + bit
    cdef int digits_left = max(kind.width, 1) if id >= 0 else 0
    while id > 0 or digits_left > 0:
        if end == start or <Py_UCS4>text[end - 1] != ord("0") + id % 10:
            return False
        end, id, digits_left = end - 1, id // 10, digits_left - 1
    return is_piece(kind.prefix, text, start, end)


cdef inline bint is_piece(str piece, str text, Py_ssize_t start, Py_ssize_t end) except -1:
    """Whether `piece` equals text[start:end]."""
    if len(piece) != end - start:
        return False
    if PyUnicode_IS_ASCII(piece) and PyUnicode_IS_ASCII(text):
        return memcmp(PyUnicode_DATA(piece), <char*>PyUnicode_DATA(text) + start, end - start) == 0
    return PyUnicode_Tailmatch(text, piece, start, end, -1)

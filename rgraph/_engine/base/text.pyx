# TextBuffer: text that is written piece by piece, with no Python object for any piece.
#
# It holds UTF-8, so a lone surrogate can be written only by `add_json`, which escapes it.

cimport cython
from cpython.mem cimport PyMem_Free
from cpython.unicode cimport Py_UNICODE_ISPRINTABLE, PyUnicode_AsUTF8AndSize
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy, strlen

cdef dict JSON_ESCAPES = {
    '"': '\\"', "\\": "\\\\", "\b": "\\b", "\f": "\\f", "\n": "\\n", "\r": "\\r", "\t": "\\t"
}


cdef enum:
    TEXT_HEADROOM = 256  # enough for the R of a small job


@cython.final
@cython.freelist(4)
@cython.internal
cdef class TextBuffer:
    """A growing piece of text."""

    cdef char* at
    cdef int32_t used, capacity

    def __dealloc__(self):
        PyMem_Free(self.at)

    cdef inline char* extend(self, int64_t size) except NULL:
        """Lengthen the text by so many bytes, which the caller must set. Returns the first."""
        if self.used + size >= self.capacity:
            enlarge(<void**>&self.at, &self.capacity, self.used + size + TEXT_HEADROOM, 1)
        self.used += size
        return self.at + self.used - size

    cdef inline int add(self, const char* piece) except -1:
        cdef size_t size = strlen(piece)
        memcpy(self.extend(size), piece, size)
        return 0

    cdef int add_text(self, str piece) except -1:
        cdef Py_ssize_t size
        cdef const char* encoded = PyUnicode_AsUTF8AndSize(piece, &size)
        memcpy(self.extend(size), encoded, size)
        return 0

    cdef inline int add_mark(self, char mark) except -1:
        self.extend(1)[0] = mark
        return 0

    cdef int add_number(self, uint64_t number, int width=0) except -1:
        """Add a number in decimal, padded with zeros to `width`."""
        cdef int i, digits = 1
        cdef uint64_t rest = number
        while rest >= 10:
            rest, digits = rest // 10, digits + 1
        digits = max(digits, width)
        cdef char* start = self.extend(digits)
        for i in range(digits - 1, -1, -1):
            start[i], number = ord("0") + number % 10, number // 10
        return 0

    cdef int add_json(self, str value) except -1:
        """Add the inside of a JSON string. JSON allows some control characters, but a terminal
        would obey them, so all that can't be printed are escaped.
        """
        cdef Py_UCS4 character
        for character in value:
            if " " <= character <= "~" and character not in '"\\':
                self.add_mark(<char>character)
            else:
                self.add_text(json_character(character))
        return 0

    cdef int escape_from(self, int32_t start) except -1:
        """Make the printable text from a position onwards the inside of a JSON string."""
        cdef char byte
        for byte in self.at[start:self.used]:
            if byte in b'"\\':
                value, self.used = self.at[start:self.used].decode("utf-8"), start
                return self.add_json(value)
        return 0

    cdef inline str text(self):
        return self.at[:self.used].decode("utf-8") if self.used else ""


cdef inline TextBuffer new_text():
    return TextBuffer.__new__(TextBuffer)


cdef str json_character(Py_UCS4 character):
    """A character as it is written in a JSON string."""
    cdef int code = <int>character
    cdef int beyond = code - 0x10000  # UTF-16 needs two units for such a character
    cdef str plain = character
    if plain in JSON_ESCAPES:
        return JSON_ESCAPES[plain]
    if Py_UNICODE_ISPRINTABLE(character):
        return plain
    if beyond < 0:
        return f"\\u{code:04x}"
    return f"\\u{0xD800 + (beyond >> 10):04x}\\u{0xDC00 + (beyond & 0x3FF):04x}"

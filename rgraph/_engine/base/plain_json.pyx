# JSON (RFC 8259) as plain data, with the values that the standard library would give.
#
# It is here because a scheduler parses a jobspec for each job, and `json` takes three times as
# long, mostly to make and hash the same few keys. It doesn't say what is wrong with bad JSON.
#
# `at` points to the position in the text, which each function moves past what it reads. The text
# ends with a zero, as all bytes do. No JSON has one, so no scan can pass it.

from cpython.conversion cimport PyOS_string_to_double
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_DecodeUTF8
from libc.math cimport isfinite
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcmp, strncmp


cdef extern from "Python.h":
    void Py_EnterRecursiveCall(const char* where) except *  # its result for failure varies
    void Py_LeaveRecursiveCall()


cdef enum:
    RECENT_JSON_TEXTS = 512
    LONGEST_RECENT_JSON_TEXT = 32
    SAFE_JSON_DIGITS = 18  # so many always fit 64 bits


cdef list recent_json_texts = [""] * RECENT_JSON_TEXTS  # short ASCII strings, by a hash of theirs


def plain_json(bytes data not None):
    """The value of UTF-8 text. Raises ValueError if it is malformed or a number is infinite."""
    cdef const char* at = data
    value = json_value(&at)
    json_next(&at)
    if at != <const char*>data + len(data):
        raise ValueError
    return value


cdef inline char json_next(const char** at) noexcept:
    """Pass any white space, and return the character after it."""
    while at[0][0] in b" \n\t\r":
        at[0] += 1
    return at[0][0]


cdef inline bint json_skips(const char** at, char mark) noexcept:
    """Pass a mark if it comes next."""
    if json_next(at) != mark:
        return False
    at[0] += 1
    return True


cdef inline bint json_skips_word(const char** at, const char* word, size_t length) noexcept:
    if strncmp(at[0], word, length):
        return False
    at[0] += length
    return True


cdef object json_value(const char** at):
    cdef char first = json_next(at)
    if first == b'"':
        return json_string(at)
    if first == b"-" or b"0" <= first <= b"9":
        return json_number(at)
    if first == b"{" or first == b"[":
        at[0] += 1
        Py_EnterRecursiveCall(b" in JSON")
        try:
            if first == b"{":
                return json_object(at)
            return json_array(at)
        finally:
            Py_LeaveRecursiveCall()
    if json_skips_word(at, b"true", 4):
        return True
    if json_skips_word(at, b"false", 5):
        return False
    if json_skips_word(at, b"null", 4):
        return None
    raise ValueError


cdef dict json_object(const char** at):
    """What follows an opening brace."""
    cdef dict members = {}
    while not json_skips(at, b"}"):
        if members and not json_skips(at, b",") or json_next(at) != b'"':
            raise ValueError
        key = json_string(at)
        if not json_skips(at, b":"):
            raise ValueError
        members[key] = json_value(at)
    return members


cdef list json_array(const char** at):
    """What follows an opening bracket."""
    cdef list items = []
    while not json_skips(at, b"]"):
        if items and not json_skips(at, b","):
            raise ValueError
        items.append(json_value(at))
    return items


cdef str json_string(const char** at):
    """One that is short and has been seen lately is reused, and so needn't be hashed again."""
    cdef const char* start = at[0] + 1
    cdef Py_ssize_t length = 0
    cdef unsigned char byte, every_byte = 0
    cdef uint32_t code = 0
    cdef bint has_escapes = False
    while (byte := start[length]) != ord('"'):
        if byte == ord("\\"):
            has_escapes, length = True, length + 1
            byte = start[length]
        if byte < ord(" "):
            raise ValueError
        code, every_byte, length = 31 * code + byte, every_byte | byte, length + 1
    at[0] = start + length + 1
    if has_escapes:
        from json.decoder import scanstring

        return scanstring(PyUnicode_DecodeUTF8(start, length + 1, NULL), 0)[0]
    if length > LONGEST_RECENT_JSON_TEXT or every_byte > 127:
        return PyUnicode_DecodeUTF8(start, length, NULL)
    cdef Py_ssize_t slot = code % RECENT_JSON_TEXTS
    cdef str text = <str>recent_json_texts[slot]
    if len(text) != length or memcmp(PyUnicode_DATA(text), start, length):
        recent_json_texts[slot] = text = PyUnicode_DecodeUTF8(start, length, NULL)
    return text


cdef object json_number(const char** at):
    cdef const char* start = at[0]
    cdef const char* digits = start + (start[0] == b"-")
    cdef const char* whole_end = digits + 1 if digits[0] == b"0" else past_json_digits(digits)
    cdef const char* end = past_json_digits(whole_end + 1) if whole_end[0] == b"." else whole_end
    if end[0] in b"eE":
        end = past_json_digits(end + 1 + (end[1] in b"+-"))
    at[0] = end
    cdef double real
    cdef char* parsed_to
    if end != whole_end:
        real = PyOS_string_to_double(start, &parsed_to, NULL)
        if not isfinite(real):
            raise ValueError
        return real
    if end - digits > SAFE_JSON_DIGITS:
        return int(start[:end - start])
    cdef int64_t whole = 0
    cdef Py_ssize_t i
    for i in range(end - digits):
        whole = 10 * whole + (digits[i] - ord("0"))
    return whole if digits == start else -whole


cdef const char* past_json_digits(const char* text) except NULL:
    """There must be at least one."""
    if not b"0" <= text[0] <= b"9":
        raise ValueError
    while b"0" <= text[0] <= b"9":
        text += 1
    return text

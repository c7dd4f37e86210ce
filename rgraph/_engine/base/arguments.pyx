# Reading a caller's arguments. Each is turned into an exact built-in value, so that no foreign
# __hash__ or __eq__ can run in the middle of an operation.
#
# A bad value raises FormatError, and `what` is the name that the message gives it.

from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.number cimport PyIndex_Check, PyNumber_Index
from cpython.unicode cimport PyUnicode_FromObject
from libc.math cimport isfinite
from libc.stdint cimport int64_t

from rgraph._errors import FormatError


cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)


cdef tuple STATES = ("total", "up", "allocated", "free", "down")  # a Measure, or DOWN_STATE
cdef object MOST_DIGITS = 4299  # and a sign: Python reads no longer number back from a snapshot
cdef object LONGEST_NUMBER = 10**MOST_DIGITS - 1


cdef enum:
    DOWN_STATE = 4


cdef inline str plain_text(value, str what):
    """The value as an exact `str`. It must be valid Unicode, and may be empty."""
    if type(value) is str and PyUnicode_IS_ASCII(value):
        return <str>value
    return checked_text(value, what)


cdef str checked_text(value, str what):
    """The rest of `plain_text`, which is apart so that the usual case is small enough to inline."""
    if not isinstance(value, str):
        raise FormatError(f"{what} must be text, not {quote(value)}")
    cdef str text = value if type(value) is str else PyUnicode_FromObject(value)
    if text != text.encode(errors="replace").decode():
        raise FormatError(f"{what} is not valid Unicode: {quote(text)}")  # so it could not be saved
    return text


cdef inline str required_text(value, str what):
    """The value as an exact `str` that is not empty."""
    cdef str text = plain_text(value, what)
    if not text:
        raise FormatError(f"{what} can't be empty")
    return text


cdef inline bint is_integer(value) noexcept:
    return PyIndex_Check(value) and not isinstance(value, bool)


cdef object plain_integer(value, str what):
    """The value as an exact `int`. Anything with `__index__` will do, except a bool."""
    if is_integer(value):
        try:
            return PyNumber_Index(value)
        except TypeError:  # a numpy array has __index__ too
            pass
    raise FormatError(f"{what} must be an integer, not {quote(value)}")


cdef int64_t integer_in(value, int64_t low, int64_t high, str what) except? -2:
    """The value as an integer from `low` to `high`, inclusive."""
    number = plain_integer(value, what)
    if not low <= number <= high:
        raise FormatError(f"{what} must be from {low} to {high}, not {quote(number)}")
    return number


cpdef inline double seconds(value, str what) except -1:
    """The value as a time or a duration, which is finite and not negative."""
    return amount(value, what, "a number of seconds")


cdef double amount(value, str what, str kind) except -1:
    """The value as a finite number, 0 or more. `kind` tells the message what was expected."""
    cdef double number = -1
    if not isinstance(value, bool):
        try:
            number = value
        except (TypeError, ValueError, OverflowError):
            pass
    if not (isfinite(number) and number >= 0):
        raise FormatError(f"{what} must be {kind}, 0 or more, not {quote(value)}")
    return number


cpdef inline object job_id(value):
    """The value as a job's id: an exact `str`, or an `int` that a snapshot can hold."""
    cdef int overflow
    if isinstance(value, str):
        return plain_text(value, "a job id")
    id = value if type(value) is int else plain_integer(value, "a job id, unless it is text,")
    PyLong_AsLongLongAndOverflow(id, &overflow)
    if overflow and not -LONGEST_NUMBER <= id <= LONGEST_NUMBER:
        raise FormatError(f"a job id has at most {MOST_DIGITS} digits, and {quote(id)} has more")
    return id


cdef int read_state(value) except -1:
    """The Measure that a state's name stands for, or DOWN_STATE."""
    text = PyUnicode_FromObject(value) if isinstance(value, str) else None
    if text not in STATES:
        raise FormatError(f"no state {quote(value)}: choose from {', '.join(STATES)}")
    return STATES.index(text)


cdef object items_of(mapping, str demand):
    """A mapping's items. If it is no mapping, the error's message starts with `demand`."""
    if not callable(getattr(mapping, "items", None)) or isinstance(mapping, type):
        raise FormatError(f"{demand}, not {quote(mapping)}")
    return mapping.items()


cdef int64_t units_of(type, units) except -1:
    """The value as a number of units. `type` is only for the error's message."""
    try:
        return integer_in(units, 0, UNLIMITED, "")
    except FormatError as error:  # quoting the type every time would be most of a call's cost
        raise FormatError(f"{quote(type)}{error}") from None

# Showing a value in an error message, with no Python code for the values that reach a call.

from rgraph._base.quoting import quote as quote_anything


cdef enum:
    LONGEST_QUOTE = 60


cdef str quote(value):
    """As `rgraph._base.quoting.quote`, which is left only what a method's arguments can contain."""
    if type(value) is int and (<object>value).bit_length() > 128:
        return f"<an integer of {value.bit_length()} bits>"
    if type(value) not in (str, int, IdSet, Hostlist):
        return quote_anything(value)
    return shortened(repr(value[:LONGEST_QUOTE] if type(value) is str else value))


cdef str shortened(str text):
    return text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE - 3] + "..."

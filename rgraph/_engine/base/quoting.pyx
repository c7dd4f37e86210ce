# Showing a value in an error message.
#
# No Python code may run inside a call, so the kinds of value that get that far are quoted here.

from rgraph._base.quoting import quote as quote_anything


cdef enum:
    LONGEST_QUOTE = 60


cdef str quote(value):
    """A short `repr` for a message.

    Exact text and integers, IdSets and Hostlists need no Python code. Anything else is met only
    while arguments are being read, and goes to the package's own `quote`.
    """
    if type(value) is int and (<object>value).bit_length() > 128:
        return f"<an integer of {value.bit_length()} bits>"
    if type(value) not in (str, int, IdSet, Hostlist):
        return quote_anything(value)
    return shortened(repr(value[:LONGEST_QUOTE] if type(value) is str else value))


cdef str shortened(str text):
    """The text, cut to LONGEST_QUOTE characters with an ellipsis if it is longer."""
    return text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE - 3] + "..."

# Names that end in a number, such as `node12`.

from libc.stdint cimport int64_t

cdef int MAX_ID_DIGITS = 18  # what fits 64 bits


cdef str patterned_name(str prefix, int width, int64_t id):
    """The prefix and then the id, padded with zeros to `width`. A negative id is left out."""
    if id < 0:
        return prefix
    return prefix + (f"{id}".zfill(width) if width else f"{id}")


def split_name(str name not None):
    """A name's stem and the number that ends it, which is -1 if there is none to use as an id."""
    cdef Py_ssize_t stem = len(name)
    while stem and "0" <= name[stem - 1] <= "9":
        stem -= 1
    if 0 < len(name) - stem <= MAX_ID_DIGITS:
        return name[:stem], int(name[stem:])
    return name, -1


cdef inline bint ends_in_digit(str text) except -1:
    return len(text) > 0 and "0" <= <Py_UCS4>text[len(text) - 1] <= "9"

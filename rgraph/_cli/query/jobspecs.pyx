# Turns the argument of `match` into a request, and compiles the same text only once.

import math
import os
from functools import lru_cache

from rgraph._base.quoting import quote
from rgraph._documents import has_suffix, read
from rgraph._errors import FormatError
from rgraph._formats.layout import CONTAINMENT
from rgraph._requests.request import Request
from rgraph._requests.resources import SLOT_TYPES

END_OF_TIME = 3_153_600_000  # in resource-query, a graph lasts for a hundred years

cdef tuple FILE_SUFFIXES = ("yaml", "yml", "json")


cdef object compile_request(str argument, str subsystem, bint flexible):
    """The jobspec in the file of that name if there is one, and otherwise the shape.

    A file is always read, since it can be rewritten within one tick of its timestamps.
    """
    is_file = (
        argument.startswith(("/", ".", "~"))
        or os.path.exists(argument)
        or has_suffix(argument, *FILE_SUFFIXES)
    )
    if not is_file and argument.startswith("@"):
        raise FormatError(f"no gang or group is named {quote(argument)}")
    return compile_once(argument, read(argument) if is_file else None, subsystem, flexible)


def compile_argument(str argument, document, str subsystem, bint flexible):
    """`document` is what the file holds, or None for a shape."""
    if document is None:
        request = Request(argument)
    else:
        request = Request._parse(document, spill=False)  # as in resource-query
        refuse_repeats(request._fields.terms, argument)
    duration = request._duration or 0
    if duration > END_OF_TIME:
        raise FormatError(
            f"{quote(argument)}: its duration is over the graph's {END_OF_TIME} seconds"
        )
    if duration % 1 == 0 and subsystem == CONTAINMENT and not flexible:
        return request
    return Request(request, duration=math.ceil(duration), subsystem=subsystem, flexible=flexible)


cdef object compile_once = lru_cache(maxsize=4096)(compile_argument)


cdef int refuse_repeats(tuple siblings, str file) except -1:
    """resource-query never matches these, and its jobspecs get its answers."""
    cdef set seen = set() if len(siblings) > 1 else None
    for term in siblings:
        if seen is not None and (type := term.type) not in SLOT_TYPES:
            if type in seen:
                raise FormatError(f"{quote(file)}: two siblings ask for {quote(type)}")
            seen.add(type)
        refuse_repeats(term.children, file)
    return 0

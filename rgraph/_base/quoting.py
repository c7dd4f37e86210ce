"""How a message shows what came from outside: on one line, and with nothing that a terminal obeys.

Use `quote` for a value that the message is about, and `printable` for text that is part of it.
"""

import reprlib
from collections.abc import Sequence

from rgraph._errors import escaped

_LONGEST = 60
_LONGEST_TEXT = 300


class _Shortener(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel = 2
        self.maxstring = self.maxother = _LONGEST

    def repr_int(self, x: int, level: int) -> str:
        # Python refuses to print an integer of thousands of digits.
        return repr(x) if x.bit_length() <= 128 else f"<an integer of {x.bit_length()} bits>"


def quote(value: object) -> str:
    """The value as Python would write it, but short however large it is."""
    text = escaped(" ".join(_Shortener().repr(value).splitlines()))
    return text if len(text) <= _LONGEST else text[: _LONGEST - 3] + "..."


def printable(value: object, *, whole: bool = False) -> str:
    """The value's text, with its line breaks and control characters escaped.

    A name or another program's message can have any length, so a long one loses its middle, and an
    empty one is shown as `''`. With `whole`, which is for output, the length is left as it is.
    """
    text = str(value)
    if isinstance(value, BaseException):  # its line breaks are only layout
        text = " ".join(text.split())
    text = escaped(text)
    if whole:
        return text
    if len(text) > _LONGEST_TEXT:
        kept = (_LONGEST_TEXT - 3) // 2
        return f"{text[:kept]}...{text[-kept:]}"
    return text or "''"


def first_few(values: Sequence[object], most: int) -> str:
    """Such as `1, 2 and 5 more`."""
    named = ", ".join(map(str, values[:most]))
    return f"{named} and {len(values) - most:,} more" if len(values) > most else named

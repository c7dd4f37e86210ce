"""Everything that rgraph raises on purpose. A call that raises has changed nothing."""

from collections.abc import Sequence

_LONGEST = 800


def escaped(text: str) -> str:
    """The text with its line breaks and control characters written as Python's escapes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


class RGraphError(Exception):
    """The base of rgraph's errors."""

    __module__ = "rgraph"

    def __str__(self) -> str:
        """One line of a readable length, whatever paths and names went into the message."""
        text = escaped(Exception.__str__(self))  # KeyError's would add quotes
        half = _LONGEST // 2
        return text if len(text) <= _LONGEST else f"{text[:half]} ... {text[-half:]}"


class FormatError(RGraphError, ValueError):
    """Malformed input. The message names the place and the value."""

    __module__ = "rgraph"

    jobs: Sequence[int | str] = ()
    """From `Queue.schedule`, the ids of the waiting jobs whose request is refused. Else empty."""


class UnknownResourceError(RGraphError, KeyError):
    """A path, host or rank that the graph doesn't have."""

    __module__ = "rgraph"


class UnknownJobError(RGraphError, KeyError):
    """A job id that the graph doesn't have."""

    __module__ = "rgraph"


class ConflictError(RGraphError):
    """A job id, rank or resource that is already taken. The message names the holder."""

    __module__ = "rgraph"

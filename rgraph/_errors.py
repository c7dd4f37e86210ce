"""Everything that rgraph raises on purpose. A call that raises has changed nothing."""


class RGraphError(Exception):
    """The base of rgraph's errors."""

    __module__ = "rgraph"

    # KeyError would print the message's repr, quotes and all.
    __str__ = Exception.__str__


class FormatError(RGraphError, ValueError):
    """Malformed input. The message names the place and the value."""

    __module__ = "rgraph"


class UnknownResourceError(RGraphError, KeyError):
    """A path, host or rank that the graph doesn't have."""

    __module__ = "rgraph"


class UnknownJobError(RGraphError, KeyError):
    """A job id that the graph doesn't have."""

    __module__ = "rgraph"


class ConflictError(RGraphError):
    """A job id, rank or resource that is already taken. The message names the holder."""

    __module__ = "rgraph"

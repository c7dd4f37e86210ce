"""Tells a command which files were read for it, since one file can name others."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_paths: ContextVar[set[str]] = ContextVar("paths")


@contextmanager
def recording_inputs() -> Iterator[None]:
    token = _paths.set(set())
    try:
        yield
    finally:
        _paths.reset(token)


def recorded_inputs() -> set[str]:
    """The set that readers add their paths to. Outside `recording_inputs`, nothing is kept."""
    return _paths.get(set())

"""Checks on what both sources report, and on what both pollers take."""

from __future__ import annotations

from rgraph._errors import RGraphError
from rgraph._requests.fields import mismatch
from rgraph.elastic._values import as_name

_LONGEST_TIMEOUT = 86_400


def as_host(value: object, place: str) -> str:
    if "/" in (host := as_name(value, place)):
        raise mismatch(place, "a host name", value)
    return host


def as_timeout(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise mismatch("timeout", "a number of seconds", value)
    if not 0 < value <= _LONGEST_TIMEOUT:
        raise mismatch("timeout", f"over 0 and at most {_LONGEST_TIMEOUT} seconds", value)
    return value


def missing_extra(extra: str, package: str) -> RGraphError:
    return RGraphError(
        f'reading a live cluster needs {package}: in rgraph\'s folder, run pip install ".[{extra}]"'
    )

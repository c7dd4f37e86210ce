"""Reads the Standard Workload Format: a job to a line in 18 numbers, with -1 for unknown."""

from __future__ import annotations

import gzip
import io
import json
import re
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rgraph._documents.reading import unreadable
from rgraph._errors import FormatError
from rgraph._fields import mismatch
from rgraph._quoting import printable

_FIELDS = (
    "job number",
    "submit time",
    "wait time",
    "run time",
    "allocated processors",
    "average CPU time",
    "used memory",
    "requested processors",
    "requested time",
    "requested memory",
    "status",
    "user",
    "group",
    "executable",
    "queue",
    "partition",
    "preceding job",
    "think time",
)
_NUMBER, _SUBMIT, _RUN, _ALLOCATED, _REQUESTED, _LIMIT, _STATUS = 0, 1, 3, 4, 7, 8, 10
_WHOLE = (_NUMBER, _ALLOCATED, _REQUESTED, _STATUS)
_PARTIAL, _CANCELLED = (2, 3, 4), 5  # statuses
_LARGEST = 10**12  # 30,000 years, at which a double still resolves a millisecond
_LONGEST_LINE = 100_000
_MOST_EXPANSION = 200  # times its size; gzip can reach 1,000
_SIZE_HEADER = re.compile(r";\s*(MaxNodes|MaxProcs)\s*:\s*([1-9]\d{0,11})(?=\s|$)")


class Job(NamedTuple):
    number: int
    submit: float
    run: float
    processors: int
    limit: float
    """The requested time, or if that is unknown, the run time."""


@dataclass
class Trace:
    name: str
    jobs: list[Job] = field(default_factory=list)
    """In order of submission."""
    skipped: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    """The numbers of the jobs that can't be replayed, by reason."""
    header: dict[str, int] = field(default_factory=dict)
    """MaxNodes and MaxProcs, where they are known."""


def read_trace(path: str) -> Trace:
    """Read a file, or for `-` standard input. It may be compressed with gzip."""
    trace = Trace("standard input" if path == "-" else printable(path))
    for number, line in enumerate(_lines(path, trace.name), 1):
        try:
            _read_line(trace, line)
        except FormatError as error:
            raise FormatError(f"{trace.name}, line {number}: {error}") from None
    if not trace.jobs and not trace.skipped:
        raise FormatError(f"{trace.name}: it has no jobs")
    trace.jobs.sort(key=lambda job: job.submit)
    return trace


def _lines(path: str, name: str) -> Iterator[str]:
    with ExitStack() as stack:
        try:
            file: io.BufferedReader[Any] = stack.enter_context(
                open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-")
            )
            if file.peek(2).startswith(b"\x1f\x8b"):
                file = _unpacked(file.read())
            # Old logs name people in Latin-1, but only in comments.
            encoding = json.detect_encoding(file.peek(4)[:4])
            text = stack.enter_context(io.TextIOWrapper(file, encoding, "replace"))
            yield from iter(lambda: text.readline(_LONGEST_LINE), "")
        except (OSError, EOFError, zlib.error) as error:
            raise unreadable(name, error) from None


def _unpacked(packed: bytes) -> io.BufferedReader[Any]:
    """It is measured first, and then read as a stream, so that it is never all in memory."""
    most = _MOST_EXPANSION * len(packed) + 2**20
    with gzip.GzipFile(fileobj=io.BytesIO(packed)) as trial:
        if trial.seek(most) == most:
            raise OSError(f"it unpacks to over {_MOST_EXPANSION} times its size")
    return io.BufferedReader(gzip.GzipFile(fileobj=io.BytesIO(packed)))


def _read_line(trace: Trace, line: str) -> None:
    if len(line) == _LONGEST_LINE and not line.endswith("\n"):
        raise FormatError(f"it has {_LONGEST_LINE} characters or more")
    line = line.strip()
    if line.startswith(";"):
        if size := _SIZE_HEADER.match(line):
            trace.header[size[1]] = int(size[2])
    elif line:
        _add_job(trace, _numbers(line.split()))


def _numbers(words: list[str]) -> list[float]:
    values = []
    for index, word in enumerate(words[: len(_FIELDS)]):
        try:
            values.append(float(word))
        except ValueError:
            raise _bad_field(index, "a number", word) from None
    if len(words) != len(_FIELDS):
        extra = len(words) > len(_FIELDS)
        fault = "is one too many" if extra else f"({_FIELDS[len(values)]}) is missing"
        raise FormatError(
            f"field {len(values) + 1} {fault}: a job has {len(_FIELDS)} fields, not {len(words)}"
        )
    for index in (*_WHOLE, _SUBMIT, _RUN, _LIMIT):
        value = values[index]
        if not (0 <= value <= _LARGEST or value == -1):
            raise _bad_field(index, f"-1 or a number from 0 to {_LARGEST:.0e}", words[index])
        if index in _WHOLE and not value.is_integer():
            raise _bad_field(index, "a whole number", words[index])
    return values


def _bad_field(index: int, expected: str, word: str) -> FormatError:
    return mismatch(f"field {index + 1} ({_FIELDS[index]})", expected, word)


def _add_job(trace: Trace, values: list[float]) -> None:
    number, submit, run = int(values[_NUMBER]), values[_SUBMIT], values[_RUN]
    processors = int(values[_REQUESTED] if values[_REQUESTED] > 0 else values[_ALLOCATED])
    if values[_STATUS] in _PARTIAL:
        reason = "one part of a job that has a line of its own"
    elif values[_STATUS] == _CANCELLED and run <= 0:
        reason = "cancelled before it started"
    elif submit < 0:
        reason = "no submit time"
    elif run < 0:
        reason = "no run time"
    elif processors <= 0:
        reason = "no processors"
    else:
        limit = values[_LIMIT] if values[_LIMIT] > 0 else run
        trace.jobs.append(Job(number, submit, run, processors, max(limit, 1)))
        return
    trace.skipped[reason].append(number)

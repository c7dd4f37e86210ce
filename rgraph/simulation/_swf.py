"""Reads the Standard Workload Format: a job to a line in 18 numbers, with -1 for unknown.

A job that was suspended has a line for each of its parts, and may have one for the whole as well.
"""

from __future__ import annotations

import io
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from rgraph._documents import Document
from rgraph._documents.fields import mismatch
from rgraph._errors import FormatError
from rgraph._requests.request import Request
from rgraph.simulation._job import Job
from rgraph.simulation._trace import Trace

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
_SIZE_HEADER = re.compile(
    r";+\s*Max(Nodes|Procs)\s*:\s*([1-9]\d{0,2}(?:,\d{3}){1,3}|[1-9]\d{0,11})(?=[\s(]|$)",
    re.I | re.A,
)


class _Job(NamedTuple):
    number: int
    submit: float
    run: float
    processors: int
    limit: float
    """The requested time, or if that is unknown, the run time."""


@dataclass
class _Log:
    name: str
    jobs: list[_Job] = field(default_factory=list)
    """In order of submission."""
    skipped: defaultdict[str, list[int | str]] = field(default_factory=lambda: defaultdict(list))
    """The numbers of the jobs that can't be replayed, by reason."""
    header: dict[str, int] = field(default_factory=dict)
    """MaxNodes and MaxProcs, where they are known."""


def read_swf(document: Document, processor: str) -> Trace:
    trace = _Log(document.name)
    parts: defaultdict[int, list[list[float]]] = defaultdict(list)  # by the job's number
    whole: set[int] = set()
    for values in _records(trace, _lines(document)):
        number = int(values[_NUMBER])
        # Only a job's first part has a submit time. Its last may have the status of the whole.
        if values[_STATUS] in _PARTIAL or (number in parts and values[_SUBMIT] < 0):
            parts[number].append(values)
        else:
            whole.add(number)
            _add_job(trace, values)
    for number, lines in parts.items():
        if number in whole:
            trace.skipped["one part of a job that has a line of its own"] += [number] * len(lines)
        else:
            _add_job(trace, _joined(lines))
    if not trace.jobs and not trace.skipped:
        raise FormatError(f"{trace.name}: it has no jobs")
    trace.jobs.sort(key=lambda job: job.submit)
    jobs, seen = [], defaultdict[int, int](int)
    for job in trace.jobs:
        seen[job.number] += 1
        id = job.number if seen[job.number] == 1 else f"{job.number}#{seen[job.number]}"
        request = Request(f"slot={job.processors}/{json.dumps(processor)}", duration=job.limit)
        jobs.append(Job(id, request, submit=job.submit, run=job.run))
    nodes, processors = trace.header.get("MaxNodes"), trace.header.get("MaxProcs")
    if processors is None:
        processors = max(nodes or 1, *(job.processors for job in trace.jobs), 1)
    if nodes is None or processors % nodes:
        nodes = processors
    shape = f"node={nodes}/core={processors // nodes}"
    return Trace(trace.name, jobs, dict(trace.skipped), processor, trace.header, shape)


def _lines(document: Document) -> Iterator[str]:
    with io.TextIOWrapper(io.BytesIO(document.data), "utf-8") as text:
        yield from iter(lambda: text.readline(_LONGEST_LINE), "")


def _records(trace: _Log, lines: Iterator[str]) -> Iterator[list[float]]:
    """The numbers on each line that has some. What the comments say goes in the trace's header."""
    for number, line in enumerate(lines, 1):
        try:
            if len(line) == _LONGEST_LINE and not line.endswith("\n"):
                raise FormatError(f"it has {_LONGEST_LINE} characters or more")
            line = line.strip()
            if size := _SIZE_HEADER.match(line):
                trace.header[f"Max{size[1].title()}"] = int(size[2].replace(",", ""))
            elif line and not line.startswith(";"):
                yield _numbers(line.split())
        except FormatError as error:
            raise FormatError(f"{trace.name}, line {number}: {error}") from None


def _numbers(words: list[str]) -> list[float]:
    """Up to the status. Later fields may hold names, and some logs add columns of their own."""
    values = []
    for index, word in enumerate(words[: _STATUS + 1]):
        try:
            values.append(float(word))
        except ValueError:
            raise _bad_field(index, "a number", word) from None
    if len(words) < len(_FIELDS):
        raise FormatError(
            f"field {len(words) + 1} ({_FIELDS[len(words)]}) is missing: "
            f"a job has {len(_FIELDS)} fields, not {len(words)}"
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


def _joined(parts: list[list[float]]) -> list[float]:
    """One line for a job that runs all its parts without a break, at the size of the largest."""
    values = [max(column) for column in zip(*parts, strict=True)]
    values[_SUBMIT] = min((part[_SUBMIT] for part in parts if part[_SUBMIT] >= 0), default=-1)
    runs = [part[_RUN] for part in parts]
    values[_RUN] = -1 if -1 in runs else sum(runs)
    return values


def _add_job(trace: _Log, values: list[float]) -> None:
    number, submit, run = int(values[_NUMBER]), values[_SUBMIT], values[_RUN]
    processors = int(values[_REQUESTED] if values[_REQUESTED] > 0 else values[_ALLOCATED])
    if values[_STATUS] == _CANCELLED and run <= 0:
        reason = "cancelled before it started"
    elif submit < 0:
        reason = "no submit time"
    elif run < 0:
        reason = "no run time"
    elif processors <= 0:
        reason = "no processors"
    else:
        limit = values[_LIMIT] if values[_LIMIT] > 0 else run
        trace.jobs.append(_Job(number, submit, run, processors, max(limit, 1)))
        return
    trace.skipped[reason].append(number)

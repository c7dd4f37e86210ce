"""The output of `sacct --json`, as the table that `sacct -P` would print.

Until Slurm 23.02 numbers are plain and a state is text. Later, a number that may be missing is
wrapped in an object, and a state is a list.
"""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct, field

from rgraph._documents import Document, parse_json
from rgraph._errors import FormatError
from rgraph.simulation._sacct_columns import Table

_TEXTS = ("partition", "constraints", "user", "account", "group", "qos", "cluster")
_COLUMNS = [
    *("jobid", "state", "submit", "eligible", "start", "end", "elapsedraw", "timelimitraw"),
    *("alloctres", "reqtres", "nodelist", "licenses", "jobname", "reservation", *_TEXTS),
]
_NO_VALUE, _INFINITE = 2**32 - 2, 2**32 - 1


class _Wrapped(Struct, gc=False):
    set: bool = False
    infinite: bool = False
    number: int = 0


_Number = _Wrapped | int | None


class _Times(Struct, gc=False):
    submission: _Number = None
    eligible: _Number = None
    start: _Number = None
    end: _Number = None
    elapsed: _Number = None
    limit: _Number = None


class _Resource(Struct, gc=False):
    type: str
    name: str | None = None
    count: int = 0


class _Resources(Struct, gc=False):
    allocated: list[_Resource] | None = None
    requested: list[_Resource] | None = None


class _Member(Struct, gc=False):
    """Of an array or a heterogeneous job."""

    job_id: _Number = None
    task_id: _Number = None
    job_offset: _Number = None


class _State(Struct, gc=False):
    current: list[str] | str | None = None


class _Reservation(Struct, gc=False):
    name: str | int | None = None


class _StepId(Struct, gc=False):
    step_id: str | int | None = None


class _StepName(Struct, gc=False):
    id: _StepId | str | int | None = None


class _Step(Struct, gc=False):
    step: _StepName = field(default_factory=_StepName)


class _Job(Struct, gc=False):
    job_id: int
    time: _Times | None = None
    tres: _Resources = field(default_factory=_Resources)
    state: _State = field(default_factory=_State)
    array: _Member = field(default_factory=_Member)
    het: _Member = field(default_factory=_Member)
    reservation: _Reservation = field(default_factory=_Reservation)
    steps: list[_Step] | None = None
    nodes: str | None = None
    licenses: str | None = None
    name: str | None = None
    partition: str | None = None
    constraints: str | None = None
    user: str | None = None
    account: str | None = None
    group: str | None = None
    qos: str | int | None = None
    cluster: str | None = None


class _Output(Struct):
    jobs: list[_Job]


def json_table(document: Document) -> Table:
    def place(index: int) -> str:
        return f"{document.name}: jobs[{index}]"

    def rows() -> Iterator[tuple[int, list[str]]]:
        for index, job in enumerate(jobs):
            if job.time is None:
                raise FormatError(f"{place(index)}: it has no `time`, so it is not sacct's")
            row = _row(job, job.time)
            yield index, row
            for step in job.steps or ():
                id = step.step.id
                suffix = str(id.step_id if isinstance(id, _StepId) else id).rpartition(".")[2]
                yield index, [f"{row[0]}.{suffix}", *row[1:]]

    if b'"job_state"' in document.data and b'"submission"' not in document.data:
        raise FormatError(f"{document.name}: it lists a controller's jobs; use sacct --json")
    jobs = parse_json(document, _Output).jobs
    return Table(_COLUMNS, rows(), place)


def _row(job: _Job, times: _Times) -> list[str]:
    id = str(job.job_id)
    if (array := _number(job.array.job_id)) and (task := _number(job.array.task_id)) is not None:
        id = f"{array}_{task}"
    elif leader := _number(job.het.job_id):
        id = f"{leader}+{_number(job.het.job_offset) or 0}"
    state = job.state.current or ""
    moments = (times.submission, times.eligible, times.start, times.end)
    elapsed, limit = _number(times.elapsed), times.limit
    is_unlimited = limit.infinite if isinstance(limit, _Wrapped) else limit == _INFINITE
    return [
        id,
        state if isinstance(state, str) else state[0],
        *(str(_number(moment) or "") for moment in moments),
        "" if elapsed is None else str(elapsed),
        "UNLIMITED" if is_unlimited else str(_number(limit) or ""),
        _tres(job.tres.allocated),
        _tres(job.tres.requested),
        *(str(text or "") for text in (job.nodes, job.licenses, job.name, job.reservation.name)),
        *(str(getattr(job, name) or "") for name in _TEXTS),
    ]


def _number(value: _Number) -> int | None:
    if isinstance(value, _Wrapped):
        value = value.number if value.set and not value.infinite else None
    return None if value in (_NO_VALUE, _INFINITE) else value


def _tres(resources: list[_Resource] | None) -> str:
    """A count is negative, or nearly 2^64, where Slurm has none."""
    return ",".join(
        f"{item.type}/{item.name}={item.count}" if item.name else f"{item.type}={item.count}"
        for item in resources or ()
        if 0 <= item.count < 2**62
    )

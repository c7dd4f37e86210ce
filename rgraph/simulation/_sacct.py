"""Reads a log of Slurm's jobs, as `sacct` prints it with `-P` or `--json`.

Most rows repeat what others ask for, so each distinct value is worked out once.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cache, partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from rgraph._base.collector import collector_paused
from rgraph._documents import Document
from rgraph._documents.fields import at, mismatch
from rgraph._errors import FormatError
from rgraph.simulation._compiled import Job, make_job
from rgraph.simulation._sacct_columns import (
    DATA_COLUMNS,
    DEMAND_COLUMNS,
    Table,
    check_columns,
    demand,
    elapsed,
    moment,
)
from rgraph.simulation._sacct_requests import AnyRequest, Requests
from rgraph.simulation._sacct_text import text_table
from rgraph.simulation._trace import Trace

if TYPE_CHECKING:
    from rgraph._graph import Graph

_Run = tuple[float, str, float, AnyRequest, dict[str, Any]]
"""When it could first have started, its id, how long it ran, its request and its data."""

_JOB_ID = re.compile(r"\d{1,20}(?:[_+]\d{1,20}|_\[[\d,:%.-]*\]?)?", re.A)
_NO_NODES = "None assigned"
_UNFINISHED = ("RUNNING", "SUSPENDED")
_RAN = ("COMPLETED", "FAILED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "PREEMPTED")


def read_sacct(document: Document, graph: Graph | None, processor: str) -> Trace | None:
    """None if it is not sacct's."""
    if re.match(rb"\s*\{", document.data):
        from rgraph.simulation._sacct_json import json_table

        table: Table | None = json_table(document)
    else:
        table = text_table(document)
    if table is None:
        return None
    check_columns(table.columns, document.name)
    if graph is None:  # only it can say which of Slurm's CPUs are threads
        raise FormatError(
            f"{document.name}: a log of sacct's describes no machine; "
            "give one with -L, or as read_trace's `graph`"
        )
    log = _Log(table.columns, Requests(graph))
    with collector_paused():
        log.read(table)
        with at(document.name):
            jobs = _jobs(_named(log.runs.values(), log.requests))
    if not jobs and not log.skipped:
        raise FormatError(f"{document.name}: it has no jobs")
    return Trace(document.name, jobs, dict(log.skipped), processor)


class _Log:
    def __init__(self, columns: list[str], requests: Requests) -> None:
        self.runs: dict[tuple[str, float, float | None], _Run] = {}
        """By id, submission and start. A job that was requeued has several."""
        self.skipped: defaultdict[str, list[int | str]] = defaultdict(list)
        self.requests = requests
        self._columns = columns
        self._data_keys = [key for name, key in DATA_COLUMNS.items() if name in columns]
        self._data_fields = self._getter(
            *(name for name in DATA_COLUMNS if name in columns), "", ""
        )
        demand_columns = [name for name in DEMAND_COLUMNS if name in columns]
        self._demand_fields = self._getter(*demand_columns, "")
        is_raw = "elapsedraw" in columns
        self._own_fields = self._getter(
            *("submit", "eligible", "start", "end", "elapsedraw" if is_raw else "elapsed"),
            *("state", "nodelist", "alloctres"),
        )
        self._has_start = "start" in columns
        self._elapsed = cache(partial(elapsed, is_raw=is_raw))
        self._data = cache(lambda fields: dict(zip(self._data_keys, fields, strict=False)))
        self._demand = cache(
            lambda fields, hosts: demand(dict(zip(demand_columns, fields, strict=False)), hosts)
        )
        self._counts_nodes = not {"alloctres", "nnodes", "allocnodes"}.isdisjoint(columns)

    def _getter(self, *names: str) -> Callable[[list[str]], tuple[str, ...]]:
        """A column that the log lacks is read from an empty field that is put after the others."""
        columns = self._columns
        return itemgetter(*(columns.index(n) if n and n in columns else -1 for n in names))

    def read(self, table: Table) -> None:
        id_column = "jobid" if "jobid" in self._columns else "jobidraw"
        id_index, steps = self._columns.index(id_column), []
        for number, fields in table.rows:
            id = fields[id_index]
            try:
                if id.isdigit() or _JOB_ID.fullmatch(id):
                    fields.append("")
                    if reason := self._add(id, fields):
                        self.skipped[reason].append(id)
                elif "." in id and id[0].isdigit():
                    steps.append(id)
                elif any(fields) and id.lower() != id_column:  # logs may be joined end to end
                    raise mismatch("JobID", "an id such as 123, 123_4 or 123+0", id)
            except FormatError as error:
                raise FormatError(f"{table.place(number)}: {error}") from None
        if steps:
            self.skipped["a step of a job"] += steps

    def _add(self, id: str, fields: list[str]) -> str | None:
        """Returns why it can't be replayed, if it can't."""
        submitted, eligible, started, ended, spent, state, hosts, held = self._own_fields(fields)
        start, run = moment(started, "Start"), self._elapsed(spent)
        if state == "PENDING" or hosts == _NO_NODES or (start is None and self._has_start):
            return _why_never_ran(state)
        if run is None:
            if start is None or (end := moment(ended, "End")) is None:
                return "no end, and no Elapsed"
            if (run := end - start) < 0:
                return "it ends before it starts"
        if not (run or hosts or held or state in _RAN):
            return _why_never_ran(state)
        submit = moment(submitted, "Submit")
        if eligible and eligible != submitted and (due := moment(eligible, "Eligible")):
            submit = max(submit or due, min(due, start or due))
        if submit is None:
            return "no submit time"
        wanted = self._demand(self._demand_fields(fields), "" if self._counts_nodes else hosts)
        if not (wanted.nodes and wanted.cpus):
            return "no nodes or no CPUs"
        request = self.requests.of(wanted, hosts)
        if state in _UNFINISHED:  # slurmdbd may never have heard that it ended
            run = min(run, request.duration or run)
        data = self._data(self._data_fields(fields))
        if start is not None:
            data = {**data, "logged_wait": max(start - submit, 0.0)}
        new = (submit, id, run, request, data)
        old = self.runs.setdefault((id, submit, start), new)
        if old is new:
            return None
        if run >= old[2]:
            self.runs[id, submit, start] = new
        return "listed twice"


def _why_never_ran(state: str) -> str:
    if state.startswith("CANCELLED"):
        return "cancelled before it started"
    return "still waiting" if state == "PENDING" else "it never started"


def _named(runs: Iterable[_Run], requests: Requests) -> list[_Run]:
    """Numbers the runs that have one id, and joins the components of each heterogeneous job."""
    named: list[_Run] = []
    seen: Counter[str] = Counter()
    components: defaultdict[tuple[str, int], dict[str, _Run]] = defaultdict(dict)
    for run in sorted(runs, key=itemgetter(0)):
        id = run[1]
        seen[id] = count = seen.get(id, 0) + 1
        if "+" in id:
            leader, _, offset = id.partition("+")
            components[leader, count][offset] = run
        else:
            named.append(run if count == 1 else (run[0], f"{id}#{count}", *run[2:]))
    for (leader, _), parts in components.items():
        seen[leader] += 1
        id = leader if seen[leader] == 1 else f"{leader}#{seen[leader]}"
        submits, _, times, _, data = zip(*parts.values(), strict=True)
        with at(f"job {id}"):
            request = requests.together({offset: run[3] for offset, run in parts.items()})
        named.append((max(submits), id, max(times), request, data[0]))
    return sorted(named, key=itemgetter(0)) if components else named


def _jobs(runs: list[_Run]) -> list[Job]:
    origin = runs[0][0] if runs else 0.0
    return [
        make_job(id, request, submit - origin, run, {"data": data}, None)
        for submit, id, run, request, data in runs
    ]

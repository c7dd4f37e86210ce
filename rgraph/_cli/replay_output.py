"""What `rgraph replay` writes: a report for people, and a table of the jobs."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Mapping
from math import isnan

from rgraph._base.quoting import first_few, printable
from rgraph.simulation import Result, Trace

_MOST_REASONS = 8
_MOST_IDS = 5
# Where the comma marks decimals, a spreadsheet starts a new cell at each semicolon.
_BEFORE_FORMULA = re.compile(r'(?:^(?=\s*+[-=+@])|(?<=;)(?=[\s"]*+[-=+@]))')


def report(result: Result, trace: Trace, graph: str, policies: str) -> Iterator[str]:
    summary = result.summary
    tally = (
        f"{summary['jobs']:,} ran, {sum(summary['unfinished'].values()):,} can't run here, "
        f"{sum(summary['skipped'].values()):,} skipped"
    )
    if summary["overran"]:
        tally += f"; {summary['overran']:,} overran the requested time"
    processors = f"{summary['processors']:,} working processors of type {summary['processor']}"
    yield _labelled("Graph", f"{graph}: {processors}")
    yield _labelled("Policies", policies)
    yield _labelled("Jobs", tally)
    if summary["jobs"]:
        yield _labelled("Makespan", f"{summary['makespan']:,.0f} s")
        yield _labelled("Utilisation", f"{summary['utilisation']:.1%}")
        yield ""
        yield _row("", list(summary["wait"]))
        yield _row("Wait (s)", [f"{value:,.1f}" for value in summary["wait"].values()])
        yield _row("Bounded slowdown", [f"{value:,.2f}" for value in summary["slowdown"].values()])
    yield from _left_out("Can't run here", result.unfinished)
    yield from _left_out("Skipped", trace.skipped)


def _left_out(title: str, ids: Mapping[str, list[int | str]]) -> Iterator[str]:
    """Lines that count and name jobs by reason, the commonest first."""
    if ids:
        yield ""
        yield f"{title}:"
    reasons = sorted(ids, key=lambda reason: -len(ids[reason]))
    for reason in reasons[:_MOST_REASONS]:
        yield f"  {_jobs(ids[reason])}: {reason}"
    if rest := [id for reason in reasons[_MOST_REASONS:] for id in ids[reason]]:
        yield f"  {_jobs(rest)}: other reasons"


def _labelled(label: str, value: str) -> str:
    return f"{label:<13}{value}"


def _row(label: str, cells: list[str]) -> str:
    return f"{label:<16}" + "".join(f" {cell:>12}" for cell in cells)


def _jobs(ids: list[int | str]) -> str:
    return f"job{'s' * (len(ids) > 1)} {first_few(ids, _MOST_IDS)}"


def table(result: Result, trace: Trace) -> bytes:
    """CSV with a row for each job: its results, and then what the log says of it."""
    columns = {name: column.tolist() for name, column in result.jobs.items()}
    data = [job.options.get("data") or {} for job in trace]
    for name in dict.fromkeys(name for fields in data for name in fields):
        columns.setdefault(name, [fields.get(name) for fields in data])
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*(map(_cell, column) for column in columns.values()), strict=True))
    return text.getvalue().encode()


def _cell(value: object) -> object:
    if isinstance(value, float):
        return None if isnan(value) else int(value) if value.is_integer() else value
    if value is None or isinstance(value, int):
        return value
    # To a spreadsheet, an apostrophe says that what follows is text.
    return _BEFORE_FORMULA.sub("'", printable(value, whole=True))

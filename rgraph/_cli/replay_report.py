"""The figures of a replay, as text."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from math import ceil, fsum
from statistics import fmean, median

_SHORTEST_RUN = 10  # seconds: the usual bound on slowdown, so that tiny jobs don't swamp it
_MOST_REASONS = 8
_MOST_NUMBERS = 5


def figures(runs: list[tuple[float, float, float, float]], capacity: int) -> Iterator[str]:
    """Lines on utilisation and waits, from the first submission to the last end."""
    span = max(end for _, _, end, _ in runs) - min(submit for submit, *_ in runs)
    work = fsum(size * (end - start) for _, start, end, size in runs)
    waits = [start - submit for submit, start, _, _ in runs]
    slowdowns = [max(1, (e - s) / max(e - start, _SHORTEST_RUN)) for s, start, e, _ in runs]
    yield labelled("Makespan", f"{span:,.0f} s")
    yield labelled("Utilisation", f"{work / (capacity * span) if span else 0:.1%}")
    yield ""
    yield _row("", ["mean", "median", "p95", "max"])
    yield _row("Wait (s)", [f"{value:,.1f}" for value in _spread(waits)])
    yield _row("Bounded slowdown", [f"{value:,.2f}" for value in _spread(slowdowns)])


def left_out(title: str, numbers: Mapping[str, list[int | str]]) -> Iterator[str]:
    """Lines that count and name jobs by reason, the commonest first."""
    if numbers:
        yield ""
        yield f"{title}:"
    reasons = sorted(numbers, key=lambda reason: -len(numbers[reason]))
    for reason in reasons[:_MOST_REASONS]:
        yield f"  {_jobs(numbers[reason])}: {reason}"
    if rest := [number for reason in reasons[_MOST_REASONS:] for number in numbers[reason]]:
        yield f"  {_jobs(rest)}: other reasons"


def labelled(label: str, value: str) -> str:
    return f"{label:<13}{value}"


def _spread(values: list[float]) -> tuple[float, ...]:
    values = sorted(values)
    return fmean(values), median(values), values[ceil(len(values) * 95 / 100) - 1], values[-1]


def _row(label: str, cells: list[str]) -> str:
    return f"{label:<16}" + "".join(f" {cell:>12}" for cell in cells)


def _jobs(numbers: list[int | str]) -> str:
    named = ", ".join(map(str, numbers[:_MOST_NUMBERS]))
    if len(numbers) > _MOST_NUMBERS:
        named += f" and {len(numbers) - _MOST_NUMBERS:,} more"
    return f"job{'s' * (len(numbers) > 1)} {named}"

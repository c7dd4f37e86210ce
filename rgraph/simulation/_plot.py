"""Draws a replay over time: what was in use, how many jobs waited, and for how long."""

from __future__ import annotations

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from rgraph._base.files import replacing
from rgraph.simulation._result import Result

_Column = NDArray[np.float64]
_UNITS = {"days": 86400, "hours": 3600, "minutes": 60}
_MOST_STEPS = 500


def draw(result: Result, title: str, path: str) -> None:
    jobs, capacity = result.jobs, result.summary["processors"]
    columns = np.array([jobs["submit"], jobs["start"], jobs["end"], result._sizes])
    submit, start, end, size = columns[:, ~np.isnan(jobs["start"])]
    origin, waits = submit.min(), start - submit
    time_unit, scale = _unit(end.max() - origin)
    wait_unit, wait_scale = _unit(waits.max())
    submit, start, end = ((times - origin) / scale for times in (submit, start, end))

    figure = Figure(figsize=(10, 7), layout="constrained")
    figure.suptitle(title, parse_math=False)
    use, line, wait = figure.subplots(3, sharex=True)
    use.stairs(*_level(start, end, 100 * size / capacity), fill=True, color="C0")
    use.set(ylabel="In use (%)", ylim=(0, 100))
    line.stairs(*_level(submit, start, np.ones(len(submit))), fill=True, color="C1")
    line.set(ylabel="Jobs waiting", ylim=(0, None))
    line.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    dot = np.clip(5000 / len(submit), 2, 25)
    wait.scatter(submit, waits / wait_scale, dot, "C3", linewidths=0, rasterized=True)
    wait.set(ylabel=f"Wait of each job ({wait_unit})")
    wait.set(xlabel=f"Time from the first submission ({time_unit})")
    with replacing(path) as file:
        figure.savefig(file, format=path.rpartition(".")[2].lower())


def _unit(longest: float) -> tuple[str, int]:
    fitting = (unit for unit in _UNITS.items() if longest >= 3 * unit[1])
    return next(fitting, ("seconds", 1))


def _level(rises: _Column, falls: _Column, amounts: _Column) -> tuple[_Column, _Column]:
    """The steps of a running total, and their edges. Too many to see are averaged."""
    edges, places = np.unique(np.concatenate([rises, falls]), return_inverse=True)
    steps = np.bincount(places, np.concatenate([amounts, -amounts])).cumsum()[:-1]
    if len(steps) <= _MOST_STEPS:
        return steps.astype(float), edges
    area = np.concatenate([[0], (steps * np.diff(edges)).cumsum()])
    coarse = np.linspace(edges[0], edges[-1], _MOST_STEPS + 1)
    return np.diff(np.interp(coarse, edges, area)) / np.diff(coarse), coarse

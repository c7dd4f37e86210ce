"""Result: what became of each job in a simulation, and the figures of the whole."""

from __future__ import annotations

from functools import cached_property
from itertools import compress, pairwise
from math import ceil, fsum, inf
from operator import add, eq, mul, sub
from typing import TYPE_CHECKING, Any

from rgraph.simulation._compiled import Player

if TYPE_CHECKING:
    from numpy.typing import NDArray

_SHORTEST_RUN = 10.0  # seconds: the usual bound on slowdown, so that tiny jobs don't swamp it


class Result:
    """What `simulate` returns. It can be pickled."""

    def __init__(
        self,
        player: Player,
        processor: str,
        capacities: list[tuple[float, int]],
        unfinished: dict[str, list[int | str]],
        skipped: dict[str, list[int | str]],
    ) -> None:
        self._ids, self._submits, self._starts = player.ids, player.submits, player.starts
        self._ends = list(map(add, player.starts, player.runs))
        self._restarts, self._sizes, self._unfinished = player.restarts, player.sizes, unfinished
        self._summary = {
            "jobs": len(self._ids) - sum(map(len, unfinished.values())),
            "unfinished": {reason: len(ids) for reason, ids in unfinished.items()},
            "skipped": {reason: len(ids) for reason, ids in skipped.items()},
            "overran": player.count_overruns(),
            "restarts": sum(self._restarts),
            "processor": processor,
            "processors": capacities[0][1],
            **_figures(player, capacities),
        }

    @cached_property
    def jobs(self) -> dict[str, NDArray[Any]]:
        """Arrays in the order given: `job`, `submit`, `start`, `end` and `restarts`.

        `start` and `end` are those of the run that finished, or NaN if none did.
        """
        import numpy as np

        are_numbers = all(isinstance(id, int) and abs(id) < 2**63 for id in self._ids)
        return {
            "job": np.array(self._ids, dtype=np.int64 if are_numbers else object),
            "submit": np.array(self._submits, dtype=float),
            "start": np.array(self._starts, dtype=float),
            "end": np.array(self._ends, dtype=float),
            "restarts": np.array(self._restarts, dtype=np.int64),
        }

    @property
    def summary(self) -> dict[str, Any]:
        """Counts of the jobs, and the utilisation, waits and slowdowns of those that finished."""
        return self._summary

    @property
    def unfinished(self) -> dict[str, list[int | str]]:
        """The ids of the jobs that never finished, by reason."""
        return self._unfinished

    def __repr__(self) -> str:
        return f"<Result: {self._summary['jobs']:,} of {len(self._ids):,} jobs finished>"


def _figures(player: Player, capacities: list[tuple[float, int]]) -> dict[str, Any]:
    """From the first submission to the last end, of the jobs that finished."""
    finished = list(map(eq, player.starts, player.starts))  # NaN is not equal to itself
    columns = (player.submits, player.starts, player.runs, player.sizes)
    submits, starts, runs, sizes = (list(compress(column, finished)) for column in columns)
    first, last = min(submits, default=0.0), max(map(add, starts, runs), default=0.0)
    available = fsum(
        processors * max(0, min(end, last) - max(start, first))
        for (start, processors), (end, _) in pairwise([*capacities, (inf, 0)])
    )
    waits = list(map(sub, starts, submits))
    slowdowns = [
        (wait + run) / (run if run > _SHORTEST_RUN else _SHORTEST_RUN)
        for wait, run in zip(waits, runs, strict=True)
    ]
    return {
        "makespan": last - first,
        "utilisation": fsum(map(mul, sizes, runs)) / available if available else 0.0,
        "wait": _spread(waits),
        "slowdown": _spread([slowdown if slowdown > 1 else 1.0 for slowdown in slowdowns]),
    }


def _spread(values: list[float]) -> dict[str, float | None]:
    if not values:
        return dict.fromkeys(("mean", "median", "p95", "max"))
    values, count = sorted(values), len(values)
    return {
        "mean": fsum(values) / count,
        "median": (values[(count - 1) // 2] + values[count // 2]) / 2,
        "p95": values[ceil(count * 95 / 100) - 1],
        "max": values[-1],
    }

"""Result: what became of each job in a simulation, and the figures of the whole."""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise
from math import ceil, fsum, inf
from typing import TYPE_CHECKING, Any

from rgraph.simulation._compiled import Figures, Player

if TYPE_CHECKING:
    from numpy.typing import NDArray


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
        self._runs, self._restarts, self._sizes = player.runs, player.restarts, player.sizes
        self._unfinished = unfinished
        figures = Figures(player)
        self._summary = {
            "jobs": len(figures.waits),
            "unfinished": {reason: len(ids) for reason, ids in unfinished.items()},
            "skipped": {reason: len(ids) for reason, ids in skipped.items()},
            "overran": figures.overruns,
            "restarts": sum(self._restarts),
            "processor": processor,
            "processors": capacities[0][1],
            "makespan": figures.last_end - figures.first_submit,
            "utilisation": _utilisation(figures, capacities),
            "wait": _spread(figures.waits),
            "slowdown": _spread(figures.slowdowns),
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
            "end": np.add(self._starts, self._runs, dtype=float),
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


def _utilisation(figures: Figures, capacities: list[tuple[float, int]]) -> float:
    available = fsum(
        processors * max(0, min(end, figures.last_end) - max(start, figures.first_submit))
        for (start, processors), (end, _) in pairwise([*capacities, (inf, 0)])
    )
    return figures.work / available if available else 0.0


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

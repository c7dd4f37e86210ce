"""Trace: what a reader makes of a log."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import overload

from rgraph.simulation._compiled import Job


class Trace(Sequence[Job]):
    """The jobs of a log in order of submission, as `read_trace` returns them."""

    def __init__(
        self,
        name: str,
        jobs: list[Job],
        skipped: dict[str, list[int | str]],
        processor: str,
        header: dict[str, int] | None = None,
        shape: str | None = None,
    ) -> None:
        self._name = name  # for messages
        self._jobs = jobs  # no two have one id
        self._skipped = skipped
        self._processor = processor  # the type whose utilisation is reported
        self._header = header or {}
        self._shape = shape

    @property
    def skipped(self) -> dict[str, list[int | str]]:
        """The ids of the jobs that can't be replayed, by reason."""
        return self._skipped

    @property
    def header(self) -> dict[str, int]:
        """An SWF log's `MaxNodes` and `MaxProcs`, where it has them."""
        return self._header

    @property
    def shape(self) -> str | None:
        """The machine, for `rgraph.generate`, or None if the log doesn't describe one."""
        return self._shape

    @overload
    def __getitem__(self, index: int) -> Job: ...
    @overload
    def __getitem__(self, index: slice) -> list[Job]: ...
    def __getitem__(self, index: int | slice) -> Job | list[Job]:
        return self._jobs[index]

    def __len__(self) -> int:
        return len(self._jobs)

    def __iter__(self) -> Iterator[Job]:
        return iter(self._jobs)

    def __repr__(self) -> str:
        return f"<Trace of {len(self):,} jobs from {self._name}>"

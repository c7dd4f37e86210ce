"""Where a graph stands in the journal that it was loaded from, or last written to."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from rgraph._formats.journal.file import Stamp

if TYPE_CHECKING:
    from rgraph._core import Engine

_LEAST_ALLOWANCE = 2**15


@dataclass
class Position:
    stamp: Stamp = field(default_factory=Stamp)
    """Of the latest commit that was tried."""
    known: set[Stamp] = field(default_factory=set)
    """That, and after a failure, the others that may be the file's last."""
    allowance: int = 0
    """How much more may be appended. Without any, the next commit is of everything."""
    settings: dict[str, Any] = field(default_factory=dict)
    queue_settings: dict[str, Any] = field(default_factory=dict)
    definitions: int = 0
    """How many it has."""
    numbers: dict[int, tuple[int, object]] = field(default_factory=dict)
    """By the `id` of a request or workload: its definition's number, and itself to keep the id."""
    has_queue: bool = False
    queue: Callable[[], object] = lambda: None
    """A weak reference to the Queue that is in step with it."""
    journal: Callable[[], object] = lambda: None
    """And one to the Journal that is open."""

    def start_afresh(self) -> None:
        """For a whole commit, which takes nothing for granted."""
        self.settings, self.queue_settings, self.definitions, self.numbers = {}, {}, 0, {}


POSITIONS: WeakKeyDictionary[Engine, Position] = WeakKeyDictionary()


def allowance_after(allowance: int, data: bytes, sections: int, is_whole: bool) -> int:
    """Changes may come to half of a whole commit, in bytes and in sections that a reader lists."""
    weight = len(data) + sections
    return max(weight // 2, _LEAST_ALLOWANCE) if is_whole else allowance - weight

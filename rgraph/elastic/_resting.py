"""The launches that a plan needn't read, so that its cost doesn't grow with the cluster.

A launch rests while all its hosts are up and at work, or once they have long gone. Until it is
woken, a plan knows it only by its share in a tally. None of this is saved: a new planner reads all.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from rgraph.elastic._values import Shape

_IN_TURN = 32
"""How many each plan wakes for no cause, since a new size or mark of overhead gives no sign."""


class Profile(NamedTuple):
    """All that a plan needs to know of a launch that rests."""

    type: str
    nodes: int
    """Those that may exist."""
    stands: bool
    is_settled: bool
    """Whether it stands, and has had its time to show what it has."""
    promised: Shape
    found: Shape
    overhead: Shape


@dataclass
class Resting:
    launches: dict[str, Profile] = field(default_factory=dict)
    """By id, those that were read longest ago first."""
    tally: Counter[Profile] = field(default_factory=Counter)

    def copy(self) -> Resting:
        return Resting(self.launches.copy(), self.tally.copy())

    def add(self, id: str, profile: Profile) -> None:
        self.launches[id] = profile
        self.tally[profile] += 1

    def wake(self, ids: Iterable[str]) -> None:
        """Those of these that rest, and those whose turn it is."""
        for id in [*ids, *islice(self.launches, _IN_TURN)]:
            if profile := self.launches.pop(id, None):
                self.tally[profile] -= 1
                if not self.tally[profile]:
                    del self.tally[profile]

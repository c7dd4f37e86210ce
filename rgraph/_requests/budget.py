"""The limits on a request's size."""

from rgraph._errors import FormatError
from rgraph._terms import MAX_DEPTH

MAX_ITEMS = 100_000


class Budget:
    """Bounds a walk, since a small structure that shares or contains itself can be endless."""

    def __init__(self, place: str, *, depth: int = MAX_DEPTH, items: int = MAX_ITEMS) -> None:
        self.place = place
        self.items = 0
        self._max_depth, self._max_items = depth, items

    def spend(self, depth: int, *, items: int = 1) -> None:
        self.items += items
        if depth > self._max_depth:
            raise FormatError(f"{self.place}: nested over {self._max_depth} deep")
        if self.items > self._max_items:
            raise FormatError(f"{self.place}: over {self._max_items} items")

"""The limits on a request's size."""

from rgraph._errors import FormatError
from rgraph._terms import MAX_DEPTH

_MAX_ITEMS = 100_000


class Budget:
    """Bounds a walk, since a small structure that shares or contains itself can be endless."""

    def __init__(self, place: str) -> None:
        self.place = place
        self.items = 0

    def spend(self, depth: int) -> None:
        self.items += 1
        if depth > MAX_DEPTH:
            raise FormatError(f"{self.place}: nested over {MAX_DEPTH} deep")
        if self.items > _MAX_ITEMS:
            raise FormatError(f"{self.place}: over {_MAX_ITEMS} items")

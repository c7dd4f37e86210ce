from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias, final

from rgraph._formats.jgf.schema import Graph, Metadata, Node

CONTAINMENT: str
MAX_LISTED: int

_Arc: TypeAlias = tuple[int, int, str]

@final
class Indexes:
    has_repeats: bool
    def __init__(self, nodes: list[Node[Any]]) -> None: ...

@final
class Arcs:
    def __init__(self, arcs: Iterable[_Arc] = ()) -> None: ...
    def __iter__(self) -> Iterator[_Arc]: ...

@final
class Edges:
    downward: Arcs
    relations: list[str | None]
    upward: list[_Arc]
    undirected: list[tuple[list[int], str, str]]
    leads_to_later: bool
    leads_to_earlier: bool
    def __init__(self, graph: Graph, index: Indexes, place: str) -> None: ...

@final
class Tree:
    subsystems: dict[int, str]
    links: dict[_Arc, None]
    linked: set[int]
    def __init__(self, vertices: list[Metadata[Any]], arcs: Arcs) -> None: ...
    def parents(self) -> dict[int, int]: ...
    def children(self, parent: int) -> list[int]: ...
    def roots(self) -> list[int]: ...
    def runs(self, siblings: list[int]) -> list[list[int]]: ...
    def plain_ids(self, run: list[int]) -> Sequence[int] | None: ...

def metadata_of(nodes: list[Node[Any]]) -> list[Metadata[Any]]: ...
def is_anonymous(vertex: Metadata[Any]) -> bool: ...

"""What every reader produces, and the tools for naming and reshaping Parts that they share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby, repeat
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from rgraph._core import IdSet, Part, split_name
from rgraph._errors import FormatError
from rgraph._terms import MAX_ROWS, NODE_TYPES

if TYPE_CHECKING:
    from rgraph._core import Engine, _Link
    from rgraph._formats.snapshot.document import Snapshot

CONTAINMENT = "containment"

MAX_LISTED = 2**22
"""How many names or Parts a reader makes from a count. A short text can ask for billions."""

_MAX_HOST_TEXT = 2**27  # characters, in all the names that one source's host lists stand for

_PART_FIELDS = (
    *("type", "ids", "children", "names", "ranks", "basename", "size", "unit", "divisible"),
    *("properties", "down", "shows_rank", "shows_name", "subsystem", "tag"),
)


class Layout(NamedTuple):
    """A graph's description, for the engine to build."""

    parts: Sequence[Part]
    links: Sequence[_Link] = ()
    expiration: float | None = None
    ledger: Snapshot | None = None
    """The jobs and the rest of a snapshot's state."""
    populate: Callable[[Engine], None] | None = None
    """Finishes the graph, for a source that is a series of operations on one."""
    is_saved: bool = False
    """Whether it is a saved graph, whose expiration is its own, and not that of a job's R."""


def cluster(children: Sequence[Part] = ()) -> Part:
    """The root of a graph whose source names none."""
    return Part("cluster", (0,), children)


def default_name(basename: str, id: int) -> str:
    return basename if id == -1 else f"{basename}{id}"


def check_rows(rows: int) -> None:
    """The engine would refuse as many, but only once their Parts had been made."""
    if rows > MAX_ROWS:
        raise FormatError(
            f"too many vertices: the most is {MAX_ROWS}, where 64 leaves of a node count as one"
        )


def leaf_rows(count: int) -> int:
    """The fewest rows that can hold so many alike leaves of a node."""
    return -(-count // 64)


def host_names(hosts: Iterable[str]) -> list[str]:
    """Spell out a host list, in which a long prefix is written once and stands for many."""
    names, size = [], 0
    for name in hosts:
        if (size := size + len(name)) > _MAX_HOST_TEXT:
            raise FormatError(f"the names come to over {_MAX_HOST_TEXT} characters")
        names.append(name)
    return names


def named_parts(
    type: str,
    names: Sequence[str],
    children: Sequence[Part],
    ranks: Sequence[int] | None,
    properties: Mapping[str, str] | None = None,
) -> Iterator[Part]:
    """Siblings that take their ids from their names, as a Part for each run with one stem."""
    start = 0
    for stem, run in groupby(map(split_name, names), itemgetter(0)):
        ids = [id for _, id in run]
        span = slice(start, start + len(ids))
        yield Part(
            type,
            ids,
            children,
            names=names[span],
            ranks=None if ranks is None else ranks[span],
            basename=stem or type,
            properties=properties,
        )
        start = span.stop


def replace(part: Part, **changes: Any) -> Part:
    return Part(**{field: getattr(part, field) for field in _PART_FIELDS} | changes)


def rename(part: Part, name: str) -> Part:
    """A single vertex under another name, with the id and basename that the name implies."""
    stem, id = split_name(name)
    return replace(part, ids=(id,), names=(name,), basename=stem or part.type, shows_name=True)


class Member(NamedTuple):
    """One of a Part's vertices. `rank` is None unless the Part gives it one."""

    id: int
    name: str
    rank: int | None


def members(part: Part) -> Iterator[Member]:
    names = part.names or (default_name(part.basename, id) for id in part.ids)
    return map(Member, part.ids, names, part.ranks or repeat(None))


def only(part: Part, kept: Sequence[Member]) -> Part:
    """The same Part with just some of its vertices, at least one."""
    ids, names, ranks = zip(*kept, strict=True)
    return replace(part, ids=ids, names=part.names and names, ranks=part.ranks and ranks)


def walk(parts: Iterable[Part]) -> Iterator[Part]:
    """These Parts and all below them, in graph order."""
    for part in parts:
        yield part
        yield from walk(part.children)


def node_parts(parts: Iterable[Part]) -> Iterator[Part]:
    """The Parts of nodes among or below these, in graph order."""
    for part in parts:
        if part.type in NODE_TYPES:
            yield part
        else:
            yield from node_parts(part.children)


def ids_of(type: str, parts: Iterable[Part]) -> IdSet:
    """The ids that a type has among or below these Parts."""
    return IdSet(id for part in walk(parts) if part.type == type for id in part.ids if id >= 0)

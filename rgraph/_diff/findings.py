"""What a comparison says, before the ranks that share it are gathered, and its wording."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple, TypeAlias

from rgraph._core import Hostlist, split_name
from rgraph._errors import FormatError

Kind: TypeAlias = Literal[
    "ranks", "hosts", "resources", "status", "properties", "expiration", "holdings", "windows"
]


class Finding(NamedTuple):
    """What is said of a rank, or of some vertices: inside a rank, or with none."""

    kind: Kind
    words: str
    paths: tuple[str, ...] = ()


Findings: TypeAlias = Iterator[tuple[int | None, Finding]]


def renumbered(rank: int | None, ranks: Mapping[int, int]) -> int | None:
    return None if rank is None else ranks.get(rank, rank)


def fold(said: Iterable[tuple[str, Finding]]) -> list[Finding]:
    """One finding for all the paths of which it is said."""
    paths: defaultdict[Finding, list[str]] = defaultdict(list)
    for path, finding in said:
        paths[finding].append(path)
    return [
        finding._replace(paths=tuple(sorted(alike, key=lambda path: (split_name(path), path))))
        for finding, alike in paths.items()
    ]


def either(ours: object, theirs: object) -> str:
    return f"{ours} in a, {theirs} in b"


def only(in_a: bool) -> str:
    return "only in a" if in_a else "only in b"


def when(ours: float | None, theirs: float | None) -> str:
    times = ("never" if t is None else f"at {t!r}".removesuffix(".0") for t in (ours, theirs))
    return either(*times)


def written(names: Hostlist) -> str:
    try:
        return str(names)
    except FormatError:  # the format has no quoting
        return ", ".join(map(repr, names))

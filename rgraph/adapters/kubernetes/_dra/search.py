"""Finds devices for several requests at once, by asking the engine.

The engine's exact search settles which request gets which device. It is asked on a small graph of
the candidates alone, since a request may take a device that the cluster's graph has down or held.
It knows nothing of counters, groups, shares or constraints. So where its answer breaks one, the
question is split in two, with and without the pick or the value at fault, and each half is asked.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from rgraph._core import Part
from rgraph._errors import RGraphError
from rgraph._graph import Graph
from rgraph._requests.group import Group
from rgraph.adapters.kubernetes._dra.slices import shared_groups

MAX_DEVICES = 32
"""In one claim, which is Kubernetes' limit."""
MAX_REQUESTS = 256
_MAX_QUESTIONS = 2000


class UndecidedError(RGraphError):
    """A search ran out of steps."""


class Option(NamedTuple):
    """A device, as one request would take it."""

    device: Hashable
    is_exclusive: bool
    uses: Mapping[Hashable, int]
    """What it takes from each budget."""
    counters: Mapping[Hashable, int]
    """The same, but only once however many requests take the device."""
    values: Mapping[Hashable, Hashable]
    """For each matchAttribute constraint, what every other pick must agree with."""
    groups: Mapping[Hashable, frozenset[str]]
    """For each counter set, its compatibility groups. All the picks there must share one."""


class Need(NamedTuple):
    claim: int
    devices: int
    options: tuple[Option, ...]


Pick: TypeAlias = tuple[int, Option]
"""The index of a need, and what it gets."""
_Question: TypeAlias = tuple[list[Need], list[Pick]]
"""What is still needed, and what is settled."""


class Search:
    """For one pod on one node. `budgets` has how much is left of each."""

    def __init__(self, budgets: Mapping[Hashable, int]) -> None:
        self._budgets = budgets
        self._questions = 0

    def choose(
        self, requests: Sequence[Sequence[Callable[[], Need]]], chosen: tuple[int, ...] = ()
    ) -> tuple[tuple[int, ...], list[Pick]] | None:
        """The earliest alternative of each request with which all fit, and their devices."""
        while len(chosen) < len(requests) and len(requests[len(chosen)]) == 1:
            chosen += (0,)
        picks = self._meet([ways[index]() for ways, index in zip(requests, chosen, strict=False)])
        if picks is None:
            return None
        if len(chosen) == len(requests):
            return chosen, picks
        ways = range(len(requests[len(chosen)]))
        return next(filter(None, (self.choose(requests, (*chosen, way)) for way in ways)), None)

    def _meet(self, needs: list[Need]) -> list[Pick] | None:
        sizes: Counter[int] = Counter()
        for need in needs:
            sizes[need.claim] += need.devices
        is_allowed = max(sizes.values(), default=0) <= MAX_DEVICES
        self._count_question()
        pending: list[_Question] = [(needs, [])] if is_allowed else []
        while pending:
            needs, settled = pending.pop()
            books = _Books(self._budgets, settled)
            needs = [_narrowed(need, books.allows) for need in needs]
            if (picks := _ask_engine(needs)) is None:
                continue
            halves = _split_on_value(needs, settled, picks) or _split(needs, settled, picks, books)
            if not halves:
                return settled + picks
            self._count_question()
            pending += reversed(halves)
        return None

    def _count_question(self) -> None:
        self._questions += 1
        if self._questions > _MAX_QUESTIONS:
            raise UndecidedError(f"the search gave up after {_MAX_QUESTIONS} combinations")


class _Books:
    """What some picks have used."""

    def __init__(self, budgets: Mapping[Hashable, int], picks: Iterable[Pick]) -> None:
        self._budgets = budgets
        self._used: Counter[Hashable] = Counter()
        self._devices: set[Hashable] = set()
        self._exclusive: set[Hashable] = set()
        self._values: dict[Hashable, Hashable] = {}
        self._groups: dict[Hashable, frozenset[str]] = {}
        for _, option in picks:
            self.add(option)

    def allows(self, option: Option) -> bool:
        return (
            not (option.is_exclusive and option.device in self._exclusive)
            and all(self._values.get(key, value) == value for key, value in option.values.items())
            and all(shared_groups(option.groups, self._groups).values())
            and all(self._used[key] + n <= self._budgets[key] for key, n in self._cost(option))
        )

    def add(self, option: Option) -> None:
        self._used.update(dict(self._cost(option)))
        self._devices.add(option.device)
        self._values.update(option.values)
        self._groups |= shared_groups(option.groups, self._groups)
        if option.is_exclusive:
            self._exclusive.add(option.device)

    def _cost(self, option: Option) -> list[tuple[Hashable, int]]:
        counters = {} if option.device in self._devices else option.counters
        return [*option.uses.items(), *counters.items()]


def _narrowed(need: Need, keep: Callable[[Option], bool]) -> Need:
    return need._replace(options=tuple(filter(keep, need.options)) if need.devices else ())


def _split_on_value(needs: list[Need], settled: list[Pick], picks: list[Pick]) -> list[_Question]:
    """If picks disagree on a value: all have the first one's, or none has."""
    first: dict[Hashable, Hashable] = {}
    pairs = (pair for _, option in picks for pair in option.values.items())
    disputed = [key for key, value in pairs if first.setdefault(key, value) != value]
    if not disputed:
        return []
    key = disputed[0]

    def half(has_it: bool) -> _Question:
        def keep(option: Option) -> bool:
            return key not in option.values or (option.values[key] == first[key]) == has_it

        return [_narrowed(need, keep) for need in needs], settled

    return [half(True), half(False)]


def _split(
    needs: list[Need], settled: list[Pick], picks: list[Pick], books: _Books
) -> list[_Question]:
    """If picks overdraw a budget or share no group: the one at fault is made, or is ruled out."""
    for pick in picks:
        if not books.allows(pick[1]):
            break
        books.add(pick[1])
    else:
        return []
    index, option = pick
    need = needs[index]
    without = _narrowed(need, lambda other: other != option)
    made = [*needs[:index], without._replace(devices=need.devices - 1), *needs[index + 1 :]]
    # If one need can't have it, nor can another that is just the same.
    ruled_out = [without._replace(claim=n.claim) if n[1:] == need[1:] else n for n in needs]
    return [(made, [*settled, pick]), (ruled_out, settled)]


def _ask_engine(needs: Sequence[Need]) -> list[Pick] | None:
    """A device that requests can share is a vertex for each of them."""
    if any(len(need.options) < need.devices for need in needs):
        return None
    vertices: dict[Hashable, dict[int, Option]] = {}
    for index, need in enumerate(needs):
        for option in need.options:
            key = option.device, None if option.is_exclusive else index
            vertices.setdefault(key, {})[index] = option
    takers = list(vertices.values())
    found = _match(tuple(need.devices for need in needs), tuple(map(tuple, takers)))
    return None if found is None else [(index, takers[id][index]) for index, id in found]


@lru_cache(maxsize=1024)
def _match(
    counts: tuple[int, ...], takers: tuple[tuple[int, ...], ...]
) -> tuple[tuple[int, int], ...] | None:
    """Pairs of a need and a vertex. Alike nodes ask the same question, so answers are kept."""
    parts = {f"n{i}": f"device={n}{{requires:n{i}}}" for i, n in enumerate(counts) if n}
    if not parts:
        return ()
    devices = [
        Part("device", (id,), properties={f"n{index}": "" for index in indexes})
        for id, indexes in enumerate(takers)
    ]
    graph, group = Graph(), Group(parts)
    graph._build(None, [Part("node", (0,), devices)])
    if (found := graph.match(group)) is None:
        if not graph.explain(group).certain:
            raise UndecidedError("the exact search ran out of steps")
        return None
    return tuple(
        (int(name[1:]), vertex.id)
        for name, part in found.parts.items()
        for vertex in part.vertices("device")
    )

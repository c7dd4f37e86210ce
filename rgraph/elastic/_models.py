"""Stands one node of each type up in a graph of its own, for the matcher to say what fits there.

Nodes of one type with one load are alike, so an answer is found once and serves them all.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from rgraph._core import Part
from rgraph._graph import Graph
from rgraph._terms import MAX_COUNT, Constraint, Term
from rgraph.elastic._asking import Task, for_new_nodes, respelt, shunning_taints, taints_in
from rgraph.elastic._hosts import PLACES
from rgraph.elastic._state import Resources
from rgraph.elastic._units import PLACE, Units
from rgraph.elastic._values import TAINTED, NodeType
from rgraph.elastic._waiting import Kind

Load: TypeAlias = tuple[tuple[Kind, int], ...]
"""The tasks on one node, in the order in which they were put there."""

_Placed: TypeAlias = tuple[tuple[Task, int], ...]
_NODE = ("node",)


class Model:
    def __init__(
        self, parts: list[Part], labels: dict[str, str], tasks: Mapping[Kind, Task]
    ) -> None:
        self._graph, self._tasks = Graph(), tasks
        labels = labels | ({TAINTED: ""} if taints_in(labels) else {})
        node = Part("node", (0,), parts, ranks=(0,), properties=labels)
        self._graph._build(self._graph._roots[0], [node])
        self._placed: list[tuple[tuple[Task, int], list[int | str]]] = []
        self._rooms: dict[_Placed, dict[Task, int]] = {}

    def admits(self, kind: Kind) -> bool:
        """Whether its labels will do."""
        return self._graph._count_nodes(self._tasks[kind].constraint) > 0

    def preference(self, kind: Kind) -> int:
        """How many of a kind's preferences come before the first that its labels meet."""
        for index, constraint in enumerate(kind.terms.preferences):
            if self._graph._count_nodes(for_new_nodes(constraint)):
                return index
        return 0

    def room(self, load: Load, kind: Kind) -> int:
        """How many more tasks of a kind fit beside a load, which must itself fit."""
        task = self._tasks[kind]
        room = self._room((), task)
        if room and load:
            room = self._room(tuple([(self._tasks[each], n) for each, n in load]), task)
        if kind.spread is None:
            return room
        return min(room, allowance(kind, sum(n for each, n in load if each.spread == kind.spread)))

    def _room(self, placed: _Placed, task: Task) -> int:
        rooms = self._rooms.setdefault(placed, {})
        if task not in rooms:
            self._arrange(placed)
            jobs: list[int | str] = []
            rooms[task] = count = task.fill(self._graph, _NODE, None, MAX_COUNT, jobs)
            if count:
                self._placed.append(((task, count), jobs))
        return rooms[task]

    def _arrange(self, wanted: _Placed) -> None:
        """Have the node hold just these, keeping what it can of the last question's."""
        placed, same = self._placed, 0
        while same < min(len(placed), len(wanted)) and placed[same][0] == wanted[same]:
            same += 1
        while len(placed) > same:
            for job in placed.pop()[1]:
                self._graph.release(job)
        for task, count in wanted[same:]:
            placed.append(((task, count), []))
            task.fill(self._graph, _NODE, None, count, placed[-1][1])


def allowance(kind: Kind, neighbours: int) -> int:
    """How many more a node may take, beside so many tasks that they must keep apart from."""
    return max(0, (kind.terms.most_per_node or MAX_COUNT) - neighbours)


def build_models(
    types: Iterable[NodeType], sizes: Mapping[str, Resources], kinds: list[Kind], units: Units
) -> dict[str, Model]:
    """By name. `sizes` are what the types' nodes leave for tasks."""
    labels = {type.name: type.labels for type in types}
    taints = {taint for each in labels.values() for taint in taints_in(each)}
    stated = {label for each in labels.values() for label in each.items()}
    alike: dict[tuple[tuple[Term, ...], Constraint], Task] = {}
    tasks = {}
    for kind in kinds:
        constraint = for_new_nodes(kind.terms.constraint)
        if kind.terms.caseless is not None:
            constraint = respelt(constraint, stated, kind.terms.caseless)
        form = units.terms(kind.shape), shunning_taints(constraint, taints)
        tasks[kind] = alike.setdefault(form, Task(*form))
    wanted = {name for kind in kinds for name, _ in kind.shape}
    unstated = {name: MAX_COUNT for kind in kinds for name in kind.terms.assumed}
    unstated |= {name: 1 for kind in kinds for name in kind.terms.implicit}
    unstated[PLACE] = PLACES * (not all(kind.shape for kind in kinds))
    models = {}
    for name, its_labels in labels.items():
        size = {**unstated, **{each: n for each, n in sizes[name].items() if each in wanted}}
        models[name] = Model(units.parts(units.capacity(size)), its_labels, tasks)
    return models

"""The questions that the planner puts to the matcher, about hosts and about nodes to come."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterator, Mapping

from rgraph._graph import Graph
from rgraph._requests.conditions import NEVER, join
from rgraph._requests.request import Request
from rgraph._terms import MAX_COUNT, Constraint, Count, Term
from rgraph.elastic._values import TAINT, TAINTED

POLICY = "lonode"
_SLOTS = 4096
"""The most in one match, where each costs time and memory."""
_ONE = Count(1, 1)


class Task:
    """What one task asks of a node, and the requests for several of them."""

    def __init__(self, members: tuple[Term, ...], constraint: Constraint) -> None:
        self.members, self.constraint = members, constraint
        self._requests: dict[tuple[object, ...], Request] = {}

    def request(self, path: tuple[str, ...], nodes: int, slots: int, bundle: int = 1) -> Request:
        """Up to `slots` slots of `bundle` tasks each, in each of up to `nodes` nodes.

        `path` has the type of the nodes, and of any one vertex in them that must hold the slots.
        """
        key = path, nodes, slots, bundle
        if key not in self._requests:
            members = self.members
            if bundle > 1:
                amounts = (each.amount.low * bundle for each in members)
                members = tuple(
                    each._replace(amount=Count(n, n))
                    for each, n in zip(members, amounts, strict=True)
                )
            term = Term("slot", Count(1, slots), children=members)
            for type in path[1:]:
                term = Term(type, _ONE, children=(term,))
            term = Term(path[0], Count(1, nodes), children=(term,))
            self._requests[key] = Request._of((term,), constraint=self.constraint, spill=False)
        return self._requests[key]

    def fill(
        self,
        graph: Graph,
        path: tuple[str, ...],
        rank: int | None,
        most: int,
        jobs: list[int | str],
    ) -> int:
        """Allocate as many tasks as fit on a node, up to `most`, and add their jobs to `jobs`.

        A count may be in the trillions, so once a match is full the tasks go in bundles.
        """
        left, bundle = most, 1
        while left and bundle:
            slots = min(left // bundle, _SLOTS)
            request = self.request(path, 1, slots, bundle) if slots else None
            held = graph.allocate(request, policy=POLICY, under=rank) if request else None
            got = 0 if held is None else held._slots
            if held is not None:
                jobs.append(held.job)
                left -= got * bundle
            if got == _SLOTS:
                bundle *= _SLOTS if self._can_bundle(bundle * _SLOTS) else 1
            elif not got or len(path) == 1:  # else the node's next compartment may have room
                bundle //= _SLOTS
        return most - left

    def _can_bundle(self, size: int) -> bool:
        return all(not m.fraction and m.amount.low * size <= MAX_COUNT for m in self.members)


def for_new_nodes(constraint: Constraint) -> Constraint:
    """A node that is still to come is none of the hosts or ranks that a constraint names."""
    match constraint:
        case ("hosts" | "ranks", _):
            return NEVER
        case ("not", part):
            return "not", for_new_nodes(part)
        case ("and" | "or" as operator, parts):
            return operator, tuple(map(for_new_nodes, parts))
    return constraint


def respelt(
    constraint: Constraint, labels: Collection[tuple[str, str]], caseless: Container[str]
) -> Constraint:
    """The same with each spelling in `labels` of its names, and of its `caseless` NAME=VALUEs."""
    found: list[Constraint] = [constraint]
    match constraint:
        case ("not", part):
            return "not", respelt(part, labels, caseless)
        case ("and" | "or" as operator, parts):
            return operator, tuple(respelt(part, labels, caseless) for part in parts)
        case ("compare", (name, op, number)):
            found += [("compare", (k, op, number)) for k, _ in labels if k.lower() == name.lower()]
        case ("property", text):
            name, sign, value = text.partition("=")
            for key, its in labels:
                if key.lower() == name.lower():
                    is_same = text in caseless and its.lower() == value.lower()
                    found.append(("property", key + sign + (its if is_same else value)))
    return join("or", list(dict.fromkeys(found)))


def named_properties(constraint: Constraint) -> Iterator[str]:
    match constraint:
        case ("property", text):
            yield text.partition("=")[0]
        case ("not", part):
            yield from named_properties(part)
        case ("and" | "or", parts):
            for part in parts:
                yield from named_properties(part)


def taints_in(properties: Mapping[str, str]) -> list[str]:
    return [name for name in properties if name.startswith(TAINT)]


def shunning_taints(constraint: Constraint, taints: Collection[str]) -> Constraint:
    """A task keeps off each of `taints` that its own constraint doesn't speak of."""
    named = set(named_properties(constraint))
    shunned = [] if TAINTED in named else sorted(set(taints) - named)
    return join("and", [constraint, *(("not", ("property", name)) for name in shunned)])

"""What the terminal offers a person: completions of a line, and a suggestion after a typo."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from rgraph._cli.query import places
from rgraph._cli.query.browsing import BROWSING
from rgraph._cli.query.commands import BY_WORD, COMMANDS
from rgraph._cli.query.core import Command
from rgraph._cli.query.syntax import Kind, Parameter
from rgraph._core import Vertex
from rgraph._graph import Graph

_MOST_OFFERS = 300
_MOST_PARENTS = 1024  # a glob can name every socket


class Offer(NamedTuple):
    text: str
    """Replaces the word. It ends in a space if there is nothing to add to it."""
    label: str
    note: str = ""


def completions(graph: Graph, line: str, names: Iterable[str] = ()) -> tuple[str, list[Offer]]:
    """The unfinished word that ends a line, and what it could become.

    `names` are those of the gangs and groups that have been defined.
    """
    *before, word = f"{line}.".split()
    word = word[:-1]
    offers: Iterable[Offer] = ()
    if not before:
        offers = (
            Offer(f"{c.name} ", c.name, c.summary) for c in COMMANDS if c.name.startswith(word)
        )
    elif before[0] in BY_WORD and (parameter := _parameter(BY_WORD[before[0]], len(before) - 1)):
        named = _words(names if parameter.kind is Kind.JOBSPEC else (), word)
        offers = [*named, *_offers(graph, parameter, word)]
    found = list(dict.fromkeys(offers))
    if len(found) > _MOST_OFFERS:  # the extremes keep the prefix that they all share as it was
        found = list(dict.fromkeys([*found[:_MOST_OFFERS], min(found), max(found)]))
    return word, found


def _parameter(command: Command, position: int) -> Parameter | None:
    if position < len(command.parameters):
        return command.parameters[position]
    rest = (last for last in command.parameters[-1:] if last.repeats or last.kind is Kind.TEXT)
    return next(rest, None)


def _offers(graph: Graph, parameter: Parameter, word: str) -> Iterable[Offer]:
    match parameter.kind:
        case Kind.PLACE:
            return _places(graph, word)
        case Kind.FILE | Kind.JOBSPEC:
            return _files(word)
        case Kind.JOB:
            return _words(map(str, graph.jobs), word)
        case _:
            return _words(_choices(parameter), word)


def _choices(parameter: Parameter) -> Iterable[str]:
    return [c.name for c in COMMANDS] if parameter.kind is Kind.COMMAND else parameter.choices


def _words(known: Iterable[str], word: str) -> Iterator[Offer]:
    return (
        Offer(each if each[-1:] == "=" else f"{each} ", each)
        for each in known
        if each.startswith(word)
    )


def _places(graph: Graph, word: str) -> Iterator[Offer]:
    folder, slash, start = word.rpartition("/")
    among: Iterable[Vertex] = places.landmarks(graph)
    if folder:
        parents = places.look_up(graph, folder)[:_MOST_PARENTS]
        among = (child for parent in parents for child in parent.children)
    elif slash:
        among = graph._roots
    for vertex in among:
        if vertex.name.startswith(start):
            text = vertex.path if slash else places.address(vertex)
            end = "/" if text.startswith("/") and vertex.children else " "
            yield Offer(text + end, vertex.name, "" if vertex.is_up else "down")


def _files(word: str) -> Iterator[Offer]:
    folder, start = os.path.split(os.path.expanduser(word))
    with suppress(OSError, ValueError):
        for name in sorted(os.listdir(folder or ".")):
            if name.startswith(start) and (start or not name.startswith(".")):
                path = os.path.join(folder, name)
                end = "/" if os.path.isdir(path) else " "
                yield Offer(path + end, name + end.strip())


def suggestion(graph: Graph, line: str) -> str | None:
    """The right form of the first word of a line that names no command, choice or vertex."""
    name, *words = line.split() or ["#"]
    if name.startswith("#"):
        return None
    if name not in BY_WORD:
        return places.nearest_word(name, (command.name for command in COMMANDS))
    command = BY_WORD[name]
    for position, word in enumerate(words):
        parameter = _parameter(command, position)
        if parameter is None or _is_right(graph, command, parameter, word):
            continue
        if parameter.kind is Kind.PLACE:
            return places.nearest_place(graph, word)
        return places.nearest_word(word, _choices(parameter))
    return None


def _is_right(graph: Graph, command: Command, parameter: Parameter, word: str) -> bool:
    match parameter.kind:
        case Kind.PLACE if command in BROWSING:
            return word.startswith("-") or bool(places.look_up(graph, word))
        case Kind.PLACE:
            return word in graph
        case Kind.CHOICE:
            return word in parameter.choices
        case Kind.COMMAND:
            return word in BY_WORD
        case _:
            return True

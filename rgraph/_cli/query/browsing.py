"""The commands `ls` and `tree`, which fold the graph as `rgraph show` does."""

from __future__ import annotations

from itertools import chain

from rgraph._cli.query.core import Command, Session
from rgraph._cli.query.places import look_up
from rgraph._cli.query.syntax import Kind, Parameter
from rgraph._errors import FormatError
from rgraph._terms import MAX_DEPTH

_ALL = "-a"


def list_children(session: Session, *words: str) -> None:
    _draw(session, words, depth=1)


def draw_tree(session: Session, *words: str) -> None:
    _draw(session, words, depth=MAX_DEPTH)


def _draw(session: Session, words: tuple[str, ...], depth: int) -> None:
    from rgraph._display.text import Style, tree, wants_colour

    places = [word for word in words if word != _ALL] or ["/"]
    if any(place.startswith("-") for place in places):
        raise FormatError(f"the only flag is {_ALL}")
    graph = session.graph
    # If nothing is found, the graph's own look-up says why.
    found = (look_up(graph, place) or graph._select(place) for place in places)
    vertices = list(dict.fromkeys(chain.from_iterable(found)))
    style = Style(session.interactive and wants_colour(session.out.fileno()), _ALL in words)
    session.out.write(tree(graph, vertices, style, depth) + "\n")


_PLACES = (Parameter("WHERE", Kind.PLACE, optional=True, repeats=True),)

BROWSING = (
    Command(
        "ls",
        (),
        _PLACES,
        list_children,
        "List vertices and their children; -a shortens nothing",
        ("ls", "ls rack1", "ls node3/socket0"),
    ),
    Command(
        "tree",
        (),
        _PLACES,
        draw_tree,
        "Draw all below, with what is down; -a shortens nothing",
        ("tree", "tree node3", "tree -a /cluster0/rack1"),
    ),
)

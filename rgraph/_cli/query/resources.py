"""The commands that look at vertices and change them."""

from __future__ import annotations

from rgraph._base.quoting import quote
from rgraph._cli.query.core import RULE, Session, select_vertices
from rgraph._core import IdSet
from rgraph._errors import ConflictError, FormatError
from rgraph._formats.listings import list_vertices, roots
from rgraph._graph.criteria import evaluate
from rgraph._loading import load


def find(session: Session, expression: str) -> None:
    graph = session.graph
    matches = evaluate(graph, expression)
    vertices = matches.among(graph.find()) if matches.inverted else matches.vertices
    found = list_vertices(graph, vertices, session.subsystem)
    text = session.writer(found, ()) if found.rows else ""
    session.write(text + RULE)
    session.write_line(f'INFO: EXPRESSION="{" ".join(expression.split())}"')
    session.write(RULE)


def attach(session: Session, file: str) -> None:
    graph, other = session.graph, load(file)
    for root in other._roots:
        ours = [vertex.path for vertex in roots(graph, root._subsystem)]
        if ours and root.path not in ours:
            raise ConflictError(f"{quote(file)} starts at {root.path}, and the graph at {ours[0]}")
    graph.attach(other)


def remove(session: Session, where: str, is_path: str = "") -> None:
    if is_path == "true" and not where.startswith("/"):
        raise FormatError(f"{quote(where)} is not a path")
    session.graph.remove(IdSet(where) if is_path == "false" else where)


def set_property(session: Session, where: str, assignment: str) -> None:
    name, _, value = assignment.partition("=")
    if name and value:
        session.graph.set_property(select_vertices(session, where, "Couldn't"), name, value)
    else:
        session.write(
            "Incorrect input format. \nPlease use `set-property <resource> PROPERTY=VALUE`.\n"
        )


def get_property(session: Session, where: str) -> None:
    for vertex in select_vertices(session, where):
        lines = [f"{name}={value}" for name, value in sorted(vertex.properties.items())]
        for line in lines or [f"No properties were found for {vertex.path}."]:
            session.write_line(line)


def remove_property(session: Session, where: str, name: str) -> None:
    session.graph.remove_property(select_vertices(session, where), name)

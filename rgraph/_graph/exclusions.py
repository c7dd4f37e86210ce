"""The clauses of an explanation that say how much of a graph a request rules out."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from rgraph._base.quoting import quote
from rgraph._base.spelling import nearest
from rgraph._core import Hostlist, IdSet
from rgraph._formats.layout import CONTAINMENT
from rgraph._graph.wording import agreeing, listing, plural
from rgraph._requests.constraint_text import constraint_text
from rgraph._requests.resources import all_terms
from rgraph._terms import Constraint

if TYPE_CHECKING:
    from rgraph._core import Query
    from rgraph._graph.graph import Graph

_MOST_REQUIREMENTS = 3  # that a sentence tells of


def exclusions(graph: Graph, query: Query, facts: dict[str, Any]) -> list[str]:
    clauses = []
    if query._subsystem != CONTAINMENT:
        clauses.append(f"it looks only in the subsystem {quote(query._subsystem)}")
    if facts["limited"]:
        clauses.append("it looks only under the vertices that were given")
    if query._constraint is not None:
        clauses.append(_constrained(graph, query._constraint, facts))
    terms = facts.get("terms", ())
    if query._grouping and query._grouping.leader:
        terms += query._grouping.leader._variants[0]
    required = {(term.type, term.requires): None for term in all_terms(terms) if term.requires}
    for type, requirement in islice(required, _MOST_REQUIREMENTS):
        clauses += _required(graph, type, requirement, facts)
    if facts["verdict"] == "impossible":
        shared = {term.type: None for term in all_terms(terms) if term.fraction}
        clauses += [
            f"only a device can be shared, and no {type} is one: a vertex of size 1 inside a node, "
            "with nothing under it but pools"
            for type in shared
            if type in facts["types"] and not graph._has_device(type)
        ]
    return clauses


def _required(
    graph: Graph, type: str, requirement: Constraint, facts: dict[str, Any]
) -> Iterator[str]:
    meeting, total = graph._count_meeting(type, requirement)
    if meeting < total:
        noun, text = agreeing(total, type, plural(type)), constraint_text(requirement)
        clause = f"{meeting or 'none'} of {total} {noun} {agreeing(meeting, 'meets', 'meet')}"
        unknown = [] if meeting else list(_unknown(graph, type, requirement, facts))
        yield f"{clause} {quote(text)}" + (
            f", and there is no {listing(unknown, 'or')}" if unknown else ""
        )


def _constrained(graph: Graph, constraint: Constraint, facts: dict[str, Any]) -> str:
    allowed, nodes = facts["allowed"]
    noun = agreeing(nodes, "node", "nodes")
    clause = f"the constraints allow {allowed or 'none'} of {nodes} {noun}"
    unknown = list(_unknown(graph, None, constraint, facts))
    return f"{clause}, and there is no {listing(unknown, 'or')}" if unknown else clause


def _unknown(
    graph: Graph, type: str | None, constraint: Any, facts: dict[str, Any]
) -> Iterator[str]:
    """The hosts, ranks and properties that a constraint asks for and nothing has.

    It is for the vertices of a type, or with None for the nodes.
    """

    def is_known(wanted: str) -> bool:
        test: Constraint = "property", wanted
        return bool(graph._count_meeting(type, test)[0] if type else graph._count_nodes(test))

    operator, subject = constraint
    if operator in ("and", "or"):
        for operand in subject:
            yield from _unknown(graph, type, operand, facts)
    elif operator == "ranks" and (ranks := IdSet(subject) - graph.ranks):
        yield f"rank {ranks}"
    elif operator == "hosts":
        hosts = [host for host in subject[:1000] if Hostlist([host]) not in graph]
        if hosts:
            yield f"host {Hostlist(hosts)}"
    elif operator in ("property", "compare"):
        wanted = subject if operator == "property" else subject[0]
        if not is_known(wanted):
            name, equals, value = wanted.partition("=")
            meant = (nearest(name, sorted(facts["properties"])) or name) + equals + value
            hint = f" (did you mean {quote(meant)}?)" if meant != wanted and is_known(meant) else ""
            yield f"{type or 'node'} with the property {quote(wanted)}{hint}"

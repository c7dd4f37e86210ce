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
        verb = agreeing(meeting, "meets", "meet")
        clause = f"{meeting or 'none'} of {total} {noun} {verb} {quote(text)}"
        if meeting:
            yield clause
        elif requirement[0] == "property":  # to add that none has it would say the same again
            yield clause + _hint(graph, type, requirement[1], facts)
        else:
            yield _with_unknown(clause, _unknown(graph, type, requirement, facts))


def _constrained(graph: Graph, constraint: Constraint, facts: dict[str, Any]) -> str:
    allowed, nodes = facts["allowed"]
    noun = agreeing(nodes, "node", "nodes")
    clause = f"the constraints allow {allowed or 'none'} of {nodes} {noun}"
    return _with_unknown(clause, _unknown(graph, None, constraint, facts))


def _with_unknown(clause: str, unknown: Iterator[str]) -> str:
    names = list(unknown)
    return f"{clause}, and there is no {listing(names, 'or')}" if names else clause


def _unknown(
    graph: Graph, type: str | None, constraint: Any, facts: dict[str, Any]
) -> Iterator[str]:
    """The hosts, ranks and properties that a constraint asks for and nothing has.

    It is for the vertices of a type, or with None for the nodes.
    """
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
        if not _is_known(graph, type, wanted):
            hint = _hint(graph, type, wanted, facts)
            yield f"{type or 'node'} with the property {quote(wanted)}{hint}"


def _is_known(graph: Graph, type: str | None, property: str) -> bool:
    test: Constraint = "property", property
    return bool(graph._count_meeting(type, test)[0] if type else graph._count_nodes(test))


def _hint(graph: Graph, type: str | None, wanted: str, facts: dict[str, Any]) -> str:
    """What may have been meant by a property that no vertex of a type, or no node, has."""
    name, equals, value = wanted.partition("=")
    meant = (nearest(name, sorted(facts["properties"])) or name) + equals + value
    if meant != wanted and _is_known(graph, type, meant):
        return f" (did you mean {quote(meant)}?)"
    if name in facts["properties"]:
        asked = {term.type for term in all_terms(facts.get("terms", ()))}
        for other in sorted(asked.intersection(facts["types"])):
            if _is_known(graph, other, wanted):
                return f" (a {other} has it: put `requires` on the {other})"
    return ""

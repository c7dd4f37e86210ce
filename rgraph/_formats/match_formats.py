"""The formats of resource-query's `-F`, spelled as it spells them. Each ends with a newline."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from json import dumps
from typing import TypeAlias

from rgraph._base.quoting import printable
from rgraph._core import Allocation, Vertex
from rgraph._documents.fields import as_choice
from rgraph._formats.jgf.writer import SHORTHAND, Row, children_first, outline_to_jgf
from rgraph._formats.layout import default_name
from rgraph._formats.listings import Listing, job_outline
from rgraph._requests.resources import SLOT_TYPES
from rgraph._terms import Term

Resources: TypeAlias = Allocation | Listing
Terms: TypeAlias = tuple[Term, ...]
Writer: TypeAlias = Callable[[Resources, Terms], str]
"""The terms are those of the request that was matched, if any. JGF repeats their labels."""


def simple(resources: Resources, _: Terms) -> str:
    return "".join(_tree(resources, "x", "s"))


def pretty_simple(resources: Resources, _: Terms) -> str:
    return "".join(reversed(_tree(resources, "exclusive", "shared")))


def _tree(resources: Resources, held: str, shared: str) -> list[str]:
    return [
        f"      {'---' * (depth + 1)}{_name(vertex)}[{amount}:{held if exclusive else shared}]\n"
        for (vertex, depth, amount, exclusive), _ in children_first(_outline(resources))
    ]


def _outline(resources: Resources) -> list[Row]:
    return resources.rows if isinstance(resources, Listing) else job_outline(resources)


def _name(vertex: Vertex) -> str:
    name = vertex.name if vertex._shows_name else default_name(vertex._basename, vertex.id)
    return printable(name, whole=True)


def _json_line(text: str) -> str:
    """JSON may have some control characters as they are, and a terminal would obey them."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else dumps(c)[1:-1] for c in text)
    return f"{text}\n"


def jgf(resources: Resources, terms: Terms, *, shorthand: bool, units: bool) -> str:
    full = _outline(resources)
    # Shorthand says that a job has all that is below a vertex, which is not so of a fraction.
    shorthand = shorthand and not any(type(row[2]) is float for row in full)
    short = list(_down_to_exclusive(full)) if shorthand else full
    job = resources.job if isinstance(resources, Listing) else resources
    outline = full if job is None else short
    document = outline_to_jgf(outline, resources._subsystem, job)
    labels = dict(_labels(outline, terms))
    vertices = (row[0] for row, _ in children_first(outline))
    for vertex, node in zip(vertices, document["graph"]["nodes"], strict=True):
        metadata = node["metadata"]
        if not vertex._shows_name:
            metadata.pop("name", None)
        if not units:
            metadata.pop("unit", None)
        if vertex in labels:
            metadata["ephemeral"] = {"label": labels[vertex]}
    if len(short) < len(full):
        document["writer"] = SHORTHAND
    return _json_line(dumps(document, ensure_ascii=False))


def _labels(outline: list[Row], terms: Terms) -> Iterator[tuple[Vertex, str]]:
    """A vertex answers to the first term of its type under the one that its ancestor answers to."""
    open_terms = [terms]  # by depth
    for vertex, depth, _, _ in outline:
        inner = open_terms[depth]
        for term in _without_slots(inner):
            if term.type == vertex.type:
                inner = term.children
                if term.label is not None:
                    yield vertex, term.label
                break
        open_terms[depth + 1 :] = [inner]


def _without_slots(terms: Terms) -> Iterator[Term]:
    """Each slot is replaced by its members."""
    for term in terms:
        yield from _without_slots(term.children) if term.type in SLOT_TYPES else (term,)


def _down_to_exclusive(outline: list[Row]) -> Iterator[Row]:
    held_at = None
    for row in outline:
        _, depth, _, exclusive = row
        if held_at is None or depth <= held_at:
            held_at = depth if exclusive else None
            yield row


def rlite(resources: Resources, _: Terms) -> str:
    return resources._r_lite_text()


def rv1(resources: Resources, terms: Terms, *, shorthand: bool, units: bool) -> str:
    return resources._r_text(jgf(resources, terms, shorthand=shorthand, units=units).rstrip())


def rv1_nosched(resources: Resources, _: Terms) -> str:
    return resources._r_text()


def writers(*, units: bool = True) -> dict[str, Writer]:
    return {
        "simple": simple,
        "pretty_simple": pretty_simple,
        "jgf": partial(jgf, shorthand=False, units=units),
        "jgf_shorthand": partial(jgf, shorthand=True, units=units),
        "rlite": rlite,
        "rv1": partial(rv1, shorthand=False, units=units),
        "rv1_nosched": rv1_nosched,
        "rv1_shorthand": partial(rv1, shorthand=True, units=units),
    }


def allocation_to_text(allocation: Allocation, format: object) -> str:
    known = writers()
    return known[as_choice(format, known, "format")](allocation, ())

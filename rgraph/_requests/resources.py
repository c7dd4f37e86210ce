"""What the vertices of an RFC 14 resources list may be, in a shape or in a jobspec."""

from collections.abc import Iterator

from rgraph._terms import Term

SLOT_TYPES = ("slot", "xor_slot")

OPTIONS = ("exclusive", "unit", "label", "id", "fraction", "requires")
"""A vertex's keys, besides `type`, `count` and `with`."""


def all_terms(terms: tuple[Term, ...]) -> Iterator[Term]:
    """These and all below them, parents first."""
    for term in terms:
        yield term
        if term.children:
            yield from all_terms(term.children)

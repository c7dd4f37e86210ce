"""One vertex of an RFC 14 resources list, whether it was written in a shape or in a jobspec."""

from collections.abc import Iterator, Mapping
from typing import Any

from rgraph._documents.fields import as_flag, as_text, mismatch
from rgraph._errors import FormatError
from rgraph._requests.counts import compile_count
from rgraph._terms import Term

SLOT_TYPES = ("slot", "xor_slot")

OPTIONS = ("exclusive", "unit", "label", "id")
"""A vertex's keys, besides `type`, `count` and `with`."""


def compile_resource(resource: Mapping[str, Any], children: tuple[Term, ...], place: str) -> Term:
    """The term for a vertex whose keys are all known. `place` goes before a key's name."""
    type = as_text(resource["type"], f"{place}type")
    if not type:
        raise mismatch(f"{place}type", "a name", type)
    if "id" in resource:
        raise FormatError(f"{place}id: not supported; use a hostlist or ranks constraint")
    for key in ("unit", "label"):
        if key in resource:
            as_text(resource[key], f"{place}{key}")
    if type in SLOT_TYPES and not children:
        raise FormatError(f"{place}type: a slot needs resources under it")
    if type in SLOT_TYPES and "label" not in resource:
        raise FormatError(f"{place}label: a slot needs one")
    exclusive = None
    if "exclusive" in resource:
        exclusive = as_flag(resource["exclusive"], f"{place}exclusive")
    count = compile_count(resource["count"], f"{place}count")
    label = None if type in SLOT_TYPES else resource.get("label")
    return Term(type, count, exclusive, children, label=label, unit=resource.get("unit"))


def all_terms(terms: tuple[Term, ...]) -> Iterator[Term]:
    """These and all below them, parents first."""
    for term in terms:
        yield term
        if term.children:
            yield from all_terms(term.children)

"""Requests that can be met in more than one way: `xor_slot`s, and flexible sibling slots."""

from collections.abc import Iterable, Iterator
from itertools import islice, product

from rgraph._errors import FormatError
from rgraph._requests.counts import ONE
from rgraph._requests.jobspecs import has_choice
from rgraph._terms import Term

MAX_VARIANTS = 256


def variants(terms: tuple[Term, ...], flexible: bool) -> tuple[tuple[Term, ...], ...]:
    """The request with each choice among sibling `xor_slot`s made, the most preferred first."""
    found = _choices(terms)
    return _few(each for one in found for each in _choices(_mix_slots(one))) if flexible else found


def _few(ways: Iterable[tuple[Term, ...]]) -> tuple[tuple[Term, ...], ...]:
    found = tuple(islice(ways, MAX_VARIANTS + 1))
    if len(found) > MAX_VARIANTS:
        raise FormatError(f"its slots can be chosen in more than {MAX_VARIANTS} ways")
    return found


def _choices(terms: tuple[Term, ...]) -> tuple[tuple[Term, ...], ...]:
    if not has_choice(terms):
        return (terms,)
    places: list[list[Term]] = []
    exclusive_or: list[Term] = []  # stands where the first of them does
    for term in terms:
        if term.type != "xor_slot":
            places.append(list(_versions(term)))
        else:
            if not exclusive_or:
                places.append(exclusive_or)
            exclusive_or += _versions(term._replace(type="slot"))
    return _few(product(*places))


def _versions(term: Term) -> Iterator[Term]:
    for children in _choices(term.children):
        yield term if children == term.children else term._replace(children=children)


def _mix_slots(terms: tuple[Term, ...]) -> tuple[Term, ...]:
    """Make sibling slots the forms of one slot, with the count of the last, as Fluxion does.

    A mix is worked out type by type, so can overlook that one form's resources contain another's.
    Each form alone is therefore tried after it.
    """
    terms = tuple(term._replace(children=_mix_slots(term.children)) for term in terms)
    slots = [term for term in terms if term.type == "slot"]
    if len(slots) < 2:
        return terms
    forms = tuple(slot._replace(amount=ONE) for slot in slots)
    mixed = Term("xor_slot", slots[-1].amount, None, forms, mixed=True)
    alone = (form._replace(type="xor_slot", amount=mixed.amount) for form in forms)
    return (*(term for term in terms if term.type != "slot"), mixed, *alone)

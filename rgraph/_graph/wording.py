"""The phrases that explanations are made of."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from itertools import islice

from rgraph._requests.constraint_text import constraint_text
from rgraph._terms import BYTE_UNITS, WHOLE_DEVICE, Term

_MOST_NAMED = 4  # jobs or outages in a sentence
_MOST_TERMS = 8


class Words:
    """Puts terms into words, calling their leaves free or working as a verdict counts them."""

    def __init__(self, verdict: str, pooled: Collection[str]) -> None:
        self._state = {"busy": "free ", "down": "working "}.get(verdict, "")
        self._pooled = pooled

    def terms(self, terms: Sequence[Term]) -> str:
        """Siblings. Brackets show where a term's children end, if another term follows."""
        texts = [self.term(term, bracketed=True) for term in terms[:-1]]
        return listing([*texts, self.term(terms[-1])], most=_MOST_TERMS)

    def term(self, term: Term, *, idle: bool = False, bracketed: bool = False) -> str:
        count = term.amount.low
        if term.type == "slot":
            members = self.terms(term.children)
            if term.mixed:
                members = ", or ".join(map(self.term, term.children))
            if count == 1:
                return members
            return f"{count} slots (of {members})" if bracketed else f"{count} slots of {members}"
        state = "idle " if idle else "" if term.children else self._state
        text = (
            self.fractions(term)
            if term.fraction
            else self._counted(count, state, term.type, term.unit)
        )
        if term.requires:
            text += f" ({constraint_text(term.requires)})"
        if not term.children:
            return text
        inside = f"with {self.terms(term.children)}"
        return f"{text} ({inside})" if bracketed else f"{text} {inside}"

    def fractions(self, term: Term) -> str:
        """Such as "0.5 of 1 gpu". A device need not be free to have room for one."""
        state, count = self._state.replace("free ", ""), term.amount.low
        devices = self._counted(count, state, term.type, unit=None)
        return f"{term.fraction / WHOLE_DEVICE} {'each ' if count > 1 else ''}of {devices}"

    def amount(self, count: int, type: str, unit: str | None = None) -> str:
        return self._counted(count, self._state, type, unit)

    def _counted(self, count: int, state: str, type: str, unit: str | None) -> str:
        if unit in BYTE_UNITS:
            return f"{count} {unit} of {state}{type}"
        if type in self._pooled:
            return f"{count} {state}{agreeing(count, 'unit', 'units')} of {type}"
        return f"{count} {state}{agreeing(count, type, plural(type))}"


def agreeing(count: int, one: str, many: str) -> str:
    return many if count > 1 else one


def listing(items: Sequence[str], joint: str = "and", most: int = _MOST_NAMED) -> str:
    return lazy_listing(items, len(items), joint, most)


def lazy_listing(
    items: Iterable[str], count: int, joint: str = "and", most: int = _MOST_NAMED
) -> str:
    """A listing of `count` items that reads only those that it shows."""
    if count > most:
        *others, last = *islice(items, most - 1), f"{count - most + 1} more"
    else:
        *others, last = islice(items, count)
    return f"{', '.join(others)} {joint} {last}" if others else last


def there_are(count: int) -> str:
    return f"there {'is' if count == 1 else 'are'} {count or 'none'}"


def seconds(count: float) -> str:
    return f"{count:.15g} {'second' if count == 1 else 'seconds'}"


def plural(noun: str) -> str:
    if noun.endswith(("s", "y")) or not noun[-1].isalpha():
        return noun
    return noun + ("es" if noun.endswith(("ch", "sh", "x")) else "s")

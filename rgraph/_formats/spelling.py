"""Where unknown words are allowed, finds those that were surely meant as known ones."""

from collections.abc import Collection, Iterable

from rgraph._base.quoting import quote
from rgraph._errors import FormatError


def refuse_near_misses(words: Iterable[object], known: Collection[str], place: str) -> None:
    """A near miss differs from a known word only by case, or by a final `s`."""
    meanings = {_stem(word): word for word in known}
    for word in words:
        if isinstance(word, str) and word not in known and _stem(word) in meanings:
            meant = meanings[_stem(word)]
            raise FormatError(f"{place}: {quote(word)} is unknown; did you mean {meant!r}?")


def _stem(word: str) -> str:
    return word.lower().removesuffix("s")

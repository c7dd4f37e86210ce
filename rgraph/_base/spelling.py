"""Where unknown words are allowed, finds those that were surely meant as known ones."""

from collections.abc import Collection, Iterable

from rgraph._base.quoting import quote
from rgraph._errors import FormatError


def nearest(word: str, known: Iterable[str], *, typos: bool = True) -> str | None:
    """The known word that this one is, or is a near miss of. Of equally near ones, the first.

    A near miss differs by case or a plural's ending. With `typos`, it may also have a letter
    added, dropped, changed or swapped with the next: once if the known word has four letters or
    more, and twice from eight. Shorter words are too like each other, as `cpu` is like `gpu`.
    """
    best, fewest = None, 3
    for name in known:
        if name == word:
            return name
        allowed = min(len(name) // 4, 2) if typos else 0
        found = _typos(word.lower(), name.lower(), allowed)
        if found <= allowed and found < fewest:
            best, fewest = name, found
    return best


def suggestion(word: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the near name on offer, or nothing."""
    meant = nearest(word, known) if isinstance(word, str) else None
    return "" if meant is None else f"; did you mean {meant!r}?"


def refuse_near_misses(
    words: Iterable[object], known: Collection[str], place: str, *, typos: bool = False
) -> None:
    for word in words:
        meant = nearest(word, known, typos=typos) if isinstance(word, str) else None
        if meant not in (None, word):
            raise FormatError(f"{place}: {quote(word)} is unknown; did you mean {meant!r}?")


def _typos(word: str, name: str, allowed: int) -> int:
    """How many there are, or `allowed + 1` if that is fewer."""
    if word in _plurals(name) or name in _plurals(word):
        return 0
    forms = (word, name), (word.removesuffix("s"), name.removesuffix("s"))
    counts = (n for n in range(allowed + 1) if any(_within(*pair, n) for pair in forms))
    return next(counts, allowed + 1)


def _plurals(word: str) -> tuple[str, ...]:
    if word.endswith("y"):
        return word + "s", word[:-1] + "ies"
    return word + "s", word + "es"


def _within(a: str, b: str, edits: int) -> bool:
    if not edits or abs(len(a) - len(b)) > edits:
        return a == b
    same = next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), None)
    if same is None:
        return True
    a, b = a[same:], b[same:]
    rests = [(a[1:], b), (a, b[1:]), (a[1:], b[1:])]
    if a[:2] == b[:2][::-1]:
        rests.append((a[2:], b[2:]))
    return any(_within(*rest, edits - 1) for rest in rests)

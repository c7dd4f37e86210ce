"""A sorted set of words that is kept as one text, as a property's value has to be."""

from bisect import bisect_left
from collections.abc import Mapping


def with_words(text: str, changes: Mapping[str, bool]) -> str:
    """Add the words that map to True, and take out the others.

    It never splits the text, which would make 1,000 changes one by one cost 1,000 times 1,000.
    """
    text = f" {text.strip()} " if text.strip() else " "

    def word_at(index: int) -> str:
        return text[text.rfind(" ", 0, index + 1) + 1 : text.find(" ", index + 1)]

    for word, is_wanted in changes.items():
        if not is_wanted:
            text = text.replace(f" {word} ", " ", 1)
        elif f" {word} " not in text:
            at = text.find(" ", bisect_left(range(len(text) - 1), word, key=word_at))
            text = f"{text[:at]} {word}{text[at:]}"
    return text.strip()

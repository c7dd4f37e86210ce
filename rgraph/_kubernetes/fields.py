"""Checked access to the fields of an API object, where one that is missing or null is empty.

`place` is the parent's, and is empty or ends in a dot.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from rgraph._errors import FormatError
from rgraph._quoting import quote
from rgraph._requests.fields import as_list, as_mapping, mismatch

Fields: TypeAlias = Mapping[str, Any]


def mapping_at(parent: Fields, key: str, place: str) -> Fields:
    value = parent.get(key)
    if type(value) is dict:
        return value
    return {} if value is None else as_mapping(value, place + key)


def list_at(parent: Fields, key: str, place: str) -> Sequence[Any]:
    value = parent.get(key)
    if type(value) is list:
        return value
    return () if value is None else as_list(value, place + key)


def mappings_at(parent: Fields, key: str, place: str) -> list[tuple[Fields, str]]:
    """The mappings in a list, each with its place."""
    found = []
    if parent.get(key) is not None:
        for index, item in enumerate(list_at(parent, key, place)):
            here = f"{place}{key}[{index}]."
            found.append((item if type(item) is dict else as_mapping(item, here[:-1]), here))
    return found


def text_at(parent: Fields, key: str, place: str) -> str:
    value = parent.get(key)
    if type(value) is str and value.isascii():
        return value
    return "" if value is None else as_unicode(value, place + key)


def labels_at(parent: Fields, key: str, place: str) -> dict[str, str]:
    labels, here = dict(mapping_at(parent, key, place)), place + key
    try:  # all at once, which takes a fifth of the time
        as_unicode("".join(labels), here)
        as_segment("".join(labels.values()), here)
    except (TypeError, FormatError):
        for label, value in labels.items():
            as_segment(value, f"{here}.{shown(as_unicode(label, here))}")
    return labels


def as_unicode(value: object, place: str) -> str:
    """Text that a graph can hold. JSON can spell half of a surrogate pair, which it can't."""
    if isinstance(value, str) and (
        value.isascii() or value == value.encode(errors="replace").decode()
    ):
        return value
    raise mismatch(place, "text", value)


def as_segment(value: object, place: str) -> str:
    """A name or a label's value, either of which may become part of a path."""
    text = value if type(value) is str and value.isascii() else as_unicode(value, place)
    if "/" in text:
        raise mismatch(place, "text with no '/'", value)
    return text


def shown(name: str) -> str:
    """A key or a name, as part of a place."""
    return name if name.isprintable() and 0 < len(name) <= 120 else quote(name)


def read_identity(item: Fields) -> tuple[str, str, int | None]:
    """An object's name and uid, and its resourceVersion if that is a number."""
    metadata = mapping_at(item, "metadata", "")
    if not (name := metadata.get("name")):
        raise mismatch("metadata.name", "a name", name)
    version = text_at(metadata, "resourceVersion", "metadata.")
    return (
        as_segment(name, "metadata.name"),
        text_at(metadata, "uid", "metadata."),
        int(version) if version.isdecimal() and len(version) <= 40 else None,
    )

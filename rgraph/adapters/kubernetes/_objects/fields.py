"""The fields that every API object has: its name, version and labels."""

from rgraph._base.quoting import printable
from rgraph._documents.fields import Fields, as_unicode, list_at, mapping_at, mismatch, text_at
from rgraph._errors import FormatError


def labels_at(parent: Fields, key: str, place: str) -> dict[str, str]:
    labels, here = dict(mapping_at(parent, key, place)), place + key
    try:  # all at once, which takes a fifth of the time
        as_unicode("".join(labels), here)
        as_segment("".join(labels.values()), here)
    except (TypeError, FormatError):
        for label, value in labels.items():
            as_segment(value, f"{here}.{printable(as_unicode(label, here))}")
    return labels


def texts_at(parent: Fields, key: str, place: str) -> list[str]:
    return [as_unicode(value, place + key) for value in list_at(parent, key, place)]


def integer_at(parent: Fields, key: str, place: str, least: int, most: int = 2**31 - 1) -> int:
    """If it is missing, the allowed value that is nearest to 0."""
    if (value := parent.get(key)) is None:
        return max(least, 0)
    if type(value) is not int or not least <= value <= most:
        raise mismatch(place + key, f"an integer from {least} to {most}", value)
    return value


def as_segment(value: object, place: str) -> str:
    """A name or a label's value, either of which may become part of a path."""
    text = value if type(value) is str and value.isascii() else as_unicode(value, place)
    if "/" in text:
        raise mismatch(place, "text with no '/'", value)
    return text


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

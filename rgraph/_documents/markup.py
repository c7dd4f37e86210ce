"""XML: from a document to a tree of elements that know their lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple, NoReturn
from xml.parsers import expat

from rgraph._base.quoting import quote
from rgraph._documents import Document
from rgraph._documents.fields import mismatch
from rgraph._errors import FormatError
from rgraph._terms import MAX_DEPTH


class Element(NamedTuple):
    tag: str
    """Without its namespace's prefix."""
    attributes: dict[str, str]
    line: int
    children: list[Element]
    chunks: list[str]

    @property
    def text(self) -> str:
        return "".join(self.chunks)

    @property
    def place(self) -> str:
        """What to call it in a message."""
        id = self.attributes.get("id")
        return f"line {self.line}: {self.tag}" + ("" if id is None else f" {quote(id)}")

    def each(self, tag: str) -> Iterator[Element]:
        return (child for child in self.children if child.tag == tag)

    def required(self, attribute: str) -> str:
        if attribute not in self.attributes:
            raise FormatError(f"{self.place}: the attribute {attribute!r} is missing")
        return self.attributes[attribute]


def parse_xml(document: Document) -> Element:
    """A DOCTYPE is never fetched, and may declare nothing that would expand."""
    parser = expat.ParserCreate("utf-8")
    open_elements = [Element("", {}, 0, [], [])]

    def refuse(problem: str) -> NoReturn:
        line, column = parser.CurrentLineNumber, parser.CurrentColumnNumber + 1
        raise FormatError(f"{document.name}:{line}:{column}: {problem}")

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(open_elements) > MAX_DEPTH:
            refuse(f"elements are nested over {MAX_DEPTH} deep")
        element = Element(tag.rpartition(":")[2], attributes, parser.CurrentLineNumber, [], [])
        open_elements[-1].children.append(element)
        open_elements.append(element)

    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: open_elements.pop()
    parser.CharacterDataHandler = lambda text: open_elements[-1].chunks.append(text)
    parser.EntityDeclHandler = lambda name, *_: refuse(f"the entity {quote(name)} is not allowed")
    parser.SkippedEntityHandler = lambda name, _: refuse(f"the entity {quote(name)} is unknown")
    parser.AttlistDeclHandler = lambda *_: refuse("an ATTLIST is not allowed")
    try:
        parser.Parse(document.data, True)
    except expat.ExpatError as error:
        problem = expat.ErrorString(error.code)
        refuse("it ends early" if problem in _CUT_SHORT else f"bad XML: {problem}")
    return open_elements[0].children[0]


_CUT_SHORT = (expat.errors.XML_ERROR_NO_ELEMENTS, expat.errors.XML_ERROR_UNCLOSED_TOKEN)


def as_integer(text: str, place: str, low: int | None = None) -> int:
    if not re.fullmatch(r"[-+]?[0-9]{1,19}", text.strip()):
        raise mismatch(place, "an integer of up to 19 digits", text)
    if low is not None and int(text) < low:
        raise mismatch(place, f"{low} or more", int(text))
    return int(text)

"""Shapes (RFC 46), such as `node=2/[core=8;gpu]`: reading them, and writing terms as one."""

import re
from typing import Any, TypeAlias

from rgraph._base.quoting import quote
from rgraph._base.spelling import suggestion
from rgraph._documents.fields import as_text
from rgraph._errors import FormatError
from rgraph._requests.budget import Budget
from rgraph._requests.counts import ONE, count_text
from rgraph._requests.jobspecs import compile_resource
from rgraph._requests.resources import OPTIONS, SLOT_TYPES, all_terms
from rgraph._terms import Term

Resource: TypeAlias = dict[str, Any]

_BARE = re.compile(r"""[^\s\x00-\x1f\[\]{};/=,:"']+""")
# A count is one token with its `=`, because it may hold commas, colons and brackets. Closing marks
# are optional here, so that a missing one is not searched for again from every later opening.
_TOKEN = re.compile(rf'=\s*(?:\[[^\]]*\]?|[^\s\[\]{{}};/]*)|"(?:[^"\\]|\\.)*+"?|{_BARE.pattern}|\S')


def parse_shape(text: str) -> list[Resource]:
    """A shape's RFC 14 resources list. A fixed count is an int, and any other stays text."""
    return _Parser(text).shape()[0]


def compile_shape(text: str) -> tuple[Term, ...]:
    """A shape as a request. One with no slot holds its leaves."""
    terms = _Parser(text).shape()[1]
    if any(term.type in SLOT_TYPES for term in all_terms(terms)):
        return terms
    terms = _holding_leaves(terms)
    if any(term.children for term in terms):
        return terms
    return (Term("slot", ONE, None, terms, implied=True),)


def shape_of(terms: tuple[Term, ...]) -> str:
    """Terms as a shape, without their labels or what `compile_shape` would add."""
    if len(terms) == 1 and terms[0].implied:
        terms = terms[0].children
    leaves_held = all(
        term.type not in SLOT_TYPES and (term.children or term.exclusive is not None)
        for term in all_terms(terms)
    )
    return _write(terms, leaves_held)


def _holding_leaves(terms: tuple[Term, ...]) -> tuple[Term, ...]:
    return tuple(
        term._replace(children=_holding_leaves(term.children))
        if term.children
        else term._replace(exclusive=term.exclusive is not False)
        for term in terms
    )


def _write(terms: tuple[Term, ...], leaves_held: bool) -> str:
    vertices = []
    for term in terms:
        text = _word(term.type)
        if term.amount != ONE:
            text += f"={count_text(term.amount)}"
        options = []
        if term.exclusive is False or (term.exclusive and (term.children or not leaves_held)):
            options.append("x" if term.exclusive else "-x")
        if term.unit is not None:
            options.append(f"unit:{_word(term.unit)}")
        if options:
            label = "default," if term.type in SLOT_TYPES else ""
            text += f"{{{label}{','.join(options)}}}"
        vertices.append(f"{text}/{_write(term.children, leaves_held)}" if term.children else text)
    return vertices[0] if len(vertices) == 1 else f"[{';'.join(vertices)}]"


def _word(text: str) -> str:
    if _BARE.fullmatch(text) and text.isprintable() and text not in ("true", "false"):
        return text
    import json

    return json.dumps(text)


class _Parser:
    """Recursive descent. Each vertex is compiled as it is read, so that an error has a column."""

    def __init__(self, text: str) -> None:
        self.text = as_text(text, "shape")
        self.tokens: list[str] = [*_TOKEN.findall(self.text), ""]
        self.at = 0
        self.budget = Budget("resources")

    def shape(self) -> tuple[list[Resource], tuple[Term, ...]]:
        try:
            level = self.level(1)
            if self.tokens[self.at]:
                raise self.expected("the end (siblings go in brackets: [a;b])")
        except FormatError as error:
            starts = [*(token.start() for token in _TOKEN.finditer(self.text)), len(self.text)]
            place = f"shape {quote(self.text)}, column {starts[self.at] + 1}"
            raise FormatError(f"{place}: {error}") from None
        return level

    def level(self, depth: int) -> tuple[list[Resource], tuple[Term, ...]]:
        bracketed = self.take("[")
        resources, terms = [], []
        while True:
            resource, term = self.vertex(depth)
            resources.append(resource)
            terms.append(term)
            if not bracketed or self.take("]"):
                return resources, tuple(terms)
            if not self.take(";"):
                raise self.expected("';' or ']'")

    def vertex(self, depth: int) -> tuple[Resource, Term]:
        self.budget.spend(depth)
        start = self.at
        resource: Resource = {"type": self.word("a type"), "count": 1}
        if self.tokens[self.at].startswith("="):
            resource["count"] = self.tokens[self.at][1:].strip()
            self.at += 1
        if self.take("{") and not self.take("}"):
            self.options(resource)
        if resource["type"] in SLOT_TYPES:
            resource.setdefault("label", "default")
        children: tuple[Term, ...] = ()
        if self.take("/"):
            resource["with"], children = self.level(depth + 1)
        try:
            term = compile_resource(resource, children)
        except FormatError:
            self.at = start
            raise
        if term.amount.low == term.amount.high:
            resource["count"] = term.amount.low
        return resource, term

    def options(self, resource: Resource) -> None:
        if resource["type"] not in SLOT_TYPES:
            self.option(resource)
        elif self.tokens[self.at].startswith(("+", "-")) or self.peek() == ":":
            raise self.expected("the slot's label first")
        else:
            resource["label"] = self.word("the slot's label")
        while not self.take("}"):
            if not self.take(","):
                raise self.expected("',' or '}'")
            self.option(resource)

    def option(self, resource: Resource) -> None:
        start = self.at
        key = self.word("a key")
        value: str | bool = not key.startswith("-")
        if self.take(":"):
            token = self.tokens[self.at]
            value = {"true": True, "false": False}.get(token, self.word("a value"))
        elif key.startswith(("+", "-")):
            key = key[1:] or self.word("a key")
        key = "exclusive" if key == "x" else key
        if key not in OPTIONS or key in resource:
            self.at = start
            if key in OPTIONS:
                raise FormatError(f"repeated key {quote(key)}")
            raise FormatError(f"unknown key {quote(key)}{suggestion(key, OPTIONS)}")
        resource[key] = value

    def word(self, what: str) -> str:
        word = self.tokens[self.at]
        if word.startswith('"'):
            import json

            try:
                word = json.loads(word)
            except ValueError:
                raise self.expected("a JSON string") from None
        elif not _BARE.match(word):
            raise self.expected(what)
        self.at += 1
        return word

    def peek(self) -> str:
        """The token after the current one."""
        return self.tokens[min(self.at + 1, len(self.tokens) - 1)]

    def take(self, token: str) -> bool:
        found = self.tokens[self.at] == token
        self.at += found
        return found

    def expected(self, what: str) -> FormatError:
        token = self.tokens[self.at]
        return FormatError(f"expected {what}, not {quote(token) if token else 'the end'}")

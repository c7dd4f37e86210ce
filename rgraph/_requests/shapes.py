"""Shapes (RFC 46), such as `node=2/[core=8;gpu]`: reading them, and writing terms as one."""

import re
from collections.abc import Container
from typing import Any, TypeAlias

from rgraph._base.quoting import quote
from rgraph._base.spelling import suggestion
from rgraph._documents.fields import as_text
from rgraph._errors import FormatError
from rgraph._requests.budget import Budget
from rgraph._requests.counts import ONE, count_text
from rgraph._requests.device_fractions import fraction_text, read_decimal_count
from rgraph._requests.jobspecs import Reading, compile_resource
from rgraph._requests.resources import OPTIONS, SLOT_TYPES, all_terms
from rgraph._terms import DEFAULT_LABEL, Term

Resource: TypeAlias = dict[str, Any]

_BARE = re.compile(r"""[^\s\x00-\x1f\[\]{};/=,:"']+""")
_PLAIN_COUNT = re.compile("[1-9][0-9]{0,17}")  # these skip the general reader, to save 1.5 µs
# A count is one token with its `=`, because it may hold commas, colons and brackets. So is an
# unquoted `requires` with its key, up to a comma or brace outside brackets and quotes. Closing
# marks are optional here, so that a missing one is not searched for again from every later opening.
_COUNT = r"=\s*(?:\[[^\]]*\]?|[^\s\[\]{};/]*)"
_REQUIRES = r"""requires\s*+:\s*+(?!")(?:[^,}\['"]++|\[[^\]}]*+\]?|'[^']*+'?|"[^"]*+"?)*+"""
_TOKEN = re.compile(rf'{_COUNT}|"(?:[^"\\]|\\.)*+"?|{_REQUIRES}|{_BARE.pattern}|\S')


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


def shape_of(terms: tuple[Term, ...], *, labels: bool = False) -> str:
    """Terms as a shape, without what `compile_shape` would add.

    Unless `labels` is set, only slots have theirs, and only if that tells some of them apart.
    """
    if len(terms) == 1 and terms[0].implied:
        terms = terms[0].children
    every = list(all_terms(terms))
    slot_labels = {term.label for term in every if term.type in SLOT_TYPES}
    leaves_held = not slot_labels and all(
        term.children or term.fraction or term.exclusive is not None for term in every
    )
    if labels:
        return _write(terms, leaves_held, {term.type for term in every})
    return _write(terms, leaves_held, SLOT_TYPES if len(slot_labels) > 1 else ())


def _holding_leaves(terms: tuple[Term, ...]) -> tuple[Term, ...]:
    """A fraction is always held, and never exclusive."""
    return tuple(
        term._replace(children=_holding_leaves(term.children))
        if term.children
        else term._replace(exclusive=None if term.fraction else term.exclusive is not False)
        for term in terms
    )


def _write(terms: tuple[Term, ...], leaves_held: bool, labelled: Container[str]) -> str:
    """`labelled` has the types whose labels are shown."""
    vertices = []
    for term in terms:
        text = _word(term.type)
        if term.amount != ONE:
            text += f"={count_text(term.amount)}"
        elif term.fraction:
            text += f"={fraction_text(term.fraction)}"
        if options := _options(term, leaves_held, term.label if term.type in labelled else None):
            text += f"{{{','.join(options)}}}"
        if term.children:
            text += f"/{_write(term.children, leaves_held, labelled)}"
        vertices.append(text)
    return vertices[0] if len(vertices) == 1 else f"[{';'.join(vertices)}]"


def _options(term: Term, leaves_held: bool, label: str | None) -> list[str]:
    options = []
    if term.exclusive is False or (term.exclusive and (term.children or not leaves_held)):
        options.append("x" if term.exclusive else "-x")
    if term.unit is not None:
        options.append(f"unit:{_word(term.unit)}")
    if term.fraction and term.amount != ONE:
        options.append(f"fraction:{fraction_text(term.fraction)}")
    if term.requires is not None:
        from rgraph._requests.constraint_text import constraint_text

        options.append(f"requires:{_word(constraint_text(term.requires))}")
    if term.type not in SLOT_TYPES:
        return options if label is None else [*options, f"label:{_word(label)}"]
    if label is None:
        return options and [DEFAULT_LABEL, *options]
    return [_string(label) if label.startswith(("+", "-")) else _word(label), *options]


def _word(text: str) -> str:
    if _BARE.fullmatch(text) and text.isprintable() and text not in ("true", "false"):
        return text
    return _string(text)


def _string(text: str) -> str:
    import json

    return json.dumps(text)


class _Parser:
    """Recursive descent. Each vertex is compiled as it is read, so that an error has a column."""

    def __init__(self, text: str) -> None:
        self.text = as_text(text, "shape")
        self.tokens: list[str] = [*_TOKEN.findall(self.text), ""]
        self.at = 0
        self.budget = Budget("resources")
        self.reading = Reading()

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
            count = self.tokens[self.at][1:].strip()
            resource["count"] = int(count) if _PLAIN_COUNT.fullmatch(count) else count
            self.at += 1
        if self.take("{") and not self.take("}"):
            self.options(resource)
        if resource["type"] in SLOT_TYPES:
            resource.setdefault("label", DEFAULT_LABEL)
        children: tuple[Term, ...] = ()
        if self.take("/"):
            resource["with"], children = self.level(depth + 1)
        try:
            if isinstance(resource["count"], str):
                read_decimal_count(resource)
            term = compile_resource(resource, children, self.reading)
        except FormatError:
            self.at = start
            raise
        if term.amount.low == term.amount.high:
            resource["count"] = term.amount.low
        return resource, term

    def options(self, resource: Resource) -> None:
        if resource["type"] not in SLOT_TYPES:
            self.option(resource)
        elif self.at_requires():
            self.option(resource)  # to be refused with the reason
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
        key, value = self.key_and_value()
        key = "exclusive" if key == "x" else key
        if key not in OPTIONS or key in resource:
            self.at = start
            if key in OPTIONS:
                raise FormatError(f"repeated key {quote(key)}")
            hint = suggestion(key, OPTIONS)
            if not hint and "requires" in resource:
                hint = "; a `requires` that has a comma goes in double quotes"
            raise FormatError(f"unknown key {quote(key)}{hint}")
        resource[key] = value

    def key_and_value(self) -> tuple[str, str | bool]:
        if self.at_requires():
            self.at += 1
            return "requires", self.tokens[self.at - 1].partition(":")[2].strip()
        key = self.word("a key")
        if self.take(":"):
            token = self.tokens[self.at]
            return key, {"true": True, "false": False}.get(token, self.word("a value"))
        if key.startswith(("+", "-")):
            return key[1:] or self.word("a key"), key[0] == "+"
        return key, True

    def at_requires(self) -> bool:
        """Whether the current token is a `requires` with an unquoted value."""
        token = self.tokens[self.at]
        return ":" in token and token.startswith("requires")

    def word(self, what: str) -> str:
        word = self.tokens[self.at]
        if word.startswith('"'):
            import json

            try:
                word = json.loads(word)
            except ValueError:
                raise self.expected("a JSON string") from None
        elif ":" in word or not _BARE.match(word):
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

"""Parses an expression into a tree of tuples, each led by its kind.

    ("value", VALUE)            ("name", SCOPE, NAME, SPELLING)     ("list", ITEM, ...)
    ("call", NAME, ARG, ...)    ("ad", (NAME, VALUE), ...)          ("select", AD, NAME)
    (OPERATOR, OPERAND, ...)    where `?` has three operands, and `&&` and `||` any number

Names are in lower case. A scope is `my`, `target` or empty.
"""

from __future__ import annotations

import re
from enum import Enum
from functools import lru_cache
from typing import Any, TypeAlias

from rgraph._base.quoting import quote

Tree: TypeAlias = tuple[Any, ...]

MAX_LENGTH = 20_000
MAX_DEPTH = 50


class Unworkable(ValueError):
    """An expression is malformed, over a limit, or uses what only HTCondor can work out."""


class Special(Enum):
    ERROR = "error"


ERROR = Special.ERROR
"""The value `error`. The value `undefined` is None."""

_TOKEN = re.compile(
    r"""\s*+((?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?|[A-Za-z_]\w*+|"(?:[^"\\]|\\.)*+"
    |'[^']*+'|=[?!]=|>>>|\?:|[<>=!]=|<<|>>|&&|\|\||\S)""",
    re.VERBOSE | re.ASCII | re.DOTALL,
)
_WORDS = {"true": True, "false": False, "undefined": None, "error": ERROR}
_SYNONYMS = {"=?=": "is", "=!=": "isnt"}
_LOOSEST_FIRST = ("||", "&&", "|", "^", "&", "== != is isnt", "< <= > >=", "<< >>", "+ -", "* / %")
_BINDING = {op: rank for rank, ops in enumerate(_LOOSEST_FIRST) for op in ops.split()}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}


def is_expression(value: object) -> bool:
    """Whether it is an attribute's value, as JSON has it, that must be parsed."""
    return isinstance(value, str) and value.startswith("/Expr(") and value.endswith(")/")


def tree_of(value: object) -> Tree:
    """An attribute's value, as JSON has it."""
    if isinstance(value, str) and is_expression(value):
        return parse(value[len("/Expr(") : -len(")/")])
    return ("value", value)


@lru_cache(maxsize=1024)
def parse(text: str) -> Tree:
    if len(text) > MAX_LENGTH:
        raise Unworkable(f"it has over {MAX_LENGTH} characters")
    parser = _Parser(text)
    tree = parser.expression()
    parser.expect("")
    return tree


def _unescape(found: re.Match[str]) -> str:
    code = found[1]
    return chr(int(code, 8)) if code[0] in "01234567" else _ESCAPES.get(code, code)


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = ["", *reversed(_TOKEN.findall(text.rstrip()))]
        self.depth = 0

    def take(self, token: str) -> bool:
        if found := self.tokens[-1] == token:
            self.next()
        return found

    def next(self) -> str:
        return self.tokens.pop() if self.tokens[-1] else ""

    def expect(self, token: str) -> None:
        if not self.take(token):
            raise self.unexpected(self.next())

    def unexpected(self, token: str) -> Unworkable:
        return Unworkable(f"{quote(token)} is out of place" if token else "it ends too soon")

    def deepen(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise Unworkable(f"it is over {MAX_DEPTH} levels deep")

    def expression(self) -> Tree:
        depth = self.depth
        self.deepen()
        tree = self.binary(0)
        if self.take("?"):
            if self.take(":"):
                tree = ("?:", tree, self.expression())
            else:
                yes = self.expression()
                self.expect(":")
                tree = ("?", tree, yes, self.expression())
        self.depth = depth
        return tree

    def binary(self, loosest: int) -> Tree:
        depth, tree = self.depth, self.unary()
        while True:
            op = _SYNONYMS.get(self.tokens[-1], self.tokens[-1].lower())
            if _BINDING.get(op, -1) < loosest:
                self.depth = depth
                return tree
            self.next()
            self.deepen()
            right = self.binary(_BINDING[op] + 1)
            if op in ("&&", "||") and tree[0] == op:
                tree = (*tree, right)
                self.depth -= 1
            else:
                tree = (op, tree, right)

    def unary(self) -> Tree:
        depth = self.depth
        if self.tokens[-1] in ("!", "-", "+", "~"):
            self.deepen()
            tree: Tree = (self.next(), self.unary())
        else:
            tree = self.primary()
            while self.tokens[-1] in (".", "[", "?:"):
                self.deepen()
                tree = self.suffix(tree)
        self.depth = depth
        return tree

    def suffix(self, tree: Tree) -> Tree:
        if self.take("?:"):
            return ("?:", tree, self.unary())
        if self.take("["):
            index = self.expression()
            self.expect("]")
            return ("[", tree, index)
        self.expect(".")
        name = self.name(self.next())
        if tree[:3] in (("name", "", "my"), ("name", "", "target")):
            return ("name", tree[2], name.lower(), name)
        return ("select", tree, name.lower())

    def primary(self) -> Tree:
        token = self.next()
        if token == "(":
            tree = self.expression()
            self.expect(")")
            return tree
        if token == "{":
            return ("list", *self.items("}"))
        if token == "[":
            return ("ad", *self.attributes())
        if len(token) > 1 and token[0] == '"':
            return ("value", re.sub(r"\\([0-3]?[0-7]{1,2}|.)", _unescape, token[1:-1]))
        if re.match(r"\.?[0-9]", token):
            if token.isdigit() and (len(token) > 19 or int(token) >= 2**63):
                raise Unworkable("an integer has over 64 bits")
            return ("value", int(token) if token.isdigit() else float(token))
        if token.lower() in _WORDS:
            return ("value", _WORDS[token.lower()])
        name = self.name(token)
        if self.take("("):
            return ("call", name.lower(), *self.items(")"))
        return ("name", "", name.lower(), name)

    def name(self, token: str) -> str:
        if not re.fullmatch(r"[A-Za-z_]\w*|'[^']+'", token):
            raise self.unexpected(token)
        return token.strip("'")

    def items(self, closer: str) -> list[Tree]:
        items: list[Tree] = []
        while not self.take(closer):
            if items:
                self.expect(",")
            items.append(self.expression())
        return items

    def attributes(self) -> list[tuple[str, Tree]]:
        found = []
        while not self.take("]"):
            name = self.name(self.next()).lower()
            self.expect("=")
            found.append((name, self.expression()))
            if self.tokens[-1] != "]":
                self.expect(";")
        return found

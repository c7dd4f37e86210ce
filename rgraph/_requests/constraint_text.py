"""Constraints as text (RFC 35), such as `ssd and not host:elm[0-3]`: reading and writing them.

Besides Flux's terms there are comparisons, such as `vram>=40`, and `is:true` and `is:false`, which
let every constraint be written. A word is a run of bare and quoted pieces, as in a shell.
"""

import re
from math import isfinite
from typing import Any

from rgraph._base.quoting import quote
from rgraph._base.spelling import suggestion
from rgraph._core import IdSet, property_name
from rgraph._documents.fields import as_unicode
from rgraph._errors import FormatError
from rgraph._requests.budget import Budget
from rgraph._requests.conditions import ALWAYS, NEVER, among_hosts, has_property, join, refuse_globs
from rgraph._terms import Constraint

_OPERATORS = ("properties", "host", "hosts", "hostlist", "rank", "ranks", "is")

_SPACE = re.compile(r"\s*")
# A keyword is a whole word, so `not-ready` is a property. One with a capital is refused.
_MARK = re.compile(r"&&?|\|\|?|[()-]|(?i:and|or|not)(?![^\s()&|'\"])")
_OPERATOR = re.compile(r"[^\s()&|'\",<>=:]*+:")
_COMPARISON = re.compile(r"\s*+([<>=!]=|[<>=])\s*")
_QUOTED = re.compile(r"'([^']*)'|\"([^\"]*)\"")
# What a word processor puts in the place of a quote, a sign or nothing, and what was meant.
_TYPESET = {
    **dict.fromkeys("\u2018\u2019", "'"),
    **dict.fromkeys("\u201c\u201d\u201e", '"'),
    **dict.fromkeys("\u2013\u2014\u2212", "-"),
    **dict.fromkeys("\u200b\ufeff", ""),
    **{"\u2264": "<=", "\u2265": ">=", "\u2260": "!="},
}
# The bare pieces of each kind of word.
_NEVER_BARE = r"\s()&|'\"" + "".join(_TYPESET)
_OPERAND = re.compile(f"[^{_NEVER_BARE}]+")
_VALUE = re.compile(f"[^{_NEVER_BARE},]+")
_NAME = re.compile(f"(?:[^{_NEVER_BARE},<>=!]|!(?!=))++")
_NUMBER = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?")

_MEANINGS = {"&": "and", "&&": "and", "|": "or", "||": "or"}


def parse_constraint(text: str, place: str, budget: Budget, depth: int) -> Constraint:
    """`depth` is the number of mappings that the text lies in."""
    parser = _Parser(as_unicode(text, place), budget)
    try:
        return parser.whole(depth)
    except FormatError as error:
        problem = str(error).removeprefix(f"{budget.place}: ")
        raise FormatError(f"{place}: {quote(text)}, column {parser.start + 1}: {problem}") from None


def constraint_text(constraint: Constraint) -> str:
    """Text that is read as an equal constraint. Control characters are left unescaped."""
    match constraint:
        case ("property", wanted):
            name, equals, value = wanted.partition("=")
            return _name(name) + (f"={_value(value)}" if equals else "")
        case ("compare", (name, operator, number)):
            return f"{_name(name)}{operator}{_number(number)}"
        case ("not", ("compare", (name, "==", number))):
            return f"{_name(name)}!={_number(number)}"
        case ("hosts", hosts):
            return f"host:{_word(str(hosts), _OPERAND)}"
        case ("ranks", ranks):
            return f"rank:{_word(str(ranks), _OPERAND)}"
        case ("not", part):
            return f"not {_grouped(part, ('and', 'or'))}"
        case ("and" | "or" as operator, parts) if parts:
            looser = ("or",) if operator == "and" else ()
            return f" {operator} ".join(_grouped(part, looser) for part in parts)
    return "is:true" if constraint == ALWAYS else "is:false"


def _grouped(part: Constraint, looser: tuple[str, ...]) -> str:
    text = constraint_text(part)
    return f"({text})" if part[0] in looser and part[1] else text


def _name(name: str) -> str:
    return f"properties:{_word(name, _NAME)}" if ":" in name else _word(name, _NAME)


def _value(value: str) -> str:
    return _quoted(value) if value.startswith(("<", ">", "=")) else _word(value, _VALUE)


def _number(number: float) -> str:
    return repr(number).removesuffix(".0")


def _word(text: str, bare: re.Pattern[str]) -> str:
    return text if bare.fullmatch(text) and not _MARK.match(text) else _quoted(text)


def _quoted(text: str) -> str:
    if "'" in text and '"' not in text:
        return f'"{text}"'
    return "'" + text.replace("'", "'\"'\"'") + "'"


class _Parser:
    """Recursive descent. `not` binds most tightly, then `and`, then `or`."""

    def __init__(self, text: str, budget: Budget) -> None:
        self.text = text
        self.budget = budget
        self.at = 0
        self.start = 0  # of what an error would be about

    def whole(self, depth: int) -> Constraint:
        constraint = self.any_of(depth)
        if self.at < len(self.text):
            raise FormatError("this ')' has no '('")
        return constraint

    def any_of(self, depth: int) -> Constraint:
        parts = [self.all_of(depth)]
        while self.take("or"):
            parts.append(self.all_of(depth))
        return join("or", parts)

    def all_of(self, depth: int) -> Constraint:
        parts = [self.factor(depth)]
        while self.mark() not in ("or", ")") and self.at < len(self.text):
            self.take("and")
            parts.append(self.factor(depth))
        return join("and", parts)

    def factor(self, depth: int) -> Constraint:
        self.budget.spend(depth, items=0)
        if self.take("not"):
            self.budget.spend(depth)
            return ("not", self.factor(depth + (self.mark() != "(")))  # `not (` is one level
        if self.take("-"):
            if self.mark() == "(":
                raise FormatError("'-' negates only one term; write 'not (...)'")
            return ("not", self.term())
        if not self.take("("):
            return self.term()
        opening = self.start
        self.budget.spend(depth + 1)
        inner = self.any_of(depth + 1)
        if not self.take(")"):
            self.start = opening
            raise FormatError("this '(' is never closed")
        return inner

    def term(self) -> Constraint:
        if self.mark() or self.at == len(self.text):
            raise self.expected("a term such as ssd, vram>=40 or host:elm3")
        start = self.at
        if found := _OPERATOR.match(self.text, self.at):
            operator = found[0][:-1]
            if operator not in _OPERATORS:
                raise _unknown_operator(operator, self.word(_OPERAND, "a term"))
            self.at = found.end()
            self.skip_space()
            if operator == "properties":
                return self.properties(colons=True)
            return self.operation(operator, self.word(_OPERAND, f"something after {found[0]!r}"))
        if _QUOTED.match(self.text, self.at):  # Flux lets the quotes take in the operator too
            operator, colon, operand = self.word(_NAME, "a term").partition(":")
            if colon and operator in _OPERATORS:
                return self.operation(operator, operand)
            self.at = start
        return self.properties(colons=False)

    def operation(self, operator: str, operand: str) -> Constraint:
        self.budget.spend(0)
        if operator == "properties":
            return has_property(operand)
        if operator in ("rank", "ranks"):
            return ("ranks", IdSet(operand))
        if operator == "is":
            if operand not in ("true", "false"):
                raise FormatError(f"expected true or false after 'is:', not {quote(operand)}")
            return ALWAYS if operand == "true" else NEVER
        hosts = among_hosts(operand, self.budget)
        refuse_globs(hosts)
        return hosts

    def properties(self, *, colons: bool) -> Constraint:
        """Tests with commas between them. With `colons`, a bare name may have those."""
        tests = [self.test(colons)]
        while self.text.startswith(",", self.at):
            self.at += 1
            tests.append(self.test(colons))
        return join("and", tests)

    def test(self, colons: bool) -> Constraint:
        self.budget.spend(0)
        has_colon = _OPERATOR.match(self.text, self.at)
        name = self.word(_NAME, "a property's name")
        if has_colon and not colons:
            raise FormatError(f"write a space before {quote(name)}, or quote it if it's a property")
        found = _COMPARISON.match(self.text, self.at)
        if not found:
            return has_property(name)
        wanted = property_name(name.removeprefix("^"))
        self.at = found.end()
        test = self.comparison(wanted, found[1])
        return test if wanted == name else ("not", test)

    def comparison(self, name: str, operator: Any) -> Constraint:
        if operator == "!=":
            return ("not", self.comparison(name, "=="))
        start = self.start = self.at
        if self.text.startswith(("<", ">", "="), start):
            raise FormatError("the comparisons are =, ==, !=, <, <=, > and >=")
        value = self.word(_VALUE, "a value")
        written = self.text[start : self.at]  # so that quotes make text of a number
        if operator != "=" and _NUMBER.fullmatch(written) and isfinite(number := float(written)):
            return ("compare", (name, operator, number))
        if operator not in ("=", "=="):
            raise FormatError(f"{operator!r} needs a number with no unit, not {quote(written)}")
        return has_property(f"{name}={value}")

    def word(self, bare: re.Pattern[str], what: str) -> str:
        self.start = self.at
        if (mark := _MARK.match(self.text, self.at)) and mark[0].islower():
            raise self.expected(what)
        pieces = []
        while found := bare.match(self.text, self.at) or _QUOTED.match(self.text, self.at):
            pieces.append(found[found.lastindex or 0])
            self.at = found.end()
        if self.text.startswith(("'", '"'), self.at):
            self.start = self.at
            raise FormatError("this quote is never closed")
        if (typeset := self.text[self.at : self.at + 1]) in _TYPESET:
            self.start = self.at
            advice = f"write {_TYPESET[typeset]} in its place" if _TYPESET[typeset] else "delete it"
            raise FormatError(f"U+{ord(typeset):04X} is typeset text: {advice}, or quote it")
        if not pieces:
            raise self.expected(what)
        return "".join(pieces)

    def skip_space(self) -> None:
        if found := _SPACE.match(self.text, self.at):
            self.start = self.at = found.end()

    def mark(self) -> str:
        """The keyword or punctuation that comes next, or nothing."""
        self.skip_space()
        found = _MARK.match(self.text, self.at)
        mark = found[0] if found else ""
        if mark != mark.lower():
            raise FormatError(f"write {mark.lower()!r}, or quote {mark} if it's a property")
        return _MEANINGS.get(mark, mark)

    def take(self, mark: str) -> bool:
        if self.mark() == mark and (found := _MARK.match(self.text, self.at)):
            self.at = found.end()
            return True
        return False

    def expected(self, what: str) -> FormatError:
        rest = self.text[self.at :]
        return FormatError(f"expected {what}, not {quote(rest) if rest else 'the end'}")


def _unknown_operator(operator: str, term: str) -> FormatError:
    hint = suggestion(operator, _OPERATORS) or "; try host, rank or properties."
    return FormatError(
        f"unknown operator {quote(operator)}{hint} "
        f"For a property with a colon, write {quote('properties:' + term)}"
    )

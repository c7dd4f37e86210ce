"""Evaluates device selectors. This is the only user of the CEL library.

The library lacks Kubernetes' quantities and versions, so each is passed as a list of a tag and its
text, in a form that is equal when the values are. It has no maps with a default either, so every
domain that a selector spells is added as an empty map.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from itertools import product
from typing import Any, NamedTuple, TypeAlias

from rgraph._base.extras import missing_extra
from rgraph._base.quoting import printable, quote
from rgraph._errors import FormatError
from rgraph.adapters.kubernetes._dra.cost import MAX_COST, cost_of
from rgraph.adapters.kubernetes._dra.slices import SEMVER, Attribute, Device
from rgraph.adapters.kubernetes._objects.quantities import BILLION, billionths

_Facts: TypeAlias = tuple[tuple[str, Attribute], ...]

_QUANTITY, _VERSION = "<quantity>", "<semver>"
_STRING = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
_MACROS = r"(?:all|exists|exists_one|filter|map|size)\b"
_REWRITTEN = re.compile(
    rf"(?P<kept>{_STRING}|//[^\n]*+)"
    # Whoever asks which domains there are must not see the added ones.
    r"|(?P<listed>(?:\bin\s++|\bsize\(\s*+|\bhas\(\s*+)device\.(?:attributes|capacity)\b"
    r"(?=\s*+[^\s.\[]|\s*+$|\.\w++\s*+\))"
    rf"|\bdevice\.(?:attributes|capacity)(?=\.{_MACROS}))"
    # Kubernetes fails on a version or quantity == a literal, where lists would just be unequal.
    r"""|(?P<compared>\.[A-Za-z_]\w*+|\])(?=\s*+[=!]=\s*+["'0-9])"""
)
# With none of these, a selector can see only the attributes and capacities that it spells.
_SEES_MORE = re.compile(rf"""[+{{\\]|\b{_MACROS}|\[\s*+[^'"]|Listed|\]\s*+[=!]=""")


class SelectorError(Exception):
    """A selector failed on a device, which makes the scheduler give up."""


class _Selector(NamedTuple):
    program: Any
    domains: tuple[str, ...]
    sees_all: bool


def selects(expression: str, device: Device) -> bool:
    """Raises SelectorError, or FormatError if the expression can't be compiled or is too costly."""
    sees_all = _compiled(expression).sees_all
    capacities = ((name, Attribute("quantity", c.size)) for name, c in device.capacities.items())
    facts = tuple(
        fact
        for fact in (*device.attributes.items(), *capacities)
        if sees_all or fact[0].partition("/")[2] in expression
    )
    verdict = _verdict(expression, device.pool[0], device.is_shareable, facts)
    if isinstance(verdict, str):
        raise SelectorError(f"the selector {quote(expression)} fails: {verdict}")
    return verdict


@lru_cache(maxsize=1 << 14)
def _verdict(expression: str, driver: str, is_shareable: bool, facts: _Facts) -> bool | str:
    """Or why there is none. Devices that differ only in what it can't see share one."""
    selector = _compiled(expression)
    device: dict[str, Any] = {"driver": driver, "allowMultipleAllocations": is_shareable}
    for field in "attributes", "capacity":
        domains: dict[str, dict[str, object]] = {}
        for name, fact in facts:
            if (fact.type == "quantity") == (field == "capacity"):
                domain, _, key = name.partition("/")
                domains.setdefault(domain, {})[key] = _converted(*fact)
        device[f"{field}Listed"] = domains
        device[field] = {domain: {} for domain in (driver, *selector.domains)} | domains
    try:
        result = selector.program.eval(data={"device": device})
    except RuntimeError as error:  # it went over the library's budget of steps
        return _complaint(error)
    with suppress(RuntimeError):  # an optional has no value in Python
        if isinstance(value := result.value(), bool):
            return value
        if result.type().name() == "ERROR":
            return _complaint(value)
    return "it is not true or false"


def _converted(type: str, value: Any) -> object:
    if isinstance(value, tuple):
        return [_converted(type.removesuffix("s"), each) for each in value]
    if type == "quantity":
        return [_QUANTITY, str(value)]
    return _semver(value) if type == "version" else value


@lru_cache(maxsize=1024)
def _compiled(expression: str) -> _Selector:
    environment = _environment()
    rewritten = _REWRITTEN.sub(_rewrite, expression)
    try:
        environment.compile(expression)  # so that a complaint is about what was written
        program = environment.compile(rewritten)
    except RuntimeError as error:
        reason = _complaint(error)
        raise FormatError(f"the selector {quote(expression)} can't be read: {reason}") from None
    if cost_of(expression) > MAX_COST:
        problem = f"it could build over {MAX_COST >> 20} MiB of text and lists"
        raise FormatError(f"the selector {quote(expression)} is too costly: {problem}")
    domains = tuple(dict.fromkeys(re.findall(r"[a-z0-9][a-z0-9.-]*+(?=['\"])|\w++", expression)))
    return _Selector(program, domains, bool(_SEES_MORE.search(rewritten)))


def _rewrite(found: re.Match[str]) -> str:
    return found[0] + {"kept": "", "listed": "Listed", "compared": ".plain()"}[str(found.lastgroup)]


def _complaint(error: object) -> str:
    line = str(error).partition("\n")[0]
    return printable(re.sub(r"^(?:[A-Z_]+: )+(?:<input>:)?| \[[A-Z_]+\]$", "", line))


@cache
def _environment() -> Any:
    try:
        from cel_expr_python import cel
        from cel_expr_python.ext import ext_bindings, ext_lists, ext_optional, ext_strings
    except ImportError as error:
        raise missing_extra("cel", "cel_expr_python", "a device selector") from error

    # An overload for any type is never called, so there is one for each that an argument may have.
    types = [getattr(cel.Type, name) for name in ("LIST", "STRING", "INT", "BOOL", "MAP", "DOUBLE")]
    overloads: dict[str, list[Any]] = {}
    for name, is_member, arity, function in _functions():
        overloads.setdefault(name, []).extend(
            cel.Overload(f"{name}_{arity}_{index}", cel.Type.DYN, each, is_member, function)
            for index, each in enumerate(product(types, repeat=arity))
        )
    return cel.NewEnv(
        variables={"device": cel.Type.Map(cel.Type.STRING, cel.Type.DYN)},
        functions=[cel.FunctionDecl(name, each) for name, each in overloads.items()],
        extensions=[
            ext_bindings.ExtBindings(),
            ext_lists.ExtLists(),
            ext_optional.ExtOptional(),
            ext_strings.ExtStrings(),
        ],
    )


def _functions() -> Iterator[tuple[str, bool, int, Callable[..., object]]]:
    """Each one's name, whether it is a method, and its number of arguments with the receiver."""
    yield "quantity", False, 1, _quantity
    yield "isQuantity", False, 1, lambda text: _succeeds(_quantity, text)
    for arity in 1, 2:
        yield "semver", False, arity, _semver
        yield "isSemver", False, arity, lambda *arguments: _succeeds(_semver, *arguments)
    yield "plain", True, 1, _plain
    yield "compareTo", True, 2, _compare
    yield "isGreaterThan", True, 2, lambda a, b: _compare(a, b) > 0
    yield "isLessThan", True, 2, lambda a, b: _compare(a, b) < 0
    yield "add", True, 2, lambda a, b: [_QUANTITY, str(_amount(a) + _operand(b))]
    yield "sub", True, 2, lambda a, b: [_QUANTITY, str(_amount(a) - _operand(b))]
    yield "sign", True, 1, lambda a: _compare(a, [_QUANTITY, "0"])
    yield "isInteger", True, 1, lambda a: _is_integer(_amount(a))
    yield "asInteger", True, 1, _as_integer
    yield "asApproximateFloat", True, 1, lambda a: _amount(a) / BILLION
    yield "major", True, 1, lambda a: _precedence(a)[0]
    yield "minor", True, 1, lambda a: _precedence(a)[1]
    yield "patch", True, 1, lambda a: _precedence(a)[2]
    yield "includes", True, 2, _includes


def _succeeds(function: Callable[..., object], *arguments: object) -> bool:
    try:
        function(*arguments)
    except ValueError:
        return False
    return True


def _tag(value: object) -> str | None:
    is_tagged = isinstance(value, list) and len(value) == 2 and value[0] in (_QUANTITY, _VERSION)
    return value[0] if is_tagged else None  # type: ignore[index]


def _text(value: Any, tag: str) -> str:
    if _tag(value) != tag:
        raise TypeError(f"no such overload: expected a {tag[1:-1]}")
    return str(value[1])


def _plain(value: object) -> object:
    if tag := _tag(value):
        raise TypeError(f"no such overload: compare a {tag[1:-1]} with {tag[1:-1]}('...')")
    return value


def _includes(values: Any, value: object) -> bool:
    return value in values if isinstance(values, list) and not _tag(values) else value == values


def _quantity(text: str) -> list[str]:
    try:
        amount = billionths("quantity", text.removeprefix("-"))
    except ValueError:
        raise ValueError(f"{quote(text)} is not a quantity") from None
    return [_QUANTITY, str(-amount if text.startswith("-") else amount)]


def _amount(value: object) -> int:
    return int(_text(value, _QUANTITY))


def _operand(value: object) -> int:
    return value * BILLION if type(value) is int else _amount(value)


def _is_integer(amount: int) -> bool:
    return amount % BILLION == 0 and abs(amount) < 2**63 * BILLION


def _as_integer(value: object) -> int:
    if not _is_integer(amount := _amount(value)):
        raise ValueError("the quantity is not an integer")
    return amount // BILLION


def _semver(text: str, normalize: bool = False) -> list[str]:
    if normalize and (loose := re.fullmatch(r"v?([0-9]+(?:\.[0-9]+){0,2})([-+].*)?", text)):
        numbers = [str(int(number)) for number in loose[1].split(".")]
        text = ".".join([*numbers, "0", "0"][:3]) + (loose[2] or "")
    if not SEMVER.fullmatch(text):
        raise ValueError(f"{quote(text)} is not a semantic version")
    return [_VERSION, text.partition("+")[0]]


def _precedence(value: object) -> tuple[Any, ...]:
    """A release comes after its pre-releases, in which numbers come before words."""
    release, _, early = _text(value, _VERSION).partition("-")
    parts = [(0, int(part)) if part.isdecimal() else (1, part) for part in early.split(".")]
    return (*map(int, release.split(".")), not early, parts)


def _compare(a: object, b: object) -> int:
    key: Callable[[object], Any] = _precedence if _tag(a) == _VERSION else _amount
    return int(key(a) > key(b)) - int(key(a) < key(b))

"""The operators and functions that take values. Wrong operands give `error`, as in HTCondor."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from rgraph.adapters.htcondor._classad.syntax import ERROR, MAX_LENGTH, Unworkable

_MAX_BACKTRACKING = 10**5

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    **{"==": operator.eq, "!=": operator.ne, "<": operator.lt},
    **{"<=": operator.le, ">": operator.gt, ">=": operator.ge},
}


def truth(value: Any) -> Any:
    """True, False, `undefined` or `error`."""
    if isinstance(value, int | float):
        return bool(value)
    return None if value is None else ERROR


def operate(op: str, *values: Any) -> Any:
    if op in ("is", "isnt"):
        a, b = values
        if isinstance(a, list | dict) and type(a) is type(b):
            return ERROR
        return (type(a) is type(b) and a == b) == (op == "is")
    if ERROR in values or None in values:
        return ERROR if ERROR in values else None
    if op == "!":
        return ERROR if truth(values[0]) is ERROR else not values[0]
    if op in COMPARISONS and all(isinstance(value, str) for value in values):
        return COMPARISONS[op](*(value.lower() for value in values))
    if not all(isinstance(value, int | float) for value in values):
        return ERROR
    if len(values) == 1:
        return ERROR if type(values[0]) is bool else _attempt(_UNARY[op], *values)
    return _attempt(COMPARISONS.get(op) or _ARITHMETIC[op], *values)


def call(name: str, values: list[Any]) -> Any:
    if name in _TYPES:
        return type(values[0]) in _TYPES[name] if len(values) == 1 else ERROR
    if name not in _FUNCTIONS:
        raise Unworkable(f"the function {name} isn't known")
    if ERROR in values:
        return ERROR
    if None in values and name not in _TAKE_UNDEFINED:
        return None
    return _attempt(_FUNCTIONS[name], *values)


def _attempt(function: Callable[..., Any], *values: Any) -> Any:
    try:
        result = function(*values)
    except Unworkable:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, re.error):
        return ERROR
    if isinstance(result, int) and not -(2**63) <= result < 2**63:
        raise Unworkable("an integer has over 64 bits")
    if isinstance(result, str) and len(result) > MAX_LENGTH:
        raise Unworkable(f"a text has over {MAX_LENGTH} characters")
    return result


def _divide(a: Any, b: Any) -> Any:
    if isinstance(a, float) or isinstance(b, float):
        return a / b
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _remainder(a: Any, b: Any) -> Any:
    return operator.index(a) - _divide(a, operator.index(b)) * b


_UNARY: dict[str, Callable[[Any], Any]] = {"-": operator.neg, "+": operator.pos, "~": operator.inv}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": _divide, "%": _remainder},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor, ">>": operator.rshift},
    "<<": lambda a, b: a << min(b, 64),
}


def _number(value: Any) -> Any:
    return float(value) if isinstance(value, str) else +value


def _summary(function: Callable[[list[Any]], Any], if_empty: Any, items: Any) -> Any:
    if not isinstance(items, list):
        return ERROR
    numbers = [+item for item in items if item is not None]
    if any(isinstance(number, float) for number in numbers):
        numbers = [float(number) for number in numbers]
    return function(numbers) if numbers else if_empty


def _quantize(value: Any, steps: Any) -> Any:
    """The first of the steps that is enough, or else a multiple of the last."""
    steps = steps if isinstance(steps, list) else [steps]
    for step in steps[:-1]:
        if step >= value:
            return step
    last = steps[-1] if steps else 0
    if len(steps) > 0 and last >= value > 0:
        return last
    return math.ceil(value / last) * last if last else +value


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and isinstance(exponent, int) and 0 <= exponent <= 64:
        return base**exponent
    return math.pow(base, exponent)


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str | int):
        raise Unworkable("only text, integers and booleans can be made text")
    return str(value)


def _split(text: str, separators: str = ", \t") -> list[str]:
    return [item for item in re.split("|".join(map(re.escape, separators)), text) if item]


def _listed(fold: Callable[[str], str], item: Any, text: Any, separators: str = ", ") -> Any:
    if item is None and text is None:
        return None
    items = [fold(each.strip()) for each in _split("" if text is None else text, separators)]
    return item is not None and fold(item) in items


def _substring(text: str, start: int, length: int | None = None) -> str:
    return str.__getitem__(text, slice(start, None))[:length]


def _order(a: Any, b: Any) -> int:
    return int(a > b) - int(a < b)


def _version(text: str) -> list[Any]:
    return [int(x) if i % 2 else x for i, x in enumerate(re.split(r"([0-9]{1,18})", text))]


def _versions(op: str, a: str, b: str) -> bool:
    return COMPARISONS[op](_version(a), _version(b))


def _regexp(pattern: str, text: str, options: str = "") -> bool:
    """A pattern is any user's to write, so one that could backtrack for long is refused."""
    bare = re.sub(r"\\\D|\[[^\]]+\]", "x", pattern)
    repeats = sum(map(bare.count, "*+{")) + 1
    branches = math.prod(part.count("|") + 1 for part in bare.split("(")) << bare.count("?")
    tries = math.comb(len(text) + repeats, repeats) * branches
    if tries > _MAX_BACKTRACKING or re.search(r"\)[*+{]|\[\[|--|&&|~~|\|\|", pattern):
        raise Unworkable("a regular expression is too intricate")
    flags = "".join(sorted(set(options.lower()) & set("ims")))
    return re.search(f"(?{flags}){pattern}" if flags else pattern, text) is not None


_TYPES: dict[str, tuple[type, ...]] = {
    **{"isundefined": (type(None),), "iserror": (type(ERROR),), "isstring": (str,)},
    **{"isinteger": (int,), "isreal": (float,), "isboolean": (bool,), "islist": (list,)},
    "isclassad": (dict,),
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "int": lambda value: int(_number(value)),
    "real": lambda value: float(_number(value)),
    "floor": lambda value: math.floor(_number(value)),
    "ceiling": lambda value: math.ceil(_number(value)),
    "ceil": lambda value: math.ceil(_number(value)),
    "round": lambda value: round(_number(value)),
    "pow": _power,
    "quantize": _quantize,
    "max": partial(_summary, max, None),
    "min": partial(_summary, min, None),
    "sum": partial(_summary, sum, 0),
    "avg": partial(_summary, lambda numbers: sum(numbers) / len(numbers), 0),
    "size": len,
    "member": lambda item, items: any(operate("==", item, x) is True for x in list.copy(items)),
    "string": _text,
    "strcat": lambda *values: "".join(map(_text, values)),
    "tolower": lambda value: _text(value).lower(),
    "toupper": lambda value: _text(value).upper(),
    "substr": _substring,
    "split": _split,
    "strcmp": lambda a, b: _order(_text(a), _text(b)),
    "stricmp": lambda a, b: _order(_text(a).lower(), _text(b).lower()),
    "stringlistmember": partial(_listed, str.__str__),
    "stringlistimember": partial(_listed, str.lower),
    "stringlistsize": lambda text, separators=", ": len(_split(text, separators)),
    "regexp": _regexp,
    "versioncmp": lambda a, b: _order(_version(a), _version(b)),
    "versioneq": partial(_versions, "=="),
    "versionge": partial(_versions, ">="),
    "versiongt": partial(_versions, ">"),
    "versionle": partial(_versions, "<="),
    "versionlt": partial(_versions, "<"),
}
_TAKE_UNDEFINED = {
    *("floor", "ceiling", "ceil", "round", "pow", "quantize", "split", "stringlistsize"),
    *("stringlistmember", "stringlistimember"),
}
"""The others give `undefined` for it. Most of these give `error`."""

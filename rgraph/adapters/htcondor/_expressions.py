"""Works out the arithmetic that jobs' requests are written in, such as the default RequestMemory.

That part of the ClassAd language differs from Python only in spelling, so Python's parser reads it.
Nothing is executed. `undefined` is None.
"""

from __future__ import annotations

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

_LONGEST = 1000 + len("()")  # it is read with the parentheses of /Expr(...)/
_MAX_STEPS = 1000  # attributes can refer to each other in a circle

_SPELLINGS = {
    **{"=?=": " is ", "=!=": " is not ", "isnt": " is not ", "&&": " and ", "||": " or "},
    **{"{": "[", "}": "]", "undefined": "None", "true": "True", "false": "False", "my.": ""},
}
_TO_RESPELL = re.compile(r"=[?!]=|&&|\|\||[{}]|\b(?:isnt|undefined|true|false)\b|\bmy\.")


def _divide(a: float, b: float) -> float:
    return int(a / b) if isinstance(a, int) and isinstance(b, int) else a / b


_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: _divide,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "int": int,
    "real": float,
    "floor": math.floor,
    "ceiling": math.ceil,
    "isundefined": lambda value: value is None,
    "max": lambda values: max(value for value in values if value is not None),
    "min": lambda values: min(value for value in values if value is not None),
}


def _apply(op: ast.AST, a: float, b: float) -> Any:
    if any(isinstance(operand, int) and operand.bit_length() > 64 for operand in (a, b)):
        raise OverflowError("a ClassAd's integers have 64 bits")
    return _OPERATORS[type(op)](a, b)


def _is_expression(value: object) -> bool:
    return isinstance(value, str) and value.startswith("/Expr(") and value.endswith(")/")


def evaluate(ad: Mapping[str, Any], name: str) -> float | None:
    """An attribute of an ad whose names are in lower case, or None if that gives no number."""
    try:
        value = _Evaluation(ad).attribute(name)
    except (ArithmeticError, MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        return None  # MemoryError is how Python's parser refuses deep nesting
    return value if type(value) in (int, float) else None


@lru_cache(maxsize=256)
def _parse(expression: str) -> ast.expr:
    if len(expression) > _LONGEST or not re.fullmatch(r"[\w\s.,(){}<>=!?&|*/+-]*", expression):
        raise ValueError(expression)
    return ast.parse(
        _TO_RESPELL.sub(lambda word: _SPELLINGS[word[0]], expression), mode="eval"
    ).body


class _Evaluation:
    def __init__(self, ad: Mapping[str, Any]) -> None:
        self.ad = ad
        self.steps = 0

    def attribute(self, name: str) -> Any:
        value: Any = self.ad.get(name)
        if _is_expression(value):
            return self.value(_parse(value.lower().removeprefix("/expr").removesuffix("/")))
        if not isinstance(value, int | float | None):
            raise TypeError(name)
        return value

    def value(self, node: ast.expr) -> Any:
        self.steps += 1
        if self.steps > _MAX_STEPS:
            raise ValueError("it doesn't end")
        match node:
            case ast.Constant(int() | float() | None as constant):
                return constant
            case ast.Name(name):
                return self.attribute(name)
            case ast.Call(ast.Name("ifthenelse"), [test, yes, no]):
                choice = self.value(test)
                return None if choice is None else self.value(yes if choice else no)
            case ast.Call(ast.Name(name), [ast.List(items)]) if name in _FUNCTIONS:
                return _FUNCTIONS[name]([self.value(item) for item in items])
            case ast.Call(ast.Name(name), [argument]) if name in _FUNCTIONS:
                return _FUNCTIONS[name](self.value(argument))
            case ast.BoolOp(op, operands):
                values, decisive = [self.value(item) for item in operands], isinstance(op, ast.Or)
                if any(value is not None and bool(value) == decisive for value in values):
                    return decisive
                return None if None in values else not decisive
            case ast.Compare(left, [ast.Is() | ast.IsNot() as op], [right]):
                return (self.value(left) == self.value(right)) == isinstance(op, ast.Is)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                a, b = self.value(left), self.value(right)
                if type(op) in _OPERATORS:
                    return None if a is None or b is None else _apply(op, a, b)
        raise ValueError("it isn't arithmetic")

"""Fractions of a device, such as the 0.25 of `gpu=0.25`, as whole parts of WHOLE_DEVICE.

A number is read by its decimal digits, so 0.29 is 2,900 parts though the float is a little less.
"""

from __future__ import annotations

import re
from numbers import Number, Rational
from typing import TYPE_CHECKING, Any

from rgraph._base.quoting import quote
from rgraph._documents.fields import mismatch
from rgraph._errors import FormatError
from rgraph._requests.resources import SLOT_TYPES
from rgraph._terms import NODE_TYPES, WHOLE_DEVICE

if TYPE_CHECKING:
    from fractions import Fraction

# The bounds take in every float, and keep the arithmetic short.
_DECIMAL = re.compile(r"-?(?=\.?[0-9])[0-9]{0,400}(?:\.[0-9]{0,1100})?(?:[eE][+-]?[0-9]{1,3})?")

_SMALLER_UNIT = "an amount with a unit must be whole; use a smaller unit, as in 512{unit:MiB}"


def compile_fraction(value: object, type: str, exclusive: object, unit: object, place: str) -> int:
    """The `Term.fraction` of a vertex that has these values. A whole device has 0."""
    number = _exactly(value)
    if number is None or not 0 < number <= 1:
        raise mismatch(place, "a number above 0 and at most 1, such as 0.25", value)
    if number == 1:
        return 0
    parts = int(number * WHOLE_DEVICE)
    if type in NODE_TYPES or type in SLOT_TYPES:
        problem = f"a {type} can't be split; ask for part of what is in it, as in {type}/gpu=0.5"
    elif unit is not None:
        problem = _SMALLER_UNIT
    elif exclusive:
        problem = "part of a device can't be exclusive; leave out one or the other"
    elif not parts:
        problem = f"{quote(value)} rounds to nothing; the least is {fraction_text(1)}"
    else:
        return parts
    raise FormatError(f"{place}: {problem}")


def fraction_text(parts: int) -> str:
    return str(parts / WHOLE_DEVICE)


def read_decimal_count(resource: dict[str, Any]) -> None:
    """Rewrite a shape's count of `2.0` as 2, and one of `0.25` as that fraction of one."""
    text = resource["count"]
    number = None if text.isdigit() else _exactly(text)
    if number is None:
        return
    if number <= 0:
        raise mismatch("count", "a count such as 4, or a fraction such as 0.25", text)
    if number.denominator == 1:
        resource["count"] = int(number)
    elif "unit" in resource:
        raise FormatError(f"count: {_SMALLER_UNIT}")
    elif number > 1:
        raise FormatError(
            f"count: above 1 it must be whole, not {quote(text)}; "
            "for part of each of several devices, write as in gpu=2{fraction:0.75}"
        )
    elif "fraction" in resource:
        raise FormatError("count: it must be whole if there is a `fraction`, which is of each one")
    else:
        resource.update(count=1, fraction=text)


def refuse_fractional_count(value: object, unit: object, place: str) -> None:
    """Point a jobspec that has `count: 0.5` to the key for that."""
    number = _exactly(value)
    if number is not None and number > 0 and number.denominator > 1:
        advice = "for part of a device, write as in `count: 1, fraction: 0.5`"
        raise FormatError(
            f"{place}: expected a positive integer, not {quote(value)}; "
            f"{advice if unit is None else 'use a smaller unit'}"
        )


def _exactly(value: object) -> Fraction | None:
    """A finite number, or the text of one. Anything else gives None."""
    if isinstance(value, Rational) and not isinstance(value, bool):
        exact: Rational | str = value
    elif isinstance(value, str | Number) and _DECIMAL.fullmatch(str(value)):
        exact = str(value)
    else:
        return None
    from fractions import Fraction  # it takes milliseconds to import

    return Fraction(exact)

"""Counts: a number, an idset, or a range as text (RFC 45) or as a mapping (RFC 14)."""

import re
from collections.abc import Mapping
from itertools import islice

from rgraph._base.quoting import quote
from rgraph._core import IdSet
from rgraph._documents.fields import as_idset, as_mapping, as_positive, mismatch
from rgraph._errors import FormatError
from rgraph._terms import MAX_COUNT, Count

ONE = Count(1, 1)

_NUMBER = "([1-9][0-9]{0,19})"
_RANGE = re.compile(rf"{_NUMBER}(?:(?:(\+)|-{_NUMBER})(?::{_NUMBER}(?::([+*^]))?)?)?")


def compile_count(value: object, place: str) -> Count:
    if isinstance(value, str):
        return _from_text(value, place)
    if isinstance(value, Mapping):
        return _from_mapping(value, place)
    number = as_positive(value, place)
    return _from_range(number, number, 1, "+", place)


def count_text(count: Count) -> str:
    """A count as a shape writes it."""
    low, high, step, only = count
    if low == high:
        return str(low)
    if only is None:
        following, tail = high + step, "" if step == 1 else f":{step}"
    else:
        ratio = next(islice(only, 1, None)) // low
        if ratio < 2 or len(only) < 4 or only != _series(low, high, ratio, "*"):
            return str(only)
        following, tail = high * ratio, f":{ratio}:*"
    return f"{low}+{tail}" if following > MAX_COUNT else f"{low}-{high}{tail}"


def stepped_count(low: int, high: int, step: int) -> Count:
    high -= (high - low) % step
    return Count(low, high, step if high > low else 1)


def listed_count(only: IdSet) -> Count:
    low, high = next(iter(only)), next(reversed(only))
    return Count(low, high, 1, None if len(only) == high - low + 1 else only)


def _from_text(text: str, place: str) -> Count:
    bracketed = text.startswith("[") and text.endswith("]")
    if found := _RANGE.fullmatch(text[1:-1] if bracketed else text):
        low, endless, high, operand, operator = found.groups()
        limit = MAX_COUNT if endless else int(high or low)
        return _from_range(int(low), limit, int(operand or 1), operator or "+", place)
    if "," not in text:
        raise mismatch(place, "a count such as 4, 2-8, 2+, 2-16:2:* or 1,4,9", text)
    only = as_idset(text, place)
    if 0 in only or next(reversed(only)) > MAX_COUNT:
        raise mismatch(place, f"counts from 1 to {MAX_COUNT}", text)
    return listed_count(only)


def _from_mapping(value: object, place: str) -> Count:
    keys = ("min", "max", "operator", "operand")
    fields = as_mapping(value, place, required=("min",), known=keys)
    if "operator" in fields or "operand" in fields:
        as_mapping(fields, place, required=("operator", "operand"))
    operator = fields.get("operator", "+")
    if not isinstance(operator, str) or operator not in ("+", "*", "^"):
        raise mismatch(f"{place}.operator", "+, * or ^", operator)
    low = as_positive(fields["min"], f"{place}.min")
    high = as_positive(fields.get("max", MAX_COUNT), f"{place}.max")
    operand = as_positive(fields.get("operand", 1), f"{place}.operand")
    return _from_range(low, high, operand, operator, place)


def _from_range(low: int, high: int, operand: int, operator: str, place: str) -> Count:
    if low > MAX_COUNT:
        raise mismatch(place, f"at most {MAX_COUNT}", low)
    if high < low:
        raise FormatError(f"{place}: the maximum, {quote(high)}, is below the minimum, {low}")
    high = min(high, MAX_COUNT)
    if operator == "+":
        return stepped_count(low, high, operand)
    if operand < 2:
        raise FormatError(f"{place}: the operator {operator} needs an operand of at least 2")
    if operator == "^" and low < 2:
        raise FormatError(f"{place}: the operator ^ needs a minimum of at least 2")
    return listed_count(_series(low, high, operand, operator))


def _series(low: int, high: int, operand: int, operator: str) -> IdSet:
    counts = []
    while low <= high:
        counts.append(low)
        # Any higher power is out of range too, and could take for ever to work out.
        low = low * operand if operator == "*" else low ** min(operand, MAX_COUNT.bit_length())
    return IdSet(counts)

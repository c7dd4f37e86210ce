"""Pieces that the strategies share, each made to shrink well."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from itertools import chain
from typing import TypeVar

from hypothesis import strategies as st

_T = TypeVar("_T")

SECONDS = st.sampled_from([1, 2, 3, 5, 10, 60])  # few, so that times often coincide
POSITIONS = st.integers(0, 255)  # taken modulo a length, so that they mean something anywhere


def mostly(usual: _T, *others: _T, odds: int = 2) -> st.SearchStrategy[_T]:
    """`usual` comes `odds` times as often as all the others together."""
    return st.sampled_from([usual] * (odds * len(others)) + list(others))


def some(values: st.SearchStrategy[_T]) -> st.SearchStrategy[list[_T]]:
    return st.lists(values, min_size=1, max_size=4)


def optional(odds: Sequence[bool], values: st.SearchStrategy[_T]) -> st.SearchStrategy[_T | None]:
    return st.sampled_from(odds).flatmap(lambda present: values if present else st.none())


def seldom(values: st.SearchStrategy[_T]) -> st.SearchStrategy[list[_T]]:
    return optional([False, False, True], some(values)).map(lambda drawn: drawn or [])


def lists(values: st.SearchStrategy[_T], most: int) -> st.SearchStrategy[list[_T]]:
    """The shrinker can't delete an item that took more than a few draws, but it can blank one."""
    items = st.lists(optional([False] + [True] * 7, values), min_size=1, max_size=most)
    return items.map(lambda drawn: [item for item in drawn if item is not None])


def streams(steps: st.SearchStrategy[_T]) -> st.SearchStrategy[list[_T]]:
    """Hypothesis keeps a plain list to about five items, too few for a queue to form."""
    return st.lists(lists(steps, 10)).map(lambda bursts: [*chain(*bursts)])


def siblings(terms: Sequence[str]) -> str:
    return terms[0] if len(terms) == 1 else f"[{';'.join(terms)}]"


def counted(type: str, count: object) -> str:
    word = type if re.fullmatch(r"\w+", type, re.ASCII) else json.dumps(type)
    return word if str(count) == "1" else f"{word}={count}"

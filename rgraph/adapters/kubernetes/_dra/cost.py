"""Estimates, from its text, the most bytes that a selector could build on one device.

An API server refuses a selector by such an estimate, but a manifest has been through none, and the
CEL library limits only iterations. Sizes are taken from the inside of brackets outwards.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Mapping

MAX_COST = 2**28

_MAX_ITERATIONS = 10_000  # the library's own limit
_ITEM = 24  # bytes for each item of a list or a map, besides what it holds
_DEVICE = 256  # for anything that is read from the device, whose texts have up to 64
_TOKEN = re.compile(
    r"""//[^\n]*+|[bB]?[rR][bB]?("{3}|'{3}|"|').*?\1"""
    r"""|[bB]?("{3}|'{3}|"|')(?:\\.|[^\\])*?\2|\w++|\S""",
    re.DOTALL,
)
_LOOPS = ("all", "exists", "exists_one", "filter", "map", "sortBy")
_BINDERS = (*_LOOPS, "bind", "optMap", "optFlatMap")
# How many times larger than all their arguments these can make their results.
_GROWTH = {"format": 128, "quote": 2, "split": _ITEM + 1}
_TESTS = ("all", "exists", "exists_one", "size")


def cost_of(expression: str) -> int:
    """It must have compiled, so that its brackets match and aren't too deep."""
    estimate = _Estimate(expression)
    estimate.items({"device": _DEVICE}, 1)
    return estimate.cost


class _Estimate:
    def __init__(self, expression: str) -> None:
        tokens = (found[0] for found in _TOKEN.finditer(expression))
        self._tokens = deque([*(token for token in tokens if not token.startswith("//")), ")"])
        self.cost = 0

    def items(self, variables: Mapping[str, int], repeats: int) -> list[int]:
        """The size of each expression up to the closing bracket."""
        sizes = [self._item(variables, repeats)]
        while self._tokens.popleft() == ",":
            sizes.append(self._item(variables, repeats))
        return sizes

    def _item(self, variables: Mapping[str, int], repeats: int) -> int:
        """`earlier` is the sum of the operands before the one that is being read."""
        earlier, operand, token, is_sum = 0, 0, "", False
        while self._tokens[0] not in (",", ")", "]", "}"):
            previous, token = token, self._tokens.popleft()
            if token in ("(", "[", "{"):
                operand += sum(size + _ITEM for size in self.items(variables, repeats))
            elif not (token[-1].isalnum() or token[-1] in "_'\""):
                if token != "." and (previous, token) != (".", "?"):
                    earlier, operand = earlier + operand, 0
                if is_sum := is_sum or token == "+":
                    self._charge(earlier, repeats)
            elif self._tokens[0] == "(":
                self._tokens.popleft()
                operand = self._charge(self._call(token, operand, variables, repeats), repeats)
            elif previous != "." or not operand:  # a field is no larger than what it is of
                operand += variables.get(token, max(len(token) - 2, 1))  # less its quotes
        return self._charge(earlier + operand, repeats if is_sum else 1)

    def _call(self, name: str, receiver: int, variables: Mapping[str, int], repeats: int) -> int:
        first, rounds = self._tokens[0], 1
        if name in _BINDERS and self._tokens[1] == ",":
            self._tokens.popleft()
            self._tokens.popleft()
            if name == "bind":
                receiver = self._item(variables, repeats)
            elif name in _LOOPS:
                rounds = min(receiver // _ITEM + 1, _MAX_ITERATIONS)
            variables = {**variables, first: receiver}
        is_count = first.isdecimal() and len(first) < 20 and self._tokens[1] == ")"
        arguments = self.items(variables, min(repeats * rounds, _MAX_ITERATIONS))
        if name in _TESTS:
            return 1
        if name == "range":
            return (int(first) if is_count else MAX_COST) * _ITEM
        if name == "map":
            return rounds * (arguments[-1] + _ITEM)
        if name in ("replace", "join"):  # either may put its text between every two characters
            return (receiver + 1) * (max(arguments) + 1)
        return (receiver + sum(arguments)) * _GROWTH.get(name, 1)

    def _charge(self, size: int, repeats: int) -> int:
        """Nothing is freed until the selector ends. Returns the size, kept from growing forever."""
        self.cost += size * repeats
        return min(size, MAX_COST)

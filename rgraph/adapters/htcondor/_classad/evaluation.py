"""Works out an expression of one ad, against another. Nothing is executed."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeAlias, TypeVar

from rgraph.adapters.htcondor._classad.operations import call, operate, truth
from rgraph.adapters.htcondor._classad.syntax import ERROR, Tree, Unworkable, tree_of

T = TypeVar("T")

Fields: TypeAlias = Mapping[str, Any]
"""An ad as JSON has it, with its names in lower case."""
Lookup: TypeAlias = Callable[[str], Any]
"""Gives an ad's attribute as JSON has it, or None."""

MAX_STEPS = 10_000
_MAX_DEPTH = 100  # attributes can refer to each other in a circle


def nothing(name: str) -> None:
    """The ad with no attributes."""


def evaluate(tree: Tree, my: Lookup, target: Lookup, now: float) -> Any:
    """Raises Unworkable. A name with no scope is looked for in `my`, and then in `target`."""
    return _Evaluation(now).value(tree, my, target, 0)


def holds(tree: Tree, my: Lookup, target: Lookup, now: float) -> bool:
    return truth(evaluate(tree, my, target, now)) is True


class Memo(Generic[T]):
    """Calls a function once for all the ads that agree on the attributes that it reads.

    It is what HTCondor calls autoclustering: a pool has many jobs and slots, of few kinds.
    """

    def __init__(self, function: Callable[[Lookup], T]) -> None:
        self._function = function
        self._names: dict[str, None] = {}
        self._results: dict[str, T] = {}

    def __call__(self, ad: Lookup) -> T:
        def read(name: str) -> Any:
            self._names[name] = None
            return ad(name)

        # Names are only added, so a key from before that is shorter than any later one.
        if (key := repr([*map(ad, self._names)])) not in self._results:
            result = self._function(read)
            self._results[key := repr([*map(ad, self._names)])] = result
        return self._results[key]


def _inside(ad: dict[str, Any], outer: Lookup) -> Lookup:
    return lambda name: ad[name] if name in ad else outer(name)


class _Evaluation:
    def __init__(self, now: float) -> None:
        self.now = int(now)
        self.steps = 0

    def value(self, tree: Tree, my: Lookup, target: Lookup, depth: int) -> Any:
        self.steps += 1
        if self.steps > MAX_STEPS or depth > _MAX_DEPTH:
            raise Unworkable("it refers to itself, or takes too many steps")

        def value(part: Tree) -> Any:
            return self.value(part, my, target, depth + 1)

        match tree:
            case ("value", list() as items):
                return [value(tree_of(item)) for item in items]
            case ("value", dict() as ad):
                return {str(name).lower(): item for name, item in ad.items()}
            case ("value", constant):
                return constant
            case ("name", scope, name, _):
                if scope != "target" and (found := my(name)) is not None:
                    return value(tree_of(found))
                if (scope, name) == ("", "currenttime"):
                    return self.now
                found = None if scope == "my" else target(name)
                return self.value(tree_of(found), target, my, depth + 1)
            case ("&&" | "||" as op, *parts):
                result: Any = op == "&&"
                for part in parts:
                    if (found := truth(value(part))) is None:
                        result = None
                    elif found is ERROR or found == (op == "||"):
                        return found
                return result
            case ("?", test, yes, no) | ("call", "ifthenelse", test, yes, no):
                found = truth(value(test))
                return found if found in (None, ERROR) else value(yes if found else no)
            case ("?:", first, second):
                return value(second) if (found := value(first)) is None else found
            case ("list", *items):
                return [value(item) for item in items]
            case ("ad", *attributes):
                return {name: value(part) for name, part in attributes}
            case ("select", part, name):
                return value(("[", part, ("value", name)))
            case ("[", part, index):
                match value(part), value(index):
                    case (list() as items, int() as at) if 0 <= at < len(items):
                        return items[at]
                    case (dict() as ad, str() as name):
                        return self.value(
                            tree_of(ad.get(name.lower())), _inside(ad, my), target, depth + 1
                        )
                    case (None, _) | (_, None):
                        return None
                return ERROR
            case ("call", "time"):
                return self.now
            case ("call", "countmatches", test, ads):
                if test[0] == "name" and test[1] != "target" and my(test[2]) is not None:
                    test = tree_of(my(test[2]))
                found = value(ads)
                return sum(
                    truth(self.value(test, _inside(ad, my), target, depth + 1)) is True
                    for ad in (found if isinstance(found, list) else ())
                    if isinstance(ad, dict)
                )
            case ("call", name, *arguments):
                return call(name, [value(argument) for argument in arguments])
        return operate(tree[0], *map(value, tree[1:]))

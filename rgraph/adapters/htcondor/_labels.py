"""Turns a job's Requirements into a constraint on the labels of a machine that doesn't exist yet.

A label stands for the attribute of that name. What no label can show is taken to fail, so nothing
is bought on a guess. The exception is what condor_submit asks of every machine: a type is taken to
have that, unless it has a label that says otherwise.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from rgraph._requests.conditions import ALWAYS, NEVER, has_property, join
from rgraph._terms import Constraint
from rgraph.adapters.htcondor._classad.evaluation import MAX_STEPS, Lookup, evaluate, nothing
from rgraph.adapters.htcondor._classad.operations import COMPARISONS, call, operate, truth
from rgraph.adapters.htcondor._classad.syntax import Tree, Unworkable, tree_of

ON_EVERY_SLOT = frozenset(("arch", "opsys", "filesystemdomain", "hasfiletransfer", "condorversion"))
_ASSUMED = ON_EVERY_SLOT | {
    *("hasjobtransferplugins", "hasfiletransferpluginmethods", "hasperfileencryption"),
    *("hascommonfilestransfer", "hasselfcheckpointtransfers", "hasjobdeferral", "hastdp"),
    *("hasjava", "hasdocker", "hasdockerurl", "hascontainer", "hassif", "hassandboximage"),
    *("hasencryptexecutedirectory", "dockernetworks", "dedicatedscheduler"),
}
_NEW_NAME = ("machine", "name")
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_NEGATED |= {"is": "isnt", "isnt": "is"}
_MAX_DEPTH = 20


def combine(operator: Literal["and", "or"], parts: Iterable[Constraint]) -> Constraint:
    """As `join`, less the parts that make no difference."""
    decisive, found = NEVER if operator == "and" else ALWAYS, list(dict.fromkeys(parts))
    return decisive if decisive in found else join(operator, found)


def holds_without_labels(constraint: Constraint) -> bool:
    match constraint:
        case ("not", part):
            return not holds_without_labels(part)
        case ("and" | "or" as operator, parts):
            return (all if operator == "and" else any)(map(holds_without_labels, parts))
    return False


class Translation:
    """Of the expressions of one job. Its methods raise Unworkable."""

    def __init__(self, job: Lookup, now: float) -> None:
        self._job, self._now = job, now
        self._steps = 0
        self._prefix = ""
        self.caseless: set[str] = set()
        """Each NAME=VALUE in the constraints so far that HTCondor compares in any case."""

    def slot_attributes(self, tree: Tree) -> set[str]:
        """Those that an expression may read."""
        found, seen, pending = set(), set(), [tree]
        while pending:
            for name in _names(pending.pop()):
                if self._is_slots(name):
                    found.add(name[2])
                elif name[2] not in seen:
                    seen.add(name[2])
                    pending.append(tree_of(self._job(name[2])))
            self._step()
        return found

    def when(self, tree: Tree, wanted: bool = True, depth: int = 0) -> Constraint:
        """The labels with which an expression is `wanted`. It is neither if it is undefined."""
        self._step()
        if not (reads := self.slot_attributes(tree)):
            return ALWAYS if truth(self._value(tree)) is wanted else NEVER
        found = self._when(tree, wanted, depth + 1) if depth < _MAX_DEPTH else None
        if found is None:
            return ALWAYS if reads <= _ASSUMED else NEVER
        return found

    def _when(self, tree: Tree, wanted: bool, depth: int) -> Constraint | None:
        def when(part: Tree, value: bool = wanted) -> Constraint:
            return self.when(part, value, depth)

        match tree:
            case ("&&" | "||" as op, *parts):
                return combine("and" if (op == "&&") == wanted else "or", map(when, parts))
            case ("!", part):
                return when(part, not wanted)
            case ("?", test, yes, no) | ("call", "ifthenelse", test, yes, no):
                ways = ((when(test, True), when(yes)), (when(test, False), when(no)))
                return combine("or", (combine("and", way) for way in ways))
            case ("name", _, name, _):
                if self._is_slots(tree):
                    return self._compare(tree, "==", wanted)
                return when(tree_of(self._job(name)))
            case ("call", "isundefined", part):
                return when(("is", part, ("value", None)))
            case ("call", "member" | "stringlistmember" | "stringlistimember", item, items):
                if not self.slot_attributes(items):
                    found = self._value(items)
                    found = call("split", [found]) if isinstance(found, str) else found
                    if isinstance(found, list):
                        return when(("||", *(("==", item, ("value", each)) for each in found)))
            case (">=", ("call", "countmatches", test, ("name", _, _, available)), _) if wanted:
                # A startd advertises what its GPUs have in common as GPUs_Capability, and so on.
                self._prefix = available[len("Available") :] + "_"
                constraint, self._prefix = when(test), ""
                return constraint
            case (str() as op, a, b) if op in _NEGATED:
                if self._is_slots(b):
                    op, a, b = _MIRRORED.get(op, op), b, a
                if self._is_slots(a) and not self.slot_attributes(b):
                    return self._compare(a, op if wanted else _NEGATED[op], self._value(b))
        return None

    def _compare(self, attribute: Tree, op: Any, value: Any) -> Constraint:
        _, _, name, label = attribute
        if not self._prefix:
            if name in _NEW_NAME:
                return ALWAYS if op == "isnt" or (op == "!=" and isinstance(value, str)) else NEVER
            if op in (">", ">="):  # a slot that the job fits has what it requests
                request = self._value(("name", "my", f"request{name}", ""))
                if operate(op, request, value) is True:
                    return ALWAYS
        label = self._prefix + label
        present = has_property(label)
        if value is None:
            found = {"is": ("not", present), "isnt": present}.get(op, NEVER)
        elif isinstance(value, bool | str):
            text = f"{label}={str(value).lower() if isinstance(value, bool) else value}"
            if isinstance(value, bool) or op in ("==", "!="):
                self.caseless.add(text)
            found = _equality(op, has_property(text), present)
        elif not isinstance(value, int | float) or not math.isfinite(value):
            found = NEVER
        elif op in COMPARISONS and op != "!=":
            found = ("compare", (label, op, float(value)))
        else:
            found = _equality(op, ("compare", (label, "==", float(value))), present)
        return combine("or", [("not", present), found]) if name in _ASSUMED else found

    def _is_slots(self, tree: Tree) -> bool:
        if tree[0] != "name" or tree[1] == "my":
            return False
        return bool(tree[1]) or (self._job(tree[2]) is None and tree[2] != "currenttime")

    def _value(self, tree: Tree) -> Any:
        return evaluate(tree, self._job, nothing, self._now)

    def _step(self) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise Unworkable("it takes too many steps")


def _equality(op: str, equal: Constraint, present: Constraint) -> Constraint:
    unequal: Constraint = ("not", equal)
    forms = {"==": equal, "is": equal, "isnt": unequal, "!=": join("and", [present, unequal])}
    return forms.get(op, NEVER)


def _names(tree: Tree) -> Iterator[Tree]:
    if tree[0] == "name":
        yield tree
    elif tree[0] != "value":
        for part in tree[1:]:
            if isinstance(part, tuple):
                yield from _names(part[1] if tree[0] == "ad" else part)

"""Jobspecs (RFC 14 and 25). Tasks are checked for their form, and play no part in a match."""

import math
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any

from rgraph._base.spelling import refuse_near_misses
from rgraph._documents.fields import as_list, as_mapping, as_positive, as_text, mismatch
from rgraph._errors import FormatError
from rgraph._requests.budget import Budget
from rgraph._requests.constraints import ALWAYS, compile_constraint
from rgraph._requests.resources import OPTIONS, SLOT_TYPES, compile_resource
from rgraph._terms import NODE_TYPES, Constraint, Term

_KEYS = ("version", "resources", "tasks", "attributes")
_RESOURCE_KEYS = ("type", "count", "with", *OPTIONS)
_SYSTEM_KEYS = ("duration", "constraints")  # those that bear on placement; Flux allows any other
_NEVER_ZERO = (*NODE_TYPES, *SLOT_TYPES, "core")  # Flux lets any other type have a count of 0
_LAST_VERSION = 9999  # Flux's tools write 1; canonical jobspecs say 999 or 9999


def compile_jobspec(value: object, name: str) -> tuple[tuple[Term, ...], float | None, Constraint]:
    """A jobspec's terms, duration and constraint. `name` is what an error calls it."""
    jobspec = as_mapping(value, name, required=_KEYS, known=_KEYS)
    if as_positive(jobspec["version"], f"{name}: version") > _LAST_VERSION:
        raise mismatch(f"{name}: version", f"1 to {_LAST_VERSION}", jobspec["version"])

    tasks = as_list(jobspec["tasks"], f"{name}: tasks")
    for index, task in enumerate(tasks):
        _check_task(task, f"{name}: tasks[{index}]", jobspec["version"])

    place, task_slots = f"{name}: resources", {task["slot"] for task in tasks}
    terms = compile_resources(jobspec["resources"], place, Budget(place), 1, task_slots)

    place = f"{name}: attributes"
    attributes = as_mapping(_or_empty(jobspec["attributes"]), place, known=("system", "user"))
    system = as_mapping(_or_empty(attributes.get("system")), f"{place}.system")
    refuse_near_misses(system, _SYSTEM_KEYS, f"{place}.system", typos=True)
    duration = compile_duration(system.get("duration", 0), f"{place}.system.duration")
    if "constraints" not in system:
        return terms, duration, ALWAYS
    return terms, duration, compile_constraint(system["constraints"], f"{place}.system.constraints")


def compile_duration(value: object, place: str) -> float | None:
    """Seconds, or None for no limit."""
    try:
        seconds = float(value) if isinstance(value, (int, float, Real)) else math.nan
    except OverflowError:
        seconds = math.nan
    if isinstance(value, bool) or not seconds >= 0:
        raise mismatch(place, "a number of seconds, 0 or more", value)
    return seconds if 0 < seconds < math.inf else None


def compile_resources(
    value: object, place: str, budget: Budget, depth: int, task_slots: Collection[str] = ()
) -> tuple[Term, ...]:
    """`task_slots` are the labels of the slots that tasks run in. With none, any may have tasks."""
    terms = []
    for index, item in enumerate(as_list(value, place)):
        budget.spend(depth)
        inner = f"{place}[{index}]"
        resource = as_mapping(item, inner, required=("type", "count"), known=_RESOURCE_KEYS)
        children: tuple[Term, ...] = ()
        if "with" in resource:
            children = compile_resources(
                resource["with"], f"{inner}.with", budget, depth + 1, task_slots
            )
        if _asks_for_none(resource):
            compile_resource({**resource, "count": 1}, children, f"{inner}.")  # to check the rest
            continue
        term = compile_resource(resource, children, f"{inner}.")
        if task_slots and term.type in SLOT_TYPES and resource["label"] not in task_slots:
            term = term._replace(taskless=True)
        terms.append(term)
    if not value:
        raise mismatch(place, "at least one resource", value)
    if not terms:
        raise FormatError(f"{place}: every count is 0, so it asks for nothing")
    return tuple(terms)


def _asks_for_none(resource: Mapping[str, Any]) -> bool:
    type, count = resource["type"], resource["count"]
    is_zero = isinstance(count, (int, Integral)) and count is not False and count == 0
    return is_zero and isinstance(type, str) and type not in _NEVER_ZERO


def _check_task(value: object, place: str, version: int) -> None:
    task = as_mapping(value, place, required=("command", "slot", "count"))
    if not (version == 1 and isinstance(task["command"], str)):  # RFC 25's schema allows text
        as_list(task["command"], f"{place}.command")
    as_text(task["slot"], f"{place}.slot")
    if len(as_mapping(task["count"], f"{place}.count")) != 1:
        raise mismatch(f"{place}.count", "one key, such as per_slot or total", task["count"])


def _or_empty(value: object) -> object:
    """YAML reads a key with nothing after it as null."""
    return {} if value is None else value

"""Works out the amounts that a job asks for."""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from rgraph._terms import MAX_COUNT
from rgraph.adapters.htcondor._classad.evaluation import Lookup, evaluate
from rgraph.adapters.htcondor._classad.syntax import Unworkable, tree_of

_DEFAULTS = {"Cpus": 1, "Memory": 128, "MinHosts": 1}
_QUANTA = {"Memory": 128, "Disk": 1024}


def number(job: Lookup, name: str, now: float) -> int | None:
    """An attribute, rounded up, or None if it is undefined. Raises Unworkable."""
    asked = []

    def slot(attribute: str) -> None:
        asked.append(attribute)

    if (written := job(name.lower())) is None:
        return None
    try:
        value: Any = evaluate(tree_of(written), job, slot, now)
        if value is None and name.removeprefix("Request") not in _DEFAULTS:
            if not {"cpus", "memory", "disk", name.lower().removeprefix("request")} & set(asked):
                return None
        elif (
            isinstance(value, int | float)
            and not isinstance(value, bool)
            and 0 <= value < MAX_COUNT
        ):
            return math.ceil(value)
        raise Unworkable("it gives no amount without a slot" if asked else "it is not an amount")
    except Unworkable as error:
        raise Unworkable(f"its {name} can't be worked out: {error}") from None


def requested(job: Lookup, resource: str, now: float) -> int:
    """Not rounded: a startd rounds a request up only if it then still fits."""
    amount = number(job, f"Request{resource}", now)
    if amount is None:
        return _DEFAULTS.get(resource, 0)
    return max(amount, 1) if resource in _DEFAULTS else amount


def granted(job: Lookup, resources: Iterable[str], now: float) -> dict[str, int]:
    """What a running job's slot is likely to have, while that has no ad."""
    amounts = {}
    for resource in resources:
        amount, quantum = _DEFAULTS.get(resource, 0), _QUANTA.get(resource, 1)
        with suppress(Unworkable):
            amount = requested(job, resource, now)
        amounts[resource] = -(-amount // quantum) * quantum
    return amounts

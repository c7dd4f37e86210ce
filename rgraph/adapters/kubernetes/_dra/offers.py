"""What a node can offer some claims: which devices suit each request, and what each would cost."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cache, partial
from typing import NamedTuple

from rgraph._base.quoting import printable
from rgraph._documents.fields import at
from rgraph._errors import FormatError
from rgraph.adapters.kubernetes._dra.cel import SelectorError, selects
from rgraph.adapters.kubernetes._dra.claims import Holding, Spec, Want
from rgraph.adapters.kubernetes._dra.inventory import Inventory, Usage
from rgraph.adapters.kubernetes._dra.search import MAX_DEVICES, MAX_REQUESTS, Need, Option, Search
from rgraph.adapters.kubernetes._dra.slices import (
    INVALID,
    Device,
    Groups,
    PoolId,
    in_domain,
    shared_groups,
)
from rgraph.adapters.kubernetes._dra.vertices import Vertices, is_marked_down
from rgraph.adapters.kubernetes._objects.nodes import Node

_WHOLE_POOLS_ONLY = 1, 35  # from this release, a pool that lacks a slice offers nothing


class UnmetError(Exception):
    """Why a pod's claims can't be met on a node."""


class FatalError(UnmetError):
    """One that the scheduler takes for an error, and not for a lack of room."""


class Ask(NamedTuple):
    """A claim that has yet to be allocated."""

    title: str
    """What messages call it."""
    spec: Spec
    name: str = ""
    """That of the ResourceClaim, if it exists."""


class Grant(NamedTuple):
    device: Device
    holding: Holding | None
    """None for admin access."""


class Offers:
    def __init__(
        self, inventory: Inventory, vertices: Vertices, node: Node, asks: Sequence[Ask]
    ) -> None:
        self._inventory, self._asks = inventory, asks
        self._devices: dict[Hashable, Device] = {}
        self._usage: dict[PoolId, Usage] = {}
        self._budgets: dict[Hashable, int] = {}
        self._groups: dict[PoolId, Groups] = {}
        self._down: set[Hashable] = set()  # which, unlike held devices, use no counters
        self._flaws: list[str] = []
        wants = [(i, w) for i, ask in enumerate(asks) for ways in ask.spec.requests for w in ways]
        self._admins = {claim for claim, want in wants if want.is_admin}
        self._numbers: dict[PoolId, int] = {}  # for keys, so that alike nodes have the same ones
        for id, pool in inventory.pools_for(node):
            number = self._numbers[id] = len(self._numbers)
            if pool.flaw:
                self._flaws.append(f"the pool {printable('/'.join(id))} {pool.flaw}")
            if pool.flaw == INVALID or (pool.flaw and node.release >= _WHOLE_POOLS_ONLY):
                continue
            usage = self._usage[id] = inventory.usage(id)
            for name, vertex in vertices.of(id).items():
                if vertices.is_taken(vertex):
                    usage.whole.add(name)
                elif is_marked_down(vertex):
                    self._down.add((id, name))
            left = usage.counters_left(pool)
            self._groups[id] = usage.groups_left(pool)
            for name, device in pool.devices.items():
                if device.reach.includes(node):
                    self._devices[number, name] = device
                    self._budgets.update(((number, key), left[key]) for key in device.counters)

    def grants(self) -> list[list[Grant]]:
        """The devices for each claim. Raises UnmetError if there are none."""
        requests = [(i, ways) for i, ask in enumerate(self._asks) for ways in ask.spec.requests]
        if len(requests) > MAX_REQUESTS:
            raise FormatError(f"resourceClaims: they have over {MAX_REQUESTS} requests in all")
        for claim, ways in requests:
            for want in ways:
                if want.devices is None and self._flaws:
                    problem = f"it asks for all devices, and {self._flaws[0]}"
                    raise FatalError(f"{self._title(claim, want)}: {problem}")
        # The scheduler looks at an alternative, and so fails on it, only if the earlier don't fit.
        needs = [[cache(partial(self._need, i, want)) for want in ways] for i, ways in requests]
        self._check_each(requests, [ways[0]() if len(ways) == 1 else None for ways in needs])
        if (found := Search(self._budgets).choose(needs)) is None:
            titles = " and ".join(ask.title for ask in self._asks)
            raise UnmetError(f"{titles}: no free devices meet all the requests and constraints")
        chosen, picks = found
        grants: list[list[Grant]] = [[] for _ in self._asks]
        for index, option in picks:
            claim, ways = requests[index]
            want, device = ways[chosen[index]], self._devices[option.device]
            share = _share(want, device) if device.is_shareable else None
            holding = None if want.is_admin else Holding(device.pool, device.name, share)
            grants[claim].append(Grant(device, holding))
        return grants

    def likeness(self) -> Hashable:
        """All that searches go by. Nodes for which it is equal have room for as many pods."""
        needs = [
            self._need(claim, want)
            for claim, ask in enumerate(self._asks)
            for ways in ask.spec.requests
            for want in ways
        ]
        titles = [ask.title for ask in self._asks]
        return repr((titles, needs, self._budgets, bool(self._flaws)))

    def _check_each(
        self, requests: Sequence[tuple[int, Sequence[Want]]], needs: Sequence[Need | None]
    ) -> None:
        """Say which request is at fault, where one is on its own."""
        totals = [0] * len(self._asks)
        for (claim, ways), need in zip(requests, needs, strict=True):
            totals[claim] += need.devices if need else min(want.devices or 1 for want in ways)
            if totals[claim] > MAX_DEVICES:
                title = self._asks[claim].title
                raise FatalError(f"{title}: a claim can't have over {MAX_DEVICES} devices")
        for (claim, (want, *_)), need in zip(requests, needs, strict=True):
            if need and len(need.options) < need.devices:
                devices = f"{want.devices or 'all'} of {printable(want.device_class)}"
                problem = f"needs {devices}, and too few that suit it are free"
                raise UnmetError(f"{self._title(claim, want)}: {problem}")

    def _need(self, claim: int, want: Want) -> Need:
        suitable = 0
        options = []
        for device in self._devices.values():
            usage = self._usage[device.pool]
            is_held = not want.is_admin and (
                device.name in usage.whole
                or (device.pool, device.name) in self._down
                or (device.name in usage.shares and not device.is_shareable)
            )
            if (is_held and want.devices) or not self._selects(claim, want, device):
                continue
            if (share := _share(want, device)) is None:
                continue
            suitable += 1
            is_tolerated = all(map(want.filter.tolerates, self._inventory.taints_on(device)))
            if is_tolerated and not is_held:
                options += self._option(claim, want, device, share)
        return Need(claim, want.devices or suitable or 1, tuple(options))

    def _selects(self, claim: int, want: Want, device: Device) -> bool:
        selectors = self._inventory.classes[want.device_class].selectors + want.selectors
        try:
            with at(self._title(claim, want)):
                return all(selects(expression, device) for expression in selectors)
        except SelectorError as error:
            raise FatalError(f"{self._title(claim, want)}: {error}") from None

    def _option(
        self, claim: int, want: Want, device: Device, share: dict[str, int]
    ) -> list[Option]:
        """None if the device lacks room, a compatible group, or a constrained attribute."""
        number = self._numbers[device.pool]
        key, shares = (number, device.name), self._usage[device.pool].shares
        uses: dict[Hashable, int] = {}
        values: dict[Hashable, Hashable] = {}
        if device.is_shareable:
            for name, amount in share.items():
                used = shares[device.name][name] if device.name in shares else 0
                self._budgets[key, name] = device.capacities[name].size - used
                uses[key, name] = amount
        else:
            # Admin access keeps the rest of its claim, and ordinary later claims, off a device.
            admins = [claim] if want.is_admin else [i for i in self._admins if i <= claim]
            uses = {("admin", admin, key): 1 for admin in admins}
        for index, constraint in enumerate(self._asks[claim].spec.constraints):
            if not constraint.covers(want):
                continue
            if (value := device.attributes.get(constraint.attribute)) is None:
                return []
            if isinstance(value.value, tuple):
                problem = f"a constraint on the list {printable(constraint.attribute)}"
                raise FormatError(f"{self._title(claim, want)}: {problem} can't be followed")
            if constraint.is_distinct:
                uses["distinct", claim, index, value] = 1
            else:
                values[claim, index] = value
        for budget in uses:
            self._budgets.setdefault(budget, 1)
        is_charged = device.is_shareable and device.name in shares
        counters: dict[Hashable, int] = {
            (number, name): amount for name, amount in device.counters.items() if not is_charged
        }
        if any(amount > self._budgets[budget] for budget, amount in (uses | counters).items()):
            return []
        shared = shared_groups(device.groups, self._groups[device.pool])
        groups: dict[Hashable, frozenset[str]] = {(number, name): g for name, g in shared.items()}
        is_exclusive = not (device.is_shareable or want.is_admin)
        option = Option(key, is_exclusive, uses, counters, values, groups)
        return [option] if all(groups.values()) else []

    def _title(self, claim: int, want: Want) -> str:
        title = self._asks[claim].title
        return f"{title}, request {printable(want.name)}" if want.name else title


def _share(want: Want, device: Device) -> dict[str, int] | None:
    """What a request takes of each capacity. None if even an idle device would be too small."""
    wanted = {in_domain(name, device.pool[0]): n for name, n in want.capacities.items()}
    if not wanted.keys() <= device.capacities.keys():
        return None
    share = {}
    for name, capacity in device.capacities.items():
        amount = capacity.share(wanted.get(name))
        if amount is None or amount > capacity.size:
            return None
        share[name] = amount
    return share

"""DRA's objects as they were last reported, with indexes. It all follows a graph's rollbacks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from http import HTTPStatus
from typing import Any, NamedTuple

from rgraph._core import Engine
from rgraph._mirror.index import Index
from rgraph._mirror.undo import save_attribute, save_item
from rgraph.adapters.kubernetes._dra.claims import Claim, DeviceClass
from rgraph.adapters.kubernetes._dra.kinds import CLAIM, CLASS, KINDS, RULE, SLICE, TEMPLATE
from rgraph.adapters.kubernetes._dra.slices import (
    Device,
    Pool,
    PoolId,
    Slice,
    TaintRule,
    pool_of,
    shared_groups,
)
from rgraph.adapters.kubernetes._objects.messages import Page, Refusal, Report
from rgraph.adapters.kubernetes._objects.nodes import Node, Taint
from rgraph.adapters.kubernetes._objects.store import Store

_BY_CLASS = "deviceclass.resource.kubernetes.io/"


class Changes(NamedTuple):
    pools: set[PoolId]
    """Those whose devices may be different."""
    claims: set[str]
    freed: set[PoolId]
    """Where those claims held something before."""
    listed: set[str]
    """The kinds of which a list has ended."""


class Usage(NamedTuple):
    """What is held of one pool."""

    whole: set[str]
    shares: dict[str, Counter[str]]
    """Of each capacity, by device."""

    def counters_left(self, pool: Pool) -> Counter[tuple[str, str]]:
        left = Counter(pool.counters)
        for device in self._devices(pool):
            left.subtract(device.counters)
        return left

    def groups_left(self, pool: Pool) -> dict[str, frozenset[str]]:
        """For each counter set in use, the compatibility groups that all its devices are in."""
        left: dict[str, frozenset[str]] = {}
        for device in self._devices(pool):
            left |= shared_groups(device.groups, left)
        return left

    def _devices(self, pool: Pool) -> list[Device]:
        return [pool.devices[n] for n in (self.whole | self.shares.keys()) & pool.devices.keys()]


class Inventory:
    def __init__(self, graph: Engine) -> None:
        self._graph = graph
        self._stores: dict[str, Store[Any]] = {k: Store(graph, lambda _: True) for k in KINDS}
        self.classes: Mapping[str, DeviceClass] = self._stores[CLASS].objects
        self.claims: Mapping[str, Claim] = self._stores[CLAIM].objects
        self.templates: Mapping[str, Claim] = self._stores[TEMPLATE].objects
        self._slices: Mapping[str, Slice] = self._stores[SLICE].objects
        self._rules: Mapping[str, TaintRule] = self._stores[RULE].objects
        self.pools: dict[PoolId, Pool] = {}
        self.extended: Mapping[str, str] = {}
        """The class that stands in for each extended resource."""
        self.unreadable: Mapping[str, str] = {}
        """Why, by kind."""
        self.claims_on: Index[PoolId, str] = Index(graph)
        self.pools_at: Index[str, PoolId] = Index(graph)
        """By the name of a node, or by "" for those that serve several."""
        self._slices_of: Index[PoolId, str] = Index(graph)

    def apply(self, reports: Mapping[str, Report[Any]], refusal: Refusal | None = None) -> Changes:
        changes = Changes(set(), set(), set(), set())
        is_absent = refusal is not None and refusal.code == HTTPStatus.NOT_FOUND
        if refusal is not None and is_absent:
            reports = {refusal.kind: Report({}, page=Page("", is_last=True, remaining=0))}
        for kind, report in reports.items():
            self._take(kind, report, changes)
        for id in changes.pools:
            self._gather(id)
        unreadable = {k: why for k, why in self.unreadable.items() if k not in changes.listed}
        if refusal is not None and not (is_absent and refusal.kind == RULE):  # few servers have it
            unreadable[refusal.kind] = refusal.reason
        if unreadable != self.unreadable:
            save_attribute(self._graph, self, "unreadable")
            self.unreadable = unreadable
        return changes

    def pools_for(self, node: Node) -> Iterator[tuple[PoolId, Pool]]:
        """The node's own come first, so that what many can use is taken last."""
        for id in dict.fromkeys(sorted(self.pools_at[node.name]) + sorted(self.pools_at[""])):
            if any(reach.includes(node) for reach in self.pools[id].reaches):
                yield id, self.pools[id]

    def usage(self, id: PoolId) -> Usage:
        usage = Usage(set(), {})
        for name in self.claims_on[id]:
            for pool, device, share in self.claims[name].holdings:
                if pool == id and share is None:
                    usage.whole.add(device)
                elif pool == id:
                    usage.shares.setdefault(device, Counter()).update(share)
        return usage

    def taints_on(self, device: Device) -> list[Taint]:
        rules = (rule for rule in self._rules.values() if rule.selects(device))
        return sorted({*device.taints, *(taint for rule in rules for taint in rule.taints)})

    def _take(self, kind: str, report: Report[Any], changes: Changes) -> None:
        store = self._stores[kind]
        news = store.changes(report)
        for name, new in news.items():
            if (old := store.objects.get(name)) == new:
                continue
            if kind == CLAIM:
                self.claims_on.move(name, pools_held(old), pools_held(new))
                changes.claims.add(name)
                changes.freed.update(pools_held(old))
            elif kind == SLICE:
                before, after = ({each.pool} if each else set() for each in (old, new))
                self._slices_of.move(name, before, after)
                changes.pools.update(before, after)
            elif kind == RULE:
                changes.pools.update(self._pools_under(filter(None, (old, new))))
        store.commit(report, news)
        if report.page is not None and report.page.is_last:
            changes.listed.add(kind)
        if kind == CLASS:
            save_attribute(self._graph, self, "extended")
            self.extended = _extended(self.classes.values())

    def _pools_under(self, rules: Iterable[TaintRule]) -> Iterator[PoolId]:
        for driver, pool, _ in (rule.selector for rule in rules):
            yield from (id for id in self.pools if driver in ("", id[0]) and pool in ("", id[1]))

    def _gather(self, id: PoolId) -> None:
        save_item(self._graph, self.pools, id)
        old = self.pools.pop(id, None)
        if slices := [self._slices[name] for name in self._slices_of[id]]:
            self.pools[id] = pool_of(slices)
        self.pools_at.move(id, _homes(old), _homes(self.pools.get(id)))


def pools_held(claim: Claim | None) -> set[PoolId]:
    return {holding.pool for holding in claim.holdings} if claim else set()


def _homes(pool: Pool | None) -> set[str]:
    return {reach.node for reach in pool.reaches} if pool else set()


def _extended(classes: Collection[DeviceClass]) -> dict[str, str]:
    """Of classes that name one resource, the newest wins, and then the first by name."""
    by_name = sorted(classes, key=lambda each: each.name, reverse=True)
    named = {c.extended_resource: c.name for c in sorted(by_name, key=lambda each: each.created)}
    named.pop("", None)
    return named | {_BY_CLASS + each.name: each.name for each in classes}

"""The vertices that stand for devices, and the jobs that stand for allocated claims.

A device lies in its node, or under the root if it serves several. One that no new claim could have
is down. The matcher knows nothing of counters, so of the free devices that share some, only such as
can all be used at once are up. What can't be recorded yet, because a job of the user's is in the
way, keeps its device down, and is tried again at each step.

A driver republishes a pool one slice at a time. Until it is whole, no job is hit for what it lacks.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from typing import TypeAlias

from rgraph._core import Engine, Part, Vertex
from rgraph._errors import ConflictError
from rgraph._mirror.nodes import Jobs, root_of
from rgraph._mirror.outages import reasons_on, set_reasons
from rgraph._mirror.pools import pool_part
from rgraph._mirror.undo import save_attribute, save_item
from rgraph._terms import NOT_IN_PROPERTIES
from rgraph.adapters.kubernetes._dra.inventory import Changes, Inventory, pools_held
from rgraph.adapters.kubernetes._dra.kinds import CLAIM, SLICE
from rgraph.adapters.kubernetes._dra.slices import (
    INCOMPLETE,
    INVALID,
    Device,
    Groups,
    Pool,
    PoolId,
    shared_groups,
)
from rgraph.adapters.kubernetes._objects.names import POD, SOURCE
from rgraph.adapters.kubernetes._objects.quantities import BILLION
from rgraph.adapters.kubernetes._objects.tree import pools_of

JOB = "claim/"
"""What the id of a claim's job starts with."""

_DRIVER, _POOL, _DEVICE = "kubernetes:driver", "kubernetes:pool", "kubernetes:device"
_KEYS = "kubernetes:attributes"  # which tell them from the user's properties
_SHARES, _MOST_SHARES = "capacity:claims", 10_000  # a share may take nothing of any capacity
_LARGEST = 2**44  # so that the sizes of 2^18 devices add up to a count
_OVERLAPS = "it overlaps another device"
_USED_UP, _INCOMPATIBLE = "its counters are used up", "it is incompatible with a held device"
_IN_DOUBT = f"its pool {INCOMPLETE}"
_FORBIDDEN = frozenset(NOT_IN_PROPERTIES)

_Held: TypeAlias = dict[Vertex, dict[str, int] | None]
"""For each device, the units of each of its pools, or None for all of it."""


class Vertices:
    """`home` gives the vertex of a node, by name."""

    def __init__(
        self, graph: Engine, inventory: Inventory, home: Callable[[str], Vertex | None]
    ) -> None:
        self._graph, self._inventory, self._home = graph, inventory, home
        self._vertices: dict[PoolId, dict[str, Vertex]] = {}
        self._held: dict[str, _Held | None] = {}  # by claim. None if its job came with the graph.
        self._unsettled: frozenset[PoolId] = frozenset()
        # A graph may come with devices and claims. They stay as they are until there is news.
        for vertex in graph.find(property=_DEVICE):
            named = vertex.properties
            pool = named.get(_DRIVER, ""), named.get(_POOL, "")
            self._vertices.setdefault(pool, {})[named[_DEVICE]] = vertex
        for job in graph._job_ids():
            if isinstance(job, str) and job.startswith(JOB):
                self._held[job.removeprefix(JOB)] = None

    def of(self, id: PoolId) -> dict[str, Vertex]:
        """By device."""
        return {name: v for name, v in self._vertices.get(id, {}).items() if v in self._graph}

    def is_taken(self, vertex: Vertex) -> bool:
        """Whether a job that is no known claim has a device."""
        claims = self._inventory.claims
        return any(
            self._graph._job_state(job) == "running"
            for job in self._graph.jobs_on(vertex)
            if not (_is_claim(job) and str(job).removeprefix(JOB) in claims)
        )

    def follow(self, changes: Changes, nodes: Iterable[str] = ()) -> Jobs:
        """Returns the jobs whose devices went down or were removed."""
        known, hit = self._inventory, []
        pools = changes.pools.union(self._unsettled, *(known.pools_at[node] for node in nodes))
        claims = set(changes.claims)
        if SLICE in changes.listed:
            pools |= self._vertices.keys() - known.pools.keys()
        if CLAIM in changes.listed:
            claims |= self._held.keys() - known.claims.keys()
        if not (pools or claims):
            return []

        # Claims leave before the devices change and arrive after, so only those that stay are hit.
        touched = pools.union(*(pools_held(known.claims.get(name)) for name in claims))
        touched |= changes.freed
        for name in sorted(claims):
            if name not in known.claims or self._held.get(name) != self._wanted(name):
                self._release(name)
        waiting: dict[Vertex, str] = {}
        for id in sorted(pools):
            hit += self._shape(id, waiting)
        for name in sorted(claims.union(*(known.claims_on[id] for id in pools))):
            if name in known.claims:
                self._hold(name, waiting)
        for id in sorted(touched):
            hit += self._set_outages(id, waiting)
        save_attribute(self._graph, self, "_unsettled")
        self._unsettled = frozenset(id for id in touched if self._is_unsettled(id, waiting))
        return hit

    def _is_unsettled(self, id: PoolId, waiting: dict[Vertex, str]) -> bool:
        """Whether the end of a user's job, of which no message tells, would change the pool."""
        if _is_partial(self._inventory.pools.get(id)):
            return any(v in waiting or self.is_taken(v) for v in self.of(id).values())
        return bool(waiting) and not waiting.keys().isdisjoint(self.of(id).values())

    def _shape(self, id: PoolId, waiting: dict[Vertex, str]) -> Jobs:
        graph, pool, hit = self._graph, self._inventory.pools.get(id), []
        devices, vertices = pool.devices if pool else {}, self.of(id)
        homes = {name: self._parent(device) for name, device in devices.items()}
        for name, vertex in sorted(vertices.items()):
            if (home := homes.get(name)) is not None and _suits(vertex, devices[name], home):
                self._refresh(vertex, devices[name])
            elif name not in devices and _is_partial(pool):
                continue
            elif self._is_wanted_by_user(vertex):  # a driver that restarts offers none for a while
                waiting[vertex] = "no longer offered"
            else:
                hit += graph.jobs_on(vertices.pop(name))
                graph.remove(vertex)
        for name, home in homes.items():
            if home is not None and name not in vertices:
                vertices[name] = self._add(devices[name], home)
        save_item(graph, self._vertices, id)
        self._vertices[id] = vertices
        if not vertices:
            del self._vertices[id]
        return hit

    def _parent(self, device: Device) -> Vertex | None:
        return self._home(device.reach.node) if device.reach.node else root_of(self._graph)

    def _is_wanted_by_user(self, vertex: Vertex) -> bool:
        jobs = self._graph._holders(vertex)
        return is_marked_down(vertex) or not all(
            _is_claim(job) or str(job).startswith(POD) for job in jobs
        )

    def _add(self, device: Device, home: Vertex) -> Vertex:
        graph, type = self._graph, _type_of(device, home)
        id = graph._next_id(type, home)
        if numbered := re.fullmatch(r"[a-z]+-?([0-9]{1,6})", device.name):
            own = int(numbered[1])
            id = own if own >= id or not graph.find(home, type=type, id=own) else id
        driver, pool = device.pool
        where = [] if pool == device.reach.node else [pool.replace("/", "_")]
        part = Part(
            type,
            (id,),
            [pool_part(*sized) for sized in _sizes(device).items()],
            names=("@".join([device.name, *where, driver]),),
            properties=_properties(device),
        )
        return graph._build(home, [part])[0]

    def _refresh(self, vertex: Vertex, device: Device) -> None:
        old, new = vertex.properties, _properties(device)
        if not new.items() <= old.items():
            self._graph._change_properties(vertex, dict.fromkeys(old.get(_KEYS, "").split()) | new)
        for type, size in _sizes(device).items():
            if self._graph.count(type, under=vertex) != size:
                self._graph.resize(vertex, type, size)

    def _wanted(self, claim: str) -> _Held:
        wanted: _Held = {}
        for pool, device, share in self._inventory.claims[claim].holdings:
            vertex = self._vertices.get(pool, {}).get(device)
            if vertex is None or vertex not in self._graph:
                continue
            if share is None or _SHARES not in _pools_in(vertex):
                wanted[vertex] = None
            elif (units := wanted.setdefault(vertex, Counter())) is not None:
                units[_SHARES] += 1
                for name, amount in share.items():
                    units[_pool_type(name, pool[0])] += min(amount // BILLION, _LARGEST)
        return wanted

    def _hold(self, claim: str, waiting: dict[Vertex, str]) -> None:
        wanted = self._wanted(claim)
        if self._held.get(claim) == wanted and self._graph._job_state(JOB + claim):
            return
        self._release(claim)
        if wanted and not self._try(claim, wanted):
            for vertex in list(wanted):
                if not self._try(claim, {vertex: wanted[vertex]}):
                    waiting[vertex] = f"allocated to {JOB}{claim}"
                    del wanted[vertex]
                self._release(claim)
            if wanted:
                self._try(claim, wanted)

    def _try(self, claim: str, wanted: _Held) -> bool:
        graph, held = self._graph, list(_picks(wanted))
        with suppress(ConflictError):
            graph._claim(JOB + claim, held, [], graph.now, None, False, 1, None, None, None)
            save_item(graph, self._held, claim)
            self._held[claim] = dict(wanted)
            return True
        return False

    def _release(self, claim: str) -> None:
        if self._graph._job_state(JOB + claim):
            self._graph.release(JOB + claim)
        save_item(self._graph, self._held, claim)
        self._held.pop(claim, None)

    def _set_outages(self, id: PoolId, waiting: dict[Vertex, str]) -> Jobs:
        known, hit = self._inventory, []
        pool, usage = known.pools.get(id), known.usage(id)
        left = usage.counters_left(pool) if pool else Counter()
        groups = usage.groups_left(pool) if pool else {}
        reasons: dict[Vertex, list[str]] = {}
        rivals: dict[Vertex, Device] = {}
        for name, vertex in self.of(id).items():
            found = [waiting[vertex]] if vertex in waiting else []
            if pool and (device := pool.devices.get(name)):
                found += [f"taint {t.key}:{t.effect}" for t in known.taints_on(device)]
                if pool.flaw == INVALID:
                    found.append(f"its pool {INVALID}")
                if device.counters and name not in usage.whole and name not in usage.shares:
                    if _is_partial(pool):  # the counters, or what uses them, may be yet to come
                        found += self._in_doubt(vertex, (_USED_UP, _INCOMPATIBLE, _OVERLAPS))
                    elif obstacle := _obstacle(device, left, groups):
                        found.append(obstacle)
                    elif not found or self._graph.jobs_on(vertex):
                        rivals[vertex] = device
            elif _is_partial(pool):
                found += self._in_doubt(vertex, set(reasons_on(vertex, SOURCE)).difference(found))
            elif not found:  # it came with the graph, and there is no news of its slice yet
                continue
            reasons[vertex] = found
        for vertex in self._crowded_out(rivals, left, groups):
            reasons[vertex].append(_OVERLAPS)
        for vertex, found in reasons.items():
            if found != reasons_on(vertex, SOURCE):
                hit += set_reasons(self._graph, vertex, SOURCE, found)
        return hit

    def _in_doubt(self, vertex: Vertex, unknown: Collection[str]) -> list[str]:
        """Reasons that can't be judged stay as they are, and a free device gets no new job."""
        kept = [r for r in reasons_on(vertex, SOURCE) if r in unknown and r != _IN_DOUBT]
        return kept if self._graph.jobs_on(vertex) else [*kept, _IN_DOUBT]

    def _crowded_out(
        self,
        rivals: dict[Vertex, Device],
        left: Counter[tuple[str, str]],
        groups: dict[str, frozenset[str]],
    ) -> Iterator[Vertex]:
        """Counters go first to the user's jobs, then to the largest, and last to what is down."""

        def precedence(vertex: Vertex) -> tuple[bool, bool, float, str]:
            device = rivals[vertex]
            size = sum(n / left[key] for key, n in device.counters.items() if n)
            # A job that holds the whole node got only the devices that were up.
            is_used = self._graph.jobs_on(vertex) and _OVERLAPS not in reasons_on(vertex, SOURCE)
            return not is_used, is_marked_down(vertex), -size, device.name

        for vertex in sorted(rivals, key=precedence):
            if _obstacle(device := rivals[vertex], left, groups):
                yield vertex
            else:
                left.subtract(device.counters)
                groups |= shared_groups(device.groups, groups)


def _is_partial(pool: Pool | None) -> bool:
    return pool is not None and pool.flaw == INCOMPLETE


def _obstacle(device: Device, left: Counter[tuple[str, str]], groups: Groups) -> str | None:
    """What keeps it from being used beside the devices that leave these counters and groups."""
    if any(amount > left[key] for key, amount in device.counters.items()):
        return _USED_UP
    return None if all(shared_groups(device.groups, groups).values()) else _INCOMPATIBLE


def is_marked_down(vertex: Vertex) -> bool:
    """By the user, and not for what the cluster reports."""
    return any(outage.source != SOURCE for outage in vertex._outages())


def _is_claim(job: int | str) -> bool:
    return str(job).startswith(JOB)


def _picks(wanted: _Held) -> Iterator[tuple[Vertex, float, bool, int]]:
    for vertex, units in wanted.items():
        pools = _pools_in(vertex)
        if units is None:
            yield vertex, 1, False, 0
            yield from ((pool, pool.size, True, 0) for pool in pools.values())
        else:
            yield from ((pools[type], n, False, 0) for type, n in units.items() if type in pools)


def _suits(vertex: Vertex, device: Device, home: Vertex) -> bool:
    shape = vertex.parent, vertex.type, set(_pools_in(vertex))
    return shape == (home, _type_of(device, home), set(_sizes(device)))


def _type_of(device: Device, home: Vertex) -> str:
    """`gpu`, `tpu` or `mig`, unless a device plugin's pool has that type. Otherwise the driver."""
    driver = device.pool[0]
    type = driver.partition(".")[0]
    kind = str(device.attributes.get(f"{driver}/type", ("", type))[1])
    if type == "gpu" and kind == "mig":
        return kind
    is_plain = type in ("gpu", "tpu") and kind.endswith(type)
    if is_plain and not (home.type == "node" and type in (p.type for p in pools_of(home).values())):
        return type
    return driver if "." in driver else f"driver:{driver}"


def _pool_type(capacity: str, driver: str) -> str:
    return f"capacity:{capacity.removeprefix(f'{driver}/')}"


def _pools_in(vertex: Vertex) -> dict[str, Vertex]:
    return {child.type: child for child in vertex.children if child.type.startswith("capacity:")}


def _sizes(device: Device) -> dict[str, int]:
    """Of the pools under a device that claims can share."""
    if not device.is_shareable:
        return {}
    return {_SHARES: _MOST_SHARES} | {
        _pool_type(name, device.pool[0]): min(-(-capacity.size // BILLION), _LARGEST)
        for name, capacity in sorted(device.capacities.items())
        if capacity.size
    }


def _properties(device: Device) -> dict[str, str]:
    driver, pool = device.pool
    own = f"{driver}/"
    named = {name.removeprefix(own): _text(each.value) for name, each in device.attributes.items()}
    for name, capacity in device.capacities.items():
        named[f"capacity.{name.removeprefix(own)}"] = str(-(-capacity.size // BILLION))
    named = {k: v for k, v in named.items() if k and " " not in k and _FORBIDDEN.isdisjoint(k)}
    keys = " ".join(sorted(named))
    return named | {_KEYS: keys, _DRIVER: driver, _POOL: pool, _DEVICE: device.name}


def _text(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)

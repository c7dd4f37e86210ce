"""hwloc's XML, versions 1 to 3: one machine, as Fluxion sees it through the hwloc library.

The library reshapes what it reads, and ids are positions in the result, so we reshape likewise.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from rgraph._base.spelling import refuse_near_misses
from rgraph._core import Part, split_name
from rgraph._documents.fields import at, mismatch
from rgraph._documents.markup import Element, as_integer
from rgraph._errors import FormatError
from rgraph._formats.hwloc_devices import device_fields, info
from rgraph._formats.layout import Layout, cluster

_TYPES = {
    "Machine": "node",
    "Group": "group",
    "Package": "socket",
    "Socket": "socket",
    "NUMANode": "numanode",
    "Core": "core",
    "PU": "pu",
}
_ALL_TYPES = (*_TYPES.values(), "gpu", "storage", "cache", *(f"L{n}cache" for n in range(1, 6)))
_MEMORY = ("NUMANode", "MemCache")
_DEVICES = ("Bridge", "PCIDev", "OSDev", "Misc")
_AROUND_MEMORY = -1  # the tier of the groups that stand in for version 1's NUMA nodes
_STAND_IN = 1  # the tier of the cores that are made for processing units in none
_LONGEST_MASK = 2048  # words of 32 bits
_ENDLESS = "0xf...f"  # in a mask, every bit above the words that follow


class _Object:
    """One of hwloc's. `kind` is its type as version 2 spells it."""

    def __init__(self, element: Element, kind: str) -> None:
        self.element, self.kind = element, kind
        self.children: list[_Object] = []
        self.attached: list[_Object] = []  # memory and devices, which are on no level
        self.tier = 0  # of a group, how many levels of groups lie below

    @property
    def level(self) -> tuple[str, int]:
        return self.kind, self.tier

    @property
    def firmness(self) -> int:
        """Of two levels with the same shape, the less firm one goes. A level of 2 never does."""
        return 0 if self.kind == "Group" else 1 if self.kind.endswith("Cache") else 2

    def walk(self) -> Iterator[_Object]:
        yield self
        for child in self.children:
            yield from child.walk()


def read_hwloc(root: Element, only: Collection[str] | None = None) -> Layout:
    """With `only`, what a vertex of another type contains moves up to its parent."""
    tops = list(map(_as_machine, root.each("object")))
    if root.tag != "topology" or [top.required("type") for top in tops] != ["Machine"]:
        raise FormatError(f"line {root.line}: expected a <topology> with one Machine in it")
    if not re.fullmatch(r"[123]\.[0-9]+", version := root.attributes.get("version", "1.0")):
        raise mismatch(f"{root.place}: version", "1.x, 2.x or 3.x", version)
    refuse_near_misses(sorted(only or ()), _ALL_TYPES, "only")
    machine = _Object(tops[0], "Machine")
    cpus, memory = (_mask(machine.element, f"allowed_{name}") for name in ("cpuset", "nodeset"))
    _gather(machine, machine.element, cpus, memory)
    _supply_cores(machine)
    _count_tiers(machine)
    _merge_levels(machine)
    host = info(tops[0], "HostName") or info(root, "HostName")  # version 3 has it in the topology
    cores = sum(each.level == ("Core", 0) for each in machine.walk())
    translator = _Translator(only, host, cores, device_fields(tops[0], int(version[0])))
    return Layout([cluster(translator.parts(machine))])


def _as_machine(top: Element) -> Element:
    """In version 1, a NUMA node that covers the whole machine may be at the top in its place."""
    if top.required("type") != "NUMANode":
        return top
    attributes = top.attributes | {"type": "Machine"}
    return top._replace(attributes=attributes, children=[*top.each("info"), top])


def _mask(element: Element, name: str) -> int:
    """A set as a bit mask, which has every bit if the element doesn't say."""
    text = element.attributes.get(name, _ENDLESS)
    words = text.split(",")
    if is_endless := words[0] == _ENDLESS:
        del words[0]
    if len(words) > _LONGEST_MASK:
        raise FormatError(f"{element.place}: {name}: it has over {32 * _LONGEST_MASK} bits")
    if not all(re.fullmatch(r"((0x)?[0-9a-fA-F]{1,8})?", word) for word in words):
        raise mismatch(f"{element.place}: {name}", "a mask such as 0x000000ff", text)
    mask = int("0" + "".join(word.removeprefix("0x").zfill(8) for word in words), 16)
    return mask | (-1 << 32 * len(words)) if is_endless else mask


def _kind(element: Element) -> str:
    if (type := element.required("type")) != "Cache":
        return type
    is_for_code = element.attributes.get("cache_type") == "2"
    return f"L{element.required('depth')}{'i' * is_for_code}Cache"


def _gather(parent: _Object, container: Element, cpus: int, memory: int) -> None:
    """Give `parent` what is in `container`, less the processors and memory not allowed."""
    own_cpus = _mask(container, "cpuset")
    for element in container.each("object"):
        child = _Object(element, _kind(element))
        if child.kind in _MEMORY + _DEVICES:
            owner = parent
            # Version 1's NUMA nodes contain their processors, so need a group if there are others.
            if child.kind == "NUMANode" and _mask(element, "cpuset") != own_cpus:
                owner = _Object(element, "Group")
                owner.tier = _AROUND_MEMORY
            if _mask(element, "nodeset") & memory:
                owner.attached.append(child)
            _gather(owner, element, cpus, memory)
            if owner is not parent and (owner.attached or owner.children):
                parent.children.append(owner)
        elif child.kind.endswith("iCache"):
            _gather(parent, element, cpus, memory)
        else:
            _gather(child, element, cpus, memory)
            if _mask(element, "cpuset") & cpus or child.attached or child.children:
                parent.children.append(child)


def _supply_cores(parent: _Object) -> None:
    """Jobs ask for cores, and on some virtual machines hwloc finds only processing units."""
    for i, child in enumerate(parent.children):
        if child.kind == "PU":
            core = parent.children[i] = _Object(child.element, "Core")
            core.children, core.tier = [child], _STAND_IN
        elif child.kind != "Core":
            _supply_cores(child)


def _count_tiers(each: _Object) -> int:
    tiers = max(map(_count_tiers, each.children), default=0)
    if each.kind != "Group" or each.tier == _AROUND_MEMORY:
        return tiers
    each.tier = tiers
    return tiers + 1


def _merge_levels(machine: _Object) -> None:
    """Drop each level of caches or groups that divides the machine as its neighbour does."""
    levels: defaultdict[tuple[str, int], list[_Object]] = defaultdict(list)
    for each in machine.walk():
        levels[each.level].append(each)
    for parents in reversed(list(levels.values())):
        if any(len(parent.children) != 1 for parent in parents):
            continue
        below = Counter(parent.children[0].level for parent in parents)
        if list(below.values()) != [len(levels[next(iter(below))])]:
            continue
        for parent in parents:
            child = parent.children[0]
            if min(parent.firmness, child.firmness) < 2:
                parent.children, parent.attached = child.children, parent.attached + child.attached
                if parent.firmness < child.firmness:
                    parent.element, (parent.kind, parent.tier) = child.element, child.level


class _Translator:
    def __init__(
        self,
        only: Collection[str] | None,
        host: str | None,
        cores: int,
        devices: dict[int, dict[str, Any]],
    ) -> None:
        self._only, self._host, self._devices = only, host, devices
        # Stand-ins are numbered after the real cores, which so keep hwloc's indexes.
        self._seen = Counter({("Core", _STAND_IN): cores})

    def parts(self, each: _Object) -> list[Part]:
        index = self._seen[each.level]
        self._seen[each.level] += 1
        fields = self._fields(each, index)
        attached = sorted(each.attached, key=lambda other: other.kind in _DEVICES)
        children = [part for child in each.children + attached for part in self.parts(child)]
        if fields is None or not self._wants(fields):
            return children
        with at(each.element.place):
            return [Part(children=children, shows_rank=fields["type"] == "node", **fields)]

    def _wants(self, fields: dict[str, Any]) -> bool:
        """Fluxion knows a cache by its basename, such as L3cache."""
        return (
            self._only is None
            or fields["type"] in self._only
            or fields.get("basename") in self._only
        )

    def _fields(self, each: _Object, index: int) -> dict[str, Any] | None:
        """Those of its Part, if it has one."""
        element = each.element
        if each.kind == "OSDev":
            fields = self._devices.get(id(element))
            return fields and {"ids": (index,)} | fields
        if each.kind == "Machine" and (host := self._host):
            stem, number = split_name(host)
            return {"type": "node", "ids": (number,), "names": (host,), "basename": stem or "node"}
        if each.kind in _TYPES:
            return {"type": _TYPES[each.kind], "ids": (index,)}
        if re.fullmatch("L[1-5]Cache", each.kind):
            size = as_integer(element.attributes.get("cache_size", "0"), element.place, 0) // 1024
            basename = each.kind.replace("C", "c")
            return {"type": "cache", "ids": (index,), "basename": basename, "size": size or 1}
        return None

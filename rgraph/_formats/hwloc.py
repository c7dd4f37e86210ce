"""hwloc's XML, versions 1 and 2: one machine, as Fluxion sees it through the hwloc library.

The library reshapes what it reads, and ids are positions in the result, so we reshape likewise.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from rgraph._core import Part, split_name
from rgraph._errors import FormatError
from rgraph._fields import at, mismatch
from rgraph._formats.layout import Layout, cluster
from rgraph._formats.markup import Element, as_integer

_TYPES = {
    "Machine": "node",
    "Group": "group",
    "Package": "socket",
    "Socket": "socket",
    "NUMANode": "numanode",
    "Core": "core",
    "PU": "pu",
}
_MEMORY = ("NUMANode", "MemCache")
_DEVICES = ("Bridge", "PCIDev", "OSDev", "Misc")
_BLOCK_DEVICE, _COPROCESSOR = "0", "5"
_AROUND_MEMORY = -1  # the tier of the groups that stand in for version 1's NUMA nodes
_LONGEST_MASK = 2048  # words of 32 bits
_NUMBERED_GPU = re.compile(r"(?:cuda|rsmi|opencl[0-9]+d)([0-9]{1,9})")


class _Object:
    """One of hwloc's. `kind` is its type as version 2 spells it."""

    def __init__(self, element: Element, kind: str) -> None:
        self.element, self.kind = element, kind
        self.children: list[_Object] = []
        self.attached: list[_Object] = []  # memory and devices, which are on no level
        self.is_alias = False  # of a GPU that another driver has listed
        self.tier = 0  # of a group, how many levels of groups lie below

    @property
    def level(self) -> tuple[str, int]:
        return self.kind, self.tier

    @property
    def firmness(self) -> int:
        """Of two levels with the same shape, the less firm one goes. A level of 2 never does."""
        return 0 if self.kind == "Group" else 1 if self.kind.endswith("Cache") else 2

    def info(self, name: str) -> str | None:
        infos = (info.attributes for info in self.element.each("info"))
        return next((info.get("value") for info in infos if info.get("name") == name), None)

    def walk(self) -> Iterator[_Object]:
        yield self
        for child in self.children:
            yield from child.walk()


def read_hwloc(root: Element, only: Collection[str] | None = None) -> Layout:
    """With `only`, what a vertex of another type contains moves up to its parent."""
    tops = list(root.each("object"))
    if root.tag != "topology" or [top.required("type") for top in tops] != ["Machine"]:
        raise FormatError(f"line {root.line}: expected a <topology> with one Machine in it")
    if not re.fullmatch(r"[12]\.[0-9]+", version := root.attributes.get("version", "1.0")):
        raise mismatch(f"{root.place}: version", "1.x or 2.x", version)
    machine = _Object(tops[0], "Machine")
    cpus, memory = (_mask(machine.element, f"allowed_{name}") for name in ("cpuset", "nodeset"))
    _gather(machine, machine.element, cpus, memory)
    _count_tiers(machine)
    _merge_levels(machine)
    return Layout([cluster(_Translator(only).parts(machine))])


def _mask(element: Element, name: str) -> int:
    """A set as a bit mask, which has every bit if the element doesn't say."""
    text = element.attributes.get(name, "0xf...f")
    if text.startswith("0xf...f"):
        return -1
    words = text.split(",")
    if len(words) > _LONGEST_MASK:
        raise FormatError(f"{element.place}: {name}: it has over {32 * _LONGEST_MASK} bits")
    if not all(re.fullmatch(r"((0x)?[0-9a-fA-F]{1,8})?", word) for word in words):
        raise mismatch(f"{element.place}: {name}", "a mask such as 0x000000ff", text)
    return int("".join(word.removeprefix("0x").zfill(8) for word in words), 16)


def _kind(element: Element) -> str:
    if (type := element.required("type")) != "Cache":
        return type
    is_for_code = element.attributes.get("cache_type") == "2"
    return f"L{element.required('depth')}{'i' * is_for_code}Cache"


def _gpu_driver(element: Element) -> str | None:
    """Such as `cuda`, if it is a GPU."""
    name = element.attributes.get("name", "")
    if element.attributes.get("osdev_type") == _COPROCESSOR or _NUMBERED_GPU.fullmatch(name):
        return re.split("[0-9]", name)[0] or "unnamed"
    return None


def _gather(parent: _Object, container: Element, cpus: int, memory: int) -> None:
    """Give `parent` what is in `container`, less the processors and memory not allowed."""
    driver = next(filter(None, map(_gpu_driver, container.each("object"))), None)
    own_cpus = _mask(container, "cpuset")
    for element in container.each("object"):
        child = _Object(element, _kind(element))
        if container.attributes["type"] == "PCIDev" and _gpu_driver(element) not in (None, driver):
            child.is_alias = True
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
    def __init__(self, only: Collection[str] | None) -> None:
        self._only = only
        self._seen: Counter[tuple[str, int]] = Counter()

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
            return self._device(each, index)
        if each.kind == "Machine" and (host := each.info("HostName")):
            stem, id = split_name(host)
            return {"type": "node", "ids": (id,), "names": (host,), "basename": stem or "node"}
        if each.kind in _TYPES:
            return {"type": _TYPES[each.kind], "ids": (index,)}
        if re.fullmatch("L[1-5]Cache", each.kind):
            size = as_integer(element.attributes.get("cache_size", "0"), element.place, 0) // 1024
            basename = each.kind.replace("C", "c")
            return {"type": "cache", "ids": (index,), "basename": basename, "size": size or 1}
        return None

    def _device(self, device: _Object, index: int) -> dict[str, Any] | None:
        element = device.element
        if element.attributes.get("osdev_type") == _BLOCK_DEVICE:
            size = as_integer(device.info("Size") or "0", f"{element.place}: Size", 0) // 10**6
            number = device.info("LinuxDeviceID")
            properties = number and {"LinuxDeviceID": number}
            fields = {
                "type": "storage",
                "ids": (index,),
                "size": size,
                "properties": properties or None,
            }
            return fields if size else None
        if device.is_alias or not _gpu_driver(element):
            return None
        found = _NUMBERED_GPU.fullmatch(element.attributes.get("name", ""))
        return {"type": "gpu", "ids": (int(found[1]) if found else index,)}

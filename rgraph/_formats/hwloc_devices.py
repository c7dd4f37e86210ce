"""The GPUs and drives among hwloc's OS devices.

An OS device is one driver's handle on some hardware, so a card is listed once for each driver that
sees it. A driver lists a card several times only if the card is split into GPUs that work apart.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import count, filterfalse
from typing import Any, NamedTuple

from rgraph._documents.fields import mismatch
from rgraph._documents.markup import Element, as_integer

# Version 3's osdev_type is a set of bits. Before that, it was one number for each kind.
_STORAGE_BIT, _COMPUTING_GPU_BITS = 1, 4 | 8
_BLOCK_DEVICE = 0

_VENDORS = {"cuda": "nvidia", "rsmi": "amd", "ze": "intel", "nvml": "nvidia", "opencl": ""}
"""By driver, in order of preference: jobs know their GPUs by the numbers of the earlier ones."""

_BACKENDS = {"CUDA": "cuda", "RSMI": "rsmi", "LevelZero": "ze", "NVML": "nvml", "OpenCL": "opencl"}
_GPU_NAME = re.compile(r"(cuda|rsmi|ze|nvml|opencl)(?:([0-9]{1,9})d)?([0-9]{1,9})")
_KIB = {"": 1, "KiB": 1, "kB": 1, "KB": 1, "MiB": 2**10, "GiB": 2**20, "TiB": 2**30}


class _Handle(NamedTuple):
    """One driver's view of a GPU."""

    key: int
    """The `id` of its element."""
    card: int | None
    """The `id` of its PCI device's element, if hwloc knows where it is."""
    driver: tuple[int, str]
    """Its place in the order of preference, and for OpenCL the platform."""
    vendor: str
    number: int | None


def info(element: Element, name: str) -> str | None:
    infos = (each.attributes for each in element.each("info"))
    return next((each.get("value") for each in infos if each.get("name") == name), None)


def device_fields(machine: Element, version: int) -> dict[int, dict[str, Any]]:
    """The fields of a Part for each GPU and drive, by the `id` of its element."""
    found: dict[int, dict[str, Any]] = {}
    handles = []
    for device, card in _devices(machine, None):
        if handle := _as_gpu(device, card, version):
            handles.append(handle)
        elif _is_storage(device, version) and (size := _kibibytes(device) // 10**6):
            number = info(device, "LinuxDeviceID")
            properties = {"LinuxDeviceID": number} if number else None
            found[id(device)] = {"type": "storage", "size": size, "properties": properties}
    for key, gpu_id in _numbered(_one_for_each_gpu(handles)).items():
        found[key] = {"type": "gpu", "ids": (gpu_id,)}
    return found


def _devices(parent: Element, card: int | None) -> Iterator[tuple[Element, int | None]]:
    """Each OS device with its card. Those inside another, such as a GPU's tiles, are part of it."""
    for child in parent.each("object"):
        if (type := child.required("type")) == "OSDev":
            yield child, card
        else:
            yield from _devices(child, id(child) if type == "PCIDev" else card)


def _kind(device: Element) -> int | None:
    text = device.attributes.get("osdev_type")
    return None if text is None else as_integer(text, f"{device.place}: osdev_type", 0)


def _subtype(device: Element) -> str | None:
    """Version 1 has it among the infos."""
    return device.attributes.get("subtype") or info(device, "CoProcType") or info(device, "Type")


def _as_gpu(device: Element, card: int | None, version: int) -> _Handle | None:
    """Displays, vector engines, FPGAs and other co-processors are not GPUs."""
    named = _GPU_NAME.fullmatch(device.attributes.get("name", ""))
    driver = named[1] if named else _BACKENDS.get(_subtype(device) or info(device, "Backend") or "")
    if version >= 3:
        is_gpu = (_kind(device) or 0) & _COMPUTING_GPU_BITS == _COMPUTING_GPU_BITS
    else:
        is_gpu = driver is not None and info(device, "OpenCLDeviceType") in (None, "GPU")
    if not is_gpu:
        return None
    preference = list(_VENDORS).index(driver) if driver else len(_VENDORS)
    platform, number = (named[2] or "", int(named[3])) if named else ("", None)
    vendor = _VENDORS.get(driver or "") or _stated_vendor(device)
    return _Handle(id(device), card, (preference, platform), vendor, number)


def _stated_vendor(device: Element) -> str:
    stated = (info(device, "GPUVendor") or "").lower().replace("advanced micro devices", "amd")
    return next((vendor for vendor in ("nvidia", "amd", "intel") if vendor in stated), stated)


def _one_for_each_gpu(handles: list[_Handle]) -> list[_Handle]:
    """The driver that sees the most cards comes first, since its numbers can't clash."""
    cards_seen = Counter(driver for driver, _ in {(each.driver, each.card) for each in handles})
    handles = sorted(handles, key=lambda each: (-cards_seen[each.driver], each.driver))
    drivers: dict[int, tuple[int, str]] = {}  # the first to list each card
    kept = [
        each
        for each in handles
        if each.card is not None and drivers.setdefault(each.card, each.driver) == each.driver
    ]
    # A handle with no card is another GPU only if its driver lists more than the vendor has so far.
    counted = Counter(each.vendor for each in kept)
    listed: defaultdict[str, Counter[tuple[int, str]]] = defaultdict(Counter)
    for each in sorted(handles, key=lambda each: each.card is None):
        listed[each.vendor][each.driver] += 1
        if each.card is None and listed[each.vendor][each.driver] > counted[each.vendor]:
            counted[each.vendor] += 1
            kept.append(each)
    return kept


def _numbered(gpus: list[_Handle]) -> dict[int, int]:
    """Each one's id by its key: its driver's number, or if that is taken, the lowest spare one."""
    owners: dict[int, int] = {}
    for gpu in gpus:
        if gpu.number is not None:
            owners.setdefault(gpu.number, gpu.key)
    ids = {key: number for number, key in owners.items()}
    spare = filterfalse(owners.__contains__, count())
    return {gpu.key: ids[gpu.key] if gpu.key in ids else next(spare) for gpu in gpus}


def _is_storage(device: Element, version: int) -> bool:
    """Before version 3, memory devices are block devices too. Only non-volatile ones store."""
    if version >= 3:
        return bool((_kind(device) or 0) & _STORAGE_BIT)
    if _kind(device) != _BLOCK_DEVICE:
        return False
    if device.attributes.get("name", "").startswith("dax"):
        return _subtype(device) == "NVM"
    return _subtype(device) != "CXLMem" or info(device, "CXLPMEMSize") is not None


def _kibibytes(device: Element) -> int:
    text = info(device, "Size") or "0"
    found = re.fullmatch(r"([0-9]{1,19}) ?([A-Za-z]*)", text.strip())
    if not found or found[2] not in _KIB:
        raise mismatch(
            f"{device.place}: Size", "an integer, alone or with a unit such as KiB", text
        )
    return int(found[1]) * _KIB[found[2]]

"""Generic resources. A node's `Gres` says how many it has, and gres.conf may say which and where.

A GPU is a vertex, a shard or MPS is a pool under one, and any other GRES is a pool of the node.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from rgraph._base.quoting import quote
from rgraph._core import IdSet, Part, property_name
from rgraph._documents.fields import as_name, at
from rgraph._errors import FormatError
from rgraph._formats.slurm.lines import Budget, Setting, options, record
from rgraph._formats.slurm.nodes import Hardware
from rgraph._formats.slurm.vocabulary import MODEL, NO_CONSUME, SHARED_GRES, amount

_KEYS = (
    *("NodeName", "Name", "Type", "Count", "File", "Files", "MultipleFiles", "Cores", "CPUs"),
    *("Flags", "AutoDetect", "Link", "Links"),
)
_TAKEN_TYPES = ("cluster", "switch", "block", "node", "storage_node", "socket", "core", "memory")
_MAX_GPUS = 1024  # of a node, as in Slurm


class Entry(NamedTuple):
    """A line of gres.conf."""

    name: str
    model: str
    total: int
    files: tuple[str, ...]
    cores: IdSet
    flags: tuple[str, ...]
    names_nodes: bool
    line: str


class _Gres(NamedTuple):
    """An item of a node's `Gres`."""

    name: str
    model: str
    total: int
    is_consumed: bool


class _Gpu(NamedTuple):
    model: str
    socket: int | None
    file: str | None


class Devices(NamedTuple):
    parts: dict[int | None, list[Part]]
    """By their socket, or None if they are the node's."""
    properties: dict[str, str]


class GresConf:
    def __init__(self, lines: Iterable[list[Setting]], budget: Budget) -> None:
        self._entries: list[Entry] = []
        self._by_node: defaultdict[str | None, list[int]] = defaultdict(list)
        self._detects: dict[str | None, bool] = {}
        for line in lines:
            settings = record(line, _KEYS)
            hosts = budget.names(settings["nodename"]) if "nodename" in settings else [None]
            if "autodetect" in settings:
                self._detects |= dict.fromkeys(hosts, options(settings, "autodetect") != ["off"])
            if "name" not in settings:
                if settings.keys() - {"nodename", "autodetect"}:
                    raise FormatError(f"{line[0].line}: it has no Name")
                continue
            listed = settings.get("file") or settings.get("files")
            files = tuple(budget.names(listed)) if listed else ()
            total = len(files) or 1
            if count := settings.get("count"):
                total = amount(count.text, count.place)
            cores = IdSet()
            if tied := settings.get("cores") or settings.get("cpus"):
                with at(tied.place):
                    cores = IdSet(tied.text)
            name, model = settings["name"].text.lower(), settings.get("type")
            flags = tuple(options(settings, "flags"))
            for host in hosts:
                self._by_node[host].append(len(self._entries))
            entry = name, model.text if model else "", total, files, cores, flags
            self._entries.append(Entry(*entry, "nodename" in settings, line[0].line))

    def view(self, node: str) -> tuple[tuple[int, ...], bool]:
        """The lines that name a node, and whether it detects GPUs. Alike nodes have one view."""
        detects = self._detects.get(node, self._detects.get(None, False))
        return tuple(self._by_node.get(node, ())), detects

    def devices(self, node: str, listed: Setting, hardware: Hardware, budget: Budget) -> Devices:
        own, detects = self.view(node)
        entries = [self._entries[index] for index in sorted((*own, *self._by_node[None]))]
        items = _items(listed)
        budget.spend((1 + len(entries)) * len(items), listed.place)
        properties = {
            ":".join(filter(None, (NO_CONSUME + item.name, item.model))): str(item.total)
            for item in items
            if not item.is_consumed
        }
        with at(listed.place):
            properties = {property_name(name): value for name, value in properties.items()}
        items = [item for item in items if item.is_consumed and item.total]
        wanted = [item for item in items if item.name == "gpu"]
        if (count := sum(item.total for item in wanted)) > _MAX_GPUS:
            raise FormatError(f"{listed.place}: a node has at most {_MAX_GPUS} GPUs")
        budget.spend(count * len(items), listed.place)
        gpu_entries = [entry for entry in entries if entry.name == "gpu"]
        gpus, missing = _gpus(wanted, gpu_entries, hardware)
        # A gres.conf that names no nodes may be the copy of some other node.
        if (
            missing
            and not detects
            and (named := [e for e in gpu_entries if e.names_nodes and e.files])
        ):
            raise FormatError(
                f"{listed.place}: {quote(node)} has {quote(listed.text)}, "
                f"but {named[0].line} and any like it give it only {len(gpus)} of those GPUs"
            )
        gpus += missing
        shares = _shares([i for i in items if i.name in SHARED_GRES], gpus, entries, listed)
        parts: defaultdict[int | None, list[Part]] = defaultdict(list)
        alike = groupby(range(count), lambda id: (gpus[id].socket, gpus[id].model, shares[id]))
        for (socket, model, share), ids in alike:
            pools = [Part(name, (0,), size=size, divisible=True) for name, size in share if size]
            parts[socket].append(Part("gpu", list(ids), pools, properties=_model(model)))
        parts[None] += _pools([i for i in items if i.name not in ("gpu", *SHARED_GRES)], entries)
        return Devices(parts, properties)


def _items(listed: Setting) -> list[_Gres]:
    """Each is `name[:type][:no_consume][:count]`. scontrol adds sockets, as in `(S:0-1)`."""
    items = []
    for word in listed._replace(text=re.sub(r"\([^()]*\)", "", listed.text)).words():
        name, *rest = word.split(":")
        has_count = rest and (rest[-1][:1].isdigit() or rest[-1][:1] in "-+")
        total = amount(rest.pop(), listed.place) if has_count else 1
        models = [part for part in rest if part.lower() != "no_consume"]
        name = as_name(name, listed.place).lower()
        if name in (*_TAKEN_TYPES, "slot", "xor_slot") or not re.fullmatch(r"[\w.+-]+", name):
            raise listed.refused(f"a GRES can't be called {quote(name)} here")
        items.append(_Gres(name, ":".join(models), total, len(models) == len(rest)))
    return items


def _gpus(
    wanted: list[_Gres], entries: list[Entry], hardware: Hardware
) -> tuple[list[_Gpu], list[_Gpu]]:
    """Those that gres.conf describes, in its order, and the rest. Slurm ignores any extra."""
    left = [item.total for item in wanted]
    gpus = []
    for entry in entries:
        socket, used = _socket(entry.cores, hardware), 0
        for index, item in enumerate(wanted):
            if not (item.model and entry.model) or item.model.lower() == entry.model.lower():
                taken = min(left[index], entry.total - used)
                for place in range(used, used + taken):
                    file = entry.files[place] if place < len(entry.files) else None
                    gpus.append(_Gpu(item.model or entry.model, socket, file))
                left[index] -= taken
                used += taken
    rest = zip(wanted, left, strict=True)
    return gpus, [_Gpu(item.model, None, None) for item, count in rest for _ in range(count)]


def _socket(cores: IdSet, hardware: Hardware) -> int | None:
    """The one that has all these cores, if one does."""
    if not cores:
        return None
    size = hardware.cores_per_socket
    socket = next(iter(cores)) // size
    if socket >= hardware.sockets or cores - IdSet(range(socket * size, (socket + 1) * size)):
        return None
    return socket


def _shares(
    items: list[_Gres], gpus: list[_Gpu], entries: list[Entry], listed: Setting
) -> list[tuple[tuple[str, int], ...]]:
    """Each GPU's shards and MPS. What gres.conf doesn't tie to a GPU's file is shared evenly."""
    shares: list[defaultdict[str, int]] = [defaultdict(int) for _ in gpus]
    by_file = {gpu.file: id for id, gpu in enumerate(gpus)}
    for name, model, left, _ in items:
        ids = [id for id, gpu in enumerate(gpus) if model.lower() in ("", gpu.model.lower())]
        if not ids:
            raise FormatError(f"{listed.place}: it has no GPU for {name} to be a share of")
        own = [entry for entry in entries if entry.name == name]
        for entry in own:
            tied = [by_file[file] for file in entry.files if file in by_file]
            if tied and set(tied) <= set(ids):
                _deal(name, given := min(left, entry.total), tied, shares)
                left -= given
        _deal(name, left, ids, shares)
        flags = {flag for entry in own for flag in entry.flags}
        one_at_a_time = "one_sharing" in flags or (name == "mps" and "all_sharing" not in flags)
        if one_at_a_time and sum(bool(share.get(name)) for share in shares) > 1:
            raise listed.refused(f"Slurm lets {name} use only one of a node's GPUs at a time")
    return [tuple(share.items()) for share in shares]


def _deal(name: str, total: int, ids: Sequence[int], shares: list[defaultdict[str, int]]) -> None:
    for turn, id in enumerate(ids):
        shares[id][name] += total // len(ids) + (turn < total % len(ids))


def _pools(items: list[_Gres], entries: list[Entry]) -> list[Part]:
    pools = []
    ids: defaultdict[str, int] = defaultdict(int)
    for name, model, total, _ in items:
        models = {entry.model for entry in entries if entry.name == name}
        properties = _model(model or (models.pop() if len(models) == 1 else ""))
        pools.append(Part(name, (ids[name],), size=total, divisible=True, properties=properties))
        ids[name] += 1
    return pools


def _model(model: str) -> dict[str, str] | None:
    return {MODEL: model} if model else None

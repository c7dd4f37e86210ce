"""The `NodeName` and `DownNodes` lines: what each node is built of, and whether it takes jobs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from rgraph._base.quoting import quote
from rgraph._core import IdSet, Part, property_name
from rgraph._documents.fields import as_choice, as_host, at
from rgraph._errors import FormatError
from rgraph._formats.slurm.lines import Budget, Record, Setting, number, options
from rgraph._formats.slurm.vocabulary import CPUS, RESERVED

NODE_KEYS = (
    *("NodeName", "Boards", "Sockets", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore"),
    *("CPUs", "Procs", "CoreSpecCount", "CpuSpecList", "RealMemory", "MemSpecLimit", "Gres"),
    *("Feature", "Features", "State", "Reason", "RestrictedCoresPerGPU", "Topology", "GresConf"),
    # These have no bearing on what a node can hold. Jobs don't use up TmpDisk.
    *("NodeHostname", "NodeAddr", "BcastAddr", "Port", "CpuBind", "Parameters", "SuspendTime"),
    *("TmpDisk", "Weight", "TRESWeights"),
)
DOWN_KEYS = ("DownNodes", "State", "Reason")

_UP = ("UNKNOWN", "IDLE", "CLOUD")
_DOWN = ("DOWN", "DRAIN", "DRAINED", "DRAINING", "FAIL", "FAILING", "FUTURE")
_MAX_NODES = 2**18
_MAX_CPUS = 2**16 - 1  # Slurm's own limit


class Hardware(NamedTuple):
    """What the nodes of one line have, but for their GRES."""

    sockets: int
    cores_per_socket: int
    cpus_per_core: int
    reserved_cores: IdSet
    memory: int
    reserved_memory: int

    @property
    def cores(self) -> int:
        """How many jobs may have."""
        return self.sockets * self.cores_per_socket - len(self.reserved_cores)


@dataclass(slots=True)
class Node:
    rank: int
    settings: Record
    hardware: Hardware
    features: tuple[str, ...]
    why_down: str | None
    partitions: list[str]


def read_nodes(lines: list[Record], cluster: Record, budget: Budget) -> dict[str, Node]:
    """By name, in the order of their lines."""
    nodes: dict[str, Node] = {}
    first_cores = "spec_cores_first" in options(cluster, "schedulerparameters")
    for settings in lines:
        _refuse_what_is_not_modelled(settings)
        listed = settings["nodename"]
        names = budget.names(listed)
        if len(nodes) + len(names) > _MAX_NODES:
            raise FormatError(f"{listed.place}: there are over {_MAX_NODES} nodes")
        if not names:
            raise FormatError(f"{listed.place}: it names no node")
        hardware = _hardware(settings, first_cores)
        features = _features(settings["features"]) if "features" in settings else ()
        budget.spend(len(names) * len(features) + len(hardware.reserved_cores), listed.place)
        why_down = _why_down(settings, "UNKNOWN")
        for name in names:
            if as_host(name, listed.place) in nodes:
                earlier = nodes[name].settings["nodename"].line
                raise FormatError(f"{listed.place}: {quote(name)} is already at {earlier}")
            nodes[name] = Node(len(nodes), settings, hardware, features, why_down, [])
    return nodes


def mark_down(lines: list[Record], nodes: dict[str, Node], budget: Budget) -> None:
    for settings in lines:
        listed, why_down = settings["downnodes"], _why_down(settings, "DOWN")
        for name in nodes if listed.text.upper() == "ALL" else budget.names(listed):
            if name not in nodes:
                raise FormatError(f"{listed.place}: no node is named {quote(name)}")
            nodes[name].why_down = why_down
        budget.spend(len(nodes) * (listed.text.upper() == "ALL"), listed.place)


def socket_parts(hardware: Hardware, devices: dict[int | None, list[Part]]) -> list[Part]:
    """The sockets, each with the cores that jobs may have, and the devices that are tied to it."""
    size, sockets = hardware.cores_per_socket, []
    threads = {CPUS: str(hardware.cpus_per_core)} if hardware.cpus_per_core > 1 else None
    for socket in range(hardware.sockets):
        ids = IdSet(range(socket * size, (socket + 1) * size)) - hardware.reserved_cores
        cores = [Part("core", ids, properties=threads)] if ids else []
        reserved = {RESERVED: str(size - len(ids))} if len(ids) < size else None
        children = cores + devices.get(socket, [])
        sockets.append(Part("socket", (socket,), children, properties=reserved))
    return sockets


def memory_part(hardware: Hardware) -> Part:
    reserved = {RESERVED: str(hardware.reserved_memory)} if hardware.reserved_memory else None
    size = hardware.memory - hardware.reserved_memory
    return Part("memory", (0,), size=size, unit="MiB", divisible=True, properties=reserved)


def _refuse_what_is_not_modelled(settings: Record) -> None:
    if number(settings, "restrictedcorespergpu"):
        raise settings["restrictedcorespergpu"].refused("any job may have any core")
    if options(settings, "topology"):
        raise settings["topology"].refused("list the nodes in the topology file instead")
    if options(settings, "gresconf"):
        raise settings["gresconf"].refused("describe the devices in gres.conf instead")


def _hardware(settings: Record, first_cores: bool) -> Hardware:
    """Where figures are missing or disagree, it settles them as Slurm's `_parse_nodename` does."""
    boards, cores, threads = (
        number(settings, key) or 1 for key in ("boards", "corespersocket", "threadspercore")
    )
    cpus = number(settings, "cpus", number(settings, "procs"))
    if "socketsperboard" in settings:
        sockets = boards * (number(settings, "socketsperboard") or 1)
    elif "sockets" in settings:
        sockets = number(settings, "sockets") or 1
    elif cpus and cpus % (cores * threads) == 0:
        sockets = cpus // (cores * threads)
    else:
        sockets = boards
    if sockets * cores * threads > _MAX_CPUS:
        raise FormatError(f"{settings['nodename'].place}: a node has at most {_MAX_CPUS} CPUs")
    if cpus == sockets * cores:
        threads = 1
    elif cpus == sockets:
        cores = threads = 1
    memory, kept = number(settings, "realmemory", 1), number(settings, "memspeclimit")
    reserved = _reserved_cores(settings, sockets, cores, threads, first_cores)
    return Hardware(sockets, cores, threads, reserved, memory, kept if kept < memory else 0)


def _reserved_cores(settings: Record, sockets: int, cores: int, threads: int, first: bool) -> IdSet:
    if options(settings, "cpuspeclist"):
        listed = settings["cpuspeclist"]
        with at(listed.place):
            cpus = IdSet(listed.text)
        if beyond := cpus - IdSet(range(sockets * cores * threads)):
            raise FormatError(f"{listed.place}: the node has no CPU {quote(str(beyond))}")
        return IdSet(cpu // threads for cpu in cpus)
    count = number(settings, "corespeccount")
    if count >= sockets * cores:
        raise FormatError(f"{settings['corespeccount'].place}: it leaves no core for jobs")
    # Slurm takes one from each socket in turn, from the last core of the last.
    ids = (turn % sockets * cores + turn // sockets for turn in range(count))
    return IdSet(id if first else sockets * cores - 1 - id for id in ids)


def _features(setting: Setting) -> tuple[str, ...]:
    with at(setting.place):
        return tuple(map(property_name, setting.words()))


def _why_down(settings: Record, default: str) -> str | None:
    state = default
    if "state" in settings:
        state = as_choice(settings["state"].text.upper(), _UP + _DOWN, settings["state"].place)
    if state in _UP:
        return None
    return f"{state}: {settings['reason'].text}" if options(settings, "reason") else state

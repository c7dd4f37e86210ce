"""The `PartitionName` and `NodeSet` lines, and the settings that say what a job is given."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import NamedTuple

from rgraph._base.quoting import quote
from rgraph._core import property_name
from rgraph._documents.fields import as_choice, at, mismatch
from rgraph._errors import FormatError
from rgraph._formats.slurm.lines import Budget, Record, Setting, options
from rgraph._formats.slurm.nodes import Node
from rgraph._formats.slurm.vocabulary import duration

PARTITION_KEYS = (
    *("PartitionName", "Nodes", "State", "MaxTime", "Topology", "SelectTypeParameters"),
    *("OverSubscribe", "Shared", "Exclusive", "ExclusiveUser", "ExclusiveTopo"),
    *("MaxCPUsPerNode", "MaxCPUsPerSocket"),
    # These say which jobs are admitted and what they get by default, which a log already shows.
    *("AllocNodes", "AllowAccounts", "AllowGroups", "AllowQos", "DenyAccounts", "DenyQos"),
    *("Alternate", "Default", "DefaultTime", "DefCpuPerGPU", "DefMemPerCPU", "DefMemPerGPU"),
    *("DefMemPerNode", "DisableRootJobs", "MaxMemPerCPU", "MaxMemPerNode", "MaxNodes", "MinNodes"),
    *("OverTimeLimit", "ReqResv", "RootOnly"),
    # These are the scheduler's policy, which a replay replaces.
    *("GraceTime", "LLN", "PreemptMode", "Priority", "PriorityJobFactor", "PriorityTier", "QOS"),
    *("TRESBillingWeights", "CpuBind", "Hidden"),
    *("PowerDownOnIdle", "ResumeTimeout", "SuspendTime", "SuspendTimeout"),
)
NODE_SET_KEYS = ("NodeSet", "Nodes", "Feature")

_NO_LIMIT = ("unlimited", "infinite", "-1")
_YES = ("yes", "up", "true", "1")
_FEATURE = re.compile(r"feature\{([^{}]*)\}", re.I)
_CONSUMABLE = re.compile(r"(?:cr|select)_(?:(cpu|core|socket)(_memory)?|(memory))")


class Partition(NamedTuple):
    name: str
    settings: Record
    nodes: list[str]
    """Those that take its jobs, which are none unless it is up."""
    consumes: str
    max_time: int | None


class NodeLists:
    """Spells out a list that may hold `ALL`, node sets and `feature{x}`."""

    def __init__(self, nodes: dict[str, Node], sets: list[Record], budget: Budget) -> None:
        self._nodes, self._budget = nodes, budget
        self._having = defaultdict(list)
        for name, node in nodes.items():
            for feature in node.features:
                self._having[feature].append(name)
        self._sets = {"ALL": list(nodes)}
        for settings in sets:
            named = settings["nodeset"]
            if named.text in nodes or named.text in self._sets:
                raise FormatError(f"{named.place}: the name {quote(named.text)} is taken")
            members = self.spell(settings["nodes"]) if "nodes" in settings else []
            if wanted := settings.get("feature"):
                members += self._with(wanted.text, wanted.place)
            self._sets[named.name()] = members

    def spell(self, listed: Setting) -> list[str]:
        found = []
        for feature in _FEATURE.findall(listed.text):
            found += self._with(feature, listed.place)
        for name in self._budget.names(listed._replace(text=_FEATURE.sub("", listed.text))):
            if name in self._nodes:
                found.append(name)
            elif (members := self._sets.get("ALL" if name.upper() == "ALL" else name)) is not None:
                self._budget.spend(len(members), listed.place)
                found += members
            else:
                raise FormatError(f"{listed.place}: no node or node set is named {quote(name)}")
        return list(dict.fromkeys(found))

    def _with(self, feature: str, place: str) -> list[str]:
        if re.search(r"[,&|]", feature):
            raise mismatch(place, "one feature", feature)
        self._budget.spend(len(having := self._having.get(feature, [])), place)
        return having


def read_partitions(
    lines: list[Record], cluster: Record, nodes: dict[str, Node], lists: NodeLists
) -> list[Partition]:
    partitions: dict[str, Partition] = {}
    for settings in lines:
        named = settings["partitionname"]
        name = named.name()
        with at(named.place):
            property_name(name)
        if name in partitions:
            earlier = partitions[name].settings["partitionname"].line
            raise FormatError(f"{named.place}: {quote(name)} is already at {earlier}")
        members = lists.spell(settings["nodes"]) if "nodes" in settings else []
        if state := settings.get("state"):
            as_choice(state.text.upper(), ("UP", "DOWN", "DRAIN", "INACTIVE"), state.place)
            members = members if state.text.upper() == "UP" else []
        if members:
            _refuse_what_is_not_modelled(settings, [nodes[member] for member in members])
        max_time = None
        if (limit := settings.get("maxtime")) and limit.text.lower() not in _NO_LIMIT:
            max_time = -(-duration(limit.text, limit.place) // 60) * 60  # whole minutes
        partitions[name] = Partition(name, settings, members, consumes(cluster, settings), max_time)
    return list(partitions.values())


def consumes(cluster: Record, partition: Record) -> str:
    """The value of the property `consumes`."""
    plugin = cluster.get("selecttype")
    kind = plugin.text.lower().removeprefix("select/") if plugin else "cons_tres"
    if plugin and kind not in ("cons_tres", "cons_res", "linear"):
        raise plugin.refused("only select/cons_tres, cons_res and linear are")
    unit, memory = "core", kind == "cons_tres"
    for settings in (cluster, partition):
        for found in filter(
            None, map(_CONSUMABLE.fullmatch, options(settings, "selecttypeparameters"))
        ):
            unit, memory = "socket" if found[1] == "socket" else "core", bool(found[2] or found[3])
            if found[3] and kind != "linear":
                raise settings["selecttypeparameters"].refused("jobs would share cores")
    sharing = options(partition, "oversubscribe") or options(partition, "shared")
    if kind == "linear" or sharing == ["exclusive"] or options(partition, "exclusive") == ["node"]:
        unit = "node"
    return f"{unit},memory" if memory else unit


def _refuse_what_is_not_modelled(settings: Record, nodes: list[Node]) -> None:
    if sharing := settings.get("oversubscribe") or settings.get("shared"):
        mode, _, ways = sharing.text.upper().partition(":")
        as_choice(mode, ("NO", "YES", "FORCE", "EXCLUSIVE"), sharing.place)
        if mode == "FORCE" and ways != "1":  # FORCE:1 only lets one job suspend another
            raise sharing.refused("a core has one job at a time")
    if exclusive := settings.get("exclusive"):
        mode = as_choice(exclusive.text.upper(), ("NO", "NODE", "USER", "TOPO"), exclusive.place)
        if mode in ("USER", "TOPO"):
            raise exclusive.refused("a job keeps others only from what it holds")
    for key in ("exclusiveuser", "exclusivetopo"):
        if key in settings and settings[key].text.lower() in _YES:
            raise settings[key].refused("a job keeps others only from what it holds")
    for key in ("maxcpuspernode", "maxcpuspersocket"):
        if (limit := settings.get(key)) and limit.text.lower() not in _NO_LIMIT:
            most = max(
                (built.cores if key == "maxcpuspernode" else built.cores_per_socket)
                * built.cpus_per_core
                for built in (node.hardware for node in nodes)
            )
            if limit.number() < most:
                raise limit.refused("a partition's jobs may have all the cores of its nodes")

"""slurm.conf: sorts its lines, and puts the graph together."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import lru_cache
from itertools import groupby

from rgraph._base.quoting import quote
from rgraph._base.spelling import nearest
from rgraph._core import Part, split_name
from rgraph._documents import Document
from rgraph._documents.fields import as_host
from rgraph._errors import FormatError
from rgraph._formats.layout import Layout, cluster, named_parts, replace
from rgraph._formats.slurm import vocabulary
from rgraph._formats.slurm.gres import Devices, GresConf
from rgraph._formats.slurm.lines import Budget, Files, Record, Setting, options, record
from rgraph._formats.slurm.nodes import (
    DOWN_KEYS,
    NODE_KEYS,
    Node,
    mark_down,
    memory_part,
    read_nodes,
    socket_parts,
)
from rgraph._formats.slurm.partitions import (
    NODE_SET_KEYS,
    PARTITION_KEYS,
    NodeLists,
    Partition,
    consumes,
    read_partitions,
)
from rgraph._formats.slurm.topology import Branch, arrange

_RECORDS = {keys[0].lower(): keys for keys in (NODE_KEYS, DOWN_KEYS, NODE_SET_KEYS, PARTITION_KEYS)}
_OTHER_RECORDS = ("frontendname", "poweraction")

# Slurm has over 200 keys for the cluster, which change with each release, so an unknown one is
# allowed unless it is a near miss of one of these.
_CLUSTER_KEYS = ("SelectType", "SelectTypeParameters", "TopologyPlugin", "Licenses")
_ALSO_CLUSTER_KEYS = (
    *("DefCpuPerGPU", "DefMemPerCPU", "DefMemPerGPU", "DefMemPerNode", "MaxMemPerCPU"),
    *("MaxMemPerNode", "DisableRootJobs", "OverTimeLimit", "PreemptMode", "SelectTypeParameters"),
    *("ResumeTimeout", "SuspendTime", "SuspendTimeout"),
)
_STRAY_KEYS = {key.lower() for keys in _RECORDS.values() for key in keys[1:]} - {
    key.lower() for key in _ALSO_CLUSTER_KEYS
}
_OTHER_FILES = {
    **dict.fromkeys(("name", "autodetect"), "gres.conf"),
    **dict.fromkeys(("switchname", "blockname", "blocksizes"), "topology.conf"),
}
_LOAD_INSTEAD = "load the slurm.conf, and such a file beside it is read too"
_SOURCE = "slurm"  # of outages


def read_slurm(document: Document, path: str | None) -> Layout:
    """`path` is the document's own. If it has none, no other file is read."""
    if re.search(rb"(?m)^ *+- topology:", document.data):
        raise FormatError(f"{document.name}: it is a topology.yaml; {_LOAD_INSTEAD}")
    files, budget = Files(path), Budget()
    settings, lines = _sorted_lines(files, document, budget)
    nodes = read_nodes(lines["nodename"], settings, budget)
    if not nodes:
        raise FormatError(f"{document.name}: it has no NodeName line, so it lists no nodes")
    _refuse_what_is_not_modelled(settings, len(nodes))
    mark_down(lines["downnodes"], nodes, budget)
    lists = NodeLists(nodes, lines["nodeset"], budget)
    partitions = read_partitions(lines["partitionname"], settings, nodes, lists)
    arrangement = arrange(files, settings, nodes, partitions, budget)
    gres = files.beside("gres.conf")
    builder = _Builder(nodes, GresConf(files.lines(gres) if gres else (), budget), budget)
    children = [*builder.parts(arrangement.branches, arrangement.loose), *_licenses(settings)]
    root = replace(cluster(children), properties=_rules(settings, partitions, arrangement.within))
    if options(settings, "clustername"):
        root = replace(root, names=(settings["clustername"].name(),))
    return Layout([root])


def _sorted_lines(
    files: Files, document: Document, budget: Budget
) -> tuple[Record, dict[str, list[Record]]]:
    """The cluster's own settings, and the other lines by their first key, with their defaults."""
    settings: Record = {}
    lines: dict[str, list[Record]] = {kind: [] for kind in _RECORDS}
    defaults: defaultdict[str, Record] = defaultdict(dict)
    for line in files.lines(document):
        if other := next(filter(None, (_OTHER_FILES.get(s.key.lower()) for s in line)), None):
            raise FormatError(f"{line[0].line}: it is a line of a {other}; {_LOAD_INSTEAD}")
        for index, setting in enumerate(line):
            key = setting.key.lower()
            if key in _RECORDS:
                given = record(line[index:], _RECORDS[key])
                if key == "nodename" and "feature" in given:
                    given["features"] = given.pop("feature")
                if key in ("nodename", "partitionname") and setting.text.upper() == "DEFAULT":
                    defaults[key] |= given
                else:
                    inherited = sum(len(default.text) for default in defaults[key].values())
                    budget.spend(inherited // 64, setting.place)
                    lines[key].append(defaults[key] | given)
            if key in _RECORDS or key in _OTHER_RECORDS:
                break
            _check_cluster_key(setting)
            settings[key] = setting
    return settings, lines


def _check_cluster_key(setting: Setting) -> None:
    if setting.key.lower() in _STRAY_KEYS:
        raise FormatError(
            f"{setting.place}: it belongs to a node or a partition; "
            "a line that goes on must end in a backslash"
        )
    if (meant := _meant(setting.key)) and meant.lower() != setting.key.lower():
        raise FormatError(
            f"{setting.line}: {quote(setting.key)} is unknown; did you mean {meant!r}?"
        )


@lru_cache(1024)
def _meant(key: str) -> str | None:
    return nearest(key, (*(keys[0] for keys in _RECORDS.values()), "Include", *_CLUSTER_KEYS))


def _refuse_what_is_not_modelled(settings: Record, nodes: int) -> None:
    has_labels = options(settings, "mcsplugin") not in ([], ["mcs/none"])
    if has_labels and "select" in re.split("[,:]", ",".join(options(settings, "mcsparameters"))):
        raise settings["mcsparameters"].refused("a job keeps others only from what it holds")
    for option in options(settings, "slurmctldparameters"):
        name, _, value = option.partition("=")
        given = settings["slurmctldparameters"]
        if name == "max_powered_nodes" and given._replace(text=value).number() < nodes:
            raise given.refused("every node may be on at once")


def _licenses(settings: Record) -> list[Part]:
    sizes: defaultdict[str, int] = defaultdict(int)
    if listed := settings.get("licenses"):
        for word in listed._replace(text=listed.text.replace(";", ",")).words():
            name, *count = re.split("[:*]", word, maxsplit=1)
            type = vocabulary.LICENSE + as_host(name, listed.place).lower()
            sizes[type] += vocabulary.amount(count[0], listed.place) if count else 1
    return [Part(type, (-1,), size=size, divisible=True) for type, size in sizes.items()]


def _rules(
    settings: Record, partitions: list[Partition], within: dict[str | None, str]
) -> dict[str, str]:
    """The root's properties."""
    rules = {vocabulary.CONSUMES: consumes(settings, {}), vocabulary.WITHIN: within.get(None)}
    for partition in partitions:
        limit = partition.max_time
        rules[f"{vocabulary.CONSUMES}:{partition.name}"] = partition.consumes
        rules[f"{vocabulary.WITHIN}:{partition.name}"] = within.get(partition.name)
        rules[f"{vocabulary.MAX_TIME}:{partition.name}"] = str(limit) if limit else None
    return {name: value for name, value in rules.items() if value}


class _Builder:
    """Makes the Parts. Nodes that are built alike share the ones under them."""

    def __init__(self, nodes: dict[str, Node], gres: GresConf, budget: Budget) -> None:
        self._nodes, self._gres, self._budget = nodes, gres, budget
        self._built: dict[Hashable, tuple[list[Part], dict[str, str]]] = {}

    def parts(self, branches: list[Branch], names: list[str]) -> Iterator[Part]:
        for type, name, below, own in branches:
            children = list(self.parts(below, own))
            yield Part(type, (split_name(name)[1],), children, names=(name,))
        in_order = sorted(names, key=lambda name: self._nodes[name].rank)
        for (build, features, partitions, why_down), run in groupby(in_order, self._likeness):
            alike = list(run)
            if build not in self._built:
                self._built[build] = self._contents(alike[0])
            children, properties = self._built[build]
            labels = (*features, *(vocabulary.PARTITION + name for name in partitions))
            properties = dict.fromkeys(labels, "") | properties
            ranks = [self._nodes[name].rank for name in alike]
            for part in named_parts("node", alike, children, ranks, properties):
                yield replace(part, down=[(_SOURCE, why_down)]) if why_down else part

    def _likeness(self, name: str) -> tuple[Hashable, tuple[str, ...], list[str], str | None]:
        node = self._nodes[name]
        listed = node.settings.get("gres")
        build = node.hardware, listed and (listed.text, self._gres.view(name))
        return build, node.features, node.partitions, node.why_down

    def _contents(self, name: str) -> tuple[list[Part], dict[str, str]]:
        node = self._nodes[name]
        self._budget.spend(node.hardware.sockets * 8, node.settings["nodename"].place)
        devices = Devices({}, {})
        if listed := node.settings.get("gres"):
            devices = self._gres.devices(name, listed, node.hardware, self._budget)
        sockets = socket_parts(node.hardware, devices.parts)
        children = [*sockets, memory_part(node.hardware), *devices.parts.get(None, ())]
        return children, devices.properties

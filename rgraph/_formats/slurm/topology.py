"""topology.conf and topology.yaml: the switches or blocks above the nodes.

Slurm's switches need not form a tree, and a cluster may have several topologies. The graph is one
tree, so it keeps what decides where a job fits: which nodes one job can span.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rgraph._base.quoting import quote
from rgraph._documents import Document, has_suffix, parse_yaml
from rgraph._documents.fields import as_flag, as_list, as_mapping, as_positive
from rgraph._errors import FormatError
from rgraph._formats.slurm.lines import Budget, Files, Record, Setting, options, record
from rgraph._formats.slurm.nodes import Node
from rgraph._formats.slurm.partitions import Partition

_KEYS = ("SwitchName", "Switches", "Nodes", "LinkSpeed", "BlockName", "BlockSizes")
_KINDS = ("tree", "block", "flat", "ring", "torus3d")
_FLAT = ("flat", "default", "none")
_MAX_LEVELS = 32
_ONLY_THESE = "only trees, blocks and flat topologies are"


class Branch(NamedTuple):
    """A switch or a block, as the graph has it."""

    type: str
    name: str
    branches: list[Branch]
    nodes: list[str]


class Arrangement(NamedTuple):
    branches: list[Branch]
    loose: list[str]
    """The nodes that are under none."""
    within: dict[str | None, str]
    """The value of the property `within` for each partition, and under None for the cluster."""


class _Unit(NamedTuple):
    """A switch or a block, as it is written."""

    name: Setting
    switches: Setting | None
    nodes: Setting | None


@dataclass(eq=False)
class _Topology:
    kind: str
    source: Setting
    units: list[_Unit] = field(default_factory=list)
    block_size: int | None = None


class _Network:
    """A tree or block topology, with its lists spelt out."""

    def __init__(self, topology: _Topology, nodes: dict[str, Node], budget: Budget) -> None:
        if topology.kind not in ("tree", "block"):
            raise topology.source.refused(_ONLY_THESE)
        self.type = "switch" if topology.kind == "tree" else "block"
        self._budget = budget
        self._units: dict[str, _Unit] = {}
        self._switches: dict[str, list[str]] = {}
        self._nodes: dict[str, list[str]] = {}
        for unit in topology.units:
            name = unit.name.name()
            if self._units.setdefault(name, unit) is not unit:
                raise FormatError(f"{unit.name.place}: {quote(name)} comes twice")
            self._switches[name] = budget.names(unit.switches) if unit.switches else []
            listed = budget.names(unit.nodes) if unit.nodes else []
            self._nodes[name] = [node for node in listed if node in nodes]  # as Slurm does
        self._reach: dict[str, set[str]] = {}
        self._heights: dict[str, int] = {}
        for name in self._units:
            self._explore(name, ())
        below = {child for children in self._switches.values() for child in children}
        self.tops = [name for name in self._units if name not in below and self._reach[name]]
        self.reached = set[str]().union(*(self._reach[top] for top in self.tops))
        if not self.reached:
            raise FormatError(f"{topology.source.place}: the topology has none of the nodes")
        sizes = (len(self._reach[top]) for top in self.tops)
        self._block_size = topology.block_size or min(sizes)

    def _explore(self, name: str, above: tuple[str, ...]) -> None:
        if name in self._reach:
            return
        place = self._units[name].name.place
        reach, height = set(self._nodes[name]), 1
        for child in self._switches[name]:
            if child not in self._units:
                raise FormatError(f"{place}: no switch is named {quote(child)}")
            if child == name or child in above:
                raise FormatError(f"{place}: {quote(child)} is under itself")
            if len(above) < _MAX_LEVELS:
                self._explore(child, (*above, name))
            height = max(height, self._heights.get(child, _MAX_LEVELS) + 1)
            if height > _MAX_LEVELS:
                raise FormatError(f"{place}: switches are nested over {_MAX_LEVELS} deep")
            self._budget.spend(len(self._reach[child]) // 64, place)
            reach |= self._reach[child]
        self._budget.spend(len(reach) // 4, place)
        self._reach[name], self._heights[name] = reach, height

    def drop_spare_tops(self, is_optional: bool) -> None:
        """A fat tree has many tops over the same nodes, and one of them says as much as all."""
        self.top_of: dict[str, str] = {}
        for top in sorted(self.tops, key=lambda top: -len(self._reach[top])):
            owners = {self.top_of.get(node) for node in self._reach[top]}
            if owners != {None} and (self.type == "block" or len(owners) > 1) and not is_optional:
                other = quote(min(filter(None, owners)))
                raise self._units[top].name.refused(f"it shares only some nodes with {other}")
            self.top_of |= dict.fromkeys(self._reach[top] - self.top_of.keys(), top)
        kept = set(self.top_of.values())
        self.tops = [top for top in self.tops if top in kept]

    def within(self, nodes: list[str]) -> str | None:
        """What confines a job that may use these nodes, if anything does."""
        if len({self.top_of[node] for node in nodes if node in self.top_of}) < 2:
            return None
        return "switch" if self.type == "switch" else f"block:{self._block_size}"

    def branches(self, names: list[str], loose: set[str], seen: set[str]) -> Iterator[Branch]:
        """Each node goes under the first that lists it, and leaves `loose`."""
        for name in names:
            if name not in seen:
                seen.add(name)
                nodes = [node for node in dict.fromkeys(self._nodes[name]) if node in loose]
                loose.difference_update(nodes)
                below = list(self.branches(self._switches[name], loose, seen))
                if nodes or below:
                    yield Branch(self.type, name, below, nodes)


def arrange(
    files: Files,
    cluster: Record,
    nodes: dict[str, Node],
    partitions: list[Partition],
    budget: Budget,
) -> Arrangement:
    """It also gives each node its partitions, and marks down those that no job can reach."""
    topologies = _read(files, cluster)
    is_optional = "topooptional" in options(cluster, "topologyparam")
    users: list[tuple[str | None, _Topology | None, list[str]]] = []
    for partition in partitions:
        named = partition.settings.get("topology")
        if named and named.text not in topologies:
            raise FormatError(f"{named.place}: topology.yaml has no {quote(named.text)}")
        users.append((partition.name, topologies.get(named and named.text), partition.nodes))
    listed = {node for partition in partitions for node in partition.nodes}
    users.append((None, topologies.get(None), [] if partitions else list(nodes)))

    networks: dict[_Topology, _Network] = {}
    within: dict[str | None, str] = {}
    confined: dict[_Network, tuple[Setting, set[str]]] = {}
    for name, topology, members in users:
        if topology and topology.kind not in _FLAT:
            if topology not in networks:
                networks[topology] = _Network(topology, nodes, budget)
                networks[topology].drop_spare_tops(is_optional and topology.kind == "tree")
            network = networks[topology]
            if not is_optional or topology.kind == "block":
                listed.update(members)
                members = [node for node in members if node in network.reached]
                if rule := network.within(members):
                    within[name] = rule
                    confined.setdefault(network, (topology.source, set()))[1].update(members)
        for node in members:
            if name is None:
                listed.discard(node)
            else:
                nodes[node].partitions.append(name)
    for node in listed:
        if not nodes[node].partitions:
            nodes[node].why_down = nodes[node].why_down or "it is not in the topology"

    # Those that confine jobs have the first pick of the nodes, and then the cluster's default.
    default = [networks[topology] for topology in networks if topology is topologies.get(None)]
    loose, branches = set(nodes), list[Branch]()
    for network in dict.fromkeys((*confined, *default, *networks.values())):
        if network in confined and not confined[network][1] <= loose:
            raise confined[network][0].refused("another topology confines jobs on the same nodes")
        branches += network.branches(network.tops, loose, set())
    return Arrangement(branches, [node for node in nodes if node in loose], within)


def _read(files: Files, cluster: Record) -> dict[str | None, _Topology]:
    """By name, with the cluster's default under None."""
    plugin = cluster.get("topologyplugin")
    kind = plugin.text.lower().removeprefix("topology/") if plugin else "flat"
    document = files.beside("topology.yaml", *(() if kind in _FLAT else ("topology.conf",)))
    if document and has_suffix(document.name, "yaml"):
        return _read_yaml(document)
    if not plugin or kind in _FLAT:
        return {}
    if kind not in ("tree", "block"):
        raise plugin.refused(_ONLY_THESE)
    if document is None:
        end = "and there is none" if files.has_folder else "so load slurm.conf by its own path"
        raise FormatError(f"{plugin.place}: it needs a topology.conf beside it, {end}")
    topology = _Topology(kind, plugin)
    key = "switchname" if kind == "tree" else "blockname"
    for line in files.lines(document):
        settings = record(line, _KEYS)
        if key in settings:
            unit = _Unit(settings[key], settings.get("switches"), settings.get("nodes"))
            topology.units.append(unit)
        elif kind == "block" and (sizes := settings.get("blocksizes")):
            topology.block_size = sizes._replace(text=sizes.text.partition(",")[0]).number()
        else:
            expected = "SwitchName" if kind == "tree" else "BlockName or BlockSizes"
            raise FormatError(f"{line[0].line}: topology/{kind} needs {expected} on each line")
    return {None: topology}


def _read_yaml(document: Document) -> dict[str | None, _Topology]:
    topologies: dict[str | None, _Topology] = {}
    for index, item in enumerate(as_list(parse_yaml(document), document.name)):
        place = f"{document.name}: [{index}]"
        known = ("topology", "cluster_default", *_KINDS)
        entry = as_mapping(item, place, required=("topology",), known=known)
        kinds = [kind for kind in _KINDS if entry.get(kind) not in (None, False)]
        if len(kinds) != 1:
            raise FormatError(f"{place}: it must have exactly one of {', '.join(_KINDS)}")
        kind, name = kinds[0], _setting(entry, "topology", place)
        topology = _Topology(kind, name)
        place += f".{kind}"
        if kind == "tree":
            body = as_mapping(entry[kind], place, required=("switches",), known=("switches",))
            topology.units = _units(body["switches"], f"{place}.switches", "switch", "children")
        elif kind == "block":
            known_here = ("blocks", "block_sizes")
            body = as_mapping(entry[kind], place, required=("blocks",), known=known_here)
            topology.units = _units(body["blocks"], f"{place}.blocks", "block")
            if sizes := as_list(body.get("block_sizes") or (), f"{place}.block_sizes"):
                topology.block_size = as_positive(sizes[0], f"{place}.block_sizes[0]")
        if topologies.setdefault(name.text, topology) is not topology:
            raise FormatError(f"{name.place}: {quote(name.text)} comes twice")
        if as_flag(entry.get("cluster_default", False), f"{name.line}.cluster_default"):
            topologies.setdefault(None, topology)
    return topologies


def _units(items: object, place: str, *keys: str) -> list[_Unit]:
    units = []
    for index, item in enumerate(as_list(items, place)):
        here = f"{place}[{index}]"
        entry = as_mapping(item, here, required=keys[:1], known=(*keys, "nodes"))
        switches, nodes = (
            None if entry.get(key) is None else _setting(entry, key, here)
            for key in ("children", "nodes")
        )
        units.append(_Unit(_setting(entry, keys[0], here), switches, nodes))
    return units


def _setting(entry: Any, key: str, place: str) -> Setting:
    value = entry[key]
    if isinstance(value, bool) or not isinstance(value, (str, int)):
        raise FormatError(f"{place}: {key}: expected text, not {quote(value)}")
    return Setting(key, str(value), place)

"""R version 1 (Flux RFC 20), with JGF under `scheduling` (RFC 40) for what R itself can't say."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rgraph._base.quoting import quote
from rgraph._core import Hostlist, IdSet, Part, split_name
from rgraph._documents.fields import as_mapping, as_text
from rgraph._errors import FormatError
from rgraph._formats.jgf.writer import allocation_to_jgf, graph_to_jgf
from rgraph._formats.layout import (
    CONTAINMENT,
    Layout,
    cluster,
    default_name,
    ids_of,
    members,
    node_parts,
)
from rgraph._formats.r.execution import Execution, read_execution, write_execution
from rgraph._formats.r.overlay import overlay
from rgraph._formats.r.tree_pool import read_tree_pool
from rgraph._terms import LITE_TYPES

if TYPE_CHECKING:
    from rgraph._core import Allocation, Engine

_JGF_WRITERS = ("fluxion", "fluxion:jgf", "fluxion:jgf_shorthand")
_TREE_POOL = "TreePool"  # a writer may also name it by its module


def read_r(document: Mapping[str, Any]) -> Layout:
    execution = read_execution(document)
    topology = read_scheduling(document, execution)
    return flat_layout(execution) if topology is None else overlay(topology, execution)


def read_rv1exec(document: Mapping[str, Any]) -> Layout:
    """Under Fluxion's name for R, a host's number must fit 64 bits, as it must there."""
    layout = read_r(document)
    for part in node_parts(layout.parts):
        for _, name, _ in members(part):
            digits = name[len(name.rstrip("0123456789")) :].lstrip("0")
            if int(digits[:20] or 0) >= 2**63:
                raise FormatError(
                    f"execution.nodelist: the number in {quote(name)} is too large for an id; "
                    "the format `r` takes such a name as text"
                )
    return layout


def read_r_alone(document: Mapping[str, Any]) -> Layout:
    """Whatever `scheduling` says."""
    return flat_layout(read_execution(document))


def flat_layout(execution: Execution) -> Layout:
    return Layout([cluster(list(execution.nodes()))], (), execution.expiration)


def is_jgf(document: Mapping[str, Any]) -> bool:
    return "graph" in document or "graphs" in document


def jgf_section(document: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """`scheduling`, unless there is none or it is another scheduler's."""
    if document.get("scheduling") is None:
        return None
    section = as_mapping(document["scheduling"], "scheduling")
    writer = as_text(section.get("writer", "fluxion"), "scheduling.writer")
    return section if writer in _JGF_WRITERS and is_jgf(section) else None


def read_scheduling(document: Mapping[str, Any], execution: Execution) -> Layout | None:
    """The topology under `scheduling`, if it is in a form that we know."""
    if (section := jgf_section(document)) is not None:
        # Imported late, since msgspec takes longer to import than R takes to read.
        from rgraph._formats.jgf.reader import read_jgf

        return read_jgf(section, "scheduling.")
    section = document.get("scheduling") or {}
    if section.get("children") and _TREE_POOL in section.get("writer", _TREE_POOL):
        return read_tree_pool(section, execution)
    return None


def allocation_to_r(allocation: Allocation) -> dict[str, Any]:
    entries = [
        (ranks, {"core": cores, "gpu": gpus} if gpus else {"core": cores})
        for cores, gpus, ranks in allocation._r_lite()
    ]
    section = write_execution(
        entries, allocation.hosts, allocation._properties(), allocation.start, allocation.end
    )
    document = {"version": 1, "execution": section | {"nslots": allocation._slots}}
    if not allocation._fits_r_lite():
        document["scheduling"] = allocation_to_jgf(allocation) | {"writer": "fluxion:jgf"}
    return document


def graph_to_r(graph: Engine) -> dict[str, Any]:
    """Only neighbours share an entry of `R_lite`, since its order is the graph's."""
    roots, links = graph._parts()
    hosts: dict[int, str] = {}
    runs: list[tuple[tuple[IdSet, ...], list[int]]] = []  # of alike nodes whose ranks rise
    holders: defaultdict[str, list[int]] = defaultdict(list)
    for part in node_parts(roots):
        named = {rank: name for _, name, rank in members(part) if rank is not None}
        hosts |= named
        children = tuple(ids_of(type, part.children) for type in LITE_TYPES)
        for rank in named:
            if not runs or runs[-1][0] != children or runs[-1][1][-1] > rank:
                runs.append((children, []))
            runs[-1][1].append(rank)
        for name in part.properties:
            holders[name] += named
    section = write_execution(
        [
            (IdSet(ranks), {type: ids for type, ids in zip(LITE_TYPES, each, strict=True) if ids})
            for each, ranks in runs
        ],
        Hostlist(hosts[rank] for rank in sorted(hosts)),
        {name: IdSet(ranks) for name, ranks in holders.items()},
        0.0,
        graph.expiration,
    )
    document = {"version": 1, "execution": section}
    if links or len(roots) != 1 or not _is_flat_cluster(roots[0]):
        document["scheduling"] = graph_to_jgf(graph) | {"writer": "fluxion:jgf"}
    return document


def _is_flat_cluster(root: Part) -> bool:
    """Whether `execution` alone gives this tree back."""
    is_cluster = root.type == "cluster" and list(root.ids) == [0] and _is_bare(root)
    return is_cluster and all(map(_is_flat_node, root.children))


def _is_flat_node(part: Part) -> bool:
    return (
        part.type == "node"
        and _is_ordinary(part)
        and all(split_name(name)[1] == id for id, name, _ in members(part))
        and not any(part.properties.values())
        and all(
            leaf.type in LITE_TYPES and not leaf.children and _is_bare(leaf)
            for leaf in part.children
        )
        and sum(len(leaf.ids) for leaf in part.children)
        == sum(len(ids_of(type, part.children)) for type in LITE_TYPES)
    )


def _is_bare(part: Part) -> bool:
    return (
        _is_ordinary(part)
        and not (part.properties or part.ranks)
        and all(name == default_name(part.type, id) for id, name, _ in members(part))
    )


def _is_ordinary(part: Part) -> bool:
    is_single = part.size == 1 and not (part.unit or part.divisible)
    return is_single and not part.down and part.subsystem == CONTAINMENT

"""Flux's configuration, as in flux-config-resource(5): the resources that its scheduler would get.

As in Flux, the hosts are made into R, ranked again by `bootstrap`, and then `exclude` is applied.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

from rgraph._base.quoting import quote
from rgraph._base.spelling import refuse_near_misses
from rgraph._core import Hostlist, IdSet, property_name
from rgraph._documents import parse_json, read
from rgraph._documents.fields import as_idset, as_list, as_mapping, as_text, at, mismatch
from rgraph._errors import FormatError
from rgraph._formats.layout import MAX_LISTED, Layout, host_names
from rgraph._formats.r.document import read_r, read_scheduling
from rgraph._formats.r.execution import read_execution, write_execution

_KEYS = (
    *("config", "path", "scheduling", "exclude"),
    # These say how a running instance checks its nodes and keeps its log.
    *(
        "verify",
        "noverify",
        "norestrict",
        "rediscover",
        "no-update-watch",
        "journal-max",
        "history",
    ),
)
_ID_KEYS = {"cores": "core", "gpus": "gpu"}


class _Node(NamedTuple):
    host: str
    children: Mapping[str, IdSet]
    properties: tuple[str, ...]


def read_flux_config(document: Mapping[str, Any], folder: str | None) -> Layout:
    """`folder` is where its file is. If it came from no file, it may name no others."""
    refuse_near_misses(document, ("resource", "bootstrap"), "Flux's configuration")
    table = as_mapping(document.get("resource", {}), "resource", known=_KEYS)
    r: Mapping[str, Any] = {}
    expiration = None
    if "config" in table:  # Flux documents that this overrides `path`
        nodes = _configured(table["config"])
    elif "path" in table:
        r = _named_file(table["path"], folder, "resource.path")
        with at(f"resource.path: {quote(table['path'])}"):
            nodes, expiration = _listed_in(r)
    else:
        raise FormatError("it lists no nodes: it has neither resource.config nor resource.path")
    bootstrap = as_mapping(document.get("bootstrap", {}), "bootstrap")
    refuse_near_misses(bootstrap, ("hosts",), "bootstrap")
    if entries := as_list(bootstrap.get("hosts", ()), "bootstrap.hosts"):
        nodes = _ranked(nodes, _broker_hosts(entries))
    excluded = _excluded(table.get("exclude", ""), nodes)
    nodes = {rank: node for rank, node in nodes.items() if rank not in excluded}
    r = {**r, "version": 1, "execution": _execution(nodes, expiration)}
    if "scheduling" not in table:
        return read_r(r)
    r = {**r, "scheduling": _named_file(table["scheduling"], folder, "resource.scheduling")}
    with at(f"resource.scheduling: {quote(table['scheduling'])}"):
        if read_scheduling(r, read_execution(r)) is None:
            raise FormatError("it has no topology in a form that rgraph reads")
        return read_r(r)


def _named_file(value: object, folder: str | None, place: str) -> Mapping[str, Any]:
    path = as_text(value, place)
    if folder is None:
        raise FormatError(f"{place}: it names a file, so load the configuration by its own path")
    with at(place):
        document = read(os.path.join(folder, path))
        return as_mapping(parse_json(document), document.name)


def _listed_in(r: Mapping[str, Any]) -> tuple[dict[int, _Node], float | None]:
    """R's nodes by rank, and its expiration."""
    execution = read_execution(r)
    nodes = {
        rank: _Node(execution.hosts[rank], entry.children, execution.properties.get(rank, ()))
        for entry in execution.entries
        for rank in entry.ranks
    }
    return nodes, execution.expiration


def _configured(config: object) -> dict[int, _Node]:
    """By rank, which is the order in which the entries first name the hosts."""
    nodes: dict[str, _Node] = {}
    blank = _Node("", {}, ())
    for hosts, children, properties, place in _entries(config):
        before = merged = None  # hosts that were alike stay so, and share one mapping
        for host in hosts:
            old = nodes.get(host, blank)
            if merged is None or old.children is not before:
                before, merged = old.children, _merged(old.children, children, host, place)
            nodes[host] = _Node(host, merged, old.properties + properties)
    if not nodes:
        raise FormatError("resource.config: it lists no hosts")
    if bare := [host for host, node in nodes.items() if not node.children]:
        raise FormatError(f"resource.config: no cores or gpus for {quote(str(Hostlist(bare)))}")
    return dict(enumerate(nodes.values()))


def _entries(config: object) -> Iterator[tuple[list[str], dict[str, IdSet], tuple[str, ...], str]]:
    """Each one's hosts, ids by type, properties and place."""
    mentions = 0
    if isinstance(config, Mapping):
        raise FormatError("resource.config: expected a list; write [[resource.config]]")
    for i, item in enumerate(as_list(config, "resource.config")):
        place = f"resource.config[{i}]"
        known = ("hosts", *_ID_KEYS, "properties")
        entry = as_mapping(item, place, required=("hosts",), known=known)
        hosts = _hostlist(entry["hosts"], f"{place}.hosts")
        names = as_list(entry.get("properties", ()), f"{place}.properties")
        with at(f"{place}.properties"):
            properties = tuple(map(property_name, names))
        children = {
            type: ids
            for key, type in _ID_KEYS.items()
            if (ids := as_idset(entry.get(key, ""), f"{place}.{key}"))
        }
        mentions += len(hosts) * (1 + len(properties))
        yield _spelled_out(hosts, mentions, f"{place}.hosts"), children, properties, place


def _hostlist(value: object, place: str) -> Hostlist:
    if not isinstance(value, str) or not value.strip():
        raise mismatch(place, 'a host list as text, such as "elm[0-3]"', value)
    with at(place):
        return Hostlist(value)


def _spelled_out(hosts: Hostlist, mentions: int, place: str) -> list[str]:
    if mentions > MAX_LISTED:
        raise FormatError(f"{place}: the entries come to over {MAX_LISTED} hosts and properties")
    with at(place):
        return host_names(hosts)


def _merged(
    old: Mapping[str, IdSet], new: Mapping[str, IdSet], host: str, place: str
) -> Mapping[str, IdSet]:
    for type, ids in new.items():
        if repeated := ids & old.get(type, IdSet()):
            raise FormatError(f"{place}: {quote(host)} already has {type} {quote(str(repeated))}")
    return {**old, **{type: ids | old.get(type, IdSet()) for type, ids in new.items()}}


def _broker_hosts(entries: Sequence[object]) -> list[str]:
    """In rank order. A host that comes again only adds to its settings."""
    hosts: dict[str, None] = {}
    mentions = 0
    for i, entry in enumerate(entries):
        place = f"bootstrap.hosts[{i}]"
        listed = _hostlist(as_mapping(entry, place, required=("host",))["host"], f"{place}.host")
        mentions += len(listed)
        hosts |= dict.fromkeys(_spelled_out(listed, mentions, f"{place}.host"))
    return list(hosts)


def _ranked(nodes: dict[int, _Node], hosts: list[str]) -> dict[int, _Node]:
    by_host = {node.host: node for node in nodes.values()}
    if len(by_host) < len(nodes):
        raise FormatError("bootstrap.hosts: it can't rank the nodes, since some share a name")
    if unknown := [host for host in hosts if host not in by_host]:
        raise FormatError(f"bootstrap.hosts: no resources for {quote(str(Hostlist(unknown)))}")
    if missing := sorted(by_host.keys() - hosts):
        raise FormatError(f"bootstrap.hosts: it leaves out {quote(str(Hostlist(missing)))}")
    return {rank: by_host[host] for rank, host in enumerate(hosts)}


def _excluded(value: object, nodes: dict[int, _Node]) -> IdSet:
    """The text is an idset of ranks if it can be, and otherwise a host list."""
    place, ranks = "resource.exclude", None
    text = as_text(value, place)
    with suppress(FormatError):
        ranks = IdSet(text)
    if ranks is not None:
        if unknown := ranks - IdSet(nodes.keys()):
            raise FormatError(f"{place}: no node has rank {quote(str(unknown))}")
        return ranks
    listed = _hostlist(text, place)
    hosts = dict.fromkeys(_spelled_out(listed, len(listed), place))
    known = {node.host for node in nodes.values()}
    if strangers := [host for host in hosts if host not in known]:
        raise FormatError(f"{place}: no node is named {quote(str(Hostlist(strangers)))}")
    return IdSet(rank for rank, node in nodes.items() if node.host in hosts)


def _execution(nodes: dict[int, _Node], expiration: float | None) -> dict[str, Any]:
    """R's section, with its entries in rank order."""
    ranks = sorted(nodes)
    entries = [
        (IdSet(run), children)
        for children, run in groupby(ranks, lambda rank: nodes[rank].children)
    ]
    holders = defaultdict(list)
    for rank in ranks:
        for name in nodes[rank].properties:
            holders[name].append(rank)
    hosts = Hostlist(nodes[rank].host for rank in ranks)
    properties = {name: IdSet(its) for name, its in holders.items()}
    return write_execution(entries, hosts, properties, 0.0, expiration)

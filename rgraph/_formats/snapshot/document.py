"""Snapshots: a graph's whole state, in the format that docs/reference/formats.md describes.

Every version that has been released must open in every later release. To change the format, raise
VERSION, keep a reader for each older one, and add a fixture beside tests/data/snapshot-v1.json.
Each version only adds to the last, so one reader serves all. A snapshot has the lowest version that
can hold it, from 2, so that it opens in as many releases as it can.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct, json

from rgraph._base.quoting import quote
from rgraph._core import IdSet, Part
from rgraph._documents.fields import as_unicode, at, mismatch
from rgraph._documents.schemas import decode
from rgraph._errors import FormatError
from rgraph._formats.layout import CONTAINMENT, Layout
from rgraph._formats.snapshot.gangs import gang_to_data, group_to_data, version_for

if TYPE_CHECKING:
    from rgraph._core import Engine

VERSION = 4


class Record(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A field that we don't know would be state that we silently dropped."""


class Group(Record):
    type: str
    ids: str | list[int]
    children: list[int] = []
    names: list[str] | None = None
    ranks: str | list[int] | None = None
    basename: str | None = None
    size: int = 1
    unit: str = ""
    divisible: bool = False
    properties: dict[str, str] = {}
    down: list[tuple[str, str]] = []
    shows_rank: bool = True
    shows_name: bool = True
    subsystem: str = CONTAINMENT


class Shape(Record):
    resources: list[Any]
    one_slot: bool = False
    taskless: list[str] = []
    constraints: dict[str, Any] = {}


class Gang(Record):
    member: Shape
    count: int | str
    within: str | None = None
    prefer: str | None = None
    slices: dict[str, int] = {}
    max_per: dict[str, int] = {}
    leader: Shape | None = None
    duration: float | None = None
    spill: bool | None = None


class NamedPart(Record):
    name: str
    shape: Shape | None = None
    flexible: bool = False
    spill: bool | None = None
    gang: Gang | None = None


class Assembly(Record):
    parts: list[NamedPart]
    within: str | None = None
    duration: float | None = None


class Held(Record, kw_only=True):
    vertices: str = ""
    implied: str = ""
    pools: list[tuple[int, int, bool]] = []
    links: list[tuple[int, int]] = []
    fractions: list[tuple[int, int]] = []


class Job(Held):
    id: int | str
    state: Literal["running", "reserved", "downtime"]
    start: float
    end: float | None = None
    duration: float | None = None
    slots: int = 0
    damaged: bool = False
    lost_rank: bool = False
    labels: list[tuple[int | None, str, int]] | None = None
    gang: Gang | None = None
    group: Assembly | None = None
    sizes: list[int] | None = None
    members: list[Held] = []
    lost: str = ""
    whole_nodes: bool = False


class Settings(Record):
    """A graph's clock, policy and counters, which a journal stores too."""

    policy: str
    now: float
    expiration: float | None
    next_job: int
    windows: int
    next_rank: int
    next_ids: dict[str, int]


class Snapshot(Settings):
    rgraph_snapshot: int
    groups: list[Group]
    roots: list[int]
    links: list[tuple[int, int, str]]
    jobs: list[Job]
    debts: list[tuple[int | str, int, str, int]]


def write_snapshot(graph: Engine) -> bytes:
    roots, links, ledger = graph._dump()
    version = max(map(_version_for_job, ledger["jobs"]), default=2)
    encode_requests(ledger["jobs"])
    table = GroupTable()
    numbers = table.add(roots)
    document = {
        "rgraph_snapshot": version,
        "groups": table.groups,
        "roots": numbers,
        "links": [[table.tagged[above], table.tagged[below], kind] for above, below, kind in links],
        **ledger,
    }
    return json.encode(document) + b"\n"


def encode_requests(jobs: list[dict[str, Any]]) -> None:
    """Turn the Gangs and Groups in the engine's records of jobs into plain data."""
    for job in jobs:
        if "gang" in job:
            job["gang"] = gang_to_data(job["gang"])
        elif "group" in job:
            job["group"] = group_to_data(job["group"])


def _version_for_job(job: dict[str, Any]) -> int:
    has_fractions = any("fractions" in held for held in (job, *job.get("members", ())))
    if has_fractions or "labels" in job or "group" in job or "sizes" in job:
        return 4
    return version_for(job["gang"]) if "gang" in job else 2


class GroupTable:
    """Numbers Parts, children first. One that is shared is written once."""

    def __init__(self) -> None:
        self.groups: list[Group] = []
        self.tagged: dict[object, int] = {}
        self._numbers: dict[Part, int] = {}

    def add(self, parts: Sequence[Part]) -> list[int]:
        for part in parts:
            if part not in self._numbers:
                self.groups.append(_group(part, self.add(part.children)))
                self._numbers[part] = self.tagged[part.tag] = len(self.groups) - 1
        return [self._numbers[part] for part in parts]


def _group(part: Part, children: list[int]) -> Group:
    return Group(
        part.type,
        _compact(part.ids),
        children,
        None if part.names is None else list(part.names),
        None if part.ranks is None else _compact(part.ranks),
        None if part.basename == part.type else part.basename,
        part.size,
        part.unit,
        part.divisible,
        part.properties,
        list(part.down),
        part.shows_rank,
        part.shows_name,
        part.subsystem,
    )


def _compact(numbers: Collection[int]) -> str | list[int]:
    listed = list(numbers)
    return str(IdSet(listed)) if listed == sorted(set(listed) - {-1}) else listed


def read_snapshot(document: Mapping[str, Any]) -> Layout:
    version = document.get("rgraph_snapshot")
    if type(version) is not int or version < 1:
        raise mismatch("rgraph_snapshot", "a format version", version)
    if version > VERSION:
        raise FormatError(
            f"it is a snapshot of version {quote(version)}, from a newer rgraph; "
            f"this one reads up to version {VERSION}"
        )
    snapshot = decode(document, Snapshot, "snapshot")
    for id in (job.id for job in snapshot.jobs if isinstance(job.id, str)):
        as_unicode(id, "snapshot.jobs: an id")
    for name in snapshot.next_ids:
        as_unicode(name, "snapshot.next_ids")
    linked = {end for link in snapshot.links for end in link[:2]}
    parts = read_groups(snapshot.groups, "snapshot.groups", linked)
    with at("snapshot.roots"):
        roots = _chosen(parts, snapshot.roots)
    return Layout(roots, snapshot.links, snapshot.expiration, snapshot, is_saved=True)


def read_groups(groups: list[Group], place: str, linked: Collection[int] = ()) -> list[Part]:
    """A Part for each group. Those that are `linked` are tagged with their numbers."""
    parts: list[Part] = []
    for i, group in enumerate(groups):
        with at(f"{place}[{i}]"):
            parts.append(_part(group, _chosen(parts, group.children), i if i in linked else None))
    return parts


def _chosen(parts: list[Part], numbers: list[int]) -> list[Part]:
    for number in numbers:
        if not 0 <= number < len(parts):
            raise FormatError(f"no earlier group has the number {quote(number)}")
    return [parts[number] for number in numbers]


def _part(group: Group, children: list[Part], tag: int | None) -> Part:
    return Part(
        group.type,
        IdSet(group.ids) if isinstance(group.ids, str) else group.ids,
        children,
        names=group.names,
        ranks=IdSet(group.ranks) if isinstance(group.ranks, str) else group.ranks,
        basename=group.basename,
        size=group.size,
        unit=group.unit,
        divisible=group.divisible,
        properties=group.properties,
        down=group.down,
        shows_rank=group.shows_rank,
        shows_name=group.shows_name,
        subsystem=group.subsystem,
        tag=tag,
    )

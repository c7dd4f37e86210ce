"""How two graphs differ.

Vertices are paired by rank, and otherwise by name. Alike vertices, in either graph, share one
_Family of children, and each pair of families is compared once, so the cost follows the variety of
the nodes and not their cores. The ranks of which the same is then said make one Difference.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count
from typing import Literal, NamedTuple, TypeAlias, get_args

from rgraph._core import Allocation, Hostlist, IdSet, Part, split_name
from rgraph._errors import FormatError
from rgraph._fields import mismatch
from rgraph._formats.layout import members, walk
from rgraph._graph import Graph

Kind: TypeAlias = Literal["ranks", "hosts", "resources", "status", "properties", "holdings"]


@dataclass(frozen=True, kw_only=True, repr=False)
class Difference:
    """One way in which the graphs `a` and `b` differ. `str()` gives it as a line of text."""

    kind: Kind
    ranks: IdSet
    hosts: Hostlist
    """The name of each rank: in `a`, unless only `b` has the rank."""
    job: int | str | None
    _text: str

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"<Difference in {self.kind}: {self}>"


def diff(a: Graph, b: Graph) -> list[Difference]:
    """How two graphs differ in ranks, hosts, resources, status, properties and holdings."""
    for name, graph in (("a", a), ("b", b)):
        if not isinstance(graph, Graph):
            raise mismatch(name, "a Graph", graph)
    families: dict[Hashable, _Family] = {}
    ours, theirs = _Survey(a, families), _Survey(b, families)
    hosts = theirs.hosts | ours.hosts
    found = _gather(_compare_graphs(ours, theirs), hosts)
    found.sort(key=lambda difference: get_args(Kind).index(difference.kind))
    compare_leaves = cache(_compare_leaves)
    for job in dict.fromkeys([*ours.jobs, *theirs.jobs]):
        both = ours.jobs.get(job), theirs.jobs.get(job)
        found += _gather(_compare_jobs(*both, compare_leaves), hosts, job)
    return found


# Surveying one graph


class _Traits(NamedTuple):
    type: str
    size: int
    unit: str
    divisible: bool
    subsystem: str
    is_up: bool
    properties: tuple[tuple[str, str], ...]


class _Vertex(NamedTuple):
    traits: _Traits
    id: int
    family: _Family


class _Top(NamedTuple):
    """The top vertex of a rank. Its id is left out: like sibling order, it only breaks ties."""

    folder: str
    host: str
    traits: _Traits
    family: _Family


class _Family:
    """The children of a vertex, as Parts until they are needed one by one."""

    def __init__(self, runs: Sequence[tuple[Part, _Traits, _Family]]) -> None:
        self._runs = runs
        self._has_ranks: bool = any(part.ranks or below._has_ranks for part, _, below in runs)

    @cached_property
    def unranked(self) -> dict[str, _Vertex]:
        """By name. Those that share one are numbered, in the order of what they are."""
        named: defaultdict[str, list[_Vertex]] = defaultdict(list)
        for part, traits, below in self._runs:
            for id, name, _ in () if part.ranks else members(part):
                named[name].append(_Vertex(traits, id, below))
        vertices: dict[str, _Vertex] = {}
        for name, twins in named.items():
            if len(twins) > 1:
                twins.sort(key=_likeness)
                labels = (label for n in count(2) if (label := f"{name}#{n}") not in named)
                vertices.update(zip(labels, twins[1:], strict=False))
            vertices[name] = twins[0]
        return vertices

    def tops(self, folder: str = "") -> Iterator[tuple[int, _Top]]:
        """The ranks that begin in it or below."""
        if not self._has_ranks:
            return
        for part, traits, below in self._runs:
            for _, name, rank in members(part):
                if rank is not None:
                    yield rank, _Top(folder or "/", name, traits, below)
                    if below._has_ranks:
                        yield from below.tops(f"{folder}/{name}")
        for name, vertex in self.unranked.items():
            yield from vertex.family.tops(f"{folder}/{name}")


def _likeness(vertex: _Vertex) -> tuple[object, ...]:
    ranks = sorted(rank for rank, _ in vertex.family.tops())
    children = sorted((name, _likeness(child)) for name, child in vertex.family.unranked.items())
    return ranks, vertex.id, vertex.traits, children


class _Survey:
    def __init__(self, graph: Graph, families: dict[Hashable, _Family]) -> None:
        """Surveys that are given the same `families` share those that are alike."""
        with graph._lock:
            roots, links = graph._parts()
            self.edges = set(_extra_edges(graph, roots)) if links else set()
            self.jobs = dict(graph.jobs)
        self._families = families
        self._by_parts: dict[tuple[tuple[Part, ...], bool], _Family] = {}
        self.roots = self._family(tuple(roots), True)
        self.tops = dict(self.roots.tops())
        self.hosts = {rank: top.host for rank, top in self.tops.items()}

    def _family(self, parts: tuple[Part, ...], is_up: bool) -> _Family:
        if (parts, is_up) not in self._by_parts:
            runs = []
            for part in parts:
                traits = _traits(part, is_up)
                runs.append((part, traits, self._family(part.children, traits.is_up)))
            key = tuple([(p.basename, p.ids, p.names, p.ranks, *rest) for p, *rest in runs])
            self._by_parts[parts, is_up] = self._families.setdefault(key, _Family(runs))
        return self._by_parts[parts, is_up]


def _traits(part: Part, is_up: bool) -> _Traits:
    nature = part.type, part.size, part.unit, part.divisible, part.subsystem
    return _Traits(*nature, is_up and not part.down, tuple(sorted(part.properties.items())))


def _extra_edges(graph: Graph, roots: Sequence[Part]) -> Iterator[tuple[int | None, str, str]]:
    """The rank and path of each vertex that has a second parent, and the edge in words."""
    for type in {part.type for part in walk(roots) if part.tag is not None}:
        for parent in graph.find(type=type):
            origin = _plain(parent.path) + (
                "" if parent.rank is None else f" of rank {parent.rank}"
            )
            for subsystem, child in parent._links():
                top = "" if child.rank is None else graph[child.rank].path
                yield child.rank, child.path[len(top) :], f"{_plain(subsystem)} edge from {origin}"


# Comparing


class _Finding(NamedTuple):
    """What is said of a rank, or of some vertices: inside a rank, or with none."""

    kind: Kind
    words: str
    paths: tuple[str, ...] = ()


_Findings: TypeAlias = Iterator[tuple[int | None, _Finding]]
_Leaves: TypeAlias = tuple[tuple[str, str, tuple[str, ...], int], ...]


def _compare_graphs(a: _Survey, b: _Survey) -> _Findings:
    compare_families, compare_traits = cache(_compare_families), cache(_compare_traits)
    for finding in compare_families(a.roots, b.roots):
        yield None, finding
    renamed = sorted(rank for rank, host in a.hosts.items() if b.hosts.get(rank, host) != host)
    renaming = _Finding("hosts", f"named {_written(Hostlist(b.hosts[r] for r in renamed))} in b")
    for rank in renamed:
        yield rank, renaming
    for rank in sorted(a.hosts | b.hosts):
        ours, theirs = a.tops.get(rank), b.tops.get(rank)
        if ours is None or theirs is None:
            yield rank, _Finding("ranks", _only(theirs is None))
            continue
        if ours.folder != theirs.folder:
            folders = _either(_plain(ours.folder), _plain(theirs.folder))
            yield rank, _Finding("resources", f"under {folders}")
        own = compare_traits(ours.traits, theirs.traits)
        for finding in (*own, *compare_families(ours.family, theirs.family, own)):
            yield rank, finding
    for edge in sorted(a.edges ^ b.edges, key=lambda edge: (edge[0] or 0, edge[1:])):
        owner, path, words = edge
        if owner is None or (owner in a.hosts and owner in b.hosts):
            paths = (path,) if path else ()
            yield owner, _Finding("resources", f"{words} {_only(edge in a.edges)}", paths)


def _compare_families(a: _Family, b: _Family, above: tuple[_Finding, ...] = ()) -> list[_Finding]:
    """`above` is what has been said of their parent."""
    return _fold(_compare_below(a, b, above, ""))


def _compare_below(
    a: _Family, b: _Family, above: tuple[_Finding, ...], folder: str
) -> Iterator[tuple[str, _Finding]]:
    if a is b:
        return
    for name in sorted(a.unranked | b.unranked):
        ours, theirs, path = a.unranked.get(name), b.unranked.get(name), f"{folder}/{name}"
        if ours is None or theirs is None:
            yield path, _Finding("resources", _only(theirs is None))
        elif ours != theirs:
            if ours.id != theirs.id:
                yield path, _Finding("resources", f"id {_either(ours.id, theirs.id)}")
            own = _compare_traits(ours.traits, theirs.traits)
            for finding in own:
                if not (finding.kind == "status" and finding in above):
                    yield path, finding
            yield from _compare_below(ours.family, theirs.family, own, path)


def _compare_traits(a: _Traits, b: _Traits) -> tuple[_Finding, ...]:
    found = [
        _Finding("resources", f"{name} {_either(repr(ours), repr(theirs))}")
        for name, ours, theirs in zip(_Traits._fields[:-2], a, b, strict=False)
        if ours != theirs
    ]
    if a.is_up != b.is_up:
        found.append(_Finding("status", _either(*("up" if v.is_up else "down" for v in (a, b)))))
    ours, theirs = dict(a.properties), dict(b.properties)
    for name in sorted(ours | theirs):
        if name not in ours or name not in theirs:
            found.append(_Finding("properties", f"property {name!r} {_only(name in ours)}"))
        elif ours[name] != theirs[name]:
            values = _either(repr(ours[name]), repr(theirs[name]))
            found.append(_Finding("properties", f"property {name!r} is {values}"))
    return tuple(found)


def _compare_jobs(
    a: Allocation | None,
    b: Allocation | None,
    compare_leaves: Callable[[_Leaves, _Leaves], list[_Finding]],
) -> _Findings:
    if a is None or b is None:
        for rank in next(job.ranks for job in (a, b) if job is not None) or [None]:
            yield rank, _Finding("holdings", _only(b is None))
        return
    ranks_a, ranks_b = a.ranks, b.ranks
    for words in _compare_records(a, b):
        for rank in ranks_a | ranks_b or [None]:
            yield rank, _Finding("holdings", words)
    for rank in ranks_a ^ ranks_b:
        yield rank, _Finding("holdings", f"held {_only(rank in ranks_a)}")
    ours, theirs = a._leaves(), b._leaves()
    if ours != theirs:
        for rank in (None, *ranks_a & ranks_b):
            for finding in compare_leaves(tuple(ours.get(rank, ())), tuple(theirs.get(rank, ()))):
                yield rank, finding
    if a._crew() and b._crew():
        for rank in {rank for rank, *_ in _members_shares(a) ^ _members_shares(b)}:
            if not compare_leaves(tuple(ours.get(rank, ())), tuple(theirs.get(rank, ()))):
                yield rank, _Finding("holdings", "held by other members in b")


def _members_shares(gang: Allocation) -> set[tuple[int | None, int, str, int]]:
    return {
        (rank, index, path, units)
        for index, member in enumerate(gang.members)
        for rank, leaves in member._leaves().items()
        for path, units in _units(tuple(leaves)).items()
    }


def _compare_records(a: Allocation, b: Allocation) -> Iterator[str]:
    if (is_gang := bool(a._crew())) != bool(b._crew()):
        yield f"a gang {_only(is_gang)}"
    if a.reserved != b.reserved:
        yield _either(*("reserved" if job.reserved else "running" for job in (a, b)))
    for verb, ours, theirs in (("starts", a.start, b.start), ("ends", a.end, b.end)):
        if ours != theirs:
            yield f"{verb} {_either(_time(ours), _time(theirs))}"


def _compare_leaves(a: _Leaves, b: _Leaves) -> list[_Finding]:
    ours, theirs = _units(a), _units(b)
    return _fold(
        (path, _Finding("holdings", _shares(ours[path], theirs[path])))
        for path in ours | theirs
        if ours[path] != theirs[path]
    )


def _units(leaves: _Leaves) -> Counter[str]:
    units: Counter[str] = Counter()
    for type, folder, names, each in leaves:
        for name in names or [f"{type}(debt)"]:
            units[f"/{folder}{name}"] += each
    return units


def _fold(said: Iterable[tuple[str, _Finding]]) -> list[_Finding]:
    """One finding for all the paths of which it is said."""
    paths: defaultdict[_Finding, list[str]] = defaultdict(list)
    for path, finding in said:
        paths[finding].append(path)
    return [
        finding._replace(paths=tuple(sorted(alike, key=lambda path: (split_name(path), path))))
        for finding, alike in paths.items()
    ]


# Wording


def _gather(
    findings: _Findings, names: dict[int, str], job: int | str | None = None
) -> list[Difference]:
    """One Difference for all the ranks of which a thing is said."""
    groups: dict[tuple[_Finding, bool], list[int]] = {}
    for rank, finding in findings:
        group = groups.setdefault((finding, rank is None), [])
        if rank is not None:
            group.append(rank)
    differences = []
    for ((kind, words, paths), _), group in groups.items():
        ranks = IdSet(group)
        hosts = Hostlist([names[rank] for rank in ranks])
        subject = [] if job is None else [f"job {job!r}"]
        if ranks:
            subject.append(f"{'ranks' if len(ranks) > 1 else 'rank'} {ranks} ({_written(hosts)})")
            paths = tuple(path[1:] for path in paths if path != "/")
        if paths:
            subject.append(_written(Hostlist(paths)))
        text = f"{', '.join(subject)}: {words}"
        differences.append(Difference(kind=kind, ranks=ranks, hosts=hosts, job=job, _text=text))
    return differences


def _either(ours: object, theirs: object) -> str:
    return f"{ours} in a, {theirs} in b"


def _only(in_a: bool) -> str:
    return "only in a" if in_a else "only in b"


def _shares(ours: int, theirs: int) -> str:
    return f"holds {_either(ours, theirs)}" if ours and theirs else f"held {_only(not theirs)}"


def _time(seconds: float | None) -> str:
    return "never" if seconds is None else f"at {seconds!r}".removesuffix(".0")


def _plain(name: str) -> str:
    return name if name.isprintable() else repr(name)


def _written(names: Hostlist) -> str:
    try:
        return _plain(str(names))
    except FormatError:  # the format has no quoting
        return ", ".join(map(repr, names))

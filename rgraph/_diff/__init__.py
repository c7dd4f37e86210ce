"""How two graphs differ.

Vertices are paired by rank, and otherwise by name. Alike vertices, in either graph, share one
Family of children, and each pair of families is compared once, so the cost follows the variety of
the nodes and not their cores. The ranks of which the same is then said make one Difference.

Kubernetes' nodes are paired by name. Those of `b` are then known by their ranks in `a`, or if `a`
lacks them by the complement of their own, which is negative.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache
from typing import get_args

from rgraph._base.quoting import printable
from rgraph._core import Hostlist, IdSet
from rgraph._diff.findings import Finding, Findings, Kind, written
from rgraph._diff.holdings import compare_jobs, compare_leaves
from rgraph._diff.structure import compare_graphs
from rgraph._diff.survey import Family, Survey
from rgraph._diff.windows import compare_windows, without_twins
from rgraph._documents.fields import as_instance
from rgraph._graph import Graph


@dataclass(frozen=True, kw_only=True, repr=False)
class Difference:
    """One way in which the graphs `a` and `b` differ. `str()` gives it as a line of text.

    Attributes:
        kind: What differs: "ranks", "hosts", "resources", "status", "properties", "expiration",
            "holdings" or "windows".
        ranks: The ranks that differ in this way. It is empty for resources with no rank, and for
            what is said of a whole graph, job or window, such as its times.
        hosts: The name of each rank: in `a`, unless only `b` has the rank.
        job: The id of the job for "holdings", or of the maintenance window for "windows".
            Otherwise None.
    """

    kind: Kind
    ranks: IdSet
    hosts: Hostlist
    job: int | str | None
    _text: str

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"<Difference in {self.kind}: {self}>"


def diff(a: Graph, b: Graph) -> list[Difference]:
    """How two graphs differ in ranks, hosts, resources, status, properties, holdings and times.

    Ranks are paired by number, jobs and maintenance windows by id, and other vertices by path.
    Kubernetes' nodes are paired by name, and given by their ranks in `a` if it has them.
    Windows with default ids are first paired by their times and vertices. The order of siblings,
    why a vertex is down, `now` and the policy are not compared. Neither graph is changed.

    Args:
        a: One graph, such as a scheduler's own.
        b: The graph to compare it with, such as one built from a fresh inventory.

    Returns:
        The differences, or an empty list if the graphs agree. Those of the graphs themselves come
        first, by kind, then each job's, then each window's. Ranks that differ in the same way
        share one.

    Raises:
        FormatError: `a` or `b` is not a Graph.
    """
    a, b = as_instance(a, Graph, "a"), as_instance(b, Graph, "b")
    families: dict[Hashable, Family] = {}
    ours, theirs = Survey(a, families), Survey(b, families)
    as_in_a: dict[int, int] = {}
    if by_name := ours.goes_by_name and theirs.goes_by_name:
        ranks = {host: rank for rank, host in ours.hosts.items()}
        as_in_a = {rank: ranks.get(host, ~rank) for rank, host in theirs.hosts.items()}
        theirs.renumber(as_in_a)
    hosts = theirs.hosts | ours.hosts
    found = _gather(compare_graphs(ours, theirs, by_name), hosts)
    found.sort(key=lambda difference: get_args(Kind).index(difference.kind))
    compare_once = cache(compare_leaves)
    for job in dict.fromkeys([*ours.jobs, *theirs.jobs]):
        both = ours.jobs.get(job), theirs.jobs.get(job)
        found += _gather(compare_jobs(*both, compare_once, as_in_a), hosts, job)
    in_a = without_twins(ours.windows, theirs.windows)
    in_b = without_twins(theirs.windows, ours.windows)
    for id in dict.fromkeys([*in_a, *in_b]):
        found += _gather(compare_windows(in_a.get(id), in_b.get(id)), hosts, id)
    return found


def _gather(
    findings: Findings, names: dict[int, str], job: int | str | None = None
) -> list[Difference]:
    """One Difference for all the ranks of which a thing is said."""
    groups: dict[tuple[Finding, bool | None], list[int]] = {}
    for rank, finding in findings:
        group = groups.setdefault((finding, None if rank is None else rank < 0), [])
        if rank is not None:
            group.append(rank)
    differences = []
    for ((kind, words, paths), _), group in groups.items():
        named = {max(rank, ~rank): names[rank] for rank in group}
        ranks = IdSet(list(named))
        hosts = Hostlist([named[rank] for rank in ranks])
        noun = "maintenance window" if kind == "windows" else "job"
        subject = [] if job is None else [f"{noun} {job!r}"]
        if ranks:
            subject.append(f"{'ranks' if len(ranks) > 1 else 'rank'} {ranks} ({written(hosts)})")
            paths = tuple(path[1:] for path in paths if path != "/")
        if paths:
            subject.append(written(Hostlist(paths)))
        text = printable(f"{', '.join(subject) or 'the graph'}: {words}", whole=True)
        differences.append(Difference(kind=kind, ranks=ranks, hosts=hosts, job=job, _text=text))
    return differences

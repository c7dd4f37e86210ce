"""Graph: the engine, joined to the languages and formats that it knows nothing of.

A method that calls the engine more than once holds `_lock`, so that other threads see it as one.
"""

from __future__ import annotations

import copyreg
import io
import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

from rgraph._base.files import replace_file
from rgraph._base.quoting import quote
from rgraph._base.sealing import sealed
from rgraph._core import Allocation, Engine, Hostlist, IdSet, Vertex
from rgraph._documents import read
from rgraph._documents.fields import as_text, at, mismatch
from rgraph._errors import FormatError
from rgraph._formats.jgf.writer import allocation_to_jgf, graph_to_jgf
from rgraph._formats.layout import Layout, cluster
from rgraph._formats.shapes import read_shape
from rgraph._formats.snapshot.gangs import request_of_job
from rgraph._graph.mappings import ByRank, Jobs, Window, Windows
from rgraph._requests.gang import refuse_misspelt_wishes
from rgraph._requests.kinds import kind_of
from rgraph._requests.request import Request

if TYPE_CHECKING:
    import networkx
    import numpy as np
    from numpy.typing import NDArray

    from rgraph._core import _Policy, _Request, _State, _Where
    from rgraph._graph.explanation import Explanation


def _allocation_to_r(allocation: Allocation) -> dict[str, Any]:
    from rgraph._formats.r.document import allocation_to_r

    return allocation_to_r(allocation)


def _allocation_to_text(allocation_and_format: tuple[Allocation, object]) -> str:
    from rgraph._formats.match_formats import allocation_to_text

    return allocation_to_text(*allocation_and_format)


def _order_of_scores(scores: object) -> bytes:
    """For each score, how many different ones are higher, as 32-bit integers."""
    import numpy as np

    array = np.asarray(scores if isinstance(scores, np.ndarray) else None)
    if array.ndim != 1 or array.dtype.kind not in "biuf":
        kinds = "a name, a LeastFragmentation, or a numpy array with a number for each rank"
        raise mismatch("policy", kinds, scores)
    if (array != array).any():
        raise FormatError(f"policy: score {np.argmax(array != array)} is not a number")
    different, places = np.unique(array, return_inverse=True)
    return (len(different) - 1 - places).astype(np.int32).tobytes()


_HOOKS: dict[str, Callable[[Any], object]] = {
    "request": Request,
    "kind": kind_of,
    "blank graph": lambda _: Graph._blank(),
    "wishes": lambda graph_and_request: refuse_misspelt_wishes(*graph_and_request),
    "scores": _order_of_scores,
    "r": _allocation_to_r,
    "jgf": allocation_to_jgf,
    "text": _allocation_to_text,
}


@sealed
class Graph(Engine):
    """A cluster: what exists, what works and who holds it. A new one has only `/cluster0`.

    Threads can share it, and it can be pickled. A call that raises an `RGraphError` has changed
    nothing. Many methods take these:

    - `request`: a Request, a Gang, a Group, a shape such as "node=2/gpu=4", or a jobspec.
    - `where`: a Vertex; a rank, an IdSet or text such as "3-7"; a Hostlist or text such as
      "elm[3-7]"; a path, which may have globs; "all"; or a list of those.
    - `policy`: a name such as "hinode", a LeastFragmentation, or a numpy array with a score for
      each of `ranks`.
    - `job`: an id, which is an integer or text.

    Args:
        policy: The policy for the calls that name none.

    Raises:
        FormatError: There is no such policy.
    """

    __module__ = "rgraph"

    def __init__(self, *, policy: str = "lonode") -> None:
        self._set_policy(policy)
        if not self._roots:
            self._build(None, [cluster()])

    @classmethod
    def _blank(cls, policy: str = "lonode") -> Self:
        """A graph with no vertex at all, for a reader to fill."""
        graph = cls.__new__(cls)
        graph._set_policy(policy)
        return graph

    def _fill(self, layout: Layout) -> Self:
        self._build(None, layout.parts, layout.links)
        self.expiration = layout.expiration
        if layout.ledger is not None:
            self._load_ledger(layout.ledger, [request_of_job(job) for job in layout.ledger.jobs])
        if layout.populate is not None:
            layout.populate(self)
        return self

    @property
    def policy(self) -> str:
        """The name of the policy for the calls that name none. You may set it.

        Raises:
            FormatError: It is set to anything but a policy's name.
        """
        return self._policy_name()

    @policy.setter
    def policy(self, name: str) -> None:
        self._set_policy(name)

    @property
    def by_rank(self) -> Mapping[int, Vertex]:
        """A read-only mapping of each rank to its top vertex, in rank order."""
        return ByRank(self)

    @property
    def jobs(self) -> Mapping[int | str, Allocation]:
        """A read-only mapping of each job's id to its present Allocation, reservations included."""
        return Jobs(self)

    @property
    def windows(self) -> Mapping[int | str, Window]:
        """A read-only mapping of each maintenance window's id to its `(paths, start, end)`."""
        return Windows(self)

    def find(
        self,
        where: _Where | None = None,
        *,
        type: str | None = None,
        id: int | None = None,
        state: _State | None = None,
        job: int | str | None = None,
        property: str | None = None,
        matching: str | None = None,
    ) -> list[Vertex]:
        """Look for vertices.

        Args:
            where: Look only at and under these vertices.
            type: Their type.
            id: The number that ends their names.
            state: "total", "up", "down", "allocated" or "free".
            job: The id of a job that holds them.
            property: One of their own, as "name" or "name=value".
            matching: An expression of resource-query's, such as "status=down or names=a[1-4]".

        Returns:
            Those that pass every test given, in graph order.

        Raises:
            FormatError: An argument is malformed.
            UnknownResourceError: `where` names something that the graph lacks.
            UnknownJobError: There is no such job.
        """
        if matching is None:
            return super().find(where, type=type, id=id, state=state, job=job, property=property)
        from rgraph._graph.criteria import evaluate

        with self._lock:
            found = super().find(where, type=type, id=id, state=state, job=job, property=property)
            return evaluate(self, matching).among(found)

    def count_by_rank(self, type: str, state: str = "free") -> NDArray[np.int64]:
        """Count the units of a type under each rank.

        Args:
            type: The type. One that the graph lacks has 0.
            state: "total", "up", "down", "allocated" or "free".

        Returns:
            The counts, in the order of `ranks`.

        Raises:
            FormatError: There is no such state.
        """
        import numpy as np

        return np.frombuffer(self._count_by_rank(type, state), dtype=np.int64)

    def add(
        self,
        parent: _Where,
        shape: str,
        *,
        name: str | None = None,
        ranks: IdSet | str | int | Iterable[int] | None = None,
        hosts: Hostlist | str | Iterable[str] | None = None,
        properties: Mapping[str, str] | None = None,
        down: str | None = None,
    ) -> list[Vertex]:
        """Add vertices.

        Args:
            parent: The one vertex that they go under.
            shape: What to add, such as "node=2/[core=8;gpu]".
            name: A name for the top vertex.
            ranks: The ranks of its nodes, in order. By default they get new ones.
            hosts: The names of its nodes, in order.
            properties: For the top vertices.
            down: The source of an outage that the top vertices start with.

        Returns:
            The top vertices.

        Raises:
            FormatError: An argument is malformed, or the shape can't go there.
            UnknownResourceError: There is no such parent.
            ConflictError: A rank is taken.
        """
        found = self._select(parent)
        if len(found) != 1:
            raise FormatError(f"parent: {quote(parent)} names {len(found)} vertices, not one")
        parts = read_shape(
            shape, name=name, ranks=ranks, hosts=hosts, properties=properties, down=down
        )
        with self._lock:
            return self._build(found[0], parts(lambda type: self._next_id(type, found[0])))

    def attach(self, other: Graph) -> None:
        """Merge in the vertices of another graph that this one lacks.

        Args:
            other: The graph. Its outages and properties come too, and its jobs stay behind.

        Raises:
            FormatError: It is not a Graph, or the two can't be joined.
            ConflictError: One of its ranks belongs to another vertex here.
        """
        from rgraph._graph.reconcile import Changes

        if not isinstance(other, Graph):
            raise FormatError(f"other: expected a Graph, not {quote(other)}")
        layout = Layout(*other._parts())
        with self.transaction():
            Changes(self, layout, exact=False).add()

    def claim(
        self,
        resources: Allocation | Mapping[str, Any],
        *,
        job: int | str,
        request: _Request | None = None,
        start: float | None = None,
        end: float | None = None,
        released: IdSet | str | int | Iterable[int] | None = None,
    ) -> Allocation:
        """Hold exactly these resources, whether they are up or not, as for a job that is running.

        Args:
            resources: An Allocation, or R or JGF as a dict.
            job: The job's id.
            request: What the job asked for. If it is a Gang or a Group, the resources are divided
                among its members or parts.
            start: In place of the resources' own start. A time after `now` makes a reservation.
            end: In place of their own end.
            released: Ranks to leave out, because the job has given them back.

        Returns:
            The job's Allocation.

        Raises:
            FormatError: An argument is malformed, or the resources don't make up the gang.
            UnknownResourceError: The graph lacks one of them.
            ConflictError: The id is taken, or another job has one of them.
        """
        from rgraph._graph.claiming import claim

        return claim(self, resources, job, request, start, end, released)

    def explain(
        self, request: _Request, *, policy: _Policy = None, under: _Where | None = None
    ) -> Explanation:
        """Say whether a request fits now, and if not, what is short and what is in the way.

        It may look at every node and job, so call it only when someone wants to know.

        Args:
            request: A Request, a Gang, a Group, a Repair, a shape or a jobspec.
            policy: In place of the graph's own.
            under: A `where`, to look only at and below those vertices.

        Returns:
            An Explanation, whose `str()` is a sentence.

        Raises:
            FormatError: An argument is malformed.
            UnknownResourceError: `under` names something that doesn't exist.
        """
        from rgraph._graph.explanation import explain

        with self._lock:
            return explain(self, *self._diagnose(request, policy, under))

    def copy(self) -> Self:
        """Copy the graph.

        Returns:
            An independent graph in the same state.
        """
        graph = self._blank()
        graph._copy_from(self)
        return graph

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def save(self, path: str | os.PathLike[str], *, format: str = "snapshot") -> None:
        """Write a file. A crash leaves the old file or the new one.

        Args:
            path: Where to write. Its suffix plays no part.
            format: "snapshot", which keeps the whole state, or "r", "jgf", "graphml" or "dot".

        Raises:
            FormatError: There is no such format, or `load` would not open the result.
            OSError: The file can't be written.
        """
        replace_file(path, self._encode_checked(as_text(format, "format")))

    def _encode_checked(self, format: str) -> bytes:
        """Reads it back, since a format and its reader have limits that a graph has not."""
        data = self._encode(format)
        if format != "dot":
            with at(f"the graph can't be saved as {format}, because it would not load"):
                _decoded(data, format)
        return data

    def _encode(self, format: str) -> bytes:
        from rgraph._formats.saving import encode

        with self._lock:
            return encode(self, format)

    def __getstate__(self) -> bytes:
        return self._encode("snapshot")

    def __setstate__(self, snapshot: bytes) -> None:
        self._copy_from(_decoded(snapshot, "snapshot"))

    def __reduce__(self) -> tuple[Any, ...]:
        return copyreg.__newobj__, (type(self),), self.__getstate__()  # type: ignore[attr-defined]

    def to_r(self) -> dict[str, Any]:
        """Describe the graph, less its jobs, as R version 1 (Flux RFC 20).

        Returns:
            JSON data. What R itself can't say goes under `scheduling`.

        Raises:
            FormatError: A node's name can't be written in a host list.
        """
        from rgraph._formats.r.document import graph_to_r

        with self._lock:
            return graph_to_r(self)

    def to_jgf(self) -> dict[str, Any]:
        """Describe the graph, less its jobs, in the JSON Graph Format (Flux RFC 40).

        Returns:
            JSON data.
        """
        with self._lock:
            return graph_to_jgf(self)

    def to_networkx(self) -> networkx.DiGraph[Any]:
        """Describe the graph, less its jobs, for networkx.

        Returns:
            A DiGraph with edges from parent to child, and paths for keys.
        """
        from rgraph._formats.networkx_graphs import write_networkx

        with self._lock:
            return write_networkx(self)

    def _hook(self, task: str, value: Any) -> object:
        """The engine's one way up, for what needs a format or another package."""
        return _HOOKS[task](value)

    def __repr__(self) -> str:
        with self._lock:
            nodes, down = len(self.ranks), len(self.down)
            return f"<Graph of {nodes} ranks, {down} down, with {len(self.jobs)} jobs>"


def generate(
    shape: str,
    *,
    ranks: IdSet | str | int | Iterable[int] | None = None,
    hosts: Hostlist | str | Iterable[str] | None = None,
    policy: str = "lonode",
) -> Graph:
    """Make a graph from a shape.

    Args:
        shape: What goes under `/cluster0`, such as "rack=2/node=4/[core=16;gpu=4]".
        ranks: The ranks of its nodes, in order. By default they count from 0.
        hosts: The names of its nodes, in order.
        policy: The graph's policy.

    Returns:
        The graph.

    Raises:
        FormatError: An argument is malformed, or the graph would be too large.
        ConflictError: A rank is given twice.
    """
    graph = Graph(policy=policy)
    graph._build(graph._roots[0], read_shape(shape, ranks=ranks, hosts=hosts)(lambda _: 0))
    return graph


def _decoded(data: bytes, format: str) -> Graph:
    """The graph that `Graph._encode` wrote."""
    from rgraph._formats.saving import decode

    document = read(io.BytesIO(data))
    layout = decode(document, format)
    with at(document.name):
        return Graph._blank()._fill(layout)


def from_networkx(graph: networkx.DiGraph[Any], *, policy: str = "lonode") -> Graph:
    """Make a graph from networkx's, as the reverse of `Graph.to_networkx`.

    Args:
        graph: A DiGraph with edges from parent to child. Each node needs the attribute `type`.
        policy: The new graph's policy.

    Returns:
        The graph.

    Raises:
        FormatError: It has a cycle, or an attribute is missing or malformed.
    """
    from rgraph._formats.networkx_graphs import read_networkx

    with at("networkx graph"):
        result = Graph._blank()._fill(read_networkx(graph))
    result._set_policy(policy)
    return result

# The docstrings are copied from the engine by .ci/stub_docs.py, so change them in the .pyx files.

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import (
    Any,
    Literal,
    NamedTuple,
    Self,
    SupportsIndex,
    TypeAlias,
    final,
    overload,
)

from numpy.typing import NDArray
from typing_extensions import disjoint_base

from rgraph._requests.fragmentation import LeastFragmentation
from rgraph._requests.gang import Gang
from rgraph._requests.group import Group
from rgraph._requests.request import Request
from rgraph._terms import Assembly, Constraint, Grouping, Term

BYTE_UNITS: dict[str, int]
DEFAULT_LABEL: str
MAX_COUNT: int
MAX_DEPTH: int
MAX_MEMBERS: int
MAX_ROWS: int
MAX_TYPES: int
LITE_TYPES: tuple[str, ...]
NODE_TYPES: tuple[str, ...]
NOT_IN_PROPERTIES: str

_Place: TypeAlias = Vertex | SupportsIndex | IdSet | Hostlist | range | str
_Where: TypeAlias = _Place | Collection[_Place]
_Request: TypeAlias = Query | str | Mapping[str, Any]
_Policy: TypeAlias = str | NDArray[Any] | LeastFragmentation | None
_Ranks: TypeAlias = str | SupportsIndex | Iterable[SupportsIndex]
_State: TypeAlias = Literal["total", "up", "down", "allocated", "free"]
_Hold: TypeAlias = tuple[int | str, Vertex, str, float, bool, bool, int]
_Link: TypeAlias = tuple[Hashable, Hashable, str]  # parent, child, subsystem; by tag or Vertex

@final
class IdSet:
    """An immutable set of integers from 0, stored as ranges.

    It has `|`, `&`, `-`, `^` and the subset comparisons with another IdSet, and `in`, `len` and
    iteration in either direction. It can be hashed and pickled. `str` gives text such as "0-3,7".

    Args:
        ids: Text in that form (Flux RFC 22), one id, or an iterable of ids. By default, none.

    Raises:
        FormatError: The text is malformed, or an id is not an integer from 0 to 2**63 - 2.
    """
    def __new__(cls, ids: str | SupportsIndex | Iterable[SupportsIndex] = ()) -> Self: ...
    def __bool__(self) -> bool: ...
    def __len__(self) -> int:
        """How many ids it has."""
    def __hash__(self) -> int: ...
    def __contains__(self, value: object, /) -> bool:
        """Whether it has an id. False for anything that is not an integer."""
    def __iter__(self) -> Iterator[int]:
        """Yield its ids, the lowest first."""
    def __reversed__(self) -> Iterator[int]:
        """Yield its ids, the highest first."""
    def __lt__(self, other: IdSet, /) -> bool: ...
    def __le__(self, other: IdSet, /) -> bool: ...
    def __gt__(self, other: IdSet, /) -> bool: ...
    def __ge__(self, other: IdSet, /) -> bool: ...
    def __or__(self, other: IdSet, /) -> IdSet:
        """The ids that are in either IdSet."""
    def __and__(self, other: IdSet, /) -> IdSet:
        """The ids that are in both IdSets."""
    def __sub__(self, other: IdSet, /) -> IdSet:
        """The ids that are in this IdSet and not in the other."""
    def __xor__(self, other: IdSet, /) -> IdSet:
        """The ids that are in exactly one of the two IdSets."""
    def __ror__(self, other: IdSet, /) -> IdSet: ...
    def __rand__(self, other: IdSet, /) -> IdSet: ...
    def __rsub__(self, other: IdSet, /) -> IdSet: ...
    def __rxor__(self, other: IdSet, /) -> IdSet: ...
    def isdisjoint(self, other: str | SupportsIndex | Iterable[SupportsIndex]) -> bool:
        """Tell whether it has no id in common with another set.

        Args:
            other: Anything that makes an IdSet.

        Returns:
            True if no id is in both.

        Raises:
            FormatError: `other` makes no IdSet.
        """

@final
class Hostlist:
    """An immutable list of names, which keeps their order and repeats.

    It has `==`, `in`, `len`, indexing, slicing and iteration, and can be hashed and pickled. `str`
    gives text such as "node[0-3],login". That form has no quoting, so `str` raises FormatError if a
    name has a bracket, comma, space or control character.

    Args:
        names: Text in that form (Flux RFC 29), or an iterable of literal names. By default, none.

    Raises:
        FormatError: The text is malformed or too large, or a name is empty or is not text.
    """
    def __new__(cls, names: str | Iterable[str] = ()) -> Self: ...
    @property
    def _spelt_out(self) -> int: ...
    def __len__(self) -> int:
        """How many names it has, counting repeats."""
    def __hash__(self) -> int: ...
    def __contains__(self, name: object, /) -> bool:
        """Whether it has a name. False for anything that is not text."""
    def __iter__(self) -> Iterator[str]:
        """Yield its names in order."""
    @overload
    def __getitem__(self, key: SupportsIndex, /) -> str:
        """Return the name at an index, or a Hostlist for a slice.

        Raises:
            IndexError: The index is out of range.
            TypeError: The key is neither an integer nor a slice.
        """
    @overload
    def __getitem__(self, key: slice, /) -> Hostlist:
        """Return the name at an index, or a Hostlist for a slice.

        Raises:
            IndexError: The index is out of range.
            TypeError: The key is neither an integer nor a slice.
        """

@disjoint_base
class Query:
    _kind: Query | None
    def __init__(
        self,
        variants: tuple[tuple[Term, ...], ...],
        duration: float | None,
        constraint: Constraint | None,
        subsystem: str,
        grouping: Grouping | None = None,
        spill: bool | None = None,
        *,
        assembly: Assembly | None = None,
        repair: tuple[int | str, frozenset[str] | None] | None = None,
        wishes: tuple[tuple[str, str], ...] | None = None,
    ) -> None: ...
    def _with_duration(self, duration: float) -> Self: ...
    @property
    def _assembly(self) -> Any: ...
    @property
    def _repair(self) -> Any: ...
    @property
    def _wishes(self) -> tuple[tuple[str, str], ...] | None: ...
    @property
    def _spill(self) -> bool | None: ...
    @property
    def _grouping(self) -> Any: ...
    @property
    def _variants(self) -> tuple[tuple[Term, ...], ...]: ...
    @property
    def _subsystem(self) -> str: ...
    @property
    def _duration(self) -> float | None: ...
    @property
    def _constraint(self) -> Constraint | None: ...

@final
class Workload:
    def __init__(self, requests: tuple[tuple[Query, float], ...]) -> None: ...
    @property
    def requests(self) -> tuple[tuple[Query, float], ...]: ...

def restore_allocation(
    excerpt: State,
    id: int | str,
    times: tuple[float, float | None, bool, int],
    parts: list[dict[str, Any]],
    debts: list[tuple[int, str, int]],
    gang: tuple[Query, str, bool] | None,
    lite: tuple[bool, ...],
    sizes: tuple[int, ...] | None = None,
    labels: list[list[Any]] | None = None,
    device_pools: Sequence[tuple[int, int]] = (),
) -> Allocation: ...
def stand_in_allocation(
    g: State, tops: list[Vertex], held: list[Vertex], start: float, end: float | None
) -> Allocation: ...
def mark_up_and_check(g: State, where: _Where) -> Outage | None: ...
def plain_sources(sources: object) -> frozenset[str] | None: ...
def job_id(value: object) -> int | str: ...
def seconds(value: object, what: str) -> float: ...
def property_name(name: object) -> str: ...
def split_name(name: str) -> tuple[str, int]: ...

@final
class Transaction:
    """Several changes to a graph as one step. `Graph.transaction` makes one, for a `with` block.

    The changes are kept unless an exception leaves the block or `rollback` is called. Those of an
    inner transaction are also undone if an outer one is rolled back.
    """
    def __new__(cls, graph: State, key: object) -> Self: ...
    def __enter__(self) -> Self:
        """Wait for any other thread's transaction to end, and begin this one.

        Returns:
            This Transaction.

        Raises:
            RGraphError: It has been entered before, or another asyncio task has one open.
        """
    def __exit__(self, type: object, value: object, traceback: object, /) -> None:
        """End the transaction, first undoing it if the block raised. The exception is passed on.

        Raises:
            RGraphError: It overlaps another without nesting. Both have been rolled back.
        """
    def rollback(self) -> None:
        """Undo every change that has been made in this transaction so far.

        The block goes on, and changes that it makes afterwards are kept as usual.

        Raises:
            RGraphError: The block has ended, or is another thread's.
        """

class Outage(NamedTuple):
    """A source's reason for holding a vertex, and all below it, down."""

    path: str
    """The path of the vertex that the outage is on."""
    source: str
    """Who reported it. `Graph.mark_up` lifts it only for the same source."""
    reason: str
    """Why, as text for people. It may be empty."""

@final
class Vertex:
    """One resource of a graph, as a handle that always shows its present state.

    Get one from `graph[where]` or `Graph.find`. It is hashable, and equal to any other handle on
    the same vertex of the same graph. Once its vertex is removed, it keeps its name and path, has
    no children, is not up, and can't be used as a `where`. It can't be pickled: keep the path.
    """
    @property
    def type(self) -> str:
        """Its type, such as "node" or "core"."""
    @property
    def name(self) -> str:
        """Its name, such as "core3", which is the last part of its path."""
    @property
    def id(self) -> int:
        """The number that ends its name; -1 if there is none, or if it has over 18 digits."""
    @property
    def rank(self) -> int | None:
        """Its own rank or its nearest ranked ancestor's, or None if there is neither."""
    @property
    def size(self) -> int:
        """How many units it has, such as 1 for a core or 64 for a pool of 64 GB."""
    @property
    def unit(self) -> str:
        """The label of its units, such as "GB", or "" if they have none."""
    @property
    def path(self) -> str:
        """The names from the root down to it, as in "/cluster0/node0/core3". Paths can repeat."""
    @property
    def parent(self) -> Vertex | None:
        """The Vertex that contains it, or None for a root."""
    @property
    def children(self) -> list[Vertex]:
        """A new list of the vertices directly under it, in graph order."""
    @property
    def properties(self) -> dict[str, str]:
        """A new dict of its own properties. It inherits none."""
    @property
    def is_up(self) -> bool:
        """Whether it is still in the graph, with no outage on it or on an ancestor."""
    @property
    def why_down(self) -> list[Outage]:
        """A new list of the outages on it and then on its ancestors, nearest first."""
    @property
    def _basename(self) -> str: ...
    @property
    def _divisible(self) -> bool: ...
    @property
    def _shows_rank(self) -> bool: ...
    @property
    def _shows_name(self) -> bool: ...
    @property
    def _subsystem(self) -> str: ...
    @property
    def _paths(self) -> dict[str, str]: ...
    def _outages(self) -> list[Outage]: ...
    def _links(self) -> list[tuple[str, Vertex]]: ...
    def __hash__(self) -> int: ...

@final
class Allocation:
    """The resources of one job, and its times.

    A graph makes it, as in `Graph.allocate`. It is an immutable value, which reads the same after
    its job has changed or gone: `graph.jobs[job]` gives the present one. It can be hashed and
    pickled, and equals another with the same job, times, `reserved` and resources.
    """
    def __new__(cls, key: object) -> Self: ...
    @property
    def job(self) -> int | str:
        """The job's id, an integer or text."""
    @property
    def start(self) -> float:
        """When it started, or for a reservation when it is due to, in seconds."""
    @property
    def end(self) -> float | None:
        """When its time is up, in seconds, or None if it has no limit."""
    @property
    def reserved(self) -> bool:
        """Whether it is a reservation, which has yet to be started."""
    @property
    def ranks(self) -> IdSet:
        """The ranks that it has resources on, as an IdSet."""
    @property
    def hosts(self) -> Hostlist:
        """The names of its ranks, as a Hostlist in the order of `ranks`."""
    @property
    def _slots(self) -> int: ...
    @property
    def _subsystem(self) -> str: ...
    @property
    def members(self) -> list[Allocation]:
        """A list with an Allocation for each member of a gang, the leader first.

        A member that has been released is empty. Any other job is its own only member.
        """
    @property
    def parts(self) -> dict[str, Allocation]:
        """A dict of the name of each part of a group to its Allocation. Any other job has none."""
    @property
    def slots(self) -> dict[str, int]:
        """A dict of the label of each slot that was used to how many there are.

        That shows which of some alternatives was chosen. R has no labels, so the slots of a job
        that was claimed from it are "default".
        """
    def _labels(self) -> tuple[int, list[list[Any]] | None]: ...
    def _gang(self) -> tuple[Query, IdSet, bool, tuple[int, ...], list[Allocation]] | None: ...
    def to_text(self, format: str = "simple") -> str:
        """Describe it as `rgraph query` prints a match, less the labels.

        Args:
            format: "simple", "pretty_simple", "jgf", "jgf_shorthand", "rlite", "rv1",
                "rv1_nosched" or "rv1_shorthand".

        Returns:
            The text, with any JSON on one line.

        Raises:
            FormatError: The format is none of those.
        """
    def ids(self, type: str) -> dict[int | None, IdSet]:
        """List the ids of its vertices of one type, with the devices that it has a part of.

        Args:
            type: A vertex type, such as "gpu".

        Returns:
            A dict of rank to IdSet. Ids that have no rank are under None, and -1 is left out.

        Raises:
            FormatError: `type` is not text.
        """
    def amount(self, type: str) -> int | Any:  # a float if it has parts of devices
        """Count its units of one type, debts included.

        Args:
            type: A vertex type, such as "memory".

        Returns:
            The number of units, which is 0 if it has none. It is a float if it has parts of
            devices. Units of a device's pool count as the same part of the device.

        Raises:
            FormatError: `type` is not text.
        """
    def vertices(self, type: str | None = None) -> list[Vertex]:
        """List the vertices that it holds or has a share of.

        Args:
            type: The only type to list, or None for all.

        Returns:
            The vertices in graph order. Like any Vertex, each shows the graph's present state.

        Raises:
            FormatError: `type` is not text.
        """
    def to_r(self) -> dict[str, Any]:
        """Describe it as R version 1 (Flux RFC 20).

        Returns:
            A dict for `json.dump` or `Graph.claim`, with the properties that its vertices have now.
        """
    def to_jgf(self) -> dict[str, Any]:
        """Describe it as a JGF graph (Flux RFC 40), with the ancestors of its vertices.

        Returns:
            A dict for `json.dump` or `Graph.claim`, with the properties that its vertices have now.
        """
    def _r_lite(self) -> list[tuple[str, str, IdSet]]: ...
    def _r_lite_text(self) -> str: ...
    def _r_text(self, scheduling: str | None = None) -> str: ...
    def _is_flat(self) -> bool: ...
    def _properties(self) -> dict[str, IdSet]: ...
    def _fits_r_lite(self) -> bool: ...
    def _outline(self, implied: bool = False) -> list[tuple[Vertex, int, float, bool]]: ...
    def __copy__(self) -> Self: ...
    def __deepcopy__(self, memo: object) -> Self: ...
    def _leaves(self) -> dict[int | None, list[tuple[str, str, tuple[str, ...], float]]]: ...
    def _positions(self) -> dict[tuple[str, int, str], list[int]]: ...
    def _holdings(self) -> list[tuple[str, int, str, float, bool, bool]]: ...
    def __hash__(self) -> int: ...

@final
class Part:
    def __new__(
        cls,
        type: str,
        ids: Collection[int],
        children: Iterable[Part] = (),
        *,
        names: Collection[str] | None = None,
        ranks: Collection[int] | None = None,
        basename: str | None = None,
        size: int = 1,
        unit: str = "",
        divisible: bool = False,
        properties: Mapping[str, str] | None = None,
        down: Iterable[Sequence[str]] = (),
        shows_rank: bool = True,
        shows_name: bool = True,
        subsystem: str = "containment",
        tag: Hashable = None,
    ) -> Self: ...
    @property
    def type(self) -> str: ...
    @property
    def ids(self) -> Collection[int]: ...
    @property
    def children(self) -> tuple[Part, ...]: ...
    @property
    def names(self) -> Collection[str] | None: ...
    @property
    def ranks(self) -> Collection[int] | None: ...
    @property
    def basename(self) -> str: ...
    @property
    def size(self) -> int: ...
    @property
    def unit(self) -> str: ...
    @property
    def divisible(self) -> bool: ...
    @property
    def properties(self) -> dict[str, str]: ...
    @property
    def down(self) -> tuple[tuple[str, str], ...]: ...
    @property
    def shows_rank(self) -> bool: ...
    @property
    def shows_name(self) -> bool: ...
    @property
    def subsystem(self) -> str: ...
    @property
    def tag(self) -> Hashable: ...

@disjoint_base
class State:
    @property
    def _lock(self) -> AbstractContextManager[None, None]: ...

class LookupCalls(State):
    """The methods of Graph that find and count vertices."""
    def __getitem__(self, where: _Where, /) -> Vertex:
        """Return the one Vertex that `where` names, such as a path, a host name or a rank.

        Raises:
            UnknownResourceError: It names no vertex, or several.
            FormatError: It is malformed.
        """
    def __contains__(self, where: object, /) -> bool:
        """Whether `where` names a vertex, and nothing that is missing. False if it is malformed."""
    def find(
        self,
        where: _Where | None = None,
        *,
        type: str | None = None,
        id: int | None = None,
        state: _State | None = None,
        job: int | str | None = None,
        property: str | None = None,
    ) -> list[Vertex]:
        """`Graph.find`, less its argument `matching`."""
    def count(
        self,
        type: str,
        state: _State = "total",
        *,
        under: _Where | None = None,
        fractional: bool = False,
    ) -> int | Any:  # a float with `fractional`
        """Count the units of a type that are in a state, without visiting the vertices.

        Args:
            type: A vertex type, such as "core".
            state: "total", "up", "down", "allocated" or "free". What is only reserved is free.
            under: Count only at and under these vertices, given like a `where` (see `Graph`).
            fractional: Whether a device that is partly used is allocated only in part, with the
                rest free. That takes a visit to each vertex that is in use.

        Returns:
            The number of units, which is 0 for a type that the graph lacks. With `fractional`, it
            is a float.

        Raises:
            UnknownResourceError: `under` names something that the graph lacks.
            FormatError: An argument is malformed.
        """
    def _count_by_rank(self, type: str, state: str) -> bytearray: ...
    @property
    def ranks(self) -> IdSet:
        """Every rank in the graph, as an IdSet."""
    def _has_device(self, type: str) -> bool: ...
    def _count_meeting(self, type: str, requirement: Constraint) -> tuple[int, int]: ...
    def _count_nodes(self, constraint: Constraint) -> int: ...
    def _select(self, where: _Where) -> list[Vertex]: ...
    @property
    def _roots(self) -> list[Vertex]: ...

class ClusterCalls(LookupCalls):
    """The methods of Graph that change the cluster and record its outages."""
    def _build(
        self, parent: Vertex | None, parts: Iterable[Part], links: Iterable[_Link] = ()
    ) -> list[Vertex]: ...
    def _parts(self, top: Vertex | None = None) -> tuple[list[Part], list[_Link]]: ...
    def _next_id(self, type: str, within: Vertex | None) -> int: ...
    def remove(self, where: _Where) -> None:
        """Take vertices out of the graph, with all that is under them and their outages.

        A job keeps the rest of its resources, even if that is nothing, until it is released.

        Args:
            where: The vertices, as ranks, host names, paths or Vertex objects (see `Graph`).

        Raises:
            UnknownResourceError: `where` names something that the graph lacks.
            FormatError: `where` is malformed.
        """
    def move(self, where: _Where, parent: _Where) -> None:
        """Put subtrees under another vertex, with their jobs, outages and maintenance windows.

        They come last among its children, in graph order. One that is there already stays as it
        is. Vertex handles follow the move.

        Args:
            where: The vertices, as ranks, host names, paths or Vertex objects (see `Graph`).
            parent: Their new parent, given in the same way.

        Raises:
            UnknownResourceError: Something named is not in the graph, or `parent` is not exactly
                one vertex.
            ConflictError: A job holds a new ancestor while another job holds part of a subtree.
            FormatError: `parent` is a divisible pool or lies in a moved subtree, a node would lie
                inside a node, the tree would be too deep, or an argument is malformed.
        """
    def _take_holds(self, where: _Where) -> list[_Hold]: ...
    def _put_holds(self, holds: list[Any]) -> list[int | str]: ...
    def resize(self, where: _Where, type: str, total: int) -> None:
        """Set the size of the one divisible pool of a type at or under each of some vertices.

        The pool's jobs stay, even if they now use more than it has.

        Args:
            where: The vertices, as ranks, host names, paths or Vertex objects (see `Graph`).
            type: The pool's type, such as "memory".
            total: Its new size, in its own units.

        Raises:
            UnknownResourceError: A vertex is not in the graph, or has nothing of the type.
            FormatError: What a vertex has of the type is not one divisible pool, or an argument is
                malformed or too large.
        """
    def set_property(self, where: _Where, name: str, value: str = "") -> None:
        """Set a property on exactly these vertices. Those under them don't inherit it.

        Args:
            where: The vertices, as ranks, host names, paths or Vertex objects (see `Graph`).
            name: The property's name, by which constraints and `find` test for it.
            value: Text, which replaces any earlier value.

        Raises:
            UnknownResourceError: `where` names something that the graph lacks.
            FormatError: The name is empty or has a reserved character, or an argument is malformed.
        """
    def remove_property(self, where: _Where, name: str) -> None:
        """Remove a property from exactly these vertices. One that lacks it is left alone.

        Args:
            where: The vertices, as ranks, host names, paths or Vertex objects (see `Graph`).
            name: The property's name.

        Raises:
            UnknownResourceError: `where` names something that the graph lacks.
            FormatError: An argument is malformed.
        """
    def _change_properties(self, where: _Where, changes: dict[str, str | None]) -> None: ...
    def mark_down(self, where: _Where, *, source: str = "admin", reason: str = "") -> None:
        """Record an outage on each vertex, which holds it and all below it down.

        No new job gets a down resource. Jobs that have one keep it, and `jobs_on` finds them.

        Args:
            where: The vertices, as ranks, host names, paths or Vertex objects (see `Graph`).
            source: Who reports the outage. A vertex has at most one from each source.
            reason: Text for people, which replaces the source's earlier reason.

        Raises:
            UnknownResourceError: `where` names something that the graph lacks.
            FormatError: An argument is malformed.
        """
    def mark_up(self, where: _Where, *, source: str = "admin") -> int:
        """Lift one source's outages on exactly these vertices.

        A vertex stays down while it has another source's outage, or an ancestor has any.

        Args:
            where: The vertices, as ranks, host names, paths or Vertex objects (see `Graph`).
            source: Whose outages to lift.

        Returns:
            How many outages were lifted.

        Raises:
            UnknownResourceError: `where` names something that the graph lacks.
            FormatError: An argument is malformed.
        """
    @property
    def outages(self) -> list[Outage]:
        """A new list of every outage, as named tuples `(path, source, reason)` in graph order."""
    @property
    def up(self) -> IdSet:
        """The ranks whose top vertex is up, as an IdSet."""
    @property
    def down(self) -> IdSet:
        """The ranks whose top vertex is down, as an IdSet."""

class JobCalls(ClusterCalls):
    """The methods of Graph that keep the time and manage jobs."""

    now: float
    """The time in seconds, which you set, since the graph reads no clock.

    It starts at 0, and an earlier value than the present one is ignored.

    Raises:
        FormatError: It is set to anything but a finite number, 0 or more.
    """
    expiration: float | None
    """When the whole graph ends, in seconds, or None for never. You may set it.

    A new job with no duration ends then, and one that would end later doesn't fit. Changing it
    moves no job.

    Raises:
        FormatError: It is set to anything but None or a finite number, 0 or more.
    """
    def release(
        self, job: int | str, ranks: _Ranks | None = None, *, members: _Ranks | None = None
    ) -> None:
        """Free a job, a reservation or a maintenance window, or some of its ranks or members.

        Args:
            job: Its id.
            ranks: Anything that makes an IdSet, or None for the whole job. Ranks that it doesn't
                hold are ignored. It ends with its last rank, and what has no rank is freed then.
            members: In place of `ranks`, some positions in a gang's `members`. The others keep
                their resources and positions. It ends with its last member.

        Raises:
            UnknownJobError: The id is not known.
            FormatError: It has no such members, or an argument is malformed.
        """
    def start(self, job: int | str) -> Allocation | None:
        """Start a reservation now, early or late, for its whole duration or until `expiration`.

        Args:
            job: The reservation's id. A job that is running already is left as it is.

        Returns:
            The job's Allocation, or None if it can't start, in which case the reservation stays.
            It can't if a resource is down, removed or in use; if it would overlap a maintenance
            window or a reservation that is due before it; or if the graph has expired.

        Raises:
            UnknownJobError: The id is not known.
            FormatError: The id is a maintenance window's, or is malformed.
        """
    def set_end(self, job: int | str, end: float | None) -> list[int | str]:
        """Change when a job, a reservation or a maintenance window ends.

        If a job now ends later, the reservations that need its resources in the added time are
        dropped. A maintenance window displaces nothing.

        Args:
            job: Its id.
            end: The new end in seconds. None means the graph's `expiration`, or else no limit.

        Returns:
            A list of the ids of the reservations that were dropped.

        Raises:
            UnknownJobError: The id is not known.
            FormatError: It would end before it starts, or as it starts if it is not running; or an
                argument is malformed.
        """
    def downtime(
        self, where: _Where, start: float, end: float | None, *, job: int | str | None = None
    ) -> int | str:
        """Add a maintenance window, which keeps later matches off some subtrees for a time.

        Jobs and reservations that are already there stay. It is in `windows` until you release it.

        Args:
            where: The vertices, as ranks, host names, paths or Vertex objects (see `Graph`).
            start: When it begins, in seconds.
            end: When it ends, or None for never.
            job: An id for it. By default they are "downtime1", "downtime2" and so on.

        Returns:
            The window's id, for `release` and `set_end`.

        Raises:
            UnknownResourceError: `where` names something that the graph lacks.
            ConflictError: The id is in use.
            FormatError: `end` is not after `start`, or an argument is malformed.
        """
    def set_usage(self, where: _Where, amounts: Mapping[str, int], *, job: int | str) -> None:
        """Record what another system says that a job uses of a node.

        This replaces all that the job held on or above the node. It never fails for want of room:
        what doesn't fit is a debt, which takes whatever of its type is later freed there.

        Args:
            where: The node, as a rank, host name, path or Vertex (see `Graph`). If it names several
                nodes, each is charged the whole of `amounts`.
            amounts: Maps types to units, as in `{"core": 4}`.
            job: The job's id. A new job has no time limit, and one that is left with nothing ends.

        Raises:
            UnknownResourceError: `where` names something that the graph lacks.
            ConflictError: The id is a reservation's or a maintenance window's.
            FormatError: A vertex is not a node, or an argument is malformed or too large.
        """
    def _claim(
        self,
        job: int | str,
        held: list[tuple[Vertex, float, bool, int]],
        debts: list[tuple[Vertex, str, float]],
        start: float,
        end: float | None,
        reserved: bool,
        slots: int,
        labels: list[list[Any]] | None,
        gang: tuple[Query, IdSet, bool, tuple[int, ...] | None] | None,
        divided: bool | None,
    ) -> Allocation | None: ...
    def jobs_on(self, where: _Where) -> list[int | str]:
        """Find the jobs and reservations that hold anything at, under or above some vertices.

        Args:
            where: The vertices, as ranks, host names, paths or Vertex objects (see `Graph`).

        Returns:
            A list of their ids: numbers in order, then text in order.

        Raises:
            UnknownResourceError: `where` names something that the graph lacks.
            FormatError: `where` is malformed.
        """
    def _holders(self, where: _Where) -> list[int | str]: ...
    def _job_state(self, job: object) -> str: ...
    def _job(self, job: int | str) -> Allocation: ...
    def _job_ids(self) -> list[int | str]: ...
    def _window_ids(self) -> list[int | str]: ...
    def _window_vertices(self, job: int | str) -> list[Vertex]: ...
    def _job_count(self) -> int: ...

class PlacementCalls(JobCalls):
    """The methods of Graph that find resources for a request."""
    def allocate(
        self,
        request: _Request,
        *,
        job: int | str | None = None,
        policy: _Policy = None,
        under: _Where | None = None,
    ) -> Allocation | None:
        """Give a request resources from now, if that delays no reservation.

        The job holds them until it is released, whatever its time limit.

        Args:
            request: A Request, a Gang, a Group, a jobspec or a shape (see `Graph`).
            job: An id for the job, as an integer or text. By default, ids count from 1.
            policy: In place of the graph's own, for this call (see `Graph`).
            under: A `where` (see `Graph`), to use only what is at or below those vertices.

        Returns:
            The Allocation, or None if there is no room. `explain` says why not.

        Raises:
            ConflictError: The job id is in use.
            UnknownResourceError: `under` names something that doesn't exist.
            FormatError: An argument is malformed.
        """
    def reserve(
        self,
        request: _Request,
        *,
        job: int | str | None = None,
        not_before: float | None = None,
        policy: _Policy = None,
        under: _Where | None = None,
    ) -> Allocation | None:
        """Book the earliest start at which a request fits.

        A reservation is of particular resources, which must be up now. They count as free until
        you `start` it.

        Args:
            request: A Request, a Gang, a Group, a jobspec or a shape (see `Graph`).
            job: An id for the job, as an integer or text. By default, ids count from 1.
            not_before: The earliest start to consider, in seconds. By default it is `now`.
            policy: In place of the graph's own, for this call (see `Graph`).
            under: A `where` (see `Graph`), to use only what is at or below those vertices.

        Returns:
            An Allocation, which is running if it starts now and is `reserved` otherwise. None if no
            time works.

        Raises:
            ConflictError: The job id is in use.
            UnknownResourceError: `under` names something that doesn't exist.
            FormatError: An argument is malformed.
        """
    def match(
        self,
        request: _Request,
        *,
        reserve: bool = False,
        not_before: float | None = None,
        policy: _Policy = None,
        under: _Where | None = None,
    ) -> Allocation | None:
        """Find what `allocate` or `reserve` would give a request, and change nothing.

        Args:
            request: A Request, a Gang, a Group, a Repair, a jobspec or a shape (see `Graph`).
            reserve: True to answer as `reserve` would, and False as `allocate` would.
            not_before: The earliest start to consider, in seconds. It needs `reserve=True`.
            policy: In place of the graph's own, for this call (see `Graph`).
            under: A `where` (see `Graph`), to use only what is at or below those vertices.

        Returns:
            An Allocation that no job holds, with the next default id, or None if there is no room.
            For a Repair, it has the job's id and only the members that would be replaced.

        Raises:
            UnknownResourceError: `under` names something that doesn't exist.
            FormatError: `not_before` is given without `reserve`, or an argument is malformed.
        """
    def satisfiable(
        self, request: _Request, *, policy: _Policy = None, under: _Where | None = None
    ) -> bool:
        """Tell whether a request would fit with everything up and idle.

        Args:
            request: A Request, a Gang, a Group, a Repair, a jobspec or a shape (see `Graph`).
            policy: In place of the graph's own, for this call (see `Graph`).
            under: A `where` (see `Graph`), to use only what is at or below those vertices.

        Returns:
            True if it would fit, and starting now would end by the graph's `expiration`. Also True
            if the search ran out of steps before it could tell.

        Raises:
            UnknownResourceError: `under` names something that doesn't exist.
            FormatError: An argument is malformed.
        """
    def victims(
        self,
        request: _Request,
        candidates: Mapping[Any, float],
        *,
        policy: _Policy = None,
        under: _Where | None = None,
    ) -> list[int | str] | None:
        """Choose jobs to end so that a request fits now, and change nothing.

        No job on the list can be spared, but it is not always the cheapest such list. Where
        nodes have debts, end the jobs in the list's order. A queue's promises are not in the way.

        Args:
            request: A Request, a Gang, a Group, a Repair, a jobspec or a shape (see `Graph`).
            candidates: Maps the id of each job, reservation or maintenance window that may be ended
                to its cost, a number from 0.
            policy: In place of the graph's own, for this call (see `Graph`).
            under: A `where` (see `Graph`), to use only what is at or below those vertices.

        Returns:
            A list of ids, which is empty if the request fits already. None if no choice helps.

        Raises:
            UnknownJobError: A candidate is not known.
            UnknownResourceError: `under` names something that doesn't exist.
            FormatError: An argument is malformed.
        """
    def grow(
        self,
        job: int | str,
        more: SupportsIndex | _Request,
        *,
        policy: _Policy = None,
        under: _Where | None = None,
    ) -> Allocation | None:
        """Give a job or a reservation more, for the rest of its time, and delay no reservation.

        Args:
            job: Its id.
            more: For a gang, a number of members, which go near the others and after them in
                `members`. For any other job, a request (see `Graph`).
            policy: In place of the graph's own, for this call (see `Graph`). For a gang it only
                chooses inside a cell, so it can't be scores, or an `x` that the gang lacks.
            under: A `where` (see `Graph`), to use only what is at or below those vertices.

        Returns:
            The job's Allocation, or None if there is no room, in which case nothing has changed.

        Raises:
            UnknownJobError: The id is not known.
            UnknownResourceError: `under` names something that doesn't exist.
            FormatError: `more` doesn't suit the job, or has another duration than the job's; the
                job is a maintenance window; or an argument is malformed.
        """
    def repair(self, job: int | str, *, sources: Iterable[str] | None = None) -> Allocation | None:
        """Replace each member of a gang, or part of a group, that has a down or removed resource.

        Healthy members stay where they are. The job keeps its times, and delays no reservation,
        but if it must, takes what a queue has promised.

        Args:
            job: The id of a gang or a group, running or reserved.
            sources: A list of the sources of outages, to move only the members that those hold
                down. None moves all that are broken.

        Returns:
            The job's Allocation, or None if there is no room, in which case nothing has changed.
            `explain` says why not, if it is given a Repair.

        Raises:
            UnknownJobError: The id is not known.
            FormatError: The job is neither a gang nor a group, or an argument is malformed.
        """
    def _diagnose(
        self, request: _Request, policy: _Policy, under: _Where | None = None
    ) -> tuple[Query, dict[str, Any]]: ...

class Engine(PlacementCalls):
    """The compiled part of Graph, which is its only subclass."""
    def _set_policy(self, policy: str) -> None: ...
    def _policy_name(self) -> str: ...
    def _known_properties(self) -> set[tuple[str, str]]: ...
    def _types(self, parents_only: bool) -> list[str]: ...
    def _hook(self, task: str, value: Any) -> object: ...
    def transaction(self) -> Transaction:
        """Make the calls in a `with` block one step, which other threads see whole or not at all.

        An exception that leaves the block undoes its changes. Transactions nest, and cost in
        proportion to their changes. Other threads that use the graph wait until the block ends.

        Returns:
            A Transaction, to enter once. Its `rollback` undoes the changes without an exception.
        """
    def _on_rollback(self, function: Callable[..., object], *arguments: object) -> None: ...
    def _copy_from(self, other: Engine) -> None: ...
    def _dump(self) -> tuple[list[Part], list[_Link], dict[str, Any]]: ...
    def _load_ledger(self, ledger: object, gangs: list[Any]) -> None: ...
    def _load_journal(
        self, ledger: object, gangs: list[Any], sections: list[tuple[int, int]], last_serial: int
    ) -> None: ...
    def _refuse_open_transaction(self) -> None: ...
    def _take_changes(self, is_whole: bool) -> dict[str, Any]: ...
    def _stop_noting_changes(self) -> None: ...
    def check(self) -> None:
        """Rebuild every count and index from the vertices, and compare it with the one in use.

        It visits the whole graph and changes nothing.

        Raises:
            RGraphError: They differ, which is a bug in rgraph.
        """

@final
class Entry:
    """A job that was submitted to a Queue. `Queue.entry` gives one, and `order` is given them."""
    @property
    def job(self) -> int | str:
        """Its id."""
    @property
    def request(self) -> Request | Gang | Group:
        """What it asks for, as a Request, a Gang or a Group."""
    @property
    def priority(self) -> float:
        """Its priority, as last set."""
    @property
    def submitted(self) -> float:
        """The graph's `now` when it was submitted."""
    @property
    def account(self) -> str | None:
        """The name of the account that it is charged to, or None if the queue has none."""
    @property
    def preemptible(self) -> bool:
        """Whether it may be named to make way for another job."""
    @property
    def data(self) -> Any:
        """A read-only copy of the data that it was submitted with, or None."""
    @property
    def _policy(self) -> Any: ...
    @property
    def _serial(self) -> int: ...
    def __lt__(self, other: Entry, /) -> bool: ...
    def __gt__(self, other: Entry, /) -> bool: ...
    def __hash__(self) -> int: ...

class Line:
    """The jobs that wait for a graph, under one queue policy."""

    untold: list[Allocation]
    """The Allocations that passes have made, until the caller has them."""
    def __init__(
        self,
        graph: Engine,
        policy: str,
        depth: float,
        is_ranked_by_caller: bool,
        quotas: tuple[list[Any], list[Any]] | None,
        preempts: bool,
        fair_rules: tuple[str, ...],
    ) -> None: ...
    def add(
        self,
        job: int | str,
        request: Query,
        priority: float,
        policy: Any,
        data: Any,
        account: str | None,
        preemptible: bool,
    ) -> None:
        """Add a job. `policy` is from `check_policy`, and `account` is None or names a leaf."""
    def requeue(self, job: int | str) -> None:
        """Release a job that runs from this line, and have it wait again in its old place."""
    def check_policy(self, policy: object) -> Any:
        """A job's match policy, in the form that `add` takes."""
    def cancel(self, job: int | str) -> None:
        """Take out a waiting job, with its promise."""
    def set_priority(self, job: int | str, priority: float) -> None:
        """Give a waiting job another priority, which is an int or a float."""
    def reorder(self, entries: list[Entry]) -> None:
        """Serve the waiting jobs in this order from now on."""
    def run(self, is_watched: bool) -> list[int | str]:
        """Make a pass, and return the ids of the jobs that it started.

        If it is watched, it adds their Allocations to `untold`, and pins every promise.
        """
    def pin(self) -> None:
        """Pin every promise, after passes that were not watched."""
    def estimates(self, depth: float) -> dict[int | str, float]:
        """When the first jobs that have a start should start, by their ids."""
    def lift(self, job: int | str) -> bool:
        """Take a waiting job's pin out of the graph. Returns False if another job has its id."""
    def barrier(self, job: int | str) -> int | str | None:
        """The id of the job that the last pass would not let one by, or None."""
    def shortfall(
        self, job: int | str
    ) -> tuple[str, tuple[str, str | None], float, float, float | None, bool] | None:
        """What `quota_shortfall` says of a waiting job. None if the line has no accounts."""
    def preemptions(self) -> dict[int | str, list[int | str]]:
        """By the id of each preemptor, those of its victims that still run, if there are any."""
    def accounts(
        self,
    ) -> list[tuple[str | None, float, dict[tuple[str, str | None], tuple[float, float, float]]]]:
        """For each account: its name and share, and by key its total, its use and its room."""
    def next_promise(self) -> float:
        """The earliest promised start after now, or infinity."""
    def entry(self, job: int | str) -> Entry:
        """The Entry of a job that waits, or that this line started and that still runs."""
    def entries(self) -> list[Entry]:
        """The Entries of the waiting jobs, in the order of service."""
    def dump(self, entries: list[Entry] | None) -> dict[str, Any]:
        """For a journal: the line's settings, and some entries, or with None all of them."""
    def load(self, settings: object, records: list[Any], arguments: list[tuple[Any, ...]]) -> None:
        """Fill a new line from a journal's records, with the arguments of `add` for each."""
    def __len__(self) -> int: ...
    def __contains__(self, job: object, /) -> bool: ...

"""What the engine and the layers above it share: limits, special names, and compiled requests."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from rgraph._core import Hostlist, IdSet, Query

MAX_COUNT = 2**62
"""No count or total is larger, so sums fit 64 bits. A range with no maximum ends here."""

MAX_DEPTH = 64
"""How deeply graphs, requests and constraints may nest."""

MAX_ROWS = 2**25
"""The most vertices in a graph, where up to 64 alike leaves of a node count as one."""

MAX_TYPES = 4095

MAX_MEMBERS = 2**22
"""Of a gang, besides its leader."""

WHOLE_DEVICE = 10_000
"""A fraction of a device is counted in these parts of one."""

NODE_TYPES = ("node", "storage_node")

LITE_TYPES = ("core", "gpu")
"""The types that R's `R_lite` lists."""

DEFAULT_LABEL = "default"
"""The label of a slot that is given none."""

KUBERNETES_UID = "kubernetes:uid"
"""A property of every Kubernetes node. Such a node's rank says only when it arrived."""

NOT_IN_PROPERTIES = "!&'\"^`|()"
"""The characters that RFC 20 forbids in a property's name."""

BYTE_UNITS: dict[str, int] = {
    "B": 1,
    "bytes": 1,
    "kB": 1000,
    **{f"{prefix}B": 1000**power for power, prefix in enumerate("KMGTPE", 1)},
    **{f"{prefix}iB": 1024**power for power, prefix in enumerate("KMGTPE", 1)},
    **{f"{prefix}i": 1024**power for power, prefix in enumerate("KMGTP", 1)},
    **{prefix: 1024**power for power, prefix in enumerate("KMGTP", 1)},
}
"""The bytes in each unit. `Gi` is Kubernetes' name for a GiB, and `G` is Flux's and Slurm's."""

BYTE_UNITS |= {name.lower(): size for name, size in BYTE_UNITS.items() if len(name) > 1}


class Count(NamedTuple):
    """The acceptable counts: `low`, `low + step` and so on. `high` is itself acceptable."""

    low: int
    high: int
    step: int = 1
    only: IdSet | None = None
    """If given, the acceptable counts are these instead, from `low` to `high`."""


class Term(NamedTuple):
    """One vertex of a request. The type `slot` groups its children and is no resource.

    Compiled code reads and writes its fields, and a Count's, by position.
    """

    type: str
    amount: Count
    exclusive: bool | None = None
    """As written: None leaves it to the context, which means held under a slot, else shared."""
    children: tuple[Term, ...] = ()
    implied: bool = False
    """Marks the slot that is put around a shape made of leaves alone."""
    mixed: bool = False
    """Marks a slot whose children are slots too: the forms that each of its number may take."""
    label: str | None = None
    """It plays no part in a match. A slot whose label is DEFAULT_LABEL has None."""
    taskless: bool = False
    """Marks a slot that no task runs in, of a jobspec whose tasks run in others."""
    unit: str | None = None
    """What the amount is in. It is converted where this and a pool's are both in BYTE_UNITS."""
    fraction: int = 0
    """How much it takes of each of its devices, out of WHOLE_DEVICE. 0 if it is no fraction."""
    requires: Constraint | None = None
    """What each of its own vertices must meet."""


class Grouping(NamedTuple):
    """What makes a gang of the request for one member."""

    members: int
    """The fewest, if `amount` is given."""
    within: str | None
    prefer: str | None
    slices: tuple[tuple[str, int], ...]
    """Type and size, the largest first."""
    leader: Query | None
    amount: Count | None = None
    """The acceptable numbers of members, if there are several. Each is a number of whole slices."""
    max_per: tuple[tuple[str, int], ...] = ()
    """Types, in order, and the most members that may use any one vertex of each."""
    by_name: bool = False
    """Ties go by the names in a path, not by graph order. No job that is kept or saved has this."""


class Assembly(NamedTuple):
    """What makes a group of several requests."""

    parts: tuple[tuple[str, Query], ...]
    """Each one's name and request, in the order given. All have the group's duration."""
    within: str | None


Constraint: TypeAlias = (
    "tuple[Literal['and', 'or'], tuple[Constraint, ...]]"  # of none: `and` holds, `or` doesn't
    " | tuple[Literal['not'], Constraint]"
    " | tuple[Literal['property'], str]"  # `name`, or `name=value`
    " | tuple[Literal['compare'], tuple[str, Literal['<', '<=', '==', '>=', '>'], float]]"
    " | tuple[Literal['hosts'], Hostlist]"
    " | tuple[Literal['ranks'], IdSet]"
)

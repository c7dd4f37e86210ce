"""A resource graph for schedulers: what exists, what works, who holds it, where a job can go."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from rgraph._core import Allocation, Hostlist, IdSet, Vertex
from rgraph._errors import (
    ConflictError,
    FormatError,
    RGraphError,
    UnknownJobError,
    UnknownResourceError,
)
from rgraph._graph import Graph, from_networkx, generate
from rgraph._loading import load
from rgraph._requests.fragmentation import LeastFragmentation
from rgraph._requests.gang import Gang
from rgraph._requests.group import Group
from rgraph._requests.repair import Repair
from rgraph._requests.request import Request

__version__ = "0.2.0"

__all__ = [
    "Allocation",
    "ConflictError",
    "Explanation",
    "FormatError",
    "Gang",
    "Graph",
    "Group",
    "Hostlist",
    "IdSet",
    "Journal",
    "LeastFragmentation",
    "RGraphError",
    "Repair",
    "Request",
    "UnknownJobError",
    "UnknownResourceError",
    "Vertex",
    "diff",
    "from_networkx",
    "generate",
    "load",
    "show",
]

_ON_FIRST_USE = {  # to keep `import rgraph` quick
    "Explanation": "rgraph._graph.explanation",
    "Journal": "rgraph._journal",
    "show": "rgraph._display",
    "diff": "rgraph._diff",
}

if _TYPE_CHECKING:  # A type checker that saw __getattr__ would accept any misspelt name.
    from rgraph._diff import diff
    from rgraph._display import show
    from rgraph._graph.explanation import Explanation
    from rgraph._journal import Journal
else:

    def __getattr__(name: str) -> object:
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module 'rgraph' has no attribute {name!r}")
        return getattr(_import_module(_ON_FIRST_USE[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_ON_FIRST_USE})

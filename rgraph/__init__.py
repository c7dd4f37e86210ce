"""A resource graph for schedulers: what exists, what works, who holds it, where a job can go."""

from rgraph._core import Allocation, Hostlist, IdSet, Vertex
from rgraph._errors import (
    ConflictError,
    FormatError,
    RGraphError,
    UnknownJobError,
    UnknownResourceError,
)
from rgraph._graph import Graph, generate, load
from rgraph._requests.request import Request

__all__ = [
    "Allocation",
    "ConflictError",
    "FormatError",
    "Graph",
    "Hostlist",
    "IdSet",
    "RGraphError",
    "Request",
    "UnknownJobError",
    "UnknownResourceError",
    "Vertex",
    "generate",
    "load",
]

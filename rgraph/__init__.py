"""A resource graph for schedulers: what exists, what works, who holds it, where a job can go."""

from rgraph._core import Hostlist, IdSet
from rgraph._errors import (
    ConflictError,
    FormatError,
    RGraphError,
    UnknownJobError,
    UnknownResourceError,
)
from rgraph._requests.request import Request

__all__ = [
    "ConflictError",
    "FormatError",
    "Hostlist",
    "IdSet",
    "RGraphError",
    "Request",
    "UnknownJobError",
    "UnknownResourceError",
]

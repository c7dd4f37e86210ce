"""What a slurm.conf and a log of its jobs have in common: how Slurm writes values, and the names
under which a graph keeps what a replay must know. docs/reference/slurm.md lists those."""

from __future__ import annotations

import re

from rgraph._documents.fields import mismatch

PARTITION, LICENSE = "partition:", "license:"
NO_CONSUME = "gres:"
"""Starts a node's property for a GRES that jobs need but don't use up."""

SHARED_GRES = ("shard", "mps")
"""Each is a pool under a GPU."""

# Properties of vertices inside nodes.
MODEL = "model"
CPUS = "cpus"
"""Of a core that Slurm counts as several."""
RESERVED = "reserved"
"""The cores of a socket, or the MiB of memory, that are kept for the system and left out."""

# Properties of the root. Each is there by itself, and again as `name:partition`.
CONSUMES = "consumes"
"""What jobs are given whole, `core`, `socket` or `node`, and then `,memory` if that is counted."""
WITHIN = "within"
"""`switch` if a job must lie under one top switch; `block:N` if one of up to N nodes in a block."""
MAX_TIME = "max_time"
"""Seconds."""

_DURATION = re.compile(r"(?:(\d{1,9})-)?(\d{1,9})(?::(\d{1,9}))?(?::(\d{1,9}))?(?:\.\d+)?", re.A)
_AMOUNT = re.compile(r"(\d{1,18})(?:([KMGTP])(i?B)?)?", re.A | re.I)


def duration(text: str, place: str) -> int:
    """The seconds in `m`, `m:s`, `h:m:s`, `d-h`, `d-h:m` or `d-h:m:s`."""
    if not (found := _DURATION.fullmatch(text)):
        raise mismatch(place, "a time such as 1-12:00:00", text)
    days, first, second, third = found.groups("0")
    if found[1] is None and found[4] is None:
        return int(first) * 60 + int(second)
    return int(days) * 86400 + int(first) * 3600 + int(second) * 60 + int(third)


def amount(text: str, place: str) -> int:
    """A count, in which `K` and `KiB` stand for 1,024, `KB` for 1,000, and so on."""
    if not (found := _AMOUNT.fullmatch(text)):
        raise mismatch(place, "a count such as 4 or 2K", text)
    base = 1000 if found[3] in ("B", "b") else 1024
    power = "KMGTP".index(found[2].upper()) + 1 if found[2] else 0
    return int(int(found[1]) * base**power)

"""sacct's columns: which ones a replay needs, and what their values mean."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import datetime
from math import inf
from typing import NamedTuple

from rgraph._core import Hostlist
from rgraph._documents.fields import at, mismatch
from rgraph._errors import FormatError
from rgraph._formats.slurm.vocabulary import duration

DEMAND_COLUMNS = (
    *("alloctres", "reqtres", "nnodes", "allocnodes", "reqnodes", "alloccpus", "ncpus", "reqcpus"),
    *("reqmem", "allocgres", "reqgres", "licenses", "partition", "constraints"),
    *("timelimit", "timelimitraw"),
)
DATA_COLUMNS = {
    **{name: name for name in ("user", "group", "account", "qos", "partition", "state")},
    **{name: name for name in ("cluster", "reservation", "wckey")},
    "jobname": "name",
}
"""With their keys in a job's `data`."""

_NEEDED = {
    "JobID": ({"jobid"}, {"jobidraw"}),
    "Submit": ({"submit"}, {"eligible"}),
    "Elapsed (or Start and End)": ({"elapsed"}, {"elapsedraw"}, {"start", "end"}),
    "AllocTRES (or NNodes and NCPUS)": (
        *({"alloctres"}, {"reqtres"}),
        *(
            {nodes, cpus}
            for nodes in ("nnodes", "allocnodes", "reqnodes", "nodelist")
            for cpus in ("alloccpus", "ncpus", "reqcpus")
        ),
    ),
}
KNOWN = {*DEMAND_COLUMNS, *DATA_COLUMNS}.union(*(way for ways in _NEEDED.values() for way in ways))

ALL_MEMORY = -1

_EPOCH = datetime(1970, 1, 1)
_NO_TIME = frozenset(("", "Unknown", "None", "N/A", "0"))
_SIZE = re.compile(r"(\d{1,18}(?:\.\d{1,9})?)([KMGTP]?)", re.A)
_NAME = re.compile(r"[^\s'\"]+")
_LARGEST = 10**12
_OLD_GPU = "7696487"  # the id of the plugin, which old releases print in place of its name


class Table(NamedTuple):
    columns: list[str]
    """In lower case."""
    rows: Iterator[tuple[int, list[str]]]
    """Each with a number for `place`."""
    place: Callable[[int], str]


class Demand(NamedTuple):
    """What a job held, over all its nodes, in Slurm's own terms."""

    nodes: int
    cpus: int
    memory: int
    """MiB, or ALL_MEMORY."""
    gres: tuple[tuple[str, str, int], ...]
    """Name, model and count. Those with no model come last, and have "" for it."""
    licenses: tuple[tuple[str, int], ...]
    partition: str
    constraints: str
    limit: float | None
    """Seconds, which may be infinite. None leaves it to the partition."""


def check_columns(columns: Collection[str], name: str) -> None:
    present = set(columns)
    if missing := [what for what, ways in _NEEDED.items() if not any(w <= present for w in ways)]:
        raise FormatError(f"{name}: add to sacct's --format: {', '.join(missing)}")


def moment(text: str, column: str) -> float | None:
    """Seconds from 1970, on the cluster's own clock if the text has no zone."""
    if text in _NO_TIME:
        return None
    try:
        if not text.isdigit():
            time = datetime.fromisoformat(text.replace("/", "-"))
            return time.timestamp() if time.tzinfo else (time - _EPOCH).total_seconds()
        if int(text) <= _LARGEST:
            return float(text)
    except (ValueError, OverflowError):
        pass
    raise mismatch(column, "a time such as 2025-01-31T23:59:00, or seconds from 1970", text)


def elapsed(text: str, is_raw: bool) -> float | None:
    if text in ("", "INVALID"):
        return None
    seconds = _count(text, "ElapsedRaw") if is_raw else duration(text, "Elapsed")
    if seconds > _LARGEST:
        raise mismatch("Elapsed", f"at most {_LARGEST:.0e} seconds", text)
    return seconds


def demand(given: Mapping[str, str], hosts: str) -> Demand:
    """From those of DEMAND_COLUMNS that a log has. What was allocated counts before the rest."""
    row = defaultdict(str, given)
    allocated, requested = _tres(row["alloctres"], "AllocTRES"), _tres(row["reqtres"], "ReqTRES")
    nodes = allocated.get("node") or _first(row, "AllocNodes", "NNodes")
    if not nodes and hosts:
        with at("NodeList"):
            nodes = len(Hostlist(hosts))
    nodes = nodes or requested.get("node") or _first(row, "ReqNodes")
    cpus = allocated.get("cpu") or _first(row, "AllocCPUS", "NCPUS")
    cpus = cpus or requested.get("cpu") or _first(row, "ReqCPUS")
    memory = allocated.get("mem") or _requested_memory(row["reqmem"], nodes, cpus)
    counts = _under("gres/", allocated) or _listed(row["allocgres"], "AllocGRES")
    counts = counts or _under("gres/", requested)
    if not counts:
        times = 1 if "PER_JOB:" in row["reqgres"] else nodes
        counts = {name: n * times for name, n in _listed(row["reqgres"], "ReqGRES").items()}
    licenses = _under("license/", allocated or requested)
    if not licenses and "|" not in row["licenses"]:  # of `a|b`, the log doesn't say which it had
        licenses = _listed(row["licenses"], "Licenses")
    return Demand(
        nodes,
        cpus,
        memory or requested.get("mem", 0),
        _by_model(counts),
        tuple(sorted(licenses.items())),
        row["partition"],
        "" if row["constraints"] == "(null)" else row["constraints"],
        _limit(row),
    )


def _size(text: str, column: str) -> tuple[float, int]:
    """The number, and the power of 1,024 that its suffix stands for."""
    if not (found := _SIZE.fullmatch(text)):
        raise mismatch(column, "a number such as 16 or 62.50G", text)
    return float(found[1]), " KMGTP".index(found[2] or " ")


def _count(text: str, column: str) -> int:
    number, power = _size(text, column)
    return min(round(number * 1024.0**power), 2**61)


def _mebibytes(text: str, column: str) -> float:
    number, power = _size(text, column)
    return min(number * 1024.0 ** (power - 2) if power else number, _LARGEST)


def _first(row: Mapping[str, str], *columns: str) -> int:
    counts = (_count(text, column) for column in columns if (text := row[column.lower()]))
    return next(filter(None, counts), 0)


def _tres(text: str, column: str) -> dict[str, int]:
    found = {}
    for item in filter(None, text.split(",")):
        name, equals, value = item.lower().rpartition("=")
        if not equals or not _NAME.fullmatch(name):
            raise mismatch(column, "a list such as cpu=4,mem=8G,node=1", text)
        if name == "mem":
            found[name] = round(_mebibytes(value.upper(), column))
        elif name in ("cpu", "node") or name.startswith(("gres/", "license/")):
            found[name] = _count(value.upper(), column)
    return found


def _under(prefix: str, tres: dict[str, int]) -> dict[str, int]:
    return {name[len(prefix) :]: n for name, n in tres.items() if name.startswith(prefix)}


def _requested_memory(text: str, nodes: int, cpus: int) -> int:
    """Before Slurm 21.08 it is for each node, as in `64Gn`, or each CPU, as in `4000Mc`."""
    if text == "0n":
        return ALL_MEMORY
    if not text or text.endswith("?"):
        return 0
    times = {"n": nodes, "c": cpus}.get(text[-1], 1)
    return round(min(_mebibytes(text.rstrip("nc"), "ReqMem") * times, _LARGEST))


def _listed(text: str, column: str) -> dict[str, int]:
    """A list of `name[:model][:count]`."""
    found: dict[str, int] = {}
    text = re.sub(r"\bPER_[A-Z]+:|\([^()]*\)", "", text)
    for item in filter(None, re.split("[,;]", text.lower())):
        name, _, count = item.replace("*", ":").rpartition(":")
        if not (name and _SIZE.fullmatch(count.upper())):
            name, count = item, "1"
        if not _NAME.fullmatch(name):
            raise mismatch(column, "a list such as name:2", text)
        found["gpu" if name == _OLD_GPU else name] = _count(count.upper(), column)
    return found


def _by_model(counts: dict[str, int]) -> tuple[tuple[str, str, int], ...]:
    """Slurm counts a GPU as `gpu:a100`, and again as `gpu`."""
    typed, rest = [], {name: count for name, count in counts.items() if ":" not in name}
    for key, count in sorted(counts.items()):
        name, _, model = key.partition(":")
        if model:
            typed.append((name, model, count))
            rest[name] = rest.get(name, 0) - count
    return (*typed, *((name, "", max(count, 0)) for name, count in sorted(rest.items())))


def _limit(row: Mapping[str, str]) -> float | None:
    text = row["timelimit"] or row["timelimitraw"]
    if text.upper() in ("UNLIMITED", "INFINITE"):
        return inf
    if text.upper() in ("", "PARTITION_LIMIT", "INVALID"):
        return None
    return duration(text, "Timelimit") or None

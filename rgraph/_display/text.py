"""Writes the summary and the folded tree as lines of text."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from rgraph._base.quoting import printable
from rgraph._core import Allocation, Hostlist, Vertex
from rgraph._display import survey
from rgraph._display.devices import read_sharers
from rgraph._display.folding import Fault, Row, fold, node_around
from rgraph._display.windows import Window, read_windows, touching
from rgraph._errors import FormatError
from rgraph._formats.layout import CONTAINMENT
from rgraph._graph import Graph
from rgraph._terms import MAX_DEPTH, NODE_TYPES

_T = TypeVar("_T")

_MOST_ROWS = 12  # under one parent
_LONGEST = 56  # a list of names, or a reason
_BOLD, _DIM, _ALARM, _WARNING, _BUSY = "1", "2", "1;31", "33", "36"


class Style(NamedTuple):
    colour: bool = False
    complete: bool = False
    """Leave nothing out, however long it gets."""

    def paint(self, code: str, text: str) -> str:
        """All text goes through here, so none of the user's can steer the terminal."""
        text = printable(text, whole=True)
        return f"\x1b[{code}m{text}\x1b[0m" if self.colour and code and text else text

    def shorten(self, text: str) -> str:
        if self.complete or len(text) <= _LONGEST:
            return text
        head, tail = text[: _LONGEST - 16], text[-14:]
        if "," in head and "," in tail:  # don't cut a number of a list in two
            return f"{head.rpartition(',')[0]},…,{tail.partition(',')[2]}"
        return f"{head}…{tail}"

    def shows_all(self, rows: int) -> bool:
        """A line that counts the rest is no shorter than one more row."""
        return self.complete or rows <= _MOST_ROWS + 1

    def more(self, count: int) -> str:
        return self.paint(_DIM, f"… and {count:,} more")

    def names(self, names: Iterable[str]) -> str:
        names = list(dict.fromkeys(names))
        try:
            return self.shorten(str(Hostlist(names)))
        except FormatError:  # not every name can be written in a host list
            return self.shorten(",".join(names))


def wants_colour(descriptor: int) -> bool:
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return os.isatty(descriptor) and not plain


def report(graph: Graph, style: Style) -> str:
    tops = survey.roots(graph)
    rows = fold(graph, tops, MAX_DEPTH)
    lines = [_headline(graph, rows, style), "", *_table(graph, tops, style), ""]
    lines += _lines(_entries(rows, style))
    schedule = _schedule(graph, read_windows(graph), style)
    for section in _shared_devices(graph, style), _groups(graph, style), schedule:
        if section:
            lines += ["", *_lines(section)]
    return "\n".join(lines)


def tree(graph: Graph, vertices: Sequence[Vertex], style: Style, depth: int = MAX_DEPTH) -> str:
    """Some vertices and `depth` levels below them, after what holds them down from above.

    The maintenance windows that touch them come last.
    """
    items = survey.items_of(graph, vertices)
    around = {node_around(vertex) for vertex in vertices}
    rows = fold(graph, items, depth, within_node=len(around) == 1 and None not in around)
    parents = dict.fromkeys(vertex.parent for vertex in vertices)
    above = dict.fromkeys(outage for parent in parents if parent for outage in parent.why_down)
    entries = [
        _Entry(f"{style.paint('', path)}  {_why((source, reason), style)}")
        for path, source, reason in above
    ]
    if len(vertices) == 1:
        rows = [rows[0]._replace(names=[vertices[0].path])]
    schedule = _schedule(graph, touching(read_windows(graph), vertices), style)
    return "\n".join(_lines(_capped(entries, style) + _entries(rows, style) + schedule))


def _headline(graph: Graph, rows: Sequence[Row], style: Style) -> str:
    nodes = list(_node_rows(rows))
    total = sum(len(row.names) for row in nodes)
    down, in_use = sum(row.down for row in nodes), sum(row.in_use for row in nodes)
    idle = sum(row.idle for row in nodes)
    closed = total - idle - in_use - down
    maintenance = f"{style.paint(_WARNING, f'{closed:,} in maintenance')}, " if closed else ""
    expiry = ""
    if (end := graph.expiration) is not None:
        expiry = f" The graph {'expires' if graph.now < end else 'expired'} at {end:.15g}."
    reserved = sum(held.reserved for held in graph.jobs.values())
    return (
        f"{style.paint(_BOLD, _counted(total, 'node'))}: {idle:,} idle, "
        f"{in_use:,} in use, {maintenance}{style.paint(_ALARM if down else '', f'{down:,} down')}. "
        f"{_counted(len(graph.jobs) - reserved, 'job')} running, {reserved:,} reserved.{expiry}"
    )


def _node_rows(rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        yield from [row] if row.part.type in NODE_TYPES else _node_rows(row.children)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _table(graph: Graph, tops: Sequence[survey.Item], style: Style) -> Iterator[str]:
    cells = [["type", *survey.STATES]] + [
        [printable(f"{type} ({unit})" if unit else type), *(f"{count:,}" for count in counts)]
        for type, unit, counts in survey.totals(graph, tops)
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for number, (type, *counts) in enumerate(cells):
        *rest, down = type.ljust(widths[0]), *map(str.rjust, counts, widths[1:])
        if number == 0:
            yield style.paint(_DIM, "  ".join([*rest, down]))
        else:
            yield "  ".join([*rest, style.paint("" if counts[-1] == "0" else _ALARM, down)])


class _Entry(NamedTuple):
    text: str
    children: Sequence[_Entry] = ()
    weight: tuple[int, int] = (1, 1)
    """How many vertices it stands for, and how many of them are down."""


def _lines(entries: Sequence[_Entry], indent: str | None = None) -> Iterator[str]:
    for number, entry in enumerate(entries, 1):
        branch, trunk = ("└─ ", "   ") if number == len(entries) else ("├─ ", "│  ")
        yield entry.text if indent is None else f"{indent}{branch}{entry.text}"
        yield from _lines(entry.children, "" if indent is None else indent + trunk)


def _entries(rows: Sequence[Row], style: Style) -> list[_Entry]:
    """The plain leaves of alike nodes go on one line."""
    leaves = [_label(row, style) for row in rows if not (row.live or row.children)]
    entries = [
        _Entry(
            "  ".join(filter(None, (_label(row, style), *_notes(row, style)))),
            _entries(row.children, style) + _capped([_fault(f, style) for f in row.faults], style),
            (len(row.names), row.down),
        )
        for row in rows
        if row.live or row.children
    ]
    return _capped(entries, style) + ([_Entry(" ".join(leaves))] if leaves else [])


def _capped(entries: list[_Entry], style: Style) -> list[_Entry]:
    """The weightiest entries, in their order, and a count of the rest."""
    if style.shows_all(len(entries)):
        return entries
    order = sorted(range(len(entries)), key=lambda i: entries[i].weight, reverse=True)
    total, down = (sum(entries[i].weight[k] for i in order[_MOST_ROWS:]) for k in (0, 1))
    rest = style.more(total)
    if down:
        rest += f"  {style.paint(_ALARM, f'{down:,} down')}"
    return [*(entries[i] for i in sorted(order[:_MOST_ROWS])), _Entry(rest)]


def _label(row: Row, style: Style) -> str:
    part = row.part
    label = style.paint(_BOLD if row.live else "", style.names(row.names))
    if part.unit or part.size != 1:
        size = f"{part.size:,} {part.unit}".rstrip() + (" each" if len(row.names) > 1 else "")
        label += style.paint(_DIM, f" ({size})")
    return label


def _notes(row: Row, style: Style) -> Iterator[str]:
    if not row.live:
        return
    part, count = row.part, len(row.names)
    if count > 1 and (part.children or part.type in NODE_TYPES or count > len(set(row.names))):
        yield style.paint(_DIM, f"x{count:,}")
    if part.subsystem != CONTAINMENT:
        yield style.paint(_DIM, f"in {part.subsystem}")
    if part.properties:
        pairs = (f"{name}={value}" if value else name for name, value in part.properties.items())
        yield style.paint(_DIM, f"{{{style.shorten(', '.join(pairs))}}}")
    if row.jobs:
        yield _jobs(row.jobs, row.shares, style)
    elif row.in_use:
        yield style.paint(_BUSY, f"{row.in_use:,} in use")
    if (part.divisible or row.shares) and row.in_use:
        yield printable(f"{row.free:,} {part.unit}".rstrip() + " free")
    if row.in_maintenance:
        some = "" if row.in_maintenance == count else f"{row.in_maintenance:,} "
        yield style.paint(_WARNING, f"{some}in maintenance")
    yield from (_why(outage, style) for outage in part.down)
    if row.down and not part.down:
        yield style.paint(_ALARM, "down" if row.down == count else f"{row.down:,} down")
    if row.unseen:
        yield style.paint(_ALARM, f"{_counted(row.unseen, 'outage')} inside")


def _jobs(jobs: Sequence[int | str], shares: Mapping[int | str, float], style: Style) -> str:
    named = (f"{job} ({shares[job]:g})" if job in shares else str(job) for job in jobs)
    return style.paint(_BUSY, f"job{'s' * (len(jobs) > 1)} {style.shorten(', '.join(named))}")


def _fault(fault: Fault, style: Style) -> _Entry:
    names_by_hosts: dict[tuple[str, ...], list[str]] = {}
    for name, hosts in fault.hosts.items():
        names_by_hosts.setdefault(tuple(dict.fromkeys(hosts)), []).append(name)
    places = [
        _Entry(
            style.paint("", f"{style.names(names)} of {style.names(hosts)}"),
            weight=(len(names) * len(hosts),) * 2,
        )
        for hosts, names in names_by_hosts.items()
    ]
    count, why = sum(map(len, fault.hosts.values())), _why(fault.outage, style)
    if len(places) == 1:
        return _Entry(f"{places[0].text}  {why}", weight=(count, count))
    return _Entry(f"{count:,} {why}", _capped(places, style), (count, count))


def _section(
    heading: str, values: Sequence[_T], describe: Callable[[_T], _Entry], style: Style
) -> list[_Entry]:
    """A heading with the first few values under it, or nothing if there are none."""
    shown = values if style.shows_all(len(values)) else values[:_MOST_ROWS]
    entries = [describe(value) for value in shown]
    if rest := len(values) - len(shown):
        entries.append(_Entry(style.more(rest)))
    return [_Entry(heading, entries)] if values else []


def _shared_devices(graph: Graph, style: Style) -> list[_Entry]:
    sharers = read_sharers(graph)

    def describe(device: Vertex) -> _Entry:
        used = survey.count(graph, device.type, "allocated", device)
        jobs = _jobs(list(sharers[device]), sharers[device], style)
        return _Entry(f"{style.paint(_BOLD, _place(device))}  {used} in use  {jobs}")

    devices = sorted(sharers, key=lambda device: (device.rank or 0, device.type, device.id))
    return _section(style.paint(_BOLD, "shared devices"), devices, describe, style)


def _groups(graph: Graph, style: Style) -> list[_Entry]:
    def describe_part(named: tuple[str, Allocation]) -> _Entry:
        name, part = named
        members = survey.members_left(part)
        notes = [] if members is None else [_counted(members, "member")]
        notes += [style.names(part.hosts)] if part.ranks else []
        return _Entry(style.paint("", "  ".join([style.shorten(name), *notes])))

    def describe(group: Allocation) -> _Entry:
        heading = _jobs([group.job], {}, style) + ("  reserved" if group.reserved else "")
        return _section(heading, list(group.parts.items()), describe_part, style)[0]

    groups = [held for held in graph.jobs.values() if held.parts]
    return _section(style.paint(_BOLD, "groups"), groups, describe, style)


def _schedule(graph: Graph, windows: Sequence[Window], style: Style) -> list[_Entry]:
    heading = style.paint(_BOLD, "maintenance windows")
    heading += style.paint(_DIM, f"  the time is {graph.now:.15g}")
    return _section(heading, windows, lambda window: _Entry(_window(window, style)), style)


def _window(window: Window, style: Style) -> str:
    places = style.names(map(_place, window.vertices))
    until = "with no end" if window.end is None else f"until {window.end:.15g}"
    times = f"{window.phase}: from {window.start:.15g} {until}"
    return "  ".join(
        (
            style.paint(_BOLD, style.shorten(str(window.id))),
            style.paint("", places or "no vertices"),
            style.paint(_WARNING if window.phase == "now" else _DIM, times),
        )
    )


def _place(vertex: Vertex) -> str:
    """Its path, from its node if it is in one."""
    node = node_around(vertex)
    return vertex.path if node is None else node.name + vertex.path.removeprefix(node.path)


def _why(outage: tuple[str, str], style: Style) -> str:
    source, reason = map(style.shorten, outage)
    return style.paint(_ALARM, f"down: {reason}" if reason else "down") + style.paint(
        _DIM, f" ({source})"
    )

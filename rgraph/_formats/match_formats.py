"""The formats of resource-query's `-F`, spelled as it spells them. Each ends with a newline."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from json import dumps
from json.encoder import encode_basestring as json_string
from typing import TypeAlias

from rgraph._core import Allocation, Hostlist
from rgraph._errors import FormatError
from rgraph._formats.jgf_writer import SHORTHAND, Row, children_first, outline_to_jgf
from rgraph._formats.listings import Listing
from rgraph._formats.r import allocation_properties
from rgraph._quoting import quote

Resources: TypeAlias = Allocation | Listing
Writer: TypeAlias = Callable[[Resources], str]


def simple(resources: Resources) -> str:
    return "".join(_tree(resources, "x", "s"))


def pretty_simple(resources: Resources) -> str:
    return "".join(reversed(_tree(resources, "exclusive", "shared")))


def _tree(resources: Resources, held: str, shared: str) -> list[str]:
    return [
        f"      {'---' * (depth + 1)}{vertex.name}[{amount}:{held if exclusive else shared}]\n"
        for (vertex, depth, amount, exclusive), _ in children_first(resources._outline())
    ]


def jgf(resources: Resources, shorthand: bool = False) -> str:
    return f"{_graph(resources, shorthand)}\n"


def _graph(resources: Resources, shorthand: bool) -> str:
    outline = resources._outline()
    if shorthand and (isinstance(resources, Allocation) or resources.is_job):
        outline = list(_down_to_exclusive(outline))
    document = outline_to_jgf(outline) | ({"writer": SHORTHAND} if shorthand else {})
    return dumps(document, ensure_ascii=False)


def _down_to_exclusive(outline: list[Row]) -> Iterator[Row]:
    held_at = None
    for row in outline:
        _, depth, _, exclusive = row
        if held_at is None or depth <= held_at:
            held_at = depth if exclusive else None
            yield row


def rlite(resources: Resources) -> str:
    return f"{_r_lite(resources)[0]}\n"


def rv1(resources: Resources, shorthand: bool = False) -> str:
    return rv1_nosched(resources, f', "scheduling": {_graph(resources, shorthand)}')


def rv1_nosched(resources: Resources, more: str = "") -> str:
    """Written as text, since building a dict and encoding it costs more than the match does."""
    r_lite, hosts = _r_lite(resources)
    properties = ""
    if holders := allocation_properties(resources):
        pairs = [f'{json_string(name)}: "{holders[name]}"' for name in sorted(holders)]
        properties = f'"properties": {{{", ".join(pairs)}}}, '
    return (
        f'{{"version": 1, "execution": {{"R_lite": {r_lite}, '
        f'"nodelist": [{json_string(str(hosts)) if hosts else ""}], {properties}'
        f'"starttime": {int(resources.start)}, "expiration": {int(resources.end or 0)}}}{more}}}\n'
    )


def _r_lite(resources: Resources) -> tuple[str, Hostlist]:
    """The text of `R_lite`, and its hosts. A rank with no core or GPU is in neither."""
    hosts = resources.hosts
    entries = {}  # by the text of their children, which is what Fluxion sorts them by
    for ranks, children in resources._r_lite():
        ids = ""
        for type in children:
            ids += f', "{type}": "{children[type]!s}"'
        if ids:
            entries[ids] = f'{{"rank": "{ranks!s}", "children": {{{ids[2:]}}}}}'
        else:
            named = zip(resources.ranks, hosts, strict=True)
            hosts = Hostlist([host for rank, host in named if rank not in ranks])
    return f"[{', '.join(map(entries.__getitem__, sorted(entries)))}]", hosts


WRITERS: dict[str, Writer] = {
    "simple": simple,
    "pretty_simple": pretty_simple,
    "jgf": jgf,
    "jgf_shorthand": partial(jgf, shorthand=True),
    "rlite": rlite,
    "rv1": rv1,
    "rv1_nosched": rv1_nosched,
    "rv1_shorthand": partial(rv1, shorthand=True),
}


def allocation_to_text(allocation: Allocation, format: object) -> str:
    if not isinstance(format, str) or format not in WRITERS:
        raise FormatError(f"format: expected one of {', '.join(WRITERS)}, not {quote(format)}")
    return WRITERS[format](allocation)

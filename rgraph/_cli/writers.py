"""The formats of `-F`, spelled as resource-query spells them."""

from __future__ import annotations

from collections.abc import Callable
from json.encoder import encode_basestring as json_string
from typing import TypeAlias

from rgraph._core import Allocation
from rgraph._formats.jgf_writer import children_first
from rgraph._formats.r import allocation_properties

Writer: TypeAlias = Callable[[Allocation], str]


def simple(allocation: Allocation) -> str:
    return "".join(
        f"      {'---' * (depth + 1)}{vertex.name}[{amount}:{'x' if exclusive else 's'}]\n"
        for (vertex, depth, amount, exclusive), _ in children_first(allocation._outline())
    )


def rv1_nosched(allocation: Allocation) -> str:
    """Written as text, since building a dict and encoding it costs more than the match does."""
    entries = {}  # by the text of their children, which is what Fluxion sorts them by
    for ranks, children in allocation._r_lite():
        ids = ""
        for type in children:
            ids += f', "{type}": "{children[type]!s}"'
        if ids:
            entries[ids] = f'{{"rank": "{ranks!s}", "children": {{{ids[2:]}}}}}'
    r_lite = ", ".join(map(entries.__getitem__, sorted(entries)))
    properties = ""
    if holders := allocation_properties(allocation):
        pairs = [f'{json_string(name)}: "{holders[name]}"' for name in sorted(holders)]
        properties = f'"properties": {{{", ".join(pairs)}}}, '
    return (
        f'{{"version": 1, "execution": {{"R_lite": [{r_lite}], '
        f'"nodelist": [{json_string(str(allocation.hosts))}], {properties}'
        f'"starttime": {int(allocation.start)}, "expiration": {int(allocation.end or 0)}}}}}\n'
    )


WRITERS: dict[str, Writer] = {"simple": simple, "rv1_nosched": rv1_nosched}

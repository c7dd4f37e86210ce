"""Terms for parts of devices, and conditions as text, that suit a graph."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hypothesis import strategies as st

from rgraph._core import Part
from rgraph._formats.layout import members, node_parts, walk
from rgraph._requests.resources import SLOT_TYPES
from rgraph.testing._drawing import counted, mostly, optional

_FRACTIONS = st.sampled_from(["0.5", "0.25", "0.75", "0.1", "0.3333", "0.0001", "0.9999"])
_WORD = re.compile(r"[A-Za-z]\w*", re.ASCII)  # what text can name with no quotes
_NUMBER = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9})?")
_KEYWORDS = ("and", "or", "not")


class _Device(NamedTuple):
    type: str
    pools: tuple[tuple[str, int], ...]
    """The type and size of each."""


def conditions(parts: Iterable[Part], others: Iterable[str] = ()) -> st.SearchStrategy[str]:
    """Text about the properties that some vertices have, or made of `others`."""
    known = list(dict.fromkeys([*_tests(parts), *others])) or ["-big"]
    test = st.sampled_from(known)
    forms = mostly("{0}", "not {0}", "{0} or {1}", "{0} and not ({1})", odds=1)
    return st.builds(str.format, forms, test, test)


def _tests(parts: Iterable[Part]) -> Iterator[str]:
    for name, value in (pair for part in parts for pair in part.properties.items()):
        if _WORD.fullmatch(name) and name.lower() not in _KEYWORDS:
            yield name
            if _NUMBER.fullmatch(value):
                yield from (f"{name}{operator}{value}" for operator in (">=", "<=", "<", ">"))
            elif _WORD.fullmatch(value):
                yield f"{name}={value}"


def node_conditions(roots: Sequence[Part]) -> st.SearchStrategy[str]:
    nodes = list(node_parts(roots))
    ranks = (f"rank:{member.rank}" for part in nodes for member in members(part))
    return conditions(nodes, ranks)


def device_terms(roots: Sequence[Part]) -> st.SearchStrategy[str] | None:
    """Devices by fraction, by requirement or through their pools. None if the graph has none."""
    inner = walk(child for node in node_parts(roots) for child in node.children)
    parts = [part for part in dict.fromkeys(inner) if _is_device(part)]
    parts = [part for part in parts if part.type != "core"] or parts
    devices = [_Device(p.type, tuple((c.type, c.size) for c in p.children)) for p in parts]
    return _terms(list(dict.fromkeys(devices)), conditions(parts)) if parts else None


def _is_device(part: Part) -> bool:
    is_single = part.size == 1 and not part.divisible and part.type not in SLOT_TYPES
    return is_single and all(pool.divisible for pool in part.children)


@st.composite
def _terms(draw: st.DrawFn, devices: list[_Device], requirements: st.SearchStrategy[str]) -> str:
    device = draw(st.sampled_from(devices))
    term, options = counted(device.type, draw(mostly(1, 2, odds=3))), []
    if fraction := draw(optional([False, True, True], _FRACTIONS)):
        options.append(f"fraction:{fraction}")
    if requirement := draw(optional([False, False, True], requirements)):
        options.append(f"requires:{json.dumps(requirement)}")
    term += f"{{{','.join(options)}}}" if options else ""
    pools = [pool for pool in device.pools if pool[1] and pool[0] not in SLOT_TYPES]
    through_pool: bool = draw(mostly(False, True))
    if pools and through_pool:
        type, size = draw(st.sampled_from(pools))
        term += f"/{counted(type, draw(st.integers(1, size)))}"
    return term

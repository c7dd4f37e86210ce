"""Words for why tasks have no place. The matcher has already said that they don't."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import NamedTuple

from rgraph._base.quoting import printable
from rgraph._requests.conditions import ALWAYS
from rgraph.elastic._asking import for_new_nodes
from rgraph.elastic._node_selection import Market
from rgraph.elastic._state import Resources
from rgraph.elastic._values import NodeType, describe
from rgraph.elastic._waiting import Kind

_NO_LIMIT = 100_000
"""The limit of a type that has none, or a higher one, so that a wild count costs little."""
MOST_NODES = 250_000
"""The same for all types together."""


def limit_of(type: NodeType) -> int:
    return _NO_LIMIT if type.limit is None else min(type.limit, _NO_LIMIT)


class Reasons(NamedTuple):
    market: Market
    sizes: Mapping[str, Resources]
    sold_out: Container[str]
    stalled: Container[str]

    def shortage(
        self, kind: Kind, allowed: Mapping[str, int], missed: Mapping[str, list[str]]
    ) -> str:
        """Why nothing more was launched, when these launches were still `allowed`."""
        if not (suitable := self.market.types_for(kind)):
            return f"no type: {self._unsuitable(kind)}"
        types = [type for type in suitable if type.name not in missed]
        if (label := kind.terms.within) is not None:
            causes = [self._withheld(t) for t in types if label in t.labels and not allowed[t.name]]
            lack = f"domain: no one value of {printable(label)} can have room for its whole group"
            return "; ".join([lack, *causes])
        if any(allowed[type.name] for type in types):
            return f"limit: a planner has at most {MOST_NODES} nodes in all"
        causes = [self._withheld(type) for type in types] + [
            f"the nodes of {name} came up unable to take it, such as {printable(hosts[0])}"
            for name, hosts in missed.items()
        ]
        word = "stockout" if any(type.name in self.sold_out for type in types) else "limit"
        return f"{word if types else 'no type'}: {'; '.join(causes)}"

    def _withheld(self, type: NodeType) -> str:
        if type.name in self.sold_out:
            return f"{type.name} is out of stock"
        if type.name in self.stalled:
            return f"launches of {type.name} are overdue, and so are those that replaced them"
        return f"{type.name} would pass its limit of {limit_of(type)}"

    def _unsuitable(self, kind: Kind) -> str:
        market, constraint = self.market, kind.terms.constraint
        names = [name for name, model in market.models.items() if model.admits(kind)]
        if market.types and not names:
            if constraint == ALWAYS:
                return "each has a taint that it doesn't tolerate"
            if for_new_nodes(constraint) != constraint:
                return "no host that it may use has room, and no new node meets its constraints"
            return "none has labels that meet its constraints"
        granted = {*kind.terms.assumed, *kind.terms.implicit}
        for name in names:
            promised, real = market.types[name].resources, self.sizes[name]
            stated = [(r, n) for r, n in kind.shape if r in promised or r not in granted]
            is_promised = all(n <= promised.get(r, 0) for r, n in stated)
            if is_promised and (short := {r: real[r] for r, n in stated if real[r] < n}):
                return f"the nodes of {name} came up with only {describe(short)}"
        beyond = {
            r: n
            for r, n in kind.shape
            if all(self.sizes[name].get(r, n if r in granted else 0) < n for name in names)
        }
        which = "none" if len(names) == len(market.types) else "none whose labels will do"
        return f"{which} has {describe(beyond) or 'all of that on one node'}"

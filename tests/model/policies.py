"""The order in which each policy takes vertices and slots, as sort keys."""

from dataclasses import dataclass

ORDERS = ["lonode", "hinode", "first", "low", "high"]
BY_ROOM = ["pack", "spread"]
POLICIES = [*ORDERS, "lonodex", "hinodex", "firstnodex", *BY_ROOM]


@dataclass(frozen=True)
class Scores:
    values: list


def is_modelled(policy):
    """For the others, `lonode` says whether and when a request fits. Any valid grant will do."""
    return isinstance(policy, str) and policy not in BY_ROOM


def wants_whole_nodes(policy):
    return is_modelled(policy) and policy.endswith("x")


class Order:
    def __init__(self, policy, top):
        policy = policy if is_modelled(policy) else "lonode"
        self.name = "first" if policy == "firstnodex" else policy.removesuffix("x")
        self.by_node = self.name not in ("low", "high")
        self.sign = 1 if self.name in ("lonode", "low") else -1
        self.position = {vertex: i for i, vertex in enumerate(top.subtree())}

    def of_vertex(self, vertex):
        node = vertex.node if vertex.inside_node else None
        return self._of_node(node), self._own(vertex), self.position[vertex]

    def of_slot(self, slot, host, members):
        if slot.is_one_node:
            return self.of_vertex(members[0])
        if self.name == "first" and not host.node:
            return self._of_node(None), -self.position[host.subtree()[-1]], self.position[host]
        return self._of_node(host.node), self.sign * sum(member.id + 2 for member in members)

    def _of_node(self, node):
        """How something is placed by lying in this node, or with None by lying outside them all."""
        if not self.by_node:
            return ()
        if node is None:
            return (-self.sign,)
        return 0, self._own(node), self.position[node]

    def _own(self, vertex):
        if self.name == "first" and not vertex.inside_node:
            return -self.position[vertex]
        return self.sign * vertex.id

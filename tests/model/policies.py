"""The order in which each policy takes vertices and slots, as sort keys."""

ORDERS = ["lonode", "hinode", "first", "low", "high"]
POLICIES = [*ORDERS, "lonodex", "hinodex", "firstnodex"]


def wants_whole_nodes(policy):
    return policy.endswith("x")


class Order:
    def __init__(self, policy, top):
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

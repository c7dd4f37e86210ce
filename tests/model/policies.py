"""The order in which each policy takes vertices and slots, as sort keys."""

from dataclasses import dataclass

from model.memo import remembered

ORDERS = ["lonode", "hinode", "first", "low", "high"]
BY_ROOM = ["pack", "spread"]
POLICIES = [*ORDERS, "lonodex", "hinodex", "firstnodex", *BY_ROOM]


@dataclass(frozen=True)
class Scores:
    values: list


@dataclass(frozen=True)
class Workload:
    """Stands for LeastFragmentation."""

    requests: list
    weights: list | None = None


def is_modelled(policy):
    """For the others, `lonode` says whether and when a request fits. Any valid grant will do."""
    return isinstance(policy, str) and policy not in BY_ROOM


def wants_whole_nodes(policy):
    return is_modelled(policy) and policy.endswith("x")


def order_of(policy, top, has_fractions=False, emptiest_first=False):
    """No policy takes the emptiest device first, but that finds fits which the others miss."""
    policy = policy if is_modelled(policy) else "lonode"
    if has_fractions:
        policy = {"low": "lonode", "high": "hinode"}.get(policy, policy)
    name = "first" if policy == "firstnodex" else policy.removesuffix("x")
    return _Order(name, top, emptiest_first)


@remembered
class _Order:
    def __init__(self, name, top, emptiest_first):
        self.name = name
        self.room_sign = -1 if emptiest_first else 1
        self.by_node = self.name not in ("low", "high")
        self.sign = 1 if self.name in ("lonode", "low") else -1
        self.position = {vertex: i for i, vertex in enumerate(top.subtree())}

    @remembered
    def of_vertex(self, vertex):
        node = vertex.node if vertex.inside_node else None
        return self._of_node(node), self._own(vertex), self.position[vertex]

    def of_device(self, device, room):
        node, *ties = self.of_vertex(device)
        return node, self.room_sign * room, *ties

    def of_slot(self, slot, host, members, rooms):
        """`rooms` is what the devices that it takes fractions of had left."""
        if slot.is_one_node:
            return self.of_vertex(members[0])
        if self.name == "first" and not host.node:
            return self._of_node(None), -self.position[host.subtree()[-1]], self.position[host]
        ids = sum(member.id + 2 for member in members)
        return self._of_node(host.node), self.room_sign * sum(rooms), self.sign * ids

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

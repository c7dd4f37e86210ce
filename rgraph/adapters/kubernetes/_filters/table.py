"""kube-scheduler's filters, in the order that they are tried.

Each does its work for a pod once, and gives a check for nodes, or None if it has nothing to check.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable

from msgspec.structs import replace

from rgraph.adapters.kubernetes._filters import domains, nodes
from rgraph.adapters.kubernetes._filters.scene import Check, Scene
from rgraph.adapters.kubernetes._objects.nodes import Node

FILTERS: dict[str, Callable[[Scene], Check | None]] = {
    "gates": nodes.gates,
    "node name": nodes.node_name,
    "node selector": nodes.node_selector,
    "node affinity": nodes.node_affinity,
    "taints": nodes.taints,
    "host ports": nodes.host_ports,
    "room": nodes.room,
    "spread": domains.spread,
    "pod affinity": domains.pod_affinity,
    "pod anti-affinity": domains.pod_anti_affinity,
    "others' anti-affinity": domains.others_anti_affinity,
    "claims": nodes.claims,
}


def barred(
    scene: Scene, among: Iterable[Node] | None = None, *, skip: Collection[str] = ()
) -> dict[str, str]:
    """The first reason that keeps the pod off each node that it can't go on, by the node's name.

    Args:
        scene: The pod and the cluster.
        among: The nodes to try. By default, all.
        skip: The names of filters to leave out.
    """
    left = list(scene.cluster.nodes.values() if among is None else among)
    reasons: dict[str, str] = {}
    for name, prepare in FILTERS.items():
        check = None if name in skip else prepare(scene)
        if check and (found := {node.name: reason for node in left if (reason := check(node))}):
            reasons |= found
            left = [node for node in left if node.name not in found]
    return reasons


def objections(scene: Scene, among: Collection[Node]) -> dict[str, str]:
    """As `barred`, but a node must also suit the pod once those that are nominated for it come."""
    reasons, pod = barred(scene, among), scene.pod
    for node in among:
        nominees = [
            replace(other, node=node.name)
            for other in scene.cluster.neighbours.nominated_for(node.name)
            if other.priority >= pod.priority and other.name != pod.name
        ]
        if nominees and node.name not in reasons:
            for reason in barred(scene._replace(guests=nominees), [node]).values():
                reasons[node.name] = f"{reason}, counting nominated pods"
    return reasons

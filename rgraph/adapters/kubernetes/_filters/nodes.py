"""The filters that look at one node alone."""

from __future__ import annotations

from functools import cache, partial

from rgraph.adapters.kubernetes._filters.scene import Check, Scene
from rgraph.adapters.kubernetes._objects.nodes import CORDON, CORDONED, Node, Taint
from rgraph.adapters.kubernetes._objects.pods import Pod


def gates(scene: Scene) -> Check | None:
    if not scene.pod.gates:
        return None
    reason = f"the pod waits for the scheduling gate {scene.pod.gates[0]}"
    return lambda node: reason


def node_name(scene: Scene) -> Check | None:
    if not (name := scene.pod.node_name):
        return None
    reason = f"nodeName is {name}"
    return lambda node: None if node.name == name else reason


def taints(scene: Scene) -> Check:
    @cache
    def first_untolerated(taints: tuple[Taint, ...]) -> str | None:
        for taint in taints:
            if not scene.pod.filter.tolerates(taint):
                described = f"untolerated taint {taint.key}:{taint.effect}"
                return CORDONED if taint == CORDON else described
        return None

    return lambda node: first_untolerated(node.taints) if node.taints else None


def node_selector(scene: Scene) -> Check | None:
    if not (wanted := scene.pod.filter.selector.items()):
        return None
    return lambda node: None if wanted <= node.labels.items() else "node selector not matched"


def node_affinity(scene: Scene) -> Check | None:
    filter = scene.pod.filter
    if filter.terms is None:
        return None
    return lambda node: None if filter.has_affinity(node) else "node affinity not matched"


def host_ports(scene: Scene) -> Check | None:
    if not scene.pod.ports:
        return None
    guests = _by_node(scene)

    def check(node: Node) -> str | None:
        others = [*scene.cluster.neighbours.with_ports(node.name), *guests.get(node.name, ())]
        taken = [port for pod in others if pod.name != scene.pod.name for port in pod.ports]
        for port in scene.pod.ports:
            if any(map(port.clashes, taken)):
                return f"host port {port.number}/{port.protocol} is taken"
        return None

    return check


def room(scene: Scene) -> Check:
    guests, request = _by_node(scene), scene.pod.request
    known = scene.cluster.pods.get(scene.pod.name)

    def check(node: Node) -> str | None:
        free = scene.cluster.free(node.name)
        own = known.request if known is not None and known.node == node.name else {}
        claimed = scene.cluster.devices.stand_ins(request, node)
        short = [
            resource
            for resource, amount in sorted(request.items())
            if resource not in claimed
            and amount + sum(pod.request.get(resource, 0) for pod in guests.get(node.name, ()))
            > free.get(resource, 0) + own.get(resource, 0)
        ]
        return f"insufficient {' and '.join(short)}" if short else None

    return check


def claims(scene: Scene) -> Check | None:
    devices = scene.cluster.devices
    return partial(devices.objection, scene.pod) if devices.is_needed(scene.pod) else None


def _by_node(scene: Scene) -> dict[str, list[Pod]]:
    guests: dict[str, list[Pod]] = {}
    for pod in scene.guests:
        guests.setdefault(pod.node, []).append(pod)
    return guests

"""The filters that look at the pods in a node's domain: the nodes that share a label's value."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping

from rgraph._base.quoting import printable
from rgraph._documents.fields import at
from rgraph.adapters.kubernetes._filters.scene import Check, Scene
from rgraph.adapters.kubernetes._objects.affinity import Spread
from rgraph.adapters.kubernetes._objects.nodes import Node
from rgraph.adapters.kubernetes._objects.pods import Pod


def pod_affinity(scene: Scene) -> Check | None:
    """Only a pod that every term selects is company."""
    pod = scene.pod
    if not pod.affinity:
        return None
    first, *rest = pod.affinity
    with at("podAffinity"):
        company = [
            (other, node)
            for other, node in scene.selected(first)
            if all(term.selects(other.namespace, other.labels) for term in rest)
        ]
        domains = {term.key: _values(term.key, company) for term in pod.affinity}
        # The first of some pods that want each other's company has to start somewhere.
        is_first = not any(domains.values()) and all(
            term.selects(pod.namespace, pod.labels) for term in pod.affinity
        )

    def check(node: Node) -> str | None:
        for key, values in domains.items():
            if key not in node.labels:
                return f"lacks the label {key}, for pod affinity"
            if not is_first and node.labels[key] not in values:
                return f"pod affinity not met in its {key}"
        return None

    return check


def pod_anti_affinity(scene: Scene) -> Check | None:
    domains: dict[str, set[str]] = {}
    for term in scene.pod.anti_affinity:
        with at("podAntiAffinity"):
            domains.setdefault(term.key, set()).update(_values(term.key, scene.selected(term)))
    return _keep_out(domains, "anti-affinity to a pod in its")


def others_anti_affinity(scene: Scene) -> Check | None:
    pod = scene.pod
    domains: dict[str, set[str]] = {}
    guests = [(term, [guest]) for guest in scene.guests for term in guest.anti_affinity]
    for term, owners in (*scene.cluster.neighbours.by_anti_affinity(), *guests):
        if (owner := next(scene.located(owners), None)) is not None:
            with at(f"podAntiAffinity of the pod {printable(owner[0].name)}"):
                if term.selects(pod.namespace, pod.labels):
                    values = _values(term.key, scene.located(owners))
                    domains.setdefault(term.key, set()).update(values)
    return _keep_out(domains, "repelled by the anti-affinity of a pod in its")


def spread(scene: Scene) -> Check | None:
    if not scene.pod.spread:
        return None
    keys = {constraint.term.key for constraint in scene.pod.spread}
    nodes = [node for node in scene.cluster.nodes.values() if keys <= node.labels.keys()]
    full = [(each.term.key, _full_domains(scene, each, nodes)) for each in scene.pod.spread]

    def check(node: Node) -> str | None:
        for key, values in full:
            if key not in node.labels:
                return f"lacks the label {key}, for a spread constraint"
            if node.labels[key] in values:
                return f"would exceed maxSkew over {key}"
        return None

    return check


def _full_domains(scene: Scene, constraint: Spread, nodes: Iterable[Node]) -> set[str]:
    """Those that the pod would put too far ahead of the emptiest."""
    pod, term = scene.pod, constraint.term
    domain_of = {
        node.name: node.labels[term.key]
        for node in nodes
        if (not constraint.honours_affinity or pod.filter.selects(node))
        and (not constraint.honours_taints or all(map(pod.filter.tolerates, node.taints)))
    }
    counts = Counter(dict.fromkeys(domain_of.values(), 0))
    if term.labels:  # here, unlike in affinity, an empty selector counts no pod
        counts.update(
            domain_of[node.name]
            for other, node in scene.selected(term)
            if node.name in domain_of and not other.is_terminating
        )
    least = min(counts.values()) if len(counts) >= constraint.min_domains else 0
    most = least + constraint.max_skew - term.selects(pod.namespace, pod.labels)
    return {value for value, count in counts.items() if count > most}


def _values(key: str, located: Iterable[tuple[Pod, Node]]) -> set[str]:
    return {node.labels[key] for _, node in located if key in node.labels}


def _keep_out(domains: Mapping[str, set[str]], reason: str) -> Check | None:
    def check(node: Node) -> str | None:
        for key, values in domains.items():
            if node.labels.get(key) in values:
                return f"{reason} {key}"
        return None

    return check if any(domains.values()) else None

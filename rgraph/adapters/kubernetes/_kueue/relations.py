"""What the pods of one workload demand of each other. The scheduler's filters judge only one."""

from __future__ import annotations

from collections.abc import Iterable

from rgraph.adapters.kubernetes._filters.candidates import Candidate
from rgraph.adapters.kubernetes._filters.scene import Scene
from rgraph.adapters.kubernetes._objects.affinity import Term
from rgraph.adapters.kubernetes._objects.names import HOSTNAME


def kept_apart(one: Candidate, other: Candidate) -> set[str]:
    """The node labels of which two pods can't share a value."""
    keys = {term.key for term in _selecting(one.anti_affinity, other)}
    keys |= {term.key for term in _selecting(other.anti_affinity, one)}
    if any(port.clashes(taken) for port in one.ports for taken in other.ports):
        keys.add(HOSTNAME)
    return keys


def kept_together(scene: Scene) -> set[str]:
    """The node labels of which all such pods share a value, as they have only each other."""
    pod = scene.pod
    if not pod.affinity or len(_selecting(pod.affinity, pod)) < len(pod.affinity):
        return set()
    keys = {term.key for term in pod.affinity}
    for other, node in scene.selected(pod.affinity[0]):
        is_company = all(term.selects(other.namespace, other.labels) for term in pod.affinity)
        if is_company and not keys.isdisjoint(node.labels):
            return set()
    return keys


def is_spread(pod: Candidate) -> bool:
    """Whether each such pod changes where the next may go."""
    return bool(_selecting((each.term for each in pod.spread), pod))


def are_independent(leader: Candidate, worker: Candidate) -> bool:
    """Whether room is all that ties where the one goes to where the others do."""
    if any(pod.affinity or pod.spread for pod in (leader, worker)):
        return False
    return not (kept_apart(leader, worker) or kept_apart(worker, worker))


def _selecting(terms: Iterable[Term], pod: Candidate) -> list[Term]:
    return [term for term in terms if term.selects(pod.namespace, pod.labels)]

"""What a node's properties say of its pods, for a planner and for a graph that is restored.

Each property is a set of words. A pod's job says only what it uses.
"""

import json
from collections.abc import Iterator
from functools import lru_cache

import msgspec

from rgraph._base.quoting import printable
from rgraph._core import Engine
from rgraph._errors import FormatError
from rgraph.adapters.kubernetes._objects.affinity import Term
from rgraph.adapters.kubernetes._objects.names import POD
from rgraph.adapters.kubernetes._objects.pods import Pod
from rgraph.elastic._values import OVERHEAD

_ANTI_AFFINITY = "kubernetes:anti-affinity"  # each word is JSON: a pod's name, and one of its terms


def marks_of(pod: Pod) -> Iterator[tuple[str, str]]:
    """Each word that a pod puts on its node, after the name of the property."""
    if pod.is_overhead:
        yield OVERHEAD, POD + pod.name
    for term in pod.anti_affinity:
        yield _ANTI_AFFINITY, f"[{_as_word(pod.name)},{_as_word(term)}]"


@lru_cache(maxsize=1024)
def _as_word(value: str | Term) -> str:
    return json.dumps(value, separators=(",", ":"), default=sorted).replace(" ", r"\u0020")


def overhead_in(graph: Engine) -> set[str]:
    """The ids of the jobs."""
    marked = graph.find(property=OVERHEAD)
    return {job for node in marked for job in node.properties[OVERHEAD].split()}


def anti_affinity_in(graph: Engine) -> dict[tuple[str, str], list[Term]]:
    """By the names of the node and the pod."""
    found: dict[tuple[str, str], list[Term]] = {}
    for node in graph.find(property=_ANTI_AFFINITY):
        for word in node.properties[_ANTI_AFFINITY].split():
            try:
                pod, term = msgspec.json.decode(word, type=tuple[str, Term])
            except msgspec.DecodeError as error:
                place = f"the property {_ANTI_AFFINITY} of {printable(node.name)}"
                raise FormatError(f"graph: {place} is malformed: {error}") from None
            found.setdefault((node.name, pod), []).append(term)
    return found

"""A pod that has yet to be placed, read into all that bears on where it may go.

A field that bears on that, and that no filter can obey, is refused here by name.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from rgraph._documents.fields import Fields, as_mapping, mapping_at, mappings_at, text_at
from rgraph._errors import FormatError
from rgraph.adapters.kubernetes._dra.claims import PodClaim, read_pod_claims
from rgraph.adapters.kubernetes._objects.affinity import (
    Spread,
    Term,
    check_spelling,
    read_spread,
    read_terms,
)
from rgraph.adapters.kubernetes._objects.fields import as_segment, labels_at
from rgraph.adapters.kubernetes._objects.pods import Pod, read_priority, read_request
from rgraph.adapters.kubernetes._objects.ports import Port, read_ports
from rgraph.adapters.kubernetes._objects.selectors import Filter, read_filter

_KUEUE_GATES = "kueue.x-k8s.io/"
_AFFINITIES = ("podAffinity", "podAntiAffinity")
# The volumes that the scheduler binds, counts against a node's limit, or keeps two pods from.
_SCHEDULED_VOLUMES = (
    *("persistentVolumeClaim", "ephemeral", "awsElasticBlockStore", "azureDisk", "azureFile"),
    *("cinder", "gcePersistentDisk", "iscsi", "portworxVolume", "rbd", "vsphereVolume"),
)
_GROUPS = ("workloadRef", "schedulingGroup")
_OBEYED = (
    *("affinity", "containers", "hostNetwork", "initContainers", "nodeName", "nodeSelector"),
    *("overhead", "priority", "resourceClaims", "resources", "schedulingGates", "tolerations"),
    *("topologySpreadConstraints", "volumes"),
)
# No filter reads these. Any other field may be misspelt, or be new and bear on placement.
_IRRELEVANT = (
    *("activeDeadlineSeconds", "automountServiceAccountToken", "dnsConfig", "dnsPolicy"),
    *("enableServiceLinks", "ephemeralContainers", "evictionResponders", "hostAliases", "hostIPC"),
    *("hostPID", "hostUsers", "hostname", "hostnameOverride", "imagePullSecrets", "os"),
    *("preemptionPolicy", "priorityClassName", "readinessGates", "restartPolicy"),
    *("runtimeClassName", "schedulerName", "securityContext", "serviceAccount"),
    *("serviceAccountName", "setHostnameAsFQDN", "shareProcessNamespace", "subdomain"),
    "terminationGracePeriodSeconds",
)
_SPEC_KEYS = dict.fromkeys((*_OBEYED, *_GROUPS, *_IRRELEVANT))
_CONTAINER_KEYS = (
    *("name", "resources", "ports", "restartPolicy", "args", "command", "env", "envFrom", "image"),
    *("imagePullPolicy", "lifecycle", "livenessProbe", "readinessProbe", "resizePolicy", "stdin"),
    *("restartPolicyRules", "securityContext", "startupProbe", "stdinOnce", "tty", "workingDir"),
    *("terminationMessagePath", "terminationMessagePolicy", "volumeDevices", "volumeMounts"),
)
_PORT_KEYS = ("containerPort", "hostIP", "hostPort", "name", "protocol")
_RESOURCE_KEYS = ("requests", "limits", "claims")


class Candidate(NamedTuple):
    name: str
    """With its namespace, as a `Pod`'s. A known pod of this name is not in its way."""
    namespace: str
    labels: Mapping[str, str]
    request: dict[str, int]
    filter: Filter
    node_name: str
    ports: tuple[Port, ...]
    affinity: tuple[Term, ...]
    anti_affinity: tuple[Term, ...]
    spread: tuple[Spread, ...]
    claims: tuple[PodClaim, ...]
    priority: int
    gates: tuple[str, ...]
    """The scheduling gates that hold it back."""
    source: Fields
    """The pod or template that it was read from."""

    def bound_to(self, node: str) -> Pod:
        """What it would be on that node, for the pods that come after it to reckon with."""
        return Pod(
            f"{self.namespace}/",
            "",
            None,
            node,
            self.request,
            labels=self.labels,
            ports=self.ports,
            anti_affinity=self.anti_affinity,
        )


def read_candidate(
    pod: object, place: str = "", *, namespace: str = "default", queued: bool = False
) -> Candidate:
    """Read a Pod or a pod template.

    Args:
        pod: It has `spec`, and may have `metadata` and `status`.
        place: Where it was found. Empty, or ending in a dot.
        namespace: Its namespace, unless it names one.
        queued: Whether Kueue is placing it, and so will lift its own scheduling gates.
    """
    fields = as_mapping(pod, place[:-1] or "pod", required=("spec",))
    metadata, about = mapping_at(fields, "metadata", place), place + "metadata."
    namespace = as_segment(metadata.get("namespace") or namespace, about + "namespace")
    name, labels = text_at(metadata, "name", about), labels_at(metadata, "labels", about)
    spec, inside = mapping_at(fields, "spec", place), place + "spec."
    as_mapping(spec, inside[:-1], required=("containers",), known=_SPEC_KEYS)
    _check_containers(spec, inside)
    _refuse_unfollowed(spec, inside)
    affinity = mapping_at(spec, "affinity", inside)
    as_mapping(affinity, inside + "affinity", known=("nodeAffinity", *_AFFINITIES))
    for kind in _AFFINITIES:
        check_spelling(spec, kind, inside)
    gates = [text_at(g, "name", here) for g, here in mappings_at(spec, "schedulingGates", inside)]
    return Candidate(
        f"{namespace}/{name}" if name else "",
        namespace,
        labels,
        read_request(spec, inside, mapping_at(fields, "status", place)),
        read_filter(spec, inside),
        text_at(spec, "nodeName", inside),
        read_ports(spec, inside),
        read_terms(spec, "podAffinity", inside, namespace, labels),
        read_terms(spec, "podAntiAffinity", inside, namespace, labels),
        read_spread(spec, inside, namespace, labels),
        read_pod_claims(spec, inside, mapping_at(fields, "status", place)),
        read_priority(spec, inside),
        tuple(gate for gate in gates if not (queued and gate.startswith(_KUEUE_GATES))),
        fields,
    )


def _check_containers(spec: Fields, place: str) -> None:
    """A misspelt or misplaced key would make a pod seem to need less than it does."""
    containers = mappings_at(spec, "containers", place) + mappings_at(spec, "initContainers", place)
    for container, here in containers:
        as_mapping(container, here[:-1], known=_CONTAINER_KEYS)
        for port, where in mappings_at(container, "ports", here):
            as_mapping(port, where[:-1], known=_PORT_KEYS)
    for owner, here in (*containers, (spec, place)):
        as_mapping(mapping_at(owner, "resources", here), here + "resources", known=_RESOURCE_KEYS)


def _refuse_unfollowed(spec: Fields, place: str) -> None:
    for volume, here in mappings_at(spec, "volumes", place):
        for kind in _SCHEDULED_VOLUMES:
            if volume.get(kind) is not None:
                raise FormatError(
                    f"{here}{kind}: it can limit the pod to some nodes, and volumes are not "
                    "followed; leave it out to ask about the rest"
                )
    for key in _GROUPS:
        if spec.get(key):
            raise FormatError(
                f"{place}{key}: the pod is scheduled with its group, and groups are not followed; "
                "leave it out to ask about the pod alone"
            )

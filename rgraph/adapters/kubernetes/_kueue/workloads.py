"""From a workload of any kind in the table to its pod sets."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rgraph._base.quoting import printable, quote
from rgraph._base.spelling import refuse_near_misses
from rgraph._documents.fields import (
    Fields,
    as_mapping,
    list_at,
    mapping_at,
    mappings_at,
    mismatch,
    text_at,
)
from rgraph._errors import FormatError
from rgraph.adapters.kubernetes._filters.candidates import Candidate, read_candidate
from rgraph.adapters.kubernetes._kueue.kinds import (
    BY_VERSION,
    KINDS,
    Exclusion,
    Kind,
    Role,
    count_at,
    find,
)
from rgraph.adapters.kubernetes._kueue.relations import is_spread
from rgraph.adapters.kubernetes._kueue.topologies import (
    Topology,
    on_fit_cubes,
    read_annotations,
    read_topology_request,
    with_tpu_slice,
)
from rgraph.adapters.kubernetes._objects.affinity import Term, read_terms
from rgraph.adapters.kubernetes._objects.fields import as_segment, labels_at

MAX_POD_SETS = 1000
_MAX_SPREAD = 1000  # pods, each of which is a search of its own

_TOP = ("apiVersion", "kind", "metadata", "spec", "status")
_METADATA = ("name", "namespace", "labels", "annotations")
_MAX_SECONDS = "kueue.x-k8s.io/max-exec-time-seconds"
_MIN_PARALLELISM = "kueue.x-k8s.io/job-min-parallelism"
_UNFOLLOWED_ANNOTATIONS = (
    "alpha.jobset.sigs.k8s.io/node-selector",
    "leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology",
    "kueue.x-k8s.io/pod-group-total-count",
)
# Controllers give these labels a value for each pod, or for each job of a pod set.
_OF_EACH_POD = ("-completion-index", "/pod-index", "/pod-name", "/replica-index", "/worker-index")
_OF_EACH_JOB = ("/job-index", "/job-key", "job-name", "/job-global-index")


class PodSet(NamedTuple):
    name: str
    pods: int
    pod: Candidate
    topology: Topology
    least: int
    """The fewest pods that it will start with."""
    job_size: int
    """How many pods each of its jobs has."""
    exclusive: Term | None
    """Each job lies in one domain of this term's key, with no other pod that the term selects."""
    duration: int
    """The most seconds that it runs, or 0."""
    labels: Fields
    """Those of its template, by which its running pods are known."""


def read_workload(workload: Fields, levels: Sequence[str]) -> list[PodSet]:
    if (name := text_at(workload, "kind", "")) not in KINDS:
        raise mismatch("kind", f"one of {', '.join(KINDS)}", name)
    kind = BY_VERSION.get((name, text_at(workload, "apiVersion", "")), KINDS[name])
    as_mapping(workload, "workload", required=("spec",), known=_TOP)
    if name != "Pod" and read_annotations(workload, "", 0, levels) != Topology():
        is_job = name == "Job"
        if (
            not is_job
            or read_annotations(*next(find(workload, "spec.template")), 0, levels) == Topology()
        ):
            where = "spec.template" if is_job else "each pod template"
            raise FormatError(f"metadata: topology annotations belong in {where}")
    workload = {**workload, "spec": kind.complete(mapping_at(workload, "spec", ""))}
    for path, keys in kind.keys.items():
        for fields, place in find(workload, path):
            as_mapping(fields, place[:-1], known=keys.split())
            if fields.get("volumeClaimTemplates") or fields.get("volumeClaimPolicies"):
                raise FormatError(
                    f"{place[:-1]}: its volumeClaimTemplates or volumeClaimPolicies can limit the "
                    "pods to some nodes, and volumes are not followed; leave them out"
                )
    copies = count_at(workload["spec"], kind.copies, "spec.") if kind.copies else 1
    if copies > MAX_POD_SETS:
        raise mismatch(f"spec.{kind.copies}", f"at most {MAX_POD_SETS}", copies)
    reader = _Reader(workload, kind, levels)
    pod_sets = [each for copy in range(copies) for each in reader.pod_sets(copy, copies)]
    if copies and not pod_sets:
        raise FormatError(f"spec: the {name} has no pod sets")
    return pod_sets


class _Reader:
    def __init__(self, workload: Fields, kind: Kind, levels: Sequence[str]) -> None:
        self.workload, self.kind, self.levels = workload, kind, levels
        metadata = mapping_at(workload, "metadata", "")
        self.name = as_segment(metadata.get("name") or "", "metadata.name")
        self.namespace = as_segment(metadata.get("namespace") or "default", "metadata.namespace")
        self.annotations = _metadata(workload, "", "annotations")
        self.status = mapping_at(workload, "status", "")
        self.uneven = _OF_EACH_POD + kind.uneven(workload["spec"])
        limits = [_number_at(_metadata(workload, "", "labels"), _MAX_SECONDS, "metadata.labels.")]
        path, _, key = kind.deadline.rpartition(".")
        limits += [count_at(fields, key, here, 0) for fields, here in find(workload, path)]
        self.duration = min(filter(None, limits), default=0)

    def pod_sets(self, copy: int, copies: int) -> list[PodSet]:
        found = [each for role in self.kind.roles for each in self._of_role(role, copy)]
        if not self.kind.copies:
            return found
        if len(found) == 1:
            found = [found[0]._replace(name="main")]
        suffix = f"-{copy}" if copies > 1 else ""
        for index, pod_set in enumerate(found):
            # A copy's leader shares its workers' exclusive domain.
            group = pod_set.topology.group or ("group" if pod_set.exclusive and found[1:] else "")
            topology = pod_set.topology._replace(group=group and group + suffix)
            found[index] = pod_set._replace(name=pod_set.name + suffix, topology=topology)
        return found

    def _of_role(self, role: Role, copy: int) -> Iterator[PodSet]:
        for fields, place in find(self.workload, role.path):
            name = (role.name_key and text_at(fields, role.name_key, place)) or role.name
            if not name:
                raise FormatError(f"{place[:-1]}: the key {role.name_key!r} is missing")
            if not (name.isprintable() and len(name) <= 63):
                raise mismatch("a pod set's name", "1 to 63 printable characters", name)
            jobs, size = role.counting(fields, place)
            labels = {
                label: value.format(job=self.name, set=name, copy=copy)
                for label, value in role.labels.items()
            }
            for template, inside in find(fields, role.template, place):
                pods = max(jobs * size - self._reclaimable(name), 0)
                pod = self._pod(template, inside, name, labels, role.port)
                _refuse_own_labels(template, inside, self.uneven + _OF_EACH_JOB * (jobs > 1))
                topology = self._topology(fields, place, template, inside, pods)
                topology = with_tpu_slice(topology, template, inside, size, self.levels)
                if is_spread(pod):
                    _check_spread(inside, topology, pods)
                least = count_at(fields, "minCount", place, 0) or _number_at(
                    self.annotations, _MIN_PARALLELISM, "metadata.annotations."
                )
                exclusive = self._exclusive(fields, place, template, inside, pod)
                if exclusive and topology.layers and size % topology.layers[0].size:
                    raise FormatError(f"{inside}metadata: a slice would span two exclusive jobs")
                least = min(least or pods, pods)
                own = _metadata(template, inside, "labels")
                yield PodSet(name, pods, pod, topology, least, size, exclusive, self.duration, own)

    def _reclaimable(self, name: str) -> int:
        """Pods that had finished when a Workload was evicted, and so aren't placed again."""
        entries = mappings_at(self.status, "reclaimablePods", "status.")
        return sum(
            count_at(entry, "count", place, 0)
            for entry, place in entries
            if entry.get("name") == name and not self.status.get("admission")
        )

    def _pod(
        self,
        template: Fields,
        place: str,
        name: str,
        labels: Mapping[str, str],
        port: Fields | None,
    ) -> Candidate:
        """The template with what its controller, Kueue and Kueue's admission checks would add."""
        as_mapping(template, place[:-1] or "workload", required=("spec",), known=_TOP)
        spec, inside = dict(mapping_at(template, "spec", place)), place + "spec."
        labels = {**_metadata(template, place, "labels"), **labels}
        if port and spec.get("hostNetwork"):  # only then does it take a port of the node's
            spec["containers"] = _with_port(spec, port, inside)
        if resources := mapping_at(spec, "resources", inside):
            limits, requests = (
                mapping_at(resources, key, inside + "resources.") for key in ("limits", "requests")
            )
            spec["resources"] = {**resources, "requests": {**limits, **requests}}
        for update, here in self._updates(name):
            selector = labels_at(spec, "nodeSelector", inside)
            for key, value in labels_at(update, "nodeSelector", here).items():
                if selector.setdefault(key, value) != value:
                    raise FormatError(f"{here}nodeSelector: the pod set has another {quote(key)}")
            tolerations = (
                *list_at(spec, "tolerations", inside),
                *list_at(update, "tolerations", here),
            )
            spec |= {"nodeSelector": selector, "tolerations": tolerations}
            labels |= labels_at(update, "labels", here)
        whole = {"metadata": {"labels": labels}, "spec": spec}
        pod = read_candidate(whole, place, namespace=self.namespace, queued=True)
        annotations = _metadata(template, place, "annotations")
        return pod._replace(filter=on_fit_cubes(pod.filter, annotations))

    def _updates(self, name: str) -> Iterator[tuple[Fields, str]]:
        for check, place in mappings_at(self.status, "admissionChecks", "status."):
            for update, here in mappings_at(check, "podSetUpdates", place):
                if check.get("state") == "Ready" and update.get("name") == name:
                    yield update, here

    def _topology(
        self, fields: Fields, place: str, template: Fields, inside: str, pods: int
    ) -> Topology:
        pods = pods if self.kind.is_gang else 1
        if request := mapping_at(fields, "topologyRequest", place):
            return read_topology_request(request, f"{place}topologyRequest", pods, self.levels)
        topology = read_annotations(template, inside, pods, self.levels)
        for job, here in _job_templates(fields, place, inside):
            if topology == Topology() != read_annotations(job, here, 0, self.levels):
                raise FormatError(f"{here}metadata: topology annotations belong in {inside[:-1]}")
        return topology if self.kind.is_gang else Topology()

    def _exclusive(
        self, fields: Fields, place: str, template: Fields, inside: str, pod: Candidate
    ) -> Term | None:
        """The innermost annotation holds."""
        key, exclusion = "", self.kind.exclusion
        owners = (self.workload, ""), *_job_templates(fields, place, inside), (template, inside)
        for owner, here in owners:
            annotations, here = _metadata(owner, here, "annotations"), here + "metadata.annotations"
            for name in _UNFOLLOWED_ANNOTATIONS:
                if annotations.get(name, "1") != "1":
                    raise FormatError(f"{here}: {name} bears on placement, and is not followed")
            if exclusion:
                refuse_near_misses(annotations, [exclusion.annotation], here, typos=True)
                key = text_at(annotations, exclusion.annotation, here + ".") or key
        return _keeping_out(exclusion, key, pod) if exclusion and key else None


def _with_port(spec: Fields, port: Fields, place: str) -> list[Fields]:
    listed = [each for each, _ in find(spec, "containers[].ports[]", place)]
    containers = [each for each, _ in mappings_at(spec, "containers", place)]
    is_listed = any(each.get("name") == port["name"] for each in listed)
    return containers if is_listed else [*containers, {"ports": [port]}]


def _job_templates(fields: Fields, place: str, inside: str) -> list[tuple[Fields, str]]:
    """A JobSet has a Job's template around each pod's."""
    return (
        list(find(fields, "template", place)) if inside.endswith("template.spec.template.") else []
    )


def _keeping_out(exclusion: Exclusion, key: str, pod: Candidate) -> Term:
    selector = {"matchExpressions": [{"key": exclusion.label, "operator": "Exists"}]}
    term = {"topologyKey": key, "labelSelector": selector}
    term |= {"namespaceSelector": {}} if exclusion.everywhere else {}
    rule = {"requiredDuringSchedulingIgnoredDuringExecution": [term]}
    spec = {"affinity": {"podAntiAffinity": rule}}
    return read_terms(spec, "podAntiAffinity", "", pod.namespace, pod.labels)[0]


def _metadata(owner: Fields, place: str, key: str) -> Fields:
    metadata = mapping_at(owner, "metadata", place)
    refuse_near_misses(metadata, _METADATA, place + "metadata", typos=True)
    return mapping_at(metadata, key, place + "metadata.")


def _number_at(texts: Fields, key: str, place: str) -> int:
    """In a label or an annotation. 0 if there is none."""
    text = text_at(texts, key, place) or "0"
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise mismatch(place + key, "a number", text)
    return int(text)


def _refuse_own_labels(template: Fields, place: str, endings: tuple[str, ...]) -> None:
    """All the pods of a set are taken to be alike, so no rule may tell them apart."""
    spec = template["spec"]
    affinity = mapping_at(spec, "affinity", place)
    terms = [
        found
        for kind in ("podAffinity", "podAntiAffinity")
        for found in find(affinity, f"{kind}?.requiredDuringSchedulingIgnoredDuringExecution[]")
    ]
    spread = find(spec, "topologySpreadConstraints[]")
    terms += [each for each in spread if each[0].get("whenUnsatisfiable") != "ScheduleAnyway"]
    for term, here in terms:
        selector = mapping_at(term, "labelSelector", here)
        keys = [*mapping_at(selector, "matchLabels", here), *list_at(term, "matchLabelKeys", here)]
        keys += [test.get("key") for test, _ in mappings_at(selector, "matchExpressions", here)]
        for key in (*keys, *list_at(term, "mismatchLabelKeys", here)):
            if str(key).endswith(endings):
                raise FormatError(
                    f"{place}spec: a rule about other pods uses the label {printable(str(key))}, "
                    "which differs within the pod set, and that is not followed"
                )


def _check_spread(place: str, topology: Topology, pods: int) -> None:
    if topology.layers or pods > _MAX_SPREAD:
        raise FormatError(
            f"{place}spec.topologySpreadConstraints: they are followed for at most {_MAX_SPREAD} "
            "pods, with no slices"
        )

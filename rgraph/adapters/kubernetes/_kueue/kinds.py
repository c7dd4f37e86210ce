"""The kinds of workload: where each keeps its pod templates, and how many pods it makes of them.

A path is keys with dots between them. `[]` after a key stands for each item of that list, and `?`
says that it may be missing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, TypeAlias

from rgraph._documents.fields import (
    Fields,
    as_choice,
    as_mapping,
    list_at,
    mapping_at,
    mappings_at,
    mismatch,
)
from rgraph._errors import FormatError

Counting: TypeAlias = Callable[[Fields, str], tuple[int, int]]
"""From a role's fields and their place to how many jobs it has, and how many pods each job."""


class Role(NamedTuple):
    """Where some pod sets are."""

    path: str
    counting: Counting
    name: str = "main"
    name_key: str = ""
    """The key that has a pod set's name, in place of `name`."""
    template: str = "template"
    labels: Mapping[str, str] = {}
    """What the controller adds to each pod. `{job}` is the workload's name, `{set}` the set's."""
    port: Fields | None = None
    """The controller adds this unless the pod has one of its name."""


class Exclusion(NamedTuple):
    """How a kind gives each job a domain to itself."""

    annotation: str
    """Its value is the node label that makes the domains."""
    label: str
    """The pods that are kept out have this."""
    everywhere: bool
    """Even those of other namespaces."""


class Kind(NamedTuple):
    roles: tuple[Role, ...]
    keys: Mapping[str, str]
    """By path, all the keys that may be there. Any other is misspelt, or may bear on placement."""
    deadline: str = ""
    """The path of the most seconds that it may run."""
    copies: str = ""
    """The key in `spec` that says how many times over the roles are placed."""
    is_gang: bool = True
    """If not, Kueue admits each pod by itself, so no topology binds them together."""
    exclusion: Exclusion | None = None
    complete: Callable[[Fields], Fields] = lambda spec: spec
    """Adds to `spec` what the kind's operator would."""
    uneven: Callable[[Fields], tuple[str, ...]] = lambda spec: ()
    """From `spec`, the labels that only the first pod of some pod set gets."""


def find(fields: Fields, path: str, place: str = "") -> Iterator[tuple[Fields, str]]:
    """The mappings at a path, each with its place."""
    step, _, rest = path.partition(".")
    key = step.rstrip("[]?")
    if not step:
        yield fields, place
    elif step.endswith("[]"):
        for item, here in mappings_at(fields, key, place):
            yield from find(item, rest, here)
    elif fields.get(key) is not None or not step.endswith("?"):
        yield from find(as_mapping(fields.get(key), place + key), rest, f"{place}{key}.")


def count_at(parent: Fields, key: str, place: str, default: int = 1) -> int:
    value = parent.get(key)
    if value is None:
        return default
    if type(value) is not int or not 0 <= value < 2**31:
        raise mismatch(place + key, "a count", value)
    return value


def _one(fields: Fields, place: str) -> tuple[int, int]:
    return 1, 1


def _counted(key: str) -> Counting:
    return lambda fields, place: (1, count_at(fields, key, place))


def _parallel(spec: Fields, place: str) -> tuple[int, int]:
    parallelism = count_at(spec, "parallelism", place)
    return 1, min(parallelism, count_at(spec, "completions", place, parallelism))


def _replicated(entry: Fields, place: str) -> tuple[int, int]:
    _, pods = _parallel(*next(find(entry, "template.spec", place)))
    return count_at(entry, "replicas", place), pods


def _leaders(group: Fields, place: str) -> tuple[int, int]:
    return 1, min(count_at(group, "size", place), 1)


def _followers(group: Fields, place: str) -> tuple[int, int]:
    leaders = group.get("leaderTemplate") is not None
    return 1, max(count_at(group, "size", place) - leaders, 0)


def _ray_workers(group: Fields, place: str) -> tuple[int, int]:
    """KubeRay keeps `replicas` within its bounds, and makes no pods for a suspended group."""
    least = count_at(group, "minReplicas", place, 0)
    replicas = max(count_at(group, "replicas", place, 0), least)
    replicas = min(replicas, count_at(group, "maxReplicas", place, replicas))
    return 0 if group.get("suspend") else replicas, max(count_at(group, "numOfHosts", place), 1)


_SUBMITTER = {"name": "submitter", "resources": {"requests": {"cpu": "500m", "memory": "200Mi"}}}
_AUTOSCALER = {"requests": {"cpu": "500m", "memory": "512Mi"}}
_SUBMISSION_MODES = ("K8sJobMode", "HTTPMode", "InteractiveMode", "SidecarMode")


def _beside_head(cluster: Fields, container: Fields, place: str) -> Fields:
    paths = "headGroupSpec", "headGroupSpec.template", "headGroupSpec.template.spec"
    (head, _), (template, _), (spec, here) = (next(find(cluster, path, place)) for path in paths)
    spec = {**spec, "containers": [*list_at(spec, "containers", here), container]}
    return {**cluster, "headGroupSpec": {**head, "template": {**template, "spec": spec}}}


def _with_autoscaler(cluster: Fields, place: str = "spec.") -> Fields:
    if not cluster.get("enableInTreeAutoscaling"):
        return cluster
    resources = mapping_at(cluster, "autoscalerOptions", place).get("resources") or _AUTOSCALER
    return _beside_head(cluster, {"name": "autoscaler", "resources": resources}, place)


def _complete_ray_service(spec: Fields) -> Fields:
    cluster = _with_autoscaler(*next(find(spec, "rayClusterConfig", "spec.")))
    return {**spec, "rayClusterConfig": cluster}


def _complete_ray_job(spec: Fields) -> Fields:
    """Something must submit the entrypoint: by default, a pod of its own."""
    if spec.get("clusterSelector"):
        raise FormatError("spec.clusterSelector: the job runs on a RayCluster that is placed apart")
    cluster, place = next(find(spec, "rayClusterSpec", "spec."))
    cluster, submitter = _with_autoscaler(cluster, place), spec.get("submitterPodTemplate")
    mode = spec.get("submissionMode") or ((submitter or spec.get("entrypoint")) and "K8sJobMode")
    if mode and as_choice(mode, _SUBMISSION_MODES, "spec.submissionMode") == "SidecarMode":
        cluster = _beside_head(cluster, _SUBMITTER, place)
    submitter = submitter or {"spec": {"containers": [_SUBMITTER]}}
    submitter = submitter if mode == "K8sJobMode" else None
    return {**spec, "rayClusterSpec": cluster, "submitterPodTemplate": submitter}


def _ray(path: str, cluster: str = "") -> Kind:
    """A kind with a RayCluster's spec at `path`. `cluster` is its name, if that can be known."""
    labels = {"ray.io/is-ray-node": "yes"} | ({"ray.io/cluster": cluster} if cluster else {})
    head = labels | {"ray.io/node-type": "head", "ray.io/group": "headgroup"}
    worker = labels | {"ray.io/node-type": "worker", "ray.io/group": "{set}"}
    roles = (
        Role(f"{path}.headGroupSpec", _one, "head", labels=head),
        Role(f"{path}.workerGroupSpecs[]", _ray_workers, "", "groupName", labels=worker),
    )
    return Kind(
        tuple(role._replace(port={"name": "metrics", "containerPort": 8080}) for role in roles),
        {
            path: """headGroupSpec workerGroupSpecs rayVersion enableInTreeAutoscaling suspend
                autoscalerOptions headServiceAnnotations gcsFaultToleranceOptions managedBy
                upgradeStrategy authOptions historyServerOptions networkPolicy tlsOptions""",
            f"{path}.headGroupSpec": """template rayStartParams serviceType headService replicas
                enableIngress ingressOptions resources labels""",
            f"{path}.workerGroupSpecs[]": """groupName replicas numOfHosts template minReplicas
                maxReplicas rayStartParams scaleStrategy suspend idleTimeoutSeconds priority
                resources labels""",
        },
        complete=_with_autoscaler,
    )


def _kubeflow(
    key: str,
    replica_types: str,
    others: str,
    operator: str,
    port: tuple[str, int] | None = None,
    *,
    promotes: bool = False,
) -> Kind:
    """The replica types are in the order that Kueue places them.

    An operator that `promotes` gives the master's role to the first worker, if no other pod has it.
    """
    types, role_label = replica_types.split(), _KUBEFLOW + "job-role"
    masters = [type for type in types if type in ("Chief", "Launcher", "Master")]
    labels = {_KUBEFLOW + "job-name": "{job}", _KUBEFLOW + "operator-name": operator}
    labels[role_label if operator == _MPI_OPERATOR else _KUBEFLOW + "replica-type"] = "{set}"
    roles = tuple(
        Role(
            f"spec.{key}.{type}?",
            _counted("replicas"),
            type.lower(),
            labels=({role_label: "master"} if type in masters else {}) | labels,
            port=port and {"name": port[0], "containerPort": port[1]},
        )
        for type in types
    )

    def uneven(spec: Fields) -> tuple[str, ...]:
        has_master = any(spec[key].get(type) is not None for type in masters)
        return (role_label,) if promotes and not has_master else ()

    keys = {"spec": f"{key} runPolicy {others}", f"spec.{key}": replica_types}
    keys |= {role.path: "replicas template restartPolicy" for role in roles}
    return Kind(roles, keys, "spec.runPolicy?.activeDeadlineSeconds", uneven=uneven)


def _mpi(operator: str) -> Kind:
    others = """slotsPerWorker runLauncherAsWorker sshAuthMountPath launcherCreationPolicy
        mpiImplementation mainContainer cleanPodPolicy"""
    return _kubeflow("mpiReplicaSpecs", "Launcher Worker", others, operator)


def _replicas(others: str, *, is_gang: bool) -> Kind:
    keys = {"spec": f"replicas template selector minReadySeconds {others}"}
    return Kind((Role("spec", _counted("replicas")),), keys, is_gang=is_gang)


_KUBEFLOW, _MPI_OPERATOR = "training.kubeflow.org/", "mpi-operator"
_JOB = """parallelism completions template activeDeadlineSeconds backoffLimit backoffLimitPerIndex
    completionMode managedBy manualSelector maxFailedIndexes podFailurePolicy podReplacementPolicy
    selector successPolicy suspend ttlSecondsAfterFinished"""
_JOB_LABELS = {"job-name": "{job}", "batch.kubernetes.io/job-name": "{job}"}
_JOB_KEY, _GROUP_KEY = "jobset.sigs.k8s.io/job-key", "leaderworkerset.sigs.k8s.io/group-key"
_JOB_SET_LABELS = {
    "jobset.sigs.k8s.io/jobset-name": "{job}",
    "jobset.sigs.k8s.io/replicatedjob-name": "{set}",
    _JOB_KEY: "{job}-{set}",
    **dict.fromkeys(_JOB_LABELS, "{job}-{set}-0"),
}
_GROUP = "spec.leaderWorkerTemplate"
_GROUP_LABELS = {
    "leaderworkerset.sigs.k8s.io/name": "{job}",
    "leaderworkerset.sigs.k8s.io/group-index": "{copy}",
    _GROUP_KEY: "{job}-{copy}",
}
_RAY_JOB, _RAY_SERVICE = _ray("spec.rayClusterSpec"), _ray("spec.rayClusterConfig")

KINDS = {
    "Workload": Kind(
        (Role("spec.podSets[]", _counted("count"), name_key="name"),),
        {
            "spec": """podSets queueName priority priorityClassRef priorityClassName active
                priorityClassSource maximumExecutionTimeSeconds preemptionGates""",
            "spec.podSets[]": "name count minCount template topologyRequest",
        },
        "spec.maximumExecutionTimeSeconds",
    ),
    "Job": Kind(
        (Role("spec", _parallel, labels=_JOB_LABELS),), {"spec": _JOB}, "spec.activeDeadlineSeconds"
    ),
    "CronJob": Kind(
        (Role("spec.jobTemplate.spec", _parallel),),
        {
            "spec": """jobTemplate schedule timeZone concurrencyPolicy startingDeadlineSeconds
                suspend successfulJobsHistoryLimit failedJobsHistoryLimit""",
            "spec.jobTemplate": "apiVersion kind metadata spec",
            "spec.jobTemplate.spec": _JOB,
        },
        "spec.jobTemplate.spec.activeDeadlineSeconds",
    ),
    "JobSet": Kind(
        (
            Role(
                "spec.replicatedJobs[]",
                _replicated,
                "",
                "name",
                "template.spec.template",
                _JOB_SET_LABELS,
            ),
        ),
        {
            "spec": """replicatedJobs network successPolicy failurePolicy startupPolicy suspend
                coordinator managedBy ttlSecondsAfterFinished volumeClaimPolicies""",
            "spec.replicatedJobs[]": "name replicas template groupName dependsOn",
            "spec.replicatedJobs[].template": "apiVersion kind metadata spec",
            "spec.replicatedJobs[].template.spec": _JOB,
        },
        exclusion=Exclusion("alpha.jobset.sigs.k8s.io/exclusive-topology", _JOB_KEY, True),
    ),
    "LeaderWorkerSet": Kind(
        (
            Role(_GROUP, _leaders, "leader", template="leaderTemplate?", labels=_GROUP_LABELS),
            Role(_GROUP, _followers, "worker", template="workerTemplate", labels=_GROUP_LABELS),
        ),
        {
            "spec": "replicas leaderWorkerTemplate rolloutStrategy startupPolicy networkConfig",
            _GROUP: """size leaderTemplate workerTemplate restartPolicy subGroupPolicy
                volumeClaimTemplates persistentVolumeClaimRetentionPolicy""",
        },
        copies="replicas",
        exclusion=Exclusion("leaderworkerset.sigs.k8s.io/exclusive-topology", _GROUP_KEY, False),
    ),
    "PyTorchJob": _kubeflow(
        "pytorchReplicaSpecs",
        "Master Worker",
        "elasticPolicy nprocPerNode",
        "pytorchjob-controller",
        ("pytorchjob-port", 23456),
        promotes=True,
    ),
    "MPIJob": _mpi(_MPI_OPERATOR),
    "TFJob": _kubeflow(
        "tfReplicaSpecs",
        "Chief Master PS Worker Evaluator",
        "successPolicy enableDynamicWorker",
        "tfjob-controller",
        ("tfjob-port", 2222),
        promotes=True,
    ),
    "JAXJob": _kubeflow(
        "jaxReplicaSpecs", "Worker", "", "jaxjob-controller", ("jaxjob-port", 6666), promotes=True
    ),
    "PaddleJob": _kubeflow(
        "paddleReplicaSpecs",
        "Master Worker",
        "elasticPolicy",
        "paddlejob-controller",
        ("master", 36543),
    ),
    "XGBoostJob": _kubeflow(
        "xgbReplicaSpecs", "Master Worker", "", "xgboostjob-controller", ("xgboostjob-port", 9999)
    ),
    "RayCluster": _ray("spec", "{job}"),
    "RayJob": Kind(
        (*_RAY_JOB.roles, Role("spec", _one, "submitter", template="submitterPodTemplate?")),
        {
            "spec": """rayClusterSpec entrypoint submissionMode submitterPodTemplate submitterConfig
                activeDeadlineSeconds backoffLimit clusterSelector deletionStrategy deletionPolicy
                entrypointNumCpus entrypointNumGpus entrypointResources jobId managedBy metadata
                preRunningDeadlineSeconds runtimeEnv runtimeEnvYAML shutdownAfterJobFinishes
                suspend ttlSecondsAfterFinished""",
            **_RAY_JOB.keys,
        },
        complete=_complete_ray_job,
    ),
    "RayService": _RAY_SERVICE._replace(complete=_complete_ray_service),
    "Deployment": _replicas(
        "strategy paused revisionHistoryLimit progressDeadlineSeconds", is_gang=False
    ),
    "ReplicaSet": _replicas("", is_gang=False),
    "StatefulSet": _replicas(
        """serviceName podManagementPolicy updateStrategy revisionHistoryLimit ordinals
            volumeClaimTemplates persistentVolumeClaimRetentionPolicy""",
        is_gang=True,
    ),
    "Pod": Kind((Role("", _one, template=""),), {}, "spec.activeDeadlineSeconds"),
}

BY_VERSION = {("MPIJob", "kubeflow.org/v1"): _mpi("mpijob-controller")}
"""The kinds that have another controller in one `apiVersion`."""

UNPLACED = ("AppWrapper", "DaemonSet", "ReplicationController", "SparkApplication", "TrainJob")
"""These make pods too, so a manifest that has one can't be placed as if it hadn't."""

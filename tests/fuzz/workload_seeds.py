"""Manifests of the kinds of workload, whose pods have rules about other pods."""

from functools import cache

from support import dra
from support.kubernetes_objects import HOSTNAME, RACK, following, listing, node, pod

from fuzz.source_seeds import LEVELS, stream


@cache
def cluster():
    places = enumerate(["b1/r1", "b1/r1", "b1/r2", "b2/r3"], 1)
    nodes = [node(f"n{n}", at, labels={HOSTNAME: f"n{n}"}) for n, at in places]
    return following(*nodes, dra.offer("n1"), dra.device_class(), levels=LEVELS)


def _template(annotations=(), **spec):
    metadata = {"labels": {"app": "x"}, "annotations": dict(annotations)}
    return {"metadata": metadata, "spec": pod("", requests={"cpu": "1"}, **spec)["spec"]}


def _manifest(kind, annotations=(), **spec):
    metadata = {"name": "w", "namespace": "team", "annotations": dict(annotations)}
    return {"kind": kind, "metadata": metadata, "spec": spec}


_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_OURS = {"labelSelector": {"matchLabels": {"app": "x"}}, "matchLabelKeys": ["app"]}
_THEIRS = {
    "topologyKey": HOSTNAME,
    "labelSelector": {"matchExpressions": [{"key": "app", "operator": "In", "values": ["y"]}]},
    "mismatchLabelKeys": ["app"],
    "namespaces": ["team"],
    "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "lab"}},
}
_APART = {"podAntiAffinity": {_REQUIRED: [_THEIRS]}}
_SPREAD = _OURS | {
    "topologyKey": RACK,
    "maxSkew": 1,
    "minDomains": 2,
    "whenUnsatisfiable": "DoNotSchedule",
    "nodeTaintsPolicy": "Honor",
}
_SOCIABLE = _template(
    affinity=_APART | {"podAffinity": {_REQUIRED: [_OURS | {"topologyKey": RACK}]}}
)
_SPREADING = _template(topologySpreadConstraints=[_SPREAD], priority=1)
_LISTENING = _template(hostNetwork=True, tolerations=[{"key": "k", "operator": "Gt", "value": "1"}])
_LISTENING["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "protocol": "UDP"}]
_RESIDENT = pod("p", "n2", affinity=_APART, hostNetwork=True)
_RESIDENT["metadata"]["labels"] = {"app": "y"}
_RESIDENT["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostIP": "192.0.2.1"}]

_TWO = {"replicas": 2, "template": _SOCIABLE}
_JOB = {"parallelism": 2, "activeDeadlineSeconds": 60, "template": _template()}
_RAY = {
    "enableInTreeAutoscaling": True,
    "headGroupSpec": {"template": _LISTENING},
    "workerGroupSpecs": [{"groupName": "g", "numOfHosts": 1, "maxReplicas": 3, **_TWO}],
}
_IN_A_RACK = {"kueue.x-k8s.io/podset-required-topology": RACK}
MANIFESTS = [
    stream(_RESIDENT, manifest)
    for manifest in (
        {"kind": "Pod", **_SOCIABLE},
        _manifest("Deployment", replicas=3, template=_SPREADING),
        _manifest(
            "CronJob", {"kueue.x-k8s.io/job-min-parallelism": "1"}, jobTemplate={"spec": _JOB}
        ),
        _manifest(
            "JobSet",
            {"alpha.jobset.sigs.k8s.io/exclusive-topology": RACK},
            replicatedJobs=[{"name": "j", "replicas": 2, "template": {"spec": _JOB}}],
        ),
        _manifest(
            "LeaderWorkerSet",
            {"leaderworkerset.sigs.k8s.io/exclusive-topology": RACK},
            replicas=2,
            leaderWorkerTemplate={
                "size": 2,
                "leaderTemplate": _LISTENING,
                "workerTemplate": _template(_IN_A_RACK),
            },
        ),
        _manifest(
            "PyTorchJob",
            pytorchReplicaSpecs={"Master": {"template": _LISTENING}, "Worker": _TWO},
            runPolicy={"activeDeadlineSeconds": 60},
        ),
        _manifest("MPIJob", mpiReplicaSpecs={"Worker": _TWO}) | {"apiVersion": "kubeflow.org/v1"},
        _manifest("RayJob", rayClusterSpec=_RAY, entrypoint="x", submissionMode="SidecarMode"),
        _manifest("RayService", rayClusterConfig=_RAY),
        listing(
            "List",
            [
                dra.template(dra.want()),
                _manifest("StatefulSet", replicas=2, template={"spec": dra.claimant()["spec"]}),
                _manifest("Job", **_JOB),
            ],
        ),
    )
]

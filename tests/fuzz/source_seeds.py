"""Small inputs for `source_targets.py`, which between them have every field that is read."""

import json
from fractions import Fraction
from functools import cache
from pathlib import Path

from support import dra
from support.kubernetes_objects import BLOCK, HOSTNAME, RACK, event, following, listing, node, pod

import rgraph

DATA = Path(__file__).parents[1] / "data"


def stream(*values):
    return "\n".join(map(json.dumps, values))


# Flux


def r(ranks, cores="0-3", **more):
    lite = [{"rank": ranks, "children": {"core": cores, "gpu": "0"}}]
    return {"version": 1, "execution": {"R_lite": lite, "nodelist": [f"elm[{ranks}]"], **more}}


_TOPOLOGY = rgraph.generate("rack/node=2/socket/[core=2;gpu]", ranks="3-4", hosts="elm[3-4]")
ACQUIRE = [
    *((DATA / "acquire" / f"{name}.jsonl").read_text() for name in ("configured", "discovered")),
    stream(
        {"resources": r("3-5", expiration=90), "up": "3-5"},
        {"property-add": {"big": "3"}, "property-remove": {"ssd": "4"}, "expiration": 50},
        {"resources": r("3-4", "0-1") | {"scheduling": _TOPOLOGY.to_jgf()}, "up": "3"},
        {"resources": r("4-6", properties={"ssd": "4"}), "down": "4", "shrink": "6"},
    ),
]

_SLOT = {"type": "slot", "count": 1, "label": "task", "with": [{"type": "core", "count": 2}]}
_JOBSPEC = {
    "version": 1,
    "resources": [{"type": "node", "count": 2, "exclusive": True, "with": [_SLOT]}],
    "tasks": [{"command": ["true"], "slot": "task", "count": {"per_slot": 1}}],
    "attributes": {"system": {"duration": 60, "constraints": {"not": [{"ranks": ["9"]}]}}},
}
FLUX = [
    stream(
        f"queue-policy={policy} match-policy=low plan-depth=2 log-level=debug",
        ["acquire", {"resources": r("3-6", expiration=5000), "up": "3-6"}],
        ["marks", {"version": 1, "marks": [["/cluster0/elm3/gpu0", 3, "hot"]]}],
        ["hello", r("3-4", "0-1", starttime=900, expiration=1100)],
        *[["alloc", _JOBSPEC]] * 2,
        ["expiration", 1200],
        ["free", r("3", "0-1")],
        ["down", "elm[5-6]"],
        ["reason", "power work"],
        ["up", "/cluster0/*"],
        ["acquire", {"down": "5", "shrink": "6", "expiration": 4000}],
    )
    for policy in ("easy", "conservative")
]
STATUSES = stream(
    {"all": r("3-6", properties={"big": "3"}), "down": r("6"), "allocated": None},
    {"all": r("4-7"), "down": r("5"), "allocated": r("4", "0"), "marked": r("5", "1")},
)

# Kubernetes

LEVELS = BLOCK, RACK, HOSTNAME
SUFFIXES = {
    **{suffix: Fraction(1000) ** (n - 3) for n, suffix in enumerate("num kMGTPE") if n != 3},
    **{f"{letter}i": 1024 ** (n + 1) for n, letter in enumerate("KMGTPE")},
}
_TAINT = {"key": "gpu", "value": "yes", "effect": "NoSchedule"}
_RESOURCES = {"requests": {"cpu": "500m"}, "limits": {"cpu": 1, "memory": "1Gi"}}
_NODES = [
    node("n1", labels={HOSTNAME: "n1", "topology.kubernetes.io/zone": "z"}, taints=[_TAINT]),
    node("n2", "b2/", ready=False, unschedulable=True),
]
_SIDECAR = {"name": "side", "restartPolicy": "Always", "resources": _RESOURCES}
_RESIZED = pod("q", "n2", initContainers=[_SIDECAR, {"name": "init"}], overhead={"cpu": "1"})
_RESIZED["spec"]["resources"] = _RESOURCES
_RESIZED["status"] |= {
    "conditions": [{"type": "PodResizePending", "reason": "Infeasible"}],
    "containerStatuses": [{"name": "main", "resources": _RESOURCES, "allocatedResources": {}}],
}
_PODS = [pod("p", "n1", {"cpu": "1", "nvidia.com/gpu": 1}), _RESIZED]
_COUNTERS = {"counters": {"n": {"value": "1"}}}
_POLICY = {"default": "1Gi", "validRange": {"min": "1Gi", "max": "4Gi", "step": "1Gi"}}
_SHARED = dra.device("gpu-0", model="x", root=0) | {
    "allowMultipleAllocations": True,
    "capacity": {"memory": {"value": "8Gi", "requestPolicy": _POLICY}},
    "consumesCounters": [{"counterSet": "s", **_COUNTERS}],
}
_SHARED["attributes"]["driver"] = {"version": "1.2.3-rc.1"}
_SHARE = dra.claim("share", "a", "gpu-0")
_SHARE["status"]["allocation"]["devices"]["results"][0]["consumedCapacity"] = {"memory": "2Gi"}
SLICE = dra.offer(
    "a",
    [_SHARED, dra.device("gpu-1", root=0) | {"taints": [_TAINT]}],
    sharedCounters=[{"name": "s", **_COUNTERS}],
)
SELECTORS = [
    f"device.attributes['{dra.DRIVER}'].?model.orValue('') == 'x' && 'a' in device.capacity",
    f"device.capacity['{dra.DRIVER}'].memory.sub(1).compareTo(quantity('1Gi')) > 0",
    f"cel.bind(a, device.attributes['{dra.DRIVER}'], a.driver.isLessThan(semver('v2', true)))",
]
_RIVAL = dra.device("a", type="mig", root=1) | {"consumesCounters": _SHARED["consumesCounters"]}
_WAYS = [dra.want(2, name="two"), dra.want(name="all", allocationMode="All")]
_EITHER = {
    "requests": [{"name": "r", "firstAvailable": _WAYS}],
    "constraints": [{"distinctAttribute": f"{dra.DRIVER}/root", "requests": ["r/two"]}],
}
DEVICES = [
    stream(
        _SHARE,
        listing("ResourceSliceList", [SLICE, dra.offer("fabric", 1, allNodes=True)]),
        event("ADDED", dra.claim("whole", "fabric", "gpu-0"), 3),
        dra.device_class(extendedResourceName="example.com/gpu"),
        dra.made("DeviceTaintRule", "r", {"deviceSelector": {"pool": "fabric"}, "taint": _TAINT}),
        dra.template(
            dra.want(1, "true", capacity={"requests": {"memory": "3Gi"}}),
            dra.want(1, tolerations=[{"operator": "Exists"}], adminAccess=True),
            constraints=[{"matchAttribute": f"{dra.DRIVER}/root", "requests": ["r0", "r1"]}],
        ),
        dra.claimant(),
    ),
    stream(
        dra.offer(
            "a", [_RIVAL, _RIVAL | {"name": "b"}], sharedCounters=SLICE["spec"]["sharedCounters"]
        ),
        dra.offer("b", [{"name": "old", "basic": {"nodeName": "b"}}], perDeviceNodeSelection=True),
        dra.made("ResourceClaim", "wish", {"devices": _EITHER}, namespace="team", uid="1"),
        dra.claimant(key="resourceClaimName"),
    ),
]
KUBERNETES = [
    stream(
        listing(
            "NodeList", _NODES[:1], resourceVersion="5", remainingItemCount=1, **{"continue": "c"}
        ),
        listing("NodeList", _NODES[1:], resourceVersion="5"),
        listing("PodList", _PODS),
        event("MODIFIED", node("n1", "b2/r2", allocatable={"cpu": "500m"}), 7),
        event("DELETED", _NODES[1], 8),
    ),
    stream(_PODS[0], listing("List", [_NODES[0], _RESIZED]), event("ADDED", _PODS[0], 3)),
]
DUMP = json.dumps({"apiVersion": "v1"} | listing("List", _NODES + _PODS))
WATCH = [
    stream(
        listing("NodeList", _NODES[:1], resourceVersion="5", **{"continue": "c"}),
        listing("NodeList", [], resourceVersion="5"),
        event("ADDED", _NODES[1], 6),
        event("BOOKMARK", {"metadata": {}}, 7),
        {"type": "ERROR", "object": {"kind": "Status", "code": 410, "message": "too old"}},
    )
]


@cache
def cluster():
    places = enumerate(["b1/r1", "b1/r1", "b1/r2", "b1/r2", "b2/r3", "b2/r3"], 1)
    nodes = [node(f"n{n}", at, labels={HOSTNAME: f"n{n}", "gen": str(n)}) for n, at in places]
    return following(*nodes, _NODES[0], _PODS[0], levels=LEVELS)


_TERM = {
    "matchExpressions": [
        {"key": "gen", "operator": "Gt", "values": ["0"]},
        {"key": RACK, "operator": "Exists"},
    ],
    "matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["n4"]}],
}
_AFFINITY = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [_TERM]}}
_PICKY = pod(
    "p",
    requests={"cpu": "2"},
    nodeSelector={BLOCK: "b1"},
    tolerations=[_TAINT | {"operator": "Equal"}],
    affinity={"nodeAffinity": _AFFINITY},
)
_PLAIN = {"spec": pod("p", requests={"nvidia.com/gpu": 2})["spec"]}
_ANNOTATIONS = {
    "kueue.x-k8s.io/podset-preferred-topology": BLOCK,
    "kueue.x-k8s.io/podset-slice-required-topology-constraints": json.dumps(
        [{"topology": RACK, "size": 2}]
    ),
}
_JOB = {
    "kind": "Job",
    "spec": {
        "parallelism": 4,
        "completions": 4,
        "template": _PLAIN | {"metadata": {"annotations": _ANNOTATIONS}},
    },
}
_GROUP = {"required": BLOCK, "podSetGroupName": "g"}
_SLICES = {"podSetSliceRequiredTopology": RACK, "podSetSliceSize": 2}
_POD_SETS = [
    {"name": "lead", "count": 1, "template": _PLAIN, "topologyRequest": _GROUP},
    {"name": "main", "count": 4, "template": _PICKY, "topologyRequest": _GROUP | _SLICES},
]
_LISTED = {"levels": [HOSTNAME], "domains": [{"values": [n], "count": 2} for n in ("n3", "n9")]}
_PACKED = {
    "domainCount": 2,
    "valuesPerLevel": [{"individual": {"prefix": "n", "roots": ["3", "9"], "suffix": ""}}],
    "podCounts": {"universal": 2},
}
_ADMITTED = {"name": "main", "topologyAssignment": {"levels": [HOSTNAME], "slices": [_PACKED]}}
_LEADER = {
    "domainCount": 1,
    "valuesPerLevel": [{"universal": "n8"}],
    "podCounts": {"individual": [1]},
}
WORKLOADS = [
    stream(_JOB, {"main": _LISTED}, _PICKY),
    stream(
        {
            "kind": "JobSet",
            "spec": {"replicatedJobs": [{"name": "main", "replicas": 1, "template": _JOB}]},
        },
        {"kind": "Workload", "status": {"admission": {"podSetAssignments": [_ADMITTED]}}},
        _RESIZED,
    ),
    stream(
        {"kind": "Workload", "spec": {"podSets": _POD_SETS}},
        {"main": _LISTED, "lead": {"levels": [HOSTNAME], "slices": [_LEADER]}},
        _PLAIN,
    ),
]

# Ray

_TOTAL = {"CPU": 8.0, "GPU": 1.0, "memory": 2.0**33, "accelerator_type:A100": 1, "node:a": 1}
_HEAD = {
    "node_id": "eY65jNOlhoC67mDptNV5pMXay4MxDHVp2CLONg==",
    "status": "RUNNING",
    "total_resources": _TOTAL,
    "available_resources": _TOTAL | {"CPU": 6.5},
    "labels": {"rack": "r1"},
    "dynamic_labels": {"_PG_g2": ""},
}
_BUNDLE = {"resources_bundle": {"CPU": 1.0, "GPU": 0.5}}
_PACKED_BUNDLE = _BUNDLE | {"placement_constraints": [{"affinity": {}}]}
_RACK = {"label_key": "rack", "operator": "LABEL_OPERATOR_IN", "label_values": ["r1"]}
_CHOOSY_BUNDLE = _BUNDLE | {"label_selectors": [{"label_constraints": [_RACK]}, {}]}
_ONE_RACK = {"locality_constraint": {"label_name": "rack", "placement_strategy": "STRICT_PACK"}}
_SPREAD_BUNDLE = _BUNDLE | {"placement_constraints": [{"anti_affinity": {"label_name": "_PG_g2"}}]}
_TIED = {"node:a": 0.001, "node:__internal_implicit_resource_app": 0.5, "accelerator_type:A100": 1}
_RAY = {
    "cluster_resource_constraints": [
        {"resource_requests": [{"request": _CHOOSY_BUNDLE, "count": 2}]}
    ],
    "node_states": [_HEAD, _HEAD | {"node_id": "ab" * 28, "status": "IDLE"}],
    "pending_resource_requests": [
        {"request": _BUNDLE, "count": "3"},
        {"request": {"resources_bundle": _TIED}, "count": "2"},
    ],
    "pending_gang_resource_requests": [
        {"details": "g1:PACK", "requests": [_BUNDLE]},
        {"details": "g2:STRICT_SPREAD", "requests": [_SPREAD_BUNDLE] * 2},
        {"bundle_selectors": [{"resource_requests": [_PACKED_BUNDLE] * 2}]},
        {"bundle_selectors": [{"resource_requests": [_BUNDLE], "locality_requirement": _ONE_RACK}]},
    ],
}
RAY = [stream(_RAY, {"node_states": [_HEAD | {"status": then}]}) for then in ("DRAINING", "DEAD")]

# HTCondor

EXPRESSIONS = [
    "ifThenElse(MemoryUsage =!= undefined, MemoryUsage, (ImageSize + 1023) / 1024)",
    "max({A, 2 * MY.B, 1.5e3})\nceiling(real(B) / 3) >= 1 && true\nisUndefined(C) || 1 isnt 2",
    "\n".join(
        [
            'quantize(size(strcat(Text, substr("a\\"b", 1))), {128}) + [a = 1; b = {2}].b[0]',
            'regexp("^e.*", TARGET.Site, "i") ?: stringListMember(TARGET.Site, "east,west")',
            'versionGE(split(CondorVersion)[1], "9.0") ? Rack > 2 : !HasData',
            '(A || B) && TARGET.Memory >= RequestMemory && member(Arch, {"X86_64"}) && Site != "x"',
            "Capability >= 8.0",
            "TARGET.ImageSize < MY.Memory * 1024 && time() > 0",
            'toLower("EAST")',
        ]
    ),
]
CLASSAD_WORDS = [
    *("A", "B", "RequestMemory", "Text", "ImageSize", "undefined", "false", "=?=", "=!=", "&&"),
    *("min({", "int(", "floor(", "ifThenElse(", "A*A", "1e308", "!", "?", "-", "**"),
    *("TARGET.", "MY.", "Site", "Machine", "Arch", "||", "==", ">=", "?:", "[", "]", '"', "'"),
    *("regexp(", "member(", "split(", "countMatches(", "AvailableGPUs", "pow(", "error", "<<"),
]
_ON_A = {"Machine": "a", "LastHeardFrom": 1000, "Cpus": 2, "Memory": 1024, "GPUs": 1}
SLOT = _ON_A | {
    **{"Name": "slot2@a", "State": "Unclaimed", "Site": "east", "Rack": 3, "Arch": "X86_64"},
    **{"AvailableGPUs": ["/Expr(GPUs_a)/"], "GPUs_a": {"Capability": 8.6}, "Disk": 9000},
    **{"MachineResources": "Cpus Memory Disk Swap GPUs Fpgas", "Fpgas": 1},
}
_CHOOSY_JOB = {
    **{"GlobalJobId": "s#3.0#9", "JobStatus": 1, "RequestFpgas": 1, "RequestDisk": 100},
    **{"RequestGPUs": 1, "RequireGPUs": "/Expr(Capability >= 8)/", "DeferralTime": 900},
    **{"Requirements": '/Expr(TARGET.Site == "east" && Rack > 2)/', "ConcurrencyLimits": "a:2,b"},
}
_ADS = {
    "startd": [
        _ON_A
        | {"Name": "slot1@a", "State": "Unclaimed", "PartitionableSlot": True, "Start": True}
        | {"TotalSlotCpus": 4, "TotalSlotMemory": 2048, "TotalSlotGPUs": 2, "Draining": False},
        _ON_A
        | {"Name": "slot1_1@a", "State": "Claimed", "SlotType": "Dynamic", "GlobalJobId": "j1"},
        _ON_A
        | {"Name": "b", "Machine": "b", "State": "Drained", "Activity": "Idle", "Offline": False},
    ],
    "master": [
        {"Machine": "b", "LastHeardFrom": 1000, "DaemonStartTime": 5, "STARTD_StartTime": 6}
    ],
    "queue": [
        {"GlobalJobId": "j1", "JobStatus": 2, "RemoteHost": "slot1_1@a", "RemoteHosts": "x@a,b"},
        {"GlobalJobId": "j2", "JobStatus": 1, "JobUniverse": 5, "MinHosts": 2, "ServerTime": 1001}
        | {"RequestCpus": 3, "RequestMemory": f"/Expr({EXPRESSIONS[0]})/", "ImageSize": 9},
    ],
}
HTCONDOR = [
    stream(_ADS, _ADS | {"startd": [], "queue": None}),
    stream(
        {
            "startd": [
                SLOT | {"Start": "/Expr(TARGET.RequestDisk > 0)/", "DedicatedScheduler": "d"},
                SLOT | {"Name": "slot3@a", "BackfillSlot": True},
                SLOT | {"Name": "slot4@a", "SlotBrokenCode": 1, "TotalSlotCpus": 2},
            ],
            "master": [],
            "queue": [
                _CHOOSY_JOB,
                {"GlobalJobId": "s#4.0#9", "JobStatus": 1, "JobUniverse": 11, "Scheduler": "d"}
                | {"MinHosts": 2, "LastRejMatchReason": "concurrency limit c reached"},
            ],
        }
    ),
    stream(_ADS | {"master": None}, {"startd": _ADS["startd"][:1], "master": [], "queue": []}),
]

# The planner

_STATE = json.loads((DATA / "elastic" / "state-1.json").read_text())
_STATE["launches"]["t-2"] |= {"promised": {"CPU": 4, "GPU": 1}, "found": {"CPU": 3.5}}
_STATE["launches"]["t-2"] |= {"lost_since": 600}
_LEARNT = json.loads(json.dumps(_STATE))
_LEARNT["launches"]["t-2"] |= {"overhead": {"CPU": 0.5}, "labels": {}}
_LEARNT["seats"] = [
    {"resources": {"CPU": 4, "GPU": 1}, "named": False, "nodes": {"t-2/0": 1, "idle": 1}}
    | {"count": 3, "since": 0, "offered": {"idle": 5}, "doubted": 9, "missed": {"t-1": "idle"}}
    | {"crowded": {"t-2": "busy"}, "suspect": {"t-2": {"CPU": 3}}},
    {"resources": {"CPU": 2}, "named": True, "nodes": {}, "terms": "", "first": "0", "ids": {}},
]
STATES = [json.dumps(_STATE), json.dumps(_LEARNT)]
_FILES = {
    "types": [
        {"name": "t", "resources": {"CPU": 4, "GPU": 1}, "price": 1.5, "limit": 9, "group": 2},
        {"name": "u", "resources": {"Cpus": 8, "Memory": 4096}, "limit": 3},
    ],
    "demand": [{"resources": {"CPU": 2.5}, "count": 5, "id": "sim"}, {"resources": {"Cpus": 9}}],
}
_CAPTURES = [
    {"ray": {"time": 800, "cluster_resource_state": _RAY}, "state": _STATE},
    _ADS | {"meta": {"time": 1001, "startd": {"exit_status": 0}}},
]
PLANS = [json.dumps(_FILES | capture) for capture in _CAPTURES]
PLAN_FILES = {*_FILES, *_CAPTURES[0], *_CAPTURES[1]}

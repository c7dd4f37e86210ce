"""What other systems report: Flux, Kubernetes, Ray and HTCondor, and the planner's files.

A stream is a JSON value on each line. A message that is refused must have changed nothing.
"""

import io
import json
import logging
import math
import pickle
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from copy import deepcopy
from fractions import Fraction
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from support import dra, mirrored
from support import kubernetes_objects as k8s

import rgraph
from fuzz import Refused, attempt, check_message, target, text_of, workload_seeds
from fuzz import source_seeds as seeds
from fuzz.edits import edit_json, edit_json_lines
from rgraph._cli import main
from rgraph._flux import audit
from rgraph._flux.marks import Marks
from rgraph._flux.options import Options
from rgraph._flux.scheduler import Scheduler
from rgraph._flux.status import resource_status
from rgraph.adapters.acquire import AcquireAdapter
from rgraph.adapters.htcondor import HTCondorAdapter
from rgraph.adapters.kubernetes import KubernetesAdapter
from rgraph.adapters.kubernetes._watch.following import Contact, follow
from rgraph.adapters.ray import RayAdapter
from rgraph.elastic import Demand, NodeType, Planner

logging.getLogger("rgraph").addHandler(logging.NullHandler())


def values(data, count=None):
    """The values in a stream. A fault in its syntax is not what is being tested."""
    try:
        found = [json.loads(line) for line in data.splitlines()]
    except (ValueError, RecursionError):
        raise Refused from None
    if count not in (None, len(found)):
        raise Refused
    return found


@contextmanager
def going_on():
    """Carry on after a refusal, and raise the last at the end, since a seed must have none."""
    refusals = []

    def tried(function, *arguments, **options):
        try:
            attempt(function, *arguments, **options)
        except Refused as refusal:
            refusals.append(refusal)
            return False
        return True

    yield tried
    if refusals:
        raise refusals[-1]


def feed(adapter, messages, shows=lambda adapter: None, then=lambda: None):
    """Apply each message, and then again, which must be safe."""
    graph = adapter.graph
    with going_on() as tried:
        for message in messages:
            before, shown = graph.copy(), shows(adapter)
            if tried(adapter.apply, message, now=graph.now + 1):
                before = graph.copy()
                attempt(adapter.apply, message, now=graph.now)
                assert rgraph.diff(before, graph) == []
                then()
            else:
                assert (pickle.dumps(graph), shows(adapter)) == (pickle.dumps(before), shown)
            graph.check()
        assert rgraph.diff(graph, pickle.loads(pickle.dumps(graph))) == []


@target(*seeds.ACQUIRE, edit=edit_json_lines)
def acquire(data):
    adapter = AcquireAdapter()
    feed(adapter, values(data), then=lambda: adapter.graph.allocate("core"))


def versioned(message):
    """Give a page a version. Without one, the last page is a new list when it is repeated."""
    match message:
        case {"metadata": {"continue": _} as metadata} if not metadata.get("resourceVersion"):
            metadata["resourceVersion"] = "1"
    return message


@target(*seeds.KUBERNETES, edit=edit_json_lines)
def kubernetes_stream(data):
    adapter = KubernetesAdapter(seeds.LEVELS, {k8s.BLOCK: ["b1", "b2"]})
    feed(adapter, map(versioned, values(data)), shows=lambda adapter: adapter.orphans)
    resumed = KubernetesAdapter(seeds.LEVELS, graph=adapter.graph.copy())
    assert k8s.picture(resumed)["jobs"] == k8s.picture(adapter)["jobs"]


@target(seeds.DUMP, edit=edit_json)
def kubernetes_dump(data):
    """A file is parsed in part, and must read as it does when parsed whole."""
    graph = attempt(rgraph.load, io.BytesIO(data), format="kubernetes")
    graph.check()
    assert rgraph.diff(graph, rgraph.load(values(data, 1)[0], format="kubernetes")) == []


@target(*seeds.DEVICES, edit=edit_json_lines)
def kubernetes_devices(data):
    """DRA's objects, and then a pod with claims."""
    *messages, pod = values(data) or [None]
    adapter = dra.cluster()
    feed(adapter, map(versioned, messages))
    attempt(adapter.why, pod)


@target(
    *seeds.SELECTORS, words=["device.", "attributes", "['a']", "==", " in ", "'", "(", "?", "."]
)
def device_selector(data):
    adapter = dra.cluster(seeds.SLICE)
    attempt(adapter.apply, dra.template(dra.want(1, text_of(data))))
    if (reason := attempt(adapter.why, dra.claimant())) is not None:
        assert all(line.isprintable() for line in reason.split("\n"))


@target(*seeds.WATCH, edit=edit_json_lines)
def kubernetes_watch(data):
    """The server gives two lines as pages, and the rest as the body of every later response."""
    lines = [line + b"\n" for line in data.splitlines()]
    replies = iter([lines[:1], lines[1:2]])
    server = SimpleNamespace(get=lambda *_: io.BytesIO(b"".join(next(replies, lines[2:]))))
    adapter = KubernetesAdapter()
    with going_on() as tried:
        for step in islice(follow(server, "Node", None, 1, 1), 8):
            if isinstance(step, dict):
                tried(adapter.apply, step)
            elif isinstance(step, Contact) and step.error is not None:
                check_message(str(step.error))
        adapter.graph.check()


@target("100m", "1.5Gi", "129e6", "+.5E-3", "0", words=["Ki", "Ei", "e", "E", "n", ".", "-", "+"])
def quantity(data):
    text = text_of(data)
    adapter = attempt(k8s.following, k8s.pod("p", "n", {"memory": text}), levels=())
    adapter.apply(k8s.node("n", allocatable={}))
    number, factor = text, 1
    for suffix, size in seeds.SUFFIXES.items():
        if text.endswith(suffix):
            number, factor = text.removesuffix(suffix), size
    if abs(int(number.lower().partition("e")[2] or 0)) < 1000:
        assert -adapter.free("n")["memory"] == min(math.ceil(Fraction(number) * factor), 2**63 - 1)


@target(*seeds.WORKLOADS, edit=edit_json_lines)
def kubernetes_place(data):
    """A workload, an assignment to repair, and a pod."""
    workload, current, pod = values(data, 3)
    adapter = seeds.cluster()
    with going_on() as tried:
        tried(adapter.fits, pod, "n1")
        tried(adapter.place, workload, current=current)
        if found := attempt(adapter.place, workload):
            assert adapter.place(workload, current=found) == found


@target(*workload_seeds.MANIFESTS, edit=edit_json_lines)
def kubernetes_manifest(data):
    """A bound pod, and a manifest. `why` has something to say just when `place` has no answer."""
    resident, manifest = values(data, 2)
    adapter = workload_seeds.cluster()
    before = adapter.graph.copy()
    with adapter.graph.transaction() as step:
        attempt(adapter.apply, resident)
        reason = attempt(adapter.why, manifest)
        assert all(line.isprintable() for line in (reason or "").split("\n"))
        answer = attempt(adapter.place, manifest)
        assert manifest["kind"] == "Pod" or (answer is None) == (reason is not None)
        step.rollback()
    assert rgraph.diff(before, adapter.graph) == []


def plan_for(adapter, resources):
    """Whatever an adapter lists can be planned for, and is not bought for twice."""
    planner = Planner([NodeType("t", resources, limit=9, labels={"rack": "r1", "Site": "east"})])
    first, second = (planner.plan(adapter.graph, adapter.demand) for _ in range(2))
    assert all(reason.isprintable() for _, reason in first.unmet)
    assert first.unmet or not second.launch


@target(*seeds.RAY, edit=edit_json_lines)
def ray_state(data):
    adapter = RayAdapter()
    feed(
        adapter,
        values(data),
        shows=lambda adapter: adapter.demand,
        then=lambda: plan_for(adapter, {"CPU": 8, "GPU": 2}),
    )


@target(*seeds.HTCONDOR, edit=edit_json_lines)
def htcondor_ads(data):
    adapter = HTCondorAdapter()
    adapter.retire("b")
    feed(adapter, values(data), shows=lambda adapter: (adapter.demand, adapter.terminable))
    mirrored.picture(adapter)
    plan_for(adapter, {"Cpus": 8, "Memory": 4096, "GPUs": 1})


@target(*seeds.EXPRESSIONS, words=seeds.CLASSAD_WORDS)
def classad(data):
    """Each line is an attribute of a job, or of a slot. Whatever they say, the job is read."""
    texts = (f"/Expr({line})/" for line in text_of(data).split("\n"))
    job = {"GlobalJobId": "j", "JobStatus": 1, "ImageSize": 5000, "Text": "t", "RequestGPUs": 1}
    job |= zip(("RequestMemory", "A", "B", "Requirements", "RequireGPUs"), texts, strict=False)
    slot = seeds.SLOT | dict(zip(("Start", "Site"), texts, strict=False))
    adapter = HTCondorAdapter()
    adapter.apply({"startd": [slot], "master": [], "queue": [job]})
    (demand,) = adapter.demand
    assert demand.resources.get("Memory") or "refusal=" in repr(demand)
    plan_for(adapter, {"Cpus": 8, "Memory": 4096, "GPUs": 1})


@target(*seeds.STATES, edit=edit_json)
def planner_state(data):
    types = [NodeType("t", {"CPU": 4, "GPU": 1}, limit=20), NodeType("u", {"CPU": 8}, group=2)]
    planner = attempt(Planner, types, state=values(data, 1)[0])
    graph = rgraph.generate("node=2/[CPU=4;GPU]", hosts="idle,busy")
    graph.allocate("node/CPU=3")
    with going_on() as tried:
        for now in (710, 2000, 100_000):
            graph.now = now
            planner.plan(graph, [Demand({"CPU": 4, "GPU": 1}, 3), Demand({"CPU": 2}, id="j")])
            saved = json.loads(json.dumps(planner.state, allow_nan=False))
            assert Planner(types, state=saved).state == saved
            if now == 710:
                tried(planner.joined, "t-3", "new")
                tried(planner.failed, "t-2", stockout=True)
                tried(planner.retired, "idle")


@target(*seeds.PLANS, edit=edit_json)
def plan_files(data):
    """A mapping of the names of files to what they hold: types, demand, state and captures."""
    (files,) = values(data, 1)
    if not isinstance(files, dict):
        raise Refused
    source = ["--ray", "ray.json"] if "ray" in files else ["--htcondor", "."]
    out, error = io.TextIOWrapper(io.BytesIO()), io.StringIO()
    with TemporaryDirectory() as folder, chdir(folder):
        for name in files.keys() & seeds.PLAN_FILES:
            Path(f"{name}.json").write_text(json.dumps(files[name]))
        before = {path: path.read_bytes() for path in Path().glob("*.json")}
        with redirect_stdout(out), redirect_stderr(error):
            flags = ["--demand", "demand.json", "--state", "state.json", *source]
            status = main(["plan", "types.json", *flags])
        if status:
            assert {path: path.read_bytes() for path in Path().glob("*.json")} == before
            check_message(error.getvalue().removesuffix("\n"))
            raise Refused(error.getvalue())
    assert all(line.isprintable() for line in out.buffer.getvalue().decode().split("\n"))


@target(*seeds.FLUX, edit=edit_json_lines)
def flux_module(data):
    """The module's arguments, and then messages, each a method with what Flux passes on unchecked.

    Flux itself vouches for a job's id, its priority and the ranks that it has freed.
    """
    arguments, *messages = values(data) or [None]
    if not isinstance(arguments, str):
        raise Refused
    options, _ = attempt(Options.take, arguments.split())
    core = attempt(Scheduler, options, lambda: 1000)
    assert Options.take(options.arguments()) == (options, [])
    graph, marks = core.graph, Marks(core.graph)
    methods = {
        "acquire": lambda job, message: core.acquire(message),
        "marks": lambda job, record: Marks(graph, record),
        "hello": core.replay,
        "alloc": lambda job, spec: core.submit(job, spec, number=int(job), priority=16),
        "free": lambda job, r: core.free("2", r),
        "expiration": lambda job, end: core.set_expiration("2", end),
        "down": lambda job, where: marks.down(where, "fault"),
        "reason": lambda job, reason: marks.down("all", reason),
        "up": lambda job, where: marks.up(where),
    }
    with going_on() as tried:
        for job, message in enumerate(messages):
            match message:
                case [str(name), payload] if name in methods:
                    before, record = graph.copy(), deepcopy(marks.record)
                    if not tried(methods[name], str(job), payload):
                        assert (rgraph.diff(before, graph), marks.record) == ([], record)
                    for offer in core.schedule():
                        json.dumps(offer.to_r())
                        tried(core.confirm, offer)
        json.dumps([core.annotate(), resource_status(graph), marks.record], allow_nan=False)
        graph.check()


@target(seeds.STATUSES, edit=edit_json_lines)
def flux_audit(data):
    flux, scheduler = values(data, 2)
    findings = attempt(audit.drift, [(flux, scheduler)] * 2) + audit.marked(scheduler)
    assert all(line.isprintable() for line in attempt(audit.report, findings))
    assert audit.drift([(flux, flux)]) == []

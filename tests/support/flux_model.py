"""A model of Flux that runs the real `rgraph/_flux/broker.py`, one message at a time.

It stands in for Flux's Python bindings, its KVS and its job manager, as flux-core 0.88 behaves.
Nothing moves until a test calls one of `Instance.STEPS`, so any event can be put between any two.
"""

import errno
import importlib.util
import json
import logging
import os
import sys
from collections import deque
from dataclasses import dataclass, field
from types import SimpleNamespace
from unittest import mock

import rgraph
from rgraph import IdSet

OWNER = os.getuid()
OWNER_ROLE, USER_ROLE, ADMIN_ROLE = 1, 2, 8
SUCCESS, ANNOTATE, DENY, CANCEL = range(4)
STATES = {"waiting": 8, "running": 16}


def wire(value):
    return json.loads(json.dumps(value, allow_nan=False))


# The bindings


class JobID(int):
    def __new__(cls, value):
        return super().__new__(cls, str(value).removeprefix("f"))

    f58plain = property(lambda self: f"f{self:d}")
    kvs = property(lambda self: f"job.{self:d}")


class Answer:
    """A future that is already fulfilled, with each of some values in turn."""

    def __init__(self, instance, *values):
        self.instance, self.values, self.callback = instance, deque(values), None

    def get(self):
        if isinstance(self.values[0], OSError):
            raise self.values[0]
        return wire(self.values[0])

    def then(self, callback, *arguments):
        self.callback = lambda: callback(self, *arguments)
        self.instance.continuations.append(self.callback)

    def reset(self):
        self.values.popleft()
        self.instance.continuations.append(self.callback)


class Commit:
    def __init__(self, instance):
        self.instance, self.callback, self.error = instance, None, None
        self.changes, instance.staged = instance.staged, {}
        instance.commits.append(self)

    def get(self):
        while self in self.instance.commits:
            self.instance.commit()
        if self.error:
            raise self.error

    def then(self, callback, *arguments):
        self.callback = lambda: callback(self, *arguments)


class Ask:
    def __init__(self, module, jobid):
        self.module, self.jobid, self.keys, self.is_open = module, jobid, set(), True
        self.message = SimpleNamespace(payload={"id": jobid}, respond=module.handle.answers.append)

    def respond(self, type, **fields):
        assert self.is_open, "a request is answered once"
        self.is_open = type == ANNOTATE
        self.message.respond(wire({"id": self.jobid, "type": type, **fields}))

    def success(self, r, annotations):
        assert self.is_open, "a request is answered once"
        self.is_open = False
        notes = dict.fromkeys(self.keys) | annotations["sched"]
        self.module.alloc_success(self.message, r, {"sched": notes})

    def annotate(self, annotations):
        self.keys |= annotations["sched"].keys()
        self.respond(ANNOTATE, annotations=annotations)

    def deny(self, note):
        self.respond(DENY, note=note)

    def cancel(self):
        self.respond(CANCEL)


class Framework:
    """`flux.scheduler.Scheduler`. `start` is what its `run` does before the reactor's loop."""

    def __init__(self, handle, *arguments):
        self.handle, self.failure = handle, None
        write = handle.log.append
        self.log = SimpleNamespace(info=write, warning=write, error=write)

    def start(self):
        self.set_running()
        self._apply_resource_update(self.handle.inventory())
        self._sched_hello()
        self._sched_ready()

    def run(self):
        if self.failure:
            raise self.failure

    def set_running(self):
        pass

    def _sched_hello(self):
        for job in self.handle.jobs_that("running"):
            r = self.handle.kvs[f"job.{job.id}.R"]
            self.hello(job.id, 16, job.user, 0, self.pool_class(r))

    def _sched_ready(self):
        self.handle.is_online = True

    def _request_schedule(self):
        self.handle.is_pass_due |= bool(self._queue)


def request_handler(topic, allow_guest=False):
    def register(method):
        method.topic, method.allow_guest = topic, allow_guest
        return method

    return register


def import_broker():
    flux = SimpleNamespace(
        job=SimpleNamespace(
            JobID=JobID, job_kvs_lookup=lambda handle, id, keys: {"R": handle.kvs[f"job.{id}.R"]}
        ),
        kvs=SimpleNamespace(
            exists=lambda handle, key: key in handle.kvs,
            get=lambda handle, key: wire(handle.kvs[key]),
            put=lambda handle, key, value: handle.staged.update({key: wire(value)}),
            put_unlink=lambda handle, key: handle.staged.update({key: None}),
            commit=lambda handle: Commit(handle).get(),
            commit_async=Commit,
        ),
        scheduler=SimpleNamespace(Scheduler=Framework),
        brokermod=SimpleNamespace(request_handler=request_handler),
        constants=SimpleNamespace(FLUX_RPC_STREAMING=1),
    )
    modules = {f"flux.{name}": module for name, module in vars(flux).items()}
    modules |= {"flux": flux, "flux.resource.ResourcePool": SimpleNamespace(ResourcePool=object)}
    spec = importlib.util.find_spec("rgraph._flux.broker")
    broker = importlib.util.module_from_spec(spec)
    sys.modules.update(modules)
    try:
        spec.loader.exec_module(broker)
    finally:
        for name in modules:
            del sys.modules[name]
    return broker


Broker = import_broker().Broker


# The instance


@dataclass
class Job:
    id: int
    jobspec: dict
    user: int
    state: str = "waiting"
    is_held: bool = False
    is_asked: bool = False
    r: dict | None = None
    note: str = ""
    annotations: dict = field(default_factory=dict)
    eventlog: list = field(default_factory=list)


class Instance:
    """It is also the module's handle."""

    STEPS = ("ask", "deliver", "make_pass", "commit", "resume", "hear", "annotate")

    def __init__(self, r, *arguments, config=None):
        self.r, self.arguments, self.config = r, arguments, config or {}
        self.down, self.lost = set(), set()
        self.jobs, self.kvs, self.log = {}, {}, []
        self.commits, self.answers = deque(), deque()
        self.is_stopped = self.fails_next_commit = False
        self._lose_module()
        self.load()

    # What the module calls

    def rpc(self, topic, payload=None, flags=0):
        match topic:
            case "config.get":
                return Answer(self, self.config)
            case "resource.sched-status":
                return Answer(self, {"all": self.r})
            case "job-manager.sched-hello":
                holders = ({"id": job.id} for job in self.jobs_that("running"))
                return Answer(self, *holders, OSError(errno.ENODATA, ""))
            case "job-manager.list":
                jobs = [{"id": j.id, "state": STATES[s]} for s in STATES for j in self.jobs_that(s)]
                return Answer(self, {"jobs": jobs})
            case "job-manager.getattr":
                job, [name] = self.jobs[payload["id"]], payload["attrs"]
                value = {"R": job.r, "eventlog": job.eventlog}[name]
                return Answer(self, OSError(errno.ENOENT, "") if value is None else {name: value})
        raise AssertionError(topic)

    def respond(self, message, payload):
        message.respond(wire(payload))

    def respond_error(self, message, code, text):
        message.respond(OSError(code, text))

    def timer_watcher_create(self, after, callback):
        return SimpleNamespace(reset=lambda after: self.timers.append(callback))

    def inventory(self):
        up = rgraph.load(self.r).ranks - IdSet(self.down)
        return {"resources": wire(self.r), "up": str(up)}

    # The steps. Each returns whether there was anything to do.

    def ask(self):
        """The job manager asks for one job's resources."""
        for job in self.jobs_that("waiting") if self.is_online and not self.is_stopped else ():
            if not job.is_asked and not job.is_held:
                job.is_asked = True
                ask = Ask(self.module, job.id)
                return self._tell("alloc", ask, job.id, 16, job.user, 0, wire(job.jobspec))
        return False

    def deliver(self):
        """The module gets a message."""
        return self._run_first(self.messages)

    def make_pass(self):
        if not self.is_pass_due:
            return False
        self.is_pass_due = False
        self.module.schedule()
        self.module.forecast()
        return True

    def commit(self):
        """The KVS applies a commit."""
        if not self.commits:
            return False
        commit = self.commits.popleft()
        if self.fails_next_commit:
            commit.error, self.fails_next_commit = OSError(errno.ENOSPC, "No space"), False
        else:
            self.kvs = {k: v for k, v in (self.kvs | commit.changes).items() if v is not None}
        if commit.callback:
            self.continuations.append(commit.callback)
        return True

    def resume(self):
        """The module gets the response to a commit or a request of its own."""
        return self._run_first(self.continuations)

    def annotate(self):
        return self._run_first(self.timers)

    def hear(self):
        """The job manager gets one of the module's answers."""
        if not self.answers:
            return False
        answer = self.answers.popleft()
        job, type = self.jobs[answer["id"]], answer["type"]
        if not job.is_asked:
            if type == SUCCESS:
                self._tell("free", job.id, None, True)
            return True
        notes = job.annotations | answer.get("annotations", {}).get("sched", {})
        job.annotations = {key: value for key, value in notes.items() if value is not None}
        job.is_asked = type == ANNOTATE
        if type == SUCCESS:
            assert job.r is None, "already allocated: Flux would now start no job at all"
            assert self.kvs.get(f"job.{job.id}.R") == answer["R"]
            job.state, job.r = "running", answer["R"]
            job.eventlog.append({"name": "alloc"})
        elif type == DENY:
            job.state, job.note, job.annotations = "denied", answer["note"], {}
        elif type == CANCEL:
            job.annotations = {}
        return True

    def step(self):
        return any(getattr(self, name)() for name in self.STEPS)

    def settle(self):
        for _ in range(10_000):
            if not self.step():
                return
        raise AssertionError("it never comes to rest")

    # What users and operators do

    def submit(self, jobspec, user=OWNER):
        job = Job(len(self.jobs) + 1, jobspec, user)
        self.jobs[job.id] = job
        return job

    def cancel(self, job):
        """The job manager doesn't wait for the module's answer to this."""
        if job.state == "running":
            self._tell("free", job.id, None, True)
        self._take_back(job)
        job.state, job.is_asked, job.annotations = "over", False, {}

    def hold(self, job, is_held=True):
        job.is_held = is_held
        if is_held:
            self._take_back(job)

    def stop(self, is_stopped=True):
        self.is_stopped = is_stopped
        for job in self.jobs.values() if is_stopped else ():
            self._take_back(job)

    def report(self, key, rank):
        """`key` is up, down or shrink."""
        if rank not in self.lost:
            self.down = self.down - {rank} if key == "up" else self.down | {rank}
            self.lost |= {rank} if key == "shrink" else set()
            self._tell("_apply_resource_update", {key: str(rank)})

    def request(self, topic, payload=None, user=OWNER, roles=OWNER_ROLE):
        [method] = (m for m in vars(Broker).values() if getattr(m, "topic", None) == topic)
        if not roles & OWNER_ROLE and not method.allow_guest:
            raise OSError(errno.EPERM, "Operation not permitted")
        responses = []
        message = SimpleNamespace(userid=user, rolemask=roles, respond=responses.append)
        message.payload = message.payload_str = payload
        method(self.module, message)
        [response] = responses
        if isinstance(response, OSError):
            raise response
        return response

    def configure(self, config):
        self.config = config
        self.request("config-reload", config)

    def load(self):
        with mock.patch.object(logging.getLogger("rgraph"), "addHandler"):
            self.module = Broker(self, *self.arguments)
        self.module.start()

    def remove(self, failure=None):
        """The module's reactor stops, and it may tidy up."""
        self.module.failure = failure
        self.module.run()
        self.kill()

    def kill(self):
        """What the module has sent still arrives."""
        while self.commit() or self.hear():
            pass
        self._lose_module()

    def restart(self):
        """The broker dies, with all that was in flight. The next one knows only the KVS."""
        self.commits.clear()
        self.answers.clear()
        self._lose_module()
        for job in self.jobs.values():
            job.r = self.kvs.get(f"job.{job.id}.R")

    # Its books

    def jobs_that(self, state):
        return [job for job in self.jobs.values() if job.state == state]

    def leftovers(self):
        """The jobs that have an R in the KVS and never had resources."""
        unstarted = (job for job in self.jobs.values() if not job.eventlog)
        return [job for job in unstarted if f"job.{job.id}.R" in self.kvs]

    def _take_back(self, job):
        if job.is_asked:
            self._tell("cancel", job.id)

    def _tell(self, method, *arguments):
        def handle():
            getattr(self.module, method)(*arguments)
            self.module._request_schedule()

        if self.is_online:
            self.messages.append(handle)
        return True

    def _run_first(self, callbacks):
        if not callbacks:
            return False
        callbacks.popleft()()
        return True

    def _lose_module(self):
        self.module, self.staged = None, {}
        self.messages, self.continuations, self.timers = deque(), deque(), deque()
        self.is_online = self.is_pass_due = False
        for job in self.jobs_that("waiting"):
            job.is_asked, job.annotations = False, {}

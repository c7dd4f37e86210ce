"""The service is judged by what the machines were made to run, never by its own word."""

import hashlib
import http.client
import itertools
import os
import random
import re
import runpy
import shutil
import signal
import subprocess
import sys
import time
import traceback
from collections import defaultdict

import pytest
from support import ROOT

import rgraph
from rgraph.queue import Queue

EXAMPLE = ROOT / "examples" / "service.py"
service = runpy.run_path(str(EXAMPLE))
DAY, MINUTE, World = service["DAY"], service["MINUTE"], service["World"]
KILLS = 200
MOST_CALLS = 1500  # about two minutes' worth


def fingerprint(queue):
    graph = queue.graph
    jobs = [(held.job, held.start, held.reserved, held.ids("gpu")) for held in graph.jobs.values()]
    entries = map(queue.entry, [*queue, *graph.jobs])
    owners = [(each.job, each.account, each.priority, each.submitted) for each in entries]
    state = jobs, owners, graph.outages, queue.preemptions()
    return f"{graph.now:.0f}:{hashlib.sha1(repr(state).encode()).hexdigest()}"


def live(folder, world, pipe, doomed_from, calls):
    """Run the service in a child, and tell the parent of each commit before and after it.

    From the time `doomed_from`, it kills itself after some calls, or else the parent kills it.
    """
    counter = itertools.count()

    def count_down(*_):
        if next(counter) == calls:
            os.kill(os.getpid(), signal.SIGKILL)

    class Reporting(rgraph.Journal):
        def __init__(self, path, graph, queue):
            self.queue = queue
            super().__init__(path, graph, queue)

        def commit(self):
            sys.setprofile(None)
            now, state = self.queue.graph.now, fingerprint(self.queue)
            if now > doomed_from + 2 * MINUTE:  # don't outrun a parent that is slow to kill
                time.sleep(60)
            os.write(pipe, f"begun {state}\n".encode())
            if now >= doomed_from and calls is not None:
                sys.setprofile(count_down)
            super().commit()
            os.write(pipe, f"done {state}\n".encode())
            if now > doomed_from + MINUTE and calls is not None:
                os.kill(os.getpid(), signal.SIGKILL)

    rgraph.Journal = Reporting
    service["serve"](folder, world, port=0, pace=0)


def run_once(folder, world, doomed_from=2 * DAY, calls=None, delay=0):
    """Returns the child's exit code, and its reports."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            live(folder, world, writing, doomed_from, calls)
            os._exit(0)
        except BaseException:
            os.write(2, traceback.format_exc().encode())
        finally:
            os._exit(1)
    os.close(writing)
    reports = []
    with open(reading) as pipe:
        for word, state in map(str.split, pipe):
            reports.append((word, state))
            if calls is None and int(state.split(":")[0]) >= doomed_from:
                time.sleep(delay)
                os.kill(child, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), reports


def recovered(folder, scratch):
    """From a copy, so that undoing a torn commit is still left to the service."""
    shutil.rmtree(scratch, ignore_errors=True)
    shutil.copytree(folder, scratch, ignore=shutil.ignore_patterns("running", "ended"))
    return fingerprint(Queue.load(scratch / "state.db"))


def runs_of(world):
    """For each job and each start of it, the processes' hosts and the times they were stopped."""
    runs = defaultdict(lambda: defaultdict(list))
    for file in (*world.ended.iterdir(), *world.running.iterdir()):
        job, start, host, *stop = file.name.split()
        runs[job][int(start)].append((host, int(stop[0]) if stop else DAY + 1))
    return runs


def check_record(world, queue):
    runs, graph = runs_of(world), queue.graph
    assert set(runs) <= set(world.run_times)
    for job, run_time in world.run_times.items():
        spans = sorted((start, max(stop for _, stop in each)) for start, each in runs[job].items())
        for processes in runs[job].values():
            assert len(dict(processes)) == len(processes), f"{job} was launched twice on a host"
        for (start, stop), (next_start, _) in itertools.pairwise(spans):
            assert stop <= next_start, f"{job} ran twice at once"
            assert stop < start + run_time, f"{job} ran again after it had finished"
        start, stop = spans[-1] if spans else (0, 0)
        is_running, has_finished = stop > DAY, start + run_time <= stop <= DAY
        assert is_running + has_finished + (job in queue) == 1, f"{job} was lost or doubled"
        assert is_running == (job in graph.jobs and job not in queue)
    assert sum(len(starts) > 1 for starts in runs.values()) > 20


def test_no_job_is_lost_or_started_twice_however_it_is_killed(tmp_path):
    folder, chance = tmp_path / "service", random.Random(1)
    world = World(folder, seed=1)
    times = sorted(chance.sample(range(MINUTE, DAY - 30 * MINUTE, MINUTE), KILLS))
    last, torn = None, 0
    for number, doomed_from in enumerate(times):
        # A count of calls can be repeated exactly. A delay can also fall inside SQLite's work.
        calls = chance.randrange(MOST_CALLS) if number % 2 else None
        code, reports = run_once(folder, world, doomed_from, calls, chance.uniform(0, 0.003))
        assert code == -signal.SIGKILL
        assert last in (None, reports[0][1]), "the service came back to something else"
        done = [last, *(state for word, state in reports if word == "done")][-1]
        last = recovered(folder, tmp_path / "copy")
        assert last in (done, reports[-1][1]), f"kill {number} lost a commit"
        torn += reports[-1][0] == "begun"
    assert 0 < torn < KILLS
    assert run_once(folder, world)[0] == 0
    queue = Queue.load(folder / "state.db")
    queue.graph.check()
    assert queue.graph.now == DAY
    check_record(world, queue)


@pytest.fixture
def started(tmp_path):
    command = [sys.executable, "-u", EXAMPLE, tmp_path / "service"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield process
        process.kill()


def test_its_metrics_are_on_loopback(started):
    port = re.search(r"http://127\.0\.0\.1:(\d+)/metrics", started.stdout.readline())[1]
    connection = http.client.HTTPConnection("127.0.0.1", int(port), timeout=30)
    connection.request("GET", "/metrics")
    text = connection.getresponse().read().decode()
    connection.close()
    gpus = re.findall(r'^rgraph_resources{state="\w+",type="gpu"} (.*)', text, re.M)
    assert sum(map(float, gpus)) == 256
    assert 'guaranteed_resources{account="research",resource="gpu:model=h100"} 88.0' in text


def test_the_guide_has_its_functions_as_they_are():
    guide = (ROOT / "docs" / "guides" / "scheduler.md").read_text()
    functions = re.findall(r"^def .*\n(?:    .*\n)+", guide, re.M)
    assert len(functions) >= 4
    assert [each for each in functions if each not in EXAMPLE.read_text()] == []

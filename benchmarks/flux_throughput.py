"""Jobs a second through a live Flux instance, under each scheduler in turn.

Run it where `flux` is on PATH. The brokers' hardware is made up and the jobs start no process, so
the figures are those of Flux's control path. `no scheduler` hands each job its R, which shows what
the rest of Flux can do.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

FLUXION = ["sched-fluxion-resource", "sched-fluxion-feasibility", "sched-fluxion-qmanager"]
MODULES = {"sched-simple": ["sched-simple"], "Fluxion": FLUXION, "rgraph": ["sched-rgraph"]}

# For Flux's Python. It prints the seconds from the first submission until the last job is over.
DRIVER = """
import sys, time, flux, flux.job
handle, count = flux.Flux(), int(sys.argv[1])
spec = flux.job.JobspecV1.from_command(["true"], cores_per_task=4, gpus_per_task=1)
spec.duration = 3600
spec.setattr("system.exec.test.run_duration", "0.001s")
if sys.argv[2:]:
    lite = [{"rank": "0", "children": {"core": "0-3", "gpu": "0"}}]
    r = {"version": 1, "execution": {"R_lite": lite, "nodelist": ["n0"]}}
    spec.setattr("system.alloc-bypass.R", r)
text, began = spec.dumps(), time.monotonic()
for future in [flux.job.submit_async(handle, text, waitable=True) for _ in range(count)]:
    future.get_id()
assert all(flux.job.wait(handle).success for _ in range(count))
print(time.monotonic() - began)
"""


def flux(*arguments: str) -> str:
    return subprocess.run(["flux", *arguments], check=True, capture_output=True, text=True).stdout


def cpu_seconds(modules: list[str]) -> float:
    """A module in C is a thread of the broker, and one in Python is a process."""
    usages = [json.loads(flux("module", "stats", "--rusage=thread", name)) for name in modules]
    return sum(usage["utime"] + usage["stime"] for usage in usages)


def load(scheduler: str) -> bool:
    if scheduler == "rgraph":
        subprocess.run([sys.executable, "-m", "rgraph", "flux", "load"], check=True)
        return True
    try:
        for name in MODULES[scheduler]:
            flux("module", "load", name)
    except subprocess.CalledProcessError:
        return False
    return True


def measure(jobs: int, runs: int) -> None:
    flux("module", "remove", "sched-simple")
    flux("module", "reload", "resource", "monitor-force-up")  # one broker stands for every node
    flux("jobtap", "load", "alloc-bypass.so")
    results: dict[str, list[tuple[float, float]]] = {"no scheduler": []}
    for _ in range(runs):
        for scheduler, modules in MODULES.items():
            if not load(scheduler):
                continue
            flux("python", "-c", DRIVER, "10")
            before = cpu_seconds(modules)
            seconds = float(flux("python", "-c", DRIVER, str(jobs)))
            results.setdefault(scheduler, []).append((seconds, cpu_seconds(modules) - before))
            for name in reversed(modules):
                flux("module", "remove", name)
        seconds = float(flux("python", "-c", DRIVER, str(jobs), "bypass"))
        results["no scheduler"].append((seconds, 0))
    for scheduler, figures in results.items():
        seconds, cpu = map(statistics.median, zip(*figures, strict=True))
        print(f"  {scheduler:14}{jobs / seconds:6.0f} jobs/s{1e3 * cpu / jobs:8.2f} ms of CPU each")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[8, 4096])
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        return measure(options.jobs, options.runs)
    for nodes in options.nodes:
        print(f"{nodes} nodes, median of {options.runs} runs of {options.jobs} jobs", flush=True)
        hardware = [{"hosts": f"n[0-{nodes - 1}]", "cores": "0-31", "gpus": "0-3"}]
        resource = {"config": hardware, "noverify": True}
        with tempfile.TemporaryDirectory() as folder:
            config = Path(folder, "config.json")
            config.write_text(json.dumps({"resource": resource}))
            inside = [sys.executable, __file__, "--inside", *sys.argv[1:]]
            start = ["flux", "start", "--test-size=1", "--test-hosts=n0", f"--config-path={config}"]
            subprocess.run([*start, *inside], check=True)


if __name__ == "__main__":
    main()

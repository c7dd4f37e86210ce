"""Without an optional package, the API and the commands say how to add it."""

from pathlib import Path

import pytest
from support.capped import run

EXAMPLES = Path(__file__).parents[1] / "examples"
PACKAGES = (
    "cel_expr_python",
    "google",
    "grpc",
    "htcondor2",
    "hypothesis",
    "kubernetes",
    "matplotlib",
    "prometheus_client",
    "ray",
    "urllib3",
)
WITHOUT_EXTRAS = f"import sys; sys.modules.update(dict.fromkeys({PACKAGES}))\n"
MAIN = "from rgraph._cli import main; sys.exit(main())"
MEGABYTES = 1000


def advice(extra: str) -> str:
    return (
        f"install rgraph again from the same source, with the extra {extra}: "
        f'pip install ".[{extra}]" in a clone, or pip install "FILE.whl[{extra}]"\n'
    )


@pytest.mark.parametrize(
    ("extra", "code"),
    [
        ("testing", "import rgraph.testing"),
        ("metrics", "import rgraph.metrics"),
        ("kubernetes", "from rgraph.adapters.kubernetes import Watch; Watch('config')"),
        ("ray", "from rgraph.adapters.ray import poll; poll('127.0.0.1:1')"),
        ("htcondor", "from rgraph.adapters.htcondor import poll; poll('127.0.0.1:1')"),
    ],
)
def test_the_api(extra, code):
    program = f"""{WITHOUT_EXTRAS}import rgraph
try:
    {code}
except rgraph.RGraphError as error:
    print(isinstance(error, ImportError), error)"""
    printed = run("-c", program, megabytes=MEGABYTES).stdout.decode()
    assert printed.startswith("True ")
    assert printed.endswith(advice(extra))


@pytest.mark.parametrize(
    ("extra", "command", "status"),
    [
        ("plot", "replay small.swf --plot p.png", 1),
        ("kubernetes", "kubernetes place kubernetes/job.yaml --levels a --kubeconfig config", 2),
        ("ray", "plan - --live-ray 127.0.0.1:1", 1),
        ("htcondor", "plan - --live-htcondor 127.0.0.1:1", 1),
    ],
)
def test_the_commands(extra, command, status, monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    done = run("-c", WITHOUT_EXTRAS + MAIN, *command.split(), input=b"[]", megabytes=MEGABYTES)
    assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (status, b"", 1)
    assert done.stderr.decode().endswith(advice(extra))


def test_the_example_that_needs_one():
    program = f"{WITHOUT_EXTRAS}import runpy; runpy.run_path({str(EXAMPLES / 'service.py')!r})"
    assert run("-c", program, megabytes=MEGABYTES).stderr.decode().endswith(advice("metrics"))


def test_devices_need_no_extra_until_a_selector_is_tried():
    program = f"""{WITHOUT_EXTRAS}sys.path.insert(0, {str(Path(__file__).parent)!r})
from support import dra
adapter = dra.cluster(dra.offer("a"), dra.template(dra.want(1, "true")))
try:
    adapter.fits(dra.claimant(), "a")
except ImportError as error:
    print(adapter.graph.count("gpu"), error)"""
    printed = run("-c", program, megabytes=MEGABYTES).stdout.decode()
    assert printed == f"2 a device selector needs the package cel_expr_python: {advice('cel')}"

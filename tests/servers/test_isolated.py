"""Runs the tests of Ray and of HTCondor's bindings where they can reach nothing but each other.

Each file gets its own network, with only a loopback interface, and its own process ids, so that
Linux kills whatever it started when it ends.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from processes import TETHER

HERE = Path(__file__).resolve().parent
NAMESPACES = ["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
# As process 1, a shell reaps the orphans of a killed node.
UNDER_A_SHELL = ["/bin/sh", "-c", '"$@"; exit $?', "sh"]

RAY_SILENCE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",  # or it reports that reports are off
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or it finds its address by aiming at public DNS
    "RAY_USE_TLS": "0",
    "RAY_GRAFANA_HOST": "DISABLED",
    "RAY_PROMETHEUS_HOST": "DISABLED",
    "TPU_VISIBLE_CHIPS": "",
}
RAY_PATIENCE = {
    "RAY_raylet_start_wait_time_s": "180",
    "RAY_gcs_server_request_timeout_seconds": "180",
    "RAY_gcs_rpc_server_connect_timeout_s": "60",
    "RAY_agent_register_timeout_ms": "180000",
    "RAY_worker_register_timeout_seconds": "180",
    "RAY_health_check_timeout_ms": "60000",
    "RAY_memory_monitor_refresh_ms": "0",
}
HTCONDOR_CONFIG = """
NETWORK_INTERFACE = 127.0.0.1
BIND_ALL_INTERFACES = false
ENABLE_IPV6 = false
NO_DNS = true
DEFAULT_DOMAIN_NAME = pool.test
CONDOR_HOST = 127.0.0.1
COLLECTOR_HOST = 127.0.0.1
USE_SHARED_PORT = false
"""


@pytest.fixture
def home():
    """Short, because Ray's sockets lie under it."""
    with tempfile.TemporaryDirectory(prefix="rg", dir="/tmp") as folder:
        yield Path(folder)


def run_isolated(file, home, settings):
    if (unshare := shutil.which("unshare")) is None:
        pytest.skip("needs util-linux's unshare")
    trial = subprocess.run([unshare, *NAMESPACES, "true"], capture_output=True, text=True)
    if trial.returncode:
        pytest.skip(f"can't make a private network: {trial.stderr.strip()}")
    tests = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "no:cacheprovider",
        str(HERE / "isolated" / file),
    ]
    done = subprocess.run(
        [
            sys.executable,
            "-c",
            TETHER,
            str(os.getpid()),
            unshare,
            *NAMESPACES,
            *UNDER_A_SHELL,
            *tests,
        ],
        env={"HOME": str(home), "TMPDIR": str(home), "PATH": os.defpath, **settings},
        cwd=HERE.parents[1],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=1200,
    )
    assert done.returncode == 0, done.stdout


def test_ray(home):
    # Without this file, Ray asks three clouds' metadata servers where it is.
    (home / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
    settings = {"RAY_TMPDIR": str(home), "RAY_enable_autoscaler_v2": "1"}
    run_isolated("ray_cluster.py", home, RAY_SILENCE | RAY_PATIENCE | settings)


def test_htcondor_bindings(home):
    (home / "condor_config").write_text(HTCONDOR_CONFIG)
    run_isolated("htcondor_bindings.py", home, {"CONDOR_CONFIG": str(home / "condor_config")})

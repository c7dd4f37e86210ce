"""These are run by ../test_isolated.py, and refuse to run on a network that leads anywhere."""

import fcntl
import socket
import struct

import pytest

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


@pytest.fixture(scope="session", autouse=True)
def _loopback_only():
    with open("/proc/net/route") as table:
        assert table.readlines()[1:] == [], "this network has routes: run test_isolated.py instead"
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


@pytest.fixture(autouse=True)
def _nothing_but_our_servers():
    """The environment is already private, and its HOME has a file that keeps Ray silent."""


@pytest.fixture
def mute_address():
    """Of a server that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"

import os

import pytest


@pytest.fixture(autouse=True)
def _nothing_but_our_servers(monkeypatch, tmp_path):
    """Hide the proxies, clusters and credentials of whoever runs the tests."""
    for name in list(os.environ):
        if name.startswith("KUBE") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))

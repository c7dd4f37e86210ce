"""Reads a cluster's state from a file."""

from __future__ import annotations

from rgraph._documents import Source
from rgraph._documents.fields import as_mapping, at
from rgraph._mirror.captures import Capture, read_timed


def read_ray(source: Source) -> Capture:
    """The state, alone or under `cluster_resource_state` beside a `time`."""
    name, fields, time = read_timed(source)
    with at(name):
        state = fields.get("cluster_resource_state", fields)
        return dict(as_mapping(state, "cluster_resource_state")), time

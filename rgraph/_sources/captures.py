"""Reads a source's saved output as a message for its adapter, with its time if that is known."""

from __future__ import annotations

import os
from typing import Any, TypeAlias

from rgraph._documents import Source, parse_json, read
from rgraph._errors import FormatError
from rgraph._formats.fields import as_seconds, at
from rgraph._kubernetes.fields import mapping_at, shown
from rgraph._requests.fields import as_mapping
from rgraph._sources.condor_ads import PARTS
from rgraph.elastic._values import as_count

Capture: TypeAlias = tuple[dict[str, Any], float | None]


def read_ray(source: Source) -> Capture:
    """The state, alone or under `cluster_resource_state` beside a `time`."""
    name, fields, time = _read_timed(source)
    with at(name):
        state = fields.get("cluster_resource_state", fields)
        return dict(as_mapping(state, "cluster_resource_state")), time


def read_htcondor(folder: str | os.PathLike[str]) -> Capture:
    """A folder with startd.json, master.json and queue.json, and perhaps meta.json.

    The tools print nothing both when there are no ads and when they fail. So an empty file is a
    failed poll, unless meta.json gives its command's `exit_status` as 0.
    """
    if not os.path.isdir(folder):
        files = ", ".join(f"{part}.json" for part in PARTS)
        raise FormatError(f"{shown(os.fsdecode(folder))}: expected a folder with {files}")
    path = os.path.join(folder, "meta.json")
    name, meta, time = _read_timed(path) if os.path.exists(path) else ("", {}, None)
    message: dict[str, Any] = dict.fromkeys(PARTS)
    for part in PARTS:
        with at(name):
            status = mapping_at(meta, part, "").get("exit_status")
            if status is not None and as_count(status, f"{part}.exit_status"):
                continue
        document = read(os.path.join(folder, f"{part}.json"))
        if document.data.strip():
            message[part] = parse_json(document)
        elif status == 0:
            message[part] = []
    return message, time


def _read_timed(source: Source) -> tuple[str, dict[str, Any], float | None]:
    document = read(source)
    fields = dict(as_mapping(parse_json(document), document.name))
    with at(document.name):
        return (
            document.name,
            fields,
            as_seconds(fields["time"], "time") if "time" in fields else None,
        )

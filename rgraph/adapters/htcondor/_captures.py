"""Reads a pool's ads from the saved output of its tools."""

from __future__ import annotations

import os
from typing import Any

from rgraph._base.quoting import printable
from rgraph._documents import parse_json, read
from rgraph._documents.fields import as_count, at, mapping_at
from rgraph._errors import FormatError
from rgraph._mirror.captures import Capture, read_timed
from rgraph.adapters.htcondor._ads import PARTS


def read_htcondor(folder: str | os.PathLike[str]) -> Capture:
    """A folder with startd.json, master.json and queue.json, and perhaps meta.json.

    The tools print nothing both when there are no ads and when they fail. So an empty file is a
    failed poll, unless meta.json gives its command's `exit_status` as 0.
    """
    if not os.path.isdir(folder):
        files = ", ".join(f"{part}.json" for part in PARTS)
        raise FormatError(f"{printable(os.fsdecode(folder))}: expected a folder with {files}")
    path = os.path.join(folder, "meta.json")
    name, meta, time = read_timed(path) if os.path.exists(path) else ("", {}, None)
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

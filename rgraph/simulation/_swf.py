"""Makes a Trace of a log in the Standard Workload Format. Its lines are read in swf_log.pyx."""

from __future__ import annotations

import re
from operator import attrgetter

from rgraph._documents import Document
from rgraph._errors import FormatError
from rgraph.simulation._compiled import SwfLog
from rgraph.simulation._trace import Trace

_SIZE_HEADER = re.compile(
    r";+\s*Max(Nodes|Procs)\s*:\s*([1-9]\d{0,2}(?:,\d{3}){1,3}|[1-9]\d{0,11})(?=[\s(]|$)",
    re.I | re.A,
)


def read_swf(document: Document, processor: str) -> Trace:
    header: dict[str, int] = {}

    def read_comment(comment: str) -> None:
        if size := _SIZE_HEADER.match(" ".join(comment.split())):
            header[f"Max{size[1].title()}"] = int(size[2].replace(",", ""))

    try:
        log = SwfLog(document.data.decode(), processor, read_comment)
    except FormatError as error:
        raise FormatError(f"{document.name}, {error}") from None
    if not log.jobs and not log.skipped:
        raise FormatError(f"{document.name}: it has no jobs")
    jobs = sorted(log.jobs, key=attrgetter("submit"))
    return Trace(document.name, jobs, log.skipped, processor, header, _shape(header, log.largest))


def _shape(header: dict[str, int], largest: int) -> str:
    nodes = header.get("MaxNodes")
    processors = header.get("MaxProcs") or max(nodes or 1, largest)
    if nodes is None or processors % nodes:
        nodes = processors
    return f"node={nodes}/core={processors // nodes}"

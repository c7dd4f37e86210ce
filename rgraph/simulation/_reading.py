"""`read_trace`: tells a log's format from its text, and calls that format's reader."""

from __future__ import annotations

from rgraph._base.quoting import quote
from rgraph._documents import Source, read
from rgraph._documents.fields import as_instance, as_text
from rgraph._errors import FormatError
from rgraph._graph import Graph
from rgraph.simulation._sacct import read_sacct
from rgraph.simulation._swf import read_swf
from rgraph.simulation._trace import Trace


def read_trace(
    source: Source, *, graph: Graph | None = None, processor: str | None = None
) -> Trace:
    """Read a log of jobs in SWF or from Slurm's `sacct`, compressed or not.

    Args:
        source: A path, or an open file.
        graph: The graph that the jobs are to run on, so that they ask for what it has. A log of
            `sacct` needs one.
        processor: The type of the log's processors. By default it is "core", or "node" if the
            graph has no cores.

    Returns:
        A sequence of Jobs in order of submission, which also says what was skipped.

    Raises:
        FormatError: It can't be read, or is malformed. The message names the line.
    """
    if graph is not None:
        as_instance(graph, Graph, "graph")
    if processor is not None:
        as_text(processor, "processor")
    # Old logs name people in Latin-1.
    document = read(source, errors="replace")
    if graph is not None:
        processor = processor_of(graph, processor)
    processor = "core" if processor is None else processor
    trace = read_sacct(document, graph, processor)
    return read_swf(document, processor) if trace is None else trace  # SWF has no mark of its own


def processor_of(graph: Graph, chosen: str | None) -> str:
    types = ["core", "node"] if chosen is None else [chosen]
    for type in types:
        if graph.count(type):
            return type
    missing = " or ".join(map(quote, types))
    raise FormatError(f"the graph has no {missing}: give one of its types as the processor")

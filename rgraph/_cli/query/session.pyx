# What the commands of `rgraph query` share: the graph, the flags, the output and the job list.

cimport cython

import sys

from rgraph._base.quoting import printable
from rgraph._formats.layout import CONTAINMENT

RULE = "INFO: =============================\n"


@cython.final
cdef class Session:
    cdef readonly object graph
    cdef readonly object writer  # turns a match into text
    cdef readonly object out
    cdef readonly object write  # for what is printable already; names go through `write_line`
    cdef readonly object console  # for what resource-query keeps out of the file of `-t`
    cdef readonly str subsystem
    cdef readonly bint flexible, timed
    cdef readonly bint interactive  # a person is reading, so it may say more than resource-query
    # For every job that there has been, cancelled or not: its start, the jobspec or file that it
    # came from, and the seconds that it took to place.
    cdef readonly dict history
    cdef set windows  # the ids of maintenance windows, which no job can have
    cdef public object next_job
    cdef set refused  # the jobspecs that have failed to fit
    cdef dict requests  # by argument, for one call of `run_lines`
    cdef readonly dict named  # the gangs and groups that have been defined, by `@name`
    cdef readonly set inputs  # the words that commands were given in the place of a file

    def __init__(
        self,
        graph,
        writer,
        out,
        *,
        console=None,
        inputs=None,
        subsystem=CONTAINMENT,
        flexible=False,
        timed=False,
        interactive=False,
    ):
        self.graph, self.writer = graph, writer
        self.out, self.write, self.console = out, out.write, console or out
        self.subsystem, self.flexible = subsystem, flexible
        self.timed, self.interactive = timed, interactive
        self.history = {job: (held.start, "-", 0.0) for job, held in graph.jobs.items()}
        self.windows = set(graph.windows)
        self.next_job = 1 + max([job for job in graph.jobs if isinstance(job, int)], default=0)
        self.refused, self.requests, self.named = set(), {}, {}
        self.inputs = set() if inputs is None else inputs

    cpdef object request(self, str jobspec):
        if self.named and jobspec in self.named:
            return self.named[jobspec]
        request = self.requests.get(jobspec)
        if request is None:
            request = compile_request(jobspec, self.subsystem, self.flexible)
            self.requests[jobspec] = request
        return request

    cpdef object job_id(self, str word):
        """A snapshot's jobs may have text for ids."""
        return word if word in self.history else whole_number(word, "a job id")

    def write_line(self, text):
        self.write(f"{printable(text, whole=True)}\n")

    def say(self, text):
        print(text, file=self.console, flush=self.console is not self.out)

    def complain(self, message, level="ERROR"):
        self.out.flush()  # keeps the two streams in order where they meet
        print(f"{level}: {printable(message, whole=True)}", file=sys.stderr)

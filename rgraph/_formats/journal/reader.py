"""Adds up a journal's commits. Each record replaces any earlier one for the same thing."""

from __future__ import annotations

from typing import TYPE_CHECKING

import msgspec

from rgraph._documents.schemas import decode, reworded
from rgraph._errors import FormatError
from rgraph._formats.journal.file import read_commits
from rgraph._formats.journal.position import POSITIONS, Position, allowance_after
from rgraph._formats.journal.records import Commit, Debt, Entry, Job
from rgraph._formats.journal.tree import Tree
from rgraph._formats.layout import Layout
from rgraph._formats.snapshot.document import Settings, Snapshot
from rgraph._formats.snapshot.gangs import request_of_job

if TYPE_CHECKING:
    from rgraph._core import Engine

_DECODER = msgspec.json.Decoder(Commit)


def read_journal(path: str) -> Layout:
    return Contents(path).layout()


class Contents:
    """The state that a journal has as of its last commit."""

    def __init__(self, path: str) -> None:
        commits, stamp = read_commits(path)
        self.position = Position(stamp, {stamp})
        self.definitions: list[str] = []
        self._entries: dict[int, Entry] = {}  # by serial
        self._tree = Tree()
        self._links: list[tuple[int, int, str]] = []
        self._jobs: dict[int, Job] = {}  # by serial
        self._debts: dict[int, list[Debt]] = {}  # by the node's identity
        self._last_serial = 0
        for i, data in enumerate(commits):
            try:
                self._apply(data, is_whole=i == 0)
            except FormatError as error:
                number = stamp.number - len(commits) + 1 + i
                raise FormatError(f"commit {number}: {error}") from None
        self.position.definitions = len(self.definitions)
        self.position.has_queue = bool(self.position.queue_settings)

    def _apply(self, data: bytes, is_whole: bool) -> None:
        commit, position = _decoded(data), self.position
        if is_whole != (commit.journal is not None):
            raise FormatError("the first commit, and no other, must be a whole one")
        sections = self._tree.apply(commit) if commit.sections or commit.removed else 0
        position.allowance = allowance_after(position.allowance, data, sections, is_whole)
        position.settings |= commit.settings
        position.queue_settings |= commit.queue
        self._last_serial = commit.last_serial
        self._links = self._links if commit.links is None else commit.links
        self._debts.update(commit.debts)
        self.definitions += commit.definitions
        for serial in commit.ended:
            self._jobs.pop(serial, None)
        for job in commit.jobs:
            self._jobs[job.serial] = job
        for serial in commit.left:
            self._entries.pop(serial, None)
        for entry in commit.entries:
            self._entries[entry.serial] = entry

    def entries(self) -> list[Entry]:
        """Those of the jobs that wait or run."""
        return [
            each for each in self._entries.values() if not each.started or self.has_job_of(each)
        ]

    def has_job_of(self, entry: Entry) -> bool:
        """Whether the graph has an entry's job, or its reservation."""
        return (job := self._jobs.get(entry.job_serial)) is not None and job.id == entry.job

    def layout(self) -> Layout:
        settings = decode(self.position.settings, Settings, "settings")
        roots, sections = self._tree.build()
        ledger = Snapshot(
            rgraph_snapshot=0,
            groups=[],
            roots=[],
            links=self._links,
            jobs=[self._jobs[serial] for serial in sorted(self._jobs)],
            debts=[
                (job, node, type, units)
                for identity, debts in sorted(self._debts.items())
                if (node := self._tree.first_number(identity)) is not None
                for job, type, units in debts
            ],
            **msgspec.structs.asdict(settings),
        )

        def populate(graph: Engine) -> None:
            gangs = [request_of_job(job) for job in ledger.jobs]
            graph._load_journal(ledger, gangs, sections, self._last_serial)
            POSITIONS[graph] = self.position

        return Layout(roots, populate=populate, is_saved=True)


def _decoded(data: bytes) -> Commit:
    try:
        return _DECODER.decode(data)
    except msgspec.ValidationError as error:
        raise reworded(error, msgspec.Raw(data), "data") from None
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise FormatError("its data is not JSON that can be read") from None

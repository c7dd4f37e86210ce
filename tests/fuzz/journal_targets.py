"""Journals: the bytes of the file, and what its commits say behind sound checksums."""

import json
import re
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from support import ROOT
from support.journals import assert_same_graph, commits_of, rewrite

import rgraph
from fuzz import Refused, attempt, target, text_of
from fuzz.edits import edit_json
from fuzz.graph_targets import as_json, skip_if_slow
from fuzz.samples import exercise
from rgraph.queue import Queue

FIXTURE = ROOT / "tests" / "data" / "journal-v1.db"


@contextmanager
def file_with(data):
    with TemporaryDirectory() as folder:
        (path := Path(folder, "state.db")).write_bytes(data)
        yield path


def load_and_go_on(path):
    queue = attempt(Queue.load, path)
    exercise(queue.graph.copy())
    with attempt(rgraph.Journal, path, queue.graph, queue) as journal:
        attempt(queue.schedule)
        attempt(journal.commit)
    assert_same_graph(Queue.load(path).graph, queue.graph)


@target(FIXTURE.read_bytes())
def journal_file(data):
    with file_with(data) as path:
        attempt(rgraph.load, path).check()


@target(json.dumps(commits_of(FIXTURE)), edit=edit_json)
def journal_commits(data):
    skip_if_slow(" ".join(re.findall(r'"ids": *"[^"]*"', text_of(data))))
    if not isinstance(commits := as_json(data), list):
        raise Refused
    with file_with(FIXTURE.read_bytes()) as path:
        rewrite(path, commits)
        load_and_go_on(path)

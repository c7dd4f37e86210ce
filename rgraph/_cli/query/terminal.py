"""`rgraph query` on a terminal: line editing, history and completion, on prompt_toolkit."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory

from rgraph._base.quoting import printable
from rgraph._cli.query.commands import execute
from rgraph._cli.query.core import Session
from rgraph._cli.query.hints import completions, suggestion


def interact(session: Session, prompt: str) -> None:
    """Run commands until the end of input. Ctrl-C abandons a line or a command."""
    graph = session.graph
    reader: PromptSession[str] = PromptSession(
        [("bold", prompt)],
        history=_History(_history_file()),
        auto_suggest=AutoSuggestFromHistory(),
        completer=_Completer(session),
        complete_while_typing=False,
    )
    print(
        f"{len(graph.ranks):,} ranks, {len(graph.down):,} down. "
        "Try tree or help. Tab completes, and Ctrl-D quits."
    )
    while True:
        try:
            for line in reader.prompt().splitlines():  # a paste may hold several
                _run(session, line)
        except KeyboardInterrupt:
            session.out.flush()
        except EOFError:
            return


def _run(session: Session, line: str) -> None:
    meant = suggestion(session.graph, line)  # first, as the command may remove what it names
    execute(session, [line])
    if meant is not None:
        session.out.write(f"Did you mean {printable(meant)}?\n")
    session.out.flush()


class _Completer(Completer):
    def __init__(self, session: Session) -> None:
        self._session = session

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterator[Completion]:
        line = document.current_line_before_cursor
        word, offers = completions(self._session.graph, line, self._session.named)
        for text, label, note in offers:
            yield Completion(text, -len(word), printable(label), note)


def _history_file() -> str:
    state = os.environ.get("XDG_STATE_HOME", "")
    if not os.path.isabs(state):
        state = os.path.expanduser("~/.local/state")
    return os.path.join(state, "rgraph", "history")


class _History(FileHistory):
    """If its file can't be used, it lasts for this run."""

    def load_history_strings(self) -> Iterable[str]:
        with suppress(OSError):
            return super().load_history_strings()
        return ()

    def store_string(self, string: str) -> None:
        with suppress(OSError, UnicodeError):
            os.makedirs(os.path.dirname(self.filename), mode=0o700, exist_ok=True)
            super().store_string(string)

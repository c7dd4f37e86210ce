from collections.abc import Callable
from typing import TextIO, final

from rgraph._cli.query.syntax import Parameter
from rgraph._core import Allocation, Vertex
from rgraph._documents import Document
from rgraph._formats.match_formats import Writer
from rgraph._graph import Graph
from rgraph._requests.gang import Gang
from rgraph._requests.group import Group
from rgraph._requests.request import Request

CONTAINMENT: str
END_OF_TIME: int
RULE: str
SATISFIABILITY: str
SLOT_TYPES: tuple[str, ...]
WAYS: dict[str, int]

@final
class Session:
    graph: Graph
    writer: Writer
    out: TextIO
    write: Callable[[str], object]
    console: TextIO
    subsystem: str
    flexible: bool
    timed: bool
    interactive: bool
    history: dict[int | str, tuple[float, str, float]]
    next_job: int
    named: dict[str, Gang | Group]
    inputs: set[str]
    def __init__(
        self,
        graph: Graph,
        writer: Writer,
        out: TextIO,
        *,
        console: TextIO | None = None,
        inputs: set[str] | None = None,
        subsystem: str = ...,
        flexible: bool = False,
        timed: bool = False,
        interactive: bool = False,
    ) -> None: ...
    def request(self, jobspec: str) -> Request | Gang | Group: ...
    def job_id(self, word: str) -> int | str: ...
    def write_line(self, text: str) -> None: ...
    def say(self, text: str) -> None: ...
    def complain(self, message: str, level: str = "ERROR") -> None: ...

@final
class Command:
    name: str
    summary: str
    usage: str
    aliases: tuple[str, ...]
    parameters: tuple[Parameter, ...]
    examples: tuple[str, ...]
    def __init__(
        self,
        name: str,
        aliases: tuple[str, ...],
        parameters: tuple[Parameter, ...],
        run: Callable[..., object],
        summary: str,
        examples: tuple[str, ...] = (),
    ) -> None: ...

def compile_argument(
    argument: str, document: Document | None, subsystem: str, flexible: bool
) -> Request: ...
def run_lines(commands: dict[str, Command], session: Session, lines: list[str]) -> None: ...
def whole_number(word: str, meaning: str) -> int: ...
def match(session: Session, how: str, jobspec: str) -> bool: ...
def multi_match(session: Session, how: str, *jobspecs: str) -> None: ...
def explain(session: Session, jobspec: str) -> None: ...
def cancel(session: Session, id: str, stats: str = "") -> None: ...
def report_match(
    session: Session, text: str, held: Allocation, job: int | str, took: float, holds: bool = True
) -> None: ...
def report_refusal(
    session: Session, job: int | str, took: float, is_hopeless: bool = False
) -> None: ...
def set_status(session: Session, where: str, status: str) -> None: ...
def get_status(session: Session, where: str) -> None: ...
def select_vertices(session: Session, where: str, could_not: str = "Could not") -> list[Vertex]: ...

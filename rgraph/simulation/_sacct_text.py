"""The output of `sacct -P`, as a table.

sacct quotes nothing, so a constraint such as `a|b`, or a command of several lines, breaks up its
row. Such a row is put together again from what each column can hold.
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from rgraph._documents import Document
from rgraph._errors import FormatError
from rgraph.simulation._sacct_columns import KNOWN, Table

_HEADER_WITHIN = 20  # lines, since a prompt or a warning may come first
_MAX_SURPLUS = 200
_MAX_ROW = 2**20  # characters

_FREE_TEXT = (
    *("jobname", "comment", "admincomment", "systemcomment", "submitline", "workdir", "extra"),
    *("stdin", "stdout", "stderr", "container"),
)
_TRES = r"(?!.*\bcpu=.*\bcpu=)(?!.*\bbilling=.*\bbilling=)([^\s,|=]+=[^\s,|=]*(,|$))*"
_TIME = r"\d[\d/.:+TZ -]*|Unknown|None|"
_NUMBER = r"[\d.]*[KMG]?"
_SPAN = r"[\d:.-]*|[A-Z][A-Za-z_]+"
_PATTERNS = {
    **dict.fromkeys(("jobid", "jobidraw"), r"\d+([_+.][^|]*)?"),
    **dict.fromkeys(("submit", "eligible", "start", "end"), _TIME),
    **dict.fromkeys(("elapsed", "elapsedraw", "timelimit", "timelimitraw", "cputime"), _SPAN),
    **dict.fromkeys(("nnodes", "allocnodes", "ncpus", "alloccpus", "reqcpus", "ntasks"), _NUMBER),
    **dict.fromkeys(("uid", "gid", "priority", "associd", "dbindex", "cputimeraw"), _NUMBER),
    **dict.fromkeys(("alloctres", "reqtres"), _TRES),
    **dict.fromkeys(("exitcode", "derivedexitcode"), r"(\d+:\d+)?"),
    **dict.fromkeys(("allocgres", "reqgres"), r"([^\s,|:]+:[^\s,|]+(,|$))*"),
    "state": r"[A-Z_]+( by \S+)?\+?",
    "reqmem": r"[\d.]*[KMGTP]?[nc?]?",
    "nodelist": r"None assigned|(([\w.-]|\[[\d,-]+\])+(,|$))*",
    "partition": r"([^\s,|]+(,|$))*",
    "flags": r"([A-Za-z]+(,|$))*",
    "constraints": r"([^\s,|]+([,|](?!$)|$))*",
}
_LISTS = ("alloctres", "reqtres", "allocgres", "reqgres", "nodelist", "partition", "flags")
_MATCHERS = {name: re.compile(pattern).fullmatch for name, pattern in _PATTERNS.items()}


def text_table(document: Document) -> Table | None:
    """None if the text is not sacct's."""
    stream = io.TextIOWrapper(io.BytesIO(document.data), "utf-8")
    lines = enumerate(iter(lambda: stream.readline(_MAX_ROW), ""), 1)
    headless = None
    for number, line in islice(lines, _HEADER_WITHIN):
        if line.lstrip().startswith((";", "#")):  # SWF's comments may use the same words
            continue
        if header := _header(line):
            columns, delimiter = header
            if delimiter.isspace() and delimiter != "\t":
                raise FormatError(
                    f"{document.name}, line {number}: sacct cuts values short to line up its "
                    "columns like this, so run it with -P"
                )
            rows = _Splitter(document.name, columns, delimiter).rows(lines)
            return Table(columns, rows, lambda number: f"{document.name}, line {number}")
        if line.count("|") > 2:
            headless = headless or number
    if headless:
        raise FormatError(
            f"{document.name}, line {headless}: no line before it names sacct's columns; "
            "run sacct without --noheader"
        )
    return None


def _header(line: str) -> tuple[list[str], str] | None:
    """The columns in lower case, and the delimiter. With `-p`, the last column is nameless."""
    line = line.replace('"', "").strip(" \n")
    if not (first := re.match(r"\w*+(\W++)", line, re.A)):
        return None
    delimiter = first[1].strip(" ") or " "
    columns = [column.strip().lower() for column in line.split(delimiter)]
    is_header = len(KNOWN.intersection(columns)) > 1 and all(
        re.fullmatch(r"[\w ]*", column) for column in columns
    )
    return (columns, delimiter) if is_header else None


class _Splitter:
    def __init__(self, name: str, columns: list[str], delimiter: str) -> None:
        self._name, self._columns, self._delimiter = name, columns, delimiter
        self._free = {index for index, column in enumerate(columns) if column in _FREE_TEXT}
        greedy = {"|": ("constraints",), ",": ("constraints", *_LISTS)}.get(delimiter, ())
        self._greedy = {index for index, column in enumerate(columns) if column in greedy}

    def rows(self, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, list[str]]]:
        """Each has the number of its first line, and a field for each column."""
        delimiter, width = self._delimiter, len(self._columns)
        padded = (f" {delimiter}", f"{delimiter} ", " \n")
        for number, line in lines:
            fields = line.rstrip("\n").split(delimiter)
            if len(fields) != width or '"' in line or len(line) == _MAX_ROW:
                if not line.replace(delimiter, "").strip() or line.startswith(("#", "sacct: ")):
                    continue
                try:
                    fields = self._mended(line, lines)
                except FormatError as error:
                    raise FormatError(f"{self._name}, line {number}: {error}") from None
            if " " in line and (line[0] == " " or any(map(line.__contains__, padded))):
                fields = [field.strip() for field in fields]
            yield number, fields

    def _mended(self, line: str, lines: Iterator[tuple[int, str]]) -> list[str]:
        delimiter, width = self._delimiter, len(self._columns)
        pieces, count, size = [line], line.count(delimiter) + 1, len(line)
        first_count = count
        if count == width - 1 and not self._columns[-1]:  # it lacks the last delimiter of -p
            return [*line.rstrip("\n").split(delimiter), ""]
        # Only free text can have a line break, so that is where the line must have stopped.
        may_go_on = any(index < count for index in self._free)
        while may_go_on and count < width and size < _MAX_ROW and (more := next(lines, None)):
            pieces.append(more[1])
            count, size = count + more[1].count(delimiter), size + len(more[1])
        if size >= _MAX_ROW:
            raise FormatError(f"it has {_MAX_ROW} characters or more")
        text = "".join(pieces).rstrip("\n")
        if len(delimiter) == 1 and '"' in text:  # a spreadsheet has quoted it, or a user has
            try:
                if (
                    len(fields := next(csv.reader([text], delimiter=delimiter, strict=True)))
                    == width
                ):
                    return fields
            except csv.Error:
                pass
        fields = text.split(delimiter)
        if count == width and len(pieces) == 1:
            return fields
        if width <= count <= width + _MAX_SURPLUS and (joined := self._rejoined(fields)):
            return joined
        hint = "; choose another --delimiter" if first_count > width else ""
        raise FormatError(f"it has {first_count} fields, and the header has {width}{hint}")

    def _rejoined(self, pieces: list[str]) -> list[str] | None:
        """Give the surplus pieces to the columns that can have them, so that every column fits."""
        columns, surplus = self._columns, len(pieces) - len(self._columns)
        ways: dict[int, tuple[str, ...]] = {0: ()}  # by how many of the surplus they have used
        for index, column in enumerate(columns):
            fits, is_free = _MATCHERS.get(column), index in self._free
            stretches = is_free or index in self._greedy
            extended: dict[int, tuple[str, ...]] = {}
            for used, fields in ways.items():  # the best come first
                ends = range(used, (surplus if stretches else used) + 1)
                for end in ends if is_free else reversed(ends):
                    if end not in extended:
                        value = self._delimiter.join(pieces[index + used : index + end + 1])
                        if is_free or ("\n" not in value and (not fits or fits(value.strip()))):
                            extended[end] = (*fields, value)
            ways = extended
        return list(ways[surplus]) if surplus in ways else None

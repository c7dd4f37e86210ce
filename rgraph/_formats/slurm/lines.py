"""The syntax that Slurm's configuration files share, and the files that they name."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from rgraph._base.quoting import printable, quote
from rgraph._base.spelling import suggestion
from rgraph._core import Hostlist
from rgraph._documents import Document, read
from rgraph._documents.fields import as_host, at, mismatch
from rgraph._errors import FormatError
from rgraph._formats.layout import MAX_LISTED, host_names

_MAX_FILES = 1000
_MAX_NESTING = 16
_MAX_TEXT = 2**26  # bytes, in all the files together
_MAX_NAME = 255

_UNCOMMENTED = re.compile(r"((?:[^\\#]++|\\.?)*+).*")
_PAIR = re.compile(r'\s*+([\w.]++)\s*+=\s*+(?:"([^"]*+)"(?!\S)|(\S*+))')
_INCLUDE = re.compile(r"include\s+(\S+)", re.I)


class Setting(NamedTuple):
    """One `Key=value`, as it was written."""

    key: str
    text: str
    line: str
    """The file and line, for messages."""

    @property
    def place(self) -> str:
        return f"{self.line}: {printable(self.key)}"

    def name(self) -> str:
        if not re.fullmatch(r"[^\s=]+", as_host(self.text, self.place)):
            raise mismatch(self.place, "a name", self.text)
        return self.text

    def words(self) -> list[str]:
        return [word for word in map(str.strip, self.text.split(",")) if word]

    def options(self) -> list[str]:
        return [word.lower() for word in self.words()]

    def number(self) -> int:
        """Slurm takes a `K` for 1,024."""
        if not (found := re.fullmatch(r"(\d{1,15})(k?)", self.text, re.A | re.I)):
            raise mismatch(self.place, "a whole number", self.text)
        return int(found[1]) * (1024 if found[2] else 1)

    def refused(self, why: str) -> FormatError:
        written = printable(f"{self.key}={self.text}")
        return FormatError(f"{self.line}: {written} can't be modelled: {why}")


Record = dict[str, Setting]
"""The settings of a line by their keys in lower case. As in Slurm, the last of a key counts."""


def record(settings: list[Setting], known: Collection[str]) -> Record:
    lowered = {key.lower() for key in known}
    for key, _, line in settings:
        if key.lower() not in lowered:
            raise FormatError(f"{line}: unknown key {quote(key)}{suggestion(key, known)}")
    return {setting.key.lower(): setting for setting in settings}


def number(settings: Record, key: str, default: int = 0) -> int:
    return settings[key].number() if key in settings else default


def options(settings: Record, key: str) -> list[str]:
    return settings[key].options() if key in settings else []


class Budget:
    """Counts what a configuration spells out, since a short line can ask for billions."""

    def __init__(self) -> None:
        self._spent = 0

    def spend(self, count: int, place: str) -> None:
        self._spent += count
        if self._spent > MAX_LISTED:
            raise FormatError(
                f"{place}: the configuration lists over {MAX_LISTED} names, features and devices"
            )

    def names(self, setting: Setting) -> list[str]:
        if "=" in setting.text:
            raise mismatch(setting.place, "a list of names", setting.text)
        with at(setting.place):
            hosts = Hostlist(",".join(setting.words()))
        self.spend(len(hosts), setting.place)
        with at(setting.place):
            names = host_names(hosts)
        if len(longest := max(names, key=len, default="")) > _MAX_NAME:
            raise mismatch(setting.place, f"names of up to {_MAX_NAME} characters", longest)
        return names


class Files:
    """Opens what one slurm.conf names. Text that came from no path may name nothing."""

    def __init__(self, path: str | None) -> None:
        self._path = path
        self._opened = self._size = 0
        self._cluster: str | None = None

    @property
    def has_folder(self) -> bool:
        return self._path is not None

    def beside(self, *names: str) -> Document | None:
        """The first that exists. For `a.slurm.conf`, `a.gres.conf` comes before `gres.conf`."""
        if self._path is None:
            return None
        folder, own = os.path.split(self._path)
        prefix, found, _ = own.rpartition("slurm.conf")
        for start in (prefix if found else "", ""):
            for name in names:
                if os.path.lexists(path := os.path.join(folder, start + name)):
                    return self._read(path)
        return None

    def lines(self, document: Document, above: tuple[str, ...] = ()) -> Iterator[list[Setting]]:
        """The settings on each line that has some, with those of included files in their place."""
        for line, text in _joined_lines(document):
            if include := _INCLUDE.fullmatch(text):
                with at(f"{line}: Include"):
                    path = self._included_path(include[1])
                    real = os.path.realpath(path)
                    if real in above or real == os.path.realpath(self._path or ""):
                        raise FormatError(f"{quote(include[1])} includes itself")
                    if len(above) == _MAX_NESTING:
                        raise FormatError(f"files are nested over {_MAX_NESTING} deep")
                    included = self._read(path)
                yield from self.lines(included, (*above, real))
                continue
            settings = _settings(text, line)
            if settings[0].key.lower() == "clustername":
                self._cluster = settings[0].text.lower()
            yield settings

    def _included_path(self, name: str) -> str:
        if self._path is None:
            raise FormatError("it names a file, so load the configuration by its own path")
        if "*" in name or not name.isprintable():
            raise FormatError(f"expected the name of one file, not {quote(name)}")
        if "%c" in name:
            if self._cluster is None:
                raise FormatError("%c needs a ClusterName on an earlier line")
            name = name.replace("%c", self._cluster)
        folder = os.path.dirname(self._path)
        path = os.path.join(folder, name)
        if os.path.isabs(name) and not os.path.lexists(name):
            # A copy of /etc/slurm still names the originals, so look for the end of the path.
            steps = name.split("/")[-_MAX_NESTING:]
            copies = (os.path.join(folder, *steps[start:]) for start in range(len(steps)))
            return next(filter(os.path.isfile, copies), path)
        return path

    def _read(self, path: str) -> Document:
        self._opened += 1
        if self._opened > _MAX_FILES:
            raise FormatError(f"the configuration has over {_MAX_FILES} files")
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe could keep us waiting
            raise FormatError(f"{printable(path)}: it is not an ordinary file")
        if self._size + (os.path.getsize(path) if os.path.isfile(path) else 0) <= _MAX_TEXT:
            document = read(path)
            self._size += len(document.data)
            if self._size <= _MAX_TEXT:
                return document
        raise FormatError(f"{printable(path)}: the files come to over {_MAX_TEXT} bytes")


def _joined_lines(document: Document) -> Iterator[tuple[str, str]]:
    """Each line's place and text, less its comment, and with the lines that continue it."""
    pieces: list[str] = []
    for number, raw in enumerate([*document.data.splitlines(), b""], 1):
        text = _UNCOMMENTED.sub(r"\1", raw.decode()).rstrip()
        continues = (len(text) - len(text.rstrip("\\"))) % 2
        pieces.append(text[:-1] if continues else text)
        if not continues:
            if whole := "".join(pieces).strip():
                place = f"{document.name}, line {number + 1 - len(pieces)}"
                yield place, re.sub(r"\\(.)", r"\1", whole)
            pieces = []


def _settings(text: str, line: str) -> list[Setting]:
    settings, position = [], 0
    while position < len(text):
        if not (pair := _PAIR.match(text, position)):
            raise mismatch(line, "Key=value", text[position:].strip())
        settings.append(Setting(pair[1], pair[2] or pair[3] or "", line))
        position = pair.end()
    return settings

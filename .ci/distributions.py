"""Checks what an sdist and its wheel hold, and uses the wheel in a new environment.

Usage: distributions.py SDIST WHEEL, with a Python that has mypy.
"""

import re
import subprocess
import sys
import tarfile
import tempfile
import venv
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ENGINE_SOURCES = (".pyx", ".h")
BUILT = (".c", ".o", ".so", ".pyc")

# mypy must find fault with exactly the lines that say so.
PROGRAM = """\
import rgraph
from rgraph.queue import Queue

graph = rgraph.generate("node=2")
held: rgraph.Allocation | None = graph.allocate("node", job="a")
Queue(graph).submit("node", job="b")
graph.allocate("node", job=1.5)  # wrong
graph.mark_down(0, cause="fans")  # wrong
graph.allocate("node").hosts  # wrong
rgraph.genrate("node")  # wrong
"""


def check_contents(sdist: str, wheel: str) -> None:
    """Nothing built is in the sdist, and the wheel is its package plus each stub's extension."""
    with tarfile.open(sdist) as archive:
        sources = {member.name.partition("/")[2] for member in archive if member.isfile()}
    built = [name for name in sources if name.endswith(BUILT)]
    assert not built, built

    with zipfile.ZipFile(wheel) as archive:
        installed = {name for name in archive.namelist() if ".dist-info/" not in name}
    package = {n for n in sources if n.startswith("rgraph/") and not n.endswith(ENGINE_SOURCES)}
    assert package <= installed, package - installed
    stubs = {name for name in package if name.endswith(".pyi")}
    others = {re.sub(r"\.\S+\.so$", ".pyi", name) for name in installed - package}
    assert others == stubs, others ^ stubs


def check_types(python: Path, folder: Path) -> None:
    command = [sys.executable, "-m", "mypy", "--strict", "--python-executable", python]
    done = subprocess.run([*command, "-c", PROGRAM], cwd=folder, stdout=subprocess.PIPE, text=True)
    found = {int(line) for line in re.findall(r"^<string>:(\d+): error", done.stdout, re.M)}
    wrong = {i for i, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")}
    assert found == wrong, done.stdout


def main(sdist: str, wheel: str) -> None:
    check_contents(sdist, wheel)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        venv.create(folder / "venv", symlinks=True, with_pip=True)
        python = folder / "venv" / "bin" / "python"
        pip = [python, "-m", "pip", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "install", wheel], check=True)
        subprocess.run([python, HERE / "main_job.py"], check=True)
        check_types(python, folder)
    print("distributions: passed")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Uses an installed rgraph as a new user would: the README's example, the REPL and the web page.

Run it with the Python that rgraph is installed in. It needs nothing else.
"""

import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

README = Path(__file__).resolve().parents[1] / "README.md"
RGRAPH = Path(sysconfig.get_path("scripts"), "rgraph")
SAVE = "import rgraph; rgraph.generate('rack=2/node=4/[core=8;gpu=2]').save('cluster.json')"
JOBSPEC = """\
version: 1
resources: [{type: slot, count: 1, label: task, with: [{type: gpu, count: 2}]}]
tasks: [{command: [train], slot: task, count: {per_slot: 1}}]
attributes: {system: {duration: 60}}
"""
SCRIPT = "match allocate node=7\nmatch allocate job.yaml\nexplain node=1\n"


def first_block(language: str) -> str:
    return re.findall(rf"^```{language}\n(.*?)^```", README.read_text("utf-8"), re.M | re.S)[0]


def main(folder: Path) -> None:
    def run(*command: str | Path, input: str = "") -> str:
        return subprocess.check_output(command, input=input, cwd=folder, encoding="utf-8")

    def python(code: str) -> str:
        return run(sys.executable, "-I", "-c", code)

    package = Path(python("import rgraph; print(rgraph.__file__)").strip()).parent
    assert package.samefile(Path(sysconfig.get_path("platlib"), "rgraph")), package

    printed = python(first_block("python"))
    assert printed == first_block("text"), printed

    python(SAVE)
    (folder / "job.yaml").write_text(JOBSPEC)
    answers = run(RGRAPH, "query", "-L", "cluster.json", input=SCRIPT)
    assert answers.count("RESOURCES=ALLOCATED") == 2, answers
    assert "busy" in answers, answers

    summary = run(RGRAPH, "show", "cluster.json")
    assert "rack" in summary, summary
    run(RGRAPH, "show", "cluster.json", "--html", "page.html")
    page = (folder / "page.html").read_text("utf-8")
    assert all(part in page for part in ("<style", "<script", "rack1")), page
    print(f"main job: passed, with {package}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))

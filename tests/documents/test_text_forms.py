"""Every kind of input gives the same result however it was saved, and a fault names its file."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import pytest
from support import ROOT
from support.documents import r_document
from support.querying import query, write

import rgraph
from rgraph._cli import main

LEVELS = "cloud.google.com/gce-topology-block,cloud.google.com/gce-topology-subblock"
PLACE = f"kubernetes place job.yaml --dump cluster.yaml --levels {LEVELS}"
PLAN = "plan types.yaml --graph r.json --demand demand.yaml --state state.json --now 1000"

COPIED = (
    "examples/small.swf",
    "examples/kubernetes",
    "tests/data/snapshot-v2.json",
    "tests/data/acquire/configured.jsonl",
    "tests/data/formats/hwloc-2.xml",
    "tests/data/formats/recipe.graphml",
    "tests/data/htcondor/02-busy",
    "tests/data/kubernetes/cluster.json",
    "tests/data/ray/02-busy-pending.json",
)
GRAPHS = (
    *("r.json", "jgf.json", "graphml.xml", "recipe.graphml", "hwloc-2.xml", "snapshot-v2.json"),
    *("cluster.json", "cluster.yaml"),
)
COMMANDS = {
    **{file: f"convert {file} - --to snapshot" for file in GRAPHS},
    "configured.jsonl": "show --acquire configured.jsonl",
    "small.swf": "replay small.swf",
    "job.yaml": PLACE,
    **dict.fromkeys(("types.yaml", "demand.yaml", "state.json"), PLAN),
    "02-busy-pending.json": "plan types.yaml --ray 02-busy-pending.json",
    **dict.fromkeys(("startd.json", "queue.json", "meta.json"), "plan types.yaml --htcondor ."),
}
FORMS: dict[str, Callable[[str], bytes]] = {
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: text.replace("\n", " \n\n").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
}


@pytest.fixture(autouse=True)
def _samples(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    for source in map(ROOT.joinpath, COPIED):
        for file in source.iterdir() if source.is_dir() else [source]:
            shutil.copy(file, ".")
    shutil.copy(ROOT / "tests/data/elastic/state-1.json", "state.json")
    Path("types.yaml").write_text("- name: t\n  resources: {CPU: 32, GPU: 1}\n")
    Path("demand.yaml").write_text("- resources: {CPU: 8}\n  count: 40\n")
    Path("r.json").write_text(json.dumps(r_document(), indent=1))
    graph = rgraph.generate("rack/node=2/core=2")
    graph.set_property("node0", "site", "Zürich")
    graph.save("jgf.json", format="jgf")
    graph.save("graphml.xml", format="graphml")


def output(command: str, capsys: pytest.CaptureFixture[str]) -> str:
    assert main(command.split()) == 0
    return capsys.readouterr().out


@pytest.mark.parametrize("file", COMMANDS)
def test_every_form_gives_the_same_result(file, capsys):
    text = Path(file).read_text("utf-8")
    state = Path("state.json").read_bytes()
    clean = output(COMMANDS[file], capsys)
    for name, form in FORMS.items():
        Path("state.json").write_bytes(state)
        Path(file).write_bytes(form(text))
        assert output(COMMANDS[file], capsys) == clean, name


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_jobspec(form):
    clean = ROOT / "tests/data/formats/job.yaml"
    Path("saved.yaml").write_bytes(FORMS[form](clean.read_text("utf-8")))
    assert rgraph.Request.load("saved.yaml") == rgraph.Request.load(clean)


def test_spaces_in_the_lists_of_r():
    spaced = r_document("0-1, 3", "elm[0, 1], oak3", {"core": "0, 2"})
    clean = r_document("0-1,3", "elm[0,1],oak3", {"core": "0,2"})
    assert rgraph.load(spaced).to_r() == rgraph.load(clean).to_r()


@pytest.mark.parametrize(
    "form",
    [lambda text: text.replace("\n", "\n  "), lambda text: f"---\n{text}---\n"],
    ids=["indented", "between separators"],
)
def test_a_pasted_dump(form):
    Path("pasted").write_text(form("\n" + Path("cluster.yaml").read_text()))
    assert rgraph.load("pasted").to_jgf() == rgraph.load("cluster.yaml").to_jgf()


@pytest.mark.parametrize("file", ["r.json", "state.json", "02-busy-pending.json", "meta.json"])
def test_an_empty_file_is_called_empty(file, capsys):
    Path(file).write_text("")
    assert main(COMMANDS[file].split()) == 1
    assert capsys.readouterr().err.endswith(f"{file}: it is empty\n")


def test_a_fault_in_the_current_assignment_names_its_file(capsys):
    write("current.json", {"main": 3})
    with pytest.raises(SystemExit):
        main([*PLACE.split(), "--current", "current.json"])
    assert capsys.readouterr().err.startswith("rgraph: current.json: current['main']")


def test_a_fault_in_a_job_s_resources_names_their_file():
    write("held.json", r_document() | {"version": "1"})
    _, _, errors = query("update allocate rv1exec held.json 1 0 10", "-L", "r.json")
    assert errors == ["ERROR: update: 'held.json': version: expected 1, not '1'"]

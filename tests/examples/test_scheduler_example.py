import re
import runpy

from support import ROOT

EXAMPLE = ROOT / "examples" / "scheduler.py"


def blocks(language):
    guide = (ROOT / "docs" / "guides" / "scheduler.md").read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", guide, re.MULTILINE | re.DOTALL)


def test_the_example_is_the_guide(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLE))
    assert capsys.readouterr().out == "".join(blocks("text"))
    assert all(block in EXAMPLE.read_text() for block in blocks("python"))

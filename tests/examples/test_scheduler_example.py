import runpy

from support import ROOT


def test_it_backfills_and_survives_a_failure_and_a_restart(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / "scheduler.py"))
    assert [line for line in capsys.readouterr().out.splitlines() if "starts on" in line] == [
        "  0 train: starts on node[0-2]",
        "  0 test: starts on node0",
        "120 solve: starts on node[0-3]",
        "150 render: starts on node0",
        "400 solve: starts on node[0-3]",
    ]

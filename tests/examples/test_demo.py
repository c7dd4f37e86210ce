import runpy

from support import ROOT


def test_the_demo_tells_the_truth(capsys):
    runpy.run_path(str(ROOT / "examples" / "demo.py"))
    lines = capsys.readouterr().out.splitlines()
    assert [line.split(None, 2)[2] for line in lines if " node=" in line] == [
        "runs on elm[3-4,6]",
        "busy: needs 3 nodes with 4 free gpus and 2 have them; jobs serve and train are in the way",
        "impossible: needs 9 nodes and there are 8",
        "runs on elm[3,6,8]",
        "runs on elm[5,9-10]",
    ]
    assert any(line.endswith("that it hit: train.") for line in lines)

import runpy

from support import ROOT


def test_jobs_get_the_smallest_block_or_a_whole_sub_slice(capsys):
    runpy.run_path(str(ROOT / "examples" / "xpk.py"))
    assert capsys.readouterr().out.splitlines() == [
        "2 pods: a2-[0-1]",
        "3 pods: b1-[0-2]",
        "5 pods: a1-[0-3],a2-0",
        "8 pods: a1-[0-3],a2-[0-1],b1-[0-1]",
        "10 pods: no room",
        "4x8: no room",
        "4x4: tpu[0-3]",
        "2x4: tpu[0-1]",
    ]

"""`rgraph flux audit`, against a stand-in for the `flux` command that gives set answers."""

import json
import sys

import pytest

from rgraph._cli import main

STAND_IN = """
import json, pathlib, sys
answers = json.loads(pathlib.Path(sys.argv[0]).with_name("answers").read_text())
for line in sys.stdin:
    readings = answers.get(json.loads(line)[0])
    if readings is None:
        print(json.dumps({"errno": 38, "error": "no such service"}), flush=True)
    else:
        print(json.dumps({"result": readings.pop(0) if readings[1:] else readings[0]}), flush=True)
"""
AGREES = "the scheduler agrees with Flux\n"


def r(ranks, cores="0-3", gpus="0-1", **more):
    lite = [{"rank": ranks, "children": {"core": cores, "gpu": gpus}}]
    return {"version": 1, "execution": {"R_lite": lite, "nodelist": [f"elm[{ranks}]"], **more}}


def status(**parts):
    return {"all": r("3-7,100"), "down": None, "allocated": None} | parts


@pytest.fixture
def audit(tmp_path, monkeypatch, capsys):
    (tmp_path / "flux").write_text(f"#!{sys.executable}{STAND_IN}")
    (tmp_path / "flux").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("time.sleep", lambda seconds: None)

    def run(flux, *scheduler):
        answers = {"resource.sched-status": [flux], "sched.resource-status": scheduler or None}
        (tmp_path / "answers").write_text(json.dumps(answers))
        try:
            code = main(["flux", "audit"])
        except SystemExit as exit:
            code = exit.code
        return code, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    ("flux", "scheduler", "line"),
    [
        ({"down": r("100")}, {}, "elm100 (rank 100): down in Flux, up in the scheduler"),
        ({}, {"down": r("3-4")}, "elm[3-4] (ranks 3-4): down in the scheduler, up in Flux"),
        ({}, {"all": r("3-7")}, "elm100 (rank 100): in Flux, unknown to the scheduler"),
        ({}, {"all": r("2-7,100")}, "elm2 (rank 2): in the scheduler, unknown to Flux"),
        (
            {"all": r("3")},
            {"all": r("3", gpus="0")},
            "elm3 (rank 3): gpu 1: in Flux, unknown to the scheduler",
        ),
        (
            {"allocated": r("5", "0", "")},
            {"allocated": r("5", "0-2", "")},
            "elm5 (rank 5): core 1-2: allocated in the scheduler, free in Flux",
        ),
        ({"allocated": r("5")}, {}, "elm5 (rank 5): allocated in Flux, free in the scheduler"),
        (
            {"all": r("3", properties={"big": "3"})},
            {"all": r("3")},
            "elm3 (rank 3): has the property 'big' only in Flux",
        ),
        (
            {"all": r("3")},
            {"all": r("3", nodelist=["oak"])},
            "elm3 (rank 3): the scheduler calls it 'oak'",
        ),
    ],
)
def test_drift_is_named_by_host_and_rank(audit, flux, scheduler, line):
    assert audit(status(**flux), status(**scheduler)) == (1, f"{line}\n")


def test_a_lost_rank_may_be_down_or_gone(audit):
    flux = status(down=r("100"), allocated=r("100"))
    assert audit(flux, flux) == audit(flux, status(all=r("3-7"))) == (0, AGREES)


def test_messages_in_flight_are_not_drift(audit):
    first, second = (status(allocated=r("3", cores, "")) for cores in "01")
    assert audit(status(), first, first, second) == (0, AGREES)
    assert audit(status(), status(down=r("4")), status()) == (0, AGREES)


def test_an_operators_mark_is_a_note_and_hides_no_drain(audit):
    gpu = r("4", "", "1")
    note = "note: elm4 (rank 4): gpu 1: marked down in the scheduler\n"
    assert audit(status(), status(down=gpu, marked=gpu)) == (0, AGREES + note)
    code, text = audit(status(down=r("4")), status(down=r("4"), marked=r("4")))
    assert code == 1
    assert text.startswith("elm4 (rank 4): down in Flux, up in the scheduler\n")


def test_trouble_is_not_drift(audit, tmp_path):
    assert audit(status()) == (
        2,
        "rgraph: no scheduler that answers sched.resource-status is loaded\n",
    )
    assert audit(status(), {"all": None}) == (
        2,
        "rgraph: the scheduler's status: the key 'down' is missing\n",
    )
    (tmp_path / "flux").write_text("#!/bin/sh\n")
    assert audit(status()) == (
        2,
        "rgraph: `flux python` ended without answering sched.resource-status\n",
    )
    (tmp_path / "flux").unlink()
    assert audit(status()) == (2, "rgraph: the command `flux` is not on PATH\n")


def test_an_odd_type_is_escaped(audit):
    odd = r("3")
    odd["execution"]["R_lite"][0]["children"]["a\nb"] = "0"
    line = "elm3 (rank 3): a\\nb 0: in the scheduler, unknown to Flux\n"
    assert audit(status(all=r("3")), status(all=odd)) == (1, line)

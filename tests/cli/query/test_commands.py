"""The commands and flags of `rgraph query`, one by one."""

import json
from pathlib import Path

import pytest
from support.documents import jgf_document, r_document
from support.querying import jobspec_of, query, results, slot, write

import rgraph

ALLOCATED = ["RESOURCES=ALLOCATED", "SCHEDULED AT=Now"]
NO_MATCH = "No matching resources found"
UNSATISFIABLE = "Unsatisfiable request"
CORE = {"type": "core", "count": 1}
ON_R = ("-L", "R", "-P", "low")


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("R", r_document(children={"core": "0-1"}))
    write("elm1", r_document("1", "elm1", {"core": "0-1"}))
    write("hour.json", jobspec_of(slot({"type": "node", "count": 2}), duration=3600))
    write("core.json", rgraph.load("R").allocate("core").to_jgf())


def test_a_dry_run_holds_nothing_and_uses_no_job_id():
    commands = """
        match without_allocating core
        match allocate hour.json
        match without_allocating core
        match without_allocating_future core"""
    assert [line for line in results(commands, *ON_R) if "[" not in line] == [
        *("JOBID=1", "RESOURCES=MATCHED", "SCHEDULED AT=Now"),
        *("JOBID=1", *ALLOCATED),
        *(NO_MATCH, "JOBID=2"),
        *("JOBID=2", "RESOURCES=MATCHED", "SCHEDULED AT=3600"),
    ]


def test_a_dry_run_does_not_change_what_first_picks():
    out = results("m without_allocating core\n" * 2, "-L", "R", "-P", "first")
    assert out[:6] == out[6:]


@pytest.mark.parametrize("how", ["allocate_with_satisfiability", "allocate_orelse_reserve"])
def test_every_verb_agrees_on_what_is_satisfiable(how):
    commands = f"""
        set-status elm0 down
        match {how} node=2
        match satisfiability node=2
        match {how} node=3
        match satisfiability node=3"""
    assert results(commands, *ON_R) == [
        *(NO_MATCH, "JOBID=1", "Satisfiable request"),
        *(NO_MATCH, UNSATISFIABLE, "JOBID=2", UNSATISFIABLE),
    ]


def test_nodes_held_to_the_end_leave_a_constrained_request_satisfiable():
    jobspec = jobspec_of(slot({"type": "node", "count": 1}))
    jobspec["attributes"]["system"]["constraints"] = {"hostlist": ["elm0"]}
    commands = f"m allocate node=2\nm allocate_with_satisfiability {write('job.json', jobspec)}"
    assert results(commands, *ON_R)[-2:] == [NO_MATCH, "JOBID=2"]


def test_a_type_that_the_graph_lacks_is_unsatisfiable_and_named_once():
    _, out, err = query("match satisfiability slot/fpga\n" * 2, *ON_R)
    assert out[1::3] == [f"INFO: {UNSATISFIABLE}"] * 2
    assert err == ["WARNING: 'slot/fpga': the graph has no 'fpga'"]


@pytest.mark.parametrize("jobspec", [{"version": 1}, jobspec_of(slot(CORE, CORE))])
def test_a_bad_jobspec_is_a_refusal_that_uses_no_job_id(jobspec):
    write("bad.json", jobspec)
    _, out, (error,) = query("m allocate bad.json\nm allocate core", *ON_R)
    assert "bad.json" in error
    assert out[1:3] == [f"INFO: {NO_MATCH}", "INFO: JOBID=1"]
    assert out.count("INFO: JOBID=1") == 2


def test_multi_match_stops_at_the_first_failure():
    out = results("multi-match allocate node core node=2 core", *ON_R)
    assert [line for line in out if "JOBID" in line] == ["JOBID=1", "JOBID=2", "JOBID=3"]
    assert out[-2] == NO_MATCH


def test_update_prints_what_it_holds_whatever_the_policy():
    commands = "update allocate jgf core.json 7 0 60\nfind sched-now=allocated\nm allocate node"
    assert results(commands, "-L", "R", "-P", "lonodex")[:10] == [
        *("core0[1:x]", "elm0[1:s]", "cluster0[1:s]", "JOBID=7", *ALLOCATED),
        *("core0[1:x]", "elm0[1:x]", "cluster0[1:x]", 'EXPRESSION="sched-now=allocated"'),
    ]


def test_an_update_for_later_is_a_reservation_and_blocks_only_its_own_time():
    commands = "u reserve rv1exec elm1 1 3600 60\nfind sched-future=reserved\nm allocate hour.json"
    out = results(commands, *ON_R)
    assert out[4:10] == [
        *("JOBID=1", "RESOURCES=RESERVED", "SCHEDULED AT=3600"),
        *("core0[1:x]", "core1[1:x]", "elm1[1:x]"),
    ]
    assert out[-3:] == ["JOBID=2", *ALLOCATED]


def test_job_ids_go_on_from_an_update_and_step_over_those_taken():
    commands = "u allocate jgf core.json 2 0 9\nu allocate rv1exec elm1 1 0 9\nm allocate core"
    assert results(commands, *ON_R)[-3] == "JOBID=3"


@pytest.mark.parametrize("format", ["jgf", "jgf_shorthand", "rv1", "rv1_nosched", "rv1_shorthand"])
def test_a_result_can_be_fed_back_to_update(format):
    (text, *_) = results("match allocate node", *ON_R, "-F", format)
    Path("job").write_text(text)
    reader = format if format.startswith("jgf") else "rv1exec"
    again = results(f"update allocate {reader} job 1 0 3153600000", *ON_R)
    assert again == results("match allocate node", *ON_R)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("update allocate jgf core.json 2 0 60", "job 1 has /cluster0/elm0"),
        ("update allocate rv1exec elm1 1 0 60", "job 1 already exists"),
        ("update allocate rv1exec elm1 2 0 0", "0 seconds"),
        ("update allocate rv1exec elm1 2 3153600000 1", "not within"),
        ("update allocate rv1exec elm1 2 -1 1", "not a start time"),
        ("update allocate rv1exec core.json 2 0 60", "execution"),
        ("update allocate grug core.json 2 0 60", "grug"),
        ("partial-cancel 1 jgf core.json", "leaves out /cluster0/elm0/core1"),
        ("partial-cancel 1 rv1exec elm7", "no rank 7"),
        ("partial-cancel 2 rv1exec elm1", "no job 2"),
        ("remove elm0 true", "not a path"),
        ("remove elm0 false", "elm0"),
        ("remove 0,7", "no rank 7"),
        ("attach elsewhere", "starts at /site0"),
        ("info 2", "no job 2"),
        ("cat nothing", "nothing"),
        ("find status=sideways", "sideways"),
    ],
)
def test_a_refused_command_names_its_cause_and_changes_nothing(command, cause):
    write("elm7", r_document("7", "elm7"))
    write("elsewhere", jgf_document({"0": {"type": "site", "id": 0}}, []))
    look = "find sched-now=free\n"
    _, out, (error,) = query(f"m allocate node\n{command}\n{look}", *ON_R)
    assert cause in error
    assert out[-7:] == query(f"m allocate node\n{look}", *ON_R)[1][-7:]


@pytest.mark.parametrize("reader", ["rv1exec", "jgf"])
def test_partial_cancel_frees_ranks_and_the_job_goes_with_the_last(reader):
    graph = rgraph.load("R")
    for name in ("first", "second"):
        held = graph.allocate("node")
        write(name, held.to_jgf() if reader == "jgf" else held.to_r())
    commands = f"""
        match allocate node=2
        partial-cancel 1 {reader} second
        find jobid-alloc=1
        info 1
        pc 1 {reader} first stats
        info 1"""
    *_, node, _, _, before, after = results(commands, *ON_R)
    assert node == "elm0[1:x]"
    assert (before.split(", ")[1], after.split(", ")[1]) == ("ALLOCATED", "CANCELED")


def test_the_job_list_stays_out_of_the_results_file():
    commands = "M allocate_orelse_reserve hour.json hour.json hour.json\nc 2\nlist\nstat\ncat R"
    out = results(commands, *ON_R, "-t", "out")
    assert [line.rpartition(", ")[0] for line in out[:3]] == [
        "1, ALLOCATED, 0, hour.json",
        "2, CANCELED, 3600, hour.json",
        "3, RESERVED, 7200, hour.json",
    ]
    assert out[3] == "Num. of Jobs Matched: 3"
    assert out[-2:] == [Path("R").read_text(), "Jobspec in R"]
    assert Path("out").read_text().count("JOBID") == 3


def test_a_snapshots_jobs_may_have_text_for_ids():
    graph = rgraph.load("R")
    graph.allocate("core", job="web")
    graph.allocate("core", job=4)
    graph.save("snapshot")
    out = results("cancel web\nlist", "-L", "snapshot")
    assert out == ["4, ALLOCATED, 0, -, 0", "web, CANCELED, 0, -, 0"]


def test_an_only_child_can_be_removed():
    commands = "remove 1 false\nremove /cluster0/elm0 true\nfind status=up"
    assert results(commands, *ON_R) == ["cluster0[1:x]", 'EXPRESSION="status=up"']


def test_an_attached_node_can_be_matched_at_once():
    write("elm0", r_document("0", "elm0", {"core": "0-1"}))
    assert results("attach elm1\nm allocate node=2", "-L", "elm0")[-2:] == ALLOCATED


def test_nodes_with_no_rank_attach_without_a_clash():
    for id in (0, 1):
        vertices = {"c": {"type": "cluster", "id": 0}, "n": {"type": "node", "id": id}}
        write(f"node{id}", jgf_document(vertices, ["c n"]))
    out = results("attach node1\nattach node1\nfind status=up", "-L", "node0")
    assert out[:-1] == ["node0[1:x]", "node1[1:x]", "cluster0[1:x]"]


def test_properties_keep_their_case():
    commands = """
        set-property /cluster0/elm1 Big=1=2
        set-property 1 a=b
        get-property elm1
        find property=Big
        remove-property elm1 Big
        remove-property elm1 a
        get-property elm1
        set-property elm1 Big
        set-property elm9 a=b"""
    assert results(commands, *ON_R) == [
        *("Big=1=2", "a=b", "elm1[1:x]", "cluster0[1:x]", 'EXPRESSION="property=Big"'),
        "No properties were found for /cluster0/elm1.",
        *("Incorrect input format. ", "Please use `set-property <resource> PROPERTY=VALUE`."),
        "Couldn't find path elm9 in resource graph.",
    ]


def test_status_commands_take_hosts_and_ranks():
    out = results("set-status 1 down\nget-status elm[0-1]", *ON_R)
    assert out == ["/cluster0/elm0 is up", "/cluster0/elm1 is down"]


@pytest.mark.parametrize("format", ["simple", "jgf", "rlite", "rv1", "rv1_nosched"])
def test_a_refusal_and_an_empty_find_print_no_resources_and_no_error(format):
    out = results("m allocate node=3\nfind status=down", *ON_R, "-F", format)
    assert out == [NO_MATCH, "JOBID=1", 'EXPRESSION="status=down"']


def test_a_slot_of_one_node_prints_r_with_its_cores():
    r = json.loads(results("m allocate slot/node", *ON_R, "-F", "rv1")[0])
    assert r["execution"]["R_lite"] == [{"rank": "0", "children": {"core": "0-1"}}]


def test_find_can_give_jgf_with_no_edge():
    graph = json.loads(results("find names=cluster0", *ON_R, "-F", "jgf")[0])["graph"]
    assert (len(graph["nodes"]), graph["edges"]) == (1, [])


def test_find_can_give_r():
    commands = "set-property elm1 big=1\nfind names=core1"
    assert json.loads(results(commands, *ON_R, "-F", "rv1_nosched")[0])["execution"] == {
        "R_lite": [{"rank": "0-1", "children": {"core": "1"}}],
        "nodelist": ["elm[0-1]"],
        "properties": {"big": "1"},
        "starttime": 0,
        "expiration": 0,
    }


def test_jgf_repeats_a_jobspecs_labels():
    node = {"type": "node", "count": 1, "label": "host", "with": [slot(CORE | {"label": "main"})]}
    text = results(f"m allocate {write('job.json', jobspec_of(node))}", *ON_R, "-F", "jgf")[0]
    labels = [node["metadata"].get("ephemeral") for node in json.loads(text)["graph"]["nodes"]]
    assert labels == [{"label": "main"}, {"label": "host"}, None]


@pytest.mark.parametrize(("flags", "unit"), [([], "GB"), (["-f", "jgf"], None)])
def test_units_are_left_out_only_as_resource_querys_reader_would(flags, unit):
    write("pool", rgraph.generate("node/memory=8{unit:GB}").to_jgf())
    text = results("m allocate memory=2", "-L", "pool", "-F", "jgf", *flags)[0]
    assert json.loads(text)["graph"]["nodes"][0]["metadata"].get("unit") == unit


@pytest.mark.parametrize("matcher", ["PA", "power"])
def test_another_subsystem_is_matched_searched_and_updated(matcher):
    vertices = {type: {"type": type, "id": 0} for type in ("cluster", "node", "pdu", "watt")}
    write("grid", jgf_document(vertices, ["cluster node", "pdu node power", "node watt power"]))
    flags = ("-L", "grid", "-S", matcher)
    held = ["watt0[1:x]", "node0[1:s]", "pdu0[1:s]", "JOBID=1", *ALLOCATED]
    assert results("m allocate pdu/node/watt", *flags) == held
    assert results("find names=node0", *flags)[:-1] == ["node0[1:x]", "pdu0[1:x]"]
    assert results("find status=up", "-L", "grid")[:-1] == ["node0[1:x]", "cluster0[1:x]"]
    Path("job").write_text(results("m allocate pdu/node/watt", *flags, "-F", "jgf")[0])
    assert results("update allocate jgf job 1 0 9", *flags) == held


def test_the_flexible_traverser_takes_sibling_slots_as_alternatives():
    command = "match allocate [slot/core=9;slot/core]"
    assert results(command, *ON_R)[0] == NO_MATCH
    assert results(command, *ON_R, "-T", "flexible")[-2:] == ALLOCATED


def test_a_person_gets_a_refusals_reason_and_no_control_characters(monkeypatch):
    monkeypatch.setattr("os.isatty", lambda _: True)
    out = results("m allocate node=3\np elm0 a=\x1b[2J\ng elm0", *ON_R, "-d")
    assert out[2].startswith("impossible: needs 3")
    assert out[3] == "a=\\x1b[2J"


def test_times_are_shown_on_request():
    out = results("m allocate core\nm allocate node=3", *ON_R, "-e", "-r", "100")
    assert out[0].startswith("Graph Load Time: ")
    assert [float(line[7:]) >= 0 for line in out if line.startswith("ELAPSE=")] == [True, True]


def test_the_graph_is_written_at_the_end():
    results("remove elm0", *ON_R, "-o", "end", "-g", "graphml")
    results("quit", *ON_R, "-o", "end")
    assert rgraph.load("end.graphml").ranks == rgraph.IdSet(1)
    assert "elm0" in Path("end.dot").read_text()


def test_cat_keeps_the_layout_and_escapes_other_control_characters():
    Path("notes").write_bytes("a:\tb\r\n\n# é\x1b[31m\rx\x9b\n".encode())
    assert query("cat notes")[1] == ["a:\tb", "", r"# é\x1b[31m\rx\x9b", "INFO: Jobspec in notes"]

"""No name or reason can steer a terminal, or forge a line, in any sentence or command."""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from support.kubernetes_objects import listing
from support.kueue import LEVELS, hosts, pod_set, workload
from support.querying import jobspec_of, query, slot, write

import rgraph
from rgraph import Gang, Request, RGraphError
from rgraph._cli import main

WORD = "x\x1b\x07\x7f\x9b\u202e"
"""With no space in it, so that it can be typed at the prompt."""
TEXT = f"{WORD}[31m\r\u2028\x85\nFORGED"
TYPE = json.dumps(TEXT)
FORMATS = [
    "simple",
    "pretty_simple",
    "jgf",
    "jgf_shorthand",
    "rlite",
    "rv1",
    "rv1_nosched",
    "rv1_shorthand",
]


def hostile(salt=""):
    text, graph = TEXT + salt, rgraph.Graph()
    (rack,) = graph.add("/cluster0", "rack", name=text)
    inside = f"[core=2;{TYPE}=2;memory=4{{unit:{json.dumps(text)}}}]"
    graph.add(rack, f"node=5/{inside}", hosts=[f"{text}{i}" for i in range(5)])
    graph.set_property("all", text, text)
    graph.allocate("node", job=text)
    graph.reserve(Request("node=5", duration=5), job=f"{text} later")
    graph.mark_down(1, source=text, reason=text)
    graph.mark_down(graph.find(4, type=TEXT)[0], source=text)
    graph.downtime(2, 0, None, job=f"{text} window")
    return graph


def assert_harmless(text):
    """Returns whether some hostile text was in it, so that a test can tell that it tested."""
    for line in text.split("\n"):
        assert line.isprintable()
        assert not line.startswith("FORGED")
    return bool(re.search(r"\\x1b|\\u001b", text))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hostile().save(TEXT)
    hostile("b").save("other")
    write(WORD, jobspec_of(slot({"type": TEXT, "count": 1, "label": TEXT})))


def test_sentences_and_reprs():
    graph = hostile()
    wanted = [
        *("node=5", "node=3", f"{TYPE}=9", f"node/{TYPE}=9", json.dumps(f"no {TEXT}")),
        Gang(TYPE, 99, within="rack"),
        Gang("core", 2, within=TEXT, slices={TEXT: 1}),
        Request("node", constraints={"properties": [f"{TEXT}?"]}, subsystem=TEXT),
    ]
    things = [*map(graph.explain, wanted), *wanted[-3:], *rgraph.diff(graph, hostile("b"))]
    things += [graph.jobs, graph.windows, graph.outages, graph.jobs[TEXT], graph[0]]
    for thing in things:
        assert f"{thing} {thing!r}".isprintable()
    assert assert_harmless("\n".join(map(str, things)))
    assert assert_harmless(rgraph.show(graph))


@pytest.mark.parametrize(
    "call",
    [
        lambda graph: graph.allocate("core", job=TEXT),
        lambda graph: graph.claim(graph.jobs[TEXT], job=2),
        lambda graph: graph.release(f"{TEXT}?"),
        lambda graph: graph.mark_down(f"/{TEXT}"),
        lambda graph: graph.start(f"{TEXT} window"),
        lambda graph: graph.to_r(),
        lambda graph: rgraph.load(f"{TEXT}?"),
    ],
)
def test_errors(call):
    with pytest.raises(RGraphError) as caught:
        call(hostile())
    assert assert_harmless(f"{caught.value} {caught.value!r}")


COMMANDS = {
    "match": [f"allocate {WORD}", f"allocate_orelse_reserve {WORD}x", "without_allocating node"],
    "multi-match": [f"allocate {WORD} {WORD}"],
    "explain": ["node=5", f"{WORD}.json"],
    "update": [f"allocate jgf {WORD} 9 0 9"],
    "cancel": [WORD],
    "partial-cancel": [f"{WORD} jgf {WORD}"],
    "gang": [f"{WORD} 2 core", f"@a 2 {WORD} within={WORD}\nexplain @a"],
    "group": [f"@a {WORD}=core\nmatch allocate @a\ninfo 1", f"@a {WORD}"],
    "grow": [f"{WORD} core"],
    "cancel-members": [f"{WORD} 0"],
    "repair": [f"{WORD} {WORD}"],
    "list": [""],
    "info": [WORD],
    "stat": [WORD],
    "cat": [WORD],
    "find": ["status=down", f"property={WORD}"],
    "set-status": ["1 up", f"/{WORD} down"],
    "get-status": ["1", f"/{WORD}"],
    "set-property": [f"/{WORD} a=b"],
    "get-property": ["0", "/cluster0/*"],
    "remove-property": [f"/{WORD} {WORD}"],
    "attach": [WORD],
    "remove": [f"/{WORD}"],
    "ls": ["0", "-a 2"],
    "tree": ["", "1", "4"],
    "help": [WORD],
    "quit": [WORD],
}


def test_every_command_at_the_prompt_is_listed_here():
    text = "\n".join(query("help")[1])
    assert set(re.findall(r"\w+: (\S+)", text)) == set(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_at_the_prompt(command):
    script = "".join(f"{command} {words}\n" for words in COMMANDS[command])
    _, out, errors = query(script, "-L", TEXT)
    assert assert_harmless("\n".join(out + errors)) or "usage" in errors[0]


@pytest.mark.parametrize("format", FORMATS)
def test_match_formats(format):
    graph = hostile()
    graph.add("/cluster0", "node/core", hosts="plain", properties={TEXT: TEXT})
    graph.save("graph")
    script = f"match allocate {WORD}\nfind names=plain"
    _, out, errors = query(script, "-L", "graph", "-F", format)
    assert assert_harmless("\n".join(out + errors)) or format == "rlite"
    for line in out:
        assert line.startswith(("INFO", " ")) or json.loads(line) is not None


@pytest.mark.parametrize(
    "words",
    [
        ["show", TEXT],
        ["show", "-a", TEXT],
        ["show", TEXT, "--html", "-"],
        ["show", TEXT, "--html", f"{TEXT}?/page"],
        ["show", TEXT, TEXT],
        ["show", "--acquire", "stream"],
        ["diff", TEXT, "other"],
        ["convert", TEXT, "-", "-t", "dot"],
        ["convert", TEXT, TEXT, "-t", "jgf"],
        ["query", "-L", TEXT, "-S", TEXT],
        ["replay", "trace", "-L", TEXT, "--processor", TEXT],
        ["plan", "types", "--graph", TEXT, "--state", "state", "--now", "5000"],
        ["kubernetes", "place", "job", "--dump", "dump", "--levels", ",".join(LEVELS)],
    ],
    ids=lambda words: " ".join(word for word in words if word != TEXT and word.isprintable()),
)
def test_subcommands(capfd, caplog, words):
    shutil.copy(Path(__file__).resolve().parents[1] / "examples" / "small.swf", "trace")
    write("stream", {"resources": rgraph.generate("node/core").to_r(), "up": "0", TEXT: 1})
    write("types", [])
    order = {"type": TEXT, "size": 1, "requested": 0, "hosts": {TEXT: "joined"}}
    write("state", {"version": 1, "launches": {TEXT: order}})
    write("job", workload(pod_set(9, TEXT)))
    write("dump", listing("List", hosts("b/r/a=1")))
    with suppress(SystemExit):
        main(words)
    assert assert_harmless("".join(capfd.readouterr()) + "\n".join(caplog.messages))

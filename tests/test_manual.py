"""Holds the manual to the product: its examples run, its links work, its reference is complete."""

import importlib
import inspect
import pkgutil
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import rgraph

ROOT = Path(__file__).resolve().parents[1]
README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]
PAGES += sorted((ROOT / "docs").rglob("*.md"))
API = sorted((ROOT / "docs" / "reference").glob("api*.md"))
COMMANDS = ROOT / "docs" / "reference" / "commands.md"
PROMPT = ROOT / "docs" / "reference" / "query.md"

EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\s*^```text\n(.*?)^```$)?", re.S | re.M)
FENCED = re.compile(r"^```.*?^```$", re.S | re.M)
CODE = re.compile(r"`([^`\n]*)`")
FLAG = re.compile(r"(?<![\w-])--?[a-zA-Z][\w-]*")
RESULTS = {"Allocation", "Explanation", "Plan", "Result", "Trace", "Vertex"}  # not built by users


def name(page):
    return page.name


def read(page):
    return page.read_text(encoding="utf-8")


def prose(page):
    return FENCED.sub("", read(page))


def links(page):
    """The file and the anchor, which may be empty, of each link within the project."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", CODE.sub("", prose(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def section(page, heading):
    """The text under a heading, down to the next of its level or above. Empty if there is none."""
    text = prose(page)
    if not (start := re.search(rf"^(#+) {re.escape(heading)}$", text, re.M)):
        return ""
    return re.split(rf"^#{{1,{len(start[1])}}} ", text[start.end() :], flags=re.M)[0]


def run(*arguments, input=""):
    command = [sys.executable, "-m", "rgraph", *arguments]
    return subprocess.run(command, cwd=ROOT, input=input, capture_output=True, text=True).stdout


@pytest.mark.parametrize("page", [p for p in PAGES if EXAMPLE.search(read(p))], ids=name)
def test_examples_run_in_order_and_print_what_the_page_says(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text, namespace = read(page), {"__name__": "__main__"}
    for example in EXAMPLE.finditer(text):
        padding = "\n" * text.count("\n", 0, example.start(1))  # for tracebacks' line numbers
        exec(compile(padding + example[1], page, "exec"), namespace)
        assert capsys.readouterr().out == (example[2] or "")


def test_commands_on_the_example_files_print_what_the_reference_says():
    text = read(COMMANDS).replace("\\\n", "")
    runs = re.findall(r"^\$ rgraph (.* examples/.*)\n((?:(?!\$ |```).*\n)*)", text, re.M)
    assert runs
    for command, expected in runs:
        assert run(*shlex.split(command)) == expected


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchors(target).count(anchor) == 1, f"{target.name}#{anchor}"


def test_the_readme_links_to_every_page():
    assert set(PAGES) - {target for target, _ in links(README)} == {README}


def test_pages_that_the_code_names_exist():
    folders = [ROOT / folder for folder in ("benchmarks", "examples", "rgraph", "tests")]
    files = [file for folder in folders for file in folder.rglob("*.py*")]
    sources = [read(file) for file in files if file.suffix in (".py", ".pyx")]
    named = {page for source in sources for page in re.findall(r"docs/[\w/-]+\.md", source)}
    assert {page for page in named if not (ROOT / page).exists()} == set()


def public_modules():
    found = (module.name for module in pkgutil.walk_packages(rgraph.__path__, "rgraph."))
    return ["rgraph", *(module for module in found if "._" not in module)]


def usage(name, value):
    """A call as the reference writes it, or just the name if there is no signature to be had."""
    try:
        parameters = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return name
    bare = [
        p.replace(annotation=p.empty) for p in parameters if p.name != "self" and p.name[0] != "_"
    ]
    return name + str(inspect.Signature(bare)).replace("'", '"')


def members(cls):
    names = {*dir(cls), *getattr(cls, "__dataclass_fields__", ())}
    inherited = dir(tuple) if issubclass(cls, tuple) else ()
    return [name for name in names if not name.startswith("_") and name not in inherited]


@pytest.mark.parametrize("module", public_modules())
def test_the_api_reference_has_every_name_with_its_signature(module):
    module = importlib.import_module(module)
    for name in getattr(module, "__all__", ()):
        value = getattr(module, name)
        if inspect.isclass(value) and not issubclass(value, Exception):
            heading, expected = name, {usage(m, getattr(value, m, None)) for m in members(value)}
            if name not in RESULTS and "(" in usage(name, value):
                expected.add(usage(name, value))
        else:
            heading, expected = module.__name__, {usage(name, value)}
        headings = [heading, "Every adapter"] if name.endswith("Adapter") else [heading]
        text = "".join(section(page, title) for page in API for title in headings)
        assert expected - set(CODE.findall(text)) == set(), heading


def flags(help):
    return set(FLAG.findall(" ".join(re.findall(r"^  (-.*?)(?:  |$)", help, re.M))))


def mentioned(text):
    return set(FLAG.findall(" ".join(CODE.findall(text))))


def subcommands(*words):
    """Each command that does something, as its words, with its help."""
    help = run(*words, "--help")
    if "COMMAND ..." in help:
        for word in re.findall(r"^    (\w[\w-]*)", help, re.M):
            yield from subcommands(*words, word)
    else:
        yield words, help


def test_the_command_reference_has_every_subcommand_and_flag():
    found = dict(subcommands())
    assert ("flux", "load") in found
    assert flags(run("--help")) <= mentioned(prose(COMMANDS).partition("\n## ")[0])
    for words, help in found.items():
        title = " ".join(["rgraph", *words])
        text = section(COMMANDS, title) or section(COMMANDS, f"rgraph {words[0]}")
        assert section(COMMANDS, title) or f"`{title}" in text, title
        assert flags(help) - mentioned(text) == {"-h", "--help"}, title


def test_the_command_reference_has_every_command_of_the_prompt():
    listed = re.findall(r"^INFO: (.*?) --", run("query", input="help\n"), re.M)
    words = set(re.findall(r"[\w-]+", " ".join(listed)))
    assert "match" in words
    documented = {code.split()[0] for code in CODE.findall(section(PROMPT, "Commands"))}
    assert words - documented == set()

"""The examples in the README and in docs/ run, each page from top to bottom in a folder of its own.

The folder holds synthetic `comments.csv` and `new.csv`, and `model.fopu` trained on the first.
A line `<!-- not run: reason -->` above a block exempts it. With `<!-- prints: words -->`, a shell
block must print those words.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import fopu
from fopu._cli.app import app
from fopu._files.tables import read_table, write_table

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(
    r"(?:(?P<exempt><!-- not run: .+ -->)\s*|<!-- prints: (?P<words>.+) -->\s*)?"
    r"^```(?P<language>\w*)\n(?P<code>[\s\S]*?)^```",
    re.M,
)
COMMANDS = typer.main.get_command(app).commands

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def samples(forum, tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    seen = forum[:4000]
    write_table(folder / "comments.csv", seen)
    write_table(folder / "new.csv", forum[4000:])
    fopu.Moderator().learn(seen["text"], seen["reported"].to_numpy()).save(folder / "model.fopu")
    return folder


def options_of(command):
    subcommands = getattr(COMMANDS[command], "commands", {}).values()
    return [option for each in (COMMANDS[command], *subcommands) for option in each.params]


def flags_of(command):
    options = options_of(command)
    return {"--help"} | {flag for each in options for flag in [*each.opts, *each.secondary_opts]}


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def check_shell(code, words):
    """It succeeds, and prints or writes something. What it scores is partly flagged."""
    shell = ["bash", "-e", "-o", "pipefail", "-c", code]
    done = subprocess.run(shell, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"{code}\n{done.stderr}"
    assert words in " ".join((done.stdout + done.stderr).split()), code
    written = re.findall(r"(?:-o|--html|--posts|>) ([\w.-]+\.\w+)", code)
    assert written or done.stdout, code
    assert all(Path(name).stat().st_size for name in written), code
    for name in re.findall(r"fopu score .*-o (\S+)", code):
        flags = read_table(name)["flagged"].to_pylist()
        assert len(set(flags)) == 2, code


@each_page
@pytest.mark.filterwarnings("default::fopu.FopuWarning")
def test_examples_run(page, samples, tmp_path, in_tmp_path, monkeypatch):
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {"__name__": "example"}
    for block in BLOCK.finditer(page.read_text()):
        language, code = None if block["exempt"] else block["language"], block["code"]
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(code, names, page.name, page.name, 0)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
            assert not runner.run(example, clear_globs=False).failed
            names = example.globs
        elif language in ("sh", "bash"):
            check_shell(code, block["words"] or "")


@each_page
def test_the_flags_shown_exist(page):
    text = page.read_text().replace("\\\n", " ")
    for command, rest in re.findall(rf"\bfopu ({'|'.join(COMMANDS)})\b([^`|&;#\n]*)", text):
        assert set(re.findall(r"(?<= )--[a-z][a-z0-9-]*", rest)) <= flags_of(command), rest


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_documented_beside_its_command(command):
    """Or on the page about input, whose options all commands share. `review` takes `audit`'s."""
    shown = f"fopu {command.replace('review', 'audit')}"
    texts = [it.read_text() for it in PAGES if shown in it.read_text() or it.name == "files.md"]
    documented = set(re.findall(r"-[-a-z0-9]+", "".join(texts)))
    for option in options_of(command):
        if option.opts[0].startswith("-"):
            assert documented & {*option.opts, *option.secondary_opts}, option.opts


@each_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", BLOCK.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link

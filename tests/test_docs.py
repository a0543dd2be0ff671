"""The manual's examples run, and its links lead somewhere.

| Block | Is |
|---|---|
| `sh`, `python` | Run in the page's order, in a folder that holds what `files` makes |
| The same, under `<!-- not run: WHY -->` | Not run, but its commands, options and imports must exist |
| `text` | What the block before it printed, or a part of that |
| `toml` | Loaded as a bidder's config, or as a part of one |
"""

import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pytest
import typer
from markdown_it import MarkdownIt

from bidwright.cli import app
from bidwright.serve.config import load_config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
CLI = typer.main.get_command(app)
A_CAMPAIGN = """
[exchanges.any]
[campaigns.any]
landing = "https://shoes.example/"
daily_budget = 1
max_bid = 1
creatives.any = { type = "banner", width = 1, height = 1, html = "An ad" }
"""


class Block(NamedTuple):
    language: str
    code: str
    line: int
    runs: bool


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def inline(page):
    return [child for token in tokens(page) for child in token.children or ()]


def blocks(page) -> Iterator[Block]:
    before = ""
    for token in tokens(page):
        if token.type == "fence" and token.info:
            yield Block(token.info, token.content, token.map[0], not before.startswith("<!-- not run: "))
        before = token.content


def lines(script):
    return script.replace("\\\n", "").splitlines()


def pages_with(*languages):
    chosen = [page for page in PAGES if any(b.runs and b.language in languages for b in blocks(page))]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.stem)


each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@pytest.fixture(scope="module")
def files(small_demo, tmp_path_factory):
    """What the examples expect to find: the demo's folder, and logs that stand for the reader's own."""
    folder = tmp_path_factory.mktemp("files")
    shutil.copytree(small_demo.config.parent, folder / "demo")
    log = pl.read_parquet(small_demo.test_log)
    log.write_csv(folder / "auctions.csv")
    (folder / "logs").mkdir()
    own = log.rename({"price": "paid_cpm"}).with_columns(notes=pl.lit("checked"))
    own.write_csv(folder / "logs" / "monday.csv.gz", compression="gzip")
    return folder


def run_script(script):
    """Commands run in this process, so that JAX and Numba load once, unless they need the shell's jobs."""
    if " &\n" in script:
        return run_in_shell(script)
    waiting = ""
    for line in lines(script):
        if line.startswith("bidwright "):
            run_in_shell(waiting)
            waiting = ""
            assert not CLI.main(shlex.split(line, comments=True)[1:], standalone_mode=False)
        else:
            waiting += line + "\n"
    return run_in_shell(waiting)


def run_in_shell(script):
    # Something else may be listening on the manual's port.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    script = script.replace(":8080", f":{port}").replace("bidwright serve", f"bidwright serve --port {port}")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "no_proxy": "*"}
    with subprocess.Popen(["sh", "-ec", f"{script}\nwait"], env=environment, process_group=0) as shell:
        try:
            assert shell.wait() == 0, script
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


@pages_with("sh", "python")
def test_examples_run(page, files, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "reader"))
    monkeypatch.setenv("COLUMNS", "110")
    names, printed = {"__name__": "__main__"}, ""
    for block in blocks(page):
        if block.language == "text":
            assert re.search(wildcards(block.code), " ".join(printed.split())), printed
        elif block.runs and block.language == "sh":
            run_script(block.code)
        elif block.runs and block.language == "python":
            # The blank lines give a traceback the page's own line numbers.
            exec(compile("\n" * (block.line + 1) + block.code, page, "exec"), names)
        printed = capfd.readouterr().out


def wildcards(output):
    """A pattern for `output`, in which spacing is free and `...` stands for anything."""
    return ".*".join(map(re.escape, " ".join(output.split()).split("...")))


@pages_with("toml")
def test_configs_load(page, tmp_path):
    for name in ("fullchain.pem", "privkey.pem"):
        (tmp_path / name).touch()
    for block in blocks(page):
        if block.language == "toml":
            config = tmp_path / "bidder.toml"
            config.write_text(
                block.code + ("" if "[campaigns." in block.code else A_CAMPAIGN), encoding="utf-8"
            )
            assert load_config(config).campaigns


@each_page
def test_commands_that_are_named_exist_with_their_options(page):
    assert {block.language for block in blocks(page)} <= {"sh", "python", "text", "toml"}
    named = [token.content for token in inline(page) if token.type == "code_inline"]
    named += [line for block in blocks(page) if block.language == "sh" for line in lines(block.code)]
    for line in named:
        for script in re.findall(r"\bbenchmarks/\w+\.py", line):
            assert (ROOT / script).exists()
        if found := re.search(r"(?:^| )bidwright (?:([a-z][\w-]*))?(.*)", line):
            command = CLI.commands[found[1]] if found[1] else CLI
            known = {"--help"} | {name for p in command.params for name in p.opts + p.secondary_opts}
            assert set(re.findall(r" (--[\w-]+)", " " + found[2].split(" #")[0])) <= known, line


@each_page
def test_imports_of_examples_that_are_not_run_exist(page):
    for block in blocks(page):
        if block.language == "python" and not block.runs:
            exec("\n".join(re.findall(r"^from bidwright.*", block.code, re.MULTILINE)), {})


def anchors(page):
    parsed = tokens(page)
    titles = [parsed[at + 1].content for at, token in enumerate(parsed) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@each_page
def test_links_lead_somewhere(page):
    links = [token.attrs.get("href") or token.attrs.get("src") for token in inline(page)]
    broken = []
    for link in filter(None, links):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {token.attrs.get("href") for token in inline(ROOT / "README.md")}
    assert {f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md")} <= listed

"""The docs' examples run, their links lead somewhere, and they leave nothing public out."""

import os
import re
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import rankboard
from rankboard.boards.request import ROUTES
from rankboard.cli import root
from rankboard.server.problems import problem
from tests.support.server import running

ROOT = Path(__file__).parent.parent
_PATTERNS = "README.md", "docs/*.md", "examples/*/*.md", "clients/*/*.md"
PAGES = [page for pattern in _PATTERNS for page in sorted(ROOT.glob(pattern))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def text_of(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def assert_shows(shown, printed):
    pattern = ".*".join(map(re.escape, shown.strip().split("...")))
    assert re.fullmatch(pattern, printed.strip(), re.S), (
        f"documented:\n{shown}\nprinted:\n{printed}"
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "(?:python|console)")], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path):
    env = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "PYTHONUTF8": "1"}
    session = "".join(blocks(page, "console"))
    session = re.sub(r"(?<=[: ])8000\b", str(free_port()), session)
    session = session.replace("$ curl ", "$ curl -sS ")
    with ExitStack() as servers:
        for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", session, re.M):
            if command.endswith(" &"):
                started = running(["sh", "-c", f"exec env {command[:-2]}"], env, tmp_path)
                printed = servers.enter_context(started).log()
            else:
                done = subprocess.run(
                    command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True
                )
                printed = done.stderr + done.stdout
                assert bool(done.returncode) == shown.startswith("error:"), printed
            assert_shows(shown, printed)
            if token := re.search(r'"token":"(.+?)"', printed):
                env["TOKEN"] = token[1]
    program = "\n".join(blocks(page, "python"))
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=env, check=True)


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_every_command_is_documented():
    assert [
        name for name in root.commands if not re.search(f"`{name}[ `]", text_of("cli.md"))
    ] == []


def test_every_route_is_documented():
    named = [
        f"{method} {re.sub(r'^/leaderboards/.board./?', '', path)}".strip()
        for path, methods in ROUTES.items()
        for method in methods
    ]
    assert [route for route in named if f"`{route}`" not in text_of("http.md")] == []


def test_every_setting_is_documented():
    names = rankboard.Settings.__struct_fields__
    assert [name for name in names if f"`{name}`" not in text_of("rules.md")] == []


def test_every_verb_and_error_is_documented():
    text = text_of("library.md")
    verbs = {*dir(rankboard.AsyncBoard), *dir(rankboard.AsyncBoards)}
    assert [v for v in verbs if v[0] != "_" and not re.search(f"`{v}[(`]", text)] == []
    for name in rankboard.__all__:
        kind = getattr(rankboard, name)
        if isinstance(kind, type) and rankboard.RankboardError in kind.__mro__[1:]:
            assert f"`{name}` | `{kind.code}` | {problem(kind('')).status} |" in text


def test_each_guarantee_names_a_test_that_exists():
    named = re.findall(r"\[`(test_\w+)`\]\(\.\./([^)]+)\)", text_of("guarantees.md"))
    assert named
    assert [
        name for name, path in named if f"def {name}(" not in (ROOT / path).read_text("utf-8")
    ] == []

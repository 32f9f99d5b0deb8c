"""What holds for every example."""

import ast
import re
import subprocess

import pytest

import rankboard.server
from tests.examples.support import ROOT, command, example


def test_they_use_only_public_names():
    public = {
        f"{module.__name__}.{name}"
        for module in (rankboard, rankboard.server)
        for name in module.__all__
    }
    used = set()
    for path in (ROOT / "examples").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.Import(names):
                    used |= {alias.name for alias in names}
                case ast.ImportFrom(module, names):
                    used |= {f"{module}.{alias.name}" for alias in names}
                case ast.Attribute(owner, name) if isinstance(owner, ast.Name) or name[0] == "_":
                    used.add(f"{ast.unparse(owner)}.{name}")
    assert "rankboard.server.create_app" in used
    assert {name for name in used if name.startswith("rankboard.")} <= public
    assert [name for name in used if re.search(r"(?<!self)\._(?!_)", name)] == []


@pytest.mark.parametrize("name", ["chess", "emoji"])
def test_a_bad_store_or_a_taken_port_is_one_line(name, tmp_path):
    store = tmp_path / "boards.db"
    with example(name, store) as server:
        for arguments, cause in [
            (command(name, tmp_path / "missing" / "boards.db"), "missing"),
            (command(name, store, "--port", server.url.rpartition(":")[2]), "in use"),
        ]:
            done = subprocess.run(arguments, cwd=ROOT, capture_output=True, text=True, timeout=60)
            (line,) = done.stderr.splitlines()
            assert (done.returncode, cause in line) == (1, True), line

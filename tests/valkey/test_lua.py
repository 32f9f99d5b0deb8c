"""The Lua passes a linter, whole and file by file."""

import re
import subprocess
from importlib.resources import files

import pytest

from rankboard.stores.valkey import scripts
from tests.support.valkey import program

FOLDER = files("rankboard.stores.valkey") / "lua"
NAMES = [str(path.relative_to(FOLDER).with_suffix("")) for path in sorted(FOLDER.rglob("*.lua"))]
# For a script, the files that may take the place of those that it names.
STAND_INS = {
    "read": {"ranking": "plain", "players": "plain"},
    "write": {"leagues": "neither", "teams": "neither"},
}
GIVEN = ["redis", "KEYS", "ARGV", "struct", "cmsgpack"]


def complaints(text, given=()):
    options = ["--std=lua51", "--formatter=plain", "--codes", "--max-line-length=105"]
    command = [program("luacheck"), "-", *options, "--read-globals", *GIVEN, *given]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.returncode < 2, done.stdout + done.stderr
    return done.stdout.splitlines()


def defined_by(text):
    found = re.findall(r"^local (?:function (\w+)|([\w, ]+?)(?: =|$))", text, re.MULTILINE)
    return {name for function, names in found for name in (function or names).split(", ")}


def without_unused(found, names):
    """What a file in lib defines is for others to use."""
    return [c for c in found if not ("(W211)" in c and re.search(r"'(\w+)'", c)[1] in names)]


@pytest.mark.parametrize("name", NAMES)
def test_a_file_takes_just_what_it_says_from_just_where_it_says(name):
    text, taken = scripts.source(name), []
    for source, listed in scripts.USES.findall(text):
        for each in [source, STAND_INS.get(name, {}).get(source, source)]:
            assert set(listed.split(", ")) <= defined_by(scripts.source(f"lib/{each}"))
        taken += listed.split(", ")
    offered = defined_by(text) if name.startswith("lib/") else ()
    common = () if name == "lib/script" else defined_by(scripts.source("lib/script"))
    assert without_unused(complaints(text, [*common, *taken]), offered) == []
    code = re.sub("--.*", "", text)
    assert [each for each in taken if not re.search(rf"\b{each}\b", code)] == []


@pytest.mark.parametrize(
    "name", [name for name, it in vars(scripts).items() if isinstance(it, scripts.Script)]
)
def test_an_assembled_script_has_no_name_that_is_missing_or_taken_twice(name):
    script = getattr(scripts, name)
    for form in (script.reading, script.writing):
        text = form[0].decode()
        assert without_unused(complaints(text), defined_by(text)) == []

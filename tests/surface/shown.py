"""Which names the user docs show, and beside which others.

A name is shown if it is written as code. A *passage* is a table's row, a paragraph or a code block.
"""

import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]
PATTERNS = (
    "README.md",
    "docs/start.md",
    "docs/guides/*.md",
    "docs/reference/*.md",
    "clients/javascript/README.md",
)
PAGES = [page for pattern in PATTERNS for page in sorted(ROOT.glob(pattern))]
_BLOCK = re.compile(r"^```\w*\n(.*?)^```", re.M | re.S)


def passages_of(page):
    """Each passage's pieces of code."""
    text = page.read_text("utf-8")
    prose = re.split(r"\n\n|\n(?=\|)", _BLOCK.sub("", text))
    return [[block] for block in _BLOCK.findall(text)] + [
        re.findall(r"`([^`]+)`", passage) for passage in prose
    ]


def names_in(pieces):
    return set(re.findall(r"[\w-]+", " ".join(pieces)))


@cache
def passages():
    return [(pieces, names_in(pieces)) for page in PAGES for pieces in passages_of(page)]


@cache
def anywhere():
    return set().union(*(names for _, names in passages()))


@cache
def on_page(name):
    """The names on one page of the reference."""
    return set().union(*map(names_in, passages_of(ROOT / "docs/reference" / name)))


def beside(owner):
    """The names in each passage that has `owner`. Empty if none does."""
    return set().union(*(names for _, names in passages() if owner in names))


def beside_route(route):
    """The names in each passage that has a route, as the docs write it: `GET search`."""
    return set().union(*(names for pieces, names in passages() if route in pieces))


def in_calls(function):
    """For each time that the docs show `function(...)`, the text between its brackets."""
    call = re.compile(rf"(?<![\w-]){function}\(([^()]*)\)")
    return [found for pieces, _ in passages() for piece in pieces for found in call.findall(piece)]

"""Escapes text in exported CSV so no spreadsheet runs it as a formula, and unescapes imports."""

import re

# Matches wherever a spreadsheet may start a cell, since it may split on more than commas.
_START = r"(^|[;\t\r\n])"
_RISKY = re.compile(_START + r"""(?='|[\s"]*[-=+@＝＋－＠])|^(?=\s)""")
_GUARDED = re.compile(_START + "'")
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')


def guard(text: str) -> str:
    """Encode text as a CSV field, with an apostrophe before anything that could start a formula."""
    text = _RISKY.sub(r"\1'", text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def unguard(cell: str) -> str:
    return _GUARDED.sub(r"\1", cell) if "'" in cell else cell

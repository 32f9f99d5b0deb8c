"""Text in an exported CSV file: guarded so that no spreadsheet runs it, and restored on import."""

import re

# Where a spreadsheet may take a cell to start, since it may split on other marks than the comma.
_START = r"(^|[;\t\r\n])"
_RISKY = re.compile(_START + r"""(?='|[\s"]*[-=+@＝＋－＠])|^(?=\s)""")
_GUARDED = re.compile(_START + "'")
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')


def guard(text: str) -> str:
    """A CSV field that shows as this text. An apostrophe goes before whatever starts a formula."""
    text = _RISKY.sub(r"\1'", text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def unguard(cell: str) -> str:
    return _GUARDED.sub(r"\1", cell) if "'" in cell else cell

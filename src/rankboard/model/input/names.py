"""Players' names: how they are normalised for search, and which an untrusted caller may choose."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby

from rankboard.model import limits
from rankboard.model.errors import InvalidInput

# How many leading bytes of a normalised name the search index holds.
_KEY_BYTES = 64
# Unicode does not decompose these characters, but people type them as plain ASCII.
_PLAIN = str.maketrans(
    dict(zip("øłđðħŧ\u0131\u2019", "olddhti'", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"}
)
# Joiners and the tag letters of flags are invisible, but some scripts and emoji need them.
_JOINERS = re.compile("[\u200c\u200d\U000e0020-\U000e007f]")
# Unicode counts these characters as letters or symbols, but they display as blank space.
_BLANKS = "\u115f\u1160\u2800\u3164\uffa0"
_SKIN_TONES = range(0x1F3FB, 0x1F400)
# The most combining marks allowed in a row. A flag such as Scotland's takes six, and more could
# draw over the next row of a table.
_MARKS_IN_A_ROW = 6


def fold(text: str) -> str:
    """Normalise case, accents and spacing for search: ` Zoë  B` gives `zoe b`."""
    if not (text.isascii() and text.isprintable()):
        text = "".join(map(_fold_character, text))
    return " ".join(text.lower().split())


# Cached, because one character can expand to 18, and an untrusted caller may repeat it.
@lru_cache(maxsize=8192)
def _fold_character(character: str) -> str:
    # Decompose both before and after case folding, since each step can give the other more to do.
    apart = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    return "".join(filter(_is_searched, apart)).translate(_PLAIN)


def key_of(name: str | None) -> bytes:
    """Return a name's search index key, which has no zero byte. Empty if nothing is searchable."""
    return fold(name).encode()[:_KEY_BYTES] if name else b""


def _is_searched(character: str) -> bool:
    is_hidden = unicodedata.category(character) in ("Cc", "Cf") and not character.isspace()
    is_variant = "\ufe00" <= character <= "\ufe0f"
    return not (is_hidden or is_variant or unicodedata.combining(character))


class Blocklist:
    """Terms that are not allowed in names, given one to a line.

    A term matches anywhere inside a word. If its line starts with `=`, it matches only whole words.
    """

    def __init__(self, lines: Iterable[str] = ()) -> None:
        self._whole: set[str] = set()
        self._anywhere: set[str] = set()
        for line in map(str.strip, lines):
            if not line.startswith("#") and (term := "".join(_words(line.removeprefix("=")))):
                self._whole.add(term)
                self._anywhere.update(() if line.startswith("=") else [term])
        self._lengths = set(map(len, self._anywhere))
        self._longest = max(map(len, self._whole), default=0)

    def matches(self, text: str) -> bool:
        """True if the text has a blocked term. The cost does not grow with the number of terms."""
        words = _words(text) if self._whole else []
        for first, word in enumerate(words):
            parts = (word[n : n + size] for size in self._lengths for n in range(len(word)))
            if not self._anywhere.isdisjoint(parts):
                return True
            # Join consecutive whole words, so that `rude` matches `r.u.d.e` but not `Mr Udell`.
            joined = ""
            for later in words[first : first + self._longest]:
                if (joined := joined + later) in self._whole:
                    return True
        return False


def _words(text: str) -> list[str]:
    runs = groupby(fold(text), lambda character: unicodedata.category(character)[0] in "PZ")
    return ["".join(run) for is_gap, run in runs if not is_gap]


def vetted(text: str, field: str, blocklist: Blocklist) -> str:
    """Return an untrusted caller's text, trimmed, or raise if it is not fit to show to others."""
    text, visible, marks = text.strip(), 0, 0
    for character in text:
        kind = unicodedata.category(character)
        if kind in ("Mn", "Me") or _JOINERS.match(character) or ord(character) in _SKIN_TONES:
            marks += 1
        elif kind in ("Cc", "Cf", "Zl", "Zp") or character in _BLANKS:
            cause = f"must be one line of visible text, but holds U+{ord(character):04X}"
            raise InvalidInput(cause, field)
        else:
            visible, marks = visible + bool(visible or kind != "Zs"), 0
        if marks > _MARKS_IN_A_ROW:
            raise InvalidInput(f"must have at most {_MARKS_IN_A_ROW} marks on a letter", field)
    most = limits.CHOSEN_NAME_CHARACTERS
    if not 1 <= visible <= most:
        raise InvalidInput(f"must have 1 to {most} visible characters, not {visible}", field)
    if blocklist.matches(text):
        raise InvalidInput("is not allowed here; choose another", field)
    return text

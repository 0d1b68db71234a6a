"""Names that look the same are the same. Those that look nearly so are reported."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from freeriding.errors import some

# Soft hyphens, spaces of no width and marks of writing direction. Joiners can change a glyph.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
# Ligatures, and letters of full or half width. NFKC on all the text would also turn x² into x2.
_VARIANTS = re.compile("[\ufb00-\ufb06\uff01-\uffee]+")
_STRAY_STOP = re.compile(r"\.0?(?= |$)")
BLANK_MARKS = {"NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "<NA>"}
# Excel makes an error of a name that begins with + or -, and rounds a long id to six digits.
_LOST = re.compile(r"#(NAME\?|N/A|REF!|VALUE!|DIV/0!|NUM!)|\d([.,]\d{1,5})?E\+\d\d")
LOST = "{!r} is what a spreadsheet leaves of a name. Export the file again, with names as text."


def clean(name: str) -> str:
    """One spelling for all that a reader could not tell apart."""
    if not name.isascii():
        name = _VARIANTS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), name)
        name = unicodedata.normalize("NFC", _INVISIBLE.sub("", name))
    return " ".join(name.rstrip("\0").split())


def plain(heading: str) -> str:
    """A column's name without its case, spaces and punctuation, or RecBole's mark of its type."""
    return re.sub(r":(token|float)$|[\W_]", "", clean(heading)).casefold()


def natural(name: object) -> tuple[list[str], str]:
    """A key for sorting by which 2 comes before 10, whether they are numbers or text."""
    return [
        part.zfill(30) if part.isdigit() else part for part in re.split(r"(\d+)", str(name))
    ], str(name)


def is_lost(name: str) -> bool:
    return bool(_LOST.fullmatch(name))


def doubts(names: Iterable[object]) -> list[str]:
    """Sentences on the names that may be one typed in two ways, or may stand for a blank."""
    groups = defaultdict(list)
    for name in map(str, names):
        groups[_STRAY_STOP.sub("", name.casefold().replace("’", "'"))].append(name)
    alike = sorted(" and ".join(map(repr, sorted(g))) for g in groups.values() if len(g) > 1)
    blanks = [name for group in groups.values() for name in group if name in BLANK_MARKS]
    sentences = []
    if alike:
        pairs = some(alike, 5)
        sentences.append(f"Names that differ only in case or punctuation are kept apart: {pairs}.")
    if blanks:
        sentences.append(f"Took {some(blanks)} as a name. If it marks a blank, empty those cells.")
    return sentences

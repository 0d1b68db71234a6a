"""Names in any script. Matplotlib's own font has no Chinese, and it warns of each missing glyph."""

import contextlib
import functools
import re
import unicodedata
from typing import Any

BOXES = re.compile("Last ?Resort")  # These fonts claim every character, and draw a box for it.


def legible(words: str) -> str:
    r"""A character that no installed font has is written as its code, such as \u5f20."""
    return "".join(
        letter if _is_plain(letter) or _family_with(letter) else ascii(letter)[1:-1]
        for letter in words
    )


def add_fallbacks(words: Any) -> None:
    """Let a matplotlib `Text` take from other fonts the characters that its own lacks."""
    if others := [_family_with(letter) for letter in words.get_text() if not letter.isascii()]:
        words.set_family(list(dict.fromkeys([*words.get_family(), *filter(None, others)])))


def _is_plain(letter: str) -> bool:
    return letter.isascii() and letter.isprintable()


@functools.cache
def _family_with(letter: str) -> str | None:
    """The first installed font that has the character. Sans-serif ones match the plots best."""
    from matplotlib import font_manager

    if unicodedata.category(letter) in ("Cc", "Cs"):  # TeX's fonts keep symbols at control codes.
        return None
    fonts = [
        font
        for font in font_manager.fontManager.ttflist
        if (font.style, font.weight) == ("normal", 400) and not BOXES.search(font.name)
    ]
    fonts.sort(key=lambda font: (font.name != "DejaVu Sans", "Sans" not in font.name, font.name))
    for font in fonts:
        with contextlib.suppress(OSError, RuntimeError):  # Matplotlib's list may be out of date.
            if font_manager.get_font(font.fname).get_char_index(ord(letter)):
                return font.name
    return None

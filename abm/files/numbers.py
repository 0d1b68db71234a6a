"""Cells as numbers. One way of writing them must fit the whole file."""

import math
import re

import pandas as pd
from babel.numbers import parse_decimal

from freeriding.errors import FreeridingError
from freeriding.files.omitted import Omitted

BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--"}
LOCALES = "en_US", "de_DE"  # decimal points, and decimal commas
_GROUPING = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")  # 1 234 and 1'234


def number(text: str, locale: str = "en_US") -> float | None:
    """NaN for a blank, and None for what is no number."""
    if text.casefold() in BLANKS:
        return math.nan
    try:
        value = float(parse_decimal(_GROUPING.sub("", text).replace("−", "-"), locale, strict=True))
    except (ValueError, ArithmeticError):
        return None
    return value if math.isfinite(value) else None


def is_number(text: str) -> bool:
    """In some locale. A blank counts as one."""
    return text.isdigit() or any(number(text, locale) is not None for locale in LOCALES)


def parse(
    cells: pd.DataFrame, separator: str, omitted: Omitted, *, whole: bool = False
) -> pd.DataFrame:
    """`cells` holds text, indexed by line. With `whole`, 1.234 and 1,234 can only be counts.

    Bad rows are missing from the answer, if `omitted` lets them pass.
    """
    texts = {text for column in cells for text in cells[column].unique()}
    readings = [{text: number(text, locale) for text in texts} for locale in LOCALES]
    faults = [
        [text for text, value in reading.items() if value is None or (whole and value % 1 > 0)]
        for reading in readings
    ]
    if all(faults):
        found = min(map(cells.isin, faults), key=lambda found: found.to_numpy().sum())
        line, column = _first(found)
        bad = found.any(axis=1)
        problem = f"{cells.at[line, column]!r} is not a {'whole ' * whole}number."
        if bad.all():
            raise FreeridingError(
                f"{omitted.path}, {omitted.place(line, column)}: {problem} No row is better, so "
                "choose other columns."
            )
        omitted.bad(line, problem, bad.sum(), column)
        return parse(cells[~bad], separator, omitted, whole=whole)
    if whole and not any(faults):  # nobody writes a count with three decimals
        readings = [{text: max(reading[text] for reading in readings) for text in texts}] * 2  # type: ignore[type-var]
    # Between commas, a comma in a number is seldom a decimal one.
    if not any(faults) and separator not in ("", ","):
        doubts = [text for text in texts if str(readings[0][text]) != str(readings[1][text])]
        if doubts:
            line, column = _first(cells.isin(doubts))
            raise FreeridingError(
                f"{omitted.path}, {omitted.place(line, column)}: {cells.at[line, column]!r} could "
                "have a decimal mark or a thousands separator. Save the file as a workbook, or "
                "with commas between its cells."
            )
    reading = readings[1 if faults[0] else 0]
    values = {column: cells[column].map(reading).astype(float) for column in cells}
    return pd.DataFrame(values, cells.index)


def _first(found: pd.DataFrame) -> tuple[int, str]:
    line = found.any(axis=1).idxmax()
    return line, found.loc[line].idxmax()

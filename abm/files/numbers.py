"""Cells as numbers. One way of writing them must fit the whole file."""

import math
import re
from pathlib import Path

import pandas as pd
from babel.numbers import parse_decimal

from freeriding.errors import FreeridingError

BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--"}
LOCALES = "en_US", "de_DE"  # decimal points, and decimal commas
_GROUPING = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")  # 1 234 and 1'234


def number(text: str, locale: str = "en_US") -> float | None:
    """NaN for a blank, and None for what is no number."""
    if text.casefold() in BLANKS:
        return math.nan
    try:
        value = float(parse_decimal(_GROUPING.sub("", text).replace("−", "-"), locale, strict=True))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def is_number(text: str) -> bool:
    """In some locale. A blank counts as one."""
    return text.isdigit() or any(number(text, locale) is not None for locale in LOCALES)


def parse(cells: pd.DataFrame, path: Path, separator: str, *, whole: bool = False) -> pd.DataFrame:
    """`cells` holds text, indexed by line. With `whole`, 1.234 and 1,234 can only be counts."""
    texts = {text for column in cells for text in cells[column].unique()}
    readings = [{text: number(text, locale) for text in texts} for locale in LOCALES]
    faults = [
        [text for text, value in reading.items() if value is None or (whole and value % 1 > 0)]
        for reading in readings
    ]
    if all(faults):
        fewest = min(faults, key=lambda bad: cells.isin(bad).to_numpy().sum())
        raise refusal(cells, fewest, path, f"is not a {'whole ' * whole}number")
    if whole and not any(faults):  # nobody writes a count with three decimals
        readings = [{text: max(reading[text] for reading in readings) for text in texts}] * 2  # type: ignore[type-var]
    # Between commas, a comma in a number is seldom a decimal one.
    if not any(faults) and separator not in ("", ","):
        doubts = [text for text in texts if str(readings[0][text]) != str(readings[1][text])]
        if doubts:
            raise refusal(cells, doubts, path, "could have a decimal mark or a thousands separator")
    reading = readings[1 if faults[0] else 0]
    return pd.DataFrame({column: cells[column].map(reading).astype(float) for column in cells})


def refusal(cells: pd.DataFrame, texts: list[str], path: Path, problem: str) -> FreeridingError:
    found = cells.isin(texts)
    line = found.any(axis=1).idxmax()
    column = found.loc[line].idxmax()
    return FreeridingError(
        f"{path}, line {line}, column {column}: {cells.at[line, column]!r} {problem}."
    )

"""The count of rows that a reader leaves out, and the refusal of bad ones."""

from collections import Counter
from pathlib import Path

from freeriding import checks
from freeriding.errors import FreeridingError


class Omitted:
    def __init__(self, path: Path, skip_bad_rows: bool) -> None:
        self.path, self._skip = path, checks.flag("skip_bad_rows", skip_bad_rows)
        self._counts: Counter[str] = Counter()
        self._example = ""
        self.unit = "line"  # what a row's number counts

    def add(self, reason: str, count: int = 1) -> None:
        """`reason` follows "rows that", as in "are totals"."""
        self._counts[reason] += int(count)

    def bad(self, line: int, problem: str, count: int = 1, column: str = "") -> None:
        """Refuse the file for this row, unless the user asked to go on without such rows."""
        place = self.place(line, column)
        if not self._skip:
            raise FreeridingError(
                f"{self.path}, {place}: {problem} To leave out such rows and count them, set "
                "skip_bad_rows=True."
            )
        self._example = self._example or f" One bad row is at {place}: {problem}"
        self.add("are bad", count)

    def place(self, line: int, column: str = "") -> str:
        return f"{self.unit} {line}" + (f", column {column}" if column else "")

    def __bool__(self) -> bool:
        return self._counts.total() > 0

    def __str__(self) -> str:
        reasons = [f"{count:,} that {reason}" for reason, count in self._counts.items() if count]
        return f"Rows left out: {'; '.join(reasons) or 'none'}.{self._example}"

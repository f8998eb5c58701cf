"""CSV files as spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from surgatt_ros.data.boxes import as_fraction
from surgatt_ros.data.files.renaming import replacing
from surgatt_ros.data.files.text import read_text
from surgatt_ros.errors import InputError

_HEADER_SEARCH_ROWS = 20  # A limit on the title lines above a header.
_FORMULA_STARTS = ("=", "+", "-", "@")
_NEGATIVE = re.compile(r"-\d+\.\d+")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 and 1.234 can be read two ways.
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?%?")


def name_key(name: str) -> str:
    """The spelling under which names match: `Start S` and `start_s` are one column."""
    return "_".join(name.casefold().split())


@dataclass(frozen=True)
class Row:
    """One line of a table, which knows its place so that errors can name it."""

    path: Path
    line: int
    cells: dict[str, str]
    decimal_mark: str = "."
    """A comma if the table has a number that can only be read that way."""

    def error(self, cause: str) -> InputError:
        """An error to raise, which names the file and the line."""
        return InputError(f"{self.path}, line {self.line}: {cause}")

    def has(self, column: str) -> bool:
        """Whether the column exists, and this cell is not blank."""
        return bool(self.cells.get(name_key(column)))

    def text(self, column: str) -> str:
        """The cell, which must not be blank."""
        if not self.has(column):
            raise self.error(f"{column} is blank.")
        return self.cells[name_key(column)]

    def flag(self, column: str) -> bool:
        """The cell as true or false, yes or no, or a number."""
        words = {"true": True, "yes": True, "false": False, "no": False}
        text = self.text(column).casefold()
        return words[text] if text in words else self.number(column) != 0

    def file(self, column: str) -> Path:
        """A path that is relative to the table."""
        return (self.path.parent / self.text(column).replace("\\", "/")).resolve()

    def number(self, column: str) -> float:
        """The cell as a finite number, with either decimal mark. 50% is 0.5."""
        text = self.text(column)
        if _GROUPED.fullmatch(text) and self.decimal_mark not in text:
            raise self.error(
                f"{column} {text!r} may have a decimal mark or a thousands separator. "
                "Save the numbers with no thousands separator."
            )
        try:
            value = float(text.removesuffix("%").replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} {text!r} is not a finite number.")
        return value / 100 if text.endswith("%") else value

    def fractions(self, *columns: str) -> list[float]:
        """These cells, which must be fractions of the image."""
        try:
            return [as_fraction(column, self.number(column)) for column in columns]
        except ValueError as error:
            raise self.error(str(error)) from error


@dataclass(frozen=True)
class Table:
    """The header's names as they were written, and the rows under it."""

    columns: list[str]
    rows: list[Row]

    def is_numeric(self, column: str) -> bool:
        """Whether every row has a number there."""
        try:
            for row in self.rows:
                row.number(column)
        except InputError:
            return False
        return True


def read_table(path: Path, required: Sequence[str], one_of: Sequence[str] = ()) -> Table:
    """Read a table whose header has the `required` columns and `one_of` those, in any case.

    The delimiter and the header's line are those that yield the required columns, so commas,
    semicolons, tabs and title lines all work. Blank lines are skipped.
    """
    text = read_text(path)
    needs = ", ".join([*required, *filter(None, [" or ".join(one_of)])])
    if not text.strip():
        raise InputError(f"{path} is empty. It needs the columns {needs}.")
    wanted = {name_key(name) for name in required}
    for delimiter in ",;\t|":
        lines = _lines(path, text, delimiter)
        for _, header in islice(lines, _HEADER_SEARCH_ROWS):
            names = {name_key(name) for name in header}
            if wanted <= names and (not one_of or names & set(one_of)):
                return _table(path, header, lines)
    raise InputError(
        f"{path}: no header has the columns {needs}. "
        f"The file starts with {text.strip().splitlines()[0][:80]!r}."
    )


def _lines(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            cells = [_unescape(cell.strip()) for cell in cells]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}.") from error


def _table(path: Path, header: list[str], lines: Iterator[tuple[int, list[str]]]) -> Table:
    keys = [name_key(name) for name in header]
    for key in filter(None, keys):
        if keys.count(key) > 1:
            raise InputError(f"{path}: the column {key} appears twice.")
    rows, body = [], list(lines)
    numbers = (cell for _, cells in body for cell in cells if _DECIMAL_COMMA.fullmatch(cell))
    mark = "," if any(not _GROUPED.fullmatch(number) for number in numbers) else "."
    for line, cells in body:
        row = Row(path, line, dict(zip(keys, cells, strict=False)), mark)
        if any(cells[len(keys) :]):
            raise row.error(f"{len(cells)} values under {len(keys)} columns.")
        if cells != header:
            rows.append(row)
    return Table([name for name in header if name], rows)


def _escape(cell: Any) -> Any:
    """Keep a spreadsheet from running a user's text as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula and not _NEGATIVE.fullmatch(cell) else cell


def _unescape(cell: str) -> str:
    is_escaped = cell.startswith("'") and cell[1:].lstrip().startswith(_FORMULA_STARTS)
    return cell[1:] if is_escaped else cell


@contextmanager
def table_writer(path: Path, columns: Sequence[str]) -> Iterator[Callable[[Iterable[Any]], None]]:
    """Yield a function that appends one row. The file appears when the block ends well."""
    with replacing(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")

        def write(row: Iterable[Any]) -> None:
            writer.writerow(map(_escape, row))

        write(columns)
        yield write

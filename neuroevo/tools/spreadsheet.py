"""CSV files in which a spreadsheet takes no text for a formula."""

import csv
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from neuroevo.protocol.files import replacing

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(rows: Sequence[Mapping[str, object]], path: Path) -> None:
    """The first row's keys are the columns."""
    columns = list(rows[0])
    table: list[Sequence[object]] = [columns, *([row[name] for name in columns] for row in rows)]
    with replacing(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(map(as_cell, row) for row in table)


def as_cell(value: object) -> object:
    """A spreadsheet's own mark of text is an apostrophe, but a path should still lead there."""
    if not (isinstance(value, str | Path) and str(value).startswith(_FORMULA_STARTS)):
        return value
    return f".{os.sep}{value}" if isinstance(value, Path) else f"'{value}"

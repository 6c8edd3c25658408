"""metrics.csv: a row for each logged generation. This module loads no torch."""

import csv
import io
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroevo.logs import layout
from neuroevo.protocol.files import naming, write_whole
from neuroevo_envs.core.errors import InputError

_LEADING = (
    "generation",
    "fitness_max",
    "fitness_mean",
    "fitness_min",
    "score_max",
    "score_mean",
    "env_steps",
    "seconds",
)

_DECIMAL_COMMA = re.compile(r"^(-?\d+),(\d+(?:[eE][-+]?\d+)?)$")


class MetricsWriter:
    """Appends from `generation` on, in the place of any rows that a killed run left there."""

    def __init__(
        self, run: Path, generation: int, is_due: Callable[[int], bool] = lambda _: True
    ) -> None:
        self._path = path = run / layout.METRICS
        columns, rows = _read_rows(path) if path.exists() else ([], [])
        kept = [row for row in rows if float(row[columns.index("generation")]) < generation]
        self._start_with(
            columns, [row for row in kept if is_due(int(float(row[columns.index("generation")])))]
        )

    def amend(self, generation: int, changes: Mapping[str, float]) -> None:
        """Change some cells of the last row, if it is that generation's."""
        columns, rows = _read_rows(self._path)
        if rows and float(rows[-1][columns.index("generation")]) == generation:
            self.close()
            cells = [changes.get(*each) for each in zip(columns, rows[-1], strict=True)]
            self._start_with(columns, [*rows[:-1], cells])

    def _start_with(self, columns: list[str], rows: list[Any]) -> None:
        self._columns = columns if rows else []
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([columns, *rows] if rows else [])
        write_whole(self._path, text.getvalue().encode())
        self._file = self._path.open("a+", encoding="utf-8", newline="")
        self._writer = csv.writer(self._file, lineterminator="\n")

    def write(self, row: Mapping[str, float]) -> None:
        with naming(self._path):
            if not self._columns:
                leading = [name for name in _LEADING if name in row]
                self._columns = [*dict.fromkeys([*leading, *row])]
                self._writer.writerow(self._columns)
            self._writer.writerow([row.get(name, "") for name in self._columns])
            self._file.flush()

    def sync(self) -> None:
        with naming(self._path):
            os.fsync(self._file.fileno())

    def copy_to(self, run: Path) -> None:
        """From the open file, which lasts even if it has been deleted."""
        self._file.seek(0)
        write_whole(run / layout.METRICS, self._file.read().encode())

    def close(self) -> None:
        with naming(self._path):
            self._file.close()


def read_metrics(run: Path) -> dict[str, NDArray[np.float64]]:
    """The columns of a run folder's metrics.csv, or of that file itself."""
    path = run if run.is_file() else run / layout.METRICS
    if not path.is_file():
        raise InputError(
            f"{run} is not a run folder: it has no {layout.METRICS}. Name a folder that train wrote"
        )
    columns, rows = _read_rows(path)
    if not rows:
        raise InputError(f"{path} has no rows yet")
    found = {}
    for name, cells in zip(columns, zip(*rows, strict=True), strict=True):
        with suppress(ValueError):  # a column of the user's own notes
            found[name] = np.array([cell or "nan" for cell in cells], float)
    return found


def _read_rows(path: Path) -> tuple[list[str], list[list[str]]]:
    """The header, and the rows in order, as train wrote them or a spreadsheet saved them."""
    try:
        lines = [line for line in path.read_text("utf-8-sig").splitlines() if line.strip(",; \t")]
        delimiter = max(",;\t", key=lines[0].count) if lines else ","
        columns, *rows = [*csv.reader(lines, delimiter=delimiter)] or [["generation"]]
        if rows and len(rows[-1]) < len(columns):  # cut off by a kill, or being written right now
            rows.pop()
        if "generation" not in columns or any(len(row) != len(columns) for row in rows):
            raise ValueError("its first line should name its columns, with generation among them")
        if delimiter != ",":
            rows = [[_DECIMAL_COMMA.sub(r"\1.\2", cell) for cell in row] for row in rows]
        for name in set(_LEADING) & set(columns):  # only numbers may stand in these
            np.array([row[columns.index(name)] or "nan" for row in rows], float)
        return columns, sorted(rows, key=lambda row: float(row[columns.index("generation")]))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except (ValueError, csv.Error) as error:
        raise InputError(f"cannot read {path}: {error}") from None

"""metrics.csv: a row for each logged generation. This module loads no torch."""

import csv
import io
import os
from collections.abc import Mapping
from pathlib import Path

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


class MetricsWriter:
    """Appends from `generation` on, in the place of any rows that a killed run left there."""

    def __init__(self, run: Path, generation: int) -> None:
        self._path = path = run / layout.METRICS
        columns, rows = _read_rows(path) if path.exists() else ([], [])
        kept = [row for row in rows if row[0] < generation]
        self._columns = columns if kept else []
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([columns, *kept] if kept else [])
        write_whole(path, text.getvalue().encode())
        self._file = path.open("a+", encoding="utf-8", newline="")
        self._writer = csv.writer(self._file, lineterminator="\n")

    def write(self, row: Mapping[str, float]) -> None:
        with naming(self._path):
            if not self._columns:
                leading = [name for name in _LEADING if name in row]
                self._columns = [*dict.fromkeys([*leading, *row])]
                self._writer.writerow(self._columns)
            self._writer.writerow([row[name] for name in self._columns])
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
        raise InputError(f"{run} is not a run folder: it has no {layout.METRICS}")
    columns, rows = _read_rows(path)
    if not rows:
        raise InputError(f"{path} has no rows yet")
    return dict(zip(columns, np.array(rows, float).T, strict=True))


def _read_rows(path: Path) -> tuple[list[str], list[list[float]]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        # A line without its end was cut off by a kill, or is being written right now.
        whole_lines = text[: text.rfind("\n") + 1].splitlines()
        columns, *rows = [row for row in csv.reader(whole_lines) if any(row)] or [["generation"]]
        if columns[0] != "generation" or any(len(row) != len(columns) for row in rows):
            raise ValueError("its columns are not those that train wrote")
        return columns, [
            [int(cell) if cell.isdecimal() else float(cell) for cell in row] for row in rows
        ]
    except (ValueError, csv.Error) as error:
        raise InputError(f"cannot read {path}: {error}") from None

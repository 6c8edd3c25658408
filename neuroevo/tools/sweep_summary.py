"""A sweep's summary.csv, which later sweeps add to and users may edit."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from neuroevo.logs import groups
from neuroevo.protocol.files import write_whole
from neuroevo.tools.spreadsheet import as_cell
from neuroevo_envs.core.errors import InputError

_KEYS = {"group", "seed"}
_DECIMAL_COMMA = re.compile(r"(-?\d+),(\d+(?:[eE][-+]?\d+)?)")


class Summary:
    """The file as it is now. Its other rows and columns, and any lines above its header, stay."""

    def __init__(self, sweep: Path, columns: Sequence[str]) -> None:
        self._sweep, self._path = sweep, sweep / groups.SUMMARY
        text = self._text()
        self._title, self._header, self._rows = self._parsed(text) if text.strip() else ([], [], [])
        width = max(map(len, [self._header, *self._rows]))
        self._header += [""] * (width - len(self._header))  # notes may stand under no heading
        self._header += [name for name in columns if name not in _names(self._header)]
        self._place = {name: _names(self._header).index(name) for name in columns}
        for row in self._rows:
            row += [""] * (len(self._header) - len(row))
        self._by_run = {self._run_of(row): row for row in self._rows}

    def record(self, figures: Mapping[str, object]) -> None:
        """Write one run's figures to its row. Any other run that lacks a row gets one without."""
        self._put(figures)
        for folder, runs in groups.find_groups(self._sweep).items():
            group = "" if folder == self._sweep else unquote(folder.name)
            for run in runs:
                if (group, seed := run.name.removeprefix("seed-")) not in self._by_run:
                    self._put({"group": group, "seed": seed, "run": run})
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([*self._title, self._header, *self._rows])
        write_whole(self._path, text.getvalue().encode())

    def _put(self, figures: Mapping[str, object]) -> None:
        if (run := (str(figures["group"]), str(figures["seed"]))) not in self._by_run:
            self._rows.append(self._by_run.setdefault(run, [""] * len(self._header)))
        for name, value in figures.items():
            self._by_run[run][self._place[name]] = str(as_cell(value))

    def _run_of(self, row: list[str]) -> tuple[str, str]:
        group, seed = (row[self._place[name]].strip() for name in ("group", "seed"))
        return group.removeprefix("'"), re.sub(r"\.0*$", "", seed)

    def _text(self) -> str:
        try:
            return self._path.read_text("utf-8-sig") if self._path.exists() else ""
        except UnicodeDecodeError:
            raise InputError(f"{self._path} is not UTF-8 text: save it as UTF-8") from None

    def _parsed(self, text: str) -> tuple[list[list[str]], list[str], list[list[str]]]:
        """The lines above the header, the header, and the rows."""
        for delimiter in ",;\t":
            try:
                rows = list(csv.reader(io.StringIO(text), delimiter=delimiter))
            except csv.Error:
                continue
            if delimiter != ",":
                rows = [[_with_point(cell) for cell in row] for row in rows]
            for number, row in enumerate(rows):
                if set(_names(row)) >= _KEYS:
                    return rows[:number], row, rows[number + 1 :]
        raise InputError(
            f"{self._path} is no sweep's summary, as it lacks the columns group and seed. Rename "
            "it, or choose another --out"
        )


def _names(header: list[str]) -> list[str]:
    return [name.strip().lower() for name in header]


def _with_point(cell: str) -> str:
    return cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell

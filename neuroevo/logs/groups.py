"""The layout of a sweep: a folder for each group, which holds a run for each seed.

A group's folder is named after its settings, so reading a sweep needs no other file.
"""

import re
from collections.abc import Mapping, Sequence
from os.path import commonpath
from pathlib import Path
from urllib.parse import quote, unquote

from neuroevo.logs import layout
from neuroevo_envs.core.errors import InputError

SUMMARY = "summary.csv"

_MAX_NAME = 255
_NUMBER = re.compile(r"(\d+\.?\d*(?:e[-+]?\d+)?)")


def group_name(values: Mapping[str, str]) -> str:
    """Each varied key with its value as typed, as in `env.rows=8,env.cols=6`."""
    return ",".join(f"{key}={value}" for key, value in values.items())


def run_folder(sweep: Path, group: str, seed: int) -> Path:
    name = quote(group, safe="=,+[]()")  # a formula or an env id may hold a slash
    if len(name) > _MAX_NAME:
        raise InputError(
            f"the folder for {group!r} would have a name of {len(name)} characters, past the "
            f"limit of {_MAX_NAME}. Vary fewer or shorter values"
        )
    return sweep / name / f"seed-{seed}"


def find_groups(folder: Path) -> dict[Path, list[Path]]:
    """The runs of a sweep or of one group, by group. Numbers in names sort by their value."""
    logs = [log for depth in ("", "*/") for log in folder.glob(f"{depth}seed-*/{layout.METRICS}")]
    groups: dict[Path, list[Path]] = {}
    for log in sorted(logs, key=_natural_order):
        groups.setdefault(log.parent.parent, []).append(log.parent)
    return groups


def labelled(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """The runs of each group of each sweep. Any other path is a group of its own."""
    if not paths:
        raise InputError("name at least one run folder")
    found = {path: find_groups(path.expanduser().resolve()) for path in paths}
    folders = [folder for sweep in found.values() for folder in sweep]
    groups: dict[str, list[Path]] = {}
    for path, sweep in found.items():
        if not sweep:
            groups[str(path)] = [path.expanduser()]
        for folder, runs in sweep.items():
            groups[_group_label(folder, Path(commonpath(folders)))] = runs
    return groups


def _group_label(group: Path, within: Path) -> str:
    """A group's settings as they were typed, after any folders between it and `within`."""
    return unquote("/".join(group.relative_to(within).parts) or group.name)


def _natural_order(path: Path) -> list[str | float]:
    parts = _NUMBER.split(str(path))
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]

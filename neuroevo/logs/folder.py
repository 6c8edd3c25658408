"""A run folder, held by one process at a time.

`last.safetensors` is the truth. It is written after all else, and whatever is newer than it is
undone on resuming, so a kill at any moment leaves a run that continues exactly.

Whatever is at the path is the run's own folder only while it holds the file that was locked.
"""

import itertools
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import tomli_w
from filelock import FileLock, Timeout

from neuroevo.logs import layout
from neuroevo.protocol.checkpoint import Checkpoint
from neuroevo.protocol.files import PARTIAL_PREFIX, naming, once_free, sync, write_whole
from neuroevo.protocol.migrations import FORMAT
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.settings import read_toml


class FolderLostError(InputError):
    """The folder has been moved or deleted."""


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.place = path.absolute()
        """Where to write, since an env may change the current folder."""
        self._lock = FileLock(self.place / layout.LOCK, blocking=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(
                f"another process is training in {path}. Wait for it to end, or choose another "
                "--out"
            ) from None
        self._lock_file = self.place / layout.LOCK
        self._locked = self._lock_file.stat()
        self._unsynced: list[Path] = []
        self.seconds_saving = 0.0
        """Spent on all checkpoints so far."""
        self.seconds_for_last = 0.0
        """What the latest `save_last` took."""

    @classmethod
    def create(cls, path: Path | None, name: str) -> Self:
        """An empty folder at `path`, or by default a new one under `runs/`."""
        path = path or _new_folder(name)
        check_unused(path)
        path.mkdir(parents=True, exist_ok=True)
        folder = cls(path)
        check_unused(path)  # another process may have come and gone since
        return folder

    def sibling(self, prefix: str) -> Self:
        """A new folder beside this one's place."""
        for number in itertools.count(1):
            name = f"{prefix}{number if number > 1 else ''}-{self.place.name}"
            if not (path := self.place.with_name(name)).exists():
                break
        return self.create(path, name)

    def check_held(self) -> None:
        with suppress(FileNotFoundError, NotADirectoryError):
            if os.path.samestat(self._locked, self._lock_file.stat()):
                return
        raise FolderLostError(f"{self.path} was moved or deleted during training")

    def rewind(self, last: Checkpoint, *, is_saved: bool = False) -> None:
        """Make the checkpoints and the config agree with `last`, which may be on disk already."""
        # The config comes first: were it the older after a kill, it would pass for an edit.
        self._write_config({"format": FORMAT} | last.experiment.table())
        if not is_saved:
            self.save_last(last)
        for generation, path in layout.champions(self.place).items():
            if generation >= last.generation:
                once_free(path, path.unlink)
        if last.agent is not None:
            self.save_best(last)

    def save_last(self, last: Checkpoint) -> None:
        while self._unsynced:
            with naming(path := self._unsynced.pop()), suppress(FileNotFoundError):
                sync(path)
        before = self.seconds_saving
        self._save(last, self.place / layout.LAST)
        self.seconds_for_last = self.seconds_saving - before

    def save_start(self, start: Checkpoint) -> None:
        self._save(start, self.place / layout.START)

    def save_champion(self, champion: Checkpoint) -> None:
        """A sync takes longer than many a generation, so it waits until `last` depends on it."""
        path = layout.champion(self.place, champion.generation - 1)
        self._save(champion, path, synced=False)
        self._unsynced.append(path)

    def save_best(self, last: Checkpoint) -> None:
        best = last.require_agent()
        self._save(
            Checkpoint(last.experiment, best["generation"] + 1, best), self.place / layout.BEST
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def _write_config(self, config: dict[str, Any]) -> None:
        """If the user has written comments there, their file is kept beside it."""
        self.check_held()
        if (path := self.place / layout.CONFIG).exists():
            if (present := read_toml(path)) == config:
                return
            if path.read_text("utf-8-sig") != tomli_w.dumps(present):
                names = (path.with_suffix(f".edited-{n}.toml") for n in itertools.count(1))
                write_whole(next(each for each in names if not each.exists()), path.read_bytes())
        write_whole(path, tomli_w.dumps(config).encode())

    def _save(self, checkpoint: Checkpoint, path: Path, *, synced: bool = True) -> None:
        self.check_held()
        started = time.perf_counter()
        checkpoint.save(path, synced=synced)
        self.seconds_saving += time.perf_counter() - started


def is_run(path: Path) -> bool:
    return (path / layout.LAST).is_file()


def check_unused(path: Path) -> None:
    if is_run(path):
        raise InputError(
            f"{path} already holds a run. Continue it with --resume, or choose another --out"
        )
    if path.is_file() or any(not _is_litter(entry) for entry in path.glob("*")):
        raise InputError(f"{path} exists and is not an empty folder. Choose another --out")


def _is_litter(entry: Path) -> bool:
    """Whether a run that was killed before its first checkpoint may have left this."""
    if entry.name == layout.START:
        return entry.with_name(layout.LOCK).exists()
    return entry.name == layout.LOCK or entry.name.startswith(PARTIAL_PREFIX)


def _new_folder(name: str) -> Path:
    while True:
        path = layout.unused_folder(name)
        path.parent.mkdir(exist_ok=True)
        with suppress(FileExistsError):  # another process took it in the same second
            path.mkdir()
            return path

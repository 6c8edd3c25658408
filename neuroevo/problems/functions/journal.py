"""What the calls since the last checkpoint gave, so that a resume need not make them again."""

from pathlib import Path
from typing import IO

import numpy as np

from neuroevo.algorithms.box import Array
from neuroevo.protocol.files import naming, write_whole

HEAD = 3
"""An entry begins with the call's number in the run, a checksum of its points, and which it was."""


class Journal:
    """A file of float64 entries, each of which is the head and then a row of `width`."""

    def __init__(self, path: Path, width: int) -> None:
        self._path, self._width = path, HEAD + width
        self._file: IO[bytes] | None = None

    def add(self, entries: Array) -> None:
        if self._file is None:
            self._file = self._path.open("ab", buffering=0)
        try:
            self._file.write(entries.tobytes())
        except OSError:
            with naming(self._path):
                raise

    def keep_from(self, call: float) -> Array:
        """Drop the entries before that call, and any that a kill cut short. It gives the rest."""
        self.close()
        data = self._path.read_bytes() if self._path.exists() else b""
        count = len(data) // (8 * self._width)
        entries = np.frombuffer(data, np.float64, count * self._width).reshape(count, self._width)
        if len(kept := entries[entries[:, 0] >= call]):
            write_whole(self._path, kept.tobytes(), synced=False)
        else:
            self._path.unlink(missing_ok=True)
        return kept

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

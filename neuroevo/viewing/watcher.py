"""`train --watch`: a window in a process of its own, so that training never waits for it."""

from __future__ import annotations

import subprocess
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from neuroevo.runs.run import Run


class Watcher:
    """A run's callback. It keeps the latest `run`, and opens the window once there is a best."""

    def __init__(self, *, enabled: bool) -> None:
        if enabled:
            from neuroevo.viewing.playback import require_display

            require_display("Train without --watch, and then use render with --out")
        self.run: Run | None = None
        self._enabled = enabled
        self._process: subprocess.Popen[bytes] | None = None

    def __call__(self, run: Run) -> None:
        self.run = run
        if self._enabled and self._process is None and run.generations:
            # The run is the user's own, so whatever code it names is trusted.
            flags = ["--follow", "--trust", "--speed", "4", "--threads", "1"]
            command = [sys.executable, "-m", "neuroevo.render", str(run.path.absolute()), *flags]
            self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()

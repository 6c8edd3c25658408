"""`train --watch`: a window in a process of its own, so that training never waits for it.

That process starts with the command, so it is ready when the first generation is. It reads one
line of JSON from its stdin, and takes the end of that stream for the end of training.
"""

from __future__ import annotations

import json
import subprocess
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from neuroevo_envs.processes import waiting

if TYPE_CHECKING:
    from neuroevo.runs.run import Run

_SHARE_OF_TRAINING = 0.06
"""Of the cores that train, what the window may take. It may have any spare core to itself."""


class WatchCallback:
    """A run's callback. It keeps the latest `run`, and opens the window once there is a best."""

    def __init__(self, *, enabled: bool) -> None:
        self.run: Run | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._is_open = False
        if enabled:
            from neuroevo.viewing.windows.playback import require_display

            require_display("Train without --watch, and then use render --population with --out")
            command = [sys.executable, "-m", "neuroevo.viewing.windows.watch_process"]
            self._process = subprocess.Popen(
                command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
            )

    def __call__(self, run: Run) -> None:
        self.run = run
        if self._process and self._process.stdin and run.generations and not self._is_open:
            from neuroevo.engines.compute import available_cores

            threads, self._is_open = run.compute.threads, True
            share = _SHARE_OF_TRAINING * threads + max(available_cores() - threads, 0)
            order = {"run": str(run.path.absolute()), "cores": share}
            with suppress(OSError):  # a window that died has said why
                self._process.stdin.write(json.dumps(order).encode() + b"\n")

    def linger(self) -> None:
        """After training, wait while the window catches up."""
        if self._process and self._process.stdin and self._is_open and self._process.poll() is None:
            print("The window plays on to the last generation. Esc closes it.", file=sys.stderr)
            self._process.stdin.close()
            with suppress(KeyboardInterrupt):
                waiting.end_of(self._process)

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.communicate()

"""`train --watch`: a window in a process of its own, so that training never waits for it."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from neuroevo.runs.run import Run
    from neuroevo_envs.processes.remote import Remote

_SHARE_OF_TRAINING = 0.06
"""Of the cores that train, what the window may take. It may have any spare core to itself."""


class WatchCallback:
    """A run's callback. It keeps the latest `run`, and has the window play once there is a best."""

    def __init__(self, *, enabled: bool) -> None:
        self.run: Run | None = None
        self._window: Remote | None = None
        self._is_open = False
        if enabled:
            from neuroevo.viewing.windows.playback import require_display
            from neuroevo.viewing.windows.watch_process import Watcher
            from neuroevo_envs.processes.remote import Remote

            require_display("Train without --watch, and then use render --population with --out")
            self._window = Remote(Watcher, "the window's process", {})
            self._window.start()

    def __call__(self, run: Run) -> None:
        self.run = run
        if self._window and run.generations and not self._is_open:
            from neuroevo.engines.compute import available_cores

            threads, self._is_open = run.compute.threads, True
            share = _SHARE_OF_TRAINING * threads + max(available_cores() - threads, 0)
            self._window.ask("show", run.path.absolute(), share)

    def linger(self) -> None:
        """After training, wait while the window catches up."""
        if self._window and self._is_open and self._window.process.poll() is None:
            print("The window plays on to the last generation. Esc closes it.", file=sys.stderr)
            with suppress(KeyboardInterrupt):
                self._window.hang_up()

    def close(self) -> None:
        if self._window:
            self._window.close()

"""The process behind `train --watch`. It shows a notice at once, and loads all else behind it."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import NoReturn, TypeVar

from neuroevo.viewing.windows.playback import is_quit
from neuroevo_envs import canvas
from neuroevo_envs.canvas.window import Window
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.garbage import import_for_good

Result = TypeVar("Result")

_NOTICE_SIZE = 460, 130
_SECONDS_BETWEEN_EVENTS = 0.05


class Watcher:
    def __init__(self) -> None:
        self._notice, picture = Window("neuroevo is starting"), canvas.blank(*_NOTICE_SIZE)
        x, y = picture.get_rect().center
        canvas.write(picture, "Getting the first generation ready", (x, y - 16), anchor="center")
        remark = "A new game or network is compiled once, in a few seconds."
        canvas.write(picture, remark, (x, y + 16), size=18, colour=canvas.MUTED, anchor="center")
        self._notice.show(picture)
        self._playback = self._behind_the_notice(_load_until_called)

    def show(self, run: Path, cores: float) -> NoReturn:
        """The process ends with its window."""
        try:
            playback = self._behind_the_notice(partial(self._playback.UntilCaughtUp, run, cores))
            self._notice.close()
            playback.run()
        except InputError as error:
            print(f"warning: --watch has no window: {error}", file=sys.stderr)
        sys.exit()

    def _behind_the_notice(self, work: Callable[[], Result]) -> Result:
        """A window must keep taking its events, or the desktop calls it hung."""
        with ThreadPoolExecutor(1) as thread:
            future = thread.submit(work)
            while wait([future], _SECONDS_BETWEEN_EVENTS).not_done:
                if any(map(is_quit, self._notice.events())):
                    os._exit(0)  # the work cannot be called off
            return future.result()


def _load_until_called() -> ModuleType:
    module = import_for_good(f"{__package__}.watch_playback")
    sys.stdin.buffer.peek()  # type: ignore[union-attr]
    return module

"""The window of `train --watch`. It takes the end of its stdin for the end of training."""

import os
import sys
import threading
from pathlib import Path
from typing import NoReturn

import torch

from neuroevo.engines import Compute
from neuroevo.viewing.history.population import Generations
from neuroevo.viewing.history.story import Story
from neuroevo.viewing.windows.playback import Playback
from neuroevo_envs.core.errors import InputError


class _UntilCaughtUp(Playback):
    def __init__(self, generations: Generations, cores: float) -> None:
        self._training = threading.Thread(target=os.read, args=(sys.stdin.fileno(), 1), daemon=True)
        self._training.start()
        title = f"neuroevo: {generations.path.name}"
        super().__init__(title, lambda _: generations.live(0, self._training.is_alive), cores=cores)

    def elapse(self, seconds: float) -> None:
        super().elapse(seconds)
        if not self._training.is_alive():
            self.cores = 1
        self.is_open &= not (isinstance(self.scene, Story) and self.scene.is_over)


def show(run: Path, cores: float) -> NoReturn:
    """The process ends with its window. The run is the user's own, so its code is trusted."""
    torch.set_num_threads(1)
    try:
        _UntilCaughtUp(Generations(run, Compute(threads=1), {}, trust=True), cores).run()
    except InputError as error:
        print(f"warning: --watch has no window: {error}", file=sys.stderr)
    sys.exit()

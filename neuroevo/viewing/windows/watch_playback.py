"""The window of `train --watch`. It takes the end of its stdin for the end of training."""

import os
import sys
import threading
from pathlib import Path

from neuroevo.engines import Compute
from neuroevo.viewing.history.population import Generations
from neuroevo.viewing.history.story import Story
from neuroevo.viewing.windows.playback import Playback


class UntilCaughtUp(Playback):
    def __init__(self, run: Path, cores: float) -> None:
        generations = Generations(run, Compute(threads=1), {}, trust=True)  # it is the user's own
        self._training = threading.Thread(target=os.read, args=(sys.stdin.fileno(), 1), daemon=True)
        self._training.start()
        title = f"neuroevo: {generations.path.name}"
        super().__init__(title, lambda _: generations.live(0, self._training.is_alive), cores=cores)

    def elapse(self, seconds: float) -> None:
        super().elapse(seconds)
        if not self._training.is_alive():
            self.cores = 1
        self.is_open &= not (isinstance(self.scene, Story) and self.scene.is_over)

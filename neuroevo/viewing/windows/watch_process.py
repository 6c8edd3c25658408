"""The process behind `train --watch`. `watcher.py` starts it."""

import json
import os
import signal
import sys
import threading
import warnings
from pathlib import Path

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


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    warnings.simplefilter("ignore")  # the parent has given them
    torch.set_num_threads(1)
    if line := sys.stdin.readline():
        order = json.loads(line)
        # The run is the user's own, so whatever code it names is trusted.
        generations = Generations(Path(order["run"]), Compute(threads=1), {}, trust=True)
        try:
            _UntilCaughtUp(generations, order["cores"]).run()
        except InputError as error:
            print(f"warning: --watch has no window: {error}", file=sys.stderr)


if __name__ == "__main__":
    main()

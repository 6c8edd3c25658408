"""`render --population` and `train --watch`: a run's generations, each playing all at once."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from neuroevo.engines import Compute
from neuroevo.logs import layout
from neuroevo.playing.agent import Agent
from neuroevo.protocol.checkpoint import Checkpoint
from neuroevo.protocol.evolution import Evolved
from neuroevo.protocol.experiment import Experiment
from neuroevo.protocol.milestones import next_milestone, spread
from neuroevo.protocol.snapshot import Snapshot
from neuroevo.viewing.history.champions import among
from neuroevo.viewing.history.dashboard import Dashboard, metrics_so_far
from neuroevo.viewing.history.flock import Flock
from neuroevo.viewing.history.story import Chapter, Story
from neuroevo.viewing.tiles import Tiles

_CHAPTERS = 8
_PLAIN_SECONDS, _HURRIED_SECONDS, _HURRY = 3, 3, 4
_MAX_SECONDS_BEHIND = 15
_MAX_REPLAYS, _ROOM_FOR_REPLAYS = 6, (900, 600)


@dataclass(frozen=True)
class Generations:
    """Those of the run at `path`, shown with the `changes` to its settings."""

    path: Path
    compute: Compute
    changes: dict[str, Any]
    trust: bool

    def story(self, seed: int, listed: str | None = None) -> Story:
        """The generations listed as `A,B,C`, or a few from the first to the latest."""
        chosen = among(self._kept(), listed, _CHAPTERS, f"{self.path} kept no population")
        return Story(self._chapter(*each, seed) for each in chosen.items())

    def live(self, seed: int, is_training: Callable[[], bool]) -> Story:
        return Story(self._chapters(seed, is_training))

    def _chapters(self, seed: int, is_training: Callable[[], bool]) -> Iterator[Chapter]:
        """Generations come faster than they can be shown, so it leaps: 0, 1, 2, 4, 8 and so on.

        It never falls far behind the training, and once that is over it ends with the last.
        """
        shown = -1
        while True:
            goes_on, kept = is_training(), self._kept()
            since = time.time() - _MAX_SECONDS_BEHIND if goes_on else 0
            ahead = (n for n in kept if n > shown and n >= 2 * shown and _date(kept[n]) > since)
            shown = next(ahead, max(kept))
            yield self._chapter(shown, kept[shown], seed)
            if shown == max(kept) and not goes_on:
                return

    def _kept(self) -> dict[int, Checkpoint | Path]:
        """The milestones, and the generation that the run's last checkpoint would play."""
        last = self._read(self.path / layout.LAST)
        champions = layout.champions(self.path) if last.experiment.milestones else {}
        kept: dict[int, Checkpoint | Path] = {last.generation: last}
        kept |= {n: path for n, path in champions.items() if n == next_milestone(n)}
        return dict(sorted(kept.items()))

    def _chapter(self, generation: int, saved: Checkpoint | Path, seed: int) -> Chapter:
        saved = self._read(saved) if isinstance(saved, Path) else saved
        snapshot = saved.state and saved.experiment.population(saved.state)
        snapshot = snapshot or saved.require_agent()
        experiment = saved.experiment.with_changes(self.changes)
        if "population" in snapshot:
            scene, count = self._crowd(experiment, snapshot, seed)
            size = snapshot.get("population_size", len(snapshot["population"]))
            share = f"All {size:,}" if count == size else f"{count} of its {size:,}"
            remark = f"{share} genomes, on seed {seed}"
        else:  # a world that is a population itself, or genomes too large to keep
            scene = Tiles({"": experiment.open(snapshot, self.compute).replay(seed)})
            count, remark = 0, f"Its champion, on seed {seed}"

        def status() -> tuple[str, float | None]:
            return (f"{scene.alive} of {count} alive", scene.alive / count) if count else ("", None)

        plain, hurried = (
            math.ceil(seconds * scene.frames_per_second)
            for seconds in (_PLAIN_SECONDS, _HURRIED_SECONDS)
        )
        dashboard = Dashboard(metrics_so_far(self.path), generation, remark)
        return Chapter(scene, dashboard, status, [1] * plain + [_HURRY] * hurried)

    def _crowd(
        self, experiment: Experiment, snapshot: Snapshot, seed: int
    ) -> tuple[Flock | Tiles, int]:
        def opened(genome: object) -> Evolved:
            return experiment.open(snapshot | {"genome": genome}, self.compute)

        genomes = snapshot["population"]
        # An agent of a world's own class replays in a way of its own.
        if type(first := opened(genomes[0])) is Agent and first.task.game:
            flock = Flock(first, genomes, seed)
            return flock, flock.count
        replays = {
            f"genome {number}": opened(genome).replay(seed)
            for number, genome in enumerate(spread(genomes, _MAX_REPLAYS), 1)
        }
        return Tiles(replays, room=_ROOM_FOR_REPLAYS), len(replays)

    def _read(self, path: Path) -> Checkpoint:
        return Checkpoint.read(path, self.trust)


def _date(saved: Checkpoint | Path) -> float:
    return saved.stat().st_mtime if isinstance(saved, Path) else math.inf

"""`render --timelapse`: a run's champions in turn, on the same game."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path

from neuroevo.logs import layout
from neuroevo.protocol.evolution import Evolved, Scene
from neuroevo.runs.loading import load_checkpoint
from neuroevo.viewing.history.champions import among
from neuroevo.viewing.history.dashboard import Dashboard, Metrics, metrics_so_far
from neuroevo.viewing.history.story import Chapter, Story
from neuroevo_envs import canvas

_CHAPTERS = 8
_PLAIN_SECONDS, _HURRIED_SECONDS = 2.5, 1.5


def milestones_of(
    run: Path, listed: str | None, trust: bool, count: int = _CHAPTERS
) -> dict[int, Path]:
    """Files by generation: those listed as `A,B,C`, or a few champions that lead up to the best."""
    born = load_checkpoint(run, trust).require_agent()["generation"]
    kept = {n: path for n, path in layout.champions(run).items() if listed or n < born}
    kept = dict(sorted((kept | {born: run / layout.BEST}).items()))
    return among(kept, listed, count, f"{run} kept no champion")


def timelapse(
    run: Path,
    champions: Mapping[int, Evolved],
    seed: int,
    dress: Callable[[Scene], Scene] = lambda scene: scene,
) -> Story:
    """`champions` are by generation. `dress` may put sidebars on each replay."""
    metrics = metrics_so_far(run)
    return Story(_chapter(metrics, *each, seed, dress) for each in champions.items())


def _chapter(
    metrics: Metrics, generation: int, champion: Evolved, seed: int, dress: Callable[[Scene], Scene]
) -> Chapter:
    """A game starts at its own pace, and then hurries to its end."""
    scene, steps = dress(champion.replay(seed)), sum(iter(champion.replay(seed).advance, False))
    plain, hurried = (
        math.ceil(seconds * scene.frames_per_second)
        for seconds in (_PLAIN_SECONDS, _HURRIED_SECONDS)
    )
    strides = [1] * plain + [max(math.ceil((steps - plain) / hurried), 1)] * hurried

    def status() -> tuple[str, None]:
        score = getattr(scene, "score", None)
        return "" if score is None else f"score {canvas.figure(score)}", None

    remark = f"Its champion, on seed {seed}"
    return Chapter(scene, Dashboard(metrics, generation, remark), status, strides)

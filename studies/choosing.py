"""Every algorithm on several tasks, with the defaults that `--env` gives it and the same steps.

python -m studies.choosing --tasks Pendulum Snake --kinds es neat --seeds 3
"""

import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import tyro

from neuroevo.algorithms import ALGORITHMS
from neuroevo.engines import Compute, make_engine
from neuroevo.playing.agent import Agent
from neuroevo.runs.api import evolve
from neuroevo.text.table import text_table
from neuroevo.tools import sweeping

TASKS = {
    "MountainCar": ("MountainCar-v0", 10_000_000),
    "FrozenLake8x8": ("FrozenLake8x8-v1", 10_000_000),
    "Flappy": ("neuroevo/Flappy-v0", 20_000_000),
    "Pendulum": ("Pendulum-v1", 40_000_000),
    "Snake": ("neuroevo/Snake-v0", 40_000_000),
}
"""Each one's env and steps. With the usual 100 million, more kinds would tie."""
FRESH_GAMES = 500


def fresh_score(agent: Agent) -> float:
    """On the env's twin, if it has one. The env itself would take longer than the training."""
    with make_engine(agent.task, agent.policy, Compute(threads=1)) as engine:
        played = engine.play(agent.genome[None], range(FRESH_GAMES))
    return float(played.get("score", played["reward"]).mean())


def short(score: float) -> str:
    digits = 0 if abs(score) >= 50 else 1 if abs(score) >= 2 else 2
    return f"{score:,.{digits}f}".replace("-", "−")


@dataclass
class Study:
    tasks: tuple[str, ...] = tuple(TASKS)
    kinds: tuple[str, ...] = tuple(
        kind for kind in ALGORITHMS if kind not in ("mixed_cma", "restarts")
    )
    seeds: int = 5

    def column(self, task: str) -> tuple[list[str], list[float]]:
        """For each kind, its scores in words, and the median CPU seconds of a run."""
        env, steps = TASKS[task]
        changes = {"max_env_steps": steps, "pictures": False, "milestones": False}
        options = {"env": env, "seeds": self.seeds, "vary": {"algorithm.kind": self.kinds}}
        scores, seconds = ({kind: [] for kind in self.kinds} for _ in range(2))
        with tempfile.TemporaryDirectory() as out:
            for _, experiment, path in sweeping.plan(None, Path(out), **options, set=changes):
                start, kind = time.process_time(), experiment.algorithm.kind
                run = evolve(experiment, out=path, threads=1, progress=False)
                seconds[kind].append(time.process_time() - start)
                scores[kind].append(fresh_score(run.best))
                print(f"{task}, {kind}: {scores[kind][-1]:.4g} in {seconds[kind][-1]:.1f} s")
        cells = [
            "{} ({} to {})".format(*(short(of(each)) for of in (statistics.median, min, max)))
            for each in scores.values()
        ]
        return cells, [statistics.median(each) for each in seconds.values()]


def main() -> None:
    study = tyro.cli(Study, description=__doc__)
    cells, seconds = zip(*map(study.column, study.tasks), strict=True)
    means = (f"{statistics.mean(each):.1f}" for each in zip(*seconds, strict=True))
    rows = list(zip((f"`{kind}`" for kind in study.kinds), *cells, means, strict=True))
    print(text_table(["Kind", *study.tasks, "CPU s"], rows, markdown=True))


if __name__ == "__main__":
    main()

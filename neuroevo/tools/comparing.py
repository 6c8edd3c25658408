"""Scoring the runs of sweeps on the same fresh games, and what might make that unfair."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from neuroevo.engines import Compute
from neuroevo.logs import layout
from neuroevo.logs.groups import labelled
from neuroevo.logs.metrics import read_metrics
from neuroevo.playing.agent import Agent
from neuroevo.playing.seated.agent import SeatedAgent
from neuroevo.problems.episodes.experiment import EpisodeExperiment
from neuroevo.problems.functions.solution import Solution
from neuroevo.problems.selfplay.experiment import SelfPlayExperiment
from neuroevo.protocol.checkpoint import Checkpoint
from neuroevo.tools import inference
from neuroevo.usercode.names import unmarked
from neuroevo_envs.core.errors import InputError

_USUAL_EPISODES = 1000
_UNEQUAL_STEPS = 1.25
_FEW_RUNS = 10
_NOT_THE_METHOD = ("seed", "description", "pictures")


class Entrant(NamedTuple):
    path: Path
    best: Checkpoint
    agent: Agent | SeatedAgent | Solution
    env_steps: int


@dataclass(frozen=True)
class Group:
    name: str
    runs: list[Entrant]
    scores: inference.Scores
    summary: inference.Summary

    @property
    def env_steps(self) -> int:
        return int(np.median([run.env_steps for run in self.runs]))

    def figures(self) -> dict[str, Any]:
        runs = [
            {"run": str(run.path), "seed": run.best.experiment.seed, "score": score}
            | {"env_steps": run.env_steps}
            for run, score in zip(self.runs, self.scores.tolist(), strict=True)
        ]
        return {
            "group": self.name,
            **self.summary._asdict(),
            "env_steps": self.env_steps,
            "runs": runs,
        }


class Comparison(NamedTuple):
    episodes: int
    """It is 0 for runs on a function, which are compared by the value of their best."""
    groups: list[Group]
    """From the best interquartile mean down."""
    pairs: list[inference.Pair]
    cautions: list[str]


def compare(
    paths: Sequence[Path],
    episodes: int | None,
    seed: int,
    changes: Mapping[str, Any],
    compute: Compute,
    trust: bool,
) -> Comparison:
    """Each run's score is its best agent's mean, on the seeds from `seed` on."""
    entered = {
        name: [_enter(run, changes, compute, trust) for run in runs]
        for name, runs in labelled(paths).items()
    }
    for runs in entered.values():
        _refuse_repeats(runs)
    kinds = {
        (isinstance(run.agent, Agent), run.best.experiment.sign)
        for runs in entered.values()
        for run in runs
    }
    if len(kinds) > 1:
        raise InputError("runs can be compared only if all play, all minimize or all maximize")
    ((plays, sign),) = kinds
    if not plays:
        episodes = 0
    elif episodes is None:
        episodes = min(_fresh_episodes(run) for runs in entered.values() for run in runs)
    groups = []
    for name, runs in tqdm(entered.items(), unit="group", leave=False, disable=None):
        scores = np.array([_score(run, episodes, seed) for run in runs])
        groups.append(Group(name, runs, scores, inference.summarise(scores)))
    groups.sort(key=lambda group: -sign * group.summary.iqm)
    pairs = inference.pairs({group.name: sign * group.scores for group in groups})
    return Comparison(episodes, groups, pairs, list(_cautions(groups, pairs)))


def _enter(run: Path, changes: Mapping[str, Any], compute: Compute, trust: bool) -> Entrant:
    if not (run / layout.BEST).is_file():
        raise InputError(f"{run} is neither a sweep nor a run with a {layout.BEST}")
    best = Checkpoint.read(run / layout.BEST, trust)
    agent = best.experiment.with_changes(changes).open(best.require_agent(), compute)
    if isinstance(agent, Solution) and not agent.feasible:
        raise InputError(f"{run} found no point that meets the constraints, so it has no value")
    if not isinstance(agent, Agent | SeatedAgent | Solution):
        raise InputError(f"{run} holds no agent that plays for a score")
    return Entrant(run, best, agent, int(read_metrics(run)["env_steps"][-1]))


def _score(run: Entrant, episodes: int, seed: int) -> float:
    if isinstance(run.agent, Agent):
        return run.agent.evaluate(episodes, seed).mean
    return float(run.best.require_agent()["score"])


def _refuse_repeats(runs: list[Entrant]) -> None:
    """A copy would count as a further seed, and make any difference look surer than it is."""
    first_of: dict[tuple[str, int], Path] = {}
    for run in runs:
        first = first_of.setdefault((_method(run), run.best.experiment.seed), run.path)
        if first != run.path:
            raise InputError(
                f"{first} and {run.path} have the same settings and seed, so they are one run "
                "twice. Move one out of the group"
            )


def _fresh_episodes(run: Entrant) -> int:
    experiment = run.best.experiment
    if isinstance(experiment, EpisodeExperiment | SelfPlayExperiment):
        return experiment.validation.fresh_episodes
    return _USUAL_EPISODES


def _cautions(groups: list[Group], pairs: list[inference.Pair]) -> Iterator[str]:
    if any(pair.verdict == "too few seeds to tell" for pair in pairs):
        needed = inference.seeds_needed(len(groups))
        yield (
            f"There are too few seeds to tell some groups apart, however they scored. Among "
            f"{len(groups)} groups, each needs at least {needed}: raise the sweep's --seeds."
        )
    if min(len(group.runs) for group in groups) < _FEW_RUNS:
        yield f"From fewer than {_FEW_RUNS} seeds, an interval tends to be too narrow."
    runs = [run for group in groups for run in group.runs]
    if len({unmarked(getattr(run.best.experiment, "function", "")) for run in runs}) > 1:
        yield "The runs are on different functions."
    if len({repr(run.agent.task.table()) for run in runs if isinstance(run.agent, Agent)}) > 1:
        yield "The runs were scored in different envs. --set env.KEY=VALUE changes them all."
    steps = [group.env_steps for group in groups]
    if max(steps) > _UNEQUAL_STEPS * min(steps):
        yield f"The groups trained for unequal steps, from {min(steps):,} to {max(steps):,}."
    for group in groups:
        if len(set(map(_method, group.runs))) > 1:
            yield f"The runs of {group.name} differ in more than their seed."


def _method(run: Entrant) -> str:
    table = run.best.experiment.table()
    return unmarked(
        repr({key: value for key, value in table.items() if key not in _NOT_THE_METHOD})
    )

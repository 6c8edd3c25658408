"""Choosing a run's best agent, on games that selection never sees."""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor

from neuroevo.asktell.problem import first_objective
from neuroevo.engines import Episodes, Matches, Task
from neuroevo.engines.matches import LAST
from neuroevo.policies import Policy
from neuroevo.problems.episodes.scoring import scores
from neuroevo.problems.episodes.settings import EpisodeSettings
from neuroevo.protocol.evolution import FitnessFunction
from neuroevo.protocol.snapshot import Snapshot

Play = Callable[[Task, Matches], Episodes]

_DRAWS = "draws"
"""In an agent whose policy samples: whether it validated better so than with its highest scores."""


class Merit(NamedTuple):
    """How an agent did on the validation games."""

    merit: float | None = None
    """What the best is chosen by. None before the first validation."""
    score: float = 0.0
    measure: str = ""
    """What `merit` is of. Merits of different measures cannot be compared."""
    games: int | None = None
    """How many games `score` is the mean of."""

    def beats(self, other: "Merit") -> bool:
        return other.merit is None or (self.merit is not None and self.merit > other.merit)

    def agrees_with(self, other: "Merit") -> bool:
        pairs = zip((self.merit or 0, self.score), (other.merit or 0, other.score), strict=True)
        return all(math.isclose(ours, theirs, rel_tol=1e-9) for ours, theirs in pairs)


class Validated(NamedTuple):
    """The best of some genomes."""

    agent: Snapshot
    merit: Merit
    curves: dict[str, float]
    """Its results, by their tags in TensorBoard."""
    played: list[Episodes]
    """The games of all of those genomes, in each of the validation's envs and each way."""


def measure_of(settings: EpisodeSettings) -> str:
    fitness, by_fitness = settings.fitness, settings.validation.by_fitness
    return f"{fitness.reduce} of {fitness.function or fitness.name}" if by_fitness else ""


def policy_of(agent: Snapshot, policy: Policy) -> Policy:
    """`policy` as a saved agent plays it. One that was never validated plays as in training."""
    policy = policy.carrying(agent)
    return policy if agent.get(_DRAWS, True) else policy.drawing_actions(False)


def validated(
    settings: EpisodeSettings,
    play: Play,
    policy: Policy,
    genomes: Tensor,
    games: int,
    function: FitnessFunction | None,
) -> Validated:
    """A policy that samples also plays its highest scores, and samples only if that does better."""
    if not policy.actions.draws:
        return _one_way(settings, play, policy, genomes, games, function)
    highest, drawn = (
        _one_way(settings, play, policy.drawing_actions(draws), genomes, games, function)
        for draws in (False, True)
    )
    better = drawn if drawn.merit.beats(highest.merit) else highest
    agent = better.agent | {_DRAWS: better is drawn}
    return better._replace(agent=agent, played=highest.played + drawn.played)


def _one_way(
    settings: EpisodeSettings,
    play: Play,
    policy: Policy,
    genomes: Tensor,
    games: int,
    function: FitnessFunction | None,
) -> Validated:
    """Each genome plays `games` in the first of the validation's envs, and those of each term."""
    validation, terms = settings.validation, settings.validation.terms
    counts = [games, *(term.episodes for term in terms)]
    sets = zip(
        settings.validation_envs, settings.validation_seeds(sum(counts)).split(counts), strict=True
    )
    played = [play(task, Matches.alone(policy, genomes, seeds)) for task, seeds in sets]
    if validation.by_fitness:
        several = settings.algorithm.takes_objectives
        worth = [first_objective(settings.fitness.told(each, function, several)) for each in played]
    else:
        worth = [term.of(each) for term, each in zip((validation, *terms), played, strict=True)]
    merits = reduce(operator.add, worth).nan_to_num(nan=torch.finfo(torch.float64).min)
    winner = int(merits.argmax())
    results = [{name: values[winner] for name, values in each.items()} for each in played]
    curves = {name: float(values.mean()) for name, values in results[0].items() if name != LAST}
    curves["score"] = score = float(scores(results[0]).mean())
    curves |= scores_by_env(settings, settings.validation_envs, results, "score")
    return Validated(
        {"genome": genomes[winner], "score": score} | policy.carried(),
        Merit(float(merits[winner]), score, measure_of(settings), games),
        {f"validation/{name}": value for name, value in curves.items()},
        played,
    )


def scores_by_env(
    settings: EpisodeSettings, tasks: list[Task], played: list[Episodes], name: str
) -> dict[str, float]:
    """The mean score in each env but the first, as in `score (rows=5)`."""
    further = ((task, each) for task, each in zip(tasks, played, strict=True) if task != tasks[0])
    return {
        f"{name} ({settings.label_of(task)})": float(scores(each).mean()) for task, each in further
    }

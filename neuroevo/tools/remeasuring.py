"""An archive's or a front's own figures, measured again on games that its run never saw."""

from collections.abc import Mapping
from typing import Any

import torch

from neuroevo.engines import Compute
from neuroevo.playing.evaluation import Evaluation
from neuroevo.problems.episodes import formula
from neuroevo.problems.episodes.experiment import EpisodeExperiment
from neuroevo.problems.episodes.scoring import Fitness, scores
from neuroevo.protocol.checkpoint import Checkpoint
from neuroevo_envs.core.errors import InputError


def remeasured(
    saved: Checkpoint, changes: Mapping[str, Any], compute: Compute, episodes: int, seed: int
) -> list[dict[str, float]]:
    """For each member: the mean of each formula, and of the score. No file holds a function."""
    members, experiment = saved.members(), saved.experiment.with_changes(changes)
    if not isinstance(experiment, EpisodeExperiment):
        raise InputError(f"the members of {saved.path} play no episodes: leave --episodes out")
    fitness = experiment.at(saved.generation).fitness
    return [
        _means(fitness, experiment.open(member, compute).evaluate(episodes, seed))
        for member in members
    ]


def _means(fitness: Fitness, evaluation: Evaluation) -> dict[str, float]:
    played = {name: torch.tensor(v).double()[None] for name, v in evaluation.results.items()}
    figures = {text: formula.evaluate(text, played) for text in fitness.labels.values()}
    if not (fitness.objectives or fitness.function):
        figures["fitness"] = (
            formula.evaluate(fitness.formula, played) if fitness.formula else scores(played)
        )
    return {name: float(each.mean()) for name, each in figures.items()} | {"score": evaluation.mean}

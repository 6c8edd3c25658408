"""Whether a run has learned nothing, and if so the likely cause and what to try."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from numpy.typing import NDArray
from torch import Tensor

from neuroevo import seeds
from neuroevo.algorithms.candidates import GENES_AT_ONCE, Candidates
from neuroevo.engines import Compute, make_engine
from neuroevo.engines.compute import torch_threads
from neuroevo.problems.episodes.normalising import sampling
from neuroevo.problems.episodes.scoring import scores
from neuroevo.problems.episodes.settings import EpisodeSettings
from neuroevo.protocol.experiment import History
from neuroevo.protocol.snapshot import Snapshot
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.observations import packed_shape

_ROWS_TO_SEE_TIES, _ROWS_TO_SEE_A_TREND = 3, 20
_MOSTLY = 0.9
_ERRORS = 3
"""A rise of fewer standard errors may be chance."""
_GENOMES, _GAMES, _OBSERVATIONS = 8, 12, 200
_SKILL_FROM = 4
"""The F statistic above which genomes differ by more than luck."""
_GENERATION = -3
"""Its seeds are training seeds that no generation plays."""
_LARGE_INPUT, _SAME_ACTION = 20, 1e-3
_STEP_SIZES = ("sigma", "mutation_sigma", "iso_sigma")


def has_learned_nothing(history: History) -> bool:
    """False too for a run that is too short to tell."""
    means, bests = history["score_mean"], history["best_score"]
    if len(means) < (_ROWS_TO_SEE_TIES if _is_tied(history) else _ROWS_TO_SEE_A_TREND):
        return False
    return not (_has_risen(means) or bests[-1] - bests[0] > _ERRORS * _noise(means))


def explanation(
    settings: EpisodeSettings,
    history: History,
    state: Snapshot,
    candidates: Candidates,
    compute: Compute,
) -> str:
    """The likely cause, from the run's curves and a few more games of its next `candidates`."""
    trial = _Trial(settings, state, candidates, compute)
    try:
        with torch_threads(1):
            cause = _of_ties(history, trial) if _is_tied(history) else _of_no_gain(history, trial)
    except InputError as error:  # the run itself has ended well
        cause = f"The games that were to show why failed: {error}"
    return f"This run has learned nothing. {cause}"


class _Trial:
    """Some of a run's genomes, and what they see and do."""

    def __init__(
        self, settings: EpisodeSettings, state: Snapshot, candidates: Candidates, compute: Compute
    ) -> None:
        self.settings, self._compute = settings, compute
        self._policy = settings.built_policy.carrying(state)
        count = min(candidates.count, _GENOMES, max(GENES_AT_ONCE // candidates.genes, 2))
        # The last, since a genetic algorithm puts its unchanged elites first.
        self._genomes = candidates.rows(torch.arange(candidates.count - count, candidates.count))
        self.games = settings.fitness.count(state["pace.training_length"] or math.inf)
        """How many each genome played in the last generation."""
        self._seeds = settings.training_seeds(_GENERATION, (_GAMES,))

    @cached_property
    def observations(self) -> Tensor:
        """Of random play: [N, values]."""
        dice = seeds.generator(self.settings.seed, "diagnosis")
        seen = sampling.of_random_play([self.settings.training_env], self._seeds, dice)[0].values
        return seen[:: max(len(seen) // _OBSERVATIONS, 1)]

    def is_blind(self) -> bool:
        return bool((self.observations == self.observations[0]).all())

    def has_unscaled_inputs(self) -> bool:
        is_off = getattr(self.settings.policy, "normalise", None) is False
        is_box = isinstance(self.settings.env.observation_space, Box)
        return is_off and is_box and float(self.observations.abs().max()) > _LARGE_INPUT

    def acts_alike(self) -> bool:
        policy, shape = self._policy, packed_shape(self.settings.env.observation_space)
        if policy.actions.draws:
            return False
        rows = len(self._genomes), len(self.observations)
        seen = self.observations.view(-1, *shape).expand(*rows, *shape)
        step = policy.bind_with_memory(self._genomes)
        actions = policy.actions.decode(step(seen, policy.blank_memory().expand(*rows, -1))[0])
        return float(((actions - actions[0]).abs() > _SAME_ACTION).float().mean()) < _SAME_ACTION

    def is_luck(self) -> bool:
        """Whether the genomes differ by hardly more than their games do (a two-way F test)."""
        with make_engine(self.settings.training_env, self._policy, self._compute) as engine:
            played = scores(engine.play(self._genomes.to(self._compute.device), self._seeds))
        if self.settings.fitness.shared_seeds:
            played = played - played.mean(0)
        return bool(_GAMES * played.mean(1).var() <= _SKILL_FROM * played.var(1).mean())

    def resized_step(self, factor: float) -> str:
        """A flag that changes how far the genomes lie apart."""
        algorithm = self.settings.algorithm
        if key := next((key for key in _STEP_SIZES if getattr(algorithm, key, 0)), None):
            return f"--set algorithm.{key}={factor * getattr(algorithm, key):.2g}"
        return "a higher rate of mutation" if factor > 1 else "a lower rate of mutation"


_SCALE_THE_INPUTS = (
    "Its observations are large and not scaled, which drives the network's outputs to their "
    "limits. Try --set policy.normalise=true."
)


def _of_ties(history: History, trial: _Trial) -> str:
    settings, score = trial.settings, np.median(history["score_mean"])
    tied = "All genomes of a generation get the same fitness, so there is nothing to select on."
    if not np.isclose(history["score_max"], history["score_mean"], atol=0).mean() >= _MOSTLY:
        name = settings.fitness.name
        return f"{tied} Their scores do differ, but the fitness, {name}, hides that. Change it."
    if trial.acts_alike():
        if trial.has_unscaled_inputs():
            return f"{tied} {_SCALE_THE_INPUTS}"
        return f"{tied} They all take the same actions. Try {trial.resized_step(10)}."
    policy = settings.built_policy
    may_sample = policy.actions.parts and not policy.actions.draws and not policy.choices
    remedies = [
        "paying for progress, in the env's reward or in fitness.formula",
        *["--set policy.sample=true"] * bool(may_sample),
        *["--set stalls.enabled=true"] * (settings.takes_stalls and not settings.stalls.enabled),
        "longer episodes, if the goal lies beyond their limit",
    ]
    return (
        f"{tied} They act differently, yet all score {score:,.4g}. Unless that is the best score, "
        "the reward is too rare to stumble on, or does not depend on the actions. Try "
        f"{', or '.join(remedies)}."
    )


def _of_no_gain(history: History, trial: _Trial) -> str:
    settings = trial.settings
    if settings.fitness.name != "the score" and _has_risen(history["fitness_mean"]):
        return (
            f"Its fitness, {settings.fitness.name}, rose, but its score did not. If the score is "
            "what you want, make the fitness follow it."
        )
    if trial.is_blind():
        return (
            "The observation never changes, so the agent cannot tell one state from another. Check "
            "what the env's reset and step return."
        )
    if trial.has_unscaled_inputs():
        return _SCALE_THE_INPUTS
    if trial.is_luck():
        games = max(4 * trial.games, _GAMES)
        return (
            "Genomes differ mostly by luck. Check that the reward depends on the actions, and try "
            f"more games for each, with --set fitness.episodes={games}."
        )
    return (
        "Some genomes do play better than others, but the search has not built on that. Try a "
        f"longer run, a larger algorithm.population, or smaller steps: {trial.resized_step(0.2)}."
    )


def _is_tied(history: History) -> bool:
    return bool((history["fitness_max"] == history["fitness_min"]).mean() >= _MOSTLY)


def _noise(curve: NDArray[Any]) -> float:
    """The deviation of one generation's figure. The median keeps a sudden rise out of it."""
    steps = np.abs(np.diff(curve))
    return float(max(1.05 * np.median(steps), 1e-9 * np.abs(curve).max()))


def _has_risen(curve: NDArray[Any]) -> bool:
    """Whether any quarter of it lies clearly above the first generation, or the first quarter."""
    quarters = [part.mean() for part in np.array_split(curve, min(len(curve), 4))]
    margin = _ERRORS * _noise(curve)
    bar = min(curve[0] + margin, quarters[0] + margin * (8 / len(curve)) ** 0.5)
    return bool(max(quarters) > bar)

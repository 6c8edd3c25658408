"""How a run's input statistics begin, and how they change from one generation to the next.

The engines give only sums and sums of squares. Those cost little, but one huge reading swamps them,
and a large offset rounds them away. So when the sums surprise, a few more games are played to look
at the readings themselves. An input whose sums mislead is *held* at the scale that those show.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from neuroevo import seeds
from neuroevo.algorithms.candidates import GENES_AT_ONCE, Candidates
from neuroevo.engines import Episodes
from neuroevo.engines.matches import SEEN, steps_in
from neuroevo.policies import Inputs
from neuroevo.policies.cnn import Pixels
from neuroevo.policies.inputs import Moments, Spread, spread_of
from neuroevo.problems.episodes.large import in_short_form
from neuroevo.problems.episodes.normalising import sampling
from neuroevo.problems.episodes.normalising.readings import clipped_share, scale_of
from neuroevo.problems.episodes.scoring import scores
from neuroevo.problems.episodes.settings import EpisodeSettings
from neuroevo.protocol.snapshot import Snapshot, prefixed, under

_RANDOM_EPISODES = 32
_LOOK_STEPS, _LOOK_EPISODES = 1000, range(8, 65)
_INHERITED = 10**6
"""How many observations a saved agent's statistics count for, in a run that starts from it."""
_SURPRISING = 4
"""Two scales that differ by this factor are not the same."""
_SURPRISING_WHILE_RUNNING = 8
"""Running statistics soon catch up with an input that has merely grown."""
_FAINT = 1e-5
"""Sums of squares cannot be trusted with a deviation below this share of the mean."""
_CLIPPED_AT_MOST = 0.005
_TOO_SMALL_TO_READ = 0.05

Flags = NDArray[np.bool_]


class Normaliser:
    """`policy` always has the statistics to play with. Before each generation, call `prepare`."""

    def __init__(self, settings: EpisodeSettings) -> None:
        self._settings, self.policy = settings, settings.built_policy
        self._mode = getattr(settings.policy, "normalise", False)
        self._is_by_value = not isinstance(self.policy.inputs, Pixels)
        """A picture's statistics are not those of single values, so none is held."""
        self.is_measuring = self._mode == "running" or (
            self._mode == "stepwise" and self._is_by_value
        )
        """Whether `take_in` needs the sums of what each generation sees."""
        self._moments: Moments | None = None
        """All that has been seen, while normalisation is running."""
        self._has_new_scales = False
        self.first_steps = self._begin() if self._mode else 0

    def prepare(self) -> bool:
        """Bring the policy up to date. True if that makes fitness that was kept out of date."""
        if not (self._moments or self._has_new_scales):
            return False
        before, self._has_new_scales = self._inputs.statistics or (), False
        self._standardise()
        return not self._moments and not all(
            map(torch.equal, before, self._inputs.statistics or ())
        )

    @np.errstate(all="ignore")
    def take_in(self, played: Sequence[Episodes], candidates: Candidates, generation: int) -> int:
        """Learn from a generation's games in each env, and take `SEEN` out of their results.

        It returns how many further steps it played.
        """
        if not self.is_measuring:
            return 0
        parts, steps = list(map(_moments_in, played)), 0
        if self._moments:
            self._moments = reduce(Moments.plus, parts, self._moments)
        if self._is_by_value:
            recent = reduce(Moments.plus, parts)
            if (doubted := self._doubted(recent, generation)).any():
                sampled, steps = self._sample(played[0], candidates, generation)
                self._reconsider(doubted, sampled, recent)
            self._follow_moments()
        return steps

    def inherit(self, saved: Snapshot) -> None:
        """Go on from the statistics in a run's state, or in an agent."""
        self.policy = self.policy.carrying(saved)
        if not self.is_measuring:
            return
        self._scales = self._inputs.spread()
        mean, deviation = self._scales
        self._is_held, self._reach = deviation < _FAINT * abs(mean), np.zeros_like(mean)
        if own := _as_arrays(under("scales", saved)):
            self._scales, self._has_new_scales = Spread(own["mean"], own["deviation"]), True
            self._is_held, self._reach = own["is_held"], own["reach"]
        if self._moments and (sums := _as_arrays(under("moments", saved))):
            self._moments = Moments(*(sums[name] for name in Moments._fields))
        elif self._moments:
            centre, width = mean.astype(np.float64), deviation.astype(np.float64)
            squares = centre * centre + width * width
            self._moments = Moments(_INHERITED, _INHERITED * centre, _INHERITED * squares)
        self._follow_moments()

    def state(self) -> Snapshot:
        """The policy's own tensors, and all else that `inherit` needs to go on exactly."""
        state = self.policy.carried()
        if self._moments:
            state |= prefixed("moments", self._moments._asdict())
        if self.is_measuring and self._is_by_value:
            own = self._scales._asdict() | {"is_held": self._is_held, "reach": self._reach}
            state |= prefixed("scales", own)
        return {
            k: torch.from_numpy(v) if isinstance(v, np.ndarray) else v for k, v in state.items()
        }

    @property
    def _inputs(self) -> Inputs:
        assert self.policy.inputs
        return self.policy.inputs

    @np.errstate(all="ignore")
    def _begin(self) -> int:
        settings = self._settings
        games = settings.training_seeds(-1, (_RANDOM_EPISODES,))
        dice = seeds.generator(settings.seed, "normalising")
        readings, steps = sampling.of_random_play(settings.at(0).training_envs, games, dice)
        self._moments = moments = Moments.of(readings.values)
        if self._is_by_value:
            self._from_box = self._inputs.values.from_box
            summed, usual = spread_of(moments), scale_of(readings.ordinary())
            self._is_held = self._misleads(summed.deviation, usual)
            self._scales = _either(self._is_held, usual, summed)
            """By value, the next statistics. One that has never varied has a deviation of 0."""
            self._reach = _reach_of(moments, self._scales)
            """By value, how far from its mean the readings lay when they were last looked at."""
        self._standardise()
        if self._mode != "running":
            self._moments = None
        return steps

    def _follow_moments(self) -> None:
        if self._moments:
            self._scales = _either(self._is_held, self._scales, spread_of(self._moments))

    def _doubted(self, recent: Moments, generation: int) -> Flags:
        """Flags each value that a generation's sums give cause to look at."""
        surprising = _SURPRISING_WHILE_RUNNING if self._moments else _SURPRISING
        bound = np.maximum(surprising * self._scales.deviation, 2 * self._reach)
        doubted = _reach_of(recent, self._scales) > bound
        if (generation + 1).bit_count() == 1:  # a held value's sums may hide a change in its scale
            doubted |= self._is_held
        return doubted & self._from_box

    def _standardise(self) -> None:
        if self._is_by_value:
            self.policy = self.policy.normalised(self._inputs.statistics_of(self._scales))
        elif self._moments:
            self.policy = self.policy.normalised(self._inputs.statistics_from(self._moments))

    def _sample(
        self, played: Episodes, candidates: Candidates, generation: int
    ) -> tuple[Tensor, int]:
        """The ordinary readings of more games. The best genomes play half, as they go furthest."""
        wanted = round(_LOOK_STEPS / max(float(played["steps"].mean()), 1))
        policy, candidates = in_short_form(self.policy, candidates)
        count = min(max(wanted, _LOOK_EPISODES[0]), _LOOK_EPISODES[-1])
        count = min(count, max(GENES_AT_ONCE // candidates.genes, 2))
        ranking = (-scores(played).mean(1).cpu()).argsort(stable=True)
        best = torch.arange(count // 2) % min(len(ranking), _LOOK_EPISODES[0] // 2)
        others = torch.linspace(0, len(ranking) - 1, count - len(best)).long()
        genomes = candidates.rows(ranking[torch.cat([best, others])]).cpu()
        games = self._settings.training_seeds(generation, (count,))
        tasks = self._settings.at(generation).training_envs
        readings, steps = sampling.of_genomes(tasks, games, policy, genomes)
        return readings.ordinary(), steps

    def _reconsider(self, doubted: Flags, sampled: Tensor, recent: Moments) -> None:
        """A scale is replaced only where the policy cannot read the sample by it."""
        scales, usual, summed = self._scales, scale_of(sampled), spread_of(recent).deviation
        if self._moments:
            summed = np.maximum(summed, spread_of(self._moments).deviation)
        self._is_held = np.where(doubted, self._misleads(summed, usual), self._is_held)
        is_faint = (
            (scales.deviation == 0) & (usual.deviation > 0) & (usual.deviation < _TOO_SMALL_TO_READ)
        )
        is_unreadable = is_faint | (clipped_share(sampled, scales) > _CLIPPED_AT_MOST)
        self._scales = _either(doubted & is_unreadable, usual, scales)
        self._has_new_scales = True
        self._reach = np.where(doubted, _reach_of(recent, self._scales), self._reach)

    def _misleads(self, summed: NDArray[np.float32], usual: Spread) -> Flags:
        """Flags each value whose deviation by the sums is not that of its ordinary readings."""
        is_swamped = summed > _SURPRISING * usual.deviation
        is_faint = usual.deviation < _FAINT * abs(usual.mean)
        is_wrong = ((is_swamped | is_faint) & (usual.deviation > 0)) | ~np.isfinite(summed)
        return is_wrong & self._from_box


def _moments_in(episodes: Episodes) -> Moments:
    """Summed on the CPU and in the episodes' order, so that no thread or rank count shows."""
    seen = episodes.pop(SEEN).numpy(force=True)
    return Moments(steps_in(episodes), *seen.reshape(-1, *seen.shape[2:]).sum(0))


def _reach_of(moments: Moments, scales: Spread) -> NDArray[np.float32]:
    """The root mean square distance of each value from its mean in `scales`."""
    deviation = spread_of(moments).deviation
    shift = moments.sums / moments.samples - scales.mean
    return np.fmin(np.hypot(shift.astype(np.float32), deviation), np.inf)  # for NaN


def _either(which: Flags, first: Spread, second: Spread) -> Spread:
    return Spread(*(np.where(which, a, b) for a, b in zip(first, second, strict=True)))


def _as_arrays(saved: Snapshot) -> Snapshot:
    return {k: v.numpy(force=True) if isinstance(v, Tensor) else v for k, v in saved.items()}

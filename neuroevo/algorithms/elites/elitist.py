"""Keeping genomes from one generation to the next, without taking their luck for skill.

Some of each generation are kept genomes that play again, and what is known of a genome is its mean
over its plays. While every replay gives the same result, only a few are made, to watch for noise.

Genomes stay on their device. The few numbers that are known of each are NumPy arrays, since
sorting through them takes a hundred small steps, and torch spends several times as long on each.
"""

from abc import abstractmethod
from typing import ClassVar, NamedTuple, TypeVar

import numpy as np
import torch
from pydantic import Field
from torch import Generator, Tensor

from neuroevo import seeds
from neuroevo.algorithms.algorithm import Algorithm, AlgorithmSettings
from neuroevo.algorithms.elites.store import Array, EliteStore
from neuroevo.algorithms.ga.encodings import Choice, Encoding, Real
from neuroevo.algorithms.ga.genetic import WeightRange
from neuroevo.algorithms.ga.selection import share_of

_WATCHING_SHARE, _WATCH_EVERY = 0.02, 4
_LEADERS_SHARE = 0.5
_REMEMBERED_TRIALS = 4
_STRETCH = 0x9E3779B97F4A7C15F39CC0605CEDC835
"""PCG64's own jump. Stretches that a power of two parts would share their low bits."""
_ROUNDING = 1e-5
"""A result in float32 may differ by this share with its place in a batch."""


NONE = np.empty(0, np.int64)


class ElitistSettings(AlgorithmSettings):
    """What algorithms that keep many genomes share.

    Attributes:
        weight_range: `[low, high]`. Genes start uniform in this range, and stay in it.
        initial_sigma: Without a `weight_range`, genes start normal with this standard deviation.
        replay_share: The share of each generation that is kept genomes playing again, so that luck
            wears off. 0 gives the published algorithm.
        trials: A genome counts as proven once it has played in this many generations.
    """

    weight_range: WeightRange | None = None
    initial_sigma: float = Field(1.0, ge=0, le=1e6)
    replay_share: float = Field(0.25, ge=0, lt=1)
    trials: int = Field(8, ge=1, le=1000)

    fixed: ClassVar[tuple[str, ...]] = ("kind", "weight_range", "initial_sigma")

    def replays(self, is_noisy: bool) -> int:
        """How many of a generation play again, if that many are kept."""
        share = min(self.replay_share, 1 if is_noisy else _WATCHING_SHARE)
        return min(max(share_of(self.population, share), int(share > 0)), self.population - 1)


SettingsT = TypeVar("SettingsT", bound=ElitistSettings)


class Entries(NamedTuple):
    """What is known of N genomes. No array is changed in place."""

    rows: Array = NONE
    """Where each is in the store."""
    values: Array = np.empty((0, 1))
    """[N, values]: the mean of what was told of it."""
    plays: Array = NONE
    played_at: Array = NONE
    """The generation of its last play."""

    def take(self, indices: Array) -> "Entries":
        return Entries._make(each.take(indices, 0) for each in self)


class Elitist(Algorithm[SettingsT]):
    """A generation is new genomes, and after them the replays."""

    takes_bounds = True

    def _begin(self) -> None:
        genes, choices = self.genes, self.choices
        real = Real(genes, self.settings.weight_range, self.settings.initial_sigma)
        self._encoding: Encoding = Choice(genes, choices) if choices else real
        self.is_noisy = False
        """Whether a replay has ever given another result."""
        self._waiting = torch.empty(0, genes, dtype=torch.float32, device=self.device)
        """Given genomes that are yet to play."""
        self._store, self._entries, self._replayed = EliteStore(self._waiting), Entries(), NONE
        self._seed_stream()
        self._prepare()

    def start_from(self, genomes: Tensor) -> None:
        """More than a population of them take several generations to play."""
        self._waiting = self._encoding.encode(self._inward(genomes))

    def champions(self, count: int | None = None) -> Tensor:
        if len(self._entries.rows):
            return self._outward(self._genomes(self._ranking()[:count]))
        if len(self._waiting) or not self.generation:
            return self._outward(self._waiting[:count])
        # All so far scored minus infinity, so none was kept, and any genome is as promising.
        return self._outward(self._encoding.random(1, self._generator("champion"))[:count])

    def forget_fitness(self) -> None:
        """What it has kept starts again as newcomers."""
        if len(self._entries.rows):
            self._waiting = torch.cat([self._genomes(self._ranking()), self._waiting])
        self._entries = Entries()
        self._prepare()

    @abstractmethod
    def _prepare(self) -> None:
        """Set up the subclass's own state, for when nothing is kept."""

    @abstractmethod
    def _breed(self, count: int, generator: Generator, dice: np.random.Generator) -> Tensor:
        """`count` children of the entries, and after them the genomes of `_replayed`.

        `generator` draws on the device, a number for each gene. `dice` is quicker for a few.
        """

    @abstractmethod
    def _mutate(self, genomes: Tensor, generator: Generator, dice: np.random.Generator) -> None:
        """In place."""

    @abstractmethod
    def _select(self, entries: Entries, newcomers: int) -> Array:
        """The indices of those to keep. The newcomers are the last."""

    @abstractmethod
    def _merits(self) -> Array:
        """For each entry, how much it would matter if it were only lucky."""

    @abstractmethod
    def _ranking(self) -> Array:
        """The entries that are its champions, best first."""

    def _genomes(self, indices: Array) -> Tensor:
        return self._store.at(self._entries.rows[indices])

    def _copy_of(self, values: Array) -> Tensor:
        return torch.tensor(values, device=self.device)

    def _proof(self, entries: Entries) -> Array:
        """Their plays, as far as more would make them more trusted."""
        return np.minimum(entries.plays, self.settings.trials if self.is_noisy else 1)

    def _propose(self, generator: Generator) -> Tensor:
        self._replayed = self._due()
        count = self.settings.population - len(self._replayed)
        given = min(count, self._waiting.shape[0])
        dice = self._dice()
        if len(self._entries.rows):
            rest = self._breed(count - given, generator, dice)
        elif given:
            rest = self._waiting[torch.arange(count - given, device=self.device) % given]
            self._mutate(rest, generator, dice)
        else:
            rest = self._encoding.random(count, generator)
        return torch.cat([self._waiting[:given], rest]) if given else rest

    def _seed_stream(self) -> None:
        self._stream = np.random.PCG64(seeds.derive(self.seed, "dice"))
        self._stream_start = self._stream.state

    def _dice(self) -> np.random.Generator:
        """This generation's stretch of one stream, which is quicker to reach than a new seed."""
        self._stream.state = self._stream_start
        return np.random.Generator(self._stream.advance(self.generation * _STRETCH))

    def _due(self) -> Array:
        """The entries to replay: leaders that are not proven, then those that have waited long."""
        entries = self._entries
        count = min(self.settings.replays(self.is_noisy), len(entries.rows))
        if not count or (not self.is_noisy and self.generation % _WATCH_EVERY != 1):
            return NONE
        doubted = np.flatnonzero(entries.plays < max(self.settings.trials * self.is_noisy, 2))
        leaders = doubted[_highest(self._merits()[doubted], max(int(count * _LEADERS_SHARE), 1))]
        if len(leaders) == count:
            return leaders
        urgency = (self.generation - entries.played_at) / self._proof(entries)
        urgency[leaders] = np.inf
        return _highest(urgency, count)

    def _keep(self, values: Array) -> None:
        """Take in what was told, [population, values], of the genomes last asked for."""
        count, used = len(values) - len(self._replayed), self._store.genomes.shape[0]
        rows, ones = np.arange(used, used + count), np.ones(count, np.int64)
        entries = Entries(rows, values[:count], ones, ones * self.generation)
        with np.errstate(all="ignore"):  # any value may be infinite
            if len(self._entries.rows):
                pairs = zip(self._after_replays(values[count:]), entries, strict=True)
                entries = Entries._make(map(np.concat, pairs))
            kept = entries.take(self._select(entries, count))
        self._entries = kept._replace(rows=self._store.stock(kept.rows, self._proposal))
        if self._waiting.shape[0]:
            self._waiting = self._waiting[count:]

    def _after_replays(self, told: Array) -> Entries:
        if not len(told):
            return self._entries
        entries, replayed = Entries._make(map(np.copy, self._entries)), self._replayed
        entries.plays[replayed] += 1
        entries.played_at[replayed] = self.generation
        if (told != (known := entries.values[replayed])).any():
            self.is_noisy = self.is_noisy or not np.allclose(told, known, rtol=_ROUNDING)
            # The first play is left out, since a genome was kept for its luck in that one. Old
            # plays fade, so that a mean follows a game that drifts, as normalisation may.
            memory = _REMEMBERED_TRIALS * self.settings.trials
            means = known + (told - known) / np.minimum(entries.plays[replayed, None] - 1, memory)
            entries.values[replayed] = np.where(np.isnan(means), told, means)
        return entries

    def _tensors(self) -> dict[str, Tensor]:
        known = self._entries._asdict() | self._arrays() | {"is_noisy": np.array(self.is_noisy)}
        genomes = {"shelf": self._store.genomes, "waiting": self._waiting}
        return {name: torch.from_numpy(each) for name, each in known.items()} | genomes

    def _set_tensors(self, tensors: dict[str, Tensor]) -> None:
        self._entries = Entries._make(tensors[name].cpu().numpy() for name in Entries._fields)
        self._set_arrays({name: tensors[name].cpu().numpy() for name in self._arrays()})
        self._store, self._waiting = EliteStore(tensors["shelf"]), tensors["waiting"]
        self.is_noisy = bool(tensors["is_noisy"])
        self._seed_stream()

    @abstractmethod
    def _arrays(self) -> dict[str, Array]:
        """The subclass's own state."""

    @abstractmethod
    def _set_arrays(self, arrays: dict[str, Array]) -> None: ...


def differs_from_previous(values: Array) -> Array:
    differs = np.ones(values.shape, bool)
    differs[1:] = values[1:] != values[:-1]
    return differs


def _highest(values: Array, count: int) -> Array:
    """Indices, from the highest down. Ties go to the earliest."""
    if count == 1 and len(values):
        return np.array([values.argmax()])
    if count >= len(values):
        return np.argsort(-values, kind="stable")
    likely = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return likely[np.argsort(-values[likely], kind="stable")[:count]]

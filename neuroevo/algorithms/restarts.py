"""An algorithm that runs another until it stalls, and then starts it anew.

Two kinds of search take turns (BIPOP: Hansen, 2009). A large one has a greater population than
the last, which sees through noise and over small hills. A small one looks somewhere else.
"""

import math
from collections.abc import Mapping
from statistics import median
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
import torch
from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator
from torch import Generator, Tensor

from neuroevo import seeds
from neuroevo.algorithms.algorithm import MAX_POPULATION_GENES, Algorithm, AlgorithmSettings
from neuroevo.algorithms.ars import ARSSettings
from neuroevo.algorithms.box import Variables
from neuroevo.algorithms.candidates import Candidates
from neuroevo.algorithms.cma.strategy import CMASettings
from neuroevo.algorithms.es import ESSettings
from neuroevo.algorithms.ga.genetic import GASettings
from neuroevo.algorithms.mixed.strategy import MixedCMASettings
from neuroevo.usercode.plugins import by_kind
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.settings import Probability

_INNER: dict[str, type[AlgorithmSettings]] = {
    "mixed_cma": MixedCMASettings,
    "cma": CMASettings,
    "es": ESSettings,
    "ars": ARSSettings,
    "ga": GASettings,
}
_CHECK_EVERY, _RECENT, _MAX_HISTORY = 5, 10, 20_000
_ROUNDING = 1e-13
_HOPELESS = 100
"""A search is given up if its gap to the best is this many times its recent range of fitness."""
_AGREEING, _LARGE_AMONG_THEM = 5, 3
"""If this many searches end at one fitness, and none at another, there is no more to find."""
_NARROWEST = 0.03
"""A small search's sigma is from this share of the usual one up to all of it."""


class RestartsSettings(AlgorithmSettings):
    """Starts another algorithm again whenever it stalls. Any other key is a setting of `inner`.

    Attributes:
        inner: That algorithm's table: `mixed_cma`, `cma`, `es`, `ars` or `ga`.
        population: Genomes in each generation of the first search.
        max_population: The population stops growing here.
        growth: The factor on the population of each new large search.
        small_share: The share of the genomes for small searches, which start somewhere else.
        patience: End the run after this many searches in a row without gain, or once five agree.
            With 0 it goes on.
    """

    kind: Literal["restarts"] = "restarts"
    inner: Annotated[
        SerializeAsAny[AlgorithmSettings], BeforeValidator(by_kind(_INNER, Algorithm))
    ] = MixedCMASettings()
    population: int = Field(32, ge=2)
    max_population: int = Field(1024, ge=2)
    growth: int = Field(2, ge=1, le=100)
    small_share: Probability = 0.0
    patience: int = Field(0, ge=0)

    takes_variables: ClassVar[bool] = True

    @property
    def fixed(self) -> tuple[str, ...]:  # type: ignore[override]
        return "inner", *self.inner.fixed

    @property
    def code(self) -> tuple[str, ...]:
        return *super().code, *self.inner.code

    @property
    def label(self) -> str:
        return f"{self.inner.label} and its restarts"

    @property
    def noise_rank(self) -> int:
        return self.inner.noise_rank

    @property
    def genomes_at_peak(self) -> int:
        return self.inner.model_copy(update={"population": self.population}).genomes_at_peak

    def largest_population(self, genes: int) -> int:
        return max(self.population, min(self.max_population, MAX_POPULATION_GENES // genes) & ~1)

    def check_fit(self, genes: int, choices: int | None) -> None:
        inner = self.of_search(self.population)
        if inner.takes_objectives or inner.descriptor_count or inner.layout_class:
            raise InputError(f"restarts need one fitness and plain genomes, unlike {inner.kind}")
        inner.check_fit(genes, choices)

    def of_search(self, population: int, narrowing: float = 1) -> AlgorithmSettings:
        table = dict(self.inner) | {"population": population}
        if isinstance(self.inner, CMASettings):
            table["restarts"] = False
        if isinstance(self.inner, CMASettings | MixedCMASettings):
            table["sigma"] *= narrowing
        return self.inner.parse(table)

    @model_validator(mode="before")
    @classmethod
    def _pass_keys_on(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            return table
        own = {key.lower(): v for key, v in table.items() if key.lower() in cls.model_fields}
        others = {key: v for key, v in table.items() if key.lower() not in own}
        if isinstance(inner := own.get("inner", {}), Mapping | AlgorithmSettings):
            own["inner"] = inner = dict(inner) | others
            own = {key: inner[key] for key in inner.keys() & {"population"}} | own
        return own


class _Tally(NamedTuple):
    """What the searches so far came to. All are floats, so that one tensor holds them."""

    ended: float = 0
    large: float = 0
    is_small: float = 0
    samples: float = 0
    small_samples: float = 0
    best: float = -math.inf
    """The highest fitness that a search ended with."""
    merit: float = -math.inf
    """The usual fitness of the search that `_earlier` is the champion of."""
    first_range: float = 0
    fruitless: float = 0
    """Searches in a row that brought no gain."""
    is_rugged: float = 0
    """Whether any two searches ended apart."""


class Restarts(Algorithm[RestartsSettings]):
    """Runs `inner`, which has a clock of its own, again and again.

    The population changes, so take its size from what `ask` gives.

    It takes the arguments of `Algorithm`, with the settings of `algorithm.kind = "restarts"`.

    Examples:
        >>> search = Restarts(genes=10, inner={"kind": "es"}, bounds=(-1, 1))
        >>> search.tell(-search.ask().square().sum(1))
        >>> search.champions(1).shape
        torch.Size([1, 10])
    """

    takes_bounds = True

    def __init__(self, genes: int, *, variables: Variables | None = None, **options: Any) -> None:
        super().__init__(genes, **options)
        self._variables, self._tally = variables, _Tally()
        self._start = self._earlier = torch.empty(0, self.genes, device=self.device)
        self._bests: list[float] = []
        self._usuals: list[float] = []
        """Of each recent generation: the best fitness, and that a quarter of the way down."""
        self._search, self._applied = self._new_search(self._tally, self.seed), self.settings

    @property
    def next_ask_size(self) -> int:
        return self._current().next_ask_size

    @property
    def is_spent(self) -> bool:
        tally, patience = self._tally, self.settings.patience
        agree = tally.ended >= _AGREEING and not tally.is_rugged
        return bool(patience) and (agree or tally.fruitless >= patience)

    def ask_lazily(self) -> Candidates:
        if self.box:
            return super().ask_lazily()
        candidates = self._current().ask_lazily()
        self._awaited = candidates.count
        return candidates

    def tell(self, fitness: Any, descriptors: Any = None) -> None:
        """The search checks what it is told, and doing so twice would slow a quick function."""
        self._search.tell(fitness, descriptors)
        self._learn(self._search._last_told)
        self._asked, self._awaited = None, 0
        self.generation += 1

    def metrics(self) -> dict[str, float]:
        return self._search.metrics() | {"restarts": self._tally.ended}

    def champions(self, count: int | None = None) -> Tensor:
        """Those of the present search. An earlier one's comes first until it is overtaken."""
        own = self._search.champions(count)
        both = [own, self._earlier.to(own.dtype)]
        is_ahead = self._bests and self._merit() >= self._tally.merit
        return self._outward(torch.cat(both if is_ahead else both[::-1])[:count])

    def start_from(self, genomes: Tensor) -> None:
        self._search.start_from(inner := self._inward(genomes))
        self._start = inner[:1].clone()

    def forget_fitness(self) -> None:
        self._search.forget_fitness()
        self._bests, self._usuals, self._earlier = [], [], self._earlier[:0]
        self._tally = self._tally._replace(
            best=-math.inf, merit=-math.inf, fruitless=0, is_rugged=1
        )

    def state(self) -> dict[str, Any]:
        return super().state() | {f"inner.{k}": v for k, v in self._search.state().items()}

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self._search, self._applied = self._new_search(self._tally, self.seed), self.settings
        own = {k.removeprefix("inner."): v for k, v in state.items() if k.startswith("inner.")}
        self._search.restore(own)

    def _propose(self, generator: Generator) -> Tensor:
        return self._current().ask()

    def _learn(self, fitness: Tensor) -> None:
        ordered = fitness.cpu().numpy().copy()
        ordered.sort()
        best, usual = float(ordered[-1]), float(ordered[-1 - max(len(ordered) // 4, 1)])
        self._bests.append(best)
        self._usuals.append(usual)
        if not self._tally.first_range and math.isfinite(best - usual):
            self._tally = self._tally._replace(first_range=best - usual)
        if self._search.generation % _CHECK_EVERY == 0:
            del self._bests[: -self._window(120)], self._usuals[: -self._window(120)]
            if self._has_stalled():
                self._restart()

    def _current(self) -> Algorithm[Any]:
        if self.settings is not self._applied:  # a stage has changed them
            self._search.settings = self._search_settings(self._tally, self.seed)
            self._applied = self.settings
        return self._search

    def _window(self, base: int) -> int:
        """Generations, which are more where each has fewer samples for each gene."""
        count = base + math.ceil(30 * self.genes / self._search.settings.population)
        return min(count, _MAX_HISTORY)

    def _recent_range(self) -> tuple[float, float]:
        brief = self._window(10)
        return min(self._usuals[-brief:]), max(self._bests[-brief:])

    def _merit(self) -> float:
        merit = sum(each / _RECENT for each in self._usuals[-_RECENT:])
        return -math.inf if math.isnan(merit) else merit * _RECENT / len(self._usuals[-_RECENT:])

    def _has_stalled(self) -> bool:
        if len(self._bests) >= self._window(10):
            low, high = self._recent_range()
            if low == high or high - low <= _ROUNDING * abs(high) < math.inf:
                return True
            if self._tally.best - high > _HOPELESS * (high - low):
                return True
        if len(self._bests) >= self._window(120):
            third, both = len(self._bests) // 3, (self._bests, self._usuals)
            if all(median(each[-third:]) <= median(each[:third]) for each in both):
                return True
        return self._search.has_converged

    def _restart(self) -> None:
        tally, search = self._tallied(), self._search
        if self._merit() >= tally.merit:
            self._earlier, tally = search.champions(1), tally._replace(merit=self._merit())
        is_small = tally.small_samples < self.settings.small_share * tally.samples
        if self.settings.small_share and not tally.is_rugged and tally.ended < _AGREEING:
            is_small = tally.ended != _LARGE_AMONG_THEM  # other starts say most about other hills
        self._tally = tally._replace(is_small=is_small, large=tally.large + (not is_small))
        self._search = self._new_search(self._tally, self.seed)
        self._bests, self._usuals = [], []
        if len(start := self._elsewhere() if is_small else self._earlier):
            self._search.start_from(start)

    def _tallied(self) -> _Tally:
        """With the search that has just stalled."""
        tally, (low, high) = self._tally, self._recent_range()
        slack = min(10 * (high - low), 1e-9 * tally.first_range) + 10 * _ROUNDING * abs(high)
        samples = self._search.generation * self._search.settings.population
        return tally._replace(
            ended=tally.ended + 1,
            samples=tally.samples + samples,
            small_samples=tally.small_samples + samples * tally.is_small,
            best=max(tally.best, high),
            fruitless=0 if high > tally.best + slack else tally.fruitless + 1,
            is_rugged=tally.is_rugged or (tally.ended and abs(high - tally.best) > slack),
        )

    def _elsewhere(self) -> Tensor:
        if not (self._variables or self.box):
            return self._start
        around = self._start[0] if len(self._start) else torch.zeros(self.genes)
        variables = self._variables or self._real_variables()
        return torch.from_numpy(variables.scattered(around, 1, self._generator("restart")))

    def _population(self, tally: _Tally) -> int:
        settings, power = self.settings, 0 if tally.is_small else min(int(tally.large), 32)
        grown: int = settings.population * settings.growth**power
        return min(grown, settings.largest_population(self.genes))

    def _search_settings(self, tally: _Tally, seed: int) -> AlgorithmSettings:
        chance = seeds.derive(seed, "narrowing", int(tally.ended)) % 1000 / 1000
        return self.settings.of_search(
            self._population(tally), _NARROWEST ** (chance * tally.is_small)
        )

    def _new_search(self, tally: _Tally, seed: int) -> Algorithm[Any]:
        settings = self._search_settings(tally, seed)
        options: dict[str, Any] = {"choices": self.choices, "device": self.device}
        options |= {"weight_shapes": self._weight_shapes} if settings.noise_rank else {}
        variables = self._variables or (self._real_variables() if self.box else None)
        known = {"variables": variables} if variables and settings.takes_variables else {}
        own_seed = seeds.derive(seed, "search", int(tally.ended))
        return settings.build(self.genes, seed=own_seed, **options, **known)

    def _tensors(self) -> dict[str, Tensor]:
        figures = {"tally": self._tally, "history": [self._bests, self._usuals]}
        tensors = {name: torch.from_numpy(np.array(v, np.float64)) for name, v in figures.items()}
        return tensors | {"start": self._start, "earlier": self._earlier}

    def _set_tensors(self, tensors: dict[str, Tensor]) -> None:
        self._tally = _Tally(*tensors["tally"].tolist())
        self._bests, self._usuals = tensors["history"].tolist()
        self._start, self._earlier = tensors["start"], tensors["earlier"]

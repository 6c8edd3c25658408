"""The ask/tell shape that every algorithm has. Algorithms maximise."""

import inspect
import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Generic, NamedTuple, cast, get_args, get_origin

import torch
from pydantic import Field
from torch import Tensor
from typing_extensions import TypeVar

from neuroevo import seeds
from neuroevo.algorithms.candidates import Candidates
from neuroevo.usercode.plugins import KindSettings
from neuroevo_envs.core.errors import InputError

MAX_POPULATION_GENES = 2**29
"""The most genes that a population may hold in all: 2 GiB as float32."""


class AlgorithmSettings(KindSettings):
    kind: str = ""
    population: int = Field(64, ge=2)

    fixed: ClassVar[tuple[str, ...]] = ("kind",)
    """The settings that cannot change during a run."""
    takes_objectives: ClassVar[bool] = False
    """Whether `tell` takes fitness [population, objectives], and not [population]."""
    layout_class: ClassVar[type | None] = None
    """The kind of `Policy.layout` that it evolves, if its genomes are more than rows of numbers."""

    @property
    def descriptor_count(self) -> int:
        """How many descriptors `tell` takes for each genome."""
        return 0

    def largest_population(self, genes: int) -> int:
        """The most genomes that one `ask` may ever give."""
        return self.population

    def build(self, genes: int, **options: Any) -> "Algorithm[Any]":
        """The algorithm. `options` are `choices`, `seed`, `device` and any `layout`."""
        made, keywords = self.makes, self.keywords()
        with self.blamed():
            takes = inspect.signature(made).parameters.get("settings")
            if takes and takes.kind is not takes.VAR_KEYWORD:
                own = keywords.keys() - made.settings_class.model_fields.keys()
                algorithm: Algorithm[Any] = made(
                    genes, self, **options, **{key: keywords[key] for key in own}
                )
            else:
                algorithm = made(genes, **options, **keywords)
        return algorithm

    def check_objectives(self, count: int) -> None:
        """Refuse a number of objectives that these settings do not fit."""

    def check_fit(self, genes: int, choices: int | None) -> None:
        """Refuse genomes that these settings cannot evolve."""
        if genes < 1:
            raise InputError(f"a genome needs at least one gene, not {genes}")
        if self.population * genes > MAX_POPULATION_GENES:
            raise InputError(
                f"a population of {self.population:,} with {genes:,} genes each is past the limit "
                f"of {MAX_POPULATION_GENES:,} genes in all"
            )


SettingsT = TypeVar("SettingsT", bound=AlgorithmSettings, default=AlgorithmSettings)


class Members(NamedTuple):
    """The many results of a run, such as an archive or a front."""

    genomes: Tensor
    """[N, genes]"""
    figures: dict[str, Tensor]
    """What tells them apart, such as their objectives: [N] each."""


class Algorithm(ABC, Generic[SettingsT]):
    """Call `ask`, score the genomes, `tell` their fitness, and repeat.

    Genes are real numbers or, with `choices`, whole numbers below that. Further keywords are the
    fields of `settings_class`. `settings` may be replaced between a `tell` and the next `ask`, but
    for those in `settings.fixed`.
    """

    settings_class: ClassVar[type[AlgorithmSettings]] = AlgorithmSettings
    """Subclassing `Algorithm[MySettings]` sets it."""
    supplied: ClassVar[tuple[str, ...]] = (
        "genes",
        "settings",
        "choices",
        "seed",
        "device",
        "layout",
    )
    """The constructor's parameters that a run supplies. Any others are settings."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for base in vars(cls).get("__orig_bases__", ()):
            named = get_args(base)[0] if get_origin(base) else None
            if isinstance(named, type) and issubclass(named, AlgorithmSettings):
                cls.settings_class = named
                named.makes = vars(named).get("makes", cls)

    def __init__(
        self,
        genes: int,
        settings: SettingsT | None = None,
        *,
        choices: int | None = None,
        seed: int = 0,
        device: torch.device | str = "cpu",
        **keywords: Any,
    ) -> None:
        if settings is None or keywords:
            chosen = self.settings_class if settings is None else type(settings)
            settings = cast(SettingsT, chosen.parse(dict(settings or ()) | keywords))
        settings.check_fit(genes, choices)
        self.genes, self.choices = genes, choices
        self.settings: SettingsT = settings
        self.seed = seed
        self.device = torch.device(device)
        self.generation = 0
        self._asked: Tensor | None = None
        self._awaited = 0
        """How many genomes `tell` is to hear of."""
        self._descriptors = torch.empty(0, 0)
        """For `_learn`: float64 [population, descriptors], where the settings ask for any."""
        self._has_warned = False
        self._begin()

    def ask(self) -> Tensor:
        """This generation's genomes, float32 [population, genes]. Do not change them in place."""
        if self._asked is None:
            self._asked = self._checked_proposal(self._propose(self._generator("generation")))
            self._awaited = len(self._asked)
        return self._asked

    def candidates(self) -> Candidates:
        """The genomes of `ask`, in a form that may make a large population a part at a time."""
        return Candidates.of(self.ask())

    def tell(self, fitness: Any, descriptors: Any = None) -> None:
        """Learn from the fitness, [population], of the genomes last asked for. NaN ranks last.

        An algorithm may instead take fitness [population, objectives], and may need descriptors
        [population, descriptors].
        """
        if not self._awaited:
            raise RuntimeError("tell() needs an ask() before it")
        fitness = self._checked_fitness(fitness, self._awaited)
        self._descriptors = self._checked_descriptors(descriptors, self._awaited)
        comparable = nan_last(fitness, warn=not self._has_warned)
        self._has_warned |= comparable is not fitness
        self._learn(comparable)
        self._asked, self._awaited = None, 0
        self.generation += 1

    def metrics(self) -> dict[str, float]:
        """Figures of its own, such as a step size. A run logs them, so the names never change."""
        return {}

    def members(self) -> Members | None:
        """Its archive or front, if it keeps one."""
        return None

    def forget_fitness(self) -> None:
        """Fitness has a new meaning from here on, so any that was kept cannot be compared."""

    def state(self) -> dict[str, Any]:
        """All that `restore` needs. Later generations do not change it."""
        return {"generation": self.generation, **self._tensors()}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.generation = state["generation"]
        self._set_tensors({name: state[name].to(self.device) for name in self._tensors()})
        self._asked, self._awaited = None, 0

    @abstractmethod
    def champions(self, count: int | None = None) -> Tensor:
        """The most promising genomes so far, best first: [at most count, genes]."""

    @abstractmethod
    def start_from(self, genomes: Tensor) -> None:
        """Before the first `ask`, take `genomes` [N, genes], best first, as the starting point."""

    @abstractmethod
    def _propose(self, generator: torch.Generator) -> Tensor: ...

    @abstractmethod
    def _learn(self, fitness: Tensor) -> None:
        """`fitness` is float64, with minus infinity where it was NaN."""

    @abstractmethod
    def _tensors(self) -> dict[str, Tensor]:
        """The state's tensors, which are replaced and never changed in place."""

    @abstractmethod
    def _set_tensors(self, tensors: dict[str, Tensor]) -> None: ...

    def _begin(self) -> None:
        """Set up the state of generation 0."""

    def _checked_start(self, genomes: Any) -> Tensor:
        """For `start_from`: [N, genes] on the device. One genome may come without its axis."""
        given = torch.as_tensor(genomes, device=self.device).detach()
        rows = given[None] if given.dim() == 1 else given
        if rows.shape[1:] != (self.genes,) or not len(rows):
            raise InputError(
                f"genomes to start from should have shape [N, {self.genes}], "
                f"not {list(given.shape)}"
            )
        if not rows.isfinite().all():
            raise InputError("a genome to start from has a gene that is NaN or infinite")
        return rows.clone()

    def _checked_proposal(self, genomes: Any) -> Tensor:
        if not isinstance(genomes, Tensor) or genomes.shape[1:] != (self.genes,):
            given = list(genomes.shape) if isinstance(genomes, Tensor) else type(genomes).__name__
            raise InputError(
                f"{type(self).__name__}._propose should give a tensor of shape "
                f"[population, {self.genes}], not {given}"
            )
        return genomes

    def _checked_fitness(self, fitness: Any, count: int) -> Tensor:
        told = torch.as_tensor(fitness, dtype=torch.float64, device=self.device).detach()
        if not self.settings.takes_objectives:
            if told.shape != (count,):
                raise InputError(f"fitness should have shape [{count}], not {list(told.shape)}")
        elif told.dim() != 2 or len(told) != count or told.shape[1] < 2:
            raise InputError(
                f"fitness should have shape [{count}, objectives], with two or more objectives, "
                f"not {list(told.shape)}"
            )
        return told

    def _checked_descriptors(self, descriptors: Any, count: int) -> Tensor:
        if not (width := self.settings.descriptor_count):
            if descriptors is not None:
                raise InputError(f"{type(self).__name__} takes no descriptors")
            return self._descriptors
        if descriptors is None:
            raise InputError(f"{type(self).__name__} needs descriptors of shape {[count, width]}")
        told = torch.as_tensor(descriptors, dtype=torch.float64, device=self.device).detach()
        if told.shape != (count, width):
            expected, given = [count, width], list(told.shape)
            raise InputError(f"descriptors should have shape {expected}, not {given}")
        if math.isnan(told.max()):
            genome, column = told.isnan().nonzero()[0].tolist()
            raise InputError(f"descriptor {column} is NaN for genome {genome}")
        return told

    def _generator(self, purpose: str) -> torch.Generator:
        return seeds.generator(self.seed, purpose, self.generation, self.device)


def nan_last(fitness: Tensor, *, warn: bool = True) -> Tensor:
    """`fitness` itself, or a copy with minus infinity for each genome that has a NaN."""
    if not math.isnan(fitness.max()):
        return fitness
    missing = fitness.isnan().any(1, keepdim=True) if fitness.dim() > 1 else fitness.isnan()
    if missing.all():
        raise InputError("every genome's fitness is NaN, so there is nothing to select on")
    if warn:
        warnings.warn("some fitness is NaN: those genomes rank last", RuntimeWarning, stacklevel=3)
    return fitness.masked_fill(missing, -torch.inf)

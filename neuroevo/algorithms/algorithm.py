"""The ask/tell shape that every algorithm has. Algorithms maximise."""

import inspect
import json
import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, ClassVar, Generic, NamedTuple, cast, get_args, get_origin

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from typing_extensions import TypeVar

from neuroevo import seeds
from neuroevo.algorithms import arguments
from neuroevo.algorithms.box import REACH, Box, Variables, refuse_pairs
from neuroevo.algorithms.candidates import Candidates
from neuroevo.usercode.names import unmarked
from neuroevo.usercode.plugins import KindSettings
from neuroevo_envs.core.errors import InputError, shown

MAX_POPULATION_GENES = 2**29
"""The most genes that a population may hold in all: 2 GiB as float32."""


class AlgorithmSettings(KindSettings):
    """The checked settings of an algorithm. Subclass it for `class Mine(Algorithm[MySettings])`.

    Declare each setting as an annotated field with a default, as in any pydantic model.

    Attributes:
        population: Genomes in each generation.
    """

    kind: str = ""
    population: int = Field(64, ge=2)

    fixed: ClassVar[tuple[str, ...]] = ("kind",)
    """The settings that cannot change during a run."""
    takes_objectives: ClassVar[bool] = False
    """Whether `tell` takes fitness [population, objectives], and not [population]."""
    takes_variables: ClassVar[bool] = False
    """Whether `build` takes `variables`, which say what its genes stand for."""
    layout_class: ClassVar[type | None] = None
    """The kind of `Policy.layout` that it evolves, if its genomes are more than rows of numbers."""

    @property
    def label(self) -> str:
        """What a run calls it."""
        return unmarked(self.kind)

    @property
    def descriptor_count(self) -> int:
        """How many descriptors `tell` takes for each genome."""
        return 0

    @property
    def noise_rank(self) -> int:
        """The rank of each matrix's noise, for which `build` needs `weight_shapes`, or else 0."""
        return 0

    @property
    def genomes_at_peak(self) -> int:
        """About how many genomes' worth of memory a generation takes, its scoring included."""
        return 5 * self.population

    @property
    def takes_any_descriptors(self) -> bool:
        """Whether any other number will do. Given none, it takes the genomes as descriptors."""
        return False

    def largest_population(self, genes: int) -> int:
        """The most genomes that one `ask` may ever give."""
        return self.population

    @classmethod
    def within_bounds(cls) -> dict[str, Any]:
        """The settings that suit genes which all have both bounds."""
        return {"weight_range": (-REACH, REACH)} if "weight_range" in cls.model_fields else {}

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
        self._check_population_size(genes)

    def _check_population_size(self, genes: int) -> None:
        if self.population * genes > MAX_POPULATION_GENES:
            most = MAX_POPULATION_GENES // genes
            fewer = f"Set population to at most {most:,}, use" if most > 1 else "Use"
            raise InputError(
                f"a population of {self.population:,} with {genes:,} genes each is past the limit "
                f"of {MAX_POPULATION_GENES:,} genes in all. {fewer} a smaller policy, or for real "
                "genes kind = 'es', which never holds its whole population"
            )


SettingsT = TypeVar("SettingsT", bound=AlgorithmSettings, default=AlgorithmSettings)


class Members(NamedTuple):
    """The many results of a run, such as an archive or a front."""

    genomes: Tensor
    """[N, genes]"""
    figures: dict[str, Tensor]
    """What tells them apart, such as their objectives: [N] each."""


class Algorithm(ABC, Generic[SettingsT]):
    """The base of every algorithm. Call `ask`, score the genomes, `tell` the scores, and repeat.

    Algorithms maximise. `settings` may be replaced between a `tell` and the next `ask`, apart from
    those named in `settings.fixed`.

    Args:
        genes: How many numbers a genome has.
        settings: An instance of `settings_class`. Keywords are the usual way to give them.
        choices: Make each gene a whole number below this. By default, genes are real numbers.
        seed: Decides everything random.
        device: Where the genomes are kept.
        bounds: `(low, high)`, as two numbers or two arrays [genes]. No genome lies outside them.
            Step sizes such as `sigma` are then shares of half of each gene's range.
        weight_shapes: The shapes of the tensors that a genome holds, in order. The `rank` of the ES
            and ARS needs them.
        **keywords: Its settings, such as `population`.

    Raises:
        InputError: For an unknown setting or a wrong value.

    Examples:
        >>> import neuroevo
        >>> search = neuroevo.ES(genes=5, population=20, seed=0)
        >>> for _ in range(10):
        ...     genomes = search.ask()
        ...     search.tell(-genomes.square().sum(1))
        >>> search.champions(1).shape
        torch.Size([1, 5])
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
        "bounds",
        "variables",
        "weight_shapes",
    )
    """The constructor's parameters that a run supplies. Any others are settings."""
    takes_bounds: ClassVar[bool] = False
    """Whether the genomes that it takes pass `_inward`, and those that it gives `_outward`."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for base in vars(cls).get("__orig_bases__", ()):
            named = get_args(base)[0] if get_origin(base) else None
            if isinstance(named, type) and issubclass(named, AlgorithmSettings):
                cls.settings_class = named
                named.makes = vars(named).get("makes", cls)
        # Subclasses write these two methods themselves, and the checks must hold for all of them.
        for name, guarded in (("start_from", _guarded_start), ("champions", _guarded_champions)):
            if not hasattr(method := getattr(cls, name), "is_guarded"):
                setattr(cls, name, checking := guarded(method))
                vars(checking)["is_guarded"] = True

    def __init__(
        self,
        genes: int,
        settings: SettingsT | None = None,
        *,
        choices: int | None = None,
        seed: int = 0,
        device: torch.device | str = "cpu",
        bounds: Any = None,
        weight_shapes: Sequence[Sequence[int]] | None = None,
        **keywords: Any,
    ) -> None:
        genes = arguments.whole_number(genes, "genes")
        if choices is not None:
            choices = arguments.whole_number(choices, "choices", least=1)
        if not isinstance(settings, AlgorithmSettings | None):
            raise InputError(f"give each setting as a keyword, and not as {shown(settings)}")
        if settings is None or keywords:
            chosen = self.settings_class if settings is None else type(settings)
            settings = cast(SettingsT, chosen.parse(dict(settings or ()) | keywords))
        settings.check_fit(genes, choices)
        self.genes, self.choices = genes, choices
        self._weight_shapes = arguments.weight_shapes(weight_shapes, genes, settings.noise_rank)
        self.box = None if bounds is None else self._checked_box(bounds, settings)
        if self.box and self.box.is_closed.all():
            settings = settings.model_copy(update=settings.within_bounds())
        self.settings: SettingsT = settings
        self.seed = arguments.whole_number(seed, "seed")
        self.device = arguments.torch_device(device)
        self.generation = 0
        self._asked: Tensor | None = None
        self._proposal = torch.empty(0, 0)
        """What `_propose` last gave, which is `_asked` unless there are bounds."""
        self._awaited = 0
        """How many genomes `tell` is to hear of."""
        self._descriptors = torch.empty(0, 0)
        """For `_learn`: float64 [population, descriptors], where the settings ask for any."""
        self._last_told = torch.empty(0)
        """The fitness of the last `tell`, as `_learn` got it."""
        self._made_with: tuple[object, str] = None, ""
        """Settings, and their text for a state, which takes longer than a quick generation."""
        self._has_warned = False
        self._begin()

    def ask(self) -> Tensor:
        """This generation's genomes, float32 [population, genes]. Do not change them in place."""
        if self._asked is None:
            self._proposal = self._checked_proposal(self._propose(self._generator("generation")))
            self._asked = self._outward(self._proposal)
            self._awaited = self._asked.shape[0]
        return self._asked

    def ask_lazily(self) -> Candidates:
        """The genomes of `ask`, in a form that may make a large population a part at a time."""
        return Candidates.of(self.ask())

    def tell(self, fitness: Any, descriptors: Any = None) -> None:
        """Learn from the scores of the genomes that `ask` last gave.

        Args:
            fitness: [population], where higher is better, and NaN ranks last. An algorithm such as
                `NSGA2` takes [population, objectives].
            descriptors: [population, descriptors], for an algorithm such as `MAPElites`.

        Raises:
            InputError: If a shape is wrong, or all fitness is NaN.
            RuntimeError: If no `ask` came before it.
        """
        if not self._awaited:
            raise RuntimeError("tell() needs an ask() before it")
        fitness = self._checked_fitness(fitness, self._awaited)
        self._descriptors = self._checked_descriptors(descriptors, self._awaited)
        comparable = nan_last(fitness, warn=not self._has_warned)
        self._has_warned |= comparable is not fitness
        self._learn(comparable)
        self._last_told = comparable
        self._asked, self._awaited = None, 0
        self.generation += 1

    @property
    def next_ask_size(self) -> int:
        """How many genomes the next `ask` gives."""
        return self.settings.population

    @property
    def has_converged(self) -> bool:
        """Whether its genomes can hardly be told apart any more."""
        return False

    @property
    def is_spent(self) -> bool:
        """Whether it has nothing left to try, which ends a run."""
        return False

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
        if self._made_with[0] is not self.settings:
            made_with = {"shape": self._shape(), "settings": _plain_settings(self.settings)}
            self._made_with = self.settings, json.dumps(made_with)
        own = {"generation": self.generation, "seed": self.seed, "made_with": self._made_with[1]}
        return own | self._tensors()

    def restore(self, state: Mapping[str, Any]) -> None:
        """Go on exactly as the algorithm that gave `state` would, with its seed and its settings.

        Args:
            state: What `state()` returned.

        Raises:
            InputError: If that algorithm was of another kind, had other genes, or differed in a
                setting that cannot change during a search.
        """
        if not isinstance(state, Mapping):
            raise InputError(f"restore() takes what state() gave, not {shown(state)}")
        settings = self._settings_from(json.loads(state.get("made_with", "{}")))
        names = list(self._tensors())
        if lacking := [name for name in names if not isinstance(state.get(name), Tensor)]:
            raise InputError(f"this is no state of {type(self).__name__}: it lacks {lacking[0]!r}")
        self.generation = arguments.whole_number(state.get("generation"), "generation", least=0)
        self.seed, self.settings = state.get("seed", self.seed), settings
        self._set_tensors({name: state[name].to(self.device) for name in names})
        self._asked, self._awaited = None, 0

    @abstractmethod
    def champions(self, count: int | None = None) -> Tensor:
        """The most promising genomes so far, best first.

        Args:
            count: The most to return. By default, all that it has.

        Returns:
            Genomes [at most count, genes].
        """

    @abstractmethod
    def start_from(self, genomes: Tensor) -> None:
        """Set where the search starts. A second call replaces the first.

        Args:
            genomes: [N, genes], best first, or one genome alone. An array or a list will do. A
                subclass gets a float32 tensor of its own, on the device.

        Raises:
            InputError: After the first `ask`.
        """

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

    def _shape(self) -> dict[str, Any]:
        """What gives its genomes their meaning, as values that JSON can carry."""
        kind = self.settings_class.model_fields["kind"].default
        bounds = self.box and [self.box.low.tolist(), self.box.high.tolist()]
        return {"kind": kind, "genes": self.genes, "choices": self.choices, "bounds": bounds}

    def _outward(self, genomes: Tensor) -> Tensor:
        """From the space that it searches to the genomes within its bounds."""
        if self.box is None:
            return genomes
        return torch.from_numpy(self.box.outward(genomes.cpu().numpy())).to(genomes)

    def _inward(self, genomes: Tensor) -> Tensor:
        if self.box is None:
            return genomes
        points = genomes.double().cpu().numpy()
        self.box.check_inside(points, torch.float32, "a genome to start from")
        return torch.from_numpy(self.box.inward(points)).to(genomes)

    def _real_variables(self) -> Variables:
        return Variables.real(self.box.is_closed if self.box else np.zeros(self.genes, bool))

    def _checked_box(self, bounds: Any, settings: AlgorithmSettings) -> Box:
        if not self.takes_bounds or self.choices:
            cause = "its genes are choices" if self.choices else "it has no code for them"
            raise InputError(f"this {type(self).__name__} takes no bounds, since {cause}")
        if getattr(settings, "weight_range", None):
            raise InputError("give either bounds or weight_range, and not both")
        refuse_pairs(bounds, self.genes)
        return Box.of(bounds, self.genes, torch.float32)

    def _settings_from(self, made_with: Mapping[str, Any]) -> SettingsT:
        """These settings, changed to those of a state."""
        own = json.loads(json.dumps(self._shape() | _plain_settings(self.settings)))
        theirs = made_with.get("shape", {}) | made_with.get("settings", {})
        changes = {key: value for key, value in theirs.items() if own.get(key, value) != value}
        for key, value in changes.items():
            if key in self.settings.fixed or key in made_with["shape"]:
                raise InputError(
                    f"the state was made with {key} = {shown(value)}, and this "
                    f"{type(self).__name__} with {key} = {shown(own[key])}. Make them alike, or "
                    "begin a new search with start_from()"
                )
        return self.settings.parse(dict(self.settings) | changes) if changes else self.settings

    def _checked_start(self, genomes: Any) -> Tensor:
        if self.generation or self._awaited:
            raise InputError(
                f"start_from() must come before the first ask(). To search from other genomes, "
                f"make a new {type(self).__name__}"
            )
        given = arguments.numbers(genomes, "genomes to start from", torch.float32, self.device)
        rows = given[None] if given.dim() == 1 else given
        if rows.shape[1:] != (self.genes,) or not len(rows):
            raise InputError(
                f"genomes to start from should have shape [N, {self.genes}], "
                f"not {list(given.shape)}"
            )
        if not rows.isfinite().all():
            raise InputError("a genome to start from has a gene that is NaN or infinite")
        if self.choices and not rows.equal(rows.round().clamp(0, self.choices - 1)):
            raise InputError(
                f"a genome to start from has a gene that is no choice from 0 to {self.choices - 1}"
            )
        return rows

    def _checked_proposal(self, genomes: Any) -> Tensor:
        if not isinstance(genomes, Tensor) or genomes.shape[1:] != (self.genes,):
            given = list(genomes.shape) if isinstance(genomes, Tensor) else type(genomes).__name__
            raise InputError(
                f"{type(self).__name__}._propose should give a tensor of shape "
                f"[population, {self.genes}], not {given}"
            )
        return genomes

    def _checked_fitness(self, fitness: Any, count: int) -> Tensor:
        told = arguments.numbers(fitness, "fitness", torch.float64, self.device)
        if not self.settings.takes_objectives:
            if told.shape != (count,):
                raise InputError(f"fitness should have shape [{count}], not {list(told.shape)}")
        elif told.dim() != 2 or len(told) != count or told.shape[1] < 2:
            raise InputError(
                f"fitness should have shape [{count}, objectives], with two or more objectives, "
                f"not {list(told.shape)}"
            )
        return told

    @property
    def _descriptor_width(self) -> int:
        """How many descriptors the next `tell` must have, or 0 while that is open."""
        return self.settings.descriptor_count

    def _checked_descriptors(self, descriptors: Any, count: int) -> Tensor:
        if not self.settings.descriptor_count:
            if descriptors is not None:
                raise InputError(f"{type(self).__name__} takes no descriptors")
            return self._descriptors
        width = self._descriptor_width
        if descriptors is None and not self.settings.takes_any_descriptors:
            raise InputError(f"{type(self).__name__} needs descriptors of shape {[count, width]}")
        given = self.ask() if descriptors is None else descriptors
        told = arguments.numbers(given, "descriptors", torch.float64, self.device)
        width = width or max((1, *told.shape[1:2]))
        if told.shape != (count, width):
            expected, given = [count, width], list(told.shape)
            raise InputError(f"descriptors should have shape {expected}, not {given}")
        if math.isnan(told.max()):
            genome, column = told.isnan().nonzero()[0].tolist()
            raise InputError(f"descriptor {column} is NaN for genome {genome}")
        return told

    def _generator(self, purpose: str) -> torch.Generator:
        return seeds.generator(self.seed, purpose, self.generation, self.device)


def _guarded_start(start_from: Callable[..., None]) -> Callable[..., None]:
    @wraps(start_from)
    def guarded(self: Algorithm[Any], genomes: Any, *more: Any, **options: Any) -> None:
        start_from(self, self._checked_start(genomes), *more, **options)

    return guarded


def _guarded_champions(champions: Callable[..., Tensor]) -> Callable[..., Tensor]:
    @wraps(champions)
    def guarded(self: Algorithm[Any], count: Any = None) -> Tensor:
        if count is not None:
            count = arguments.whole_number(count, "count", least=0)
        return champions(self, count)

    return guarded


def _plain_settings(settings: AlgorithmSettings) -> dict[str, Any]:
    """Those that JSON can carry. `kind` may be any name for the class, so it is left out."""
    plain = {key: value for key, value in settings if key != "kind" and _is_plain(value)}
    # A default of 0 is read back from a file as 0.0, and both must give the same text.
    return {k: int(v) if isinstance(v, float) and v.is_integer() else v for k, v in plain.items()}


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, int | float | str)


def nan_last(fitness: Tensor, *, warn: bool = True) -> Tensor:
    """`fitness` itself, or a copy with minus infinity for each genome that has a NaN."""
    if not math.isnan(fitness.max()):
        return fitness
    missing = fitness.isnan().any(1, keepdim=True) if fitness.dim() > 1 else fitness.isnan()
    if missing.all():
        raise InputError(
            "every genome's fitness is NaN, so there is nothing to select on. Look for a 0 / 0 "
            "or a log of 0 in the fitness"
        )
    if warn:
        warnings.warn("some fitness is NaN: those genomes rank last", RuntimeWarning, stacklevel=3)
    return fitness.masked_fill(missing, -torch.inf)

"""What all experiments share: their length, seed, logging and stages."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import Field, field_validator

from neuroevo.engines.compute import EngineName
from neuroevo.protocol import tables, world
from neuroevo.usercode.names import Given, local_among
from neuroevo_envs.core.errors import InputError, choose, shown
from neuroevo_envs.core.settings import Settings

if TYPE_CHECKING:
    from torch import Tensor

    from neuroevo.engines import Compute
    from neuroevo.protocol.evolution import Evolution, Evolved
    from neuroevo.protocol.snapshot import Snapshot

History = Mapping[str, Any]
"""The columns of metrics.csv, as arrays."""

MAX_GENERATIONS = 10**12
_MAX_STAGES = 1000


class Findings(NamedTuple):
    figures: dict[str, Any]
    """Further keys of `train --json`."""
    sentences: list[str]


class Wording(NamedTuple):
    """How the commands speak of a kind of experiment."""

    steps: str = "steps"
    step_limit: str = "max_env_steps"
    """The setting that limits them."""
    best: str = "validated"
    score: str = "validated score"
    plays: bool = True


class Experiment(Settings):
    """All the settings of a run. Every kind of experiment has these keys.

    Attributes:
        description: The line that `train --list` shows.
        evolution: The kind of experiment. It decides which further keys there are.
        generations: The run ends after this many generations in all.
        max_env_steps: The run also ends after this many steps of play.
        target: The run also ends once its best agent scores this on the validation games.
        seed: Decides everything random in the run.
        engine: What plays the games. `auto` takes the fast `fused` engine wherever it can, and
            otherwise `torch`.
        start: A checkpoint to start from, as with `--from`. A path is first looked for beside the
            experiment file.
        log_every: Generations between rows of `metrics.csv`.
        champion_every: Generations between the files in `champions/`.
        milestones: Also keep many early champions, each with a sample of its population, for
            `render --timelapse` and `--population`.
        pictures: Send pictures of the best agent's play to TensorBoard.
        stages: Tables that change settings from their `from_generation` on.
    """

    description: str = ""
    evolution: str = "ask_tell"
    generations: int = Field(100, ge=1, le=MAX_GENERATIONS)
    max_env_steps: Annotated[int, Field(ge=1)] | None = None
    target: float | None = None
    seed: int = Field(0, ge=0, lt=2**63)
    engine: EngineName = "auto"
    start: str | None = None
    log_every: int = Field(1, ge=1)
    champion_every: int = Field(50, ge=1)
    milestones: bool = True
    pictures: bool = True
    stages: tuple[dict[str, Any], ...] = Field((), max_length=_MAX_STAGES)

    is_shared_by_ranks: ClassVar[bool] = False
    """Whether its evolution shares its work out under torchrun."""
    stageable: ClassVar[tuple[str, ...]] = ()
    """The tables that a stage may change, apart from the keys in their `fixed`."""
    wording: ClassVar[Wording] = Wording()
    has_brief_generations: ClassVar[bool] = False
    """Whether a generation may take less time than its records, which then thin out."""

    @abstractmethod
    def begin(self, compute: Compute) -> Evolution:
        """The evolution, at generation 0."""

    @abstractmethod
    def open(self, snapshot: Snapshot, compute: Compute) -> Evolved:
        """What this experiment's `best` or `champion` stands for."""

    def evaluate_in_other_envs(self, snapshot: Snapshot, compute: Compute) -> Mapping[str, Any]:
        """An agent's `Evaluation` in each other env of the run, by how that env differs."""
        return {}

    @property
    def code(self) -> tuple[str, ...]:
        """The names that it imports."""
        return ()

    def import_code(self, *, only_to_open: bool = False) -> None:
        """Import those of them that reading the settings did not. The caller checks the trust."""

    @property
    def step_limit(self) -> int | None:
        limit: int | None = getattr(self, self.wording.step_limit)
        return limit

    @property
    def sign(self) -> int:
        """1 if a higher score is better, and -1 if a lower one is."""
        return 1

    def is_on_target(self, best: Snapshot) -> bool:
        return self.target is not None and self.sign * best["score"] >= self.sign * self.target

    def next_logged(self, generation: int) -> int:
        """The first from `generation` on that gets a row in metrics.csv."""
        period = self.log_every
        if self.has_brief_generations:  # each up to 100, each tenth up to 1,000, and so on
            period *= 10 ** max(len(str(max(generation - 1, 0) // period)) - 2, 0)
        return generation + -generation % period

    @property
    def can_draw(self) -> bool:
        return True

    @property
    def local_code(self) -> Given:
        """Its settings that name code which only this program knows."""
        return local_among(tables.flattened(self.table()))

    @property
    def start_path(self) -> str | None:
        """The checkpoint that a run starts from, and keeps a copy of."""
        return self.start

    def members(self, state: Snapshot) -> list[Snapshot]:
        """The agents of a run in this state, if it ends with many: an archive, or a front."""
        return []

    def population(self, state: Snapshot) -> Snapshot | None:
        """The genomes that a run in this state plays next, if it has any, as `population`.

        With one of them as its `genome`, the snapshot is an agent that `open` takes.
        """
        return None

    def weights_of(self, champion: Snapshot) -> Tensor | None:
        """What TensorBoard gets a histogram of."""
        weights: Tensor | None = champion.get("genome")
        return weights

    def introduction(self) -> list[str]:
        """Sentences for the start of a run, on what might surprise."""
        return []

    def findings(self, state: Snapshot) -> Findings:
        """What a run in this state has to tell, beyond its best."""
        return Findings({}, [])

    def events(self, state: Snapshot) -> list[str]:
        """What a run in this state has decided for itself so far, a sentence for each."""
        return []

    def diagnosis(self, state: Snapshot, history: History, compute: Compute) -> str | None:
        """If a run has learned nothing: that, the likely cause, and what to try."""
        return None

    @staticmethod
    def from_table(table: Mapping[str, Any]) -> Experiment:
        """Check a table, its stages included, as the kind of experiment that it names."""
        evolutions = world.EVOLUTIONS
        kind = choose(tables.get(table, "evolution", "ask_tell"), evolutions, "evolution")
        chosen: type[Experiment] = resolve_name(evolutions[kind])
        for key, value in table.items():
            is_near_a_key = get_close_matches(key.lower(), chosen.model_fields, cutoff=0.8)
            if not (is_near_a_key or isinstance(value, Mapping)):
                raise InputError(
                    f"unknown key {shown(key)}. A key within a table needs that table's name, as "
                    "in env.rows or algorithm.population"
                )
        experiment = chosen.parse(tables.merged(table, {"evolution": kind}))
        experiment.at(0)
        return experiment

    def table(self) -> dict[str, Any]:
        """Every setting, resolved, as plain data."""
        return self.model_dump(mode="json", exclude_none=True)

    def with_changes(self, changes: Mapping[str, Any]) -> Experiment:
        """A copy with some settings changed. Keys may be dotted, as in `policy.hidden`."""
        return Experiment.from_table(tables.merged(self.table(), changes)) if changes else self

    def at(self, generation: int) -> Self:
        """The settings in force at a generation."""
        return next((staged for start, staged in self._staged[::-1] if start <= generation), self)

    @cached_property
    def _staged(self) -> list[tuple[int, Self]]:
        staged: list[tuple[int, Self]] = []
        table: dict[str, Any] = self.table() | {"stages": []}
        for stage in self.stages:
            changes = dict(stage)
            start = changes.pop("from_generation")
            try:
                table = tables.merged(table, changes)
                self._check_stageable(changes)
                staged.append((start, self.parse(table)))
            except InputError as error:
                raise InputError(f"the stage from generation {start}: {error}") from None
        return staged

    def _check_stageable(self, changes: Mapping[str, Any]) -> None:
        for given, change in changes.items():
            name = choose(given, type(self).model_fields, "key")
            if name not in self.stageable:
                allowed = " and ".join(self.stageable) or "nothing"
                raise InputError(f"{name} cannot change during a run; {allowed} can")
            for key in getattr(getattr(self, name), "fixed", ()):
                if isinstance(change, Mapping) and tables.get(change, key) is not None:
                    raise InputError(f"{name}.{key} cannot change during a run")

    @field_validator("stages")
    @classmethod
    def _sort_stages(cls, stages: tuple[dict[str, Any], ...]) -> tuple[dict[str, Any], ...]:
        stages = tuple(
            tables.merged({}, {k.lower(): v for k, v in stage.items()}) for stage in stages
        )
        for stage in stages:
            if type(start := stage.get("from_generation")) is not int or start < 0:
                raise InputError("each needs a from_generation, a whole number from 0 up")
        return tuple(sorted(stages, key=lambda stage: stage["from_generation"]))

"""The tables of a self-play experiment, and the checks that they fit each other."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, field_validator, model_validator

from neuroevo.asktell.experiment import AskTellExperiment
from neuroevo.engines.engine import check_episode_count
from neuroevo.engines.seated.probe import Findings, probe
from neuroevo.engines.seated.seating import Lineup, Seating, Sides
from neuroevo.engines.seated.task import (
    PettingZooTask,
    SeatedTable,
    SeatedTask,
    as_pettingzoo,
    seated_task,
    seating_of,
)
from neuroevo.problems.episodes import formula
from neuroevo.problems.episodes.scoring import Fitness
from neuroevo.problems.episodes.settings import PolicyTable, policies_for
from neuroevo.protocol import tables
from neuroevo.usercode.names import unmarked
from neuroevo_envs.core.errors import InputError, choose
from neuroevo_envs.core.settings import Probability, Settings

RESULTS = ("reward", "rival_reward", "steps")
"""What a fitness formula may use."""


class LeagueSettings(Settings):
    """docs/how-to/self-play.md describes each of these."""

    size: int = Field(32, ge=1, le=256)
    latest: Probability = 0.25
    past: Probability = 0.25
    shake: float = Field(0, ge=0, le=100)
    mixed: bool = True

    @model_validator(mode="after")
    def _check_shares(self) -> Self:
        if self.latest + self.past > 1 + 1e-9:
            raise InputError(
                f"latest and past are shares of the games, so {self.latest} and {self.past} are "
                "too much"
            )
        return self


class SeatSettings(Settings):
    teams: str | tuple[tuple[str, ...], ...] | None = None
    """`one`, `none`, or the agents of each. By default, random play shows them."""
    shared: bool = True
    """Whether seats with equal spaces share a policy."""

    @field_validator("teams", mode="before")
    @classmethod
    def _spell_teams(cls, teams: Any) -> Any:
        if isinstance(teams, str):
            return choose(teams, ("one", "none"), "value")
        is_listed = isinstance(teams, list | tuple)
        if is_listed and all(isinstance(team, list | tuple) and team for team in teams):
            return [[str(name) for name in team] for team in teams]
        if teams is not None:
            raise InputError(
                "should be 'one', 'none', or a list of each team's agents, as in "
                f"[['red_0', 'red_1'], ['blue_0']], not {teams!r}"
            )
        return None


class Trials(Settings):
    """The `[validation]` table of self-play: the games that a new champion plays."""

    every: int = Field(10, ge=1)
    episodes: int = Field(16, ge=1, le=10**6)
    """The seeds on which it meets each member of the league, from each side."""
    deals: int = Field(0, ge=0, le=10**6)
    """Those seeds are picked from so many, to give each way of beginning its true weight."""
    max_share: float = Field(1, gt=0, le=1)
    """It is put off while it would take such games past this share of the run's steps."""
    env: dict[str, Any] | None = None
    """Changes to the env for games between champions alone."""
    scored_episodes: int = Field(100, ge=1, le=10**6)
    """How many games against random play the reported score comes from."""
    fresh_episodes: Annotated[int, Field(ge=1, le=10**6)] = 1000
    """How many games the score that `train` prints at the end comes from."""

    def is_due(self, generation: int) -> bool:
        """After 1, 2, 4 and so on, and then every `every`."""
        played = generation + 1
        return played.bit_count() == 1 if played < self.every else played % self.every == 0


class SelfPlaySettings(AskTellExperiment):
    evolution: str = "self_play"
    env: SeatedTable
    policy: PolicyTable = Field({}, validate_default=True)
    seats: SeatSettings = SeatSettings()
    league: LeagueSettings = LeagueSettings()
    fitness: Fitness = Fitness(episodes=8)
    validation: Trials = Trials()
    strict_env: bool = True
    """Whether an env is refused if its games depend on more than their seeds and moves."""

    stageable: ClassVar[tuple[str, ...]] = ("algorithm", "fitness", "league")

    @cached_property
    def seating(self) -> Seating:
        seating = seating_of(self.env)
        return seating if self.seats.shared else seating.unshared()

    @cached_property
    def lineup(self) -> Lineup:
        return Lineup(self.seating, [self.policy.build(*role) for role in self.seating.roles])

    @property
    def policy_meaning(self) -> str:
        """Two runs that agree on this, and on their spaces, mean the same by a genome."""
        return unmarked(repr(self.policy.model_dump(exclude={"own_start"})))

    @cached_property
    def probed(self) -> Findings:
        task = as_pettingzoo(self.env)
        return probe(task, task.seating if self.env.game else self.seating)

    @cached_property
    def sides(self) -> Sides:
        teams, seats = self.seats.teams, range(len(self.seating.names))
        if teams is None and isinstance(self.env, PettingZooTask) and not self.env.has_rivals:
            return self.probed.sides
        if teams == "one":
            return (tuple(seats),)
        if teams is None or teams == "none":
            return tuple((seat,) for seat in seats)
        named = [tuple(map(self.seating.seat_named, team)) for team in teams]
        listed = [seat for team in named for seat in team]
        if len(set(listed)) < len(listed):
            raise InputError("seats.teams: an agent can be in only one team")
        return tuple(sorted([*named, *((seat,) for seat in seats if seat not in listed)]))

    @cached_property
    def training_env(self) -> SeatedTask:
        return self._changed_env("fitness.env", self.fitness.env)

    @cached_property
    def validation_env(self) -> SeatedTask:
        """Champions meet in the training env, unless `validation.env` is given."""
        if self.validation.env is None:
            return self.training_env if len(self.sides) > 1 else self.env
        return self._changed_env("validation.env", self.validation.env)

    def _changed_env(self, key: str, changes: Mapping[str, Any] | None) -> SeatedTask:
        if not changes:
            return self.env
        try:
            if any(tables.get(changes, name) for name in ("id", "entry_point", "wrappers")):
                raise InputError("may change the env's settings, but not its id or wrappers")
            task = seated_task(tables.merged(self.env.table(), changes))
            if seating_of(task) != seating_of(self.env):
                raise InputError("must leave the env's agents and their spaces as they are")
        except InputError as error:
            raise InputError(f"{key}: {error}") from None
        return task

    @model_validator(mode="after")
    def _check_fit(self) -> Self:
        self._check_genomes()
        self._check_feedback()
        _ = self.training_env, self.validation.env and self.validation_env
        _ = self.seats.teams and self.sides
        population = self.algorithm.largest_population(self.lineup.genes)
        check_episode_count(population * self.fitness.count(1))
        check_episode_count(self.league.size * self.validation.episodes * len(self.seating.names))
        return self

    def _check_genomes(self) -> None:
        algorithm, is_compiled = self.algorithm, not isinstance(self.env, PettingZooTask)
        if is_compiled and not self.seats.shared:
            raise InputError("seats.shared: the seats of a compiled game always share one policy")
        for policy in self.lineup.policies:
            if not isinstance(policy.layout, algorithm.layout_class or type(None)):
                raise InputError(
                    f"algorithm.kind = {algorithm.kind!r} cannot evolve the genomes of policy.kind "
                    f"= {self.policy.kind!r}. It takes "
                    f"{', '.join(policies_for(algorithm)) or 'others'}"
                )
            algorithm.check_fit(policy.genes, policy.choices)
        normalise = getattr(self.policy, "normalise", False)
        if normalise == "running":
            raise InputError(
                "policy.normalise: running statistics would change how past champions play. Use "
                "normalise = true"
            )
        if normalise and is_compiled:
            raise InputError(
                "policy.normalise: self-play takes a compiled game's observations as they are. "
                "Scale them in its rules, and use normalise = false"
            )

    def _check_feedback(self) -> None:
        algorithm, fitness, kind = self.algorithm, self.fitness, repr(self.algorithm.kind)
        if algorithm.takes_objectives or fitness.objectives:
            raise InputError(
                "self-play has one fitness, and no objectives. Use fitness.formula, and an "
                "algorithm.kind such as 'es', 'ga', 'cma' or 'neat'"
            )
        if fitness.plus:
            raise InputError("fitness.plus: self-play has no further terms. Use fitness.formula")
        if (given := len(fitness.descriptors or ())) != algorithm.descriptor_count:
            raise InputError(
                f"fitness.descriptors: {kind} takes {algorithm.descriptor_count}, not {given}"
            )
        try:
            for each in fitness.formulas:
                formula.check(each, RESULTS)
        except InputError as error:
            raise InputError(f"fitness: {error}") from None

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
    """The past champions that genomes play against.

    Attributes:
        size: The most champions to keep. With 1, genomes meet only the latest.
        latest: The share of training games against the latest champion.
        past: The share against any champion in the league. The remaining games are against the
            league's mixture.
        shake: Add noise to a rival's weights, of up to this many times their size. In a game with
            no chance, a champion would otherwise show only one line of play.
        mixed: Save the mixture as the run's best. With `false`, save the champion with the highest
            rating.
    """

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
    """Who plays with whom.

    Attributes:
        teams: `"one"` for a single team, `"none"` for everyone alone, or each team's agents, as in
            `[["red_0", "red_1"], ["blue_0"]]`. An agent that is left out plays alone. By default,
            the rewards of random play decide.
        shared: Seats with equal spaces share one policy. With `false`, each has its own, so that
            they can take up different jobs.
    """

    teams: str | tuple[tuple[str, ...], ...] | None = None
    shared: bool = True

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
    """The `[validation]` table of self-play: the games that a new champion plays.

    Attributes:
        every: Generations between new champions.
        episodes: Seeds on which a new champion meets each one in the league, from each side. For
            one team, the seeds that it is scored on.
        deals: For card games with few deals: pick those seeds from this many, and weigh each deal
            by how often it comes up.
        max_share: Put a new champion off if these games would take more than this share of the
            run's steps.
        env: Changes to the env for these games. By default, champions meet in `fitness.env`, and a
            team plays the env itself.
        scored_episodes: Games against random play, which give `best_score` and decide `target`.
            They take no part in choosing the best.
        fresh_episodes: Games behind the score that `train` prints at the end.
    """

    every: int = Field(10, ge=1)
    episodes: int = Field(16, ge=1, le=10**6)
    deals: int = Field(0, ge=0, le=10**6)
    max_share: float = Field(1, gt=0, le=1)
    env: dict[str, Any] | None = None
    scored_episodes: int = Field(100, ge=1, le=10**6)
    fresh_episodes: Annotated[int, Field(ge=1, le=10**6)] = 1000

    def is_due(self, generation: int) -> bool:
        """After 1, 2, 4 and so on, and then every `every`."""
        played = generation + 1
        return played.bit_count() == 1 if played < self.every else played % self.every == 0


class SelfPlaySettings(AskTellExperiment):
    """A game of several players, learned by self-play.

    A fitness formula may use `reward`, `rival_reward` and `steps`.

    Attributes:
        strict_env: Refuse an env that plays differently on the same seed and moves.
    """

    evolution: str = "self_play"
    env: SeatedTable
    policy: PolicyTable = Field({}, validate_default=True)
    seats: SeatSettings = SeatSettings()
    league: LeagueSettings = LeagueSettings()
    fitness: Fitness = Fitness(episodes=8)
    validation: Trials = Trials()
    strict_env: bool = True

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
        if fitness.describe:
            raise InputError("self-play takes descriptors only as formulas, in fitness.descriptors")
        given = len(fitness.descriptors or ())
        if given != algorithm.descriptor_count and not (given and algorithm.takes_any_descriptors):
            raise InputError(
                f"fitness.descriptors: {kind} takes {algorithm.descriptor_count}, not {given}"
            )
        try:
            for each in fitness.formulas:
                formula.check(each, RESULTS)
        except InputError as error:
            raise InputError(f"fitness: {error}") from None

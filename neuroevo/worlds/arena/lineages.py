"""`evolution = "lineages"`: independent populations under the classic recipe."""

import math
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field

from neuroevo import seeds
from neuroevo.engines import Compute, make_engine
from neuroevo.logs import layout
from neuroevo.protocol.evolution import Evolution, Report
from neuroevo.protocol.experiment import Experiment, Findings
from neuroevo.protocol.snapshot import Saved, Snapshot, prefixed, under
from neuroevo.text.words import amount
from neuroevo.worlds.arena.agent import ArenaTable, EntityAgent, arena_of, entity_of
from neuroevo.worlds.arena.genome import entity_policy, from_bytes, to_bytes, to_genome
from neuroevo.worlds.arena.recipe import Lineage
from neuroevo_envs.arena.entity import Entity, EntityOrFile
from neuroevo_envs.arena.names import STATS
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.settings import Settings

_ENTITY_TICKS_PER_CALL = 10**6
"""Tens of milliseconds, which Ctrl-C waits for."""

Rounds = Annotated[int, Field(ge=1, le=10**6)]


class PanelValidation(Settings):
    """Rivals improve together, so winners are measured on fixed rounds among random entities.

    Attributes:
        every: Rounds between measurements of each lineage's winner.
        panel: The fixed rounds that it plays, which give its `panel_score`.
        episodes: Further rounds for a winner whose panel score tops the best so far. These choose
            the run's best.
        fresh_episodes: Rounds behind the score that `train` prints at the end.
    """

    every: int = Field(100, ge=1)
    panel: Rounds = 16
    episodes: Rounds = 500
    fresh_episodes: Rounds = 1000


class LineagesExperiment(Experiment):
    """The arena's classic recipe: one round a generation, after which the leaders have children.

    Attributes:
        lineages: Independent populations, played on separate cores. Each is the same whatever their
            number.
        children: How many children each place has, from the first down. The sum may not pass
            `env.entities`.
        insert: An entity, as a file or a table, for the last seat of each lineage. `--insert` sets
            it.
    """

    env: ArenaTable
    lineages: int = Field(1, ge=1, le=1024)
    children: tuple[Annotated[int, Field(ge=1)], ...] = (6, 4, 3, 2, 2)
    insert: EntityOrFile | None = None
    validation: PanelValidation = PanelValidation()

    def begin(self, compute: Compute) -> "Lineages":
        # Not checked on parsing, so that a saved entity can be scored in a smaller arena.
        if sum(self.children) > (seats := arena_of(self.env).entities):
            raise InputError(
                f"children = {list(self.children)} makes {sum(self.children)} entities, but "
                f"env.entities is {seats}"
            )
        if compute.engine == "torch" or compute.device != "cpu":
            raise InputError("lineages evolve only on the fused engine, on the CPU")
        return Lineages(self, compute)

    def open(self, snapshot: Snapshot, compute: Compute) -> EntityAgent:
        entity = Entity.from_genes(from_bytes(snapshot["entity"]))
        return EntityAgent(self.env, entity, compute, self.validation.fresh_episodes)

    @property
    def start_path(self) -> str | None:
        return self.start and latest_of(self.start)

    def findings(self, state: Snapshot) -> Findings:
        if self.insert is None:
            return Findings({}, [])
        rounds, alive = state["line_rounds"], state["marks"].any(1).tolist()
        if min(rounds) == max(rounds):
            story = f"lasted {amount(rounds[0], 'round')}"
        else:
            spread = f"{min(rounds):,} to {max(rounds):,} rounds"
            story = f"lasted {spread} (median {statistics.median(rounds):,g})"
        if any(alive):
            story += ", and lives on" + f" in {sum(alive)} of {len(alive)} lineages" * (
                len(alive) > 1
            )
        figures = {"line_rounds": rounds, "line_alive": alive}
        return Findings(figures, [f"The inserted entity's line {story}."])


def latest_of(source: str) -> str:
    """A run folder stands for its living populations, and not for its best."""
    last = Path(source).expanduser() / layout.LAST
    return str(last) if last.is_file() else source


def living_rivals(checkpoint: Saved[Any]) -> NDArray[Any] | None:
    """A checkpoint's populations as `GENES` [lineages, entities], if it has any.

    A best comes with the rivals of its own round.
    """
    if not isinstance(checkpoint.experiment, LineagesExperiment):
        return None
    return from_bytes((checkpoint.state or checkpoint.require_agent())["rivals"])


class Lineages(Evolution):
    """A generation is a round in each lineage, and a step is a tick."""

    engine_name = "fused"

    def __init__(self, experiment: LineagesExperiment, compute: Compute) -> None:
        self.experiment = experiment
        self._game, self._compute = arena_of(experiment.env), compute
        founders, firsts = (
            [seeds.derive(experiment.seed, purpose, index) for index in range(experiment.lineages)]
            for purpose in ("founders", "lineage")
        )
        self._lineages = [Lineage(self._game, experiment.children, seed) for seed in founders]
        self._first_seeds = [int(seeds.training_seeds(first, 0, ())) for first in firsts]
        panel, further = experiment.validation.panel, experiment.validation.episodes
        games = seeds.validation_seeds(experiment.seed, panel + further).numpy()
        self._panel_seeds, self._further_seeds = games[:panel], games[panel:]
        self._pool = ThreadPoolExecutor(compute.threads, "lineages")
        self._engine = make_engine(experiment.env, entity_policy(), compute)
        self._best_score: float | None = None
        self._panel_score = 0.0
        self._start: Snapshot = {}
        """The entity that the run starts from, until it has been validated."""
        self._insert()

    def advance(self, at_most: int) -> Report:
        every = self.experiment.validation.every
        cost = self._game.ticks * self._game.entities + self._game.rows * self._game.cols
        rounds = min(at_most, -self.generation % every + 1, max(_ENTITY_TICKS_PER_CALL // cost, 1))
        steps_per_round = len(self._lineages) * self._game.ticks
        if budget := self.experiment.max_env_steps:
            rounds = min(rounds, max(math.ceil((budget - self.env_steps) / steps_per_round), 1))

        def play(lineage: Lineage, first_seed: int) -> None:
            lineage.play(first_seed + self.generation, rounds)

        each: Any = self._pool.map if len(self._lineages) > 1 else map
        list(each(play, self._lineages, self._first_seeds))
        self.generation += rounds
        self.env_steps += rounds * steps_per_round

        ranked = np.stack([lineage.ranked for lineage in self._lineages])
        report = Report(_statistics(ranked))
        if self.experiment.insert:
            report.metrics["line_members"] = int(ranked["is_marked"].sum())
        if (self.generation - 1) % every == 0:
            self._validate(ranked, report)
        scores = {"best_score": self._best_score or 0.0, "panel_score": self._panel_score}
        report.metrics = {name: round(v, 2) for name, v in (scores | report.metrics).items()}
        return report

    def conclude(self) -> Snapshot | None:
        report, winners = Report({}), [each.ranked for each in self._lineages]
        has_played = winners[0]["genes"]["stats"].any()  # in this process, since none is stored
        if has_played and (self.generation - 1) % self.experiment.validation.every:
            self._validate(np.stack(winners), report, is_last=True)
        return report.best

    def champion(self) -> Snapshot:
        return _winner(max(self._lineages, key=lambda lineage: lineage.ranked["score"][0]))

    def state(self) -> Snapshot:
        living = np.stack([lineage.living for lineage in self._lineages])
        return {
            "generation": self.generation,
            "env_steps": self.env_steps,
            "score": self._best_score,
            "panel_score": self._panel_score,
            "rivals": to_bytes(living["genes"]),
            "marks": torch.from_numpy(living["is_marked"].copy()),
            "line_rounds": [lineage.marked_rounds for lineage in self._lineages],
        } | prefixed("start", self._start)

    def restore(self, state: Snapshot) -> None:
        self.generation, self.env_steps = state["generation"], state["env_steps"]
        self._best_score, self._panel_score = state["score"], state["panel_score"]
        self._start = under("start", state)
        saved = from_bytes(state["rivals"]), state["marks"].numpy(), state["line_rounds"]
        for lineage, genes, marks, rounds in zip(self._lineages, *saved, strict=True):
            lineage.living["genes"], lineage.living["is_marked"] = genes, marks
            lineage.marked_rounds = rounds

    def start_from(self, checkpoint: Saved[Any]) -> None:
        """Saved populations are dealt out in turn. A lone entity fills every seat."""
        entity = entity_of(checkpoint.experiment.open(checkpoint.require_agent(), self._compute))
        if (rivals := living_rivals(checkpoint)) is None:
            rivals = np.array([[entity.genes()]])
        for index, lineage in enumerate(self._lineages):
            lineage.living["genes"] = np.resize(rivals[index % len(rivals)], len(lineage.living))
        living = self._lineages[0].living["genes"][None]
        self._start = {"entity": to_bytes(entity.genes()), "rivals": to_bytes(living)}
        self._insert()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._engine.close()

    def _insert(self) -> None:
        """Give the guest the last seat, which is a newcomer's."""
        if guest := self.experiment.insert:
            for lineage in self._lineages:
                lineage.living[-1] = (0, guest.genes(), True)

    def _validate(self, ranked: NDArray[Any], report: Report, *, is_last: bool = False) -> None:
        if self._start:
            self._consider(self._start, report)
            self._start = {}
        winners = ranked["genes"][:, 0]
        panel_scores = self._mean_scores(winners, self._panel_seeds)
        self._panel_score = float(panel_scores.mean())
        if len(winners) > 1:
            report.scalars = {f"panel/lineage_{i}": float(s) for i, s in enumerate(panel_scores)}
        for index, panel_score in enumerate(panel_scores):
            is_leader = is_last and panel_score == panel_scores.max()
            if is_leader or self._best_score is None or panel_score > self._best_score:
                self._consider(_winner(self._lineages[index]), report)

    def _consider(self, agent: Snapshot, report: Report) -> None:
        score = float(self._mean_scores(from_bytes(agent["entity"])[None], self._further_seeds)[0])
        if self._best_score is None or score > self._best_score:
            self._best_score, report.best = score, agent | {"score": score}

    def _mean_scores(self, entities: NDArray[Any], games: NDArray[Any]) -> NDArray[np.float64]:
        self.env_steps += len(entities) * len(games) * self._game.ticks
        played = self._engine.play(torch.stack([*map(to_genome, entities)]), torch.tensor(games))
        means: NDArray[np.float64] = played["score"].numpy().mean(1)
        return means


def _winner(lineage: Lineage) -> Snapshot:
    genes = lineage.ranked["genes"]
    return {"entity": to_bytes(genes[0]), "rivals": to_bytes(genes[None])}


def _statistics(ranked: NDArray[Any]) -> dict[str, float]:
    """Over all lineages, for the last round alone. A round's score is the fitness."""
    scores, stats = ranked["score"], ranked["genes"]["stats"].mean((0, 1)).tolist()
    highest, mean = float(scores.max()), float(scores.mean())
    return {
        "score_mean": mean,
        "score_max": highest,
        "fitness_max": highest,
        "fitness_mean": mean,
        "fitness_min": float(scores.min()),
    } | {f"stat_{name}": value for name, value in zip(STATS, stats, strict=True)}

"""The experiment of one group of a sweep."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from neuroevo.algorithms import ALGORITHMS
from neuroevo.engines import Compute
from neuroevo.logs import layout
from neuroevo.problems.defaults import experiment_for
from neuroevo.problems.episodes.defaults.starts import suited_to_start
from neuroevo.problems.episodes.experiment import EpisodeExperiment
from neuroevo.protocol import tables
from neuroevo.protocol.checkpoint import Checkpoint
from neuroevo.protocol.experiment import Experiment
from neuroevo.runs.loading import Source, load_experiment, load_start
from neuroevo_envs.core.errors import InputError

Table = dict[str, Any]

_LIMITS = ("generations", "max_env_steps")


@dataclass(frozen=True)
class Subject:
    """What a sweep varies: an experiment, or the defaults for an env."""

    experiment: Source | None
    env: str | None
    trust: bool = False

    def __post_init__(self) -> None:
        if bool(self.experiment) == bool(self.env):
            raise InputError("a sweep takes either an experiment or --env ID")

    def variant(self, asked: Table, folder: Path, *, kinds_vary: bool) -> Experiment:
        """If `folder` already has a run, whatever came from defaults is as that run has it."""
        has_generations = tables.get(asked, "generations") is not None
        if self.env:
            table = experiment_for(self.env, asked)
            defaulted = {*EpisodeExperiment.model_fields, "league", "seats"} - {"env", "seed"}
            if has_generations and not kinds_vary:  # as in train, they lift the step budget
                asked = tables.merged({"max_env_steps": None}, asked)
        elif kinds_vary and isinstance(own := self._own(asked), EpisodeExperiment):
            table = _with_kind(own, asked)
            defaulted = {
                *_LIMITS,
                *(k for k in ("algorithm", "policy") if table[k] != own.table()[k]),
            }
            if has_generations:
                table["max_env_steps"] = own.max_env_steps
        else:
            return load_experiment(self.experiment or "", asked, trust=self.trust)
        if kinds_vary and (budget := tables.get(asked, "max_env_steps", table["max_env_steps"])):
            table["generations"] = budget if isinstance(budget, int) else 1  # only steps end it
        chosen = load_experiment(table, asked)
        if stored := next(iter(sorted(folder.glob(f"seed-*/{layout.LAST}"))), None):
            then = Checkpoint.read(stored, self.trust or chosen.code).experiment.table()
            return load_experiment(_replaced(table, then, defaulted), asked)
        if self.env:
            saved = load_start(chosen, self.trust or chosen.code)
            return suited_to_start(chosen, asked, saved, Compute(engine=chosen.engine))
        return chosen

    def _own(self, asked: Table) -> Experiment:
        """Only its env is changed, since the other changes may suit only another kind."""
        changes = {"env": tables.get(asked, "env", {})}
        return load_experiment(self.experiment or "", changes, trust=self.trust)


def _with_kind(own: EpisodeExperiment, asked: Table) -> Table:
    """The experiment, with what `--env` would give another kind in place of what suits its own."""
    kind = tables.get(tables.get(asked, "algorithm"), "kind")
    settings = ALGORITHMS.get(str(kind).lower())
    suits = settings is None or settings.layout_class is own.algorithm.layout_class
    given = {"env": own.env.table(), "algorithm.kind": kind}
    usual = experiment_for(None, given | ({"policy.kind": own.policy.kind} if suits else {}))
    table = {"max_env_steps": usual["max_env_steps"]} | own.table()
    if str(kind).lower() == own.algorithm.kind.lower():
        return table
    table = _replaced(table, usual, ["algorithm"] if suits else ["algorithm", "policy"])
    if not usual["stalls"]["enabled"]:
        table = _replaced(table, {}, ["stalls"])
    fitness = _replaced(table["fitness"], usual.get("fitness", {}), ["objectives", "descriptors"])
    if formula := (own.fitness.objectives or (own.fitness.formula,))[0]:
        others = [each for each in fitness.get("objectives", ())[1:] if each != formula]
        several = {"objectives": [formula, *others], "formula": None}
        fitness |= several if "objectives" in fitness else {"formula": formula}
    left_out = ["algorithm", "fitness"] if "objectives" in fitness else ["algorithm"]
    stages = [_replaced(stage, {}, left_out) for stage in own.stages]
    return table | {"fitness": fitness, "stages": stages}


def _replaced(table: Mapping[str, Any], source: Mapping[str, Any], keys: Iterable[str]) -> Table:
    """`table`, where those keys are as `source` has them, or lacks them."""
    keys = set(keys)
    kept = {key: value for key, value in table.items() if key not in keys}
    return kept | {key: value for key, value in source.items() if key in keys}

"""Sweeps: a run of one experiment for each seed and each combination of some settings' values."""

import itertools
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from neuroevo.engines import ranks
from neuroevo.logs import groups, layout
from neuroevo.logs.folder import check_unused, is_run
from neuroevo.problems.episodes.experiment import EpisodeExperiment
from neuroevo.problems.selfplay.experiment import SelfPlayExperiment
from neuroevo.protocol import tables
from neuroevo.protocol.checkpoint import Checkpoint
from neuroevo.protocol.experiment import Experiment
from neuroevo.runs import api, resuming
from neuroevo.runs.loading import Source
from neuroevo.tools import variations
from neuroevo.tools.sweep_groups import Subject
from neuroevo.tools.sweep_summary import Summary
from neuroevo_envs.core.errors import InputError

MAX_RUNS = 10_000


class Outcome(NamedTuple):
    """A row of a sweep's summary."""

    group: str
    seed: int
    score: float
    """The best agent's mean on fresh games, or `best_score` where there are none to play."""
    best_score: float
    generations: int
    env_steps: int
    seconds: float
    run: str


class Trial(NamedTuple):
    group: str
    experiment: Experiment
    path: Path

    def train(self, **options: Any) -> Outcome:
        """Start or continue the run. The keywords are those of `evolve`."""
        run = api.evolve(self.experiment, out=self.path, resume_if_exists=True, **options)
        score = run.best_score
        if isinstance(self.experiment, EpisodeExperiment | SelfPlayExperiment):
            score = run.best.evaluate(self.experiment.validation.fresh_episodes).mean
        totals = run.generations, run.env_steps, round(run.seconds, 3)
        return Outcome(
            self.group, self.experiment.seed, score, run.best_score, *totals, str(self.path)
        )


def plan(
    experiment: Source | None,
    out: Path,
    *,
    env: str | None = None,
    seeds: int,
    vary: variations.Variations,
    set: Mapping[str, Any],
    trust: bool = False,
) -> list[Trial]:
    """Every run, checked. Seeds count up from the experiment's own.

    All groups take a seed before any takes the next, so a sweep cut short can still be compared.
    """
    if ranks.count() > 1:
        raise InputError("a sweep runs in one process: start it without torchrun")
    if tables.get(vary, "seed"):
        raise InputError("--vary cannot change the seed: use --seeds N and --seed S")
    if seeds < 1:
        raise InputError(f"--seeds should be at least 1, not {seeds}")
    if (count := seeds * variations.count(vary)) > MAX_RUNS:
        raise InputError(f"a sweep of {count:,} runs is past the limit of {MAX_RUNS:,}")
    variants = _variants(Subject(experiment, env, trust), out, vary, set)
    trials = []
    for offset, (group, variant) in itertools.product(range(seeds), variants.items()):
        seeded = variant.with_changes({"seed": variant.seed + offset})
        trials.append(Trial(group, seeded, groups.run_folder(out, group, seeded.seed)))
    if is_run(out) or out.is_file():
        raise InputError(f"{out} is a run or a file, and cannot hold a sweep. Choose another --out")
    for trial in trials:
        _check_folder(trial)
    Summary(out, Outcome._fields)  # refuses a file that it could not add to
    return trials


def add_to_summary(out: Path, outcome: Outcome) -> None:
    Summary(out, Outcome._fields).record(outcome._asdict() | {"run": Path(outcome.run)})


def _variants(
    subject: Subject, out: Path, vary: variations.Variations, changes: Mapping[str, Any]
) -> dict[str, Experiment]:
    variants: dict[str, Experiment] = {}
    group_of: dict[str, str] = {}
    kinds_vary = tables.get(vary, "algorithm.kind") is not None
    for typed in variations.combinations(vary):
        group = groups.group_name(typed)
        values = {key: tables.parse_value(text, key) for key, text in typed.items()}
        folder = groups.run_folder(out, group, 0).parent
        variant = subject.variant(tables.merged(changes, values), folder, kinds_vary=kinds_vary)
        if (settings := repr(variant.table())) in group_of:
            raise InputError(f"{group_of[settings]} and {group} are the same experiment")
        variants[group], group_of[settings] = variant, group
    if kinds_vary and tables.get(changes, "generations"):
        warnings.warn(
            "kinds play different numbers of games in a generation, so --generations may give "
            "them unequal steps. For a fair comparison, use --set max_env_steps=N in its place",
            stacklevel=1,
        )
    return variants


def _check_folder(trial: Trial) -> None:
    if not is_run(trial.path):
        check_unused(trial.path)
        return
    last = Checkpoint.read(trial.path / layout.LAST, trial.experiment.code)
    resuming.check_same(last, trial.experiment)

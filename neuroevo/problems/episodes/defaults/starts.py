"""The defaults of `--env`, changed to suit the agent or the module that a run starts from."""

from collections.abc import Mapping
from typing import Any

from neuroevo.engines import Compute, make_engine
from neuroevo.engines.compute import torch_threads
from neuroevo.policies import ModulePolicy
from neuroevo.problems.episodes.calling import WantedError
from neuroevo.problems.episodes.defaults import experiment_for, first_steps
from neuroevo.problems.episodes.defaults.sizes import suited_to_size
from neuroevo.problems.episodes.experiment import EpisodeExperiment
from neuroevo.problems.episodes.large import compute_for
from neuroevo.problems.episodes.normalising import Normaliser
from neuroevo.problems.episodes.reading import reading
from neuroevo.problems.episodes.starting import acts_alike, genomes_in
from neuroevo.protocol import tables
from neuroevo.protocol.evolution import FitnessFunction
from neuroevo.protocol.experiment import Experiment
from neuroevo.protocol.snapshot import Saved

_MOST_THAT_A_SEED_DRAWS = 0.5
"""A module is untrained if more than this share of its weights are random."""


def suited_to_start(
    experiment: Experiment,
    changes: Mapping[str, Any],
    saved: Saved[Any] | None,
    compute: Compute,
    function: FitnessFunction | None = None,
) -> Experiment:
    """`experiment` is the defaults with `changes`, which still hold. `saved` is its `start`."""
    if not isinstance(experiment, EpisodeExperiment):
        return experiment
    changes = tables.merged({}, changes)
    if saved:
        experiment = _with_policy_of(saved, experiment, changes)
    experiment.check_memory(compute.device)  # before any genome is made
    experiment = suited_to_size(experiment, changes)
    if not saved and isinstance(policy := experiment.built_policy, ModulePolicy):
        is_open = tables.get(tables.get(changes, "policy", {}), "outputs") is None
        if is_open and policy.falls_short():  # clipped, all its genomes would act alike
            return experiment.with_changes({"policy.outputs": "scores"})
    asked = {key.lower() for key in tables.get(changes, "algorithm", {})}
    with torch_threads(1):
        sizes = _first_steps(experiment.at(0), saved, asked, compute, function)
    if not sizes:
        return experiment
    # A new search, with such small steps, could never catch up with a trained start.
    stalls = {"enabled": False} | tables.get(changes, "stalls", {})
    return experiment.with_changes({"algorithm": sizes, "stalls": stalls})


def _with_policy_of(
    saved: Saved[Any], experiment: EpisodeExperiment, changes: Mapping[str, Any]
) -> EpisodeExperiment:
    """The defaults for the start's policy, where theirs is another."""
    source = saved.experiment
    if not isinstance(source, EpisodeExperiment) or acts_alike(source, experiment):
        return experiment
    changes = tables.merged({"policy": source.table()["policy"]}, changes)
    usual = experiment_for(None, {**changes, "env": experiment.env.table()})
    refitted = {key: usual.get(key, {}) for key in ("policy", "algorithm", "fitness")}
    return EpisodeExperiment.parse(
        tables.merged(
            experiment.table() | refitted,
            {k: v for k, v in changes.items() if k.lower() in refitted},
        )
    )


def _first_steps(
    experiment: EpisodeExperiment,
    saved: Saved[Any] | None,
    asked: set[str],
    compute: Compute,
    function: FitnessFunction | None,
) -> dict[str, Any]:
    policy = experiment.built_policy
    if saved:
        start = genomes_in(saved, experiment)[0]
        policy = policy.carrying(saved.state or saved.require_agent())
    else:
        first, other = (policy.first_genome(experiment.seed + each) for each in range(2))
        if (
            first is None
            or other is None
            or (first != other).float().mean() > _MOST_THAT_A_SEED_DRAWS
        ):
            return {}
        start, policy = first, Normaliser(experiment).policy
    task = experiment.training_env.played(twin=function is None)  # it may ask for `info`
    while True:
        try:
            with make_engine(task, policy, compute_for(experiment, compute)) as engine:
                trial = first_steps.Trial(experiment, engine, start, function)
                is_untrained = not saved and trial.is_untrained()
                return {} if is_untrained else first_steps.sized_by(trial, asked)
        except WantedError as wanted:
            if task == (task := reading(task, [wanted.key])):
                raise

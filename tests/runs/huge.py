"""Makes each whole-number setting huge, under a cap on memory, and prints what came of it as JSON.

A value is "refused" before any game is played, or else "harmless": the run begins, and its
algorithm breeds. Anything else is the name of an exception.
"""

import json
import re
import resource
from contextlib import closing
from pathlib import Path

import torch

import neuroevo
from neuroevo.engines import Compute
from neuroevo.problems.episodes.experiment import EpisodeExperiment
from neuroevo.protocol import tables
from neuroevo.tools import gpu_trials
from neuroevo_envs.core.errors import InputError, describe
from tests import quick

SPARE_BYTES = 2**30
HUGE = (10**9, 10**30)
OTHER_EVOLUTIONS = ("arena", "arena-tuned", "meadow")


def subjects():
    trials = {
        name: gpu_trials.experiment_of(each) for name, each in gpu_trials.all_trials().items()
    }
    return trials | {
        "tournaments": trials["CartPole-v1, ga"].with_changes(
            {"algorithm.selection": "tournament"}
        ),
        "emitters": trials["CartPole-v1, map_elites"].with_changes({"algorithm.emitter": "both"}),
        **{name: neuroevo.load_experiment(name, quick.changes(name)) for name in OTHER_EVOLUTIONS},
    }


def numbers_in(experiment):
    """Each key that holds whole numbers, after the kind or the env that it belongs to."""
    table = tables.flattened(experiment.table())
    for key, value in table.items():
        part = key.partition(".")[0]
        if type(value[0] if isinstance(value, list) and value else value) is int:
            owner = table.get(f"{part}.kind") or table.get(f"{part}.id") or experiment.evolution
            yield f"{owner}: {key}", key, value


def breed(experiment):
    if not isinstance(experiment, EpisodeExperiment):
        with closing(experiment.begin(Compute(threads=1))) as evolution:
            return evolution.state()
    algorithm, settings = experiment.new_algorithm(), experiment.algorithm
    for _ in range(2):
        fitness = torch.rand(len(algorithm.ask()), 2)
        described = [fitness] * bool(settings.descriptor_count)
        algorithm.tell(fitness if settings.takes_objectives else fitness[:, 0], *described)
    return experiment.task.compiled and experiment.task.compiled.new_states(1)


def outcome_of(experiment, changes):
    try:
        breed(experiment.with_changes(changes))
    except InputError:
        return "refused"
    except Exception as error:
        return describe(error)[:200]
    return "harmless"


def main():
    torch.manual_seed(0)
    chosen, outcomes = subjects(), {}
    used = int(re.search(r"VmSize:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    resource.setrlimit(resource.RLIMIT_AS, (used + SPARE_BYTES,) * 2)
    for experiment in reversed(chosen.values()):
        for name, key, value in numbers_in(experiment):
            for huge in HUGE:
                if (label := f"{name} = {huge:.0e}") not in outcomes:
                    given = [huge] * len(value) if isinstance(value, list) else huge
                    outcomes[label] = outcome_of(experiment, {key: given})
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main()
